//! The steps of a test as Rust.

use serde::Serialize;

use super::expression::{ANY_SIZE, I64_SIZE, Scope};
use super::text::{LINE_WIDTH, comment, string_literal};
use super::types::{RustType, Width};
use super::{Bindings, NO_REASON, Operation, loops};
use mbtgen_core::model::{MessageOrder, Outline};
use mbtgen_suite::format::{self, Allowed, Answer};
use mbtgen_suite::open::{Binder, Break, Definition, Key, Open, Sort};

/// That of the statements of a test that has open steps.
const MARGIN: usize = 8;

#[derive(Serialize)]
pub struct StepCode<'a> {
    pub call: String,
    pub expected: String,
    /// The reasons that it allows beside the expected one.
    pub other_reasons: Vec<String>,
    /// The statements before it, which say what objects are deleted.
    releases: Vec<String>,
    any_order: &'a [[usize; 2]],
    kept_order: &'a [[usize; 3]],
    subdomain: Vec<String>,
    line: String,
    /// Whether the step needs two lines.
    is_long: bool,
    /// The lines of an open step. Any other has none.
    statements: Vec<String>,
    /// If the call counts along with a loop: the arguments of a `format!` that gives its text.
    pub shown: Option<String>,
}

impl Bindings {
    pub fn step<'a>(&self, step: &'a format::Step, scope: &mut Scope) -> StepCode<'a> {
        let statements = step.open.as_ref().map(|open| self.statements(step, open, scope));
        let (call, expected) = (self.call(step, scope), self.answer(step, &step.expect, scope));
        let line = string_literal(&step.line);
        let is_long = is_long("    step!(test. => , );", [&call, &expected, &line]);
        let other_reasons = step.expect.reasons().into_iter().skip(1);
        let released = step.released.iter().map(|(class, numbers)| (&self.classes[class], numbers));
        let releases = released.filter(|(class, _)| !class.always_new).map(|(class, numbers)| {
            format!("test.driver.objects.{}.release(&{numbers:?});", class.field)
        });
        StepCode {
            call,
            expected,
            other_reasons: other_reasons
                .map(|reason| self.reasons.literal(reason, scope))
                .collect(),
            releases: releases.collect(),
            any_order: &step.order.runs,
            kept_order: &step.order.cuts,
            subdomain: step.subdomain.iter().map(|each| comment(each)).collect(),
            line,
            is_long,
            statements: statements.unwrap_or_default(),
            shown: None,
        }
    }

    /// A step of a loop's body.
    pub fn looped_step<'a>(&self, step: &'a format::Step) -> StepCode<'a> {
        let code = self.step(step, &mut Scope::default());
        let shown = loops::format_arguments(&self.call(step, &Scope::marking_counters()));
        let frame = match shown {
            Some(_) => "        counting_step!(test. => , ,",
            None => "        step!(test. => , );",
        };
        let is_long = is_long(frame, [&code.call, &code.expected, &code.line]);
        StepCode { is_long, shown, ..code }
    }

    fn call(&self, step: &format::Step, scope: &Scope) -> String {
        let parameters = &self.operations[&step.op].parameters;
        let given = parameters.fields.iter();
        let given = given.map(|(name, (_, ty))| ty.borrowed_literal(&step.args[name], scope));
        let arguments: Vec<_> =
            step.from.iter().map(|sender| self.actors.literal(sender)).chain(given).collect();
        format!("{}({})", parameters.name, arguments.join(", "))
    }

    fn answer(&self, step: &format::Step, answer: &Answer, scope: &Scope) -> String {
        let Answer::Accepted { messages, result } = answer else {
            return match answer.reasons().first() {
                Some(reason) => format!("Err({})", self.reasons.literal(reason, scope)),
                None if self.reasons.variants.is_empty() => "Err(Refused)".to_owned(),
                None => format!("Err(Refusal::{NO_REASON})"),
            };
        };
        let start = match &self.operations[&step.op].result {
            Some(ty) => {
                format!("returning({})", ty.literal(result.as_ref().unwrap_or_default(), scope))
            }
            None => "new()".to_owned(),
        };
        let sent: String = messages.iter().map(|message| self.sending(message, scope)).collect();
        format!("Ok(Reply::{start}{sent})")
    }

    fn sending(&self, message: &format::Message, scope: &Scope) -> String {
        let literal = self.messages.literal(message, scope);
        match &message.to {
            Some(actor) => format!(".send({}, {literal})", self.actors.literal(actor)),
            None => format!(".emit({literal})"),
        }
    }

    fn statements(&self, step: &format::Step, open: &Open, scope: &mut Scope) -> Vec<String> {
        let mut lines: Vec<_> = open.before.iter().map(|each| define(each, scope)).collect();
        lines
            .extend(open.needs.iter().map(|it| format!("needs!({});", scope.render(it).code.text)));
        let call = self.call(step, scope);
        let line = string_literal(&step.line);
        lines.push(format!("let seen = call!(test.{call}, {line});"));
        lines.extend(
            open.bind.iter().map(|each| self.bind(&self.operations[&step.op], each, scope)),
        );
        lines.extend(open.after.iter().map(|each| define(each, scope)));
        lines.extend(open.outline.iter().map(|outline| self.outline(outline)));
        let answers: Vec<_> = step.allowed().map(|each| self.allowed(step, &each, scope)).collect();
        let method = if open.partial { "allow_at_least" } else { "allow" };
        let (mut start, mut end) = (format!("test.{method}(&seen, &["), "])?;");
        if let Some(case) = &open.case {
            scope.declare(case, Some(I64_SIZE));
            (start, end) = (format!("define!(test, {case}: i128 = {start}"), "])?);");
        }
        match &answers[..] {
            [only]
                if MARGIN + start.len() + only.len() + end.len() <= LINE_WIDTH
                    && !only.contains('\n') =>
            {
                lines.push(format!("{start}{only}{end}"))
            }
            _ => {
                lines.push(start);
                for answer in answers {
                    lines.extend(format!("{answer},").lines().map(|line| format!("    {line}")));
                }
                lines.push(end.to_owned());
            }
        }
        lines.extend(open.watch.iter().map(|each| define(each, scope)));
        for Break { assertion, condition, line } in &open.breaks {
            let [assertion, line] = [&**assertion, line].map(string_literal);
            let condition = scope.render(condition).code.text;
            lines.push(format!("test.breaks({assertion}, {line}, {condition});"));
        }
        lines.extend(
            open.within.iter().map(|it| format!("within!({});", scope.render(it).code.text)),
        );
        lines
    }

    fn outline(&self, outline: &Outline) -> String {
        let counts = outline.messages.iter().map(|(name, count)| {
            let most = count.most.map(|most| format!("={most}")).unwrap_or_default();
            format!(", {}: {}..{most}", self.messages.variants[name].name, count.least)
        });
        let counts = String::from_iter(counts);
        format!("outline!(test, seen, may refuse: {}{counts});", outline.may_refuse)
    }

    fn allowed(&self, step: &format::Step, answer: &Allowed, scope: &Scope) -> String {
        let mut parts = vec![self.answer(step, answer.expect, scope)];
        let other_reasons = answer.expect.reasons().into_iter().skip(1);
        parts.extend(
            other_reasons.map(|reason| format!("or {}", self.reasons.literal(reason, scope))),
        );
        parts.extend(answer.condition.map(|it| format!("if {}", scope.render(it).code.text)));
        let MessageOrder { runs, cuts } = answer.order;
        parts.extend(runs.iter().map(|[start, end]| format!("any order {start}..{end}")));
        parts.extend(
            cuts.iter().map(|[start, middle, end]| format!("but {start}..{middle} before ..{end}")),
        );
        let is_long = MARGIN + "    answer!(),".len() + parts.join(", ").len() > LINE_WIDTH;
        format!("answer!({})", parts.join(if is_long { ",\n    " } else { ", " }))
    }

    fn bind(&self, operation: &Operation, binder: &Binder, scope: &mut Scope) -> String {
        let (name, sort) = (&binder.name, binder.sort);
        let part = self.part(operation, binder).filter(|(_, ty)| ty.sort() == Some(sort));
        let size = match part {
            Some((_, RustType::Integer(width))) if *width != Width::I64 => ANY_SIZE,
            Some((_, RustType::Machine(_))) => I64_SIZE + 1,
            _ => I64_SIZE,
        };
        scope.declare(name, (sort == Sort::Integer).then_some(size));
        match part {
            Some((code, _)) => format!("bind!(test, {name}: {} = {code});", sort_name(sort)),
            None => format!("define!(test, {name}: {} = <_>::default());", sort_name(sort)),
        }
    }

    /// The code that reaches a part of the answer, unless the types have no such part.
    fn part<'a>(
        &'a self,
        operation: &'a Operation,
        binder: &Binder,
    ) -> Option<(String, &'a RustType)> {
        let mut path = binder.path.iter();
        let (mut code, mut ty) = match &binder.message {
            None => ("seen.result()?".to_owned(), operation.result.as_ref()?),
            Some(which) => {
                let Key::Field(argument) = path.next()? else { return None };
                let message = self.messages.variants.get(&which.name)?;
                let (field, ty) = message.fields.get(argument)?;
                let to = which.to.as_ref().map(|to| format!("Some({})", self.actors.literal(to)));
                let to = to.as_deref().unwrap_or("None");
                (format!("sent!(seen, {to}, {}[{}].{field})?", message.name, which.nth), ty)
            }
        };
        loop {
            while let RustType::Option(inner) = ty {
                (code, ty) = (code + ".as_ref()?", inner);
            }
            let Some(key) = path.next() else { return Some((code, ty)) };
            (code, ty) = match (ty, key) {
                (RustType::Vec(item), Key::Place(at)) => (format!("{code}.get({at})?"), &**item),
                (RustType::Unordered(item), Key::Place(at)) => {
                    (format!("{code}.0.get({at})?"), &**item)
                }
                (RustType::Pair(parts), Key::Place(at)) => {
                    (format!("{code}.{at}"), parts.get(*at)?)
                }
                (RustType::Struct(record), Key::Field(name)) => {
                    let (field, ty) = record.fields.get(name)?;
                    (format!("{code}.{field}"), ty)
                }
                (RustType::Union(union), Key::Field(variant)) => {
                    let (variant, Key::Field(name)) = (union.variants.get(variant)?, path.next()?)
                    else {
                        return None;
                    };
                    let (field, ty) = variant.fields.get(name)?;
                    let pattern =
                        format!("{}::{} {{ {field}: part, .. }}", union.name, variant.name);
                    (format!("(match &{code} {{ {pattern} => Some(part), _ => None }})?"), ty)
                }
                _ => return None,
            };
        }
    }
}

/// Whether the parts, within the text around them, are too wide for one line.
fn is_long(frame: &str, parts: [&str; 3]) -> bool {
    frame.len() + parts.map(str::len).iter().sum::<usize>() > LINE_WIDTH
}

fn define(Definition { name, sort, value }: &Definition, scope: &mut Scope) -> String {
    let value = scope.render(value);
    scope.declare(name, value.size);
    format!("define!(test, {name}: {} = {});", sort_name(*sort), value.code.text)
}

fn sort_name(sort: Sort) -> &'static str {
    match sort {
        Sort::Boolean => "bool",
        Sort::Integer => "i128",
        Sort::Real => "f64",
        Sort::String => "&str",
    }
}
