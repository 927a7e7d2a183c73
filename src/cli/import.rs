//! `mbtgen import`: the spec of a model in another notation.

use std::path::PathBuf;

use clap::Args;

use super::{Outcome, Status, print, require_no_errors};
use mbtgen_convert::import::{EXTENSIONS, Input};
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_lang::Session;
use mbtgen_lang::{files, syntax};

#[derive(Args)]
pub struct Import {
    /// The model: a .json, .dot or .scxml file
    file: PathBuf,
}

pub fn run(session: &mut Session, Import { file: path }: &Import) -> Outcome {
    let shown = path.display();
    let known = EXTENSIONS.iter().find(|(extension, _)| files::has_extension(path, extension));
    let (_, format) = known.ok_or_else(|| {
        Diagnostic::unplaced(format!("the name of `{shown}` does not tell its format")).help(
            "end it in `.json` for GraphWalker, `.dot` for a Mealy machine, or `.scxml` for SCXML",
        )
    })?;
    let file = files::add_file(session, path)?;
    let text = format.translate(Input { file, source: session.sources.file(file) })?;
    require_well_formed(session, &format!("<the spec of {shown}>"), &text)?;
    print(|out| out.write_all(text.as_bytes()))?;
    Ok(Status::Well)
}

/// Warnings are left for `mbtgen check`, which can point into the saved spec.
fn require_well_formed(session: &mut Session, title: &str, text: &str) -> Outcome<()> {
    let file = session.sources.add(title, title, text);
    let declarations = session.accept(syntax::parse_spec(&session.sources, file));
    session.spec(file, &declarations, &[]);
    let errors = session.take_diagnostics().into_iter().filter(Diagnostic::is_error);
    let errors = errors.map(|error| error.note("this is what the model translates to"));
    require_no_errors(session, &Vec::from_iter(errors))
}
