//! Puts questions to Z3.

use z3::{Params, SatResult};

use super::Answer;
use super::encode::Encoder;
use crate::term::{Term, Terms};

/// Z3 counts its work, which repeats exactly. The clock only stops what it forgets to count.
const BACKSTOP_MILLISECONDS_PER_EFFORT: u32 = 20;

pub struct Engine<'t> {
    terms: &'t Terms,
    effort: u32,
    plain: Encoder<'t>,
    textual: Encoder<'t>,
    /// Made on first use. Each of the facts is asserted in a scope of its own.
    incremental: Option<z3::Solver>,
    asserted: Vec<Term>,
}

impl<'t> Engine<'t> {
    pub fn new(terms: &'t Terms, effort: u32) -> Self {
        let (plain, textual) = (Encoder::new(terms, true), Encoder::new(terms, false));
        Self { terms, effort, plain, textual, incremental: None, asserted: Vec::new() }
    }

    pub fn check(&mut self, facts: &[Term]) -> Answer {
        let reads_strings = facts.iter().any(|fact| self.terms.reads_strings(*fact));
        // What is read from strings is unknown to the quick solver, so only its "no" stands then.
        let quick = self
            .check_incrementally(facts)
            .filter(|answer| !reads_strings || matches!(answer, Answer::No));
        quick.or_else(|| self.check_afresh(facts, reads_strings)).unwrap_or(Answer::Unknown)
    }

    fn check_incrementally(&mut self, facts: &[Term]) -> Option<Answer> {
        let solver = self.incremental.take().unwrap_or_else(|| self.new_solver());
        let mut asserted = std::mem::take(&mut self.asserted);
        let shared = asserted.iter().zip(facts).take_while(|(old, new)| old == new).count();
        solver.pop((asserted.len() - shared) as u32);
        asserted.truncate(shared);
        for fact in &facts[shared..] {
            solver.push();
            assert_fact(self.terms, &mut self.plain, &solver, *fact, &asserted)?;
            asserted.push(*fact);
        }
        // A solver that gave up is dropped, so that what it piled up slows no later question.
        let answer = answer(self.terms, &mut self.plain, &solver, facts)?;
        (self.incremental, self.asserted) = (Some(solver), asserted);
        Some(answer)
    }

    /// Without scopes, Z3 picks its tactics by the formula.
    fn check_afresh(&mut self, facts: &[Term], reads_strings: bool) -> Option<Answer> {
        let solver = self.new_solver();
        let encoder = if reads_strings { &mut self.textual } else { &mut self.plain };
        for (index, fact) in facts.iter().enumerate() {
            assert_fact(self.terms, encoder, &solver, *fact, &facts[..index])?;
        }
        answer(self.terms, encoder, &solver, facts)
    }

    fn new_solver(&self) -> z3::Solver {
        let mut params = Params::new();
        params.set_u32("rlimit", self.effort.saturating_mul(1000));
        params.set_u32(
            "timeout",
            self.effort.saturating_mul(BACKSTOP_MILLISECONDS_PER_EFFORT).max(5000),
        );
        // The newer arithmetic solver ignores `rlimit` on nonlinear questions in Z3 4.8.
        params.set_u32("smt.arith.solver", 2);
        // Z3 would take Ctrl-C as "give up on this question", and the run would go on.
        params.set_bool("ctrl_c", false);
        let solver = z3::Solver::new();
        solver.set_params(&params);
        solver
    }
}

fn assert_fact(
    terms: &Terms,
    encoder: &mut Encoder<'_>,
    solver: &z3::Solver,
    fact: Term,
    earlier: &[Term],
) -> Option<()> {
    for variable in terms.variables(fact) {
        if terms.as_variable(*variable)?.range.is_some()
            && !earlier.iter().any(|each| terms.mentions(*each, *variable))
        {
            solver.assert(encoder.range(*variable)?.as_bool()?);
        }
    }
    solver.assert(encoder.encode(fact)?.as_bool()?);
    Some(())
}

fn answer(
    terms: &Terms,
    encoder: &mut Encoder<'_>,
    solver: &z3::Solver,
    facts: &[Term],
) -> Option<Answer> {
    let model = match solver.check() {
        SatResult::Unsat => return Some(Answer::No),
        SatResult::Unknown => return None,
        SatResult::Sat => solver.get_model()?,
    };
    let mut variables: Vec<Term> =
        facts.iter().flat_map(|fact| terms.variables(*fact)).copied().collect();
    variables.sort_unstable();
    variables.dedup();
    let values = variables.into_iter().map(|term| {
        let (variable, value) =
            (terms.as_variable(term)?, model.eval(&encoder.encode(term)?, true)?);
        Some((variable.ordinal, encoder.decode(&value, variable.sort)?))
    });
    values.collect::<Option<_>>().map(Answer::Yes)
}
