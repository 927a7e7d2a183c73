//! Finds the steps that could explain an answer, whatever the system has picked, without a solver.
//!
//! A pick among few values is tried with all of them. Any other is tried with the values that the answer holds.

use indexmap::IndexSet;

use crate::shown::is_always_shown;
use mbtgen_core::finite::{allowed_steps, first_values, with_every_pick};
use mbtgen_core::inputs::Inputs;
use mbtgen_core::interpret::{self, Call, Probing, Response, Step};
use mbtgen_core::model::hypothesis::Oracle as Rules;
use mbtgen_core::model::{Model, Operation, Pick, PickKind, Post, State, Value};

/// No call is made whose states and picks among few values have more combinations.
pub const MOST_COMBINATIONS: usize = 4_096;
/// The values that the answer shows multiply those.
const MOST_TRIES: usize = 64 * MOST_COMBINATIONS;
/// Of finding every order of a network's moves.
const MOST_WORK: usize = 5_000_000;
/// A pick that does not show is tried with so many made-up values.
const GUESSES: usize = 6;

pub struct Picking<'a> {
    model: &'a Model,
    /// By operation and pick.
    options: Vec<Vec<Options>>,
}

pub struct Found {
    /// Each with its call, which has the picks.
    pub steps: Vec<(Call, Step)>,
    /// No other step could explain the answer.
    pub is_complete: bool,
}

/// What a pick may have been.
enum Options {
    Few(Vec<Value>),
    /// A value that stands in the answer.
    Shown,
    /// The place of an object.
    Place,
    Hidden,
}

/// Whether the follower can tell every wrong answer of the operation from a right one.
pub fn follows_exactly(model: &Model, operation: &Operation, rules: &Rules) -> bool {
    let all = options_of(model, operation, rules);
    operation.only_orders_moves()
        || combinations(&all) <= MOST_COMBINATIONS
            && all.iter().all(|options| !matches!(options, Options::Hidden))
}

/// Whether more than one state may explain an answer of the operation.
pub fn may_hide_a_pick(model: &Model, operation: &Operation, rules: &Rules) -> bool {
    options_of(model, operation, rules).iter().any(|options| !matches!(options, Options::Shown))
}

fn options_of(model: &Model, operation: &Operation, rules: &Rules) -> Vec<Options> {
    operation.picks.iter().map(|pick| options(model, operation, pick, rules)).collect()
}

fn combinations(picks: &[Options]) -> usize {
    picks.iter().fold(1, |count, options| match options {
        Options::Few(values) => count.saturating_mul(values.len()),
        Options::Shown | Options::Place | Options::Hidden => count,
    })
}

fn makes_objects(operation: &Operation) -> bool {
    let mut makes = false;
    operation.post.walk(&mut |post| makes |= matches!(post, Post::Create(..)));
    makes
}

fn options(model: &Model, operation: &Operation, pick: &Pick, rules: &Rules) -> Options {
    if is_always_shown(operation, pick, rules) {
        Options::Shown
    } else if let Some(values) = first_values(model, pick) {
        Options::Few(values)
    } else if pick.kind == PickKind::Object
        && pick.input.domain.parts().is_empty()
        && !makes_objects(operation)
    {
        Options::Place
    } else {
        Options::Hidden
    }
}

impl<'a> Picking<'a> {
    pub fn new(model: &'a Model, rules: &Rules) -> Self {
        Self {
            model,
            options: model.operations.iter().map(|each| options_of(model, each, rules)).collect(),
        }
    }

    /// Of the picks that are tried with all their values.
    pub fn combinations(&self, call: &Call) -> usize {
        combinations(&self.options[call.operation.0])
    }

    /// The call has some picks. There is no `seen` if the answer was lost.
    pub fn steps(
        &self,
        states: &[State],
        call: &Call,
        seen: Option<&Response>,
        inputs: &mut Inputs<'_>,
    ) -> Found {
        let model = self.model;
        let (operation, sent) = (&model[call.operation], call.without_picks(model));
        let (mut steps, mut is_complete) = (Vec::new(), true);
        if operation.only_orders_moves() {
            for state in states {
                let found = interpret::interleavings(
                    model,
                    (state, &sent),
                    &mut Probing::default(),
                    MOST_WORK,
                );
                is_complete &= found.is_complete;
                steps.extend(found.steps);
            }
            return Found { steps, is_complete };
        }
        let choices = self.choices(states, (call, seen), inputs, &mut is_complete);
        let mut tries = MOST_TRIES;
        let calls = with_every_pick(&sent, &choices, tries / states.len());
        is_complete &= calls.is_some();
        let calls = calls.unwrap_or_else(|| vec![call.clone()]);
        for state in states {
            let allowed = allowed_steps(model, state, &calls, &mut tries);
            is_complete &= allowed.is_some();
            for (picks, step) in allowed.into_iter().flatten() {
                steps.push((
                    Call { arguments: [&sent.arguments[..], &picks].concat(), ..sent },
                    step,
                ));
            }
        }
        Found { steps, is_complete }
    }

    /// The values to try for each pick.
    fn choices(
        &self,
        states: &[State],
        (call, seen): (&Call, Option<&Response>),
        inputs: &mut Inputs<'_>,
        is_complete: &mut bool,
    ) -> Vec<Vec<Value>> {
        let model = self.model;
        let operation = &model[call.operation];
        let mut parts = Vec::new();
        if let Some(Response::Accepted(output)) = seen {
            let arguments = output.messages.iter().flat_map(|sent| &sent.arguments);
            output.result.iter().chain(arguments).for_each(|value| add_parts(value, &mut parts));
        }
        let mut choices = Vec::new();
        for (place, pick) in operation.picks.iter().enumerate() {
            let shown = parts.iter().copied().filter(|part| pick.input.domain.suits(part, model));
            // The planned value stands for all on a way through the post that does not read the pick.
            let mut values =
                IndexSet::<_>::from_iter(shown.chain([&call.picks(model)[place]]).cloned());
            choices.push(match &self.options[call.operation.0][place] {
                Options::Few(all) => all.clone(),
                Options::Shown if seen.is_some() => Vec::from_iter(values),
                Options::Shown if let Some(all) = first_values(model, pick) => all,
                Options::Place => {
                    let most = states.iter().map(State::count).max().unwrap_or(0);
                    (1..=most).map(Value::integer).collect()
                }
                Options::Shown | Options::Hidden => {
                    // A refusal comes before any pick.
                    *is_complete &= seen.is_some_and(Response::is_refusal);
                    values.extend((0..GUESSES).map(|_| inputs.picked(operation, pick)));
                    Vec::from_iter(values)
                }
            });
        }
        choices
    }
}

fn add_parts<'v>(value: &'v Value, parts: &mut Vec<&'v Value>) {
    parts.push(value);
    if let Value::Tuple(fields) = value {
        fields.iter().for_each(|(_, field)| add_parts(field, parts));
    }
}
