//! The values of a driver's file, and the conditions by which it chooses among them.

use regex::Regex;

use super::Fault;
use super::data::{Data, Table};
use super::quote::excerpt;
use super::template::{Fragment, Reference, Scope, Segment, Template, Text};

#[derive(Clone)]
pub enum Value {
    /// A number or a Boolean.
    Constant(Data),
    Text(Template),
    /// A lone placeholder where the spec allows null, which it is if it is missing.
    Optional(Reference),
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
    pub equals: Vec<(Reference, Vec<Value>)>,
    pub matches: Vec<(Reference, Regex)>,
}

type Visit<'v> = dyn FnMut(&Value, &Scope) -> Result<(), Fault> + 'v;

impl Value {
    pub fn data(&self, scope: &Scope) -> Result<Option<Data>, Fault> {
        Ok(Some(match self {
            Self::Constant(value) => value.clone(),
            Self::Text(template) => match template.lone_value(scope)? {
                Some(value) => value,
                None => template.fill(scope)?.map_or(Data::Null, |text| Data::Text(text.joined())),
            },
            Self::Optional(place) => scope.find(place)?.cloned().unwrap_or_default(),
            Self::Table(entries) => Data::Table(table(entries, scope)?),
            Self::List(_) | Self::ForEach(..) | Self::FirstOf(_) => {
                let mut parts = Vec::new();
                self.parts(scope, &mut |part, scope| {
                    part.data(scope).map(|data| parts.extend(data))
                })?;
                if matches!(self, Self::FirstOf(_)) {
                    return Ok(parts.pop());
                }
                Data::List(parts)
            }
        }))
    }

    /// Visits the elements of a list, or the chosen case.
    fn parts(&self, scope: &Scope, visit: &mut Visit) -> Result<(), Fault> {
        match self {
            Self::List(items) => items.iter().try_for_each(|item| visit(item, scope)),
            Self::ForEach(source, value) => {
                items(source.data(scope)?.unwrap_or(Data::List(Vec::new())))?
                    .iter()
                    .try_for_each(|item| visit(value, &scope.with("item", item)))
            }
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
                && let Some(Data::List(items)) = template.lone_value(scope)?
                && let [Segment::Placeholder(place) | Segment::Filtered(place, _)] = &template.0[..]
            {
                for item in &items {
                    let lost = || Fault::Driver(format!("the null in `{place}` has no text"));
                    texts.push(Text(vec![Fragment::of(item).ok_or_else(lost)?]));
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
                Ok(Some(Text(vec![Fragment { text: value.text(), is_value: false }])))
            }
            Self::FirstOf(_) => {
                let mut chosen = None;
                self.parts(scope, &mut |case, scope| case.text(scope).map(|text| chosen = text))
                    .map(|()| chosen)
            }
            _ => self.data(scope).map(|data| Some(Text(vec![Fragment::of(&data?)?]))),
        };
        text.map_err(Fault::of_driver)
    }
}

pub fn table(entries: &Entries, scope: &Scope) -> Result<Table, Fault> {
    let mut fields = Table::new();
    for (name, value) in entries {
        fields.extend(value.data(scope)?.map(|data| (name.clone(), data)));
    }
    Ok(fields)
}

/// Those of an object are its `[key, value]` pairs.
pub fn items(collection: Data) -> Result<Vec<Data>, Fault> {
    match collection {
        Data::List(items) => Ok(items),
        Data::Table(fields) => {
            let pair = |(key, value)| Data::List(vec![Data::Text(key), value]);
            Ok(fields.into_iter().map(pair).collect())
        }
        other => Err(Fault::System(format!("{} is not a list", excerpt(&other)))),
    }
}

impl Condition {
    pub fn places(&self) -> impl Iterator<Item = &Reference> {
        let equal = self.equals.iter().map(|(place, _)| place);
        equal.chain(self.matches.iter().map(|(place, _)| place))
    }

    /// If it holds, gives the groups of its patterns and of those around it.
    pub fn test(&self, scope: &Scope) -> Result<Option<Data>, Fault> {
        for (place, allowed) in &self.equals {
            let seen = match scope.find(place) {
                Err(Fault::System(_)) => return Ok(None),
                found => found?,
            };
            let mut is_allowed = false;
            for value in allowed {
                is_allowed |= match value.data(scope) {
                    Ok(value) => value.is_some_and(|v| is_same(seen.unwrap_or(&Data::Null), &v)),
                    Err(Fault::System(_)) => false,
                    Err(fault) => return Err(fault),
                };
            }
            if !is_allowed {
                return Ok(None);
            }
        }
        let mut groups = match scope.named("match") {
            Some(Data::Table(outer)) => outer.clone(),
            _ => Table::new(),
        };
        for (place, pattern) in &self.matches {
            let seen = match scope.find(place) {
                Err(Fault::System(_)) => None,
                found => found?,
            };
            let Some(seen) = seen.and_then(Fragment::of) else { return Ok(None) };
            let Some(found) = pattern.captures(&seen.text) else { return Ok(None) };
            for name in pattern.capture_names().flatten() {
                let group = found.name(name).map_or(Data::Null, |group| group.as_str().into());
                groups.insert(name.to_owned(), group);
            }
        }
        Ok(Some(Data::Table(groups)))
    }
}

/// Output and headers are text, so 7 is "7" there.
fn is_same(a: &Data, b: &Data) -> bool {
    match (a, b) {
        (Data::Text(text), other @ (Data::Number(_) | Data::Boolean(_)))
        | (other @ (Data::Number(_) | Data::Boolean(_)), Data::Text(text)) => *text == other.text(),
        _ => is_equal(a, b),
    }
}

fn is_equal(a: &Data, b: &Data) -> bool {
    match (a, b) {
        (Data::Number(a), Data::Number(b)) => is_same_number(a, b),
        (Data::List(a), Data::List(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_equal(a, b))
        }
        (Data::Table(a), Data::Table(b)) => {
            a.len() == b.len()
                && a.iter().all(|(name, a)| b.get(name).is_some_and(|b| is_equal(a, b)))
        }
        _ => a == b,
    }
}

/// Integers are compared exactly, and other numbers as binary64, which is all that TOML has.
fn is_same_number(a: &str, b: &str) -> bool {
    let real = |written: &str| written.parse::<f64>().ok().filter(|real| real.is_finite());
    let are_integers = !a.contains(['.', 'e', 'E']) && !b.contains(['.', 'e', 'E']);
    match (real(a), real(b)) {
        (Some(a), Some(b)) if !are_integers || a == 0.0 => a == b,
        _ => a == b,
    }
}
