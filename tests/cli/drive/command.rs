//! Small shell scripts stand for the system. They get their values as arguments, like any program.

use std::path::Path;

use serde_json::json;

use super::{AWKWARD, answers, assert_is, call, reset, returning, say};

const SHOWS_ARGUMENTS: &str = r#"printf '[%s]' "$@""#;

fn file(script: &str, rest: &str) -> String {
    format!("[command]\nprogram = ['sh', '-c', '''{script} ''', 'sh']\n{rest}")
}

fn echo(script: &str, keys: &str) -> String {
    file(script, &format!("[operations.echo]\n{keys}\nanswers = [{{ result = '{{stdout}}' }}]"))
}

#[test]
fn a_value_is_exactly_one_argument() {
    let texts = [&AWKWARD[..], &["", " ", "-5"]].concat();
    let file = echo(SHOWS_ARGUMENTS, "arguments = ['{args.text}', '--t={args.text}']");
    let calls: Vec<_> = texts.iter().map(|text| call("echo", text)).collect();
    let expected = texts.iter().map(|text| returning(format!("[{text}][--t={text}]")));
    assert_eq!(answers(&file, &calls), expected.collect::<Vec<_>>());
    assert_is(&answers(&file, &[call("echo", "a\0b")])[0], "error", "the NUL in `a\\0b`");
}

#[test]
fn a_value_does_not_pass_for_an_option() {
    let answer = |keys| answers(&echo(SHOWS_ARGUMENTS, keys), &[call("echo", "-x")]).remove(0);
    assert_is(&answer("arguments = ['{args.text}']"), "error", "`-x` for an option");
    assert_is(&answer("arguments = ['{args.text}.txt', '--']"), "error", "for an option");
    assert_eq!(answer("arguments = ['--', '{args.text}']"), returning("[--][-x]"));
    assert_eq!(answer("arguments = ['--t={args.text}']"), returning("[--t=-x]"));
    assert_eq!(answer("arguments = ['{args.text}']\nallow-dashes = true"), returning("[-x]"));
}

#[test]
fn collections_nulls_and_flags_give_as_many_arguments_as_they_should() {
    let file = file(
        SHOWS_ARGUMENTS,
        "[operations.send]
         arguments = [
           { first-of = [{ when.args.fast = true, value = '--fast' }, {}] },
           '--note={args.note}',
           { for-each = '{args.prices}', value = ['-p', '{item.0}={item.1}'] },
           '{args.tags}',
         ]
         answers = [{ messages = [{ name = 'got', args = { n = 0, note = '{text}' } }] }]",
    );
    let full =
        json!({"tags": ["a b", ""], "note": "x", "n": 0, "fast": true, "prices": [["k", 2]]});
    let bare = json!({"tags": ["a"], "note": null, "n": 0, "fast": false, "prices": []});
    let seen = answers(&file, &[full, bare].map(|args| json!({"op": "send", "args": args})));
    assert_eq!(seen[0]["messages"][0]["args"]["note"], "[--fast][--note=x][-p][k=2][a b][]");
    assert_eq!(seen[1]["messages"][0]["args"]["note"], "[a]");
}

#[test]
fn input_and_environment_carry_values_whole() {
    let answer =
        |script, keys, text: &str| answers(&echo(script, keys), &[call("echo", text)]).remove(0);
    let long = "a line\n".repeat(100_000);
    assert_eq!(answer("cat", "stdin = '{args.text}'", &long), returning(&*long));
    assert_eq!(answer("true", "stdin = '{args.text}'", &long), returning(""));
    assert_eq!(answer("cat", "", "the protocol is not its input"), returning(""));
    assert_eq!(answer("cat", "json = '{args}'", "a\n"), returning("{\"text\":\"a\\n\"}\n"));
    assert_eq!(answer(r#"printf %s "$T""#, "env.T = '{args.text}'", "$a b"), returning("$a b"));
    assert_is(&answer("cat", "stdin = 'add {args.text}'", "a\nquit"), "error", "add a line");
}

#[test]
fn each_test_has_a_new_folder_that_is_removed() {
    let file = file(
        r#"echo "$1" >> log; pwd; cat log"#,
        "[[reset]]
         arguments = ['limit {constants.Limit}']
         [operations.echo]
         arguments = ['{args.text}']
         answers = [{ result = '{text}' }]",
    );
    let seen = answers(&file, &[call("echo", "a"), call("echo", "b"), reset(), call("echo", "c")]);
    for (index, expected) in [(1, "limit 3\na\nb"), (3, "limit 3\nc")] {
        let (folder, log) = seen[index]["result"].as_str().unwrap().split_once('\n').unwrap();
        assert_eq!(log, expected);
        assert!(!Path::new(folder).exists());
    }
}

#[test]
fn lines_become_values_and_an_unknown_line_fails() {
    let file = file(
        r#"printf %s "$1""#,
        r"[operations.items]
          arguments = ['{args.text}']
          [[operations.items.answers]]
          result.for-each = '{lines}'
          [[operations.items.answers.result.value.first-of]]
          match.item = '^(?<id>\d+) (?<colour>\S+)( # (?<note>.*))?$'
          value.id = '{match.id}'
          value.note = '{match.note}'
          value.colour.first-of = [
            { when.match.colour = 'dark-blue', value = 'darkBlue' },
            { value = '{match.colour}' },
          ]",
    );
    let seen = answers(
        &file,
        &["1 red # x\r\n02 dark-blue\n", "", "oops\n"].map(|text| call("items", text)),
    );
    let items = json!([{"id": 1, "colour": "red", "note": "x"}, {"id": 2, "colour": "darkBlue", "note": null}]);
    assert_eq!(seen[..2], [returning(items), returning(json!([]))]);
    assert_is(&seen[2], "failed", r#"no case of a `first-of` fits "oops""#);
}

#[test]
fn a_crash_or_an_unmapped_status_fails_and_a_flood_is_an_error() {
    let file = file(
        r#"case $1 in kill) kill -s KILL $$;; flood) yes;; *) echo "no $1" >&2; exit "$1";; esac"#,
        "[operations.say]
         arguments = ['{args.text}']
         answers = [{ when.status = 1, match.stderr = '^no', refused = true }, { messages = 'done' }]",
    );
    let seen = answers(&file, &["0", "1", "101", "kill", "flood"].map(|text| say("bob", text)));
    assert_eq!(seen[0], json!({"messages": [{"name": "done", "to": "bob", "args": {}}]}));
    assert_eq!(seen[1], json!({"refused": true}));
    assert_is(&seen[2], "failed", "`sh` exited 101, with `no 101` on standard error: no rule");
    assert_is(&seen[3], "failed", "`sh` crashed (signal: 9");
    assert_is(&seen[4], "error", "past the limit of 8,388,608 bytes");
}

#[test]
fn what_a_program_leaves_running_does_not_hold_up_the_step() {
    let file = echo("sleep 3600 & printf started", "");
    assert_eq!(answers(&file, &[call("echo", "")]), [returning("started")]);
}

#[test]
fn a_program_that_is_missing_is_an_error() {
    let file = "command.program = ['mbtgen-no-such-program']\noperations.say.answers = [{}]";
    assert_is(
        &answers(file, &[say("ann", "")])[0],
        "error",
        "cannot start `mbtgen-no-such-program`",
    );
}

#[test]
fn json_on_standard_output_keeps_its_digits() {
    let file = file(
        r#"printf %s "$1""#,
        "[operations.echo]\narguments = ['{args.text}']\nanswers = [{ result = '{json.0}' }]",
    );
    assert_eq!(
        answers(&file, &[call("echo", r#"[19.90, "\ud83d", 1e999]"#)]),
        [returning("19.90")]
    );
}
