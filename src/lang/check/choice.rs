//! Lowers what the system picks: `choose`, an `or` between posts, and a `result` that is left open.
//!
//! Each becomes a pick of the operation: an input that the system supplies. With its picks given, a
//! step is deterministic, and either has its outcome or is dropped by a condition.

use super::conformance::Depth;
use super::frame::instances;
use super::handles::has_objects;
use super::post::gate;
use super::types::Type;
use super::{Checker, build};
use crate::code;
use crate::lower::statechart;
use crate::syntax::ast;
use mbtgen_core::limits;
use mbtgen_core::model::{
    DecisionKind, Domain, Expr, FaultSite, Kind, Name, Operation, Parameter, Pick, PickKind, Post,
    Primitive, Requirement, Slot, Wording,
};
use mbtgen_core::source::Span;

/// A `forAll` of a post that is being checked.
#[derive(Default)]
pub struct Loop {
    /// Once the body has a pick: the slots of the round, counted from 1, and of the number of rounds.
    counters: Option<[Slot; 2]>,
}

impl Checker<'_> {
    pub(super) fn choice(&mut self, choice: &ast::Choice, posts: &mut Vec<Post>) {
        let name = &choice.variable.name;
        let mut domain = self.annotated(&choice.variable);
        let value = match *domain.unnamed() {
            Domain::Class(class) => {
                let place =
                    self.pick(&name.text, Domain::Integer, PickKind::Object, name.span, posts);
                let all = instances(class, name.span).with(Primitive::Retag(Kind::Sequence));
                all.against(Primitive::At, place)
            }
            _ => {
                if has_objects(&domain) {
                    let message = "the system picks one object, or a value that holds none";
                    let help = "use a `choose` for each object, with `or` for `null`";
                    self.error(name.span, message, help);
                    domain = Domain::Unknown;
                }
                self.pick(&name.text, domain.clone(), PickKind::Value, name.span, posts)
            }
        };
        self.among_choices(|checker| {
            let slot = checker.declare_variable(name, Type::of(&domain));
            posts.push(Post::Let(slot, value));
            let is_typed = checker.conforms(build::local(slot, name.span), &domain, Depth::Stored);
            posts.push(filter(is_typed));
            let conditions = choice.condition.iter();
            for condition in conditions.flat_map(|each| each.chained_by(ast::BinaryOperator::And)) {
                posts.push(filter(checker.expecting(condition, &Type::Boolean)));
            }
            posts.push(checker.post(&choice.body));
        });
    }

    pub fn either(&mut self, left: &ast::Expr, right: &ast::Expr, posts: &mut Vec<Post>) {
        let span = left.span.to(right.span);
        let takes_left =
            self.pick(&"branch".into(), Domain::Boolean, PickKind::Branch, span, posts);
        let [written, denied] =
            [left, right].map(|part| format!("the system picks ({})", self.text_of(part)));
        let decision = self.decision(DecisionKind::Branch, Wording { written, denied }, takes_left);
        let takes_left = self.keep(decision, span, posts);
        let [left, right] =
            [left, right].map(|part| self.among_choices(|checker| checker.post(part)));
        posts.push(Post::If(takes_left, left.into(), right.into()));
    }

    /// A number from 1 to `count`. The test of its type has the pick's span.
    pub fn pick_of_move(&mut self, count: usize, span: Span, posts: &mut Vec<Post>) -> Expr {
        let domain = Domain::Range(1.into(), count.into());
        let value = self.pick(&"move".into(), domain.clone(), PickKind::Move, span, posts);
        let value = self.keep(value, span, posts);
        posts.push(filter(self.conforms(value.clone(), &domain, Depth::Stored).at(span)));
        value
    }

    /// The result starts as a pick, which an equation may replace.
    pub fn leave_result_open(&mut self, operation: &mut Operation) {
        let Operation { result: Some(domain), post, span, .. } = operation else { return };
        if post.always_returns() {
            return;
        }
        if has_objects(domain) {
            let help = "write `result = …` on each path; if the system picks one, `choose x : Class in result = x`";
            if !self.has_errors() {
                self.error(
                    *span,
                    "this result holds objects, and the post can end without setting it",
                    help,
                );
            }
            return;
        }
        let mut posts = Vec::new();
        let value =
            self.pick(&"result".into(), domain.clone(), PickKind::Result, *span, &mut posts);
        posts.push(filter(self.conforms(value.clone(), domain, Depth::Stored)));
        posts.extend([Post::Return(value), std::mem::replace(post, Post::NOTHING)]);
        *post = Post::Sequence(posts);
    }

    /// A loop whose body picks counts its rounds, since each has a pick of its own.
    pub fn repeated(
        &mut self,
        element: Slot,
        (source, kind): (&Expr, Option<Kind>),
        body: Post,
    ) -> Post {
        let Some([round, rounds]) = self.frame.loops.pop().and_then(|each| each.counters) else {
            return Post::ForAll { element, source: source.clone(), body: body.into() };
        };
        let span = source.span;
        let all = code::integer(1, span)
            .against(Primitive::Range, build::local(rounds, span))
            .with(Primitive::Retag(kind.filter(|kind| *kind != Kind::Map).unwrap_or(Kind::Set)));
        let item = source.clone().with(Primitive::Retag(Kind::Sequence));
        let item = item.against(Primitive::At, build::local(round, span));
        let body = Post::Sequence(vec![Post::Let(element, item), body]).into();
        Post::Sequence(vec![
            Post::Let(rounds, source.clone().with(Primitive::Size)),
            Post::ForAll { element: round, source: all, body },
        ])
    }

    fn among_choices<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        self.frame.choices += 1;
        let outcome = self.nested(work);
        self.frame.choices -= 1;
        outcome
    }

    /// The code that reads a new pick. In a loop, the pick is a Sequence with a value for each round.
    pub fn pick(
        &mut self,
        name: &Name,
        mut domain: Domain,
        kind: PickKind,
        span: Span,
        posts: &mut Vec<Post>,
    ) -> Expr {
        if self.frame.schema.is_none() {
            let site = match kind {
                PickKind::Move => FaultSite::new(
                    span,
                    "several moves are enabled at the start, where the system cannot choose",
                    "let an operation set the machines going",
                ),
                _ => FaultSite::new(span, "the system cannot choose while it starts", ""),
            };
            posts.push(build::require(code::boolean(false, span), site, None));
        }
        if let Some(uses) = statechart::tally(self, span, posts) {
            let input = Parameter { name: name.clone(), domain };
            return self.pick_for_each_use(input, kind, uses, posts);
        }
        let slot = self.slot();
        let mut value = build::local(slot, span);
        for level in 0..self.frame.loops.len() {
            let counters =
                self.frame.loops[level].counters.unwrap_or_else(|| [self.slot(), self.slot()]);
            self.frame.loops[level].counters = Some(counters);
            let [round, rounds] = counters.map(|slot| build::local(slot, span));
            posts.push(filter(value.clone().with(Primitive::Size).equals(rounds)));
            value = value.against(Primitive::At, round);
            domain = Domain::Collection(Kind::Sequence, domain.into());
        }
        let input = Parameter { name: name.clone(), domain };
        self.frame.picks.push(Pick { input, kind, slot, span });
        value
    }

    /// It is not known beforehand how often a step's rounds come to a pick. As a Sequence of unknown
    /// length, it would leave every wrong answer in doubt.
    fn pick_for_each_use(
        &mut self,
        input: Parameter,
        kind: PickKind,
        uses: Expr,
        posts: &mut Vec<Post>,
    ) -> Expr {
        let span = uses.span;
        let most =
            if kind == PickKind::Move { limits::CHOICES_OF_MOVES } else { limits::PICKS_IN_ROUNDS };
        let (what, help) = if kind == PickKind::Move && self.frame.macrostep.has_race {
            (
                "in one wait, the system chooses among timers that are due at once",
                "make several shorter waits of it",
            )
        } else if kind == PickKind::Move {
            (
                "in one step, the network has a choice of moves",
                "look for moves that can go on without end, or join `step`s whose order does not matter",
            )
        } else {
            (
                "one step's signals, timers and `always` come to this choice",
                "choose in the operation's own post, and pass the values on",
            )
        };
        let site = FaultSite::new(span, format!("{what} past the limit of {most} times"), help);
        let condition = uses.clone().at_most(code::integer(most, span));
        posts.push(Post::Require(Requirement {
            condition,
            site,
            culprit: None,
            limits_picks: true,
        }));
        let slots = Vec::from_iter((0..most).map(|_| self.slot()));
        let pick = |&slot| Pick { input: input.clone(), kind, slot, span };
        self.frame.picks.extend(slots.iter().map(pick));
        let all = slots.into_iter().map(|slot| build::local(slot, span)).collect();
        build::apply(Primitive::Collection(Kind::Sequence), all, span).against(Primitive::At, uses)
    }
}

pub fn filter(condition: Expr) -> Post {
    Post::Condition(gate(condition, "this condition"), None)
}
