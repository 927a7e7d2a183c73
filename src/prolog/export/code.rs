//! Expressions as the terms that `expressions.pl` evaluates.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxHashMap, FxHashSet};

use super::tables::Tables;
use crate::Term;
use crate::facts::{kind_name, type_with};
use mbtgen_core::model::{
    Connective, DefId, Domain, Expr, ExprKind, Form, InstanceTest, Iteration, IteratorKind, Kind,
    Model, Name, ObjectId, Primitive, SYSTEM, Slot, Time, Value,
};
use mbtgen_core::source::Sources;

/// As atoms of an expression, these are no strings.
const WORDS: [&str; 8] = ["true", "false", "null", "invalid", "[]", "self", "sender", "result"];
/// The functions of the library that are named as a form or a primitive is.
const TAKEN: [&str; 1] = ["at"];

/// Gathers what the code that it has translated needs.
pub struct Translator<'a> {
    pub model: &'a Model,
    sources: &'a Sources,
    /// The facts of the defs in use. One is `None` while its own body is translated.
    pub defs: IndexMap<DefId, (String, Option<Term>)>,
    /// The name that each function of the library has, by its parameters and its body.
    pub library: IndexMap<(&'static str, Vec<Term>, Term), String>,
    pub types: IndexMap<Name, Term>,
    pub tables: Tables,
    pub clause: Clause<'a>,
}

/// The variables of the clause being written.
#[derive(Default)]
pub struct Clause<'a> {
    /// What the spec calls each slot and each alias.
    pub names: FxHashMap<usize, String>,
    alias_names: FxHashMap<usize, String>,
    pub slots: FxHashMap<usize, Term>,
    taken: FxHashSet<String>,
    /// How often each stem has been used.
    stems: FxHashMap<String, usize>,
    pub aliases: &'a [Expr],
    /// The variable and the expression of each alias in use.
    pub used_aliases: IndexMap<usize, (Term, Term)>,
}

impl Clause<'_> {
    pub fn variable(&mut self, wish: &str) -> Term {
        let mut stem: String =
            wish.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '_').collect();
        if !stem.starts_with(|c: char| c.is_ascii_alphabetic()) {
            stem.insert(0, 'X');
        }
        stem[..1].make_ascii_uppercase();
        let count = self.stems.entry(stem.clone()).or_default();
        loop {
            *count += 1;
            let name = if *count == 1 { stem.clone() } else { format!("{stem}{count}") };
            if self.taken.insert(name.clone()) {
                return Term::Variable(name.into());
            }
        }
    }

    /// From here on, the slot is a new variable.
    pub fn bind(&mut self, slot: Slot, fallback: &str) -> Term {
        let variable =
            self.variable(&self.names.get(&slot.0).map_or(fallback.to_owned(), String::clone));
        self.slots.insert(slot.0, variable.clone());
        variable
    }
}

impl<'a> Translator<'a> {
    pub fn new(model: &'a Model, sources: &'a Sources) -> Self {
        let (defs, library, types, tables, clause) = Default::default();
        Self { model, sources, defs, library, types, tables, clause }
    }

    /// Writes a clause of its own, whose code has these outermost expressions.
    pub fn in_clause<T>(&mut self, code: &[&Expr], work: impl FnOnce(&mut Self) -> T) -> T {
        let mut clause = Clause::default();
        let mut note = |expr: &Expr| {
            let Some(written) =
                expr.written.as_ref().filter(|written| matches!(written.form, Form::Name))
            else {
                return;
            };
            let name = self.sources.text(written.span).to_owned();
            match expr.kind {
                _ if !mbtgen_core::lexer::is_identifier(&name) => None,
                ExprKind::Local(slot) => clause.names.insert(slot.0, name),
                ExprKind::Alias(index) => clause.alias_names.insert(index, name),
                _ => None,
            };
        };
        code.iter().for_each(|expr| expr.walk(&mut note));
        let outer = std::mem::replace(&mut self.clause, clause);
        let outcome = work(self);
        self.clause = outer;
        outcome
    }

    pub fn domain(&mut self, domain: &Domain) -> Term {
        type_with(self.model, domain, &mut |part| match part {
            Domain::Enum(id) => Some(Term::new("enum", [Term::atom(&self.model[*id].name)])),
            Domain::Named(named) if let Some(def) = named.predicate => {
                if !self.types.contains_key(&named.name) {
                    let base = self.domain(&named.base);
                    let body = &self.model[def].body;
                    let fact = self.in_clause(&[body], |code| {
                        let subject = code.clause.bind(Slot(0), "Self");
                        Term::new(
                            "type",
                            [Term::atom(&named.name), base, subject, code.expression(body)],
                        )
                    });
                    self.types.insert(named.name.clone(), fact);
                }
                Some(Term::new("named", [Term::atom(&named.name)]))
            }
            _ => None,
        })
    }

    pub fn expression(&mut self, expr: &Expr) -> Term {
        let class = |id: usize| Term::atom(&self.model.classes[id].name);
        match &expr.kind {
            ExprKind::Constant(value) => self.constant(value),
            ExprKind::Local(slot) => {
                self.clause.slots.get(&slot.0).cloned().unwrap_or(Term::atom("invalid"))
            }
            ExprKind::Alias(index) => self.alias(*index),
            ExprKind::Sender => Term::atom("sender"),
            ExprKind::Result => Term::atom("result"),
            ExprKind::Named(SYSTEM) => Term::atom("self"),
            ExprKind::Named(id) => Term::new("object", [identity(self.model, *id)]),
            ExprKind::Attribute(object, attribute, time) => {
                let name = Term::atom(&self.model[*attribute].name);
                let feature = if *time == Time::Before { Term::new("pre", [name]) } else { name };
                Term::new("@", [self.expression(object), feature])
            }
            ExprKind::AllInstances(id) => Term::new("instances", [class(id.0)]),
            ExprKind::IsInstance(object, test) => {
                let (name, class) = match test {
                    InstanceTest::KindOf(id) => ("kind_of", Some(class(id.0))),
                    InstanceTest::TypeOf(id) => ("type_of", Some(class(id.0))),
                    InstanceTest::Alive => ("alive", None),
                };
                Term::new(name, std::iter::once(self.expression(object)).chain(class))
            }
            ExprKind::Before(inner) => Term::new("pre", [self.expression(inner)]),
            ExprKind::Call(def, arguments, time) => {
                let call = Term::new(&self.def(*def), self.expressions(arguments));
                Term::new(if *time == Time::Before { "def_pre" } else { "def" }, [call])
            }
            ExprKind::Let(slot, value, body) => {
                let value = self.expression(value);
                let ([variable], body) = self.under([(*slot, "X")], body);
                Term::new("let", [Term::new("=", [variable, value]), body])
            }
            ExprKind::Strict(name, bindings, body) => {
                let name = self.function(name, bindings, body);
                Term::new(&name, self.expressions(bindings.iter().map(|binding| &binding.1)))
            }
            ExprKind::If(parts) => Term::new("if", self.expressions(&**parts)),
            ExprKind::Logic(connective, operands) => {
                let [left, right] = operands.each_ref().map(|operand| self.expression(operand));
                connected(if *connective == Connective::And { "and" } else { "or" }, left, right)
            }
            ExprKind::Decision(_, inner) => self.expression(inner),
            ExprKind::Probed(watched) => self.expression(&watched.inner),
            ExprKind::Apply(Primitive::OrEmpty(_), operands) if !self.may_be_null(&operands[0]) => {
                self.expression(&operands[0])
            }
            ExprKind::Apply(primitive, operands) => {
                let operands = self.expressions(operands);
                self.primitive(primitive, operands)
            }
            ExprKind::Iterate(iteration) => self.iteration(iteration),
        }
    }

    pub fn expressions<'e>(&mut self, all: impl IntoIterator<Item = &'e Expr>) -> Vec<Term> {
        all.into_iter().map(|expr| self.expression(expr)).collect()
    }

    /// The expression gives a collection.
    fn may_be_null(&self, expr: &Expr) -> bool {
        use Primitive::{Collection, Convert, Join, Range, Retag};
        match &expr.kind {
            ExprKind::Constant(value) => *value == Value::Null,
            ExprKind::Alias(index) => self.may_be_null(&self.clause.aliases[*index]),
            ExprKind::Attribute(_, attribute, _) => self.model[*attribute].domain.is_optional(),
            ExprKind::Iterate(iteration) => matches!(iteration.iterator, IteratorKind::Fold { .. }),
            ExprKind::Apply(Collection(_) | Convert(_) | Join | Range | Retag(_), _)
            | ExprKind::AllInstances(_) => false,
            _ => true,
        }
    }

    fn constant(&self, constant: &Value) -> Term {
        match constant {
            Value::String(text) if !WORDS.contains(&&**text) => Term::atom(text),
            Value::Object(_) => Term::new("value", [value(self.model, constant)]),
            Value::Tuple(fields) => {
                tuple(fields.iter().map(|(name, field)| (name, self.constant(field))))
            }
            Value::Collection(all) => {
                of_kind(all.kind, Term::list(all.items.iter().map(|item| self.constant(item))))
            }
            Value::Invalid(_)
            | Value::Null
            | Value::Boolean(_)
            | Value::Integer(_)
            | Value::Fraction(_)
            | Value::String(_)
            | Value::Literal(_) => value(self.model, constant),
        }
    }

    fn alias(&mut self, index: usize) -> Term {
        if !self.clause.used_aliases.contains_key(&index) {
            let name =
                self.clause.alias_names.get(&index).map_or("Alias".to_owned(), String::clone);
            let variable = self.clause.variable(&name);
            let code = Term::new("pre", [self.expression(&self.clause.aliases[index])]);
            self.clause.used_aliases.insert(index, (variable, code));
        }
        self.clause.used_aliases[&index].0.clone()
    }

    /// The variables that the slots get, and the body that reads them.
    fn under<const N: usize>(
        &mut self,
        slots: [(Slot, &str); N],
        body: &Expr,
    ) -> ([Term; N], Term) {
        let outer = slots
            .map(|(slot, _)| self.clause.slots.get(&slot.0).map(|term| (slot.0, term.clone())));
        let variables = slots.map(|(slot, fallback)| self.clause.bind(slot, fallback));
        let body = self.expression(body);
        self.clause.slots.extend(outer.into_iter().flatten());
        (variables, body)
    }

    fn def(&mut self, id: DefId) -> String {
        if let Some((name, _)) = self.defs.get(&id) {
            return name.clone();
        }
        let def = &self.model[id];
        let name = unused(&def.name, self.defs.values().map(|each| &*each.0).collect());
        self.defs.insert(id, (name.clone(), None));
        self.defs[&id].1 = Some(self.in_clause(&[&def.body], |code| {
            let head =
                Term::new(&name, (0..def.arity).map(|slot| code.clause.bind(Slot(slot), "Self")));
            Term::new("def", [head, code.expression(&def.body)])
        }));
        name
    }

    /// The checker inlines the library. Here each function stands once.
    fn function(&mut self, name: &'static str, bindings: &[(Slot, Expr)], body: &Expr) -> String {
        let key = self.in_clause(&[], |code| {
            let slots = bindings.iter().zip(["Self", "A", "B"]);
            let parameters = slots.map(|((slot, _), name)| code.clause.bind(*slot, name)).collect();
            (name, parameters, code.expression(body))
        });
        let new = unused(name, self.library.values().map(|each| &**each).chain(TAKEN).collect());
        self.library.entry(key).or_insert(new).clone()
    }

    fn iteration(&mut self, iteration: &Iteration) -> Term {
        let Iteration { iterator, source, element, body } = iteration;
        let source = self.expression(source);
        let name = match iterator {
            IteratorKind::Fold { accumulator, initial } => {
                let initial = self.expression(initial);
                let ([element, total], body) =
                    self.under([(*element, "X"), (*accumulator, "Total")], body);
                return Term::new(
                    "iterate",
                    [source, element, Term::new("=", [total, initial]), body],
                );
            }
            IteratorKind::Select => "select",
            IteratorKind::Collect(_) => "collect",
            IteratorKind::Join(Connective::And) => "for_all",
            IteratorKind::Join(Connective::Or) => "exists",
            IteratorKind::SortedBy => "sorted_by",
            IteratorKind::Closure => "closure",
        };
        let ([element], body) = self.under([(*element, "X")], body);
        let term = Term::new(name, [source, element, body]);
        if let IteratorKind::Collect(kind) = iterator { of_kind(*kind, term) } else { term }
    }

    fn primitive(&mut self, primitive: &Primitive, mut operands: Vec<Term>) -> Term {
        use Primitive as P;
        self.tables.note(primitive);
        let only = operands.first().map_or(("", &[][..]), Term::parts);
        let name = match primitive {
            P::Not
                if !only.1.is_empty()
                    && let Some(opposite) = opposite(only.0) =>
            {
                return Term::new(opposite, only.1.to_vec());
            }
            P::First if only.0 == "select" && only.1.len() == 3 => {
                return Term::new("any", only.1.to_vec());
            }
            P::Tuple(names) => return tuple(names.iter().zip(operands)),
            P::Collection(kind) => return of_kind(*kind, Term::List(operands)),
            P::Convert(kind) | P::Retag(kind) => kind_name(*kind),
            P::OrEmpty(kind) => with(&mut operands, Term::atom(kind_name(*kind)), "or_empty"),
            P::IsLike(sample) => {
                with(&mut operands, Term::new("value", [value(self.model, sample)]), "like")
            }
            P::Matches(regex) => {
                with(&mut operands, self.constant(&Value::String(regex.source.clone())), "matches")
            }
            P::Field(name) => with(&mut operands, Term::atom(name), "@"),
            P::IsUndefined => "undefined",
            P::IsInvalid => "is_invalid",
            P::Equal => "=",
            P::Not => "not",
            P::Xor => "xor",
            P::Add => "+",
            P::Subtract => "-",
            P::Multiply => "*",
            P::Divide => "/",
            P::Quotient => "//",
            P::Remainder => "rem",
            P::Floor => "floor",
            P::BitAnd => "bit_and",
            P::PowerOfTwo => "power_of_two",
            P::Utf8 => "utf8",
            P::AtMost => "=<",
            P::AtLeast => ">=",
            P::Concat => "concat",
            P::Length => "length",
            P::Substring => "substring",
            P::Find => "find",
            P::StartsWith => "starts_with",
            P::EndsWith => "ends_with",
            P::ToInteger => "to_integer",
            P::ToReal => "to_real",
            P::ToUpperCase => "to_upper_case",
            P::ToLowerCase => "to_lower_case",
            P::ShowInteger => "show_integer",
            P::ShowReal => "show_real",
            P::Characters => "characters",
            P::Range => "range",
            P::Join => "join",
            P::Flatten => "flatten",
            P::Reverse => "reverse",
            P::Size => "size",
            P::IsEmpty => "is_empty",
            P::First => "first",
            P::At => "at",
            P::Slice => "slice",
            P::Sum => "sum",
        };
        Term::new(name, operands)
    }
}

fn with(operands: &mut Vec<Term>, last: Term, name: &'static str) -> &'static str {
    operands.push(last);
    name
}

fn opposite(name: &str) -> Option<&'static str> {
    let pairs = [["undefined", "defined"], ["=", "\\="], ["=<", ">"], [">=", "<"]];
    pairs.iter().find_map(|[a, b]| (name == *a).then_some(*b).or((name == *b).then_some(*a)))
}

/// `and` and `or` are associative, and Prolog groups them to the right.
pub fn connected(name: &str, left: Term, right: Term) -> Term {
    match left.parts() {
        (functor, [first, rest]) if functor == name => {
            Term::new(name, [first.clone(), connected(name, rest.clone(), right)])
        }
        _ => Term::new(name, [left, right]),
    }
}

fn unused(name: &str, taken: IndexSet<&str>) -> String {
    let mut unused = name.to_owned();
    let mut count = 1;
    while taken.contains(&*unused) {
        count += 1;
        unused = format!("{name}_{count}");
    }
    unused
}

fn of_kind(kind: Kind, sequence: Term) -> Term {
    if kind == Kind::Sequence { sequence } else { Term::new(kind_name(kind), [sequence]) }
}

pub fn fields<'n>(all: impl Iterator<Item = (&'n Name, Term)>) -> Term {
    Term::list(all.map(|(name, field)| Term::new("=", [Term::atom(name), field])))
}

fn tuple<'n>(all: impl Iterator<Item = (&'n Name, Term)>) -> Term {
    Term::new("tuple", [fields(all)])
}

/// The system has no name here, since an object may have its name.
pub fn identity(model: &Model, id: ObjectId) -> Term {
    match model.object_names.get(id.0) {
        Some(name) if id != SYSTEM => Term::atom(name),
        _ => Term::number(id.0),
    }
}

/// As it stands in a state.
pub fn value(model: &Model, held: &Value) -> Term {
    match held {
        Value::String(text) => Term::new("text", [Term::atom(text)]),
        Value::Literal(id) => Term::new(
            ":",
            [&model[model[*id].owner].name, &model[*id].name].map(|name| Term::atom(name)),
        ),
        Value::Object(id) => Term::new("object", [identity(model, *id)]),
        Value::Tuple(all) => tuple(all.iter().map(|(name, field)| (name, value(model, field)))),
        Value::Collection(all) => {
            let items = Term::list(all.items.iter().map(|item| value(model, item)));
            Term::new("collection", [Term::atom(kind_name(all.kind)), items])
        }
        Value::Invalid(_)
        | Value::Null
        | Value::Boolean(_)
        | Value::Integer(_)
        | Value::Fraction(_) => crate::facts::value(model, held),
    }
}
