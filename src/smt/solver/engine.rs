//! Puts questions to Z3.

use super::Answer;
use super::alphabet::Alphabet;
use super::encode::Encoder;
use super::session::Session;
use super::strings;
use crate::term::{Term, Terms};
use mbtgen_core::model::Value;

/// In units of effort: what it takes to set up Z3's tactics, and to put any question.
const TACTICS_COST: u64 = 20;
const QUESTION_COST: u64 = 1;
/// Z3 takes so many times as long over a unit of work on strings.
const STRING_COST: u64 = 3;
/// So many times the quick solver is asked what the strings are to be like.
const SKETCHES: usize = 4;

pub struct Engine<'t> {
    terms: &'t Terms,
    effort: u32,
    plain: Encoder<'t>,
    /// Made on first use. Each of the facts is asserted in a scope of its own.
    incremental: Option<Session>,
    asserted: Vec<Term>,
    /// It does not ask again, with tactics, what the quick solver gave up on.
    pub is_thrifty: bool,
    /// It never turns to the theory of strings.
    pub skips_strings: bool,
    /// Asking Z3 for its count takes time, so it is done only where the count is used.
    pub counts_work: bool,
    /// By Z3's own count, with what that leaves out.
    spent: u64,
}

impl<'t> Engine<'t> {
    pub fn new(terms: &'t Terms, effort: u32) -> Self {
        Self {
            terms,
            effort,
            plain: Encoder::new(terms, None),
            incremental: None,
            asserted: Vec::new(),
            skips_strings: false,
            is_thrifty: false,
            counts_work: false,
            spent: 0,
        }
    }

    pub fn spent(&self) -> u64 {
        self.spent
    }

    fn work(&self, solver: &Session) -> u64 {
        if self.counts_work { solver.work() } else { 0 }
    }

    pub fn check(&mut self, facts: &[Term]) -> Answer {
        if facts.iter().any(|fact| self.terms.reads_strings(*fact)) {
            return self.check_with_strings(facts);
        }
        match self.check_incrementally(facts, &[]) {
            Some((answer, _)) => answer,
            None if self.is_thrifty => Answer::Unknown,
            None => self.check_afresh(facts, false).unwrap_or(Answer::Unknown),
        }
    }

    /// The quick solver knows little of strings, so its "no" stands, and its "yes" only says what they
    /// are to be like. Z3's theory of strings comes last, since it is slow and counts its work badly.
    fn check_with_strings(&mut self, facts: &[Term]) -> Answer {
        let terms = self.terms;
        let readings = strings::readings(terms, facts);
        let mut sketch = [facts, &[strings::lemmas(terms, facts)]].concat();
        // Short strings are sought first. A sketch that cannot be spelt is ruled out for the next round.
        for round in 0..SKETCHES {
            let wish = if round == 0 { strings::are_short(terms, &readings) } else { Term::TRUE };
            sketch.push(wish);
            let outcome = self.check_incrementally(&sketch, &readings);
            sketch.pop();
            match outcome {
                Some((Answer::No, _)) if wish == Term::TRUE && sketch.len() == facts.len() + 1 => {
                    return Answer::No;
                }
                Some((Answer::No, _)) if round == 0 => {}
                Some((Answer::Yes(values), read)) => {
                    match strings::spelt(terms, facts, &values, (&readings, &read)) {
                        Ok(values) => return Answer::Yes(values.into()),
                        Err(Some(other)) => sketch.push(other),
                        Err(None) => break,
                    }
                }
                None if self.is_thrifty => return Answer::Unknown,
                _ => break,
            }
        }
        if self.skips_strings || strings::are_past_the_theory(terms, facts, self.is_thrifty) {
            return Answer::Unknown;
        }
        self.check_afresh(facts, true).unwrap_or(Answer::Unknown)
    }

    /// With a "yes" come the values of the terms that are to be read.
    fn check_incrementally(
        &mut self,
        facts: &[Term],
        read: &[Term],
    ) -> Option<(Answer, Vec<Value>)> {
        let mut solver = self.incremental.take().or_else(|| Session::new(false, self.effort))?;
        let mut asserted = std::mem::take(&mut self.asserted);
        let before = self.work(&solver);
        let shared = asserted.iter().zip(facts).take_while(|(old, new)| old == new).count();
        solver.pop(asserted.len() - shared);
        asserted.truncate(shared);
        for fact in &facts[shared..] {
            solver.push();
            assert_fact(self.terms, &mut self.plain, &mut solver, *fact, &asserted)?;
            asserted.push(*fact);
        }
        // A solver that gave up is dropped, so that what it piled up slows no later question.
        let answer = answer(self.terms, &mut self.plain, &mut solver, facts);
        self.spent += QUESTION_COST + self.work(&solver).saturating_sub(before);
        let mut values = Vec::new();
        if let Some(Answer::Yes(_)) = answer {
            for term in read {
                let value = solver.value(&self.plain.encode(*term)?)?;
                values.push(self.plain.decode(&value, self.terms.sort(*term))?);
            }
        }
        if answer.is_some() {
            self.incremental = Some(solver);
            self.asserted = asserted;
        }
        Some((answer?, values))
    }

    fn check_afresh(&mut self, facts: &[Term], reads_strings: bool) -> Option<Answer> {
        let mut solver = Session::new(true, self.effort)?;
        let before = self.work(&solver);
        let encoder = if reads_strings {
            &mut Encoder::new(self.terms, Some(Alphabet::of(self.terms, facts)?))
        } else {
            &mut self.plain
        };
        for (index, fact) in facts.iter().enumerate() {
            assert_fact(self.terms, encoder, &mut solver, *fact, &facts[..index])?;
        }
        let answer = answer(self.terms, encoder, &mut solver, facts);
        self.spent += TACTICS_COST + STRING_COST * self.work(&solver).saturating_sub(before);
        answer
    }
}

fn assert_fact(
    terms: &Terms,
    encoder: &mut Encoder<'_>,
    solver: &mut Session,
    fact: Term,
    earlier: &[Term],
) -> Option<()> {
    for variable in terms.variables(fact) {
        if terms.as_variable(*variable)?.range.is_some()
            && !earlier.iter().any(|each| terms.mentions(*each, *variable))
        {
            solver.assert(&encoder.range(*variable)?);
        }
    }
    solver.assert(&encoder.encode(fact).filter(|fact| fact.as_bool().is_some())?);
    Some(())
}

fn answer(
    terms: &Terms,
    encoder: &mut Encoder<'_>,
    solver: &mut Session,
    facts: &[Term],
) -> Option<Answer> {
    if !solver.check()? {
        return Some(Answer::No);
    }
    let mut variables: Vec<Term> =
        facts.iter().flat_map(|fact| terms.variables(*fact)).copied().collect();
    variables.sort_unstable();
    variables.dedup();
    let values = variables.into_iter().map(|term| {
        let variable = terms.as_variable(term)?;
        let value = solver.value(&encoder.encode(term)?)?;
        Some((variable.ordinal, encoder.decode(&value, variable.sort)?))
    });
    values.collect::<Option<_>>().map(Answer::Yes)
}
