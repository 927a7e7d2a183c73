//! Tests that run in process, and need neither a solver nor the binary.

mod lowering;
mod messages;

use crate::{Session, syntax};
use mbtgen_core::limits::with_deep_stack;

fn checked(spec: &str) -> Session {
    with_deep_stack(|| checked_on_this_stack(spec))
}

fn checked_on_this_stack(spec: &str) -> Session {
    let mut session = Session::default();
    let file = session.sources.add("x.spec", "x.spec", spec);
    let declarations = session.accept(syntax::parse_spec(&session.sources, file));
    session.spec(file, &declarations, &[]);
    session
}
