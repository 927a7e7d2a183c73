//! Enters the names that a spec declares, and resolves its classes, attributes, messages and defs.

use std::rc::Rc;

use petgraph::graph::DiGraph;

use super::frame::Frame;
use super::objects::End;
use super::types::Type;
use super::{
    AttributeEntry, Callable, Checker, Declarations, DefEntry, Lazy, Signature, TypeName,
    ValueName, build, declared_twice, enter, names,
};
use crate::diagnostics::Diagnostics;
use crate::lower::time;
use crate::syntax::ast::{self, ClassKind, Declaration};
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::model::{
    Attribute, AttributeId, Class, ClassId, Def, DefId, Domain, Enum, EnumId, Expr, ExprKind,
    Literal, Message, MessageId, Model, Name, ObjectId, OperationId, Role, SYSTEM_CLASS, Value,
};
use mbtgen_core::source::{FileId, Span};

pub const BUILT_IN_TYPES: &[&str] = &[
    "Boolean",
    "Integer",
    "Real",
    "String",
    "Set",
    "OrderedSet",
    "Bag",
    "Sequence",
    "Map",
    "Tuple",
];

/// The declarations whose names have been entered, in the order of the model's.
pub struct Outline<'a> {
    pub classes: Vec<ast::Class>,
    pub objects: Vec<&'a ast::Object>,
    features: Vec<Feature>,
}

/// An attribute or an association end, as written.
struct Feature {
    binding: ast::Binding,
    /// For an end: its association's number, and which of the two it is.
    end: Option<(usize, usize)>,
}

impl Declarations {
    /// Adds a def of one value whose body has been checked.
    pub fn add_def(&mut self, model: &mut Model, name: &Name, body: Expr) -> DefId {
        model.defs.push(Def { name: name.clone(), arity: 1, body, is_recursive: false });
        self.defs.push(DefEntry { signature: Lazy::Started, body: Lazy::Done(true) });
        DefId(self.defs.len() - 1)
    }

    /// Adds an attribute that a lowering needs, and that no spec can name.
    pub fn add_hidden(
        &mut self,
        model: &mut Model,
        owner: ClassId,
        (name, span): (String, Span),
        domain: Domain,
        role: Role,
    ) -> AttributeId {
        self.attributes.push(AttributeEntry::default());
        model.add_attribute(Attribute { name: name.into(), span, owner, position: 0, domain, role })
    }

    pub fn class_named(
        &self,
        model: &Model,
        name: &ast::Ident,
        diagnostics: &mut Diagnostics,
    ) -> Option<ClassId> {
        if let Some((TypeName::Class(class), _)) = self.types.get(&name.text) {
            return Some(*class);
        }
        let message = format!("there is no class or actor `{}`", name.text);
        let error = Diagnostic::error(name.span, message)
            .help(format!("declare it: `class {} {{ … }}`", name.text))
            .suggest(&name.text, model.classes.iter().map(|class| &*class.name));
        diagnostics.report_unknown(name, error);
        None
    }
}

impl Checker<'_> {
    pub fn add_def(&mut self, name: &Name, body: Expr) -> DefId {
        self.declared.add_def(self.model, name, body)
    }

    /// Adds a hidden attribute of the system.
    pub fn add_hidden(
        &mut self,
        name: &str,
        span: Span,
        domain: Domain,
        role: Role,
    ) -> AttributeId {
        self.declared.add_hidden(self.model, SYSTEM_CLASS, (name.to_owned(), span), domain, role)
    }

    /// Enters every name, and numbers the attributes. `overrides` replace the values of constants.
    pub fn declare<'a>(
        &mut self,
        root: FileId,
        declarations: &'a [Declaration],
        overrides: &[(ast::Ident, ast::Expr)],
    ) -> Outline<'a> {
        let classes = self.declare_classes(root, declarations);
        let objects = self.declare_names(declarations, classes[0].name.clone());
        self.override_constants(overrides);
        self.link_bases(&classes);
        self.declared.object_classes = vec![Some(SYSTEM_CLASS)];
        for object in &objects {
            let class = self.class_named(&object.class);
            self.declared.object_classes.push(class);
        }
        let features = self.lay_out(&classes, declarations);
        Outline { classes, objects, features }
    }

    /// Gives attributes, named types, constants and messages their types.
    pub fn resolve_types(&mut self, outline: &Outline, declarations: &[Declaration]) {
        self.resolve_attributes(&outline.features);
        for (name, (item, span)) in self.declared.types.clone() {
            if let TypeName::Named(index) = item {
                self.named_domain(index, &ast::Ident { text: name, span });
            }
        }
        for id in (0..self.model.enums.len()).map(EnumId) {
            self.enum_domain(id, self.system_span());
        }
        self.resolve_constants();
        self.resolve_messages(declarations);
        self.resolve_signatures(declarations);
    }

    pub fn check_defs(&mut self) {
        for index in 0..self.declared.defs.len() {
            self.check_def(DefId(index));
        }
    }

    /// Adds to the model what can be known only once all its code is there.
    pub fn finish(&mut self) {
        self.mark_recursive_defs();
        self.declared.strings.sort_by(|_, a, _, b| a.cmp(b));
        self.model.strings = self.declared.strings.keys().cloned().collect();
        self.model.fixed = mbtgen_core::model::Fixed::of(self.model);
    }

    fn enter_type(&mut self, name: &ast::Ident, item: TypeName) {
        if BUILT_IN_TYPES.contains(&&*name.text) {
            let message = format!("`{}` is a built-in type", name.text);
            self.error(name.span, message, "pick another name");
        } else if let Err(error) = enter(&mut self.declared.types, name, item) {
            self.report(*error);
        }
    }

    /// The system comes first.
    fn declare_classes(&mut self, root: FileId, declarations: &[Declaration]) -> Vec<ast::Class> {
        let classes = declarations.iter().filter_map(|declaration| match declaration {
            Declaration::Class(class) => Some(class.clone()),
            _ => None,
        });
        let (mut systems, others): (Vec<_>, Vec<_>) =
            classes.partition(|class| class.kind == ClassKind::System);
        for extra in systems.iter().skip(1) {
            let error = Diagnostic::error(extra.name.span, "a spec has exactly one `system`");
            self.report(
                error
                    .related(systems[0].name.span, "the first one")
                    .help("make this one a `class`"),
            );
        }
        if systems.is_empty() {
            let name = ast::Ident { text: "system".into(), span: Span::new(root, 0..0) };
            let error = Diagnostic::error(name.span, "this spec declares no `system`");
            if !self.has_errors() {
                self.report(error.help("start it with `system Name {}`"));
            }
            systems.push(ast::Class {
                kind: ClassKind::System,
                name,
                base: None,
                attributes: Vec::new(),
                places: Vec::new(),
                chosen: Vec::new(),
                methods: Vec::new(),
                operations: Vec::new(),
            });
        }
        systems.extend(others);
        for (index, class) in systems.iter().enumerate() {
            self.enter_type(&class.name, TypeName::Class(ClassId(index)));
            let name = class.name.text.clone();
            let is_actor = class.kind == ClassKind::Actor;
            self.model.classes.push(Class { name, base: None, is_actor, attributes: Vec::new() });
        }
        systems
    }

    fn declare_names<'a>(
        &mut self,
        declarations: &'a [Declaration],
        system: ast::Ident,
    ) -> Vec<&'a ast::Object> {
        let mut objects = Vec::new();
        let mut operations = 0;
        self.model.object_names.push(system.text);
        for declaration in declarations {
            let mut entered = Vec::new();
            match declaration {
                Declaration::Enum { name, literals } => self.declare_enum(name, literals),
                Declaration::Type(named) => {
                    self.enter_type(&named.name, TypeName::Named(self.declared.named_types.len()));
                    self.declared.named_types.push(Lazy::Waiting(named.clone().into()));
                }
                Declaration::Constant(constant) => {
                    let item = ValueName::Constant(self.declared.constants.len());
                    entered.push(enter(&mut self.declared.values, &constant.name, item));
                    self.declared.constants.push(Lazy::Waiting(constant.clone().into()));
                }
                Declaration::Objects(declared) => {
                    for object in declared {
                        let item = ValueName::Object(ObjectId(self.model.object_names.len()));
                        entered.push(enter(&mut self.declared.values, &object.name, item));
                        self.model.object_names.push(object.name.text.clone());
                        objects.push(object);
                    }
                }
                Declaration::Def(def) => {
                    let unchecked = build::constant(Value::INVALID, def.body.span);
                    let id = self.add_def(&def.name.text, unchecked);
                    let written = Rc::new(def.clone());
                    self.declared.defs[id.0] = DefEntry {
                        signature: Lazy::Waiting(written.clone()),
                        body: Lazy::Waiting(written),
                    };
                    self.model[id].arity = def.parameters.len();
                    entered.push(enter(&mut self.declared.callables, &def.name, Callable::Def(id)));
                }
                Declaration::Effect(effect) => {
                    let item = Callable::Effect(effect.clone().into());
                    entered.push(enter(&mut self.declared.callables, &effect.name, item));
                }
                Declaration::Message { name, .. } => {
                    let id = MessageId(self.model.messages.len());
                    entered.push(enter(&mut self.declared.messages, name, id));
                    let ast::Ident { text: name, span } = name.clone();
                    self.model.messages.push(Message {
                        name,
                        span,
                        is_reason: false,
                        parameters: Vec::new(),
                    });
                }
                Declaration::Operation(operation) => {
                    let id = OperationId(operations);
                    entered.push(enter(&mut self.declared.operations, &operation.name, id));
                    operations += 1;
                }
                // Classes have been entered, and the other names belong to later passes.
                Declaration::Import(_)
                | Declaration::Class(_)
                | Declaration::Association { .. }
                | Declaration::Refusal { .. }
                | Declaration::Invariant(_)
                | Declaration::Property { .. }
                | Declaration::Signal { .. }
                | Declaration::Channel { .. }
                | Declaration::Chart(_)
                | Declaration::States { .. }
                | Declaration::Assertion(_)
                | Declaration::AssertionChart(_) => {}
            }
            entered.into_iter().filter_map(Result::err).for_each(|error| self.report(*error));
        }
        self.declare_reasons(declarations);
        objects
    }

    fn declare_enum(&mut self, name: &ast::Ident, literals: &[ast::Literal]) {
        let owner = EnumId(self.model.enums.len());
        let first = self.model.literals.len();
        self.enter_type(name, TypeName::Enum(owner));
        self.require_distinct(literals.iter().map(|literal| &literal.name));
        let has_payloads = literals.iter().any(|literal| !literal.payload.is_empty());
        self.declared.variants.push(has_payloads.then(|| Lazy::Waiting(literals.to_vec().into())));
        if literals.is_empty() {
            let message = format!("the enum `{}` has no literal", name.text);
            self.error(name.span, message, "list its literals between the braces");
        }
        let literal = |literal: &ast::Literal| {
            let fields = literal.payload.iter().map(|field| field.name.text.clone()).collect();
            Literal { name: literal.name.text.clone(), fields, owner }
        };
        self.model.literals.extend(literals.iter().map(literal));
        let literals = first..first + literals.len();
        self.model.enums.push(Enum { name: name.text.clone(), literals });
    }

    pub(super) fn class_named(&mut self, name: &ast::Ident) -> Option<ClassId> {
        self.declared.class_named(self.model, name, self.diagnostics)
    }

    fn link_bases(&mut self, classes: &[ast::Class]) {
        for (index, class) in classes.iter().enumerate() {
            let id = ClassId(index);
            let Some(name) = &class.base else { continue };
            let Some(base) = self.class_named(name) else { continue };
            let problem = if id == SYSTEM_CLASS || base == SYSTEM_CLASS {
                "the system neither extends a class nor is extended"
            } else if self.model.is_kind_of(base, id) {
                "this makes the class extend itself"
            } else if self.model[base].is_actor && !self.model[id].is_actor {
                "only an actor may extend an actor"
            } else {
                self.model[id].base = Some(base);
                continue;
            };
            self.error(name.span, problem, "remove the `extends`");
        }
    }

    /// Numbers the attributes. Their types come later, since those may depend on constants.
    fn lay_out(&mut self, classes: &[ast::Class], declarations: &[Declaration]) -> Vec<Feature> {
        let feature = |binding: &ast::Binding, end| Feature { binding: binding.clone(), end };
        let mut declared = Vec::from_iter(classes.iter().map(|class| {
            Vec::from_iter(class.attributes.iter().map(|binding| feature(binding, None)))
        }));
        for (number, declaration) in declarations.iter().enumerate() {
            let Declaration::Association { name, ends } = declaration else { continue };
            let [first, second] = &ends[..] else {
                let help = "for example `{ holder : User[1]  accounts : Account[*] }`";
                self.error(name.span, "an association has exactly two ends", help);
                self.diagnostics.skipped_names.extend(ends.iter().map(|end| end.name.text.clone()));
                continue;
            };
            if let [Some(near), Some(far)] = [first, second].map(|end| self.end_class(end)) {
                declared[far.0].push(feature(first, Some((number, 0))));
                declared[near.0].push(feature(second, Some((number, 1))));
            } else {
                self.diagnostics.skipped_names.extend(ends.iter().map(|end| end.name.text.clone()));
            }
        }
        let mut order: Vec<_> = (0..classes.len()).map(ClassId).collect();
        order.sort_by_cached_key(|class| self.model.lineage(*class).count());
        let mut features = Vec::new();
        for owner in order {
            if let Some(base) = self.model[owner].base {
                self.model[owner].attributes = self.model[base].attributes.clone();
            }
            for feature in std::mem::take(&mut declared[owner.0]) {
                let ast::Ident { text: name, span } = feature.binding.name.clone();
                if let Some(first) = self.model.attribute_named(owner, &name) {
                    self.report(declared_twice(&feature.binding.name, self.model[first].span));
                }
                let position = self.model[owner].attributes.len();
                let role = Role::Written;
                self.model[owner].attributes.push(AttributeId(features.len()));
                let attribute =
                    Attribute { name, span, owner, position, domain: Domain::Unknown, role };
                self.model.attributes.push(attribute);
                self.declared.attributes.push(AttributeEntry::default());
                features.push(feature);
            }
        }
        features
    }

    fn resolve_attributes(&mut self, features: &[Feature]) {
        let ends: rustc_hash::FxHashMap<_, _> = features
            .iter()
            .enumerate()
            .filter_map(|(index, feature)| Some((feature.end?, AttributeId(index))))
            .collect();
        for (index, feature) in features.iter().enumerate() {
            self.model.attributes[index].domain = match feature.end {
                None => self.annotated(&feature.binding),
                Some((association, side)) => {
                    let opposite = ends[&(association, 1 - side)];
                    let (domain, least, most) =
                        self.end_domain(&feature.binding, self.model[opposite].owner);
                    self.declared.attributes[index].end = Some(End { opposite, least, most });
                    domain
                }
            };
        }
        let link = |(index, feature): (usize, &Feature)| {
            let (association, _) = feature.end.filter(|end| end.1 == 0)?;
            let end =
                |id: AttributeId| Some((id, self.attribute_entry(id).end.as_ref()?.multiplicity()));
            Some([end(AttributeId(index))?, end(ends[&(association, 1)])?])
        };
        self.model.links = features.iter().enumerate().filter_map(link).collect();
    }

    pub fn resolve_defaults(&mut self, outline: &Outline) {
        for (index, feature) in outline.features.iter().enumerate() {
            let Some(default) = &feature.binding.value else { continue };
            let attribute = &self.model.attributes[index];
            let frame = Frame::of_self(Type::Class(attribute.owner));
            let wanted = Type::of(&attribute.domain);
            let body = self.in_frame(frame, |checker| checker.expecting(default, &wanted));
            self.declared.attributes[index].default =
                Some(self.add_def(&feature.binding.name.text, body));
        }
    }

    fn resolve_messages(&mut self, declarations: &[Declaration]) {
        let messages = declarations.iter().filter_map(|declaration| match declaration {
            Declaration::Message { parameters, .. } => Some(parameters),
            _ => None,
        });
        for parameters in messages {
            let parameters = self.parameters(parameters);
            self.declared.message_parameters.push(parameters);
        }
        self.resolve_reasons(declarations);
    }

    fn resolve_signatures(&mut self, declarations: &[Declaration]) {
        for declaration in declarations {
            let Declaration::Operation(written) = declaration else { continue };
            let is_or_deleted = |parameter: &ast::Binding| {
                parameter.annotation.iter().any(|ty| matches!(ty.kind, ast::TypeKind::OrDeleted(_)))
            };
            let signature = super::OperationSignature {
                is_internal: written.is_internal,
                parameters: self.parameters(&written.parameters),
                may_be_deleted: written.parameters.iter().map(is_or_deleted).collect(),
                result: written.result.as_ref().map(|result| self.domain(result)),
            };
            self.declared.signatures.push(signature);
        }
    }

    pub fn operation_named(&mut self, name: &ast::Ident, others: &[&str]) -> Option<OperationId> {
        if let Some((operation, _)) = self.declared.operations.get(&name.text) {
            return Some(*operation);
        }
        if &*name.text == time::ELAPSE {
            time::require_time(self, name.span, time::ELAPSE);
            return None;
        }
        let known: Vec<_> = names(&self.declared.operations).collect();
        let help = match self.declared.messages.contains_key(&name.text) {
            true => format!("it is a message: write `someOperation with {}`", name.text),
            false => format!(
                "the spec has {}",
                mbtgen_core::diagnostic::listed(&known[..known.len().min(12)], "and")
            ),
        };
        let error = Diagnostic::error(name.span, format!("there is no operation `{}`", name.text))
            .help(help)
            .suggest(&name.text, known.iter().chain(others).copied());
        self.report_unknown(name, error);
        None
    }

    pub fn message_named(&mut self, name: &ast::Ident) -> Option<MessageId> {
        if let Some((message, _)) = self.declared.messages.get(&name.text) {
            return Some(*message);
        }
        let error = Diagnostic::error(name.span, format!("there is no message `{}`", name.text))
            .help(format!("declare it in the spec: `message {}`", name.text))
            .suggest(&name.text, names(&self.declared.messages));
        self.report_unknown(name, error);
        None
    }

    /// There is none if the def's own types call it.
    pub(super) fn signature(&mut self, def: DefId, span: Span) -> Option<Rc<Signature>> {
        let written = match self.declared.defs[def.0].signature.claim() {
            Lazy::Done(signature) => return Some(signature),
            Lazy::Started => {
                self.report_cycle(&self.model[def].name.clone(), span);
                return None;
            }
            Lazy::Waiting(written) => written,
        };
        self.require_distinct(written.parameters.iter().map(|parameter| &parameter.name));
        let parameters = written.parameters.iter();
        let parameters = parameters
            .map(|each| (each.name.text.clone(), Type::of(&self.annotated(each))))
            .collect();
        let result = written
            .annotation
            .as_ref()
            .map_or(Type::Unknown, |result| Type::of(&self.domain(result)));
        let signature = Rc::new(Signature { this: None, parameters, result });
        self.declared.defs[def.0].signature = Lazy::Done(signature.clone());
        Some(signature)
    }

    /// Whether the def may be run. `None` if it is being checked just now.
    pub(super) fn check_def(&mut self, def: DefId) -> Option<bool> {
        let written = match self.declared.defs[def.0].body.claim() {
            Lazy::Done(sound) => return Some(sound),
            Lazy::Started => return None,
            Lazy::Waiting(written) => written,
        };
        let failures = self.diagnostics.failures;
        if let Some(signature) = self.signature(def, written.name.span) {
            let frame = signature.this.clone().map_or_else(|| self.system_frame(), Frame::of_self);
            self.model[def].body = self.in_frame(frame, |checker| {
                for (parameter, (_, ty)) in written.parameters.iter().zip(&signature.parameters) {
                    checker.declare_variable(&parameter.name, ty.clone());
                }
                checker.expecting(&written.body, &signature.result)
            });
        }
        self.declared.defs[def.0].body = Lazy::Done(self.diagnostics.failures == failures);
        Some(self.diagnostics.failures == failures)
    }

    pub(super) fn report_cycle(&mut self, name: &str, span: Span) {
        let help = "break the cycle: one of the declarations in it must stand on its own";
        self.error(span, format!("`{name}` is defined in terms of itself"), help);
    }

    fn mark_recursive_defs(&mut self) {
        let mut calls = Vec::new();
        for (caller, def) in self.model.defs.iter().enumerate() {
            def.body.walk(&mut |part| {
                if let ExprKind::Call(callee, ..) = part.kind {
                    calls.push((caller, callee.0));
                }
            });
        }
        let graph = DiGraph::<(), (), usize>::from_edges(calls);
        for cycle in petgraph::algo::kosaraju_scc(&graph) {
            if cycle.len() > 1 || graph.contains_edge(cycle[0], cycle[0]) {
                cycle.iter().for_each(|def| self.model.defs[def.index()].is_recursive = true);
            }
        }
    }
}
