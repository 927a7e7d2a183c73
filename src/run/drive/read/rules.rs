//! Reads the rules of `answers`, and the messages in them.

use super::Reader;
use super::names::Names;
use super::tables::{Node, Table};
use super::values::{Expected, NOTHING};
use crate::drive::rules::{Meaning, Rule};
use crate::drive::value::Value;
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::model::Name;
use mbtgen_suite::format::{Fields, Operation, Type};

#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    Reset,
    Shared,
    /// For a line or an event of a stream.
    Stream,
    Operation(&'a Operation),
}

pub fn needs_result(operation: &Operation) -> bool {
    operation.result.as_ref().is_some_and(|ty| !matches!(ty, Type::Optional { .. }))
}

impl Reader<'_> {
    pub fn rules(&mut self, node: Option<&Node>, names: &Names, purpose: Purpose) -> Vec<Rule> {
        self.list(node).into_iter().map(|rule| self.rule(rule, names, purpose)).collect()
    }

    fn rule(&mut self, node: &Node, names: &Names, purpose: Purpose) -> Rule {
        let keys: &[_] = match purpose {
            Purpose::Reset => &["when", "match", "keep", "error"],
            Purpose::Stream => &["when", "match", "error", "messages"],
            _ => &["when", "match", "keep", "error", "unknown", "refused", "messages", "result"],
        };
        let table = self.table(node, keys);
        let condition = self.condition(&table, names);
        let names = &names.under(&condition);
        let keep = self.named_values(table.get("keep"), names, Expected::Anything);
        self.kept.extend(keep.iter().map(|(name, _)| name.clone()));
        let meaning = if let Some(why) = table.get("error") {
            self.at_most_one(
                &table,
                &["error", "unknown", "refused", "messages", "result", "keep"],
            );
            Meaning::Error(self.value(why, names, Expected::Text))
        } else if let Some(why) = table.get("unknown") {
            self.at_most_one(&table, &["unknown", "refused", "messages", "result", "keep"]);
            Meaning::Unknown(self.value(why, names, Expected::Text))
        } else if let Some(reason) = table.get("refused").filter(|each| !each.get_ref().is_bool()) {
            self.at_most_one(&table, &["refused", "messages", "result"]);
            Meaning::Refused(Some(self.reason(reason, names)))
        } else if self.flag(&table, "refused") == Some(true) {
            self.at_most_one(&table, &["refused", "messages", "result"]);
            Meaning::Refused(None)
        } else {
            let messages = table.get("messages");
            Meaning::Accepted {
                messages: messages
                    .map_or(NOTHING, |all| self.value(all, names, Expected::Messages)),
                result: self.result(&table, names, purpose),
            }
        };
        Rule { condition, keep, meaning }
    }

    fn result(&mut self, rule: &Table, names: &Names, purpose: Purpose) -> Option<Value> {
        match (rule.get("result"), purpose) {
            (Some(node), Purpose::Operation(Operation { result: Some(ty), .. })) => {
                return Some(self.value(node, names, Expected::Typed(ty)));
            }
            (Some(node), Purpose::Operation(_)) => self.error(node, "this operation has no result"),
            (Some(node), Purpose::Shared) => {
                self.error(node, "a `result` belongs in the `answers` of one operation");
            }
            (None, Purpose::Operation(operation)) if needs_result(operation) && !rule.is_faulty => {
                let message = "this operation has a result, and the rule gives none";
                let error = Diagnostic::error(self.span(rule.node), message);
                self.report(error.help("add `result = …` or `refused = true`"));
            }
            _ => {}
        }
        None
    }

    /// A name, or a table that has one.
    pub fn message(&mut self, node: &Node, names: &Names) -> Value {
        self.message_among(
            node,
            names,
            ("message", &self.signatures.messages),
            &["name", "to", "args"],
        )
    }

    fn reason(&mut self, node: &Node, names: &Names) -> Value {
        self.message_among(node, names, ("refusal", &self.signatures.refusals), &["name", "args"])
    }

    fn message_among(
        &mut self,
        node: &Node,
        names: &Names,
        (word, messages): (&str, &Fields<Fields<Type>>),
        keys: &[&'static str],
    ) -> Value {
        let table = node.get_ref().is_table().then(|| self.table(node, keys));
        let named = table.as_ref().map_or(Some(node), |table| self.required(table, "name"));
        let Some((at, name)) = named.and_then(|at| Some((at, self.string(at)?))) else {
            return NOTHING;
        };

        let Some(parameters) = messages.get(name) else {
            self.unknown(at, format!("the spec has no {word} `{name}`"), name, messages.keys());
            return NOTHING;
        };
        let get = |key| node.get_ref().get(key);
        let args = self.record(node, get("args"), parameters, names, &format!("`{name}`"));
        let mut fields =
            vec![("name".to_owned(), Value::Constant(name.into())), ("args".to_owned(), args)];
        if let Some(to) = get("to") {
            let receiver = self.value(to, names, Expected::Text);
            if matches!(&receiver, Value::Text(text) if text.constant().is_some()) {
                self.actor(to);
            }
            fields.push(("to".to_owned(), receiver));
        }
        Value::Table(fields)
    }

    pub fn actor(&mut self, node: &Node) -> Option<Name> {
        let name = self.string(node)?;
        let actors = &self.signatures.actors;
        if !actors.contains_key(name) {
            self.unknown(node, format!("the spec has no actor `{name}`"), name, actors.keys());
        }
        Some(name.into())
    }
}
