//! Makes a module of each mutant that compiles, from the lists of cargo-mutants in `$MUTANT_LISTS`.
//! Without that variable there are no mutants, so that clippy needs no cargo-mutants.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde_json::Value;

type Fallible<T> = Result<T, Box<dyn Error>>;

fn main() -> Fallible<()> {
    println!("cargo::rerun-if-env-changed=MUTANT_LISTS");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let mut code = String::new();
    for example in ["ebanking", "vending", "calculator"] {
        code += &modules(example, &out)?;
    }
    Ok(fs::write(out.join("mutants.rs"), code)?)
}

/// A module for each mutant of the example, and a constant that lists them.
fn modules(example: &str, out: &Path) -> Fallible<String> {
    let here = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?);
    let source = read(&here.join(format!("../../../examples/{example}/lib.rs")))?;
    let adapter = here.join(format!("../src/systems/{example}.rs"));
    let (mut modules, mut faults) = (String::new(), String::new());
    for (index, mutant) in listed_mutants(example)?.iter().enumerate() {
        let module = format!("{example}_{index}");
        let file = out.join(&module).with_extension("rs");
        fs::write(&file, mutate(&source, mutant).ok_or("a mutant does not fit its source")?)?;
        if compiles(&file, out)? {
            let name = mutant["name"].as_str().ok_or("a mutant has no name")?;
            let name = name.trim_start_matches("src/");
            modules += &format!(
                "#[allow(warnings)] mod {module} {{
                    #[path = {file:?}] mod {example}_example;
                    #[path = {adapter:?}] pub mod adapter;
                }}\n"
            );
            faults += &format!("({name:?}, {module}::adapter::start),\n");
        }
    }
    let (constant, call) = (example.to_uppercase(), format!("peers::models::{example}::Call"));
    Ok(format!("{modules}pub const {constant}: &[Fault<{call}>] = &[\n{faults}];\n"))
}

fn listed_mutants(example: &str) -> Fallible<Vec<Value>> {
    let Some(folder) = env::var_os("MUTANT_LISTS") else { return Ok(Vec::new()) };
    Ok(serde_json::from_str(&read(&Path::new(&folder).join(example).with_extension("json"))?)?)
}

fn read(file: &Path) -> Fallible<String> {
    println!("cargo::rerun-if-changed={}", file.display());
    Ok(fs::read_to_string(file)?)
}

fn mutate(source: &str, mutant: &Value) -> Option<String> {
    let start = offset(source, &mutant["span"]["start"])?;
    let end = offset(source, &mutant["span"]["end"])?;
    Some([&source[..start], mutant["replacement"].as_str()?, &source[end..]].join(" "))
}

/// Lines and columns count from 1, and columns count characters.
fn offset(source: &str, position: &Value) -> Option<usize> {
    let index = |field| usize::try_from(position.get(field)?.as_u64()?).ok()?.checked_sub(1);
    let line_start: usize = source.split_inclusive('\n').take(index("line")?).map(str::len).sum();
    Some(line_start + source[line_start..].char_indices().nth(index("column")?)?.0)
}

fn compiles(file: &Path, out: &Path) -> Fallible<bool> {
    let mut rustc = Command::new(env::var("RUSTC")?);
    rustc.args(["--edition=2024", "--crate-type=lib", "--emit=metadata", "--out-dir"]);
    Ok(rustc.arg(out).arg(file).output()?.status.success())
}
