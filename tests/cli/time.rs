//! `now`, `elapse` and `after`.

use serde_json::{Value as Json, json};

use crate::project::{Project, suite};

const DOOR: &str = "system Door { grace : Integer = 10s }
operation open
operation close
operation knock
message alarm
message shut(time : Integer)
statechart Life {
  state Closed { on open -> Open }
  state Open {
    on close -> Closed
    on knock
    after 5s / ^alarm()
    after grace -> Closed / ^shut(now)
  }
}";

/// The messages of each step. A number is a wait.
fn sent(spec: &str, steps: &str) -> Vec<String> {
    let lines = steps.split(' ').map(|word| match word.parse::<u64>() {
        Ok(ms) => json!({"op": "elapse", "args": {"ms": ms}}).to_string() + "\n",
        Err(_) => json!({"op": word}).to_string() + "\n",
    });
    let run =
        Project::new(spec, "").talk(&["simulate", "--spec", "x.spec"], &lines.collect::<String>());
    let answers = run.exits(0).out;
    let answers = answers.lines().map(|line| {
        let answer: Json = serde_json::from_str(line).unwrap();
        let messages = answer["messages"].as_array().into_iter().flatten().map(|own| {
            let arguments =
                own["args"].as_object().into_iter().flatten().map(|own| format!(":{}", own.1));
            own["name"].as_str().unwrap().to_owned() + &arguments.collect::<String>()
        });
        Vec::from_iter(messages.chain(answer["error"].as_str().map(str::to_owned))).join(" ")
    });
    answers.collect()
}

#[test]
fn timers_fire_once_at_their_deadlines_and_stop_with_their_state() {
    assert_eq!(
        sent(DOOR, "7 open 4999 1 knock 4999 9"),
        ["", "", "", "alarm", "", "", "shut:10007"]
    );
    assert_eq!(
        sent(DOOR, "open 4000 close 60000 open 60000"),
        ["", "", "", "", "", "alarm shut:74000"]
    );
}

#[test]
fn equal_deadlines_go_in_the_order_written_and_each_runs_to_completion() {
    let spec = "system S {} message m(n : Integer) signal next
      statechart A { state X { after 2 / ^m(1) and ^next()  after 1 [false] / ^m(0) } }
      statechart B { state Y { after 2 / ^m(3)  on next / ^m(2) } }";
    assert_eq!(sent(spec, "9 9"), ["m:1 m:2 m:3", ""]);
}

#[test]
fn each_object_has_timers_of_its_own() {
    let spec = "system S { count : Integer = 0 } class Lease { id : Integer } message over(id : Integer, time : Integer)
      operation rent { post: count += 1 and new Lease(id = count) }
      statechart Life for Lease { state Held { after (100 - 30 * id) -> Gone / ^over(id, now) } final Gone }";
    assert_eq!(
        sent(spec, "rent 10 rent 100 100").last_chunk(),
        Some(&["over:2:50 over:1:70", ""].map(str::to_owned))
    );
}

#[test]
fn a_long_wait_fires_a_periodic_timer_often_but_not_without_end_at_one_instant() {
    let ticker = |delay| {
        format!(
            "system S {{ n : Integer = 0 }} message m(n : Integer) operation look {{ post: ^m(n) }}
      statechart C {{ state X {{ after {delay} -> X / n += 1 }} }}"
        )
    };
    assert_eq!(sent(&ticker("1"), "3000 look")[1], "m:3000");
    Project::new(&ticker("0"), "")
        .mbtgen(&["check", "--spec", "x.spec"])
        .exits(2)
        .says("more than 1,000 timers fire at one instant");
    let project = Project::new(
        &ticker("1s"),
        "tests free { pattern: elapse } tests fixed { pattern: elapse(1min) ; look }",
    );
    project
        .generate(&["--max-timers=3"])
        .exits(0)
        .says("free leaves out the waits that fire more timers");
    assert_eq!(project.suite().integers("ms").len(), 5);
}

#[test]
fn tests_stand_around_each_deadline_and_wait_out_stopped_timers() {
    let waits =
        suite(DOOR, "tests t { pattern: open ; elapse(wait)  boundaries: wait }").integers("ms");
    assert!([4_999, 5_000, 9_999, 10_000].iter().all(|ms| waits.contains(ms)), "{waits:?}");
    let project = Project::new(DOOR, "tests t { cover: boundaries, sneakPaths }");
    project.generate(&["--strict"]).exits(0);
    let goals = project.suite().0["goals"].to_string();
    assert!(goals.contains("ends just after the deadline of `Open: after 5s`"), "{goals}");
    assert!(
        goals.contains("`Open: after 5s` passes after `Open: on close -> Closed` has stopped it"),
        "{goals}"
    );
}

#[test]
fn only_a_spec_that_mentions_time_has_elapse() {
    let own =
        "system S { last : Integer = 5s } operation login(now : Integer) { post: last = now }";
    assert!(suite(own, "tests t { pattern: any }").steps().all(|step| step["op"] == "login"));
    Project::new(own, "tests t { pattern: elapse }")
        .generate(&[])
        .exits(2)
        .says("the spec never mentions time");
    let timer = "system S {} statechart C { state X { after 1s } }";
    assert_eq!(
        suite(timer, "tests t { pattern: elapse(7) ; elapse ; [now = 50] }").integers("ms"),
        [7, 43]
    );
}

#[test]
fn mistakes_about_time_are_explained() {
    let spec = "system S { n : Integer = 0 }
operation elapse
operation set { post: now = 5 }
statechart C {
  state X { after 'soon' -> Y }
  state Y { always [now > 9] -> X }
}";
    insta::assert_snapshot!(
        Project::new(spec, "").mbtgen(&["check", "--spec", "x.spec"]).exits(2).err
    );
    let negative = "system S { n : Integer = 1 } operation less { post: n -= 1 } statechart C { state X { after n  on less -> X } }";
    Project::new(negative, "")
        .mbtgen(&["check", "--spec", "x.spec"])
        .exits(2)
        .says("this delay can be negative")
        .says("less ; less");
}

/// Regions that each switch a lamp every second.
fn lamps(count: usize) -> String {
    let signals = String::from_iter((0..count).map(|at| format!("external signal tick{at}\n")));
    let region = |at| {
        format!(
            "region Lamp{at} {{ state On{at} {{ after 1s / ^tick{at}  on tick{at} -> On{at} }} }}\n"
        )
    };
    let regions = String::from_iter((0..count).map(region));
    format!("system S {{}}\n{signals}statechart C {{ semantics: scxml\n{regions}}}")
}

#[test]
fn no_wait_that_mbtgen_chooses_goes_past_the_limit_on_races() {
    let project = Project::new(&lamps(2), "");
    project.mbtgen(&["check", "--spec=x.spec", "--max-timers=34"]).exits(0);
    project.write("x.spec", lamps(3));
    let driver = format!("--driver='{}' simulate --spec x.spec", env!("CARGO_BIN_EXE_mbtgen"));
    project.mbtgen(&["run", "--spec=x.spec", "--walk=200", &driver]).exits(0);
    let long = json!({"op": "elapse", "args": {"ms": 100_000}}).to_string();
    let run = project.talk(&["simulate", "--spec=x.spec"], &long);
    run.exits(2).says("timers that are due at once past the limit of 64 times");
}

#[test]
fn a_timer_without_a_rival_leaves_the_system_no_choice() {
    let chart = "system S {}\nmessage m\nstatechart C { semantics: scxml
        state A { after 1s -> B / ^m }  state B { after 1s -> A } }";
    assert_eq!(sent(chart, "200000")[0].matches('m').count(), 100);
}

#[test]
fn an_order_past_the_limit_on_choices_is_not_called_wrong() {
    let spec = "system S { done : Integer = 0  seen : Integer = -1  query get : Integer = seen }
        external signal work
        statechart C { semantics: scxml
          region A { state A1 { after 1s / ^work  on work [done < 70] / done += 1 and ^work } }
          region B { state B1 { after 1s / seen = done } } }";
    let project = Project::new(spec, "");
    let monitor = |seen: i64| {
        let wait = json!({"op": "elapse", "args": {"ms": 1000}, "saw": {}});
        let trace = format!("{wait}\n{}", json!({"op": "get", "saw": {"result": seen}}));
        project.talk(&["monitor", "--spec=x.spec"], &trace)
    };
    monitor(3).exits(0);
    monitor(70).exits(3).says("the limit on choices");
}

#[test]
fn a_distant_deadline_is_reached_beside_timers_that_race() {
    let spec = lamps(2).replace(
        "semantics: scxml",
        "semantics: scxml region Late { state Waiting { after 1min / ^late } }",
    );
    let suite = suite(&format!("{spec}\nmessage late"), "tests t { cover: transitions }");
    assert!(suite.steps().any(|step| step["expect"]["messages"][0]["name"] == "late"));
}
