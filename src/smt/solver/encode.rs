//! Terms as Z3's expressions, and Z3's values as ours.
//!
//! Where strings are only compared, each is a number, which is a hundred times faster. What Z3
//! lacks becomes a variable of its own. That allows more models than there are, so "unsat" still
//! holds, and evaluation weeds out the rest.
//!
//! This calls the C interface, since the `z3` crate does not link several of these on Z3 4.8.

use std::ffi::{CStr, CString};

use dashu_int::IBig;
use dashu_ratio::RBig;
use rustc_hash::FxHashMap;
use z3::Context;
use z3::ast::{self, Ast, Dynamic};
use z3_sys::*;

use super::alphabet::Alphabet;
use crate::term::{Node, Operator, Sort, Term, Terms};
use mbtgen_core::model::Value;
use mbtgen_core::regex::{Regular, regular};

/// Starts the text of a string that is a number which no constant has.
pub const MADE_UP: char = '\u{E000}';

type Made = Option<Z3_ast>;

pub struct Encoder<'t> {
    terms: &'t Terms,
    context: Context,
    /// Without one, strings are numbers.
    alphabet: Option<Alphabet>,
    encoded: FxHashMap<Term, Dynamic>,
    functions: indexmap::IndexSet<Operator>,
}

/// Calls a constructor of Z3 on expressions, or on a list of them.
macro_rules! make {
    ($self:ident, $function:ident, list $operands:expr) => {{
        let held = $operands;
        let raw: Vec<Z3_ast> = held.iter().map(Ast::get_z3_ast).collect();
        // SAFETY: the operands are live expressions of this context, and the length is theirs.
        $self.wrap(unsafe { $function($self.context.get_z3_context(), raw.len() as u32, raw.as_ptr()) })
    }};
    ($self:ident, $function:ident, $($operand:expr),+ $(; $($number:expr),+)?) => {{
        let held = [$(Dynamic::clone(&$operand)),+];
        let mut raw = held.iter().map(Ast::get_z3_ast);
        // SAFETY: the operands are live expressions of this context.
        $self.wrap(unsafe {
            $function($self.context.get_z3_context(), $({ _ = stringify!($operand); raw.next()? }),+ $($(, $number)+)?)
        })
    }};
}

impl<'t> Encoder<'t> {
    pub fn new(terms: &'t Terms, alphabet: Option<Alphabet>) -> Self {
        Self {
            terms,
            context: Context::thread_local(),
            alphabet,
            encoded: FxHashMap::default(),
            functions: Default::default(),
        }
    }

    fn strings_are_numbers(&self) -> bool {
        self.alphabet.is_none()
    }

    /// There is none if Z3 cannot express the term.
    pub fn encode(&mut self, term: Term) -> Option<Dynamic> {
        if let Some(known) = self.encoded.get(&term) {
            return Some(known.clone());
        }
        let encoded = match self.terms.node(term) {
            Node::Constant(Value::String(_)) if self.strings_are_numbers() => {
                self.number(&term.index().to_string(), Sort::Integer)?
            }
            Node::Constant(value) => self.constant(value)?,
            Node::Variable(_) => self.unknown(term),
            Node::Apply(operator, operands)
                if self.strings_are_numbers() && self.terms.is_string_operation(term) =>
            {
                self.uninterpreted(term, operator, operands)?
            }
            Node::Apply(operator, operands) => {
                let is_real = *operator == Operator::Divide
                    || operands.iter().any(|each| self.terms.sort(*each) == Sort::Real);
                let mut encoded = Vec::new();
                for operand in operands {
                    let plain = self.encode(*operand)?;
                    let widens = is_real && self.terms.sort(*operand) == Sort::Integer;
                    encoded.push(if widens { make!(self, Z3_mk_int2real, plain)? } else { plain });
                }
                self.apply(term, operator, operands, &encoded)?
            }
        };
        self.encoded.insert(term, encoded.clone());
        Some(encoded)
    }

    /// What a variable's range says, which the constructors of terms take for granted.
    pub fn range(&mut self, variable: Term) -> Option<Dynamic> {
        let (low, high) = self.terms.as_variable(variable)?.range.clone()?;
        let [low, high] = [low, high].map(Value::Integer);
        let variable = self.encode(variable)?;
        make!(self, Z3_mk_and, list [make!(self, Z3_mk_le, self.constant(&low)?, variable)?, make!(self, Z3_mk_le, variable, self.constant(&high)?)?])
    }

    /// There is none for an irrational number.
    pub fn decode(&self, value: &Dynamic, sort: Sort) -> Option<Value> {
        match sort {
            Sort::Boolean => value.as_bool()?.as_bool().map(Value::Boolean),
            Sort::Integer | Sort::Real => Some(Value::number(self.numeral(value)?)),
            Sort::String if self.strings_are_numbers() => {
                let number = self.numeral(value)?.floor();
                match usize::try_from(&number).ok().and_then(|index| self.terms.node_at(index)) {
                    Some(Node::Constant(text @ Value::String(_))) => Some(text.clone()),
                    _ => Some(Value::string(format!("{MADE_UP}{number}"))),
                }
            }
            Sort::String => self.characters(value).map(Value::string),
        }
    }

    /// Z3 prints what is not ASCII as `\u{…}`, but 4.8 prints a backslash as it is. A text with
    /// one is therefore ambiguous, and is read one character at a time.
    fn characters(&self, value: &Dynamic) -> Option<String> {
        let printed = |value: &Dynamic| value.simplify().as_string()?.as_string();
        let whole = printed(value)?;
        let alphabet = self.alphabet.as_ref()?;
        if !whole.contains('\\') {
            return Some(whole);
        }
        let length = self.numeral(&make!(self, Z3_mk_seq_length, value)?.simplify())?.floor();
        let characters = (0..usize::try_from(length).ok()?).map(|index| {
            let index = self.constant(&Value::integer(index))?;
            let one = printed(&make!(self, Z3_mk_seq_at, value, index)?)?;
            match one.strip_prefix("\\u{").and_then(|rest| rest.strip_suffix('}')) {
                Some(digits) => alphabet.character(u32::from_str_radix(digits, 16).ok()?),
                None => one.chars().next(),
            }
        });
        characters.collect()
    }

    fn numeral(&self, value: &Dynamic) -> Option<RBig> {
        let context = self.context.get_z3_context();
        let raw = value.get_z3_ast();
        // SAFETY: the value is live, and the text is copied before the next call to Z3.
        unsafe {
            let text =
                Z3_is_numeral_ast(context, raw).then(|| Z3_get_numeral_string(context, raw))?;
            CStr::from_ptr(text).to_str().ok()?.parse().ok()
        }
    }

    fn wrap(&self, made: Made) -> Option<Dynamic> {
        // SAFETY: Z3 has just made this in the same context.
        made.map(|raw| unsafe { Dynamic::wrap(&self.context, raw) })
    }

    /// A function of which Z3 knows only that equal operands give equal results. The order of strings is
    /// that of a rank which each has.
    fn uninterpreted(
        &mut self,
        term: Term,
        operator: &Operator,
        operands: &[Term],
    ) -> Option<Dynamic> {
        let encoded = operands.iter().map(|each| self.encode(*each)).collect::<Option<Vec<_>>>()?;
        let applied = |name: &str, operands: &[Dynamic], sort: &z3::Sort| {
            let sorts = Vec::from_iter(operands.iter().map(Ast::get_sort));
            let function = z3::FuncDecl::new(name, &Vec::from_iter(&sorts), sort);
            function.apply(&Vec::from_iter(operands.iter().map(|each| each as &dyn Ast)))
        };
        if *operator == Operator::AtMost {
            let [low, high] =
                [0, 1].map(|side| applied("rank", &encoded[side..=side], &z3::Sort::real()));
            return make!(self, Z3_mk_le, low, high);
        }
        let number = self.functions.insert_full(operator.clone()).0;
        Some(applied(&format!("f{number}"), &encoded, &self.sort_of(term)))
    }

    fn unknown(&self, term: Term) -> Dynamic {
        Dynamic::new_const(format!("t{}", term.index()), &self.sort_of(term))
    }

    fn sort_of(&self, term: Term) -> z3::Sort {
        match self.terms.sort(term) {
            Sort::Boolean => z3::Sort::bool(),
            Sort::Real => z3::Sort::real(),
            Sort::String if !self.strings_are_numbers() => z3::Sort::string(),
            Sort::Integer | Sort::String => z3::Sort::int(),
        }
    }

    fn constant(&self, value: &Value) -> Option<Dynamic> {
        match value {
            Value::Integer(value) => self.number(&value.to_string(), Sort::Integer),
            Value::Fraction(value) => self.number(&value.to_string(), Sort::Real),
            Value::String(text) => self.text(text),
            other => Some(Dynamic::from_ast(&ast::Bool::from_bool(other.is_true()))),
        }
    }

    fn number(&self, digits: &str, sort: Sort) -> Option<Dynamic> {
        let sort = if sort == Sort::Real { z3::Sort::real() } else { z3::Sort::int() };
        let digits = CString::new(digits).ok()?;
        // SAFETY: the text and the sort outlive the call.
        self.wrap(unsafe {
            Z3_mk_numeral(self.context.get_z3_context(), digits.as_ptr(), sort.get_z3_sort())
        })
    }

    fn text(&self, text: &str) -> Option<Dynamic> {
        let alphabet = self.alphabet.as_ref()?;
        let escaped = text.chars().map(|c| format!("\\u{{{:x}}}", alphabet.code(c)));
        let escaped = CString::new(escaped.collect::<String>()).ok()?;
        // SAFETY: the text outlives the call.
        self.wrap(unsafe { Z3_mk_string(self.context.get_z3_context(), escaped.as_ptr()) })
    }

    fn apply(
        &self,
        term: Term,
        operator: &Operator,
        operands: &[Term],
        encoded: &[Dynamic],
    ) -> Option<Dynamic> {
        use Operator as O;
        let zero = || self.constant(&Value::Integer(IBig::ZERO));
        match (operator, encoded) {
            (O::Not, [a]) => make!(self, Z3_mk_not, a),
            (O::And, _) => make!(self, Z3_mk_and, list encoded),
            (O::If, [a, b, c]) => make!(self, Z3_mk_ite, a, b, c),
            (O::Equal, [a, b]) => make!(self, Z3_mk_eq, a, b),
            (O::AtMost, [a, b]) if self.terms.sort(operands[0]) == Sort::String => {
                make!(self, Z3_mk_str_le, a, b)
            }
            (O::AtMost, [a, b]) => make!(self, Z3_mk_le, a, b),
            (O::Add, _) => make!(self, Z3_mk_add, list encoded),
            (O::Multiply, _) => make!(self, Z3_mk_mul, list encoded),
            (O::Divide, [a, b]) => {
                self.unless_zero(b, make!(self, Z3_mk_div, a, b)?, self.number("0", Sort::Real)?)
            }
            (O::Quotient, [a, b]) => {
                // Z3 rounds so that the remainder is never negative, which truncates if `a` is not.
                let mirrored = make!(self, Z3_mk_div, make!(self, Z3_mk_unary_minus, a)?, b)?;
                let is_natural = make!(self, Z3_mk_le, zero()?, a)?;
                let plain = make!(self, Z3_mk_div, a, b)?;
                let mirrored = make!(self, Z3_mk_unary_minus, mirrored)?;
                self.unless_zero(b, make!(self, Z3_mk_ite, is_natural, plain, mirrored)?, zero()?)
            }
            (O::Floor, [a]) => make!(self, Z3_mk_real2int, a),
            (O::Concat, _) => make!(self, Z3_mk_seq_concat, list encoded),
            (O::Length, [a]) => make!(self, Z3_mk_seq_length, a),
            (O::Substring, [a, b, c]) => make!(self, Z3_mk_seq_extract, a, b, c),
            (O::Find, [a, b]) => make!(self, Z3_mk_seq_index, a, b, zero()?),
            (O::StartsWith, [text, part]) => make!(self, Z3_mk_seq_prefix, part, text),
            (O::EndsWith, [text, part]) => make!(self, Z3_mk_seq_suffix, part, text),
            (O::FromDigits, [a]) => make!(self, Z3_mk_str_to_int, a),
            (O::ToDigits, [a]) => make!(self, Z3_mk_int_to_str, a),
            (O::Matches(regex), [text]) => {
                match regular(&regex.syntax, true, true).and_then(|each| self.regex(&each)) {
                    Some(regex) => make!(self, Z3_mk_seq_in_re, text, regex),
                    None => Some(self.unknown(term)),
                }
            }
            _ => Some(self.unknown(term)),
        }
    }

    fn unless_zero(&self, divisor: &Dynamic, quotient: Dynamic, zero: Dynamic) -> Option<Dynamic> {
        make!(self, Z3_mk_ite, make!(self, Z3_mk_eq, divisor, zero)?, zero, quotient)
    }

    fn either(&self, mut options: Vec<Dynamic>) -> Option<Dynamic> {
        if options.len() < 2 { options.pop() } else { make!(self, Z3_mk_re_union, list options) }
    }

    fn regex(&self, regex: &Regular) -> Option<Dynamic> {
        let each = |parts: &[Regular]| {
            parts.iter().map(|part| self.regex(part)).collect::<Option<Vec<_>>>()
        };
        match regex {
            Regular::Text(text) => make!(self, Z3_mk_seq_to_re, self.text(text)?),
            Regular::Sequence(parts) => make!(self, Z3_mk_re_concat, list each(parts)?),
            Regular::Either(options) => self.either(each(options)?),
            Regular::Ranges(ranges) => {
                let range = |(low, high): &(char, char)| {
                    let [low, high] = [*low, *high].map(String::from);
                    make!(self, Z3_mk_re_range, self.text(&low)?, self.text(&high)?)
                };
                self.either(ranges.iter().map(range).collect::<Option<_>>()?)
            }
            // To Z3, a loop of at most 0 rounds has no upper bound.
            Regular::Repeat(_, _, Some(0)) => self.regex(&Regular::Text(String::new())),
            Regular::Repeat(body, 0, None) => make!(self, Z3_mk_re_star, self.regex(body)?),
            Regular::Repeat(body, 1, None) => make!(self, Z3_mk_re_plus, self.regex(body)?),
            Regular::Repeat(body, least, most) => {
                make!(self, Z3_mk_re_loop, self.regex(body)?; *least, most.unwrap_or(0))
            }
        }
    }
}
