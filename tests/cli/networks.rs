//! Networks: channels, `step`, and deadlocks.

use serde_json::json;

use crate::project::{Project, ROOT, suite};
use crate::verify::verdicts;

const RELAY: &str = "system S { n : 0..9 = 0 }
operation go
message say(word : String)
channel pass(value : 0..9)
statechart A {
  state Idle { on go -> Busy }
  state Busy { step -> Offering / ^say('a') }
  state Offering { on pass!(n + 1) -> Idle / n = 0 and ^say('sent') }
}
statechart B {
  state Idle { on go -> Busy }
  state Busy { step -> Taking / ^say('b') }
  state Taking { on pass?(value) [value < 3] -> Idle / n += value and ^say('got ' + n.toString()) }
}";

/// Whether the model allows these words as the answers to one `go` after another.
fn allows(spec: &str, answers: &[&[&str]]) -> bool {
    let lines = answers.iter().map(|words| {
        let messages =
            Vec::from_iter(words.iter().map(|word| json!({"name": "say", "args": {"word": word}})));
        json!({"op": "go", "saw": {"messages": messages}}).to_string() + "\n"
    });
    let project = Project::new(spec, "");
    project.write("trace", lines.collect::<String>());
    let run = project.mbtgen(&["monitor", "--spec=x.spec", "trace"]);
    assert!(matches!(run.status, Some(0 | 1)), "{}{}", run.out, run.err);
    run.status == Some(0)
}

#[test]
fn steps_interleave_and_a_send_runs_before_its_receive() {
    assert!(allows(RELAY, &[&["a", "b", "sent", "got 1"], &["b", "a", "sent", "got 2"]]));
    assert!(!allows(RELAY, &[&["a", "sent", "b", "got 1"]]));
    assert!(!allows(RELAY, &[&["a", "b", "got 1", "sent"]]));
    assert!(!allows(RELAY, &[&["a", "b"]]));
}

#[test]
fn a_send_meets_one_receiver_and_the_system_keeps_which_to_itself() {
    let spec = "system S {} operation go message say(word : String) channel job
      class Worker { name : String }
      objects { x : Worker(name = 'x')  y : Worker(name = 'y') }
      statechart Boss { state Idle { on go -> Asking } state Asking { on job! -> Idle } }
      statechart Life for Worker {
        state Fresh { on job? -> Tired }
        state Tired { on job? -> Gone / ^say(name) }
        final Gone
      }";
    assert!(allows(spec, &[&[], &["y"], &[], &["x"]]));
    assert!(allows(spec, &[&[], &[], &["x"], &["y"], &[]]));
    assert!(!allows(spec, &[&["x"]]));
    assert!(!allows(spec, &[&[], &[], &[]]));
    assert!(!allows(spec, &[&[], &["x"], &[], &["x"]]));
}

#[test]
fn signals_and_always_go_before_moves() {
    let spec = "system S {} operation go message say(word : String) signal ping
      statechart A { state Idle { on go -> Busy / ^ping() } state Busy { step -> Idle / ^say('step') and ^ping() } }
      statechart B { state Idle { on ping -> Busy } state Busy { always -> Idle / ^say('always') } }";
    assert!(allows(spec, &[&["always", "step", "always"]]));
    assert!(!allows(spec, &[&["step", "always", "always"]]));
}

#[test]
fn orders_that_do_the_same_are_one_sub_domain_unless_the_pattern_names_one() {
    let count =
        |pattern: &str| suite(RELAY, &format!("tests t {{ pattern: {pattern} }}")).tests().len();
    assert_eq!(count("go ; go"), 1);
    for order in ["say('a'), say('b')", "say('b'), say('a')"] {
        assert_eq!(count(&format!("go with [{order}, say('sent'), say(_)]")), 1);
    }
}

#[test]
fn moves_follow_a_timer_too() {
    let spec = RELAY.replace("on go ->", "after 1s ->").replace("operation go", "");
    let trace = |first: &str, second: &str| {
        let words = [first, second, "sent", "got 1"]
            .map(|word| json!({"name": "say", "args": {"word": word}}));
        let project = Project::new(&spec, "");
        project.write(
            "trace",
            json!({"op": "elapse", "args": {"ms": 1500}, "saw": {"messages": words}}).to_string(),
        );
        project.mbtgen(&["monitor", "--spec=x.spec", "trace"])
    };
    trace("a", "b").exits(0);
    trace("b", "b").exits(1);
}

#[test]
fn a_deadlock_is_found_or_ruled_out() {
    assert_eq!(verdicts(RELAY, &[], 1)[1], "no deadlock fails 3");
    let endless = RELAY.replace("n + 1", "1");
    assert_eq!(verdicts(&endless, &[], 0)[1], "no deadlock holds");
    let forks = |second: &str| {
        format!(
            "system Table {{}} operation dine
             channel takeLeft channel takeRight channel putBack channel putLeft
             statechart Left {{ state Free {{ on takeLeft? -> Held }} state Held {{ on putLeft? -> Free }} }}
             statechart Right {{ state Free {{ on takeRight? -> Held }} state Held {{ on putBack? -> Free }} }}
             statechart First {{ state A {{ on dine -> B }} state B {{ on takeLeft! -> C }} state C {{ on takeRight! -> D }}
               state D {{ on putBack! -> E }} state E {{ on putLeft! -> A }} }}
             statechart Second {{ state A {{ on dine -> B }} {second}
               state D {{ on putBack! -> E }} state E {{ on putLeft! -> A }} }}"
        )
    };
    let crosswise = forks("state B { on takeRight! -> C } state C { on takeLeft! -> D }");
    assert_eq!(verdicts(&crosswise, &[], 1), ["no deadlock fails 1", "faults holds"]);
    let in_order = forks("state B { on takeLeft! -> C } state C { on takeRight! -> D }");
    assert_eq!(verdicts(&in_order, &[], 0), ["no deadlock holds", "faults holds"]);
}

#[test]
fn an_end_a_timer_and_a_rare_argument_are_no_deadlocks() {
    let verdict = |last: &str, status| {
        let spec = format!(
            "system S {{}} operation go operation open(code : Integer) {{ pre: C.isIn(Last) }}
             statechart C {{ state A {{ on go -> B  on open [false] }} state B {{ step -> Last }} {last} }}"
        );
        verdicts(&spec, &["--depth=4"], status).remove(0)
    };
    assert_eq!(verdict("state Last", 1), "no deadlock fails 1");
    assert_eq!(verdict("final Last", 0), "no deadlock holds");
    assert_eq!(verdict("state Last { after 5s -> A }", 0), "no deadlock holds");
    assert_eq!(verdict("state Last { on open(code) [code > 4711] -> A }", 0), "no deadlock holds");
    assert!(
        verdict("state Last { on open(code) [code * 3 = 14133] -> A }", 3)
            .starts_with("no deadlock unknown")
    );
}

#[test]
fn a_million_calls_are_sampled_and_a_doubtful_state_is_named() {
    let verify = |guard: &str| {
        let spec = format!(
            "system S {{}} operation go operation key(a : 1..100, b : 1..100, c : 1..100)
             statechart C {{ state A {{ on go -> B }} state B {{ step -> Locked }} state Locked {{ on key(a, b, c) [{guard}] -> A }} }}"
        );
        Project::new(&spec, "").mbtgen(&["verify", "--spec=x.spec", "--depth=2"])
    };
    verify("a = 90 and b = 90 and c = 90").exits(0);
    verify("a * 7 = 350 and b = c").exits(3).says("after `go`, none of the calls");
}

#[test]
fn check_finds_moves_that_never_end() {
    let spec = "system S {} operation go message a message b
        statechart C { state A { on go -> B } state B { step / ^a()  step -> A / ^b() } }";
    let project = Project::new(spec, "tests merged { pattern: go  decompose: none }");
    project.mbtgen(&["check", "--spec=x.spec"]).exits(2).says("limit of 64 times");
    project.generate(&[]).exits(2).says("limit of 64 times");
}

#[test]
fn mistakes_in_networks_are_explained() {
    let charts = [
        "statechart A { state X { on c!(1) } }",
        "statechart A { state X { on c!(1)  on c? } }",
        "statechart A { state X { on d! } }",
        "statechart A { state X { on go? } }",
        "statechart A { state X { on c } }",
        "statechart A { state X { on go / ^c(1) } }",
        "statechart A { state X { on go -> Y } state Y { on c!('one') -> X } } statechart B { state X { on c?(a, b) } }",
        "statechart A for K { state X { step } }",
        "objects { k : K } operation make { post: new K } statechart A for K { state X { step [false] } }",
        "statechart A { state X { step } }",
        "statechart A { state X { step -> Y  step -> Y } state Y }",
        "signal c",
    ];
    let head = "system S {} class K {} operation go channel c(n : Integer)";
    let shown = charts.map(|chart| {
        Project::new(&format!("{head}\n{chart}"), "")
            .mbtgen(&["check", "--spec=x.spec"])
            .exits(2)
            .err
    });
    insta::assert_snapshot!(shown.concat());
}

#[test]
fn the_drinks_network_verifies_and_is_drawn() {
    let (project, spec) = (Project::empty(), format!("--spec={ROOT}/specs/drinks_network.spec"));
    project.mbtgen(&["verify", &spec, "--set=Capacity=1"]).exits(0).says("holds    no deadlock");
    project
        .mbtgen(&["export", "--to=dot", &spec])
        .exits(0)
        .says("order?(wanted) [wanted = drink]")
        .says("step [stock = 0]");
}

#[test]
fn its_tests_accept_either_order_and_find_seeded_faults() {
    let run = |right: &str, wrong: &str| {
        let (project, tests) = (Project::empty(), "generated-tests/drinks_network.rs");
        project.copy(&[
            tests,
            "generated-tests/drinks_network/interface.rs",
            "generated-tests/mbtgen_support/open.rs",
            "generated-tests/mbtgen_support/oracle.rs",
            "generated-tests/drivers/drinks_network.rs",
        ]);
        let machine = include_str!("../../examples/drinks-network/lib.rs");
        assert_eq!(machine.matches(right).count(), 1, "{right}");
        project.write("examples/drinks-network/lib.rs", machine.replace(right, wrong));
        project.run_tests(tests)
    };
    run(".chain(self.refund())", ".chain(self.refund()).rev()").exits(0);
    run("[Tap::Coffee, Tap::Tea, Tap::Water]", "[Tap::Tea, Tap::Water, Tap::Coffee]").exits(0);
    let faults = [
        (".chain(self.refund())", ""),
        ("self.coins < price", "self.coins <= price"),
        ("self.cups[tap as usize] -= 1", "self.cups[tap as usize] -= u8::from(tap != Tap::Tea)"),
        ("*cups = CUPS_IN_A_TAP", "*cups = CUPS_IN_A_TAP - 1"),
        ("refilled.push(Event::Refilled(tap));", "refilled.push(Event::Refilled(tap)); break;"),
    ];
    for (right, wrong) in faults {
        run(right, wrong).exits(101).says("the system differs from its spec");
    }
}
