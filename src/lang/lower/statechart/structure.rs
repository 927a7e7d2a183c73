//! Reads the states and the transitions of each chart, and gives the configuration its attributes.

use std::rc::Rc;

use super::{Body, Charts};
use crate::check::{Declarations, Table, declared_twice, enter, names};
use crate::diagnostics::Diagnostics;
use crate::lower::time::{ELAPSE, Timing};
use crate::syntax::ast::{self, Declaration, StateItem};
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::model::{
    Activity, Attribute, Chart, ChartId, ChartState, ClassId, Domain, Enum, EnumId, Literal,
    LiteralId, Model, Name, Role, SYSTEM_CLASS, StateId, StateKind, Transition, TransitionId,
    Trigger, Value, build, spelled,
};
use mbtgen_core::source::{Sources, Span};

/// It runs before any expression is checked, since `isIn` needs the states. So it has no frame.
pub struct ChartReader<'a> {
    pub sources: &'a Sources,
    pub model: &'a mut Model,
    pub diagnostics: &'a mut Diagnostics,
    pub declared: &'a mut Declarations,
    pub charts: &'a mut Charts,
    pub timing: &'a mut Timing,
}

impl ChartReader<'_> {
    pub fn read(&mut self, declarations: &[Declaration]) {
        for declaration in declarations {
            let (Declaration::Signal { name, .. } | Declaration::Channel { name, .. }) =
                declaration
            else {
                continue;
            };
            let inner = [&self.charts.signals, &self.charts.channels]
                .into_iter()
                .find_map(|all| Some(all.get(&name.text)?.1));
            let message = self.declared.messages.get(&name.text).map(|each| each.1);
            match inner.or(message).or(self.declared.operations.get(&name.text).map(|each| each.1))
            {
                Some(other) => self.report(declared_twice(name, other)),
                None => {
                    let events = self.charts.events_like(declaration);
                    events.insert(name.text.clone(), (Rc::default(), name.span));
                }
            }
        }
        for declaration in declarations {
            match declaration {
                Declaration::Chart(chart) => self.declare_chart(chart),
                Declaration::States { name, states } => self.declare_abstract_states(name, states),
                _ => {}
            }
        }
    }

    fn report(&mut self, diagnostic: Diagnostic) {
        self.diagnostics.report(diagnostic);
    }

    fn add_chart(&mut self, name: &ast::Ident, owner: ClassId) -> ChartId {
        let id = ChartId(self.model.charts.len());
        enter(&mut self.charts.names, name, id).unwrap_or_else(|error| self.report(*error));
        self.model.charts.push(Chart {
            root: StateId(self.model.states.len()),
            owner,
            is_abstract: false,
            ignores_unhandled: false,
            follows_scxml: false,
        });
        self.charts.states.push(Table::default());
        id
    }

    fn declare_abstract_states(&mut self, name: &ast::Ident, states: &[ast::State]) {
        let chart = self.add_chart(name, SYSTEM_CLASS);
        self.model[chart].is_abstract = true;
        let root = self.model[chart].root;
        let items = Vec::from_iter(states.iter().cloned().map(StateItem::State));
        self.add_state(chart, None, (name, ast::StateKind::State), &items, &mut Vec::new());
        self.require_states(root);
        for state in self.model[root].children.clone() {
            let ChartState { name, span, .. } = self.model[state].clone();
            let def =
                self.declared.add_def(self.model, &name, build::constant(Value::INVALID, span));
            self.model[state].activity = Activity::Meets(def);
        }
    }

    fn declare_chart(&mut self, written: &ast::Chart) {
        let owner = written.class.as_ref().map_or(Some(SYSTEM_CLASS), |name| {
            self.declared.class_named(self.model, name, self.diagnostics)
        });
        let Some(owner) = owner else {
            self.diagnostics.skipped_names.insert(written.name.text.clone());
            return;
        };
        let chart = self.add_chart(&written.name, owner);
        let root = self.model[chart].root;
        let mut later = Vec::new();
        let head = (&written.name, ast::StateKind::State);
        self.add_state(chart, None, head, &written.items, &mut later);
        if !written.items.iter().any(|item| matches!(item, StateItem::Unreadable)) {
            self.require_states(root);
        }
        self.model.within(root).for_each(|state| self.add_holder(state));
        self.model.within(root).for_each(|state| self.add_frontier(state));
        for (state, item) in later {
            match item {
                StateItem::Initial(names) => self.set_initial(state, names),
                StateItem::Transition(transition) => self.add_transition(state, transition),
                _ => {}
            }
        }
        self.model.within(root).for_each(|state| self.add_memory(state));
    }

    fn require_states(&mut self, root: StateId) {
        let ChartState { name, span, children, .. } = &self.model[root];
        if children.is_empty() && !self.diagnostics.has_errors() {
            let error = Diagnostic::error(*span, format!("`{name}` has no state"));
            self.report(error.help("list its states between the braces"));
        }
    }

    /// What names other states is left for `later`.
    fn add_state<'a>(
        &mut self,
        chart: ChartId,
        parent: Option<StateId>,
        (name, written_as): (&ast::Ident, ast::StateKind),
        items: &'a [StateItem],
        later: &mut Vec<(StateId, &'a StateItem)>,
    ) {
        let id = StateId(self.model.states.len());
        let kind = self.kind_of(written_as, items);
        let mut body = Body::default();
        let mut requirements = Vec::new();
        for item in items {
            match item {
                StateItem::Entry(post) => body.entry.push(post.clone()),
                StateItem::Exit(post) => body.exit.push(post.clone()),
                StateItem::Invariant(condition) => body.invariants.push(condition.clone()),
                StateItem::Requirements(names) => requirements.extend(names.iter().cloned()),
                StateItem::Unhandled(word) if parent.is_none() => {
                    self.model[chart].ignores_unhandled =
                        self.diagnostics.one_of(word, [("refuse", false), ("ignore", true)])
                }
                StateItem::Semantics(word) if parent.is_none() => {
                    self.model[chart].follows_scxml =
                        self.diagnostics.one_of(word, [("scxml", true)])
                }
                StateItem::Unhandled(word) => self.report(misplaced("unhandled", word.span)),
                StateItem::Semantics(word) => self.report(misplaced("semantics", word.span)),
                StateItem::Unreadable => self.diagnostics.failures += 1,
                StateItem::State(_)
                | StateItem::Transition(_)
                | StateItem::Initial(_)
                | StateItem::Automaton(_) => {}
            }
        }
        let spans = |all: &[ast::Expr]| Vec::from_iter(all.iter().map(|each| each.span));
        let state = ChartState {
            name: name.text.clone(),
            span: name.span,
            chart,
            kind,
            parent,
            children: Vec::new(),
            end: 0,
            initial: Vec::new(),
            activity: Activity::Always,
            entry: spans(&body.entry),
            exit: spans(&body.exit),
            invariants: spans(&body.invariants),
            requirements,
        };
        if let Some(parent) = parent {
            enter(&mut self.charts.states[chart.0], name, id)
                .unwrap_or_else(|error| self.report(*error));
            if !state.is_history() {
                self.model[parent].children.push(id);
            }
        }
        self.model.states.push(state);
        self.charts.bodies.push(body.into());
        for item in items {
            match item {
                StateItem::State(inner) => {
                    self.add_state(chart, Some(id), (&inner.name, inner.kind), &inner.items, later)
                }
                other => later.push((id, other)),
            }
        }
        self.model[id].end = self.model.states.len();
    }

    fn kind_of(&mut self, written_as: ast::StateKind, items: &[StateItem]) -> StateKind {
        use ast::StateKind as Written;
        let inner = items.iter().filter_map(|item| match item {
            StateItem::State(state) if !matches!(state.kind, Written::History { .. }) => {
                Some(state)
            }
            _ => None,
        });
        let (regions, states): (Vec<_>, Vec<_>) =
            inner.partition(|each| each.kind == Written::Region);
        if let (Some(region), Some(state)) = (regions.first(), states.first()) {
            let error = Diagnostic::error(state.name.span, "a state cannot stand beside a region");
            self.report(
                error.related(region.name.span, "the region").help("move it into a region"),
            );
        }
        let goes_on = items.iter().find_map(|item| match item {
            StateItem::State(state) => Some(state.name.span),
            StateItem::Transition(transition) => Some(transition.span),
            _ => None,
        });
        if let (Written::Final, Some(span)) = (written_as, goes_on) {
            let error =
                Diagnostic::error(span, "a final state has no transitions and no substates");
            self.report(error.help("declare it with `state`"));
        }
        match written_as {
            Written::History { is_deep } => StateKind::History { is_deep },
            Written::Final => StateKind::Final,
            Written::State | Written::Region | Written::Pending | Written::Error => {
                if regions.is_empty() { StateKind::Plain } else { StateKind::Parallel }
            }
        }
    }

    fn add_holder(&mut self, id: StateId) {
        let state = self.model[id].clone();
        if state.kind == StateKind::Parallel {
            state.children.iter().for_each(|child| self.model[*child].activity = state.activity);
        } else if !state.children.is_empty() {
            let name = self.full_name(id);
            let owner = self.model[state.chart].owner;
            let children = EnumId(self.model.enums.len());
            let first = self.model.literals.len();
            let literals = first..first + state.children.len();
            self.model.enums.push(Enum { name: format!("in {name}").into(), literals });
            let domain = Domain::Optional(Domain::Enum(children).into());
            let title = (format!("state of {name}"), state.span);
            let holder =
                self.declared.add_hidden(self.model, owner, title, domain, Role::Configuration);
            self.charts.holders.insert(id, holder);
            for (place, child) in state.children.into_iter().enumerate() {
                let name = self.model[child].name.clone();
                self.model.literals.push(Literal { name, fields: Vec::new(), owner: children });
                self.model[child].activity = Activity::Holds(holder, LiteralId(first + place));
            }
        }
    }

    fn full_name(&self, id: StateId) -> String {
        let state = &self.model[id];
        match state.parent {
            Some(_) => format!("{}.{}", self.model[self.model[state.chart].root].name, state.name),
            None => state.name.to_string(),
        }
    }

    /// The first attribute that it remembers is `null` until its parent has been left.
    fn add_memory(&mut self, id: StateId) {
        let (StateKind::History { is_deep }, Some(parent)) =
            (self.model[id].kind, self.model[id].parent)
        else {
            return;
        };
        let state = self.model[id].clone();
        let around = self.model[parent].clone();
        if around.children.is_empty() {
            let error = Diagnostic::error(state.span, "this history has no states to remember");
            return self.report(error.help("put it beside the states that it is to lead back to"));
        }
        if state.initial.is_empty() && self.model.history_among(parent, &around.initial).is_none() {
            self.model[id].initial = around.initial;
        }
        let sign = match (around.kind, around.activity) {
            (StateKind::Parallel, Activity::Holds(attribute, _)) => Some(attribute),
            _ => None,
        };
        let scope = self.model.within(parent).filter(|each| is_deep || *each == parent);
        let holders = scope.filter_map(|each| self.charts.holders.get(&each).copied());
        let mut memory = Vec::new();
        for holder in sign.into_iter().chain(Vec::from_iter(holders)) {
            let Attribute { name, owner, domain, .. } = self.model[holder].clone();
            let title = (format!("{name} in {}", state.name), state.span);
            let kept =
                self.declared.add_hidden(self.model, owner, title, domain, Role::Configuration);
            memory.push([holder, kept]);
        }
        self.charts.memories.insert(id, memory);
    }

    fn targets(&mut self, chart: ChartId, names: &[ast::Ident]) -> Option<Vec<StateId>> {
        let find = |name| self.charts.state_named(self.model, chart, name, self.diagnostics);
        let found = Vec::from_iter(names.iter().map(find));
        let found = found.into_iter().collect::<Option<Vec<_>>>()?;
        let reach = |state| reach(self.model, state);
        for (index, state) in found.iter().enumerate() {
            let clashes =
                |other: &StateId| !self.model.are_orthogonal(reach(*other), reach(*state));
            if let Some(other) = found[..index].iter().position(clashes) {
                let [first, second] = [other, index].map(|at| &names[at].text);
                let message =
                    format!("`{first}` and `{second}` are not in different regions of one state");
                self.report(Diagnostic::error(names[index].span, message).help("name one of them"));
                return None;
            }
        }
        Some(found)
    }

    fn set_initial(&mut self, id: StateId, names: &[ast::Ident]) {
        let state = self.model[id].clone();
        let Some(targets) = self.targets(state.chart, names) else { return };
        let outer = reach(self.model, id);
        let is_outside = |each: &StateId| {
            *each == outer
                || !self.model.is_within(*each, outer)
                || state.is_history() && self.model.history_among(outer, &[*each]).is_some()
        };
        let error = match targets.iter().position(is_outside) {
            Some(at) => {
                let name = &names[at].text;
                let outer = &self.model[outer].name;
                Diagnostic::error(
                    names[at].span,
                    format!("`{name}` is not a state inside `{outer}`"),
                )
                .help("name one of its substates")
            }
            None if state.initial.is_empty() => return self.model[id].initial = targets,
            None => {
                Diagnostic::error(names[0].span, format!("`{}` has `initial` twice", state.name))
                    .help("keep one; states in several regions are joined by `and`")
            }
        };
        self.report(error);
    }

    fn add_transition(&mut self, source: StateId, written: &ast::Transition) {
        let chart = self.model[source].chart;
        let trigger = self.trigger(written);
        let targets = self.targets(chart, &written.targets);
        let (Some(trigger), Some(targets)) = (trigger, targets) else { return };
        let is_inside = |outer: StateId| {
            targets.iter().all(|each| *each != outer && self.model.is_within(*each, outer))
        };
        let outer = self
            .model
            .around(source)
            .skip(1)
            .find(|each| self.model[*each].kind != StateKind::Parallel && is_inside(*each));
        let domain = match written.arrow {
            Some(arrow) if written.is_local && !is_inside(source) => {
                let error =
                    Diagnostic::error(arrow, "a `local` transition leads into its own state");
                return self.report(error.help("remove `local`"));
            }
            Some(_) if written.is_local => Some(source),
            arrow => arrow.map(|_| outer.unwrap_or(self.model[chart].root)),
        };
        let part = |span: Span| mbtgen_core::lexer::one_line(self.sources.text(span));
        let guard = written.guard.as_ref().map(|guard| guard.span);
        let parts = [
            Some(format!("{}: {}", spelled(&self.model[source].name), part(written.span))),
            guard.map(|guard| format!("[{}]", part(guard))),
            written.arrow.map(part),
        ];
        let id = TransitionId(self.model.transitions.len());
        let by_chart = self.charts.by_trigger.entry(trigger.clone()).or_default();
        by_chart.entry(chart).or_default().push(id);
        self.charts.written.push(written.clone().into());
        self.model.transitions.push(Transition {
            span: written.span,
            source,
            trigger,
            guard,
            targets,
            domain,
            arrow: written.arrow,
            post: written.post.as_ref().map(|post| post.span),
            title: Vec::from_iter(parts.into_iter().flatten()).join(" "),
        });
        if matches!(written.trigger, ast::Trigger::After(_)) {
            self.add_timer(id);
        }
    }

    fn add_timer(&mut self, transition: TransitionId) {
        let timed = &self.model[transition];
        let domain = Domain::Optional(Domain::Integer.into());
        let owner = self.model[self.model[timed.source].chart].owner;
        let span = timed.span;
        let mut name = format!("timer of {}", timed.title);
        if self.model.attribute_named(owner, &name).is_some() {
            name += &format!(" ({})", transition.0);
        }
        let timer = self.declared.add_hidden(self.model, owner, (name, span), domain, Role::Timer);
        self.model.clock.timers.push((transition, timer));
        self.timing.mention(span);
    }

    /// Regions are entered from the first and left from the last, so one number says which are active.
    fn add_frontier(&mut self, id: StateId) {
        let state = &self.model[id];
        let chart = &self.model[self.model[id].chart];
        if chart.follows_scxml && state.kind == StateKind::Parallel {
            let title = (format!("first inactive region of {}", self.full_name(id)), state.span);
            let domain = Domain::Optional(Domain::Integer.into());
            let frontier =
                self.declared.add_hidden(self.model, chart.owner, title, domain, Role::Scratch);
            self.charts.frontiers.insert(id, frontier);
        }
    }

    fn channel_named(&mut self, name: &ast::Ident) -> Option<()> {
        if self.charts.channels.contains_key(&name.text) {
            return Some(());
        }
        let error = Diagnostic::error(name.span, format!("there is no channel `{}`", name.text));
        let is_event = |text: &Name| {
            self.declared.operations.contains_key(text) || self.charts.signals.contains_key(text)
        };
        let error = match &name.text {
            text if is_event(text) => {
                error.help(format!("to take it, write `on {}`", spelled(text)))
            }
            text if self.declared.messages.contains_key(text) => {
                error.help(format!("send a message in the post: `/ ^{}(…)`", spelled(text)))
            }
            text => error
                .help(format!("declare it: `channel {}`", spelled(text)))
                .suggest(text, names(&self.charts.channels)),
        };
        self.diagnostics.report_unknown(name, error);
        None
    }

    fn trigger(&mut self, written: &ast::Transition) -> Option<Trigger> {
        let name = match &written.trigger {
            ast::Trigger::On(name, _) | ast::Trigger::At(name, _) => name,
            ast::Trigger::Always => return Some(Trigger::Always),
            ast::Trigger::Step => return Some(Trigger::Move),
            ast::Trigger::Send(channel, _) | ast::Trigger::Receive(channel, _) => {
                return self.channel_named(channel).map(|()| Trigger::Move);
            }
            ast::Trigger::After(_) => {
                return Some(Trigger::After(TransitionId(self.model.transitions.len())));
            }
        };
        if let Some((operation, _)) = self.declared.operations.get(&name.text) {
            return Some(Trigger::Operation(*operation));
        } else if self.charts.signals.contains_key(&name.text) {
            return Some(Trigger::Signal(name.text.clone()));
        }
        let message = format!("there is no operation or signal `{}`", name.text);
        let error = Diagnostic::error(name.span, message);
        let error = match self.declared.messages.contains_key(&name.text) {
            _ if &*name.text == ELAPSE => {
                error.help("time is no trigger but in a delay, as in `after 30s`")
            }
            _ if self.charts.channels.contains_key(&name.text) => error.help(format!(
                "it is a channel: `on {0}!` sends, and `on {0}?` receives",
                spelled(&name.text)
            )),
            true => error.help(
                "a message leaves the system; for a chart to take it, declare it as a `signal`",
            ),
            false => {
                error.help(format!("declare it: `operation {}`", spelled(&name.text))).suggest(
                    &name.text,
                    names(&self.declared.operations).chain(names(&self.charts.signals)),
                )
            }
        };
        self.diagnostics.report_unknown(name, error);
        None
    }
}

/// A history state stands for all that is inside its parent.
fn reach(model: &Model, state: StateId) -> StateId {
    match model[state].parent {
        Some(parent) if model[state].is_history() => parent,
        _ => state,
    }
}

fn misplaced(label: &str, span: Span) -> Diagnostic {
    Diagnostic::error(span, format!("`{label}` is about a whole chart"))
        .help("move it to the top of the `statechart`")
}
