//! The part of JavaScript in which guards and actions can be imported.

mod expression;
mod parse;
mod post;
mod types;

use std::rc::Rc;

use super::Input;
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::source::{FileId, Span};
pub use parse::{assignment, expression, statements, variable};
pub use post::Translator;

/// Where a script stands in the model.
pub struct Origin {
    /// As in "the guard of the edge `e1`".
    pub title: String,
    pub place: Location,
    /// The model that its variables belong to, if they are not global.
    pub owner: Option<Rc<str>>,
}

pub enum Location {
    At(Span),
    /// Wherever the file has this string. It is sought only for an error.
    JsonString(FileId, String),
    Nowhere,
}

#[derive(Clone)]
pub struct Code {
    expr: Rc<Expr>,
    origin: Rc<Origin>,
}

#[derive(Clone)]
pub enum Statement {
    Assign(Variable, Code),
    /// `var x`, which keeps any value that it has. The code is `undefined`.
    Declare(Variable, Code),
    /// The first branch whose condition holds, or else the last part.
    If(Vec<(Code, Vec<Statement>)>, Vec<Statement>),
    /// The body runs for each place in the array. The depth tells nested loops apart.
    ForEach {
        array: Code,
        depth: usize,
        body: Vec<Statement>,
    },
    Raise(String),
    /// A message, with its named arguments.
    Send(String, Vec<(String, Code)>),
}

/// Each field of an object is a variable, with a name such as `cart.size`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Variable {
    owner: Option<Rc<str>>,
    name: String,
    /// For a `let` or a `const`: how many blocks stand around it.
    depth: usize,
}

#[derive(Clone)]
enum Expr {
    Null,
    Undefined,
    /// The time when this delay, as a spec writes it, has passed.
    Deadline(String),
    Boolean(bool),
    /// As OCL writes it.
    Number(String),
    String(String),
    Array(Vec<Expr>),
    Variable(Variable),
    /// How far the loop of this depth has come, from 0.
    Counter(usize),
    /// SCXML's `In`.
    IsIn(String),
    Not(Box<Expr>),
    Negated(Box<Expr>),
    Binary(&'static str, Box<[Expr; 2]>),
    Conditional(Box<[Expr; 3]>),
    Index(Box<[Expr; 2]>),
    /// A method or `length`, with the receiver first; or a function of `Math`.
    Call(String, Vec<Expr>),
    /// An array after one of the methods that change it.
    Changed(&'static str, Vec<Expr>),
}

impl Origin {
    fn error(&self, input: Input<'_>, problem: &str) -> Box<Diagnostic> {
        let (input, span) = match &self.place {
            Location::At(span) => (input, Some(*span)),
            Location::JsonString(file, text) => {
                let input = Input { file: *file, ..input };
                (input, input.find_json_string(text))
            }
            Location::Nowhere => (input, None),
        };
        input.error(span, format!("cannot translate {}: {problem}", self.title)).into()
    }
}

impl Code {
    fn new(expr: Expr, origin: &Rc<Origin>) -> Self {
        Self { expr: expr.into(), origin: origin.clone() }
    }

    /// Holds if one state of each group is active. There is none if a group is empty.
    pub fn in_one_of_each(groups: &[Vec<String>], origin: &Rc<Origin>) -> Option<Self> {
        let join = |operator| move |left, right| Expr::Binary(operator, [left, right].into());
        let any = |group: &Vec<String>| group.iter().cloned().map(Expr::IsIn).reduce(join("||"));
        let all = groups.iter().map(any).collect::<Option<Vec<_>>>()?;
        Some(Self::new(all.into_iter().reduce(join("&&"))?, origin))
    }

    /// Whether it has a character that takes two of JavaScript's code units.
    fn has_wide_text(&self) -> bool {
        self.expr.all().any(
            |part| matches!(part, Expr::String(text) if text.chars().any(|c| c.len_utf16() > 1)),
        )
    }

    pub fn not_in(state: &str, origin: &Rc<Origin>) -> Self {
        Self::new(Expr::Not(Expr::IsIn(state.to_owned()).into()), origin)
    }
}

impl Variable {
    /// Its name, or that of the object whose field it is.
    pub fn root(&self) -> &str {
        self.name.split_once('.').map_or(&self.name, |parts| parts.0)
    }
}

impl Statement {
    /// The variables that it sets or declares, apart from those of its blocks.
    pub fn variables(&self) -> impl Iterator<Item = &Variable> {
        self.all().into_iter().filter_map(|statement| match statement {
            Self::Assign(variable, _) | Self::Declare(variable, _) if variable.depth == 0 => {
                Some(variable)
            }
            _ => None,
        })
    }

    /// The states that an `In` names anywhere in it.
    pub fn tested_states(&self) -> Vec<&str> {
        let parts = self.codes().into_iter().flat_map(|code| code.expr.all());
        parts
            .filter_map(|part| if let Expr::IsIn(state) = part { Some(&**state) } else { None })
            .collect()
    }

    /// The expressions anywhere in it.
    fn codes(&self) -> Vec<&Code> {
        let mut codes = Vec::new();
        for statement in self.all() {
            match statement {
                Self::Assign(_, code) | Self::ForEach { array: code, .. } => codes.push(code),
                Self::If(branches, _) => codes.extend(branches.iter().map(|each| &each.0)),
                Self::Send(_, values) => codes.extend(values.iter().map(|each| &each.1)),
                Self::Raise(_) | Self::Declare(..) => {}
            }
        }
        codes
    }

    /// Adds a deadline to the array of this name. Without a delay, it empties the array.
    pub fn of_deadlines(name: &str, delay: Option<&str>, origin: &Rc<Origin>) -> Self {
        let variable = Variable { owner: None, name: name.to_owned(), depth: 0 };
        let value = match delay {
            Some(delay) => Expr::Changed(
                "push",
                vec![Expr::Variable(variable.clone()), Expr::Deadline(delay.to_owned())],
            ),
            None => Expr::Array(Vec::new()),
        };
        Self::Assign(variable, Code::new(value, origin))
    }

    /// A deadline that is added to an array which the script has just emptied sets the array only once.
    pub fn append_to(self, script: &mut Vec<Self>) {
        if let Self::Assign(list, code) = &self
            && let Expr::Changed(_, operands) = &*code.expr
            && let [_, deadline @ Expr::Deadline(_)] = &operands[..]
            && let Some(Self::Assign(_, emptying)) =
                script.iter_mut().rfind(|earlier| earlier.variables().any(|set| set == list))
            && matches!(&*emptying.expr, Expr::Array(items) if items.is_empty())
        {
            *emptying = Code::new(Expr::Array(vec![deadline.clone()]), &code.origin);
        } else {
            script.push(self);
        }
    }

    pub fn for_each(
        array: Code,
        depth: usize,
        (item, index): (Variable, Option<Variable>),
        body: Vec<Self>,
    ) -> Self {
        let set = |variable, value| Self::Assign(variable, Code::new(value, &array.origin));
        let element = Expr::Index([(*array.expr).clone(), Expr::Counter(depth)].into());
        let index = index.map(|index| set(index, Expr::Counter(depth)));
        let body = [set(item, element)].into_iter().chain(index).chain(body).collect();
        Self::ForEach { array, depth, body }
    }

    /// It and all inside it.
    fn all(&self) -> Vec<&Self> {
        let mut all = vec![self];
        if let Self::If(branches, otherwise) = self {
            let inner = branches.iter().flat_map(|branch| &branch.1).chain(otherwise);
            all.extend(inner.flat_map(Self::all));
        } else if let Self::ForEach { body, .. } = self {
            all.extend(body.iter().flat_map(Self::all));
        }
        all
    }
}

impl Expr {
    fn parts(&self) -> &[Self] {
        match self {
            Self::Not(only) | Self::Negated(only) => std::slice::from_ref(only),
            Self::Binary(_, both) | Self::Index(both) => &both[..],
            Self::Conditional(all) => &all[..],
            Self::Array(all) | Self::Call(_, all) | Self::Changed(_, all) => all,
            _ => &[],
        }
    }

    /// It and all inside it.
    fn all(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || pending.pop().inspect(|expr| pending.extend(expr.parts())))
    }

    fn reads(&self, variable: &Variable) -> bool {
        matches!(self, Self::Variable(read) if read == variable)
            || self.parts().iter().any(|part| part.reads(variable))
    }

    fn is_constant(&self) -> bool {
        !matches!(self, Self::Variable(_) | Self::IsIn(_) | Self::Deadline(_))
            && self.parts().iter().all(Self::is_constant)
    }
}
