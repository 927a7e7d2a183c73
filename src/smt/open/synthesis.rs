//! Finds expressions for some unknowns that meet a goal whatever the other variables are.
//! After the first case, each further one covers some inputs on which the earlier ones fail.
//!
//! It tries the borders that each unknown is compared with, and values near the known solution. The
//! solver is asked only yes or no, so the outcome does not depend on Z3's models.

use dashu_base::Abs;
use dashu_ratio::RBig;
use rustc_hash::FxHashMap;

use super::eliminate;
use crate::solver::{Path, Solver};
use crate::term::{Operator, Sort, Term};
use mbtgen_core::model::Value;

const MOST_CASES: usize = 32;
/// Cases that do not add up to a whole are kept only so far.
const PARTIAL_CASES: usize = 3;
const NEAR_VALUES: i32 = 16;
const BORDERS_TRIED: usize = 24;

pub struct Synthesis<'a, 't> {
    pub solver: &'a mut Solver<'t>,
    /// Says nothing of the unknowns.
    pub path: &'a Path,
    /// Conjuncts.
    pub goal: Vec<Term>,
    pub unknowns: &'a [Term],
    /// Whether the unknown at this place may be made of the term.
    pub may_use: &'a dyn Fn(usize, Term) -> bool,
}

#[derive(Clone)]
pub struct Case {
    /// One for each unknown.
    pub values: Vec<Term>,
    /// Where they meet the goal.
    pub works: Term,
}

impl Synthesis<'_, '_> {
    /// A case that gives the witness's own solution there, and works as widely as can be found. A
    /// number that stands on or next to a border in the witness stays there as the border moves.
    pub fn generalised(&mut self, witness: &[Value], mut values: Vec<Term>) -> Case {
        let terms = self.solver.terms();
        let all = Vec::from_iter(0..self.goal.len());
        let mut unmet = self.unmet(&values);
        for place in (0..2).flat_map(|_| 0..self.unknowns.len()) {
            let wanted = values[place];
            let borders = self.borders(&values, place, &all).into_iter();
            let is_movable = |border: &Term| {
                terms.as_constant(wanted).is_some() && terms.as_constant(*border).is_none()
            };
            let candidates = borders.filter(is_movable).filter_map(|border| {
                let there = terms.constant(terms.evaluate(border, witness));
                if terms.sort(border) == Sort::String {
                    return (there == wanted).then_some((RBig::ZERO, border));
                }
                let offset = terms.subtract(wanted, there);
                Some((terms.as_constant(offset)?.as_rational()?.abs(), terms.add(border, offset)))
            });
            let mut candidates: Vec<_> = candidates.collect();
            candidates.sort_by(|a, b| a.0.cmp(&b.0));
            for (distance, candidate) in candidates {
                if distance > RBig::ONE && unmet.is_empty() {
                    break;
                }
                let old = std::mem::replace(&mut values[place], candidate);
                match self.unmet(&values) {
                    left if left.len() < unmet.len()
                        || left == unmet && old == wanted && distance <= RBig::ONE =>
                    {
                        unmet = left
                    }
                    _ => values[place] = old,
                }
            }
        }
        self.case(values)
    }

    /// The first case, then others for where it does not work. Says whether some case always does.
    pub fn completed(&mut self, first: Case) -> (Vec<Case>, bool) {
        let terms = self.solver.terms();
        let unmet = self.unmet(&first.values);
        let mut options = Vec::new();
        for place in 0..self.unknowns.len() {
            let ranked = self.options(&first.values, place, &unmet).into_iter().enumerate();
            options.extend(ranked.map(|(rank, option)| (rank, place, option)));
        }
        options.sort_by_key(|(rank, ..)| *rank);
        let mut left = terms.not(first.works);
        let mut cases = vec![first];
        for (_, place, option) in options {
            if cases.len() >= MOST_CASES
                || self.solver.is_spent()
                || !self.solver.is_possible(self.path, left)
            {
                break;
            }
            let mut values = cases[0].values.clone();
            values[place] = option;
            let case = self.case(values);
            if self.solver.is_possible(self.path, terms.and(left, case.works)) {
                left = terms.and_not(left, case.works);
                cases.push(case);
            }
        }
        let is_complete = !self.solver.is_possible(self.path, left);
        cases.truncate(if is_complete { MOST_CASES } else { PARTIAL_CASES });
        (cases, is_complete)
    }

    fn case(&mut self, values: Vec<Term>) -> Case {
        let unmet = self.unmet(&values);
        let goal = self.given(&values, None);
        Case { values, works: self.solver.terms().all(unmet.into_iter().map(|at| goal[at])) }
    }

    /// The goal with the values put in, but for one.
    fn given(&self, values: &[Term], except: Option<usize>) -> Vec<Term> {
        let pairs = self.unknowns.iter().copied().zip(values.iter().copied()).enumerate();
        let mut done: FxHashMap<_, _> =
            pairs.filter(|(place, _)| Some(*place) != except).map(|(_, pair)| pair).collect();
        self.goal.iter().map(|each| self.solver.terms().substitute(*each, &mut done)).collect()
    }

    /// The places of the conjuncts that may fail.
    fn unmet(&mut self, values: &[Term]) -> Vec<usize> {
        let terms = self.solver.terms();
        let goal = self.given(values, None);
        (0..goal.len())
            .filter(|at| self.solver.is_possible(self.path, terms.not(goal[*at])))
            .collect()
    }

    fn borders(&self, values: &[Term], place: usize, unmet: &[usize]) -> Vec<Term> {
        let goal = self.given(values, Some(place));
        let unmet: Vec<_> = unmet.iter().map(|at| goal[*at]).collect();
        let (borders, _) = eliminate::borders(self.solver.terms(), &unmet, self.unknowns[place]);
        let usable = borders.into_iter().filter(|border| (self.may_use)(place, *border));
        usable.take(BORDERS_TRIED).collect()
    }

    /// Other values for one unknown, the likeliest first.
    fn options(&self, values: &[Term], place: usize, unmet: &[usize]) -> Vec<Term> {
        let terms = self.solver.terms();
        let current = values[place];
        if !unmet.iter().any(|at| terms.mentions(self.goal[*at], self.unknowns[place])) {
            return Vec::new();
        }
        let moved = |term: Term, by: i32| match terms.sort(term) {
            Sort::Boolean => terms.not(term),
            Sort::Integer | Sort::Real => terms.add(term, terms.integer(by)),
            Sort::String => terms.apply(&Operator::Concat, &[term, terms.string(&by.to_string())]),
        };
        let borders = self.borders(values, place, unmet);
        let beside = borders.iter().flat_map(|border| [moved(*border, 1), moved(*border, -1)]);
        let start = terms.constant(terms.evaluate(current, &self.path.witness));
        let near = (1..=NEAR_VALUES).flat_map(|by| [moved(start, by), moved(start, -by)]);

        // A code or a token keeps its form if only its last character changes.
        let text = terms.as_constant(start).and_then(Value::as_str);
        let stem = text.and_then(|text| Some(&text[..text.char_indices().last()?.0]));
        let respelt = stem.into_iter().flat_map(|stem| {
            "0123abcdABCD".chars().map(move |last| terms.string(&format!("{stem}{last}")))
        });
        let all = borders.iter().copied().chain(respelt).chain(near).chain(beside);
        indexmap::IndexSet::<Term>::from_iter(all).into_iter().collect()
    }
}
