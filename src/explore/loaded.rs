//! Checks the spec and the hypotheses that a generated test holds.

use std::path::Path;

use indexmap::IndexSet;

use crate::Sources;
use mbtgen_core::budget::Budget;
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::interpret::Call;
use mbtgen_core::limits;
use mbtgen_core::model::hypothesis::{Block, Oracle as Rules};
use mbtgen_core::model::{Model, Value};
use mbtgen_core::options::{Bounds, Options};
use mbtgen_lang::Session;
use mbtgen_lang::files::{ReadSpec, check_hypotheses, parse_override};
use mbtgen_walk::bytes;
use mbtgen_walk::gaps::Gaps;
use mbtgen_walk::walker::Walker;

const VERSION: &str = env!("CARGO_PKG_VERSION");

static BUDGET: Budget = Budget::unlimited();

pub struct Loaded {
    pub model: Model,
    pub sources: mbtgen_core::source::Sources,
    /// There is at least one.
    pub blocks: Vec<Block>,
    pub starts: Vec<Vec<Call>>,
    pub ways: Vec<Vec<Call>>,
    pub gaps: Gaps,
    pub numbers: IndexSet<Value>,
}

impl Loaded {
    pub fn new(sources: &Sources) -> Result<Self, String> {
        if sources.version != VERSION {
            return Err(format!(
                "this test is of mbtgen {}, and the crate mbtgen-explore is {VERSION}: use one version of both",
                sources.version
            ));
        }
        let mut session = Session::default();
        let blocks = limits::with_deep_stack(|| checked(&mut session, sources));
        if session.has_errors() {
            let errors = session.take_diagnostics().into_iter().filter(Diagnostic::is_error);
            return Err(errors.map(|error| error.render_plainly(&session.sources)).collect());
        }
        let blocks = blocks
            .unwrap_or_else(|| vec![Block::default_for(&session.model, session.system_span())]);
        let decoded = |digits: &&str| bytes::decode(&session.model, &from_hexadecimal(digits));
        Ok(Self {
            starts: sources.starts.iter().map(decoded).collect(),
            ways: sources.ways.iter().map(decoded).collect(),
            gaps: Gaps::of(&session.model, &blocks[0].oracle),
            numbers: Walker::numbers(&session.model),
            blocks,
            model: session.model,
            sources: session.sources,
        })
    }

    pub fn rules(&self) -> &Rules {
        &self.blocks[0].oracle
    }

    /// Those of `mbtgen run --walk` without flags. Nothing here searches or solves.
    pub fn options(&self, seed: u64) -> Options<'static> {
        Options {
            budget: &BUDGET,
            bounds: Bounds { collection: 4, depth: 32, timers: 8 },
            effort: 0,
            max_tests: 0,
            search: 0,
            max_length: 1_000,
            max_tour: limits::TEST_EVENTS,
            max_steps: 0,
            crowd: 0,
            seed,
            explains: false,
        }
    }

    pub fn write_corpus(&self, folder: &Path) -> std::io::Result<()> {
        std::fs::create_dir_all(folder)?;
        for (place, calls) in self.starts.iter().enumerate() {
            let file = folder.join(format!("solved-{}", place + 1));
            std::fs::write(file, bytes::encode(&self.model, calls))?;
        }
        Ok(())
    }
}

/// There are no blocks without hypotheses. Errors go to the session.
fn checked(session: &mut Session, sources: &Sources) -> Option<Vec<Block>> {
    let open = |path: &Path| match sources.files.iter().find(|(name, _)| Path::new(name) == path) {
        Some((_, text)) => Ok((*text).to_owned()),
        None => Err(Diagnostic::unplaced(format!("the test lacks `{}`", path.display())).into()),
    };
    let root = sources.files.first().map_or("", |(name, _)| name);
    let spec = ReadSpec::new(session, Path::new(root), &open)
        .map_err(|error| session.report(*error))
        .ok()?;
    let overrides =
        Vec::from_iter(sources.settings.iter().filter_map(|text| parse_override(session, text)));
    spec.check(session, &overrides);
    let (name, text) = sources.hypotheses?;
    let file = session.sources.add(name, name, text);
    Some(check_hypotheses(session, file))
}

fn from_hexadecimal(digits: &str) -> Vec<u8> {
    let values = Vec::from_iter(digits.chars().filter_map(|digit| digit.to_digit(16)));
    values.chunks_exact(2).map(|pair| (pair[0] * 16 + pair[1]) as u8).collect()
}
