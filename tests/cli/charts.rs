//! Statecharts: what they mean, their mistakes, their analysis and their diagrams.

use serde_json::{Value as Json, json};

use crate::project::{Project, Run, suite};
use crate::run::against;

const DOOR: &str = "
system House { knocks : Integer = 0 }
message creak
operation open
operation close
operation lock(code : Integer) { pre: code >= 1000 }
operation unlock(code : Integer)
statechart Door {
  state Shut {
    on open -> Ajar / ^creak
    on lock -> Locked
  }
  state Ajar { on close -> Shut }
  state Locked { on unlock(code) [code * 3 = 14133] -> Shut }
}
";

const ORDERS: &str = "
system Shop {}
class Order { number : Integer  paid : Integer = 0 }
class Express extends Order { fee : Integer = 2 }
signal credit(amount : Integer)
message said(number : Integer, what : String)
operation place(n : Integer) { post: new Express(number = n) }
operation pay(n : Integer, amount : Integer) {
  post: Order.allInstances()->forAll(each | each.number = n implies each^credit(amount))
}
operation ship(n : Integer)
query ready : Set(Integer) = Order.allInstances()->select(each | each.isIn(Paid)).number->asSet()
query count : Integer = Order.allInstances()->size()
statechart Life for Order {
  state Unpaid {
    entry: ^said(number, 'placed')
    on credit(amount) / paid = paid@pre + amount
    always [paid >= 10] -> Paid
  }
  state Paid { on ship(n) [n = number] -> Gone }
  final Gone { entry: ^said(number, 'gone') }
}
";

const ACCOUNT: &str = "
system Account { balance : Integer = 0  closed : Boolean = false }
operation deposit(n : Integer) { pre: not closed and n > 0  post: balance += n }
operation withdraw(n : Integer) { pre: not closed and n > 0 and balance >= 0  post: balance -= n }
operation close { pre: not closed and balance = 0  post: closed = true }
states Standing { Open: not closed and balance >= 0  Overdrawn: not closed and balance < 0  final Closed: closed }
";

/// Each answer as its messages' arguments, its result, or `refused`.
fn answers(spec: &str, calls: &[(&str, Json)]) -> Vec<Json> {
    let lines = calls.iter().map(|(op, args)| format!("{}\n", json!({ "op": op, "args": args })));
    let run =
        Project::new(spec, "").talk(&["simulate", "--spec=x.spec"], &lines.collect::<String>());
    let answer = |line: &str| match serde_json::from_str::<Json>(line).unwrap() {
        own if own.get("refused").is_some() => json!("refused"),
        own if own.get("result").is_some() => own["result"].clone(),
        own => {
            own["messages"].as_array().unwrap().iter().map(|sent| sent["args"].clone()).collect()
        }
    };
    run.exits(0).out.lines().map(answer).collect()
}

fn check(spec: &str) -> Run {
    Project::new(spec, "").mbtgen(&["check", "--spec=x.spec"])
}

fn goals(spec: &str, clauses: &str, status: &str) -> Vec<String> {
    let suite = suite(spec, &format!("tests t {{ {clauses} }}"));
    let own = suite.0["goals"].as_array().unwrap().iter().filter(|goal| goal["status"] == status);
    own.map(|goal| goal["what"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn each_object_has_its_own_machine() {
    let calls = [
        ("place", json!({ "n": 1 })),
        ("place", json!({ "n": 2 })),
        ("ship", json!({ "n": 2 })),
        ("pay", json!({ "n": 2, "amount": 6 })),
        ("ready", json!({})),
        ("pay", json!({ "n": 2, "amount": 4 })),
        ("ready", json!({})),
        ("ship", json!({ "n": 1 })),
        ("ship", json!({ "n": 2 })),
        ("count", json!({})),
    ];
    let said = |number: u8, what: &str| json!([{ "number": number, "what": what }]);
    let expected = json!([
        said(1, "placed"),
        said(2, "placed"),
        "refused",
        [],
        [],
        [],
        [2],
        "refused",
        said(2, "gone"),
        1
    ]);
    assert_eq!(json!(answers(ORDERS, &calls)), expected);
    assert_eq!(goals(ORDERS, "cover: states, transitions, roundTrips", "covered").len(), 3 + 3 + 3);
}

#[test]
fn guards_go_first_then_the_schema_then_each_piece() {
    let spec = "system S { n : Integer = 0 }  message saw(before : Integer, now : Integer)
        operation go { post: n += 1 }  query look : Integer = n
        statechart C {
          unhandled: ignore
          state A { exit: n += 10  on go [n = 0] -> B / n += 100 and ^saw(n@pre, n) }
          state B { entry: ^saw(n@pre, n) }
        }";
    let calls = [("go", json!({})), ("go", json!({})), ("look", json!({}))];
    let first = json!([{ "before": 11, "now": 111 }, { "before": 111, "now": 111 }]);
    assert_eq!(answers(spec, &calls), [first, json!([]), json!(111)]);
}

#[cfg(unix)]
#[test]
fn only_a_chart_that_asks_for_it_has_the_order_of_scxml() {
    let said = |semantics: &str| {
        let spec = format!(
            "system S {{}}  message said(what : String)  operation go
             statechart C {{
               {semantics}
               state Idle {{ on go -> Both }}
               state Both {{
                 on go / ^said('outer')
                 region A {{ entry: ^said(C.isIn(B).toString()) }}
                 region B {{ on go / ^said('inner') }}
               }}
             }}"
        );
        json!(answers(&spec, &[("go", json!({})), ("go", json!({}))])).to_string()
    };
    let is_in_order = |text: &str, words: [&str; 3]| {
        words.map(|word| text.find(word).unwrap_or_else(|| panic!("{text}"))).is_sorted()
    };
    assert!(is_in_order(&said(""), ["true", "inner", "outer"]));
    assert!(is_in_order(&said("semantics: scxml"), ["false", "outer", "inner"]));
}

#[test]
fn the_system_picks_anew_for_each_signal() {
    let spec = "system S { sum : Integer = 0 }  signal roll  message shows(eyes : Integer)
        operation cast { post: ^roll and ^roll }  query total : Integer = sum
        statechart C { state A { on roll / choose eyes : 1..6 in ^shows(eyes) and sum += eyes } }";
    let project = Project::new(spec, "");
    project.write("loaded.spec", spec.replace("1..6", "7..8"));
    let run = |system: &str| {
        let driver =
            format!("'{}' simulate --spec {system} --seed 3", env!("CARGO_BIN_EXE_mbtgen"));
        project.mbtgen(&["run", "--spec=x.spec", "--walk=30", "--driver", &driver])
    };
    run("x.spec").exits(0);
    run("loaded.spec").exits(1);
    let casts = answers(spec, &vec![("cast", json!({})); 10]);
    assert!(casts.iter().any(|cast| cast[0] != cast[1]), "{casts:?}");
}

#[test]
fn a_guard_over_data_is_solved() {
    let suite = suite(DOOR, "tests t { cover: transitions }");
    assert_eq!(suite.steps().count(), 4);
    assert!(suite.integers("code").contains(&4711));
}

#[test]
fn a_sneak_path_is_refused_for_its_state_alone() {
    let suite = suite(DOOR, "tests t { cover: sneakPaths }");
    let refused = suite
        .steps()
        .filter(|step| step["op"] == "lock" && step["expect"].get("refused").is_some());
    assert_eq!(refused.filter(|step| step["args"]["code"].as_i64() >= Some(1000)).count(), 2);
    assert_eq!(goals(DOOR, "cover: sneakPaths", "unreached"), [""; 0]);
}

#[test]
fn pairs_and_round_trips_are_those_of_the_chart() {
    assert_eq!(goals(DOOR, "cover: transitionPairs", "covered").len(), 2 * 2 + 2);
    let trips = goals(DOOR, "cover: roundTrips", "covered");
    assert_eq!(trips.len(), 4);
    assert!(trips.contains(&"`Ajar: on close -> Shut` fires after the path Shut, Ajar".to_owned()));
}

#[test]
fn abstract_states_get_their_transitions_found() {
    let expected = [
        "Open: on deposit -> Open",
        "Open: on withdraw -> Open",
        "Open: on withdraw -> Overdrawn",
        "Open: on close -> Closed",
        "Overdrawn: on deposit -> Open",
        "Overdrawn: on deposit -> Overdrawn",
    ];
    assert_eq!(
        goals(ACCOUNT, "cover: transitions", "covered"),
        expected.map(|own| format!("`{own}` fires"))
    );
    assert_eq!(goals(ACCOUNT, "cover: transitions", "infeasible").len(), 3 * 3 * 3 - 6);
    check(&ACCOUNT.replace("balance >= 0  Over", "balance > 0  Over"))
        .exits(0)
        .says("can be in no state of `Standing`");
}

#[test]
fn a_tour_solves_for_large_numbers_and_varies_the_others() {
    let spec = "system A { b : Integer = 0 }  states S { Above: b > 0  Zero: b = 0  Below: b < 0 }
        operation up(n : 1..1000) { post: b += n }
        operation down(n : 1..1000) { pre: b >= 0 and n <= b + 100  post: b -= n }";
    assert!(suite(spec, "tests t { cover: transitionPairs }").steps().count() < 100);
    let spec = "system A {}  operation put(x : Integer)  statechart C { state A { on put -> B } state B { on put -> A } }";
    assert_eq!(suite(spec, "tests t { cover: transitions }").integers("x"), [1, 2]);
    assert_eq!(check(ACCOUNT).exits(0).err, "");
}

#[test]
fn a_kind_of_goal_that_the_spec_lacks_leaves_the_tour() {
    let spec = "system S {}  operation flip  statechart C { state A { on flip -> B } state B { on flip -> A } }";
    assert_eq!(suite(spec, "tests t { cover: transitions, conditions }").shapes(), ["flip flip"]);
}

#[test]
fn regions_are_not_multiplied_out() {
    let operations = (0..20).map(|at| format!("operation flip{at}\n")).collect::<String>();
    let regions = (0..20).map(|at| format!("region R{at} {{ state Off{at} {{ on flip{at} -> On{at} }} state On{at} {{ on flip{at} -> Off{at} }} }}\n"));
    let spec = format!(
        "system S {{}} {operations} statechart Board {{ {} }}",
        regions.collect::<String>()
    );
    assert_eq!(suite(&spec, "tests t { cover: transitions }").steps().count(), 40);
}

#[test]
fn a_tour_keeps_to_the_greatest_length() {
    let project = Project::new(DOOR, "tests t { cover: transitions }");
    project.generate(&["--emit=json", "--max-length=2", "--strict"]).exits(0);
    assert_eq!(project.suite().shapes(), ["lock unlock", "open/creak close"]);
}

#[test]
fn conformance_needs_a_finite_deterministic_model() {
    let attempt = |spec: &str, clauses: &str| {
        Project::new(spec, &format!("tests t {{ {clauses} }}")).generate(&["--emit=json"])
    };
    let named =
        "pattern: (open | close | lock(1000) | unlock(4711) | unlock(1))*  cover: conformance(1)";
    attempt(DOOR, named).exits(0).says("conformance");
    assert_eq!(
        goals(DOOR, named, "covered"),
        [
            "every machine of up to 4 states that differs from the model's 3 on its 5 calls fails a test"
        ]
    );
    attempt(DOOR, "cover: conformance(0)").exits(2).says("`code` of `lock` has too many values");
    attempt(DOOR, "pattern: open ; close  cover: conformance(0)").exits(2).says("in any order");
    attempt(DOOR, "cover: conformance").exits(2).says("takes one number");
    attempt(DOOR, &named.replace("ce(1)", "ce(30)")).exits(2).says("fewer extra states");
    attempt(ACCOUNT, "pattern: deposit(1)*  cover: conformance(0)")
        .exits(2)
        .says("needs a finite model");
    attempt("system S {} operation toss : Boolean", "cover: conformance(0)")
        .exits(2)
        .says("deterministic");
}

#[test]
fn the_analysis_shows_each_flaw() {
    let spec = "system S { n : Integer = 0 }
operation a
operation b(k : Integer)
signal never
statechart C {
  state Start {
    on a -> Left
    on b(k) [k > 5] -> Right
    on b(k) [k > 9 or k < 0] -> Ping
    on b(k) [k = 0] -> Stuck
  }
  state Left { on a -> Start }
  state Right { on a -> Start }
  state Ping { on a -> Pong / n = 1 }
  state Pong { on a -> Ping  on a [n = 0] -> Start }
  state Stuck { on never -> Start }
  state Magic { on a -> Start / n = 2 }
}";
    let run = check(spec).exits(0);
    insta::assert_snapshot!(run.err + &run.out);
    Project::new(spec, "").mbtgen(&["verify", "--spec=x.spec"]).exits(0).says("dead loop");
}

#[test]
fn the_loop_that_a_start_leads_up_to_is_not_dead() {
    let spec = "system S {} operation a operation b
        statechart C { state Start { on a -> X } state X { on b -> Y } state Y { on b -> X  on a -> Y } }";
    assert_eq!(check(spec).exits(0).err, "");
}

#[test]
fn a_signal_passes_by_an_object_without_the_chart() {
    let spec = "system S {}  class A { id : Integer }  class B extends A { name : String = '' }
        class C extends A { on : Boolean = true  off : Boolean = true }
        objects { a : A(id = 1)  b : B(id = 2)  c : C(id = 3) }
        operation go(k : 1..3)  signal s  message took
        statechart L for A { state X { on go(k) [k = id] -> Y / self^s } state Y { on go(k) [k = id] / delete self } }
        statechart M for B { state P { on s -> Q / ^took } final Q }";
    assert_eq!(check(spec).exits(0).err, "");
    assert_eq!(suite(spec, "tests t { pattern: go with took }").integers("k"), [2]);
}

#[test]
fn check_ends_where_objects_have_no_end() {
    let spec = "system S {}  class A {}  operation make { post: new A() }  operation go  signal s
        statechart L for A { state X { on go / self^s  on s [false] -> Y } state Y }";
    check(spec).exits(0).says("the state `Y` can");
}

#[test]
fn the_search_goes_on_from_a_state_that_the_solver_has_reached() {
    let spec = "system S { sum : Integer = 0  closed : Boolean = false }
        operation add(x : Integer) { pre: not closed and x > 0  post: sum += x }
        operation close { pre: sum = 77 and not closed  post: closed = true }
        query look : Integer = sum
        states Life { Low: not closed and sum < 5  High: not closed and sum >= 5  final Closed: closed }";
    assert_eq!(goals(spec, "cover: transitions", "unreached"), [""; 0]);
}

#[test]
fn a_broken_state_invariant_is_found_deep_down() {
    let spec = "system S { n : Integer = 0 }  operation up
        statechart C { state Low { invariant: n <= 6  on up [n < 7] / n += 1  on up [n >= 7] -> High } final High }";
    check(spec)
        .exits(2)
        .says("the invariant of the state `Low` is broken")
        .says("up ; up ; up ; up ; up ; up ; up\n");
    Project::new(spec, "").mbtgen(&["verify", "--spec=x.spec"]).exits(1);
}

#[test]
fn mistakes_in_charts_are_explained() {
    let charts = [
        "state A { on go -> Bee }  state B",
        "state A { on og -> A }",
        "state A { on out -> A }",
        "state A  state A",
        "state A { on go(x, y) [x > y] }",
        "state A { on go(x) [x] }",
        "state A { on go [n@pre > 0] }",
        "state A { entry: result = 1 }",
        "state A { on look -> A }",
        "state A { region R {} state B }",
        "state A { initial: B } state B",
        "state A { on go -> A and B } state B",
        "final A { on go -> A }",
        "state A { history H }",
        "state A { on go [A] }",
        "state A { on go [D.isIn(A)] }",
        "state A { entry: (n = 1 or n = 2) }",
        "state A { on ping [missing] }",
        "state A { on go -> } state B { on go => A }",
        "state A { after true -> A }",
        "state A { always -> A }",
        "state A { on go / ^ping  on ping / ^ping }",
        "state A { on go(x) [10 div x > 1] }",
        "",
    ];
    let head = "system S { n : Integer = 0 } operation go(x : Integer) query look : Integer = n signal ping message out";
    let shown =
        charts.map(|chart| check(&format!("{head}\nstatechart C {{ {chart} }}")).exits(2).err);
    insta::assert_snapshot!(shown.concat());
}

#[test]
fn diagrams_show_charts_and_classes() {
    let extra = r#"association Parts { whole : Order[0..1]  parts : Order[*] }
        operation pause
        statechart Power {
          state On { deep history H  on pause -> _'Off "for <now>"; #1'  region A { state A1 } region B { state B1 } }
          state _'Off "for <now>"; #1' { on pause -> H }
        }"#;
    let project = Project::new(
        &format!(
            "{ORDERS}{extra}{}",
            "states Size { Idle: Order.allInstances()->isEmpty()  Busy: Order.allInstances()->notEmpty() }"
        ),
        "",
    );
    let export = |flags: &[&str]| {
        project.mbtgen(&[&["export", "--spec=x.spec", "--search=100"], flags].concat())
    };
    insta::assert_snapshot!(
        export(&["--to=dot"]).exits(0).out + &export(&["--to=mermaid"]).exits(0).out
    );
    assert!(export(&["--to=mermaid", "--only=Life"]).exits(0).out.starts_with("stateDiagram-v2\n"));
    export(&["--to=dot", "--only=Lif"]).exits(2).says("`Life`");
}

#[test]
fn the_default_suite_finds_a_history_that_forgets() {
    let spec =
        "system S {} operation start operation stop operation go operation dim message dimmed
      statechart C {
        state Off { on start -> H }
        state On {
          deep history H
          on stop -> Off
          state Idle { on go -> Lit }
          state Lit { state Bright { on dim -> Dim / ^dimmed() } state Dim }
        }
      }";
    let project = Project::new(spec, "tests all { cover: default  select: both }");
    against(&project, spec, &[]).exits(0);
    against(&project, &spec.replace("start -> H", "start -> On"), &[]).exits(1);
    against(&project, &spec.replace("deep history", "history"), &[]).exits(1);
}

#[test]
fn a_reason_is_traced_to_its_pre_where_the_chart_refuses_too() {
    let spec = "system S {} refusal tooLoud
      operation set(v : Integer) { pre: v <= 10 else tooLoud }
      statechart C { state Out state In { on set } }";
    let project = Project::new(spec, "tests t { pattern: set(11) refused }");
    against(&project, &spec.replace(" else tooLoud", ""), &[]).exits(1).says("spec: x.spec:2:");
}

#[test]
fn the_default_suite_finds_timers_and_states_that_are_not_reset_as_they_should_be() {
    let spec =
        "system S {} operation start operation stop operation poke operation renew operation mute
      message timedOut message muted
      statechart C {
        state Off { on start -> On }
        state On {
          on stop -> Off
          on poke
          on renew -> On
          after 1min -> Off / ^timedOut()
          state Loud { on mute -> Muted / ^muted() }
          state Muted
        }
      }";
    let project = Project::new(spec, "tests all { cover: mutants  select: both }");
    against(&project, spec, &[]).exits(0);
    let with_history = spec.replace("state Muted", "state Muted history H");
    for faulty in [
        with_history.replace("on poke\n", "on poke -> H\n"),
        spec.replace("on renew -> On", "on renew local -> Loud"),
        with_history.replace("on start -> On", "on start -> H"),
    ] {
        against(&project, &faulty, &[]).exits(1);
    }
}

#[test]
fn a_large_chart_lists_the_mutants_that_it_has_no_work_for() {
    let states =
        (0..65).map(|n| format!("state S{n} {{ state A{n} {{ on go -> S0 }} state B{n} }} "));
    let spec =
        format!("system S {{}} operation go statechart C {{ {} }}", String::from_iter(states));
    let project = Project::new(&spec, "tests all { cover: mutants }");
    project.mbtgen(&["--spec=x.spec", "--hyp=x.hyp", "--emit=json", "--out=."]);
    assert!(project.read("x.json").contains("65 more of this kind"));
}
