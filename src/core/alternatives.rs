//! Walks the alternatives of a pattern one letter at a time, by Brzozowski's derivatives.
//!
//! Equal letters are merged at each step, so equal prefixes are solved once.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::model::OperationId;
use crate::model::hypothesis::{Argument, Block, Event, Letter, Pattern, Regularity, VariableId};

/// Counting sequences is for the report alone, so it gives up past this many states.
const COUNTED_STATES: usize = 200_000;

type Rests = IndexMap<Letter, IndexSet<Arc<Pattern>, FxBuildHasher>, FxBuildHasher>;

/// How far a sequence has come towards the bounds of `regularity`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Counts {
    pub length: usize,
    of_operations: Vec<usize>,
}

impl Counts {
    pub fn new(regularity: &Regularity) -> Self {
        Self { length: 0, of_operations: vec![0; regularity.counts.len()] }
    }

    /// There are none if one more event is past an upper bound.
    pub fn after(&self, operation: OperationId, regularity: &Regularity) -> Option<Self> {
        let mut next = Self { length: self.length + 1, ..self.clone() };
        for (count, (counted, bounds)) in next.of_operations.iter_mut().zip(&regularity.counts) {
            *count += usize::from(*counted == operation);
            if bounds.most.is_some_and(|most| *count > most) {
                return None;
            }
        }
        regularity.length.most.is_none_or(|most| next.length <= most).then_some(next)
    }

    /// The same for all lengths past this one.
    pub fn capped(&self, length: usize) -> Self {
        Self { length: self.length.min(length.max(1)), ..self.clone() }
    }

    pub fn meet(&self, regularity: &Regularity) -> bool {
        let mut counts = self.of_operations.iter().zip(&regularity.counts);
        regularity.length.contains(self.length)
            && counts.all(|(count, (_, bounds))| bounds.contains(*count))
    }
}

/// Each letter that may come first, with what may follow it.
///
/// A named pattern that starts here gets variables of its own, `offset` past the declared ones.
pub fn first_letters(pattern: &Arc<Pattern>, offset: usize) -> Vec<(Letter, Arc<Pattern>)> {
    let mut rests = Rests::default();
    derive(pattern, offset, &|rest| rest, &mut rests);
    rests.into_iter().map(|(letter, rests)| (letter, either(rests))).collect()
}

/// The offset that is new to a sequence of this length.
pub fn offset(block: &Block, counts: &Counts) -> usize {
    block.variables.len() * (counts.length + 1)
}

fn either(mut options: IndexSet<Arc<Pattern>, FxBuildHasher>) -> Arc<Pattern> {
    match options.len() {
        1 if let Some(only) = options.pop() => only,
        _ => Pattern::Either(options.into_iter().collect()).into(),
    }
}

fn derive(
    pattern: &Arc<Pattern>,
    offset: usize,
    wrap: &dyn Fn(Arc<Pattern>) -> Arc<Pattern>,
    rests: &mut Rests,
) {
    match &**pattern {
        Pattern::Empty => {}
        Pattern::Letter(letter) => {
            _ = rests.entry(letter.clone()).or_default().insert(wrap(Pattern::Empty.into()))
        }
        Pattern::Either(options) => {
            options.iter().for_each(|option| derive(option, offset, wrap, rests))
        }
        Pattern::Sequence(first, second) => {
            derive(first, offset, &|rest| wrap(Pattern::sequence(rest, second.clone())), rests);
            if first.may_end() {
                derive(second, offset, wrap, rests);
            }
        }
        Pattern::Interleave(left, right) => {
            derive(left, offset, &|rest| wrap(Pattern::interleave(rest, right.clone())), rests);
            derive(right, offset, &|rest| wrap(Pattern::interleave(left.clone(), rest)), rests);
        }
        Pattern::Repeat(body, least, most) => {
            let again =
                Pattern::repeat(body.clone(), least.saturating_sub(1), most.map(|most| most - 1));
            derive(body, offset, &|rest| wrap(Pattern::sequence(rest, again.clone())), rests);
        }
        Pattern::Scope(locals, body) => {
            let fresh =
                |id: VariableId| if locals.contains(&id) { VariableId(id.0 + offset) } else { id };
            derive(&renamed(body, &fresh), offset, wrap, rests);
        }
    }
}

fn renamed(pattern: &Arc<Pattern>, rename: &impl Fn(VariableId) -> VariableId) -> Arc<Pattern> {
    let one = |part: &Arc<Pattern>| renamed(part, rename);
    Arc::new(match &**pattern {
        Pattern::Empty => Pattern::Empty,
        Pattern::Letter(letter) => Pattern::Letter(match letter {
            Letter::Event(event) => Letter::Event(renamed_event(event, rename).into()),
            Letter::Guard(formula) => {
                let mut formula = formula.clone();
                formula.variables.iter_mut().for_each(|id| *id = rename(*id));
                Letter::Guard(formula)
            }
            Letter::Both(branches) => Letter::Both(branches.iter().map(one).collect()),
            Letter::Not(body) => Letter::Not(one(body)),
        }),
        Pattern::Either(options) => Pattern::Either(options.iter().map(one).collect()),
        Pattern::Sequence(a, b) => Pattern::Sequence(one(a), one(b)),
        Pattern::Interleave(a, b) => Pattern::Interleave(one(a), one(b)),
        Pattern::Repeat(body, least, most) => Pattern::Repeat(one(body), *least, *most),
        Pattern::Scope(locals, body) => Pattern::Scope(locals.clone(), one(body)),
    })
}

pub fn renamed_event(event: &Event, mut rename: impl FnMut(VariableId) -> VariableId) -> Event {
    let mut event = event.clone();
    for argument in event.arguments_mut() {
        match argument {
            Argument::Variable(id) => *id = rename(*id),
            Argument::Formula(formula) => {
                formula.variables.iter_mut().for_each(|id| *id = rename(*id))
            }
            Argument::Free | Argument::Value(_) => {}
        }
    }
    event
}

/// The variables that an expression may read before an event has given them a value.
pub fn early_variables(pattern: &Pattern) -> Vec<VariableId> {
    let mut early = IndexSet::new();
    bound_after(pattern, FxHashSet::default(), &mut early);
    Vec::from_iter(early)
}

/// The variables that surely have a value after the pattern.
fn bound_after(
    pattern: &Pattern,
    mut bound: FxHashSet<VariableId>,
    early: &mut IndexSet<VariableId>,
) -> FxHashSet<VariableId> {
    match pattern {
        Pattern::Empty => bound,
        Pattern::Letter(Letter::Guard(guard)) => {
            early.extend(guard.variables.iter().filter(|id| !bound.contains(id)));
            bound
        }
        Pattern::Letter(Letter::Event(event)) => {
            let variable = |argument: &Argument| {
                if let Argument::Variable(id) = argument { Some(*id) } else { None }
            };
            bound.extend(event.arguments.iter().chain([&event.sender]).filter_map(variable));
            let mut event = (**event).clone();
            let places = event.arguments_mut();
            for place in &places {
                if let Argument::Formula(formula) = place {
                    early.extend(formula.variables.iter().filter(|id| !bound.contains(id)));
                }
            }
            bound.extend(places.iter().filter_map(|place| variable(place)));
            bound
        }
        Pattern::Either(options) | Pattern::Letter(Letter::Both(options)) => {
            let each = options.iter().map(|option| bound_after(option, bound.clone(), early));
            each.reduce(|a, b| &a & &b).unwrap_or(bound)
        }
        Pattern::Sequence(first, second) => {
            let between = bound_after(first, bound, early);
            bound_after(second, between, early)
        }
        Pattern::Interleave(left, right) => {
            &bound_after(left, bound.clone(), early) | &bound_after(right, bound, early)
        }
        Pattern::Repeat(body, least, _) => {
            let after = bound_after(body, bound.clone(), early);
            if *least > 0 { after } else { bound }
        }
        Pattern::Scope(_, body) | Pattern::Letter(Letter::Not(body)) => {
            bound_after(body, bound, early)
        }
    }
}

/// How many lists of events the pattern spells out within the bounds, if they can be counted.
pub fn count_sequences(block: &Block) -> Option<u128> {
    let counts = Counts::new(&block.regularity);
    count(block, &block.pattern, &counts, &mut FxHashMap::default())
}

fn count(
    block: &Block,
    pattern: &Arc<Pattern>,
    counts: &Counts,
    known: &mut FxHashMap<(Arc<Pattern>, Counts), u128>,
) -> Option<u128> {
    let key = (pattern.clone(), counts.clone());
    if let Some(total) = known.get(&key) {
        return Some(*total);
    }
    // What is not an event is looked through.
    let mut reached = IndexSet::<_, FxBuildHasher>::from_iter([pattern.clone()]);
    let mut events = Rests::default();
    let mut next = 0;
    while let Some(pattern) = reached.get_index(next).cloned() {
        for (letter, rest) in first_letters(&pattern, 0) {
            match letter {
                Letter::Event(_) => _ = events.entry(letter).or_default().insert(rest),
                Letter::Guard(_) => _ = reached.insert(rest),
                Letter::Both(branches) => reached.extend(branches),
                Letter::Not(body) => _ = reached.insert(body),
            }
        }
        next += 1;
    }
    let ends = counts.length > 0
        && counts.meet(&block.regularity)
        && reached.iter().any(|each| each.may_end());
    let mut total = u128::from(ends);
    for (letter, rests) in events {
        if let Letter::Event(event) = letter
            && let Some(counts) = counts.after(event.operation, &block.regularity)
        {
            if known.len() >= COUNTED_STATES || counts.length > crate::limits::TEST_EVENTS {
                return None;
            }
            total = total.checked_add(count(block, &either(rests), &counts, known)?)?;
        }
    }
    known.insert(key, total);
    Some(total)
}
