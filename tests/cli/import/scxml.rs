//! SCXML documents.

use serde_json::{Value as Json, json};

use super::{answers, assert_posts_are_plain, call, refused, spec_of};
use crate::project::Project;

fn document(body: &str) -> String {
    format!("<scxml xmlns='http://www.w3.org/2005/07/scxml' version='1.0'>\n{body}\n</scxml>")
}

fn spec(body: &str) -> String {
    spec_of("x.scxml", &document(body))
}

/// The active states at the start, and after each event.
#[track_caller]
fn configurations(spec: &str, events: &str) -> Vec<String> {
    let look = call("configuration");
    let requests = events.split(' ').flat_map(|event| [call(event), look.clone()]);
    let all = answers(spec, std::iter::once(look.clone()).chain(requests));
    let shown = all.iter().step_by(2).map(|answer| {
        let mut states: Vec<String> = serde_json::from_value(answer["result"].clone()).unwrap();
        states.sort();
        states.join("+")
    });
    shown.collect()
}

#[test]
fn regions_finish_and_histories_remember() {
    let spec = spec(
        "<state id='idle'>
           <transition event='go' target='work'/>
           <transition event='resume' target='h'/>
           <transition event='skip' target='a2 b.done'/>
         </state>
         <parallel id='work'>
           <history id='h' type='deep'><transition target='a2'/></history>
           <state id='a'>
             <state id='a1'><transition event='step' target='a2'/></state>
             <state id='a2'><transition event='step' target='a3'/></state>
             <final id='a3'/>
           </state>
           <state id='b'>
             <initial><transition target='b1'/></initial>
             <final id='b.done'/>
             <state id='b1'><transition event='finish' target='b.done'/></state>
           </state>
           <transition event='pause' target='idle'/>
           <transition event='done.state.work' target='end'/>
         </parallel>
         <final id='end'/>",
    );
    let seen = configurations(&spec, "step go finish pause resume step step");
    assert_eq!(seen.join(" "), "idle idle a1+b1 a1+b.done idle a1+b.done a2+b.done end");
    assert_eq!(configurations(&spec, "resume step finish"), ["idle", "a2+b1", "a3+b1", "end"]);
    assert_eq!(configurations(&spec, "skip"), ["idle", "a2+b.done"]);
    assert!(!spec.contains("operation _'done"), "{spec}");
}

#[test]
fn descriptors_match_by_prefix() {
    let spec = spec(
        "<state id='a'><transition event='key.*' target='b'/><transition event='*' target='c'/></state>
         <state id='b'><transition event='key.up keys' target='a'/></state>
         <state id='c'><transition event='done.state.c' target='a'/></state>",
    );
    assert_eq!(configurations(&spec, "key.up key keys keys"), ["a", "b", "b", "a", "c"]);
    assert_eq!(configurations(&spec, "other"), ["a", "c"]);
}

#[test]
fn an_event_may_be_raised_and_come_from_outside() {
    let spec = spec(
        "<state id='a'>
           <transition event='go'><raise event='tick'/><raise event='unheard'/></transition>
           <transition event='tick' target='b'/>
         </state>
         <state id='b'><transition event='tick' target='c'><send event='go'/></transition></state>
         <state id='c'><transition event='go' target='a'/></state>",
    );
    assert_eq!(configurations(&spec, "go tick tick"), ["a", "b", "a", "b"]);
}

#[test]
fn data_is_kept_and_sent() {
    let spec = spec(
        r##"<datamodel><data id='n' expr='0'/><data id='entries'>0</data><data id='who'> a  b </data></datamodel>
         <state id='on'>
           <onentry><assign location='entries' expr='entries + 1'/><log expr='f()'/></onentry>
           <initial><transition target='low'><script>n = n * 2</script></transition></initial>
           <state id='low'><transition cond='n &gt;= 2' target='high'/></state>
           <state id='high'/>
           <transition event='add'>
             <if cond="In('high')"><assign location='n' expr='0'/>
             <elseif cond='n == 0'/><assign location='n' expr='1'/>
             <else/><assign location='n' expr='n + 5'/></if>
             <send event='count' target='#_parent' namelist='n who'><param name='e' expr='entries'/></send>
           </transition>
           <transition event='again' target='on'/>
         </state>"##,
    );
    assert_eq!(configurations(&spec, "add again add"), ["low", "low", "high", "high"]);
    let sent = &answers(&spec, ["add", "add"].map(call))[1]["messages"];
    assert_eq!(sent[0]["args"], json!({ "n": 6, "who": "a b", "e": 1 }));
    assert!(spec.contains("-- Left out: `<log>`."), "{spec}");
    assert_posts_are_plain(&spec);
}

#[test]
fn a_loop_goes_through_its_array() {
    let spec = spec(
        "<datamodel><data id='all'>[3, 5]</data><data id='sum' expr='0'/></datamodel>
         <state id='a'>
           <transition event='add'>
             <foreach array='all' item='x' index='i'>
               <foreach array='all' item='y'><assign location='sum' expr='sum + x * y + i'/></foreach>
             </foreach>
           </transition>
           <transition cond='sum == 66 &amp;&amp; x == 5' target='b'/>
         </state>
         <state id='b'/>",
    );
    assert_eq!(configurations(&spec, "add"), ["a", "b"]);
}

#[test]
fn an_internal_transition_stays_in_its_state() {
    let spec = spec(
        "<datamodel><data id='left' expr='false'/></datamodel>
         <state id='outer'>
           <onexit><assign location='left' expr='true'/></onexit>
           <state id='a'/><state id='b'><transition cond='left' target='c'/></state><state id='c'/>
           <transition event='in' type='internal' target='b'/>
           <transition event='out' target='b'/>
         </state>",
    );
    assert_eq!(configurations(&spec, "in out"), ["a", "b", "c"]);
}

#[test]
fn what_cannot_be_translated_names_its_element() {
    let bad = |body: &str, message| {
        refused("x.scxml", &document(&format!("<state id='a'>{body}</state>")), message)
    };
    bad("<invoke src='x'/>", "this `<invoke>` cannot be translated").says("x.scxml:2:15");
    bad(
        "<onentry><send event='e' delayexpr='soon'/></onentry>",
        "no constant number of whole milliseconds",
    );
    bad("<onentry><x:run xmlns:x='x'/></onentry>", "this `<run>` is not of SCXML");
    bad("<raise event='e'/>", "cannot stand in `<state>`");
    bad("<transition target='gone'/>", "names the state `gone`");
    bad("<state id='a'/>", "has the id `a`, which is taken");
    bad(
        "<transition event='e' cond='_event.data'/>",
        "the `cond` of this `<transition>`: `_event`",
    );
    bad("<transition event='e' cond='In(\"b\")'/>", "there is no state `b`");
    bad("<transition event='configuration'/>", "the query for the active states");
    bad(
        "<state id='b'/><state id='c'/><transition event='e' target='b c'/>",
        "`b` and `c`, which cannot be active together",
    );
    let content =
        "<initial><transition target='b'><raise event='e'/></transition></initial><state id='b'/>";
    bad(&format!("{content}<transition event='e' target='b'/>"), "only some ways into its state");
    bad("<onentry><assign location='gone.x' expr='1'/></onentry>", "`gone`, which is not declared");
    bad(
        "<history id='h' type='deep'><transition target='c'/></history>
         <state id='b'>
           <onexit><raise event='left'/></onexit>
           <state id='c'><transition event='e' target='h'/></state>
         </state>",
        "may enter `b` without leaving it",
    );
    bad(&format!("<state id='{}'/>", "n".repeat(1_001)), "more than 1,000 bytes");
    bad("<state>", "cannot read this as XML").says("x.scxml:3:1");
    refused("x.scxml", "<!DOCTYPE a [<!ENTITY e 'e'>]><scxml/>", "DTD");
    refused("x.scxml", "<html/>", "is not the root of an SCXML document");
    refused("x.scxml", &document(""), "has no state");
}

#[test]
fn posts_run_in_the_order_in_which_the_atomic_states_find_them() {
    let after_go = |regions: &str| {
        let spec = spec(&format!(
            "<datamodel><data id='x' expr='0'/></datamodel>
             <parallel id='p'>
               <transition event='go'><assign location='x' expr='1'/></transition>
               <transition cond='x == 1' target='outer_last'/>
               <transition cond='x == 2' target='inner_last'/>
               {regions}
             </parallel>
             <state id='outer_last'/><state id='inner_last'/>"
        ));
        configurations(&spec, "go").remove(1)
    };
    let inner =
        "<state id='b'><transition event='go'><assign location='x' expr='2'/></transition></state>";
    assert_eq!(after_go(&format!("<state id='a'/>{inner}")), "inner_last");
    assert_eq!(after_go(&format!("{inner}<state id='a'/>")), "outer_last");
}

#[test]
fn regions_are_entered_and_left_one_at_a_time() {
    let tell = "<send target='#_parent' event='seen'>
                  <param name='a' expr='In(\"a\")'/><param name='b' expr='In(\"b\")'/>
                </send>";
    let actions = format!("<onentry>{tell}</onentry><onexit>{tell}</onexit>");
    let spec = spec(&format!(
        "<state id='idle'><transition event='go' target='p'/></state>
         <parallel id='p'>
           {actions}<transition event='go' target='idle'/>
           <state id='a'>{actions}</state><state id='b'>{actions}</state>
         </parallel>"
    ));
    let seen = answers(&spec, ["go", "go"].map(call)).into_iter().map(|answer| {
        let messages = answer["messages"].as_array().unwrap().iter();
        Vec::from_iter(messages.map(|sent| ["a", "b"].map(|state| sent["args"][state] == true)))
    });
    let [none, first, both] = [[false, false], [true, false], [true, true]];
    assert_eq!(Vec::from_iter(seen), [[none, first, both], [both, first, none]]);
}

#[test]
fn an_event_that_is_sent_waits_for_those_that_are_raised() {
    let spec = spec(
        "<state id='idle'>
           <transition event='go' target='a'><send event='slow'/><raise event='quick'/></transition>
         </state>
         <state id='a'>
           <transition event='quick' target='b'><raise event='quick'/></transition>
           <transition event='slow' target='wrong'/>
         </state>
         <state id='b'><transition event='quick' target='c'/><transition event='slow' target='wrong'/></state>
         <state id='c'><transition event='slow' target='right'/></state>
         <state id='right'/><state id='wrong'/>",
    );
    assert_eq!(configurations(&spec, "go"), ["idle", "right"]);
}

#[test]
fn a_variable_is_there_only_once_it_is_made_and_only_in_its_block() {
    let spec = spec(
        "<datamodel><data id='n' expr='1'/></datamodel>
         <state id='a'>
           <transition event='go'><script>{ let n = 5; n++ } var late = n - 1</script></transition>
           <transition cond='late === 0' target='b'/>
         </state>
         <state id='b'/>",
    );
    assert_eq!(configurations(&spec, "go"), ["a", "b"]);
}

/// A step is an event or a number of milliseconds.
fn request(step: &str) -> Json {
    step.parse().map_or_else(|_| call(step), |ms: u64| json!({"op": "elapse", "args": {"ms": ms}}))
}

/// The active states after each step.
#[track_caller]
fn timed(spec: &str, steps: &str) -> Vec<String> {
    let all =
        answers(spec, steps.split(' ').flat_map(|step| [request(step), call("configuration")]));
    all.iter()
        .skip(1)
        .step_by(2)
        .map(|answer| answer["result"][0].as_str().unwrap().to_owned())
        .collect()
}

/// Each state in which `monitor` lets the steps end.
fn possible_ends(spec: &str, steps: &str) -> Vec<String> {
    let project = Project::new(spec, "");
    let is_possible = |state: &&str| {
        let steps = steps.split(' ').map(|step| (request(step), json!({})));
        let lines = steps.chain([(call("configuration"), json!({"result": [state]}))]);
        let trace = String::from_iter(lines.map(|(mut line, saw)| {
            line["saw"] = saw;
            line.to_string() + "\n"
        }));
        let run = project.talk(&["monitor", "--spec=x.spec"], &trace);
        assert!(matches!(run.status, Some(0 | 1)), "{run:?}");
        run.status == Some(0)
    };
    let leaves = spec
        .lines()
        .filter_map(|line| Some(line.split_once("' <- Machine.isIn")?.0.split_once('\'')?.1));
    let mut ends = Vec::from_iter(leaves.filter(is_possible).map(str::to_owned));
    ends.sort();
    ends
}

const CALL: &str = "
    <state id='call'>
      <onentry><send event='total' delay='2s'/></onentry>
      <transition event='total' target='expired'/><transition event='idle' target='dropped'/>
      <state id='a'><transition event='go' target='b'/></state>
      <state id='b'><onentry><send event='idle' delay='1s'/></onentry></state>
    </state>
    <state id='expired'/><state id='dropped'/>";

const RINGING: &str = "
    <state id='ringing'>
      <onentry><send id='timer' event='giveUp' delay='1.5s'/></onentry>
      <transition event='giveUp' target='missed'/>
      <transition event='hold' target='held'/>
      EXIT
    </state>
    <state id='held'>
      <transition event='ring' target='ringing'/>
      <transition event='forget'>FORGET</transition>
    </state>
    <state id='missed'><transition event='ring' target='ringing'/></state>";

#[test]
fn a_delay_that_its_state_cancels_is_an_after() {
    let spec = spec(
        &RINGING.replace("EXIT", "<onexit><cancel sendid='timer'/></onexit>").replace("FORGET", ""),
    );
    assert!(spec.contains("after 1500ms / ^giveUp"), "{spec}");
    assert_eq!(
        timed(&spec, "1000 hold ring 1499 1"),
        ["ringing", "held", "ringing", "ringing", "missed"]
    );
}

#[test]
fn any_other_delayed_event_comes_in_whatever_state_until_it_is_cancelled() {
    let spec = spec(&RINGING.replace("EXIT", "").replace("FORGET", "<cancel sendid='timer'/>"));
    let both = ["ringing", "held", "ringing", "ringing", "missed", "ringing", "ringing", "missed"];
    assert_eq!(timed(&spec, "1000 hold ring 499 1 ring 999 1"), both);
    assert_eq!(timed(&spec, "1000 hold forget ring 1499 1")[4..], ["ringing", "missed"]);
}

#[test]
fn a_delayed_message_is_not_sent_once_the_chart_has_ended() {
    let spec = spec(
        "<state id='a'>
           <onentry><send target='#_parent' event='late' delayexpr=\"'1s'\"/></onentry>
           <transition event='leave' target='b'/><transition event='quit' target='end'/>
         </state><state id='b'/><final id='end'/>",
    );
    for (event, count) in [("leave", 1), ("quit", 0)] {
        let all = answers(&spec, [call(event), json!({"op": "elapse", "args": {"ms": 1000}})]);
        assert_eq!(all[1]["messages"].as_array().unwrap().len(), count);
    }
}

#[test]
fn scripts_have_the_values_that_javascript_gives() {
    let data = "<datamodel><data id='e' expr=\"''\"/><data id='u'/><data id='z' expr='null'/><data id='n' expr='7'/></datamodel>";
    for condition in [
        "e.includes('') &amp;&amp; e.indexOf('') == 0 &amp;&amp; 'ab'.indexOf('c') == -1",
        "'a😀'.length == 3 &amp;&amp; '😀b'.indexOf('b') == 2 &amp;&amp; '😀'.indexOf('b') == -1",
        "'😀' &lt; '～' &amp;&amp; 'z' &lt; '😀'",
        "u !== null &amp;&amp; u === undefined &amp;&amp; u == null &amp;&amp; z === null &amp;&amp; z !== u",
        "n == 7 &amp;&amp; fresh === undefined",
    ] {
        let spec = spec(&format!(
            "{data}<state id='a'><onentry><script>var n, fresh;</script></onentry>
             <transition event='go' cond=\"{condition}\" target='good'/></state><state id='good'/>"
        ));
        assert_eq!(configurations(&spec, "go"), ["a", "good"], "{spec}");
    }
    let mixed = format!(
        "{data}<state><transition event='go' cond='u === null'><assign location='u' expr='null'/></transition></state>"
    );
    refused("x.scxml", &document(&mixed), "may be `null` or `undefined`");
}

#[test]
fn a_longer_event_is_an_operation_on_request() {
    let project = crate::project::Project::empty();
    project.write(
        "x.scxml",
        document("<state id='a'><transition event='key' target='b'/></state><state id='b'/>"),
    );
    project.mbtgen(&["import", "x.scxml"]).says("`key` also stands for longer events");
    let spec = project.mbtgen(&["import", "x.scxml", "--event=key.enter"]).exits(0).out;
    assert_eq!(configurations(&spec, "key.enter"), ["a", "b"]);
    project.mbtgen(&["import", "x.scxml", "--event=keyboard"]).exits(2).says("no transition takes");
}

#[test]
fn a_timer_runs_on_when_a_region_enters_its_parallel_again() {
    let spec = spec(
        "<parallel id='p'>
           <onentry><send event='t' delay='10s'/></onentry><transition event='t' target='late'/>
           <state id='a'><transition event='again' target='a'/></state><state id='b'/>
         </parallel><state id='late'/>",
    );
    assert_eq!(timed(&spec, "6000 again 4000"), ["a", "a", "late"]);
}

#[test]
fn events_that_are_due_at_once_come_in_any_order() {
    let spec = spec(CALL);
    assert_eq!(possible_ends(&spec, "1000 go 1000"), ["dropped", "expired"]);
    assert_eq!(possible_ends(&spec, "999 go 1001"), ["dropped"]);
    assert_eq!(possible_ends(&spec, "1001 go 1000"), ["expired"]);
    assert!(spec.contains("SCXML does not say which of two delayed events"), "{spec}");
}

#[test]
fn an_event_that_is_cancelled_at_its_deadline_may_have_been_delivered() {
    let spec = spec(
        "<state id='s'>
           <onentry><send id='a' event='first' delay='1s'/><send id='a' event='second' delay='1s'/></onentry>
           <onexit><cancel sendid='a'/></onexit><transition event='first' target='next'/>
         </state><state id='next'><transition event='second' target='stale'/></state><state id='stale'/>",
    );
    assert_eq!(possible_ends(&spec, "1000"), ["next", "stale"]);
}

#[test]
fn an_event_that_is_due_twice_races_with_what_the_first_sends() {
    let spec = spec(
        "<state id='s'>
           <transition event='go'><send event='due' delay='1s'/></transition>
           <transition event='due' target='next'><send event='sent'/></transition>
         </state>
         <state id='next'><transition event='due' target='byDue'/><transition event='sent' target='bySent'/></state>
         <state id='byDue'/><state id='bySent'/>",
    );
    assert_eq!(possible_ends(&spec, "go go 1000"), ["byDue", "bySent"]);
    assert_eq!(possible_ends(&spec, "go 1 go 1000"), ["bySent"]);
}

#[test]
fn the_default_suite_passes_whichever_timer_a_system_fires_first() {
    let spec = spec(CALL);
    let ordered = spec.replace("semantics: scxml", "");
    let (start, end) =
        (ordered.find("statechart Timer").unwrap(), ordered.find("statechart Machine").unwrap());
    let project = Project::new(&spec, "");
    project.write("idle_first.spec", &ordered);
    project.write(
        "total_first.spec",
        [&ordered[..start], &ordered[end..], &ordered[start..end]].concat(),
    );
    project.write("late.spec", ordered.replace("now + 1s", "now + 1001ms"));
    project.mbtgen(&["--spec=x.spec", "--emit=json", "--out=."]).exits(0);
    for (system, status) in [("idle_first", 0), ("total_first", 0), ("late", 1)] {
        let driver =
            format!("--driver='{}' simulate --spec {system}.spec", env!("CARGO_BIN_EXE_mbtgen"));
        project.mbtgen(&["run", "--suite=x.json", &driver]).exits(status);
        project.mbtgen(&["run", "--spec=x.spec", "--walk=1000", &driver]).exits(status);
    }
}

#[test]
fn an_event_that_is_cancelled_and_sent_anew_draws_no_warning() {
    let spec = spec(
        "<state id='typing'>
           <transition event='key'><cancel sendid='d'/><send id='d' event='quiet' delay='300ms'/></transition>
           <transition event='quiet' target='idle'/>
         </state><state id='idle'/>",
    );
    assert_eq!(timed(&spec, "key 200 key 299 1")[3..], ["typing", "idle"]);
    assert!(spec.contains("on key / _due1 = Sequence{now + 300ms}\n"), "{spec}");
}

#[test]
fn what_would_change_the_meaning_is_named() {
    let include = "<xi:include xmlns:xi='http://www.w3.org/2001/XInclude' href='more.scxml'/>";
    for (content, message) in [
        (include, "brings in another file"),
        ("<onentry><send event='t' delay='500'/></onentry>", "a delay without a unit"),
    ] {
        refused(
            "x.scxml",
            &document(&format!("<state id='a'>{content}</state><state id='b'/>")),
            message,
        )
        .says("x.scxml:");
    }
    let spec = spec("<state id='a'><onentry><send event='e' target='baz'/></onentry></state>");
    assert!(spec.contains("A `<send>` to `baz` is a message"), "{spec}");
    refused("x.xml", "<graphml/>", "graphwalker-cli.jar convert");
    refused("x.scxml", "```xml\n<scxml/>\n```", "the fence of a block of Markdown");
}
