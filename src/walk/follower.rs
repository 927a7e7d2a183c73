//! Judges a system's answers without a solver, by keeping each state that explains them so far.
//!
//! A pick among few values is tried with all of them. Any other is tried with the values that the answer
//! holds. Where a pick may have been something else again, the follower is no longer sure of the state,
//! and from then on it never calls an answer wrong.

use indexmap::IndexSet;

use crate::shown::is_always_shown;
use mbtgen_core::assertion::{End, Runner, Timing, runners};
use mbtgen_core::finite::{allowed_steps, first_values, with_every_pick};
use mbtgen_core::inputs::Inputs;
use mbtgen_core::interpret::{self, Call, Probing, Response, Step};
use mbtgen_core::model::hypothesis::Oracle as Rules;
use mbtgen_core::model::{Decomposition, Model, Operation, Pick, PickKind, Post, State, Value};
use mbtgen_core::source::Span;
use mbtgen_suite::compare::agree;
use mbtgen_suite::handles;

/// No call is made whose states and picks among few values have more combinations.
const MOST_COMBINATIONS: usize = 4_096;
/// The values that the answer shows multiply those.
const MOST_TRIES: usize = 64 * MOST_COMBINATIONS;
const MOST_STATES: usize = 256;
/// Of finding every order of a network's moves.
const MOST_WORK: usize = 5_000_000;
/// A pick that does not show is tried with so many made-up values.
const GUESSES: usize = 6;

pub struct Follower<'a> {
    model: &'a Model,
    rules: &'a Rules,
    /// By operation and pick.
    options: Vec<Vec<Options>>,
    states: Vec<State>,
    /// No other state explains the answers.
    is_sure: bool,
    runners: Vec<Runner<'a>>,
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

#[expect(clippy::large_enum_variant, reason = "nearly every step is allowed")]
pub enum Judgement {
    /// With picks that explain the answer, and their step.
    Allowed(Call, Step),
    Wrong,
    /// The model allows it, and the assertion at this place does not. With the words for how.
    Breaks(usize, String),
    /// No pick was found that explains it, but one may exist.
    Unknown,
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

/// Whether a hidden pick of the earlier calls may have deleted another object than is supposed, so that the last
/// call may show its handle again.
pub fn may_reuse_a_handle_unseen(
    model: &Model,
    rules: &Rules,
    earlier: &[Call],
    last: &Call,
) -> bool {
    let earlier = earlier.iter().map(|call| &model[call.operation]);
    let mut since_a_hidden_pick = earlier.skip_while(|each| !may_hide_a_pick(model, each, rules));
    handles::may_show_handles(model, &model[last.operation])
        && since_a_hidden_pick.any(|each| handles::may_delete_by_picks(model, each))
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

impl<'a> Follower<'a> {
    pub fn new(model: &'a Model, rules: &'a Rules) -> Self {
        let of_operation = |operation| options_of(model, operation, rules);
        Self {
            model,
            rules,
            options: model.operations.iter().map(of_operation).collect(),
            states: vec![model.initial.clone()],
            is_sure: true,
            runners: runners(model, rules),
        }
    }

    pub fn reset(&mut self) {
        (self.states, self.is_sure) = (vec![self.model.initial.clone()], true);
        self.runners = runners(self.model, self.rules);
    }

    /// One state that explains the answers.
    pub fn state(&self) -> &State {
        &self.states[0]
    }

    pub fn is_sure(&self) -> bool {
        self.is_sure
    }

    /// Whether it can judge the call, and is sure that the call meets its `assume`, given that it does so in `state`.
    pub fn is_safe(&self, call: &Call) -> bool {
        let is_assumed = |state| {
            let step = interpret::step(self.model, state, call, Decomposition::None);
            step.is_ok_and(|step| step.is_dropped || step.response != Response::Unassumed)
        };
        if self.is_sure {
            let picks = combinations(&self.options[call.operation.0]);
            (self.states.len() == 1 || picks.saturating_mul(self.states.len()) <= MOST_COMBINATIONS)
                && self.states[1..].iter().all(is_assumed)
        } else {
            self.model[call.operation].assume.is_none()
        }
    }

    /// The places of the assertions that it has lost track of in this run.
    pub fn blind_assertions(&self) -> impl Iterator<Item = usize> {
        let is_blind = |place: &usize| matches!(self.runners[*place].end, Some(End::Blind(_)));
        (0..self.runners.len()).filter(is_blind)
    }

    /// Code of an assertion that has had no value in this run.
    pub fn undefined_code(&self) -> Option<Span> {
        self.runners.iter().find_map(|runner| match runner.end {
            Some(End::Undefined(span)) => Some(span),
            _ => None,
        })
    }

    /// `planned` is the step of the call from `state`, with some picks.
    pub fn judge(
        &mut self,
        call: &Call,
        planned: Step,
        seen: &Response,
        inputs: &mut Inputs<'_>,
    ) -> Judgement {
        let Self { model, rules, .. } = *self;
        let is_certain = self.states.len() == 1 && model[call.operation].picks.is_empty();
        let mut steps = match is_certain {
            true => vec![(call.clone(), planned)],
            false => self.possible_steps(call, seen, inputs),
        };
        steps.retain(|(_, step)| agree(model, rules, call.operation, &step.response, seen));
        if steps.is_empty() {
            return if self.is_sure { Judgement::Wrong } else { Judgement::Unknown };
        }
        let before = std::mem::take(&mut self.states);
        for (_, step) in &steps {
            if self.states.len() == MOST_STATES {
                self.is_sure = false;
                break;
            } else if !self.states.iter().any(|known| known.is_identical(&step.state)) {
                self.states.push(step.state.clone());
            }
        }
        let is_timed = steps.iter().all(|(_, step)| step.rounds == steps[0].1.rounds);
        let (call, step) = steps.swap_remove(0);
        let is_known = self.is_sure && before.len() == 1 && self.states.len() == 1;
        let states = is_known.then(|| [&before[0], &step.state]);
        for (place, runner) in self.runners.iter_mut().enumerate() {
            let is_whole = rules.keeps_order && rules.ignored.is_empty();
            if !rules.keeps_order && runner.minds_order_of(seen) {
                runner.give_up("it watches messages whose order the `oracle` block leaves free");
            }
            let response = if is_certain && !is_whole { &step.response } else { seen };
            let knows_times = self.is_sure && is_timed && (is_certain || is_whole);
            let timing = if knows_times { Timing::Rounds(&step.rounds) } else { Timing::Unknown };
            runner.step(&call, response, timing, states);
            if let Some(how) = runner.failure() {
                return Judgement::Breaks(place, how);
            }
        }
        Judgement::Allowed(call, step)
    }

    /// All that could explain the answer, unless it stops being sure.
    fn possible_steps(
        &mut self,
        call: &Call,
        seen: &Response,
        inputs: &mut Inputs<'_>,
    ) -> Vec<(Call, Step)> {
        let model = self.model;
        let (operation, sent) = (&model[call.operation], call.without_picks(model));
        let mut steps = Vec::new();
        if operation.only_orders_moves() {
            for state in &self.states {
                let found = interpret::interleavings(
                    model,
                    (state, &sent),
                    &mut Probing::default(),
                    MOST_WORK,
                );
                self.is_sure &= found.is_complete;
                steps.extend(found.steps);
            }
            return steps;
        }
        let choices = self.choices(call, seen, inputs);
        let mut tries = MOST_TRIES;
        let calls = with_every_pick(&sent, &choices, tries / self.states.len());
        self.is_sure &= calls.is_some();
        let calls = calls.unwrap_or_else(|| vec![call.clone()]);
        for state in &self.states {
            let allowed = allowed_steps(model, state, &calls, &mut tries);
            self.is_sure &= allowed.is_some();
            for (picks, step) in allowed.into_iter().flatten() {
                steps.push((
                    Call { arguments: [&sent.arguments[..], &picks].concat(), ..sent },
                    step,
                ));
            }
        }
        steps
    }

    /// The values to try for each pick.
    fn choices(
        &mut self,
        call: &Call,
        seen: &Response,
        inputs: &mut Inputs<'_>,
    ) -> Vec<Vec<Value>> {
        let model = self.model;
        let operation = &model[call.operation];
        let mut parts = Vec::new();
        if let Response::Accepted(output) = seen {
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
                Options::Shown => Vec::from_iter(values),
                Options::Place => {
                    let most = self.states.iter().map(State::count).max().unwrap_or(0);
                    (1..=most).map(Value::integer).collect()
                }
                Options::Hidden => {
                    // A refusal comes before any pick.
                    self.is_sure &= seen.is_refusal();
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
