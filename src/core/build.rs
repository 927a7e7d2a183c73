//! Stops the build of the command at once if there is no Z3. Otherwise the linker would say so, minutes later.
//!
//! This crate uses no Z3. The check is here since cargo starts with the crates that the most others wait for.

use std::env;
use std::path::Path;
use std::process::Command;

const ADVICE: &str = "\
mbtgen needs Z3 4.8.12 or later, and none was found. Install it, and build again:
    Debian, Ubuntu:  apt install libz3-dev pkg-config
    Fedora:          dnf install z3-devel pkgconf
    macOS:           brew install z3 pkgconf
Or set Z3_LIBRARY_PATH_OVERRIDE to the folder of its library. In a checkout, `./with-z3 COMMAND` fetches one.";

fn main() {
    for variable in ["Z3_LIBRARY_PATH_OVERRIDE", "PKG_CONFIG_PATH"] {
        println!("cargo::rerun-if-env-changed={variable}");
    }
    // Elsewhere there is no telling where the linker looks.
    let can_tell = cfg!(unix) && env::var_os("HOST") == env::var_os("TARGET");
    if env::var_os("CARGO_FEATURE_FIND_Z3").is_some() && can_tell && !has_z3() {
        ADVICE.lines().for_each(|line| println!("cargo::error={line}"));
    }
}

fn has_z3() -> bool {
    let succeeds = |command: &mut Command| command.output().is_ok_and(|done| done.status.success());
    let library = Path::new(&env::var_os("OUT_DIR").unwrap_or_default()).join("probe");
    env::var_os("Z3_LIBRARY_PATH_OVERRIDE").is_some()
        || succeeds(Command::new("pkg-config").args(["--exists", "z3"]))
        || succeeds(
            Command::new("cc").args(["-shared", "-x", "c", "/dev/null", "-lz3", "-o"]).arg(library),
        )
}
