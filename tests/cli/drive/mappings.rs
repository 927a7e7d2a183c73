//! Filters, named mappings, and the wire that a failure shows.

use serde_json::json;

use super::http::{Mock, get, response};
use super::{SPEC, answers, assert_is, call, returning, talk};
use crate::project::Project;

#[test]
fn filters_change_what_is_read() {
    for (operation, filters, body, result) in [
        ("echo", "from-base64", r#"{"x": "w6k_"}"#, json!("é?")),
        ("echo", "or 'none'", "{}", json!("none")),
        ("echo", "iso", r#"{"x": 1500}"#, json!("1970-01-01T00:00:01.5Z")),
        ("number", "from-iso", r#"{"x": "1970-01-01T01:00:01.25+01:00"}"#, json!(1250)),
        ("number", "from-iso | or 0", r#"{"x": null}"#, json!(0)),
    ] {
        let mock = Mock::new([response(200, "", body)]);
        let file =
            mock.file(&get(operation, &format!("{{ result = \"{{json.x | {filters}}}\" }}")));
        assert_eq!(answers(&file, &[call(operation, "")]), [returning(result)], "{filters}");
    }
    let mock = Mock::new([response(200, "", "!")]);
    let file = mock.file(&get("echo", "{ result = '{text | from-base64}' }"));
    assert_is(&answers(&file, &[call("echo", "")])[0], "failed", "is not Base64");
}

#[test]
fn a_named_mapping_serves_in_requests_and_in_rules() {
    let mock = Mock::new([response(200, "", r#"[{"n": 1, "c": "R"}, {"c": "B"}]"#)]);
    let file = mock.file(
        "method = 'POST'
         [mappings]
         colour.lookup = { R = 'red', B = 'darkBlue' }
         row = { id = '{item.n | or 0}', colour = '{item.c | colour}' }
         wrapped = { key = '{item | base64}' }
         [operations.items]
         path = '/x'
         json = '{args.text | wrapped}'
         answers = [{ result = { for-each = '{json}', value = '{item | row}' } }]",
    );
    let rows = json!([{"id": 1, "colour": "red", "note": null}, {"id": 0, "colour": "darkBlue", "note": null}]);
    assert_eq!(answers(&file, &[call("items", "é")]), [returning(rows)]);
    assert_eq!(mock.seen()[0].body, r#"{"key":"w6k="}"#);
}

#[test]
fn a_mapping_that_is_not_there_is_an_error() {
    let file = Mock::new([]).file(&get("echo", "{ result = '{text | base65}' }"));
    talk(file, &[], &[]).exits(2).says("there is no mapping `base65`").says("base64");
}

#[cfg(unix)]
#[test]
fn a_failure_shows_its_requests_and_no_secret() {
    let mock = Mock::new([response(
        500,
        "",
        r#"{"token": "from-the-server", "tokens": ["in-a-list"], "got": "in-the-file"}"#,
    )]);
    let project = Project::new(SPEC, "tests t { pattern: echo('it\\'s') }");
    let file = mock.file(
        "headers = { Authorization = 'Bearer in-the-file', X-Team = '{env.TEAM}' }
         [operations.echo]
         method = 'PUT'
         path = '/x'
         json = { text = '{args.text}', password = 'hunter2' }
         answers = [{ result = '{text}' }]",
    );
    project.write("x.toml", file);
    let command = "TEAM=from-outside mbtgen run --spec x.spec --hyp x.hyp --driver x.toml --no-shrink --json r.json";
    let run = project.shell(command, "").exits(1).says("curl -X PUT http://127.0.0.1:");
    let run = run.says(r#"--data-raw '{"text":"it'\''s","password":"…"}'"#).says("-> 500");
    for secret in ["in-the-file", "hunter2", "from-outside", "from-the-server", "in-a-list"] {
        assert!(!(run.out.clone() + &project.read("r.json")).contains(secret), "{}", run.out);
    }
}
