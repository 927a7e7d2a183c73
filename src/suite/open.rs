//! The stored form of a step that depends on what the system picks: binders, and expressions over
//! them. `docs/suite-format.md` says how such a step is run.

use dashu_int::IBig;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::format::{Answer, Json};
use mbtgen_core::model::{MessageOrder, Name, Outline};

/// An object with only this field stands for a Boolean, a number, a string or an enum's literal.
pub const HOLE: &str = "$";

/// The fields are in the order in which a test uses them. A name lasts to the end of its test.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Open {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub before: Vec<Definition>,
    /// Unless this holds, the step is not sent, and the test is inconclusive.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub needs: Option<Expr>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub bind: Vec<Binder>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<Definition>,
    /// The step's own `expect` is allowed only if this holds.
    #[serde(rename = "if", skip_serializing_if = "Option::is_none")]
    pub condition: Option<Expr>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub or: Vec<Alternative>,
    /// Names an Integer: 0 if the answer was `expect`, and else its place in `or`, counted from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub case: Option<Name>,
    /// The spec may allow more answers than these, so another one is inconclusive.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub partial: bool,
    /// Even in a `partial` step, an answer outside this fails.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outline: Option<Outline>,
    /// The spec may forbid some of the answers that these allow, so the test cannot pass.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub loose: bool,
    /// Names for `breaks` and `within`, which may read `case`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub watch: Vec<Definition>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub breaks: Vec<Break>,
    /// Unless this holds, the system has picked outside the hypotheses, and the test is inconclusive.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub within: Option<Expr>,
}

/// If the condition holds, the answers so far break an assertion, and the test fails.
#[derive(Clone, Serialize, Deserialize)]
pub struct Break {
    pub assertion: Name,
    #[serde(rename = "if")]
    pub condition: Expr,
    pub line: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Definition {
    pub name: Name,
    #[serde(rename = "type")]
    pub sort: Sort,
    pub value: Expr,
}

/// Names a part of the answer. If the answer has no such part of that sort, the value is `false`,
/// 0 or the empty string. An enum's literal is bound as its name.
#[derive(Clone, Serialize, Deserialize)]
pub struct Binder {
    pub name: Name,
    #[serde(rename = "type")]
    pub sort: Sort,
    /// Without one, the path starts at the result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<Which>,
    /// Names of arguments and of a tuple's fields, and places in arrays, counted from 0.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub path: Vec<Key>,
}

/// One of the messages that have this name and this receiver, counted from 0.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Which {
    pub name: Name,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to: Option<Name>,
    pub nth: usize,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Key {
    Place(usize),
    Field(Name),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Alternative {
    #[serde(rename = "if", default, skip_serializing_if = "Option::is_none")]
    pub condition: Option<Expr>,
    pub expect: Answer,
    #[serde(flatten)]
    pub order: MessageOrder,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Sort {
    Boolean,
    Integer,
    Real,
    String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Json", into = "Json")]
pub enum Expr {
    Boolean(bool),
    Integer(IBig),
    String(Name),
    Variable(Name),
    Apply(Function, Vec<Expr>),
}

/// Each is total. Operands are of one sort unless noted, and positions count characters from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Function {
    Not,
    /// These two take two operands or more.
    And,
    Or,
    If,
    #[serde(rename = "=")]
    Equal,
    #[serde(rename = "<>")]
    Differs,
    /// These two compare numbers, or strings by code point.
    #[serde(rename = "<=")]
    AtMost,
    #[serde(rename = "<")]
    Less,
    #[serde(rename = "+")]
    Add,
    #[serde(rename = "-")]
    Subtract,
    #[serde(rename = "*")]
    Multiply,
    /// On Reals. Dividing by zero gives zero.
    #[serde(rename = "/")]
    Divide,
    /// On Integers, truncating. Dividing by zero gives zero.
    Div,
    Floor,
    /// The Real that equals an Integer.
    Real,
    Concat,
    Size,
    /// From a position, at most so many characters. It is empty if either is negative.
    Substring,
    /// Where the second string first stands in the first, or -1.
    Find,
    StartsWith,
    EndsWith,
    /// Whether the whole string matches a literal pattern, in the `regex` crate's syntax.
    Matches,
    /// The number that a string of ASCII digits stands for, and -1 for any other string.
    FromDigits,
    /// The digits of a number, and the empty string for a negative one.
    ToDigits,
    ToUpperCase,
    ToLowerCase,
}

impl Open {
    pub fn is_empty(&self) -> bool {
        self.bind.is_empty()
            && self.or.is_empty()
            && (&self.needs, &self.condition, &self.within) == (&None, &None, &None)
            && !(self.partial || self.loose)
    }
}

impl Expr {
    /// `json` stands where a Boolean, a number, a string or a literal does.
    pub fn in_hole(json: &Json) -> Option<Result<Self, String>> {
        json.get(HOLE).map(|inner| inner.clone().try_into())
    }

    pub fn into_hole(self) -> Json {
        json!({ HOLE: self })
    }

    /// An error is a sentence about what is wrong with the expression.
    pub fn sort(&self, variable: &dyn Fn(&str) -> Option<Sort>) -> Result<Sort, String> {
        use Function as F;
        use Sort::{Boolean, Integer, Real, String as Text};
        let (function, operands) = match self {
            Self::Boolean(_) => return Ok(Boolean),
            Self::Integer(_) => return Ok(Integer),
            Self::String(_) => return Ok(Text),
            Self::Variable(name) => {
                return variable(name).ok_or_else(|| format!("`{name}` is not bound here"));
            }
            Self::Apply(function, operands) => (function, operands),
        };
        let sorts = operands.iter().map(|each| each.sort(variable));
        Ok(match (function, &sorts.collect::<Result<Vec<_>, _>>()?[..]) {
            (F::Not, [Boolean]) | (F::StartsWith | F::EndsWith, [Text, Text]) => Boolean,
            (F::And | F::Or, all @ [_, _, ..]) if all.iter().all(|sort| *sort == Boolean) => {
                Boolean
            }
            (F::If, [Boolean, then, otherwise]) if then == otherwise => *then,
            (F::Equal | F::Differs, [a, b]) if a == b => Boolean,
            (F::AtMost | F::Less, [a @ (Integer | Real | Text), b]) if a == b => Boolean,
            (F::Add | F::Subtract | F::Multiply, [a @ (Integer | Real), b]) if a == b => *a,
            (F::Divide, [Real, Real]) | (F::Real, [Integer]) => Real,
            (F::Div, [Integer, Integer])
            | (F::Floor, [Real])
            | (F::Size | F::FromDigits, [Text])
            | (F::Find, [Text, Text]) => Integer,
            (F::Concat, [Text, Text])
            | (F::Substring, [Text, Integer, Integer])
            | (F::ToDigits, [Integer])
            | (F::ToUpperCase | F::ToLowerCase, [Text]) => Text,
            (F::Matches, [Text, Text]) if matches!(operands[1], Self::String(_)) => Boolean,
            _ => return Err(format!("{} has the wrong operands", json!(function))),
        })
    }
}

impl From<Expr> for Json {
    fn from(expr: Expr) -> Self {
        match expr {
            Expr::Boolean(value) => value.into(),
            Expr::Integer(value) => match super::json::integer(&value) {
                Json::String(digits) => json!(["integer", digits]),
                number => number,
            },
            Expr::String(text) => (*text).into(),
            Expr::Variable(name) => json!(["var", name]),
            Expr::Apply(function, operands) => std::iter::once(json!(function))
                .chain(operands.into_iter().map(Self::from))
                .collect(),
        }
    }
}

impl TryFrom<Json> for Expr {
    type Error = String;

    fn try_from(json: Json) -> Result<Self, String> {
        let unreadable = |json: &Json| format!("{} is no expression", super::json::excerpt(json));
        let items = match json {
            Json::Bool(value) => return Ok(Self::Boolean(value)),
            Json::String(text) => return Ok(Self::String(text.into())),
            Json::Number(ref number) if let Some(whole) = number.as_i128() => {
                return Ok(Self::Integer(whole.into()));
            }
            Json::Array(items) if !items.is_empty() => items,
            other => return Err(unreadable(&other)),
        };
        match (items[0].as_str(), &items[1..]) {
            (Some("var"), [Json::String(name)]) => Ok(Self::Variable(name.as_str().into())),
            (Some("integer"), [Json::String(digits)]) if digits.len() <= 20_000 => {
                digits.parse().map(Self::Integer).map_err(|_| unreadable(&items[1]))
            }
            _ => {
                let function =
                    Function::deserialize(&items[0]).map_err(|_| unreadable(&items[0]))?;
                let operands = items.into_iter().skip(1).map(Self::try_from);
                Ok(Self::Apply(function, operands.collect::<Result<_, _>>()?))
            }
        }
    }
}
