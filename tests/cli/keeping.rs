//! No command loses a file of the user's, and any name gives tests that build.

use std::os::unix::fs::PermissionsExt;

use crate::project::{Project, Run};
use crate::rust::TESTS;

const SPEC: &str = "system S { n : Integer = 0 }
    operation add(k : 1..9) { post: n += k }
    query value : Integer = n
    invariant Natural: n >= 0";
const TWO: &str = "tests t { pattern: add | value }";

fn save(project: &Project, name: &str) -> Run {
    project.talk(&["step", "--spec=x.spec"], &format!("add(3)\n:save {name}\n"))
}

#[test]
fn a_report_replaces_only_an_earlier_one_of_its_kind() {
    let project = Project::new(SPEC, TWO);
    let driver = format!("--driver='{}' simulate --spec x.spec", env!("CARGO_BIN_EXE_mbtgen"));
    let run = ["run", "--spec=x.spec", "--hyp=x.hyp", &driver];
    project.write("trace", r#"{"op": "value", "saw": {"result": 0}}"#);
    let commands = [
        (&run[..], "--json", "run"),
        (&run[..], "--junit", "junit"),
        (&run[..], "--html", "page"),
        (&["verify", "--spec=x.spec"], "--json", "verdicts"),
        (&["monitor", "--spec=x.spec", "trace"], "--json", "verdicts"),
    ];
    for (command, flag, own) in commands {
        project.write(own, "");
        for _ in 0..2 {
            project.mbtgen(&[command, &[flag, own]].concat()).exits(0);
        }
    }
    project.write("mine", "<!doctype html>\n<p>It reads the format \"mbtgen-run/1\".");
    project.generate(&["--emit=html"]).exits(0);
    for (command, flag, own) in commands {
        let others = ["run", "junit", "page", "verdicts", "mine", "generated-tests/x.html"];
        for other in others.into_iter().filter(|other| *other != own) {
            let before = project.read(other);
            project
                .mbtgen(&[command, &[flag, other]].concat())
                .exits(2)
                .says("does not replace it");
            assert_eq!(project.read(other), before);
        }
    }
}

#[test]
fn saving_keeps_the_encoding_the_line_ends_and_the_permissions() {
    let project = Project::new(SPEC, TWO);
    let text = format!("\u{feff}-- größe\r\n{TWO}");
    let encodings: [(Vec<u8>, &[u8]); 3] = [
        (text.encode_utf16().flat_map(u16::to_le_bytes).collect(), b"}\0\r\0\n\0"),
        (text.encode_utf16().flat_map(u16::to_be_bytes).collect(), b"\0}\0\r\0\n"),
        (text.clone().into_bytes(), b"}\r\n"),
    ];
    for (old, end) in encodings {
        project.write("x.hyp", &old);
        std::fs::set_permissions(project.path("x.hyp"), PermissionsExt::from_mode(0o640)).unwrap();
        save(&project, "x.hyp").exits(0).says("added 1 test");
        let new = std::fs::read(project.path("x.hyp")).unwrap();
        assert!(new.starts_with(&old) && new.ends_with(end));
        assert_eq!(project.path("x.hyp").metadata().unwrap().permissions().mode() & 0o777, 0o640);
        project.generate(&["--list"]).exits(0).says("stepped_add");
        save(&project, "x.hyp").exits(0).says("has these tests already");
    }
}

#[test]
fn a_save_that_fails_leaves_the_file_as_it_was() {
    let old = format!("-- {}\n{TWO}\n", "x".repeat(450));
    let project = Project::new(SPEC, &old);
    // The limit is one block, of 512 bytes in `sh`.
    let script = "trap '' XFSZ; ulimit -f 1; mbtgen step --spec x.spec";
    project.shell(script, "add(3)\n:save x.hyp\n").exits(2).says("cannot write `x.hyp`");
    assert_eq!(project.read("x.hyp"), old);
    assert_eq!(project.path("").read_dir().unwrap().count(), 2);
}

#[test]
fn a_block_that_is_commented_out_is_saved_again() {
    let project = Project::new(SPEC, "");
    save(&project, "x.hyp").exits(0);
    project.write("x.hyp", format!("/* {} */ {TWO}", project.read("x.hyp")));
    save(&project, "x.hyp").exits(0).says("added 1 test");
}

#[test]
fn saving_says_when_it_ends_a_default_suite() {
    save(&Project::new(SPEC, "oracle { order: any }"), "x.hyp").exits(0).says("the default suite");
}

#[test]
fn saves_at_the_same_time_all_arrive() {
    let project = Project::new(SPEC, TWO);
    let script = "for k in 1 2 3 4 5 6; do
        printf 'add(%s)\\n:save x.hyp\\n' $k | mbtgen step --spec x.spec &
    done; wait";
    project.shell(script, "").exits(0);
    assert_eq!(project.read("x.hyp").matches("tests stepped_add").count(), 6);
}

#[test]
fn replacing_the_suite_of_other_sources_says_so() {
    let project = Project::new(SPEC, TWO);
    let all = "--emit=rust,json,pytest,html";
    project.generate(&[all]).exits(0);
    assert_eq!(project.generate(&[all]).exits(0).err, "");
    let run = project.mbtgen(&["--spec=x.spec", all]).exits(0);
    let warning = "had 2 tests from x.spec and x.hyp, and now has those from x.spec";
    assert_eq!(run.err.matches(warning).count(), 3, "{}", run.err);
    run.says("x.html` had the tests from x.spec and x.hyp");
}

#[test]
fn check_names_the_suites_whose_source_is_gone() {
    let (project, all) = (Project::new(SPEC, TWO), "--emit=rust,json,pytest,html");
    project.write("more/old and new.hyp", TWO);
    project.mbtgen(&["--spec=x.spec", "--hyp=more/old and new.hyp", all]).exits(0);
    project.generate(&[all]).exits(0);
    project.generate(&[all, "--check"]).exits(0);
    std::fs::remove_file(project.path("more/old and new.hyp")).unwrap();
    let run = project.generate(&[all, "--check"]).exits(1);
    assert_eq!(run.out.matches("\norphan ").count(), 4, "{}", run.out);
    run.says("old_and_new.rs: it was made from x.spec and old and new.hyp");
}

#[test]
fn the_trait_depends_on_the_spec_alone() {
    let spec = "system S { n : Integer = 1 }
        operation times(k : 2..1000000) : Integer { post: n = n@pre * k and result = n }";
    let project = Project::new(spec, "tests t { pattern: times(1000000){4} }");
    project.generate(&[]).exits(0).says("does not fit an i64, which cuts 1 Rust test short");
    let driver = "use super::interface::*;
        pub fn start() -> impl Driver { 1 }
        impl Driver for i64 {
            fn times(&mut self, k: i64) -> Answer<i64> { *self *= k; Ok(Reply::returning(*self)) }
        }";
    project.write("generated-tests/drivers/s.rs", driver);
    project.run_tests(TESTS).exits(0).says("1 passed; 0 failed; 1 ignored");
    project.write("x.spec", spec.replace(") : Integer", ") : 0..1000000000000000000000000"));
    assert_eq!(project.generate(&[]).exits(0).err, "");
    assert!(
        project
            .read("generated-tests/x/interface.rs")
            .contains("(&mut self, k: i64) -> Answer<i128>")
    );
}

#[test]
fn any_file_name_and_system_name_give_tests_that_cargo_builds() {
    let project = Project::empty();
    let manifest =
        "[package]\nname = \"mine\"\nversion = \"0.1.0\"\nedition = \"2024\"\n[workspace]";
    project.write("Cargo.toml", manifest);
    project.write("src/lib.rs", "");
    let (long_file, long_system) = ("x".repeat(240), "X".repeat(300));
    let names = [
        ("wallet.v2", "Main"),
        ("my spec (1)", "Mod"),
        ("-größe+", "Test"),
        ("drivers", "Oracle"),
        ("mbtgen_support", "Open"),
        (&long_file, &long_system),
    ];
    for (file, system) in names {
        project
            .write(&format!("{file}.spec"), format!("system {system} {{}} query f : Integer = 1"));
        project.mbtgen(&[&format!("--spec={file}.spec"), "--out=tests", "--emit=rust"]).exits(0);
    }
    let run = project.shell("cargo test --offline --no-run", "").exits(0);
    assert_eq!(run.err.matches("Executable tests/").count(), names.len(), "{}", run.err);
}

#[test]
fn a_file_that_only_mentions_the_mark_is_the_users() {
    for (name, text) in [
        ("x.rs", "// By hand. Those marked \"@generated by mbtgen\" are next door."),
        ("x.json", r#"{"wanted_format": "mbtgen-suite/1"}"#),
    ] {
        let project = Project::new("system S {} operation f", "");
        project.write(name, text);
        project.mbtgen(&["--spec=x.spec", "--out=."]).exits(2);
        assert_eq!(project.read(name), text);
    }
}
