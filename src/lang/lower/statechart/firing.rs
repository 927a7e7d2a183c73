//! Fires transitions: all their exits, then all their posts, then all their entries.

use super::charts_of;
use super::guard::{machine_scope, transition_scope};
use super::scxml::Turn;
use super::selection::{Arguments, Candidates};
use crate::check::Checker;
use crate::check::frame::Scope;
use crate::code;
use crate::lower::time;
use crate::syntax::ast;
use mbtgen_core::diagnostic::grouped;
use mbtgen_core::limits;
use mbtgen_core::model::{
    Activity, ClassId, DecisionKind, Expr, ExprKind, Milestone, Post, SYSTEM_CLASS, StateId,
    StateKind, StatementKind, Time, TransitionId, Value, Wording, build,
};
use mbtgen_core::source::Span;

/// The place of the post among the phases.
const POST: usize = 2;

/// At least one of the candidates is selected.
pub fn fire(
    checker: &mut Checker,
    candidates: &Candidates,
    [machine, selected]: [&Expr; 2],
    arguments: Arguments<'_>,
) -> Post {
    let fires_alone = candidates.is_exclusive;
    let all = candidates.transitions.iter();
    let all = all.map(|each| phases_of(checker, each.0, machine, arguments, fires_alone));
    let mut all: Vec<_> = all.enumerate().collect();
    if candidates.is_exclusive {
        let whole = all.into_iter().map(|(place, phases)| (place, Post::Sequence(phases.into())));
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
                let runs = code::both(candidates.takes(selected, place), is_now);
                posts.push(build::when(runs, all[place].1[POST].clone()));
            }
            continue;
        }
        // States are left from the last written to the first, and entered in their order.
        all.sort_by_key(|(place, _)| {
            let domain =
                checker.model[candidates.transitions[*place].0].domain.map_or(0, |state| state.0);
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
pub fn phases_of(
    checker: &mut Checker,
    id: TransitionId,
    machine: &Expr,
    arguments: Arguments<'_>,
    fires_alone: bool,
) -> [Post; 4] {
    let transition = checker.model[id].clone();
    let written = checker.charts.written[id.0].clone();
    let mark = Post::Mark(Milestone::Takes(id), machine.clone());
    let scope = transition_scope(checker, id, machine, arguments);
    let post = Post::Sequence(vec![
        note_taken(checker, id),
        microsteps(checker, written.post.as_slice(), scope),
    ]);
    checker.frame.macrostep.leaves_result_open |= !post.always_returns();
    let (Some(domain), Some(arrow)) = (transition.domain, transition.arrow) else {
        return [mark, Post::NOTHING, post, Post::NOTHING];
    };
    checker.forbid_in_query("has a transition with a target", arrow);
    let source = &checker.model[transition.source];
    let is_plain_loop = transition.targets == [transition.source]
        && source.parent == Some(domain)
        && source.end == transition.source.0 + 1
        && source.entry.is_empty()
        && source.exit.is_empty()
        && time::timers_of(checker.model, transition.source).is_empty();
    // Nothing can then see that the state is left.
    if is_plain_loop && fires_alone && !reads_state(&post) {
        let entry = Post::Mark(Milestone::Enters(transition.source), machine.clone());
        return [mark, Post::NOTHING, post, entry];
    }
    let exits = leave_inside(checker, domain, transition.source, machine);
    let entries = enter_inside(checker, domain, &transition.targets, machine);
    [mark, StatementKind::Target.at(arrow, exits), post, StatementKind::Target.at(arrow, entries)]
}

/// Puts the transition into the step's trace, so that it cuts sub-domains.
pub fn note_taken(checker: &mut Checker, id: TransitionId) -> Post {
    let written = checker.model[id].title.clone();
    let span = checker.model[id].span;
    let wording = Wording { denied: format!("not ({written})"), written };
    let truth = code::boolean(true, span);
    Post::Let(checker.slot(), checker.decision(DecisionKind::Transition, wording, truth))
}

/// The operation's `messages` are about its own post.
fn microsteps(checker: &mut Checker, written: &[ast::Expr], scope: Scope) -> Post {
    let listed = checker.frame.schema.as_mut().and_then(|schema| schema.messages.take());
    let posts = written.iter().map(|each| {
        checker.charts.checked.insert(each.span);
        let post = checker
            .in_scope(Scope { in_post: true, ..scope.clone() }, |checker| checker.post(each));
        if reads_state(&post) { Post::Microstep(post.into()) } else { post }
    });
    let post = Post::Sequence(posts.collect());
    if let Some(schema) = &mut checker.frame.schema {
        schema.messages = listed;
    }
    post
}

/// An entry or an exit is the same for every operation, so it has no `sender` and no `result`.
pub fn state_action(
    checker: &mut Checker,
    state: StateId,
    written: &[ast::Expr],
    machine: &Expr,
) -> Post {
    if written.is_empty() || !may_expand(checker, checker.model[state].span) {
        return Post::NOTHING;
    }
    let scope = machine_scope(checker.model, state, machine);
    checker.without_sender_and_result(|checker| microsteps(checker, written, scope))
}

fn may_expand(checker: &mut Checker, span: Span) -> bool {
    checker.frame.expansions += 1;
    // Effects add to the same count, so one of them may have stepped onto the limit.
    let is_unreported =
        checker.frame.expansions > limits::EXPANSIONS && !checker.declared.is_past_expansions;
    if checker.frame.expansions == limits::EXPANSIONS || is_unreported {
        checker.declared.is_past_expansions = true;
        let limit = grouped(limits::EXPANSIONS);
        let message = format!(
            "the transitions of one operation go past the limit of {limit} entries and exits"
        );
        checker.error(span, message, "move transitions that are alike to a state around them");
    }
    checker.frame.expansions < limits::EXPANSIONS
}

/// `known` is a state that is active.
fn leave_inside(checker: &mut Checker, state: StateId, known: StateId, machine: &Expr) -> Post {
    let children = checker.model[state].children.clone();
    let span = machine.span;
    let Some(holder) = checker.charts.holders.get(&state).copied() else {
        let mut posts = Vec::new();
        for region in children.into_iter().rev() {
            posts.push(leave(checker, region, known, machine));
            posts.extend(checker.charts.move_frontier(state, Some(region), machine));
        }
        return Post::Sequence(posts);
    };
    let exits = match children.iter().find(|child| checker.model.is_within(known, **child)) {
        Some(child) => leave(checker, *child, known, machine),
        None => children.into_iter().rfold(Post::NOTHING, |otherwise, child| {
            let is_active = checker.model.is_in(machine.clone(), child, Time::Implied);
            match leave(checker, child, known, machine) {
                post if post.is_nothing() => otherwise,
                post => Post::If(is_active, post.into(), otherwise.into()),
            }
        }),
    };
    let cleared = build::store(machine.clone(), holder, code::null(span));
    Post::Sequence(vec![exits, cleared])
}

fn leave(checker: &mut Checker, state: StateId, known: StateId, machine: &Expr) -> Post {
    let histories =
        checker.model.within(state).filter(|each| checker.model[*each].parent == Some(state));
    let memories = histories.filter_map(|each| checker.charts.memories.get(&each)).flatten();
    let remembered = memories
        .map(|[held, kept]| build::store(machine.clone(), *kept, machine.clone().read(*held)));
    let mut posts = Vec::from_iter(remembered);
    posts.push(leave_inside(checker, state, known, machine));
    posts.push(time::stop_timers(checker.model, state, machine));
    posts.push(state_action(checker, state, &checker.charts.bodies[state.0].clone().exit, machine));
    posts.extend(checker.charts.move_frontier(state, None, machine));
    Post::Sequence(posts)
}

/// The targets lie inside the state. Without any, it goes to its initial state.
fn enter_inside(
    checker: &mut Checker,
    state: StateId,
    targets: &[StateId],
    machine: &Expr,
) -> Post {
    let children = checker.model.entered_children(state, targets).into_iter();
    let entries = children.map(|(child, inner_targets)| {
        let entry = enter(checker, child, machine);
        Post::Sequence(vec![entry, enter_inside(checker, child, &inner_targets, machine)])
    });
    let usual = Post::Sequence(entries.collect());
    let targets = if targets.is_empty() { &checker.model[state].initial } else { targets };
    let history = checker.model.history_among(state, targets);
    match history
        .and_then(|history| Some((history, checker.charts.memories.get(&history)?.first()?[1])))
    {
        Some((history, sign)) => {
            let restored = restore(checker, state, history, machine);
            let has_memory = machine.clone().read(sign).defined();
            let entry = Post::If(has_memory, restored.into(), usual.into());
            match checker.model.leaves(state).nth(1) {
                Some(_) => StatementKind::Resumption.at(checker.model[history].span, entry),
                None => entry,
            }
        }
        None => usual,
    }
}

fn restore(checker: &mut Checker, state: StateId, history: StateId, machine: &Expr) -> Post {
    let is_deep = checker.model[history].kind == StateKind::History { is_deep: true };
    let children = checker.model[state].children.clone();
    let is_parallel = checker.model[state].kind == StateKind::Parallel;
    children.into_iter().rfold(Post::NOTHING, |others, child| {
        let entry = enter(checker, child, machine);
        let inside = match is_deep {
            true => restore_deeper(checker, child, history, machine),
            false => enter_inside(checker, child, &[], machine),
        };
        let memory = &checker.charts.memories[&history];
        match checker.model[child].activity {
            Activity::Holds(holder, literal)
                if let Some([_, kept]) =
                    memory.iter().find(|each| !is_parallel && each[0] == holder) =>
            {
                let value = build::constant(Value::Literal(literal), machine.span);
                let was_active = machine.clone().read(*kept).equals(value);
                Post::If(was_active, Post::Sequence(vec![entry, inside]).into(), others.into())
            }
            _ => Post::Sequence(vec![entry, inside, others]),
        }
    })
}

/// The second branch is only for the mutant in which a deep history forgets this level. It enters a part
/// of what the first may enter, and so does not count towards the limit on expansions.
fn restore_deeper(checker: &mut Checker, state: StateId, history: StateId, machine: &Expr) -> Post {
    let before = checker.frame.expansions;
    let restored = restore(checker, state, history, machine);
    let (model, own) = (&*checker.model, &checker.model[state]);
    let resumes_anyway = model
        .within(state)
        .flat_map(|inner| &model[inner].initial)
        .any(|default| model[*default].is_history());
    if own.kind == StateKind::Parallel || own.children.len() < 2 || resumes_anyway {
        return restored;
    }

    let span = own.span;
    let after = std::mem::replace(&mut checker.frame.expansions, before);
    let afresh = enter_inside(checker, state, &[], machine);
    checker.frame.expansions = after;
    StatementKind::Resumption
        .at(span, Post::If(code::boolean(true, span), restored.into(), afresh.into()))
}

/// An object ends when its machine comes to a final state at the top.
fn enter(checker: &mut Checker, id: StateId, machine: &Expr) -> Post {
    let state = checker.model[id].clone();
    let mut posts = Vec::new();
    let root = checker.model[state.chart].root;
    let owner = checker.model[state.chart].owner;
    if let Activity::Holds(holder, literal) = state.activity
        && state.parent.is_some_and(|parent| checker.model[parent].kind != StateKind::Parallel)
    {
        let value = build::constant(Value::Literal(literal), state.span);
        posts.push(build::store(machine.clone(), holder, value));
    }
    if let Some(parent) = state.parent {
        let siblings = &checker.model[parent].children;
        let next = siblings.get(siblings.partition_point(|each| *each <= id));
        posts.extend(checker.charts.move_frontier(parent, next.copied(), machine));
    }
    posts.extend(checker.charts.move_frontier(id, state.children.first().copied(), machine));
    posts.push(Post::Mark(Milestone::Enters(id), machine.clone()));
    posts.push(state_action(checker, id, &checker.charts.bodies[id.0].clone().entry, machine));
    posts.push(time::start_timers(checker, id, machine));
    if state.kind == StateKind::Final && state.parent == Some(root) && owner != SYSTEM_CLASS {
        let body = checker.charts.bodies[root.0].clone();
        posts.push(state_action(checker, root, &body.exit, machine));
        checker.destroy(machine, owner, &mut posts);
    }
    Post::Sequence(posts)
}

/// Starts the machines of an object that has its attributes.
pub fn start_machines(checker: &mut Checker, object: &Expr, class: ClassId) -> Post {
    let mut charts = charts_of(checker.model, class);
    charts.retain(|chart| !checker.model[*chart].is_abstract);
    if checker.charts.starting.contains(&class) {
        let message =
            format!("starting a `{0}` makes a `{0}`, without end", checker.model[class].name);
        let help = "make it in a transition, and not on entering the initial state";
        checker.error(object.span, message, help);
        return Post::NOTHING;
    }
    checker.charts.starting.push(class);
    let posts = charts.into_iter().flat_map(|chart| {
        let root = checker.model[chart].root;
        [enter(checker, root, object), enter_inside(checker, root, &[], object)]
    });
    let post = Post::Sequence(posts.collect());
    checker.charts.starting.pop();
    post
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
