//! OpenAPI documents. `tests/drivers/test_live.py` runs what is imported on a server.

use crate::project::Project;

/// Each as the framework of its name serves it.
const SERVED: [(&str, &str, usize); 4] = [
    ("fastapi.json", include_str!("openapi/fastapi.json"), 4),
    ("litestar.json", include_str!("openapi/litestar.json"), 4),
    ("apiflask.yaml", include_str!("openapi/apiflask.yaml"), 4),
    ("drf.yaml", include_str!("openapi/drf.yaml"), 7),
];

fn imported(name: &str, text: &str) -> Project {
    let project = Project::empty();
    project.write(name, text);
    project.mbtgen(&["import", name]).exits(0);
    project
}

#[test]
fn what_frameworks_serve_gives_a_spec_and_a_driver_that_fit() {
    for (name, text, operations) in SERVED {
        let (project, stem) = (imported(name, text), name.split('.').next().unwrap());
        let (spec, driver) = (format!("{stem}.spec"), format!("{stem}.toml"));
        assert_eq!(project.read(&driver).matches("[operations.").count(), operations);
        let drive = [
            "API_URL=http://127.0.0.1:1",
            env!("CARGO_BIN_EXE_mbtgen"),
            "drive",
            &driver,
            "--spec",
            &spec,
        ];
        assert_eq!(project.run("env", &drive, "").exits(0).err, "");
    }
}

#[test]
fn types_bounds_and_reasons_are_kept() {
    let spec = imported("x.json", SERVED[0].1).read("x.spec");
    for part in [
        "enum Kind { cat, dog, _'guinea-pig' }",
        "String where self.size() >= 1 and self.size() <= 20",
        "Real where self > 0 and self <= 100",
        r"self.matches('[A-Z]{2}\\d')",
        "operation create(body : New) : Pet",
        "else conflict",
        "query stats : Map(String, Integer)",
    ] {
        assert!(spec.contains(part), "no {part} in\n{spec}");
    }
}

#[test]
fn what_is_not_translated_is_named() {
    let document = "openapi: 3.0.3
paths:
  /ping: {get: {responses: {'204': {description: ''}}}}
  /tree: {get: {responses: {'200': {content: {application/json: {schema: {$ref: 'other.yaml#/Tree'}}}}}}}
  /files: {post: {requestBody: {required: true, content: {image/png: {}}}, responses: {}}}
";
    let spec = imported("x.yaml", document).read("x.spec");
    assert!(
        spec.contains("`POST /files` is left out: of its body, it is neither JSON nor a form"),
        "{spec}"
    );
    assert!(spec.contains("`other.yaml#/Tree` is in another file"), "{spec}");
}

#[test]
fn no_request_has_a_null_that_its_schema_forbids() {
    let document = "openapi: 3.1.0
paths: {/x: {post: {responses: {}, requestBody: {content: {application/json: {schema: {
  required: [note], properties: {note: {type: [string, 'null']}, price: {type: number}}}}}}}}}
";
    let project = imported("x.yaml", document);
    assert!(project.read("x.spec").contains("Tuple(note : String, price : Real[0..1])"));
    assert!(project.read("x.toml").contains("| without-nulls"));
}

#[test]
fn an_import_overwrites_nothing() {
    let project = imported("x.json", SERVED[0].1);
    project.write("x.spec", "mine");
    project.mbtgen(&["import", "x.json"]).exits(2).says("x.spec");
    assert_eq!(project.read("x.spec"), "mine");
}

#[test]
fn another_document_is_refused_with_its_place() {
    super::refused("x.json", r#"{"swagger": "2.0"}"#, "convert Swagger 2.0 first");
    super::refused("x.yaml", "openapi: 3.1.0\npaths: [\n", "this is not YAML").says("x.yaml:");
}
