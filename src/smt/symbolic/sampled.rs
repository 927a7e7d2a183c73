//! Reasons about collections of any size from a few of their elements, for proofs.
//!
//! A *sample* is a list whose items are some of its elements, in their order, beside a count of hidden
//! ones. A proof may choose which elements the items stand for. If `queue->exists(x | x = key)` is true of the
//! real queue, it can let one item be the first element that is equal, and then the hidden ones cannot
//! matter. That element takes a *seat*. Each question about a sample has a literal which says that its
//! witness is seated, and is in doubt unless that holds. A proof may assume any such literals that
//! need no more seats than there are items.

use std::rc::Rc;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::value::{Algebra, List, Shape, Symbolic};
use super::{Executor, Stopped};
use crate::solver::Path;
use crate::term::{Sort, Term, Terms};
use mbtgen_core::model::{Iteration, IteratorKind, Primitive};

/// Past so many of each, questions get no seat, and selections are in doubt.
const LITERALS: usize = 96;
const COUNTS: usize = 48;

/// The collections of the state, or of the arguments, that a sample's hidden elements come from. Each has a bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sources(u64);

/// Hands out the variables of samples. Those of a step go on from those of the state before it.
#[derive(Clone)]
pub struct Sampler {
    literals: Rc<[Term]>,
    counts: Rc<[Term]>,
    sources: u32,
    witnesses: IndexMap<Question, Witness, FxBuildHasher>,
    selections: IndexMap<Vec<Term>, (), FxBuildHasher>,
}

/// The items are any elements, so the terms of a condition on them stand for the condition itself.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Question {
    /// The first element that meets the condition, or the second.
    First(Vec<Term>),
    Second(Vec<Term>),
    /// An element on which a probe in this iteration's body gives what a goal wants.
    Probed(usize, Vec<Term>),
}

#[derive(Clone, Copy)]
struct Witness {
    sources: Sources,
    /// Without it a value is in doubt. The others only sharpen a size.
    is_needed: bool,
}

/// A body's guard, element and value, for each item.
type Visited = Vec<(Term, Symbolic, Symbolic)>;

impl Sources {
    pub(super) fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Sampler {
    pub fn new(terms: &Terms, path: &mut Path) -> Self {
        let mut variables =
            |sort, count| (0..count).map(|_| path.new_variable(terms, sort, None)).collect();
        Self {
            literals: variables(Sort::Boolean, LITERALS),
            counts: variables(Sort::Integer, COUNTS),
            sources: 0,
            witnesses: IndexMap::default(),
            selections: IndexMap::default(),
        }
    }

    pub fn new_source(&mut self) -> Option<Sources> {
        let bit = 1u64.checked_shl(self.sources)?;
        self.sources += 1;
        Some(Sources(bit))
    }

    /// Makes a sample of an open collection whose items are any elements.
    pub fn sampled(&mut self, terms: &Terms, value: &Symbolic) -> Symbolic {
        match value {
            Symbolic::Open(open)
                if let Shape::List(list) = &open.shape
                    && list.goes_on != Term::FALSE =>
            {
                let list = List { sample_of: self.new_source(), ..list.clone() };
                Algebra::new(terms).value(open.invalid, open.null, Shape::List(list))
            }
            _ => value.clone(),
        }
    }

    /// What a proof may assume, with so many seats in each collection. The witnesses of what the first
    /// terms mention are seated first. `may_probe` allows those of probes.
    pub fn seating(&self, terms: &Terms, about: &[Term], seats: usize, may_probe: bool) -> Term {
        let mut wanted = Vec::new();
        for (place, (question, witness)) in self.witnesses.iter().enumerate() {
            let literal = self.literals[place];
            let mention = about.iter().position(|term| terms.mentions(*term, literal));
            if let Some(mention) =
                mention.filter(|_| may_probe || !matches!(question, Question::Probed(..)))
            {
                wanted.push((mention, !witness.is_needed, place));
            }
        }
        wanted.sort_unstable();
        let mut taken = [0; u64::BITS as usize];
        let mut seated = Vec::new();
        for (.., place) in wanted {
            let Sources(bits) = self.witnesses[place].sources;
            let sources = || (0..u64::BITS as usize).filter(move |bit| bits >> bit & 1 == 1);
            if sources().all(|source| taken[source] < seats) {
                sources().for_each(|source| taken[source] += 1);
                seated.push(self.literals[place]);
            }
        }
        terms.all(seated)
    }
}

impl Executor<'_> {
    /// Where its hidden elements come from, if the list is a sample that this executor can treat as one.
    pub(super) fn sources_of(&self, list: &List) -> Option<Sources> {
        list.sample_of.filter(|_| self.sampler.is_some() && list.goes_on != Term::FALSE)
    }

    /// That the witness is among the items. Inside an iteration over a sample, the question depends on which
    /// element an item is, so no seat can be kept for it.
    fn is_seated(&mut self, question: Question, sources: Sources, is_needed: bool) -> Term {
        let Some(sampler) = self.sampler.as_mut().filter(|_| !self.is_in_a_sample) else {
            return Term::FALSE;
        };
        if sampler.witnesses.len() == LITERALS && !sampler.witnesses.contains_key(&question) {
            return Term::FALSE;
        }
        let entry = sampler.witnesses.entry(question);
        let literal = sampler.literals[entry.index()];
        let witness = entry.or_insert(Witness { sources, is_needed });
        witness.sources = witness.sources.and(sources);
        witness.is_needed |= is_needed;
        literal
    }

    /// That the first element which meets the condition is among the items, if any does.
    fn has_first(&mut self, meeting: &[Term], sources: Sources, is_needed: bool) -> Term {
        let key = Vec::from_iter(meeting.iter().copied().filter(|term| *term != Term::FALSE));
        // What no item can meet, no element can.
        if key.is_empty() {
            Term::TRUE
        } else {
            self.is_seated(Question::First(key), sources, is_needed)
        }
    }

    /// There is nothing for an iterator that needs all elements.
    pub(super) fn visit_sample(
        &mut self,
        iteration: &Iteration,
        list: &List,
        sources: Sources,
    ) -> Stopped<Option<Symbolic>> {
        let terms = self.terms;
        let iterator = &iteration.iterator;
        let selects = matches!(iterator, IteratorKind::Select);
        let has_count = self
            .sampler
            .as_ref()
            .is_some_and(|each| each.selections.len() + list.items.len() < COUNTS);
        if !(selects && has_count
            || matches!(iterator, IteratorKind::Collect(_) | IteratorKind::Join(_)))
        {
            return Ok(None);
        }
        let removes_one = std::mem::take(&mut self.removes_one);
        let (notes, doubts) = (self.probing.notes.len(), self.doubts_cast);
        let outer = std::mem::replace(&mut self.is_in_a_sample, true);
        let visited = self.visit_items(iteration, list);
        self.is_in_a_sample = outer;
        let visited = visited?;
        if self.probing.notes.len() > notes && !self.probing.is_probing {
            let guards = list.items.iter().map(|(guard, _)| *guard).chain([self.guard]).collect();
            let question = Question::Probed(std::ptr::from_ref(iteration).addr(), guards);
            let is_seated = self.is_seated(question, sources, true);
            self.doubt_probes_in(&iteration.body, terms.and_not(list.goes_on, is_seated));
        }
        let each = |condition: &dyn Fn(&Symbolic) -> Term| {
            Vec::from_iter(
                visited.iter().map(|(guard, _, value)| terms.and(*guard, condition(value))),
            )
        };
        let algebra = Algebra::new(terms);
        let spoiling = match iterator {
            IteratorKind::Collect(_) => each(&Symbolic::invalid),
            _ => each(&|value| algebra.undefined(value)),
        };
        // A body that is in doubt may be undefined on a hidden element, though it is on no item.
        let is_unspoilt = match self.doubts_cast > doubts {
            true => Term::FALSE,
            false => self.has_first(&spoiling, sources, true),
        };
        if let IteratorKind::Join(connective) = iterator {
            let settling = each(&|value| algebra.truth(value).settles(*connective));
            let is_sure = terms.and(self.has_first(&settling, sources, true), is_unspoilt);
            let is_sure = terms.or(terms.any(settling), is_sure);
            self.add_doubt(terms.and_not(list.goes_on, is_sure));
            let operands = visited.iter().map(|(guard, _, value)| (*guard, algebra.truth(value)));
            return Ok(Some(self.connect(*connective, &Vec::from_iter(operands))));
        }
        self.add_doubt(terms.and_not(list.goes_on, is_unspoilt));
        let mut hidden = algebra.hidden(list);
        if selects {
            let kept = each(&|value| algebra.truth(value).holds);
            let dropped = each(&|value| algebra.truth(value).fails);
            hidden = self.hidden_matches(hidden, [&kept, &dropped], sources, removes_one);
        }
        let value = self.arrange(iterator, list.kind, visited);
        Ok(Some(algebra.with_hidden(&value, hidden, Some(sources))))
    }

    fn visit_items(&mut self, iteration: &Iteration, list: &List) -> Stopped<Visited> {
        let terms = self.terms;
        let first_read = self.reads.as_ref().map_or(0, Vec::len);
        let (mut visited, mut is_open) = (Vec::new(), Term::TRUE);
        for (guard, item) in &list.items {
            let Some(value) = self.body(iteration, terms.and(is_open, *guard), item)? else {
                continue;
            };
            if let IteratorKind::Join(connective) = iteration.iterator {
                let settles = self.algebra.truth(&value).settles(connective);
                is_open = terms.and_not(is_open, terms.and(*guard, settles));
            }
            visited.push((*guard, item.clone(), value));
        }
        // What the body reads for an item, it may read for a hidden element.
        if let Some(reads) = &mut self.reads {
            let for_hidden = terms.and(self.guard, list.goes_on);
            let again =
                Vec::from_iter(reads[first_read..].iter().map(|(_, cell)| (for_hidden, *cell)));
            reads.extend(again);
        }
        Ok(visited)
    }

    /// How many of the hidden elements a `select` keeps.
    fn hidden_matches(
        &mut self,
        hidden: Term,
        [kept, dropped]: [&[Term]; 2],
        sources: Sources,
        removes_one: bool,
    ) -> Term {
        let (terms, algebra) = (self.terms, Algebra::new(self.terms));
        let drops_no_item = terms.or(Term::of(removes_one), terms.not(terms.any(dropped.to_vec())));
        let keeps_all = terms.and(self.has_first(dropped, sources, removes_one), drops_no_item);
        let mut keeps_none = Term::FALSE;
        if !removes_one {
            let has_second = self.is_seated(Question::Second(kept.to_vec()), sources, false);
            let most = terms.indicator(has_second);
            let are_all_seated = terms.at_most(algebra.count(kept.to_vec()), most);
            keeps_none = terms.and(self.has_first(kept, sources, false), are_all_seated);
        }
        let sampler = self.sampler.as_mut().expect("only an executor with a sampler comes here");
        let (place, _) = sampler.selections.insert_full([kept, &[hidden]].concat(), ());
        let count = sampler.counts[place];
        let zero = terms.integer(0);
        let some = terms.choose(terms.between(zero, count, hidden), count, zero);
        terms.choose(keeps_all, hidden, terms.choose(keeps_none, zero, some))
    }

    /// The primitives that need not see hidden elements.
    pub(super) fn on_samples(
        &mut self,
        primitive: &Primitive,
        shapes: &[&Shape],
    ) -> Option<Symbolic> {
        let (terms, mut algebra) = (self.terms, Algebra::new(self.terms));
        let goes_on =
            |shape: &&Shape| matches!(shape, Shape::List(list) if list.goes_on != Term::FALSE);
        if self.sampler.is_none() || !shapes.iter().any(goes_on) {
            return None;
        }
        Some(match (primitive, shapes) {
            (Primitive::First, [Shape::List(list)]) => {
                let guards = Vec::from_iter(list.items.iter().map(|(guard, _)| *guard));
                let is_seated = self.has_first(&guards, self.sources_of(list)?, true);
                self.add_doubt(terms.and_not(list.goes_on, is_seated));
                algebra.first(&List::new(list.kind, list.items.clone()))
            }
            (Primitive::Reverse, [Shape::List(list)]) => {
                let items = list.items.iter().rev().cloned();
                let reversed = algebra.list(list.kind, items);
                algebra.with_hidden(&reversed, algebra.hidden(list), list.sample_of)
            }
            (Primitive::Join, [Shape::List(a), Shape::List(b)]) => {
                let items = [&a.items[..], &b.items].concat();
                let joined = algebra.list(mbtgen_core::model::Kind::Sequence, items);
                let hidden = terms.add(algebra.hidden(a), algebra.hidden(b));
                algebra.with_hidden(&joined, hidden, List::common_sources([a, b]))
            }
            (Primitive::Slice, [Shape::List(list), Shape::Scalar(first), Shape::Scalar(last)]) => {
                let clamped = |number, low, high| {
                    let number = terms.choose(terms.at_most(number, high), number, high);
                    terms.choose(terms.at_most(low, number), number, low)
                };
                let zero = terms.integer(0);
                let end = clamped(*last, zero, algebra.size(list));
                let start = clamped(terms.add(*first, terms.integer(-1)), zero, end);
                let exact = algebra.slice(list, *first, *last);
                algebra.unless_opaque(&exact, list.goes_on, terms.subtract(end, start))
            }
            _ => return None,
        })
    }
}

impl List {
    /// There are none unless each list that goes on is a sample.
    pub(super) fn common_sources<'l>(lists: impl IntoIterator<Item = &'l Self>) -> Option<Sources> {
        let mut going_on = lists.into_iter().filter(|list| list.goes_on != Term::FALSE);
        let first = going_on.next()?.sample_of?;
        going_on.try_fold(first, |all, list| Some(all.and(list.sample_of?)))
    }
}

impl Algebra<'_> {
    fn hidden(&self, list: &List) -> Term {
        let terms = self.terms;
        let shown = self.count(list.items.iter().map(|(guard, _)| *guard));
        terms.choose(list.goes_on, terms.subtract(self.size(list), shown), terms.integer(0))
    }

    /// The list with so many hidden elements. Without their sources, it is not known where they stand.
    pub(super) fn with_hidden(
        &self,
        value: &Symbolic,
        hidden: Term,
        sources: Option<Sources>,
    ) -> Symbolic {
        let terms = self.terms;
        let open = self.open(value);
        let Shape::List(list) = &open.shape else { return value.clone() };
        let size = terms.add(self.size(list), hidden);
        let goes_on = terms.less(terms.integer(0), hidden);
        if sources.is_none() {
            return self.unless_opaque(value, goes_on, size);
        }
        let list = List { size: Some(size), goes_on, sample_of: sources, ..list.clone() };
        self.value(open.invalid, open.null, Shape::List(list))
    }

    /// The exact list, or where the condition holds, one of which only the size is known.
    fn unless_opaque(&self, exact: &Symbolic, is_opaque: Term, size: Term) -> Symbolic {
        let terms = self.terms;
        let open = self.open(exact);
        let Shape::List(list) = &open.shape else { return exact.clone() };
        let items =
            list.items.iter().map(|(guard, item)| (terms.and_not(*guard, is_opaque), item.clone()));
        let goes_on = terms.and(is_opaque, terms.less(terms.integer(0), size));
        let list = List { size: Some(size), goes_on, ..List::new(list.kind, items) };
        self.value(open.invalid, open.null, Shape::List(list))
    }
}

impl Symbolic {
    /// Whether the same terms surely mean the same value. A list with unknown elements may hide a difference.
    pub fn is_told_by_its_terms(&self) -> bool {
        let Self::Open(open) = self else { return true };
        match &open.shape {
            Shape::List(list) => {
                (list.goes_on == Term::FALSE || list.sample_of.is_some())
                    && list.items.iter().all(|(_, item)| item.is_told_by_its_terms())
            }
            Shape::Tuple(fields) => fields.iter().all(|(_, field)| field.is_told_by_its_terms()),
            Shape::Nothing | Shape::Scalar(_) | Shape::Literal(_) | Shape::Object(_) => true,
        }
    }
}
