//! The variables of scripts as attributes, and their statements as posts.

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::expression::{Attribute, Level, Ocl, Scope, Translated, counter};
use super::types::Type;
use super::{Code, Expr, Statement, Variable};
use crate::import::names::spelled;
use crate::import::outline::{CHART, Outline};
use crate::import::{Imported, Input};
use mbtgen_core::lexer::is_identifier;
use mbtgen_core::namespace::Namespace;

/// A type is carried through a chain of so many variables that are each set from a later one.
const INFERENCE_ROUNDS: usize = 100;

pub struct Translator<'a> {
    input: Input<'a>,
    scope: Scope<'a>,
    /// Those sent so far, with their parameters.
    messages: IndexMap<String, Vec<(String, Type)>>,
    /// A variable that the start does not set is `null` until a script makes it.
    has_late_variables: bool,
}

impl<'a> Translator<'a> {
    pub fn new(input: Input<'a>, outline: &'a Outline) -> Self {
        let states = outline.chart.all();
        let scripts = Vec::from_iter(states.iter().flat_map(|state| state.scripts()));
        let mut assignments = Vec::from_iter(scripts.iter().flat_map(|script| assignments(script)));
        assignments.extend(first_declarations(&outline.chart.entry, &scripts));
        let guards =
            states.iter().flat_map(|state| &state.transitions).flat_map(|each| &each.guard);
        let mut codes = scripts.iter().copied().flatten().flat_map(Statement::codes).chain(guards);
        let scope = Scope {
            attributes: attributes(&assignments, outline.taken_names),
            states: states[1..].iter().map(|state| &*state.name).collect(),
            has_wide_text: codes.any(Code::has_wide_text),
            ..Scope::default()
        };
        let messages = outline.messages.iter().map(|name| (name.clone(), Vec::new())).collect();
        let has_late_variables = outline.follows_scxml;
        let mut translator = Self { input, scope, messages, has_late_variables };
        (0..INFERENCE_ROUNDS).find(|_| !translator.widen(&assignments));
        translator
    }

    /// Says whether a type has grown. What is wrong is reported when it is written.
    fn widen(&mut self, assignments: &[(&Variable, &Code)]) -> bool {
        let mut has_grown = false;
        for (variable, code) in assignments {
            let Ok(value) = self.scope.value(&code.expr) else { continue };
            let known = &mut self.scope.attributes[*variable].ty;
            if let Ok(wider) = known.map_or(Ok(value.ty), |ty| ty.join(value.ty)) {
                has_grown |= known.replace(wider) != Some(wider);
            }
        }
        has_grown
    }

    /// Their declarations. Constants that the start sets become defaults, and the rest is returned.
    pub fn attributes(&mut self, start: &[Statement]) -> Imported<(Vec<String>, Vec<Statement>)> {
        let mut defaults = FxHashMap::default();
        let mut rest = Vec::new();
        let mut seen = FxHashSet::default();
        for statement in start {
            match statement {
                Statement::Assign(variable, code)
                    if code.expr.is_constant() && !seen.contains(variable) =>
                {
                    defaults.insert(
                        variable,
                        self.placed(code, self.value_for(variable, &code.expr))?.text,
                    );
                }
                _ => rest.push(statement.clone()),
            }
            seen.extend(assignments(std::slice::from_ref(statement)).map(|each| each.0));
            seen.extend(statement.variables());
        }
        let declarations = self.scope.attributes.iter().filter_map(|(variable, attribute)| {
            let name = &attribute.name;
            let mut ty = attribute.ty?;
            ty.may_be_undefined |= self.has_late_variables && !seen.contains(variable);
            Some(match defaults.get(variable).map(String::as_str).or(ty.blank()) {
                Some(value) => format!("{name} : {ty} = {value}"),
                None => format!("{name} : {ty}"),
            })
        });
        Ok((declarations.collect(), rest))
    }

    pub fn messages(&self) -> Vec<String> {
        let declarations = self.messages.iter().map(|(name, parameters)| {
            let parameters =
                parameters.iter().map(|(name, ty)| format!("{} : {ty}", spelled(name)));
            format!("message {}", applied(name, parameters.collect()))
        });
        declarations.collect()
    }

    pub fn guard(&self, code: &Code, follows_and: bool) -> Imported<String> {
        let condition = self.placed(code, self.scope.condition(&code.expr))?;
        Ok(condition.at(if follows_and { Level::And } else { Level::Or }))
    }

    /// The parts of the post, to be joined by `and`.
    pub fn post(&mut self, statements: &[Statement]) -> Imported<Vec<String>> {
        self.scope.unset = assignments(statements).map(|each| each.0.clone()).collect();
        let parts = self.parts(statements);
        self.scope.unset.clear();
        parts
    }

    fn placed<T>(&self, code: &Code, translated: Translated<T>) -> Imported<T> {
        translated.map_err(|problem| code.origin.error(self.input, &problem))
    }

    fn parts(&mut self, statements: &[Statement]) -> Imported<Vec<String>> {
        let mut parts = Vec::new();
        for statement in statements {
            parts.push(match statement {
                Statement::Declare(..) => continue,
                Statement::Assign(variable, code) => {
                    let equation = self.placed(code, self.equation(variable, &code.expr));
                    self.scope.unset.remove(variable);
                    equation
                }
                Statement::If(branches, otherwise) => self.decision(branches, otherwise),
                Statement::ForEach { array, depth, body } => self.repetition(array, *depth, body),
                Statement::Raise(signal) => Ok(format!("^{}", spelled(signal))),
                Statement::Send(message, arguments) => self.sending(message, arguments),
            }?);
        }
        Ok(parts)
    }

    fn value_for(&self, variable: &Variable, expr: &Expr) -> Translated<Ocl> {
        let (value, (_, ty)) = (self.scope.value(expr)?, self.scope.attribute(variable)?);
        let name = &variable.name;
        let clash = |_| format!("the variable `{name}` is given both {ty} and {} values", value.ty);
        ty.join(value.ty).map_err(clash)?;
        // A copy would not follow the changes of the original.
        if value.ty.is_array && matches!(expr, Expr::Variable(_)) {
            return Err(format!("`{name}` would share an array with another variable"));
        }
        Ok(value)
    }

    fn equation(&self, variable: &Variable, expr: &Expr) -> Translated<String> {
        let (value, (name, ty)) =
            (self.value_for(variable, expr)?, self.scope.attribute(variable)?);
        if let Expr::Binary(operator @ ("+" | "-"), both) = expr
            && matches!(&both[0], Expr::Variable(left) if left == variable)
            && ty.is_number()
        {
            return Ok(format!("{name} {operator}= {}", self.scope.value(&both[1])?.text));
        }
        Ok(format!("{name} = {}", value.at(Level::Sum)))
    }

    fn decision(
        &mut self,
        branches: &[(Code, Vec<Statement>)],
        otherwise: &[Statement],
    ) -> Imported<String> {
        let mut text = String::new();
        for (code, body) in branches {
            let keyword = if text.is_empty() { "if" } else { "elsif" };
            text += &format!("{keyword} {} then {} ", self.guard(code, false)?, self.branch(body)?);
        }
        if !otherwise.is_empty() {
            text += &format!("else {} ", self.branch(otherwise)?);
        }
        for body in branches.iter().map(|branch| &branch.1[..]).chain([otherwise]) {
            assignments(body).for_each(|(variable, _)| _ = self.scope.unset.remove(variable));
        }
        Ok(text + "endif")
    }

    /// What one branch sets is still unset in the next.
    fn branch(&mut self, body: &[Statement]) -> Imported<String> {
        let set = assignments(body).map(|each| each.0.clone());
        let unset = Vec::from_iter(set.filter(|variable| self.scope.unset.contains(variable)));
        let parts = self.parts(body)?;
        self.scope.unset.extend(unset);
        Ok(if parts.is_empty() { "true".to_owned() } else { parts.join(" and ") })
    }

    fn repetition(&mut self, array: &Code, depth: usize, body: &[Statement]) -> Imported<String> {
        let source = self.placed(array, self.scope.value(&array.expr))?;
        if !source.ty.is_array {
            return Err(array.origin.error(self.input, "it is not an array"));
        }
        for (variable, _) in assignments(body) {
            if array.expr.reads(variable) {
                return Err(array.origin.error(self.input, "the loop changes it"));
            }
            self.scope.unset.remove(variable);
        }
        let source = source.at(Level::Postfix);
        let body = self.branch(body)?;
        Ok(format!("Sequence{{0..{source}->size() - 1}}->forAll({} | {body})", counter(depth)))
    }

    fn sending(&mut self, message: &str, arguments: &[(String, Code)]) -> Imported<String> {
        let (mut values, mut parameters) = (Vec::new(), Vec::new());
        for (place, (name, code)) in arguments.iter().enumerate() {
            let value = self.placed(code, self.scope.value(&code.expr))?;
            let earlier = self.messages.get(message).and_then(|known| known.get(place));
            let ty = earlier.map_or(Ok(value.ty), |(_, ty)| ty.join(value.ty));
            parameters.push((name.clone(), self.placed(code, ty)?));
            values.push(value.text);
        }
        self.messages.insert(message.to_owned(), parameters);
        Ok(format!("^{}", applied(message, values)))
    }
}

fn applied(name: &str, arguments: Vec<String>) -> String {
    match arguments.is_empty() {
        true => spelled(name),
        false => format!("{}({})", spelled(name), arguments.join(", ")),
    }
}

fn assignments(statements: &[Statement]) -> impl Iterator<Item = (&Variable, &Code)> {
    statements.iter().flat_map(Statement::all).filter_map(|statement| match statement {
        Statement::Assign(variable, code) => Some((variable, code)),
        _ => None,
    })
}

/// The `var`s that may find their variable without a value, since the start has not given it one by then.
fn first_declarations<'s>(
    start: &'s [Statement],
    scripts: &[&'s [Statement]],
) -> Vec<(&'s Variable, &'s Code)> {
    let (mut given, mut first) = (FxHashSet::default(), Vec::new());
    let later = scripts.iter().copied().flatten().map(|statement| (statement, false));
    for (statement, is_of_the_start) in start.iter().map(|statement| (statement, true)).chain(later)
    {
        for inner in statement.all() {
            if let Statement::Declare(variable, code) = inner
                && !given.contains(variable)
            {
                first.push((variable, code));
            }
        }
        if is_of_the_start && let Statement::Assign(variable, _) = statement {
            given.insert(variable);
        }
    }
    first
}

/// A name that several models use is told apart by the name of the model.
fn attributes(assignments: &[(&Variable, &Code)], taken: &[&str]) -> IndexMap<Variable, Attribute> {
    let variables = indexmap::IndexSet::<_>::from_iter(assignments.iter().map(|each| each.0));
    let mut uses = FxHashMap::<&str, usize>::default();
    variables.iter().for_each(|variable| *uses.entry(&variable.name).or_default() += 1);
    let mut names = Namespace::without(taken.iter().copied().chain([CHART]));
    let named = variables.iter().map(|variable| {
        let owner = variable.owner.as_ref().filter(|_| uses[&*variable.name] > 1);
        let wish =
            owner.map_or(variable.name.clone(), |owner| format!("{owner}_{}", variable.name));
        let wish = wish.replace(['.', ' '], "_");
        // Quotes would do, but a reserved word reads better as `result_`.
        let wish = if !is_identifier(&wish) && is_identifier(&format!("{wish}_")) {
            wish + "_"
        } else {
            wish
        };
        ((*variable).clone(), Attribute { name: spelled(&names.claim(&wish, "_")), ty: None })
    });
    named.collect()
}
