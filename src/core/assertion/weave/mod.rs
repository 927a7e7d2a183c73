//! Builds the product of the model and an automaton: a copy of the model with hidden attributes and posts.
//!
//! The copy follows one run of one machine. Which one is up to further picks of each operation, so the
//! search and the prover range over all. What the copy cannot follow sets `lost`, and then nothing is known.

mod edges;
mod patterns;
mod waiting;

use indexmap::IndexSet;

use super::{Runner, plain_value};
use crate::interpret::Call;
use crate::model::assertion::{Assertion, Automaton, Place, PlaceKind, Source};
use crate::model::{
    Attribute, AttributeId, Domain, Expr, ExprKind, Fixed, Kind, Model, Operation, OperationId,
    Parameter, Pick, PickKind, Post, Primitive, Rewriter, Role, SYSTEM, SYSTEM_CLASS, Slot, Value,
    build,
};
use crate::source::Span;
use patterns::Tally;

/// A step may come to so many places where the automaton has several edges to take.
const CHOICES: usize = 8;

pub struct Woven {
    pub model: Model,
    /// Conditions on the state.
    pub has_failed: Expr,
    pub is_triggered: Expr,
    pub is_lost: Expr,
    /// There is none if a deadline ends every wait.
    pub waits_without_deadline: Option<Expr>,
    /// Why a proof about the copy says nothing about the assertion.
    pub doubt: Option<&'static str>,
    /// By operation: how many inputs it had.
    inputs: Vec<usize>,
    key: Vec<Parameter>,
}

#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    Verdict,
    /// The copy also has a goal for each pattern of validation.
    Goals(&'a Assertion),
}

struct Weaver<'a> {
    model: Model,
    automaton: &'a Automaton,
    span: Span,
    place: AttributeId,
    variables: Vec<AttributeId>,
    timers: Vec<AttributeId>,
    key: Vec<AttributeId>,
    started: AttributeId,
    triggered: AttributeId,
    lost: AttributeId,
    /// How many choices the step has made.
    chosen: AttributeId,
    tally: Option<Tally>,
    step: OperationScope,
    doubt: Option<&'static str>,
}

/// What is counted while one operation is woven.
#[derive(Default)]
struct OperationScope {
    next_slot: usize,
    /// It holds the picks for the choices.
    choices: usize,
    choice_count: usize,
    most_options: usize,
    loops: usize,
    passed: Option<Slot>,
    is_watched: bool,
}

impl Woven {
    /// The automaton does not fail at its start.
    pub fn new(model: &Model, automaton: &Automaton, span: Span, purpose: Purpose<'_>) -> Self {
        let start = Runner::new(model, automaton);
        let starts = Vec::from_iter(start.runs().cloned());
        let mut weaver = Weaver::new(model, automaton, span, &start);
        if let Purpose::Goals(assertion) = purpose {
            weaver.tally = Some(Tally::new(&mut weaver, assertion));
        }
        for id in model.operation_ids() {
            let places = Vec::from_iter(starts.iter().map(|run| run.place));
            weaver.model[id] = weaver.operation(id, &model[id], &places);
        }
        let has_failed = weaver.has_failed();
        let waits_without_deadline = weaver.waits_without_deadline();
        let [is_triggered, is_lost] = [weaver.triggered, weaver.lost].map(|flag| weaver.read(flag));
        weaver.model.clock.minds_whole_waits |= automaton.minds_whole_waits;
        weaver.model.fixed = Fixed::of(&weaver.model);
        let inputs = model.operations.iter().map(|each| each.inputs().count()).collect();
        Self {
            model: weaver.model,
            has_failed,
            is_triggered,
            is_lost,
            waits_without_deadline,
            doubt: weaver.doubt,
            inputs,
            key: automaton.key.clone(),
        }
    }

    /// The same calls, for the model itself.
    pub fn plain(&self, calls: &[Call]) -> Vec<Call> {
        let plain = |call: &Call| Call {
            arguments: call.arguments[..self.inputs[call.operation.0]].to_vec(),
            ..*call
        };
        calls.iter().map(plain).collect()
    }

    /// Some of the runs that the model's calls could be. The key's values are taken from the calls.
    pub fn guesses(&self, calls: &[Call]) -> Vec<Vec<Call>> {
        let values = calls
            .iter()
            .flat_map(|call| call.arguments.iter().cloned().chain(call.sender.map(Value::Object)));
        let suits = |value: &Value, input: &Parameter| match (value, &input.domain) {
            (Value::Object(_), Domain::Class(_)) => true,
            (_, domain) => domain.suits(value, &self.model),
        };
        let values = IndexSet::<_>::from_iter(
            values.filter(|value| self.key.first().is_some_and(|input| suits(value, input))),
        );
        let keys = values.into_iter().take(4).map(Some).chain([None]);
        let guesses = keys.flat_map(|key| {
            [0, 1].map(|choice| {
                let whole = |call: &Call| {
                    let further =
                        self.model[call.operation].inputs().skip(call.arguments.len()).enumerate();
                    let further = further.map(|(place, input)| match &key {
                        _ if place >= self.key.len() => Value::integer(choice),
                        Some(key) if suits(key, input) => key.clone(),
                        _ => plain_value(&self.model, &input.domain),
                    });
                    let arguments = call.arguments.iter().cloned().chain(further).collect();
                    Call { arguments, ..*call }
                };
                Vec::from_iter(calls.iter().map(whole))
            })
        });
        IndexSet::<_>::from_iter(guesses).into_iter().collect()
    }
}

fn add_attribute(
    model: &mut Model,
    (name, span): (&str, Span),
    domain: Domain,
    role: Role,
    initial: Value,
) -> AttributeId {
    model.initial.object_mut(SYSTEM).fields.push(initial);
    let name = format!("the assertion's {name}").into();
    model.add_attribute(Attribute { name, span, owner: SYSTEM_CLASS, position: 0, domain, role })
}

impl<'a> Weaver<'a> {
    fn new(plain: &Model, automaton: &'a Automaton, span: Span, start: &Runner<'_>) -> Self {
        let mut model = plain.clone();
        let first = start.runs().next();
        let mut add = |name: &str, domain, role, initial| {
            add_attribute(&mut model, (name, span), domain, role, initial)
        };
        let count = automaton.places.len();
        let optional = |domain: &Domain| Domain::Optional(domain.bare().clone().into());
        // Past the last place, it has no run.
        let place = Value::integer(first.map_or(count, |run| run.place));
        let place = add("place", Domain::Range(0.into(), count.into()), Role::Configuration, place);
        let variables = automaton.variables.iter().enumerate().map(|(index, variable)| {
            let value = first.map_or(Value::Null, |run| run.variables[index].clone());
            let domain = if value == Value::Null {
                optional(&variable.domain)
            } else {
                variable.domain.clone()
            };
            add(&variable.name, domain, Role::Watching, value)
        });
        let variables = variables.collect();
        let timers = (0..automaton.timers).map(|index| {
            let left =
                first.and_then(|run| run.deadlines[index]).map_or(Value::Null, Value::integer);
            let name = if index == 0 { "timer".to_owned() } else { format!("timer {}", index + 1) };
            add(&name, optional(&Domain::Integer), Role::Timer, left)
        });
        let timers = timers.collect();
        let key = automaton.key.iter().map(|part| {
            add(&part.name, part.domain.clone(), Role::Watching, plain_value(plain, &part.domain))
        });
        let key = key.collect();
        let mut flag =
            |name, holds| add(name, Domain::Boolean, Role::Written, Value::Boolean(holds));
        let started = flag("start", false);
        let triggered = flag("trigger", !start.is_vacuous());
        let lost = flag("loss of track", false);
        let chosen = add("choices", Domain::Integer, Role::Scratch, Value::integer(0));
        let doubt = automaton
            .reads_ahead
            .then_some("its pattern reads the state in the argument of a message");
        Self {
            model,
            automaton,
            span,
            place,
            variables,
            timers,
            key,
            started,
            triggered,
            lost,
            chosen,
            tally: None,
            step: OperationScope::default(),
            doubt,
        }
    }

    fn operation(&mut self, id: OperationId, plain: &Operation, starts: &[usize]) -> Operation {
        let free =
            plain.picks.iter().map(|pick| pick.slot.0 + 1).fold(plain.free_slot().0, usize::max);
        self.step =
            OperationScope { next_slot: free + 1, choices: free, ..OperationScope::default() };
        let mut operation = plain.clone();
        let span = self.span;
        let sender = if plain.actor.is_some() {
            Expr::new(span, ExprKind::Sender)
        } else {
            self.constant(Value::Null)
        };
        let values = Vec::from_iter(
            (0..plain.parameters.len()).map(|slot| build::local(Slot(slot), span)).chain([sender]),
        );
        let result = if plain.result.is_some() {
            Expr::new(span, ExprKind::Result)
        } else {
            self.constant(Value::Null)
        };
        let parts = vec![
            self.event(Source::Operation(id), &values),
            self.post(&plain.post),
            self.event(Source::End(id), &[result]),
        ];
        let mut post = Post::Sequence(parts);
        // A refusal changes nothing, so one that is watched becomes a step of its own.
        if let Some(pre) = operation.pre.take_if(|_| self.automaton.watches(Source::Refusal(id))) {
            let mut posts = Vec::new();
            let none = [self.constant(Value::Null)];
            let holds = self.held(pre.condition, &mut posts);
            let refusal = Post::Sequence(vec![
                self.event(Source::Refusal(id), &values),
                self.event(Source::End(id), &none),
            ]);
            posts.extend([
                build::require(holds.clone().defined(), pre.undefined, None),
                Post::If(holds, post.into(), refusal.into()),
            ]);
            post = Post::Sequence(posts);
            operation.result = None;
        }
        if !self.step.is_watched {
            return plain.clone();
        }
        let start = self.start(&mut operation, starts);
        let options = Domain::Range(0.into(), self.step.most_options.saturating_sub(1).into());
        let choices = (0..self.step.choice_count.min(CHOICES)).map(|_| {
            self.pick(&mut operation, Parameter { name: "choice".into(), domain: options.clone() })
        });
        let choices = build::apply(Primitive::Collection(Kind::Sequence), choices.collect(), span);
        let end = [self.store(self.chosen, self.number(0)), self.distances()];
        operation.post = Post::Sequence(
            [Post::Let(Slot(free), choices), start, post].into_iter().chain(end).collect(),
        );
        Operation { is_query: false, ..operation }
    }

    /// The first step that is watched picks the key, and one of the places to start in.
    fn start(&mut self, operation: &mut Operation, starts: &[usize]) -> Post {
        let mut posts = Vec::new();
        for (parameter, attribute) in self.automaton.key.iter().zip(self.key.clone()) {
            let value = self.pick(operation, parameter.clone());
            posts.push(self.store(attribute, value));
        }
        if starts.len() > 1 {
            let options = starts
                .iter()
                .map(|place| (self.truth(true), self.store(self.place, self.number(*place))));
            posts.push(self.one_of(options.collect(), Post::NOTHING));
        }
        if posts.is_empty() {
            return Post::NOTHING;
        }
        posts.push(self.store(self.started, self.truth(true)));
        build::when(self.read(self.started).negated(), Post::Sequence(posts))
    }

    fn pick(&mut self, operation: &mut Operation, input: Parameter) -> Expr {
        let slot = self.slot();
        let span = self.span;
        operation.picks.push(Pick { input, kind: PickKind::Value, slot, span });
        build::local(slot, span)
    }

    /// A system may send these in another order than the model does.
    fn doubt_order_in(&mut self, body: &Post) {
        let automaton = self.automaton;
        let mut sources = IndexSet::new();
        body.walk(&mut |part| {
            if let Post::Send(send) = part {
                sources.insert(Source::Message(send.message));
            }
        });
        let forms =
            Vec::from_iter(automaton.forms().filter(|(_, form)| sources.contains(&form.source)));
        let is_told_apart = match forms[..] {
            [] => false,
            [(letter, form)] => {
                letter >= automaton.flags && !form.source.parameters(&self.model).is_empty()
            }
            _ => true,
        };
        if is_told_apart {
            self.doubt = Some(
                "it watches messages whose order may be free, as those of a `forAll` or of several objects",
            );
        }
    }

    fn slot(&mut self) -> Slot {
        self.step.next_slot += 1;
        Slot(self.step.next_slot - 1)
    }

    fn held(&mut self, value: Expr, posts: &mut Vec<Post>) -> Expr {
        if matches!(value.kind, ExprKind::Constant(_) | ExprKind::Local(_)) {
            return value;
        }
        let slot = self.slot();
        posts.push(Post::Let(slot, value));
        build::local(slot, self.span)
    }

    fn read(&self, attribute: AttributeId) -> Expr {
        Expr::new(self.span, ExprKind::Named(SYSTEM)).read(attribute)
    }

    fn store(&self, attribute: AttributeId, value: Expr) -> Post {
        build::store(Expr::new(self.span, ExprKind::Named(SYSTEM)), attribute, value)
    }

    fn lose_track(&self) -> Post {
        self.store(self.lost, self.truth(true))
    }

    fn is_at(&self, place: usize) -> Expr {
        self.read(self.place).equals(self.number(place))
    }

    fn has_failed(&self) -> Expr {
        self.is_at_any(|place| place.kind == PlaceKind::Error)
    }

    fn is_at_any(&self, is_wanted: impl Fn(&Place) -> bool) -> Expr {
        let places = self.automaton.places.iter().enumerate();
        let wanted = places.filter(|(_, place)| is_wanted(place));
        build::any(wanted.map(|(index, _)| self.is_at(index))).unwrap_or(self.truth(false))
    }

    fn constant(&self, value: Value) -> Expr {
        build::constant(value, self.span)
    }

    fn number(&self, number: usize) -> Expr {
        self.constant(Value::integer(number))
    }

    fn truth(&self, holds: bool) -> Expr {
        self.constant(Value::Boolean(holds))
    }
}

impl Rewriter for Weaver<'_> {
    fn expression(&mut self, expr: &Expr) -> Expr {
        expr.clone()
    }

    fn post(&mut self, post: &Post) -> Post {
        let sequel = match post {
            Post::Send(send) => {
                let receiver = send.receiver.clone().unwrap_or(self.constant(Value::Null));
                let values = [&send.arguments[..], &[receiver]].concat();
                self.event(Source::Message(send.message), &values)
            }
            Post::Let(slot, _) if Some(*slot) == self.step.passed => {
                self.passing(build::local(*slot, self.span))
            }
            Post::Repeat(_) | Post::ForAll { .. } => {
                match post {
                    Post::Repeat(repeat) => self.step.passed = repeat.passed.or(self.step.passed),
                    _ => self.doubt_order_in(post),
                }
                self.step.loops += 1;
                let woven = post.with_parts(self);
                self.step.loops -= 1;
                return woven;
            }
            _ => return post.with_parts(self),
        };
        Post::Sequence(vec![post.clone(), sequel])
    }
}
