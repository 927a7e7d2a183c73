//! What all commands share: messages, colours, pipes and completions.

use serde_json::{Value as Json, json};

use crate::project::{Project, VENDING};

#[test]
fn the_manuals_json_diagnostic_is_what_check_prints() {
    let project = Project::new("system S { funds : Integer = 0 }\nquery q : Integer = fund", "");
    let run = project.mbtgen(&["check", "--spec=x.spec", "--message-format=json"]).exits(2);
    assert!(
        include_str!("../../docs/command-line.md").contains(&format!("```json\n{}```", run.err))
    );
}

#[test]
fn json_has_every_diagnostic_with_columns_in_characters() {
    let spec = format!("system S {{}}\n/* é😀 */\tmessage m\n{}", "message m\n".repeat(150));
    let run = Project::new(&spec, "").generate(&["--message-format", "json"]).exits(2);
    let all = Vec::from_iter(run.err.lines().map(|line| line.parse::<Json>().unwrap()));
    assert_eq!(all.len(), 150);
    let at = json!({ "file": "x.spec", "line": 2, "column": 18, "end_line": 2, "end_column": 19 });
    assert_eq!(all[0]["related"], json!([{ "message": "first declared here", "at": at }]));
    let run =
        Project::empty().mbtgen(&["verify", "--spec=x.spec", "--message-format=json"]).exits(2);
    assert_eq!(run.err.parse::<Json>().unwrap()["at"], Json::Null);
}

#[cfg(unix)]
#[test]
fn no_color_wins_even_where_colours_are_forced() {
    let has_colour = |settings: &str| {
        let command = format!("unset NO_COLOR; CLICOLOR_FORCE=1 {settings} mbtgen eval nothing");
        Project::empty().shell(&command, "").exits(2).err.contains('\x1b')
    };
    assert_eq!([has_colour(""), has_colour("NO_COLOR=1")], [true, false]);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let project = Project::new(VENDING, "");
    let commands = [
        "--help",
        "completions zsh",
        "--spec x.spec --list",
        "export --spec x.spec --to prolog",
        "init new",
        "eval 1",
    ];
    for (command, status) in commands.map(|own| (own, 0)).into_iter().chain([("eval nothing", 2)]) {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut process = std::process::Command::new(env!("CARGO_BIN_EXE_mbtgen"));
        process.args(command.split(' ')).current_dir(project.path(""));
        let ended = process.stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap();
        assert_eq!(ended.code(), Some(status), "{command}");
    }
}

#[cfg(unix)]
#[test]
fn bash_completes_commands_and_flags() {
    let project = Project::empty();
    project.write("script", project.mbtgen(&["completions", "bash"]).exits(0).out);
    let completed = |before: &str, word: &str| {
        let call =
            format!("COMP_WORDS=(mbtgen {before} {word}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))");
        let script =
            format!(". ./script; {call}; _mbtgen mbtgen {word} '{before}'; echo ${{COMPREPLY[*]}}");
        project.run("bash", &["-c", &script], "").exits(0).out
    };
    assert_eq!([completed("", "ver"), completed("run", "--ht")], ["verify\n", "--html\n"]);
}
