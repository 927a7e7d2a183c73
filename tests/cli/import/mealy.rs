//! Mealy machines in DOT.

use super::{call, refused, results, spec_of};

#[track_caller]
fn outputs(dot: &str, inputs: &[&str]) -> Vec<String> {
    results(&spec_of("x.dot", dot), inputs.iter().copied().map(call))
}

#[test]
fn a_machine_becomes_a_tidy_spec() {
    let dot = "\u{feff}digraph {\r
        1 [label=Open]; 0 [label=Locked]
        0 -> 1 [label=\"coin / unlock\"]; 0 -> 0 [label=\"push(hard)/alarm\"]
        1 -> 0 [label=\"push(hard) / lock / beep\"]
        __start0 [shape=none, label=\"\"]; __start0 -> 0
    }";
    let expected = "\
-- Imported from the Mealy machine turn-stile.dot.

system TurnStile {}

operation coin : String
operation _'push(hard)' : String

statechart Machine {
  initial: Locked

  state Open {
    on _'push(hard)' -> Locked / result = 'lock / beep'
  }

  state Locked {
    on coin -> Open / result = 'unlock'
    on _'push(hard)' -> Locked / result = 'alarm'
  }
}
";
    assert_eq!(spec_of("turn-stile.dot", dot), expected);
    let seen = outputs(dot, &["push(hard)", "coin", "coin", "push(hard)"]);
    assert_eq!(seen, ["alarm", "unlock", "refused", "lock / beep"]);
}

#[test]
fn the_whole_language_is_read() {
    let dot = r#"
        # 1 "x.dot"
        strict DiGraph "g" { // a comment
          rankdir = LR; graph [pad=.5]
          node [shape=point] init; node [shape=circle]
          init -> a
          subgraph cluster { edge [label="next/on"]; a:p:n -> "b" -> é }
          /* several sources */ {a b} -> -1.5 [color=red][label="stop" + "/off"]
          é -> a [label="x/1\ny/2\l"]
          -1.5 -> a [label=<p | q<br />r &amp; s / t>]
          a -> a [label=<<table><tr><td>u</td><td>/</td><td><b>v</b></td></tr></table>>]
        }"#;
    let seen = outputs(dot, &["next", "next", "y", "stop", "q", "u", "x"]);
    assert_eq!(seen, ["on", "on", "2", "off", "r & s / t", "v", "refused"]);
}

#[test]
fn text_stays_text() {
    let dot = r#"digraph { __start -> "} --"; s [label="two\nlines */ '"]
        "} --" -> s [label="it's \"so\" -- / ' and \\ */\n x"]
        s -> s [label="result/if"] }"#;
    assert_eq!(outputs(dot, &["it's \"so\" --", "result"]), ["' and \\ */\n x", "if"]);
}

#[test]
fn what_is_no_mealy_machine_is_refused() {
    let bad = |body: &str, message| refused("x.dot", &format!("digraph {{\n{body}\n}}"), message);
    bad("a -> b [label=\"x/y\"]", "x.dot: the machine has no initial state");
    bad("__start0 -> a; __start1 -> b", "a second initial state");
    bad("__start0 -> a\na -> b", "the edge `a -> b` has no label").says("x.dot:3:1");
    bad("__start0 -> a; a -> b [label=x]", "has no `/`");
    bad("__start0 -> a; a -> b [label=\" / y\"]", "has an empty input");
    let twice = "__start0 -> a; a -> b [label=\"x/1\"]; a -> b [label=\"x/2\"]";
    bad(twice, "the state `a` has two transitions for the input `x`");
    bad("a -> [label=x]", "expected a name").says("x.dot:2:6");
    bad("a [label=\"x]", "this string never ends");
    refused("x.dot", "graph { a -- b }", "expected `digraph`");
    let many = String::from_iter((0..400).map(|number| format!("n{number} ")));
    bad(&format!("{{{many}}} -> {{{many}}}"), "limit of 100,000 edges");
}

#[test]
fn entities_and_strict_graphs_are_read_as_graphviz_shows_them() {
    for (graph, input, output) in [
        (r#"digraph { __start0 -> s; s -> s [label="a&amp;b / &lt;ok&gt;"] }"#, "a&b", "<ok>"),
        ("digraph { __start0 -> s; s -> s [label=<a / &epsilon;&amp;lt;>] }", "a", "ε&lt;"),
        (
            r#"strict digraph { __start0 -> s; s -> s [label="a/x"]; s -> s [label="a/y"] }"#,
            "a",
            "y",
        ),
    ] {
        assert_eq!(results(&spec_of("x.dot", graph), [call(input)]), [output]);
    }
}

#[test]
fn a_moore_machine_answers_with_the_output_of_the_state_reached() {
    let graph = r#"digraph {
        s0 [label="s0|normal", shape=record]; s1 [label="editing / insert"]; __start0 -> s0
        s0 -> s1 [label="<Tab>"]; s1 -> s1 [label="<Tab>"]; s1 -> s0 [label="esc"] }"#;
    let calls = ["output", "esc", "<Tab>", "output", "esc"].map(call);
    assert_eq!(
        results(&spec_of("x.dot", graph), calls),
        ["normal", "refused", "insert", "insert", "normal"]
    );
}

#[test]
fn a_machine_is_read_as_it_is_drawn() {
    let graph = |body: &str| format!("digraph {{ __start0 -> s0 {body} }}");
    let doors =
        graph(r#"; s0 [label="s0|closed"]; s1 [label="s1|open"]; s0 -> s1 [label="GET /open"]"#);
    assert_eq!(results(&spec_of("x.dot", &doors), [call("GET /open")]), ["open"]);
    let by_ids = r#"digraph { __start0 -> "q0/0"; "q0/0" -> "q1/1" [label=a] }"#;
    assert_eq!(results(&spec_of("x.dot", by_ids), [call("a")]), ["1"]);
    assert_eq!(
        outputs(&graph(r#"; s1 -> s0 [label="a/1" dir=back]"#), &["a", "a"]),
        ["1", "refused"]
    );
    let spec = spec_of("x.dot", &graph(r#"[label="boot/hello"]; s0 -> s0 [label="a/0, b/1"]"#));
    assert!(spec.contains("Left out: `boot/hello`") && spec.contains("give each a line"), "{spec}");
    refused("x.dot", &graph(r#"; s0 -> s1 [label="a/1" dir=both]"#), "has `dir=both`");
    refused("x.dot", &graph(r#"; s0 [label="s0|0"]; s0 -> s1 [label=a]"#), "`s1` has no output");
}
