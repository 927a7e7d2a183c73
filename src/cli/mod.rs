//! The commands, with their files and the terminal.

mod arguments;
mod charts;
mod check;
mod drive;
mod eval;
mod explain;
mod explorer;
mod export;
mod generate;
mod goals;
mod heartbeat;
mod import;
mod init;
mod known;
mod load;
mod manifest;
mod messages;
mod monitor;
mod origins;
mod output;
mod page;
mod prolog;
mod regressions;
mod report;
mod reports;
mod run;
mod score;
mod serve;
mod simulate;
mod stats;
mod step;
mod validate;
mod verdicts;
mod verify;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use arguments::{Arguments, Command};
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::limits;
use mbtgen_lang::Session;
use messages::print_diagnostics;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Well = 0,
    Failed = 1,
    Wrong = 2,
    Inconclusive = 3,
}

/// Why a command stopped early.
enum Stop {
    Error(Box<Diagnostic>),
    /// The errors have been printed.
    Reported,
}

type Outcome<T = Status> = Result<T, Stop>;

pub fn main() -> ExitCode {
    if std::env::args_os().skip(1).eq(["help"]) {
        let usage = Arguments::command().render_help();
        // A reader that stops early, as `head` does, is no error.
        _ = write!(std::io::stdout(), "{usage}\n{}", include_str!("../../docs/reference.md"));
        return ExitCode::SUCCESS;
    }
    let arguments = Arguments::parse();
    messages::choose(arguments.message_format);
    let status = limits::with_deep_stack(|| {
        let mut session = Session::default();
        let outcome = run(&mut session, &arguments);
        status_of(&session, outcome)
    });
    if let Some(limits) = arguments.limits().filter(|limits| limits.stats) {
        _ = std::io::stderr().write_all(stats::tables(limits.budget()).as_bytes());
    }
    ExitCode::from(status as u8)
}

/// Prints the error that a command has stopped for.
fn status_of(session: &Session, outcome: Outcome) -> Status {
    outcome.unwrap_or_else(|stop| {
        if let Stop::Error(error) = stop {
            print_diagnostics(session, &[*error]);
        }
        Status::Wrong
    })
}

fn run(session: &mut Session, arguments: &Arguments) -> Outcome {
    match &arguments.command {
        None => generate::run(session, &arguments.generate),
        Some(Command::Check(arguments)) => check::run(session, arguments),
        Some(Command::Eval(arguments)) => eval::run(session, arguments),
        Some(Command::Simulate(arguments)) => simulate::run(session, arguments),
        Some(Command::Drive(arguments)) => drive::run(session, arguments),
        Some(Command::Score(arguments)) => score::run(session, arguments),
        Some(Command::Explain(arguments)) => explain::run(session, arguments),
        Some(Command::Run(arguments)) => run::run(session, arguments),
        Some(Command::Verify(arguments)) => verify::run(session, arguments),
        Some(Command::Export(arguments)) => export::run(session, arguments),
        Some(Command::Import(arguments)) => import::run(session, arguments),
        #[cfg(feature = "prolog")]
        Some(Command::PrologEngine) => match mbtgen_prolog::engine::serve() {
            Ok(()) => Ok(Status::Well),
            Err(error) => Err(Diagnostic::unplaced(format!("Prolog cannot go on: {error}")).into()),
        },
        Some(Command::Validate(arguments)) => validate::run(session, arguments),
        Some(Command::Monitor(arguments)) => monitor::run(session, arguments),
        Some(Command::Init(arguments)) => init::run(session, arguments),
        Some(Command::Step(arguments)) => step::run(session, arguments),
        Some(Command::Lsp { stdio: _ }) => match crate::lsp::serve() {
            Ok(true) => Ok(Status::Well),
            Ok(false) => Ok(Status::Failed),
            Err(why) => {
                Err(Diagnostic::unplaced(format!("the editor broke the protocol: {why}")).into())
            }
        },
        Some(Command::Completions { shell }) => completions(*shell),
    }
}

fn completions(shell: clap_complete::Shell) -> Outcome {
    // The generator panics on a closed pipe, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "mbtgen", &mut script);
    print(|out| out.write_all(&script)).map(|()| Status::Well)
}

/// Prints the diagnostics, and stops if any is an error.
fn require_no_errors(session: &Session, diagnostics: &[Diagnostic]) -> Outcome<()> {
    print_diagnostics(session, diagnostics);
    if diagnostics.iter().any(Diagnostic::is_error) { Err(Stop::Reported) } else { Ok(()) }
}

/// Writes to standard output. A reader that has seen enough, as `head` has, is no error.
fn print(write: impl FnOnce(&mut dyn Write) -> std::io::Result<()>) -> Outcome<()> {
    let mut stream = std::io::BufWriter::new(std::io::stdout().lock());
    match write(&mut stream).and_then(|()| stream.flush()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(Diagnostic::unplaced(format!("cannot write to standard output: {error}")).into())
        }
        _ => Ok(()),
    }
}

impl Status {
    fn inconclusive_if(falls_short: bool) -> Self {
        if falls_short { Self::Inconclusive } else { Self::Well }
    }
}

impl From<Diagnostic> for Stop {
    fn from(error: Diagnostic) -> Self {
        Self::Error(error.into())
    }
}

impl From<Box<Diagnostic>> for Stop {
    fn from(error: Box<Diagnostic>) -> Self {
        Self::Error(error)
    }
}
