//! Reads the `[mappings]`, which placeholders use by name.

use super::Reader;
use super::names::{Names, SETTINGS};
use super::tables::Node;
use super::values::Expected;
use crate::drive::filter::{BUILT_IN, Filter};
use crate::drive::template::Reference;
use crate::drive::value::{Condition, Value};

/// Each mapping may use the one before it several times, so their work would otherwise have no bound.
const MOST_MAPPINGS: usize = 64;

impl Reader<'_> {
    /// Each may use those before it.
    pub fn mappings(&mut self, table: Option<&Node>) {
        let names = Names::default().and(&SETTINGS).and(&["item"]);
        for (place, (key, node)) in self.entries(table).into_iter().enumerate() {
            if place == MOST_MAPPINGS {
                return self
                    .error(key, format!("this is past the limit of {MOST_MAPPINGS} mappings"));
            }
            if key.get_ref() == "or" || BUILT_IN.iter().any(|(name, _)| name == key.get_ref()) {
                self.error(key, format!("`{key}` is built in"));
            }
            let value = match node.get_ref().get("lookup") {
                Some(_) => self.lookup(node, &names),
                None => self.value(node, &names, Expected::Anything),
            };
            self.mappings.insert(key.to_string(), value.into());
        }
    }

    fn lookup(&mut self, node: &Node, names: &Names) -> Value {
        let table = self.table(node, &["lookup"]);
        let cases = self
            .named_values(table.get("lookup"), names, Expected::Anything)
            .into_iter()
            .map(|(word, value)| {
                let is_word = (
                    Reference::new(vec!["item".to_owned()]),
                    vec![Value::Constant(word.as_str().into())],
                );
                (Condition { equals: vec![is_word], matches: Vec::new() }, Some(value))
            });
        Value::FirstOf(cases.collect())
    }

    pub fn look_up(&mut self, at: &Node, filter: &mut Filter) {
        let Filter::Named(name) = filter else { return };
        let built_in = BUILT_IN.into_iter().find(|each| each.0 == name).map(|each| each.1);
        match built_in.or_else(|| self.mappings.get(name).cloned().map(Filter::Mapping)) {
            Some(found) => *filter = found,
            None => {
                let known = BUILT_IN
                    .iter()
                    .map(|each| each.0.to_owned())
                    .chain(self.mappings.keys().cloned());
                self.unknown(
                    at,
                    format!(
                        "there is no mapping `{name}`, or it stands further down in `[mappings]`"
                    ),
                    name,
                    Vec::from_iter(known),
                );
            }
        }
    }
}
