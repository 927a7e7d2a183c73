//! What is said about wrong specs and hypotheses. Each snapshot quotes the source that it is about.

use insta::assert_snapshot;

use crate::project::{EBANKING, Project};

#[track_caller]
fn of_spec(status: i32, spec: &str) -> String {
    Project::new(spec, "").mbtgen(&["check", "--spec", "x.spec"]).exits(status).err
}

#[track_caller]
fn of_hypotheses(status: i32, hypotheses: &str) -> String {
    Project::new(EBANKING, hypotheses).generate(&["--list"]).exits(status).err
}

#[test]
fn one_run_reports_every_syntax_error() {
    assert_snapshot!(of_spec(
        2,
        "system S { n : Integer = 0 }
operation a { post: n = n@pre + }
operation b { pre: n == 1 }
operation c(x Integer)
operation d { post: if n@pre > 0 then n = 0 }
operation e { post: m = 1 }"
    ));
}

#[test]
fn names_and_types() {
    assert_snapshot!(of_spec(
        2,
        "system S { total : Integer = 0  items : Sequence(Strng) }
enum Mode { fast, slow }
message done(count : Integer)
message done
operation a(m : Mode) { pre: m = Mode::fats  post: totl = 1 }
operation b { pre: total  post: ^done('three') }
operation c { pre: Sequence{1}->lenght() > 0 }"
    ));
}

#[test]
fn posts_that_would_not_mean_what_they_seem_to() {
    assert_snapshot!(of_spec(
        2,
        "system S { n : Integer = 0  on : Boolean = false }
message a message b
operation first { post: n = 1 and on@pre implies ^a() }
operation second : Boolean { post: result = on or n > 0 }
operation third { messages: a  post: ^b() }
query fourth : Integer { post: n = 1 and result = 2 }"
    ));
}

#[test]
fn posts_that_may_surprise() {
    assert_snapshot!(of_spec(
        0,
        "system S { n : Integer = 0 }
operation first { post: n = n + 1 }
operation second { post: n = 1 and n = 2 }
operation third { post: n >= n@pre }"
    ));
}

#[test]
fn faults_come_with_the_sequence_that_shows_them() {
    assert_snapshot!(of_spec(
        2,
        "system S { level : 0..2 = 0  debt : Integer = 0  seen : Sequence(Integer) }
invariant Solvent: debt < 1000
operation raise { post: level = level@pre + 1 }
operation borrow(amount : 1..600) { post: debt += amount }
query oldest : Integer = seen->first()
operation pin(code : Integer) { post: code <> 4242 }"
    ));
}

#[test]
fn wrong_hypotheses() {
    assert_snapshot!(of_hypotheses(
        2,
        "tests a { pattern: loginUsername ; loginPasswd(3) }
tests b { pattern: any* }
tests c { pattern: (logout and logout) ; logout }
tests d { pattern: logout with loginOK  boundaries: x }
tests e { pattern: logout ; ; logout }"
    ));
}

#[test]
fn endless_values_cannot_be_exhausted() {
    assert_snapshot!(of_hypotheses(2, "tests t { pattern: loginUserName(n)  exhaustive: n }"));
}

#[test]
fn a_block_without_tests_says_where_its_pattern_dies() {
    assert_snapshot!(of_hypotheses(
        3,
        "tests t { pattern: loginUserName('lucio') ; loginChallenge }"
    ));
}

#[test]
fn initial_links_that_contradict_each_other() {
    assert_snapshot!(of_spec(
        0,
        "system S {} class A {} class B {} association R { a : A[1]  bs : B[*] }
objects { x : A(bs = Set{y})  z : A  y : B(a = z) }"
    ));
}

#[test]
fn no_help_offers_the_opposite() {
    let query = |body: &str| {
        format!(
            "system S {{ x : Integer[0..1]  m : Map(Integer, Integer)  locked : Boolean = true }} query q : Boolean = {body}"
        )
    };
    of_spec(0, &query("x.isUndefined() or m.isUndefined()"));
    for (body, help) in [
        ("x.oclIsDefined()", "write `x.isDefined()`"),
        ("m->isNotEmpty()", "write `x->notEmpty()`"),
        ("m->excludesKey(1)", "write `not x->includesKey(…)`"),
        ("unlocked", "declare it"),
    ] {
        let said = of_spec(2, &query(body));
        assert!(said.contains(help), "{said}");
    }
}
