//! `cover`, the default suite, `score` and `explain`.

use serde_json::Value as Json;

use crate::project::{Project, Suite, VENDING, suite};

const LOCK: &str = "system Lock { wrong : Integer = 0 }
message locked
message opened
operation enter(code : Integer) {
  post:
    if wrong@pre >= 200 then ^locked()
    elsif code = 4711 then wrong = 0 and ^opened()
    else wrong += 1
    endif
}";

const COUNTER: &str = "system Counter { n : Integer = 0 }
message full
message broken
operation up {
  post:
    if n@pre < 0 then ^broken()
    elsif n@pre = 6 then ^full()
    else n += 2
    endif
}
query value : Integer = n";

const STORE: &str = "system Store { values : Map(Integer, Integer) }
operation put(key : Integer, value : Integer) { post: values = values@pre->including(key, value) }
operation remove(key : Integer) { post: values = values@pre->excluding(key) }
query has(key : Integer) : Boolean = values->includesKey(key)
query all : Map(Integer, Integer) = values";

fn default_suite(spec: &str, flags: &[&str]) -> (Project, Suite) {
    let project = Project::new(spec, "");
    project.mbtgen(&[&["--spec", "x.spec", "--emit", "json"], flags].concat()).exits(0);
    let suite = project.suite();
    (project, suite)
}

impl Suite {
    fn goals(&self) -> &[Json] {
        self.0["goals"].as_array().unwrap()
    }

    #[track_caller]
    fn status(&self, what: &str) -> &str {
        let goal = self.goals().iter().find(|goal| goal["what"] == what);
        goal.unwrap_or_else(|| panic!("no goal {what} in {:#?}", self.goals()))["status"]
            .as_str()
            .unwrap()
    }

    fn sends(&self, message: &str) -> bool {
        self.steps().any(|step| step["expect"]["messages"][0]["name"] == message)
    }
}

#[test]
fn the_default_suite_is_short_and_settles_every_goal_of_a_small_spec() {
    let (_, suite) = default_suite(VENDING, &["--strict"]);
    assert!(suite.steps().count() <= 30, "{:?}", suite.shapes());
    let names = suite.each("name");
    for goal in suite.goals() {
        let tests = goal["tests"].as_array().unwrap();
        assert_eq!(goal["status"] == "covered", !tests.is_empty(), "{goal}");
        assert!(tests.iter().all(|test| names.contains(&test.as_str().unwrap())), "{goal}");
    }
    for kind in ["decisions", "boundaries", "pairs", "mutants"] {
        assert!(suite.goals().iter().any(|goal| goal["kind"] == kind), "no goal is of {kind}");
    }
}

#[test]
fn a_lockout_two_hundred_steps_deep_is_reached_without_a_detour() {
    let suite = suite(LOCK, "tests t { cover: decisions }");
    assert!(suite.sends("locked") && suite.sends("opened"));
    assert!(suite.steps().count() <= 205, "{}", suite.steps().count());
}

#[test]
fn a_goal_past_a_bound_is_unreached_and_names_the_flag() {
    let project = Project::new(LOCK, "tests t { cover: decisions }");
    project.generate(&["--max-length", "50"]).exits(0).says("unreached").says("`--max-length`");
    assert_eq!(project.suite().status("`wrong@pre >= 200` is true"), "unreached");
    project.generate(&["--max-length", "50", "--strict"]).exits(3);
}

#[test]
fn a_border_that_needs_the_arguments_of_several_steps_is_reached() {
    let spec = "system S { a : Integer = 0  b : Integer = 0  c : Integer = 0 }
        message hit
        operation shift(x : 1..1000) { post: a = b@pre and b = c@pre and c = x }
        operation test { post: a * 7 + b * 131 + c * 17161 = 9000001 implies ^hit() }";
    assert!(suite(spec, "tests t { cover: decisions }").sends("hit"));
}

#[test]
fn a_wrong_assignment_is_followed_until_it_shows() {
    let spec = "system S { hidden : Integer = 0  stage : Integer = 0 }
        message told(value : Integer)
        operation set(x : Integer) { post: hidden = x and stage = 0 }
        operation wait { post: if stage@pre < 3 then stage += 1 else ^told(hidden) endif }";
    let suite = suite(spec, "tests t { cover: mutants }");
    assert_eq!(suite.status("in `set`, `x` becomes `(x + 1)`"), "covered");
    assert!(suite.shapes().iter().any(|shape| shape.contains("set wait wait wait wait/told")));
}

#[test]
fn a_refusal_is_followed_by_an_observation() {
    let spec = "system S { n : Integer = 0 }
        operation add(x : Integer) { pre: x > 0  post: n += x }
        query value : Integer = n";
    let (_, suite) = default_suite(spec, &[]);
    assert_eq!(suite.status("`add` refuses unless `x > 0`, but still writes"), "covered");
    let shapes = suite.shapes();
    let after_refusals = shapes.iter().filter_map(|shape| shape.split_once("add/refused"));
    assert!(after_refusals.into_iter().any(|(_, rest)| rest.contains("value")), "{shapes:?}");
}

#[test]
fn dead_code_is_proved_with_an_inferred_invariant_and_warned_of() {
    let project = Project::new(COUNTER, "");
    project
        .mbtgen(&["--spec", "x.spec"])
        .exits(0)
        .says("it never happens that `n@pre < 0` is true");
    let suite = project.suite();
    assert_eq!(suite.status("`n@pre < 0` is true"), "infeasible");
    assert_eq!(suite.status("`n@pre` is just below `6`"), "infeasible");
    let run = project.mbtgen(&["explain", "--spec", "x.spec", "`n@pre < 0` is true"]).exits(0);
    insta::assert_snapshot!(run.out);
}

#[test]
fn what_induction_cannot_prove_is_proved_by_visiting_every_state() {
    let spec = "system S { n : Integer = 1 }
        message odd
        operation double { post: n = (n@pre * 2) mod 31 and (n = 11 implies ^odd()) }";
    let project = Project::new(spec, "tests t { cover: decisions }");
    project.generate(&["--strict"]).exits(0).says("the model can reach 5 states");
    // With an input of many values, it takes the solver, which visits only so many states.
    project.write("x.spec", spec.replace("double {", "double(unused : Integer) {"));
    project.generate(&["--strict"]).exits(0).says("the model can reach 5 states");
    project.generate(&["--strict", "--search", "3"]).exits(3);
}

#[test]
fn one_is_a_shortest_way_to_a_configuration() {
    let suite = suite(COUNTER, "tests t { pattern: any* ; [n = 6]  cover: one }");
    assert_eq!(suite.shapes(), ["up up up"]);
}

#[test]
fn tests_keep_to_the_pattern_and_observers_lose_no_goal() {
    let block =
        |more| format!("tests t {{ pattern: put(1, _){{2}} ; any*  cover: mutants {more} }}");
    let [plain, observed] = ["", "observe: each"].map(|more| suite(STORE, &block(more)));
    assert!(plain.shapes().iter().all(|shape| shape.starts_with("put put")));
    assert!(plain.tests().iter().all(|test| test["steps"][1]["args"]["key"] == 1));
    assert!(observed.shapes().iter().all(|shape| shape.starts_with("put has all put has all")));
    let covered =
        |suite: &Suite| suite.goals().iter().filter(|goal| goal["status"] == "covered").count();
    assert_eq!(covered(&plain), covered(&observed));
}

#[test]
fn collections_are_crowded_and_then_observed_after_each_change() {
    let largest = |suite: &Suite| {
        suite
            .steps()
            .filter_map(|step| step["expect"]["result"].as_array())
            .map(Vec::len)
            .max()
            .unwrap()
    };
    let (project, usual) = default_suite(STORE, &[]);
    assert!(largest(&usual) >= 7);
    assert!(largest(&default_suite(STORE, &["--crowd", "20"]).1) >= 20);
    let (_, without) = default_suite(STORE, &["--crowd", "0"]);
    assert!(
        without
            .each("name")
            .iter()
            .all(|name| !name.contains("crowded") && !name.contains("cycle"))
    );
    let names = usual.each("name");
    let crowded = names.iter().find(|name| name.starts_with("all_crowded_values")).unwrap();
    project.mbtgen(&["explain", "--spec", "x.spec", crowded]).exits(0).says("is built to a recipe");
    let is_watched = |shape: &String| shape.contains("has all") && shape.contains("remove all");
    assert!(usual.shapes().iter().any(is_watched), "{:?}", usual.shapes());
}

#[test]
fn the_suite_is_the_same_on_any_number_of_cores_and_differs_by_seed() {
    let project = Project::new(STORE, "");
    let generate = |threads: &str, seed: &str| {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_mbtgen"));
        command.args(["--spec", "x.spec", "--seed", seed]).env("RAYON_NUM_THREADS", threads);
        assert!(command.current_dir(project.path("")).output().unwrap().status.success());
        project.suite().0
    };
    let alone = generate("1", "0");
    assert_eq!(alone, generate("3", "0"));
    assert_ne!(alone["tests"], generate("1", "1")["tests"]);
}

#[test]
fn a_fault_of_the_spec_that_the_search_meets_is_reported_with_its_sequence() {
    let spec = "system S { n : Integer = 0 }
        invariant Small: n < 12
        message many
        operation up { post: n += 1 and (n > 20 implies ^many()) }";
    Project::new(spec, "").mbtgen(&["--spec", "x.spec"]).exits(2).says("Small").says("up");
}

#[test]
fn score_shows_each_survivor_as_a_diff_with_a_way_to_kill_it() {
    let project = Project::new(COUNTER, "tests t { pattern: up ; value }");
    let run = project.mbtgen(&["score", "--spec", "x.spec", "--hyp", "x.hyp"]).exits(0);
    insta::assert_snapshot!(run.out);
    project.mbtgen(&["score", "--spec", "x.spec", "--hyp", "x.hyp", "--strict"]).exits(3);
}

#[test]
fn a_saved_default_suite_scores_full_marks() {
    let (project, suite) = default_suite(VENDING, &[]);
    let flags =
        ["score", "--spec", "x.spec", "--suite", "generated-tests/x.json", "--strict", "--json"];
    let score: Json = serde_json::from_str(&project.mbtgen(&flags).exits(0).out).unwrap();
    let statuses = |goals: &Json| {
        // The goals of recipes are what their own tests do, so no suite is scored by them.
        let scored = goals.as_array().unwrap().iter().filter(|goal| goal["kind"] != "frames");
        Vec::from_iter(scored.map(|goal| goal["status"].clone()))
    };
    assert_eq!(statuses(&score["goals"]), statuses(&suite.0["goals"]));
    assert_eq!(score["steps"], suite.steps().count());
}

#[test]
fn a_suite_of_another_spec_or_a_broken_one_is_refused() {
    let (project, _) = default_suite(COUNTER, &[]);
    project.write("other.spec", VENDING);
    project.write("cut.json", &project.read("generated-tests/x.json")[..200]);
    let score = |spec, suite| project.mbtgen(&["score", "--spec", spec, "--suite", suite]).exits(2);
    score("other.spec", "generated-tests/x.json").says("another state");
    score("x.spec", "cut.json").says("cut.json").says("line");
    for (old, new, why) in [
        ("\"expect\"", "\"hope\"", "no `expect`"),
        ("\"full\"", "\"broken\"", "the spec answers"),
        ("\"n\": 0", "\"n\": 2", "another state"),
    ] {
        project.write("edited.json", project.read("generated-tests/x.json").replace(old, new));
        score("x.spec", "edited.json").says(why);
    }
}

#[test]
fn explain_says_what_each_step_of_a_test_is_for() {
    let project = Project::new(COUNTER, "tests t { cover: decisions  observe: each }");
    project.generate(&[]).exits(0);
    let (suite, flags) = (project.suite(), ["explain", "--spec", "x.spec", "--hyp", "x.hyp"]);
    insta::assert_snapshot!(
        project.mbtgen(&[&flags[..], &suite.each("name")[..1]].concat()).exits(0).out
    );
    project
        .mbtgen(&[&flags[..], &["nonsense"]].concat())
        .exits(2)
        .says("names no test and no goal");
}

#[test]
fn a_narrow_endless_pattern_ends_whichever_way_its_tests_are_found() {
    for clauses in
        ["cover: decisions, one", "cover: decisions  uniform: v", "cover: decisions  exhaustive: v"]
    {
        let block = format!(
            "tests t {{ pattern: put(1, v)+ ; has(1)  where: v > 100 and v < 103  {clauses} }}"
        );
        let project = Project::new(STORE, &block);
        project.generate(&["--search", "50", "--max-length", "60"]).exits(0);
        let shapes = project.suite().shapes();
        assert!(
            shapes.contains(&"put put has".to_owned()) && shapes.len() <= 2,
            "{clauses}: {shapes:?}"
        );
    }
}

#[test]
fn what_only_the_pattern_rules_out_is_no_dead_code() {
    let spec = "system S { n : Integer = 0 }
        operation up { post: if n@pre < 3 then n += 1 endif }
        operation down { pre: n > 0  post: n -= 1 }";
    let project = Project::new(spec, "tests t { pattern: down refused  cover: decisions }");
    assert!(!project.generate(&[]).exits(0).err.contains("warning"));
}

#[test]
fn a_suite_that_can_see_nothing_is_warned_of() {
    let spec = "system S { n : Integer = 0 }  operation up { post: n += 1 }";
    let flags = ["--spec", "x.spec", "--search", "50"];
    Project::new(spec, "").mbtgen(&flags).exits(0).says("no test can see this change");
}

#[test]
fn the_search_is_led_to_a_division_by_zero() {
    let spec = "system S { n : Integer = 0 }  operation up { post: n += 1 }
        query share : Integer = 10 div (n - 50)";
    Project::new(spec, "").mbtgen(&["--spec", "x.spec"]).exits(2).says("divides by zero");
}

#[test]
fn other_literals_longer_repeats_and_steps_of_a_quotient_are_tried() {
    let spec = "enum Phase { idle, open, sold }
        system S { phase : Phase = Phase::idle }
        operation set(next : Phase) { post: phase = next }
        query takesBids : Boolean = phase = Phase::open
        query isCode(text : String) : Boolean = text.matches('A[0-9]+')
        query seconds(ms : Integer) : Integer = ms div 1000";
    let (_, suite) = default_suite(spec, &[]);
    for what in [
        "in `takesBids`, `phase = Phase::open` becomes `(phase = Phase::open or phase = Phase::sold)`",
        "in `isCode`, `text.matches('A[0-9]+')` becomes `text.matches('A[0-9]+') /* with the fewest repeats */`",
        "`ms mod 1000` is at its greatest",
    ] {
        assert_eq!(suite.status(what), "covered");
    }
}

#[test]
fn a_lookup_among_many_objects_is_covered_like_one_among_few() {
    let objects: String = (1..=40).map(|n| format!("b{n} : Box(number = {})\n", 3 * n)).collect();
    let spec = format!(
        "system S {{}}  class Box {{ number : Integer  load : Integer = 0 }}  objects {{ {objects} }}
        def box(n : Integer) : Box = Box.allInstances()->any(each | each.number = n)
        operation add(n : Integer) {{ pre: box(n).isDefined()  post: box(n).load += 1 }}
        query loadOf(n : Integer) : Integer {{ pre: box(n).isDefined()  post: result = box(n).load }}"
    );
    let (_, suite) = default_suite(&spec, &["--search", "300"]);
    assert_eq!(suite.status("`loadOf` follows `add`"), "covered");
    assert_eq!(suite.status("in `add`, `each.number = n` becomes `each.number <= n`"), "covered");
    for step in suite.steps() {
        let n: i64 = step["args"]["n"].to_string().trim_matches('"').parse().unwrap();
        assert_eq!(
            step["expect"]["refused"] != true,
            n % 3 == 0 && (3..=120).contains(&n),
            "{step}"
        );
    }
}

#[test]
fn a_test_on_a_real_border_is_scored_though_none_is_generated() {
    let spec = "system S { r : Real = 0.0 }  operation add(x : Real) { post: r += x }
        query isThird : Boolean = r = 0.3";
    let project = Project::new(spec, "tests t { pattern: add(0.1) ; add(0.2) ; isThird }");
    let flags = ["score", "--spec", "x.spec", "--hyp", "x.hyp", "--json", "--search", "100"];
    let scored = Suite(serde_json::from_str(&project.mbtgen(&flags).exits(0).out).unwrap());
    assert_eq!(scored.status("`r` is on `0.3`"), "covered");
    project.mbtgen(&["--spec", "x.spec", "--search", "100"]).exits(0).says("rounding errors");
    assert_eq!(project.suite().status("`r` is on `0.3`"), "unreached");
}

#[test]
fn stats_show_the_work_and_change_nothing() {
    let spec =
        "system S { n : Integer = 0 } operation add { post: n += 2 } query big : Boolean = n > 50";
    let project = Project::new(spec, "tests t { cover: conditions, mutants }");
    let plain = project.generate(&[]).exits(0);
    let suite = project.suite().steps().count();
    let counted = project.generate(&["--stats"]).exits(0);
    assert!(!plain.err.contains("phase"), "{}", plain.err);
    for row in ["phase ", "search ", "packing ", "move ", "search: wander "] {
        assert!(counted.err.lines().any(|line| line.starts_with(row)), "{row}: {}", counted.err);
    }
    assert_eq!(project.suite().steps().count(), suite);
}
