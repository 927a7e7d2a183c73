//! Gives abstract states a transition for each operation and each pair of them. Most will be infeasible.

use mbtgen_core::interpret;
use mbtgen_core::model::{
    Expr, ExprKind, Milestone, Model, OperationId, Post, SYSTEM, StateId, Time, Transition,
    TransitionId, Trigger, build, spelled,
};

pub fn with_transitions(plain: &Model) -> Model {
    let mut model = plain.clone();
    for chart in plain.charts.iter().filter(|chart| chart.is_abstract) {
        let states = &plain[chart.root].children;
        let span = plain[chart.root].span;
        let system = Expr::new(span, ExprKind::Named(SYSTEM));
        let is_in = |state: StateId, time| plain.is_in(system.clone(), state, time);
        let holds = |state: &&StateId| {
            let value =
                interpret::evaluate(plain, &plain.initial, &is_in(**state, Time::Implied), &[]);
            value.is_ok_and(|value| value.is_true())
        };
        model.start.extend(states.iter().filter(holds).map(|state| Milestone::Enters(*state)));
        for operation in plain.operation_ids() {
            let may_move = !plain.writes_of(&plain[operation].post).is_empty();
            let mut posts = vec![std::mem::replace(&mut model[operation].post, Post::NOTHING)];
            for source in states.iter().copied() {
                let targets = states.iter().copied().filter(|target| may_move || *target == source);
                let arrivals = targets.map(|target| {
                    let id = add_transition(&mut model, (source, operation, target));
                    let marks = [Milestone::Takes(id), Milestone::Enters(target)];
                    let marks = marks.map(|milestone| Post::Mark(milestone, system.clone()));
                    build::when(is_in(target, Time::Implied), Post::Sequence(marks.into()))
                });
                let arrivals = Post::Sequence(arrivals.collect());
                posts.push(build::when(is_in(source, Time::Before), arrivals));
            }
            model[operation].post = Post::Sequence(posts);
        }
    }
    model.clock.minds_whole_waits = model.charts.iter().any(|chart| chart.is_abstract);
    model
}

fn add_transition(
    model: &mut Model,
    (source, operation, target): (StateId, OperationId, StateId),
) -> TransitionId {
    let [from, on, to] = [&model[source].name, &model[operation].name, &model[target].name]
        .map(|name| spelled(name));
    model.transitions.push(Transition {
        span: model[source].span,
        source,
        trigger: Trigger::Operation(operation),
        guard: None,
        targets: vec![target],
        domain: model[source].parent,
        arrow: None,
        post: None,
        title: format!("{from}: on {on} -> {to}"),
    });
    TransitionId(model.transitions.len() - 1)
}
