//! What the targets in `tests/fuzz/` call. Each returns the diagnostics, as the terminal would show them.

use mbtgen_convert::import::{EXTENSIONS, Input};
use mbtgen_core::limits;
use mbtgen_lang::Session;
use mbtgen_lang::{files, syntax};

/// A form feed parts the spec from its hypotheses.
pub fn check(text: &str) -> String {
    limits::with_deep_stack(|| {
        let (spec, hypotheses) = text.split_once('\x0c').unwrap_or((text, "oracle {}"));
        let mut session = Session::default();
        session.uses = Some(Default::default());
        let file = session.sources.add("x.spec", "x.spec", spec);
        let declarations = session.accept(syntax::parse_spec(&session.sources, file));
        session.spec(file, &declarations, &[]);
        let file = session.sources.add("x.hyp", "x.hyp", hypotheses);
        files::check_hypotheses(&mut session, file);
        session.symbols();
        session.take_diagnostics().iter().map(|own| own.render(&session.sources)).collect()
    })
}

/// The text is read in each format.
pub fn import(text: &str) -> Vec<String> {
    let mut session = Session::default();
    let file = session.sources.add("model", "model", text);
    let translated = EXTENSIONS.iter().map(|(_, format)| {
        limits::with_deep_stack(|| {
            format.translate(Input { file, sources: &session.sources }, &Default::default())
        })
    });
    translated
        .map(|own| own.map_or_else(|error| error.render(&session.sources), |spec| check(&spec)))
        .collect()
}
