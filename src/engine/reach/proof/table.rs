//! Settles the goals of a small finite model, from the table of all its states and calls.
//!
//! A goal that no entry of the table meets is infeasible. For a mutant, each entry that infects it starts
//! a search over pairs of states, the model's and the mutant's. That ends at a call which they answer
//! differently, or shows the mutant to be equivalent. Most steps of that search are lookups in the table.

use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::reach::catalogue::{Aim, GoalId, PathId};
use crate::reach::judge::Judged;
use crate::reach::live::Live;
use crate::reach::trace::{Attempt, INFECTED, Stepper, Taken, Trace};
use mbtgen_core::budget::Allowance;
use mbtgen_core::finite::{all_calls, values_of};
use mbtgen_core::interpret::{self, Call, Response, Step};
use mbtgen_core::model::{Decomposition, OperationId, State};
use mbtgen_core::state_space::StateKey;

const MOST_CALLS: usize = 2_000;
/// The table may have so many entries, or so many for each goal of the model if that is more.
const LEAST_ENTRIES: usize = 5_000;
const ENTRIES_PER_GOAL: usize = 10;
/// A mutant may lead to states without end. It gets so many pairs, and so many more for each state.
const LEAST_PAIRS: usize = 100;
const PAIRS_PER_STATE: usize = 4;
/// A mutant is given up after so many differences that no test may show.
const MOST_FALSE_ALARMS: usize = 3;

#[derive(Default)]
pub struct Tabled {
    pub states: usize,
    pub met: Vec<(GoalId, Arc<Trace>)>,
    /// Only a refusal meets these, and the block allows none.
    pub met_by_refusal: Vec<GoalId>,
    pub infeasible: Vec<GoalId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Entry {
    Unassumed,
    /// The system cannot pick that.
    Dropped,
    Faulty,
    Answers {
        answer: usize,
        next: usize,
    },
}

/// Its rows are filled in as they are asked for. The first states are those that the model reaches.
struct Table<'a> {
    stepper: &'a Stepper<'a>,
    calls: &'a [Call],
    states: Vec<State>,
    places: FxHashMap<StateKey, usize>,
    entries: FxHashMap<(usize, usize), Entry>,
    answers: IndexSet<Response, FxBuildHasher>,
}

struct Survey<'a> {
    table: Table<'a>,
    allowance: Allowance,
    live: Live,
    only: Live,
    /// No test is known for these, but they are not ruled out.
    possible: FxHashSet<GoalId>,
    mutants: FxHashMap<GoalId, Comparison>,
    /// By their first path.
    pairs: FxHashMap<PathId, Vec<GoalId>>,
    found: Tabled,
}

/// How far a mutant has been compared with the model.
#[derive(Default)]
struct Comparison {
    seen: FxHashSet<[usize; 2]>,
    false_alarms: usize,
}

/// There is nothing unless the model has few states and calls, and no fault.
pub fn tabulate(stepper: &Stepper<'_>, goals: &[GoalId], work: u64) -> Option<Tabled> {
    let Stepper { catalogue, matcher, .. } = *stepper;
    if !matcher.is_free || !matcher.bounds_only_length() || !catalogue.real_borders.is_empty() {
        return None;
    }
    let model = stepper.plain;
    let operations = model.operation_ids().filter(|id| matcher.scope.occurs[id.0]);
    let calls =
        &all_calls(model, operations, |pick| values_of(model, &pick.input.domain), MOST_CALLS)?;
    let allowance = Allowance::of(work);
    let most_entries = LEAST_ENTRIES.max(ENTRIES_PER_GOAL * catalogue.goals.len());
    let table = Table::filled(stepper, calls, most_entries, Allowance::of(work / 4))?;
    let mut survey = Survey {
        found: Tabled { states: table.states.len(), ..Tabled::default() },
        table,
        allowance,
        live: Live::none(catalogue),
        only: Live::none(catalogue),
        possible: FxHashSet::from_iter([catalogue.end]),
        mutants: FxHashMap::default(),
        pairs: FxHashMap::default(),
    };
    survey.live.set(catalogue, goals, true);
    for goal in goals {
        match catalogue[*goal].aim {
            Aim::Pair(first, _) => survey.pairs.entry(first).or_default().push(*goal),
            // Such a mutant may allow picks that the model does not.
            Aim::Mutant(_) if catalogue[*goal].operations.iter().any(|id| picks(stepper, *id)) => {
                survey.possible.insert(*goal);
            }
            _ => {}
        }
    }
    if survey.visit_every_entry().is_some() {
        let is_ruled_out =
            |goal: &GoalId| survey.live.has(*goal) && !survey.possible.contains(goal);
        survey.found.infeasible = goals.iter().copied().filter(is_ruled_out).collect();
    }
    Some(survey.found)
}

fn picks(stepper: &Stepper<'_>, operation: OperationId) -> bool {
    !stepper.catalogue.model[operation].picks.is_empty()
}

impl<'a> Table<'a> {
    fn filled(
        stepper: &'a Stepper<'a>,
        calls: &'a [Call],
        most_entries: usize,
        allowance: Allowance,
    ) -> Option<Self> {
        let mut table = Self {
            stepper,
            calls,
            states: Vec::new(),
            places: FxHashMap::default(),
            entries: FxHashMap::default(),
            answers: IndexSet::default(),
        };
        table.place_of(&stepper.plain.initial);
        let mut state = 0;
        while state < table.states.len() {
            for call in 0..calls.len() {
                let is_too_large = table.states.len() * calls.len() > most_entries;
                if is_too_large || allowance.is_spent() || table.entry(state, call) == Entry::Faulty
                {
                    return None;
                }
            }
            state += 1;
        }
        Some(table)
    }

    fn place_of(&mut self, state: &State) -> usize {
        let key = StateKey::of(self.stepper.plain, state);
        self.stepper.budget.charge_work(self.stepper.phase, key.size() as u64 / 4);
        let place = *self.places.entry(key).or_insert(self.states.len());
        if place == self.states.len() {
            self.states.push(state.clone());
        }
        place
    }

    fn entry(&mut self, state: usize, call: usize) -> Entry {
        if let Some(known) = self.entries.get(&(state, call)) {
            return *known;
        }
        let Stepper { plain, budget, phase, .. } = *self.stepper;
        let step =
            interpret::step(plain, &self.states[state], &self.calls[call], Decomposition::None);
        budget.charge_steps(phase, 1, step.as_ref().map_or(0, |step| step.work));
        let entry = self.entry_of(state, step.ok());
        self.entries.insert((state, call), entry);
        entry
    }

    fn entry_of(&mut self, from: usize, step: Option<Step>) -> Entry {
        let Some(Step { mut response, state, is_dropped, .. }) = step else { return Entry::Faulty };
        let next = match &mut response {
            Response::Unassumed if is_dropped => return Entry::Dropped,
            Response::Unassumed => return Entry::Unassumed,
            Response::Refused(_) => from,
            Response::Accepted(output) => {
                output.source = None;
                self.place_of(&state)
            }
        };
        Entry::Answers { answer: self.answers.insert_full(response).0, next }
    }

    /// A mutant checks no `assume` and no invariant, so only the table's answers hold for it too.
    fn mutants_entry(&mut self, goal: GoalId, state: usize, call: usize) -> Entry {
        let mutant = self.stepper.mutant_of(goal, &self.calls[call]);
        let run = |table: &mut Self, variant| {
            let (from, call) = (&table.states[state], &table.calls[call]);
            let step = table.stepper.mutant_step(from, call, variant, 0);
            table.entry_of(state, step.ok())
        };
        let variant = mutant.map(|mutant| mutant.variant);
        if mutant.is_some_and(|mutant| !mutant.only_writes) {
            return run(self, variant);
        }
        let usual = match self.entry(state, call) {
            Entry::Unassumed | Entry::Faulty => run(self, None),
            known => known,
        };
        match usual {
            Entry::Answers { answer, .. }
                if mutant.is_some()
                    && self.answers[answer].is_refusal()
                    && let Entry::Answers { next, .. } = run(self, variant) =>
            {
                Entry::Answers { answer, next }
            }
            _ => usual,
        }
    }
}

impl Survey<'_> {
    /// Gives `None` if it was cut short.
    fn visit_every_entry(&mut self) -> Option<()> {
        let Table { stepper, calls, .. } = self.table;
        let mut traces = vec![stepper.start()];
        let mut writes = FxHashSet::default();
        for state in 0..self.found.states {
            let from = traces[state].clone();
            for (place, call) in calls.iter().enumerate() {
                let Entry::Answers { next, .. } = self.table.entry(state, place) else { continue };
                let attempt = stepper.step(&from, call, &self.live, None);
                let Attempt::Taken(taken) = attempt else { return None };
                let trace = self.meet_all(&taken);
                if next == traces.len() {
                    traces.push(trace.clone());
                }
                for (goal, distance) in taken.distances {
                    if distance == INFECTED && stepper.catalogue[goal].mutant().is_some() {
                        self.compare(goal, (&from, state), place);
                    }
                }
                if let Some(write) = trace.write.as_ref().filter(|_| trace.has_changed_state)
                    && writes.insert((
                        trace.state.clone(),
                        write.paths.clone(),
                        write.cells.clone(),
                    ))
                {
                    self.seek_pairs(&trace);
                }
                if self.allowance.is_spent() {
                    return None;
                }
            }
        }
        Some(())
    }

    fn meet_all(&mut self, taken: &Taken) -> Arc<Trace> {
        let catalogue = self.table.stepper.catalogue;
        let trace = Arc::new(taken.trace.clone());
        for goal in taken.met().chain([catalogue.end]) {
            if !self.live.has(goal) {
                continue;
            }
            if trace.may_end() || !catalogue[goal].is_asked {
                self.live.set(catalogue, &[goal], false);
                self.found.met.push((goal, trace.clone()));
            } else if self.possible.insert(goal) && trace.is_refused {
                self.found.met_by_refusal.push(goal);
            }
        }
        trace
    }

    /// Makes the calls that may be the second of a pair, after a step that has changed the state.
    fn seek_pairs(&mut self, written: &Arc<Trace>) {
        let Table { stepper, calls, .. } = self.table;
        let catalogue = stepper.catalogue;
        let pairs = written.paths.iter().filter_map(|path| self.pairs.get(path)).flatten();
        let pairs = Vec::from_iter(pairs.copied().filter(|goal| self.live.has(*goal)));
        let readers =
            FxHashSet::from_iter(pairs.iter().flat_map(|goal| &catalogue[*goal].operations));
        self.only.set(catalogue, &pairs, true);
        for call in calls.iter().filter(|call| readers.contains(&call.operation)) {
            if let Attempt::Taken(taken) = stepper.step(written, call, &self.only, None) {
                self.meet_all(&taken);
            }
        }
        self.only.set(catalogue, &pairs, false);
    }

    /// Follows the model and the mutant breadth first, from a call that infects the mutant.
    fn compare(&mut self, goal: GoalId, (start, state): (&Arc<Trace>, usize), first_call: usize) {
        let mut comparison = self.mutants.remove(&goal).unwrap_or_default();
        let most_pairs = LEAST_PAIRS + PAIRS_PER_STATE * self.found.states;
        // Each pair of states, with the calls that lead to it.
        let mut pending = std::collections::VecDeque::from([([state; 2], Vec::new())]);
        while let Some(([ours, theirs], way)) = pending.pop_front() {
            if comparison.seen.len() > most_pairs
                || comparison.false_alarms > MOST_FALSE_ALARMS
                || self.allowance.is_spent()
            {
                self.possible.insert(goal);
                break;
            }
            let calls =
                if way.is_empty() { first_call..first_call + 1 } else { 0..self.table.calls.len() };
            let Stepper { budget, phase, .. } = *self.table.stepper;
            budget.charge_work(phase, 4 * calls.len() as u64);
            for call in calls {
                let usual = self.table.entry(ours, call);
                if usual == Entry::Unassumed {
                    continue;
                }
                let longer = || [&way[..], &[call]].concat();
                match (usual, self.table.mutants_entry(goal, theirs, call)) {
                    (Entry::Dropped, Entry::Dropped) => {}
                    (
                        Entry::Answers { answer, next },
                        Entry::Answers { answer: other, next: apart },
                    ) if answer == other => {
                        if next != apart && comparison.seen.insert([next, apart]) {
                            pending.push_back(([next, apart], longer()));
                        }
                    }
                    _ if self.is_killed(goal, start, &longer()) => return,
                    _ => {
                        self.possible.insert(goal);
                        comparison.false_alarms += 1;
                    }
                }
            }
        }
        self.mutants.insert(goal, comparison);
    }

    /// The judge has the last word: the oracle may not see the difference, or the block forbid the test.
    fn is_killed(&mut self, goal: GoalId, start: &Arc<Trace>, way: &[usize]) -> bool {
        let Table { stepper, calls, .. } = self.table;
        let mut whole = start.calls();
        whole.extend(way.iter().map(|call| calls[*call].clone()));
        self.only.set(stepper.catalogue, &[goal], true);
        let judged = stepper.extend(&Judged::new(stepper.start()), &whole, &mut self.only);
        self.only.set(stepper.catalogue, &[goal], false);
        let Some((end, _)) = judged.filter(|(_, met)| !met.is_empty()) else { return false };
        self.live.set(stepper.catalogue, &[goal], false);
        self.found.met.push((goal, end.trace));
        true
    }
}
