//! What is wrong with the statecharts of a spec or with its use of order, each with a sequence that shows it.

mod equivalence;
pub mod matrix;
mod order;
mod traps;

use crate::fsm::{Fact, Survey};
use crate::partition::fault_diagnostics;
use mbtgen_core::diagnostic::{Diagnostic, listed};
use mbtgen_core::interpret::{self, Call};
use mbtgen_core::model::{Decomposition, Expr, ExprKind, Model, SYSTEM, StateId, Time};
use mbtgen_core::source::{Sources, Span};
use mbtgen_smt::symbolic::Lint;
use mbtgen_suite::shown::shown_by;
pub use order::{order_leaks_in_tests, order_leaks_in_walks};

/// A fault of the spec stops the search, so then there are only the errors.
pub fn findings(survey: &Survey, sources: &Sources) -> Vec<Diagnostic> {
    let model = &survey.model;
    if !survey.faults.is_empty() {
        return fault_diagnostics(model, &survey.faults);
    }
    let overlaps = survey.overlaps.iter();
    let overlaps = overlaps
        .map(|(pair, calls)| Lint::Overlap(*pair).diagnostic(model).note(shown_by(model, calls)));
    let mut all = Vec::from_iter(overlaps);
    all.extend(unreached(survey));
    all.extend(traps::traps(survey));
    all.extend(equivalence::equivalent_states(survey, sources));
    all.extend(unclear_abstract_states(survey));
    all.sort_by_key(|diagnostic| diagnostic.span);
    all
}

/// Nothing is reported of what lies inside a state that is itself not reached.
fn unreached(survey: &Survey) -> Vec<Diagnostic> {
    let model = &survey.model;
    let is_seen = |state: StateId| survey.way_to(state).is_some();
    let states = model.states.iter().zip(&survey.states);
    let states =
        states.filter(|(state, _)| !state.is_history() && state.parent.is_some_and(is_seen));
    let states = states.filter_map(|(state, fact)| {
        let help = "add a transition to it, correct the guards on the way, or remove it";
        warning(fact, state.span, &format!("the state `{}`", state.name), "be reached")
            .map(|warning| warning.help(help))
    });
    let transitions = model.transitions.iter().zip(&survey.transitions);
    let transitions = transitions.filter(|(transition, _)| {
        is_seen(transition.source) && !model[model[transition.source].chart].is_abstract
    });
    let transitions = transitions.filter_map(|(transition, fact)| {
        let help = "check its guard, the transitions that go before it, and what sends its trigger";
        warning(fact, transition.span, &format!("`{}`", transition.title), "fire")
            .map(|warning| warning.help(help))
    });
    states.chain(transitions).collect()
}

fn warning(fact: &Fact, span: Span, subject: &str, verb: &str) -> Option<Diagnostic> {
    match fact {
        Fact::Seen(_) => None,
        Fact::Never(proof) => {
            Some(Diagnostic::warning(span, format!("{subject} can never {verb}")).note(proof))
        }
        Fact::Unknown(why) => {
            let message = format!("it is unknown whether {subject} can {verb}");
            Some(Diagnostic::warning(span, message).note(why))
        }
    }
}

/// Looks only at the states that the search has come by.
fn unclear_abstract_states(survey: &Survey) -> Vec<Diagnostic> {
    let model = &survey.model;
    let mut found = Vec::<Diagnostic>::new();
    let facts = survey.states.iter().chain(&survey.transitions);
    let mut ways = Vec::from_iter(facts.filter_map(Fact::calls).chain([&[][..]]));
    ways.sort_by_key(|calls| calls.len());
    for chart in model.charts.iter().filter(|chart| chart.is_abstract) {
        let root = &model[chart.root];
        for calls in &ways {
            let holding = holding_after(model, &root.children, calls);
            let names =
                Vec::from_iter(holding.iter().map(|state| format!("`{}`", model[*state].name)));
            let (span, message) = match holding[..] {
                [_] => continue,
                [] => (root.span, format!("no state of `{}`", root.name)),
                [.., last] => (model[last].span, format!("{} at once", listed(&names, "and"))),
            };
            let warning = Diagnostic::warning(span, format!("the system can be in {message}"));
            if found.iter().all(|other| other.message != warning.message) {
                let help = "give each case to exactly one of the states";
                found.push(warning.note(way(model, calls)).help(help));
            }
        }
    }
    found
}

fn holding_after(model: &Model, states: &[StateId], calls: &[Call]) -> Vec<StateId> {
    let after = calls.iter().fold(model.initial.clone(), |state, call| {
        interpret::step(model, &state, call, Decomposition::None)
            .map_or(state.clone(), |step| step.state)
    });
    let holds = |state: &StateId| {
        let system = Expr::new(model[*state].span, ExprKind::Named(SYSTEM));
        let test = model.is_in(system, *state, Time::Implied);
        interpret::evaluate(model, &after, &test, &[]).is_ok_and(|value| value.is_true())
    };
    states.iter().copied().filter(holds).collect()
}

fn way(model: &Model, calls: &[Call]) -> String {
    if calls.is_empty() { "shown by the initial state".to_owned() } else { shown_by(model, calls) }
}
