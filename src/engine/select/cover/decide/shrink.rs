//! Makes a counterexample shorter, and its values plainer.

use super::Question;
use mbtgen_core::inputs::{Inputs, Leaf, plainer};
use mbtgen_core::interpret::Call;
use mbtgen_core::model::{Model, Value};

/// It stops after so many steps.
const MOST_STEPS: usize = 200_000;

struct Shrinker<'a> {
    model: &'a Model,
    question: &'a Question,
    best: Vec<Call>,
    steps: usize,
}

impl Question {
    pub(super) fn shrink(&mut self, model: &Model) {
        let is_shortest = self.finding.is_shortest() && !self.finding.is_bounded;
        let Some(best) = self.finding.counterexample.take() else { return };
        let mut shrinker = Shrinker { model, question: self, best, steps: 0 };
        if !is_shortest {
            shrinker.fewer_waits();
            shrinker.fewer_steps();
            shrinker.fewer_waits();
        }
        shrinker.plainer_values();
        let best = shrinker.best;
        self.finding.is_bounded &= best.len() > 1;
        self.finding.counterexample = Some(best);
    }
}

impl Shrinker<'_> {
    fn is_spent(&self) -> bool {
        self.steps >= MOST_STEPS
    }

    fn offer(&mut self, mut calls: Vec<Call>) -> bool {
        self.steps += calls.len();
        let is_new = !self.is_spent() && calls != self.best;
        let length = is_new.then(|| self.question.met_after(self.model, &calls, &mut self.steps));
        let Some(length) = length.flatten() else { return false };
        calls.truncate(length);
        self.best = calls;
        true
    }

    /// One wait may fire more timers than the search lets it.
    fn fewer_waits(&mut self) {
        let wait = |call: &Call| {
            call.arguments
                .first()
                .filter(|_| self.model.is_elapse(call.operation))?
                .as_integer()
                .cloned()
        };
        let runs = self.best.chunk_by(|a, b| wait(a).is_some() && wait(b).is_some());
        let joined = runs.map(|run| {
            let mut first = run[0].clone();
            if run.len() > 1 {
                first.arguments[0] = Value::Integer(run.iter().filter_map(wait).sum());
            }
            first
        });
        self.offer(joined.collect());
    }

    fn fewer_steps(&mut self) {
        for width in [16, 4, 3, 2, 1] {
            for end in (width..self.best.len()).rev() {
                _ = !self.is_spent()
                    && end < self.best.len()
                    && self.offer([&self.best[..end - width], &self.best[end..]].concat());
            }
        }
    }

    fn plainer_values(&mut self) {
        let (model, numbers, (mut index, mut place)) = (self.model, &Default::default(), (0, 0));
        let inputs = Inputs { model, numbers, rng: fastrand::Rng::with_seed(0), most_elements: 0 };
        while let Some(call) = self.best.get(index).filter(|_| !self.is_spent()) {
            let Some(leaf) = inputs.leaves(call).into_iter().nth(place) else {
                (index, place) = (index + 1, 0);
                continue;
            };
            let is_plainer = plainer(model, &leaf.value, leaf.domain).into_iter().any(|new| {
                let mut alone = self.best.clone();
                alone[index] = inputs.with(&alone[index], &leaf, new.clone());
                self.offer(everywhere(&inputs, &self.best, &leaf, &new)) || self.offer(alone)
            });
            place += usize::from(!is_plainer);
        }
    }
}

/// A key has to change wherever it stands.
fn everywhere(inputs: &Inputs<'_>, calls: &[Call], old: &Leaf<'_>, new: &Value) -> Vec<Call> {
    let changed = |call: &Call| {
        let leaves = inputs.leaves(call).into_iter().rev();
        let alike = leaves.filter(|own| own.value == old.value && own.domain == old.domain);
        alike.fold(call.clone(), |call, own| inputs.with(&call, &own, new.clone()))
    };
    calls.iter().map(changed).collect()
}
