//! A goal for each path that reads what another writes: the def-use pairs of the operations.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{abridged, even_quota};
use crate::reach::catalogue::{Aim, Catalogue, Goal, Path, PathId};
use mbtgen_core::matcher::Scope;
use mbtgen_core::model::hypothesis::GoalKind;
use mbtgen_core::model::{
    AttributeId, DecisionKind, Model, Role, SYSTEM_CLASS, StateId, TransitionId, Trigger,
};

/// Where a path takes a machine that only calls move. That tells which paths cannot follow it.
#[derive(Default)]
struct Course {
    takes: Vec<TransitionId>,
    /// The states that may be active after those transitions, apart from other regions.
    arrives: FxHashSet<StateId>,
    /// For a refusal that only the charts make: the transitions whose guards it may have read.
    asks: Option<Vec<TransitionId>>,
    /// It stands for any step of an operation whose transitions have paths of their own.
    is_vague: bool,
}

pub fn add_pairs(catalogue: &mut Catalogue, scope: &Scope) {
    let Catalogue { model, paths, .. } = &*catalogue;
    let may_occur = |id: &PathId| {
        let Path { operation, is_refusal, .. } = paths[id.0];
        scope.occurs.get(operation.0) == Some(&true)
            && (!is_refusal || scope.may_be_refused[operation.0])
    };
    let usable = Vec::from_iter((0..paths.len()).map(PathId).filter(may_occur));
    let courses = courses(model, paths);
    let writers = |second: PathId| {
        let courses = &courses;
        usable.iter().copied().filter(move |first| {
            are_linked(model, &paths[first.0], &paths[second.0])
                && courses[second.0].may_follow(&courses[first.0], model)
        })
    };
    let counts = Vec::from_iter(usable.iter().map(|second| writers(*second).count()));
    let quota = even_quota(counts.clone(), scope.most_goals);
    let mut pairs = Vec::new();
    for (second, count) in usable.iter().zip(&counts) {
        // Each reader takes other writers, so that every writer has some pair.
        let skipped = if *count > quota { pairs.len() % count } else { 0 };
        let kept = writers(*second).cycle().skip(skipped).take(quota.min(*count));
        pairs.extend(kept.map(|first| (first, *second)));
    }
    pairs.sort_by_key(|(first, second)| (first.0, second.0));
    let words = Vec::from_iter(paths.iter().map(|path| describe(model, path)));
    let goals = pairs.iter().map(|&(first, second)| {
        let reader = paths[second.0].operation;
        let what = format!("{} follows {}", words[second.0], words[first.0]);
        Goal::new(GoalKind::Pairs, what, model[reader].span, vec![reader], Aim::Pair(first, second))
    });
    let goals = Vec::from_iter(goals);
    if let omitted @ 1.. = counts.iter().sum::<usize>() - pairs.len() {
        catalogue.omitted.insert(GoalKind::Pairs, omitted);
    }
    for (pair, goal) in pairs.into_iter().zip(goals) {
        let id = catalogue.add_goal(goal);
        catalogue.pairs.insert(pair, id);
    }
}

fn courses(model: &Model, paths: &[Path]) -> Vec<Course> {
    let chart_of = |id: TransitionId| model[model[id].source].chart;
    // A signal or an `always` may move a machine on within the same step.
    let restless = model
        .transition_ids()
        .filter(|id| !matches!(model[*id].trigger, Trigger::Operation(_) | Trigger::After(_)));
    let restless = FxHashSet::from_iter(restless.map(chart_of));
    let is_plain = |id: &TransitionId| {
        let chart = &model[chart_of(*id)];
        chart.owner == SYSTEM_CLASS && !chart.is_abstract && !restless.contains(&chart_of(*id))
    };
    let by_span = model.transition_ids().filter(is_plain).map(|id| (model[id].span, id));
    let by_span = FxHashMap::from_iter(by_span);
    let mut courses = Vec::new();
    for path in paths {
        let operation = &model[path.operation];
        let mut course = Course::default();
        for (decision, _) in &path.outcomes {
            if model[*decision].kind == DecisionKind::Transition {
                course.takes.extend(by_span.get(&model[*decision].span));
            }
        }
        for id in course.takes.iter().copied() {
            let source = model[id].source;
            course.arrives.extend(model.around(model[id].domain.unwrap_or(source)));
            match model[id].domain {
                Some(_) => course.arrives.extend(model.may_enter(id)),
                None => course.arrives.extend(model.within(source)),
            }
        }
        let offered = Vec::from_iter(operation.offers.iter().flat_map(|offer| &offer.guards));
        let is_offered = !offered.is_empty() && offered.iter().all(|(id, _)| is_plain(id));
        if is_offered && path.is_refusal && super::charts::written_pre(model, operation).is_none() {
            let guarded = offered.iter().filter(|(_, guard)| guard.is_some());
            course.asks = Some(guarded.map(|(id, _)| *id).collect());
        }
        let ignores = operation.offers.iter().any(|offer| model[offer.chart].ignores_unhandled);
        course.is_vague = is_offered && !ignores && !path.is_refusal && path.outcomes.is_empty();
        courses.push(course);
    }
    courses
}

impl Course {
    fn may_follow(&self, first: &Self, model: &Model) -> bool {
        let may_be_next = |next: &TransitionId| {
            let source = model[*next].source;
            first.arrives.contains(&source)
                || first.takes.iter().all(|taken| {
                    let anchor = model[*taken].domain.unwrap_or(model[*taken].source);
                    model[anchor].chart != model[source].chart
                        || model.are_orthogonal(anchor, source)
                })
        };
        !self.is_vague
            && !first.is_vague
            && self.takes.iter().all(may_be_next)
            && self.asks.as_ref().is_none_or(|guarded| guarded.iter().any(may_be_next))
    }
}

/// The one path of `elapse` stands for all that its timers do, so only time itself links it to another.
fn are_linked(model: &Model, first: &Path, second: &Path) -> bool {
    if !model.is_elapse(first.operation) && !model.is_elapse(second.operation) {
        return first.writes.overlaps(&second.data_reads);
    }
    let is_time = |id: &AttributeId| matches!(model[*id].role, Role::Timer | Role::Clock);
    first
        .writes
        .attributes
        .iter()
        .any(|id| is_time(id) && second.data_reads.attributes.contains(id))
}

pub fn describe(model: &Model, path: &Path) -> String {
    let name = &model[path.operation].name;
    let wordings = path.outcomes.iter().map(|(id, holds)| {
        let wording = &model[*id].wording;
        abridged(if *holds { &wording.written } else { &wording.denied }.clone())
    });
    if path.is_refusal {
        format!("`{name}` refused")
    } else if path.outcomes.is_empty() {
        format!("`{name}`")
    } else {
        format!("`{name}` [{}]", Vec::from_iter(wordings).join(", "))
    }
}
