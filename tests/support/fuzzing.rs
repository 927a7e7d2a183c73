//! What the targets in `tests/fuzz/` call. Each returns the diagnostics, as the terminal would show them.

use mbtgen_convert::import::{EXTENSIONS, Input};
use mbtgen_core::limits;
use mbtgen_lang::Session;
use mbtgen_lang::{files, syntax};

/// A form feed parts the spec from its hypotheses.
pub fn check(text: &str) -> String {
    limits::with_deep_stack(|| {
        let (spec, hypotheses) = text.split_once('\x0c').unwrap_or((text, "oracle {}"));
        let mut checker = Session::default();
        checker.uses = Some(Default::default());
        let file = checker.sources.add("x.spec", "x.spec", spec);
        let declarations = checker.accept(syntax::parse_spec(&checker.sources, file));
        checker.spec(file, &declarations, &[]);
        let file = checker.sources.add("x.hyp", "x.hyp", hypotheses);
        files::check_hypotheses(&mut checker, file);
        checker.symbols();
        checker.take_diagnostics().iter().map(|own| own.render(&checker.sources)).collect()
    })
}

/// The text is read in each format.
pub fn import(text: &str) -> Vec<String> {
    let mut checker = Session::default();
    let file = checker.sources.add("model", "model", text);
    let translated = EXTENSIONS.iter().map(|(_, format)| {
        limits::with_deep_stack(|| {
            format.translate(Input { file, source: checker.sources.file(file) })
        })
    });
    translated
        .map(|own| own.map_or_else(|error| error.render(&checker.sources), |spec| check(&spec)))
        .collect()
}
