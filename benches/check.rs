//! Times `mbtgen check` on specs of 1,000 and of 10,000 lines, of several shapes.

use std::process::Command;
use std::time::Instant;

const RUNS: usize = 5;

/// The text of the part with a number, of which a spec has as many as fit.
type Shape = (&'static str, fn(usize) -> String);

const SHAPES: [Shape; 4] = [
    ("classes with objects, invariants and operations", |n| {
        format!(
            "class C{n} {{ key : Integer  total : Integer = 0 }}
             objects {{ o{n} : C{n}(key = {n}) }}
             invariant I{n} for C{n}: total >= 0
             message m{n}(total : Integer)
             def found{n}(wanted : Integer) : C{n} = C{n}.allInstances()->any(key = wanted)
             operation add{n}(wanted : Integer, amount : Integer) {{
               aliases: own = found{n}(wanted)
               pre: own.isDefined() and amount > 0
               post: own.total += amount and ^m{n}(own.total)
             }}\n"
        )
    }),
    ("constants and defs", |n| {
        let before = if n == 0 { "x".to_owned() } else { format!("f{}(x)", n / 2) };
        format!("const K{n} : Integer = {n}\ndef f{n}(x : Integer) : Integer = {before} + K{n}\n")
    }),
    ("a statechart for every five lines", |n| {
        format!(
            "operation toggle{n}
             statechart Lamp{n} {{
               state Off {{ on toggle{n} -> On }}
               state On {{ on toggle{n} -> Off }}
             }}\n"
        )
    }),
    ("an error on each line", |n| format!("query q{n} : Integer = missing{n} + q{n}x\n")),
];

fn main() {
    let folder = tempfile::tempdir().unwrap();
    println!("| spec | 1,000 lines | 10,000 lines |\n| --- | --- | --- |");
    for (name, part) in SHAPES {
        let [small, large] = [1_000, 10_000].map(|lines| {
            let parts = String::from_iter((0..lines / part(0).lines().count()).map(part));
            let path = folder.path().join("x.spec");
            std::fs::write(&path, format!("system S {{}}\n{parts}")).unwrap();
            let mut times = [(); RUNS].map(|()| {
                let start = Instant::now();
                let mut command = Command::new(env!("CARGO_BIN_EXE_mbtgen"));
                let status = command.args(["check", "--spec"]).arg(&path).output().unwrap().status;
                assert_eq!(status.code(), Some(if name.contains("error") { 2 } else { 0 }));
                start.elapsed()
            });
            times.sort();
            times[RUNS / 2].as_secs_f64()
        });
        println!("| {name} | {small:.2} s | {large:.2} s |");
    }
}
