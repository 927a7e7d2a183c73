//! Assertions: their charts, `validate`, and their part in `cover` and `run`.

use crate::project::Project;
use crate::verify::verdicts;

const WATCH: &str = "system Watch {} operation P operation Q operation R
assertion First: whenever P then Q within 30s
assertion Last: whenever P then Q within 30s from last
assertion Named: Response(P, Q, 30s)
assertion Order: P only after Q
assertion Again: Precedence(P, Q)
";

/// It answers after 2 s, and takes one request at a time.
const SERVER: &str = "system Server { job : Integer = 0 }
operation request(id : Integer)
message response(id : Integer)
statechart C {
  state Idle { on request(id) -> Busy / job = id }
  state Busy { after 2s -> Idle / ^response(job) }
}
";

#[test]
fn every_chart_of_the_library_has_examples_that_hold() {
    let project = Project::empty();
    let library = project.mbtgen(&["validate", "--library"]).exits(0).out;
    project.write("x.spec", format!("system S {{}}\n{library}"));
    let run = project.mbtgen(&["verify", "--spec=x.spec"]).exits(0);
    assert_eq!(
        run.out.matches("holds    the examples of").count(),
        library.matches("assertion chart").count()
    );
}

#[test]
fn validation_prints_scenarios_that_can_be_kept() {
    let head = "system S {} actor User {} objects { ann : User  bob : User }
      operation open(h : String) from User operation close(h : String) from User operation get(n : 0..9) : Integer { post: result = n } message full\n";
    let assertions = "assertion A: whenever open(h) then close(h) within 1min
      assertion B: at most 2 of open from u within 10s
      assertion C: no get(n) [n > 4] between full and close
      assertion D: never any* ; open(h) ; (any except (close))* ; open(h)";
    let project = Project::new(&format!("{head}{assertions}"), "");
    let printed = project.mbtgen(&["validate", "--spec=x.spec"]).exits(0).out;
    insta::assert_snapshot!(printed);
    project.write("x.spec", format!("{head}{printed}"));
    let run = project.mbtgen(&["verify", "--spec=x.spec", "--search=50", "--depth=0"]);
    assert_eq!(run.out.matches("holds    the scenarios of").count(), 4, "{}", run.err);
}

#[test]
fn two_assertions_are_told_apart_or_not_called_the_same_without_proof() {
    let project = Project::new(WATCH, "");
    let against = |a, b| project.mbtgen(&["validate", "--spec=x.spec", a, "--against", b]);
    against("First", "Last").exits(0).says("P ; 20s ; P ; 20s ; Q\n  fails    First");
    against("Order", "Again").exits(0).says("the same verdict on every scenario");
    against("First", "Named").exits(3).says("no proof");
    against("First", "Lats").exits(2).says("did you mean `Last`?");
}

#[test]
fn arguments_that_must_agree_are_proved_and_refuted() {
    let claims = "assertion InTime: whenever request(id) then response(id) within 2s
      assertion Hasty: whenever request(id) then response(id) within 1999ms
      assertion Rate: at most 1 of response within 1999ms
      assertion Once: at most 1 of response(id) within 2s
      assertion Twice: never any* ; request(id) ; request(id) {
        holds: request(1) ; request(1)
      }";
    let all = verdicts(&format!("{SERVER}{claims}"), &["--depth=4"], 1);
    let expected = [
        "InTime holds",
        "Hasty fails 2",
        "Rate holds",
        "Once fails 4",
        "Twice holds",
        "the scenarios of `Twice` fails",
        "faults holds",
    ];
    assert_eq!(all, expected);
}

#[test]
fn the_chart_of_the_manual_works_as_it_says() {
    let manual = include_str!("../../docs/assertions.md");
    let chart =
        manual.split("```").find(|block| block.contains("assertion chart Backoff")).unwrap();
    let chart = chart.split_once('\n').unwrap().1;
    let project = Project::new(
        &format!("system S {{}} operation connect operation refusedByPeer {chart}"),
        "",
    );
    let run = project.mbtgen(&["verify", "--spec=x.spec"]).exits(1);
    run.says("holds    the examples of `Backoff`").says("fails    Patient: it comes to `TooSoon`");
}

#[test]
fn the_default_suite_exercises_each_pattern_that_the_model_allows() {
    let project = Project::new(
        &format!("{SERVER}assertion Reply: whenever request then response within 5s"),
        "",
    );
    project.mbtgen(&["--spec=x.spec", "--emit=json"]).exits(0);
    let suite = project.suite();
    let goals =
        suite.0["goals"].as_array().unwrap().iter().filter(|own| own["kind"] == "assertions");
    let goals = goals.map(|own| {
        format!(
            "{} {}",
            own["what"].as_str().unwrap().split(':').next().unwrap(),
            own["status"].as_str().unwrap()
        )
    });
    let mut goals = Vec::from_iter(goals);
    goals.sort();
    let expected = [
        "event repetition infeasible",
        "multiple intervals covered",
        "obvious success covered",
        "overlapping intervals infeasible",
    ];
    assert_eq!(goals, expected);
}

#[cfg(unix)]
#[test]
fn run_fails_a_choice_that_the_model_allows_and_an_assertion_does_not() {
    let head = "system S {} message yes message no\n";
    let project = Project::new(
        &format!(
            "{head}operation ask {{ post: ^yes() or ^no() }} assertion Polite: no only after yes"
        ),
        "tests t { pattern: ask{2}  decompose: none }",
    );
    for (answer, status, words) in [("yes", 0, "pass"), ("no", 1, "the assertion `Polite` fails")] {
        project.write("system.spec", format!("{head}operation ask {{ post: ^{answer}() }}"));
        let driver =
            format!("--driver='{}' simulate --spec system.spec", env!("CARGO_BIN_EXE_mbtgen"));
        for flag in ["--hyp=x.hyp", "--walk=3"] {
            project.mbtgen(&["run", "--spec=x.spec", flag, &driver]).exits(status).says(words);
        }
    }
}

#[test]
fn mistakes_in_assertions_are_explained() {
    let spec = "system S { n : Integer = 0 }
operation P(id : Integer, other : Integer)
operation Q(id : Integer)
message named(id : String)
signal inner
assertion A: whenever P then Q withn 30s
assertion B: whenever P then Qq within n
assertion C: whenever P(a, b) then Q(a) | named(b) within 1s
assertion D: whenever inner then Q ; Q within -1
assertion E: never P and Q
assertion F: Respons(P, Q)
assertion chart Own(X : Event, N : Integer) {
  phrase: \"X is fine\"
  var k : Integer
  state Idle { on X [n > 0] -> Nowhere / ^named('') }
  region Apart
}";
    insta::assert_snapshot!(
        Project::new(spec, "").mbtgen(&["check", "--spec=x.spec"]).exits(2).err
    );
    let unbound = "system S {} operation ping operation pong(x : Integer) assertion A: whenever ping then pong(x) within 1s";
    Project::new(unbound, "")
        .mbtgen(&["check", "--spec=x.spec"])
        .exits(0)
        .says("about every value of `x`");
}
