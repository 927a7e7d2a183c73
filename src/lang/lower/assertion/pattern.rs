//! Compiles a pattern to an automaton that fails where the steps so far are a sequence of the pattern.
//!
//! A step is an operation or a refusal, then its messages, and then its end. Between steps, a place is
//! what is left of the pattern. A query or a refusal may stand anywhere, since it changes nothing.

use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use crate::check::{Checker, StateRead};
use mbtgen_core::alternatives::first_letters;
use mbtgen_core::diagnostic::{Diagnostic, grouped};
use mbtgen_core::limits;
use mbtgen_core::model::assertion::{
    Act, Automaton, Cause, Edge, EventForm, Letter, Place, PlaceKind, Source,
};
use mbtgen_core::model::hypothesis::{
    self, Argument, Block, Event, Expected, Formula, Messages, Observation, Pattern, VariableId,
};
use mbtgen_core::model::{DefId, Expr, ExprKind, OperationId, Parameter, Slot, Time, build};

const MATCHED: usize = 0;
const DEAD: usize = 1;

type Bound = BTreeSet<VariableId>;
type Compiled<T> = Result<T, Box<Diagnostic>>;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Stage {
    rest: Arc<Pattern>,
    bound: Bound,
    /// Inside a step: what it has yet to show, and whether the place before it is triggered.
    awaited: Option<(Messages, Argument, bool)>,
}

struct Compiler<'a, 's> {
    checker: &'a mut Checker<'s>,
    block: &'a Block,
    automaton: Automaton,
    /// Each is a place, after the first two.
    stages: IndexSet<Stage>,
    letters: IndexSet<Vec<Source>>,
    defs: IndexMap<Formula, DefId>,
}

pub fn automaton_of_pattern(checker: &mut Checker, block: &Block) -> Compiled<Automaton> {
    if checker.has_errors() {
        return Ok(Automaton::default());
    }
    let variables = block
        .variables
        .iter()
        .map(|variable| Parameter { name: variable.name.clone(), domain: variable.domain.clone() });
    let place = |name: &str, kind| Place {
        name: name.into(),
        kind,
        is_triggered: false,
        edges: Vec::new(),
    };
    let places = vec![
        place("the end of the pattern", PlaceKind::Error),
        place("no match", PlaceKind::Final),
    ];
    let elapse = checker.model.clock.elapse;
    let automaton = Automaton {
        variables: variables.collect(),
        places,
        follows_steps: true,
        minds_whole_waits: elapse.is_some_and(|id| minds_whole_waits(&block.pattern, id)),
        ..Automaton::default()
    };
    let compiler = Compiler {
        checker,
        block,
        automaton,
        stages: IndexSet::new(),
        letters: IndexSet::new(),
        defs: IndexMap::new(),
    };
    compiler.run()
}

impl Compiler<'_, '_> {
    fn run(mut self) -> Compiled<Automaton> {
        self.automaton.starts = self.arrivals(Cause::Start, &self.block.pattern, &Bound::new())?;
        let starts = self.stages.len();
        while let Some(stage) = self.stages.get_index(self.automaton.places.len() - 2).cloned() {
            let here = self.automaton.places.len();
            let is_triggered =
                stage.awaited.as_ref().map_or(here >= starts + 2, |awaited| awaited.2);
            let mut edges = match &stage.awaited {
                None => self.between_steps(&stage, here, is_triggered)?,
                Some(awaited) => self.inside_step(&stage, awaited, here)?,
            };
            edges.sort_by_key(|edge| edge.rank);
            let name = format!("place {here} of the pattern").into();
            self.automaton.places.push(Place { name, kind: PlaceKind::Plain, is_triggered, edges });
            if here > limits::EXPANSIONS {
                let message = format!(
                    "this pattern goes past the limit of {} places",
                    grouped(limits::EXPANSIONS)
                );
                return Err(self.error(message, "interleave less, or repeat fewer times"));
            }
        }
        let form = |source| EventForm { source, test: None, key: Vec::new() };
        let letters = self
            .letters
            .into_iter()
            .map(|all| Letter { forms: all.into_iter().map(form).collect() });
        Ok(Automaton { letters: letters.collect(), ..self.automaton })
    }

    fn error(&self, message: impl Into<String>, help: &str) -> Box<Diagnostic> {
        Diagnostic::error(self.block.span, message).help(help).into()
    }

    fn place(&mut self, stage: Stage) -> usize {
        self.stages.insert_full(stage).0 + 2
    }

    fn on(&mut self, sources: impl IntoIterator<Item = Source>) -> Cause {
        Cause::Letter(self.letters.insert_full(sources.into_iter().collect()).0)
    }

    /// Where the pattern may stand, with the guards that it has to pass on the way there.
    fn arrivals(
        &mut self,
        cause: Cause,
        pattern: &Arc<Pattern>,
        bound: &Bound,
    ) -> Compiled<Vec<Edge>> {
        let mut ways = vec![(vec![pattern.clone()], None::<Expr>)];
        let mut edges = Vec::new();
        while let Some((way, guard)) = ways.pop() {
            let rest = way[way.len() - 1].clone();
            let mut goes_on = false;
            for (letter, next) in first_letters(&rest, 0) {
                match letter {
                    hypothesis::Letter::Event(_) => goes_on = true,
                    hypothesis::Letter::Guard(_) if way.contains(&next) => {}
                    hypothesis::Letter::Guard(formula) => {
                        let holds = self.formula(&formula, &self.known(bound))?.surely();
                        ways.push((
                            [&way[..], &[next]].concat(),
                            build::all(guard.clone().into_iter().chain([holds])),
                        ));
                    }
                    hypothesis::Letter::Both(_) | hypothesis::Letter::Not(_) => {
                        let message =
                            "`and` and `not` are about several runs, and this is about one";
                        let help = "write an assertion for each branch, and `refused` for `not`";
                        return Err(self.error(message, help));
                    }
                }
            }
            let stage = Stage { rest: rest.clone(), bound: bound.clone(), awaited: None };
            if rest.may_end() || goes_on {
                let target = if rest.may_end() { MATCHED } else { self.place(stage) };
                edges.push(Edge { guard, ..edge(cause, target) });
            }
            if edges.len() + ways.len() > limits::EXPANSIONS {
                let message = "this pattern has too many guards in a row";
                return Err(self.error(message, "join them with `and`"));
            }
        }
        Ok(edges)
    }

    fn between_steps(
        &mut self,
        stage: &Stage,
        here: usize,
        is_triggered: bool,
    ) -> Compiled<Vec<Edge>> {
        let mut edges = Vec::new();
        let mut optional = IndexSet::new();
        for (letter, rest) in first_letters(&stage.rest, 0) {
            let hypothesis::Letter::Event(event) = letter else { continue };
            let Event { operation, arguments, sender, observation, .. } = &*event;
            let (source, messages, result) = match observation.clone() {
                Observation::Refused(reason) => {
                    if reason.is_some() {
                        let help = "write `refused` alone; a `tests` block can name the reason";
                        self.checker.error(
                            event.span.0,
                            "an assertion or a scenario sees a refusal, but not its reason",
                            help,
                        );
                    }
                    (Source::Refusal(*operation), Messages::Any, Argument::Free)
                }
                Observation::Accepted { messages, result } => {
                    (Source::Operation(*operation), messages, result)
                }
            };
            let changes_nothing = self.checker.model[*operation].is_query
                || matches!(observation, Observation::Refused(_));
            if changes_nothing {
                optional.insert(source);
            }
            let cause = self.on([source]);
            let mut bound = stage.bound.clone();
            let matching = self.matching(cause, arguments.iter().chain([sender]), &mut bound)?;
            let target =
                self.place(Stage { rest, bound, awaited: Some((messages, result, is_triggered)) });
            edges.push(Edge { target, ..matching });
        }
        edges.extend(optional.into_iter().map(|source| edge(self.on([source]), here)));
        let model = &self.checker.model;
        let commands = Vec::from_iter(model.operation_ids().filter(|id| !model[*id].is_query));
        edges.push(Edge {
            rank: 1,
            ..edge(self.on(commands.into_iter().map(Source::Operation)), DEAD)
        });
        Ok(edges)
    }

    fn inside_step(
        &mut self,
        stage: &Stage,
        (messages, result, is_triggered): &(Messages, Argument, bool),
        here: usize,
    ) -> Compiled<Vec<Edge>> {
        let end = self.on(self.checker.model.operation_ids().map(Source::End));
        let mut edges = vec![Edge { rank: 1, ..edge(end, DEAD) }];
        let mut bound = stage.bound.clone();
        if let Messages::Exactly(_) = messages {
            let all = self.checker.model.message_ids().map(Source::Message);
            edges.push(Edge { rank: 1, ..edge(self.on(all), DEAD) });
        }
        let next = match messages {
            Messages::Among(next) => Some((next, Messages::Any)),
            Messages::Exactly(all) => {
                all.split_first().map(|(next, later)| (next, Messages::Exactly(later.to_vec())))
            }
            Messages::Any => None,
        };
        if let Some((Expected { message, arguments }, later)) = next {
            let cause = self.on([Source::Message(*message)]);
            let reads_state = std::mem::take(&mut self.automaton.reads_state);
            let matching = self.matching(cause, arguments.iter(), &mut bound)?;
            self.automaton.reads_ahead |= self.automaton.reads_state;
            self.automaton.reads_state |= reads_state;
            // A later message of the kind may give the variables other values.
            if later == Messages::Any && bound != stage.bound {
                edges.push(edge(cause, here));
            }
            let awaited = Some((later, result.clone(), *is_triggered));
            edges.push(Edge {
                target: self.place(Stage { rest: stage.rest.clone(), bound, awaited }),
                ..matching
            });
            return Ok(edges);
        }
        let before = bound.clone();
        let span = self.block.span;
        let Edge { guard: fits, acts, .. } =
            self.matching(end, [result].into_iter(), &mut bound)?;
        let value = build::local(Slot(self.automaton.first_value()), span);
        for arrival in self.arrivals(end, &stage.rest, &bound)? {
            // A guard comes before the acts, so a variable that the result gives is not set yet.
            let guard = arrival.guard.map(|guard| {
                bound
                    .difference(&before)
                    .fold(guard, |guard, id| read_as(&guard, Slot(id.0), &value))
            });
            edges.push(Edge {
                guard: build::all(fits.clone().into_iter().chain(guard)),
                acts: acts.clone(),
                ..edge(end, arrival.target)
            });
        }
        Ok(edges)
    }

    /// The edge has no target yet.
    fn matching<'e>(
        &mut self,
        cause: Cause,
        arguments: impl Iterator<Item = &'e Argument>,
        bound: &mut Bound,
    ) -> Compiled<Edge> {
        let span = self.block.span;
        let mut known = self.known(bound);
        let mut tests = Vec::new();
        let mut sets = Vec::new();
        let mut places = Vec::from_iter(arguments.zip(self.automaton.first_value()..));
        places.sort_by_key(|(argument, _)| matches!(argument, Argument::Formula(_)));
        for (argument, slot) in places {
            let value = build::local(Slot(slot), span);
            let wanted = match argument {
                Argument::Free => continue,
                Argument::Variable(id) if bound.insert(*id) => {
                    known.insert(*id, value.clone());
                    sets.push((id.0, value));
                    continue;
                }
                Argument::Variable(id) => known[id].clone(),
                Argument::Value(fixed) => build::constant(fixed.clone(), span),
                Argument::Formula(formula) => self.formula(formula, &known)?,
            };
            tests.push(value.equals(wanted).surely());
        }
        let acts = Vec::from_iter((!sets.is_empty()).then_some(Act::Set(sets)));
        Ok(Edge { guard: build::all(tests), acts, ..edge(cause, DEAD) })
    }

    fn known(&self, bound: &Bound) -> IndexMap<VariableId, Expr> {
        bound.iter().map(|id| (*id, build::local(Slot(id.0), self.block.span))).collect()
    }

    fn formula(&mut self, formula: &Formula, known: &IndexMap<VariableId, Expr>) -> Compiled<Expr> {
        let code = &*formula.code.0;
        let arguments = formula.variables.iter().map(|id| {
            known.get(id).cloned().ok_or_else(|| {
                let message = format!(
                    "this reads `{}` before any event has given it a value",
                    self.block.variables[id.0].name
                );
                Box::new(
                    Diagnostic::error(code.span, message).help("use it first as a whole argument"),
                )
            })
        });
        let arguments = arguments.collect::<Result<Vec<_>, _>>()?;
        self.automaton.reads_state |= self.checker.state_read(code) != StateRead::Nowhere;
        let def = *self.defs.entry(formula.clone()).or_insert_with(|| {
            let def = self.checker.add_def(&self.block.name, code.clone());
            self.checker.model[def].arity = arguments.len();
            def
        });
        Ok(Expr::new(code.span, ExprKind::Call(def, arguments, Time::Implied)))
    }
}

/// A wait can be cut into several only where a `*` or a `+` takes any wait at all.
fn minds_whole_waits(pattern: &Pattern, elapse: OperationId) -> bool {
    let minds = |part: &Arc<Pattern>| minds_whole_waits(part, elapse);
    match pattern {
        Pattern::Letter(hypothesis::Letter::Event(event)) => event.operation == elapse,
        Pattern::Empty | Pattern::Letter(_) => false,
        Pattern::Either(parts) => parts.iter().any(minds),
        Pattern::Sequence(a, b) | Pattern::Interleave(a, b) => minds(a) || minds(b),
        Pattern::Repeat(body, 0 | 1, None) => {
            options(body).into_iter().any(|option| !is_free(option) && minds(option))
        }
        Pattern::Repeat(body, ..) | Pattern::Scope(_, body) => minds(body),
    }
}

fn options(pattern: &Arc<Pattern>) -> Vec<&Arc<Pattern>> {
    match &**pattern {
        Pattern::Either(all) => all.iter().flat_map(options).collect(),
        _ => vec![pattern],
    }
}

fn is_free(pattern: &Pattern) -> bool {
    let free = Observation::Accepted { messages: Messages::Any, result: Argument::Free };
    matches!(pattern, Pattern::Letter(hypothesis::Letter::Event(event))
        if event.observation == free && event.arguments.iter().all(|argument| *argument == Argument::Free))
}

fn edge(cause: Cause, target: usize) -> Edge {
    Edge { cause, rank: 0, guard: None, acts: Vec::new(), target }
}

fn read_as(expr: &Expr, slot: Slot, value: &Expr) -> Expr {
    match expr.kind {
        ExprKind::Local(read) if read == slot => value.clone(),
        _ => expr.with_parts(&mut |part| read_as(part, slot, value)),
    }
}
