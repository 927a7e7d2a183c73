//! Strings with `{placeholders}`, and what those stand for.

use std::fmt;

use super::Fault;
use super::data::Data;
use super::filter::Filter;

/// The names whose values come from the system, which is at fault if a part of one is missing.
const OBSERVED: [&str; 10] =
    ["event", "status", "text", "lines", "json", "headers", "stdout", "stderr", "match", "item"];
/// The names whose parts come and go, and are null meanwhile.
const PASSING: [&str; 2] = ["kept", "cookies"];

const UNCLOSED: &str = "this string has a `{` that is not closed";
const MALFORMED: &str = "a placeholder is names with dots between, as in `{args.amount}`";

/// A name, then the fields and indices that lead into its value.
#[derive(Clone, PartialEq)]
pub struct Reference {
    pub name: String,
    pub path: Vec<String>,
}

#[derive(Clone)]
pub struct Template(pub Vec<Segment>);

#[derive(Clone)]
pub enum Segment {
    Written(String),
    Placeholder(Reference),
    Filtered(Reference, Vec<Filter>),
}

/// A template that is filled in. It knows its values apart, so that each can be kept from
/// meaning anything where the text goes.
pub struct Text(pub Vec<Fragment>);

pub struct Fragment {
    pub text: String,
    pub is_value: bool,
}

#[derive(Clone, Default)]
pub struct Scope<'a>(Vec<(&'static str, &'a Data)>);

impl Template {
    pub fn parse(mut rest: &str) -> Result<Self, &'static str> {
        let mut parts = Vec::new();
        let mut written = String::new();
        while let Some(at) = rest.find(['{', '}']) {
            let (brace, after) = rest[at..].split_at(1);
            written += &rest[..at];
            if let Some(after) = after.strip_prefix(brace) {
                written += brace;
                rest = after;
            } else if brace == "}" {
                return Err("this string has a `}` that closes nothing");
            } else {
                let (place, after) = Reference::parse(after)?;
                let (filters, after) = filters(after)?;
                if !written.is_empty() {
                    parts.push(Segment::Written(std::mem::take(&mut written)));
                }
                parts.push(if filters.is_empty() {
                    Segment::Placeholder(place)
                } else {
                    Segment::Filtered(place, filters)
                });
                rest = after;
            }
        }
        written += rest;
        parts.extend((!written.is_empty()).then_some(Segment::Written(written)));
        Ok(Self(parts))
    }

    /// The placeholder that is all there is to it.
    pub fn lone(&self) -> Option<&Reference> {
        match &self.0[..] {
            [Segment::Placeholder(place)] => Some(place),
            _ => None,
        }
    }

    /// The value itself, with its type, if one placeholder is all there is to it.
    pub fn lone_value(&self, scope: &Scope) -> Result<Option<Data>, Fault> {
        match &self.0[..] {
            [Segment::Placeholder(place)] => scope.get(place).cloned().map(Some),
            [Segment::Filtered(place, filters)] => scope.filtered(place, filters).map(Some),
            _ => Ok(None),
        }
    }

    /// Its text, if it has no placeholder.
    pub fn constant(&self) -> Option<&str> {
        match &self.0[..] {
            [] => Some(""),
            [Segment::Written(text)] => Some(text),
            _ => None,
        }
    }

    /// A null in it makes the whole null.
    pub fn fill(&self, scope: &Scope) -> Result<Option<Text>, Fault> {
        let pieces = self.0.iter().map(|part| match part {
            Segment::Written(text) => Ok(Some(Fragment { text: text.clone(), is_value: false })),
            Segment::Placeholder(place) => Ok(Fragment::of(scope.get(place)?)),
            Segment::Filtered(place, filters) => Ok(Fragment::of(&scope.filtered(place, filters)?)),
        });
        Ok(pieces.collect::<Result<Option<_>, _>>()?.map(Text))
    }
}

/// Reads up to and past the closing brace.
fn filters(mut rest: &str) -> Result<(Vec<Filter>, &str), &'static str> {
    let mut filters = Vec::new();
    while let Some(after) = rest.trim_start().strip_prefix('|') {
        let mut is_quoted = false;
        let end = after.find(|each| {
            is_quoted ^= each == '\'';
            !is_quoted && matches!(each, '|' | '}')
        });
        let (filter, after) = after.split_at(end.ok_or(UNCLOSED)?);
        filters.push(Filter::parse(filter.trim())?);
        rest = after;
    }
    Ok((filters, rest.strip_prefix('}').ok_or(MALFORMED)?))
}

impl Reference {
    /// Reads up to what follows its last name.
    fn parse(mut rest: &str) -> Result<(Self, &str), &'static str> {
        let mut names = Vec::new();
        loop {
            let (name, after) = match rest.strip_prefix('\'') {
                Some(quoted) => quoted.split_once('\'').ok_or(MALFORMED)?,
                None => match rest.find(|each| !is_plain(each)).ok_or(UNCLOSED)? {
                    0 => return Err(MALFORMED),
                    end => rest.split_at(end),
                },
            };
            names.push(name.to_owned());
            let Some(more) = after.strip_prefix('.') else { return Ok((Self::new(names), after)) };
            rest = more;
        }
    }

    /// There is at least one name.
    pub fn new(mut names: Vec<String>) -> Self {
        let name = names.remove(0);
        if name == "headers" {
            names.iter_mut().for_each(|header| header.make_ascii_lowercase());
        }
        Self { name, path: names }
    }
}

fn is_plain(character: char) -> bool {
    unicode_ident::is_xid_continue(character) || "-$@".contains(character)
}

impl fmt::Display for Reference {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.name)?;
        self.path.iter().try_for_each(|name| match name.chars().all(is_plain) {
            true => write!(out, ".{name}"),
            false => write!(out, ".'{name}'"),
        })
    }
}

impl Fragment {
    pub fn of(value: &Data) -> Option<Self> {
        (*value != Data::Null).then(|| Self { text: value.text(), is_value: true })
    }
}

impl Text {
    pub fn joined(&self) -> String {
        self.with_values(str::to_owned)
    }

    pub fn with_values(&self, change: impl Fn(&str) -> String) -> String {
        let pieces = self.0.iter();
        pieces
            .map(|each| if each.is_value { change(&each.text) } else { each.text.clone() })
            .collect()
    }

    pub fn has_a_value_with(&self, characters: &[char]) -> bool {
        self.0.iter().any(|piece| piece.is_value && piece.text.contains(characters))
    }
}

impl<'a> Scope<'a> {
    pub fn with(&self, name: &'static str, value: &'a Data) -> Self {
        Self([&self.0[..], &[(name, value)]].concat())
    }

    pub fn and(&self, names: &'a [(&'static str, Data)]) -> Self {
        Self(self.0.iter().copied().chain(names.iter().map(|(name, json)| (*name, json))).collect())
    }

    pub fn named(&self, name: &str) -> Option<&'a Data> {
        self.0.iter().rfind(|(known, _)| *known == name).map(|(_, value)| *value)
    }

    pub fn get(&self, place: &Reference) -> Result<&'a Data, Fault> {
        match self.find(place)? {
            Some(value) => Ok(value),
            None if OBSERVED.contains(&&*place.name) => {
                Err(Fault::System(format!("it has no `{place}`")))
            }
            None if PASSING.contains(&&*place.name) => Ok(&Data::Null),
            None => Err(Fault::Driver(format!("there is no `{place}`"))),
        }
    }

    fn filtered(&self, place: &Reference, filters: &[Filter]) -> Result<Data, Fault> {
        let has_fallback = filters.iter().any(|filter| matches!(filter, Filter::Or(_)));
        let value =
            if has_fallback { self.find(place)?.unwrap_or(&Data::Null) } else { self.get(place)? };
        filters.iter().try_fold(value.clone(), |value, filter| filter.apply(value, self))
    }

    /// Finds nothing if a field or an index is missing.
    pub fn find(&self, place: &Reference) -> Result<Option<&'a Data>, Fault> {
        let whole = self.named(&place.name).ok_or_else(|| match &*place.name {
            "json" => Fault::System("it is not JSON".to_owned()),
            name => Fault::Driver(format!("there is no `{name}`")),
        })?;
        let found = place.path.iter().try_fold(whole, |value, name| match value {
            Data::List(items) => items.get(name.parse::<usize>().ok()?),
            Data::Null if !OBSERVED.contains(&&*place.name) => Some(value),
            Data::Unreadable(_) => Some(value),
            _ => value.field(name),
        });
        match found.and_then(Data::unreadable) {
            Some(what) => {
                Err(Fault::Driver(format!("the driver cannot read `{place}`, which holds {what}")))
            }
            None => Ok(found),
        }
    }
}
