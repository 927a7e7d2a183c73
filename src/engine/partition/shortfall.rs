//! Tells why a block gave fewer tests than it asks for, or asks for too many.

use indexmap::IndexSet;

use super::{Death, Halt};
use crate::select::Reduction;
use mbtgen_core::diagnostic::{Diagnostic, counted, listed};
use mbtgen_core::model::Decomposition;
use mbtgen_core::model::hypothesis::Block;
use mbtgen_core::options::Options;

/// Of a block's undecided sub-domains, so many are named in its warning.
const LISTED_UNDECIDED: usize = 20;

pub fn shortfall(block: &Block, reduction: &Reduction, death: Option<Death>) -> Option<Diagnostic> {
    let undecided = &reduction.undecided;
    if !undecided.is_empty() {
        let message = format!(
            "`{}` leaves {} undecided, and so untested",
            block.name,
            counted(undecided.len(), if block.is_default { "operation" } else { "sub-domain" })
        );
        let mut warning = Diagnostic::warning(block.span, message);
        let listed = undecided.iter().take(LISTED_UNDECIDED);
        warning.notes.extend(listed.map(|(what, _)| format!("undecided: {what}")));
        if undecided.len() > LISTED_UNDECIDED {
            warning.notes.push("`--list` and the JSON suite name them all".to_owned());
        }
        let reasons: IndexSet<_> = undecided.iter().map(|each| each.1).collect();
        return Some(warning.help(Vec::from_iter(reasons).join("\n")));
    }
    let plainly = |why: &str| {
        Diagnostic::warning(block.span, format!("`{}` yields no test: {why}", block.name))
    };
    match death {
        _ if reduction.tests > 0 => None,
        None if reduction.has_goals => Some(
            plainly("the spec has none of its goals, or no test of its pattern meets one")
                .help("`mbtgen explain` says why; `cover: operations` calls each operation"),
        ),
        _ if reduction.sequences == Some(0) => Some(plainly(block.phrases.has_no_sequence)),
        _ if !block.select_valid => {
            Some(plainly("the model allows all of its pattern").help(block.phrases.select_valid))
        }
        Some(death) => Some(death.diagnostic.help(format!(
            "lead up to it with more events, or ask for the invalid tests with `{}`",
            block.phrases.select_invalid
        ))),
        None => Some(plainly(block.phrases.never_holds)),
    }
}

pub fn too_many_tests(block: &Block, options: Options) -> Halt {
    too_much(block, &format!("takes the suite past {}", counted(options.max_tests, "test")))
}

pub fn too_much(block: &Block, what: &str) -> Halt {
    let mut ways = Vec::new();
    if let Some(most) = block.regularity.length.most {
        ways.push(format!("lower `regularity: length <= {most}`"));
    }
    if !block.exhaustive.is_empty() {
        ways.push(format!("narrow the `exhaustive` variables with `{}`", block.phrases.constraint));
    }
    if block.decomposition == Decomposition::Conditions {
        ways.push(format!("use `{}`", block.phrases.decompose_paths));
    }
    let less = if block.cover.is_empty() {
        "repeat less in the pattern"
    } else {
        "cover fewer kinds of goals"
    };
    ways.extend([less, "raise `--max-tests`"].map(str::to_owned));
    let error = Diagnostic::error(block.span, format!("`{}` {what}", block.name));
    Halt::Error(error.help(listed(&ways, "or")).into())
}
