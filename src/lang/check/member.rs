//! Checks names, navigation and calls: `name`, `source.name` and `source->name`.

use std::rc::Rc;

use super::frame::{Variable, instances, system};
use super::types::Type;
use super::{Callable, Checker, Lazy, TypeName, Typed, ValueName, build, library, names};
use crate::lower::{statechart, time};
use crate::syntax::ast::{self, Member};
use mbtgen_core::diagnostic::{Diagnostic, counted, nearest};
use mbtgen_core::model::{
    DefId, Expr, ExprKind, InstanceTest, IteratorKind, Kind, LiteralId, Parameter, Primitive,
    SYSTEM_CLASS, Time, Value, Why,
};
use mbtgen_core::source::Span;

/// After a `.`, these apply to a collection itself. All else applies to each element.
const ABOUT_THE_WHOLE: &[&str] = &["oclIsUndefined", "oclIsInvalid", "isDefined", "isUndefined"];
/// A suggestion looks at every name, so one for each error would take quadratic time.
const ERRORS_WITH_SUGGESTIONS: usize = 500;

impl Checker<'_> {
    pub(super) fn member(&mut self, member: &Member, span: Span) -> Typed {
        if member.at_pre {
            self.require_post_for_pre(span);
        }
        let Some(source) = &member.source else { return self.unqualified(member, span) };
        if &*member.name.text == "allInstances"
            && let Some(class) = source.as_name()
        {
            return self.all_instances(class, member, span);
        }
        if &*member.name.text == "isIn" && member.arguments.is_some() && !member.arrow {
            return statechart::state_test(self, source, member, span);
        }
        let source = self.expression(source);
        if member.arrow {
            self.through_arrow(source, member, span)
        } else {
            self.through_dot(source, member, span)
        }
    }

    fn unqualified(&mut self, member: &Member, span: Span) -> Typed {
        let name = &member.name;
        if member.arguments.is_none()
            && let Some(found) = self.value_named(member, span)
        {
            return found;
        }
        if self.frame.scope.library_call.is_none()
            && let Some((callable, _)) = self.declared.callables.get(&name.text)
        {
            return match callable {
                Callable::Def(def) => self.call(*def, member, span),
                Callable::Effect(_) => self.misplaced("an effect is used", span),
            };
        }
        if &*name.text == "now" && member.arguments.is_none() {
            return time::now(self, time(member), span);
        }
        let scope = &self.frame.scope;
        let mut receivers = scope.implicit.iter().rev().chain(&scope.this);
        if member.arguments.is_some()
            && let Some(receiver) =
                receivers.find(|receiver| library::applies(&name.text, &receiver.ty))
        {
            let receiver = Typed { code: receiver.code.clone().at(span), ty: receiver.ty.clone() };
            return self.method(receiver, member, span);
        }
        let error = self.unknown_name(member);
        self.report_unknown(name, error)
    }

    pub fn value_named(&mut self, member: &Member, span: Span) -> Option<Typed> {
        self.look_up(member, span).inspect(|found| self.note_use(member, found))
    }

    fn look_up(&mut self, member: &Member, span: Span) -> Option<Typed> {
        let name = &member.name;
        // The variables of an assertion chart have a value before a post too.
        let is_old = |variable: &&Variable| variable.name.strip_suffix("@pre") == Some(&name.text);
        if member.at_pre
            && let Some(old) = self.frame.scope.variables.iter().find(is_old)
        {
            return Some(Typed { code: build::local(old.slot, span), ty: old.ty.clone() });
        }
        let variable =
            self.frame.scope.variables.iter().rfind(|variable| variable.name == name.text);
        let variable = variable.map(|variable| Typed {
            code: build::local(variable.slot, span),
            ty: variable.ty.clone(),
        });
        if let Some(found) = variable.or_else(|| self.alias(name, span)) {
            if member.at_pre {
                let message = format!("`{}` is not an attribute, so it takes no `@pre`", name.text);
                let help = format!(
                    "put `@pre` on the attribute: `{0}.name@pre`, or `self.{0}@pre`",
                    name.text
                );
                self.error(span, message, help);
            }
            return Some(found);
        }
        let scope = &self.frame.scope;
        let system = (!self.model.classes.is_empty()).then(|| system(span));
        let owners = scope.implicit.iter().rev().chain(&scope.this).chain(&system);
        let feature = Vec::from_iter(owners.cloned()).into_iter().find_map(|owner| {
            let owner = Typed { code: owner.code.clone().at(span), ty: owner.ty.clone() };
            self.feature(&owner, member, span)
        });
        if feature.is_some() {
            return feature;
        }
        let found = match self.declared.values.get(&name.text).map(|entry| entry.0) {
            Some(ValueName::Constant(index)) => {
                self.constant(index, name).map(|(domain, value)| Typed {
                    code: build::constant(value, span),
                    ty: Type::of(&domain),
                })
            }
            Some(ValueName::Object(id)) => self.declared.object_classes[id.0].map(|class| Typed {
                code: Expr::new(span, ExprKind::Named(id)),
                ty: Type::Class(class),
            }),
            None if self.frame.scope.implicit.iter().any(|each| each.ty == Type::Unknown) => None,
            None => return None,
        };
        Some(found.unwrap_or_else(|| self.poisoned(span)))
    }

    pub(super) fn alias(&mut self, name: &ast::Ident, span: Span) -> Option<Typed> {
        if !self.frame.scope.sees_aliases {
            return None;
        }
        let schema = self.frame.schema.as_mut()?;
        let index = schema.aliases.iter().position(|alias| alias.0 == name.text)?;
        let ty = match schema.aliases[index].1.claim() {
            Lazy::Done(typed) => typed.ty.clone(),
            Lazy::Started => {
                self.report_cycle(&name.text, span);
                Type::Unknown
            }
            Lazy::Waiting(binding) => {
                let scope = schema.outermost.clone();
                let typed = Rc::new(self.in_scope(scope, |checker| checker.bound_value(&binding)));
                self.frame.schema.as_mut()?.aliases[index].1 = Lazy::Done(typed.clone());
                typed.ty.clone()
            }
        };
        Some(Typed { code: Expr::new(span, ExprKind::Alias(index)), ty })
    }

    /// An attribute of an object, or a field of a tuple.
    fn feature(&mut self, source: &Typed, member: &Member, span: Span) -> Option<Typed> {
        let name = &member.name.text;
        match &source.ty {
            Type::Class(class) => {
                let attribute = self.model.attribute_named(*class, name)?;
                let kind = ExprKind::Attribute(source.code.clone().into(), attribute, time(member));
                Some(Typed {
                    code: Expr::new(span, kind),
                    ty: Type::of(&self.model[attribute].domain),
                })
            }
            Type::Tuple(_) if source.ty.variants().is_some() => {
                self.payload_field(source, name, span)
            }
            Type::Tuple(_) => {
                let ty = source.ty.field(name)?;
                let field = source.code.clone().at(span).field(name);
                let code = if member.at_pre {
                    Expr::new(span, ExprKind::Before(field.into()))
                } else {
                    field
                };
                Some(Typed { code, ty })
            }
            _ => None,
        }
    }

    pub(super) fn feature_names(&self, ty: &Type) -> Vec<String> {
        match ty {
            Type::Class(class) => self.model[*class]
                .attributes
                .iter()
                .filter(|id| self.model[**id].role == mbtgen_core::model::Role::Written)
                .map(|id| self.model[*id].name.to_string())
                .collect(),
            Type::Tuple(variants) if ty.variants().is_some() => {
                variants.iter().flat_map(|(_, payload)| self.feature_names(payload)).collect()
            }
            Type::Tuple(fields) => fields.iter().map(|field| field.0.to_string()).collect(),
            _ => Vec::new(),
        }
    }

    fn unknown_name(&self, member: &Member) -> Diagnostic {
        let ast::Ident { text, span } = &member.name;
        if let Some(form) = crate::syntax::foreign::value(text)
            && self.model.literals.iter().all(|literal| literal.name != *text)
        {
            return Diagnostic::error(*span, format!("there is no `{text}` here")).help(form);
        }
        if member.arguments.is_some() {
            let error = Diagnostic::error(*span, format!("there is no def `{text}`"));
            return if self.declared.operations.contains_key(text) {
                error.help("an operation or a query is not called from the spec: move what it computes to a `def` or an `effect`")
            } else if self.declared.messages.contains_key(text) {
                error.help(format!("send a message with `^{text}(…)`"))
            } else if library::has(text) {
                error.help(format!("write `x.{text}(…)`, or `collection->{text}(…)`"))
            } else {
                error
                    .help(format!("declare it: `def {text}(…) : Type = …`"))
                    .suggest(text, names(&self.declared.callables))
            };
        }
        let error = Diagnostic::error(*span, format!("there is no `{text}` here"));
        if let Some(state) = self.model.states.iter().find(|state| state.name == *text) {
            let chart = &self.model[self.model[state.chart].root].name;
            let example = if state.parent.is_some() { text } else { "State" };
            return error.help(format!("test for a state with `{chart}.isIn({example})`"));
        }
        if let Some(literal) = self.model.literals.iter().find(|literal| literal.name == *text) {
            return error.help(format!("write `{}::{text}`", self.model[literal.owner].name));
        }
        if self.declared.types.contains_key(text) {
            return error
                .help(format!("`{text}` is a type; its values are `{text}.allInstances()`"));
        }
        if self.declared.messages.contains_key(text) {
            return error.help(format!("send a message with `^{text}()`"));
        }
        let error = error.help("declare it as a parameter, an attribute or a constant");
        if self.diagnostics.reported.len() > ERRORS_WITH_SUGGESTIONS {
            return error;
        }
        let scope = &self.frame.scope;
        let system = (!self.model.classes.is_empty()).then_some(Type::Class(SYSTEM_CLASS));
        let owners = scope.implicit.iter().chain(&scope.this).map(|owner| &owner.ty).chain(&system);
        let features: Vec<_> = owners.flat_map(|owner| self.feature_names(owner)).collect();
        let aliases =
            self.frame.schema.iter().flat_map(|schema| &schema.aliases).map(|alias| &*alias.0);
        let known = (scope.variables.iter().map(|variable| &*variable.name))
            .chain(aliases)
            .chain(features.iter().map(String::as_str))
            .chain(names(&self.declared.values))
            .chain(names(&self.declared.callables))
            .chain(["true", "false", "null", "self", "sender", "result", "now"]);
        error.suggest(text, known)
    }

    /// A new name among an event's arguments is a variable, so a slip of the pen is no error.
    pub fn warn_if_mistyped(&mut self, name: &str, wanted: &Type, span: Span) {
        let model = &*self.model;
        let meant = match wanted {
            Type::Enum(id) => {
                let literals =
                    model.literals[model[*id].literals.clone()].iter().map(|each| &*each.name);
                let near =
                    literals.clone().find(|each| *each == name).or_else(|| nearest(name, literals));
                near.map(|near| format!("{}::{near}", model[*id].name))
            }
            Type::Class(class) => {
                let actors = model.actors(*class).map(|id| &*model.object_names[id.0]);
                nearest(name, actors).map(str::to_owned)
            }
            _ => None,
        };
        let is_string = *wanted == Type::String
            && self.declared.strings.contains_key(name)
            && self.declared.values.contains_key(name);
        let meant = match meant.or_else(|| nearest(name, self.constant_names()).map(str::to_owned))
        {
            Some(meant) => meant,
            None if is_string => mbtgen_core::model::quoted(name),
            None => return,
        };
        let message = format!("`{name}` is a variable, which may take any value");
        let help = format!("did you mean `{meant}`? If not, rename the variable");
        self.report(Diagnostic::warning(span, message).help(help));
    }

    /// The arguments of a call that takes no iterator variable.
    pub fn plain_arguments<'a>(&mut self, member: &'a Member) -> &'a [ast::Expr] {
        let Some(arguments) = &member.arguments else { return &[] };
        if !arguments.binders.variables.is_empty() || arguments.binders.accumulator.is_some() {
            let message = format!("`{}` is not an iterator", member.name.text);
            let help = "remove the `… |`, or use `->select`, `->exists` or the like";
            self.error(member.name.span, message, help);
            return &[];
        }
        &arguments.values
    }

    pub fn require_arguments(
        &mut self,
        name: &ast::Ident,
        wanted: &[Parameter],
        given: usize,
    ) -> bool {
        self.require_arity(name, &Vec::from_iter(wanted.iter().map(|each| &*each.name)), given)
    }

    pub fn require_arity(&mut self, name: &ast::Ident, parameters: &[&str], given: usize) -> bool {
        if parameters.len() != given {
            let takes = counted(parameters.len(), "argument");
            let message = format!("`{}` takes {takes}, not {given}", name.text);
            let help = format!("write `{}({})`", name.text, parameters.join(", "));
            self.error(name.span, message, help);
        }
        parameters.len() == given
    }

    fn call(&mut self, def: DefId, member: &Member, span: Span) -> Typed {
        let Some(signature) = self.signature(def, span) else { return self.poisoned(span) };
        let arguments = self.plain_arguments(member);
        let parameters: Vec<_> =
            signature.parameters.iter().map(|parameter| &*parameter.0).collect();
        self.require_arity(&member.name, &parameters, arguments.len());
        let paired = arguments.iter().zip(&signature.parameters);
        let arguments = paired.map(|(argument, (_, ty))| self.expecting(argument, ty)).collect();
        Typed {
            code: Expr::new(span, ExprKind::Call(def, arguments, time(member))),
            ty: signature.result.clone(),
        }
    }

    fn all_instances(&mut self, name: &ast::Ident, member: &Member, span: Span) -> Typed {
        let given = self.plain_arguments(member).len();
        self.require_arity(&member.name, &[], given);
        if let Some((TypeName::Enum(id), _)) = self.declared.types.get(&name.text)
            && self.declared.variants[id.0].is_some()
        {
            let error =
                Diagnostic::error(name.span, "an enum with payloads has no list of its values");
            return self.fail(error.help("write the values that are meant in a `Set{…}`"));
        }
        if let Some((TypeName::Enum(id), _)) = self.declared.types.get(&name.text) {
            let literals =
                self.model[*id].literals.clone().map(|each| Value::Literal(LiteralId(each)));
            let code = build::constant(Value::of_distinct(Kind::Set, literals), span);
            return Typed { code, ty: Type::collection(Kind::Set, Type::Enum(*id)) };
        }
        let Some(class) = self.class_named(name) else { return self.poisoned(span) };
        let now = instances(class, span);
        let code = if member.at_pre { Expr::new(span, ExprKind::Before(now.into())) } else { now };
        Typed { code, ty: Type::collection(Kind::Set, Type::Class(class)) }
    }

    fn through_dot(&mut self, source: Typed, member: &Member, span: Span) -> Typed {
        let name = &member.name;
        if member.arguments.is_none()
            && let Some(found) = self.feature(&source, member, span)
        {
            self.note_use(member, &found);
            return found;
        }
        match &source.ty {
            ty if &*name.text == "is"
                && member.arguments.is_some()
                && (matches!(ty, Type::Enum(_)) || ty.variants().is_some()) =>
            {
                self.variant_test(source, member, span)
            }
            Type::Unknown => self.poisoned(span),
            Type::Collection(kind, element) if !ABOUT_THE_WHOLE.contains(&&*name.text) => {
                let suits_elements = library::applies(&name.text, element)
                    || element.kind().is_some()
                    || self.feature_names(element).iter().any(|feature| **feature == *name.text);
                if *kind == Kind::Map || !suits_elements && library::applies(&name.text, &source.ty)
                {
                    let error =
                        Diagnostic::error(name.span, "`.` goes to each element of a collection");
                    return self.fail(
                        error
                            .help(format!("for the collection itself, write `->{}(…)`", name.text)),
                    );
                }
                let slot = self.slot();
                let each = Typed { code: build::local(slot, span), ty: (**element).clone() };
                let body = self.through_dot(each, member, span);
                let source =
                    Typed { code: source.code.with(Primitive::OrEmpty(*kind)), ty: source.ty };
                self.collect(source, slot, body, true)
            }
            _ => self.method(source, member, span),
        }
    }

    fn through_arrow(&mut self, source: Typed, member: &Member, span: Span) -> Typed {
        if source.ty == Type::String && matches!(&*member.name.text, "size" | "at" | "indexOf") {
            let warning = Diagnostic::warning(
                member.name.span,
                "`->` treats a String as a Set of one element",
            );
            self.report(
                warning.help(format!("for its characters, write `.{}(…)`", member.name.text)),
            );
        }
        let source = self.as_collection(source, span);
        match self.iterator(&source, member, span) {
            Some(iterated) => iterated,
            None if source.ty == Type::Unknown => self.poisoned(span),
            None => self.method(source, member, span),
        }
    }

    /// Left of `->`, `null` is an empty collection and any other value a Set of itself.
    pub(super) fn as_collection(&mut self, source: Typed, span: Span) -> Typed {
        match source.ty {
            Type::Unknown => source,
            Type::Collection(..) if self.frame.scope.library_call.is_some() => source,
            Type::Collection(kind, _) => {
                Typed { code: source.code.with(Primitive::OrEmpty(kind)), ty: source.ty }
            }
            _ => {
                let name = ast::Ident { text: "oclAsSet".into(), span };
                self.library_call(source, &name, Vec::new(), span)
            }
        }
    }

    fn method(&mut self, source: Typed, member: &Member, span: Span) -> Typed {
        let is_private =
            self.frame.scope.library_call.is_some() && library::is_private(&member.name.text);
        if !is_private && !library::applies(&member.name.text, &source.ty) {
            let error = self.unknown_member(&source.ty, member);
            return self.report_unknown(&member.name, error);
        }
        if member.at_pre {
            let help = format!("move it to what `{}` is applied to", member.name.text);
            self.error(member.name.span, "`@pre` goes on an attribute or a def", help);
        }
        let failures = self.diagnostics.failures;
        let arguments = self.plain_arguments(member);
        if let [ast::Expr { kind: ast::ExprKind::Type(written), .. }] = arguments {
            let wanted = Type::of(&self.domain(written));
            return self.type_test(source, &member.name, wanted, span);
        }
        if &*member.name.text == "matches"
            && let [pattern] = arguments
        {
            return self.matches(source, pattern, span);
        }
        let arguments = arguments.iter().map(|argument| self.expression(argument)).collect();
        if self.diagnostics.failures > failures {
            return self.poisoned(span);
        }
        self.library_call(source, &member.name, arguments, span)
    }

    fn unknown_member(&self, ty: &Type, member: &Member) -> Diagnostic {
        let (ast::Ident { text, span }, shown) = (&member.name, ty.shown(self.model));
        let features = self.feature_names(ty);
        let what = if member.arguments.is_none() && !features.is_empty() {
            "attribute"
        } else {
            "operation"
        };
        let error = Diagnostic::error(*span, format!("{shown} has no {what} `{text}`"));
        let in_subclass = self.model.attributes.iter().find(|attribute| {
            attribute.name == *text && matches!(ty, Type::Class(class) if self.model.is_kind_of(attribute.owner, *class))
        });
        let element_has_it = member.arrow
            && (library::applies(text, &ty.element())
                || self.feature_names(&ty.element()).iter().any(|name| **name == **text));
        if features.iter().any(|name| **name == **text) {
            error.help("it is an attribute: leave out the parentheses")
        } else if &**text == "oclIsNew" {
            error.help("it stands by itself in a post, after `result` or an attribute; elsewhere write `let x = new Class(…) in …`")
        } else if matches!(ty, Type::Class(class) if self.declared.operations.contains_key(&*format!("{}::{text}", self.model[*class].name)))
        {
            error.help("a spec cannot call its operations: put what they share into a `def` or an `effect`")
        } else if let Some(attribute) = in_subclass {
            error.help(format!(
                "cast it first: `.oclAsType({}).{text}`",
                self.model[attribute.owner].name
            ))
        } else if self.declared.callables.contains_key(text) {
            error.help(format!("call a def as `{text}(…)`, with the value as an argument"))
        } else if element_has_it {
            error.help(format!("`->` is for collections: write `.{text}`"))
        } else if ty.kind().is_some_and(|kind| kind != Kind::Map)
            && library::applies(text, &Type::collection(Kind::Sequence, ty.element()))
        {
            error.help(
                "only ordered collections have it: use `->asSequence()` or `->sortedBy(…)` first",
            )
        } else if ty.kind().is_none()
            && library::applies(text, &Type::collection(Kind::Set, ty.clone()))
        {
            error.help(format!("it is for collections: write `->{text}(…)`"))
        } else if let Some(usual) = library::usual_form(text, ty) {
            error.help(format!("write `{usual}`"))
        } else {
            let known = features
                .iter()
                .map(String::as_str)
                .chain(library::names_for(ty).map(|name| -> &str { name }));
            error
                .help("the manual of the spec language lists the operations of each type")
                .suggest(text, known)
        }
    }

    /// `oclIsKindOf`, `oclIsTypeOf`, `oclAsType`, `selectByKind` and `selectByType`.
    fn type_test(&mut self, source: Typed, name: &ast::Ident, wanted: Type, span: Span) -> Typed {
        let exact = matches!(&*name.text, "oclIsTypeOf" | "selectByType");
        let selects = name.text.starts_with("select");
        let slot = self.slot();
        let found = if selects { source.ty.element() } else { source.ty.clone() };
        let value = build::local(slot, span);
        let like = |sample| value.clone().with(Primitive::IsLike(sample));
        let half = || Value::number(dashu_ratio::RBig::ONE / dashu_ratio::RBig::from(2));
        let test = match (&found, &wanted) {
            (_, Type::Class(class)) => {
                let test =
                    if exact { InstanceTest::TypeOf(*class) } else { InstanceTest::KindOf(*class) };
                Expr::new(span, ExprKind::IsInstance(value.clone().into(), test))
            }
            (Type::Any, Type::Boolean) => like(Value::Boolean(true)),
            (Type::Any, Type::String) => like(Value::string("")),
            (Type::Any | Type::Real, Type::Integer) => like(Value::integer(0)),
            (Type::Any, Type::Real) if exact => like(half()),
            (Type::Any, Type::Real) => like(half()).or(like(Value::integer(0))),
            _ => {
                let holds =
                    if exact { found == wanted } else { found.conforms_to(&wanted, self.model) };
                let [undefined, known] = [Value::invalid(span, Why::Null), Value::Boolean(holds)]
                    .map(|each| build::constant(each, span));
                build::conditional(value.clone().undefined(), undefined, known)
            }
        };
        if selects && let Some(kind) = source.ty.kind() {
            let code = source.code.iterate(IteratorKind::Select, slot, value.defined().and(test));
            return Typed { code, ty: Type::collection(kind, wanted) };
        }
        if &*name.text != "oclAsType" {
            return Typed { code: build::bind(slot, source.code, test), ty: Type::Boolean };
        }
        let invalid = build::constant(Value::invalid(span, Why::OtherClass), span);
        let cast = build::conditional(test, value, invalid);
        Typed { code: build::bind(slot, source.code, cast), ty: wanted }
    }
}

fn time(member: &Member) -> Time {
    if member.at_pre { Time::Before } else { Time::Current }
}
