//! `mbtgen export`: the model in another notation.

use super::arguments::Export;
use super::{Outcome, Status, load, print};
use crate::check::Checker;

pub fn run(checker: &mut Checker, arguments: &Export) -> Outcome {
    load::spec(checker, &arguments.spec, &arguments.settings)?;
    load::finish(checker)?;
    let text = arguments.to.write(&checker.model, &checker.sources);
    print(|out| out.write_all(text.as_bytes()))?;
    Ok(Status::Well)
}
