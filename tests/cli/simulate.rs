//! The meaning of posts, and the driver protocol, through `mbtgen simulate`.

use serde_json::{Value as Json, json};

use crate::project::{EBANKING, Project};

fn answers(project: &Project, requests: &[String]) -> Vec<Json> {
    let run = project.talk(&["simulate", "--spec", "x.spec"], &requests.join("\n")).exits(0);
    run.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The result of `look`, after one call of `act`.
#[track_caller]
fn check(declarations: &str, post: &str, look: &str, expected: Json) {
    let spec = format!("{declarations} operation act {{ post: {post} }} query look : {look}");
    let requests = ["act", "look"].map(|op| json!({ "op": op }).to_string());
    assert_eq!(answers(&Project::new(&spec, ""), &requests)[1]["result"], expected);
}

#[test]
fn a_post_is_read_left_to_right() {
    let system = "system S { a : Integer = 1  b : Integer = 2  c : Integer = 3 }";
    let look = "Sequence(Integer) = Sequence{a, b, c}";
    check(system, "a = b@pre and b = a@pre", look, json!([2, 1, 3]));
    check(system, "a = 5 and b = a + a@pre", look, json!([5, 6, 3]));
    check(system, "Sequence{1..3}->forAll(n | c += n)", look, json!([1, 2, 9]));
}

#[test]
fn both_ends_of_an_association_follow_each_other() {
    let model = "system S { last : Pet[0..1] = rex }  class Person {}  class Pet { age : Integer }
        association Keeps { keeper : Person[0..1]  pets : Pet[*] }
        objects { al : Person  bo : Person  rex : Pet(age = 3, keeper = al) }";
    let look = "Sequence(Integer) = Sequence{al.pets.age->sum(), bo.pets.age->sum()}";
    check(model, "rex.keeper = bo", look, json!([0, 3]));
    check(model, "bo.pets->includes(rex)", look, json!([0, 3]));
    check(model, "new Pet(age = 4, keeper = al)", look, json!([7, 0]));
    check(model, "delete rex", look, json!([0, 0]));
    check(model, "delete rex", "Boolean = last = null", json!(true));
}

#[test]
fn the_model_passes_its_own_suite() {
    let project = Project::new(EBANKING, "tests t { regularity: length <= 5  select: both }");
    project.generate(&["--emit", "json"]).exits(0);
    let (suite, mut requests, mut expected) = (project.suite(), Vec::new(), Vec::new());
    for test in suite.tests() {
        requests.push(json!({ "reset": suite.0["initial"] }).to_string());
        expected.push(json!({ "pipelined": true }));
        for step in test["steps"].as_array().unwrap() {
            let request = json!({ "op": step["op"], "from": step["from"], "args": step["args"] });
            requests.push(request.to_string());
            expected.push(step["expect"].clone());
        }
    }
    assert_eq!(answers(&project, &requests), expected);
}

#[test]
fn a_bad_request_is_answered_and_the_next_one_works() {
    let cases = [
        ("hello", "not a JSON object"),
        (r#"{"op": "logOut"}"#, "did you mean `logout`"),
        (r#"{"op": "loginUserName"}"#, "lacks the argument `name`"),
        (r#"{"op": "loginUserName", "args": {"name": 3}}"#, "in the argument `name`"),
        (r#"{"op": "logout", "from": "lucio"}"#, "\"web\""),
        (r#"{"reset": {"constants": {"MaxPasswords": 4}}}"#, "pass the same `--set`"),
    ];
    let requests = cases.iter().map(|case| case.0).chain([r#"{"op": "logout"}"#]);
    let requests: Vec<_> = requests.map(str::to_owned).collect();
    let answers = answers(&Project::new(EBANKING, ""), &requests);
    for (answer, (_, says)) in answers.iter().zip(cases) {
        assert!(answer["error"].as_str().unwrap().contains(says), "{answer}");
    }
    assert_eq!(answers[cases.len()], json!({ "refused": true }));
}
