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
    project.generate(&[]).exits(2).says("25,000");
}

#[test]
fn check_says_when_it_leaves_the_charts_to_verify() {
    let lamps = (0..300).map(|n| format!("operation t{n} statechart L{n} {{ state A {{ on t{n} -> B }} state B {{ on t{n} -> A }} }}\n"));
    let project = Project::new(&format!("system S {{}} {}", String::from_iter(lamps)), "");
    project.mbtgen(&["check", "--spec=x.spec"]).exits(0).says("too large for a quick analysis");
}

#[test]
fn file_size() {
    Project::new(&" ".repeat(9 << 20), "").generate(&[]).exits(2).says("8,388,608 bytes");
}

#[cfg(target_os = "linux")]
#[test]
fn what_would_fill_the_memory_is_refused_under_a_cap() {
    let project = Project::new("system S {} operation f", "tests t { pattern: any{1000000000} }");
    let entities = String::from_iter(
        (1..10).map(|n| format!("<!ENTITY e{n} '{}'>", format!("&e{};", n - 1).repeat(10))),
    );
    project.write(
        "bomb.scxml",
        format!("<!DOCTYPE scxml [<!ENTITY e0 'ha'>{entities}]><scxml name='&e9;'/>"),
    );
    project.write("deep.scxml", format!("<scxml>{}", "<state>".repeat(100_000)));
    project.write("deep.json", "[".repeat(100_000));
    project.write("deep.dot", format!("digraph {}", "{".repeat(100_000)));
    project.write("deep.hyp", format!("tests t {{ pattern: {}f }}", "(".repeat(100_000)));
    project.write("a.spec", "import 'b.spec'");
    project.write("b.spec", "import 'a.spec'");
    let doubled = |line: fn(usize) -> String| String::from_iter((1..60).map(line));
    let values = doubled(|n| format!("let t{n} = Tuple{{a = t{0}, b = t{0}}} in ", n - 1));
    project.write(
        "values.spec",
        format!("system S {{}} invariant I: let t0 = 1 in {values} t59 = t59"),
    );
    let types = doubled(|n| format!("type T{n} = Tuple(a : T{0}, b : T{0}) ", n - 1));
    project.write(
        "types.spec",
        format!("system S {{}} type T0 = Integer {types} operation f(t : T59)"),
    );
    let long = format!(
        "def down(n : Integer) : Integer = if n = 0 then 0 else down(n - 1){} endif",
        " + 1".repeat(5_000)
    );
    project.write("long.spec", format!("system S {{}} {long}"));
    let chain =
        String::from_iter((0..50_000).map(|n| format!("const c{n} : Integer = c{}\n", n + 1)));
    project.write("chain.spec", format!("system S {{}} {chain} const c50000 : Integer = 0"));
    project.write(
        "wide.spec",
        format!("const all : Set(Integer) = Set{{{}}}", "1,".repeat(3_900_000)),
    );
    let refusals = [
        ("eval 'Sequence{1..1000000000}'", "1,000,000"),
        ("eval 'Sequence{1..999999}->collect(i | Sequence{1..999999})'", "50,000,000"),
        ("eval 'let s = Sequence{1..999999} in s->collectNested(i | s)'", "10,000,000"),
        ("eval --spec long.spec 'down(990)'", "deeper than the memory allows"),
        ("check --spec chain.spec", "deeper than the memory allows"),
        ("check --spec wide.spec", "1,000,000 words"),
        ("check --spec values.spec", "10,000 parts"),
        ("check --spec types.spec", "10,000 parts"),
        ("eval \"Sequence{1..60}->iterate(i; s : String = 'a' | s + s)\"", "1,000,000"),
        ("--spec x.spec --hyp x.hyp", "25,000"),
        ("--spec x.spec --hyp deep.hyp", "200"),
        ("check --spec a.spec", "declares no `system`"),
        ("check --spec /dev/zero", "8,388,608 bytes"),
        ("import bomb.scxml", "DTD"),
        ("import deep.scxml", "error"),
        ("import deep.json", "error"),
        ("import deep.dot", "error"),
    ];
    for (command, says) in refusals {
        project.shell(&format!("ulimit -v 2000000; mbtgen {command}"), "").exits(2).says(says);
    }
}
