//! What stands after a `|` in a placeholder, as in `{json.value | or '' | from-base64}`.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_PAD_INDIFFERENT};

use super::Fault;
use super::data::Data;
use super::quote::excerpt;
use super::template::Scope;
use super::value::Value;
use crate::calendar;

pub const BUILT_IN: [(&str, Filter); 5] = [
    ("base64", Filter::Base64),
    ("from-base64", Filter::FromBase64),
    ("iso", Filter::Iso),
    ("from-iso", Filter::FromIso),
    ("without-nulls", Filter::WithoutNulls),
];

#[derive(Clone)]
pub enum Filter {
    /// It stands in for what is missing or null.
    Or(Data),
    Base64,
    FromBase64,
    /// Between milliseconds since 1970 and ISO 8601.
    Iso,
    FromIso,
    /// Leaves out each field that is null, however deep.
    WithoutNulls,
    /// It is looked up once the placeholder has been read.
    Named(String),
    /// One of the file's `[mappings]`, which has its input as `item`.
    Mapping(Arc<Value>),
}

impl Filter {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let Some(("or", fallback)) = text.split_once(' ').or((text == "or").then_some((text, "")))
        else {
            return Ok(Self::Named(text.to_owned()));
        };
        let quoted = fallback.trim().strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''));
        let fallback = quoted.map(Data::from).or_else(|| Data::parse(fallback));
        fallback
            .map(Self::Or)
            .ok_or("`or` takes a number, `true`, `false`, `null`, `[]` or a text in single quotes")
    }

    /// Null stays null, but for `or`.
    pub fn apply(&self, value: Data, scope: &Scope) -> Result<Data, Fault> {
        let unfit = |what: &str| Fault::System(format!("{} is not {what}", excerpt(&value)));
        match (self, &value) {
            (Self::Or(fallback), Data::Null) => Ok(fallback.clone()),
            (Self::Or(_) | Self::Named(_), _) | (_, Data::Null) => Ok(value),
            (Self::Mapping(mapping), _) => {
                Ok(mapping.data(&scope.with("item", &value))?.unwrap_or_default())
            }
            (Self::WithoutNulls, _) => Ok(without_nulls(value)),
            (Self::Base64, Data::List(items)) => {
                let bytes =
                    items.iter().map(|item| item.text().parse().ok()).collect::<Option<Vec<u8>>>();
                Ok(Data::Text(STANDARD.encode(bytes.ok_or_else(|| unfit("a list of bytes"))?)))
            }
            (Self::Base64, _) => Ok(Data::Text(STANDARD.encode(value.text()))),
            (Self::FromBase64, _) => {
                let digits = value.text().replace('-', "+").replace('_', "/");
                let bytes =
                    STANDARD_PAD_INDIFFERENT.decode(digits.trim()).map_err(|_| unfit("Base64"))?;
                String::from_utf8(bytes).map(Data::Text).map_err(|_| unfit("the Base64 of a text"))
            }
            (Self::Iso, _) => {
                let time = value.text().parse().ok().and_then(calendar::written);
                time.map(Data::Text).ok_or_else(|| unfit("the milliseconds of a time"))
            }
            (Self::FromIso, _) => {
                let milliseconds = calendar::milliseconds(&value.text())
                    .ok_or_else(|| unfit("a time in ISO 8601"))?;
                Ok(Data::Number(milliseconds.to_string()))
            }
        }
    }
}

fn without_nulls(value: Data) -> Data {
    match value {
        Data::List(items) => items.into_iter().map(without_nulls).collect(),
        Data::Table(fields) => {
            let given = fields.into_iter().filter(|(_, field)| *field != Data::Null);
            given.map(|(name, field)| (name, without_nulls(field))).collect()
        }
        other => other,
    }
}
