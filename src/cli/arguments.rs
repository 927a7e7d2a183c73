//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, value_parser};

use mbtgen_core::budget::{Budget, USUAL_UNITS, WORK_PER_UNIT};
use mbtgen_core::options::{Bounds, Options};
use mbtgen_emit::Format;

const USUAL_EFFORT: u32 = 2_000;
const USUAL_SEARCH: u32 = 2_000;

/// Generates tests from a spec of what a system must do, and from test hypotheses.
#[derive(Parser)]
#[command(
    version,
    arg_required_else_help = true,
    args_conflicts_with_subcommands = true,
    subcommand_negates_reqs = true
)]
#[command(after_help = "\
Examples:
  mbtgen init wallet
  mbtgen --spec wallet.spec --out tests
  mbtgen --spec wallet.spec --hyp wallet.hyp --emit pytest,html

`mbtgen help` also prints a reference of the spec and hypothesis languages.

Exit status: 0 all is well; 1 a test or a claim failed, or files are stale; 2 the command, the spec or the hypotheses are wrong; 3 something is undecided, untested or inconclusive.")]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// How errors and warnings are written to standard error
    #[arg(
        long,
        global = true,
        value_name = "FORMAT",
        default_value = "human",
        display_order = 900
    )]
    pub message_format: super::messages::Format,
    #[command(flatten)]
    pub generate: Generate,
}

macro_rules! examples {
    ($($line:literal),+) => { concat!("Examples:", $("\n  mbtgen ", $line),+) };
}

#[derive(Subcommand)]
pub enum Command {
    /// Make a small project whose tests pass, or add one's missing parts to a folder
    #[command(after_help = examples!("init wallet", "init . --lang python"))]
    Init(super::init::Init),
    /// Test a system through its driver
    #[command(after_help = examples!(
        "run --spec wallet.spec --driver 'python3 tests/driver_wallet.py' --html run.html",
        "run --spec wallet.spec --driver 'python3 tests/driver_wallet.py' --walk 1000"
    ))]
    Run(Box<Run>),
    /// Report errors and warnings without generating
    #[command(after_help = examples!("check --spec wallet.spec --hyp wallet.hyp"))]
    Check(Check),
    /// Call operations on the model at a prompt, and save the calls as a test
    #[command(after_help = examples!("step --spec wallet.spec"))]
    Step(Simulate),
    /// Print the value of an OCL expression in the initial state
    #[command(after_help = examples!("eval 'Sequence{1..4}->sum()'", "eval --spec wallet.spec 'funds + 1'"))]
    Eval(Eval),
    /// Act as the system: answer the driver protocol on standard input and output
    #[command(after_help = examples!("run --spec wallet.spec --driver 'mbtgen simulate --spec wallet.spec'"))]
    Simulate(Simulate),
    /// Act as a driver, by a file that maps operations to HTTP requests or to commands
    #[command(after_help = examples!("drive stock.toml --spec stock.spec"))]
    Drive(super::drive::Drive),
    /// Report the goals that a suite meets, and show the mutants that survive it
    #[command(after_help = examples!("score --spec wallet.spec --hyp wallet.hyp"))]
    Score(Score),
    /// Say why a goal has no test, or why a test exists
    #[command(after_help = examples!("explain --spec wallet.spec", "explain --spec wallet.spec mutants"))]
    Explain(Explain),
    /// Decide the spec's invariants, properties and assertions, and analyse its statecharts
    #[command(after_help = examples!("verify --spec wallet.spec"))]
    Verify(Verify),
    /// Print scenarios that show what an assertion means, or one that tells two apart
    #[command(after_help = examples!("validate --spec circuit_breaker.spec"))]
    Validate(super::validate::Validate),
    /// Judge a recorded trace against the model and the assertions
    #[command(after_help = examples!("monitor --spec wallet.spec trace.jsonl"))]
    Monitor(super::monitor::Monitor),
    /// Print the model in another notation
    #[command(after_help = examples!("export --spec wallet.spec --to mermaid"))]
    Export(Export),
    /// Make the spec of an OpenAPI document, or of a model in Mermaid, SCXML, DOT or GraphWalker's JSON
    #[command(after_help = examples!("import machine.dot > machine.spec"))]
    Import(super::import::Import),
    /// Serve an editor over the Language Server Protocol, on standard input and output
    Lsp {
        /// Some editors always pass this
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Print a shell's script for completing commands and flags
    #[command(after_help = examples!("completions bash > mbtgen.bash"))]
    Completions { shell: clap_complete::Shell },
    #[cfg(feature = "prolog")]
    #[command(hide = true, name = mbtgen_prolog::engine::COMMAND)]
    PrologEngine,
}

#[derive(Args)]
pub struct Generate {
    /// The spec
    #[arg(long, value_name = "FILE", required = true)]
    pub spec: Option<PathBuf>,
    /// The hypotheses, a .hyp or .pl file whose stem names the output files; without them, a short suite meets all goals
    #[arg(long, value_name = "FILE")]
    pub hyp: Option<PathBuf>,
    #[command(flatten)]
    pub settings: Settings,
    /// What to write
    #[arg(long, value_name = "FORMATS", value_delimiter = ',', default_value = "rust,json")]
    pub emit: Vec<Format>,
    /// Where to write it
    #[arg(long, value_name = "DIR", default_value = "generated-tests")]
    pub out: PathBuf,
    /// A folder of templates that replace the built-in ones of the same name
    #[arg(long, value_name = "DIR")]
    pub templates: Option<PathBuf>,
    /// Print each test's events and path condition, and write nothing
    #[arg(long, conflicts_with = "check")]
    pub list: bool,
    /// Write nothing, and exit 1 if the files on disk are stale
    #[arg(long)]
    pub check: bool,
    /// Exit 3 if a goal is unreached
    #[arg(long)]
    pub strict: bool,
    #[command(flatten)]
    pub limits: Limits,
}

#[derive(Args)]
pub struct Run {
    /// The spec
    #[arg(long, value_name = "FILE", required_unless_present = "suite")]
    pub spec: Option<PathBuf>,
    /// The hypotheses; without them, the default suite is run
    #[arg(long, value_name = "FILE", requires = "spec")]
    pub hyp: Option<PathBuf>,
    /// Run this saved JSON suite; with its spec too, failures are shrunk
    #[arg(long, value_name = "FILE", conflicts_with = "hyp")]
    pub suite: Option<PathBuf>,
    /// A shell command that speaks the driver protocol, or a .toml file that maps operations to HTTP or a command line
    #[arg(long, value_name = "CMD")]
    pub driver: OsString,
    /// In place of a suite, run so many steps that are chosen on line
    #[arg(long, value_name = "N", conflicts_with_all = ["suite", "filter"], value_parser = value_parser!(u32).range(1..))]
    pub walk: Option<u32>,
    /// Let so many clients of a walk call at once, now and then
    #[arg(long, value_name = "K", default_value_t = 1, requires = "walk", value_parser = value_parser!(u8).range(1..=16))]
    pub clients: u8,
    /// Repeat each race until its calls have overlapped so often
    #[arg(long, value_name = "N", default_value_t = 10, conflicts_with = "walk", value_parser = value_parser!(u16).range(1..))]
    pub tries: u16,
    #[command(flatten)]
    pub settings: Settings,
    /// Write a JSON report
    #[arg(long, value_name = "FILE")]
    pub json: Option<PathBuf>,
    /// Write a JUnit XML report
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Write a page with the verdicts, the tests and what they cover
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Add each shrunk failure to this .hyp file, as a `tests` block
    #[arg(long, value_name = "FILE", requires = "spec")]
    pub save: Option<PathBuf>,
    /// A TOML file of known differences, which are reported apart and do not fail the run
    #[arg(long, value_name = "FILE")]
    pub known: Option<PathBuf>,
    /// Add each cause of a failure to the file of `--known`, with this note
    #[arg(long, value_name = "NOTE", requires = "known", value_parser = note)]
    pub accept: Option<String>,
    /// Run so many drivers at once; each finds its number, from 0, in MBTGEN_JOB
    #[arg(long, short, value_name = "N", default_value_t = 1, value_parser = value_parser!(u16).range(1..=256))]
    pub jobs: u16,
    /// Run only the K-th of every N tests
    #[arg(long, value_name = "K/N", value_parser = shard)]
    pub shard: Option<Shard>,
    /// Run only the tests whose names hold this text; it may be given several times
    #[arg(long, value_name = "TEXT")]
    pub filter: Vec<String>,
    /// Run a test again, so many times at most, when legal choices of the system keep it from its end
    #[arg(long, value_name = "N", default_value_t = 7)]
    pub retries: u8,
    /// Exit 3 if the suite leaves a goal unreached
    #[arg(long, conflicts_with = "walk")]
    pub strict: bool,
    /// Stop at the first failure
    #[arg(long)]
    pub fail_fast: bool,
    /// Show failures as they were found
    #[arg(long)]
    pub no_shrink: bool,
    /// How long a step may take, as in 500ms or 2min [default: the oracle's timeout]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub timeout: Option<Duration>,
    /// How long a new driver may take to its first reset [default: the timeout, and at least 5s]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub start_timeout: Option<Duration>,
    #[command(flatten)]
    pub limits: Limits,
}

#[derive(Clone, Copy)]
pub struct Shard {
    /// Counted from 1.
    pub place: usize,
    pub count: usize,
}

#[derive(Args)]
pub struct Check {
    /// The spec
    #[arg(long, value_name = "FILE")]
    pub spec: PathBuf,
    /// The hypotheses, along which to seek faults of the spec
    #[arg(long, value_name = "FILE")]
    pub hyp: Option<PathBuf>,
    #[command(flatten)]
    pub settings: Settings,
    #[command(flatten)]
    pub limits: Limits,
}

#[derive(Args)]
pub struct Eval {
    /// The spec whose names the expression may use
    #[arg(long, value_name = "FILE")]
    pub spec: Option<PathBuf>,
    #[command(flatten)]
    pub settings: Settings,
    /// Print a JSON value
    #[arg(long)]
    pub json: bool,
    #[arg(allow_hyphen_values = true)]
    pub expression: String,
}

#[derive(Args)]
pub struct Simulate {
    /// The spec
    #[arg(long, value_name = "FILE")]
    pub spec: PathBuf,
    #[command(flatten)]
    pub settings: Settings,
    #[command(flatten)]
    pub limits: Limits,
}

#[derive(Args)]
pub struct Score {
    /// The spec
    #[arg(long, value_name = "FILE")]
    pub spec: PathBuf,
    /// Score the tests that these hypotheses yield
    #[arg(long, value_name = "FILE")]
    pub hyp: Option<PathBuf>,
    /// Score the tests of this JSON suite
    #[arg(long, value_name = "FILE", conflicts_with = "hyp")]
    pub suite: Option<PathBuf>,
    #[command(flatten)]
    pub settings: Settings,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// Exit 3 unless each goal is covered or infeasible
    #[arg(long)]
    pub strict: bool,
    #[command(flatten)]
    pub limits: Limits,
}

#[derive(Args)]
pub struct Explain {
    /// The spec
    #[arg(long, value_name = "FILE")]
    pub spec: PathBuf,
    /// The hypotheses
    #[arg(long, value_name = "FILE")]
    pub hyp: Option<PathBuf>,
    #[command(flatten)]
    pub settings: Settings,
    /// A test's name; or a line of the spec, a kind or status of goals, or some words of a goal [default: the goals without a test]
    pub subject: Option<String>,
    #[command(flatten)]
    pub limits: Limits,
}

#[derive(Args)]
pub struct Export {
    /// The spec
    #[arg(long, value_name = "FILE")]
    pub spec: PathBuf,
    /// The notation
    #[arg(long, value_name = "NOTATION")]
    pub to: crate::cli::arguments::Notation,
    /// Draw only this statechart, `net` or `classes`; Mermaid then comes without Markdown
    #[arg(long, value_name = "NAME")]
    pub only: Option<String>,
    #[command(flatten)]
    pub settings: Settings,
    #[command(flatten)]
    pub limits: Limits,
}

#[derive(Args)]
pub struct Verify {
    /// The spec
    #[arg(long, value_name = "FILE")]
    pub spec: PathBuf,
    /// Write a JSON report
    #[arg(long, value_name = "FILE")]
    pub json: Option<PathBuf>,
    /// Add the witness of each property and assertion to this .hyp file, as a `tests` block
    #[arg(long, value_name = "FILE")]
    pub save: Option<PathBuf>,
    /// The longest sequences that the solver goes through, where there is no proof
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = value_parser!(u16).range(..=1_000))]
    pub depth: u16,
    #[command(flatten)]
    pub settings: Settings,
    #[command(flatten)]
    pub limits: Limits,
}

#[derive(Args)]
pub struct Settings {
    /// Give a constant of the spec another value
    #[arg(long, value_name = "NAME=EXPR")]
    pub set: Vec<String>,
    /// Starts the search for goals, a walk, or what `simulate` and `step` pick
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
}

#[derive(Args)]
#[command(next_help_heading = "Bounds")]
pub struct Limits {
    /// The work for each block of hypotheses. A unit takes one core about a second [default: 10, and 30 for `verify`; more with a larger `--search` or `--effort`]
    #[arg(long = "budget", value_name = "N", value_parser = value_parser!(u32).range(1..=1_000_000))]
    budget_units: Option<u32>,
    /// Stop with an error past so many tests
    #[arg(long, value_name = "N", default_value_t = 100_000, value_parser = value_parser!(u32).range(1..))]
    max_tests: u32,
    /// The most elements of a collection that is an input
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = value_parser!(u16).range(..=1_000))]
    max_collection: u16,
    /// How deep a recursion, or how long a range, may be where it depends on inputs
    #[arg(long, value_name = "N", default_value_t = 32, value_parser = value_parser!(u16).range(1..=1_000))]
    max_depth: u16,
    /// The most timers that one `elapse` fires, unless the pattern gives its length
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = value_parser!(u16).range(1..=1_000))]
    max_timers: u16,
    /// The solver's work on one question, in thousands of Z3's resource units
    #[arg(long, value_name = "N", default_value_t = USUAL_EFFORT, value_parser = value_parser!(u32).range(1..=4_000_000))]
    effort: u32,
    /// The steps that the search tries for a goal without coming nearer to it
    #[arg(long, value_name = "N", default_value_t = USUAL_SEARCH, value_parser = value_parser!(u32).range(1..=100_000_000))]
    search: u32,
    /// The most steps of a test under `cover`, unless `regularity` bounds its length [default: 1000, and 25000 for a tour or a loop]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=25_000))]
    max_length: Option<u16>,
    /// The steps that a block with `cover` may have. The directed tests always stay, and the others are trimmed
    #[arg(long, value_name = "N", default_value_t = 3_000)]
    max_steps: u32,
    /// The elements that some tests of the default suite fill each collection with; 0 for no such tests
    #[arg(long, value_name = "N", default_value_t = 7, value_parser = value_parser!(u8).range(..=100))]
    crowd: u8,
    /// The inferences that hypotheses in Prolog may take
    #[arg(long, value_name = "N", default_value_t = 5_000_000, value_parser = value_parser!(u64).range(1..=1_000_000_000_000))]
    pub max_inferences: u64,
    /// Print where the work went, by phase, and the tries and wins of each move of the search
    #[arg(long)]
    pub stats: bool,
    #[arg(skip)]
    budget: OnceLock<Budget>,
}

/// What a command without flags has.
pub fn defaults() -> (Settings, Limits) {
    let Generate { settings, limits, .. } = Arguments::parse_from(["mbtgen", "--spec=."]).generate;
    (settings, limits)
}

impl Arguments {
    /// There are none for a command that searches nothing.
    pub fn limits(&self) -> Option<&Limits> {
        Some(match &self.command {
            None => &self.generate.limits,
            Some(Command::Run(arguments)) => &arguments.limits,
            Some(Command::Check(arguments)) => &arguments.limits,
            Some(Command::Step(arguments) | Command::Simulate(arguments)) => &arguments.limits,
            Some(Command::Score(arguments)) => &arguments.limits,
            Some(Command::Explain(arguments)) => &arguments.limits,
            Some(Command::Verify(arguments)) => &arguments.limits,
            Some(Command::Monitor(arguments)) => &arguments.limits,
            Some(Command::Export(arguments)) => &arguments.limits,
            Some(_) => return None,
        })
    }
}

impl Limits {
    pub fn budget(&self) -> &Budget {
        self.budget_or(USUAL_UNITS)
    }

    /// The first call settles the budget. Without the flag, it grows with those that ask for more work.
    pub fn budget_or(&self, usual_units: u64) -> &Budget {
        self.budget.get_or_init(|| {
            let factor = (self.search / USUAL_SEARCH).max(self.effort / USUAL_EFFORT).max(1);
            let units = self.budget_units.map_or(usual_units * u64::from(factor), u64::from);
            Budget::of(units * WORK_PER_UNIT)
        })
    }

    pub fn options(&self, settings: &Settings) -> Options<'_> {
        let bounds = Bounds {
            collection: self.max_collection.into(),
            depth: self.max_depth.into(),
            timers: self.max_timers.into(),
        };
        Options {
            budget: self.budget(),
            bounds,
            effort: self.effort,
            max_tests: self.max_tests as usize,
            search: self.search as usize,
            max_length: self.max_length.map_or(1_000, usize::from),
            max_tour: self.max_length.map_or(mbtgen_core::limits::TEST_EVENTS, usize::from),
            max_steps: self.max_steps as usize,
            crowd: self.crowd.into(),
            seed: settings.seed,
            explains: false,
        }
    }
}

fn note(text: &str) -> Result<String, &'static str> {
    Some(text.trim().to_owned())
        .filter(|text| !text.is_empty())
        .ok_or("say why the differences are accepted")
}

fn shard(text: &str) -> Result<Shard, &'static str> {
    let number = |part: &str| part.parse::<u32>().ok().map(|number| number as usize);
    let parts = text.split_once('/').and_then(|(place, count)| number(place).zip(number(count)));
    let parts = parts.filter(|(place, count)| (1..=*count).contains(place));
    parts
        .map(|(place, count)| Shard { place, count })
        .ok_or("write it like 2/5, with K from 1 to N")
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let (digits, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let milliseconds =
        digits.parse::<u64>().ok().zip(mbtgen_core::lexer::unit_in_milliseconds(unit));
    let milliseconds = milliseconds.and_then(|(count, unit)| count.checked_mul(unit));
    let fitting = milliseconds.filter(|ms| (1..=mbtgen_core::limits::TIMEOUT_MS).contains(ms));
    fitting
        .map(Duration::from_millis)
        .ok_or("write a whole number and ms, s, min, h or d, up to 7d")
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Notation {
    /// A stand-alone ISO Prolog program with initial/1, step/4 and valid/2
    Prolog,
    /// A Graphviz graph of the classes and the statecharts
    Dot,
    /// Markdown with a Mermaid diagram of the classes, and one of each statechart
    Mermaid,
}
