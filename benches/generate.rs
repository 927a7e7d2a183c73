//! Times the whole command, Rust and JSON included: on the default suites, on specs of ever more
//! operations, on a hypothesis in both languages, and on every sub-domain of e-banking up to a length. Arguments are
//! models to import and to cover.

use std::fmt::Write;
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

const SPECS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/specs");
const CLASSES: usize = 10;
const OBJECTS: usize = 1_000;

fn main() -> io::Result<()> {
    println!("{:48}   tests    steps  median s  peak MB", "");
    for name in ["calculator", "vending", "ebanking"] {
        let spec = std::fs::read_to_string(format!("{SPECS}/{name}.spec"))?;
        measure(&format!("default suite of {name}"), &spec, None, 5)?;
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
    for operations in [25, 50, 100] {
        measure(&format!("{operations} operations"), &large_spec(operations), None, 1)?;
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

/// Each class has its objects, a query, and operations that raise, lower or move their levels.
fn large_spec(operations: usize) -> String {
    let mut spec =
        "system Plant { alarms : Integer = 0 }\nmessage outOfRange(by : Integer)\n".to_owned();
    for class in 0..CLASSES {
        _ = writeln!(spec, "class Tank{class} {{ number : Integer  level : Integer = 50 }}");
        _ = writeln!(
            spec,
            "def tank{class}(n : Integer) : Tank{class} = Tank{class}.allInstances()->any(t | t.number = n)"
        );
    }
    spec += "objects {\n";
    for number in 0..OBJECTS {
        _ = writeln!(spec, "  t{number} : Tank{}(number = {number})", number % CLASSES);
    }
    spec += "}\nquery alarmCount : Integer = alarms\n";
    for index in 0..operations - 1 {
        let (own, next, limit) = (index % CLASSES, (index + 1) % CLASSES, 100 + index);
        let head = format!(
            "(n : Integer, amount : Integer) {{ aliases: t = tank{own}(n), u = tank{next}(n + 1), level = t.level
              pre: t.isDefined() and amount > 0"
        );
        _ = match index / CLASSES {
            0 => writeln!(
                spec,
                "query level{index}(n : Integer) : Integer {{ pre: tank{own}(n).isDefined()  post: result = tank{own}(n).level }}"
            ),
            round if round % 3 == 1 => writeln!(
                spec,
                "operation fill{index}{head}  post: if level + amount > {limit} then ^outOfRange(level + amount - {limit}) else t.level += amount endif }}"
            ),
            round if round % 3 == 2 => writeln!(
                spec,
                "operation drain{index}{head}  post: if amount > level then alarms += 1 else t.level -= amount endif }}"
            ),
            _ => writeln!(
                spec,
                "operation pump{index}{head} and u.isDefined()  post: amount <= level implies (t.level -= amount and u.level += amount) }}"
            ),
        };
    }
    spec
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

/// The seconds and the megabytes that it takes.
fn cost_to_generate(folder: &Path, flags: &[&str], run: usize) -> io::Result<(f64, f64)> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_mbtgen"));
    command.args(["--spec", "all.spec", "--out", &run.to_string()]).args(flags);
    let start = Instant::now();
    let peak = peak_megabytes(command.current_dir(folder).stdout(Stdio::null()).spawn()?);
    Ok((start.elapsed().as_secs_f64(), peak))
}

/// Waits for the process, which must succeed.
#[cfg(unix)]
fn peak_megabytes(child: std::process::Child) -> f64 {
    let mut status = -1;
    // SAFETY: `rusage` holds only numbers, and `wait4` writes no more than one, and one status.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::wait4(child.id() as libc::pid_t, &mut status, 0, &mut usage);
        usage
    };
    assert_eq!(status, 0);
    let unit = if cfg!(target_os = "macos") { 1.0 } else { 1024.0 };
    usage.ru_maxrss as f64 * unit / 1e6
}

#[cfg(not(unix))]
fn peak_megabytes(mut child: std::process::Child) -> f64 {
    assert!(child.wait().is_ok_and(|status| status.success()));
    f64::NAN
}
