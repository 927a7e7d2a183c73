//! Puts picks in terms of what the test has seen, where the answers determine them.

use rustc_hash::FxHashMap;

use super::{Opener, Progress, eliminate};
use crate::symbolic::{Algebra, World};
use crate::term::{Sort, Term, Terms};

/// So many of the terms that a pick is compared with are tried as its definition.
const DIRECT_TRIES: usize = 4;

impl Opener<'_> {
    pub(super) fn learn(&mut self, at: &mut Progress, news: Term, shown: &[(Term, Term)]) {
        let terms = self.terms;
        let known = at.definitions.len();
        let mut hidden = terms.variables(news).to_vec();
        hidden.retain(|variable| !at.seen.contains_key(variable));
        // A pick that is shown as it is comes first, since cases are then told in terms of it.
        for by_cases in [false, true] {
            hidden.retain(|variable| {
                // What is learnt serves later steps, and none of those will be opened.
                if self.solver.is_overdrawn() {
                    return true;
                }
                let candidates = if by_cases {
                    self.by_cases(at, *variable)
                } else {
                    self.direct(at, *variable)
                };
                !candidates.into_iter().any(|candidate| self.define(at, *variable, candidate))
            });
        }
        // What was made of a pick can be used as a whole, though the pick itself stays unknown.
        for (term, variable) in shown {
            let mut term = [*term];
            at.definitions[known..]
                .iter()
                .for_each(|(old, new)| terms.replace(&mut term, *old, *new));
            let [term] = term;
            if !at.can_read(terms, term)
                && !self.solver.is_possible(&at.path, terms.not(terms.equal(term, *variable)))
            {
                at.world = replaced(terms, &at.world, term, *variable);
                at.definitions.push((term, *variable));
            }
        }
    }

    fn direct(&self, at: &Progress, variable: Term) -> Vec<Term> {
        let terms = self.terms;
        let mut roots = eliminate::borders(terms, &about(terms, at, variable), variable).0;
        roots.retain(|root| terms.as_constant(*root).is_none() && at.can_read(terms, *root));
        roots.truncate(DIRECT_TRIES);
        roots
    }

    /// Definitions of the variable by cases, each of which takes the first of its few values that fits.
    fn by_cases(&self, at: &Progress, variable: Term) -> Vec<Term> {
        let terms = self.terms;
        let is_kept = |each: Term| each == variable || at.seen.contains_key(&each);
        let known = terms.all(about(terms, at, variable));
        let (condition, _) = eliminate::project(terms, &at.path.facts, known, &is_kept);
        let (points, _) =
            eliminate::points(terms, &eliminate::conjuncts(terms, condition), variable);
        let cases = points.into_iter().filter(|point| at.can_read(terms, *point)).map(|point| {
            let mut holds = [condition];
            terms.replace(&mut holds, variable, point);
            (holds[0], point)
        });
        let cases: Vec<_> = cases.filter(|(holds, _)| *holds != Term::FALSE).collect();
        // Mostly the form of the answer tells the case, whatever else holds there.
        let by_form = |holds: Term| {
            let conjuncts = eliminate::conjuncts(terms, holds).into_iter();
            terms.all(conjuncts.filter(|each| terms.as_pin(*each).is_some()))
        };
        let chain = |condition: &dyn Fn(Term) -> Term| {
            let values = cases.iter().rev().map(|&(holds, point)| (condition(holds), point));
            let chained = values
                .reduce(|(_, rest), (holds, point)| (holds, terms.choose(holds, point, rest)));
            chained.map(|(_, term)| term)
        };
        [chain(&by_form), chain(&|holds| holds)].into_iter().flatten().collect()
    }

    /// Takes the definition if every run of the model is just as it was with it.
    fn define(&mut self, at: &mut Progress, variable: Term, definition: Term) -> bool {
        let terms = self.terms;
        if terms.sort(variable) == Sort::Integer && terms.sort(definition) == Sort::Real {
            return false;
        }
        let mut facts = about(terms, at, variable);
        terms.replace(&mut facts, variable, definition);
        let facts = terms.all(facts);
        let world = replaced(terms, &at.world, variable, definition);
        let is_harmless = terms.and(facts, are_alike(terms, &at.world, &world));
        // This one question keeps all later terms small, so it is worth the costly theory.
        self.solver.use_string_theory(true);
        let may_harm = self.solver.is_possible(&at.path, terms.not(is_harmless));
        self.solver.use_string_theory(false);
        if may_harm {
            return false;
        }
        at.path.facts.retain(|fact| !terms.mentions(*fact, variable));
        at.path.add(terms, facts);
        at.world = world;
        at.definitions.push((variable, definition));
        true
    }
}

fn about(terms: &Terms, at: &Progress, variable: Term) -> Vec<Term> {
    at.path.facts.iter().copied().filter(|fact| terms.mentions(*fact, variable)).collect()
}

fn replaced(terms: &Terms, world: &World, old: Term, new: Term) -> World {
    let mut done = FxHashMap::from_iter([(old, new)]);
    world.rewritten(terms, &mut |term| terms.substitute(term, &mut done))
}

fn are_alike(terms: &Terms, a: &World, b: &World) -> Term {
    let pairs = a.open_objects().filter_map(|id| a.objects.object(id).zip(b.objects.object(id)));
    terms.all(pairs.map(|(a, b)| {
        let fields =
            a.fields.iter().zip(&b.fields).map(|(a, b)| Algebra::new(terms).identical(a, b));
        terms.and(terms.equal(a.alive, b.alive), terms.or(terms.not(a.alive), terms.all(fields)))
    }))
}
