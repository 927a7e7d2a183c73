//! Finds leaves that behave alike: their guards and posts read the same, and lead to states that behave alike.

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
    let (model, mut alike) = (&survey.model, IndexMap::<usize, Vec<StateId>>::new());
    for (state, class) in classes(model, sources)
        .into_iter()
        .enumerate()
        .map(|(state, class)| (StateId(state), class))
    {
        alike.entry(class).or_default().extend(survey.way_to(state).map(|_| state));
    }
    let pairs =
        alike.values().flat_map(|states| states.iter().skip(1).map(|other| [states[0], *other]));
    let warning = |pair: [StateId; 2]| {
        let [first, second] = pair.map(|state| &model[state]);
        let message = format!(
            "`{}` is equivalent to `{}`: no sequence tells them apart",
            second.name, first.name
        );
        let mut warning =
            Diagnostic::warning(second.span, message).related(first.span, "the other state");
        let notes = pair.map(|state| {
            format!(
                "`{}`, {}",
                model[state].name,
                way(model, survey.way_to(state).unwrap_or_default())
            )
        });
        warning.notes.extend(notes);
        warning.help("merge them, or add what sets them apart")
    };
    pairs.map(warning).collect()
}

/// By state. Only plain leaves of one parent share a class.
fn classes(model: &Model, sources: &Sources) -> Vec<usize> {
    let (tested, text) = (tested_states(model), |span: &Span| one_line(sources.text(*span)));
    let mut outgoing = vec![Vec::new(); model.states.len()];
    model.transitions.iter().for_each(|own| outgoing[own.source.0].push(own));
    outgoing.iter_mut().for_each(|own| {
        own.sort_by_cached_key(|each| match each.trigger {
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
        let transitions = outgoing[id].iter().map(|own| {
            ([Some(own.span), own.guard, own.post].map(|part| part.as_ref().map(text)), own.domain)
        });
        known
            .insert_full((
                (!is_plain).then_some(id),
                state.parent,
                actions,
                Vec::from_iter(transitions),
            ))
            .0
    });
    let mut classes: Vec<_> = looks.collect();
    loop {
        let mut known = IndexSet::new();
        let finer = classes.iter().zip(&outgoing).map(|(class, own)| {
            let targets = own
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

/// Those that some `isIn` asks for, which tells them from any other.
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
