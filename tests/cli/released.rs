//! What users stored with a release still opens. The files in `released/` never change.

use crate::project::{Project, ROOT};

#[test]
fn the_files_of_the_first_release_open_whole() {
    let run = |command: &str| {
        Project::empty().shell(&format!("cd '{ROOT}/tests/cli/released/0.1.0'; {command}"), "")
    };
    for (name, tests) in [("sessions", "9 passed"), ("circuit_breaker", "1 passed")] {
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
