//! Reads values and conditions, and holds each value to what its place takes.

use regex::Regex;
use toml::de::DeValue;

use super::Reader;
use super::names::Names;
use super::tables::{Node, Table};
use crate::drive::convert::{described, from_system};
use crate::drive::data::Data;
use crate::drive::filter::Filter;
use crate::drive::template::{Reference, Segment, Template};
use crate::drive::value::{Condition, Entries, Value};
use crate::drive::{Fault, secrets};
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_suite::format::{Fields, Json, Type};

#[derive(Clone, Copy)]
pub enum Expected<'a> {
    Anything,
    Text,
    /// One or more of them.
    Texts,
    Path,
    /// A text in a format that the driver does not know, and so cannot escape values for.
    Body,
    Messages,
    Typed(&'a Type),
    /// The key and the value of a Map.
    Pair(&'a Type, &'a Type),
}

/// The stand-in for a value that has an error.
pub const NOTHING: Value = Value::List(Vec::new());

impl Reader<'_> {
    pub fn value(&mut self, node: &Node, names: &Names, expected: Expected) -> Value {
        let has = |key| node.get_ref().get(key).is_some();
        let bare = match expected {
            Expected::Typed(Type::Optional { of }) => Expected::Typed(of),
            _ => expected,
        };
        match (node.get_ref(), bare) {
            _ if has("first-of") => self.first_of(node, names, expected),
            _ if has("for-each") => {
                let table = self.table(node, &["for-each", "value"]);
                let Some(each) = self.element(node, bare) else { return NOTHING };
                let source = self.required_value(&table, "for-each", names, Expected::Anything);
                let value = self.required_value(&table, "value", &names.and(&["item"]), each);
                Value::ForEach(source.into(), value.into())
            }
            (DeValue::Array(items), Expected::Pair(key, value)) if items.len() == 2 => {
                let parts = items.iter().zip([key, value]);
                Value::List(
                    parts.map(|(n, ty)| self.value(n, names, Expected::Typed(ty))).collect(),
                )
            }
            (DeValue::Array(items), _) => {
                let Some(each) = self.element(node, bare) else { return NOTHING };
                Value::List(items.iter().map(|item| self.value(item, names, each)).collect())
            }
            (DeValue::Table(_) | DeValue::String(_), Expected::Messages) => {
                self.message(node, names)
            }
            (DeValue::String(text), _) => self.template(node, text, names, expected),
            (DeValue::Table(_), Expected::Anything) => {
                Value::Table(self.named_values(Some(node), names, bare))
            }
            (DeValue::Table(_), Expected::Typed(Type::Map { value, .. })) => {
                Value::Table(self.named_values(Some(node), names, Expected::Typed(value)))
            }
            (DeValue::Table(_), Expected::Typed(Type::Tuple { fields, .. })) => {
                self.record(node, Some(node), fields, names, "the Tuple")
            }
            (DeValue::Table(_), _)
            | (_, Expected::Path | Expected::Messages | Expected::Pair(..)) => {
                self.unexpected(node, bare)
            }
            _ => self.constant(node, bare),
        }
    }

    pub fn required_value(
        &mut self,
        table: &Table,
        key: &str,
        names: &Names,
        expected: Expected,
    ) -> Value {
        self.required(table, key).map_or(NOTHING, |node| self.value(node, names, expected))
    }

    pub fn named_values(&mut self, node: Option<&Node>, names: &Names, each: Expected) -> Entries {
        let entries = self.entries(node).into_iter();
        entries.map(|(key, node)| (key.to_string(), self.value(node, names, each))).collect()
    }

    /// The fields of a Tuple, or the arguments of a message. Optional ones may be left out.
    pub fn record(
        &mut self,
        at: &Node,
        given: Option<&Node>,
        fields: &Fields<Type>,
        names: &Names,
        owner: &str,
    ) -> Value {
        let before = self.diagnostics.len();
        let mut entries = Entries::new();
        for (key, node) in self.entries(given) {
            match fields.get(&**key.get_ref()) {
                Some(ty) => {
                    entries.push((key.to_string(), self.value(node, names, Expected::Typed(ty))));
                }
                None => {
                    let message = format!("{owner} has no `{key}`");
                    self.unknown(key, message, key.get_ref(), fields.keys());
                }
            }
        }
        if self.diagnostics.len() == before {
            for (name, ty) in fields {
                let is_given = entries.iter().any(|(given, _)| **given == **name);
                if !is_given && !matches!(ty, Type::Optional { .. }) {
                    self.error(at, format!("{owner} needs a value for `{name}`"));
                }
            }
        }
        Value::Table(entries)
    }

    fn first_of(&mut self, node: &Node, names: &Names, expected: Expected) -> Value {
        let table = self.table(node, &["first-of"]);
        let cases = self.list(table.get("first-of")).into_iter().map(|case| {
            let case = self.table(case, &["when", "match", "value"]);
            let condition = self.condition(&case, names);
            let names = names.under(&condition);
            (condition, case.get("value").map(|value| self.value(value, &names, expected)))
        });
        Value::FirstOf(cases.collect())
    }

    /// What the elements are, if a list may stand here.
    fn element<'e>(&mut self, node: &Node, list: Expected<'e>) -> Option<Expected<'e>> {
        match list {
            Expected::Anything | Expected::Texts | Expected::Messages => Some(list),
            Expected::Typed(Type::Map { key, value }) => Some(Expected::Pair(key, value)),
            Expected::Typed(ty) if let Some(of) = ty.element() => Some(Expected::Typed(of)),
            _ => {
                self.unexpected(node, list);
                None
            }
        }
    }

    fn unexpected(&mut self, node: &Node, expected: Expected) -> Value {
        let expected = match expected {
            Expected::Typed(ty) => &described(ty, self.signatures),
            Expected::Pair(..) => "a `[key, value]`",
            Expected::Messages => "a message",
            Expected::Texts => "a string or a list",
            _ => "a string",
        };
        self.mismatch(node, expected);
        NOTHING
    }

    fn constant(&mut self, node: &Node, expected: Expected) -> Value {
        let json = match node.get_ref() {
            DeValue::Boolean(value) => Some(Json::Bool(*value)),
            DeValue::Integer(whole) => {
                i64::from_str_radix(whole.as_str(), whole.radix()).ok().map(Json::from)
            }
            DeValue::Float(real) => {
                real.as_str().parse().ok().and_then(serde_json::Number::from_f64).map(Json::Number)
            }
            _ => None,
        };
        let Some(json) = json else {
            self.error(node, "JSON has no such value: write it in quotes");
            return NOTHING;
        };
        let constant = Data::from(&json);
        self.require_type(node, &constant, expected);
        Value::Constant(constant)
    }

    fn require_type(&mut self, node: &Node, constant: &Data, expected: Expected) {
        if let Expected::Typed(ty) = expected
            && let Err(Fault::System(why) | Fault::Driver(why)) =
                from_system(Some(constant), ty, self.signatures)
        {
            self.error(node, why);
        }
    }

    fn template(&mut self, node: &Node, text: &str, names: &Names, expected: Expected) -> Value {
        let mut template = match Template::parse(text) {
            Ok(template) => template,
            Err(why) => {
                let error = Diagnostic::error(self.span(node), why);
                self.report(error.help("write `{{` or `}}` for a brace itself"));
                return NOTHING;
            }
        };
        for part in &mut template.0 {
            match (part, expected) {
                (Segment::Filtered(place, filters), _) => {
                    // A fallback tests it.
                    match filters[0] {
                        Filter::Or(_) => self.place(node, place, names),
                        _ => self.placeholder(node, place, names),
                    }
                    filters.iter_mut().for_each(|filter| self.look_up(node, filter));
                }
                (Segment::Placeholder(place), _) => self.placeholder(node, place, names),
                (Segment::Written(text), Expected::Path) if text.contains(['?', '#']) => {
                    self.error(node, "a path has no `?` or `#`: put its parameters in `query`");
                }
                _ => {}
            }
        }
        match (expected, template.lone()) {
            (Expected::Path, _) if !text.starts_with('/') => {
                self.error(node, "a path starts with `/`");
            }
            (Expected::Body, _) if template.0.len() > 1 => self.report(
                Diagnostic::error(self.span(node), "values cannot be escaped within a `body`")
                    .help("use `json` or `form`, or make one placeholder the whole `body`"),
            ),
            (Expected::Typed(Type::Optional { .. }), Some(place)) => {
                return Value::Optional(place.clone());
            }
            _ if let Some(constant) = template.constant() => {
                self.require_type(node, &constant.into(), expected);
            }
            _ if matches!(template.0[..], [Segment::Filtered(..)]) => {}
            (_, lone) if lone.is_none_or(is_text) && !self.takes_text(expected) => {
                self.unexpected(node, expected);
            }
            _ => {}
        }
        Value::Text(template)
    }

    fn takes_text(&self, expected: Expected) -> bool {
        match expected {
            Expected::Typed(Type::Optional { of }) => self.takes_text(Expected::Typed(of)),
            Expected::Typed(Type::Map { .. } | Type::Tuple { .. }) | Expected::Pair(..) => false,
            Expected::Typed(ty) => ty.element().is_none(),
            _ => true,
        }
    }

    pub fn condition(&mut self, table: &Table, names: &Names) -> Condition {
        let mut condition = Condition::default();
        for (place, node) in self.places(table.get("when"), &[], names) {
            let allowed = node.get_ref().as_array().map_or(std::slice::from_ref(node), |all| all);
            let allowed = allowed.iter().map(|each| self.value(each, names, Expected::Anything));
            let allowed: Vec<_> = allowed.collect();
            let is_word = |value: &Value| match value {
                Value::Text(text) => {
                    text.constant().is_some_and(|it| it != "timeout" && it.parse::<i32>().is_err())
                }
                _ => false,
            };
            if place.name == "status" && allowed.iter().any(is_word) {
                let error =
                    Diagnostic::error(self.span(node), "a status is a number, or \"timeout\"");
                self.report(error.help("for a class of them, write `match.status = '^4'`"));
            }
            if allowed.is_empty() {
                let error = Diagnostic::error(self.span(node), "this allows no value at all");
                self.report(error.help("for a list that is empty, write `[[]]`"));
            }
            condition.equals.push((place, allowed));
        }
        for (place, node) in self.places(table.get("match"), &[], names) {
            match self.string(node).map(Regex::new) {
                Some(Ok(pattern)) => {
                    hide_groups(&place, &pattern);
                    condition.matches.push((place, pattern));
                }
                Some(Err(error)) => {
                    let error = error.to_string();
                    let why = error.rsplit_once("error: ").map_or(&*error, |(_, why)| why);
                    self.error(node, format!("this is not a regular expression: {why}"));
                }
                None => {}
            }
        }
        condition
    }

    /// Dotted keys are nested tables, so each way to a value that is no table spells a place.
    fn places<'t>(
        &mut self,
        table: Option<&'t Node<'t>>,
        before: &[String],
        names: &Names,
    ) -> Vec<(Reference, &'t Node<'t>)> {
        let mut places = Vec::new();
        for (key, node) in self.entries(table) {
            let path = [before, &[key.to_string()]].concat();
            if node.get_ref().as_table().is_some_and(|table| !table.is_empty()) {
                places.extend(self.places(Some(node), &path, names));
            } else {
                let place = Reference::new(path);
                self.place(key, &place, names);
                places.push((place, node));
            }
        }
        places
    }
}

/// What a pattern takes out of an environment variable goes on without the rest of the value.
fn hide_groups(place: &Reference, pattern: &Regex) {
    if let ("env", [variable]) = (&*place.name, &place.path[..])
        && let Ok(value) = std::env::var(variable)
        && let Some(found) = pattern.captures(&value)
    {
        for group in pattern.capture_names().flatten().filter_map(|name| found.name(name)) {
            secrets::add_part(variable, group.as_str());
        }
    }
}

fn is_text(place: &Reference) -> bool {
    match &*place.name {
        "text" | "stdout" | "stderr" | "status" | "env" => true,
        "match" | "headers" | "lines" => !place.path.is_empty(),
        _ => false,
    }
}
