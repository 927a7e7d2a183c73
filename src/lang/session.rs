//! What a command or an editor holds: one spec, its model, and what was found wrong so far.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::check::{Checker, Declarations, Frame, LoneCall, Objects, Symbol, SymbolIndex};
use crate::diagnostics::Diagnostics;
use crate::lower::net::Nets;
use crate::lower::statechart::Charts;
use crate::lower::time::Timing;
use crate::syntax::Parsed;
use crate::syntax::ast::{self, OracleClause, TestsClause};
use crate::{hypothesis, passes};
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::model::hypothesis::Block;
use mbtgen_core::model::{Domain, Expr, Model, Name};
use mbtgen_core::source::{FileId, Sources, Span};

/// Check one `spec` first, and then any hypotheses and expressions that are about it.
///
/// Checking must run inside `limits::with_deep_stack`. On a thread's usual stack it reports an error.
#[derive(Default)]
pub struct Session {
    pub sources: Sources,
    /// It may be run only if there was no error.
    pub model: Model,
    /// For an editor, which sets it before checking: what each name in an expression stands for.
    pub uses: Option<FxHashMap<Span, Symbol>>,
    diagnostics: Diagnostics,
    declared: Declarations,
    charts: Charts,
    timing: Timing,
    nets: Nets,
    /// The names of the patterns that some block has used.
    used_patterns: FxHashSet<Name>,
}

impl Session {
    fn checker(&mut self) -> Checker<'_> {
        let Self { sources, model, uses, diagnostics, declared, charts, timing, .. } = self;
        Checker {
            sources,
            model,
            uses,
            diagnostics,
            declared,
            charts,
            timing,
            frame: Frame::default(),
        }
    }

    /// Takes over a parser's errors.
    pub fn accept<T>(&mut self, parsed: Parsed<T>) -> T {
        self.diagnostics.accept(parsed)
    }

    pub fn report(&mut self, diagnostic: Diagnostic) {
        self.diagnostics.report(diagnostic);
    }

    /// Errors that have been taken still count.
    pub fn has_errors(&self) -> bool {
        self.diagnostics.has_errors()
    }

    /// In the order of their positions.
    pub fn take_diagnostics(&mut self) -> Vec<Diagnostic> {
        let mut diagnostics: Vec<_> = self.diagnostics.reported.drain(..).collect();
        diagnostics.sort_by_key(|diagnostic| diagnostic.span);
        diagnostics
    }

    /// Builds the model. `overrides` replace the values of constants.
    pub fn spec(
        &mut self,
        root: FileId,
        declarations: &[ast::Declaration],
        overrides: &[(ast::Ident, ast::Expr)],
    ) {
        self.nets = passes::lower_spec(&mut self.checker(), root, declarations, overrides);
    }

    pub fn hypotheses(&mut self, file: FileId, hypotheses: &[ast::Hypothesis]) -> Vec<Block> {
        let mut used = std::mem::take(&mut self.used_patterns);
        let blocks = hypothesis::check_file(&mut self.checker(), file, hypotheses, &mut used);
        self.used_patterns = used;
        blocks
    }

    /// The blocks that the answers of a Prolog file come to. They are the parts of one set.
    pub fn prolog_hypotheses(
        &mut self,
        name: &ast::Ident,
        written: &[Vec<(Span, TestsClause)>],
        oracle: &[(Span, OracleClause)],
    ) -> Vec<Block> {
        hypothesis::check_prolog_blocks(&mut self.checker(), name, written, oracle)
    }

    /// Checks an expression that stands outside the spec, as one typed at a prompt does.
    pub fn lone_expression(&mut self, expr: &ast::Expr, objects: Objects) -> (Expr, Domain) {
        self.checker().lone_expression(expr, objects)
    }

    /// The same for a call. There is none after an error.
    pub fn lone_call(&mut self, pattern: &ast::Pattern, objects: Objects) -> Option<LoneCall> {
        self.checker().lone_call(pattern, objects)
    }

    pub fn is_operation(&self, name: &str) -> bool {
        self.declared.operations.contains_key(name)
    }

    /// Where the system is named.
    pub fn system_span(&self) -> Span {
        self.declared.system_span(&self.model)
    }

    /// All that the spec declares outside expressions.
    pub fn symbols(&self) -> Vec<Symbol> {
        let Self { sources, model, declared, charts, nets, .. } = self;
        SymbolIndex { sources, model, declared, charts, nets }.all()
    }
}
