//! The post of a synchronisation: it picks a way and a row, moves the tokens, and runs the methods' posts.

use super::demand::{Action, Arc, Group, Order};
use super::way::{Expander, Lowered, Way};
use crate::check::Checker;
use crate::check::choice::filter;
use crate::check::frame::Scope;
use crate::code;
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::lexer::one_line;
use mbtgen_core::limits;
use mbtgen_core::model::{
    ArcKind, AttributeId, DecisionKind, Domain, Expr, ExprKind, IteratorKind, Kind, PickKind, Post,
    Primitive, SYSTEM_CLASS, StatementKind, Time, Value, Wording, build,
};
use mbtgen_core::source::Span;

const RECEIVER: &str = "the object whose method fires";

impl<'a> Expander<'a, '_> {
    /// The system's pick counts only where both sides can fire.
    pub fn alternative(&mut self, [first, second]: [Lowered; 2], spans: [Span; 2]) -> Lowered {
        let checker = &mut *self.checker;
        let span = spans[0];
        let mut posts = Vec::new();
        let name = "alternative".into();
        let pick = checker.pick(&name, Domain::Boolean, PickKind::Firing, span, &mut posts);
        let [prefers, takes] = [(); 2].map(|()| checker.slot());
        let prefers_first = build::local(prefers, span);
        let takes_first =
            first.can_fire.clone().and(prefers_first.clone().or(second.can_fire.clone().negated()));
        let [written, denied] =
            spans.map(|side| format!("{} fires", one_line(checker.sources.text(side))));
        let wording = Wording { written, denied };
        let decision = checker.decision(DecisionKind::Branch, wording, takes_first.at(span));
        posts.extend([
            Post::Let(prefers, pick),
            filter(prefers_first.defined()),
            Post::Let(takes, decision),
            Post::If(build::local(takes, span), first.post.into(), second.post.into()),
        ]);
        Lowered {
            pre: first.pre.or(second.pre),
            can_fire: first.can_fire.or(second.can_fire),
            post: Post::Sequence(posts),
        }
    }

    pub fn firing(&mut self, mut way: Way<'a>) -> Lowered {
        let rows = self.finished(&mut way);
        let slot = self.checker.slot();
        let mut posts = Vec::new();
        let row = build::local(slot, self.span);
        if way.rows.may_be_several {
            let place = self.place_of_row(&rows, &mut posts);
            posts.extend([
                Post::Let(slot, rows.clone().against(Primitive::At, place)),
                filter(row.clone().defined()),
            ]);
        } else {
            posts.push(Post::Let(slot, rows.clone().with(Primitive::First)));
        }
        posts.extend(
            way.rows.unpacked(&row).into_iter().map(|(slot, value)| Post::Let(slot, value)),
        );
        let scope = way.scope();
        let whole = way.groups.swap_remove(0);
        posts.extend(whole.arcs().into_iter().map(|arc| self.moving(arc)));
        posts.push(self.posts(&whole));
        let written_post = self.written_post;
        posts.push(self.post_in(scope, written_post));
        let can_fire = rows.with(Primitive::IsEmpty).negated();
        Lowered { pre: can_fire.clone(), can_fire, post: Post::Sequence(posts) }
    }

    /// The pick is not read where there is one row only.
    fn place_of_row(&mut self, rows: &Expr, posts: &mut Vec<Post>) -> Expr {
        let checker = &mut *self.checker;
        let span = self.span;
        let pick = self.row_pick.get_or_insert_with(|| {
            checker.pick(&"tokens".into(), Domain::Integer, PickKind::Firing, span, posts)
        });
        let one = code::integer(1, span);
        let is_only = rows.clone().with(Primitive::Size).equals(one.clone());
        build::conditional(is_only, one, pick.clone())
    }

    fn moving(&mut self, Arc { kind, place, object, token, span }: &Arc) -> Post {
        let checker = &mut *self.checker;
        let mut posts = Vec::new();
        let old = object.clone().read(*place);
        let new = match kind {
            ArcKind::Test => return Post::NOTHING,
            ArcKind::Put => {
                let attribute = checker.model[*place].clone();
                let element = attribute.domain.parts().first().copied();
                let domain = element.cloned().unwrap_or(Domain::Unknown);
                let subject = format!("the token put in `{}`", attribute.name);
                old.followed_by(
                    checker.held_within(token.clone(), &domain, &subject, &mut posts),
                    Kind::Bag,
                )
            }
            ArcKind::Take => {
                let old = old.with(Primitive::Retag(Kind::Sequence));
                let each = checker.slot();
                let is_it = build::local(each, *span).equals(token.clone());
                let [from, to] =
                    [2, limits::COLLECTION_SIZE].map(|position| code::integer(position, *span));
                let alike = vec![old.clone().iterate(IteratorKind::Select, each, is_it), from, to];
                let others = old.without(checker.slot(), token.clone());
                others
                    .against(Primitive::Join, build::apply(Primitive::Slice, alike, *span))
                    .with(Primitive::Retag(Kind::Bag))
            }
        };
        let object = checker.held(object.clone(), false, RECEIVER, &mut posts);
        let new = checker.keep(new, *span, &mut posts);
        posts.push(build::store(object, *place, new));
        let kind = if *kind == ArcKind::Take { StatementKind::Take } else { StatementKind::Put };
        kind.at(*span, Post::Sequence(posts))
    }

    fn posts(&mut self, group: &Group<'a>) -> Post {
        let picks = self.checker.frame.picks.len();
        let in_order = Vec::from_iter(group.actions.iter().map(|action| self.action(action)));
        if group.order == Order::Together {
            self.warn_if_entangled(&in_order);
        }
        if group.order != Order::Together || in_order.iter().filter(|post| sends(post)).count() < 2
        {
            return Post::Sequence(in_order);
        }
        // As the rounds of a loop over a Set, the sides may mix their messages.
        self.checker.frame.picks.truncate(picks);
        self.checker.frame.loops.push(Default::default());
        let span = self.span;
        let turn = self.checker.slot();
        let turns = group.actions.iter().enumerate().map(|(at, action)| {
            let is_due = build::local(turn, span).equals(code::integer(at, span));
            build::when(is_due, Post::InOrder(self.action(action).into()))
        });
        let body = Post::Sequence(turns.collect());
        let all = Value::of_distinct(Kind::Set, (0..group.actions.len()).map(Value::integer));
        self.checker.repeated(turn, (&build::constant(all, span), Some(Kind::Set)), body)
    }

    fn action(&mut self, action: &Action<'a>) -> Post {
        match action {
            Action::Group(group) => self.posts(group),
            Action::Arc(_) => Post::NOTHING,
            Action::Post(post, scope) => self.post_in(scope.clone(), &|checker| checker.post(post)),
            Action::Within(value, domain, subject) => {
                let mut posts = Vec::new();
                self.checker.held_within(value.clone(), domain, subject, &mut posts);
                Post::Sequence(posts)
            }
            Action::Receiver(object) => {
                let mut posts = Vec::new();
                self.checker.held(object.clone(), false, RECEIVER, &mut posts);
                Post::Sequence(posts)
            }
        }
    }

    /// Tokens move at once, but posts can only run in turn.
    fn warn_if_entangled(&mut self, sides: &[Post]) {
        let model = &self.checker.model;
        let writes = Vec::from_iter(sides.iter().map(|side| model.writes_of(side).attributes));
        let mut shared = None;
        for (place, side) in sides.iter().enumerate() {
            let mut touch = |id: AttributeId| {
                let is_set_elsewhere = writes
                    .iter()
                    .enumerate()
                    .any(|(other, set)| other != place && set.contains(&id));
                // Two objects' attributes cannot be told apart here.
                if is_set_elsewhere && model[id].owner == SYSTEM_CLASS {
                    shared.get_or_insert(id);
                }
            };
            writes[place].iter().for_each(|id| touch(*id));
            let mut code = Vec::new();
            side.walk(&mut |post| code.extend(post.expressions()));
            code.into_iter().for_each(|expr| {
                model.walk_with_defs(expr, &mut |part| match part.kind {
                    ExprKind::Attribute(_, id, time) if time != Time::Before => touch(id),
                    _ => {}
                })
            });
        }
        if let Some(name) = shared.map(|id| &model[id].name) {
            let message = format!(
                "one side of an `&` sets `{name}`, and another uses it, so their posts run in the order written"
            );
            let help =
                "join them with `;` if that order is meant, or set it in the operation's own post";
            self.checker.report(Diagnostic::warning(self.span, message).help(help));
        }
    }

    fn post_in(&mut self, scope: Scope, work: &dyn Fn(&mut Checker) -> Post) -> Post {
        let post = self.checker.in_scope(Scope { in_post: true, ..scope }, work);
        let mut code = Vec::new();
        post.walk(&mut |part| code.extend(part.expressions()));
        code.into_iter().for_each(|expr| expr.walk(&mut |part| self.note_read(part)));
        post
    }
}

fn sends(post: &Post) -> bool {
    let mut sends = false;
    post.walk(&mut |part| sends |= matches!(part, Post::Send(_)));
    sends
}
