//! What the names of a spec stand for, as an editor shows them.

use super::types::Type;
use super::{Callable, Checker, Declarations, Lazy, TypeName, Typed, ValueName};
use crate::lower::net::Nets;
use crate::lower::statechart::Charts;
use crate::syntax::ast::Member;
use mbtgen_core::model::{
    Attribute, AttributeId, Domain, ExprKind, Literal, LiteralId, Model, Name, Operation,
    Parameter, Role, spelled,
};
use mbtgen_core::source::{Sources, Span};

#[derive(Clone)]
pub struct Symbol {
    pub name: Name,
    pub kind: SymbolKind,
    /// The library declares nothing, and the checker does not keep where some variables are declared.
    pub declared: Option<Span>,
    /// On one line, in the notation of the spec.
    pub signature: String,
    pub description: Option<Name>,
    /// For a literal: its enum.
    pub owner: Option<Name>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SymbolKind {
    Variable,
    Attribute,
    Value,
    Function,
    Operation,
    Message,
    Type,
    Literal,
    State,
}

impl Symbol {
    pub fn new(name: &Name, kind: SymbolKind, declared: Option<Span>, signature: String) -> Self {
        Self { name: name.clone(), kind, declared, signature, description: None, owner: None }
    }
}

impl Checker<'_> {
    /// The first word on a use stands, since what is around it may only wrap it.
    pub(super) fn note_use(&mut self, member: &Member, found: &Typed) {
        let name = &member.name;
        let scope = &self.frame.scope;
        if self.uses.as_ref().is_none_or(|uses| uses.contains_key(&name.span))
            || scope.library_call.is_some()
            || found.ty == Type::Unknown
        {
            return;
        }
        let is_bare = member.source.is_none();
        let ty = self.model.show_domain(&found.ty.domain());
        let typed = |kind, declared| {
            Symbol::new(&name.text, kind, declared, format!("{} : {ty}", spelled(&name.text)))
        };
        let symbol = match &found.code.kind {
            ExprKind::Attribute(_, id, _) if self.model[*id].name == name.text => {
                attribute_symbol(self.model, *id)
            }
            ExprKind::Local(slot) if is_bare => {
                let variable = scope.variables.iter().rfind(|variable| variable.slot == *slot);
                typed(SymbolKind::Variable, variable.and_then(|variable| variable.declared))
            }
            ExprKind::Alias(_) => typed(SymbolKind::Variable, None),
            // Defs, constants and objects are found by their names.
            _ if is_bare
                && (self.declared.callables.contains_key(&name.text)
                    || self.declared.values.contains_key(&name.text)) =>
            {
                return;
            }
            _ if member.arguments.is_none() => typed(SymbolKind::Attribute, None),
            _ => {
                let signature = format!("{}(…) : {ty}", name.text);
                Symbol::new(&name.text, SymbolKind::Function, None, signature)
            }
        };
        if let Some(uses) = self.uses {
            uses.insert(name.span, symbol);
        }
    }
}

/// Reads the declarations of a spec that has been checked.
pub struct SymbolIndex<'a> {
    pub sources: &'a Sources,
    pub model: &'a Model,
    pub declared: &'a Declarations,
    pub charts: &'a Charts,
    pub nets: &'a Nets,
}

impl SymbolIndex<'_> {
    pub fn all(&self) -> Vec<Symbol> {
        let model = &self.model;
        let attributes = (0..model.attributes.len())
            .map(AttributeId)
            .filter(|id| model[*id].role == Role::Written);
        let mut all = Vec::from_iter(attributes.map(|id| attribute_symbol(self.model, id)));
        let mut add = |name: &Name, kind, span: &Span, signature| {
            all.push(Symbol::new(name, kind, Some(*span), signature));
        };
        for (name, (item, span)) in &self.declared.values {
            add(name, SymbolKind::Value, span, self.value_signature(name, *item));
        }
        for (name, (item, span)) in &self.declared.callables {
            add(name, SymbolKind::Function, span, self.callable_signature(name, item));
        }
        for (name, &(item, span)) in &self.declared.types {
            let symbol = |name, kind, signature| Symbol::new(name, kind, Some(span), signature);
            all.push(symbol(name, SymbolKind::Type, self.type_signature(name, item)));
            let TypeName::Enum(id) = item else { continue };
            for Literal { name: literal, .. } in &model.literals[model[id].literals.clone()] {
                let signature = format!("{}::{}", spelled(name), spelled(literal));
                let symbol = symbol(literal, SymbolKind::Literal, signature);
                all.push(Symbol { owner: Some(name.clone()), ..symbol });
            }
        }
        let headed = |kind, word, name: &Name, span: Span, parameters: &[Parameter]| {
            Symbol::new(name, kind, Some(span), self.headed(word, name, parameters))
        };
        for (name, &(id, span)) in &self.declared.messages {
            all.push(headed(SymbolKind::Message, "message", name, span, &model[id].parameters));
        }
        for (name, &(id, span)) in &self.declared.reasons {
            all.push(headed(SymbolKind::Message, "refusal", name, span, &model[id].parameters));
        }
        for (word, name, (parameters, span)) in self.charts.events() {
            all.push(headed(SymbolKind::Message, word, name, *span, parameters));
        }
        for state in &model.states {
            let word = if state.parent.is_some() { "state" } else { "statechart" };
            all.push(headed(SymbolKind::State, word, &state.name, state.span, &[]));
        }
        for (name, parameters) in self.nets.signatures() {
            all.push(headed(SymbolKind::Function, "method", &name.text, name.span, parameters));
        }
        for id in model.operation_ids() {
            let operation @ Operation { name, span, parameters, .. } = &model[id];
            let word = match model.internal(id) {
                Some(_) => "internal",
                None if operation.is_query => "query",
                None => "operation",
            };
            let mut symbol = headed(SymbolKind::Operation, word, name, *span, parameters);
            if let Some(result) = &operation.result {
                symbol.signature += &format!(" : {}", model.show_domain(result));
            }
            if let Some(actor) = operation.actor {
                symbol.signature += &format!(" from {}", spelled(&model[actor].name));
            }
            all.push(Symbol { description: operation.documentation.description.clone(), ..symbol });
        }
        all
    }

    fn value_signature(&self, name: &Name, item: ValueName) -> String {
        let model = &self.model;
        let shown = spelled(name);
        match (item, model.constants.get(name)) {
            (ValueName::Object(id), _) => {
                let class =
                    self.declared.object_classes[id.0].map_or(Domain::Unknown, Domain::Class);
                format!("{shown} : {}", model.show_domain(&class))
            }
            (_, Some((domain, value))) => {
                format!("const {shown} : {} = {}", model.show_domain(domain), model.show(value))
            }
            _ => format!("const {shown}"),
        }
    }

    fn callable_signature(&self, name: &Name, item: &Callable) -> String {
        match item {
            Callable::Effect(written) => {
                let parameters = written.parameters.iter().map(|parameter| {
                    let ty =
                        parameter.annotation.as_ref().map_or("", |ty| self.sources.text(ty.span));
                    format!("{} : {ty}", spelled(&parameter.name.text))
                });
                format!("effect {}({})", spelled(name), Vec::from_iter(parameters).join(", "))
            }
            Callable::Def(id)
                if let Lazy::Done(signature) = &self.declared.defs[id.0].signature =>
            {
                let parameters = signature
                    .parameters
                    .iter()
                    .map(|(name, ty)| Parameter { name: name.clone(), domain: ty.domain() });
                let head = self.headed("def", name, &Vec::from_iter(parameters));
                format!("{head} : {}", self.model.show_domain(&signature.result.domain()))
            }
            Callable::Def(_) => format!("def {}", spelled(name)),
        }
    }

    fn type_signature(&self, name: &Name, item: TypeName) -> String {
        let model = &self.model;
        let shown = spelled(name);
        match item {
            TypeName::Class(id) => {
                let word = match id {
                    mbtgen_core::model::SYSTEM_CLASS => "system",
                    _ if model[id].is_actor => "actor",
                    _ => "class",
                };
                let attributes = model[id]
                    .attributes
                    .iter()
                    .map(|id| &model[*id])
                    .filter(|attribute| attribute.role == Role::Written);
                let attributes = attributes.map(|attribute| {
                    format!(
                        " {} : {} ",
                        spelled(&attribute.name),
                        model.show_domain(&attribute.domain)
                    )
                });
                format!("{word} {shown} {{{}}}", String::from_iter(attributes))
            }
            TypeName::Enum(id) => {
                let literals = model[id]
                    .literals
                    .clone()
                    .map(|number| spelled(&model[LiteralId(number)].name));
                format!("enum {shown} {{ {} }}", Vec::from_iter(literals).join(", "))
            }
            TypeName::Named(index)
                if let Lazy::Done(Domain::Named(named)) = &self.declared.named_types[index] =>
            {
                format!("type {shown} = {}", model.show_domain(&named.base))
            }
            TypeName::Named(_) => format!("type {shown}"),
        }
    }

    fn headed(&self, word: &str, name: &str, parameters: &[Parameter]) -> String {
        let typed = |parameter: &Parameter| {
            format!("{} : {}", spelled(&parameter.name), self.model.show_domain(&parameter.domain))
        };
        let list = Vec::from_iter(parameters.iter().map(typed)).join(", ");
        let name = mbtgen_core::model::spelled_operation(name);
        if parameters.is_empty() {
            format!("{word} {name}")
        } else {
            format!("{word} {name}({list})")
        }
    }
}

fn attribute_symbol(model: &Model, id: AttributeId) -> Symbol {
    let Attribute { name, owner, domain, span, .. } = &model[id];
    let owner = spelled(&model[*owner].name);
    let signature = format!("{owner}.{} : {}", spelled(name), model.show_domain(domain));
    Symbol::new(name, SymbolKind::Attribute, Some(*span), signature)
}
