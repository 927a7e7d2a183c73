//! Lets a binary that links a Z3 outside the system's folders find it again when it runs.

use std::env;

fn main() {
    println!("cargo::rerun-if-env-changed=Z3_LIBRARY_PATH_OVERRIDE");
    if let Ok(folder) = env::var("Z3_LIBRARY_PATH_OVERRIDE")
        && env::var_os("CARGO_CFG_UNIX").is_some()
    {
        // `-Wl,` would split a path at its commas.
        for argument in ["-Xlinker", "-rpath", "-Xlinker", &folder] {
            println!("cargo::rustc-link-arg={argument}");
        }
    }
}
