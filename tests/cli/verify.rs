//! `mbtgen verify`.

use serde_json::Value as Json;

use crate::project::{Project, ROOT};

/// Each result as `name verdict`, with the length of its witness and whether it is vacuous.
#[track_caller]
pub fn verdicts(spec: &str, flags: &[&str], status: i32) -> Vec<String> {
    let project = Project::new(spec, "");
    project
        .mbtgen(&[&["verify", "--spec=x.spec", "--json=out.json"], flags].concat())
        .exits(status);
    let report: Json = serde_json::from_str(&project.read("out.json")).unwrap();
    let results = report["results"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|own| own["kind"] != "examples")
        .map(|own| {
            let (name, steps) =
                (own["name"].as_str().unwrap(), own["witness"].as_array().unwrap().len());
            assert!(own["verdict"] != "fails" || steps == 0 || own["shortest"] == true, "{own}");
            let parts = [
                Some(format!(
                    "{} {}",
                    if own["kind"] == "faults" { "faults" } else { name },
                    own["verdict"].as_str().unwrap()
                )),
                (steps > 0).then(|| steps.to_string()),
                (own["vacuous"] != false).then(|| format!("vacuous={}", own["vacuous"])),
                own["depth"].as_u64().map(|depth| format!("depth={depth}")),
            ];
            Vec::from_iter(parts.into_iter().flatten()).join(" ")
        });
    results.collect()
}

#[test]
fn the_tea_machine_answers_its_queries_and_a_witness_becomes_a_test() {
    let (project, spec) = (Project::empty(), format!("--spec={ROOT}/specs/tea_machine.spec"));
    let run = project.mbtgen(&["verify", &spec, "--save=found.hyp"]).exits(1);
    insta::assert_snapshot!(run.out);
    project.mbtgen(&["verify", &spec, "--save=found.hyp"]).says("has these tests already");
    project.mbtgen(&[&spec, "--hyp=found.hyp", "--list"]).exits(0).says("witness_payment_suffices");
}

#[test]
fn a_bounded_search_is_never_a_proof() {
    let spec = "system S { n : Integer = 0  square : Integer = 0 }
      operation up { post: square += 2 * n@pre + 1 and n += 1 }
      property Square: always square = n * n + 0 * n.div(7)
      property Small: always n < 100000000
      property Deep: always n < 70
      property Negative: possibly n < 0";
    let all = verdicts(spec, &["--search=40"], 1);
    assert!(all[1].starts_with("Small unknown depth="), "{all:?}");
    assert_eq!(all[2..], ["Deep fails 70", "Negative fails", "faults holds"]);
    assert_ne!(all[0], "Square fails");
}

#[test]
fn counterexamples_are_shortest_where_inputs_are_unbounded() {
    let spec = "system S { sum : Integer = 0  calls : Integer = 0 }
      operation add(x : Integer) { pre: x > 0 and x <= 1000  post: sum += x and calls += 1 }
      invariant Counted: calls <= sum
      invariant Below: sum <> 2777
      property Sum: scenario add(x) ; add(x) ; [sum = 1001]";
    assert_eq!(
        verdicts(spec, &[], 1),
        ["Counted holds", "Below fails 3", "Sum fails", "faults holds"]
    );
}

#[test]
fn what_holds_for_want_of_a_trigger_is_vacuous_and_not_green() {
    let spec = "system S { n : 0..2 = 0 } message late message done
      operation step { post: n = (n@pre + 1).min(2) and (n > 2 implies ^late()) }
      property Empty: always n > 2 implies false
      property Real: always n = 2 implies n > 0
      assertion Idle: whenever late then done within 1s";
    let all = verdicts(spec, &[], 3);
    assert_eq!(
        all[1..],
        ["Empty holds vacuous=true", "Real holds", "Idle holds vacuous=true", "faults holds"]
    );
}

#[test]
fn faults_and_types_are_decided_apart() {
    let spec = "system S { n : 0..2 = 0  all : Sequence(Integer)  kept : Sequence(Integer) }
      operation up { post: n += 1 and kept = kept@pre->append(n) }
      operation note(x : Integer[0..1]) { post: all = all@pre->append(x) }
      query share(x : Integer) : Integer = 10.div(x - 41 * n - 1)";
    let expected = [
        "the type of `S.n` fails 3",
        "the type of `S.all` fails 1",
        "the type of `S.kept` holds",
        "faults fails 1",
    ];
    assert_eq!(verdicts(spec, &["--depth=3"], 1), expected);
}

#[test]
fn a_state_between_two_timers_proves_nothing_about_the_next() {
    let spec = "system S { n : Integer = 0  hit : Boolean = false }
      statechart C { state X { after 5 / n = 1  after 5 / hit = (n = 1) and n = 0 } }
      invariant Zero: n = 0
      property Hit: possibly hit";
    assert_eq!(verdicts(spec, &[], 0), ["Zero holds", "Hit holds 1", "faults holds"]);
}

#[test]
fn a_pattern_sees_one_long_wait_whatever_its_timers() {
    let spec = "system S { n : Integer = 0 } statechart C { state A { after 1s -> A / n += 1 } }
      property Twelve: scenario elapse ; [n = 12]
      assertion Never: never elapse ; [n = 12]
      property Low: always n < 60
      assertion Counts: never any* ; [n < 0]";
    let all = verdicts(spec, &["--depth=2", "--search=200"], 1);
    assert!(!all[0].starts_with("Twelve fails") && !all[1].starts_with("Never holds"), "{all:?}");
    assert_eq!(all[2..4], ["Low fails 1", "Counts holds"]);
}

#[test]
fn a_proof_says_that_it_stops_at_a_broken_invariant() {
    let spec = "system S { n : Integer = 0 } operation up { post: n += 1 } invariant Small: n < 3  property Five: always n < 5";
    let run = Project::new(spec, "").mbtgen(&["verify", "--spec=x.spec"]).exits(1);
    run.says("that is about runs without a fault or a broken invariant");
}

#[test]
fn a_claim_about_each_object_is_not_proved_from_the_few_that_are_seen() {
    let spec = "system S { limit : Integer = 9 } class Box { size : Integer }
      operation make(x : Integer) { pre: x > 0 and x <= limit  post: new Box(size = x) }
      operation tighten { pre: limit > 0  post: limit -= 1 }
      invariant Positive for Box: size > 0
      invariant Fits for Box: size <= limit";
    assert_eq!(verdicts(spec, &["--depth=2"], 1)[..2], ["Positive holds", "Fits fails 2"]);
}

#[test]
fn an_assertion_that_may_wait_for_ever_does_not_hold() {
    let spec = r#"system S { } operation ask message receipt message answer message never_
      statechart C { state Idle { on ask -> Busy / ^receipt() } state Busy { after 2s -> Idle / ^answer() } }
      assertion chart Polling(P : Event, Q : Event) {
        phrase: "poll for Q on P"
        state Idle { on P -> Waiting }
        pending state Waiting { on Q -> Idle  after 1min -> Waiting  after 2min -> Late }
        error Late
      }
      assertion chart Counted(P : Event, Q : Event) {
        phrase: "count on Q on P"
        var gap : Integer = 5s
        state Idle { on P -> Waiting }
        pending state Waiting { on Q -> Idle  after gap -> Late }
        error Late
      }
      assertion Never: whenever ask then eventually never_
      assertion Sequel: whenever ask happens then receipt ; never_ follows
      assertion AtOnce: whenever ask then eventually receipt
      assertion InTime: whenever ask then answer within 3s
      assertion Polled: poll for never_ on ask
      assertion Computed: count on answer on ask"#;
    let expected = [
        "Never unknown 1",
        "Sequel unknown 1",
        "AtOnce holds",
        "InTime holds",
        "Polled unknown depth=0",
        "Computed holds",
        "faults holds",
    ];
    assert_eq!(verdicts(spec, &[], 3), expected);
}
