//! The manual's specs are right, its links lead somewhere, and the tutorial does what it says.
//!
//! A block's first line says how to check it, unless it is a whole spec. `from=PATH` is an excerpt of that file, in which `…` skips lines.
//! `after=NAME` goes on from `docs/NAME.spec` beside this file, and `spec=PATH` holds hypotheses about that spec.
//! `tests/drivers/test_manual.py` runs the commands of the other pages.

use std::path::{Path, PathBuf};

use crate::project::{Project, ROOT};

struct Block<'a> {
    language: &'a str,
    setting: Option<(&'a str, &'a str)>,
    text: &'a str,
}

fn blocks(page: &str) -> impl Iterator<Item = Block<'_>> {
    page.split("\n```").skip(1).step_by(2).map(|block| {
        let (head, text) = block.split_once('\n').unwrap();
        let (language, setting) = head.split_once(' ').unwrap_or((head, ""));
        Block { language, setting: setting.split_once('='), text }
    })
}

fn pages() -> Vec<(PathBuf, String)> {
    let all = Path::new(ROOT).join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let all = all
        .filter(|path| path.extension().unwrap() == "md")
        .chain([Path::new(ROOT).join("README.md")]);
    all.map(|path| (path.clone(), read(path))).collect()
}

fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(Path::new(ROOT).join(path)).unwrap()
}

#[test]
fn each_spec_and_hypothesis_is_an_excerpt_or_is_checked() {
    for (path, page) in pages() {
        for Block { language, setting, text } in blocks(&page) {
            match (language, setting) {
                ("spec" | "hyp", Some(("from", file))) => {
                    let whole = read(file);
                    let mut lines = whole.lines().map(str::trim);
                    for line in text.lines().map(str::trim).filter(|own| !["", "…"].contains(own))
                    {
                        assert!(lines.any(|own| own == line), "{path:?}: {file} lacks {line:?}");
                    }
                }
                ("spec", None) => {
                    _ = Project::new(text, "").mbtgen(&["check", "--spec=x.spec"]).exits(0)
                }
                ("spec", Some(("after", name))) => {
                    let spec = read(format!("tests/cli/docs/{name}.spec")) + text;
                    Project::new(&spec, "").mbtgen(&["check", "--spec=x.spec"]).exits(0);
                }
                ("hyp" | "prolog", Some(("spec", spec))) => {
                    let (project, file) = (
                        Project::new(&read(spec), text),
                        if language == "hyp" { "x.hyp" } else { "x.pl" },
                    );
                    project.write(file, text);
                    project.mbtgen(&["check", "--spec=x.spec", "--hyp", file]).exits(0);
                }
                ("" | "spec" | "hyp", _) => panic!("{path:?} does not say how to check\n{text}"),
                _ => {}
            }
        }
    }
}

#[test]
fn each_link_leads_to_a_file_and_a_heading() {
    let link = regex::Regex::new(r"\]\(([^):#]*)#?([^):]*)\)").unwrap();
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && c != '-', "")
    };
    for (path, page) in pages() {
        let prose = String::from_iter(page.split("\n```").step_by(2));
        for (_, [file, heading]) in link.captures_iter(&prose).map(|own| own.extract()) {
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            assert!(target.exists(), "{path:?} links to {file}");
            let has_heading = || {
                read(&target).lines().any(|line| line.starts_with('#') && anchor(line) == heading)
            };
            assert!(heading.is_empty() || has_heading(), "{path:?} links to {file}#{heading}");
        }
    }
}

#[cfg(unix)]
#[test]
fn the_tutorial_works_word_for_word() {
    let (project, page) = (Project::empty(), read("docs/tutorial.md"));
    let mut shown = String::new();
    for (number, Block { language, setting, text }) in blocks(&page).enumerate() {
        let folder = if number == 0 { "." } else { "wallet" };
        match (language, setting) {
            ("sh", exits) => {
                let status = exits.map_or(0, |own| own.1.parse().unwrap());
                // The explorer's dependencies are then built only once.
                let target = concat!(env!("CARGO_TARGET_TMPDIR"), "/tutorial");
                let script = format!("export CARGO_TARGET_DIR='{target}'\ncd {folder}\n{text}");
                shown += &project.shell(&script, "").exits(status).out;
            }
            ("console", _) => {
                let (command, talk) = text.split_once('\n').unwrap();
                let (typed, answers): (Vec<_>, Vec<_>) =
                    talk.lines().partition(|line| line.starts_with("> "));
                let typed = String::from_iter(typed.iter().map(|line| format!("{}\n", &line[2..])));
                let run =
                    project.shell(&format!("cd {folder}\n{}", &command[2..]), &typed).exits(0);
                assert_eq!(Vec::from_iter(run.out.lines()), answers);
            }
            ("diff", Some((_, file))) => {
                let (file, (old, new)) =
                    (format!("{folder}/{file}"), text[1..].split_once("\n+").unwrap());
                assert!(project.read(&file).contains(old));
                project.write(&file, project.read(&file).replace(old, new));
            }
            ("text", _) => assert!(shown.contains(text), "{shown}"),
            _ => {}
        }
    }
    assert!(shown.contains("96 passed") && page.contains("All 96 tests pass"));
    assert!(project.read("wallet/report/wallet.html").contains(r#""status":"missed""#));
}

#[test]
fn help_prints_the_reference() {
    let help = Project::empty().mbtgen(&["help"]).exits(0).says("Commands:");
    assert!(help.out.ends_with(&read("docs/reference.md")));
}
