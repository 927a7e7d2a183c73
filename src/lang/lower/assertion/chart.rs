//! Flattens an assertion chart: each leaf is a place, with the transitions of the states around it.

use super::code::{Names, check_post, check_value};
use super::events::{add_letters, source_named};
use super::{Given, Setting, Sort, automaton_items, sort_of};
use crate::check::frame::Variable;
use crate::check::types::Type;
use crate::check::{Checker, Table, enter};
use crate::lower::statechart::state_among;
use crate::syntax::ast::{self, AutomatonItem, StateItem, StateKind};
use mbtgen_core::diagnostic::{Diagnostic, grouped};
use mbtgen_core::limits;
use mbtgen_core::model::assertion::{
    Act, Automaton, Cause, Edge, EventForm, Letter, Place, PlaceKind, Source,
};
use mbtgen_core::model::{Domain, Expr, ExprKind, Kind, Name, Slot, Value, build};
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

struct Flattener<'a, 's> {
    checker: &'a mut Checker<'s>,
    nodes: Vec<Node<'a>>,
    states: Table<usize>,
    /// The letters of each parameter that has any, and whether it is a sequence.
    events: Vec<(Name, Vec<usize>, bool)>,
    names: Names,
    automaton: Automaton,
}

pub fn automaton_of_chart(
    checker: &mut Checker,
    written: &ast::AssertionChart,
    given: &[Given],
    setting: Setting,
) -> Automaton {
    let mut chart = Flattener {
        checker,
        nodes: Vec::new(),
        states: Table::new(),
        events: Vec::new(),
        names: Names::default(),
        automaton: Automaton::default(),
    };
    let failures = chart.checker.diagnostics.failures;
    chart.add_node(None, (&written.name, StateKind::State), &written.items);
    chart.bind_parameters(written, given, setting);
    for id in 0..chart.nodes.len() {
        for item in chart.nodes[id].items {
            chart.add_item(id, item);
        }
    }
    if !chart.nodes.iter().any(|node| node.kind == StateKind::Error)
        && chart.checker.diagnostics.failures == failures
    {
        let message =
            format!("`{}` has no error state, so nothing could fail it", written.name.text);
        chart.checker.error(written.name.span, message, "add one: `error Broken`");
    }
    let trigger = chart.chart_trigger(written);
    if chart.checker.diagnostics.failures == failures && !chart.flatten(trigger) {
        let limit = grouped(limits::EXPANSIONS);
        let message =
            format!("this chart goes past the limit of {limit} transitions from its leaves");
        chart.checker.error(written.name.span, message, "split it into several assertions");
    }
    chart.automaton
}

impl<'a> Flattener<'a, '_> {
    fn add_node(
        &mut self,
        parent: Option<usize>,
        (name, kind): (&'a ast::Ident, StateKind),
        items: &'a [StateItem],
    ) {
        let id = self.nodes.len();
        self.nodes.push(Node {
            name,
            kind,
            items,
            parent,
            initial: None,
            entry: Vec::new(),
            exit: Vec::new(),
            arrows: Vec::new(),
        });
        if let Some(parent) = parent {
            self.nodes[parent].initial.get_or_insert(id);
            enter(&mut self.states, name, id).unwrap_or_else(|error| self.checker.report(*error));
        }
        match kind {
            StateKind::Region | StateKind::History { .. } => {
                self.lacks(name.span, "regions and no history")
            }
            StateKind::Error | StateKind::Final if !items.is_empty() => {
                let message = "a run ends in this state, so it has nothing inside";
                let help = "remove the braces, or declare it with `state`";
                self.checker.error(name.span, message, help);
            }
            _ => {}
        }
        for item in items {
            if let StateItem::State(inner) = item {
                self.add_node(Some(id), (&inner.name, inner.kind), &inner.items);
            }
        }
    }

    fn lacks(&mut self, span: Span, what: &str) {
        let help = "it has nested states, `on`, `after`, `entry`, `exit` and `initial`; several assertions run side by side";
        self.checker.error(span, format!("an assertion chart has no {what}"), help);
    }

    fn bind_parameters(
        &mut self,
        written: &ast::AssertionChart,
        given: &[Given],
        setting: Setting,
    ) {
        let variables = Vec::from_iter(automaton_items(written).filter_map(|item| match item {
            AutomatonItem::Variable(binding) => Some(binding.clone()),
            _ => None,
        }));
        self.checker.require_distinct(
            written.parameters.iter().chain(&variables).map(|binding| &binding.name),
        );
        let names = &mut self.names;
        let mut letters = Vec::<&[ast::EventForm]>::new();
        names.variables = variables.iter().map(|each| self.checker.value_parameter(each)).collect();
        let declare = |names: &mut Names, name: &Name, domain: &Domain| {
            names.scope.push(Variable::implied(name.clone(), Slot(names.slots), Type::of(domain)));
            names.slots += 1;
            Slot(names.slots - 1)
        };
        for variable in names.variables.clone() {
            declare(names, &variable.name, &variable.domain);
        }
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
                        let numbers = Vec::from_iter(letters.len()..letters.len() + row.len());
                        self.events.push((name.clone(), numbers, sort == Sort::Events));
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
                self.automaton.flags = letters.len();
                let model = &self.checker.model;
                let operations = model.operations.iter().map(|each| each.parameters.len());
                let messages = model.messages.iter().map(|message| message.parameters.len());
                names.slots += operations.chain(messages).max().unwrap_or(0).max(1) + 1;
            }
        }
        self.automaton.variables = names.variables.clone();
        add_letters(self.checker, &letters, &mut self.automaton, setting);
        for variable in variables {
            let target = ast::Expr::of_name(variable.name.clone());
            let span = variable.name.span;
            let Some(value) = variable.value else {
                let message = format!("`{}` has no value to start with", variable.name.text);
                self.checker.error(span, message, "give it one: `var count : Integer = 0`");
                continue;
            };
            let kind =
                ast::ExprKind::Binary(ast::BinaryOperator::Equal, target.into(), value.into());
            let equation = ast::Expr { kind, span };
            self.nodes[0].entry.push(check_post(self.checker, &equation, &self.names));
        }
    }

    fn add_item(&mut self, id: usize, item: &StateItem) {
        match item {
            StateItem::State(_) | StateItem::Requirements(_) => {}
            StateItem::Unreadable => self.checker.diagnostics.failures += 1,
            StateItem::Invariant(condition) => self.lacks(condition.span, "invariants"),
            StateItem::Unhandled(word) => {
                self.lacks(word.span, "`unhandled`: it ignores such events")
            }
            StateItem::Semantics(word) => self.lacks(word.span, "`semantics`"),
            StateItem::Automaton(_) if id == 0 => {}
            StateItem::Automaton(_) => {
                let message = "`phrase`, `trigger`, `var` and `example` are about a whole chart";
                let help = "move them out of this state";
                self.checker.error(self.nodes[id].name.span, message, help);
            }
            StateItem::Entry(post) => {
                let entry = &mut self.nodes[id].entry;
                let timers = entry.iter().position(|act| matches!(act, Act::Start(..)));
                let act = check_post(self.checker, post, &self.names);
                entry.insert(timers.unwrap_or(entry.len()), act);
            }
            StateItem::Exit(post) => {
                self.nodes[id].exit.push(check_post(self.checker, post, &self.names))
            }
            StateItem::Initial(targets) => match self.target(targets) {
                Some(child) if self.nodes[child].parent == Some(id) => {
                    self.nodes[id].initial = Some(child)
                }
                Some(_) => {
                    let message = "this is not a state directly inside";
                    self.checker.error(targets[0].span, message, "name one of the substates");
                }
                None => {}
            },
            StateItem::Transition(transition) => self.add_arrows(id, transition),
        }
    }

    fn target(&mut self, targets: &[ast::Ident]) -> Option<usize> {
        let name = targets.first()?;
        targets.iter().skip(1).for_each(|other| self.lacks(other.span, "regions"));
        state_among(&self.states, &self.nodes[0].name.text, name, self.checker.diagnostics)
    }

    fn add_arrows(&mut self, id: usize, written: &ast::Transition) {
        let mut names = self.names.clone();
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
                let delay = check_value(self.checker, delay, &Type::Integer, &names);
                let timer = self.automaton.timers;
                let is_absent = matches!(delay.kind, ExprKind::Constant(Value::Null));
                if is_absent {
                    Vec::new()
                } else {
                    self.automaton.timers += 1;
                    self.nodes[id].entry.push(Act::Start(timer, delay));
                    self.nodes[id].exit.insert(0, Act::Stop(timer));
                    vec![(Cause::Timer(timer), None)]
                }
            }
            ast::Trigger::On(name, arguments) => Vec::from_iter(
                self.letter_named(name, arguments.as_deref(), &mut names)
                    .map(|letter| (Cause::Letter(letter), None)),
            ),
            ast::Trigger::At(name, place) => {
                let Some((_, letters, true)) =
                    self.events.iter().find(|(event, ..)| *event == name.text)
                else {
                    let message = format!("`{}` is no parameter of the type `Events`", name.text);
                    return self.checker.error(name.span, message, "remove the `->at(…)`");
                };
                let place = check_value(self.checker, place, &Type::Integer, &names);
                let each = letters.iter().zip(1..).filter_map(|(letter, number)| {
                    let number = Value::integer(number);
                    let test = match &place.kind {
                        ExprKind::Constant(known) if *known == number => None,
                        ExprKind::Constant(_) => return None,
                        _ => Some(place.clone().equals(build::constant(number, span))),
                    };
                    Some((Cause::Letter(*letter), test))
                });
                each.collect()
            }
        };
        let guard = written
            .guard
            .as_ref()
            .map(|guard| check_value(self.checker, guard, &Type::Boolean, &names));
        let post = written.post.as_ref().map(|post| check_post(self.checker, post, &names));
        let target = self.target(&written.targets);
        let guard = match guard.as_ref().map(|guard| &guard.kind) {
            Some(ExprKind::Constant(Value::Boolean(false))) => return,
            Some(ExprKind::Constant(Value::Boolean(true))) => None,
            _ => guard,
        };
        self.nodes[id].arrows.extend(causes.into_iter().map(|(cause, test)| Arrow {
            cause,
            guard: build::all(test.into_iter().chain(guard.clone())),
            post: post.clone(),
            target,
        }));
    }

    /// A parameter, or else an event of the spec, whose arguments are added to the names.
    fn letter_named(
        &mut self,
        name: &ast::Ident,
        arguments: Option<&[ast::Ident]>,
        names: &mut Names,
    ) -> Option<usize> {
        let text = &name.text;
        let automaton = &mut self.automaton;
        let error = match self.events.iter().find(|(event, ..)| *event == *text) {
            Some((_, letters, false)) if arguments.is_none() => return letters.first().copied(),
            Some((.., false)) => Diagnostic::error(
                name.span,
                format!("`{text}` may be any event, so its arguments have no names"),
            )
            .help("compare arguments where the chart is used, as in `request(id)`"),
            Some(_) => Diagnostic::error(name.span, format!("`{text}` is a sequence of events"))
                .help(format!("write `on {text}->at(1)`")),
            None => {
                let source = source_named(self.checker, name, automaton, Setting::Spec);
                let parameters = source
                    .map_or(Vec::new(), |event| event.parameters(self.checker.model).to_vec());
                let arguments = arguments.unwrap_or_default();
                if source.is_none()
                    || !arguments.is_empty()
                        && !self.checker.require_arguments(name, &parameters, arguments.len())
                {
                    let skipped = &mut self.checker.diagnostics.skipped_names;
                    skipped.extend(arguments.iter().map(|argument| argument.text.clone()));
                }
                let typed = arguments.iter().zip(&parameters).zip(automaton.first_value()..);
                names.scope.extend(typed.map(|((name, parameter), slot)| {
                    Variable::written(name, Slot(slot), Type::of(&parameter.domain))
                }));
                return Some(letter_of(automaton, source?));
            }
        };
        self.checker.report(error);
        None
    }

    /// Gives the state that is the trigger, if one is.
    fn chart_trigger(&mut self, written: &ast::AssertionChart) -> Option<usize> {
        let mut all = automaton_items(written).filter_map(|item| {
            if let AutomatonItem::Trigger(name) = item { Some(name) } else { None }
        });
        let name = all.next()?;
        if let Some(second) = all.next() {
            self.checker.error(second.span, "a chart has one `trigger`", "keep one");
        }
        let state = self.states.get(&name.text).map(|(id, _)| *id);
        if state.is_none() {
            self.automaton.trigger = self.letter_named(name, None, &mut Names::default());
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

impl Flattener<'_, '_> {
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

    /// Fills in the places of the automaton. Gives false if they have too many edges.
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
            let mut edges = Vec::new();
            if let PlaceKind::Plain | PlaceKind::Pending = kind {
                for (rank, source) in self.around(leaf).enumerate() {
                    for arrow @ &Arrow { cause, .. } in &self.nodes[source].arrows {
                        let (target, acts) = self.following(leaf, source, arrow);
                        let guard = arrow.guard.clone();
                        edges.push(Edge { cause, rank, guard, acts, target: place_of(target) });
                    }
                }
            }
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
