//! No value from the environment gets into a message or a report.

use serde_json::Value as Json;

use super::http::{Mock, get, response};
use super::{assert_is, call, lines, reset, talk};
use crate::project::Project;

const TOKEN: &str = "TOKEN=s3cr/t é&\"😀";

fn last(file: &str, variables: &[&str], operation: &str) -> Json {
    lines(talk(file, variables, &[reset(), call(operation, "")])).remove(1)
}

/// The answer when the server gives this body with a status of 500.
fn echoed(variable: &str, body: &str) -> Json {
    let mock = Mock::new([response(500, "", body)]);
    let rest = format!("headers.X-Key = '{{env.TOKEN}}'\n{}", get("echo", "{ result = '' }"));
    last(&mock.file(&rest), &[variable], "echo")
}

#[test]
fn a_value_is_found_in_any_encoding() {
    let forms = [
        "s3cr/t é&\"😀",
        "S3CR/T é&\"😀",
        "s3cr%2Ft%20%C3%A9%26%22%F0%9F%98%80",
        "s3cr/t+%c3%a9%26%22%f0%9f%98%80",
        "s3cr%252Ft%2520%25C3%25A9%2526%2522%25F0%259F%2598%2580",
        r#"s3cr\/t \u00e9\u0026\"\ud83d\ude00"#,
        r#"s3cr/t \\u00e9&\\\"😀"#,
        r#"s3cr/t \xc3\xa9&"\xf0\x9f\x98\x80"#,
        "s3cr&#x2F;t &#233;&amp;&quot;😀",
        "733363722f7420c3a92622f09f9880",
        "czNjci90IMOpJiLwn5iA",
    ];
    for form in forms {
        assert_is(&echoed(TOKEN, &format!("<{form}>")), "failed", "with `<{env.TOKEN}>`");
    }
    // `bob:hunter22` and `anne:hunter22`
    assert_is(&echoed("TOKEN=hunter22", "Ym9iOmh1bnRlcjIy"), "failed", "`Ym9iOm{env.TOKEN}`");
    assert_is(&echoed("TOKEN=hunter22", "YW5uZTpodW50ZXIyMg=="), "failed", "Tp{env.TOKEN}g==");
}

#[test]
fn no_part_of_a_value_is_left() {
    assert_is(&echoed("TOKEN=00918273645", "918273645"), "failed", "`{part of env.TOKEN}`");
    assert_is(&echoed("TOKEN=Zq9düVALUE7", "?VALUE7"), "failed", "`?{part of env.TOKEN}`");
    let cut = echoed("TOKEN=hunter22", &format!("{}hunter22 and more", ".".repeat(396)));
    assert_is(&cut, "failed", "..{env.TOKEN}…`");
    assert_is(
        &echoed("TOKEN=Bearer hunter22", "no hunter22"),
        "failed",
        "`no {part of env.TOKEN}`",
    );
    let mock = Mock::new([response(404, "", "Cannot GET /bot12:AB/x as bob with p@ss")]);
    let url = format!("URL={}/bot12:AB", mock.url.replace("//", "//bob:p%40ss@"));
    let file = format!("reset = []\nhttp.url = '{{env.URL}}'\n{}", get("echo", "{ result = '' }"));
    let shown = "GET /§/x answered 404 with `Cannot GET /§/x as § with §`";
    assert_is(&last(&file, &[&url], "echo"), "failed", &shown.replace('§', "{part of env.URL}"));
    let mock = Mock::new([response(404, "", "")]);
    let file = mock.file(&get("echo", "{ result = '' }")).replace("/api/", "/{env.KEY}");
    assert_is(&last(&file, &[r"KEY=ab\cd"], "echo"), "failed", "GET /{env.KEY}/x answered");
}

#[test]
fn a_short_value_leaves_the_rest_of_the_message_alone() {
    let shown = "answered 500 with `id 105, level {env.TOKEN}, v{env.TOKEN}`";
    assert_is(&echoed("TOKEN=5", "id 105, level 5, v5"), "failed", shown);
    assert_is(&echoed("TOKEN=500", "no"), "failed", "answered 500 with `no`");
    assert_is(&echoed("TOKEN=", "no"), "failed", "answered 500 with `no`");
}

#[cfg(unix)]
#[test]
fn no_route_of_a_command_shows_a_value() {
    let script = |text| format!("program = ['sh', '-c', '{text}', '{{env.KEY}}']");
    let result = "answers = [{ result = '{text}' }]";
    let group = "arguments.first-of = [{ match.env.KEY = '(?<a>hunt)', value = '{match.a}' }]";
    let cases = [
        format!("program = ['{{env.KEY}}']\n{result}"),
        format!("program = ['./bin/{{env.KEY}}']\n{result}"),
        format!("program = ['true']\narguments = ['{{env.KEY}}']\n{result}"),
        format!("program = ['echo']\n{group}\n{result}"),
        format!("{}\n{result}", script(r#"echo "$0" >&2; exit 1"#)),
        format!("{}\n{result}", script(r#"echo "$0"; kill $$"#)),
        format!("{}\n{result}", script(r#"echo "$0""#)),
        format!("{}\nanswers = [{{ error = 'no {{text}}' }}]", script(r#"echo "$0""#)),
        format!(
            "{}\nanswers = [{{ result = 0, messages = [{{ name = 'done', to = '{{text}}' }}] }}]",
            script(r#"echo "$0""#)
        ),
    ];
    for keys in cases {
        let file = format!("[command]\n[operations.number]\n{keys}");
        let answer = last(&file, &["KEY=-hunter22"], "number").to_string();
        assert!(answer.contains("env.KEY}") && !answer.contains("hunt"), "{answer}");
    }
}

#[cfg(unix)]
#[test]
fn what_a_server_prints_is_passed_on_without_the_values() {
    let file = r#"http.url = "http://127.0.0.1:{port}"
        server.program = ["sh", "-c", "printf 'key hun'; printf 'ter22\n' >&2; printf 'last %s' $0", "{env.KEY}"]"#;
    let run = talk(file, &["KEY=hunter22"], &[reset()]);
    assert!(run.err.ends_with("key {env.KEY}\nlast {env.KEY}\n"), "{}", run.err);
}

#[cfg(unix)]
#[test]
fn an_answer_is_judged_with_the_value_and_reported_without() {
    let project = Project::new("system S {} query who : String = 'alice'", "");
    let file =
        "command.program = ['echo', '{env.WHO}']\noperations.who.answers = [{ result = '{text}' }]";
    project.write("x.TOML", file);
    let run = |variable| {
        let command = "run --spec x.spec --driver x.TOML --json r.json --junit r.xml --html r.html";
        let words = [variable, env!("CARGO_BIN_EXE_mbtgen")].into_iter().chain(command.split(' '));
        project.run("env", &Vec::from_iter(words), "")
    };
    run("WHO=alice").exits(0);
    let failed = run("WHO=hunter22").exits(1);
    let reports = ["r.json", "r.xml", "r.html"].map(|name| project.read(name));
    for text in reports.iter().chain([&(failed.out + &failed.err)]) {
        assert!(text.contains("{env.WHO}") && !text.contains("hunter22"), "{text}");
    }
}

#[cfg(unix)]
#[test]
fn a_value_that_the_system_picks_is_neither_reported_nor_saved() {
    let spec = "system S { key : String = '' }
        message told(k : String)
        operation open : String { post: choose k : String in key = k and result = k }
        query same(k : String) : Boolean { assume: k = key and k <> ''  post: result = true }
        operation other : String { post: choose k : String where k <> key in result = k }
        operation tell { post: choose k : String in ^told(k) }
        query share : Integer = 0 div (key.size() - 60)
        assertion Known: told(k) only after same(k)";
    let file = "command.program = ['echo', '{env.KEY}']
        operations.open.answers = [{ result = '{text}' }]
        operations.same.answers = [{ result = false }]
        operations.other.answers = [{ result = '{text}' }]
        operations.share.answers = [{ result = 0 }]
        operations.tell.answers = [{ messages = [{ name = 'told', args.k = '{text}' }] }]";
    let run = |spec: &str, pattern: &str, flags: &str| {
        let project = Project::new(spec, &format!("tests t {{ pattern: {pattern} }}"));
        project.write("x.toml", file);
        project.write("saved.HYP", "");
        let command = format!(
            "KEY=hunter{:054} mbtgen run --spec x.spec --driver x.toml {flags} \
             --json r.json --junit r.xml --html r.html --save saved.HYP",
            2
        );
        let run = project.shell(&command, "");
        let files = ["r.json", "r.xml", "r.html", "saved.HYP"].map(|name| project.read(name));
        for text in files.iter().chain([&run.out, &run.err]) {
            assert!(!text.contains("hunter"), "{pattern}: {text}");
        }
        run
    };
    run(spec, "share", "--walk 200").exits(2).says("picks k = '{env.KEY}'");
    let sound = spec.replace("0 div (key.size() - 60)", "0");
    let cases = [
        ("open ; same", r#"same(k: "{env.KEY}")"#),
        ("open ; other", r#"where "{env.KEY}" <> other1"#),
        ("tell", "for k = '{env.KEY}'"),
    ];
    for (pattern, words) in cases {
        run(&sound, pattern, "--hyp x.hyp").exits(1).says(words).says("is not saved");
    }
}
