//! Makes plain declarations of the operations of classes, and of what is written with `context`.
//!
//! ```text
//! class List { operation push(x : Integer) }      operation List::push(self : List, x : Integer) {
//! context List::push(x : Integer) pre: x > 0          pre: x > 0 }
//! ```

use rustc_hash::FxHashMap;

use crate::check::Checker;
use crate::syntax::ast::{Binding, ClassKind, Declaration, Ident, Operation, Type, TypeKind};
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::lexer::one_line;
use mbtgen_core::model::Name;

/// The name of the parameter that holds the object.
pub const SELF: &str = "self";

pub fn without_contexts(checker: &mut Checker, declarations: &[Declaration]) -> Vec<Declaration> {
    let system = declarations.iter().find_map(|declaration| match declaration {
        Declaration::Class(class) if class.kind == ClassKind::System => Some(&class.name.text),
        _ => None,
    });
    let (mut plain, mut unnamed) = (Vec::new(), 0);
    for declaration in declarations {
        plain.push(match declaration {
            Declaration::Operation(operation) => qualified(operation.clone(), system),
            Declaration::Invariant(invariant) if invariant.name.text.is_empty() => {
                let mut invariant = invariant.clone();
                unnamed += 1;
                invariant.name.text = format!("inv{unnamed}").into();
                Declaration::Invariant(invariant)
            }
            other => other.clone(),
        });
        if let Declaration::Class(class) = declaration {
            plain.extend(class.operations.iter().map(|operation| {
                qualified(
                    Operation { class: Some(class.name.clone()), ..operation.clone() },
                    system,
                )
            }));
        }
    }
    let plain = joined(checker, plain);
    report_overriding(checker, &plain);
    plain
}

/// A system would call the subclass's operation where a test asks for that of the base.
fn report_overriding(checker: &mut Checker, declarations: &[Declaration]) {
    let (mut bases, mut operations) = (FxHashMap::default(), indexmap::IndexMap::new());
    for declaration in declarations {
        match declaration {
            Declaration::Class(class) => {
                bases.extend(class.base.as_ref().map(|base| (&*class.name.text, &*base.text)))
            }
            Declaration::Operation(Operation { name, class: Some(_), .. }) => {
                operations.extend(name.text.split_once("::").map(|parts| (parts, name.span)))
            }
            _ => {}
        }
    }
    for ((class, name), span) in &operations {
        let ancestors = std::iter::successors(bases.get(class), |base| bases.get(*base));
        // A cycle of classes is reported later.
        let mut ancestors = ancestors.take(bases.len()).filter(|base| *base != class);
        if let Some((base, first)) =
            ancestors.find_map(|base| Some((base, operations.get(&(*base, *name))?)))
        {
            let error = Diagnostic::error(
                *span,
                format!("`{class}::{name}` cannot override `{base}::{name}`"),
            );
            let help = format!(
                "tell the two apart in `{base}::{name}`, with `if self.oclIsKindOf({class}) then … else … endif`"
            );
            checker.report(error.related(*first, "first declared here").help(help));
        }
    }
}

/// An operation of the system is called on no object.
fn qualified(mut operation: Operation, system: Option<&Name>) -> Declaration {
    operation.class.take_if(|class| Some(&class.text) == system);
    if let Some(class) = &operation.class {
        let span = operation.name.span;
        operation.name.text = format!("{}::{}", class.text, operation.name.text).into();
        let annotation = Some(Type { span: class.span, kind: TypeKind::Named(class.clone()) });
        let name = Ident { text: SELF.into(), span };
        operation.parameters.insert(0, Binding { name, annotation, value: None });
    }
    Declaration::Operation(operation)
}

/// Each `context` adds its clauses to an operation of the same name, wherever that stands.
fn joined(checker: &mut Checker, declarations: Vec<Declaration>) -> Vec<Declaration> {
    let mut places = FxHashMap::<Name, usize>::default();
    let mut kept = Vec::new();
    for declaration in declarations {
        if let Declaration::Operation(operation) = &declaration {
            let place = *places.entry(operation.name.text.clone()).or_insert(kept.len());
            if let Some(Declaration::Operation(first)) = kept.get_mut(place)
                && (first.is_in_context || operation.is_in_context)
            {
                join(checker, first, operation);
                continue;
            }
        }
        kept.push(declaration);
    }
    kept
}

fn join(checker: &mut Checker, first: &mut Operation, more: &Operation) {
    let signature = |operation: &Operation| {
        let text = |written: &Option<Type>| {
            written.as_ref().map(|ty| one_line(checker.sources.text(ty.span)).replace(' ', ""))
        };
        let parameters = operation.parameters.iter();
        let parameters = parameters.map(|each| (each.name.text.clone(), text(&each.annotation)));
        (Vec::from_iter(parameters), text(&operation.result))
    };
    if signature(first) != signature(more) {
        let message = format!("`{}` has other parameters or another result here", more.name.text);
        let error = Diagnostic::error(more.name.span, message)
            .related(first.name.span, "first declared here");
        return checker.report(error.help("write the same names and types in both places"));
    }
    first.is_query |= more.is_query;
    first.is_in_context &= more.is_in_context;
    first.actor = first.actor.take().or(more.actor.clone());
    first.clauses.extend(more.clauses.iter().cloned());
}
