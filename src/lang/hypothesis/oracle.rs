//! Checks the `oracle` block.

use super::report_if_repeated;
use crate::check::Checker;
use crate::check::types::Type;
use crate::syntax::ast::{self, OracleClause};
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::limits;
use mbtgen_core::model::hypothesis::Oracle;
use mbtgen_core::source::Span;

pub fn check_oracle(checker: &mut Checker, clauses: &[(Span, OracleClause)]) -> Oracle {
    let mut oracle = Oracle::default();
    for (index, (_, clause)) in clauses.iter().enumerate() {
        if !matches!(clause, OracleClause::Ignore(_)) {
            report_if_repeated(checker, clauses, index, "keep one");
        }
        match clause {
            OracleClause::Timeout(written) => {
                oracle.timeout_ms = check_timeout(checker, written).unwrap_or(oracle.timeout_ms)
            }
            OracleClause::Late(word) => {
                oracle.fails_when_late =
                    checker.diagnostics.one_of(word, [("fail", true), ("inconclusive", false)])
            }
            OracleClause::Tolerance(written) => {
                oracle.tolerance = check_tolerance(checker, written).unwrap_or(oracle.tolerance)
            }
            OracleClause::Order(word) => {
                oracle.keeps_order =
                    checker.diagnostics.one_of(word, [("kept", true), ("any", false)])
            }
            OracleClause::Ignore(names) => {
                oracle.ignored.extend(names.iter().filter_map(|name| checker.message_named(name)))
            }
        }
    }
    oracle.ignored.sort_unstable();
    oracle.ignored.dedup();
    oracle
}

fn check_timeout(checker: &mut Checker, written: &ast::Expr) -> Option<u64> {
    let milliseconds = u64::try_from(checker.constant_integer(written)?).ok();
    let timeout = milliseconds.filter(|ms| (1..=limits::TIMEOUT_MS).contains(ms));
    if timeout.is_none() {
        let help = "write it with its unit, as in `30s`";
        checker.error(written.span, "a timeout lies between 1ms and 7d", help);
    } else if checker.text_of(written).bytes().all(|c| c.is_ascii_digit()) && timeout < Some(1_000)
    {
        let warning = Diagnostic::warning(written.span, "without a unit, this counts milliseconds");
        let number = checker.text_of(written);
        checker.report(warning.help(format!("write `{number}s` or `{number}ms`")));
    }
    timeout
}

fn check_tolerance(checker: &mut Checker, written: &ast::Expr) -> Option<f64> {
    let value = checker.constant_value(written, &Type::Real)?.as_rational();
    let tolerance = value.map(|value| value.to_f64().value());
    let tolerance = tolerance.filter(|value| value.is_finite() && *value >= 0.0);
    if tolerance.is_none() {
        let help = "`0.001` lets a Real be off by a thousandth of its size";
        checker.error(written.span, "a tolerance is a number of 0 or more", help);
    }
    tolerance
}
