//! Checks the `oracle` block.

use std::mem::discriminant;

use super::Checker;
use super::types::Type;
use crate::syntax::ast::{self, OracleClause};
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::limits;
use mbtgen_core::model::hypothesis::Oracle;
use mbtgen_core::source::Span;

impl Checker<'_> {
    pub(super) fn oracle(&mut self, clauses: &[(Span, OracleClause)]) -> Oracle {
        let mut oracle = Oracle::default();
        for (index, (span, clause)) in clauses.iter().enumerate() {
            let mut earlier =
                clauses[..index].iter().filter(|_| !matches!(clause, OracleClause::Ignore(_)));
            if let Some((first, _)) =
                earlier.find(|other| discriminant(&other.1) == discriminant(clause))
            {
                let error = Diagnostic::error(*span, "this clause stands twice in the block");
                self.report(error.related(*first, "first here").help("keep one"));
            }
            match clause {
                OracleClause::Timeout(written) => {
                    oracle.timeout_ms = self.timeout(written).unwrap_or(oracle.timeout_ms)
                }
                OracleClause::Late(word) => {
                    oracle.fails_when_late =
                        self.diagnostics.one_of(word, [("fail", true), ("inconclusive", false)])
                }
                OracleClause::Tolerance(written) => {
                    oracle.tolerance = self.tolerance(written).unwrap_or(oracle.tolerance)
                }
                OracleClause::Order(word) => {
                    oracle.keeps_order =
                        self.diagnostics.one_of(word, [("kept", true), ("any", false)])
                }
                OracleClause::Ignore(names) => {
                    oracle.ignored.extend(names.iter().filter_map(|name| self.message_named(name)))
                }
            }
        }
        oracle.ignored.sort_unstable();
        oracle.ignored.dedup();
        oracle
    }

    fn timeout(&mut self, written: &ast::Expr) -> Option<u64> {
        let milliseconds = u64::try_from(self.constant_integer(written)?).ok();
        let timeout = milliseconds.filter(|ms| (1..=limits::TIMEOUT_MS).contains(ms));
        if timeout.is_none() {
            let error = Diagnostic::error(written.span, "a timeout lies between 1ms and 7d");
            self.report(error.help("write it with its unit, as in `30s`"));
        } else if self.text_of(written).bytes().all(|c| c.is_ascii_digit()) && timeout < Some(1_000)
        {
            let warning =
                Diagnostic::warning(written.span, "without a unit, this counts milliseconds");
            let number = self.text_of(written);
            self.report(warning.help(format!("write `{number}s` or `{number}ms`")));
        }
        timeout
    }

    fn tolerance(&mut self, written: &ast::Expr) -> Option<f64> {
        let value = self.constant_value(written, &Type::Real)?.as_rational();
        let tolerance = value.map(|value| value.to_f64().value());
        let tolerance = tolerance.filter(|value| value.is_finite() && *value >= 0.0);
        if tolerance.is_none() {
            let error = Diagnostic::error(written.span, "a tolerance is a number of 0 or more");
            self.report(error.help("`0.001` lets a Real be off by a thousandth of its size"));
        }
        tolerance
    }
}
