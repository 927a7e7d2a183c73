//! The mutants of reasons and of handles: a wrong reason, two `pre`s in the other order, and the wrong object.

use indexmap::IndexMap;

use super::instrument::{Context, Instrumenter};
use mbtgen_core::model::hypothesis::GoalKind;
use mbtgen_core::model::{
    Expr, ExprKind, Ground, MessageId, Operation, Post, Primitive, Rewriter, Value, build,
};
use mbtgen_core::source::Span;

/// A reason changes places with so many later ones, so that a long list of them stays cheap.
const MOST_RIVALS: usize = 6;

impl Instrumenter<'_> {
    pub fn grounds(&mut self, operation: &Operation) -> Vec<Ground> {
        let wants_mutants = self.scope.asks(GoalKind::Mutants) && !self.is_in_pattern();
        let mut grounds = Vec::new();
        for (place, Ground { is_unmet, reason }) in operation.grounds.iter().enumerate() {
            // The context is that of the `pre` itself, so that the two get the same mutants.
            let ExprKind::Apply(Primitive::Not, condition) = &is_unmet.kind else {
                unreachable!("a ground denies its `pre`")
            };
            self.body.is_a_copy = true;
            let context = Context { is_required: true, ..Context::default() };
            let mut probed = self.wrap(&condition[0], &context).negated();
            self.body.is_a_copy = false;
            if wants_mutants && let Some((own, span)) = reason.as_ref().and_then(given) {
                let never = build::constant(Value::Boolean(false), span);
                let (name, reason) = (&operation.name, &self.plain[own].name);
                let what = format!("`{name}` refuses without its reason `{reason}`");
                let words = (what, "but it gives no reason".to_owned());
                let variant = self.named_mutant(GoalKind::Mutants, span, is_unmet.clone(), words);
                grounds.push(Ground { is_unmet: self.beside(never, vec![variant]), reason: None });
                let later =
                    operation.grounds[place + 1..].iter().filter(|_| !self.plain.takes_any_reason);
                let mut variants = Vec::new();
                for (other, applies) in by_reason(later)
                    .into_iter()
                    .filter(|(other, _)| *other != own)
                    .take(MOST_RIVALS)
                {
                    let other = &self.plain[other].name;
                    let what = format!("`{name}` checks for `{other}` before `{reason}`");
                    let words = (what, format!("but `{other}` is checked first"));
                    let code = is_unmet.clone().and(applies.negated());
                    variants.push(self.named_mutant(GoalKind::Mutants, span, code, words));
                }
                if !variants.is_empty() {
                    probed = self.beside(probed, variants);
                }
            }
            let reason = reason.as_ref().map(|reason| self.post(reason));
            grounds.push(Ground { is_unmet: probed, reason });
        }
        grounds
    }

    /// For the alias at this place, if it is the object of a handle: a system that takes another one.
    pub fn with_wrong_object(&mut self, operation: &Operation, alias: usize, probed: Expr) -> Expr {
        let Some(parameter) = operation.object_parameters().nth(alias) else { return probed };
        let (parameter, span) = (&operation.parameters[parameter], probed.span);
        let Some(handle) = parameter.domain.handle() else { return probed };
        if !self.scope.asks(GoalKind::Mutants) || !self.has_several[handle.class.0] {
            return probed;
        }
        let (object, class) = (&operation.aliases[alias], &self.plain[handle.class].name);
        let all = Expr::new(span, ExprKind::AllInstances(handle.class));
        let ends = [("first", all.clone()), ("last", all.with(Primitive::Reverse))];
        let variants = ends.map(|(end, all)| {
            let what =
                format!("`{}` takes the {end} {class} for `{}`", operation.name, parameter.name);
            let other = all.with(Primitive::First);
            let code = build::conditional(object.clone().undefined(), object.clone(), other);
            self.named_mutant(
                GoalKind::Mutants,
                span,
                code,
                (what, format!("the {end} {class} instead")),
            )
        });
        self.beside(probed, variants.into())
    }
}

/// Each reason of these grounds, and whether some ground for it holds.
fn by_reason<'a>(grounds: impl Iterator<Item = &'a Ground>) -> IndexMap<MessageId, Expr> {
    let mut all = IndexMap::<MessageId, Expr>::new();
    for ground in grounds {
        if let Some((reason, _)) = ground.reason.as_ref().and_then(given) {
            let holds = ground.is_unmet.clone().surely();
            all.entry(reason)
                .and_modify(|any| *any = any.clone().or(holds.clone()))
                .or_insert(holds);
        }
    }
    all
}

/// The reason that the post gives, and where that is written.
fn given(post: &Post) -> Option<(MessageId, Span)> {
    let mut found = None;
    post.walk(&mut |part| {
        if let Post::Send(send) = part {
            found = Some((send.message, send.span));
        }
    });
    found
}
