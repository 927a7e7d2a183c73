//! Runs Scryer in a process of its own, since it may abort, or take all memory.
//!
//! The child gets a job as one line, and writes each report as one. It ends when its input closes.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use cpu_time::ProcessTime;
use scryer_prolog::{InputStreamConfig, LeafAnswer, MachineBuilder, StreamConfig};
use serde::{Deserialize, Serialize};

use super::Term;
use super::canonical::{self, Unread};
use mbtgen_core::limits;

/// The hidden command that makes mbtgen the child.
pub const COMMAND: &str = "prolog-engine";
const PROGRAM: &str = concat!(
    include_str!("main.pl"),
    include_str!("allowed.pl"),
    include_str!("sandbox.pl"),
    include_str!("library.pl"),
);
/// Scryer's own top level takes as long to load as all the rest.
const TOP_LEVEL: &str = ":- module('$toplevel', []).";
const GLANCE: Duration = Duration::from_millis(10);

#[derive(Serialize, Deserialize)]
pub struct Job {
    /// The terms that `main.pl` reads.
    pub terms: String,
    pub seconds: u64,
}

pub struct Engine {
    child: Child,
    output: io::Take<BufReader<ChildStdout>>,
}

impl Engine {
    pub fn start(job: &Job) -> io::Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        let mut child =
            command.arg(COMMAND).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let output = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let mut engine = Self { child, output: BufReader::new(output).take(limits::SUITE_BYTES) };
        let line = serde_json::to_string(job)? + "\n";
        engine.child.stdin.iter_mut().try_for_each(|input| input.write_all(line.as_bytes()))?;
        Ok(engine)
    }

    /// If there is none, the child has died, and this says how.
    pub fn report(&mut self) -> Result<Term, String> {
        let mut line = Vec::new();
        while self.output.read_until(b'\n', &mut line).map_err(|error| error.to_string())? > 0 {
            match canonical::read(&String::from_utf8_lossy(&line)) {
                Ok(report) if line.ends_with(b"\n") => return Ok(report),
                Err(Unread::TooDeep) => return Ok(stopped("depth")),
                // The child gave up in the middle of a line, and the next says why.
                _ => line.clear(),
            }
        }
        if self.output.limit() == 0 {
            return Ok(stopped("size"));
        }
        self.child.stdin = None;
        Err(self.child.wait().map_or_else(|error| error.to_string(), |how| how.to_string()))
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        _ = (self.child.kill(), self.child.wait());
    }
}

pub fn machine(streams: StreamConfig) -> scryer_prolog::Machine {
    MachineBuilder::new().with_streams(streams).with_toplevel(TOP_LEVEL).build()
}

/// The child's whole work.
pub fn serve() -> io::Result<()> {
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    let Job { terms, seconds } = serde_json::from_str(&line)?;
    std::panic::set_hook(Box::new(|panic| {
        give_up(&format!("crash {}", panic.payload_as_str().unwrap_or_default()))
    }));
    std::thread::Builder::new().spawn(|| {
        _ = io::stdin().read(&mut [0]);
        std::process::exit(0)
    })?;
    std::thread::Builder::new().spawn(move || watch(Duration::from_secs(seconds)))?;
    let streams = StreamConfig::stdio().with_user_input(InputStreamConfig::string(terms));
    let mut machine = machine(streams);
    machine.load_module_string("mbtgen", PROGRAM);
    match machine.run_query("serve.").next() {
        Some(Ok(LeafAnswer::Exception(ball)) | Err(ball)) => give_up(&format!("crash {ball:?}")),
        _ => Ok(()),
    }
}

/// One step of arithmetic may take any time and memory, and counts as one inference. The time is the
/// processor's, which a busy machine does not add to.
fn watch(most: Duration) {
    let start = ProcessTime::now();
    loop {
        std::thread::sleep(GLANCE);
        if memory_stats::memory_stats().is_some_and(|used| used.physical_mem > limits::PROLOG_BYTES)
        {
            give_up("memory");
        } else if start.elapsed() > most {
            give_up("time");
        }
    }
}

fn give_up(why: &str) -> ! {
    _ = writeln!(io::stdout(), "(\n{}", stopped(why));
    std::process::exit(0)
}

fn stopped(why: &str) -> Term {
    Term::new("stopped", [Term::atom(why)])
}
