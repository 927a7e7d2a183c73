//! Systems that choose. `mbtgen simulate` picks at random, and so stands for a correct one.

use crate::project::{Project, ROOT, suite};
use crate::run::{against, report};

const STORED: [&str; 2] = ["--suite", "generated-tests/x.json"];

fn spec(name: &str) -> String {
    std::fs::read_to_string(format!("{ROOT}/tests/cli/choosing/{name}.spec")).unwrap()
}

/// Each way to run passes the spec itself, and fails it with this change.
fn holds_to(name: &str, pattern: &str, [old, new]: [&str; 2]) {
    let (spec, hypotheses) =
        (spec(name), format!("tests t {{ pattern: {pattern}  select: both }}"));
    let (project, faulty) = (Project::new(&spec, &hypotheses), spec.replace(old, new));
    project.generate(&["--emit", "json"]).exits(0);
    assert!(project.suite().steps().any(|step| step["open"].is_object()));
    for flags in [&[][..], &STORED, &["--walk", "400", "--fail-fast"]] {
        against(&project, &spec, flags).exits(0);
        against(&project, &faulty, &[flags, &["--no-shrink"]].concat()).exits(1);
    }
}

#[test]
fn a_hidden_pick_must_explain_all_the_answers() {
    let fickle = ["post: result =", "post: secret = 0 - secret@pre and result ="];
    holds_to("guess", "start ; guess(500) ; guess(500) ; guess(_)", fickle);
}

#[test]
fn a_hidden_branch_must_explain_later_answers() {
    holds_to("coin", "toss{1,3} ; count ; cash", ["10 * heads@pre", "10 * tosses@pre + 5"]);
}

#[test]
fn ids_are_bound_and_may_be_used_again() {
    holds_to(
        "slots",
        "put{1,3} ; take ; put ; take ; ids",
        [" and held = held@pre->excluding(id)", ""],
    );
}

#[test]
fn the_system_may_pick_an_object() {
    holds_to("seats", "arrive{3} ; leave ; arrive", ["where s.guest@pre = null", ""]);
}

#[test]
fn an_open_result_is_held_to_the_conditions() {
    let repeating = ["result->asSet() = items", "result->forAll(each | each = items->min())"];
    holds_to("results", "add(1) ; add(2) ; (some | maybe | listed | above)", repeating);
}

#[test]
fn each_round_of_a_loop_has_its_own_pick() {
    holds_to(
        "deal",
        "join('a') ; join('b') ; flip ; deal ; play",
        ["p^dealt(c)", "p^dealt(5 - c)"],
    );
}

#[test]
fn an_earlier_input_follows_a_pick_for_the_sake_of_a_later_step() {
    holds_to("codes", "request ; enter ; confirm ; redeem", ["sms(code + 7)", "sms(code + 6)"]);
}

#[test]
fn reals_that_the_system_picks_may_be_rounded() {
    holds_to("sensor", "sample ; third ; sample", ["last / 3", "last / 2"]);
}

#[test]
fn a_choice_that_leaves_no_path_is_inconclusive_and_another_branch_passes() {
    let spec = "system S { isOpen : Boolean = false } message yes message no
      operation ask { post: (isOpen = true and ^yes()) or ^no() }
      operation enter { pre: isOpen }";
    let project = Project::new(
        spec,
        "tests far { pattern: ask with yes ; enter } tests near { pattern: ask with yes }",
    );
    project.generate(&["--emit", "json"]).exits(0);
    for flags in [&[][..], &STORED] {
        let stubborn = spec.replace("(isOpen = true and ^yes()) or", "");
        against(&project, &stubborn, flags)
            .exits(3)
            .says("no path")
            .says("1 passed, 0 failed, 1 inconclusive");
        assert_eq!(report(&project)["tests"][1]["strayed"], true);
    }
}

#[test]
fn an_argument_follows_a_pick_to_give_the_planned_result() {
    let spec = "system S { n : Integer = 0 }
      operation roll : 1..6 { post: choose x : 1..6 in n = x and result = x }
      query isNext(x : Integer) : Boolean = x = 10 * n + 5";
    let project = Project::new(spec, "tests t { pattern: (roll ; isNext returns true){6} }");
    against(&project, &spec.replace("x = 10 * n + 5", "x = 15 and n = 1"), &[])
        .exits(1)
        .says("expected: returns true");
}

#[test]
fn the_default_suite_does_not_count_on_luck() {
    let project = Project::new(&spec("slots"), "oracle {}");
    against(&project, &spec("slots"), &["--retries", "0"]).exits(0);
    let codes = "system S { sent : Integer = 0  typed : Integer = 1 } message sms(code : Integer)
      operation request { post: choose code : 1000..9999 in sent = code and ^sms(code) }
      operation enter(code : Integer) { post: typed = code }
      operation confirm { pre: typed = sent  post: sent = 0 }";
    let project =
        Project::new(codes, "tests t { cover: decisions, boundaries, mutants  select: both }");
    against(&project, codes, &["--retries", "0"]).exits(0);
}

#[test]
fn clauses_that_cannot_bind_a_pick_say_so() {
    let hypotheses = "tests t { pattern: put(text) returns id ; take(id)  exhaustive: id  where: id > 1 and text <> 'x' }";
    let run = Project::new(&spec("slots"), hypotheses).generate(&[]).exits(0);
    assert_eq!(run.err.matches("warning: the system picks `id`").count(), 2, "{}", run.err);
    assert_eq!(run.err.matches("warning").count(), 2);
}

#[test]
fn a_wrong_code_keeps_the_form_of_a_code() {
    let spec = "system S { code : String = '' } type Code = String where self.matches('[0-9]{6}')
      operation ask : Code { post: choose c : Code in code = c and result = c }
      operation verify(c : Code) { pre: c = code }";
    let project =
        Project::new(spec, "tests t { pattern: ask ; verify('000001') refused ; verify }");
    project.generate(&["--emit", "json"]).exits(0);
    let unlucky = spec.replace("choose c : Code in", "let c = '000001' in");
    against(&project, &unlucky, &STORED).exits(0);
}

#[test]
fn steps_that_need_luck_do_not_pile_up_in_one_test() {
    let spec = "system S { isOpen : Boolean = false } message yes message no
      operation ask { pre: not isOpen  post: (isOpen = true and ^yes()) or ^no() }
      operation enter(door : 1..3) : Integer {
        pre: isOpen
        post: isOpen = false and result = if door = 1 then 7 elsif door = 2 then 8 else 9 endif
      }";
    let suite = suite(spec, "tests t { cover: decisions }");
    let lucky = suite.tests().iter().map(|test| {
        test["steps"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|step| !step["open"]["needs"].is_null())
            .count()
    });
    assert_eq!(lucky.max(), Some(1));
    assert_eq!(suite.integers("door").len(), 3);
}

#[test]
fn each_side_of_an_or_is_a_subdomain_and_a_pick_is_none() {
    let spec = "system S {} message a message b(n : Integer) message c
      operation f { post: ^a() or (choose n : 1..9 in ^b(n)) or ^c() }";
    assert_eq!(
        suite(spec, "tests t { pattern: f  boundaries: all }").shapes(),
        ["f/a", "f/b", "f/c"]
    );
}

#[test]
fn a_result_that_each_path_sets_leaves_the_suite_plain() {
    let spec = "system S {} operation f(b : Boolean) : Integer { post: (b implies result = 1) and (not b implies result = 2) }";
    assert!(suite(spec, "tests t { pattern: f }").steps().all(|step| step.get("open").is_none()));
}

#[test]
fn the_bank_with_tokens_has_no_inconclusive_test_and_shrinks_its_failures() {
    let read = |path: &str| std::fs::read_to_string(format!("{ROOT}/{path}")).unwrap();
    let (spec, hypotheses) = (read("specs/sessions.spec"), read("hypotheses/sessions.hyp"));
    let project = Project::new(&spec, &hypotheses);
    against(&project, &spec, &[]).exits(0);
    let faulty = spec.replace("payer.balance -= amount", "payer.balance -= 2 * amount");
    against(&project, &faulty, &["--save", "kept.hyp"])
        .exits(1)
        .says("3. pay(")
        .says("receipt: receipt1), where 0 < receipt1");
    project.write("x.hyp", project.read("kept.hyp"));
    against(&project, &faulty, &[]).exits(1);
    against(&project, &spec, &[]).exits(0);
    project.generate(&["--emit", "json"]).exits(0);
    against(&project, &spec, &[&STORED[..], &["--spec", "x.spec"]].concat()).exits(0);
}

#[test]
fn a_crash_is_shrunk_with_the_tokens_that_the_system_gave() {
    let project =
        Project::new(&spec("slots"), "tests t { pattern: put ; ids ; put returns id ; take(id) }");
    let binary = env!("CARGO_BIN_EXE_mbtgen");
    let driver = format!(
        "while read -r line; do case $line in *take*) exit;; esac; echo \"$line\"; done | '{binary}' simulate --spec x.spec"
    );
    let run = project.mbtgen(&[
        "run", "--spec", "x.spec", "--hyp", "x.hyp", "--driver", &driver, "--save", "kept.hyp",
    ]);
    run.exits(1).says("1. take(").says("shrunk: from 4 steps");
    assert!(project.read("kept.hyp").contains("take(1) refused"));
}

#[test]
fn a_mutant_that_other_picks_explain_is_not_covered() {
    let spec = "system S { n : Integer = 0 } operation roll { post: choose x : Integer in n = x + 1 } query look : Integer = n";
    let suite = suite(spec, "tests t { cover: mutants }");
    let goals = suite.0["goals"].as_array().unwrap().iter();
    let statuses: Vec<_> = goals
        .filter(|goal| goal["what"].as_str().unwrap().contains("x + 1"))
        .map(|goal| &goal["status"])
        .collect();
    assert!(
        !statuses.is_empty() && statuses.iter().all(|status| *status == "unreached"),
        "{}",
        suite.0["goals"]
    );
}

#[test]
fn having_nothing_to_pick_is_a_fault_of_the_spec() {
    let slots = spec("slots").replace("held->size() < 3", "true");
    for hypotheses in ["tests t { pattern: put{4} }", "oracle {}"] {
        Project::new(&slots, hypotheses)
            .generate(&[])
            .exits(2)
            .says("nothing to pick")
            .says("x.spec:6:16");
    }
    let above = |limit| {
        format!("system S {{}} operation f(n : 1..{limit}) : 1..1000 {{ post: result > n }}")
    };
    Project::new(&above(1000), "tests t { pattern: f }")
        .generate(&[])
        .exits(2)
        .says("shown by: f(1000)");
    assert_eq!(Project::new(&above(999), "tests t { pattern: f }").generate(&[]).exits(0).err, "");
}

#[test]
fn misplaced_choices_are_errors() {
    let spec = "system S { b : Boolean = false } class C {}
query f : Integer = 1 + choose x : Integer in x
operation g { post: choose all : Set(C) in true }
operation h(x : Boolean) { post: b = x or not x }";
    insta::assert_snapshot!(Project::new(spec, "oracle {}").generate(&[]).exits(2).err);
}

#[test]
fn a_stored_test_reads_a_number_back_from_the_text_that_it_is_in() {
    let spec = "system S {}
      operation issue : String { post: choose n : Integer where n > 5 in result = 'T-'.concat(n.toString()) }";
    let project = Project::new(spec, "tests t { pattern: issue }");
    project.generate(&["--emit", "json"]).exits(0);
    for (ticket, status) in
        [("T-6", 0), ("T-123", 0), ("T-5", 1), ("T--7", 1), ("T-07", 1), ("U-7", 1)]
    {
        let system =
            format!("system S {{}} operation issue : String {{ post: result = '{ticket}' }}");
        against(&project, &system, &STORED).exits(status);
    }
}
