//! What `mbtgen check` finds in the first step, and when it says that it could not look.

use crate::project::{Project, Run};

const TRIANGLE: &str =
    "def triangle(n : Integer) : Integer = if n <= 0 then 0 else n + triangle(n - 1) endif";

fn check(declarations: &str) -> Run {
    let spec = format!("system S {{ n : 0..5 = 0  size : Integer = 0 }} {TRIANGLE} {declarations}");
    Project::new(&spec, "").mbtgen(&["check", "--spec=x.spec"])
}

#[test]
fn a_fault_of_one_step_is_found_past_the_bounds() {
    for declarations in [
        "operation f(xs : Sequence(Integer)) { post: n = xs->size() }",
        "operation f(xs : Sequence(0..1)) { post: n = xs->sum() }",
        "operation f(xs : Bag(String)) { post: size = xs->size() } invariant Not12: size <> 12",
        "query f(xs : Sequence(Boolean)) : 0..20 = xs->select(x | x)->size()",
        "operation f { post: choose xs : Sequence(Integer) in n = xs->size() }",
        "query f(m : Map(String, Integer)) : Integer = 100 div (m->size() - 9)",
        "query f(s : String) : 0..50 = s.characters()->select(c | c <> ' ')->size()",
        "query f(k : 0..100) : Integer = 1 div (triangle(k) - 2850)",
    ] {
        check(declarations).exits(2).says("shown by: f");
    }
}

#[test]
fn a_fault_of_one_wait_is_found_past_the_bound_on_timers() {
    let chart = "statechart C { state A { after 1s -> A / size += 1 } } invariant Few: size < 12";
    check(chart).exits(2).says("shown by: elapse(");
}

#[test]
fn an_operation_that_it_cannot_look_at_is_not_green() {
    check("operation f(xs : Sequence(Integer)) { pre: xs->size() > 10  post: size = xs->sum() }")
        .exits(3)
        .says("undecided whether `f` has a fault as the first step")
        .says("--max-collection");
}

#[test]
fn doubt_whether_there_is_something_to_pick_is_not_green() {
    check("query f(s : String) : String { post: result.toUpperCase() = s.toUpperCase() + 'X' }")
        .exits(3)
        .says("always has something to pick");
}

#[test]
fn a_branch_past_the_bounds_that_has_no_fault_is_green() {
    check("operation f(xs : Sequence(Integer)) { post: if xs->size() > 10 then n = 1 else n = 2 endif }")
        .exits(0)
        .says("within `--max-collection 4`");
}
