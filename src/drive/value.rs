//! The values of a driver's file, and the conditions by which it chooses among them.

use regex::Regex;
use serde_json::{Map, json};

use super::Fault;
use super::template::{Piece, Place, Scope, Template, Text, as_text};
use crate::suite::format::Json;
use crate::suite::json::excerpt;

#[derive(Clone)]
pub enum Value {
    /// A number or a Boolean.
    Constant(Json),
    Text(Template),
    /// A lone placeholder where the spec allows null, which it is if it is missing.
    Optional(Place),
    List(Vec<Value>),
    Table(Entries),
    /// A case without a value stands for nothing.
    FirstOf(Vec<(Condition, Option<Value>)>),
    ForEach(Box<Value>, Box<Value>),
}

pub type Entries = Vec<(String, Value)>;

#[derive(Clone, Default)]
pub struct Condition {
    /// Each place holds one of its values.
    pub equals: Vec<(Place, Vec<Value>)>,
    pub matches: Vec<(Place, Regex)>,
}

type Visit<'v> = dyn FnMut(&Value, &Scope) -> Result<(), Fault> + 'v;

impl Value {
    pub fn json(&self, scope: &Scope) -> Result<Option<Json>, Fault> {
        Ok(Some(match self {
            Self::Constant(value) => value.clone(),
            Self::Text(template) => match template.lone() {
                Some(place) => scope.get(place)?.clone(),
                None => template.fill(scope)?.map(|text| text.joined()).into(),
            },
            Self::Optional(place) => scope.find(place)?.cloned().into(),
            Self::Table(entries) => table(entries, scope)?.into(),
            Self::List(_) | Self::ForEach(..) | Self::FirstOf(_) => {
                let mut parts = Vec::new();
                self.parts(scope, &mut |part, scope| {
                    part.json(scope).map(|json| parts.extend(json))
                })?;
                if matches!(self, Self::FirstOf(_)) {
                    return Ok(parts.pop());
                }
                parts.into()
            }
        }))
    }

    /// Visits the elements of a list, or the chosen case.
    fn parts(&self, scope: &Scope, visit: &mut Visit) -> Result<(), Fault> {
        match self {
            Self::List(items) => items.iter().try_for_each(|item| visit(item, scope)),
            Self::ForEach(source, value) => items(source.json(scope)?.unwrap_or(json!([])))?
                .iter()
                .try_for_each(|item| visit(value, &scope.with("item", item))),
            Self::FirstOf(cases) => {
                for (condition, value) in cases {
                    if let Some(groups) = condition.test(scope)? {
                        let scope = scope.with("match", &groups);
                        return value.iter().try_for_each(|value| visit(value, &scope));
                    }
                }
                let item = scope.named("item").map(|item| format!(" {}", excerpt(item)));
                let item = item.unwrap_or_default();
                Err(Fault::System(format!("no case of a `first-of` fits{item}")))
            }
            _ => visit(self, scope),
        }
    }

    /// Visits all that its lists hold, however they are nested.
    pub fn leaves(&self, scope: &Scope, visit: &mut Visit) -> Result<(), Fault> {
        match self {
            Self::List(_) | Self::ForEach(..) | Self::FirstOf(_) => {
                self.parts(scope, &mut |part, scope| part.leaves(scope, visit))
            }
            _ => visit(self, scope),
        }
    }

    /// One for each element of a list or a collection, and none for null.
    pub fn texts(&self, scope: &Scope) -> Result<Vec<Text>, Fault> {
        let mut texts = Vec::new();
        let mut add = |leaf: &Self, scope: &Scope| {
            if let Self::Text(template) = leaf
                && let Some(place) = template.lone()
                && let Json::Array(items) = scope.get(place)?
            {
                for item in items {
                    let lost = || Fault::Driver(format!("the null in `{place}` has no text"));
                    texts.push(Text(vec![Piece::of(item).ok_or_else(lost)?]));
                }
                return Ok(());
            }
            leaf.text(scope).map(|text| texts.extend(text))
        };
        self.leaves(scope, &mut add).map_err(Fault::of_driver)?;
        Ok(texts)
    }

    /// Like `texts`, this is for requests, so whatever goes wrong is the driver's fault.
    pub fn text(&self, scope: &Scope) -> Result<Option<Text>, Fault> {
        let text = match self {
            Self::Text(template) => template.fill(scope),
            Self::Constant(value) => {
                Ok(Some(Text(vec![Piece { text: as_text(value), is_value: false }])))
            }
            Self::FirstOf(_) => {
                let mut chosen = None;
                self.parts(scope, &mut |case, scope| case.text(scope).map(|text| chosen = text))
                    .map(|()| chosen)
            }
            _ => self.json(scope).map(|json| Some(Text(vec![Piece::of(&json?)?]))),
        };
        text.map_err(Fault::of_driver)
    }
}

pub fn table(entries: &Entries, scope: &Scope) -> Result<Map<String, Json>, Fault> {
    let mut fields = Map::new();
    for (name, value) in entries {
        fields.extend(value.json(scope)?.map(|json| (name.clone(), json)));
    }
    Ok(fields)
}

/// Those of an object are its `[key, value]` pairs.
pub fn items(collection: Json) -> Result<Vec<Json>, Fault> {
    match collection {
        Json::Array(items) => Ok(items),
        Json::Object(fields) => Ok(fields.into_iter().map(|pair| json!(pair)).collect()),
        other => Err(Fault::System(format!("{} is not a list", excerpt(&other)))),
    }
}

impl Condition {
    pub fn places(&self) -> impl Iterator<Item = &Place> {
        let equal = self.equals.iter().map(|(place, _)| place);
        equal.chain(self.matches.iter().map(|(place, _)| place))
    }

    /// If it holds, gives the groups of its patterns and of those around it.
    pub fn test(&self, scope: &Scope) -> Result<Option<Json>, Fault> {
        for (place, allowed) in &self.equals {
            let Ok(seen) = scope.find(place) else { return Ok(None) };
            let mut is_allowed = false;
            for value in allowed {
                is_allowed |= match value.json(scope) {
                    Ok(value) => value.is_some_and(|v| is_same(seen.unwrap_or(&Json::Null), &v)),
                    Err(Fault::System(_)) => false,
                    Err(fault) => return Err(fault),
                };
            }
            if !is_allowed {
                return Ok(None);
            }
        }
        let mut groups = scope.named("match").cloned().unwrap_or(json!({}));
        for (place, pattern) in &self.matches {
            let Some(seen) = scope.find(place).ok().flatten().and_then(Piece::of) else {
                return Ok(None);
            };
            let Some(found) = pattern.captures(&seen.text) else { return Ok(None) };
            for name in pattern.capture_names().flatten() {
                groups[name] = found.name(name).map(|group| group.as_str()).into();
            }
        }
        Ok(Some(groups))
    }
}

/// Output and headers are text, so 7 is "7" there.
fn is_same(a: &Json, b: &Json) -> bool {
    match (a, b) {
        (Json::Number(a), Json::Number(b)) if a.is_f64() || b.is_f64() => a.as_f64() == b.as_f64(),
        (Json::String(text), other @ (Json::Number(_) | Json::Bool(_)))
        | (other @ (Json::Number(_) | Json::Bool(_)), Json::String(text)) => {
            *text == as_text(other)
        }
        _ => a == b,
    }
}
