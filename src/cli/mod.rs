//! The commands, with their files and the terminal.

mod arguments;
mod charts;
mod check;
mod drive;
mod eval;
mod explain;
mod export;
mod generate;
mod goals;
mod import;
mod load;
mod monitor;
mod output;
mod regressions;
mod report;
mod run;
mod score;
mod serve;
mod simulate;
mod validate;
mod verdicts;
mod verify;

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;

use crate::check::Checker;
use crate::diagnostic::{Diagnostic, counted};
use crate::limits;
use arguments::{Arguments, Command};

/// More would push the first, which matter most, off the screen.
const SHOWN_DIAGNOSTICS: usize = 100;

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
    let arguments = Arguments::parse();
    let status = limits::with_deep_stack(|| {
        let mut checker = Checker::default();
        run(&mut checker, &arguments).unwrap_or_else(|stop| {
            if let Stop::Error(error) = stop {
                print_diagnostics(&checker, &[*error]);
            }
            Status::Wrong
        })
    });
    ExitCode::from(status as u8)
}

fn run(checker: &mut Checker, arguments: &Arguments) -> Outcome {
    let later = |name: &str| {
        Err(Diagnostic::unplaced(format!("`mbtgen {name}` is not supported yet")).into())
    };
    match &arguments.command {
        None => generate::run(checker, &arguments.generate),
        Some(Command::Check(arguments)) => check::run(checker, arguments),
        Some(Command::Eval(arguments)) => eval::run(checker, arguments),
        Some(Command::Simulate(arguments)) => simulate::run(checker, arguments),
        Some(Command::Drive(arguments)) => drive::run(checker, arguments),
        Some(Command::Score(arguments)) => score::run(checker, arguments),
        Some(Command::Explain(arguments)) => explain::run(checker, arguments),
        Some(Command::Run(arguments)) => run::run(checker, arguments),
        Some(Command::Verify(arguments)) => verify::run(checker, arguments),
        Some(Command::Export(arguments)) => export::run(checker, arguments),
        Some(Command::Import(arguments)) => import::run(checker, arguments),
        Some(Command::PrologEngine) => match crate::prolog::engine::serve() {
            Ok(()) => Ok(Status::Well),
            Err(error) => Err(Diagnostic::unplaced(format!("Prolog cannot go on: {error}")).into()),
        },
        Some(Command::Validate(arguments)) => validate::run(checker, arguments),
        Some(Command::Monitor(arguments)) => monitor::run(checker, arguments),
        Some(Command::Init(_)) => later("init"),
    }
}

/// Prints the diagnostics, and stops if any is an error.
fn require_no_errors(checker: &Checker, diagnostics: &[Diagnostic]) -> Outcome<()> {
    print_diagnostics(checker, diagnostics);
    if diagnostics.iter().any(Diagnostic::is_error) { Err(Stop::Reported) } else { Ok(()) }
}

fn print_diagnostics(checker: &Checker, diagnostics: &[Diagnostic]) {
    let mut shown: Vec<_> = diagnostics.iter().collect();
    if shown.len() > SHOWN_DIAGNOSTICS {
        shown.sort_by_key(|diagnostic| !diagnostic.is_error());
    }
    let hidden = shown.split_off(shown.len().min(SHOWN_DIAGNOSTICS));
    // There is nowhere left to report that standard error is closed.
    let mut stream = anstream::stderr().lock();
    for diagnostic in shown {
        let _ = writeln!(stream, "{}\n", diagnostic.render(&checker.sources));
    }
    if !hidden.is_empty() {
        let _ = writeln!(stream, "… and {}", counted(hidden.len(), "more diagnostic"));
    }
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
