//! Makes up what a system might pick.

use dashu_int::IBig;
use regex_syntax::hir::{Class, Hir, HirKind};

use super::{Inputs, weights};
use crate::model::{
    Domain, ExprKind, Operation, Parameter, Pick, PickKind, Post, Primitive, Value,
};

const LONGEST_TOKEN: usize = 300;

impl Inputs<'_> {
    pub fn picks(&mut self, operation: &Operation) -> Vec<Value> {
        operation.picks.iter().map(|pick| self.picked(operation, pick)).collect()
    }

    /// A token is unlike other values, so that its later uses can be told.
    pub fn picked(&mut self, operation: &Operation, pick: &Pick) -> Value {
        let Parameter { name, domain } = &pick.input;
        let is_token = pick.kind != PickKind::Object && self.chance(weights::PICK_A_TOKEN);
        match domain.unnamed() {
            Domain::Range(low, high) => {
                Value::Integer(low + IBig::from(self.rng.u64(..)) % (high - low + 1u8))
            }
            Domain::Integer if pick.numbers_an_option() => {
                let most = if self.chance(weights::PICK_AN_EARLY_BINDING) { 2 } else { 8 };
                Value::integer(1 + self.below(most))
            }
            Domain::Integer if is_token => Value::integer(1_001 + self.below(9_000)),
            Domain::String if is_token => Value::string(self.token(operation, name)),
            _ => self.fresh(domain, name),
        }
    }

    /// It may fit a pattern or a size that the conditions on the picks mention.
    fn token(&mut self, operation: &Operation, name: &str) -> String {
        let (mut patterns, mut sizes) = (Vec::new(), Vec::new());
        operation.post.walk(&mut |post| {
            let Post::Condition(gate, _) = post else { return };
            self.model.walk_with_defs(&gate.condition, &mut |part| match &part.kind {
                ExprKind::Apply(Primitive::Matches(regex), _) => patterns.push(regex.clone()),
                ExprKind::Constant(Value::Integer(size)) => {
                    sizes.extend(usize::try_from(size).ok().filter(|size| *size <= LONGEST_TOKEN))
                }
                _ => {}
            })
        });
        match (self.pick(&patterns), self.pick(&sizes)) {
            (Some(regex), _) if self.chance(weights::MATCH_A_PATTERN) => {
                self.matching(&regex.syntax)
            }
            (_, Some(size)) if self.chance(weights::TAKE_A_MENTIONED_SIZE) => {
                (0..*size).map(|_| self.rng.lowercase()).collect()
            }
            _ => format!("{name}{}", 1_001 + self.below(9_000)),
        }
    }

    pub(super) fn matching(&mut self, syntax: &Hir) -> String {
        match syntax.kind() {
            HirKind::Class(Class::Unicode(class)) => {
                let ascii = class.iter().take_while(|range| range.start() <= 'z');
                let letters = ascii.flat_map(|range| range.start()..=range.end().min('z'));
                let plain = Vec::from_iter(letters.filter(char::is_ascii_alphanumeric));
                self.pick(&plain).map_or_else(
                    || crate::regex::sample(syntax).unwrap_or_default(),
                    char::to_string,
                )
            }
            HirKind::Repetition(repeat) => {
                let count = repeat.min.max(8).min(repeat.max.unwrap_or(u32::MAX));
                let count =
                    if matches!(repeat.sub.kind(), HirKind::Class(_)) { count } else { repeat.min };
                (0..count).map(|_| self.matching(&repeat.sub)).collect()
            }
            HirKind::Capture(group) => self.matching(&group.sub),
            HirKind::Concat(parts) => parts.iter().map(|part| self.matching(part)).collect(),
            HirKind::Alternation(options) => {
                self.pick(options).map(|option| self.matching(option)).unwrap_or_default()
            }
            _ => crate::regex::sample(syntax).unwrap_or_default(),
        }
    }
}
