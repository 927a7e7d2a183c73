//! Answers whether a condition can hold on a path: yes with a witness, no, or unknown.
//!
//! Z3 is the last resort. Before it come the path's own witness, the answers to earlier questions
//! about the facts that share a variable with this one, and a few guesses. Every witness is
//! checked by evaluation, so a "yes" does not rest on the encoding.

mod alphabet;
mod context;
mod encode;
mod engine;
mod guess;
mod products;
mod session;
mod spellings;
mod strings;
mod tabulate;

use std::rc::Rc;

use dashu_int::IBig;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::term::{Operator, Sort, Term, Terms, Variable};
pub use context::{KeptContext, in_new_context};
use engine::Engine;
use mbtgen_core::budget::{Budget, Phase, WORK_PER_EFFORT};
use mbtgen_core::model::Value;
pub use spellings::{plain_characters, spellings};
pub use strings::long_formats;
pub use z3::full_version as version;

const OVERDRAFT: u64 = 200;
/// The effort of a question that has another way out if it is left unanswered.
const HURRIED_EFFORT: u32 = 30;
/// A question takes in only some of the terms that its step has made.
const TERMS_PER_PART: usize = 7;
/// A thrifty solver passes over a question with more parts than this, for each unit of its effort.
const PARTS_PER_EFFORT: usize = 15;

/// Facts about some variables, with values that meet them all.
#[derive(Clone, Default)]
pub struct Path {
    pub facts: Vec<Term>,
    pub witness: Vec<Value>,
}

#[derive(Clone)]
pub enum Answer {
    /// The variables to change in the path's witness, by ordinal.
    Yes(Rc<[(usize, Value)]>),
    No,
    Unknown,
}

pub struct Solver<'t> {
    terms: &'t Terms,
    engine: Engine<'t>,
    /// It has little effort. While the solver is hurried, it changes places with the other.
    spare_engine: Engine<'t>,
    is_hurried: bool,
    answers: FxHashMap<Vec<Term>, Answer>,
    /// What all its questions together may cost, and the most parts of one.
    thrift: Option<(u64, usize)>,
    failures: usize,
    /// No allowance takes it past this.
    ceiling: u64,
    /// The work on the terms that was not its own.
    others_work: u64,
    paused_at: Option<u64>,
    /// Where its effort is booked, and how much has been.
    account: Option<(&'t Budget, Phase)>,
    booked: u64,
}

impl Drop for Solver<'_> {
    fn drop(&mut self) {
        self.book();
    }
}

impl Path {
    pub fn new_variable(&mut self, terms: &Terms, sort: Sort, range: Option<(IBig, IBig)>) -> Term {
        let ordinal = self.witness.len();
        self.witness.push(match (sort, &range) {
            (Sort::Boolean, _) => Value::Boolean(false),
            (Sort::String, _) => Value::string(format!("s{ordinal}")),
            (_, Some((low, high))) => Value::Integer(IBig::ONE.clamp(low.clone(), high.clone())),
            (_, None) => Value::integer(1),
        });
        terms.variable(Variable { ordinal, sort, range })
    }

    /// The witness must meet the fact.
    pub fn add(&mut self, terms: &Terms, fact: Term) {
        for conjunct in terms.conjuncts(&fact) {
            if *conjunct != Term::TRUE && !self.facts.contains(conjunct) {
                self.facts.push(*conjunct);
            }
        }
    }

    pub fn adopt(&mut self, changes: &[(usize, Value)]) {
        for (ordinal, value) in changes {
            self.witness[*ordinal] = value.clone();
        }
    }

    /// Fixes a variable at its value in the witness, and takes it out of the facts.
    pub fn pin(&mut self, terms: &Terms, variable: Term) {
        let value = terms.constant(terms.evaluate(variable, &self.witness));
        if self.facts.iter().any(|fact| terms.mentions(*fact, variable)) {
            terms.replace(&mut self.facts, variable, value);
            let parts = self.facts.iter().flat_map(|fact| terms.conjuncts(fact));
            self.facts = parts.copied().filter(|fact| *fact != Term::TRUE).collect();
        }
    }

    /// The facts that share a variable with the term, directly or through one another.
    pub fn facts_about(&self, terms: &Terms, term: Term) -> Vec<Term> {
        let mut reached: FxHashSet<Term> = terms.variables(term).iter().copied().collect();
        let mut is_taken = vec![false; self.facts.len()];
        loop {
            let known = reached.len();
            for (fact, is_taken) in self.facts.iter().zip(&mut is_taken).rev() {
                let variables = terms.variables(*fact);
                if !*is_taken && variables.iter().any(|each| reached.contains(each)) {
                    *is_taken = true;
                    reached.extend(variables);
                }
            }
            if reached.len() == known {
                let facts = self.facts.iter().zip(is_taken);
                return facts.filter(|(_, is_taken)| *is_taken).map(|(fact, _)| *fact).collect();
            }
        }
    }
}

impl<'t> Solver<'t> {
    /// The effort bounds each question to Z3, in thousands of its own units of work.
    pub fn new(terms: &'t Terms, effort: u32) -> Self {
        let mut spare_engine = Engine::new(terms, effort.min(HURRIED_EFFORT));
        (spare_engine.is_thrifty, spare_engine.skips_strings) = (true, true);
        spare_engine.counts_work = true;
        Self {
            terms,
            engine: Engine::new(terms, effort),
            spare_engine,
            is_hurried: false,
            answers: FxHashMap::default(),
            thrift: None,
            failures: 0,
            ceiling: u64::MAX,
            others_work: terms.work(),
            booked: 0,
            paused_at: None,
            account: None,
        }
    }

    /// For many questions of which few need an answer. It gives up early on each, and on all once
    /// the allowance is spent, which is in the units of the effort.
    pub fn thrifty(terms: &'t Terms, effort: u32, allowance: u64) -> Self {
        let mut solver = Self::new(terms, effort);
        solver.thrift = Some((allowance, PARTS_PER_EFFORT * effort as usize));
        solver.engine.is_thrifty = true;
        solver.engine.counts_work = true;
        solver
    }

    pub fn charged_to(mut self, budget: &'t Budget, phase: Phase) -> Self {
        self.account = Some((budget, phase));
        self.engine.counts_work = true;
        self
    }

    pub fn at_most(mut self, effort: u64) -> Self {
        self.ceiling = effort;
        self
    }

    /// Books what it has spent so far.
    pub fn book(&mut self) {
        if let Some((budget, phase)) = self.account {
            let spent = self.spent();
            budget.charge_effort(phase, spent - std::mem::replace(&mut self.booked, spent));
        }
    }

    /// Two solvers may take turns on the same terms. Each pays only for its own turns.
    pub fn pause(&mut self) {
        self.book();
        self.paused_at.get_or_insert(self.terms.work());
    }

    pub fn resume(&mut self) {
        self.others_work += self.paused_at.take().map_or(0, |then| self.terms.work() - then);
    }

    /// For questions that are asked only in the hope of something better. Each gets little effort.
    pub fn hurried<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let was_hurried = self.set_hurried(true);
        let outcome = work(self);
        self.set_hurried(was_hurried);
        outcome
    }

    fn set_hurried(&mut self, is_hurried: bool) -> bool {
        if is_hurried != self.is_hurried {
            std::mem::swap(&mut self.engine, &mut self.spare_engine);
        }
        std::mem::replace(&mut self.is_hurried, is_hurried)
    }

    /// What was given up in a hurry may yet be answered.
    fn remember(&mut self, question: Vec<Term>, answer: &Answer) {
        if !(self.is_hurried && matches!(answer, Answer::Unknown)) {
            self.answers.insert(question, answer.clone());
        }
    }

    /// Without that theory it knows of strings only which are equal, and what their known values give.
    pub fn use_string_theory(&mut self, uses: bool) {
        self.engine.skips_strings = !uses;
    }

    pub fn terms(&self) -> &'t Terms {
        self.terms
    }

    /// The most terms that one step should make for this solver.
    pub fn most_terms(&self) -> Option<usize> {
        self.thrift.map(|(_, parts)| parts.saturating_mul(TERMS_PER_PART))
    }

    pub fn allow_more(&mut self, more: u64) {
        if let Some((allowance, _)) = &mut self.thrift {
            *allowance += more;
        }
    }

    /// Like `allow_more`, but what it has overdrawn is forgiven.
    pub fn allow_at_least(&mut self, more: u64) {
        let spent = self.spent();
        if let Some((allowance, _)) = &mut self.thrift {
            *allowance = spent.max(*allowance) + more;
        }
    }

    pub fn is_spent(&self) -> bool {
        self.thrift.is_some_and(|(allowance, _)| self.has_spent(allowance))
    }

    /// Guesses go on for a while after Z3 has had its allowance, since they are cheap. This ends them too.
    pub fn is_overdrawn(&self) -> bool {
        self.thrift
            .is_some_and(|(allowance, _)| self.has_spent(allowance.saturating_add(OVERDRAFT)))
    }

    fn has_spent(&self, allowance: u64) -> bool {
        self.spent() >= allowance.min(self.ceiling)
    }

    /// Building terms counts, as well as Z3's own work.
    pub fn spent(&self) -> u64 {
        let work = self.paused_at.unwrap_or(self.terms.work()) - self.others_work;
        self.engine.spent() + self.spare_engine.spent() + work / WORK_PER_EFFORT
    }

    /// How often its answer has been "unknown".
    pub fn failures(&self) -> usize {
        self.failures
    }

    /// Adds the condition to the path, if it is known to be possible there.
    pub fn assume(&mut self, path: &mut Path, condition: Term) -> Answer {
        let answer = self.ask(path, condition);
        if let Answer::Yes(changes) = &answer {
            path.adopt(changes);
            path.add(self.terms, condition);
        }
        answer
    }

    /// Unknown counts as possible.
    pub fn is_possible(&mut self, path: &Path, condition: Term) -> bool {
        !matches!(self.ask(path, condition), Answer::No)
    }

    pub fn ask(&mut self, path: &Path, condition: Term) -> Answer {
        let terms = self.terms;
        if condition == Term::FALSE {
            return Answer::No;
        }
        if terms.all_hold(&[condition], &path.witness) {
            return Answer::Yes(Rc::default());
        }
        if terms.conjuncts(&condition).iter().any(|each| path.facts.contains(&terms.not(*each))) {
            return Answer::No;
        }
        if self.is_overdrawn() {
            self.failures += 1;
            return Answer::Unknown;
        }
        terms.charge(2 * path.facts.len());
        let mut question = path.facts_about(terms, condition);
        question.push(condition);
        if let Some(answer) = self.answers.get(&question) {
            return answer.clone();
        }
        let parts = self.thrift.map_or(0, |_| terms.parts(&question).len());
        let is_too_large = self.thrift.is_some_and(|(_, most)| parts > most);
        let answer =
            if is_too_large { Answer::Unknown } else { self.work_out(&question, &path.witness) };
        self.failures += usize::from(matches!(answer, Answer::Unknown));
        self.remember(question, &answer);
        answer
    }

    /// Nothing is folded or guessed first, so the answer shows how the facts are encoded.
    #[cfg(test)]
    pub fn ask_z3_alone(&mut self, facts: &[Term]) -> Answer {
        self.engine.check(facts)
    }

    /// The witness meets all of the question but its last term.
    fn work_out(&mut self, question: &[Term], witness: &[Value]) -> Answer {
        let terms = self.terms;
        let mut variables: Vec<Term> =
            question.iter().flat_map(|each| terms.variables(*each)).copied().collect();
        variables.sort_unstable();
        variables.dedup();
        let mut trial = witness.to_vec();
        if !guess::repair(terms, question, &mut trial) {
            let Some(open) = without_pins(terms, question, &mut trial) else { return Answer::No };
            match self.solve(&open, &mut trial) {
                Answer::Yes(_) if terms.all_hold(question, &trial) => {}
                Answer::No => return Answer::No,
                Answer::Yes(_) | Answer::Unknown => return Answer::Unknown,
            }
        }
        let ordinals =
            variables.iter().filter_map(|each| terms.as_variable(*each)).map(|each| each.ordinal);
        Answer::Yes(ordinals.map(|ordinal| (ordinal, trial[ordinal].clone())).collect())
    }

    fn solve(&mut self, facts: &[Term], trial: &mut [Value]) -> Answer {
        let terms = self.terms;
        if terms.all_hold(facts, trial) {
            return Answer::Yes(Rc::default());
        }
        let mut answer =
            self.answers.get(facts).cloned().unwrap_or_else(|| self.check(facts, trial));
        if let Answer::Yes(values) = &answer {
            values.iter().for_each(|(ordinal, value)| trial[*ordinal] = value.clone());
            // `ask` trusts what is kept, and Z3 makes up a value for what it does not know.
            if !terms.all_hold(facts, trial) {
                answer = Answer::Unknown;
            }
        }
        self.remember(facts.to_vec(), &answer);
        answer
    }

    /// Most questions leave the strings that are spelt out as they are, and need no string theory.
    fn check_with_spellings_kept(&mut self, facts: &[Term], witness: &[Value]) -> Option<Answer> {
        let terms = self.terms;
        let spelt = terms.parts(facts).into_iter().filter(|part| terms.is_string_operation(*part));
        let kept = spelt
            .flat_map(|part| terms.variables(part))
            .filter_map(|each| Some((*each, terms.as_variable(*each)?.ordinal)));
        let kept: indexmap::IndexMap<_, _> = kept.collect();
        let mut values =
            kept.iter().map(|(each, at)| (*each, terms.constant(witness[*at].clone()))).collect();
        let rest = terms.all(facts.iter().map(|fact| terms.substitute(*fact, &mut values)));
        if rest == Term::FALSE {
            return None;
        }
        let Answer::Yes(found) = self.engine.check(terms.conjuncts(&rest)) else { return None };
        // A variable that has dropped out keeps its value too, since the answer is used again.
        let variables = facts.iter().flat_map(|fact| terms.variables(*fact));
        let all = variables.filter_map(|each| terms.as_variable(*each));
        let unchanged = all.map(|each| (each.ordinal, witness[each.ordinal].clone()));
        Some(Answer::Yes(unchanged.chain(found.iter().cloned()).collect()))
    }

    fn check(&mut self, facts: &[Term], witness: &[Value]) -> Answer {
        let terms = self.terms;
        if self.is_spent() {
            return Answer::Unknown;
        }
        if !facts.iter().any(|fact| terms.reads_strings(*fact)) {
            return match products::has_products(terms, facts) {
                true => self.check_with_products(facts, witness),
                false => self.engine.check(facts),
            };
        }
        if let Some(answer) = self.check_with_spellings_kept(facts, witness) {
            return answer;
        }
        let tabulated = tabulate::without_small_languages(terms, facts, witness);
        if tabulated.contains(&Term::FALSE) { Answer::No } else { self.engine.check(&tabulated) }
    }
}

/// Substitutes the variables that some fact fixes. There is nothing if that refutes a fact.
fn without_pins(terms: &Terms, question: &[Term], trial: &mut [Value]) -> Option<Vec<Term>> {
    let mut facts = question.to_vec();
    loop {
        let parts = facts.iter().flat_map(|fact| terms.conjuncts(fact));
        facts = parts.copied().filter(|fact| *fact != Term::TRUE).collect();
        if facts.contains(&Term::FALSE) {
            return None;
        }
        let pin = facts.iter().find_map(|fact| {
            let denied =
                terms.operands_of(*fact, &Operator::Not).map(|inner| (inner[0], Term::FALSE));
            let (subject, value) = terms.as_pin(*fact).or(denied).unwrap_or((*fact, Term::TRUE));
            Some((terms.as_variable(subject)?, subject, value))
        });
        let Some((variable, subject, value)) = pin else { return Some(facts) };
        let known = terms.as_constant(value).filter(|known| variable.admits(known))?;
        trial[variable.ordinal] = known.clone();
        terms.replace(&mut facts, subject, value);
    }
}

impl Variable {
    fn admits(&self, value: &Value) -> bool {
        match (self.sort, value) {
            (Sort::Integer, Value::Integer(value)) => {
                self.range.as_ref().is_none_or(|(low, high)| low <= value && value <= high)
            }
            (Sort::Real, Value::Integer(_) | Value::Fraction(_))
            | (Sort::Boolean, Value::Boolean(_))
            | (Sort::String, Value::String(_)) => true,
            _ => false,
        }
    }
}
