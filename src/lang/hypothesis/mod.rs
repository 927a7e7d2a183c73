//! Checks hypotheses against the model of a spec. The checker serves only their expressions.

mod block;
mod formula;
mod oracle;
mod pattern;

use std::mem::discriminant;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::check::{Checker, Table, enter};
use crate::syntax::ast::{self, Hypothesis, OracleClause, TestsClause};
use block::check_block;
use mbtgen_core::diagnostic::{Diagnostic, grouped};
use mbtgen_core::limits;
use mbtgen_core::model::Name;
use mbtgen_core::model::hypothesis::{Block, GoalKind, Phrases};
use mbtgen_core::source::{FileId, Span};
use oracle::check_oracle;

type NamedPatterns<'a> = Table<&'a ast::NamedPattern>;

/// Adds the patterns that its blocks use to `used_patterns`, and warns of the others.
pub fn check_file(
    checker: &mut Checker,
    file: FileId,
    hypotheses: &[Hypothesis],
    used_patterns: &mut FxHashSet<Name>,
) -> Vec<Block> {
    let mut named = NamedPatterns::default();
    let mut written = Vec::new();
    let mut oracle = None;
    for hypothesis in hypotheses {
        match hypothesis {
            Hypothesis::Pattern(pattern) => declare_pattern(checker, pattern, &mut named),
            Hypothesis::Tests { name, clauses } => written.push((name, clauses)),
            Hypothesis::Oracle { span, clauses } => {
                let checked = Arc::new(check_oracle(checker, clauses));
                if let Some((first, _)) = oracle.replace((*span, checked)) {
                    let error = Diagnostic::error(*span, "a file has one `oracle` block");
                    checker.report(error.related(first, "first here").help("join the two"));
                }
            }
        }
    }
    checker.require_distinct(written.iter().map(|(name, _)| *name));
    if written.is_empty() && oracle.is_none() && !checker.has_errors() {
        let help = "add one: `tests short { pattern: any*  regularity: length <= 3 }`";
        checker.error(Span::new(file, 0..0), "this file has no `tests` block", help);
    }
    let mut blocks = Vec::new();
    for (name, clauses) in written {
        let (block, used) = check_block(checker, name, clauses, &named);
        blocks.push(block);
        used_patterns.extend(used);
    }
    if let Some((span, oracle)) = oracle {
        if blocks.is_empty() {
            blocks.push(Block::default_for(checker.model, span));
        }
        blocks.iter_mut().for_each(|block| block.oracle = oracle.clone());
    }
    for (name, (_, span)) in named {
        if !used_patterns.contains(&name) && !checker.has_errors() {
            let message = format!("no block uses the pattern `{name}`, so it is not checked");
            let help = "use it in a `tests` block, or remove it";
            checker.report(Diagnostic::warning(span, message).help(help));
        }
    }
    blocks
}

pub fn check_prolog_blocks(
    checker: &mut Checker,
    name: &ast::Ident,
    written: &[Vec<(Span, TestsClause)>],
    oracle: &[(Span, OracleClause)],
) -> Vec<Block> {
    let oracle = Arc::new(check_oracle(checker, oracle));
    let blocks = written.iter().map(|clauses| check_block(checker, name, clauses, &Table::new()));
    blocks
        .map(|(block, _)| Block { oracle: oracle.clone(), phrases: &Phrases::OF_PROLOG, ..block })
        .collect()
}

/// A block that asks for one sequence of a pattern that stands in a spec.
pub fn pattern_block(checker: &mut Checker, name: &ast::Ident, written: &ast::Pattern) -> Block {
    let expansion = pattern::expand(checker, written, &Table::new(), false);
    let block = Block::new(name.text.clone(), written.span, expansion.pattern);
    checker.after_the_start(Block {
        variables: expansion.bindings.variables,
        cover: vec![GoalKind::One],
        ..block
    })
}

fn declare_pattern<'a>(
    checker: &mut Checker,
    pattern: &'a ast::NamedPattern,
    named: &mut NamedPatterns<'a>,
) {
    let name = &pattern.name;
    checker.require_distinct(&pattern.parameters);
    if checker.declared.operations.contains_key(&name.text) || &*name.text == "any" {
        let message = format!("`{}` already names an event", name.text);
        checker.error(name.span, message, "give the pattern another name");
    } else if let Err(error) = enter(named, name, pattern) {
        checker.report(*error);
    }
}

/// Reports the clause at `index` if one of its kind stands before it.
fn report_if_repeated<T>(checker: &mut Checker, clauses: &[(Span, T)], index: usize, help: &str) {
    let (span, clause) = &clauses[index];
    let is_alike = |other| discriminant(other) == discriminant(clause);
    if let Some((first, _)) = clauses[..index].iter().find(|(_, other)| is_alike(other)) {
        let error = Diagnostic::error(*span, "this clause stands twice in the block");
        checker.report(error.related(*first, "first here").help(help));
    }
}

/// After an error it is 1, so that checking can go on.
fn event_count(checker: &mut Checker, expr: &ast::Expr) -> usize {
    let Some(count) = checker.constant_integer(expr) else { return 1 };
    if let Ok(count @ 0..=limits::TEST_EVENTS) = usize::try_from(&count) {
        return count;
    }
    let most = grouped(limits::TEST_EVENTS);
    let message = format!("a count of events lies between 0 and {most}, and this is {count}");
    let help = "lower the spec's constants with `--set` to keep tests short";
    checker.error(expr.span, message, help);
    1
}
