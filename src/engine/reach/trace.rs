//! Sequences of calls, and what each step of one does towards the goals.

use std::sync::Arc;

use smallvec::SmallVec;

use super::catalogue::{Aim, Catalogue, GoalId, PathId, Use};
use super::live::Live;
use super::rounding::Precision;
use mbtgen_core::budget::{Budget, Phase};
use mbtgen_core::interpret::{self, Call, Cell, Probing, Response};
use mbtgen_core::matcher::{Matcher, Position};
use mbtgen_core::model::{Footprint, Model, ProbeId, State, Value};

/// The distance of a mutant whose changed value differs from the usual one, and of one whose does not.
pub const INFECTED: f64 = 1.0;
pub const REACHED: f64 = 2.0;
/// What it costs to add a step to a trace.
const WORK_PER_TRACE: usize = 40;

/// A sequence of calls, as its last step and the sequence before that.
#[derive(Clone)]
pub struct Trace {
    pub last: Option<(Arc<Trace>, Call)>,
    pub length: usize,
    /// How many of its steps are rounds of a loop.
    pub looped: usize,
    pub state: State,
    /// There is none if the block does not allow the last step.
    pub position: Option<Position>,
    pub paths: SmallVec<[PathId; 1]>,
    pub is_refused: bool,
    pub has_changed_state: bool,
    /// The last step that changed the state.
    pub write: Option<Arc<Write>>,
    pub precision: Precision,
    /// The state of a mutant after the same calls, where that differs.
    pub mutant_state: Option<(GoalId, State)>,
}

pub struct Write {
    pub paths: SmallVec<[PathId; 1]>,
    pub cells: Vec<Cell>,
}

#[derive(Clone, Copy)]
pub struct Stepper<'a> {
    pub plain: &'a Model,
    pub catalogue: &'a Catalogue,
    pub matcher: &'a Matcher<'a>,
    pub budget: &'a Budget,
    /// What its steps are charged to.
    pub phase: Phase,
}

pub struct Taken {
    pub trace: Trace,
    pub response: Response,
    pub work: usize,
    pub probe_work: usize,
    pub read: Footprint,
    /// For each live goal that the step came across, in their order. A goal is met at 0.
    pub distances: Vec<(GoalId, f64)>,
}

pub enum Attempt {
    Taken(Box<Taken>),
    /// No test may make this call: it breaks an `assume`, or a rounding error could change its answer.
    Unfit,
    Faulty,
}

impl Taken {
    pub fn distance_of(&self, goal: GoalId) -> Option<f64> {
        let place = self.distances.binary_search_by_key(&goal, |(goal, _)| *goal).ok()?;
        Some(self.distances[place].1)
    }

    pub fn met(&self) -> impl Iterator<Item = GoalId> {
        self.distances.iter().filter(|(_, distance)| *distance == 0.0).map(|(goal, _)| *goal)
    }
}

impl Trace {
    pub fn parent(&self) -> Option<&Arc<Self>> {
        self.last.as_ref().map(|last| &last.0)
    }

    pub fn call(&self) -> Option<&Call> {
        self.last.as_ref().map(|last| &last.1)
    }

    /// This sequence and each of its beginnings that has a step, the longest first.
    pub fn backwards(self: &Arc<Self>) -> impl Iterator<Item = &Arc<Self>> {
        std::iter::successors(Some(self), |trace| trace.parent()).take(self.length)
    }

    pub fn steps(self: &Arc<Self>) -> Vec<&Arc<Self>> {
        let mut steps: Vec<_> = self.backwards().collect();
        steps.reverse();
        steps
    }

    pub fn calls(self: &Arc<Self>) -> Vec<Call> {
        self.steps().into_iter().filter_map(|step| step.call().cloned()).collect()
    }

    pub fn may_end(&self) -> bool {
        self.position.as_ref().is_some_and(|position| position.may_end)
    }
}

impl Stepper<'_> {
    pub fn start(&self) -> Arc<Trace> {
        Arc::new(Trace {
            last: None,
            length: 0,
            looped: 0,
            state: self.plain.initial.clone(),
            position: Some(self.matcher.start()),
            paths: SmallVec::new(),
            is_refused: false,
            has_changed_state: false,
            write: None,
            precision: Precision::default(),
            mutant_state: None,
        })
    }

    /// May also gather the operands of the comparisons that the step makes.
    pub fn step<'w>(
        &self,
        from: &'w Arc<Trace>,
        call: &Call,
        live: &'w Live,
        comparisons: Option<&'w mut Vec<[Value; 2]>>,
    ) -> Attempt {
        let sought = from.write.as_ref().map_or(&[][..], |write| &write.cells);
        let (demand, most_timers) =
            (live.demand(call.operation), self.matcher.most_timers(from.position.as_ref()));
        let mut probing =
            Probing { demand, sought, comparisons, most_timers, ..Probing::default() };
        let step = interpret::probed_step(&self.catalogue.model, &from.state, call, &mut probing);
        let paths = self.catalogue.operations[call.operation.0].paths.len();
        let bookkeeping = WORK_PER_TRACE + paths + 4 * call.arguments.len();
        self.budget.charge_steps(self.phase, 1, probing.work + probing.probe_work + bookkeeping);
        match step {
            Err(_)
                if self.matcher.ignores_faults
                    || call.operation.0 >= self.plain.operations.len() =>
            {
                Attempt::Unfit
            }
            Err(_) => Attempt::Faulty,
            Ok(step) if step.response == Response::Unassumed => Attempt::Unfit,
            Ok(step) => self
                .taken(from, call, step, &mut probing, live)
                .map_or(Attempt::Unfit, |taken| Attempt::Taken(taken.into())),
        }
    }

    fn taken(
        &self,
        from: &Arc<Trace>,
        call: &Call,
        step: interpret::Step,
        probing: &mut Probing<'_>,
        live: &Live,
    ) -> Option<Taken> {
        let (catalogue, summary) = (self.catalogue, &self.catalogue.operations[call.operation.0]);
        // A test that exists already is only judged.
        let precision = match self.matcher.allows_everything() {
            true => from.precision.clone(),
            false => {
                let how = (catalogue, self.matcher.rules());
                from.precision.after(how, &probing.notes, (&from.state, call, &step))?
            }
        };
        let is_refused = step.response.is_refusal();
        let paths: SmallVec<_> = summary
            .paths
            .iter()
            .copied()
            .filter(|id| catalogue.paths[id.0].is_taken(&step.decision_path, is_refused))
            .collect();
        let mut distances = self.distances(call, &probing.notes, live);
        if let Response::Accepted(output) = &step.response {
            let is_met = |goal: &GoalId| match catalogue[*goal].aim {
                Aim::Sends(message) => output.messages.iter().any(|sent| sent.message == message),
                _ => true,
            };
            distances.extend(
                summary
                    .plain_goals
                    .iter()
                    .copied()
                    .filter(|goal| live.has(*goal) && is_met(goal))
                    .map(|goal| (goal, 0.0)),
            );
        }
        for first in
            from.write.iter().filter(|_| probing.has_read_sought).flat_map(|write| &write.paths)
        {
            let pairs = paths.iter().filter_map(|second| catalogue.pairs.get(&(*first, *second)));
            distances.extend(pairs.filter(|goal| live.has(**goal)).map(|goal| (*goal, 0.0)));
        }
        distances.sort_by_key(|(goal, _)| *goal);
        let cells = differences(self.plain, &from.state, &step.state);
        let position = from.position.as_ref().and_then(|at| {
            self.matcher.after(at, call, &step.response, [&from.state, &step.state])
        });
        let trace = Trace {
            last: Some((from.clone(), call.clone())),
            length: from.length + 1,
            looped: from.looped,
            has_changed_state: !cells.is_empty(),
            state: if cells.is_empty() { from.state.clone() } else { step.state },
            write: if cells.is_empty() {
                from.write.clone()
            } else {
                Some(Write { paths: paths.clone(), cells }.into())
            },
            position,
            paths,
            is_refused,
            precision,
            mutant_state: None,
        };
        Some(Taken {
            trace,
            response: step.response,
            work: step.work,
            probe_work: probing.probe_work,
            read: std::mem::take(&mut probing.read),
            distances,
        })
    }

    fn distances(
        &self,
        call: &Call,
        notes: &[(ProbeId, Value)],
        live: &Live,
    ) -> Vec<(GoalId, f64)> {
        let mut distances = Vec::<(GoalId, f64)>::new();
        let mut summed = Vec::new();
        for (probe, value) in notes {
            let Use::Goals(goals) = &self.catalogue.uses[probe.0] else { continue };
            for id in goals.iter().copied().filter(|id| live.has(*id)) {
                let distance =
                    match &self.catalogue[id].aim {
                        Aim::Measure(_, wanted) => wanted.distance(value),
                        Aim::Total(_, wanted) if !summed.contains(&id) => {
                            summed.push(id);
                            let parts = notes
                                .iter()
                                .filter(|note| note.0 == *probe)
                                .filter_map(|note| note.1.as_integer());
                            wanted.distance(&Value::Integer(parts.sum()))
                        }
                        Aim::Mutant(_)
                            if self.catalogue[id].operations.contains(&call.operation) =>
                        {
                            if value.is_true() { INFECTED } else { REACHED }
                        }
                        _ => continue,
                    };
                distances.push((id, distance));
            }
        }
        // Of a probe that the step passes several times, the nearest pass counts.
        distances.sort_by_key(|(goal, _)| *goal);
        distances.dedup_by(|(goal, distance), (kept, nearest)| {
            if goal == kept {
                *nearest = nearest.min(*distance);
            }
            goal == kept
        });
        distances
    }
}

/// The cells in which two states differ. What a deleted object still holds does not count.
pub fn differences(model: &Model, a: &State, b: &State) -> Vec<Cell> {
    let mut cells = Vec::new();
    for id in a.unshared(b) {
        let [a, b] = [a, b].map(|state| state.object(id).filter(|object| object.alive));
        match (a, b) {
            (None, None) => {}
            (Some(a), Some(b)) if a.class == b.class => {
                let fields = model[a.class].attributes.iter().zip(a.fields.iter().zip(&b.fields));
                cells.extend(
                    fields
                        .filter(|(_, (a, b))| !a.is_identical(b))
                        .map(|field| (id, Some(*field.0))),
                );
            }
            (Some(object), _) | (_, Some(object)) => {
                cells.push((id, None));
                cells.extend(
                    model[object.class].attributes.iter().map(|attribute| (id, Some(*attribute))),
                );
            }
        }
    }
    cells
}

/// The part of the state in which two states differ.
pub fn footprint_of_differences(model: &Model, a: &State, b: &State) -> Footprint {
    let mut footprint = Footprint::default();
    for (id, attribute) in differences(model, a, b) {
        match attribute {
            Some(attribute) => footprint.add(attribute),
            None => [a, b]
                .iter()
                .filter_map(|state| state.object(id))
                .for_each(|object| footprint.add_class(model, object.class)),
        }
    }
    footprint
}
