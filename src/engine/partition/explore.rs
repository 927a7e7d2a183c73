//! Walks the tree of a block's sub-domains, depth first.

use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexMap;

use super::node::{Aim, Conjunction, Node, Planned, Token};
use super::shortfall::too_much;
use super::subdomains::SubDomain;
use super::{Death, Findings, Halt, Halted};
use crate::select::{Progress, Reduction};
use mbtgen_core::alternatives::{first_letters, offset};
use mbtgen_core::budget::Phase;
use mbtgen_core::diagnostic::grouped;
use mbtgen_core::limits;
use mbtgen_core::model::Model;
use mbtgen_core::model::hypothesis::Block;
use mbtgen_core::model::hypothesis::{
    Argument, Event, Formula, Letter, Messages, Observation, Pattern, VariableId,
};
use mbtgen_core::model::{Domain, Expr, Name};
use mbtgen_core::options::Options;
use mbtgen_smt::fork::{Fork, Forker, Meetings, Obstacle};
use mbtgen_smt::picker::NamedInput;
use mbtgen_smt::picker::StringPlaces;
use mbtgen_smt::solver::Solver;
use mbtgen_smt::symbolic::Algebra;
use mbtgen_smt::symbolic::{Call, Doubted, Executor, Input, Stop, Symbolic, World};
use mbtgen_smt::term::Term;
use mbtgen_smt::term::Terms;

/// A block may run so many steps for each test that `--max-tests` allows.
const STEPS_PER_TEST: usize = 30;
const LEAST_STEPS: usize = 1_000_000;
/// Past so many paths through one step, each counts as a step of its own.
const PATHS_PER_STEP: usize = 1_000;
/// What a step costs besides its terms and its questions.
const WORK_PER_NODE: usize = 1_000;

/// Takes each sequence that reaches a wanted end, and whether its formula holds.
pub type Visit<'v, 'a> = &'v mut dyn FnMut(&mut Explorer<'a>, &Node, bool) -> Halted<()>;

pub(crate) struct Explorer<'a> {
    pub(super) model: &'a Model,
    pub(super) terms: &'a Terms,
    pub(super) block: &'a Block,
    pub(super) options: Options<'a>,
    pub(super) solver: Solver<'a>,
    pub(super) string_places: StringPlaces<'a>,
    pub(super) meter: Meter,
    /// A sub-domain here may yet be reached along another path.
    pub(super) undecided: IndexMap<String, (Obstacle, Option<SubDomain>)>,
    initial: Rc<World>,
    progress: Progress<'a>,
    pub findings: &'a mut Findings,
    pub reduction: Reduction,
    pub death: Option<Death>,
}

/// How far exploring has come, and may go.
#[derive(Default)]
pub struct Meter {
    pub fraction_done: f64,
    pub steps: usize,
    /// Going past so many steps is an error.
    pub most_steps: usize,
    /// Past so many steps, exploring stops with no error.
    pub allowance: Option<usize>,
    /// On an allowance, some sequence was left at the greatest length that `cover` allows.
    pub is_cut_short: bool,
    /// Exploring stops with no error once the budget has no more than this left.
    pub reserve: u64,
}

impl<'a> Explorer<'a> {
    pub(super) fn new(
        model: &'a Model,
        terms: &'a Terms,
        block: &'a Block,
        options: Options<'a>,
        progress: Progress<'a>,
        findings: &'a mut Findings,
    ) -> Self {
        let most_steps = options.max_tests.saturating_mul(STEPS_PER_TEST).max(LEAST_STEPS);
        Self {
            model,
            terms,
            block,
            options,
            solver: Solver::new(terms, options.effort).charged_to(options.budget, Phase::Partition),
            string_places: StringPlaces::new(model),
            meter: Meter { most_steps, ..Meter::default() },
            undecided: IndexMap::new(),
            initial: World::known(&model.initial).into(),
            progress,
            findings,
            reduction: Reduction {
                set: block.name.clone(),
                has_goals: !block.cover.is_empty(),
                ..Reduction::default()
            },
            death: None,
        }
    }

    pub(super) fn algebra(&self) -> Algebra<'a> {
        Algebra::new(self.terms)
    }

    /// After a walk of the tree that yields no tests.
    pub(super) fn forget_exploration(&mut self) {
        self.meter.steps = 0;
        self.reduction.infeasible = 0;
        self.death = None;
        self.undecided.clear();
    }

    pub(super) fn explore(&mut self, mut root: Node, visit: Visit<'_, 'a>) -> Halted<()> {
        let mut pending = Vec::from_iter(self.constrain(&mut root).then_some(root));
        // Each pending node's share of the tree, supposing that siblings have equal subtrees.
        let mut shares = vec![1.0];
        self.meter.fraction_done = 0.0;
        while let Some((node, share)) = pending.pop().zip(shares.pop()) {
            let first_child = pending.len();
            self.expand(&node, &mut pending, visit)?;
            pending[first_child..].reverse();
            match pending.len() - first_child {
                0 => self.meter.fraction_done += share,
                children => shares.resize(pending.len(), share / children as f64),
            }
        }
        Ok(())
    }

    /// Visits the node if it is an end, and adds those that follow it.
    pub(super) fn expand(
        &mut self,
        node: &Node,
        pending: &mut Vec<Node>,
        visit: Visit<'_, 'a>,
    ) -> Halted<()> {
        if let Some(holds) = node.aim.if_allowed.filter(|_| node.rest.may_end()) {
            self.end(node.clone(), holds, pending, visit)?;
        }
        for (letter, rest) in first_letters(&node.rest, offset(self.block, &node.cursor.counts)) {
            match letter {
                Letter::Event(event) => self.event(node, &event, &rest, pending, visit)?,
                Letter::Guard(formula) => pending.extend(self.guard(node, formula, rest)),
                Letter::Both(branches) => both(node, &branches, pending),
                Letter::Not(body) => {
                    let aim = Aim {
                        if_allowed: node.aim.if_disallowed,
                        if_disallowed: node.aim.if_allowed,
                        then: node.aim.then.clone(),
                    };
                    let mut child = Node { rest: body, aim, ..node.clone() };
                    child.formula.push(Token::Text("not "));
                    pending.push(child);
                }
            }
        }
        Ok(())
    }

    /// One run is over. The next branch of an `and` starts, if there is one.
    fn end(
        &mut self,
        mut node: Node,
        holds: bool,
        pending: &mut Vec<Node>,
        visit: Visit<'_, 'a>,
    ) -> Halted<()> {
        let is_whole = !holds || node.cursor.counts.meet(&self.block.regularity);
        node.formula.push(Token::Text("T"));
        let mut then = node.aim.then.take();
        while let Some(conjunction) = then.filter(|_| is_whole) {
            let Some((branch, later)) = conjunction.branches.split_first() else {
                node.formula.push(Token::Text(")"));
                then = conjunction.then.clone();
                continue;
            };
            let start = conjunction.start.clone();
            let then = Some(Rc::new(Conjunction {
                start: start.clone(),
                branches: later.to_vec(),
                then: conjunction.then.clone(),
            }));
            node.finished.push(std::mem::replace(&mut node.cursor, start).run);
            node.formula.push(Token::Text(" and "));
            pending.push(Node {
                rest: branch.clone(),
                aim: Aim { if_allowed: Some(holds), if_disallowed: None, then },
                guards: Vec::new(),
                ..node
            });
            return Ok(());
        }
        if is_whole && node.runs().any(|run| !run.is_empty()) {
            visit(self, &node, holds)
        } else {
            Ok(())
        }
    }

    fn guard(&mut self, node: &Node, formula: Formula, rest: Arc<Pattern>) -> Option<Node> {
        let passed = (formula, rest);
        if node.guards.contains(&passed) {
            return None;
        }
        let mut child = Node { rest: passed.1.clone(), ..node.clone() };
        if !self.require_formula(&mut child, &passed.0, &node.cursor.world)
            || !self.constrain(&mut child)
        {
            self.note_death(node, passed.0.code.0.span, || "this never holds".to_owned());
            return None;
        }
        child.guards.push(passed);
        Some(child)
    }

    fn event(
        &mut self,
        node: &Node,
        event: &Arc<Event>,
        rest: &Arc<Pattern>,
        pending: &mut Vec<Node>,
        visit: Visit<'_, 'a>,
    ) -> Halted<()> {
        let (regularity, name) = (&self.block.regularity, &self.model[event.operation].name);
        let can_finish = |length: usize| {
            regularity.length.most.is_none_or(|most| length.saturating_add(rest.shortest()) <= most)
        };
        let counts = node.cursor.counts.after(event.operation, regularity);
        let Some(counts) =
            counts.filter(|counts| node.aim.if_disallowed.is_some() || can_finish(counts.length))
        else {
            return Ok(());
        };
        if counts.length > self.findings.length_worth_exploring() {
            return Ok(());
        }
        if self.meter.allowance.is_some()
            && counts.length > self.block.cover_length(self.options.max_length)
        {
            self.meter.is_cut_short = true;
            return Ok(());
        }
        if counts.length > limits::TEST_EVENTS {
            return Err(too_much(
                self.block,
                &format!("has a test past the limit of {} events", grouped(limits::TEST_EVENTS)),
            ));
        }
        self.charge_step()?;
        let mut base = Node { rest: rest.clone(), guards: Vec::new(), ..node.clone() };
        base.cursor.counts = counts;
        let (mut death, first_child) = (
            format!("no call of `{name}` meets its types, its `assume` and the `where`"),
            pending.len(),
        );
        let call = self.call(&mut base, event).filter(|_| self.constrain(&mut base));
        if let Some(call) = &call {
            self.seek_no_outcome(&base, call);
        }
        let mut forks = Vec::from_iter(
            call.is_some().then(|| Fork::first(std::mem::take(&mut base.conditions))),
        );
        let minds_messages = !matches!(
            event.observation,
            Observation::Refused(_) | Observation::Accepted { messages: Messages::Any, .. }
        );
        let mut meetings = Meetings { seen: Default::default(), minds_messages };
        let mut paths = 0;
        while let (Some(fork), Some(call)) = (forks.pop(), &call) {
            paths += 1;
            if !meetings.seen.is_empty() || paths > PATHS_PER_STEP {
                self.charge_step()?;
            }
            self.require_budget()?;
            let Some((child, planned)) =
                self.follow(&base, fork, event, call, (&mut forks, &mut meetings))?
            else {
                continue;
            };
            let (allowed, disallowed) = match (&event.observation, &planned.output) {
                (Observation::Refused(None), None) => (Some(child), None),
                (Observation::Refused(Some(reason)), None) => self.observe(
                    child,
                    &Messages::Among(reason.clone()),
                    &Argument::Free,
                    &planned.refusal,
                ),
                (Observation::Accepted { messages, result }, Some(output)) => {
                    self.observe(child, messages, result, output)
                }
                _ => (None, Some(child)),
            };
            if allowed.is_none() && pending.len() == first_child && self.wants_death(node) {
                death = match (&event.observation, &planned.output) {
                    (Observation::Refused(None), _) => format!("the model never refuses `{name}`"),
                    (Observation::Refused(Some(_)), _) => {
                        format!("the model never refuses `{name}` for this reason")
                    }
                    (_, None) if !death.contains("answers") => {
                        format!("the model refuses `{name}`")
                    }
                    _ => format!("the model never answers `{name}` in this way"),
                };
            }
            let extended = |mut child: Node, token: fn(Rc<Planned>) -> Token| {
                child.cursor.run.push(planned.clone());
                child.formula.push(token(planned.clone()));
                child
            };
            pending.extend(allowed.map(|child| extended(child, Token::Allowed)));
            if let (Some(child), Some(holds)) = (disallowed, node.aim.if_disallowed) {
                self.end(extended(child, Token::Disallowed), holds, pending, visit)?;
            }
        }
        if pending.len() == first_child {
            self.note_death(node, event.span.0, || death);
        }
        Ok(())
    }

    /// Runs one path through a step, and queues those that branch off it.
    fn follow(
        &mut self,
        base: &Node,
        fork: Fork,
        event: &Arc<Event>,
        call: &Call,
        (forks, meetings): (&mut Vec<Fork>, &mut Meetings),
    ) -> Halted<Option<(Node, Rc<Planned>)>> {
        let most_terms = self.solver.most_terms();
        let mut forker = Forker::new(self.terms, &mut self.solver, fork);
        forker.meetings = Some(meetings);
        let mut executor = Executor::new(
            self.model,
            self.terms,
            self.options.bounds,
            &base.cursor.world,
            &mut forker,
        );
        executor.most_terms = most_terms.unwrap_or(executor.most_terms);
        let outcome = executor.step(call, self.block.decomposition);
        let Executor { world, decision_path, faults, lints, refusal, .. } = executor;
        let Forker { conditions, mut others, infeasible, suspects, .. } = forker;
        forks.append(&mut others);
        self.reduction.infeasible += infeasible;
        let is_refusal_of_interest = matches!(event.observation, Observation::Refused(_))
            || base.aim.if_disallowed.is_some();
        let mut child = match outcome {
            Ok(None)
                if !is_refusal_of_interest
                    && faults.is_empty()
                    && suspects.is_empty()
                    && !self.wants_death(base) =>
            {
                return Ok(None);
            }
            _ => Node { conditions, ..base.clone() },
        };
        let fault =
            if matches!(outcome, Err(Stop::Fault)) { Term::TRUE } else { self.terms.any(faults) };
        let is_too_large = matches!(outcome, Err(Stop::TooLarge));
        let suspects =
            suspects.iter().chain(is_too_large.then_some(&child.conditions.path.witness));
        if self.seek_fault(&child, call, fault, suspects)? {
            return Ok(None);
        }
        if is_too_large {
            self.note_undecided(&child, Some(call), Obstacle::Size, "");
        }
        self.reduction.is_past_timers |= matches!(outcome, Err(Stop::PastTimers));
        let Ok(output) = outcome else { return Ok(None) };
        self.seek_lints(&child, call, &lints);
        if output.is_some() {
            child.cursor.world = world.into();
        }
        Ok(Some((
            child,
            Planned { event: event.clone(), call: call.clone(), decision_path, output, refusal }
                .into(),
        )))
    }

    fn call(&mut self, node: &mut Node, event: &Event) -> Option<Call> {
        let (operation, world) = (&self.model[event.operation], node.cursor.world.clone());
        let sender = match operation.actor {
            Some(class) => Some(
                self.argument(
                    node,
                    &event.sender,
                    &self.model[class].name,
                    &Domain::Class(class),
                    &world,
                )?
                .0,
            ),
            None => None,
        };
        let arguments = event.arguments.iter().zip(&operation.parameters);
        let arguments = arguments.map(|(argument, parameter)| {
            self.argument(node, argument, &parameter.name, &parameter.domain, &world)
        });
        let mut arguments = arguments.collect::<Option<Vec<_>>>()?;
        for pick in &operation.picks {
            arguments.push(self.input(node, &pick.input.name, &pick.input.domain, None, true)?);
        }
        Some(Call { operation: event.operation, sender, arguments })
    }

    /// There is none if no input can meet it.
    fn argument(
        &mut self,
        node: &mut Node,
        argument: &Argument,
        name: &Name,
        domain: &Domain,
        world: &World,
    ) -> Option<Doubted> {
        match argument {
            Argument::Free => self.input(node, name, domain, None, false),
            Argument::Variable(id) => self.variable(node, *id),
            Argument::Value(value) => Some((Symbolic::Known(value.clone()), Term::FALSE)),
            Argument::Formula(formula) => self.formula(node, formula, world),
        }
    }

    pub(super) fn variable(&mut self, node: &mut Node, id: VariableId) -> Option<Doubted> {
        if let Some(bound) = node.binding(id) {
            return Some(bound.clone());
        }
        let variable = &self.block.variables[id.0 % self.block.variables.len()];
        let value = self.input(node, &variable.name, &variable.domain, Some(id), false)?;
        node.bindings.push((id, value.clone()));
        Some(value)
    }

    fn input(
        &mut self,
        node: &mut Node,
        name: &Name,
        domain: &Domain,
        variable: Option<VariableId>,
        is_pick: bool,
    ) -> Option<Doubted> {
        let (terms, path) = (self.terms, &mut node.conditions.path);
        let mut new_variable = |sort, range| path.new_variable(terms, sort, range);
        let open = if is_pick { Input::picked } else { Input::new };
        let Input { value, leaves, demands, is_within_bound } =
            open(self.model, terms, domain, self.options.bounds.collection, &mut new_variable);
        if !leaves.is_empty() {
            node.inputs.push(NamedInput { name: name.clone(), variable, leaves, is_pick }.into());
        }
        node.conditions.bound(terms, &mut self.solver, is_within_bound, Obstacle::Collection);
        self.require(node, demands, Term::FALSE).then_some((value, Term::FALSE))
    }

    pub(super) fn require(&mut self, node: &mut Node, condition: Term, doubt: Term) -> bool {
        condition == Term::TRUE
            || node
                .conditions
                .with(self.terms, &mut self.solver, condition, doubt)
                .map(|next| node.conditions = next)
                .is_some()
    }

    pub(super) fn formula(
        &mut self,
        node: &mut Node,
        formula: &Formula,
        world: &World,
    ) -> Option<Doubted> {
        let arguments =
            formula.variables.iter().map(|id| self.variable(node, *id)).collect::<Option<_>>()?;
        self.evaluate(node, &formula.code.0, arguments, world)
    }

    pub(super) fn evaluate(
        &mut self,
        node: &mut Node,
        code: &Expr,
        arguments: Vec<Doubted>,
        world: &World,
    ) -> Option<Doubted> {
        let mut forker = Forker::new(
            self.terms,
            &mut self.solver,
            Fork::first(std::mem::take(&mut node.conditions)),
        );
        let mut executor =
            Executor::new(self.model, self.terms, self.options.bounds, world, &mut forker);
        let (value, faults) = (executor.formula(code, arguments), executor.faults);
        node.conditions = forker.conditions;
        // A formula has no faults but a limit that it goes past.
        let is_past_limit = self.terms.any(faults);
        if value.is_err()
            || node
                .conditions
                .with(self.terms, &mut self.solver, is_past_limit, Term::FALSE)
                .is_some()
        {
            self.note_undecided(node, None, Obstacle::Size, "");
            return None;
        }
        value.ok()
    }

    pub(super) fn require_formula(
        &mut self,
        node: &mut Node,
        formula: &Formula,
        world: &World,
    ) -> bool {
        self.formula(node, formula, world).is_some_and(|(value, doubt)| {
            self.require(node, self.algebra().truth(&value).holds, doubt)
        })
    }

    /// Assumes each conjunct of `where` as soon as its variables have values.
    pub(super) fn constrain(&mut self, node: &mut Node) -> bool {
        self.block.constraints.iter().enumerate().all(|(index, constraint)| {
            let is_due = !node.is_constrained[index]
                && constraint.variables.iter().all(|id| node.binding(*id).is_some());
            node.is_constrained[index] |= is_due;
            !is_due || self.require_formula(node, constraint, &self.initial.clone())
        })
    }

    fn require_budget(&mut self) -> Halted<()> {
        self.solver.book();
        if self.options.budget.left() <= self.meter.reserve { Err(Halt::Enough) } else { Ok(()) }
    }

    fn charge_step(&mut self) -> Halted<()> {
        self.meter.steps += 1;
        self.options.budget.charge_steps(Phase::Partition, 1, WORK_PER_NODE);
        self.require_budget()?;
        if self.meter.steps.is_multiple_of(256) {
            (self.progress)(&self.reduction, self.meter.fraction_done);
        }
        if self.findings.is_done(self.meter.steps)
            || self.meter.allowance.is_some_and(|most| self.meter.steps > most)
            || self.solver.is_spent()
        {
            return Err(Halt::Enough);
        }
        if self.meter.steps > self.meter.most_steps {
            return Err(too_much(
                self.block,
                &format!("takes more than {} steps to explore", grouped(self.meter.most_steps)),
            ));
        }
        Ok(())
    }
}

/// All the branches hold together, with shared values. Any one of them fails by itself.
fn both(node: &Node, branches: &[Arc<Pattern>], pending: &mut Vec<Node>) {
    if let (Some(_), Some((first, later))) = (node.aim.if_allowed, branches.split_first()) {
        let conjunction = Conjunction {
            start: node.cursor.clone(),
            branches: later.to_vec(),
            then: node.aim.then.clone(),
        };
        let aim = Aim {
            if_allowed: node.aim.if_allowed,
            if_disallowed: None,
            then: Some(conjunction.into()),
        };
        let mut child = Node { rest: first.clone(), aim, ..node.clone() };
        child.formula.push(Token::Text("("));
        pending.push(child);
    }
    if node.aim.if_disallowed.is_some() {
        let aim = Aim { if_allowed: None, ..node.aim.clone() };
        pending.extend(branches.iter().map(|branch| Node {
            rest: branch.clone(),
            aim: aim.clone(),
            ..node.clone()
        }));
    }
}
