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
//! into an operation, and `pool` makes it run to completion. `scxml` has what differs in a chart that
//! follows SCXML to the letter.

mod firing;
mod guard;
mod pool;
mod scxml;
mod selection;
pub mod step;
mod structure;

use std::collections::BTreeMap;
use std::rc::Rc;

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::check::frame::{Frame, system};
use crate::check::types::Type;
use crate::check::{Checker, Table, Typed, names};
use crate::diagnostics::Diagnostics;
use crate::lower::{network, time};
use crate::syntax::ast::{self, Declaration, Member};
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::model::{
    Activity, AttributeId, ChartId, ClassId, Expr, FaultSite, Model, Name, Parameter, Post,
    SYSTEM_CLASS, Slot, StateId, Time, TransitionId, Trigger, Value, build,
};
use mbtgen_core::source::Span;
use pool::Pool;
pub use pool::Route;
use structure::ChartReader;

#[derive(Default)]
pub struct Charts {
    names: Table<ChartId>,
    /// By chart.
    states: Vec<Table<StateId>>,
    /// By state.
    bodies: Vec<Rc<Body>>,
    /// By transition.
    pub written: Vec<Rc<ast::Transition>>,
    pub by_trigger: IndexMap<Trigger, IndexMap<ChartId, Vec<TransitionId>>>,
    /// The attribute that holds a state's active child.
    holders: FxHashMap<StateId, AttributeId>,
    /// By history state: pairs of an attribute, and another that keeps what it held at the last exit.
    memories: FxHashMap<StateId, Vec<[AttributeId; 2]>>,
    /// By state with regions, under `semantics: scxml`: the attribute that says which are not active.
    frontiers: FxHashMap<StateId, AttributeId>,
    pub signals: Table<Rc<[Parameter]>>,
    external_signals: FxHashSet<Name>,
    pub channels: Table<Rc<[Parameter]>>,
    pub moves: Rc<[network::Move]>,
    /// It carries the number of a move out of the branch that picks it.
    pub next_move: Option<AttributeId>,
    pools: BTreeMap<Pool, AttributeId>,
    /// For each route that has arguments or a receiver, the attribute in which those wait.
    routes: IndexMap<Route, Option<AttributeId>>,
    /// The guards and posts that have been checked somewhere.
    checked: FxHashSet<Span>,
    /// The classes whose machines are being started.
    starting: Vec<ClassId>,
}

#[derive(Default)]
struct Body {
    entry: Vec<ast::Expr>,
    exit: Vec<ast::Expr>,
    invariants: Vec<ast::Expr>,
}

impl Charts {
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
        let states = &self.states[chart.0];
        if let Some((state, _)) = states.get(&name.text) {
            return Some(*state);
        }
        let chart = &model[model[chart].root].name;
        let error = Diagnostic::error(name.span, format!("`{chart}` has no state `{}`", name.text))
            .help(format!("declare it: `state {}`", name.text))
            .suggest(&name.text, names(states));
        diagnostics.report_unknown(name, error);
        None
    }
}

impl Checker<'_> {
    pub fn declare_charts(&mut self, declarations: &[Declaration]) {
        let Self { sources, model, diagnostics, declared, charts, timing, .. } = self;
        ChartReader { sources, model, diagnostics, declared, charts, timing }.read(declarations);
        charts.moves =
            network::find_moves(model, charts, &declared.object_classes, diagnostics).into();
    }

    pub fn resolve_signals(&mut self, declarations: &[Declaration]) {
        for declaration in declarations {
            let (Declaration::Signal { name, parameters, .. }
            | Declaration::Channel { name, parameters }) = declaration
            else {
                continue;
            };
            if let Declaration::Signal { is_external: true, .. } = declaration {
                self.charts.external_signals.insert(name.text.clone());
            }
            self.require_distinct(parameters.iter().map(|each| &each.name));
            let parameters = parameters.iter().map(|each| Parameter {
                name: each.name.text.clone(),
                domain: self.annotated(each),
            });
            let parameters = parameters.collect();
            self.charts
                .events_like(declaration)
                .entry(name.text.clone())
                .and_modify(|(known, _)| *known = parameters);
        }
    }

    /// The conditions of abstract states are defs, which may call any other.
    pub fn abstract_states(&mut self) {
        for (index, body) in self.charts.bodies.clone().into_iter().enumerate() {
            if let Activity::Meets(def) = self.model[StateId(index)].activity {
                let frame = Frame::of_self(Type::Class(SYSTEM_CLASS));
                let condition = self.in_frame(frame, |checker| {
                    checker.expecting(&body.invariants[0], &Type::Boolean)
                });
                let truth = build::constant(Value::Boolean(true), condition.span);
                let is_defined = condition.clone().defined();
                self.model[def].body = is_defined.and(condition.equals(truth));
            }
        }
    }

    pub fn state_invariants(&mut self) {
        for (index, body) in self.charts.bodies.clone().into_iter().enumerate() {
            let id = StateId(index);
            let state = &self.model[StateId(index)];
            let chart = self.model[state.chart].clone();
            let title = format!("the invariant of the state `{}`", state.name);
            for condition in body.invariants.iter().filter(|_| !chart.is_abstract) {
                let machine = build::local(Slot(0), condition.span);
                let applies = self.model.is_in(machine, id, Time::Implied);
                self.invariant(title.clone(), chart.owner, Some(applies), condition);
            }
        }
    }

    /// A state has an active child and timers just while it is active, and no `always` is enabled between steps.
    pub fn assurances(&mut self) {
        for chart in self.model.chart_ids() {
            let root = self.model[chart].root;
            let owner = self.model[chart].owner;
            let span = self.model[root].span;
            let name = self.model[root].name.clone();
            let machine = build::local(Slot(0), span);
            let conditions = self.in_frame(Frame::of_self(Type::Class(owner)), |checker| {
                let is_in = |checker: &Self, state| {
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
                    let guard = checker.guard(id, &machine, &[]);
                    guard.iter().for_each(|guard| checker.warn_if_polling(guard));
                    conditions.push(guard.into_iter().fold(is_active, Expr::and).negated());
                }
                for state in checker.model.within(root) {
                    conditions.extend(time::timers_of(checker.model, state).into_iter().map(
                        |(_, timer)| {
                            let left = machine.clone().read(timer);
                            let zero = Value::integer(0);
                            let is_ahead = build::constant(zero, span).at_most(left.clone());
                            left.undefined().or(is_in(checker, state).and(is_ahead))
                        },
                    ));
                }
                conditions
            });
            let checks = conditions
                .into_iter()
                .map(|condition| build::require(condition, FaultSite::new(span, "", ""), None));
            let title = format!("how `{name}` runs");
            let checks = Post::Sequence(checks.collect());
            self.model.assured.push(self.about_each(title, (owner, &[]), checks, span));
        }
        if let Some((checks, span)) = self.network_at_rest() {
            let title = "how the network runs".to_owned();
            self.model.assured.push(self.about_each(title, (SYSTEM_CLASS, &[]), checks, span));
        }
    }

    /// `Chart.isIn(State)`, or `object.isIn(State)`.
    pub fn state_test(&mut self, source: &ast::Expr, member: &Member, span: Span) -> Typed {
        let Some(name) = (match self.plain_arguments(member) {
            [only] => only.as_name(),
            _ => None,
        }) else {
            let error = Diagnostic::error(member.name.span, "`isIn` takes the name of one state");
            return self.fail(error.help("write `Chart.isIn(State)`"));
        };
        let Some((machine, charts)) = self.machine_of(source) else { return self.poisoned(span) };
        let has_it = |chart: &ChartId| self.charts.states[chart.0].contains_key(&name.text);
        let chart = match Vec::from_iter(charts.iter().copied().filter(has_it))[..] {
            [] => charts[0],
            [only] => only,
            [first, ..] => {
                let message = format!("several statecharts have a state `{}`", name.text);
                let chart = &self.model[self.model[first].root].name;
                let help = format!("rename one, or write `{chart}.isIn({})`", name.text);
                return self.fail(Diagnostic::error(name.span, message).help(help));
            }
        };
        let Some(state) = self.charts.state_named(self.model, chart, name, self.diagnostics) else {
            return self.poisoned(span);
        };
        if self.model[state].is_history() {
            let error = Diagnostic::error(name.span, "a machine is never in a history state");
            return self.fail(error.help("test the state that it leads to"));
        }
        let time = if member.at_pre { Time::Before } else { Time::Current };
        Typed {
            code: self.charts.is_entered(self.model, machine.code.at(span), state, time),
            ty: Type::Boolean,
        }
    }

    /// An object, and those of its charts that may be meant.
    fn machine_of(&mut self, source: &ast::Expr) -> Option<(Typed, Vec<ChartId>)> {
        let span = source.span;
        let Some(&(chart, _)) = source.as_name().and_then(|name| self.charts.names.get(&name.text))
        else {
            return self.machine_of_object(source);
        };
        let owner = self.model[chart].owner;
        let scope = self.frame.scope.clone();
        let system = system(span);
        let mut objects = scope.implicit.iter().rev().chain(&scope.this).chain([&system]);
        let is_owner = |each: &&Typed| matches!(each.ty, Type::Class(own) if self.model.is_kind_of(own, owner));
        let found = objects.find(is_owner).cloned();
        if found.is_none() {
            let message = format!("each `{}` has a machine of its own", self.model[owner].name);
            self.report(Diagnostic::error(span, message).help("write `object.isIn(State)`"));
        }
        Some((found?, vec![chart]))
    }

    fn machine_of_object(&mut self, source: &ast::Expr) -> Option<(Typed, Vec<ChartId>)> {
        let reported = self.diagnostics.reported.len();
        let object = self.expression(source);
        let charts = match object.ty {
            Type::Class(class) => self.charts_of(class),
            _ => Vec::new(),
        };
        if object.ty == Type::Unknown {
            if let Some(name) =
                source.as_name().filter(|_| self.diagnostics.reported.len() > reported)
            {
                self.diagnostics.reported.truncate(reported);
                let message = format!("there is no statechart or object `{}`", name.text);
                let error = Diagnostic::error(name.span, message);
                self.report(error.suggest(&name.text, names(&self.charts.names)));
            }
        } else if charts.is_empty() {
            let message = format!("{} has no statechart", object.ty.shown(self.model));
            let help = "write `Chart.isIn(State)`, or declare a `statechart Name for Class`";
            self.report(Diagnostic::error(source.span, message).help(help));
        }
        (!charts.is_empty()).then_some((object, charts))
    }

    fn charts_of(&self, class: ClassId) -> Vec<ChartId> {
        let charts = self.model.chart_ids();
        charts.filter(|chart| self.model.is_kind_of(class, self.model[*chart].owner)).collect()
    }
}
