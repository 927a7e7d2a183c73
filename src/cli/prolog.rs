//! What the command line needs of Prolog, which a build may leave out.

use mbtgen_core::model::hypothesis::Block;
use mbtgen_core::source::FileId;
use mbtgen_lang::Session;

use super::Outcome;

#[cfg(feature = "prolog")]
pub fn hypotheses(
    session: &mut Session,
    file: FileId,
    stem: &str,
    max_inferences: u64,
) -> Outcome<Vec<Block>> {
    Ok(mbtgen_prolog::hypotheses(session, file, stem, max_inferences))
}

#[cfg(feature = "prolog")]
pub fn program(session: &Session) -> Outcome<String> {
    Ok(mbtgen_prolog::export::program(&session.model, &session.sources))
}

#[cfg(not(feature = "prolog"))]
pub fn hypotheses(_: &mut Session, _: FileId, _: &str, _: u64) -> Outcome<Vec<Block>> {
    Err(left_out())
}

#[cfg(not(feature = "prolog"))]
pub fn program(_: &Session) -> Outcome<String> {
    Err(left_out())
}

#[cfg(not(feature = "prolog"))]
fn left_out() -> super::Stop {
    let error =
        mbtgen_core::diagnostic::Diagnostic::unplaced("this mbtgen was built without Prolog");
    error.help("install it again with its default features").into()
}
