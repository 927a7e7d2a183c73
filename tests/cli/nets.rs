//! Object Petri nets: places, methods and synchronisations.

use crate::examples::finds_each;
use crate::project::{Project, ROOT, suite};
use crate::verify::verdicts;

const SHELF: &str = "system S {}
class Shelf {
  place books : Tuple(title : String, year : Integer) =
    Bag{Tuple{title = 'old', year = 1900}, Tuple{title = 'new', year = 2000}}
  method any(name : String, printed : Integer) { take: books(Tuple{title = name, year = printed}) }
  method has(name : String) { test: books(Tuple{title = name}) post: ^say('has ' + name) }
}
objects { shelf : Shelf }
message say(word : String)
operation lend(after : Integer) : String { sync: shelf.any(name, year) ; [year > after]  post: result = name }
operation both { sync: shelf.has('old') & shelf.has('new') }
operation inTurn { sync: shelf.has('old') ; shelf.has('new') }
operation either { sync: shelf.has('old') | shelf.has('new') }";

/// Whether the model allows the trace, whose lines have single quotes.
fn allows(lines: &[&str]) -> bool {
    let project = Project::new(SHELF, "");
    project.write("trace", lines.join("\n").replace('\'', "\""));
    let run = project.mbtgen(&["monitor", "--spec=x.spec", "trace"]);
    assert!(matches!(run.status, Some(0 | 1)), "{}{}", run.out, run.err);
    run.status == Some(0)
}

fn lent(after: u32, saw: &str) -> String {
    format!("{{'op': 'lend', 'args': {{'after': {after}}}, 'saw': {{{saw}}}}}")
}

fn said(operation: &str, titles: &[&str]) -> String {
    let all =
        titles.iter().map(|own| format!("{{'name': 'say', 'args': {{'word': 'has {own}'}}}}"));
    format!("{{'op': '{operation}', 'saw': {{'messages': [{}]}}}}", Vec::from_iter(all).join(", "))
}

#[test]
fn a_later_guard_decides_which_token_is_taken_and_a_refusal_takes_none() {
    let [old, new, refused] = ["'result': 'old'", "'result': 'new'", "'refused': true"];
    assert!(allows(&[&lent(2000, refused), &lent(1950, new), &lent(1950, refused), &lent(0, old)]));
    assert!(allows(&[&lent(0, old), &lent(0, new), &lent(0, refused)]));
    assert!(allows(&[&lent(0, new), &lent(0, old)]));
    assert!(!allows(&[&lent(1950, old)]));
    assert!(!allows(&[&lent(1950, refused)]));
    assert!(!allows(&[&lent(0, new), &lent(0, new)]));
}

#[test]
fn only_simultaneous_parts_send_in_any_order() {
    assert!(allows(&[&said("both", &["old", "new"]), &said("both", &["new", "old"])]));
    assert!(allows(&[&said("inTurn", &["old", "new"])]));
    assert!(!allows(&[&said("inTurn", &["new", "old"])]));
}

#[test]
fn the_system_picks_among_the_alternatives_that_can_fire() {
    assert!(allows(&[&said("either", &["old"]), &said("either", &["new"])]));
    assert!(!allows(&[&said("either", &["old", "new"])]));
    assert!(!allows(&[&lent(1950, "'result': 'new'"), &said("either", &["new"])]));
}

#[test]
fn guards_tokens_and_alternatives_cut_sub_domains() {
    let hypotheses =
        "tests t { pattern: withdraw(Holder::ann, code, amount) refused | addMoney ; withdraw }";
    let text = |spec, hypotheses| suite(spec, hypotheses).0.to_string();
    let suite = text(include_str!("../../specs/bank_net.spec"), hypotheses);
    for condition in ["there is no token pin(code)", "not (sum >= 0 and sum <= Ceiling)"] {
        assert!(suite.contains(condition), "{condition} is not in {suite}");
    }
    let suite = text(SHELF, "tests t { pattern: either }");
    assert!(
        suite.contains("shelf.has('old') fires") && suite.contains("shelf.has('new') fires"),
        "{suite}"
    );
}

#[test]
fn verify_tries_every_token() {
    let claims =
        "property Last: possibly shelf.books->size() = 1 and shelf.books->forAll(year = 1900)
      property Never: possibly shelf.books->size() = 3";
    let found = verdicts(&format!("{SHELF}\n{claims}"), &[], 1);
    assert!(
        found.contains(&"Last holds 1".to_owned()) && found.contains(&"Never fails".to_owned()),
        "{found:?}"
    );
}

#[test]
fn a_method_of_null_is_a_fault() {
    let spec = "system S { own : A[0..1] = null } class A { method greet { post: ^hello() } }
        message hello operation go { sync: own.greet() }";
    let run = Project::new(spec, "").mbtgen(&["check", "--spec=x.spec"]);
    run.exits(2).says("the object whose method fires");
}

#[test]
fn simultaneous_posts_that_depend_on_their_order_draw_a_warning() {
    let warnings = |sync: &str| {
        let spec = format!(
            "system S {{ n : Integer = 1  m : Integer = 1
               method double {{ post: n = n@pre * 2 }} method tell {{ post: ^told(n) }} method other {{ post: m = n@pre }} }}
             message told(n : Integer) operation go {{ sync: {sync} }}"
        );
        Project::new(&spec, "")
            .mbtgen(&["check", "--spec=x.spec"])
            .exits(0)
            .err
            .matches("sets `n`")
            .count()
    };
    let syncs =
        ["double() & double()", "tell() & double()", "double() ; tell()", "double() & other()"];
    assert_eq!(syncs.map(warnings), [1, 1, 0, 0]);
}

#[test]
fn mistakes_in_nets_are_explained() {
    let nets = [
        "method m { take: q(1) }",
        "method m { take: n(1) }",
        "method m { put: p('one') }",
        "method m { put: p(x) }",
        "place q : Integer = 0",
        "method m { take: p(Tuple{a = x}) }",
        "method m { sync: k.other() } method other { sync: m() }",
        "method m { sync: k.gett(x) ; [x > 0] }",
        "method m { sync: get(1, 2) }",
        "method m { sync: n > 0 }",
        "method m { sync: n + 1 }",
        "method m { sync: n.get(_) }",
        "method m { sync: get(amount) ; put(amuont) }",
        "method m { sync: skip(x) } method skip(x : Integer) {}",
        "method m { sync: (get(x) | [n = 0]) ; put(x + 1) }",
        "method get {}",
        "method m { guard: n > 0 & n < 2 }",
        "method m { takes: p(1) }",
        "} query q : Integer { sync: k.get(x) post: result = x",
    ];
    let head = "system S {} objects { k : K }\nclass K { n : Integer = 0  place p : Integer
  method get(x : Integer) { take: p(x) }  method put(x : Integer) { put: p(x) }";
    let check = |net: &str| {
        Project::new(&format!("{head}\n{net} }}"), "").mbtgen(&["check", "--spec=x.spec"])
    };
    let warned = ["method m { take: p(typo) }", "method m { sync: put(1) ; [p->notEmpty()] }"];
    let shown = nets.map(|net| check(net).exits(2).err).concat()
        + &warned.map(|net| check(net).exits(0).err).concat();
    insta::assert_snapshot!(shown);
    let many = format!("method m {{ sync: {}put(0) }}", "(put(0) | put(1)) ; ".repeat(40));
    check(&many).exits(2).says("expands past the limit of 1,000");
}

#[test]
fn a_token_outside_its_type_is_a_fault() {
    let spec = "system S { place p : 0..3  method add(x : Integer) { put: p(x) } } operation go(x : 0..4) { sync: add(x) }";
    let run = Project::new(spec, "").mbtgen(&["check", "--spec=x.spec"]);
    run.exits(2).says("the token put in `p` can fall outside its type").says("go(4)");
}

#[test]
fn the_examples_verify_and_are_drawn() {
    let project = Project::empty();
    for name in ["bank_net", "vending_net"] {
        project.mbtgen(&["verify", &format!("--spec={ROOT}/specs/{name}.spec")]).exits(0);
    }
    let spec = format!("--spec={ROOT}/specs/vending_net.spec");
    let drawn = ["--to=dot", "--to=mermaid"]
        .map(|to| project.mbtgen(&["export", to, "--only=net", &spec]).exits(0).out);
    insta::assert_snapshot!(drawn.concat());
}

#[test]
fn the_bank_tests_fail_on_faulty_banks() {
    let faults = [
        ("sum <= CEILING", "sum < CEILING"),
        ("account.pin == pin", "account.pin <= pin"),
        (".checked_sub(cents)?", ".saturating_sub(cents)"),
        ("self.accounts = before;", "let _ = before;"),
        ("if from == to {", "if from == to && cents == 0 {"),
        ("self.accounts[number].pin = fresh;", "let _ = fresh;"),
    ];
    finds_each("bank_net", &faults);
}
