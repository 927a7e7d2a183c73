//! What the pytest templates are given: the steps of a suite, and a driver's skeleton, as Python.

mod backend;
mod expression;
mod race;
mod skeleton;
mod text;

use serde::Serialize;
use serde_json::json;
use tera::Value;

use super::code::{ROUND, has_open_steps, hole, patterns, progression};
use super::context::LoopCode;
use super::repetition::Repetition;

use super::rust::comment;
pub use backend::{Pytest, Walk};
use expression::render;
use mbtgen_suite::counter::Counter;
use mbtgen_suite::format::{self, Allowed, Answer, Fields, Json, Signatures, Suite, Type};
use mbtgen_suite::loops::Loop;
use mbtgen_suite::open::{Binder, Break, Definition, Key, Open, Sort};
use skeleton::Skeleton;
pub use text::string_literal;
use text::{data, fitted, formatted, integer_literal, is_identifier, repeated, spread};

const LINE_WIDTH: usize = 100;

#[derive(Serialize)]
pub struct Bindings<'a> {
    pub driver: Skeleton,
    pub has_open_steps: bool,
    pub has_races: bool,
    /// What the tests need of the suite when they run.
    head: String,
    /// The source and the parts of each regular expression.
    patterns: Vec<[String; 2]>,
    #[serde(skip)]
    signatures: &'a Signatures,
}

#[derive(Serialize)]
pub struct StepCode {
    subdomain: Vec<String>,
    statements: Vec<String>,
}

impl<'a> Bindings<'a> {
    pub fn new(suite: &'a Suite) -> Self {
        let (head, signatures) = (&suite.head, &suite.head.signatures);
        let operation = |each: &format::Operation| match signatures.handles.is_empty() {
            true => json!({"result": each.result}),
            false => json!({"parameters": each.parameters, "result": each.result}),
        };
        let results = Fields::from_iter(
            signatures.operations.iter().map(|(name, each)| (name.clone(), operation(each))),
        );
        let mut needed = json!({
            "signatures": {
                "operations": results,
                "messages": signatures.messages,
                "enums": signatures.enums,
            },
            "initial": head.initial,
            "oracle": {
                "tolerance": head.oracle.tolerance,
                "order": head.oracle.order,
                "ignore": head.oracle.ignore,
            },
            "lines": head.lines,
        });
        if !signatures.refusals.is_empty() {
            needed["signatures"]["refusals"] = json!(signatures.refusals);
        }
        if !signatures.handles.is_empty() {
            needed["signatures"]["handles"] = json!(signatures.handles);
        }
        Self {
            driver: Skeleton::new(head),
            has_open_steps: has_open_steps(suite),
            has_races: suite
                .tests
                .iter()
                .flat_map(|test| &test.race)
                .any(|race| !race.orders.is_empty()),
            head: data(&needed, 3, 0),
            patterns: patterns(suite, string_literal, expression::pattern),
            signatures,
        }
    }

    pub fn step(&self, step: &format::Step) -> StepCode {
        self.indented_step(step, 4)
    }

    pub fn loop_code(&self, found: &Loop) -> LoopCode {
        let variable = if found.counts { ROUND } else { "_" };
        let body = found.body.iter().map(|step| self.indented_step(step, 8));
        LoopCode {
            header: format!("for {variable} in range({})", found.rounds),
            body: body.map(|code| Value::from_serializable(&code)).collect(),
        }
    }

    fn indented_step(&self, step: &format::Step, indent: usize) -> StepCode {
        let statements = match &step.open {
            Some(open) => self.statements(step, open),
            None => {
                let only = Allowed { condition: None, expect: &step.expect, order: &step.order };
                let parts = [self.call(step), self.reply(step, &only), string_literal(&step.line)];
                vec![fitted("system.step(", &parts, ")", indent, LINE_WIDTH)]
            }
        };
        let releases = step.released.iter().map(|(class, numbers)| {
            format!("system.release({}, {numbers:?})", string_literal(class))
        });
        StepCode {
            subdomain: step.subdomain.iter().map(|each| comment(each)).collect(),
            statements: releases.chain(statements).collect(),
        }
    }

    fn call(&self, step: &format::Step) -> String {
        let arguments = keywords(&self.signatures.operations[&step.op].parameters, &step.args);
        let sender = step.from.as_ref().map(|sender| format!(".by({})", string_literal(sender)));
        format!("call({}{arguments}){}", string_literal(&step.op), sender.unwrap_or_default())
    }

    fn reply(&self, step: &format::Step, answer: &Allowed) -> String {
        let Answer::Accepted { messages, result } = answer.expect else {
            let reasons = answer.expect.reasons().into_iter().map(|reason| {
                let arguments = keywords(&self.signatures.refusals[&reason.name], &reason.args);
                format!(".because({}{arguments})", string_literal(&reason.name))
            });
            return format!("REFUSED{}", String::from_iter(reasons));
        };
        let ty = self.signatures.operations[&step.op].result.as_ref();
        let result = ty.map(|ty| literal(ty, result.as_ref().unwrap_or_default()));
        let mut code = format!("Reply({})", result.unwrap_or_default());
        for message in messages {
            let arguments = keywords(&self.signatures.messages[&message.name], &message.args);
            let name = string_literal(&message.name);
            code += &match &message.to {
                Some(actor) => format!(".send({}, {name}{arguments})", string_literal(actor)),
                None => format!(".emit({name}{arguments})"),
            };
        }
        code.extend(
            answer.order.runs.iter().map(|[start, end]| format!(".any_order({start}, {end})")),
        );
        for [start, middle, end] in &answer.order.cuts {
            code += &format!(".kept_order({start}, {middle}, {end})");
        }
        code
    }

    fn statements(&self, step: &format::Step, open: &Open) -> Vec<String> {
        let define = |each: &Definition| format!("{} = {}", each.name, render(&each.value).text);
        let mut lines: Vec<_> = open.before.iter().map(define).collect();
        lines.extend(open.needs.iter().map(|it| format!("system.needs({})", render(it).text)));
        let call = self.call(step);
        let line = string_literal(&step.line);
        lines.push(format!("seen = system.perform({call}, {line})"));
        lines.extend(open.bind.iter().map(bind).chain(open.after.iter().map(define)));
        if let Some(outline) = &open.outline {
            lines.push(format!("system.require_outline(seen, {})", data(&json!(outline), 0, 0)));
        }
        // A report quotes a condition from its line, so an answer is never broken.
        let answers = step.allowed().map(|answer| {
            let when = answer.condition.map(|it| format!(", when={}", render(it).text));
            format!("Allowed({}{})", self.reply(step, &answer), when.unwrap_or_default())
        });
        let partial = open.partial.then(|| "partial=True".to_owned());
        let parts: Vec<_> = ["seen".to_owned()].into_iter().chain(answers).chain(partial).collect();
        let case = open.case.as_ref().map(|case| format!("{case} = ")).unwrap_or_default();
        let start = format!("{case}system.allow(");
        lines.push(match open.or.is_empty() {
            true => fitted(&start, &parts, ")", 4, LINE_WIDTH),
            false => spread(&start, &parts, ")", 4),
        });
        lines.extend(open.watch.iter().map(define));
        for Break { assertion, condition, line } in &open.breaks {
            let [assertion, line] = [&**assertion, line].map(string_literal);
            lines.push(format!("system.breaks({assertion}, {line}, {})", render(condition).text));
        }
        lines.extend(open.within.iter().map(|it| format!("system.within({})", render(it).text)));
        lines
    }
}

fn bind(binder: &Binder) -> String {
    let sort = match binder.sort {
        Sort::Boolean => "bool",
        Sort::Integer => "int",
        Sort::Real => "float",
        Sort::String => "str",
    };
    let path = binder.path.iter().map(|key| match key {
        Key::Place(place) => format!(", {place}"),
        Key::Field(name) => format!(", {}", string_literal(name)),
    });
    let name = &binder.name;
    let path = path.collect::<String>();
    let Some(which) = &binder.message else { return format!("{name} = seen.result({sort}{path})") };
    let to = which.to.as_ref().map(|to| format!(", to={}", string_literal(to))).unwrap_or_default();
    format!("{name} = seen.sent({sort}, {}, {}{path}{to})", string_literal(&which.name), which.nth)
}

/// Keyword arguments, each after a comma.
fn keywords(types: &Fields<Type>, values: &Fields<Json>) -> String {
    let keyword = |(name, ty): (&mbtgen_core::model::Name, _)| match literal(ty, &values[name]) {
        value if name.is_ascii() && is_identifier(name) => format!(", {name}={value}"),
        value => format!(", **{{{}: {value}}}", string_literal(name)),
    };
    types.iter().map(keyword).collect()
}

fn record(fields: &Fields<Type>, value: &Json) -> String {
    let fields = fields
        .iter()
        .map(|(name, ty)| format!("{}: {}", string_literal(name), literal(ty, &value[&**name])));
    format!("{{{}}}", fields.collect::<Vec<_>>().join(", "))
}

fn literal(ty: &Type, value: &Json) -> String {
    let list = |item: &dyn Fn(&Json) -> String| {
        let items: Vec<_> = value.as_array().into_iter().flatten().map(item).collect();
        format!("[{}]", items.join(", "))
    };
    match ty {
        _ if value.is_null() => "None".to_owned(),
        Type::Optional { of } => literal(of, value),
        Type::Sequence { of } | Type::OrderedSet { of } | Type::Set { of } | Type::Bag { of } => {
            list(&|item| literal(of, item))
        }
        Type::Map { key, value } => {
            list(&|pair| format!("({}, {})", literal(key, &pair[0]), literal(value, &pair[1])))
        }
        Type::Tuple { fields, .. } => record(fields, value),
        Type::Variants { .. }
            if let Some((name, fields, payload)) = ty.variant(value)
                && !fields.is_empty() =>
        {
            format!("{{{}: {}}}", string_literal(name), record(fields, payload))
        }
        _ if let Some(expr) = hole(value) => render(&expr).text,
        Type::String if let Some(counter) = Counter::in_place_of(value) => {
            formatted(counter.prefix, &progression(&counter, ROUND), counter.suffix)
        }
        _ if let Some(counter) = Counter::in_place_of(value) => progression(&counter, ROUND),
        Type::String if let Some(repetition) = value.as_str().and_then(Repetition::of) => {
            repeated(repetition)
        }
        Type::Integer | Type::Range { .. }
            if let Some(Ok(long)) = value.as_str().map(str::parse) =>
        {
            integer_literal(&long)
        }
        Type::Boolean
        | Type::Integer
        | Type::Range { .. }
        | Type::Real
        | Type::String
        | Type::Enum { .. }
        | Type::Variants { .. }
        | Type::Handle { .. } => data(value, 0, 0),
    }
}
