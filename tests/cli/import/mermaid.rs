//! State diagrams of Mermaid.

use super::{answers, call, refused, spec_of};
use crate::project::Project;

/// The active states after each operation, or `refused`.
#[track_caller]
fn configurations(spec: &str, operations: &[&str]) -> Vec<String> {
    let all = answers(spec, operations.iter().flat_map(|name| [call(name), call("configuration")]));
    let shown = all.chunks(2).map(|pair| {
        let mut states: Vec<String> = serde_json::from_value(pair[1]["result"].clone()).unwrap();
        states.sort();
        if pair[0].get("refused").is_some() { "refused".to_owned() } else { states.join("+") }
    });
    shown.collect()
}

#[test]
fn labels_are_operations_and_the_looks_are_passed_over() {
    let page = "# Orders\n\n```mermaid\n---\ntitle: Orders\n---\nstateDiagram-v2
        direction LR
        %% a comment --> nowhere
        classDef bad fill:#f00
        [*] --> Draft : create
        state \"Waiting for pay\" as Waiting
        Draft-->Waiting:submit<br/>it
        Waiting --> Paid : pay [valid] / mail
        Waiting --> Draft:::bad : a #amp; b
        note right of Paid
          Paid --> Draft
        end note
        Paid : all is well
        Paid --> [*];\n```\nDraft --> Paid\n";
    let spec = spec_of("x.md", page);
    let operations =
        ["create", "a & b", "submit it", "a & b", "submit it", "pay [valid] / mail", "to_End"];
    assert_eq!(
        configurations(&spec, &operations),
        ["Draft", "refused", "Waiting", "Draft", "Waiting", "Paid", "End"]
    );
    assert!(spec.contains("Guards and actions in labels are only parts of the names"), "{spec}");
    assert!(!spec.contains("to_Draft") && !spec.contains("to_Paid"), "{spec}");
}

#[test]
fn composite_states_regions_and_choices_keep_their_meaning() {
    let diagram = "stateDiagram
        [*] --> Off
        state check <<choice>>
        Off --> check : start
        check --> On : if charged
        check --> Off : if empty
        On --> Off : stop
        state On {
          [*] --> Quiet
          Quiet --> Loud : up
          --
          [*] --> Dark
          Dark --> Lit : up
        }";
    let operations = ["start, if empty", "start, if charged", "up", "stop"];
    assert_eq!(
        configurations(&spec_of("x.mmd", diagram), &operations),
        ["Off", "Dark+Quiet", "Lit+Loud", "Off"]
    );
}

#[test]
fn what_has_no_one_meaning_is_refused_with_its_line() {
    for (lines, message) in [
        ("A --> B : go\nA --> C : go", "`go` leads from one state to both `B` and `C`"),
        ("\nstate f <<fork>>", "a `<<fork>>` cannot be translated"),
        ("\nA -> B", "expected the name of a state, or an arrow"),
        ("\nstate A {", "this `{` is never closed"),
        ("\nA<--B : go", "expected the name of a state, or an arrow"),
        ("state A {\n---\n}", "expected the name of a state, or an arrow"),
        ("\nB --> A[H] : back", "the history `A[H]` cannot be translated"),
        (
            "state A {\n[*] --> Off\n--\n[*] --> Off\n}",
            "`Off`, which is in another state or region",
        ),
        ("state c <<choice>>\nc --> c\nA --> c", "a way never comes to a state"),
    ] {
        refused("x.mmd", &format!("stateDiagram-v2\n[*] --> A\n{lines}"), message).says("x.mmd:4:");
    }
    refused("x.mmd", "flowchart LR\nA --> B", "there is no state diagram");
    refused("x.mmd", "stateDiagram-v2\nA --> B", "the diagram has no start");
}

#[test]
fn an_export_comes_back_and_no_label_is_taken_for_a_setting() {
    let spec = "system S {} operation _'Set Direction LR'
        statechart C { state A { on _'Set Direction LR' -> B } state B }";
    let export = ["export", "--spec=x.spec", "--to=mermaid", "--only=C"];
    let diagram = Project::new(spec, "").mbtgen(&export).exits(0).out;
    assert!(!diagram.to_lowercase().contains("direction "), "{diagram}");
    assert_eq!(configurations(&spec_of("x.mmd", &diagram), &["Set Direction LR"]), ["B"]);
}

#[test]
fn an_export_that_mermaid_would_not_draw_gets_a_warning() {
    let states = String::from_iter((0..60).map(|n| format!("state S{n}{} ", "x".repeat(900))));
    Project::new(&format!("system S {{}} statechart C {{ {states} }}"), "")
        .mbtgen(&["export", "--spec=x.spec", "--to=mermaid"])
        .exits(0)
        .says("Mermaid draws none past 50,000");
}

#[test]
fn statements_and_comments_end_where_mermaid_ends_them() {
    let diagram = "stateDiagram-v2
        %%{init: {
          \"theme\": \"dark\"
        }}%%
        accDescr { about
          it }
        [*] --> A %% the start
        #A --> B : old
        A --> Hide : go; Hide:::red --> B : load 100%% done; all
        state \"Long\" as B : with a description
        state c <<Choice>>
        B --> c : ask
        c --> Both : yes
        state Both
        {
          state Left { [*] --> L }
          ----
          [*] --> R
        }";
    let quoted = format!("> ```mermaid\n> {}\n> ```\n", diagram.replace('\n', "\n> "));
    for page in [diagram.to_owned(), quoted, format!("::: mermaid\n{diagram}\n:::\nsome text")] {
        let spec = spec_of("x.md", &page);
        let operations = ["go", "load 100%% done; all", "ask, yes"];
        assert_eq!(configurations(&spec, &operations), ["Hide", "Long", "L+R"]);
        assert!(!spec.contains("old"), "{spec}");
    }
}

#[test]
fn a_history_comes_back_from_an_export() {
    let spec = "system S {} operation next operation pause operation resume operation reset
        statechart C {
          on reset -> On
          state On { history H  on pause -> Off  state A { on next -> B } state B }
          state Off { on resume -> H }
        }";
    let export = ["export", "--spec=x.spec", "--to=mermaid", "--only=C"];
    let diagram = Project::new(spec, "").mbtgen(&export).exits(0).out;
    let operations = ["next", "pause", "resume", "reset"];
    assert_eq!(configurations(&spec_of("x.mmd", &diagram), &operations), ["B", "Off", "B", "A"]);
}

#[test]
fn a_state_that_mermaid_moves_is_named() {
    let diagram = "stateDiagram-v2\n[*] --> Off\nOff --> On : go\nstate On {\n[*] --> Idle\nIdle --> Off : fail\n}";
    assert!(spec_of("x.mmd", diagram).contains("`Off` is inside `On`, since Mermaid"));
}

#[test]
fn an_arrow_without_a_label_waits_for_the_ends_of_its_state() {
    let diagram = "stateDiagram-v2
        [*] --> Checks
        state Checks {
          [*] --> Lint
          Lint --> [*] : linted
          --
          [*] --> Test
          Test --> [*] : tested
        }
        Checks --> Deploy";
    let all =
        configurations(&spec_of("x.mmd", diagram), &["linted", "to_Deploy", "tested", "to_Deploy"]);
    assert_eq!([&all[1], &all[3]], ["refused", "Deploy"]);
}
