//! Fires transitions: all their exits, then all their posts, then all their entries.

use super::scxml::Turn;
use super::selection::{Arguments, Candidates};
use crate::check::Checker;
use crate::check::frame::Scope;
use crate::lower::time;
use crate::syntax::ast;
use mbtgen_core::diagnostic::{Diagnostic, grouped};
use mbtgen_core::limits;
use mbtgen_core::model::StatementKind;
use mbtgen_core::model::{
    Activity, ClassId, DecisionKind, Expr, ExprKind, Milestone, Post, SYSTEM_CLASS, StateId,
    StateKind, Time, TransitionId, Value, Wording, build,
};
use mbtgen_core::source::Span;

/// Its place among the phases.
const POST: usize = 2;

impl Checker<'_> {
    /// At least one of the candidates is selected.
    pub fn firing(
        &mut self,
        candidates: &Candidates,
        [machine, selected]: [&Expr; 2],
        arguments: Arguments<'_>,
    ) -> Post {
        let fires_alone = candidates.is_exclusive;
        let all = candidates.transitions.iter();
        let all = all.map(|each| self.phases(each.0, machine, arguments, fires_alone));
        let mut all: Vec<_> = all.enumerate().collect();
        if candidates.is_exclusive {
            let whole =
                all.into_iter().map(|(place, phases)| (place, Post::Sequence(phases.into())));
            // The last needs no test, since one of them is selected.
            let mut whole = whole.rev();
            let (_, mut chain) = whole.next().expect("an offer has a transition");
            for (place, post) in whole {
                chain = Post::If(candidates.takes(selected, place), post.into(), chain.into());
            }
            return chain;
        }
        let mut posts = Vec::new();
        for phase in 0..4 {
            if phase == POST && !candidates.turns.is_empty() {
                all.sort_by_key(|(place, _)| *place);
                let mut turns = candidates.turns.clone();
                turns.sort_by_key(|turn| turn.finder);
                for Turn { place, flag, .. } in turns {
                    let is_now = flag.map(|flag| candidates.takes(selected, flag));
                    let runs =
                        is_now.into_iter().fold(candidates.takes(selected, place), Expr::and);
                    posts.push(build::when(runs, all[place].1[POST].clone()));
                }
                continue;
            }
            // States are left from the last written to the first, and entered in their order.
            all.sort_by_key(|(place, _)| {
                let domain =
                    self.model[candidates.transitions[*place].0].domain.map_or(0, |state| state.0);
                [*place, usize::MAX - domain, *place, domain][phase]
            });
            for (place, phases) in &mut all {
                let post = std::mem::replace(&mut phases[phase], Post::NOTHING);
                if !post.is_nothing() {
                    posts.push(build::when(candidates.takes(selected, *place), post));
                }
            }
        }
        Post::Sequence(posts)
    }

    /// Its milestone, its exits, its post and its entries.
    pub fn phases(
        &mut self,
        id: TransitionId,
        machine: &Expr,
        arguments: Arguments<'_>,
        fires_alone: bool,
    ) -> [Post; 4] {
        let transition = self.model[id].clone();
        let written = self.charts.written[id.0].clone();
        let mark = Post::Mark(Milestone::Takes(id), machine.clone());
        let scope = self.scope_of(id, machine, arguments);
        let post =
            Post::Sequence(vec![self.taking(id), self.piece(written.post.as_slice(), scope)]);
        self.frame.leaves_result_open |= !post.always_returns();
        let (Some(domain), Some(arrow)) = (transition.domain, transition.arrow) else {
            return [mark, Post::NOTHING, post, Post::NOTHING];
        };
        self.forbid_in_query("has a transition with a target", arrow);
        let source = &self.model[transition.source];
        let is_plain_loop = transition.targets == [transition.source]
            && source.parent == Some(domain)
            && source.end == transition.source.0 + 1
            && source.entry.is_empty()
            && source.exit.is_empty()
            && time::timers_of(self.model, transition.source).is_empty();
        // Nothing can then see that the state is left.
        if is_plain_loop && fires_alone && !reads_state(&post) {
            let entry = Post::Mark(Milestone::Enters(transition.source), machine.clone());
            return [mark, Post::NOTHING, post, entry];
        }
        let exits = self.leave_inside(domain, transition.source, machine);
        let entries = self.enter_inside(domain, &transition.targets, machine);
        [
            mark,
            StatementKind::Target.at(arrow, exits),
            post,
            StatementKind::Target.at(arrow, entries),
        ]
    }

    /// Puts the transition into the step's trace, so that it cuts sub-domains.
    pub(super) fn taking(&mut self, id: TransitionId) -> Post {
        let written = self.model[id].title.clone();
        let span = self.model[id].span;
        let wording = Wording { denied: format!("not ({written})"), written };
        let truth = build::constant(Value::Boolean(true), span);
        Post::Let(self.slot(), self.decision(DecisionKind::Transition, wording, truth))
    }

    /// The operation's `messages` are about its own post.
    fn piece(&mut self, written: &[ast::Expr], scope: Scope) -> Post {
        let listed = self.frame.schema.as_mut().and_then(|schema| schema.messages.take());
        let pieces = written.iter().map(|each| {
            self.charts.checked.insert(each.span);
            let post = self
                .in_scope(Scope { in_post: true, ..scope.clone() }, |checker| checker.post(each));
            if reads_state(&post) { Post::Microstep(post.into()) } else { post }
        });
        let post = Post::Sequence(pieces.collect());
        self.frame.schema.iter_mut().for_each(|schema| schema.messages = listed.clone());
        post
    }

    /// An entry or an exit is the same for every operation, so it has no `sender` and no `result`.
    pub(super) fn action(&mut self, state: StateId, written: &[ast::Expr], machine: &Expr) -> Post {
        if written.is_empty() || !self.may_expand(self.model[state].span) {
            return Post::NOTHING;
        }
        let own =
            self.frame.schema.as_mut().map(|schema| (schema.sender.take(), schema.result.take()));
        let post = self.piece(written, self.scope_in(self.model[state].chart, machine));
        if let (Some(schema), Some(own)) = (&mut self.frame.schema, own) {
            (schema.sender, schema.result) = own;
        }
        post
    }

    fn may_expand(&mut self, span: Span) -> bool {
        self.frame.expansions += 1;
        if self.frame.expansions == limits::EXPANSIONS {
            let limit = grouped(limits::EXPANSIONS);
            let message = format!(
                "the transitions of one operation go past the limit of {limit} entries and exits"
            );
            self.report(
                Diagnostic::error(span, message)
                    .help("move transitions that are alike to a state around them"),
            );
        }
        self.frame.expansions < limits::EXPANSIONS
    }

    /// `known` is a state that is active.
    fn leave_inside(&mut self, state: StateId, known: StateId, machine: &Expr) -> Post {
        let children = self.model[state].children.clone();
        let span = machine.span;
        let Some(holder) = self.charts.holders.get(&state).copied() else {
            let mut posts = Vec::new();
            for region in children.into_iter().rev() {
                posts.push(self.leave(region, known, machine));
                posts.extend(self.charts.move_frontier(state, Some(region), machine));
            }
            return Post::Sequence(posts);
        };
        let exits = match children.iter().find(|child| self.model.is_within(known, **child)) {
            Some(child) => self.leave(*child, known, machine),
            None => children.into_iter().rfold(Post::NOTHING, |otherwise, child| {
                let is_active = self.model.is_in(machine.clone(), child, Time::Implied);
                match self.leave(child, known, machine) {
                    post if post.is_nothing() => otherwise,
                    post => Post::If(is_active, post.into(), otherwise.into()),
                }
            }),
        };
        let cleared = build::store(machine.clone(), holder, build::constant(Value::Null, span));
        Post::Sequence(vec![exits, cleared])
    }

    fn leave(&mut self, state: StateId, known: StateId, machine: &Expr) -> Post {
        let histories =
            self.model.within(state).filter(|each| self.model[*each].parent == Some(state));
        let memories = histories.filter_map(|each| self.charts.memories.get(&each)).flatten();
        let remembered = memories
            .map(|[held, kept]| build::store(machine.clone(), *kept, machine.clone().read(*held)));
        let mut posts = Vec::from_iter(remembered);
        posts.push(self.leave_inside(state, known, machine));
        posts.push(time::stop_timers(self.model, state, machine));
        posts.push(self.action(state, &self.charts.bodies[state.0].clone().exit, machine));
        posts.extend(self.charts.move_frontier(state, None, machine));
        Post::Sequence(posts)
    }

    /// The targets lie inside the state. Without any, it goes to its initial state.
    fn enter_inside(&mut self, state: StateId, targets: &[StateId], machine: &Expr) -> Post {
        let children = self.model.entered_children(state, targets).into_iter();
        let entries = children.map(|(child, own)| {
            let entry = self.enter(child, machine);
            Post::Sequence(vec![entry, self.enter_inside(child, &own, machine)])
        });
        let usual = Post::Sequence(entries.collect());
        let targets = if targets.is_empty() { &self.model[state].initial } else { targets };
        let history = self.model.history_among(state, targets);
        match history
            .and_then(|history| Some((history, self.charts.memories.get(&history)?.first()?[1])))
        {
            Some((history, sign)) => {
                let restored = self.restore(state, history, machine);
                Post::If(machine.clone().read(sign).defined(), restored.into(), usual.into())
            }
            None => usual,
        }
    }

    fn restore(&mut self, state: StateId, history: StateId, machine: &Expr) -> Post {
        let is_deep = self.model[history].kind == StateKind::History { is_deep: true };
        let children = self.model[state].children.clone();
        let is_parallel = self.model[state].kind == StateKind::Parallel;
        children.into_iter().rfold(Post::NOTHING, |others, child| {
            let entry = self.enter(child, machine);
            let inside = match is_deep {
                true => self.restore(child, history, machine),
                false => self.enter_inside(child, &[], machine),
            };
            let memory = &self.charts.memories[&history];
            match self.model[child].activity {
                Activity::Holds(holder, literal)
                    if let Some([_, kept]) =
                        memory.iter().find(|each| !is_parallel && each[0] == holder) =>
                {
                    let own = build::constant(Value::Literal(literal), machine.span);
                    let was_active = machine.clone().read(*kept).equals(own);
                    Post::If(was_active, Post::Sequence(vec![entry, inside]).into(), others.into())
                }
                _ => Post::Sequence(vec![entry, inside, others]),
            }
        })
    }

    /// An object ends when its machine comes to a final state at the top.
    fn enter(&mut self, id: StateId, machine: &Expr) -> Post {
        let state = self.model[id].clone();
        let mut posts = Vec::new();
        let root = self.model[state.chart].root;
        let owner = self.model[state.chart].owner;
        if let Activity::Holds(holder, literal) = state.activity
            && state.parent.is_some_and(|parent| self.model[parent].kind != StateKind::Parallel)
        {
            let own = build::constant(Value::Literal(literal), state.span);
            posts.push(build::store(machine.clone(), holder, own));
        }
        if let Some(parent) = state.parent {
            let siblings = &self.model[parent].children;
            let next = siblings.get(siblings.partition_point(|each| *each <= id));
            posts.extend(self.charts.move_frontier(parent, next.copied(), machine));
        }
        posts.extend(self.charts.move_frontier(id, state.children.first().copied(), machine));
        posts.push(Post::Mark(Milestone::Enters(id), machine.clone()));
        posts.push(self.action(id, &self.charts.bodies[id.0].clone().entry, machine));
        posts.push(self.start_timers(id, machine));
        if state.kind == StateKind::Final && state.parent == Some(root) && owner != SYSTEM_CLASS {
            posts.push(self.action(root, &self.charts.bodies[root.0].clone().exit, machine));
            self.destroy(machine, owner, &mut posts);
        }
        Post::Sequence(posts)
    }

    /// Starts the machines of an object that has its attributes.
    pub fn start_machines(&mut self, object: &Expr, class: ClassId) -> Post {
        let mut charts = self.charts_of(class);
        charts.retain(|chart| !self.model[*chart].is_abstract);
        if self.charts.starting.contains(&class) {
            let message =
                format!("starting a `{0}` makes a `{0}`, without end", self.model[class].name);
            let help = "make it in a transition, and not on entering the initial state";
            self.report(Diagnostic::error(object.span, message).help(help));
            return Post::NOTHING;
        }
        self.charts.starting.push(class);
        let posts = charts.into_iter().flat_map(|chart| {
            let root = self.model[chart].root;
            [self.enter(root, object), self.enter_inside(root, &[], object)]
        });
        let post = Post::Sequence(posts.collect());
        self.charts.starting.pop();
        post
    }
}

/// Whether it matters in which state the post runs.
fn reads_state(post: &Post) -> bool {
    let mut reads = false;
    post.walk(&mut |part| {
        for expr in part.expressions() {
            expr.walk(&mut |part| {
                use ExprKind::{AllInstances, Attribute, Call, Named};
                reads |= matches!(part.kind, AllInstances(_) | Attribute(..) | Call(..) | Named(_));
            })
        }
    });
    reads
}
