//! The prover's turns: inferring invariants, induction, and the ways of visiting every state.

use super::{LEAST_TURN, Seeker, workers_for};
use crate::reach::catalogue::{Aim, GoalId, Visibility};
use crate::reach::proof::{self, Exhausted, Induction, Proof};
use crate::reach::search::{Discovery, Search};
use crate::reach::trace::{Stepper, differences};
use mbtgen_core::budget::{Phase, Tally};
use mbtgen_core::model::AttributeId;
use mbtgen_smt::solver::Solver;
use mbtgen_smt::term::Terms;

impl<'a> Seeker<'a> {
    /// The unmet goals that induction might refute.
    pub(super) fn refutable(&self) -> Vec<GoalId> {
        let Stepper { catalogue, plain, .. } = self.stepper;
        // A mutant that has been seen to change data that shows is beyond it.
        let changes_data = |id: GoalId| {
            let is_data = |attribute| !proof::is_control(plain, attribute);
            self.seen_effects(id).any(|attribute| attribute.is_none_or(is_data))
        };
        let mut goals = self.search.unmet();
        goals.retain(|id| catalogue[*id].is_asked || !self.stops_early && self.claimed.is_empty());
        goals.retain(|id| *id != catalogue.end && !changes_data(*id));
        goals
    }

    /// The attributes that show, and that the mutant has been seen to change. `None` is which objects exist.
    fn seen_effects(&self, id: GoalId) -> impl Iterator<Item = Option<AttributeId>> {
        let Stepper { catalogue, plain, .. } = self.stepper;
        let corpus = &self.search.knowledge.progress[id.0].corpus;
        let cells = corpus.iter().flat_map(move |entry| match &entry.trace.mutant_state {
            Some((mutant, state)) if *mutant == id => differences(plain, &entry.trace.state, state),
            _ => Vec::new(),
        });
        cells.map(|(_, attribute)| attribute).filter(|attribute| {
            attribute.is_none_or(|id| catalogue.visibilities[id.0] == Visibility::Whole)
        })
    }

    /// Inferring invariants is work for one core, so the search may go on beside it.
    pub(super) fn while_inferring<T: Send>(
        &mut self,
        work: impl FnOnce(&mut Search<'a>) -> T + Send,
    ) -> T {
        if self.refutable().is_empty() || self.is_spent() {
            return work(&mut self.search);
        }
        let (effort, allowance) = (self.options.effort, self.allowance(20));
        let known = self.search.knowledge.clone();
        let infer = || {
            self.contexts
                .of_worker(0, || self.inference.update(&self.stepper, &known, effort, allowance))
        };
        let (has_grown, outcome) = rayon::join(
            || self.stepper.budget.timed(Phase::Inference, infer),
            || work(&mut self.search),
        );
        if has_grown {
            self.tried.clear();
        }
        outcome
    }

    /// Settles the goals that the invariants rule out. It may take the allowance of so many turns, up
    /// to this percentage of the work that is left.
    pub(super) fn induct(&mut self, turns: u64, percent: u64) {
        let mut kept = Vec::new();
        for (goal, claim) in &self.claimed {
            if self.inference.invariants.iter().any(|invariant| invariant.claim == Some(*claim)) {
                kept.push(*goal);
            }
        }
        self.settle(&kept, Proof::Induction);
        if self.is_spent() {
            return;
        }
        let catalogue = self.stepper.catalogue;
        let mut goals = self.refutable();
        goals.retain(|id| !self.tried.contains(id));
        let percent = percent / workers_for(goals.len()) as u64;
        let allowance = (turns * self.allowance(100)).min(self.share.share(percent).effort());
        let outcomes = self.by_induction(&goals, allowance, |induction, id| {
            if induction.is_spent() {
                return None;
            }
            let has_an_effect = self.seen_effects(id).next().is_some();
            let is_unseen = self.search.knowledge.progress[id.0].corpus.is_empty();
            let is_proved = !has_an_effect && induction.proves(&catalogue[id])
                || (has_an_effect || is_unseen) && induction.is_bisimilar(&catalogue[id]);
            Some((id, is_proved))
        });
        self.tried.extend(outcomes.iter().map(|(id, _)| *id));
        let proved = Vec::from_iter(outcomes.iter().filter(|each| each.1).map(|each| each.0));
        let tally = Tally { tries: goals.len() as u64, steps: 0, wins: proved.len() as u64 };
        self.stepper.budget.tally("prove: induction", tally);
        self.settle(&proved, Proof::Induction);
    }

    pub fn by_induction<T: Send + Sync>(
        &self,
        goals: &[GoalId],
        allowance: u64,
        work: impl Fn(&mut Induction<'_>, GoalId) -> Option<T> + Sync,
    ) -> Vec<T> {
        let Stepper { catalogue, plain, budget, .. } = self.stepper;
        let mut goals = goals.to_vec();
        goals.sort_by_key(|id| match catalogue[*id].aim {
            Aim::Pair(first, _) => Some(catalogue.paths[first.0].operation),
            _ => catalogue[*id].operations.first().copied(),
        });
        let workers = goals.chunks(goals.len().div_ceil(workers_for(goals.len())).max(1)).collect();
        let prove = |terms: &Terms, goals: &[GoalId]| {
            let solver = Solver::thrifty(terms, self.options.effort, allowance)
                .charged_to(budget, Phase::Induction);
            let mut induction = Induction::new(
                catalogue,
                plain,
                (solver, self.inference.bounds),
                (goals, &self.inference.invariants),
                &self.inference.sizes(),
            );
            goals.iter().filter_map(|id| work(&mut induction, *id)).collect()
        };
        budget.timed(Phase::Induction, || self.contexts.in_workers(workers, prove))
    }

    /// Says whether the model is small enough for a table of all its states and calls.
    pub fn tabulate(&mut self) -> bool {
        let goals = self.search.unmet();
        let Stepper { catalogue, budget, .. } = self.stepper;
        if std::mem::replace(&mut self.has_tabulated, true) || goals.is_empty() {
            return false;
        }
        let stepper = Stepper { phase: Phase::StateSpace, ..self.stepper };
        let tabulate = || proof::tabulate(&stepper, &goals, self.share.left() / 100 * 80);
        let Some(tabled) = budget.timed(Phase::StateSpace, tabulate) else { return false };
        let wins = (tabled.met.len() + tabled.infeasible.len()) as u64;
        budget.tally("prove: table", Tally { tries: goals.len() as u64, steps: 0, wins });
        let met = tabled.met.into_iter().map(|(goal, trace)| Discovery::Met(goal, trace));
        for discovery in met.chain(tabled.met_by_refusal.into_iter().map(Discovery::MetByRefusal)) {
            self.search.knowledge.learn(catalogue, discovery);
        }
        self.settle(&tabled.infeasible, Proof::Exhaustion { states: tabled.states });
        true
    }

    pub(super) fn exhaust(&mut self, takes_finds: bool) {
        let is_open = |id: &GoalId| self.stepper.catalogue[*id].is_asked;
        if takes_finds && self.search.unmet().iter().any(is_open) && self.tabulate() {
            return;
        }
        let Stepper { catalogue, plain, budget, .. } = self.stepper;
        let stepper = Stepper { phase: Phase::StateSpace, ..self.stepper };
        let visit = || proof::visit_network(&stepper, &self.search.unmet(), self.share.left() / 2);
        if let Some((infeasible, states)) = budget.timed(Phase::StateSpace, visit) {
            self.settle(&infeasible, Proof::Exhaustion { states });
        }
        let mut goals = self.search.unmet();
        // From a state of its own, a mutant may pick what the model does not.
        let has_picks = plain.has_picks();
        goals.retain(|id| {
            catalogue[*id].is_asked && !(has_picks && catalogue[*id].mutant().is_some())
        });
        if goals.is_empty() || self.is_spent() {
            return;
        }
        let Exhausted { infeasible, states, found } = self.visit_all_states(&goals);
        let tally = Tally { tries: goals.len() as u64, steps: 0, wins: infeasible.len() as u64 };
        budget.tally("prove: exhaustion", tally);
        self.settle(&infeasible, Proof::Exhaustion { states });
        self.search.allowance = self.share.left().max(LEAST_TURN);
        self.search.absorb(if takes_finds { found } else { Vec::new() });
    }

    pub(super) fn visit_all_states(&self, goals: &[GoalId]) -> Exhausted {
        let Stepper { catalogue, plain, budget, .. } = self.stepper;
        let visit = || proof::exhaust(catalogue, plain, self.options, (goals, self.share.effort()));
        budget.timed(Phase::Exhaustion, || self.contexts.of_worker(0, visit))
    }

    pub(super) fn settle(&mut self, goals: &[GoalId], proof: Proof) {
        self.leave_out(goals);
        self.proofs.extend(goals.iter().map(|id| (*id, proof)));
    }
}
