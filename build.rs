//! Tells the linker where Z3 is, and gathers the sources of mbtgen-explore for `mbtgen init`.

use std::path::{Path, PathBuf};
use std::{env, fs};

use toml::{Table, Value};

/// The folders under `src` of mbtgen-explore, and of the crates of this workspace that it needs.
const LIBRARY_CRATES: [&str; 5] = ["explore", "walk", "suite", "lang", "core"];

fn main() {
    find_z3_again();
    gather_library();
}

/// Lets a binary that links a Z3 outside the system's folders find it again when it runs.
fn find_z3_again() {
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

/// A packaged mbtgen lacks these crates, and then `init` takes them from the registry that it came from.
fn gather_library() {
    let mut files = Vec::new();
    if Path::new("src/explore/Cargo.toml").exists() {
        println!("cargo::rerun-if-changed=Cargo.toml");
        let root = read_manifest(Path::new("Cargo.toml"));
        files.push(("rustfmt.toml".to_owned(), "disable_all_formatting = true\n".to_owned()));
        for name in LIBRARY_CRATES {
            let folder = Path::new("src").join(name);
            println!("cargo::rerun-if-changed={}", folder.display());
            let manifest =
                standing_alone(read_manifest(&folder.join("Cargo.toml")), &root["workspace"]);
            files.push((format!("{name}/Cargo.toml"), manifest.to_string()));
            // Users of the library need no Z3, and so no script that seeks it.
            for path in
                sources_under(&folder).into_iter().filter(|path| *path != folder.join("build.rs"))
            {
                let text = fs::read_to_string(&path).expect("a source file is text");
                let parts = Vec::from_iter(path.iter().skip(1).map(|part| part.to_string_lossy()));
                files.push((parts.join("/"), text));
            }
        }
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    fs::write(out.join("library.rs"), format!("&{files:?}"))
        .expect("the output folder is writable");
}

fn read_manifest(path: &Path) -> Table {
    fs::read_to_string(path).expect("a manifest is text").parse().expect("a manifest is TOML")
}

fn sources_under(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).expect("a crate is a folder");
    let mut paths = Vec::from_iter(entries.map(|entry| entry.expect("it can be listed").path()));
    paths.sort();
    let mut sources = Vec::new();
    for path in paths {
        if path.is_dir() {
            sources.extend(sources_under(&path));
        } else if path.extension().is_some_and(|extension| extension == "rs" || extension == "spec")
        {
            sources.push(path);
        }
    }
    sources
}

/// The manifest with what it inherits written out, and without tests.
fn standing_alone(mut manifest: Table, workspace: &Value) -> Table {
    for (section, inherited) in [("package", "package"), ("dependencies", "dependencies")] {
        inherit(manifest.get_mut(section), &workspace[inherited]);
    }
    let targets = manifest.get_mut("target").and_then(Value::as_table_mut);
    for (_, target) in targets.into_iter().flatten() {
        inherit(target.get_mut("dependencies"), &workspace["dependencies"]);
    }
    manifest.remove("dev-dependencies");
    manifest.remove("features");
    manifest["lib"]
        .as_table_mut()
        .expect("it is a library")
        .insert("test".to_owned(), false.into());
    manifest
}

fn inherit(section: Option<&mut Value>, inherited: &Value) {
    for (name, value) in section.and_then(Value::as_table_mut).into_iter().flatten() {
        if value.get("workspace").is_some() {
            *value = inherited[name.as_str()].clone();
        }
        if let Some(Value::String(path)) = value.get_mut("path") {
            *path = path.replacen("src/", "../", 1);
        }
    }
}
