//! The iterators, on lists of guarded elements.

use rustc_hash::FxHashMap;

use super::value::{Shape, Symbolic};
use super::{Executor, Stopped};
use crate::term::Term;
use mbtgen_core::model::{Connective, Iteration, IteratorKind, Kind, ObjectId, Value};

type Items = [(Term, Symbolic)];

/// A depth-first walk of `closure`.
#[derive(Default)]
struct Walk {
    reached: Vec<(Term, Symbolic)>,
    /// Where each known value has been reached, and which entries of `reached` are open.
    known: FxHashMap<Value, Term>,
    open: Vec<usize>,
    ancestors: rustc_hash::FxHashSet<Value>,
    failures: Vec<Term>,
}

impl Executor<'_> {
    pub(super) fn iterate(
        &mut self,
        iteration: &Iteration,
        is_order_moot: bool,
    ) -> Stopped<Symbolic> {
        let source = self.evaluate(&iteration.source)?;
        let initial = match &iteration.iterator {
            IteratorKind::Fold { initial, .. } => self.evaluate(initial)?,
            _ => Symbolic::INVALID,
        };
        let open = self.algebra.open(&source);
        let undefined = self.algebra.undefined(&source);
        let Shape::List(list) = &open.shape else { return Ok(Symbolic::INVALID) };
        let value = self.under(self.terms.not(undefined), |executor| {
            executor.without_decisions(|executor| {
                if let Some(sources) = executor.sources_of(list)
                    && let Some(value) = executor.visit_sample(iteration, list, sources)?
                {
                    return Ok(value);
                }
                executor.removes_one = false;
                executor.add_doubt(list.goes_on);
                if matches!(iteration.iterator, IteratorKind::Closure)
                    && let Some(value) =
                        executor.closure_in_short(iteration, list, is_order_moot)?
                {
                    return Ok(value);
                }
                executor.visit(iteration, list.kind, &list.items, initial)
            })
        })?;
        Ok(self.algebra.spoilt(undefined, value.unwrap_or(Symbolic::INVALID)))
    }

    pub(super) fn body(
        &mut self,
        iteration: &Iteration,
        guard: Term,
        element: &Symbolic,
    ) -> Stopped<Option<Symbolic>> {
        self.bind(iteration.element, (element.clone(), Term::FALSE));
        self.under(guard, |executor| executor.evaluate(&iteration.body))
    }

    fn visit(
        &mut self,
        iteration: &Iteration,
        kind: Kind,
        items: &Items,
        initial: Symbolic,
    ) -> Stopped<Symbolic> {
        match &iteration.iterator {
            IteratorKind::Join(connective) => self.join(iteration, *connective, items),
            IteratorKind::Fold { accumulator, .. } => {
                items.iter().try_fold(initial, |so_far, (guard, item)| {
                    self.bind(*accumulator, (so_far.clone(), Term::FALSE));
                    let next = self.body(iteration, *guard, item)?;
                    Ok(next
                        .map_or(so_far.clone(), |next| self.algebra.merge(*guard, &next, &so_far)))
                })
            }
            IteratorKind::Closure => {
                let mut walk = Walk::default();
                self.walk_each(iteration, Term::TRUE, items, 0, &mut walk)?;
                let kind = if kind.is_ordered() { Kind::OrderedSet } else { Kind::Set };
                let fails = self.terms.any(walk.failures);
                Ok(self.algebra.spoilt(fails, self.algebra.list(kind, walk.reached)))
            }
            IteratorKind::Select | IteratorKind::Collect(_) | IteratorKind::SortedBy => {
                let mut results = Vec::with_capacity(items.len());
                for (guard, item) in items {
                    if let Some(result) = self.body(iteration, *guard, item)? {
                        results.push((*guard, item.clone(), result));
                    }
                }
                Ok(self.arrange(&iteration.iterator, kind, results))
            }
        }
    }

    fn join(
        &mut self,
        iteration: &Iteration,
        connective: Connective,
        items: &Items,
    ) -> Stopped<Symbolic> {
        let terms = self.terms;
        let (mut operands, mut is_open) = (Vec::new(), Term::TRUE);
        for (guard, item) in items {
            let Some(value) = self.body(iteration, terms.and(is_open, *guard), item)? else {
                continue;
            };
            let truth = self.algebra.truth(&value);
            operands.push((*guard, truth));
            is_open = terms.and_not(is_open, terms.and(*guard, truth.settles(connective)));
            if is_open == Term::FALSE {
                break;
            }
        }
        Ok(self.connect(connective, &operands))
    }

    /// What an iterator makes of each element's guard, the element, and its body's result.
    pub(super) fn arrange(
        &self,
        iterator: &IteratorKind,
        kind: Kind,
        results: Vec<(Term, Symbolic, Symbolic)>,
    ) -> Symbolic {
        let (terms, algebra) = (self.terms, &self.algebra);
        let accepts_null = matches!(iterator, IteratorKind::Collect(_));
        let spoils = |result: &Symbolic| {
            if accepts_null { result.invalid() } else { algebra.undefined(result) }
        };
        let is_spoilt =
            terms.any(results.iter().map(|(guard, _, result)| terms.and(*guard, spoils(result))));
        let scalar = |result: &Symbolic| algebra.as_scalar(result);
        let results = results.into_iter();
        let value = match iterator {
            IteratorKind::Collect(kind) => algebra
                .list(*kind, results.map(|(guard, _, result)| (guard, algebra.valid(&result)))),
            IteratorKind::SortedBy => {
                let keyed = results
                    .filter_map(|(guard, item, result)| Some(((guard, item), scalar(&result)?)));
                let (items, keys): (Vec<_>, Vec<_>) = keyed.unzip();
                let kind = if kind.is_unique() { Kind::OrderedSet } else { Kind::Sequence };
                algebra.sorted(kind, &items, &keys)
            }
            _ => algebra.list(
                kind,
                results.filter_map(|(guard, item, result)| {
                    Some((terms.and(guard, scalar(&result)?), item))
                }),
            ),
        };
        algebra.spoilt(is_spoilt, value)
    }

    /// An open reference is taken object by object, since then a cycle is plain to see.
    fn walk_each(
        &mut self,
        iteration: &Iteration,
        outer: Term,
        items: &Items,
        depth: usize,
        walk: &mut Walk,
    ) -> Stopped<()> {
        let terms = self.terms;
        for (guard, item) in items {
            let guard = terms.and(outer, *guard);
            let objects = self.algebra.objects(item);
            if objects.is_empty() {
                self.walk_from(iteration, guard, item, depth, walk)?;
                continue;
            }
            let object = |(way, id): (Term, ObjectId)| (way, Value::Object(id));
            for (way, value) in objects.into_iter().map(object).chain([(item.null(), Value::Null)])
            {
                let value = Symbolic::Known(value);
                self.walk_from(iteration, terms.and(guard, way), &value, depth, walk)?;
            }
        }
        Ok(())
    }

    fn walk_from(
        &mut self,
        iteration: &Iteration,
        guard: Term,
        item: &Symbolic,
        depth: usize,
        walk: &mut Walk,
    ) -> Stopped<()> {
        let terms = self.terms;
        let known = item.known();
        if guard == Term::FALSE || known.is_some_and(|value| walk.ancestors.contains(value)) {
            return Ok(());
        }
        let rivals: Vec<usize> =
            if known.is_some() { walk.open.clone() } else { (0..walk.reached.len()).collect() };
        self.charge(rivals.len())?;
        let seen = terms.any(rivals.into_iter().map(|at| {
            terms.and(walk.reached[at].0, self.algebra.equal(item, &walk.reached[at].1))
        }));
        let seen_before =
            known.and_then(|value| walk.known.get(value)).copied().unwrap_or(Term::FALSE);
        let is_new = terms.and_not(guard, terms.or(seen, seen_before));
        self.take_doubt();
        if is_new == Term::FALSE || is_new != Term::TRUE && !self.may_reach(is_new) {
            return Ok(());
        }
        let depth = depth + usize::from(is_new != Term::TRUE || known.is_none());
        if depth > self.bounds.depth {
            self.cut(is_new);
            return Ok(());
        }
        if mbtgen_core::limits::stack_is_nearly_full()
            || walk.reached.len() >= mbtgen_core::limits::COLLECTION_SIZE
        {
            return Err(super::Stop::TooLarge);
        }
        match known {
            Some(value) => {
                walk.known.insert(value.clone(), terms.or(seen_before, is_new));
                walk.ancestors.insert(value.clone());
            }
            None => walk.open.push(walk.reached.len()),
        }
        walk.reached.push((is_new, item.clone()));
        if let Some(next) = self.body(iteration, is_new, item)? {
            let undefined = self.algebra.undefined(&next);
            walk.failures.push(terms.and(is_new, undefined));
            if let Shape::List(list) = &self.algebra.open(&next).shape {
                self.add_doubt(terms.and(is_new, list.goes_on));
                let goes_on = terms.and_not(is_new, undefined);
                self.walk_each(iteration, goes_on, &list.items, depth, walk)?;
            }
        }
        if let Some(value) = known {
            walk.ancestors.remove(value);
        }
        Ok(())
    }
}
