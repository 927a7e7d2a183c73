//! Checks the `oracle` block.

use super::report_if_repeated;
use crate::check::Checker;
use crate::check::types::Type;
use crate::code;
use crate::syntax::ast::{self, OracleClause};
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::model::hypothesis::Oracle;
use mbtgen_core::model::{MessageId, Operation, Outline, Slot, build};
use mbtgen_core::source::Span;

pub fn check_oracle(checker: &mut Checker, clauses: &[(Span, OracleClause)]) -> Oracle {
    let mut oracle = Oracle::default();
    for (index, (_, clause)) in clauses.iter().enumerate() {
        if !matches!(clause, OracleClause::Ignore(_)) {
            report_if_repeated(checker, clauses, index, "keep one");
        }
        match clause {
            OracleClause::Timeout(written) => {
                oracle.timeout_ms =
                    checker.milliseconds(written, "a timeout", 1).unwrap_or(oracle.timeout_ms)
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
            OracleClause::Reasons(word) => {
                oracle.takes_any_reason =
                    checker.diagnostics.one_of(word, [("first", false), ("any", true)])
            }
            OracleClause::Clock(word) => {
                oracle.is_clock_real =
                    checker.diagnostics.one_of(word, [("driven", false), ("real", true)])
            }
            OracleClause::Slack(written) => {
                oracle.slack_ms =
                    checker.milliseconds(written, "a slack", 0).unwrap_or(oracle.slack_ms)
            }
            OracleClause::Delivery(written) => {
                oracle.delivery_ms = checker.milliseconds(written, "a delivery", 0)
            }
            OracleClause::Longest(written) => {
                oracle.longest_ms = checker
                    .milliseconds(written, "the longest wait", 1)
                    .unwrap_or(oracle.longest_ms)
            }
            OracleClause::Ignore(names) => {
                oracle.ignored.extend(names.iter().filter_map(|name| checker.message_named(name)))
            }
        }
    }
    checker.model.takes_any_reason = oracle.takes_any_reason;
    require_handles_in_order(checker, &oracle, clauses);
    if let Some(elapse) = checker.model.clock.elapse.filter(|_| oracle.is_clock_real)
        && let Some(gate) = &mut checker.model[elapse].assume
    {
        let span = gate.condition.span;
        let is_short = build::local(Slot(0), span).at_most(code::integer(oracle.longest_ms, span));
        gate.condition = gate.condition.clone().and(is_short);
    }
    oracle.ignored.sort_unstable();
    oracle.ignored.dedup();
    oracle
}

/// A test numbers new handles as they come, so it has to see each, and in their order.
fn require_handles_in_order(
    checker: &mut Checker,
    oracle: &Oracle,
    clauses: &[(Span, OracleClause)],
) {
    let model = &*checker.model;
    let has_handles =
        |id: &MessageId| model[*id].parameters.iter().any(|each| each.domain.has_handles());
    let shows_several = |operation: &&Operation| {
        let outline = Outline::of(model, oracle, operation);
        let counts = model
            .message_ids()
            .filter(has_handles)
            .filter_map(|id| outline.messages.get(&model[id].name));
        counts.map(|count| count.most.unwrap_or(2)).sum::<usize>() > 1
    };
    let mut errors = Vec::new();
    for (span, clause) in clauses {
        let message = match clause {
            OracleClause::Ignore(_)
                if let Some(id) = oracle.ignored.iter().find(|id| has_handles(id)) =>
            {
                format!("`{}` holds objects, so it cannot be ignored", model[*id].name)
            }
            OracleClause::Order(_)
                if !oracle.keeps_order
                    && let Some(operation) = model.operations.iter().find(shows_several) =>
            {
                format!(
                    "`{}` may send several messages that hold objects, so their order counts",
                    operation.name
                )
            }
            _ => continue,
        };
        errors.push(
            Diagnostic::error(*span, message)
                .help("tests learn the handles of objects from them: remove this"),
        );
    }
    errors.into_iter().for_each(|error| checker.report(error));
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
