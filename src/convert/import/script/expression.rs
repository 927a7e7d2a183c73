//! Expressions of JavaScript in OCL.

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use super::types::{Base, Type};
use super::{Expr, Variable};
use crate::import::outline::is_in;
use mbtgen_core::limits;
use mbtgen_core::model::quoted;

/// How tightly an expression of OCL binds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Or,
    And,
    Equality,
    Order,
    Sum,
    Product,
    Unary,
    Postfix,
}

pub struct Ocl {
    pub text: String,
    pub level: Level,
    pub ty: Type,
}

pub struct Attribute {
    /// As the spec writes it.
    pub name: String,
    pub ty: Option<Type>,
}

#[derive(Default)]
pub struct Scope<'a> {
    pub attributes: IndexMap<Variable, Attribute>,
    pub states: FxHashSet<&'a str>,
    /// Those that the post under way has yet to set, and so reads with `@pre`.
    pub unset: FxHashSet<Variable>,
    /// Some string has a character past U+FFFF, which JavaScript counts and orders as two code units.
    pub has_wide_text: bool,
}

pub type Translated<T = Ocl> = Result<T, String>;

impl Ocl {
    fn new(text: String, level: Level, ty: impl Into<Type>) -> Self {
        Self { text, level, ty: ty.into() }
    }

    fn atom(text: impl Into<String>, ty: impl Into<Type>) -> Self {
        Self::new(text.into(), Level::Postfix, ty)
    }

    /// In parentheses, if it binds less tightly.
    pub fn at(&self, level: Level) -> String {
        if self.level < level { format!("({})", self.text) } else { self.text.clone() }
    }

    fn infix(&self, (operator, level): (&str, Level), right: &Self, ty: impl Into<Type>) -> Self {
        let right =
            if right.level <= level { right.at(Level::Postfix) } else { right.text.clone() };
        Self::new(format!("{} {operator} {right}", self.at(level)), level, ty)
    }

    fn call(&self, name: &str, arguments: &[Self], ty: impl Into<Type>) -> Self {
        let source = self.at(Level::Postfix);
        let dot = if self.ty.is_array { "->" } else { "." };
        Self::atom(format!("{source}{dot}{name}({})", joined(arguments)), ty)
    }

    fn negated(&self) -> Self {
        Self::new(format!("-{}", self.at(Level::Postfix)), Level::Unary, self.ty.base)
    }

    /// JavaScript counts from 0, and OCL from 1.
    fn shifted(&self, operator: &str) -> Self {
        self.infix((operator, Level::Sum), &Self::atom("1", Base::Integer), Base::Integer)
    }

    /// Whether JavaScript takes it for true.
    fn truth(self) -> Self {
        let compared = |operator, value: &str| {
            self.infix((operator, Level::Equality), &Self::atom(value, self.ty), Base::Boolean)
        };
        let is_not_blank = match self.ty.base {
            _ if self.ty.is_array => return compared("<>", "null"),
            Base::Unknown => return compared("<>", "null"),
            Base::Boolean if self.ty.is_optional() => return compared("=", "true"),
            Base::Boolean => return self,
            Base::Integer | Base::Real => compared("<>", "0"),
            Base::String => compared("<>", "''"),
        };
        match self.ty.is_optional() {
            true => compared("<>", "null").infix(("and", Level::And), &is_not_blank, Base::Boolean),
            false => is_not_blank,
        }
    }

    /// How many code units the first so many characters of a string have.
    fn units(&self, count: &str) -> Self {
        let wide = format!(
            "{}.characters()->take({count})->select(_c | _c > '\\u{{ffff}}')->size()",
            self.at(Level::Postfix)
        );
        Self::new(format!("{count} + {wide}"), Level::Sum, Base::Integer)
    }

    /// The first code unit of a wide character lies between U+D7FF and U+E000.
    fn in_order_of_units(&self) -> Self {
        let key = "if _c > '\\u{ffff}' then '\\u{d7ff}' + _c else _c endif";
        Self::atom(
            format!("{}.characters()->collect(_c | {key})", self.at(Level::Postfix)),
            Base::String,
        )
    }

    /// Whether it is a literal with some text in it.
    fn is_filled(&self) -> bool {
        self.level == Level::Postfix
            && self.text.starts_with('\'')
            && self.text.ends_with('\'')
            && self.text != "''"
    }

    fn into_string(self) -> Translated {
        match self.ty {
            ty if ty.is(Base::String) => Ok(self),
            ty if ty.is(Base::Integer) || ty.is(Base::Boolean) => {
                Ok(self.call("toString", &[], Base::String))
            }
            ty => Err(format!("a value of the type {ty} is not translated to a string")),
        }
    }
}

/// SCXML keeps the names that start with `_` from its users.
pub fn counter(depth: usize) -> String {
    format!("_place{depth}")
}

fn joined(all: &[Ocl]) -> String {
    Vec::from_iter(all.iter().map(|each| &*each.text)).join(", ")
}

impl Scope<'_> {
    /// A name that its model never sets may be a global one.
    pub fn attribute(&self, variable: &Variable) -> Translated<(&str, Type)> {
        let global = || self.attributes.get(&Variable { owner: None, ..variable.clone() });
        let found = self.attributes.get(variable).or_else(global);
        let found = found.and_then(|attribute| Some((&*attribute.name, attribute.ty?)));
        let name = &variable.name;
        let is_of_a_model = |other: &Variable| other.name == *name && other.owner.is_some();
        found.ok_or_else(|| match variable.owner {
            None if self.attributes.keys().any(is_of_a_model) => format!(
                "the variable `{name}` belongs to a model, but a script that mentions `global.` sees only global variables"
            ),
            _ => format!("the variable `{name}` is never given a value"),
        })
    }

    pub fn condition(&self, expr: &Expr) -> Translated {
        match expr {
            Expr::Binary(operator @ ("&&" | "||"), both) => {
                let operator =
                    if *operator == "&&" { ("and", Level::And) } else { ("or", Level::Or) };
                let left = self.condition(&both[0])?;
                Ok(left.infix(operator, &self.condition(&both[1])?, Base::Boolean))
            }
            _ => self.value(expr).map(Ocl::truth),
        }
    }

    pub fn value(&self, expr: &Expr) -> Translated {
        let parts =
            || expr.parts().iter().map(|part| self.value(part)).collect::<Translated<Vec<_>>>();
        let value = match expr {
            Expr::Counter(depth) => Ocl::atom(counter(*depth), Base::Integer),
            Expr::Null => Ocl::atom("null", Type::NULL),
            Expr::Undefined => Ocl::atom("null", Type::UNDEFINED),
            Expr::Deadline(delay) => Ocl::new(format!("now + {delay}"), Level::Sum, Base::Integer),
            Expr::Boolean(value) => Ocl::atom(value.to_string(), Base::Boolean),
            Expr::Number(digits) if digits.contains('.') => Ocl::atom(digits, Base::Real),
            Expr::Number(digits) => Ocl::atom(digits, Base::Integer),
            Expr::String(text) => Ocl::atom(quoted(text), Base::String),
            Expr::Array(_) => array(&parts()?)?,
            Expr::Variable(variable) => {
                let (name, ty) = self.attribute(variable)?;
                let time = if self.unset.contains(variable) { "@pre" } else { "" };
                Ocl::atom(format!("{name}{time}"), ty)
            }
            Expr::IsIn(state) if self.states.contains(&**state) => {
                Ocl::atom(is_in(state), Base::Boolean)
            }
            Expr::IsIn(state) => return Err(format!("there is no state `{state}`")),
            Expr::Not(operand) => {
                let operand = self.condition(operand)?.at(Level::Postfix);
                Ocl::new(format!("not {operand}"), Level::Unary, Base::Boolean)
            }
            Expr::Negated(operand) => match self.value(operand)? {
                number if number.ty.is_number() => number.negated(),
                other => return Err(unfit("-", &[other])),
            },
            Expr::Binary(operator, both) => {
                let [left, right] = [self.value(&both[0])?, self.value(&both[1])?];
                let are_wide =
                    self.has_wide_text && left.ty.is(Base::String) && right.ty.is(Base::String);
                match *operator {
                    "<" | "<=" | ">" | ">=" if are_wide => left.in_order_of_units().infix(
                        (operator, Level::Order),
                        &right.in_order_of_units(),
                        Base::Boolean,
                    ),
                    _ => binary(operator, left, right)?,
                }
            }
            Expr::Conditional(all) => {
                let (then, otherwise) = (self.value(&all[1])?, self.value(&all[2])?);
                let condition = self.condition(&all[0])?.text;
                let text =
                    format!("if {condition} then {} else {} endif", then.text, otherwise.text);
                Ocl::new(text, Level::Unary, then.ty.join(otherwise.ty)?)
            }
            Expr::Index(_) => call("[]", &parts()?, self.has_wide_text)?,
            Expr::Call(name, _) => call(name, &parts()?, self.has_wide_text)?,
            Expr::Changed(method, _) => changed(method, &parts()?)?,
        };
        // Some calls write their operands several times.
        match value.text.len() as u64 > limits::FILE_BYTES {
            true => Err("it is too long in OCL".to_owned()),
            false => Ok(value),
        }
    }
}

fn unfit(name: &str, operands: &[Ocl]) -> String {
    let types = Vec::from_iter(operands.iter().map(|each| each.ty.to_string())).join(", ");
    format!("`{name}` is not translated for ({types})")
}

fn array(items: &[Ocl]) -> Translated {
    let element = items.iter().try_fold(Base::Unknown.into(), |ty: Type, item| match item.ty {
        element if element.is_array || element.is_optional() => {
            Err("an array may only hold plain values".to_owned())
        }
        element => ty.join(element),
    })?;
    Ok(Ocl::atom(format!("Sequence{{{}}}", joined(items)), Type { is_array: true, ..element }))
}

fn may_confuse_absences(left: Type, right: Type) -> bool {
    left.may_be_null && right.may_be_undefined || left.may_be_undefined && right.may_be_null
}

/// One side may be `null` where the other is `undefined`.
fn strictly_equal(operator: &str, left: &Ocl, right: &Ocl) -> Translated {
    if let Some(both) =
        [left, right].into_iter().find(|side| side.ty.may_be_null && side.ty.may_be_undefined)
    {
        return Err(format!(
            "`{}` may be `null` or `undefined`, which a spec cannot tell apart; use `{}`",
            both.text,
            &operator[..2]
        ));
    }
    if left.ty.is(Base::Unknown) || right.ty.is(Base::Unknown) {
        return Ok(Ocl::atom((operator == "!==").to_string(), Base::Boolean));
    }
    let [left, right] = [left, right].map(|side| side.at(Level::Order));
    Ok(match operator {
        "===" => {
            Ocl::new(format!("{left} <> null and {left} = {right}"), Level::And, Base::Boolean)
        }
        _ => Ocl::new(format!("{left} = null or {left} <> {right}"), Level::Or, Base::Boolean),
    })
}

fn binary(operator: &str, left: Ocl, right: Ocl) -> Translated {
    let both = |base| left.ty.is(base) && right.ty.is(base);
    let are_numbers = left.ty.is_number() && right.ty.is_number();
    let number = if both(Base::Integer) { Base::Integer } else { Base::Real };
    // JavaScript compares arrays by identity.
    let are_comparable = left.ty.join(right.ty).is_ok() && !(left.ty.is_array && right.ty.is_array);
    let (written, level, base) = match operator {
        "&&" if both(Base::Boolean) => ("and", Level::And, Base::Boolean),
        "||" if both(Base::Boolean) => ("or", Level::Or, Base::Boolean),
        "===" | "!==" if are_comparable && may_confuse_absences(left.ty, right.ty) => {
            return strictly_equal(operator, &left, &right);
        }
        "==" | "===" if are_comparable => ("=", Level::Equality, Base::Boolean),
        "!=" | "!==" if are_comparable => ("<>", Level::Equality, Base::Boolean),
        "<" | "<=" | ">" | ">=" if are_numbers || both(Base::String) => {
            (operator, Level::Order, Base::Boolean)
        }
        "+" | "-" if are_numbers => (operator, Level::Sum, number),
        "+" if left.ty.is(Base::String) || right.ty.is(Base::String) => {
            let left = left.into_string()?;
            return Ok(left.infix(("+", Level::Sum), &right.into_string()?, Base::String));
        }
        "*" if are_numbers => (operator, Level::Product, number),
        "/" if are_numbers => (operator, Level::Product, Base::Real),
        "%" if both(Base::Integer) => ("mod", Level::Product, Base::Integer),
        _ => return Err(unfit(operator, &[left, right])),
    };
    Ok(left.infix((written, level), &right, base))
}

fn call(name: &str, all: &[Ocl], has_wide_text: bool) -> Translated {
    let [source, rest @ ..] = all else { return Err(format!("`{name}` is not translated")) };
    let ty = source.ty;
    let are_numbers = all.iter().all(|each| each.ty.is_number());
    let are_strings = all.iter().all(|each| each.ty.is(Base::String));
    let is_element =
        |item: &Ocl| ty.is_array && !item.ty.is_array && item.ty.join(ty.base.into()).is_ok();
    Ok(match (name, rest) {
        ("length", []) if are_strings && has_wide_text => {
            source.units(&source.call("size", &[], Base::Integer).text)
        }
        ("[]", _) if ty.is(Base::String) && has_wide_text => {
            return Err(
                "an index into a string may give half of a character past U+FFFF".to_owned()
            );
        }
        ("length", []) if ty.is_array || are_strings => source.call("size", &[], Base::Integer),
        ("[]", [index]) if (ty.is_array || ty.is(Base::String)) && index.ty.is(Base::Integer) => {
            source.call("at", &[index.shifted("+")], ty.base)
        }
        ("includes", [item]) if is_element(item) => source.call(name, rest, Base::Boolean),
        // Every string has the empty one in JavaScript, and in OCL the empty one does not.
        ("includes", [part]) if are_strings => {
            let place = source.call("indexOf", rest, Base::Integer);
            let is_there =
                place.infix((">", Level::Order), &Ocl::atom("0", Base::Integer), Base::Boolean);
            match part.is_filled() {
                true => is_there,
                false => Ocl::new(
                    format!("{} = '' or {}", part.at(Level::Order), is_there.text),
                    Level::Or,
                    Base::Boolean,
                ),
            }
        }
        ("indexOf", [part]) if are_strings => {
            let mut place = source.call(name, rest, Base::Integer).shifted("-");
            if has_wide_text {
                let text = format!(
                    "if {} < 0 then -1 else {} endif",
                    place.text,
                    source.units(&place.text).text
                );
                place = Ocl::new(text, Level::Unary, Base::Integer);
            }
            match part.is_filled() {
                true => place,
                false => Ocl::new(
                    format!("if {} = '' then 0 else {} endif", part.at(Level::Order), place.text),
                    Level::Unary,
                    Base::Integer,
                ),
            }
        }
        ("indexOf", [item]) if is_element(item) => {
            let is_there = source.call("includes", rest, Base::Boolean).text;
            let place = source.call(name, rest, Base::Integer).shifted("-").text;
            let text = format!("if {is_there} then {place} else -1 endif");
            Ocl::new(text, Level::Unary, Base::Integer)
        }
        ("startsWith" | "endsWith", [_]) if are_strings => source.call(name, rest, Base::Boolean),
        ("toUpperCase" | "toLowerCase", []) if are_strings => source.call(name, rest, Base::String),
        ("Math.abs", []) if are_numbers => source.call("abs", rest, ty.base),
        ("Math.floor", []) if are_numbers => source.call("floor", rest, Base::Integer),
        ("Math.round", []) if are_numbers => source.call("round", rest, Base::Integer),
        ("Math.ceil", []) if are_numbers => {
            source.negated().call("floor", rest, Base::Integer).negated()
        }
        ("Math.pow", [power]) if are_numbers && let Ok(power @ 1..=8) = power.text.parse() => {
            Ocl::new(vec![source.at(Level::Unary); power].join(" * "), Level::Product, ty.base)
        }
        ("Math.min", [other]) if are_numbers => source.call("min", rest, ty.join(other.ty)?.base),
        ("Math.max", [other]) if are_numbers => source.call("max", rest, ty.join(other.ty)?.base),
        _ => return Err(unfit(name, all)),
    })
}

fn changed(method: &str, all: &[Ocl]) -> Translated {
    let [source, rest @ ..] = all else { return Err(unfit(method, all)) };
    let ty = source.ty.join(array(rest)?.ty)?;
    Ok(match (method, rest) {
        ("push", [_]) => source.call("append", rest, ty),
        ("unshift", [_]) => source.call("prepend", rest, ty),
        ("shift", []) => source.call("drop", &[Ocl::atom("1", Base::Integer)], ty),
        ("pop", []) => {
            source.call("take", &[source.call("size", &[], Base::Integer).shifted("-")], ty)
        }
        _ => return Err(unfit(method, all)),
    })
}
