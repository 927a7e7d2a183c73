//! What is said of a driver's file before anything runs.

use super::{call, lines, reset, returning, talk};
use crate::project::{Project, VENDING};

fn errors(file: &str) -> String {
    talk(file, &[], &[]).exits(2).err
}

#[test]
fn one_run_reports_every_error_of_an_http_file() {
    let said = errors(
        r#"[http]
url = "localhost:80"
ca = "missing.pem"
headers = { "a b" = "x", Content-Length = 1, Authorization = "{kept.tokn} {env.MBTGEN_NOT_SET}" }

[operations.sya]

[operations.say]
method = "post"
path = "/é?x={text}"
body = "<a>{args.text}</a>"
answers = [
  { when.status = "2xx", messages = ["don", "got"], keep.token = "{json.token}" },
  { when.stauts = 200, result = 1 },
  { refused = true, messages = [] },
  { messages = [{ name = "got", to = "anne", args = { n = "many", not = "{match.x}" } }] },
]

[operations.echo]
metod = "GET"
path = "x/{args.txt"
answers = [{ match.text = "(" }]

[operations.items]
method = "GET"
path = "/{constants.limit}/{port}/{args.txt}"
answers = [{ result = "{text}" }, { result = [{ id = 1, colour = "blue" }, { id = 2 }] }]

[operations.number]
method = "GET"
json = 1979-05-27
"#,
    );
    insta::assert_snapshot!(said);
}

#[test]
fn one_run_reports_every_error_of_a_command_file() {
    let said = errors(
        r#"[command]
[operations.say]
arguments = "say {args.text}"
answers = [{ when.headers.x = 1 }]
[operations.echo]
program = ["./missing", "{args.text}"]
env."A=B" = ["x"]
answers = { result = "{text}" }
"#,
    );
    insta::assert_snapshot!(said);
}

#[test]
fn a_file_of_the_wrong_shape_is_refused_with_its_place() {
    let deep = format!("a = {}", "[".repeat(100_000));
    let long = format!("{}b = 1", "a.".repeat(100_000));
    for (file, words) in [
        ("", "has an `[http]` or a `[command]`"),
        ("[http]\nurl = é", "x.toml:2:7"),
        ("[http]\nurl = 'a", "this is not TOML"),
        ("[http]\n[http]", "x.toml:2:2"),
        ("[htp]", "did you mean `http`?"),
        ("http = 1", "expected a table, but this is a number"),
        ("[http]\n[command]", "`command` cannot go with `http`"),
        ("[http]\n[server]\nprogram = []\nwait-ms = -1", "`wait-ms` is a whole number"),
        ("[command]\n[[answers]]\nwhen.json = []", "allows no value at all"),
        (&deep, "this is not TOML"),
        (&long, "this is not TOML"),
    ] {
        talk(file, &[], &[]).exits(2).says(words);
    }
}

#[cfg(unix)]
#[test]
fn a_byte_order_mark_and_crlf_change_nothing_and_an_unmapped_operation_is_a_warning() {
    let file = "\u{feff}[command]\r\nprogram = ['cat']\r\n[operations.echo]\r\nstdin = '''é\r\n{args.text}'''\r\n\
                answers = [{ result = '{text}' }]\r\n";
    let run = talk(file, &[], &[reset(), call("echo", "x")]);
    let run = run.says("warning: nothing under `operations` maps `say`, `send`,");
    assert_eq!(lines(run)[1], returning("é\nx"));
}

#[test]
fn a_saved_suite_gives_the_types_too() {
    let project = Project::new(VENDING, "tests t { pattern: insertCoin }");
    project.generate(&["--emit", "json"]).exits(0);
    project.write("x.toml", "[command]\n[operations.insertcoin]");
    let drive = |suite| project.mbtgen(&["drive", "x.toml", "--suite", suite]).exits(2);
    drive("generated-tests/x.json").says("did you mean `insertCoin`?");
    drive("x.spec").says("`x.spec` is not JSON");
}
