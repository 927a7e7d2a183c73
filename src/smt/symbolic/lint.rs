//! Finds where reading a post left to right could surprise someone who knows OCL.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::{Executor, Stopped};
use crate::term::Term;
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::model::{
    AttributeId, Expr, ExprKind, Model, ObjectId, Operation, PickKind, Post, Store, TransitionId,
};
use mbtgen_core::source::Span;

/// Only so many earlier accesses of one attribute of one object are set against a later one.
const REMEMBERED: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lint {
    ReadBeforeSet { attribute: AttributeId, read: Span, set: Span },
    SetTwice { attribute: AttributeId, first: Span, second: Span },
    NeverSet { attribute: AttributeId, read: Span },
    Overlap([TransitionId; 2]),
    OpenResult { operation: Span, set: Span },
}

#[derive(Default)]
pub struct Accesses {
    /// Inside a call that the user did not write.
    pub is_implied: bool,
    pub is_in_condition: bool,
    is_watching: bool,
    fields: IndexMap<(ObjectId, AttributeId), FieldAccesses, FxBuildHasher>,
    /// The conditions under which the step sets a result that starts as a pick, or speaks of it.
    result_uses: Vec<Term>,
}

/// The accesses of one attribute of one object, each with the condition under which it happened.
#[derive(Default)]
struct FieldAccesses {
    early_reads: Vec<(Term, Span)>,
    condition_reads: Vec<(Term, Span)>,
    equations: Vec<(Term, Span)>,
    stores: Vec<Term>,
}

impl Accesses {
    pub fn watching() -> Self {
        Self { is_watching: true, ..Self::default() }
    }
}

impl Executor<'_> {
    pub(super) fn note_read(
        &mut self,
        objects: &[(Term, ObjectId)],
        attribute: AttributeId,
        span: Span,
    ) {
        let terms = self.terms;
        if !self.accesses.is_watching || self.accesses.is_implied {
            return;
        }
        for (way, id) in objects {
            let happens = terms.and(self.guard, *way);
            let field = self.accesses.fields.entry((*id, attribute)).or_default();
            if field.early_reads.len() < REMEMBERED {
                // A `delete` or a `+=` changes it too, and a later read is then not of the old value.
                let is_set = terms.any(field.stores.iter().copied());
                field.early_reads.push((terms.and_not(happens, is_set), span));
            }
            if self.accesses.is_in_condition {
                field.condition_reads.push((happens, span));
            }
        }
    }

    pub(super) fn note_store(&mut self, objects: &[(Term, ObjectId)], store: &Store) {
        let terms = self.terms;
        let attribute = store.attribute;
        for (way, id) in objects {
            let happens = terms.and(self.guard, *way);
            let field = self.accesses.fields.entry((*id, attribute)).or_default();
            field.stores.push(happens);
            let Some(set) = store.equation else { continue };
            if field.equations.len() >= REMEMBERED {
                continue;
            }
            for &(when, read) in &field.early_reads {
                let lint = Lint::ReadBeforeSet { attribute, read, set };
                self.lints.push((terms.and(when, happens), lint));
            }
            for &(when, first) in &field.equations {
                let lint = Lint::SetTwice { attribute, first, second: set };
                self.lints.push((terms.and(when, happens), lint));
            }
            field.equations.push((happens, set));
        }
    }

    pub(super) fn note_overlap(
        &mut self,
        transitions: [TransitionId; 2],
        condition: &Expr,
    ) -> Stopped<()> {
        if self.accesses.is_watching {
            let outer = std::mem::replace(&mut self.accesses.is_implied, true);
            let (both_hold, _) = self.probe(condition)?;
            self.accesses.is_implied = outer;
            let happens = self.terms.and(self.guard, self.algebra.truth(&both_hold).holds);
            self.lints.push((happens, Lint::Overlap(transitions)));
        }
        Ok(())
    }

    /// Where the operation is named, if its result starts as a pick.
    fn open_result(&self) -> Option<Span> {
        let pick = self.picks.last().filter(|pick| pick.kind == PickKind::Result)?;
        Some(pick.span)
    }

    pub(super) fn note_use_of_result(&mut self, post: &Post) {
        if !self.accesses.is_watching {
            return;
        }
        let Some(pick) = self.open_result() else { return };
        let mut is_used = matches!(post, Post::Return(value) if value.span != pick);
        let mut look = |post: &Post| {
            for expr in post.expressions() {
                expr.walk(&mut |part| is_used |= matches!(part.kind, ExprKind::Result));
            }
        };
        match post {
            // A condition for each element is meant even where there is none.
            Post::ForAll { .. } => post.walk(&mut look),
            _ => look(post),
        }
        if is_used {
            self.accesses.result_uses.push(self.guard);
        }
    }

    /// A result that no path sets is open on purpose.
    pub(super) fn note_open_result(&mut self, operation: &Operation) {
        let Some(pick) = self.open_result() else { return };
        let is_used = self.terms.any(self.accesses.result_uses.drain(..));
        let mut set = None;
        operation.post.walk(&mut |post| match post {
            Post::Return(value) if value.span != pick => set = set.or(Some(value.span)),
            _ => {}
        });
        if let Some(set) = set {
            let lint = Lint::OpenResult { operation: operation.span, set };
            self.lints.push((self.terms.not(is_used), lint));
        }
    }

    /// The accesses of each microstep are linted apart from the others.
    pub(super) fn with_own_accesses(
        &mut self,
        work: impl FnOnce(&mut Self) -> Stopped<()>,
    ) -> Stopped<()> {
        let inner = Accesses { is_watching: self.accesses.is_watching, ..Accesses::default() };
        let mut outer = std::mem::replace(&mut self.accesses, inner);
        work(self)?;
        outer.result_uses.append(&mut self.accesses.result_uses);
        self.close_accesses();
        self.accesses = outer;
        Ok(())
    }

    pub(super) fn close_accesses(&mut self) {
        for ((_, attribute), field) in std::mem::take(&mut self.accesses).fields {
            for (happens, read) in field.condition_reads {
                let is_set = self.terms.any(field.stores.iter().copied());
                let lint = Lint::NeverSet { attribute, read };
                self.lints.push((self.terms.and_not(happens, is_set), lint));
            }
        }
    }
}

impl Lint {
    pub fn diagnostic(self, model: &Model) -> Diagnostic {
        match self {
            Self::ReadBeforeSet { attribute, read, set } => {
                let name = &model[attribute].name;
                Diagnostic::warning(read, format!("`{name}` is read before the post sets it, so this is its old value"))
                    .related(set, "set here")
                    .help(format!("write `{name}@pre` for the old value, or move the equation ahead for the new one"))
            }
            Self::SetTwice { attribute, first, second } => {
                let name = &model[attribute].name;
let message = format!("`{name}` of one object is set twice, and the last value stands");
let mut warning = Diagnostic::warning(second, message);
if first != second { warning = warning.related(first, "first set here"); }
                warning.help(
                    "rule the case out in `pre`, set it once, or add up changes with `+=` and `-=`",
                )
            }
            Self::Overlap(transitions) => {
                let [first, second] =
                    transitions.map(|id| model[id].guard.unwrap_or(model[id].span));
                Diagnostic::warning(second, "two transitions of one state and trigger can both be enabled, and then only the first fires")
                    .related(first, "the first")
                    .help("make their guards exclude each other; only the last may go without one")
            }
            Self::OpenResult { operation, set } => {
                Diagnostic::warning(operation, "one path sets `result` and another leaves it open, so that any value of its type is expected there")
                    .related(set, "set here")
                    .help("set it on each path: to `null`, with the type `T[0..1]`, if there is none, or by `choose r : T in result = r` if any will do")
            }
            Self::NeverSet { attribute, read } => {
                let name = &model[attribute].name;
                Diagnostic::warning(read, format!("this condition reads `{name}`, which the post never sets, so it changes nothing"))
                    .help(format!("set it with `{name} = …`, or write `{name}@pre` if the old value is meant"))
            }
        }
    }
}
