//! The tutorial does what it says.

use crate::project::Project;

#[test]
fn the_wallet_fails_as_shown_and_passes_once_fixed() {
    let project = Project::empty();
    for block in include_str!("../../docs/tutorial.md").split(" file=").skip(1) {
        let (name, rest) = block.split_once('\n').unwrap();
        project.write(name, rest.split_once("```").unwrap().0);
    }
    project.write("Cargo.toml", "[package]\nname = 'wallet'\nedition = '2024'\n[workspace]");
    project.mbtgen(&["--spec", "wallet.spec", "--hyp", "wallet.hyp", "--out", "tests"]).exits(0);
    let arguments = ["test", "--offline", "--test", "wallet", "--target-dir", "target"];
    project.run(env!("CARGO"), &arguments, "").exits(101).says(&project.read("failure"));
    project
        .write("src/lib.rs", project.read("src/lib.rs").replace("amount < self", "amount <= self"));
    project.run(env!("CARGO"), &arguments, "").exits(0);
}
