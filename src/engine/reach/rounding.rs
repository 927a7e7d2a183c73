//! Keeps tests away from steps in which a rounding error could fail a correct system.
//!
//! The spec computes exactly, and most systems in binary64. After `deposit(0.1) ; deposit(0.2)`, whether
//! `withdraw(0.3)` is covered depends on the last bit, so no test makes that call.

use std::sync::Arc;

use dashu_base::Approximation;

use super::catalogue::{Catalogue, Use};
use mbtgen_core::interpret::{Call, Response, Step};
use mbtgen_core::model::hypothesis::Oracle as Rules;
use mbtgen_core::model::{Domain, Model, ProbeId, State, Value};
use mbtgen_walk::drift::Drift;

/// A Real that is nearer than this to a border may cross it by a rounding error, however small the
/// numbers are.
const CLEARANCE: f64 = 1e-6;

/// How far off a system that computes in binary64 may be after some steps.
#[derive(Clone, Default)]
pub struct Precision {
    /// The steps that have met a Real without an exact binary64 form.
    inexact_steps: u32,
    /// The size of the largest Real so far.
    largest: f64,
    /// There is none before the first inexact step.
    drift: Option<Arc<Drift>>,
}

impl Precision {
    /// There is none if a rounding error could take the step another way, or show in its answer.
    /// The notes are those of the step's probes.
    pub(super) fn after(
        &self,
        (catalogue, rules): (&Catalogue, &Rules),
        notes: &[(ProbeId, Value)],
        (state, call, step): (&State, &Call, &Step),
    ) -> Option<Self> {
        let mut after = self.clone().past_probes(catalogue, notes)?;
        if after.inexact_steps == 0 {
            return Some(after);
        }
        let tolerance = rules.tolerance.max(Rules::default().tolerance);
        let least = least_real(&catalogue.model, call, &step.response);
        if after.error() > tolerance && after.error() > tolerance * least {
            return None;
        }
        let how = (&catalogue.model, rules);
        let drift = self.drift.clone().unwrap_or_else(|| Drift::none(state).into());
        after.drift = Some(drift.after(how, state, (call, step))?.into());
        Some(after)
    }

    /// There is none if a compared Real is too near its border.
    fn past_probes(mut self, catalogue: &Catalogue, notes: &[(ProbeId, Value)]) -> Option<Self> {
        let earlier = self.inexact_steps;
        for (probe, value) in notes {
            let purpose = &catalogue.uses[probe.0];
            if !matches!(purpose, Use::Real | Use::Clearance) {
                continue;
            }
            let Some(number) = value.as_rational().map(|number| number.to_f64()) else { continue };
            let (is_exact, size) =
                (matches!(number, Approximation::Exact(_)), number.value().abs());
            if matches!(purpose, Use::Real) {
                self.largest = self.largest.max(size);
                self.inexact_steps = if is_exact { self.inexact_steps } else { earlier + 1 };
            } else if self.inexact_steps > 0 && size < CLEARANCE.max(self.error()) {
                return None;
            }
        }
        Some(self)
    }

    /// Each inexact step may be off by a unit in the last place of the largest number.
    fn error(&self) -> f64 {
        self.largest * f64::EPSILON * f64::from(self.inexact_steps)
    }
}

/// The size of the smallest Real in the answer. Subtracting large ones leaves a small one with their error.
fn least_real(model: &Model, call: &Call, response: &Response) -> f64 {
    fn of_value(value: &Value) -> f64 {
        match value {
            Value::Tuple(fields) => {
                fields.iter().map(|field| of_value(&field.1)).fold(f64::INFINITY, f64::min)
            }
            _ if let Some(number) = value.as_rational() => number.to_f64().value().abs(),
            _ => value.items().iter().map(of_value).fold(f64::INFINITY, f64::min),
        }
    }
    let Response::Accepted(output) = response else { return f64::INFINITY };
    let mut values = Vec::from_iter(model[call.operation].result.iter().zip(&output.result));
    for sent in &output.messages {
        let domains = model[sent.message].parameters.iter().map(|parameter| &parameter.domain);
        values.extend(domains.zip(&sent.arguments));
    }
    values.retain(|(domain, _)| domain.contains(&|part| *part == Domain::Real));
    values.into_iter().map(|(_, value)| of_value(value)).fold(f64::INFINITY, f64::min)
}
