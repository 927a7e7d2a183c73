//! `mbtgen init`, in new folders and in projects.

use crate::project::Project;

const MANIFEST: &str = "[package]\nname = \"shop\"\nedition = \"2021\"\n[workspace]\n";

#[test]
fn a_crate_keeps_its_files_and_gets_tests_that_pass() {
    let project = Project::empty();
    project.write("Cargo.toml", MANIFEST);
    project.write("src/main.rs", "fn main() {}\n");
    project.mbtgen(&["init", "."]).exits(0);
    assert_eq!(project.read("Cargo.toml"), MANIFEST);
    assert_eq!(project.path("src").read_dir().unwrap().count(), 1);
    project
        .shell("cargo fmt --check && RUSTFLAGS=-Dwarnings cargo test", "")
        .exits(0)
        .says("96 passed");
    let flags = ["--spec=wallet.spec", "--hyp=wallet.hyp", "--emit=rust", "--out=tests", "--check"];
    project.mbtgen(&flags).exits(0);
}

#[test]
fn on_request_a_crate_gets_the_lines_for_exploring_and_keeps_its_own() {
    let project = Project::empty();
    let root =
        "# ours\r\n[workspace]\r\nmembers = [\"shop\"]\r\n\r\n[profile.test]\r\ndebug = 1\r\n";
    let member = "[package]\nname = \"shop\"\nedition = \"2021\"\n\n[dev-dependencies] # few\n\n[features]\n";
    project.write("Cargo.toml", root);
    project.write("shop/Cargo.toml", member);
    project.write("shop/src/lib.rs", "");
    project.mbtgen(&["init", "shop"]).exits(0).says("mbtgen init . --explore");
    assert!(!project.path("shop/tests/mbtgen_support/crates").exists());

    project.mbtgen(&["init", "shop", "--explore"]).exits(0).says("wallet_explore.rs");
    let dependency = "mbtgen-explore = { path = \"tests/mbtgen_support/crates/explore\" }\n";
    assert_eq!(
        project.read("shop/Cargo.toml"),
        member.replace("# few\n", &format!("# few\n{dependency}"))
    );
    let added = project.read("Cargo.toml").strip_prefix(root).unwrap().to_owned();
    assert!(added.starts_with("\r\n[profile.test.package]\r\nmbtgen-core = {"), "{added}");
    project.shell("cargo metadata --format-version 1 --no-deps", "").exits(0).says("mbtgen-walk");
    let again = project.mbtgen(&["init", "shop", "--explore"]);
    assert!(!again.exits(0).out.contains("added lines"));
}

#[test]
fn a_second_call_adds_only_what_is_missing() {
    let project = Project::empty();
    project.mbtgen(&["init", "my wallet"]).exits(0);
    project.write("my wallet/tests/drivers/wallet.rs", "mine");
    project.write("my wallet/wallet.hyp", "tests one { pattern: deposit }");
    let tests = project.read("my wallet/tests/wallet.rs");
    project.mbtgen(&["init", "my wallet"]).exits(0).says("nothing is missing");
    std::fs::remove_file(project.path("my wallet/wallet.spec")).unwrap();
    assert_eq!(project.mbtgen(&["init", "my wallet"]).exits(0).out.matches("wrote").count(), 1);
    assert_eq!(project.read("my wallet/tests/drivers/wallet.rs"), "mine");
    assert_eq!(project.read("my wallet/tests/wallet.rs"), tests);
}

#[test]
fn a_spec_of_the_user_gets_a_skeleton() {
    let project = Project::empty();
    project.write("wallet.spec", "system Wallet {} query coins : Integer = 1 operation pay");
    project.mbtgen(&["init", "."]).exits(0).says("the driver for you to fill in");
    assert!(project.read("tests/drivers/wallet.rs").contains("fn pay"));
}

#[test]
fn a_workspace_takes_a_new_crate_below_it_but_no_tests_of_its_own() {
    let project = Project::empty();
    project.write("Cargo.toml", "[workspace]\n");
    project.mbtgen(&["init", "."]).exits(2).says("no `[package]`");
    project.mbtgen(&["init", "inner"]).exits(0);
    project.shell("cd inner && cargo metadata --format-version 1", "").exits(0);
}

#[test]
fn whatever_is_in_the_way_stops_all_writing() {
    let old = Project::empty();
    old.write("Cargo.toml", MANIFEST.replace("2021", "2018"));
    old.mbtgen(&["init", "."]).exits(2).says("edition 2021");
    for (file, says) in [
        ("x/tests/wallet.rs", "not written by mbtgen"),
        ("x/Cargo.toml", "not TOML"),
        ("x", "not a folder"),
    ] {
        let project = Project::empty();
        project.write(file, "mine");
        project.mbtgen(&["init", "x"]).exits(2).says(says);
        assert_eq!(project.read(file), "mine");
        assert!(!project.path("x/wallet.spec").exists());
    }
}
