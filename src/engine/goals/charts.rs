//! The goals about states and transitions.
//!
//! Each measure is 0 where its goal is met, 1 where the machine is in the right state, and else 2.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashMap;

use super::Condition;
use super::instrument::Instrumenter;
use crate::reach::catalogue::{Aim, Goal, GoalId, Use, Wanted};
use mbtgen_core::model::hypothesis::GoalKind;
use mbtgen_core::model::{
    ChartId, DecisionKind, Expr, ExprKind, Measure, Milestone, Model, Offer, Operation,
    OperationId, Post, Probe, SYSTEM, SYSTEM_CLASS, Slot, StateId, StateKind, Time, TransitionId,
    Trigger, Value, build, quoted,
};
use mbtgen_core::source::Span;

/// Which goals stand for the parts of the charts.
#[derive(Default)]
pub struct ChartGoals {
    pub milestones: FxHashMap<Milestone, GoalId>,
    pub overlaps: IndexMap<[TransitionId; 2], GoalId>,
}

impl Instrumenter<'_> {
    /// `machine` is the object whose machine passes the milestone.
    pub fn at_milestone(&mut self, milestone: Milestone, machine: &Expr) -> Post {
        let mut probes = self.milestone_probes(milestone, 0);
        let wishes = match milestone {
            Milestone::Takes(transition) => self.wishes.at_transitions.get(&transition),
            Milestone::Enters(_) => None,
        };
        for wish in wishes.into_iter().flatten() {
            let span = wish.span;
            let code = match wish.condition {
                Condition::Follows(last) => machine.clone().read(last),
                Condition::IsOnPath(flag, leaf) => {
                    let is_there =
                        leaf.map(|leaf| self.plain.is_in(machine.clone(), leaf, Time::Implied));
                    let is_on_path =
                        is_there.into_iter().fold(machine.clone().read(flag), Expr::and);
                    build::conditional(is_on_path, number(0, span), number(1, span))
                }
            };
            let wanted = wish.values.iter().map(|(what, value)| {
                (
                    what.clone(),
                    Wanted::Between(Value::integer(*value), Some(Value::integer(*value))),
                )
            });
            probes.push(self.measure(wish.kind, span, code, wanted.collect()));
        }
        self.probing(probes, machine.span)
    }

    pub fn at_overlap(&mut self, transitions: [TransitionId; 2], condition: &Expr) -> Post {
        if !self.scope.asks(GoalKind::Overlaps) {
            return Post::NOTHING;
        }
        let [first, second] = transitions.map(|id| &self.plain[id]);
        let (what, span) =
            (format!("`{}` and `{}` are enabled", first.title, second.title), second.span);
        let probe = self.measure(
            GoalKind::Overlaps,
            span,
            condition.clone(),
            vec![(what, Wanted::Is(true))],
        );
        self.of_charts.overlaps.extend(self.goal_of(&probe).map(|goal| (transitions, goal)));
        self.probing(vec![probe], span)
    }

    pub fn at_measure(&mut self, measure: &Measure) -> Post {
        let probe = self.probe_of(measure);
        self.probing(vec![probe], measure.span)
    }

    fn probe_of(&mut self, Measure { kind, span, code, wanted, breaks }: &Measure) -> Probe {
        let wanted = wanted.iter().map(|(what, value)| match value {
            Value::Boolean(holds) => (what.clone(), Wanted::Is(*holds)),
            _ => (what.clone(), Wanted::Between(value.clone(), Some(value.clone()))),
        });
        let probe = self.measure(*kind, *span, code.clone(), wanted.collect());
        self.catalogue.breaking.extend(breaks.zip(self.goal_of(&probe)));
        probe
    }

    fn probing(&mut self, probes: Vec<Probe>, span: Span) -> Post {
        if probes.is_empty() {
            return Post::NOTHING;
        }
        Post::Let(self.slot(), self.beside(number(0, span), probes))
    }

    fn goal_of(&self, probe: &Probe) -> Option<GoalId> {
        self.catalogue.goals_of(probe.id).first().copied()
    }

    /// The first is the milestone's own. Transitions also lead the search where they are not asked for.
    fn milestone_probes(&mut self, milestone: Milestone, distance: i8) -> Vec<Probe> {
        let (kind, span, what) = describe(self.plain, milestone);
        let mut wanted = vec![(kind, what)];
        if let Milestone::Enters(state) = milestone {
            let state = &self.plain[state];
            if state.parent.is_none() || !self.scope.asks(kind) {
                wanted.clear();
            }
            wanted.extend(state.requirements.iter().map(|name| {
                (
                    GoalKind::Requirements,
                    format!("`{}`, of {}, is entered", state.name, quoted(name)),
                )
            }));
        }
        let mut probes = Vec::new();
        for (wanted_kind, what) in wanted {
            let probe = self.measure(
                wanted_kind,
                span,
                number(distance, span),
                vec![(what, Wanted::exactly(0))],
            );
            if wanted_kind == kind
                && let Some(goal) = self.goal_of(&probe)
            {
                self.name_milestone(milestone, goal);
            }
            probes.push(probe);
        }
        probes
    }

    /// The transitions between abstract states are guesses, so most are infeasible with no fault of the spec.
    fn name_milestone(&mut self, milestone: Milestone, goal: GoalId) {
        let model = self.plain;
        self.catalogue.goals[goal.0].is_about_code = match milestone {
            Milestone::Enters(_) => true,
            Milestone::Takes(id) => !model[model[model[id].source].chart].is_abstract,
        };
        self.of_charts.milestones.insert(milestone, goal);
    }

    /// What any call of the operation shows, even if it is refused.
    pub fn before_charts(&mut self, id: OperationId, operation: &Operation) -> Vec<Probe> {
        let mut probes = Vec::new();
        for milestone in self.plain.start.iter().filter(|_| id.0 < self.plain.operations.len()) {
            probes.extend(self.milestone_probes(*milestone, 0));
        }
        let mut transitions = IndexSet::new();
        operation.post.walk(&mut |post| {
            if let Post::Mark(Milestone::Takes(transition), _) = post {
                transitions.insert(*transition);
            }
        });
        for transition in transitions {
            let mut probe = self.milestone_probes(Milestone::Takes(transition), 1).remove(0);
            let (span, source) = (probe.code.span, self.plain[transition].source);
            let chart = self.plain[source].chart;
            let machine = (self.plain[chart].owner != SYSTEM_CLASS).then(|| self.slot());
            let is_there = self.some_machine((chart, machine), span, |machine| {
                self.plain.is_in(machine, source, Time::Implied)
            });
            probe.code = build::conditional(is_there, probe.code, number(2, span));
            probes.push(probe);
        }
        if self.scope.asks(GoalKind::SneakPaths)
            && self.scope.may_be_refused.get(id.0) == Some(&true)
        {
            for offer in &operation.offers {
                probes.extend(self.sneak_paths(id, offer));
            }
            probes.extend(self.refusals_in_abstract_states(operation));
            let wishes = self.wishes.at_calls.iter().filter(|(called, _)| *called == id);
            probes.extend(wishes.map(|(_, measure)| self.probe_of(measure)));
        }
        probes
    }

    fn some_machine(
        &self,
        (chart, machine): (ChartId, Option<Slot>),
        span: Span,
        condition: impl FnOnce(Expr) -> Expr,
    ) -> Expr {
        match machine {
            Some(slot) => Expr::new(span, ExprKind::AllInstances(self.plain[chart].owner))
                .exists(slot, condition(build::local(slot, span))),
            None => condition(Expr::new(span, ExprKind::Named(SYSTEM))),
        }
    }

    /// A call that is wrong in itself would be refused in any state, so a second goal asks for a right one.
    fn sneak_paths(&mut self, id: OperationId, offer: &Offer) -> Vec<Probe> {
        let (model, mut probes) = (self.plain, Vec::new());
        let operation = &model[id];
        let mut leaves = Vec::from_iter(model.leaves(model[offer.chart].root));
        if leaves.len() > self.sneaks_per_offer {
            *self.catalogue.omitted.entry(GoalKind::SneakPaths).or_default() +=
                leaves.len() - self.sneaks_per_offer;
            leaves = likeliest_sneaks(model, id, offer, self.sneaks_per_offer);
        }
        let guards = offer.guards.iter().map(|each| each.1.clone()).collect::<Option<Vec<_>>>();
        let suits_some = guards.filter(|_| !operation.parameters.is_empty()).and_then(build::any);
        let is_right = build::all(written_pre(model, operation).into_iter().chain(suits_some));
        for leaf in leaves {
            let around =
                offer.guards.iter().filter(|(id, _)| model.is_within(leaf, model[*id].source));
            let Some(guards) = around.map(|(_, guard)| guard.clone()).collect::<Option<Vec<_>>>()
            else {
                continue;
            };
            if is_gone_in(model, leaf) {
                continue;
            }
            let (span, has_guards) = (model[leaf].span, !guards.is_empty());
            let is_unhandled = build::any(guards).map(Expr::negated);
            let what =
                format!("`{}` finds no transition in `{}`", operation.name, model[leaf].name);
            let right = is_right.clone().filter(|_| !has_guards);
            let right =
                right.map(|right| (format!("{what}, though it is right otherwise"), Some(right)));
            for (what, condition) in [(what, is_unhandled)].into_iter().chain(right) {
                let is_in = |machine| model.is_in(machine, leaf, Time::Implied);
                let is_met = self.some_machine((offer.chart, offer.machine), span, |machine| {
                    condition.into_iter().fold(is_in(machine), Expr::and)
                });
                let code =
                    graded(self.some_machine((offer.chart, offer.machine), span, is_in), is_met);
                probes.push(self.measure(
                    GoalKind::SneakPaths,
                    span,
                    code,
                    vec![(what, Wanted::exactly(0))],
                ));
            }
        }
        probes
    }

    fn refusals_in_abstract_states(&mut self, operation: &Operation) -> Vec<Probe> {
        let model = self.plain;
        let Some(pre) = &operation.pre else { return Vec::new() };
        let charts = model.charts.iter().filter(|chart| chart.is_abstract);
        let probes = charts.flat_map(|chart| &model[chart.root].children).map(|state| {
            let span = model[*state].span;
            let is_in =
                model.is_in(Expr::new(span, ExprKind::Named(SYSTEM)), *state, Time::Implied);
            let what = format!("`{}` is refused in `{}`", operation.name, model[*state].name);
            let code = graded(is_in, pre.condition.clone().negated());
            self.measure(GoalKind::SneakPaths, span, code, vec![(what, Wanted::exactly(0))])
        });
        probes.collect()
    }

    /// No operation has the code of these, so they are goals that no step can meet.
    pub fn add_stranded_milestones(&mut self) {
        let model = self.plain;
        let states = (0..model.states.len()).map(StateId);
        let states = states.filter(|id| model[*id].parent.is_some() && !model[*id].is_history());
        for milestone in
            states.map(Milestone::Enters).chain(model.transition_ids().map(Milestone::Takes))
        {
            let (kind, span, what) = describe(model, milestone);
            if self.scope.asks(kind) && !self.of_charts.milestones.contains_key(&milestone) {
                let probe = self.catalogue.add_probe(Use::Goals(Default::default()));
                let aim = Aim::Measure(probe, Wanted::exactly(0));
                let goal = self.catalogue.add_goal(Goal::new(kind, what, span, Vec::new(), aim));
                self.name_milestone(milestone, goal);
            }
        }
    }

    /// Whether several operations may run this code of a chart. A system has it once.
    pub fn is_shared(&self, span: Span) -> bool {
        let after =
            self.shared.partition_point(|code| (code.file, code.start) <= (span.file, span.start));
        self.shared[..after]
            .last()
            .is_some_and(|code| code.file == span.file && span.end <= code.end)
    }
}

/// In how many states an operation is tried that a chart has a transition for.
pub fn sneaks_per_offer(model: &Model, most_goals: usize) -> usize {
    let leaves = Vec::from_iter(model.charts.iter().map(|chart| model.leaves(chart.root).count()));
    let offers = model.operations.iter().flat_map(|operation| &operation.offers);
    super::even_quota(offers.map(|offer| leaves[offer.chart.0]).collect(), most_goals)
}

/// So many leaves. A system is likeliest to take a call again where that call has just led it.
pub fn likeliest_sneaks(
    model: &Model,
    id: OperationId,
    offer: &Offer,
    count: usize,
) -> Vec<StateId> {
    let leaves = Vec::from_iter(model.leaves(model[offer.chart].root));
    let entered = offer.guards.iter().flat_map(|(transition, _)| model.may_enter(*transition));
    let mut chosen = IndexSet::<_>::from_iter(entered.filter(|state| leaves.contains(state)));
    // Each operation takes other states, so that every state has some.
    chosen.extend(leaves.iter().cycle().skip(id.0 * count % leaves.len()).take(count));
    chosen.into_iter().take(count).collect()
}

/// In order.
pub fn shared_code(model: &Model) -> Vec<Span> {
    let transitions =
        model.transitions.iter().filter(|each| !matches!(each.trigger, Trigger::Operation(_)));
    let parts =
        transitions.flat_map(|each| [Some(each.span), each.guard, each.arrow, each.post]).flatten();
    let actions = model.states.iter().flat_map(|state| state.entry.iter().chain(&state.exit));
    let mut all = Vec::from_iter(parts.chain(actions.copied()));
    all.sort();
    all
}

fn describe(model: &Model, milestone: Milestone) -> (GoalKind, Span, String) {
    match milestone {
        Milestone::Takes(id) => {
            (GoalKind::Transitions, model[id].span, format!("`{}` fires", model[id].title))
        }
        Milestone::Enters(id) => {
            (GoalKind::States, model[id].span, format!("`{}` is entered", model[id].name))
        }
    }
}

fn number(number: i8, span: Span) -> Expr {
    build::constant(Value::integer(number), span)
}

fn graded(is_near: Expr, is_met: Expr) -> Expr {
    let span = is_near.span;
    build::conditional(
        is_near,
        build::conditional(is_met, number(0, span), number(1, span)),
        number(2, span),
    )
}

/// An object that comes to such a state is deleted.
fn is_gone_in(model: &Model, state: StateId) -> bool {
    let chart = &model[model[state].chart];
    model[state].kind == StateKind::Final
        && model[state].parent == Some(chart.root)
        && chart.owner != SYSTEM_CLASS
}

/// The schema's `pre`, without the charts' part in it.
pub fn written_pre(model: &Model, operation: &Operation) -> Option<Expr> {
    let is_charts = |expr: &Expr| matches!(expr.kind, ExprKind::Decision(id, _) if model[id].kind == DecisionKind::Enabled);
    match &operation.pre.as_ref()?.condition {
        whole if is_charts(whole) => None,
        Expr { kind: ExprKind::Logic(_, both), .. } if is_charts(&both[0]) => Some(both[1].clone()),
        whole => Some(whole.clone()),
    }
}
