//! Generates mbtgen's suites, and checks that both tools pass on the correct systems.

use std::path::Path;

use peers::models::{self, Model};
use peers::replay::{Endless, Start, Tests};
use peers::suite::{Fallible, Suites};
use peers::{random, systems};

fn main() -> Fallible<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [mbtgen, folder, seeds] = &arguments[..] else {
        return Err("usage: prepare MBTGEN FOLDER SEEDS".into());
    };
    let mbtgen = Path::new(mbtgen);
    let suites = Suites { folder: folder.into(), seeds: seeds.parse()? };
    prepare::<models::ebanking::Bank>(mbtgen, &suites, systems::ebanking::start)?;
    prepare::<models::vending::Machine>(mbtgen, &suites, systems::vending::start)?;
    prepare::<models::calculator::Calculator>(mbtgen, &suites, systems::calculator::start)
}

fn prepare<M: Model>(mbtgen: &Path, suites: &Suites, correct: Start<M::Call>) -> Fallible<()> {
    eprintln!("checking both tools on the correct {}", M::NAME);
    suites.generate::<M>(mbtgen)?;
    must_pass::<M>("mbtgen", suites.read::<M>()?, correct)?;
    must_pass::<M>("proptest", random::runs::<M>(), correct)
}

fn must_pass<M: Model>(
    tool: &str,
    runs: impl IntoIterator<Item = Tests<M::Call>>,
    correct: Start<M::Call>,
) -> Fallible<()> {
    for (seed, tests) in runs.into_iter().enumerate() {
        let name = M::NAME;
        let verdict = tests.first_failure(correct).map_err(|Endless| format!("{name} hangs"))?;
        if let Some(step) = verdict {
            return Err(format!("{tool} fails the correct {name}: seed {seed}, step {step}").into());
        }
    }
    Ok(())
}
