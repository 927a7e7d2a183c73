//! Input past a stated limit is refused, and input below it works.

use crate::project::{Project, Run};

fn check(body: &str) -> Run {
    let spec = format!("system S {{ n : Integer = 0 }} operation f {{ post: n = {body} }}");
    Project::new(&spec, "").mbtgen(&["check", "--spec", "x.spec"])
}

#[test]
fn nesting() {
    let nested = |depth| format!("{}1{}", "(".repeat(depth), ")".repeat(depth));
    check(&nested(190)).exits(0);
    check(&nested(100_000)).exits(2).says("200");
}

#[test]
fn chains() {
    check(&vec!["1"; 15_000].join(" + ")).exits(0);
    check(&vec!["1"; 100_000].join(" + ")).exits(2).says("20,000");
    check(&format!("{}1", "- ".repeat(100_000))).exits(2).says("20,000");
}

#[test]
fn values() {
    check("Sequence{1..1000000000}->size()").exits(2).says("1,000,000");
    check("Sequence{1..40}->iterate(i; x : Integer = 2 | x * x)").exits(2).says("65,536");
    check(&"9".repeat(20_000)).exits(2).says("10,000");
}

#[test]
fn recursion() {
    let spec = "system S {} def up(n : Integer) : Integer = up(n + 1) query q : Integer = up(0)";
    Project::new(spec, "").mbtgen(&["check", "--spec", "x.spec"]).exits(2).says("1,000 calls");
}

#[test]
fn patterns() {
    let project = Project::new("system S {} operation f", "tests t { pattern: any{1000000000} }");
    project.generate(&[]).exits(2).says("10,000");
}

#[test]
fn file_size() {
    Project::new(&" ".repeat(9 << 20), "").generate(&[]).exits(2).says("8,388,608 bytes");
}
