//! Bounded model checking: asks the solver about all sequences of one length at once, from the shortest up.
//!
//! In each step every operation runs, under the condition that it is the one that is called.

use super::Question;
use crate::reach::formulas::open_call;
use mbtgen_core::budget::Phase;
use mbtgen_core::interpret;
use mbtgen_core::model::{Model, Value};
use mbtgen_core::options::Options;
use mbtgen_smt::picker::concrete;
use mbtgen_smt::solver::{Answer, Path, Solver};
use mbtgen_smt::symbolic::{Algebra, Call, Chooser, Executor, Reach, Stop, Stopped, World};
use mbtgen_smt::term::{Sort, Term, Terms};

/// All the questions together may take so many times the effort of one.
const ALLOWANCE: u64 = 4;
const MOST_TERMS: usize = 100_000;

struct Unroller<'a> {
    model: &'a Model,
    options: Options<'a>,
    terms: &'a Terms,
    solver: Solver<'a>,
    path: Path,
    world: World,
    /// For each step: the number of its operation, and a call of each operation.
    steps: Vec<(Term, Vec<Call>)>,
    /// What lies past a bound, in the step at hand.
    excluded: Vec<Term>,
    is_bounded: bool,
}

pub fn all_sequences(model: &Model, options: Options, depth: usize, questions: &mut [Question]) {
    let terms = &Terms::default();
    let world = World::known(&model.initial);
    let solver = Solver::thrifty(terms, options.effort, ALLOWANCE * u64::from(options.effort))
        .at_most(options.budget.share(100).effort())
        .charged_to(options.budget, Phase::BoundedModelChecking);
    let mut unroller = Unroller {
        model,
        options,
        terms,
        solver,
        path: Path::default(),
        world,
        steps: Vec::new(),
        excluded: Vec::new(),
        is_bounded: false,
    };
    let mut is_followed = vec![true; questions.len()];
    for length in 1..=depth {
        let is_wanted = |(question, is_followed): (&Question, &bool)| {
            *is_followed
                && question.wants(length.max(question.finding.depth + 1))
                && question.finding.depth < depth
        };
        if model.operations.is_empty() || !questions.iter().zip(&is_followed).any(is_wanted) {
            return;
        }
        let Some(faults) = unroller.step() else { return };
        for (question, is_followed) in questions.iter_mut().zip(&mut is_followed) {
            if *is_followed && question.wants(length) && question.finding.depth < length {
                *is_followed = unroller.ask(question, faults).is_some();
            }
        }
        if unroller.require(terms.not(faults)).is_none() {
            return;
        }
    }
}

impl Unroller<'_> {
    /// Adds a step that is accepted or a fault, and gives the condition for the fault.
    fn step(&mut self) -> Option<Term> {
        let (model, terms, bounds) = (self.model, self.terms, self.options.bounds);
        let range = Some((0.into(), (model.operations.len() - 1).into()));
        let number = self.path.new_variable(terms, Sort::Integer, range);
        let (mut calls, mut demands, mut faults) = (Vec::new(), Vec::new(), Vec::new());
        for id in model.operation_ids() {
            let (call, inputs) = open_call(model, terms, id, bounds.collection, &mut self.path);
            let is_called = terms.equal(number, terms.integer(id.0));
            let before = self.world.clone();
            self.excluded
                .extend(inputs.iter().map(|input| terms.and_not(is_called, input.is_within_bound)));
            let mut executor = Executor::new(model, terms, bounds, &before, self);
            executor.most_terms = MOST_TERMS;
            executor.probing.doubt = Some(Term::FALSE);
            executor.merges_rounds = true;
            let merged = executor.merged_step_where(is_called, &call).ok()?;
            let fault = merged.shows_a_fault(terms, &model[id], terms.any(executor.faults));
            let doubt = executor.probing.doubt?;
            self.world = executor.world;
            self.excluded.push(terms.and(is_called, doubt));
            let is_taken =
                [merged.is_admitted, merged.is_assumed, merged.is_accepted, merged.is_kept];
            let is_taken = terms.all(is_taken);
            let is_legal = terms
                .all(inputs.iter().map(|input| input.demands).chain([terms.or(is_taken, fault)]));
            demands.push(terms.or(terms.not(is_called), is_legal));
            faults.push(terms.and(is_called, fault));
            calls.push(call);
        }
        self.steps.push((number, calls));
        self.require(terms.all(demands))?;
        let excluded = terms.any(std::mem::take(&mut self.excluded));
        self.is_bounded = self.is_bounded || self.solver.is_possible(&self.path, excluded);
        self.require(terms.not(excluded))?;
        Some(terms.any(faults))
    }

    fn require(&mut self, condition: Term) -> Option<()> {
        matches!(self.solver.assume(&mut self.path, condition), Answer::Yes(_)).then_some(())
    }

    /// Gives `None` unless the question is answered for this length.
    fn ask(&mut self, question: &mut Question, faults: Term) -> Option<()> {
        let model = self.model;
        let terms = self.terms;
        let world = self.world.clone();
        let wish = match &question.is_broken {
            None => faults,
            Some(is_broken) => {
                let mut executor = Executor::new(model, terms, self.options.bounds, &world, self);
                let (value, doubt) = executor.formula(is_broken, Vec::new()).ok()?;
                self.excluded.clear();
                terms.and_not(terms.or(Algebra::new(terms).truth(&value).holds, doubt), faults)
            }
        };
        let mut path = self.path.clone();
        match self.solver.assume(&mut path, wish) {
            Answer::No => {
                question.finding.depth = self.steps.len();
                question.finding.is_bounded = self.is_bounded;
                Some(())
            }
            Answer::Yes(_) => question.offer(model, &self.calls(&path.witness)?).then_some(()),
            Answer::Unknown => None,
        }
    }

    fn calls(&self, witness: &[Value]) -> Option<Vec<interpret::Call>> {
        let call = |(number, calls): &(Term, Vec<Call>)| {
            let number =
                usize::try_from(self.terms.evaluate(*number, witness).as_integer()?).ok()?;
            Some(concrete(calls.get(number)?, self.terms, witness))
        };
        self.steps.iter().map(call).collect()
    }
}

impl Chooser for Unroller<'_> {
    fn choose(&mut self, _: &[(Term, Term)]) -> Stopped<usize> {
        Err(Stop::DeadEnd)
    }

    fn reach(&mut self, condition: Term) -> Reach {
        if self.solver.is_possible(&self.path, condition) { Reach::Maybe } else { Reach::Never }
    }

    fn exclude(&mut self, condition: Term) {
        self.excluded.push(condition);
    }
}
