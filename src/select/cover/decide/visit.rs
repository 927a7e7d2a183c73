//! Visits the states breadth first, where each operation has few enough calls to try them all.

use rustc_hash::FxHashSet;

use super::{Question, WORK_PER_STEP, in_all};
use crate::interpret::{self, Call, Response};
use crate::model::{Decomposition, Model, State, Value};
use crate::select::cover::machines::{calls_of, values_of};
use crate::select::cover::trail::identity;

const MOST_CALLS: usize = 5_000;

pub fn all_states(model: &Model, questions: &mut [Question], most_steps: usize) {
    let Some(calls) = all_calls(model) else { return };
    let (mut ways, mut steps) = (vec![(0, 0)], 0);
    let mut seen = FxHashSet::from_iter([identity(model, &model.initial)]);
    let mut level: Vec<(usize, State)> = vec![(0, model.initial.clone())];
    let mut lacks_an_outcome = false;
    for length in 1.. {
        if !questions.iter().any(|own| own.wants(length)) {
            return;
        }
        for (from, state) in std::mem::take(&mut level) {
            let (mut dropped, mut taken) = (FxHashSet::default(), FxHashSet::default());
            for (index, call) in calls.iter().enumerate() {
                let step = interpret::step(model, &state, call, Decomposition::None);
                steps += 1 + step.as_ref().map_or(0, |own| own.work / WORK_PER_STEP);
                if let (Ok(step), true) = (&step, model.has_picks()) {
                    if step.is_dropped { &mut dropped } else { &mut taken }
                        .insert(call.without_picks(model));
                }
                let after = match step {
                    Err(_) => None,
                    Ok(step)
                        if matches!(step.response, Response::Accepted(_))
                            && step.state != state =>
                    {
                        let key = identity(model, &step.state);
                        steps += key.len() / WORK_PER_STEP;
                        if !seen.insert(key) {
                            continue;
                        }
                        Some(step.state)
                    }
                    Ok(_) => continue,
                };
                ways.push((from, index));
                let is_met = |own: &Question| {
                    after
                        .as_ref()
                        .map_or(own.is_broken.is_none(), |after| own.is_met_in(model, after))
                };
                for question in questions.iter_mut().filter(|own| own.wants(length) && is_met(own))
                {
                    let way =
                        std::iter::successors(ways.last(), |way| Some(&ways[way.0])).take(length);
                    let mut way = Vec::from_iter(way.map(|way| calls[way.1].clone()));
                    way.reverse();
                    question.offer(model, &way);
                }
                level.extend(after.map(|after| (ways.len() - 1, after)));
            }
            lacks_an_outcome |= !dropped.is_subset(&taken);
            if steps > most_steps {
                return;
            }
        }
        for question in questions
            .iter_mut()
            .filter(|own| own.wants(length) && !(lacks_an_outcome && own.is_broken.is_none()))
        {
            question.finding.depth = question.finding.depth.max(length);
            question.finding.proof =
                (level.is_empty() && question.is_open()).then(|| in_all(seen.len()));
        }
        if level.is_empty() {
            return;
        }
    }
}

fn all_calls(model: &Model) -> Option<Vec<Call>> {
    let mut calls = Vec::new();
    for id in model.operation_ids() {
        let senders = model[id]
            .actor
            .map_or(vec![Value::Null], |class| model.actors(class).map(Value::Object).collect());
        let choices = model[id]
            .inputs()
            .map(|own| values_of(model, &own.domain))
            .collect::<Option<Vec<_>>>()?;
        calls.extend(calls_of(id, &senders, &choices, MOST_CALLS + 1));
        (calls.len() <= MOST_CALLS).then_some(())?;
    }
    Some(calls)
}
