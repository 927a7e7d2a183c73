//! Hypotheses in Prolog.

use serde_json::{Value as Json, json};

use crate::project::{CALCULATOR, EBANKING, Project, Run, Suite, VENDING, suite};

const STORE: &str = "
system Store { total : Integer = 0 }
enum Size { small, large }
const Most : Integer = 4
message full(by : Integer)
operation put(n : Integer) { post: if total@pre + n > Most then ^full(n) else total += n endif }
operation take(n : Integer) { pre: n <= total  post: total -= n }
operation label(words : Sequence(String), size : Size, note : String[0..1])
query count : Integer = total
";

fn attempt(spec: &str, prolog: impl AsRef<[u8]>, flags: &[&str]) -> (Project, Run) {
    let project = Project::new(spec, "");
    project.write("x.pl", prolog);
    let run = project.mbtgen(&[&["--spec=x.spec", "--hyp=x.pl", "--emit=json"], flags].concat());
    (project, run)
}

fn from_prolog(spec: &str, prolog: impl AsRef<[u8]>) -> Suite {
    // A debug build needs the time that comes with these.
    let (project, run) = attempt(spec, prolog, &["--max-inferences=50000000"]);
    run.exits(0);
    project.suite()
}

fn refused(prolog: &str) -> Run {
    attempt(STORE, prolog, &["--max-inferences=200000"]).1.exits(2)
}

/// Each test's steps and verdict, whatever its name and its place.
fn content(suite: &Suite) -> Vec<String> {
    let mut all = Vec::from_iter(
        suite.tests().iter().map(|test| json!([test["steps"], test["valid"]]).to_string()),
    );
    all.sort();
    all
}

fn arguments<'a>(test: &'a Json, name: &str) -> Vec<&'a Json> {
    let all = test["steps"].as_array().unwrap().iter().map(|step| &step["args"][name]);
    all.filter(|value| !value.is_null()).collect()
}

#[test]
fn equal_hypotheses_give_equal_tests() {
    let pairs = [
        (
            EBANKING,
            include_str!("../../hypotheses/login.pl"),
            "pattern: loginUserName(name) ; loginPasswd(passwd)",
        ),
        (
            EBANKING,
            "tests(L) :- between(1, 3, N), pattern(N, star(ev(_, _)), L), valid(L, _).",
            "regularity: length <= 3  select: both",
        ),
        (STORE, "tests([ev(Call, _)]) :- dif(Call, take).", "pattern: any except (take)"),
        (
            VENDING,
            "tests(L) :- between(1, 4, N),
               pattern(N, and(star(ev(insertCoin, _)), ev(selectDrink(Drink), _)), L),
               exhaustive(Drink), valid(L, true).",
            "pattern: insertCoin{0,3} ; selectDrink(drink)  exhaustive: drink",
        ),
        (
            STORE,
            "tests(L) :- L = [ev(put(X), []), ev(put(X), with(full(_))), ev(take(Y), refused)],
               constrain((Y > 2 * X, \\+ member(Y, [7, 8]))), boundaries(X), valid(L, true).",
            "pattern: put(x) with [] ; put(x) with full ; take(y) refused
             where: y > 2 * x and not Set{7, 8}->includes(y)  boundaries: x",
        ),
    ];
    for (spec, prolog, block) in pairs {
        let expected = content(&suite(spec, &format!("tests x {{ {block} }}")));
        assert_eq!(content(&from_prolog(spec, prolog)), expected, "{prolog}");
    }
}

#[test]
fn a_grammar_gives_the_well_nested_sequences() {
    let spec = include_str!("../../specs/transactions.spec");
    let suite = from_prolog(spec, include_str!("../../hypotheses/nested.pl"));
    // The Catalan numbers, times the ways to end each transaction.
    assert_eq!(suite.tests().len(), 2 + 2 * 4 + 5 * 8);
    for test in suite.tests() {
        let values = arguments(test, "next");
        let is_new = |at: usize| *values[at] != 0 && !values[..at].contains(&values[at]);
        assert!((0..values.len()).all(is_new), "{test}");
    }
}

#[test]
fn a_named_variable_is_shared_between_rounds() {
    let suite = from_prolog(
        STORE,
        "tests(L) :- pattern(3, plus(ev(put(X), _)), L), constrain(X > 0).
         tests(L) :- pattern(2, plus(ev(take(_), _)), L), L = [ev(take(-1), _), ev(take(-2), _)].",
    );
    let sent = suite.tests().iter().map(|test| json!(arguments(test, "n")).to_string());
    let mut sent = Vec::from_iter(sent);
    sent.sort();
    assert_eq!(sent, ["[-1,-2]", "[1,1,1]", "[2,2,2]", "[3,3,3]", "[5,5,5]"]);
}

#[test]
fn one_hypothesis_serves_any_spec() {
    let prolog = "
        tests([ev(Call, _)]) :-
            operation(Name, Parameters), \\+ query(Name),
            maplist(plain, Parameters, Values), Call =.. [Name|Values].
        plain(_-integer, Value) :- ( constant('Most', Value) -> true ; Value = 7 ).
        plain(_-range(Least, _), Least).
        plain(_-enum(Literals), Value) :- last(Literals, Value).
        plain(_-sequence(string), []).
        plain(_-optional(_), null).";
    let suite = from_prolog(STORE, prolog);
    assert_eq!(
        (suite.shapes(), suite.integers("n")),
        (vec!["label".into(), "put".into()], vec![4])
    );
    assert_eq!(arguments(&suite.tests()[1], "size"), ["large"]);
    assert!(from_prolog(CALCULATOR, prolog).steps().count() > 0);
}

/// Scryer keeps a list of one-letter atoms as a string.
#[test]
fn lists_of_letters_and_strings_keep_their_text() {
    let suite = from_prolog(
        STORE,
        r#"tests([ev(label(Words, small, Note), _)]) :-
             atom_chars(ok, Letters),
             member(Words-Note, [[a]-"it's", [aa, b]-text(null), ['é', 'a\nb']-'', Letters-"x"])."#,
    );
    let sent = suite.steps().map(|step| json!([step["args"]["words"], step["args"]["note"]]));
    let expected =
        json!([[["a"], "it's"], [["aa", "b"], "null"], [["é", "a\nb"], ""], [["o", "k"], "x"]]);
    assert_eq!(Json::from_iter(sent), expected);
}

#[test]
fn a_file_as_editors_save_it_gives_the_same_tests() {
    let clean = "% Première.\ntests([ev(put(1), _)]).\ntests([ev(take(0), _)]). % The end";
    let saved = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    assert_eq!(content(&from_prolog(STORE, saved)), content(&from_prolog(STORE, clean)));
}

#[test]
fn clauses_need_not_stand_together_and_writing_is_harmless() {
    let prolog = "tests([ev(put(X), _)]) :- n(X), write(end), nl.\nn(1).\nother.\nn(2).";
    let (project, run) = attempt(STORE, prolog, &[]);
    assert!(run.exits(0).err.starts_with("end\nend\n"));
    assert_eq!(project.suite().integers("n"), [1, 2]);
}

#[test]
fn a_hypothesis_without_answers_is_not_green() {
    attempt(STORE, "tests(_) :- fail.", &[]).1.exits(3);
}

#[test]
fn mistakes_are_explained() {
    let mistakes = [
        "ok.\ntests(L) :-\n  L = [ev(put(1), _)]\n  uniform(L).",
        "tests([ev(putt(1), _)]).",
        "tests([ev(put(1, 2), _)]).",
        "tests([ev(put(one), _)]).",
        "tests([ev(label([], smal, null), _)]).",
        "tests([ev(put(1), [ful(_)])]).",
        "test([ev(put(1), _)]).",
        "tests(L) :- patern(1, ev(_, _), L).",
        "tests(_) :- throw(oops([-])).",
        "tests([ev(put(X), _)]) :- X > 3.",
        "tests([ev(put(X), _)]) :- X is foo + 1.",
        "tests([ev(put(Count), _)]) :- constrain(Cuont > 3), uniform(Count).",
        "tests(L) :- L = [ev(put(1), _)|L].",
        "tests([ev(put(X), _)]) :- X = X + 1.",
        "tests(L) :- L = [ev(put(X), _)].\n  constrain(X > 100).",
        "tests([ev(put(1), O), ev(take(1), O)]).",
        "tests([ev(Put(1), _)]).",
        "tests([ev(C, _)]) :- dif(C, putt).",
        "tests(_) :- sumlist([], _).",
        "tests(_) :- halt.",
        "tests(L) :- longer(L).\nlonger(L) :- longer(L).",
    ];
    let shown = mistakes.map(|prolog| refused(prolog).err);
    insta::assert_snapshot!(shown.join("\n"));
}

#[test]
fn what_has_no_end_meets_a_limit() {
    refused("tests(L) :- pattern(_, star(ev(put(1), _)), L).").says("limit");
    refused("tests(L) :- catch(again(L), _, again(L)).\nagain(L) :- again(L).").says("inferences");
    refused("tests(L) :- length(L, 25001).").says("25,000 events");
    let doubling = "tests(_) :- grow(abcdefgh).\ngrow(A) :- atom_concat(A, A, B), grow(B).";
    refused(doubling).says("limit");
    refused("tests(_) :- X is 7 ^ (7 ^ 10), X > 0.").says("limit");
    let deep = "tests([ev(put(X), _)]) :- length(L, 600), foldl(add, L, 0, X).\nadd(_, X, X + 1).";
    refused(deep).says("inside one another");
}

#[test]
fn a_hypothesis_cannot_reach_outside() {
    let write = "open(made, write, _)";
    let attempts = [
        format!("tests(_) :- {write}."),
        format!("tests(_) :- G = {write}, G."),
        format!("tests(_) :- G = {write}, catch(findall(_, G, _), _, true)."),
        format!("tests(_) :- G = {{{write}}}, phrase(G, _)."),
        format!("tests(_) :- G = (_ ^ {write}), setof(_, G, _)."),
        format!("tests(_) :- builtins:{write}."),
        format!(":- dynamic(p/0).\ntests(_) :- G = {write}, assertz((p :- G)), p."),
        format!(":- initialization({write})."),
        "tests(_) :- atom_concat(op, en, P), maplist(P, [made], [write], _).".into(),
        "tests(_) :- assertz(plain(x, [open/3])), G = open(made, write, _), G.".into(),
        ":- use_module(library(os)).".into(),
    ];
    for prolog in attempts {
        let (project, run) = attempt(STORE, &prolog, &[]);
        let said = run.exits(2).err;
        assert!(said.contains("nor allowed") || said.contains("cannot"), "{prolog}\n{said}");
        assert!(!project.path("made").exists(), "{prolog}");
    }
}

#[test]
fn the_export_answers_as_its_manual_says() {
    let project = Project::new(include_str!("../../specs/stock.spec"), "");
    project.write("x.pl", project.mbtgen(&["export", "--spec=x.spec", "--to=prolog"]).exits(0).out);
    let answers = [
        (
            "valid([ev(add(nail, 3), []), ev(take(nail, 3), O)], V), X = O-V",
            "[left(0),soldOut]-true",
        ),
        ("valid([ev(take(nail, 1), _)], X)", "false"),
        (r#"valid([ev(add("ab", 1), _), ev(list, returns(["ab"-1]))], X)"#, "true"),
        ("valid([ev(add(nail, 0), _)], X)", "unknown"),
        ("initial(A), step(A, add(a, 2), _, B), step(B, list, X, _)", "returns([],[a-2])"),
        (
            "catch(valid([ev(ad(a, 1), _)], _), error(X, _), true)",
            "existence_error(operation,ad/2)",
        ),
    ];
    for (goal, expected) in answers {
        let arguments = ["-q", "-g", &format!("{goal}, writeq(X)"), "-t", "halt", "x.pl"];
        assert_eq!(project.run("swipl", &arguments, "").exits(0).out, expected);
    }
}
