//! `--budget`, and what else keeps a command from running without end.

use crate::project::{Project, ROOT};

#[test]
fn a_spent_budget_leaves_the_suite_so_far_and_says_so() {
    let spec = std::fs::read_to_string(format!("{ROOT}/benches/corpus/shared_drive.spec")).unwrap();
    let project = Project::new(&spec, "tests t { cover: conditions, boundaries, pairs, mutants }");
    let suites = [1, 2].map(|threads| {
        let command = "mbtgen --spec x.spec --hyp x.hyp --emit json --budget 1";
        let run = project.shell(&format!("RAYON_NUM_THREADS={threads} {command}"), "");
        run.exits(0).says("the budget ran out: a larger `--budget` may settle");
        project.read("generated-tests/x.json")
    });
    assert!(project.suite().steps().count() > 50);
    assert!(suites[0] == suites[1], "the number of threads has changed the suite");
}

#[test]
fn a_pattern_with_too_many_tests_is_refused_by_counting() {
    let spec = "system S { n : Integer = 0 }
        operation up { post: n += 1 }
        operation down { post: n -= 1 }
        query value : Integer = n";
    let project = Project::new(spec, "tests t { pattern: any{40} }");
    let run = project.generate(&["--stats"]).exits(2).says("--max-tests");
    // Counting runs steps, and asks the solver nothing.
    let row = run.err.lines().find(|line| line.starts_with("partition ")).unwrap();
    assert_eq!(row.split_whitespace().nth(2), Some("0"), "{row}");
}
