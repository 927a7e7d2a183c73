//! What was not judged is no pass: in `run`, in walks, in a stored suite and in cargo.

use crate::project::{Project, Run};
use crate::run::{against, report};
use crate::rust::{TESTS, assert_clean};

const DEFAULT: &str = "oracle {}";
const STORED: &[&str] = &["--suite", "generated-tests/x.json"];

const PAY: &str = "system S { open : Boolean = false }
    message connected  message busy
    operation connect { pre: not open  post: (open = true and ^connected()) or ^busy() }
    operation pay { pre: open }";
const CONNECTS: &str = "(open = true and ^connected())";

const LINK: &str = "system S {} message ok  message retry
    operation ping { post: ^ok() or ^retry() }";

/// The items are those of `impl Driver for System`, where a `System` has one `bool`.
fn in_cargo(project: &Project, items: &str) -> Run {
    let driver = format!(
        "use super::interface::*;
        struct System(bool);
        pub fn start() -> impl Driver {{ System(false) }}
        impl Driver for System {{ {items} }}"
    );
    project.write("generated-tests/drivers/s.rs", driver);
    project.run_tests(TESTS)
}

/// A driver that gives this answer to every call.
fn always(project: &Project, answer: &str, flags: &[&str]) -> Run {
    let script = format!(
        "while read -r line; do case $line in *reset*) echo '{{}}';; *) echo '{answer}';; esac; done"
    );
    project.mbtgen(&[&["run", "--driver", &script], flags].concat())
}

#[test]
fn a_system_that_never_accepts_an_operation_is_not_green() {
    let project = Project::new(PAY, DEFAULT);
    project.generate(&[]).exits(0);
    assert_clean(&project);
    let busy = PAY.replace(&format!("{CONNECTS} or "), "");
    for flags in [&[][..], STORED, &["--walk", "100"]] {
        against(&project, &busy, flags).exits(3).says("the system never accepted `pay`");
        assert_eq!(report(&project)["summary"]["never_accepted"][0], "pay");
    }
    let items = "fn connect(&mut self) -> Answer { Ok(Reply::new().emit(Message::Busy)) }
        fn pay(&mut self) -> Answer { Err(Refused) }";
    in_cargo(&project, items).exits(101).says("never let it accept `pay`");
}

#[test]
fn a_system_that_never_takes_an_optional_branch_is_green() {
    let project = Project::new(PAY, DEFAULT);
    project.generate(&[]).exits(0);
    against(&project, &PAY.replace(" or ^busy()", ""), &["--walk", "100"]).exits(0);
    let items = "fn connect(&mut self) -> Answer {
            if std::mem::replace(&mut self.0, true) { return Err(Refused) }
            Ok(Reply::new().emit(Message::Connected))
        }
        fn pay(&mut self) -> Answer { if self.0 { Ok(Reply::new()) } else { Err(Refused) } }";
    in_cargo(&project, items).exits(0).says("system_accepts_pay ... ok");
}

#[test]
fn cargo_tries_again_when_a_pick_leaves_no_path() {
    let project = Project::new(PAY, "tests t { pattern: connect with connected ; pay }");
    project.generate(&[]).exits(0);
    // It connects at its third start, and then has a fault.
    let items = "fn connect(&mut self) -> Answer {
            thread_local!(static TRIES: std::cell::Cell<u8> = 0.into());
            TRIES.set(TRIES.get() + 1);
            Ok(Reply::new().emit(if TRIES.get() == 3 { Message::Connected } else { Message::Busy }))
        }
        fn pay(&mut self) -> Answer { Err(Refused) }";
    in_cargo(&project, items).exits(101).says("t_connect_connected_then_pay ... FAILED");
}

#[test]
fn a_refusal_that_a_hidden_pick_explains_does_not_test_the_operation() {
    let spec = "system S { open : Boolean = false }
        operation connect { post: open = true or open = false }
        operation pay { pre: open }";
    let project = Project::new(spec, "tests t { pattern: connect ; pay }");
    against(&project, &spec.replace("open = true or ", ""), &[])
        .exits(3)
        .says("`pay` is refused in every try");
    against(&project, &spec.replace(" or open = false", ""), &[]).exits(0);
}

#[test]
fn a_short_walk_is_led_to_the_operations_that_it_has_missed() {
    let spec = "system S { n : Integer = 0 }
        operation up { post: n += 1 }
        query deep : Integer { pre: n = 12  post: result = 1 }
        operation never { pre: n < 0 }";
    let project = Project::new(spec, DEFAULT);
    against(&project, spec, &["--walk", "3"]).exits(0);
    against(&project, &spec.replace("result = 1", "result = 2"), &["--walk", "3"])
        .exits(1)
        .says("`deep` answers with a wrong value");
    project.write("x.spec", spec.replace("n = 12", "n = 500000"));
    against(&project, &project.read("x.spec"), &["--walk", "3", "--search=50"])
        .exits(3)
        .says("no walk has had `deep` accepted");
}

#[test]
fn the_default_suite_has_to_accept_each_operation() {
    let spec = "system S { n : Integer = 0 }
        operation up { post: n += 1 }
        operation far { pre: n = 500000 }";
    let project = Project::new(spec, DEFAULT);
    project.generate(&["--search=50"]).exits(3).says("whether `far` is accepted");
    project.mbtgen(&["--spec=x.spec", "--search=50", "--list"]).exits(3);
    against(&project, spec, &["--search=50"]).exits(3).says("whether `far` is accepted");
    against(&project, spec, STORED).exits(3).says("whether `far` is accepted");
    let items = "fn up(&mut self) -> Answer { Ok(Reply::new()) }
        fn far(&mut self) -> Answer { Err(Refused) }";
    in_cargo(&project, items).exits(0).says("1 ignored");
    project.write("x.spec", spec.replace("n = 500000", "n < 0"));
    project.generate(&[]).exits(0);
}

#[test]
fn run_counts_the_unreached_goals() {
    let spec = "system S { n : Integer = 0 }
        operation up : Boolean { post: n += 1 and result = (n < 500000) }";
    let project = Project::new(spec, DEFAULT);
    project.generate(&["--search=50"]).exits(0);
    for flags in [&["--search=50"][..], STORED] {
        against(&project, spec, flags).exits(0).says("goals unreached");
        assert!(report(&project)["summary"]["unreached"].as_u64() > Some(0));
        against(&project, spec, &[flags, &["--strict"]].concat()).exits(3);
    }
    project.write("x.hyp", "tests t { cover: operations }");
    against(&project, spec, &["--strict"]).exits(0);
}

#[test]
fn a_loose_step_is_no_pass() {
    let spec = "system S { rate : Integer = 0 }
        operation start { post: choose r : 1..1000 in rate = r }
        query price(n : 2..9) : Integer = rate * n + rate * rate";
    let project = Project::new(spec, "tests t { pattern: start ; price }");
    project.generate(&[]).exits(0);
    assert_clean(&project);
    against(&project, spec, &[]).exits(0);
    against(&project, spec, STORED).exits(3).says("cannot judge every answer of `price`");
    let items = "fn start(&mut self) -> Answer { Ok(Reply::new()) }
        fn price(&mut self, _: i64) -> Answer<i64> { Ok(Reply::returning(-1)) }";
    in_cargo(&project, items).says("ignored, 1 test cannot judge every answer of `price`");
}

#[test]
fn stored_tests_check_assertions_on_the_answers_that_come() {
    let assertion = "assertion Calm: never any* ; ping with retry ; ping with retry";
    let project = Project::new(
        &format!("{LINK}\n{assertion}"),
        "tests t { pattern: ping with ok ; ping with ok ; ping with ok }",
    );
    project.generate(&[]).exits(0);
    assert_clean(&project);
    assert!(project.suite().steps().any(|step| step["open"]["breaks"].is_array()));
    let alternating = LINK.replace("S {}", "S { odd : Boolean = true }").replace(
        "^ok() or ^retry()",
        "odd = not odd@pre and if odd then ^ok() else ^retry() endif",
    );
    for flags in [&[][..], STORED] {
        against(&project, &alternating, flags).exits(0);
        against(&project, &LINK.replace("^ok() or ", ""), flags)
            .exits(1)
            .says("the assertion `Calm` fails");
    }
    let ping = |is_ok: &str| {
        let message = format!("if {is_ok} {{ Message::Ok }} else {{ Message::Retry }}");
        format!(
            "fn ping(&mut self) -> Answer {{ self.0 ^= true; Ok(Reply::new().emit({message})) }}"
        )
    };
    in_cargo(&project, &ping("!self.0")).exits(0).says("0 ignored");
    in_cargo(&project, &ping("false")).exits(101).says("breaks: Calm");
}

#[test]
fn a_stored_test_fails_where_the_model_itself_breaks_an_assertion() {
    let spec = "system S {} message saved  message acked
        operation write { post: ^acked() and ^saved() }
        assertion Durable: acked only after saved";
    let project = Project::new(spec, "tests t { pattern: write }");
    project.generate(&[]).exits(0);
    assert_clean(&project);
    against(&project, spec, STORED).exits(1).says("x.spec:3");
}

#[test]
fn a_stored_test_goes_on_past_a_deadline_that_was_missed() {
    let spec = "system S {} message opened  message closed
        operation open { post: ^opened() }
        operation close { post: ^closed() }
        assertion Quick: whenever opened then closed within 1s
        assertion Rests: whenever opened then no closed within 1s";
    let project = Project::new(
        spec,
        "tests t { pattern: open ; open ; close ; elapse(500000) ; open ; elapse(500000) ; close }",
    );
    project.generate(&[]).exits(0);
    against(&project, spec, STORED).exits(1).says("`Rests` fails");
}

#[test]
fn a_guard_on_a_variable_without_a_type_is_an_error() {
    for guard in ["j > 0", "j.size() > 0", "j + 1 = 2", "j = 1"] {
        let hypotheses = format!("pattern p(k) = a  tests t {{ pattern: p(j) ; [{guard}] }}");
        let project = Project::new("system S {} operation a", &hypotheses);
        project.generate(&[]).exits(2).says("`j` has no type");
    }
}

#[test]
fn an_assertion_on_picked_values_is_proved_or_said_to_be_unchecked() {
    let spec = "system S {} message opened(id : 1..2)  message closed(id : 1..2)
        operation use { post: choose a : 1..2 in choose b : 1..2 in ^opened(a) and ^closed(b) }
        assertion Paired: closed(id) only after opened(id)";
    let project = Project::new(spec, "tests t { pattern: use }");
    let tidy = spec.replace("^closed(b)", "^closed(a)");
    project.generate(&[]).exits(0).says("1 stored test cannot check `Paired`");
    assert_eq!(project.suite().tests()[0]["unchecked"][0], "Paired");
    against(&project, &tidy, STORED).exits(3).says("cannot judge the assertion `Paired`");
    against(&project, &tidy, &[]).exits(0);
    project.write("x.spec", &tidy);
    project.generate(&[]).exits(0);
    against(&project, &tidy, STORED).exits(0);
}

#[test]
fn an_assertion_that_the_oracle_hides_is_not_judged() {
    let spec = "system S {} message saved  message acked
        operation write { post: ^saved() and ^acked() }
        assertion Durable: acked only after saved";
    let hasty = spec.replace("^saved() and ^acked()", "^acked() and ^saved()");
    for rule in ["order: any", "ignore: saved"] {
        let project = Project::new(spec, &format!("oracle {{ {rule} }}"));
        project.generate(&[]).exits(0);
        for flags in [&[][..], STORED, &["--walk", "5"]] {
            against(&project, &hasty, flags).exits(3).says("the assertion `Durable`");
        }
    }
}

#[test]
fn a_pick_outside_the_hypotheses_is_inconclusive() {
    let spec = "system S {} message rolled(n : Integer)
        operation roll : Integer { post: choose n : 1..3 in result = n and ^rolled(n + 10) }";
    let die = |range: &str| spec.replace("1..3", range);
    for clauses in [
        "pattern: roll returns n  where: n > 1",
        "pattern: roll with rolled(n)  where: n > 11",
        "pattern: roll returns n  where: n > 1  cover: operations",
        "pattern: roll returns m ; roll returns n  where: m + n > 3",
        "pattern: roll returns n  where: n = 3  exhaustive: n",
    ] {
        let project = Project::new(spec, &format!("tests t {{ {clauses} }}"));
        project.generate(&[]).exits(0);
        for flags in [&[][..], STORED] {
            let outside = against(&project, &die("1..1"), flags).exits(3);
            assert!(!outside.out.contains("never accepted"), "{}", outside.out);
            outside.says("has picked a value outside");
            against(&project, &die("3..3"), flags).exits(0);
        }
        if clauses.contains("m + n") {
            assert_clean(&project);
            let items = "fn roll(&mut self) -> Answer<i64> {
                Ok(Reply::returning(1).emit(Message::Rolled { n: 11 }))
            }";
            in_cargo(&project, items).says("inconclusive at step 2: the system has picked outside");
        }
    }
}

#[test]
fn an_answer_that_no_pick_explains_fails_whatever_the_bounds() {
    let conflict = r#"{"messages": [{"name": "conflict"}]}"#;
    for post in [
        "choose at : String where at.matches('[0-9]{4}-[0-9]{2}') and at > last@pre in last = at and ^ok(at)",
        "choose all : Sequence(String) where all->notEmpty() in all->forAll(each | ^ok(each))",
    ] {
        let spec = format!(
            "system S {{ last : String = '2026-01' }} message ok(at : String)  message conflict
            operation touch {{ post: {post} }}"
        );
        let project = Project::new(&spec, "tests t { pattern: touch  cover: operations }");
        project.generate(&[]).exits(0);
        assert_clean(&project);
        for answer in [conflict, r#"{"refused": true}"#] {
            always(&project, answer, &["--spec=x.spec", "--hyp=x.hyp"]).exits(1);
            always(&project, answer, STORED).exits(1);
        }
        let items = "fn touch(&mut self) -> Answer { Ok(Reply::new().emit(Message::Conflict)) }";
        in_cargo(&project, items).exits(101).says("seen: sends Conflict");
        project.write("trace", format!(r#"{{"op": "touch", "saw": {conflict}}}"#));
        project.mbtgen(&["monitor", "--spec=x.spec", "trace"]).exits(1);
    }
}

#[test]
fn each_side_of_a_simultaneous_sync_keeps_its_order() {
    let spec = "system S { method a { sync: ^opened() ; ^closed() }  method b { sync: ^logged() } }
        message opened  message closed  message logged
        operation go { sync: a() & b() }";
    let project = Project::new(spec, "tests t { pattern: go }");
    project.generate(&[]).exits(0);
    assert_clean(&project);
    assert_eq!(project.suite().steps().next().unwrap()["kept_order"].to_string(), "[[0,1,2]]");
    let orders = [
        (["Opened", "Logged", "Closed"], true),
        (["Logged", "Opened", "Closed"], true),
        (["Closed", "Logged", "Opened"], false),
    ];
    for (order, is_right) in orders {
        let messages = order.map(|name| serde_json::json!({ "name": name.to_lowercase() }));
        let answer = serde_json::json!({ "messages": messages }).to_string();
        for flags in [&["--spec=x.spec", "--walk=2"][..], STORED] {
            always(&project, &answer, flags).exits(if is_right { 0 } else { 1 });
        }
    }
}

#[test]
fn a_walk_passes_a_system_that_computes_in_binary64() {
    let spec = "system S { funds : Real = 0.0 }
        message declined
        operation deposit(x : Real) { pre: x > 0 and x <= 1000  post: funds += x }
        operation withdraw(x : Real) {
          assume: x > 0
          post: if x <= funds@pre then funds -= x else ^declined() endif
        }
        operation interest { post: funds = funds@pre * 1.75 }
        query balance : Real = funds
        query tenths : Integer = (funds * 10).floor()";
    let driver = "import json, math, sys
for line in sys.stdin:
    request, answer = json.loads(line), {}
    op, x = request.get('op'), request.get('args', {}).get('x')
    if op is None: funds = 0.0
    elif op == 'deposit' and 0 < x <= 1000: funds += x
    elif op == 'deposit': answer = {'refused': True}
    elif op == 'withdraw' and x <= funds: funds -= x
    elif op == 'withdraw': answer = {'messages': [{'name': 'declined'}]}
    elif op == 'interest': funds *= 1.75
    else: answer = {'result': funds if op == 'balance' else math.floor(funds * 10)}
    print(json.dumps(answer), flush=True)";
    let project = Project::new(spec, DEFAULT);
    project.write("driver.py", driver);
    for seed in ["--seed=0", "--seed=1", "--seed=2"] {
        let flags = ["run", "--spec=x.spec", "--walk=3000", "--driver=python3 driver.py", seed];
        project.mbtgen(&flags).exits(0);
    }
}

/// A spec that counts in tenths, with a driver that does so in binary64 and answers `q` with this expression.
fn tenths(query: &str, answer: &str, hypotheses: &str) -> Project {
    let spec = format!(
        "system S {{ t : Real = 0.0  seen : Set(Real) }}
        operation add(k : 1..3) {{ post: t += k * 0.1 }}
        operation sub(k : 1..3) {{ post: t -= k * 0.1 }}
        operation mark {{ post: seen->includes(t) }}
        query q : {query}"
    );
    let driver = format!(
        "import json, math, sys
for line in sys.stdin:
    request, answer = json.loads(line), {{}}
    op, k = request.get('op'), request.get('args', {{}}).get('k')
    if op is None: t, seen = 0.0, set()
    elif op == 'add': t += k * 0.1
    elif op == 'sub': t -= k * 0.1
    elif op == 'mark': seen.add(t)
    else: answer = {{'result': {answer}}}
    print(json.dumps(answer), flush=True)"
    );
    let project = Project::new(&spec, hypotheses);
    project.write("driver.py", &driver);
    project
}

#[test]
fn no_rounding_error_shows_in_a_collection_a_string_or_a_pick() {
    for (query, answer) in [
        ("Integer = seen->size()", "len(seen)"),
        ("Boolean = t.toString().size() < 6", "len(repr(t)) < 6"),
        ("Boolean = (1 / t).oclIsInvalid()", "t == 0"),
        ("Integer { post: result >= t * 10 and result < t * 10 + 1 }", "math.ceil(t * 10)"),
    ] {
        let project = tenths(query, answer, DEFAULT);
        for flag in ["--search=100", "--walk=600"] {
            project.mbtgen(&["run", "--spec=x.spec", "--driver=python3 driver.py", flag]).exits(0);
        }
    }
}

#[test]
fn a_pattern_on_a_rounding_border_fails_only_a_system_that_is_said_to_be_exact() {
    let block = "tests t { pattern: add(1) ; add(2) ; q }";
    let run = ["run", "--spec=x.spec", "--hyp=x.hyp", "--driver=python3 driver.py"];
    let project = tenths("Boolean = t = 0.3", "t == 0.3", block);
    project.generate(&[]).exits(0).says("a rounding error could change an answer in 1 test");
    project.mbtgen(&run).exits(3).says("a rounding error could explain that");
    project.write("x.hyp", format!("{block} oracle {{ tolerance: 0 }}"));
    assert_eq!(project.generate(&[]).exits(0).err, "");
    project.mbtgen(&run).exits(1);
}

#[test]
fn a_walk_follows_hidden_choices_among_few_values() {
    let spec = "system S {
          place waiting : 1..3 = Bag{1, 2, 3}
          place running : 1..3
          method start { take: waiting(j)  put: running(j) }
          method stop { take: running(j)  put: waiting(j) }
        }
        operation begin { sync: start() }
        operation end { sync: stop() }
        query isRunning(j : 1..3) : Boolean = running->includes(j)";
    let project = Project::new(spec, DEFAULT);
    // With no effort to spend, the solver could judge nothing.
    against(&project, spec, &["--walk=1000", "--effort=1"]).exits(0).says("1,000 steps");
    against(&project, &spec.replace("put: waiting(j)", "put: waiting(1)"), &["--walk=1000"])
        .exits(1);
}

#[test]
fn a_walk_keeps_to_the_pattern_and_its_shards_differ_in_names() {
    let project = Project::new(LINK, "tests t { pattern: ping }");
    let names = ["--shard=1/2", "--shard=2/2"].map(|shard| {
        against(&project, LINK, &["--walk=100", shard]).exits(0).says("50 walks, 50 steps");
        report(&project)["tests"]
            .as_array()
            .unwrap()
            .iter()
            .map(|own| own["name"].clone())
            .collect()
    });
    let [first, second]: [Vec<_>; 2] = names;
    assert!(first.len() > 1 && first.iter().all(|name| !second.contains(name)));
    project.write("x.hyp", DEFAULT);
    assert_eq!(against(&project, LINK, &["--walk=5"]).exits(0).err, "");
}

#[test]
fn a_fault_of_the_spec_that_a_walk_meets_is_shrunk() {
    let spec = "system S { n : Integer = 0 }
        operation up { post: n += 1 }
        operation down { pre: n > 0  post: n -= 1 }
        query share : Integer = 0.div(n - 4)";
    let project = Project::new(spec, DEFAULT);
    let system = spec.replace("0.div(n - 4)", "0");
    against(&project, &system, &["--walk=1000"])
        .exits(2)
        .says("shown by: up ; up ; up ; up ; share");
}

#[test]
fn a_walk_that_piles_up_data_is_no_fault_of_the_spec() {
    let spec =
        "system S { text : String = 'ab' } operation double { post: text = text@pre + text@pre }";
    let project =
        Project::new(spec, "tests t { pattern: double+  regularity: length <= 2  values: plain }");
    against(&project, spec, &["--walk", "300"]).exits(0);
}
