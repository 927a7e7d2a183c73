//! Decides whether claims hold in every state that the model can reach, and whether any step is a fault.
//!
//! `reach` treats each claim as the goal of breaking it. Two further methods go through all sequences
//! from the shortest up, to make a counterexample as short as can be, or to say how deep none is:
//! `visit` is explicit-state model checking, and `unroll` is bounded model checking.

mod first_step;
mod unroll;
mod visit;

use std::fmt;

use crate::goals;
use crate::reach::claim::{self, Claim};
use crate::reach::{Outcome, Proof, Request, Strategy, reach};
pub use first_step::faulty_first_steps;
use mbtgen_core::budget::Phase;
use mbtgen_core::diagnostic::counted;
use mbtgen_core::interpret::{self, Call, Response};
use mbtgen_core::matcher::Matcher;
use mbtgen_core::model::hypothesis::GoalKind;
use mbtgen_core::model::{Decomposition, Expr, Model, State};
use mbtgen_core::options::Options;
use mbtgen_core::shrink::{Judge, Pass, shrink};
use mbtgen_core::source::Sources;
use mbtgen_smt::solver;

/// The steps that visiting states may take before and after the search, for each that it may try for a goal.
const VISITED_PER_SEARCHED: [usize; 2] = [5, 150];
/// A step counts once more for each so many evaluations, and bytes of its state.
const WORK_PER_STEP: usize = 500;
/// Few questions are asked, and each matters.
const EFFORT_FACTOR: u32 = 5;
/// Shrinking a counterexample stops after so many steps.
const SHRINKING_STEPS: usize = 200_000;

pub struct Inquiry<'a> {
    pub model: &'a Model,
    pub sources: &'a Sources,
    pub options: Options<'a>,
    /// The longest sequences that the solver goes through.
    pub depth: usize,
    /// They may help to prove the claims, and are proved first.
    pub lemmas: &'a [Claim],
}

/// What is known about one claim, or about faults.
#[derive(Clone, Default)]
pub struct Finding {
    pub counterexample: Option<Vec<Call>>,
    pub proof: Option<Grounds>,
    /// No sequence of so many steps or fewer is a counterexample.
    pub depth: usize,
    /// That is so only within the bounds on collections, recursion and timers.
    pub is_bounded: bool,
}

/// What a proof rests on.
#[derive(Clone, Copy)]
pub enum Grounds {
    Engine(Proof),
    NothingChanges,
    PatternEnumerated,
    NoNullIsStored,
}

struct Question {
    /// A condition on the state. Without one, it is about faults.
    is_broken: Option<Expr>,
    wants_shortest: bool,
    finding: Finding,
}

/// Runs the candidates of the shrinker on the model.
struct Refuter<'a> {
    model: &'a Model,
    question: &'a Question,
    steps: usize,
}

/// It follows the word "proved".
impl fmt::Display for Grounds {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Engine(Proof::Induction) => out.write_str("by induction"),
            Self::Engine(Proof::Exhaustion { states }) => {
                write!(out, "in each of the {} that can be reached", counted(*states, "state"))
            }
            Self::NothingChanges => out.write_str("no operation changes the state"),
            Self::PatternEnumerated => out.write_str("over all sequences of its pattern"),
            Self::NoNullIsStored => {
                out.write_str("from what is stored in it, none of which can be `null`")
            }
        }
    }
}

impl Judge for Refuter<'_> {
    fn still_fails(&mut self, mut calls: Vec<Call>) -> Option<Vec<Call>> {
        self.steps += calls.len();
        calls.truncate(self.question.met_after(self.model, &calls, &mut self.steps)?);
        Some(calls)
    }

    fn is_spent(&self) -> bool {
        self.steps >= SHRINKING_STEPS
    }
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
        let may_shorten = |known: &Vec<Call>| self.wants_shortest && length < known.len();
        proof.is_none() && counterexample.as_ref().is_none_or(may_shorten)
    }

    fn is_met_in(&self, model: &Model, state: &State) -> bool {
        let Some(is_broken) = &self.is_broken else { return false };
        interpret::evaluate(model, state, is_broken, &[]).is_ok_and(|value| value.is_true())
    }

    /// Whether the claim cannot be evaluated in the initial state. In a later state that is a fault of the step.
    fn is_past_a_limit_at_first(&self, model: &Model) -> bool {
        let fails = |condition| interpret::evaluate(model, &model.initial, condition, &[]).is_err();
        self.is_broken.as_ref().is_some_and(fails)
    }

    /// After how many of the calls it is met. Only what the interpreter confirms counts.
    fn met_after(&self, model: &Model, calls: &[Call], steps: &mut usize) -> Option<usize> {
        let mut state = model.initial.clone();
        for (done, call) in (1..).zip(calls) {
            let step = interpret::step(model, &state, call, Decomposition::None);
            *steps += step.as_ref().map_or(0, |step| step.work / WORK_PER_STEP);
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

    fn shrink(&mut self, model: &Model, options: Options) {
        let is_shortest = self.finding.is_shortest() && !self.finding.is_bounded;
        let Some(calls) = self.finding.counterexample.take() else { return };
        // One wait may fire more timers than the search lets it.
        let mut passes = Vec::new();
        if !is_shortest {
            passes.push(Pass::JoinWaits);
            passes.extend(Pass::FEWER_STEPS);
        }
        passes.push(Pass::PlainerInputs);
        let mut refuter = Refuter { model, question: self, steps: 0 };
        let calls = shrink(model, calls, &passes, &mut refuter, options.budget);
        self.finding.is_bounded &= calls.len() > 1;
        self.finding.counterexample = Some(calls);
    }

    /// Keeps the calls if they are a counterexample and no shorter one is known. Says whether they are one.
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
        self.options.budget.renew();
        let (model, broken) = claim::with_goals(self.model, claims, |_, _| true);
        let asked =
            claims.iter().zip(broken).map(|(claim, broken)| (Some(broken), claim.wants_shortest));
        let asked = asked.chain(seeks_faults.then_some((None, true)));
        let mut questions = Vec::from_iter(asked.map(|(is_broken, wants_shortest)| Question {
            is_broken,
            wants_shortest,
            finding: Finding::default(),
        }));
        for question in questions.iter_mut().filter(|each| each.is_met_in(&model, &model.initial)) {
            question.finding.counterexample = Some(Vec::new());
        }
        let [first, second] =
            VISITED_PER_SEARCHED.map(|share| share.saturating_mul(self.options.search));
        visit::all_states(&model, self.options.budget, &mut questions, first);
        for ignores_faults in [!seeks_faults, true] {
            if questions.iter().any(Question::is_open)
                && !self.seek(&model, claims, &mut questions, ignores_faults)
            {
                break;
            }
        }
        for question in &mut questions {
            question.shrink(&model, self.options);
        }
        visit::all_states(&model, self.options.budget, &mut questions, second);
        let wants_more =
            |each: &Question| each.wants(each.finding.depth + 1) && each.finding.depth < self.depth;
        if questions.iter().any(wants_more) {
            let unroll = || unroll::all_sequences(&model, self.options, self.depth, &mut questions);
            let budget = self.options.budget;
            budget.timed(Phase::BoundedModelChecking, || solver::in_new_context(unroll));
        }
        let operations = Vec::from_iter(model.operation_ids());
        first_step::try_large_inputs(&model, &operations, self.options.seed, &mut questions);
        for question in &mut questions {
            question.shrink(&model, self.options);
        }
        for question in questions.iter_mut().filter(|each| each.is_past_a_limit_at_first(&model)) {
            (question.finding.proof, question.finding.depth) = (None, 0);
        }
        questions.into_iter().map(|question| question.finding).collect()
    }

    /// Puts the open questions to `reach`. Says whether a fault has cut the search short.
    fn seek(
        &self,
        model: &Model,
        claims: &[Claim],
        questions: &mut [Question],
        ignores_faults: bool,
    ) -> bool {
        let options =
            Options { effort: self.options.effort.saturating_mul(EFFORT_FACTOR), ..self.options };
        let mut matcher = Matcher::any_sequence(model, &[GoalKind::Assertions], options);
        matcher.ignores_faults = ignores_faults;
        let problem = goals::problem(model, self.sources, matcher, options);
        let goal_of = |claim: usize| problem.catalogue.breaking.get(&claim).copied();
        let (of_claims, of_faults) = questions.split_at_mut(claims.len());
        let of_faults = of_faults.first_mut().filter(|question| question.is_open());
        let settled = (0..claims.len()).filter(|claim| !of_claims[*claim].is_open());
        let settled = settled.filter_map(goal_of).collect();
        let strategy =
            Strategy::Decide { claims, lemmas: self.lemmas, seeks_faults: of_faults.is_some() };
        let reached = reach(&problem, Request { settled, ..Request::new(strategy) });
        for (claim, question) in of_claims.iter_mut().enumerate() {
            if !question.is_open() {
                continue;
            }
            match goal_of(claim).map(|goal| reached.outcome(goal)) {
                None => question.finding.proof = Some(Grounds::NothingChanges),
                Some(Outcome::Witness(calls)) => _ = question.offer(model, &calls),
                Some(Outcome::Proof(proof)) => {
                    question.finding.proof = Some(Grounds::Engine(proof))
                }
                Some(Outcome::Unknown(_)) => {}
            }
        }
        if let Some(question) = of_faults {
            for calls in reached.faults() {
                question.offer(model, calls);
            }
            if question.is_open() && !claim::may_lack_an_outcome(model) {
                question.finding.proof = reached.rule_out_faults().map(Grounds::Engine);
            }
        }
        !reached.faults().is_empty()
    }
}
