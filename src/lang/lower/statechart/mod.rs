//! Lowers statecharts into the operations that drive them, with SCXML's run-to-completion semantics.
//!
//! A machine's configuration is hidden attributes: one for each state that has children, which holds
//! the active child. An operation is refused unless some transition takes it. In outline:
//!
//! ```text
//! statechart Door {                    attribute `state of Door` : {Shut, Open}
//!   state Shut {                       operation push
//!     on push [n < 3] -> Open            pre:  `state of Door` = Shut and n < 3
//!       / n += 1                         post: `state of Door` := null    -- the exits
//!   }                                          n := n + 1                 -- the transition's post
//!   state Open                                 `state of Door` := Open    -- the entries
//! }
//! ```
//!
//! `structure` reads the charts. For one trigger, `guard` checks the guards, `selection` is an
//! expression for the transitions that fire, and `firing` a post that fires them. `step` puts those
//! into an operation, `pool` keeps the signals, and `completion` makes the operation run to completion.
//! `scxml` has what differs in a chart that follows SCXML to the letter.

mod completion;
mod firing;
mod guard;
mod pool;
mod scxml;
mod selection;
mod step;
mod structure;

use std::collections::BTreeMap;
use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::check::frame::{Frame, system};
use crate::check::types::Type;
use crate::check::{Checker, Table, Typed, names};
use crate::code;
use crate::diagnostics::Diagnostics;
use crate::lower::network::Network;
use crate::lower::time;
use crate::syntax::ast::{self, Declaration, Member};
pub(super) use completion::completion_loop;
pub(super) use firing::phases_of;
pub use firing::start_machines;
pub(super) use guard::{check_guard, machine_scope, require_defined_guard};
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::model::{
    Activity, AttributeId, Chart, ChartId, ClassId, FaultSite, Model, Name, Parameter, Post,
    SYSTEM_CLASS, Slot, StateId, Time, TransitionId, Trigger, build,
};
use mbtgen_core::source::Span;
use pool::{Pool, Route};
pub(super) use pool::{empty_queues, in_rounds};
pub use pool::{raise, tally};
pub(super) use step::{Reaction, offer_event, react};
pub use step::{add_reactions, check_unused_parts, start_initial_machines};
use structure::ChartReader;

#[derive(Default)]
pub struct Charts {
    names: Table<ChartId>,
    /// By chart.
    states: Vec<Table<StateId>>,
    /// By state.
    bodies: Vec<Rc<Body>>,
    /// By transition.
    pub(super) written: Vec<Rc<ast::Transition>>,
    pub(super) by_trigger: IndexMap<Trigger, IndexMap<ChartId, Vec<TransitionId>>>,
    /// The attribute that holds a state's active child.
    holders: FxHashMap<StateId, AttributeId>,
    /// By history state: pairs of an attribute, and another that keeps what it held at the last exit.
    memories: FxHashMap<StateId, Vec<[AttributeId; 2]>>,
    /// By state with regions, under `semantics: scxml`: the attribute that says which are not active.
    frontiers: FxHashMap<StateId, AttributeId>,
    signals: Table<Rc<[Parameter]>>,
    external_signals: FxHashSet<Name>,
    pub(super) channels: Table<Rc<[Parameter]>>,
    pub(super) network: Network,
    pools: BTreeMap<Pool, AttributeId>,
    /// For each route that has arguments or a receiver, the attribute in which those wait.
    routes: IndexMap<Route, Option<AttributeId>>,
    /// The guards and posts that have been checked somewhere.
    checked: FxHashSet<Span>,
    /// The classes whose machines are being started.
    starting: Vec<ClassId>,
}

/// What the code of one step has come to so far, on which the rest of the step depends.
#[derive(Default)]
pub struct Macrostep {
    /// The signals that the code may send.
    raised: IndexSet<Route>,
    /// While the step runs to completion: for each pick there, the attribute that counts its uses.
    tallies: Option<Vec<AttributeId>>,
    /// Some transition may leave the operation's result unset.
    leaves_result_open: bool,
    /// Its moves include timers.
    pub has_race: bool,
}

#[derive(Default)]
struct Body {
    entry: Vec<ast::Expr>,
    exit: Vec<ast::Expr>,
    invariants: Vec<ast::Expr>,
}

impl Charts {
    /// Whether it is the name of a signal or of a channel.
    pub fn has_event(&self, name: &str) -> bool {
        self.signals.contains_key(name) || self.channels.contains_key(name)
    }

    pub(super) fn has_signal(&self, name: &str) -> bool {
        self.signals.contains_key(name)
    }

    /// Each signal and channel, with its keyword.
    pub fn events(&self) -> impl Iterator<Item = (&str, &Name, &(Rc<[Parameter]>, Span))> {
        let tables = [("signal", &self.signals), ("channel", &self.channels)].into_iter();
        tables.flat_map(|(word, table)| table.iter().map(move |(name, event)| (word, name, event)))
    }

    fn events_like(&mut self, declaration: &Declaration) -> &mut Table<Rc<[Parameter]>> {
        let is_channel = matches!(declaration, Declaration::Channel { .. });
        if is_channel { &mut self.channels } else { &mut self.signals }
    }

    fn state_named(
        &self,
        model: &Model,
        chart: ChartId,
        name: &ast::Ident,
        diagnostics: &mut Diagnostics,
    ) -> Option<StateId> {
        state_among(&self.states[chart.0], &model[model[chart].root].name, name, diagnostics)
    }
}

pub fn declare_charts(checker: &mut Checker, declarations: &[Declaration]) {
    let Checker { sources, model, diagnostics, declared, charts, timing, .. } = checker;
    ChartReader { sources, model, diagnostics, declared, charts, timing }.read(declarations);
}

pub fn resolve_signals(checker: &mut Checker, declarations: &[Declaration]) {
    for declaration in declarations {
        let (Declaration::Signal { name, parameters, .. }
        | Declaration::Channel { name, parameters }) = declaration
        else {
            continue;
        };
        if let Declaration::Signal { is_external: true, .. } = declaration {
            checker.charts.external_signals.insert(name.text.clone());
        }
        let parameters = checker.parameters(parameters).into();
        if let Some((known, _)) = checker.charts.events_like(declaration).get_mut(&name.text) {
            *known = parameters;
        }
    }
}

/// The conditions of abstract states are defs, which may call any other.
pub fn define_abstract_states(checker: &mut Checker) {
    for (index, body) in checker.charts.bodies.clone().into_iter().enumerate() {
        if let Activity::Meets(def) = checker.model[StateId(index)].activity {
            let frame = Frame::of_self(Type::Class(SYSTEM_CLASS));
            let condition = checker
                .in_frame(frame, |checker| checker.expecting(&body.invariants[0], &Type::Boolean));
            let truth = code::boolean(true, condition.span);
            let is_defined = condition.clone().defined();
            checker.model[def].body = is_defined.and(condition.equals(truth));
        }
    }
}

pub fn add_state_invariants(checker: &mut Checker) {
    for (index, body) in checker.charts.bodies.clone().into_iter().enumerate() {
        let state = &checker.model[StateId(index)];
        let Chart { owner, is_abstract: false, .. } = checker.model[state.chart] else { continue };
        let title = format!("the invariant of the state `{}`", state.name);
        for condition in &body.invariants {
            let machine = build::local(Slot(0), condition.span);
            let applies = checker.model.is_in(machine, StateId(index), Time::Implied);
            let invariant = checker.invariant(title.clone(), owner, Some(applies), condition);
            checker.model.invariants.push(invariant);
        }
    }
}

/// A state has an active child and timers just while it is active, and no `always` is enabled between steps.
pub fn add_assurances(checker: &mut Checker) {
    for chart in checker.model.chart_ids() {
        let root = checker.model[chart].root;
        let owner = checker.model[chart].owner;
        let span = checker.model[root].span;
        let name = checker.model[root].name.clone();
        let machine = build::local(Slot(0), span);
        let conditions = checker.in_frame(Frame::of_self(Type::Class(owner)), |checker| {
            let is_in = |checker: &Checker, state| {
                checker.model.is_in(machine.clone(), state, Time::Implied)
            };
            let held = checker.model.within(root).filter_map(|state| {
                let holder = checker.charts.holders.get(&state)?;
                Some(machine.clone().read(*holder).defined().equals(is_in(checker, state)))
            });
            let mut conditions = Vec::from_iter(held);
            let always =
                checker.charts.by_trigger.get(&Trigger::Always).and_then(|all| all.get(&chart));
            for id in always.cloned().unwrap_or_default() {
                let is_active = is_in(checker, checker.model[id].source);
                let guard = check_guard(checker, id, &machine, &[]);
                guard.iter().for_each(|guard| time::warn_if_polling(checker, guard));
                conditions.push(code::both(is_active, guard).negated());
            }
            for state in checker.model.within(root) {
                for (_, timer) in time::timers_of(checker.model, state) {
                    let left = machine.clone().read(timer);
                    let is_ahead = code::integer(0, span).at_most(left.clone());
                    conditions.push(left.undefined().or(is_in(checker, state).and(is_ahead)));
                }
            }
            conditions
        });
        let checks = conditions
            .into_iter()
            .map(|condition| build::require(condition, FaultSite::new(span, "", ""), None));
        let title = format!("how `{name}` runs");
        let checks = Post::Sequence(checks.collect());
        checker.model.assured.push(checker.about_each(title, (owner, &[]), checks, span));
    }
}

/// `Chart.isIn(State)`, or `object.isIn(State)`.
pub fn state_test(checker: &mut Checker, source: &ast::Expr, member: &Member, span: Span) -> Typed {
    let Some(name) = (match checker.plain_arguments(member) {
        [only] => only.as_name(),
        _ => None,
    }) else {
        let error = Diagnostic::error(member.name.span, "`isIn` takes the name of one state");
        return checker.fail(error.help("write `Chart.isIn(State)`"));
    };
    let Some((machine, charts)) = machine_of(checker, source) else {
        return checker.poisoned(span);
    };
    let has_it = |chart: &ChartId| checker.charts.states[chart.0].contains_key(&name.text);
    let chart = match Vec::from_iter(charts.iter().copied().filter(has_it))[..] {
        [] => charts[0],
        [only] => only,
        [first, ..] => {
            let message = format!("several statecharts have a state `{}`", name.text);
            let chart = &checker.model[checker.model[first].root].name;
            let help = format!("rename one, or write `{chart}.isIn({})`", name.text);
            return checker.fail(Diagnostic::error(name.span, message).help(help));
        }
    };
    let Some(state) = checker.charts.state_named(checker.model, chart, name, checker.diagnostics)
    else {
        return checker.poisoned(span);
    };
    if checker.model[state].is_history() {
        let error = Diagnostic::error(name.span, "a machine is never in a history state");
        return checker.fail(error.help("test the state that it leads to"));
    }
    let time = if member.at_pre { Time::Before } else { Time::Current };
    Typed {
        code: checker.charts.is_entered(checker.model, machine.code.at(span), state, time),
        ty: Type::Boolean,
    }
}

/// An object, and those of its charts that may be meant.
fn machine_of(checker: &mut Checker, source: &ast::Expr) -> Option<(Typed, Vec<ChartId>)> {
    let span = source.span;
    let Some(&(chart, _)) = source.as_name().and_then(|name| checker.charts.names.get(&name.text))
    else {
        return machine_of_object(checker, source);
    };
    let owner = checker.model[chart].owner;
    let scope = checker.frame.scope.clone();
    let system = system(span);
    let mut objects = scope.implicit.iter().rev().chain(&scope.this).chain([&system]);
    let is_owner = |each: &&Typed| matches!(each.ty, Type::Class(class) if checker.model.is_kind_of(class, owner));
    let found = objects.find(is_owner).cloned();
    if found.is_none() {
        let message = format!("each `{}` has a machine of its own", checker.model[owner].name);
        checker.error(span, message, "write `object.isIn(State)`");
    }
    Some((found?, vec![chart]))
}

fn machine_of_object(checker: &mut Checker, source: &ast::Expr) -> Option<(Typed, Vec<ChartId>)> {
    let reported = checker.diagnostics.reported.len();
    let object = checker.expression(source);
    let charts = match object.ty {
        Type::Class(class) => charts_of(checker.model, class),
        _ => Vec::new(),
    };
    if object.ty == Type::Unknown {
        if checker.diagnostics.reported.len() > reported
            && let Some(name) = source.as_name()
        {
            checker.diagnostics.reported.truncate(reported);
            let message = format!("there is no statechart or object `{}`", name.text);
            let error = Diagnostic::error(name.span, message);
            checker.report(error.suggest(&name.text, names(&checker.charts.names)));
        }
    } else if charts.is_empty() {
        let message = format!("{} has no statechart", object.ty.shown(checker.model));
        let help = "write `Chart.isIn(State)`, or declare a `statechart Name for Class`";
        checker.error(source.span, message, help);
    }
    (!charts.is_empty()).then_some((object, charts))
}

fn charts_of(model: &Model, class: ClassId) -> Vec<ChartId> {
    let charts = model.chart_ids();
    charts.filter(|chart| model.is_kind_of(class, model[*chart].owner)).collect()
}

/// Looks a state up among those of a statechart or an assertion chart.
pub(super) fn state_among<T: Copy>(
    states: &Table<T>,
    chart: &str,
    name: &ast::Ident,
    diagnostics: &mut Diagnostics,
) -> Option<T> {
    if let Some((state, _)) = states.get(&name.text) {
        return Some(*state);
    }
    let error = Diagnostic::error(name.span, format!("`{chart}` has no state `{}`", name.text))
        .help(format!("declare it: `state {}`", name.text))
        .suggest(&name.text, names(states));
    diagnostics.report_unknown(name, error);
    None
}
