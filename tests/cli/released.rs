//! What users stored with a release still opens. The files in `released/` never change.

use crate::project::{Project, ROOT};

#[test]
fn the_files_of_the_first_release_open_whole() {
    let run = |command: &str| {
        Project::empty().shell(&format!("cd '{ROOT}/tests/cli/released/0.1.0'; {command}"), "")
    };
    let suites =
        [("sessions", "9 passed"), ("circuit_breaker", "1 passed"), ("drinks_network", "4 passed")];
    for (name, tests) in suites {
        let driver = format!("--driver 'mbtgen simulate --spec {name}.spec'");
        run(&format!("mbtgen run --suite {name}.json {driver}")).exits(0).says(tests);
        run(&format!("mbtgen run --suite {name}.json --spec {name}.spec {driver}"))
            .exits(0)
            .says(tests);
    }
    run("mbtgen --spec circuit_breaker.spec --hyp saved.hyp --list")
        .exits(0)
        .says("restore refused");
    run("mbtgen monitor --spec circuit_breaker.spec trace.jsonl").exits(0);
}

#[test]
fn a_suite_that_starts_from_another_state_is_refused() {
    let folder = format!("{ROOT}/tests/cli/released/0.1.0");
    let suite = std::fs::read_to_string(format!("{folder}/drinks_network.json")).unwrap();
    let (project, spec) = (Project::empty(), format!("--spec={folder}/drinks_network.spec"));
    for (old, new, part) in [
        (r#""stock":3"#, r#""stock":4"#, "objects"),
        (r#""waterTap": {"#, r#""juiceTap": {"#, "objects"),
        (r#""state of Panel""#, r#""state of Board""#, "system"),
    ] {
        project.write("x.json", suite.replacen(old, new, 1));
        project
            .mbtgen(&["run", "--suite=x.json", &spec, "--driver=true"])
            .exits(2)
            .says(&format!("starts from another state than the spec, in `initial.{part}`"));
    }
}
