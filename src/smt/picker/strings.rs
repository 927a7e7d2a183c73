//! Picks a String input: one that the spec compares it with, or a short readable one.

use super::{Picker, Used};
use crate::solver::{Answer, Path, long_formats, plain_characters, spellings};
use crate::term::{Operator, Term};
use mbtgen_core::model::{Name, Value};

const SPELLINGS_TRIED: usize = 4;

impl Picker<'_, '_> {
    pub(super) fn pick_string(&mut self, path: &mut Path, variable: Term, name: &str, used: &Used) {
        let terms = self.terms;
        let facts = path.facts_about(terms, variable);
        let parts = terms.parts(&facts).into_iter();
        let mut literals =
            Vec::from_iter(parts.filter_map(|part| terms.as_constant(part)?.as_str()));
        literals.sort_by_cached_key(|text| (text.is_empty(), self.string_places.rank(text), *text));
        let is_taken = |text: &str| text.is_empty() || used.contains(&Value::string(text));
        let (taken, free): (Vec<&str>, Vec<&str>) =
            literals.iter().partition(|text| is_taken(text));
        let fresh = (1..)
            .map(|number| format!("{name}{number}"))
            .find(|text| !is_taken(text) && !literals.contains(&text.as_str()))
            .expect("only finitely many names are taken");
        let is = |text: &str| terms.equal(variable, terms.string(text));
        let unary_facts: Vec<_> =
            facts.iter().copied().filter(|fact| terms.variables(*fact) == [variable]).collect();
        let ordinal = terms.as_variable(variable).map_or(0, |each| each.ordinal);
        let mut trial = path.witness.clone();
        let mut may_fit = |text: &str| {
            trial[ordinal] = Value::string(text);
            terms.all_hold(&unary_facts, &trial)
        };
        let [free, taken] = [free, taken].map(|texts| {
            texts.into_iter().filter(|text| may_fit(text)).map(is).collect::<Vec<_>>()
        });
        if self.first_possible(path, &free) || self.prefer(path, is(&fresh)) {
            return;
        }
        let is_new = terms.not(terms.any(taken.iter().copied().chain([is("")])));
        let is_spelt = facts.iter().any(|fact| terms.reads_strings(*fact));
        if is_spelt {
            let mut fitting = spellings(terms, &terms.parts(&facts));
            fitting.retain(|text| !is_taken(text) && may_fit(text));
            if fitting.iter().take(SPELLINGS_TRIED).any(|text| self.prefer(path, is(text))) {
                return;
            }
        }
        if is_spelt && matches!(self.solver.assume(path, is_new), Answer::Yes(_)) {
            // Any string of a long format reads as well as another, and Z3 is slow to respell it.
            if long_formats(terms, &facts) == 0 {
                self.spell(path, variable);
            }
        } else if !self.first_possible(path, &taken) {
            self.prefer(path, is(""));
        }
    }

    /// Makes the string as short as it can be, and then each character as plain as it can be.
    fn spell(&mut self, path: &mut Path, variable: Term) {
        let terms = self.terms;
        let current = |path: &Path| -> Name {
            terms.evaluate(variable, &path.witness).as_str().unwrap_or_default().into()
        };
        let differs = terms.not(terms.equal(variable, terms.string(&current(path))));
        if !self.prefer(&mut path.clone(), differs) {
            return;
        }
        self.least(path, terms.length(variable), &1.into());
        let length = current(path).chars().count();
        path.add(terms, terms.equal(terms.length(variable), terms.integer(length)));
        let starts_with =
            |prefix: &str| terms.apply(&Operator::StartsWith, &[variable, terms.string(prefix)]);
        let mut prefix = String::new();
        for at in 0..length {
            let plainest = terms.string(&format!("{prefix}{}", "a".repeat(length - at)));
            if self.prefer(path, terms.equal(variable, plainest)) {
                return;
            }
            let mut narrowed = path.clone();
            narrowed.add(terms, starts_with(&prefix));
            let is_free = |c: &char| Some(*c) != current(path).chars().nth(at);
            let wishes: Vec<_> = plain_characters()
                .take_while(is_free)
                .map(|c| starts_with(&format!("{prefix}{c}")))
                .collect();
            let is_forced = |selector: &mut Self| {
                let kept: String = current(path).chars().take(at + 1).collect();
                matches!(selector.solver.ask(&narrowed, terms.not(starts_with(&kept))), Answer::No)
            };
            if !wishes.is_empty() && !is_forced(self) && self.first_possible(&mut narrowed, &wishes)
            {
                path.witness = narrowed.witness;
            }
            prefix = current(path).chars().take(at + 1).collect();
        }
    }
}
