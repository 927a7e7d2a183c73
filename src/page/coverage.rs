//! What the tests do to the model: its goals, its decisions and its statecharts.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use serde_json::json;

use super::{Marks, Met, Subject, hypotheses};
use mbtgen_core::interpret::{self, Call};
use mbtgen_core::model::hypothesis::{Block, GoalKind};
use mbtgen_core::model::{
    ChartId, DecisionId, DecisionKind, Milestone, Model, Name, Outcome, State, StateId, StateKind,
    TransitionId, Trigger,
};
use mbtgen_core::source::Span;
use mbtgen_engine::cover::{Report, Status};
use mbtgen_engine::fsm::with_transitions;
use mbtgen_engine::select::Selection;
use mbtgen_suite::describe_call;
use mbtgen_suite::format::Json;

#[derive(Default)]
pub struct Coverage {
    pub(super) shown: Json,
    pub(super) marks: Marks,
    pub(super) marks_of_tests: Vec<Vec<Met>>,
    /// Each with the mark of a state that has it.
    pub(super) state_requirements: Vec<(Name, usize)>,
}

/// Knows the mark of all that a step can do.
struct Marker<'a> {
    model: &'a Model,
    marks: Marks,
    outcomes: FxHashMap<(DecisionId, Outcome), usize>,
    milestones: FxHashMap<Milestone, usize>,
}

impl Coverage {
    pub fn new(subject: &Subject<'_>, tests: &[Vec<Call>], goals: &[Report]) -> Self {
        let model = &with_transitions(subject.model);
        let marker = Marker::new(model);
        let marks_of_tests = marker.of_tests(tests);
        let files = subject.files.iter().map(|id| subject.sources.file(*id));
        let goal_numbers = goals
            .iter()
            .enumerate()
            .map(|(number, goal)| ((goal.span, &*goal.what), (number, goal)))
            .collect();
        let shown = json!({
            "files": Vec::from_iter(files.map(|file| json!({ "name": file.stable_name, "text": file.text }))),
            "goals": Vec::from_iter(goals.iter().map(|each| goal(subject, each))),
            "decisions": decisions(subject, &marker, goals),
            "charts": Vec::from_iter(model.chart_ids().map(|id| chart(subject, &marker, &goal_numbers, id))),
            "sets": [],
        });
        let state_requirements =
            model.states.iter().zip((0..).map(StateId)).flat_map(|(state, id)| {
                let mark = marker.milestones[&Milestone::Enters(id)];
                state.requirements.iter().map(move |name| (name.clone(), mark))
            });
        Self {
            shown,
            marks_of_tests,
            state_requirements: state_requirements.collect(),
            marks: marker.marks,
        }
    }

    /// Adds how each block cut the exhaustive set down.
    pub fn with_sets(
        mut self,
        subject: &Subject<'_>,
        blocks: &[Block],
        selection: &Selection,
    ) -> Self {
        let sets = blocks.chunk_by(|a, b| a.name == b.name).zip(&selection.reductions);
        self.shown["sets"] = sets
            .map(|(parts, reduction)| hypotheses::set(subject, parts, reduction, selection))
            .collect();
        self
    }
}

impl<'a> Marker<'a> {
    fn new(model: &'a Model) -> Self {
        let mut marks = Marks::default();
        let mut outcomes = FxHashMap::default();
        let mut milestones = FxHashMap::default();
        for (decision, id) in model.decisions.iter().zip((0..).map(DecisionId)) {
            if !matches!(
                decision.kind,
                DecisionKind::Enabled | DecisionKind::Transition | DecisionKind::Timer
            ) {
                for (outcome, word) in [(Outcome::True, "true"), (Outcome::False, "false")] {
                    let words = format!("`{}` is {word}", decision.wording.written);
                    outcomes.insert((id, outcome), marks.number(words, Some(decision.span)));
                }
            }
        }
        for (state, id) in model.states.iter().zip((0..).map(StateId)) {
            let mark = marks.number(format!("`{}` is entered", state.name), Some(state.span));
            milestones.insert(Milestone::Enters(id), mark);
        }
        for id in model.transition_ids() {
            let mark = marks.number(format!("`{}` fires", model[id].title), Some(model[id].span));
            milestones.insert(Milestone::Takes(id), mark);
        }
        Self { model, marks, outcomes, milestones }
    }

    /// Neighbours mostly start alike, so each test goes on from what it shares with the one before.
    fn of_tests(&self, tests: &[Vec<Call>]) -> Vec<Vec<Met>> {
        let model = self.model;
        let at_start = self.of_milestones(&model.start);
        let mut way: Vec<(&Call, State, Vec<usize>)> = Vec::new();
        let all = tests.iter().map(|calls| {
            way.truncate(
                way.iter().zip(calls).take_while(|(known, call)| known.0 == *call).count(),
            );
            for call in &calls[way.len()..] {
                let before = way.last().map_or(&model.initial, |last| &last.1);
                let Ok(step) = interpret::observed_step(model, before, call) else { break };
                let mut marks = self.of_milestones(&step.milestones);
                marks.extend(
                    step.decision_path.iter().filter_map(|decided| self.outcomes.get(decided)),
                );
                way.push((call, step.state, marks));
            }
            let by_step =
                [&at_start].into_iter().chain(way.iter().map(|(_, _, marks)| marks)).enumerate();
            by_step
                .flat_map(|(steps, marks)| marks.iter().map(move |mark| Met { mark: *mark, steps }))
                .collect()
        });
        all.collect()
    }

    fn of_milestones(&self, milestones: &[Milestone]) -> Vec<usize> {
        milestones.iter().filter_map(|milestone| self.milestones.get(milestone).copied()).collect()
    }
}

fn goal(subject: &Subject<'_>, goal: &Report) -> Json {
    let witness = match &goal.status {
        Status::Missed(calls) => Some(
            Vec::from_iter(calls.iter().map(|call| describe_call(subject.model, call))).join(" ; "),
        ),
        _ => None,
    };
    json!({
        "kind": goal.kind.name(),
        "what": goal.what,
        "at": subject.place(goal.span),
        "status": goal.status.name(),
        "test": goal.status.test(),
        "why": goal.status.why(),
        "witness": witness,
        "diff": goal.edit.as_ref().filter(|_| goal.status.test().is_none()).map(|edit| edit.lines(subject.sources)),
    })
}

/// The stretches of the spec that goals of decisions are about, with the marks of their outcomes.
fn decisions(subject: &Subject<'_>, marker: &Marker<'_>, goals: &[Report]) -> Vec<Json> {
    let mut all = IndexMap::<Span, (Vec<usize>, Vec<usize>)>::new();
    for (number, goal) in goals.iter().enumerate() {
        let is_written =
            || subject.model.transitions.iter().any(|transition| transition.span == goal.span);
        if matches!(goal.kind, GoalKind::Decisions | GoalKind::Conditions)
            || goal.kind == GoalKind::Transitions && is_written()
        {
            all.entry(goal.span).or_default().0.push(number);
        }
    }
    for (mark, (_, span)) in marker.marks.0.iter().enumerate() {
        span.and_then(|span| all.get_mut(&span))
            .into_iter()
            .for_each(|(_, marks)| marks.push(mark));
    }
    let shown = all.into_iter().map(|(span, (goals, marks))| json!({ "at": subject.place(span), "goals": goals, "marks": marks }));
    shown.filter(|decision| !decision["at"].is_null()).collect()
}

fn chart(
    subject: &Subject<'_>,
    marker: &Marker<'_>,
    goals: &FxHashMap<(Span, &str), (usize, &Report)>,
    id: ChartId,
) -> Json {
    let model = marker.model;
    let root = marker.model[id].root;
    let number = |state: &StateId| state.0 - root.0;
    let states = model.within(root).map(|state_id| {
        let state = &model[state_id];
        let kind = match state.kind {
            StateKind::Plain => "plain",
            StateKind::Parallel => "parallel",
            StateKind::Final => "final",
            StateKind::History { is_deep: false } => "history",
            StateKind::History { is_deep: true } => "deep history",
        };
        let is_start = state.parent.is_some_and(|parent| {
            !model[id].is_abstract
                && model[parent].kind == StateKind::Plain
                && model.entered_children(parent, &[]).iter().any(|child| child.0 == state_id)
        });
        json!({
            "name": state.name,
            "kind": kind,
            "parent": state.parent.as_ref().map(number),
            "start": is_start,
"default": Vec::from_iter(state.initial.iter().filter(|_| state.is_history()).map(|id| &model[*id].name)),
            "at": subject.place(state.span),
            "mark": marker.milestones[&Milestone::Enters(state_id)],
        })
    });
    let transition = |transition_id: TransitionId| {
        let transition = &model[transition_id];
        let mark = marker.milestones[&Milestone::Takes(transition_id)];
        // A transition's goal and its mark have the same words.
        let goal = goals.get(&(transition.span, &*marker.marks.0[mark].0));
        // Abstract states have a transition for all that might happen, and most never do.
        if model[id].is_abstract
            && goal.is_none_or(|(_, goal)| matches!(goal.status, Status::Infeasible { .. }))
        {
            return None;
        }
        let trigger = match transition.trigger {
            Trigger::Operation(operation) => model[operation].name.to_string(),
            _ => mbtgen_core::lexer::one_line(subject.sources.text(transition.span)),
        };
        Some(json!({
            "title": transition.title,
            "trigger": trigger.strip_prefix("on ").unwrap_or(&trigger),
            "guard": transition.guard.map(|span| mbtgen_core::lexer::one_line(subject.sources.text(span))),
            "source": number(&transition.source),
            "targets": Vec::from_iter(transition.targets.iter().map(number)),
            "at": subject.place(transition.span),
            "mark": mark,
            "goal": goal.map(|(number,_)| number),
        }))
    };
    let transitions =
        model.transition_ids().filter(|each| model.is_within(model[*each].source, root));
    json!({ "states": Vec::from_iter(states), "transitions": Vec::from_iter(transitions.filter_map(transition)) })
}
