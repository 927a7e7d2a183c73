//! Flattens an assertion chart: each leaf is a place, with the transitions of the states around it.

use super::code::Names;
use super::{Given, Setting, Sort, automaton_items, sort_of};
use crate::check::frame::Variable;
use crate::check::types::Type;
use crate::check::{Checker, Table, enter, names};
use crate::syntax::ast::{self, AutomatonItem, StateItem, StateKind};
use mbtgen_core::diagnostic::{Diagnostic, grouped};
use mbtgen_core::limits;
use mbtgen_core::model::assertion::{
    Act, Automaton, Cause, Edge, EventForm, Letter, Place, PlaceKind, Source,
};
use mbtgen_core::model::{Domain, Expr, ExprKind, Kind, Name, Parameter, Slot, Value, build};
use mbtgen_core::source::Span;

struct Node<'a> {
    name: &'a ast::Ident,
    kind: StateKind,
    items: &'a [StateItem],
    parent: Option<usize>,
    /// The child that it starts in.
    initial: Option<usize>,
    entry: Vec<Act>,
    exit: Vec<Act>,
    arrows: Vec<Arrow>,
}

#[derive(Clone)]
struct Arrow {
    cause: Cause,
    guard: Option<Expr>,
    post: Option<Act>,
    target: Option<usize>,
}

#[derive(Default)]
struct Chart<'a> {
    nodes: Vec<Node<'a>>,
    states: Table<usize>,
    /// The letters of each parameter that has any, and whether it is a sequence.
    events: Vec<(Name, Vec<usize>, bool)>,
    names: Names,
    automaton: Automaton,
}

impl Checker<'_> {
    pub(super) fn automaton_of_chart(
        &mut self,
        written: &ast::AssertionChart,
        given: &[Given],
        setting: Setting,
    ) -> Automaton {
        let mut chart = Chart::default();
        let failures = self.diagnostics.failures;
        self.add_node(&mut chart, None, (&written.name, StateKind::State), &written.items);
        self.bind_parameters(&mut chart, written, given, setting);
        for id in 0..chart.nodes.len() {
            for item in chart.nodes[id].items {
                self.add_item(&mut chart, id, item);
            }
        }
        if !chart.nodes.iter().any(|node| node.kind == StateKind::Error)
            && self.diagnostics.failures == failures
        {
            let message =
                format!("`{}` has no error state, so nothing could fail it", written.name.text);
            self.report(
                Diagnostic::error(written.name.span, message).help("add one: `error Broken`"),
            );
        }
        let trigger = self.chart_trigger(&mut chart, written);
        if self.diagnostics.failures == failures && !chart.flatten(trigger) {
            let message = format!(
                "this chart goes past the limit of {} transitions from its leaves",
                grouped(limits::EXPANSIONS)
            );
            self.report(
                Diagnostic::error(written.name.span, message)
                    .help("split it into several assertions"),
            );
        }
        chart.automaton
    }

    fn add_node<'a>(
        &mut self,
        chart: &mut Chart<'a>,
        parent: Option<usize>,
        (name, kind): (&'a ast::Ident, StateKind),
        items: &'a [StateItem],
    ) {
        let (id, (initial, entry, exit, arrows)) = (chart.nodes.len(), Default::default());
        chart.nodes.push(Node { name, kind, items, parent, initial, entry, exit, arrows });
        if let Some(parent) = parent {
            chart.nodes[parent].initial.get_or_insert(id);
            enter(&mut chart.states, name, id).unwrap_or_else(|error| self.report(*error));
        }
        match kind {
            StateKind::Region | StateKind::History { .. } => {
                self.lacks(name.span, "regions and no history")
            }
            StateKind::Error | StateKind::Final if !items.is_empty() => {
                let error = Diagnostic::error(
                    name.span,
                    "a run ends in this state, so it has nothing inside",
                );
                self.report(error.help("remove the braces, or declare it with `state`"));
            }
            _ => {}
        }
        for item in items {
            if let StateItem::State(inner) = item {
                self.add_node(chart, Some(id), (&inner.name, inner.kind), &inner.items);
            }
        }
    }

    fn lacks(&mut self, span: Span, what: &str) {
        let help = "it has nested states, `on`, `after`, `entry`, `exit` and `initial`; several assertions run side by side";
        self.report(
            Diagnostic::error(span, format!("an assertion chart has no {what}")).help(help),
        );
    }

    fn bind_parameters(
        &mut self,
        chart: &mut Chart<'_>,
        written: &ast::AssertionChart,
        given: &[Given],
        setting: Setting,
    ) {
        let variables = Vec::from_iter(automaton_items(written).filter_map(|item| match item {
            AutomatonItem::Variable(binding) => Some(binding.clone()),
            _ => None,
        }));
        self.require_distinct(
            written.parameters.iter().chain(&variables).map(|binding| &binding.name),
        );
        let names = &mut chart.names;
        let mut letters = Vec::<&[ast::EventForm]>::new();
        names.variables = variables
            .iter()
            .map(|variable| Parameter {
                name: variable.name.text.clone(),
                domain: variable
                    .annotation
                    .as_ref()
                    .map_or(Domain::Unknown, |ty| self.value_domain(ty)),
            })
            .collect();
        let declare = |names: &mut Names, name: &Name, domain: &Domain| {
            names.scope.push(Variable::implied(name.clone(), Slot(names.slots), Type::of(domain)));
            names.slots += 1;
            Slot(names.slots - 1)
        };
        names
            .variables
            .clone()
            .iter()
            .for_each(|variable| _ = declare(names, &variable.name, &variable.domain));
        for sort in [Sort::Event, Sort::Events, Sort::Value] {
            for (parameter, given) in written
                .parameters
                .iter()
                .zip(given)
                .filter(|(parameter, _)| sort_of(parameter) == sort)
            {
                let name = &parameter.name.text;
                let (domain, value) = match given {
                    Given::Value(domain, value) => (domain.clone(), value.clone()),
                    Given::Events(row) => {
                        let own = Vec::from_iter(letters.len()..letters.len() + row.len());
                        chart.events.push((name.clone(), own, sort == Sort::Events));
                        letters.extend(row.iter().map(Vec::as_slice));
                        let places =
                            Value::of_distinct(Kind::Sequence, (1..=row.len()).map(Value::integer));
                        match sort {
                            Sort::Event => (Domain::Boolean, None),
                            _ => (
                                Domain::Collection(Kind::Sequence, Domain::Integer.into()),
                                Some(places),
                            ),
                        }
                    }
                };
                let slot = declare(names, name, &domain);
                names.constants.extend(value.map(|value| (slot, value)));
            }
            if sort == Sort::Event {
                chart.automaton.flags = letters.len();
                let operations =
                    self.model.operations.iter().map(|operation| operation.parameters.len());
                let messages = self.model.messages.iter().map(|message| message.parameters.len());
                names.slots += operations.chain(messages).max().unwrap_or(0).max(1) + 1;
            }
        }
        chart.automaton.variables = names.variables.clone();
        self.letters(&letters, &mut chart.automaton, setting);
        for variable in variables {
            let target = ast::Expr::of_name(variable.name.clone());
            let span = variable.name.span;
            let Some(value) = variable.value else {
                let error = Diagnostic::error(
                    span,
                    format!("`{}` has no value to start with", variable.name.text),
                );
                self.report(error.help("give it one: `var count : Integer = 0`"));
                continue;
            };
            let kind =
                ast::ExprKind::Binary(ast::BinaryOperator::Equal, target.into(), value.into());
            chart.nodes[0].entry.push(self.setting(&ast::Expr { kind, span }, &chart.names));
        }
    }

    fn add_item(&mut self, chart: &mut Chart<'_>, id: usize, item: &StateItem) {
        match item {
            StateItem::State(_) | StateItem::Requirements(_) => {}
            StateItem::Unreadable => self.diagnostics.failures += 1,
            StateItem::Invariant(condition) => self.lacks(condition.span, "invariants"),
            StateItem::Unhandled(word) => {
                self.lacks(word.span, "`unhandled`: it ignores such events")
            }
            StateItem::Semantics(word) => self.lacks(word.span, "`semantics`"),
            StateItem::Automaton(_) if id == 0 => {}
            StateItem::Automaton(_) => {
                let message = "`phrase`, `trigger`, `var` and `example` are about a whole chart";
                self.report(
                    Diagnostic::error(chart.nodes[id].name.span, message)
                        .help("move them out of this state"),
                );
            }
            StateItem::Entry(post) => {
                let entry = &mut chart.nodes[id].entry;
                let timers = entry.iter().position(|act| matches!(act, Act::Start(..)));
                entry.insert(timers.unwrap_or(entry.len()), self.setting(post, &chart.names));
            }
            StateItem::Exit(post) => chart.nodes[id].exit.push(self.setting(post, &chart.names)),
            StateItem::Initial(targets) => match self.target(chart, targets) {
                Some(child) if chart.nodes[child].parent == Some(id) => {
                    chart.nodes[id].initial = Some(child)
                }
                Some(_) => {
                    let error =
                        Diagnostic::error(targets[0].span, "this is not a state directly inside");
                    self.report(error.help("name one of the substates"));
                }
                None => {}
            },
            StateItem::Transition(transition) => self.add_arrows(chart, id, transition),
        }
    }

    fn target(&mut self, chart: &Chart<'_>, targets: &[ast::Ident]) -> Option<usize> {
        let name = targets.first()?;
        targets.iter().skip(1).for_each(|other| self.lacks(other.span, "regions"));
        let found = chart.states.get(&name.text).map(|(id, _)| *id);
        if found.is_none() {
            let error = Diagnostic::error(
                name.span,
                format!("`{}` has no state `{}`", chart.nodes[0].name.text, name.text),
            )
            .help(format!("declare it: `state {}`", name.text))
            .suggest(&name.text, names(&chart.states));
            self.report_unknown(name, error);
        }
        found
    }

    fn add_arrows(&mut self, chart: &mut Chart<'_>, id: usize, written: &ast::Transition) {
        let mut names = chart.names.clone();
        let span = written.span;
        if written.is_local {
            self.lacks(span, "`local` transitions");
        }
        let causes = match &written.trigger {
            ast::Trigger::Always => return self.lacks(span, "`always`"),
            ast::Trigger::Step => return self.lacks(span, "`step`"),
            ast::Trigger::Send(..) | ast::Trigger::Receive(..) => {
                return self.lacks(span, "channels");
            }
            ast::Trigger::After(delay) => {
                let delay = self.watching(delay, &Type::Integer, &names);
                let timer = chart.automaton.timers;
                let is_absent = matches!(delay.kind, ExprKind::Constant(Value::Null));
                if !is_absent {
                    chart.automaton.timers += 1;
                    chart.nodes[id].entry.push(Act::Start(timer, delay));
                    chart.nodes[id].exit.insert(0, Act::Stop(timer));
                }
                Vec::from_iter((!is_absent).then_some((Cause::Timer(timer), None)))
            }
            ast::Trigger::On(name, arguments) => Vec::from_iter(
                self.letter_named(chart, name, arguments.as_deref(), &mut names)
                    .map(|letter| (Cause::Letter(letter), None)),
            ),
            ast::Trigger::At(name, place) => {
                let Some((_, letters, true)) =
                    chart.events.iter().find(|(event, ..)| *event == name.text)
                else {
                    let error = Diagnostic::error(
                        name.span,
                        format!("`{}` is no parameter of the type `Events`", name.text),
                    );
                    return self.report(error.help("remove the `->at(…)`"));
                };
                let place = self.watching(place, &Type::Integer, &names);
                let each = letters.iter().zip(1..).filter_map(|(letter, number)| {
                    let number = Value::integer(number);
                    let test = match &place.kind {
                        ExprKind::Constant(known) => (*known == number).then_some(None)?,
                        _ => Some(place.clone().equals(build::constant(number, span))),
                    };
                    Some((Cause::Letter(*letter), test))
                });
                each.collect()
            }
        };
        let guard =
            written.guard.as_ref().map(|guard| self.watching(guard, &Type::Boolean, &names));
        let post = written.post.as_ref().map(|post| self.setting(post, &names));
        let target = self.target(chart, &written.targets);
        let guard = match guard.as_ref().map(|guard| &guard.kind) {
            Some(ExprKind::Constant(Value::Boolean(false))) => return,
            Some(ExprKind::Constant(Value::Boolean(true))) => None,
            _ => guard,
        };
        chart.nodes[id].arrows.extend(causes.into_iter().map(|(cause, test)| Arrow {
            cause,
            guard: build::all(test.into_iter().chain(guard.clone())),
            post: post.clone(),
            target,
        }));
    }

    /// A parameter, or else an event of the spec, whose arguments are added to the names.
    fn letter_named(
        &mut self,
        chart: &mut Chart<'_>,
        name: &ast::Ident,
        arguments: Option<&[ast::Ident]>,
        names: &mut Names,
    ) -> Option<usize> {
        let text = &name.text;
        let automaton = &mut chart.automaton;
        let error = match chart.events.iter().find(|(event, ..)| *event == *text) {
            Some((_, letters, false)) if arguments.is_none() => return letters.first().copied(),
            Some((.., false)) => Diagnostic::error(
                name.span,
                format!("`{text}` may be any event, so its arguments have no names"),
            )
            .help("compare arguments where the chart is used, as in `request(id)`"),
            Some(_) => Diagnostic::error(name.span, format!("`{text}` is a sequence of events"))
                .help(format!("write `on {text}->at(1)`")),
            None => {
                let source = self.source_named(name, automaton, Setting::Spec);
                let parameters = source.map(|source| source.parameters(self.model).to_vec());
                let own =
                    Vec::from_iter(parameters.iter().flatten().map(|parameter| &*parameter.name));
                let arguments = arguments.unwrap_or_default();
                if source.is_none()
                    || !arguments.is_empty() && !self.require_arity(name, &own, arguments.len())
                {
                    self.diagnostics
                        .skipped_names
                        .extend(arguments.iter().map(|argument| argument.text.clone()));
                }
                let typed = arguments
                    .iter()
                    .zip(parameters.iter().flatten())
                    .zip(automaton.first_value()..);
                names.scope.extend(typed.map(|((name, own), slot)| {
                    Variable::written(name, Slot(slot), Type::of(&own.domain))
                }));
                return Some(letter_of(automaton, source?));
            }
        };
        self.report(error);
        None
    }

    /// Gives the state that is the trigger, if one is.
    fn chart_trigger(
        &mut self,
        chart: &mut Chart<'_>,
        written: &ast::AssertionChart,
    ) -> Option<usize> {
        let mut all = automaton_items(written).filter_map(|item| {
            if let AutomatonItem::Trigger(name) = item { Some(name) } else { None }
        });
        let name = all.next()?;
        if let Some(second) = all.next() {
            self.report(
                Diagnostic::error(second.span, "a chart has one `trigger`").help("keep one"),
            );
        }
        let state = chart.states.get(&name.text).map(|(id, _)| *id);
        if state.is_none() {
            chart.automaton.trigger = self.letter_named(chart, name, None, &mut Names::default());
        }
        state
    }
}

/// The letter that has just this event, whatever its values.
fn letter_of(automaton: &mut Automaton, source: Source) -> usize {
    let is_it = |letter: &Letter| matches!(&letter.forms[..], [only] if only.source == source && only.test.is_none() && only.key.is_empty());
    automaton.letters.iter().position(is_it).unwrap_or_else(|| {
        automaton
            .letters
            .push(Letter { forms: vec![EventForm { source, test: None, key: Vec::new() }] });
        automaton.letters.len() - 1
    })
}

impl Chart<'_> {
    fn around(&self, id: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(id), |id| self.nodes[*id].parent)
    }

    /// The leaf that entering the state leads to, and what is done on the way from inside `outer`.
    fn entering(&self, state: usize, outer: Option<usize>) -> (usize, Vec<Act>) {
        let leaf = std::iter::successors(Some(state), |id| self.nodes[*id].initial)
            .last()
            .unwrap_or(state);
        let way = Vec::from_iter(self.around(leaf).take_while(|node| Some(*node) != outer));
        (leaf, way.iter().rev().flat_map(|node| self.nodes[*node].entry.clone()).collect())
    }

    /// Says whether it is within the limit.
    fn flatten(&mut self, trigger: Option<usize>) -> bool {
        let leaves =
            Vec::from_iter((0..self.nodes.len()).filter(|id| self.nodes[*id].initial.is_none()));
        let place_of = |leaf: usize| leaves.binary_search(&leaf).expect("a run rests in a leaf");
        let (first, acts) = self.entering(0, None);
        let has_pending = self.nodes.iter().any(|node| node.kind == StateKind::Pending);
        let mut places = Vec::new();
        let mut count = 0;
        for leaf in leaves.iter().copied() {
            let is_pending =
                self.around(leaf).any(|node| self.nodes[node].kind == StateKind::Pending);
            let kind = match self.nodes[leaf].kind {
                StateKind::Error => PlaceKind::Error,
                StateKind::Final => PlaceKind::Final,
                _ if is_pending => PlaceKind::Pending,
                _ => PlaceKind::Plain,
            };
            let is_triggered = match trigger {
                Some(state) => self.around(leaf).any(|node| node == state),
                None if self.automaton.trigger.is_some() => false,
                None if has_pending => kind == PlaceKind::Pending,
                None => leaf != first && kind != PlaceKind::Error,
            };
            let sources =
                self.around(leaf).filter(|_| matches!(kind, PlaceKind::Plain | PlaceKind::Pending));
            let edges = sources.enumerate().flat_map(|(rank, source)| {
                let edge = |arrow: &Arrow| {
                    let (target, acts) = self.following(leaf, source, arrow);
                    Edge {
                        cause: arrow.cause,
                        rank,
                        guard: arrow.guard.clone(),
                        acts,
                        target: place_of(target),
                    }
                };
                Vec::from_iter(self.nodes[source].arrows.iter().map(edge))
            });
            let edges = Vec::from_iter(edges);
            count += edges.len();
            if count > limits::EXPANSIONS {
                return false;
            }
            places.push(Place {
                name: self.nodes[leaf].name.text.clone(),
                kind,
                is_triggered,
                edges,
            });
        }
        self.automaton.places = places;
        self.automaton.starts =
            vec![Edge { cause: Cause::Start, rank: 0, guard: None, acts, target: place_of(first) }];
        true
    }

    fn following(&self, leaf: usize, source: usize, arrow: &Arrow) -> (usize, Vec<Act>) {
        let Some(target) = arrow.target else { return (leaf, Vec::from_iter(arrow.post.clone())) };
        let holds_target = |outer: &usize| self.around(target).skip(1).any(|node| node == *outer);
        let domain = self.around(source).skip(1).find(holds_target).unwrap_or(0);
        let exits = self
            .around(leaf)
            .take_while(|node| *node != domain)
            .flat_map(|node| self.nodes[node].exit.clone());
        let (leaf, entries) = self.entering(target, Some(domain));
        (leaf, exits.chain(arrow.post.clone()).chain(entries).collect())
    }
}
