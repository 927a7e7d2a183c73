//! Checks enums with payloads, which `model/variants.rs` lays out as tuples.

use super::types::Type;
use super::{Checker, Lazy, Typed};
use crate::code;
use crate::syntax::ast::{self, Member};
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::model::{Domain, EnumId, Expr, LiteralId, Name, TAG, Value, build};
use mbtgen_core::source::Span;

impl Checker<'_> {
    /// The span is that of a use.
    pub(super) fn enum_domain(&mut self, id: EnumId, span: Span) -> Domain {
        let Some(entry) = self.declared.variants.get_mut(id.0).and_then(Option::as_mut) else {
            return Domain::Enum(id);
        };
        let literals = match entry.claim() {
            Lazy::Done(domain) => return domain,
            Lazy::Started => {
                let message = format!("the enum `{}` cannot hold itself", self.model[id].name);
                self.error(
                    span,
                    message,
                    "make it a `class`, whose objects may refer to each other",
                );
                return Domain::Unknown;
            }
            Lazy::Waiting(literals) => literals,
        };
        let mut fields = vec![(TAG.into(), Domain::Enum(id))];
        if !self.is_out_of_stack(span) {
            for literal in literals.iter().filter(|literal| !literal.payload.is_empty()) {
                let payload = self.parameters(&literal.payload).into_iter();
                let payload = Domain::Tuple(payload.map(|each| (each.name, each.domain)).collect());
                fields.push((literal.name.text.clone(), Domain::Optional(payload.into())));
            }
        }
        let domain = self.within_limit(Domain::Tuple(fields.into()), literals[0].name.span);
        self.declared.variants[id.0] = Some(Lazy::Done(domain.clone()));
        domain
    }

    /// `Enum::literal`, with the values of its payload.
    pub(super) fn enum_value(
        &mut self,
        [owner, name]: [&ast::Ident; 2],
        given: &[ast::Expr],
        span: Span,
    ) -> Typed {
        let Some(literal) = self.literal(owner, name) else { return self.poisoned(span) };
        let mut domain = self.enum_domain(self.model[literal].owner, span);
        if self.declared.is_on_the_boundary {
            domain = self.outer(&domain);
        }
        let fields = domain.variants().map_or(&[][..], |all| all.fields_of(self.model, literal));
        let whole = ast::Ident { text: format!("{}::{}", owner.text, name.text).into(), span };
        let names = Vec::from_iter(fields.iter().map(|(name, _)| &**name));
        if domain == Domain::Unknown || !self.require_arity(&whole, &names, given.len()) {
            return self.poisoned(span);
        }
        let (tag, ty) = (build::constant(Value::Literal(literal), span), Type::of(&domain));
        let (Some(variants), Domain::Tuple(all)) = (domain.variants(), &domain) else {
            return Typed { code: tag, ty };
        };
        if fields.is_empty() {
            let value = variants.value(self.model, literal, |_| Value::Null);
            return Typed { code: build::constant(value, span), ty };
        }
        // A tuple's fields are sorted, and the values take their decisions in the order written.
        let (mut bindings, mut payload) = (Vec::new(), Vec::new());
        for (value, (name, domain)) in given.iter().zip(fields) {
            let slot = self.slot();
            bindings.push((slot, self.expecting(value, &Type::of(domain))));
            payload.push((name.clone(), build::local(slot, span)));
        }
        let payload = build::tuple(payload, span);
        let field = |(field, _): &(Name, Domain)| match &**field {
            TAG => (field.clone(), tag.clone()),
            _ if *field == name.text => (field.clone(), payload.clone()),
            _ => (field.clone(), code::null(span)),
        };
        let value = build::tuple(all.iter().map(field).collect(), span);
        Typed { code: code::bind_all(bindings, value), ty }
    }

    /// `v.is(Enum::literal)`
    pub(super) fn variant_test(&mut self, source: Typed, member: &Member, span: Span) -> Typed {
        let [ast::Expr { kind: ast::ExprKind::EnumLiteral(owner, name), .. }] =
            self.plain_arguments(member)
        else {
            let error = Diagnostic::error(member.name.span, "`is` takes the name of one variant");
            return self.fail(error.help("write it without a payload, as in `v.is(Value::text)`"));
        };
        let Some(literal) = self.literal(owner, name) else { return self.poisoned(span) };
        let wanted = Type::of(&self.enum_domain(self.model[literal].owner, span));
        let value = self.coerce(source, &wanted);
        let tag = if wanted.variants().is_some() { value.field(TAG) } else { value };
        Typed {
            code: tag.equals(build::constant(Value::Literal(literal), span)),
            ty: Type::Boolean,
        }
    }

    /// `v.name`, which is `invalid` unless the variant of `v` has such a field.
    pub(super) fn payload_field(
        &mut self,
        source: &Typed,
        name: &Name,
        span: Span,
    ) -> Option<Typed> {
        let Type::Tuple(variants) = &source.ty else { return None };
        let holders = variants.iter().filter_map(|(variant, payload)| {
            matches!(payload, Type::Tuple(_)).then(|| payload.field(name))?.map(|ty| (variant, ty))
        });
        let holders = Vec::from_iter(holders);
        let ((last, mut ty), others) = holders.split_last().map(|(a, b)| (a.clone(), b))?;
        let slot = self.slot();
        let payload = |variant: &Name| build::local(slot, span).field(variant);
        let mut code = payload(last).field(name);
        for (variant, other) in others.iter().rev() {
            let Some(joined) = ty.join(other, self.model) else {
                let message =
                    format!("`{name}` has one type in `{variant}`, and another in `{last}`");
                let error = Diagnostic::error(span, message);
                return Some(self.fail(error.help("give the two fields different names")));
            };
            ty = joined;
            code =
                build::conditional(payload(variant).defined(), payload(variant).field(name), code);
        }
        Some(Typed { code: build::bind(slot, source.code.clone().at(span), code), ty })
    }

    /// That a value has the payload of its own variant, and no other.
    pub(super) fn is_well_formed(&self, value: &Expr, domain: &Domain) -> Vec<Expr> {
        let Some(variants) = domain.variants() else { return Vec::new() };
        let agrees = |literal: LiteralId| {
            let tag = build::constant(Value::Literal(literal), value.span);
            let has_payload = value.clone().field(&self.model[literal].name).defined();
            value.clone().field(TAG).equals(tag).equals(has_payload)
        };
        let literals = variants.literals(self.model);
        literals.filter(|each| variants.payload(self.model, *each).is_some()).map(agrees).collect()
    }
}
