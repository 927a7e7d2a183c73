//! Sends strings that only just match a regular expression, and that only just do not.

use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use super::Job;
use super::builder::Builder;
use super::values::{places, sending};
use mbtgen_core::inputs::awkward::Class;
use mbtgen_core::model::{Domain, Expr, ExprKind, Model, Operation, Primitive, Value};
use mbtgen_core::spelling::Automaton;

/// A regular expression, and the place of a parameter from which its subject is made.
type Matching = (Arc<Automaton>, usize);

pub fn jobs<'a>(builder: &Builder<'a>) -> Vec<Job<'a>> {
    let model = builder.model;
    let mut lists = Vec::new();
    for operation in builder.operations() {
        let mut jobs = Vec::<Job<'a>>::new();
        for (automaton, parameter) in matchings(model, &model[operation]) {
            let mut texts = places(model, operation);
            texts.retain(|place| {
                place.parameter == parameter && *place.domain.bare() == Domain::String
            });
            for place in texts {
                let paths = builder.accepted_paths(operation);
                let examples = paths
                    .iter()
                    .flat_map(|path| builder.examples(*path).iter().map(move |each| (*path, each)));
                let matching = examples.filter_map(|(path, example)| {
                    let leaves = builder.draws.inputs.leaves(example.call()?);
                    let leaf = leaves.into_iter().find(|leaf| *leaf.name == *place.name)?;
                    let text = leaf.value.as_str().filter(|text| automaton.accepts(text))?;
                    Some((path, example.clone(), text.to_owned()))
                });
                // Where all else is right, only the pattern can turn the call down.
                let best = matching
                    .min_by_key(|(_, example, text)| (!example.has_changed_state, text.len() / 32));
                let Some((path, example, text)) = best else { continue };
                let mut misses = automaton.near_misses(&text);
                // These leave the state as the example has it.
                misses.sort_by_key(|miss| automaton.accepts(miss));
                let class = Class {
                    name: "near misses of a pattern",
                    values: misses.into_iter().map(Value::string).collect(),
                };
                jobs.push(Box::new(move |builder| {
                    sending(builder, &place, (path, Some(example)), &class, usize::MAX)
                }));
            }
        }
        lists.push(jobs);
    }
    super::in_turns(lists)
}

fn matchings(model: &Model, operation: &Operation) -> Vec<Matching> {
    let sources = Vec::from_iter((0..operation.parameters.len()).map(|place| vec![place]));
    let mut pending =
        Vec::from_iter(operation.expressions().into_iter().map(|expr| (expr, sources.clone())));
    let (mut found, mut seen, mut called) =
        (Vec::new(), FxHashSet::default(), FxHashSet::default());
    while let Some((expr, sources)) = pending.pop() {
        expr.walk(&mut |part| match &part.kind {
            ExprKind::Call(def, arguments, _) => {
                let passed = Vec::from_iter(
                    arguments.iter().map(|argument| parameters_in(argument, &sources)),
                );
                if called.insert((*def, passed.clone())) {
                    pending.push((&model[*def].body, passed));
                }
            }
            ExprKind::Apply(Primitive::Matches(regex), operands) => {
                let mut parameters = parameters_in(&operands[0], &sources);
                // The subject may be a variable, such as an element of any parameter.
                if parameters.is_empty() {
                    parameters = parameters_in(expr, &sources);
                }
                parameters.retain(|parameter| seen.insert((&regex.source, *parameter)));
                found.extend(
                    parameters
                        .into_iter()
                        .filter_map(|parameter| Some((regex.automaton()?, parameter))),
                );
            }
            _ => {}
        });
    }
    found
}

/// `sources` has, for each of the first slots of the frame, the parameters that its value is made from.
fn parameters_in(expr: &Expr, sources: &[Vec<usize>]) -> Vec<usize> {
    let mut parameters = IndexSet::<usize>::new();
    expr.walk(&mut |part| {
        if let ExprKind::Local(slot) = part.kind {
            parameters.extend(sources.get(slot.0).into_iter().flatten());
        }
    });
    parameters.sort_unstable();
    parameters.into_iter().collect()
}
