//! The meaning of expressions, through `mbtgen eval`.

use crate::project::{EBANKING, Project};

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    let project = Project::new(EBANKING, "");
    for (expression, value) in cases {
        let run = project.mbtgen(&["eval", "--spec", "x.spec", expression]).exits(0);
        assert_eq!(run.out.trim_end(), *value, "{expression}");
    }
}

#[test]
fn numbers_are_exact() {
    check(&[
        ("1 + 2 * 3 - 4", "3"),
        ("-7 div 2", "-3"),
        ("-7 mod 2", "-1"),
        ("0.1 + 0.2 = 0.3", "true"),
        ("(-2.5).round()", "-2"),
        ("9223372036854775807 + 1", "9223372036854775808"),
        ("2h + 30s", "7230000"),
    ]);
}

#[test]
fn undefined_values_follow_ocl() {
    check(&[
        ("1 div 0", "invalid"),
        ("false and 1 div 0 = 1", "false"),
        ("1 div 0 = 1 or true", "true"),
        ("null and true", "null"),
        ("null = null", "true"),
        ("Set{1}->any(x | x > 1).isDefined()", "false"),
        ("Sequence{1, 1 div 0}", "invalid"),
    ]);
}

#[test]
fn collections_keep_insertion_order() {
    check(&[
        ("Set{3, 1, 3}->including(2)->asSequence()", "Sequence{3, 1, 2}"),
        ("Set{3, 1} = Set{1, 3}", "true"),
        ("Sequence{1..0}", "Sequence{}"),
        ("Sequence{1..5}->drop(1)->take(3)->excludingAt(2)", "Sequence{2, 4}"),
        ("Map{1 <- 'a', 2 <- 'b'}->including(1, 'c')", "Map{1 <- 'c', 2 <- 'b'}"),
        ("Map{1 <- 2, 3 <- 4}->exists(k <- v | v = k + 2)", "false"),
        ("Set{1}->closure(n | Set{(n * 2) mod 7})->size()", "3"),
    ]);
}

#[test]
fn strings_count_characters() {
    check(&[
        ("'añ😀'.size()", "3"),
        ("'añ😀'.substring(2, 3)", "'ñ😀'"),
        ("'abc'.matches('b')", "false"),
        ("'abc'.matches('a|abc')", "true"),
        ("'it\\'s'.indexOf('s')", "4"),
    ]);
}

#[test]
fn the_initial_state_is_in_scope() {
    check(&[
        ("lucio.accounts.balance->sum()", "8150"),
        ("Account.allInstances()->any(number = 'CH-3').holder", "pedro"),
        ("web.stage", "Stage::anonymous"),
    ]);
}

#[test]
fn json_follows_the_suite_format() {
    let expression = "Tuple{big = 9007199254740992, map = Map{1 <- 0.5}, none = null}";
    let run = Project::empty().mbtgen(&["eval", "--json", expression]).exits(0);
    assert_eq!(run.out.trim(), r#"{"big":"9007199254740992","map":[[1,0.5]],"none":null}"#);
}

#[test]
fn set_overrides_a_constant() {
    let project = Project::new(EBANKING, "");
    let eval = |set| project.mbtgen(&["eval", "--spec", "x.spec", "--set", set, "MaxPasswords"]);
    assert_eq!(eval("MaxPasswords=2 + 5").exits(0).out, "7\n");
    eval("MaxPassword=1").exits(2).says("MaxPasswords");
    eval("MaxPasswords='x'").exits(2).says("String");
}
