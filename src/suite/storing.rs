//! Puts selected tests, and what a driver must know of the model, into the stored form.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::format::Released;
use super::format::{
    self, Answer, Environment, Fields, Head, Initial, Json, Signatures, Suite, Type, Undecided,
};
use super::handles;
use super::{Opened, Step, Test, describe_decisions, json, names};
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::interpret;
use mbtgen_core::interpret::{Response, Sent};
use mbtgen_core::model::hypothesis::Oracle as Rules;
use mbtgen_core::model::{
    Decomposition, Domain, Handles, Kind, Meaning, MessageId, MessageOrder, Model, Name, Object,
    ObjectId, Operation, Parameter, Role, SYSTEM, State, Value,
};
use mbtgen_core::source::{Sources, Span};

/// So much of a long line of the spec is kept.
const LINE_BYTES: usize = 200;

pub fn build(
    model: &Model,
    sources: &Sources,
    tests: Vec<Test>,
    undecided: Vec<Undecided>,
    (environment, rules): (Environment, &Rules),
) -> Result<Suite, Box<Diagnostic>> {
    let mut shared = FxHashMap::<*const Step, Arc<format::Step>>::default();
    let mut lines = BTreeMap::new();
    let mut stored_tests = Vec::with_capacity(tests.len());
    // The steps stay alive to the end, so that no address is used twice.
    for (test, name) in tests.iter().zip(names::settle(&tests)) {
        let mut steps = Vec::with_capacity(test.steps.len());
        let mut releases = Releases::new(model);
        for (index, step) in test.steps.iter().enumerate() {
            let address = Arc::as_ptr(step);
            let opened = test.opened.get(index).and_then(Option::as_ref);
            let release = releases.next(step);
            let is_plain = opened.is_none() && release.is_nothing();
            if is_plain && let Some(known) = shared.get(&address) {
                steps.push(known.clone());
                continue;
            }
            let span = step.source(model);
            let stored = stored_step(model, rules, step, opened, line_name(sources, span));
            let stored =
                Arc::new(stored.map(|stored| release.added_to(stored)).map_err(|why| {
                    Diagnostic::error(span, format!("the test `{name}` cannot be stored: {why}"))
                })?);
            if is_plain {
                shared.insert(address, stored.clone());
            }
            lines.insert((span.file, sources.line(span)), span);
            steps.push(stored);
        }
        let race = test
            .race
            .as_ref()
            .map(|race| race.with_orders(model, rules, &test.calls()))
            .transpose();
        let race = race.map_err(|why| {
            Diagnostic::unplaced(format!("the test `{name}` cannot be stored: {why}"))
        })?;
        for (client, list) in (1..).zip(race.iter().flat_map(|race| race.lists())) {
            for step in &mut steps[list] {
                Arc::make_mut(step).subdomain.insert(0, format!("client {client} of the race"));
            }
        }
        stored_tests.push(format::Test {
            name,
            set: test.set.clone(),
            valid: test.valid,
            formula: test.formula.clone(),
            unchecked: Vec::new(),
            race,
            steps,
        });
    }
    let mut signatures = signatures(model);
    if let Some(elapse) = model.clock.elapse.filter(|_| rules.is_clock_real) {
        signatures.operations[elapse.0].unsent = Some(format::Unsent::Sleep);
    }
    let has_races = tests.iter().any(|test| test.race.is_some());
    let head = Head {
        format: if has_races { format::SECOND_FORMAT } else { signatures.format() }.into(),
        system: model.system_name().clone(),
        environment,
        signatures,
        initial: initial(model).map_err(|why| {
            Diagnostic::unplaced(format!("the initial state cannot be stored: {why}"))
        })?,
        oracle: stored_rules(model, rules),
        lines: lines
            .into_values()
            .map(|span| (line_name(sources, span), line_text(sources, span)))
            .collect(),
        goals: Vec::new(),
        undecided,
    };
    Ok(Suite { head, tests: stored_tests })
}

pub fn answer(model: &Model, operation: &Operation, response: &Response) -> Result<Answer, String> {
    let message = |sent: &Sent| {
        let message = &model[sent.message];
        let args = arguments(model, &message.parameters, &sent.arguments)?;
        Ok(format::Message {
            name: message.name.clone(),
            to: actor_name(model, sent.receiver),
            args,
        })
    };
    let output = match response {
        Response::Accepted(output) => output,
        Response::Refused(reasons) => {
            return reasons
                .iter()
                .map(message)
                .collect::<Result<Vec<_>, String>>()
                .map(Answer::refused);
        }
        Response::Unassumed => return Ok(Answer::refused([])),
    };
    let result = output.result.as_ref().zip(operation.result.as_ref());
    let result = result.map(|(value, domain)| json::write(model, value, domain));
    Ok(Answer::Accepted {
        messages: output.messages.iter().map(message).collect::<Result<_, String>>()?,
        result: result.transpose()?,
    })
}

pub fn initial(model: &Model) -> Result<Initial, String> {
    let field = |name: &Name, value, domain| {
        Ok((
            name.clone(),
            json::write(model, value, domain).map_err(|why| format!("in `{name}`, {why}"))?,
        ))
    };
    let constants =
        model.constants.iter().map(|(name, (domain, value))| field(name, value, domain));
    let mut initial = Initial {
        constants: constants.collect::<Result<_, String>>()?,
        system: Fields::new(),
        objects: Fields::new(),
    };
    for (id, Object { class, fields, .. }) in model.initial.objects() {
        let attributes = model[*class]
            .attributes
            .iter()
            .zip(fields)
            .filter(|(id, _)| {
                !matches!(
                    model[**id].role,
                    Role::Handle | Role::Started | Role::Scratch | Role::Queue
                )
            })
            .filter(|(id, _)| model.live.start.iter().all(|start| !start.chosen.contains(id)))
            .map(|(id, value)| field(&model[*id].name, value, &model[*id].domain));
        let attributes = attributes.collect::<Result<_, String>>()?;
        if id == SYSTEM {
            initial.system = attributes;
        } else {
            initial.objects.insert(
                model.object_names[id.0].clone(),
                format::Object { class: model[*class].name.clone(), attributes },
            );
        }
    }
    Ok(initial)
}

/// For a test that is run and not kept.
pub fn stored_steps(
    model: &Model,
    sources: &Sources,
    rules: &Rules,
    (steps, opened): (&[Arc<Step>], &[Option<Opened>]),
) -> Result<Vec<Arc<format::Step>>, String> {
    let mut releases = Releases::new(model);
    let stored = steps.iter().enumerate().map(|(index, step)| {
        let opened = opened.get(index).and_then(Option::as_ref);
        let line = line_name(sources, step.source(model));
        Ok(releases.next(step).added_to(stored_step(model, rules, step, opened, line)?).into())
    });
    stored.collect()
}

/// Follows a test, to say in each step which handles the system may use again.
struct Releases<'a> {
    model: &'a Model,
    /// There is none if no handle is ever released.
    state: Option<State>,
    so_far: Released,
    has_picked: bool,
    /// Other picks may have deleted other objects than the plan does.
    is_doubtful: bool,
}

#[derive(Default)]
struct Release {
    numbers: Released,
    /// A handle that differs may be no fault.
    is_partial: bool,
}

impl<'a> Releases<'a> {
    fn new(model: &'a Model) -> Self {
        let state =
            (!model.handles.is_empty() && !model.deleted.is_empty()).then(|| model.initial.clone());
        Self { model, state, so_far: Released::new(), has_picked: false, is_doubtful: false }
    }

    fn next(&mut self, step: &Step) -> Release {
        let (model, operation) = (self.model, &self.model[step.call.operation]);
        let Some(state) = &mut self.state else { return Release::default() };
        if let Ok(taken) = interpret::step(model, state, &step.call, Decomposition::None) {
            *state = taken.state;
        }
        let mut numbers = handles::released(model, state, Some((&step.call, &step.response)));
        for (class, numbers) in &mut numbers {
            let earlier = self.so_far.entry(class.clone()).or_default();
            numbers.retain(|number| !earlier.contains(number));
            earlier.extend(&*numbers);
        }
        numbers.retain(|_, numbers| !numbers.is_empty());
        let is_partial = self.is_doubtful && handles::may_show_handles(model, operation);
        self.has_picked |= !operation.picks.is_empty();
        self.is_doubtful |= self.has_picked && handles::may_delete_by_picks(model, operation);
        Release { numbers, is_partial }
    }
}

impl Release {
    fn is_nothing(&self) -> bool {
        self.numbers.is_empty() && !self.is_partial
    }

    fn added_to(self, mut step: format::Step) -> format::Step {
        if self.is_partial {
            step.open.get_or_insert_default().partial = true;
        }
        format::Step { released: self.numbers, ..step }
    }
}

fn stored_rules(model: &Model, rules: &Rules) -> format::Oracle {
    format::Oracle {
        timeout_ms: rules.timeout_ms,
        late: if rules.fails_when_late { format::Late::Fail } else { format::Late::Inconclusive },
        tolerance: rules.tolerance,
        order: if rules.keeps_order { format::Order::Kept } else { format::Order::Any },
        any_reason: rules.takes_any_reason,
        ignore: rules.ignored.iter().map(|id| model[*id].name.clone()).collect(),
        live: model.acts_alone(rules).then_some(format::Live {
            real_clock: rules.is_clock_real,
            slack_ms: rules.slack_ms,
            delivery_ms: rules.delivery_ms,
            longest_ms: rules.longest_ms,
        }),
    }
}

pub(crate) fn stored_step(
    model: &Model,
    rules: &Rules,
    step: &Step,
    opened: Option<&Opened>,
    line: String,
) -> Result<format::Step, String> {
    let operation = &model[step.call.operation];
    let (expect, order) = match (opened.and_then(|opened| opened.expect.clone()), &step.response) {
        (Some(expect), _) => expect,
        (None, Response::Accepted(output)) => {
            let output = output.observable(rules);
            let order = output.order.clone();
            (answer(model, operation, &Response::Accepted(output))?, order)
        }
        (None, refusal) => (answer(model, operation, refusal)?, MessageOrder::default()),
    };
    let args = arguments(model, &operation.parameters, &step.call.arguments)?;
    let picks = operation.inputs().zip(&step.call.arguments).skip(args.len());
    let picks = picks.map(|(pick, value)| json::write(model, value, &pick.domain));
    let picks: Vec<_> = picks.collect::<Result<_, _>>()?;
    Ok(format::Step {
        op: operation.name.clone(),
        from: actor_name(model, step.call.sender),
        plan: (opened.is_some() || !picks.is_empty())
            .then(|| format::Plan { args: args.clone(), picks }),
        args: opened.and_then(|opened| opened.args.clone()).unwrap_or(args),
        expect,
        order,
        open: opened.map(|opened| opened.open.clone().into()),
        released: Released::new(),
        subdomain: describe_decisions(model, &step.decision_path),
        line,
    })
}

pub fn arguments(
    model: &Model,
    parameters: &[Parameter],
    values: &[Value],
) -> Result<Fields<Json>, String> {
    parameters
        .iter()
        .zip(values)
        .map(|(parameter, value)| {
            Ok((parameter.name.clone(), json::write(model, value, &parameter.domain)?))
        })
        .collect()
}

fn actor_name(model: &Model, actor: Option<ObjectId>) -> Option<Name> {
    model.object_names.get(actor?.0).cloned()
}

pub fn line_name(sources: &Sources, span: Span) -> String {
    format!("{}:{}", sources.file(span.file).stable_name, sources.line(span))
}

pub fn line_text(sources: &Sources, span: Span) -> String {
    let text = sources.text(sources.lines_around(Span { end: span.start, ..span })).trim();
    if text.len() <= LINE_BYTES {
        text.to_owned()
    } else {
        format!("{}…", &text[..text.floor_char_boundary(LINE_BYTES)])
    }
}

pub fn signatures(model: &Model) -> Signatures {
    let types = |parameters: &[Parameter]| {
        parameters
            .iter()
            .map(|each| (each.name.clone(), stored_type(model, &each.domain)))
            .collect()
    };
    let operations = model.operation_ids().map(|id| {
        let (operation, internal) = (&model[id], model.internal(id));
        let unsent = internal
            .map(|_| format::Unsent::Internal)
            .or(model.is_start(id).then_some(format::Unsent::Start));
        let stored = format::Operation {
            unsent,
            within_ms: internal.and_then(|internal| internal.within_ms),
            parameters: types(&operation.parameters),
            result: operation.result.as_ref().map(|domain| stored_type(model, domain)),
            from: operation.actor.map(|class| model[class].name.clone()),
            query: operation.is_query,
            consumes: handles::consumed(model, operation),
            apart: handles::apart(operation),
            description: operation.documentation.description.clone(),
            use_cases: operation.documentation.use_cases.clone(),
            requirements: operation.documentation.requirements.clone(),
        };
        (operation.name.clone(), stored)
    });
    let literals = |range: &std::ops::Range<usize>| {
        model.literals[range.clone()].iter().map(|literal| literal.name.clone()).collect()
    };
    let declared = |id: MessageId| (model[id].name.clone(), types(&model[id].parameters));
    let of_class = |Handles { class, .. }: &Handles| {
        let named =
            model.initial.instances(model, *class).map(|id| model.object_names[id.0].clone());
        let stored = format::Handles {
            named: named.collect(),
            always_new: handles::is_always_new(model, *class),
        };
        (model[*class].name.clone(), stored)
    };
    let actors = model.initial.objects().filter(|(_, object)| model[object.class].is_actor);
    Signatures {
        operations: operations.collect(),
        messages: model.message_ids().map(declared).collect(),
        refusals: model.reason_ids().map(declared).collect(),
        handles: model.handles.iter().map(of_class).collect(),
        enums: model
            .enums
            .iter()
            .filter(|each| {
                model.literals[each.literals.clone()]
                    .iter()
                    .all(|literal| literal.fields.is_empty())
            })
            .map(|each| (each.name.clone(), literals(&each.literals)))
            .collect(),
        actors: actors
            .map(|(id, object)| {
                (model.object_names[id.0].clone(), model[object.class].name.clone())
            })
            .collect(),
        constants: model
            .constants
            .iter()
            .map(|(name, (domain, _))| (name.clone(), stored_type(model, domain)))
            .collect(),
    }
}

fn stored_type(model: &Model, domain: &Domain) -> Type {
    let inner = |domain: &Domain| Box::new(stored_type(model, domain));
    match domain {
        Domain::Boolean => Type::Boolean,
        Domain::Integer => Type::Integer,
        Domain::Range(low, high) => {
            Type::Range { min: json::integer(low), max: json::integer(high), machine: None }
        }
        Domain::Real => Type::Real,
        // An object is written as its name.
        Domain::String | Domain::Class(_) | Domain::Unknown => Type::String,
        Domain::Enum(id) => Type::Enum { name: model[*id].name.clone() },
        Domain::Optional(of) if of.is_optional() => stored_type(model, of),
        Domain::Optional(of) => Type::Optional { of: inner(of) },
        Domain::Collection(Kind::Sequence, of) => Type::Sequence { of: inner(of) },
        Domain::Collection(Kind::OrderedSet, of) => Type::OrderedSet { of: inner(of) },
        Domain::Collection(Kind::Set, of) => Type::Set { of: inner(of) },
        Domain::Collection(Kind::Bag, of) => Type::Bag { of: inner(of) },
        Domain::Collection(Kind::Map, entry) => {
            Type::Map { key: inner(entry.parts()[0]), value: inner(entry.parts()[1]) }
        }
        Domain::Tuple(_) if let Some(variants) = domain.variants() => {
            let variant = |literal| {
                let fields = variants.fields_of(model, literal).iter();
                (
                    model[literal].name.clone(),
                    fields.map(|(name, field)| (name.clone(), stored_type(model, field))).collect(),
                )
            };
            Type::Variants {
                name: model[variants.id].name.clone(),
                variants: variants.literals(model).map(variant).collect(),
            }
        }
        Domain::Named(named) if let Meaning::Handle(handle) = named.meaning => Type::Handle {
            class: model[model.lineage(handle.class).last().unwrap_or(handle.class)].name.clone(),
        },
        Domain::Tuple(fields) => Type::Tuple {
            name: None,
            fields: fields
                .iter()
                .map(|(name, field)| (name.clone(), stored_type(model, field)))
                .collect(),
        },
        Domain::Named(named) => match stored_type(model, &named.base) {
            Type::Tuple { name: None, fields } => {
                Type::Tuple { name: Some(named.name.clone()), fields }
            }
            Type::Range { min, max, .. } if named.meaning == Meaning::Machine => {
                Type::Range { min, max, machine: Some(named.name.clone()) }
            }
            other => other,
        },
    }
}
