//! Makes a failing test as short and as plain as still fails on the system.
//!
//! Each candidate is first run on the model, which rules out those that no test may make and gives
//! the others their expected answers.

use rustc_hash::FxHashSet;

use super::test::{Harness, Stored};
use super::{Problem, Spec, Verdict, is_interrupted};
use mbtgen_core::inputs::{Inputs, plainer};
use mbtgen_core::interpret::Call;
use mbtgen_core::model::Value;
use mbtgen_explore::drift::{computes_reals, may_round_apart};
use mbtgen_smt::open::Opener;
use mbtgen_smt::term::Terms;
use mbtgen_suite::replayed;

/// Shrinking one failure stops after so many steps on the system, or so much waiting in vain.
const MOST_STEPS: usize = 20_000;
const MOST_RUNS: usize = 600;
const MOST_WAITING_MS: u64 = 10_000;
/// A fault may show for only some picks of the system, so such a candidate is run so often.
const TRIES_WITH_PICKS: usize = 4;

struct Shrinker<'b, 'a, 't> {
    bench: &'b mut Harness<'a>,
    spec: Spec<'a>,
    opener: Opener<'t>,
    has_reals: bool,
    best: Problem,
    tried: FxHashSet<Vec<Call>>,
    steps: usize,
    runs: usize,
    waited_ms: u64,
}

impl Harness<'_> {
    /// There is none if nothing smaller fails.
    pub fn shrink(&mut self, problem: &Problem) -> Option<Problem> {
        let spec =
            self.spec.filter(|_| problem.verdict == Verdict::Fail && !problem.calls.is_empty())?;
        let (terms, waited_ms) =
            (Terms::default(), if problem.is_late { self.head.oracle.timeout_ms } else { 0 });
        let opener = Opener::new(spec.model, spec.rules, &terms, spec.options.solving());
        let tried = FxHashSet::from_iter([problem.calls.clone()]);
        let mut shrinker = Shrinker {
            bench: self,
            spec,
            opener,
            has_reals: computes_reals(spec.model),
            best: problem.clone(),
            tried,
            steps: 0,
            runs: 0,
            waited_ms,
        };
        while shrinker.fewer_steps() | shrinker.plainer_values() {}
        Some(shrinker.best).filter(|best| best.calls != problem.calls)
    }
}

impl Shrinker<'_, '_, '_> {
    fn is_spent(&self) -> bool {
        self.steps >= MOST_STEPS
            || self.runs >= MOST_RUNS
            || self.waited_ms > MOST_WAITING_MS
            || is_interrupted()
            || self.bench.driver.is_hopeless()
    }

    /// Keeps the candidate if it fails in the same operation, so that one fault does not hide another.
    fn attempt(&mut self, calls: Vec<Call>) -> bool {
        if self.is_spent() || !self.tried.insert(calls.clone()) {
            return false;
        }
        let Some(steps) = replayed(self.spec.model, &calls) else { return false };
        if self.has_reals && may_round_apart(self.spec.model, self.spec.rules, &calls) {
            return false;
        }
        let steps: Vec<_> = steps.into_iter().map(|step| step.0).collect();
        // The oracle follows a chart's or a net's choices much more quickly than they can be written out.
        let picks = calls.iter().flat_map(|call| &self.spec.model[call.operation].picks);
        let has_written_picks = picks.clone().any(|pick| !pick.kind.is_implied());
        let has_picks = picks.count() > 0;
        let opened =
            if has_written_picks { self.opener.open(&steps, None, &[]) } else { Vec::new() };
        let Some(stored) = self.bench.stored(self.spec, &steps, &opened) else { return false };
        let last = |problem: &Problem| problem.calls.last().map(|call| call.operation);
        let kind = if has_picks && !has_written_picks { Stored::Example } else { Stored::Whole };
        for _ in 0..if has_picks { TRIES_WITH_PICKS } else { 1 } {
            let outcome = self.bench.test(&stored, Some(&calls), kind);
            (self.steps, self.runs) = (self.steps + outcome.steps, self.runs + 1);
            let Some(problem) = outcome.problem else { continue };
            self.waited_ms += if problem.is_late { self.bench.head.oracle.timeout_ms } else { 0 };
            if problem.verdict == Verdict::Fail && last(&problem) == last(&self.best) {
                self.best = *problem;
                return true;
            }
        }
        false
    }

    fn without(&mut self, is_dropped: impl Fn(usize) -> bool) -> bool {
        let (calls, last) = (self.best.calls.iter().enumerate(), self.best.calls.len() - 1);
        self.attempt(
            calls
                .filter(|call| call.0 == last || !is_dropped(call.0))
                .map(|call| call.1.clone())
                .collect(),
        )
    }

    fn fewer_steps(&mut self) -> bool {
        let (model, before) = (self.spec.model, self.best.calls.len());
        let steps = replayed(model, &self.best.calls).unwrap_or_default();
        let states: Vec<_> =
            [&model.initial].into_iter().chain(steps.iter().map(|step| &step.1)).collect();
        self.without(|at| states.get(at + 1).is_some_and(|after| *after == states[at]));
        // Long stretches go in halves. Short ones, such as a login and its logout, may start anywhere.
        let halves =
            std::iter::successors(Some(self.best.calls.len() / 2), |width| Some(width / 2));
        for width in halves.take_while(|width| *width > 4).chain([4, 3, 2, 1]) {
            let mut end = self.best.calls.len() - 1;
            while end >= width && !self.is_spent() {
                let has_shrunk = self.without(|at| (end - width..end).contains(&at));
                end = (end - if has_shrunk || width > 4 { width } else { 1 })
                    .min(self.best.calls.len() - 1);
            }
        }
        // A step and the one that undoes it may lie far apart.
        let count = self.best.calls.len() - 1;
        let mut pairs = (0..count).flat_map(|a| (a + 2..count).map(move |b| [a, b]));
        _ = count == before - 1
            && count <= 12
            && pairs.any(|pair| self.without(|at| pair.contains(&at)));
        self.best.calls.len() < before
    }

    fn plainer_values(&mut self) -> bool {
        let (model, numbers) = (self.spec.model, &Default::default());
        let inputs = Inputs { model, numbers, rng: fastrand::Rng::with_seed(0), most_elements: 0 };
        let (mut index, mut place, mut has_shrunk) = (0, 0, false);
        while let Some(whole) = self.best.calls.get(index).filter(|_| !self.is_spent()) {
            let call = whole.without_picks(model);
            let Some(leaf) = inputs.leaves(&call).into_iter().nth(place) else {
                (index, place) = (index + 1, 0);
                continue;
            };
            // A key has to change wherever it stands.
            let changed = |calls: &[Call], new: &Value, is_everywhere: bool| {
                let calls = calls.iter().enumerate().map(|(at, call)| {
                    let own = call.without_picks(model);
                    let count = inputs.leaves(&own).len();
                    let own =
                        (0..count).fold(own, |own, other| match inputs.leaves(&own).get(other) {
                            Some(each)
                                if (at, other) == (index, place)
                                    || is_everywhere
                                        && each.value == leaf.value
                                        && each.domain == leaf.domain =>
                            {
                                inputs.with(&own, each, new.clone())
                            }
                            _ => own,
                        });
                    Call {
                        arguments: [&own.arguments[..], &call.arguments[own.arguments.len()..]]
                            .concat(),
                        ..own
                    }
                });
                calls.collect()
            };
            let is_picked = |call: &Call| call.picks(model).contains(&leaf.value);
            let options = if self.best.calls[..index].iter().any(is_picked) {
                Vec::new()
            } else {
                plainer(model, &leaf.value, leaf.domain)
            };
            let failing = options.iter().find(|new| {
                [true, false].into_iter().any(|is_everywhere| {
                    self.attempt(changed(&self.best.calls, new, is_everywhere))
                })
            });
            // An argument that follows a pick comes back as it has to be, however it was changed.
            let now = self
                .best
                .calls
                .get(index)
                .and_then(|call| inputs.leaves(call).into_iter().nth(place));
            let is_plainer = failing.is_some_and(|new| now.is_none_or(|now| now.value == *new));
            (place, has_shrunk) = (place + usize::from(!is_plainer), has_shrunk || is_plainer);
        }
        has_shrunk
    }
}
