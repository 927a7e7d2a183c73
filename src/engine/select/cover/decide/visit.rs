//! Visits the states breadth first, where each operation has few enough calls to try them all.

use rustc_hash::FxHashSet;

use super::{Question, WORK_PER_STEP, in_all};
use crate::select::cover::trail::identity;
use mbtgen_core::finite::{calls_of, is_of_row, values_of, with_next_row};
use mbtgen_core::interpret::{self, Call, Response, Step};
use mbtgen_core::model::{Decomposition, Model, PickKind, State, Value};

const MOST_CALLS: usize = 5_000;

pub fn all_states(model: &Model, questions: &mut [Question], most_steps: usize) {
    up_to_length(model, questions, most_steps, usize::MAX)
}

pub fn up_to_length(model: &Model, questions: &mut [Question], most_steps: usize, longest: usize) {
    let Some(calls) = all_calls(model) else { return };
    let (mut ways, mut steps) = (vec![(0, None)], 0);
    let mut seen = FxHashSet::from_iter([identity(model, &model.initial)]);
    let mut level: Vec<(usize, State)> = vec![(0, model.initial.clone())];
    let mut lacks_an_outcome = false;
    for length in 1..=longest {
        for (from, state) in std::mem::take(&mut level) {
            let (mut dropped, mut taken) = (FxHashSet::default(), FxHashSet::default());
            let (mut untried, mut midway) =
                (Vec::from_iter(calls.iter().rev().cloned()), FxHashSet::default());
            while let Some(call) = untried.pop() {
                if steps > most_steps || !questions.iter().any(|own| own.wants(length)) {
                    return;
                }
                let step = interpret::step(model, &state, &call, Decomposition::None);
                steps += 1 + step.as_ref().map_or(0, |own| own.work / WORK_PER_STEP);
                untried.extend(with_next_row(model, &call, step.as_ref().ok()));
                if let Some(longer) =
                    step.as_ref().ok().and_then(|own| with_next_move(model, &call, own))
                {
                    // Many picks mean the same move, and many orders come to the same place.
                    let place = step.ok().map(|own| identity(model, &own.state));
                    if midway.insert((completed(model, call, true), place)) {
                        untried.extend(longer.into_iter().rev());
                    }
                    continue;
                }
                if let (Ok(step), true) = (&step, model.has_picks()) {
                    if step.is_dropped { &mut dropped } else { &mut taken }
                        .insert(call.without_picks(model));
                }
                let after = match step {
                    Err(_) => None,
                    Ok(step)
                        if matches!(step.response, Response::Accepted(_))
                            && !step.state.is_identical(&state) =>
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
                ways.push((from, Some(completed(model, call, false))));
                let is_met = |own: &Question| {
                    after
                        .as_ref()
                        .map_or(own.is_broken.is_none(), |after| own.is_met_in(model, after))
                };
                for question in questions.iter_mut().filter(|own| own.wants(length) && is_met(own))
                {
                    let way =
                        std::iter::successors(ways.last(), |way| Some(&ways[way.0])).take(length);
                    let mut way = Vec::from_iter(way.filter_map(|way| way.1.clone()));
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

/// The picks of moves are too many to combine, so each gets its values only once a step asks for it.
fn with_next_move(model: &Model, call: &Call, step: &Step) -> Option<Vec<Call>> {
    let (operation, asked) =
        (&model[call.operation], step.last_filter.filter(|_| step.is_dropped)?);
    let place = operation.picks.iter().zip(call.picks(model)).position(|(pick, value)| {
        pick.kind == PickKind::Move && pick.span == asked && *value == Value::Null
    })?;
    let with = |value| {
        let mut call = call.clone();
        call.arguments[operation.parameters.len() + place] = value;
        call
    };
    Some(values_of(model, &operation.picks[place].input.domain)?.into_iter().map(with).collect())
}

/// Gives the picks of moves their first value: all, or those that have none.
fn completed(model: &Model, mut call: Call, is_for_all: bool) -> Call {
    let operation = &model[call.operation];
    for (pick, value) in
        operation.picks.iter().zip(&mut call.arguments[operation.parameters.len()..])
    {
        if pick.kind == PickKind::Move && is_for_all
            || pick.kind.is_implied() && *value == Value::Null
        {
            *value = Value::integer(1);
        }
    }
    call
}

fn all_calls(model: &Model) -> Option<Vec<Call>> {
    let mut calls = Vec::new();
    for id in model.operation_ids() {
        let senders = model[id]
            .actor
            .map_or(vec![Value::Null], |class| model.actors(class).map(Value::Object).collect());
        let picks = model[id].picks.iter().map(|pick| {
            match pick.kind == PickKind::Move || is_of_row(pick) {
                true => Some(vec![Value::Null]),
                false => values_of(model, &pick.input.domain),
            }
        });
        let choices = (model[id].parameters.iter().map(|own| values_of(model, &own.domain)))
            .chain(picks)
            .collect::<Option<Vec<_>>>()?;
        calls.extend(calls_of(id, &senders, &choices, MOST_CALLS + 1));
        (calls.len() <= MOST_CALLS).then_some(())?;
    }
    Some(calls)
}
