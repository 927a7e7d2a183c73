//! Builds the tests of whether a value lies in a declared type.

use dashu_int::IBig;

use super::{Checker, build};
use crate::code;
use mbtgen_core::model::{
    Domain, Expr, ExprKind, FaultSite, InstanceTest, Post, Primitive, Time, Value,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// What an attribute, a message or a result may hold.
    Stored,
    /// What a test may send: an unbounded Integer stays within 64 bits as well.
    Input,
}

impl Checker<'_> {
    /// The value is evaluated several times, so it should be a local.
    pub fn conforms(&mut self, value: Expr, domain: &Domain, depth: Depth) -> Expr {
        let restriction = self.restriction(value.clone(), domain, depth);
        match (domain.is_optional(), restriction) {
            (true, None) => value.with(Primitive::IsInvalid).negated(),
            (true, Some(restriction)) => {
                let null = code::null(value.span);
                value.equals(null).or(restriction)
            }
            (false, None) => value.defined(),
            (false, Some(restriction)) => value.defined().and(restriction),
        }
    }

    /// What the type asks of a defined value beyond its static type, if anything.
    pub(super) fn restriction(
        &mut self,
        value: Expr,
        domain: &Domain,
        depth: Depth,
    ) -> Option<Expr> {
        let span = value.span;
        let between = |low: IBig, high: IBig| {
            let bound = |bound| code::integer(bound, span);
            bound(low).at_most(value.clone()).and(value.clone().at_most(bound(high)))
        };
        match domain {
            Domain::Integer if depth == Depth::Input => {
                Some(between(i64::MIN.into(), i64::MAX.into()))
            }
            Domain::Range(low, high) => Some(between(low.clone(), high.clone())),
            Domain::Class(_) => {
                Some(Expr::new(span, ExprKind::IsInstance(value.into(), InstanceTest::Alive)))
            }
            Domain::Optional(inner) => self.restriction(value, inner, depth),
            Domain::Collection(_, element) => {
                let slot = self.slot();
                Some(value.for_all(slot, self.conforms(build::local(slot, span), element, depth)))
            }
            Domain::Tuple(fields) => {
                let is_well_formed = self.is_well_formed(&value, domain);
                let fields = fields
                    .iter()
                    .map(|(name, domain)| self.conforms(value.clone().field(name), domain, depth));
                build::all(fields.chain(is_well_formed))
            }
            Domain::Named(named) => {
                let base = self.restriction(value.clone(), &named.base, depth);
                let call =
                    |def| Expr::new(span, ExprKind::Call(def, vec![value.clone()], Time::Implied));
                build::all(base.into_iter().chain(named.predicate.map(call)))
            }
            Domain::Unknown
            | Domain::Boolean
            | Domain::Integer
            | Domain::Real
            | Domain::String
            | Domain::Enum(_) => None,
        }
    }

    /// Evaluates a value once, and requires it not to be `invalid`, nor `null` unless it may be.
    /// Returns the code that reads it.
    pub fn held(
        &mut self,
        value: Expr,
        may_be_null: bool,
        subject: &str,
        posts: &mut Vec<Post>,
    ) -> Expr {
        let span = value.span;
        match &value.kind {
            ExprKind::Constant(known) if !known.is_undefined() => return value,
            ExprKind::Constant(Value::Null) if may_be_null => return value,
            ExprKind::Sender => return value,
            _ => {}
        }
        let slot = self.slot();
        let local = build::local(slot, span);
        let (test, what) = match may_be_null {
            true => (Primitive::IsInvalid, "`invalid`"),
            false => (Primitive::IsUndefined, "`null` or `invalid`"),
        };
        let help = "rule the case out in `pre`, or handle it with an `if`";
        let site = FaultSite::new(span, format!("{subject} can be {what}"), help);
        posts.push(Post::Let(slot, value));
        posts.push(build::require(local.clone().with(test).negated(), site, Some(local.clone())));
        local
    }

    /// Like `held`, for a value that leaves the system, and so must lie in its type at once.
    pub fn held_within(
        &mut self,
        value: Expr,
        domain: &Domain,
        subject: &str,
        posts: &mut Vec<Post>,
    ) -> Expr {
        let value = self.held(value, domain.is_optional(), subject, posts);
        if self.restriction(value.clone(), domain, Depth::Stored).is_some() {
            let message = format!("{subject} can fall outside its type {}", self.describe(domain));
            let help = "rule the case out in `pre`, or widen the type";
            let site = FaultSite::new(value.span, message, help);
            let test = self.conforms(value.clone(), domain, Depth::Stored);
            posts.push(build::require(test, site, Some(value.clone())));
        }
        value
    }
}
