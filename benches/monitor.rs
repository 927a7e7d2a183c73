//! Times `mbtgen monitor` on long traces in files, and takes its peak memory.

use std::io::{self, BufWriter, Write};
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::{Value, json};

const MBTGEN: &str = env!("CARGO_BIN_EXE_mbtgen");
const BREAKER: &str = include_str!("../specs/circuit_breaker.spec");
const REQUESTS: &str = "system Server {}
operation request(id : Integer)
operation response(id : Integer)
assertion Reply: whenever request(id) then response(id) within 30s";
const RATE: &str = "assertion Rate: at most 20 of request within 10ms";
const COUNTER: &str = "system Counter { n : Integer = 0 }
operation add : Integer { post: n = n@pre + 1 and result = n }";
const CLIENTS: usize = 10;
const RUNS: usize = 3;
/// So many requests are open at any time.
const OPEN: usize = 1_000;

type Lines = fn(usize) -> Box<dyn Iterator<Item = Value>>;

fn main() -> io::Result<()> {
    println!("{:16}     lines    lines/s  peak MiB", "");
    let limited = format!("{REQUESTS}\n{RATE}");
    let cases: [(_, _, Lines); 4] = [
        ("circuit breaker", BREAKER, outages),
        ("requests", REQUESTS, requests),
        ("with a rate", &limited, requests),
        ("ten clients", COUNTER, overlapping),
    ];
    for (name, spec, lines) in cases {
        for count in [200_000, 2_000_000] {
            let folder = tempfile::tempdir()?;
            std::fs::write(folder.path().join("x.spec"), spec)?;
            let mut trace = BufWriter::new(std::fs::File::create(folder.path().join("trace"))?);
            lines(count).try_for_each(|line| writeln!(trace, "{line}"))?;
            trace.flush()?;
            let mut runs =
                (0..RUNS).map(|_| judge(folder.path())).collect::<Result<Vec<_>, _>>()?;
            runs.sort_by(|a, b| a.0.total_cmp(&b.0));
            let (seconds, peak) = runs[RUNS / 2];
            println!("{name:16} {count:9} {:10.0} {peak:9}", count as f64 / seconds);
        }
    }
    Ok(())
}

/// The seconds, and the peak memory in MiB where the system tells it.
fn judge(folder: &std::path::Path) -> io::Result<(f64, u64)> {
    let (start, mut peak) = (Instant::now(), 0);
    let mut command = Command::new(MBTGEN);
    let mut child = command
        .args(["monitor", "--spec", "x.spec", "trace"])
        .current_dir(folder)
        .stdout(Stdio::null())
        .spawn()?;
    while child.try_wait()?.is_none() {
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let own = status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse().ok());
        peak = own.unwrap_or(peak);
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    // A deadline may be open at the end.
    assert!(matches!(child.wait()?.code(), Some(0 | 3)));
    Ok((start.elapsed().as_secs_f64(), peak / 1_024))
}

/// Ten good calls, an outage and a recovery, again and again.
fn outages(count: usize) -> Box<dyn Iterator<Item = Value>> {
    let admit = |id: u32, result: bool| json!({"op": "admit", "args": {"id": id}, "saw": {"result": result}});
    let report = |id: u32, status: u16, messages: Value| json!({"op": "report", "args": {"id": id, "status": status}, "saw": {"messages": messages}});
    let elapse = |ms: u32, messages: Value| json!({"op": "elapse", "args": {"ms": ms}, "saw": {"messages": messages}});
    let good =
        (0..10).flat_map(|id| [admit(id, true), elapse(20, json!([])), report(id, 200, json!([]))]);
    let round = Vec::from_iter(good.chain([
        report(1, 500, json!([])),
        report(2, 503, json!([])),
        report(3, 429, json!([{"name": "opened", "args": {"cooldown": 10_000}}])),
        admit(4, false),
        elapse(12_000, json!([{"name": "halfOpened"}])),
        admit(5, true),
        report(5, 200, json!([])),
        admit(6, true),
        report(6, 200, json!([{"name": "recovered", "args": {"rejected": 1}}])),
    ]));
    Box::new(round.into_iter().cycle().take(count))
}

/// The calls of each round all overlap, and take effect in another order than they begin or return.
fn overlapping(count: usize) -> Box<dyn Iterator<Item = Value>> {
    Box::new((0..count).map(|line| {
        let (round, client) = (line / (2 * CLIENTS), line % CLIENTS);
        if line % (2 * CLIENTS) < CLIENTS {
            return json!({"call": client, "op": "add"});
        }
        json!({"return": client, "saw": {"result": round * CLIENTS + (client * 7 + 3) % CLIENTS + 1}})
    }))
}

fn requests(count: usize) -> Box<dyn Iterator<Item = Value>> {
    Box::new((0..count).map(|at| {
        let (op, id) = if at % 2 == 0 { ("request", at / 2 + OPEN) } else { ("response", at / 2) };
        json!({"at": at, "op": op, "args": {"id": id}, "saw": {}})
    }))
}
