//! What placeholders stand for: JSON whose numbers keep their digits.

use std::fmt;

use indexmap::IndexMap;
use serde::de::IgnoredAny;

use mbtgen_suite::format::Json;

/// Arrays and objects inside one another.
const DEEPEST: usize = 128;

#[derive(Clone, Default, PartialEq)]
pub enum Data {
    #[default]
    Null,
    Boolean(bool),
    /// As it was written.
    Number(String),
    Text(String),
    List(Vec<Data>),
    Table(Table),
    /// What a correct system may send, but the driver cannot hold. It matters only if it is used.
    Unreadable(&'static str),
}

pub type Table = IndexMap<String, Data>;

const LONE_SURROGATE: Data = Data::Unreadable("half of a surrogate pair");

impl Data {
    /// Reads all that RFC 8259 allows, which is more than `Json` holds.
    pub fn parse(mut text: &str) -> Option<Self> {
        serde_json::from_str::<IgnoredAny>(text).ok()?;
        Self::take(&mut text, 0)
    }

    /// Takes the next value from a text that is known to be JSON. There is none at a closing bracket.
    fn take(rest: &mut &str, depth: usize) -> Option<Self> {
        *rest = rest.trim_start_matches([' ', '\t', '\n', '\r', ',', ':']);
        if let Some(after) = rest.strip_prefix([']', '}']) {
            *rest = after;
            return None;
        }
        if depth < DEEPEST && rest.starts_with(['[', '{']) {
            let is_list = rest.starts_with('[');
            *rest = &rest[1..];
            let parts = std::iter::from_fn(|| Self::take(rest, depth + 1));
            return Some(if is_list { parts.collect() } else { Self::of_members(parts) });
        }
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        values.next()?.ok()?;
        let (written, after) = rest.split_at(values.byte_offset());
        *rest = after;
        Some(match written.chars().next()? {
            'n' => Self::Null,
            't' => Self::Boolean(true),
            'f' => Self::Boolean(false),
            '"' => serde_json::from_str(written).map_or(LONE_SURROGATE, Self::Text),
            '[' | '{' => Self::Unreadable("arrays or objects that are nested too deeply"),
            _ => Self::Number(written.to_owned()),
        })
    }

    /// Keys and values take turns.
    fn of_members(mut parts: impl Iterator<Item = Self>) -> Self {
        let mut table = Table::new();
        while let Some(key) = parts.next() {
            let value = parts.next().unwrap_or_default();
            match key {
                Self::Text(key) => table.insert(key, value),
                _ => table.insert(char::REPLACEMENT_CHARACTER.into(), LONE_SURROGATE),
            };
        }
        Self::Table(table)
    }

    pub fn field(&self, name: &str) -> Option<&Self> {
        match self {
            Self::Table(fields) => fields.get(name),
            _ => None,
        }
    }

    /// The first part that cannot be read, in words.
    pub fn unreadable(&self) -> Option<&'static str> {
        match self {
            Self::Unreadable(what) => Some(what),
            Self::List(items) => items.iter().find_map(Self::unreadable),
            Self::Table(fields) => fields.values().find_map(Self::unreadable),
            _ => None,
        }
    }

    /// A string as it is, and anything else as JSON.
    pub fn text(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            _ => self.to_string(),
        }
    }
}

impl fmt::Display for Data {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let comma = |index| if index == 0 { "" } else { "," };
        match self {
            Self::Null | Self::Unreadable(_) => out.write_str("null"),
            Self::Boolean(value) => write!(out, "{value}"),
            Self::Number(written) => out.write_str(written),
            Self::Text(text) => write!(out, "{}", Json::from(&**text)),
            Self::List(items) => {
                out.write_str("[")?;
                for (index, item) in items.iter().enumerate() {
                    write!(out, "{}{item}", comma(index))?;
                }
                out.write_str("]")
            }
            Self::Table(fields) => {
                out.write_str("{")?;
                for (index, (name, value)) in fields.iter().enumerate() {
                    write!(out, "{}{}:{value}", comma(index), Json::from(&**name))?;
                }
                out.write_str("}")
            }
        }
    }
}

impl From<&Json> for Data {
    fn from(json: &Json) -> Self {
        match json {
            Json::Null => Self::Null,
            Json::Bool(value) => Self::Boolean(*value),
            Json::Number(number) => Self::Number(number.to_string()),
            Json::String(text) => Self::Text(text.clone()),
            Json::Array(items) => items.iter().map(Self::from).collect(),
            Json::Object(fields) => {
                fields.iter().map(|(name, value)| (name.clone(), value.into())).collect()
            }
        }
    }
}

impl From<&str> for Data {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<i64> for Data {
    fn from(whole: i64) -> Self {
        Self::Number(whole.to_string())
    }
}

impl FromIterator<Self> for Data {
    fn from_iter<I: IntoIterator<Item = Self>>(items: I) -> Self {
        Self::List(items.into_iter().collect())
    }
}

impl FromIterator<(String, Self)> for Data {
    fn from_iter<I: IntoIterator<Item = (String, Self)>>(fields: I) -> Self {
        Self::Table(fields.into_iter().collect())
    }
}
