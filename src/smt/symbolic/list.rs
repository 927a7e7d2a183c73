//! The primitives on lists of guarded elements.

use rustc_hash::{FxHashMap, FxHashSet};

use super::value::{Algebra, List, Shape, Symbolic};
use crate::term::Term;
use mbtgen_core::model::{Kind, Value};

const MOST_TERMS_OF_A_COMPARISON: usize = 300_000;

type Items = [(Term, Symbolic)];

impl Algebra<'_> {
    /// Whatever reads the elements takes them from here, so that the doubt is noted.
    pub fn items<'a>(&mut self, list: &'a List) -> &'a Items {
        self.doubt = self.terms.or(self.doubt, list.goes_on);
        &list.items
    }

    pub fn list(&self, kind: Kind, items: impl IntoIterator<Item = (Term, Symbolic)>) -> Symbolic {
        self.defined(Shape::List(List::new(kind, items)))
    }

    pub fn size(&self, list: &List) -> Term {
        list.size.unwrap_or_else(|| self.count(list.items.iter().map(|(guard, _)| *guard)))
    }

    pub fn count(&self, conditions: impl IntoIterator<Item = Term>) -> Term {
        self.sum(conditions.into_iter().map(|each| self.terms.indicator(each)))
    }

    /// The constants are added last, where they fold into one.
    pub fn sum(&self, numbers: impl IntoIterator<Item = Term>) -> Term {
        let terms = self.terms;
        let (known, open): (Vec<_>, Vec<_>) =
            numbers.into_iter().partition(|each| terms.as_constant(*each).is_some());
        let total = |numbers: Vec<Term>| {
            numbers.into_iter().fold(terms.integer(0), |sum, each| terms.add(sum, each))
        };
        terms.add(total(open), total(known))
    }

    pub fn is_empty(&self, list: &List) -> Term {
        match list.size {
            Some(size) => self.terms.at_most(size, self.terms.integer(0)),
            None => self.terms.all(list.items.iter().map(|(guard, _)| self.terms.not(*guard))),
        }
    }

    /// For each element, its position from 1 if it is there.
    fn positions(&self, items: &Items) -> Vec<Term> {
        let terms = self.terms;
        let mut next = terms.integer(1);
        let mut previous = Term::TRUE;
        let mut is_dense = true;
        let position = |(index, (guard, _)): (usize, &(Term, Symbolic))| {
            is_dense &= self.plainly_implies(*guard, previous);
            let position = if is_dense { terms.integer(index + 1) } else { next };
            next = terms.add(next, terms.indicator(*guard));
            previous = *guard;
            position
        };
        items.iter().enumerate().map(position).collect()
    }

    /// Whether `later` implies `earlier` by its form alone, as `2 <= size` implies `1 <= size`.
    fn plainly_implies(&self, later: Term, earlier: Term) -> bool {
        let bound = |guard| {
            let sides = self.terms.operands_of(guard, &crate::term::Operator::AtMost)?;
            Some((self.terms.as_constant(sides[0])?.as_integer()?, sides[1]))
        };
        earlier == Term::TRUE
            || earlier == later
            || bound(later).zip(bound(earlier)).is_some_and(|(a, b)| a.1 == b.1 && a.0 >= b.0)
    }

    pub fn first(&mut self, list: &List) -> Symbolic {
        let terms = self.terms;
        let items = self.items(list);
        let mut options = items.to_vec();
        if !self.exclude_each_other(items) {
            let mut none_so_far = Term::TRUE;
            for (guard, _) in &mut options {
                let is_there = *guard;
                *guard = terms.and(is_there, none_so_far);
                none_so_far = terms.and_not(none_so_far, is_there);
            }
        }
        self.spoilt(self.is_empty(list), self.one_of(&options))
    }

    /// Whether each guard holds one and the same term to a constant of its own, as in a lookup by key.
    fn exclude_each_other(&self, items: &Items) -> bool {
        let terms = self.terms;
        let pins = |guard| terms.conjuncts(guard).iter().filter_map(|each| terms.as_pin(*each));
        items.first().is_some_and(|first| {
            pins(&first.0).any(|(subject, _)| {
                let mut seen = FxHashSet::default();
                items.iter().all(|item| {
                    pins(&item.0).find(|pin| pin.0 == subject).is_some_and(|pin| seen.insert(pin.1))
                })
            })
        })
    }

    pub fn at(&mut self, list: &List, wanted: Term) -> Symbolic {
        let terms = self.terms;
        let items = self.items(list);
        let placed = items.iter().zip(self.positions(items));
        let options: Vec<_> = placed
            .map(|((guard, item), at)| (terms.and(*guard, terms.equal(at, wanted)), item.clone()))
            .collect();
        let is_outside = terms.not(terms.between(terms.integer(1), wanted, self.size(list)));
        self.spoilt(is_outside, self.one_of(&options))
    }

    pub fn slice(&mut self, list: &List, first: Term, last: Term) -> Symbolic {
        let terms = self.terms;
        let items = self.items(list);
        let placed = items.iter().zip(self.positions(items));
        let is_kept = |guard, at| terms.and(guard, terms.between(first, at, last));
        self.list(list.kind, placed.map(|((guard, item), at)| (is_kept(*guard, at), item.clone())))
    }

    pub fn flatten(&mut self, list: &List) -> Symbolic {
        let terms = self.terms;
        let (mut flat, mut holds_null) = (Vec::new(), Vec::new());
        for (outer, item) in self.items(list) {
            holds_null.push(terms.and(*outer, item.null()));
            if let Shape::List(inner) = &self.open(item).shape {
                let items = self.items(inner).iter();
                flat.extend(items.map(|(guard, each)| (terms.and(*outer, *guard), each.clone())));
            }
        }
        self.spoilt(terms.any(holds_null), self.list(Kind::Sequence, flat))
    }

    pub fn total(&mut self, list: &List) -> Symbolic {
        let terms = self.terms;
        let items = self.items(list);
        let numbers = items.iter().filter_map(|(guard, item)| {
            Some(terms.choose(*guard, self.as_scalar(item)?, terms.integer(0)))
        });
        let holds_null =
            terms.any(items.iter().map(|(guard, item)| terms.and(*guard, item.null())));
        self.spoilt(holds_null, self.scalar(self.sum(numbers)))
    }

    pub fn field(&self, tuple: &Symbolic, name: &str) -> Symbolic {
        match &self.open(tuple).shape {
            Shape::Tuple(fields) => fields
                .iter()
                .find(|(key, _)| &**key == name)
                .map_or(Symbolic::INVALID, |(_, field)| field.clone()),
            _ => Symbolic::INVALID,
        }
    }

    /// Drops the repeats that the kind does not allow. A key keeps its first place and last value.
    pub fn convert(&mut self, kind: Kind, items: &Items) -> Symbolic {
        if !kind.is_unique() {
            return self.list(kind, items.to_vec());
        }
        let terms = self.terms;
        let keys: Vec<_> = items
            .iter()
            .map(|(_, item)| if kind == Kind::Map { self.field(item, "key") } else { item.clone() })
            .collect();
        let (mut known, mut open) = (FxHashMap::<&Value, Vec<usize>>::default(), Vec::new());
        let mut kept = items.to_vec();
        for (index, key) in keys.iter().enumerate() {
            // Known keys are compared by hashing, so that a large collection stays cheap.
            let rivals: Vec<usize> = match key.known() {
                Some(value) => {
                    known.get(value).into_iter().flatten().chain(&open).copied().collect()
                }
                None => (0..index).collect(),
            };
            for rival in rivals {
                let repeats =
                    terms.all([items[index].0, items[rival].0, self.equal(key, &keys[rival])]);
                kept[index].0 = terms.and_not(kept[index].0, repeats);
                if kind == Kind::Map {
                    kept[rival].1 = self.merge(repeats, &items[index].1, &kept[rival].1);
                }
            }
            match key.known() {
                _ if kept[index].0 == Term::FALSE => {}
                Some(value) => known.entry(value).or_default().push(index),
                None => open.push(index),
            }
        }
        self.list(kind, kept)
    }

    /// A stable sort by keys that are numbers or strings.
    pub fn sorted(&self, kind: Kind, items: &Items, keys: &[Term]) -> Symbolic {
        let terms = self.terms;
        if let Some(known) =
            keys.iter().map(|key| terms.as_constant(*key)).collect::<Option<Vec<_>>>()
        {
            let mut paired: Vec<_> = known.into_iter().zip(items).collect();
            paired.sort_by(|a, b| a.0.compare(b.0).unwrap_or(std::cmp::Ordering::Equal));
            return self.list(kind, paired.into_iter().map(|(_, item)| item.clone()));
        }
        let precedes = |a: usize, b: usize| {
            if a < b { terms.at_most(keys[a], keys[b]) } else { terms.less(keys[a], keys[b]) }
        };
        let rank = |index| {
            self.count(
                (0..items.len()).map(|other| terms.and(items[other].0, precedes(other, index))),
            )
        };
        let ranks: Vec<_> = (0..items.len()).map(rank).collect();
        let size = self.count(items.iter().map(|(guard, _)| *guard));
        let place = |place: usize| {
            let ranked = items.iter().zip(&ranks).map(|((guard, item), rank)| {
                (terms.and(*guard, terms.equal(*rank, terms.integer(place))), item.clone())
            });
            let is_there = terms.at_most(terms.integer(place + 1), size);
            (is_there, self.one_of(&ranked.collect::<Vec<_>>()))
        };
        self.list(kind, (0..items.len()).map(place))
    }

    pub(super) fn equal_lists(&mut self, a: &List, b: &List) -> Term {
        let terms = self.terms;
        let has_none = |list: &List| list.items.is_empty() && list.goes_on == Term::FALSE;
        match (has_none(a), has_none(b)) {
            (true, _) => return self.is_empty(b),
            (_, true) => return self.is_empty(a),
            _ => {}
        }
        let mut conditions = vec![terms.equal(self.size(a), self.size(b))];
        let kind = a.kind;
        let a = self.items(a);
        let b = self.items(b);
        let others = self.positions(b);
        let first_term = terms.count();
        for ((guard, item), position) in a.iter().zip(self.positions(a)) {
            // Each element is compared with each, which for long lists would fill the memory.
            if self.may_give_up && terms.count() - first_term > MOST_TERMS_OF_A_COMPARISON {
                self.doubt = Term::TRUE;
                return Term::FALSE;
            }
            let mut copies = |items: &Items| -> Vec<_> {
                items
                    .iter()
                    .map(|(guard, other)| terms.and(*guard, self.equal(item, other)))
                    .collect()
            };
            let is_matched = match kind {
                Kind::Set | Kind::Map => terms.any(copies(b)),
                Kind::Bag => {
                    let (ours, theirs) = (copies(a), copies(b));
                    terms.equal(self.count(ours), self.count(theirs))
                }
                Kind::Sequence | Kind::OrderedSet => {
                    let opposite = b.iter().zip(&others).map(|((guard, other), at)| {
                        (terms.and(*guard, terms.equal(*at, position)), other)
                    });
                    let opposite = opposite.filter(|(guard, _)| *guard != Term::FALSE);
                    terms.any(
                        opposite.map(|(guard, other)| terms.and(guard, self.equal(item, other))),
                    )
                }
            };
            conditions.push(terms.or(terms.not(*guard), is_matched));
        }
        terms.all(conditions)
    }
}
