//! Judges a system's answers without a solver, by keeping each state that explains them so far.
//!
//! Where `picking` may have missed a pick, the follower is no longer sure of the state, and from then on it
//! never calls an answer wrong.

use crate::picking::{MOST_COMBINATIONS, Picking};
pub use crate::picking::{follows_exactly, may_hide_a_pick};
use mbtgen_core::assertion::{End, Runner, Timing, runners};
use mbtgen_core::inputs::Inputs;
use mbtgen_core::interpret::{self, Call, Response, Step};
use mbtgen_core::model::hypothesis::Oracle as Rules;
use mbtgen_core::model::{Decomposition, Model, State};
use mbtgen_core::source::Span;
use mbtgen_suite::compare::agree;
use mbtgen_suite::handles;

const MOST_STATES: usize = 256;

pub struct Follower<'a> {
    model: &'a Model,
    rules: &'a Rules,
    picking: Picking<'a>,
    states: Vec<State>,
    /// No other state explains the answers.
    is_sure: bool,
    runners: Vec<Runner<'a>>,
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

impl<'a> Follower<'a> {
    pub fn new(model: &'a Model, rules: &'a Rules) -> Self {
        Self {
            model,
            rules,
            picking: Picking::new(model, rules),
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
            let picks = self.picking.combinations(call);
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
            false => {
                let found = self.picking.steps(&self.states, call, Some(seen), inputs);
                self.is_sure &= found.is_complete;
                found.steps
            }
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
}
