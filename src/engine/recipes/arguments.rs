//! Gives two arguments of one type in each order, and a collection in each shape.

use std::sync::Arc;

use dashu_ratio::RBig;

use super::builder::{Builder, FEW};
use super::{Built, Job, equality, in_turns};
use crate::reach::trace::Trace;
use mbtgen_core::inputs::fitted;
use mbtgen_core::interpret::Call;
use mbtgen_core::model::{Domain, Kind, OperationId, Parameter, Value};

/// So many pairs of an operation's parameters are set against each other.
const MOST_PAIRS: usize = 3;
/// The second argument lies so far from the first. With one between them, a move is no swap.
const GAPS: [i8; 5] = [0, 1, -1, 2, -2];
/// Each names elements by their rank: rising, falling, with a peak, with a dip, and with repeats.
const SHAPES: [&[usize]; 6] =
    [&[0, 1, 2], &[2, 1, 0], &[0, 2, 1], &[1, 0, 2], &[1, 0, 1, 2, 2], &[0, 0]];

/// Changes a call, if it has what that takes.
type Change<'c> = &'c dyn Fn(&mut Builder<'_>, &Trace, Call) -> Option<Call>;

pub fn jobs<'a>(builder: &Builder<'a>) -> Vec<Job<'a>> {
    let mut lists = vec![equality::jobs(builder)];
    for operation in builder.operations() {
        let parameters = &builder.model[operation].parameters;
        let mut jobs = Vec::<Job<'a>>::new();
        let pairs =
            (1..parameters.len()).flat_map(|second| (0..second).map(move |first| [first, second]));
        let are_alike = |[first, second]: &[usize; 2]| {
            let [first, second] = [first, second].map(|place| parameters[*place].domain.bare());
            first == second && !matches!(first, Domain::Boolean)
        };
        for pair in pairs.filter(are_alike).take(MOST_PAIRS) {
            jobs.push(Box::new(move |builder| {
                Vec::from_iter(in_each_order(builder, operation, pair))
            }));
        }
        for (place, parameter) in parameters.iter().enumerate() {
            if matches!(parameter.domain.bare(), Domain::Collection(kind, _) if kind.is_ordered() || *kind == Kind::Bag)
            {
                jobs.push(Box::new(move |builder| {
                    Vec::from_iter(in_each_shape(builder, operation, place))
                }));
            }
        }
        lists.push(jobs);
    }
    in_turns(lists)
}

fn in_each_order(
    builder: &mut Builder<'_>,
    operation: OperationId,
    [first, second]: [usize; 2],
) -> Option<Built> {
    let declared = &builder.model[operation];
    let lead = builder.rich_lead(*builder.accepted_paths(operation).first()?, FEW + 1)?;
    let mut trace = lead.clone();
    for gap in GAPS {
        let change = |_: &mut Builder<'_>, _: &Trace, mut call: Call| {
            call.arguments[second] = match call.arguments[first].as_rational() {
                Some(number) => {
                    fitted(number + RBig::from(gap), &declared.parameters[second].domain)?
                }
                None if gap == 0 => call.arguments[first].clone(),
                None => return None,
            };
            Some(call)
        };
        trace = changed_step(builder, trace, operation, &change);
    }
    let [first, second] = [first, second].map(|place| &declared.parameters[place].name);
    let what = format!(
        "`{first}` and `{second}` of `{}` are equal and in each order, as far as they may be",
        declared.name
    );
    let title = format!("{} {first} against {second}", declared.name);
    (trace.length > lead.length).then(|| Built { title, trace, goals: vec![(what, declared.span)] })
}

fn in_each_shape(builder: &mut Builder<'_>, operation: OperationId, place: usize) -> Option<Built> {
    let declared = &builder.model[operation];
    let Parameter { name, domain } = &declared.parameters[place];
    let Domain::Collection(kind, element) = domain.bare() else { return None };
    let example = builder.examples(*builder.accepted_paths(operation).first()?)[0].clone();
    let lead = builder.lead_of(&example);
    let mut trace = lead.clone();
    let writes = &builder.stepper.catalogue.operations[operation.0].writes;
    for shape in SHAPES {
        let change = |builder: &mut Builder<'_>, from: &Trace, mut call: Call| {
            let drawn = Vec::from_iter(
                (0..4 * FEW).map(|_| builder.draws.value(element, name, &from.state)),
            );
            let mut ranked = Value::collection(Kind::Set, drawn)
                .items()
                .iter()
                .take(FEW)
                .cloned()
                .collect::<Vec<_>>();
            ranked.sort_by(|a, b| a.compare(b).unwrap_or(std::cmp::Ordering::Equal));
            let items = shape.iter().map(|rank| ranked[rank % ranked.len()].clone());
            call.arguments[place] = Value::collection(*kind, items);
            Some(call)
        };
        trace = changed_step(builder, trace, operation, &change);
        // How a collection was built may show only as it grows on.
        if let Some(part) = builder.parts.iter().copied().find(|part| part.is_in(writes)) {
            let size = part.size(builder.model, &trace.state);
            let grown = builder.fill_without(trace.clone(), part, size + FEW, Some(operation));
            trace =
                if grown.length > trace.length { builder.reveal_part(grown, part) } else { trace };
        }
    }
    let what = format!(
        "`{name}` of `{}` rises, falls, turns and repeats, as far as it may",
        declared.name
    );
    let title = format!("{} shapes of {name}", declared.name);
    (trace.length > lead.length).then(|| Built { title, trace, goals: vec![(what, declared.span)] })
}

/// Adds such a step, and shows what it has done. One with an effect is better than one that is just accepted.
fn changed_step(
    builder: &mut Builder<'_>,
    from: Arc<Trace>,
    operation: OperationId,
    change: Change<'_>,
) -> Arc<Trace> {
    let may_write = !builder.stepper.catalogue.operations[operation.0].writes.is_empty();
    let mut best = None::<(u8, Arc<Trace>)>;
    for round in 0..6 * FEW {
        let call = builder.propose(&from, operation, round);
        let Some(trace) = change(builder, &from, call).and_then(|call| builder.take(&from, &call))
        else {
            continue;
        };
        let worth = u8::from(!trace.is_refused)
            + u8::from(trace.has_changed_state || !may_write && !trace.is_refused);
        if best.as_ref().is_none_or(|(best, _)| worth > *best) {
            best = Some((worth, trace));
        }
        if worth == 2 {
            break;
        }
    }
    match best {
        Some((_, trace)) if trace.has_changed_state => builder.reveal_step(trace),
        // A system may have changed what the model has not.
        Some((_, trace)) if may_write && !trace.is_refused => match builder.parts.first() {
            Some(part) => builder.reveal_part(trace, *part),
            None => trace,
        },
        Some((_, trace)) => trace,
        None => from,
    }
}
