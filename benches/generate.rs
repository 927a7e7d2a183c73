//! Times the whole command, Rust and JSON included: on the examples' default suites, on a hypothesis in both
//! languages, and on every sub-domain of e-banking up to a length. Arguments are models to import and to cover.

mod support;

use std::fmt::Write;
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

use support::cost_to_generate;

const SPECS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/specs");

fn main() -> io::Result<()> {
    println!("{:48}   tests    steps  median s  peak MB", "");
    for name in ["calculator", "vending", "ebanking"] {
        let spec = std::fs::read_to_string(format!("{SPECS}/{name}.spec"))?;
        measure(&format!("default suite of {name}"), &spec, None, 3)?;
    }
    let ebanking = std::fs::read_to_string(format!("{SPECS}/ebanking.spec"))?;
    let login = "tests login { pattern: loginUserName(name) ; loginPasswd(passwd) }";
    measure("login", &ebanking, Some(("all.hyp", login)), 5)?;
    let login = include_str!("../hypotheses/login.pl");
    measure("login in Prolog", &ebanking, Some(("all.pl", login)), 5)?;
    for length in [8, 10] {
        let hypotheses = format!("tests all {{ regularity: length <= {length} }}");
        measure(
            &format!("e-banking up to length {length}"),
            &ebanking,
            Some(("all.hyp", &hypotheses)),
            5,
        )?;
    }
    let published = std::env::args().skip(1).filter(|argument| !argument.starts_with('-'));
    let mut machines = published.map(|path| imported(&path)).collect::<io::Result<Vec<_>>>()?;
    machines.push(("20 regions".to_owned(), regions(20)));
    for (name, spec) in machines {
        let is_mealy = name.ends_with(".dot");
        for goal in ["transitions", "conformance(0)", "conformance(1)"]
            .into_iter()
            .take(if is_mealy { 3 } else { 1 })
        {
            let hypotheses = format!("tests all {{ cover: {goal} }}");
            measure(&format!("{name}: {goal}"), &spec, Some(("all.hyp", &hypotheses)), 3)?;
        }
    }
    Ok(())
}

/// The file's name and its spec.
fn imported(path: &str) -> io::Result<(String, String)> {
    let output = Command::new(env!("CARGO_BIN_EXE_mbtgen"))
        .args(["import", path])
        .stderr(Stdio::inherit())
        .output()?;
    let name = Path::new(path).file_name().unwrap_or_default().to_string_lossy();
    Ok((name.into_owned(), String::from_utf8_lossy(&output.stdout).into_owned()))
}

/// Each region is a cycle of three states, with an operation of its own.
fn regions(count: usize) -> String {
    let (mut spec, mut chart) = ("system Board {}\n".to_owned(), String::new());
    for region in 0..count {
        _ = writeln!(spec, "operation turn{region}");
        let state = |at: usize| {
            format!("state S{region}_{at} {{ on turn{region} -> S{region}_{} }}", (at + 1) % 3)
        };
        _ = writeln!(chart, "region R{region} {{ {} {} {} }}", state(0), state(1), state(2));
    }
    format!("{spec}statechart Dials {{\n{chart}}}\n")
}

/// Hypotheses are a file's name and its text.
fn measure(
    title: &str,
    spec: &str,
    hypotheses: Option<(&str, &str)>,
    runs: usize,
) -> io::Result<()> {
    let (folder, mut flags) = (tempfile::tempdir()?, Vec::new());
    std::fs::write(folder.path().join("all.spec"), spec)?;
    if let Some((name, text)) = hypotheses {
        std::fs::write(folder.path().join(name), text)?;
        flags = vec!["--hyp", name];
    }
    let costs = (0..runs).map(|run| cost_to_generate(folder.path(), &flags, run));
    let mut costs = costs.collect::<Result<Vec<_>, _>>()?;
    costs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (median, peak) = costs[runs / 2];
    let suite = std::fs::read_to_string(folder.path().join("0/all.json"))?;
    let [tests, steps] = ["\"formula\":", "\"op\":"].map(|key| suite.matches(key).count());
    println!("{title:48} {tests:7} {steps:8} {median:9.2} {peak:8.0}");
    Ok(())
}
