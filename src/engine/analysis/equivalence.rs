//! Finds leaves that behave alike: their guards and posts read the same, and lead to states that behave alike.
//!
//! It is Moore's partition refinement, starting from classes of leaves with the same text.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashSet;

use super::way;
use crate::fsm::Survey;
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::lexer::one_line;
use mbtgen_core::model::{
    Activity, ExprKind, LiteralId, Model, Primitive, StateId, StateKind, Time, Trigger, Value,
};
use mbtgen_core::source::{Sources, Span};

pub fn equivalent_states(survey: &Survey, sources: &Sources) -> Vec<Diagnostic> {
    let model = &survey.model;
    let mut alike = IndexMap::<usize, Vec<_>>::new();
    for (state, class) in (0..).map(StateId).zip(classes(model, sources)) {
        let members = alike.entry(class).or_default();
        if let Some(calls) = survey.way_to(state) {
            members.push((state, calls));
        }
    }
    let pairs =
        alike.values().flat_map(|states| states.iter().skip(1).map(|other| [states[0], *other]));
    let warning = |pair: [(StateId, &[_]); 2]| {
        let [first, second] = pair.map(|(state, _)| &model[state]);
        let message = format!(
            "`{}` is equivalent to `{}`: no sequence tells them apart",
            second.name, first.name
        );
        let mut warning =
            Diagnostic::warning(second.span, message).related(first.span, "the other state");
        let notes =
            pair.map(|(state, calls)| format!("`{}`, {}", model[state].name, way(model, calls)));
        warning.notes.extend(notes);
        warning.help("merge them, or add what sets them apart")
    };
    pairs.map(warning).collect()
}

/// The equivalence class of each state. Only plain leaves of one parent share a class.
fn classes(model: &Model, sources: &Sources) -> Vec<usize> {
    let tested = tested_states(model);
    let text = |span: &Span| one_line(sources.text(*span));
    let mut outgoing = vec![Vec::new(); model.states.len()];
    model.transitions.iter().for_each(|transition| outgoing[transition.source.0].push(transition));
    outgoing.iter_mut().for_each(|transitions| {
        transitions.sort_by_cached_key(|each| match each.trigger {
            Trigger::After(_) => String::new(),
            _ => format!("{:?}", each.trigger),
        })
    });
    let mut known = IndexSet::new();
    let looks = model.states.iter().enumerate().map(|(id, state)| {
        let is_plain = state.kind == StateKind::Plain
            && state.children.is_empty()
            && state.parent.is_some_and(|parent| model[parent].kind != StateKind::Parallel)
            && matches!(state.activity, Activity::Holds(_, literal) if !tested.contains(&literal));
        let actions = [&state.entry, &state.exit].map(|all| Vec::from_iter(all.iter().map(text)));
        let transitions = outgoing[id].iter().map(|each| {
            (
                [Some(each.span), each.guard, each.post].map(|part| part.as_ref().map(text)),
                each.domain,
            )
        });
        let look = ((!is_plain).then_some(id), state.parent, actions, Vec::from_iter(transitions));
        known.insert_full(look).0
    });
    let mut classes: Vec<_> = looks.collect();
    loop {
        let mut known = IndexSet::new();
        let finer = classes.iter().zip(&outgoing).map(|(class, transitions)| {
            let targets = transitions
                .iter()
                .map(|each| Vec::from_iter(each.targets.iter().map(|target| classes[target.0])));
            known.insert_full((*class, Vec::from_iter(targets))).0
        });
        match Vec::from_iter(finer) {
            finer if finer == classes => return classes,
            finer => classes = finer,
        }
    }
}

/// The literals of the states that some `isIn` asks for, which tells them from any other.
fn tested_states(model: &Model) -> FxHashSet<LiteralId> {
    let mut tested = FxHashSet::default();
    for expr in model.operations.iter().flat_map(|operation| operation.expressions()) {
        model.walk_with_defs(expr, &mut |part| {
            if let ExprKind::Apply(Primitive::Equal, sides) = &part.kind
                && let ExprKind::Attribute(_, _, Time::Current | Time::Before) = sides[0].kind
                && let ExprKind::Constant(Value::Literal(literal)) = sides[1].kind
            {
                tested.insert(literal);
            }
        });
    }
    tested
}
