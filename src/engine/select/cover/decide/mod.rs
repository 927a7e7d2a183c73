//! Decides whether claims hold in every state that the model can reach, and whether any step is a fault.
//!
//! The search and the prover treat each claim as a goal. `visit` and `unroll` go through all sequences
//! from the shortest up, to make a counterexample as short as can be, or to say how deep none is.

mod claim;
mod first_step;
mod shrink;
mod unroll;
mod visit;

use super::goals::{Catalogue, GoalId};
use super::in_parallel;
use super::machines::Wishes;
use super::position::Matcher;
use super::proof::{self, Proof};
use super::seek::Seeker;
use super::trail::Stepper;
pub use claim::{Claim, may_lack_an_outcome};
pub use first_step::faulty_first_steps;
use mbtgen_core::diagnostic::counted;
use mbtgen_core::interpret::{self, Call, Response};
use mbtgen_core::model::hypothesis::{Block, GoalKind};
use mbtgen_core::model::{Decomposition, Expr, Model, State};
use mbtgen_core::options::Options;
use mbtgen_core::source::{Sources, Span};
use mbtgen_smt::solver;

/// The steps that visiting states may take before and after the search, for each that it may try for a goal.
const VISITED_PER_SEARCHED: [usize; 2] = [5, 150];
/// A step counts once more for each so many evaluations, and bytes of its state.
const WORK_PER_STEP: usize = 500;
/// Few questions are asked, and each matters.
const EFFORT_FACTOR: u32 = 5;

pub struct Inquiry<'a> {
    pub model: &'a Model,
    pub sources: &'a Sources,
    pub options: Options,
    /// The longest sequences that the solver goes through.
    pub depth: usize,
    /// They may help to prove the claims, and are proved first.
    pub lemmas: &'a [Claim],
}

/// What is known about one claim, or about faults.
#[derive(Clone, Default)]
pub struct Finding {
    pub counterexample: Option<Vec<Call>>,
    pub proof: Option<String>,
    /// No sequence of so many steps or fewer is a counterexample.
    pub depth: usize,
    /// That is so only within the bounds on collections, recursion and timers.
    pub is_bounded: bool,
}

struct Question {
    /// A condition on the state. Without one, it is about faults.
    is_broken: Option<Expr>,
    wants_shortest: bool,
    finding: Finding,
}

impl Finding {
    pub fn is_shortest(&self) -> bool {
        self.counterexample.as_ref().is_some_and(|calls| calls.len() <= self.depth + 1)
    }
}

impl Question {
    fn is_open(&self) -> bool {
        self.finding.proof.is_none() && self.finding.counterexample.is_none()
    }

    /// Whether sequences of this length could tell anything new.
    fn wants(&self, length: usize) -> bool {
        let Finding { counterexample, proof, .. } = &self.finding;
        proof.is_none()
            && counterexample
                .as_ref()
                .is_none_or(|known| self.wants_shortest && length < known.len())
    }

    fn is_met_in(&self, model: &Model, state: &State) -> bool {
        let value = self.is_broken.as_ref().map(|own| interpret::evaluate(model, state, own, &[]));
        value.is_some_and(|value| value.is_ok_and(|value| value.is_true()))
    }

    /// Later on, the step that leads to such a state is a fault.
    fn is_past_a_limit_at_first(&self, model: &Model) -> bool {
        let fails = |own| interpret::evaluate(model, &model.initial, own, &[]).is_err();
        self.is_broken.as_ref().is_some_and(fails)
    }

    /// After how many of the calls it is met. Only what the interpreter confirms counts.
    fn met_after(&self, model: &Model, calls: &[Call], steps: &mut usize) -> Option<usize> {
        let mut state = model.initial.clone();
        for (done, call) in (1..).zip(calls) {
            let step = interpret::step(model, &state, call, Decomposition::None);
            *steps += step.as_ref().map_or(0, |own| own.work / WORK_PER_STEP);
            match step {
                Ok(step) if step.response == Response::Unassumed => return None,
                Ok(step) => state = step.state,
                Err(_) => return self.is_broken.is_none().then_some(done),
            }
            if self.is_met_in(model, &state) {
                return Some(done);
            }
        }
        None
    }

    /// Says whether the calls are a counterexample.
    fn offer(&mut self, model: &Model, calls: &[Call]) -> bool {
        let Some(length) = self.met_after(model, calls, &mut 0) else { return false };
        if self.finding.counterexample.as_ref().is_none_or(|known| length <= known.len()) {
            self.finding.counterexample = Some(calls[..length].to_vec());
        }
        true
    }
}

impl Inquiry<'_> {
    /// The finding about faults comes after those of the claims. A step that is a fault leads nowhere.
    pub fn decide(&self, claims: &[Claim], seeks_faults: bool) -> Vec<Finding> {
        let (model, broken) = claim::with_goals(self.model, claims, |_, _| true);
        let asked =
            claims.iter().zip(broken).map(|(claim, broken)| (Some(broken), claim.wants_shortest));
        let asked = asked.chain(seeks_faults.then_some((None, true)));
        let mut questions = Vec::from_iter(asked.map(|(is_broken, wants_shortest)| Question {
            is_broken,
            wants_shortest,
            finding: Finding::default(),
        }));
        for question in questions.iter_mut().filter(|own| own.is_met_in(&model, &model.initial)) {
            question.finding.counterexample = Some(Vec::new());
        }
        let [first, second] =
            VISITED_PER_SEARCHED.map(|share| share.saturating_mul(self.options.search));
        visit::all_states(&model, &mut questions, first);
        for ignores_faults in [!seeks_faults, true] {
            if questions.iter().any(Question::is_open)
                && !in_parallel(|| self.seek(&model, claims, &mut questions, ignores_faults))
            {
                break;
            }
        }
        questions.iter_mut().for_each(|own| own.shrink(&model));
        visit::all_states(&model, &mut questions, second);
        if questions
            .iter()
            .any(|own| own.wants(own.finding.depth + 1) && own.finding.depth < self.depth)
        {
            solver::in_new_context(|| {
                unroll::all_sequences(&model, self.options, self.depth, &mut questions)
            });
        }
        let operations = Vec::from_iter(model.operation_ids());
        first_step::try_large_inputs(&model, &operations, self.options.seed, &mut questions);
        questions.iter_mut().for_each(|own| own.shrink(&model));
        for question in questions.iter_mut().filter(|own| own.is_past_a_limit_at_first(&model)) {
            (question.finding.proof, question.finding.depth) = (None, 0);
        }
        questions.into_iter().map(|own| own.finding).collect()
    }

    /// Says whether a fault has cut the search short.
    fn seek(
        &self,
        model: &Model,
        claims: &[Claim],
        questions: &mut [Question],
        ignores_faults: bool,
    ) -> bool {
        let options =
            Options { effort: self.options.effort.saturating_mul(EFFORT_FACTOR), ..self.options };
        let (block, wishes) = (
            Block {
                cover: vec![GoalKind::Assertions],
                ..Block::default_for(model, Span::default())
            },
            Wishes::default(),
        );
        let mut matcher = Matcher::new(model, &block, options, &wishes);
        matcher.ignores_faults = ignores_faults;
        let catalogue = Catalogue::new(model, self.sources, &matcher.scope);
        let stepper = Stepper { plain: model, catalogue: &catalogue, matcher: &matcher };
        let goal_of =
            |place: usize| catalogue.ids().find(|id| catalogue[*id].what == claim::goal(place));
        let goals: Vec<Option<GoalId>> = (0..claims.len()).map(goal_of).collect();
        let mut seeker = Seeker::new(&stepper, options, &|_| {});
        let settled =
            goals.iter().zip(&*questions).filter(|own| !own.1.is_open()).filter_map(|own| *own.0);
        seeker.search.knowledge.live.set(&catalogue, &Vec::from_iter(settled), false);
        let guesses = claims
            .iter()
            .zip(goals.iter().copied())
            .chain(self.lemmas.iter().map(|own| (own, None)));
        let guesses = guesses.filter(|own| own.0.holds_at_first(model));
        // The prover knows a guess by its text, and two claims may have one title.
        let guesses = guesses.enumerate().map(|(number, (claim, goal))| {
            let mut guess = claim.candidate(model);
            guess.text += &format!(" ({number})");
            (guess, goal)
        });
        let faults = questions.get(claims.len()).is_some_and(Question::is_open);
        seeker.seek_only_asked(guesses.collect(), faults);
        for (question, goal) in questions.iter_mut().zip(&goals).filter(|own| own.0.is_open()) {
            let Some(goal) = goal else {
                question.finding.proof = Some("no operation changes the state".to_owned());
                continue;
            };
            if let Some(witness) = &seeker.search.knowledge.progress[goal.0].witness {
                question.offer(model, &witness.calls());
            }
            question.finding.proof =
                seeker.proofs.get(goal).filter(|_| question.is_open()).map(|proof| match proof {
                    Proof::Induction => "by induction".to_owned(),
                    Proof::Exhaustion { states } => in_all(*states),
                });
        }
        if let Some(question) = questions.get_mut(claims.len()).filter(|own| own.is_open()) {
            seeker.faults().iter().for_each(|calls| _ = question.offer(model, calls));
            if question.is_open() && !claim::may_lack_an_outcome(model) {
                question.finding.proof =
                    seeker.rules_out_faults().then(|| "by induction".to_owned()).or_else(|| {
                        let states = solver::in_new_context(|| {
                            proof::exhaust(&catalogue, model, seeker.options, &[]).states
                        });
                        (states > 0).then(|| in_all(states))
                    });
            }
        }
        !seeker.faults().is_empty()
    }
}

fn in_all(states: usize) -> String {
    format!("in each of the {} that can be reached", counted(states, "state"))
}
