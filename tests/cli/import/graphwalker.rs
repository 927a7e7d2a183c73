//! GraphWalker's models, and the JavaScript in them.

use serde_json::{Value as Json, json};

use super::{assert_posts_are_plain, refused, results, spec_of};

fn file(models: Json) -> String {
    format!("{:#}", json!({ "models": models }))
}

fn edge(id: &str, name: &str, [source, target]: [&str; 2], more: Json) -> Json {
    let mut edge =
        json!({ "id": id, "name": name, "sourceVertexId": source, "targetVertexId": target });
    edge.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    edge
}

/// Each step is an operation and its argument.
#[track_caller]
fn walk(spec: &str, steps: &str) -> Vec<String> {
    let request = |step: &str| {
        let (operation, id) = step.split_once(':').unwrap();
        let parameter = if operation == "jump" { "vertex" } else { "edge" };
        json!({ "op": operation, "args": { parameter: id } })
    };
    results(spec, steps.split(' ').map(request))
}

/// One vertex, with a loop that has the guard.
fn guarded(actions: &str, guard: &str) -> String {
    file(json!([{
        "name": "M", "startElementId": "n", "actions": [actions], "vertices": [{ "id": "n" }],
        "edges": [edge("e", "go", ["n", "n"], json!({ "guard": guard }))],
    }]))
}

#[test]
fn edges_are_walked_under_their_guards() {
    let models = json!([{
        "name": "Shop", "generator": "random(never)", "startElementId": "e0", "actions": ["var items = 0;"],
        "vertices": [
            { "id": "n0", "name": "v_Shelf", "properties": { "x": 1, "y": 2 } },
            { "id": "n1", "name": "v_Till", "requirements": ["R1"], "actions": ["paid = items > 1"] },
            { "id": "n2", "name": "v_Shelf" },
        ],
        "edges": [
            edge("e0", "e_Enter", ["", "n0"], json!({ "actions": ["edge = 2;"] })),
            edge("e1", "e_Take", ["n0", "n0"], json!({ "guard": "items < edge", "actions": ["items++"] })),
            edge("e2", "e_Go", ["n0", "n1"], json!({ "requirements": ["R2"], "guard": null })),
            edge("e3", "e_Go", ["n1", "n2"], json!({ "guard": "paid || !items" })),
            edge("e4", "", ["n2", "n0"], json!({})),
        ],
    }]);
    let spec = spec_of("shop.json", &file(models));
    let seen = walk(&spec, "e_Take:e1 e_Enter:e0 e_Take:e1 e_Take:e1 e_Take:e1");
    assert_eq!(seen, ["refused", "v_Shelf", "v_Shelf", "v_Shelf", "refused"]);
    let seen = walk(&spec, "e_Enter:e0 e_Go:e3 e_Go:e2 e_Go:e3 e4:e4 e_Take:e1 e_Go:e2 e_Go:e3");
    assert_eq!(seen.join(" "), "v_Shelf refused v_Till v_Shelf v_Shelf v_Shelf v_Till refused");
    for line in [
        "-- Left out: `generator`.",
        "  items : Integer = 0",
        "operation e_Go(edge : String) : String { requirements: 'R2' }",
        "    requirements: 'R1'",
        "    on e_Go(edge) [edge = 'e3' and (paid or not (items <> 0))] -> v_Shelf_n2 / result = 'v_Shelf'",
    ] {
        assert!(spec.lines().any(|own| own == line), "no {line:?} in\n{spec}");
    }
    assert_posts_are_plain(&spec);
}

fn two_models(arrival: &[&str]) -> String {
    let count = json!({ "guard": "n < 1", "actions": ["n += 1", "global.total++;"] });
    let models = json!([
        {
            "name": "A", "startElementId": "n0", "actions": ["n = 0", "global.total = 0"],
            "vertices": [{ "id": "n0", "name": "a", "sharedState": "Hub" }],
            "edges": [edge("e0", "count", ["n0", "n0"], count.clone())],
        },
        {
            "name": "B", "actions": ["n = 0"],
            "vertices": [
                { "id": "n0", "name": "b", "sharedState": "Hub", "actions": arrival },
                { "id": "n1", "name": "end" },
            ],
            "edges": [
                edge("e0", "count", ["n0", "n0"], count),
                edge("e1", "leave", ["n0", "n1"], json!({ "guard": "global.total == 2" })),
            ],
        },
    ]);
    spec_of("x.json", &file(models))
}

#[test]
fn models_share_states_and_globals_but_not_their_own_variables() {
    let spec = two_models(&[]);
    let seen = walk(&spec, "count:A.e0 count:A.e0 leave:e1 count:B.e0 leave:e1");
    assert_eq!(seen, ["a", "refused", "refused", "b", "end"]);
    assert_eq!(spec.matches("\n    on ").count(), 3);
}

#[test]
fn the_actions_of_a_shared_vertex_run_before_its_edges() {
    let seen = walk(&two_models(&["global.total = 2"]), "leave:e1 jump:b leave:e1");
    assert_eq!(seen, ["refused", "b", "end"]);
}

#[test]
fn a_walk_begins_with_the_start_edge_and_reaches_every_model() {
    let models = json!([
        {
            "startElementId": "e1", "vertices": [{ "id": "a" }, { "id": "b" }],
            "edges": [edge("e0", "stay", ["a", "a"], json!({})), edge("e1", "go", ["a", "b"], json!({}))],
        },
        { "startElementId": "c", "vertices": [{ "id": "c" }] },
    ]);
    let spec = spec_of("x.json", &file(models));
    assert_eq!(walk(&spec, "stay:e0 go:e1 jump:c"), ["refused", "b", "refused"]);
    assert_eq!(walk(&spec, "jump:c"), ["c"]);
}

#[test]
fn scripts_mean_what_they_do_in_javascript() {
    for (actions, truth) in [
        ("a = 7, b = -2", "a % b === 1 && a / b == -3.5 && a - (b - 1) == 10 && -(-a) == 7"),
        (
            "a = 1; a = a * 3\n a /= 2; b = a",
            "b == 1.5 && Math.ceil(b) == 2 && Math.max(a, 9) == 9",
        ),
        (
            "s = 'it\\'s'; s += 1 + 1",
            "s == \"it's2\" && s.length == 5 && s[0] == 'i' && s.includes('t')",
        ),
        ("let n; n = 2; n += 1; n = Math.pow(n - 1, 3)", "n == 8"),
        ("s = 'b'", "s.indexOf('c') == -1 && 'a' < s && s.toUpperCase().startsWith('B')"),
        (
            "l = []; l.push(4); l.push(5); l.unshift(3); l.pop()",
            "l.length == 2 && l[1] == 4 && l.indexOf(5) < 0",
        ),
        ("l = ['x']; l.shift(); l.pop(); l.shift()", "!l.length && !l.includes('x')"),
        ("let u; v = null; v = 0; w = v ? 'y' : 'n'", "!u && v !== null && w == 'n'"),
        ("x = 2; if (x > 2) y = 1; else if (x) { y = 2; x-- } else y = 3", "x == 1 && y == 2"),
        (
            "result = {open: true, 'n': {m: 1}}; result.n.m++ // done",
            "result.open && result.n.m == 2;",
        ),
    ] {
        let spec = spec_of("x.json", &guarded(actions, truth));
        assert_eq!(walk(&spec, "go:e"), ["n"], "{spec}");
    }
}

#[test]
fn what_cannot_be_translated_names_its_element() {
    let bad = |actions, guard, message| refused("x.json", &guarded(actions, guard), message);
    bad("", "ready()", "the guard of the edge `e` of the model `M`: the function `ready`")
        .says("x.json:20:");
    bad("", "ghost > 0", "the variable `ghost` is never given a value");
    bad("x = 1; x = 'a'", "", "`x` is given both Integer and String values");
    bad("x = 1", "x == '1'", "`==` is not translated for (Integer, String)");
    bad("x = 1", "x & 1", "expected the end, not `&`");
    bad("for (;;) {}", "", "`for` is not translated");
    bad("a = [1]; b = a", "", "would share an array");
    let doubling = format!("x = {}2{}", "Math.pow(".repeat(30), ", 8)".repeat(30));
    bad(&doubling, "", "too long in OCL");
    bad("x = Math.random()", "", "`Math.random` is not translated");
}

#[test]
fn a_broken_file_is_refused() {
    refused("x.json", "{\n  \"models\": [}", "this is not JSON").says("x.json:2:14");
    refused("x.json", "{}", "missing field `models`");
    refused(
        "x.json",
        &file(json!([{ "vertices": [{ "id": "a" }] }])),
        "no model has a start element",
    );
    refused(
        "x.json",
        &file(json!([{ "vertices": [{ "id": "a" }, { "id": "a" }] }])),
        "is there twice",
    );
    let stray = json!([{ "edges": [edge("e", "go", ["", "gone"], json!({}))] }]);
    refused("x.json", &file(stray), "the edge `e` of the model `Model` names the vertex `gone`");
}

#[test]
fn a_file_is_read_as_graphwalker_reads_it() {
    let file = json!({"models": [{
        "startElementId": "0", "actions": ["global.n = 5;", "mine = 0;"],
        "vertices": [{"id": "a"}, {"id": "b"}, {"id": "c", "properties": {"blocked": true}}],
        "edges": [
            {"id": "0", "name": "open", "sourceVertexId": "Start", "targetVertexId": "a"},
            {"id": "1", "name": "copy", "sourceVertexId": "a", "targetVertexId": "b", "actions": ["mine = global.n;"]},
            {"id": "2", "name": "back", "sourceVertexId": "b", "targetVertexId": "a", "guard": "mine == 0"},
            {"id": "3", "name": "toBlocked", "sourceVertexId": "a", "targetVertexId": "c"},
            {"id": "4", "name": "wipe", "sourceVertexId": "a", "targetVertexId": "a", "properties": {"blocked": true}},
        ],
    }]});
    let spec = spec_of("x.json", &format!("/* a licence */\n{file} // the end"));
    assert_eq!(walk(&spec, "open:0 copy:1 back:2"), ["a", "b", "a"]);
    assert!(spec.contains("Blocked, and so left out: `c`, `toBlocked` and `wipe`."), "{spec}");
    assert!(!spec.contains("operation wipe"), "{spec}");
}

#[test]
fn a_model_may_be_in_several_files() {
    let project = crate::project::Project::empty();
    let home = json!({"id": "a", "sharedState": "home"});
    project.write(
        "front.json",
        json!({"models": [{"startElementId": "a", "vertices": [home]}]}).to_string(),
    );
    let back = |guard: &str| {
        let edge = json!({"id": "1", "name": "help", "sourceVertexId": "a", "targetVertexId": "b", "guard": guard});
        project.write(
            "back.json",
            json!({"models": [{"vertices": [home, {"id": "b"}], "edges": [edge]}]}).to_string(),
        );
        project.mbtgen(&["import", "front.json", "back.json"])
    };
    assert_eq!(walk(&back("true").exits(0).out, "help:1"), ["b"]);
    back("nothing > 0").exits(2).says("back.json:1:");
}
