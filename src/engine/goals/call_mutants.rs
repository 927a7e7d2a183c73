//! The mutants of calls of the library: a related function, or the same one on a part of the collection.

use regex_syntax::hir::{Capture, Dot, Hir, HirKind, Repetition};

use super::instrument::Instrumenter;
use super::measures::test_of;
use super::mutants::{Change, new};
use crate::reach::catalogue::Fragment;
use mbtgen_core::model::{
    Domain, Expr, ExprKind, IteratorKind, Kind, Operand, Primitive, Regex, Value, Written, build,
};
use mbtgen_core::source::Span;

/// These look at only one end of a collection, so the rest of it cannot matter.
const ONE_ENDED: [&str; 5] = ["isEmpty", "notEmpty", "first", "last", "size"];
/// These change nothing where they keep the type.
const CONVERSIONS: [&str; 5] = ["asSet", "asOrderedSet", "asBag", "asSequence", "toString"];

impl Instrumenter<'_> {
    pub fn other_calls(
        &mut self,
        expr: &Expr,
        written: &Written,
        (name, name_span): (&str, Span),
        receiver: Operand,
        arguments: &[Operand],
    ) -> Vec<Change> {
        let Some((source, domain)) = self.kept(receiver) else { return Vec::new() };
        let (span, argument) = (written.span, arguments.last().copied());
        let renamed = |other: &str| {
            vec![
                Fragment::Kept(Span { end: name_span.start, ..span }),
                new(other),
                Fragment::Kept(Span { start: name_span.end, ..span }),
            ]
        };
        let mut changes = Vec::from_iter(
            self.alone(receiver)
                .filter(|_| domain == written.domain && !CONVERSIONS.contains(&name)),
        );
        let single = |instrumenter: &Self| {
            Some(instrumenter.kept(argument?)?.0.with(Primitive::Collection(Kind::Sequence)))
        };
        let last = |collection: Expr| {
            collection
                .with(Primitive::Retag(Kind::Sequence))
                .with(Primitive::Reverse)
                .with(Primitive::First)
        };
        if let ExprKind::Apply(Primitive::Matches(regex), _) = &expr.kind
            && let Some(syntax) =
                Some(without_repeats(&regex.syntax)).filter(|syntax| *syntax != regex.syntax)
            && let Ok(regex) = Regex::new(&syntax.to_string())
        {
            let code = source.clone().with(Primitive::Matches(regex.into()));
            changes.push((code, vec![Fragment::Kept(span), new(" /* with the fewest repeats */")]));
        }
        changes.extend(match (name, &domain) {
            ("min" | "max" | "getOrElse", _) => argument.and_then(|argument| self.alone(argument)),
            ("abs", _) => Some((
                build::constant(Value::integer(0), span)
                    .against(Primitive::Subtract, source.clone()),
                vec![new("(-"), Fragment::Kept(receiver.grouped), new(")")],
            )),
            ("round", Domain::Real) => {
                Some((source.clone().with(Primitive::Floor), renamed("floor")))
            }
            ("floor", Domain::Real) => {
                Some((source.clone(), vec![Fragment::Kept(receiver.grouped)]))
            }
            ("first", Domain::Collection(..)) => Some((last(source.clone()), renamed("last"))),
            ("last", Domain::Collection(..)) => {
                Some((source.clone().with(Primitive::First), renamed("first")))
            }
            ("append", Domain::Collection(Kind::Sequence, _)) => single(self)
                .map(|item| (item.against(Primitive::Join, source.clone()), renamed("prepend"))),
            ("prepend", Domain::Collection(Kind::Sequence, _)) => single(self)
                .map(|item| (source.clone().against(Primitive::Join, item), renamed("append"))),
            ("startsWith" | "endsWith", Domain::String) => {
                argument.and_then(|part| self.kept(part)).map(|(part, _)| {
                    let is_found = build::constant(Value::integer(1), span)
                        .at_most(source.clone().against(Primitive::Find, part));
                    (is_found, vec![Fragment::Kept(span), new(" /* anywhere in it */")])
                })
            }
            ("matches", Domain::String)
                if let ExprKind::Apply(Primitive::Matches(regex), _) = &expr.kind
                    && !ends_in_anything(&regex.syntax) =>
            {
                let longer = Regex::new(&format!("(?:{})(?s:.*)", regex.syntax)).ok();
                longer.map(|regex| {
                    (
                        source.clone().with(Primitive::Matches(regex.into())),
                        vec![Fragment::Kept(span), new(" /* whatever follows */")],
                    )
                })
            }
            _ => None,
        });
        if matches!(domain, Domain::Collection(..))
            && !ONE_ENDED.contains(&name)
            && !is_on_all_instances(expr, receiver)
        {
            changes.extend(self.on_partial(expr, span, receiver, &source));
        }
        changes
    }

    /// The same call on a part of its receiver, as when a loop starts late or stops early.
    fn on_partial(&self, expr: &Expr, span: Span, receiver: Operand, source: &Expr) -> Vec<Change> {
        fn replaced(expr: &Expr, receiver: Span, part: &Expr) -> Expr {
            match &expr.written {
                Some(written) if written.span == receiver => part.clone(),
                _ => expr.with_parts(&mut |inner| replaced(inner, receiver, part)),
            }
        }
        if span.end - receiver.grouped.end > LONGEST_REPEATED
            || test_of(expr, span)
                .is_some_and(|each| matches!(each.iterator, IteratorKind::Closure))
        {
            return Vec::new();
        }
        let rest = Fragment::Kept(Span { start: receiver.grouped.end, ..span });
        let change = |(part, fragments): Change| {
            (replaced(expr, receiver.bare, &part), [fragments, vec![rest.clone()]].concat())
        };
        partial(source, receiver.grouped).into_iter().map(change).collect()
    }
}

/// A call whose arguments take more bytes than this is not evaluated a second time.
const LONGEST_REPEATED: u32 = 2_000;

pub fn partial(collection: &Expr, span: Span) -> [Change; 2] {
    let position = |number: usize| build::constant(Value::integer(number), span);
    let slice = |first, last| {
        build::apply(
            Primitive::Slice,
            vec![collection.clone(), position(first), position(last)],
            span,
        )
    };
    [
        (
            slice(2, mbtgen_core::limits::COLLECTION_SIZE),
            vec![Fragment::Kept(span), new(" /* but its first */")],
        ),
        (slice(1, 1), vec![Fragment::Kept(span), new(" /* only its first */")]),
    ]
}

fn ends_in_anything(syntax: &Hir) -> bool {
    match syntax.kind() {
        HirKind::Concat(parts) => parts.last().is_some_and(ends_in_anything),
        HirKind::Capture(group) => ends_in_anything(&group.sub),
        HirKind::Repetition(repeat) => {
            repeat.max.is_none() && *repeat.sub == Hir::dot(Dot::AnyChar)
        }
        _ => false,
    }
}

/// Each repetition stops at its least count, or at one.
fn without_repeats(syntax: &Hir) -> Hir {
    let all = |parts: &[Hir]| parts.iter().map(without_repeats).collect();
    match syntax.kind() {
        HirKind::Repetition(repeat) => Hir::repetition(Repetition {
            max: Some(repeat.min.max(1)),
            ..repeat.with(without_repeats(&repeat.sub))
        }),
        HirKind::Capture(group) => {
            Hir::capture(Capture { sub: without_repeats(&group.sub).into(), ..group.clone() })
        }
        HirKind::Concat(parts) => Hir::concat(all(parts)),
        HirKind::Alternation(parts) => Hir::alternation(all(parts)),
        _ => syntax.clone(),
    }
}

fn is_on_all_instances(call: &Expr, receiver: Operand) -> bool {
    let mut is_on_all = false;
    call.walk(&mut |part| {
        is_on_all |= part.span == receiver.bare && matches!(part.kind, ExprKind::AllInstances(_))
    });
    is_on_all
}
