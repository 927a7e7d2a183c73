//! Runs the open steps of a stored test: its binders, and the expressions over them.

use dashu_ratio::RBig;
use rustc_hash::FxHashMap;

use super::words;
use crate::drive::secrets::hidden_in_value;
use mbtgen_core::diagnostic::grouped;
use mbtgen_core::limits;
use mbtgen_core::model::{Name, Regex, Value};
use mbtgen_smt::term::{self, Operator};
use mbtgen_suite::compare::Comparer;
use mbtgen_suite::format::{
    Allowed, Answer, Fields, Head, Json, Message, Signatures, Step, Test, Type,
};
use mbtgen_suite::json;
use mbtgen_suite::open::{Binder, Break, Definition, Expr, Function, Key, Open, Sort};

/// The values of a test's names so far. An error is a sentence about the stored test.
pub struct Script<'a> {
    signatures: &'a Signatures,
    values: FxHashMap<Name, (Sort, Value)>,
}

/// A saved suite may have been edited. An error goes on from the name of its file.
pub fn validate(head: &Head, test: &Test) -> Result<(), String> {
    if test.steps.is_empty() {
        return Err(format!("has no steps in `{}`, which would pass on any system", test.name));
    }
    if test.race.as_ref().is_some_and(|race| !race.fits(test.steps.len())) {
        return Err(format!("has a `race` in `{}` that does not fit its steps", test.name));
    }
    let mut script = Script::new(&head.signatures);
    test.steps.iter().enumerate().try_for_each(|(index, step)| {
        script
            .rehearse(step)
            .map_err(|why| format!("is wrong at step {} of `{}`: {why}", index + 1, test.name))
    })
}

impl<'a> Script<'a> {
    pub fn new(signatures: &'a Signatures) -> Self {
        Self { signatures, values: FxHashMap::default() }
    }

    /// Whether the step may be sent, and its arguments.
    pub fn prepare(&mut self, step: &Step) -> Result<(bool, Fields<Json>), String> {
        let Some(open) = &step.open else { return Ok((true, step.args.clone())) };
        self.define(&open.before)?;
        let types = self.signatures.operations.get(&step.op).map(|each| &each.parameters);
        Ok((self.holds(open.needs.as_ref())?, self.filled_fields(&step.args, types)?))
    }

    /// Binds the answer, and gives the place of the first allowed one that it is.
    pub fn fit(
        &mut self,
        step: &Step,
        seen: &Answer,
        comparer: &Comparer<'_>,
    ) -> Result<Option<usize>, String> {
        let Some(open) = &step.open else {
            return Ok(comparer.answers(&step.op, &step.expect, &step.order, seen).then_some(0));
        };
        for binder in &open.bind {
            self.values.insert(binder.name.clone(), (binder.sort, bound(binder, seen)));
        }
        self.define(&open.after)?;
        let mut found = None;
        for (index, Allowed { condition, expect, order }) in step.allowed().enumerate() {
            if found.is_none()
                && self.holds(condition)?
                && comparer.answers(&step.op, &self.filled_answer(step, expect)?, order, seen)
            {
                found = Some(index);
            }
        }
        if let Some(name) = &open.case {
            self.values.insert(name.clone(), (Sort::Integer, Value::integer(found.unwrap_or(0))));
        }
        Ok(found)
    }

    /// After `fit`: the first assertion that the answers break, and whether the system's picks are
    /// within the hypotheses.
    pub fn conclude<'s>(&mut self, step: &'s Step) -> Result<(Option<&'s Break>, bool), String> {
        let Some(open) = &step.open else { return Ok((None, true)) };
        self.define(&open.watch)?;
        let mut broken = None;
        for breach in &open.breaks {
            broken = broken.or(self.holds(Some(&breach.condition))?.then_some(breach));
        }
        Ok((broken, self.holds(open.within.as_ref())?))
    }

    /// What the step allows. Earlier names are given as their values, and the step's own as names.
    pub fn expected(&self, step: &Step) -> Vec<String> {
        let Some(open) = &step.open else {
            return vec![words::answer(&step.expect, &Json::to_string)];
        };
        let possible =
            step.allowed().filter_map(|Allowed { condition, expect: answer, .. }| {
                let condition = match condition.map(|condition| self.words(open, condition, false))
                {
                    Some(never) if never == "false" => return None,
                    Some(condition) if condition != "true" => {
                        format!(", where {}", hidden_in_value(&condition))
                    }
                    _ => String::new(),
                };
                Some(words::printable(
                    &(words::answer(answer, &|json| self.json_words(open, json)) + &condition),
                ))
            });
        possible.collect()
    }

    fn rehearse(&mut self, step: &Step) -> Result<(), String> {
        if !self.signatures.operations.contains_key(&step.op) {
            return Err(format!("`signatures` has no operation `{}`", step.op));
        }
        self.prepare(step)?;
        let comparer = Comparer { signatures: self.signatures, tolerance: 0.0 };
        self.fit(step, &Answer::refused([]), &comparer)?;
        self.conclude(step)?;
        step.allowed().try_for_each(|Allowed { condition, expect: expected, order }| {
            self.holds(condition)?;
            let messages = match expected {
                Answer::Refused { refused: false, .. } => {
                    return Err("`refused` is true, or is left out".to_owned());
                }
                Answer::Refused { .. } => &[][..],
                Answer::Accepted { messages, .. } => messages,
            };
            if let Some(odd) =
                messages.iter().find(|each| !self.signatures.messages.contains_key(&each.name))
            {
                return Err(format!("`signatures` has no message `{}`", odd.name));
            }
            if let Some(odd) = expected
                .reasons()
                .iter()
                .find(|each| !self.signatures.refusals.contains_key(&each.name))
            {
                return Err(format!("`signatures` has no refusal `{}`", odd.name));
            }
            if !order.is_within(messages.len()) {
                return Err("`any_order` or `kept_order` lies outside the messages".to_owned());
            }
            step.open.iter().try_for_each(|_| self.filled_answer(step, expected).map(drop))
        })
    }

    fn define(&mut self, definitions: &[Definition]) -> Result<(), String> {
        for Definition { name, value, .. } in definitions {
            let value = self.checked(value)?;
            self.values.insert(name.clone(), value);
        }
        Ok(())
    }

    fn holds(&self, condition: Option<&Expr>) -> Result<bool, String> {
        match condition.map(|condition| self.checked(condition)).transpose()? {
            Some((Sort::Boolean, value)) => Ok(value.is_true()),
            Some(_) => Err("a condition is no Boolean".to_owned()),
            None => Ok(true),
        }
    }

    fn checked(&self, expr: &Expr) -> Result<(Sort, Value), String> {
        Ok((expr.sort(&|name| self.values.get(name).map(|each| each.0))?, self.evaluate(expr)?))
    }

    fn evaluate(&self, expr: &Expr) -> Result<Value, String> {
        use {Function as F, Operator as O};
        let (function, operands) = match expr {
            Expr::Boolean(value) => return Ok(Value::Boolean(*value)),
            Expr::Integer(value) => return Ok(Value::Integer(value.clone())),
            Expr::String(text) => return Ok(Value::String(text.clone())),
            Expr::Variable(name) => {
                return Ok(self.values.get(name).map_or(Value::INVALID, |each| each.1.clone()));
            }
            Expr::Apply(function, operands) => (function, operands),
        };
        let mut values =
            operands.iter().map(|each| self.evaluate(each)).collect::<Result<Vec<_>, _>>()?;
        if values.iter().map(size).sum::<usize>() > limits::ANSWER_BYTES {
            return Err(format!(
                "a value grows past the limit of {} bytes",
                grouped(limits::ANSWER_BYTES)
            ));
        }
        let operator = match function {
            F::And => return Ok(Value::Boolean(values.iter().all(Value::is_true))),
            F::Or => return Ok(Value::Boolean(values.iter().any(Value::is_true))),
            F::If => return Ok(values[if values[0].is_true() { 1 } else { 2 }].clone()),
            F::Differs => return Ok(Value::Boolean(values[0] != values[1])),
            F::Less => {
                return Ok(Value::Boolean(
                    values[0].compare(&values[1]).is_some_and(|order| order.is_lt()),
                ));
            }
            F::Real => return Ok(values.remove(0)),
            F::Subtract => {
                values[1] = Value::number(-values[1].as_rational().unwrap_or(RBig::ZERO));
                O::Add
            }
            F::Matches => {
                O::Matches(Regex::new(values.remove(1).as_str().unwrap_or_default())?.into())
            }
            F::Not => O::Not,
            F::Equal => O::Equal,
            F::AtMost => O::AtMost,
            F::Add => O::Add,
            F::Multiply => O::Multiply,
            F::Divide => O::Divide,
            F::Div => O::Quotient,
            F::Floor => O::Floor,
            F::Concat => O::Concat,
            F::Size => O::Length,
            F::Substring => O::Substring,
            F::Find => O::Find,
            F::StartsWith => O::StartsWith,
            F::EndsWith => O::EndsWith,
            F::FromDigits => O::FromDigits,
            F::ToDigits => O::ToDigits,
            F::ToUpperCase => O::UpperCase,
            F::ToLowerCase => O::LowerCase,
        };
        Ok(term::apply(&operator, &values))
    }

    fn filled_answer(&self, step: &Step, answer: &Answer) -> Result<Answer, String> {
        let filled = |message: &Message, declared: &Fields<Fields<Type>>| {
            let args = self.filled_fields(&message.args, declared.get(&message.name))?;
            Ok(Message { name: message.name.clone(), to: message.to.clone(), args })
        };
        let Answer::Accepted { messages, result } = answer else {
            let reasons = answer
                .reasons()
                .into_iter()
                .map(|reason| filled(reason, &self.signatures.refusals));
            return reasons.collect::<Result<Vec<_>, String>>().map(Answer::refused);
        };
        let messages = messages.iter().map(|message| filled(message, &self.signatures.messages));
        let ty = self.signatures.operations.get(&step.op).and_then(|each| each.result.as_ref());
        let result = result.as_ref().map(|result| self.filled(result, ty)).transpose()?;
        Ok(Answer::Accepted { messages: messages.collect::<Result<_, String>>()?, result })
    }

    fn filled_fields(
        &self,
        fields: &Fields<Json>,
        types: Option<&Fields<Type>>,
    ) -> Result<Fields<Json>, String> {
        let ty = |name| types.and_then(|types| types.get(name));
        fields.iter().map(|(name, json)| Ok((name.clone(), self.filled(json, ty(name))?))).collect()
    }

    fn filled(&self, json: &Json, ty: Option<&Type>) -> Result<Json, String> {
        match (ty, json) {
            (Some(Type::Optional { of }), _) => self.filled(json, Some(of)),
            (Some(Type::Tuple { fields, .. }), Json::Object(given)) => given
                .iter()
                .map(|(name, json)| {
                    Ok((name.clone(), self.filled(json, fields.get(name.as_str()))?))
                })
                .collect(),
            (Some(ty), Json::Object(_)) if let Some((name, fields, payload)) = ty.variant(json) => {
                let payload = self
                    .filled(payload, Some(&Type::Tuple { name: None, fields: fields.clone() }))?;
                Ok(serde_json::json!({ &**name: payload }))
            }
            (Some(Type::Map { key, value }), Json::Array(entries)) => {
                let entry = |entry: &Json| {
                    Ok(Json::from([
                        self.filled(&entry[0], Some(key))?,
                        self.filled(&entry[1], Some(value))?,
                    ]))
                };
                entries.iter().map(entry).collect()
            }
            (Some(ty), Json::Array(items)) if let Some(of) = ty.element() => {
                items.iter().map(|item| self.filled(item, Some(of))).collect()
            }
            _ => Expr::in_hole(json)
                .map_or_else(|| Ok(json.clone()), |expr| written(self.checked(&expr?)?)),
        }
    }

    fn json_words(&self, open: &Open, json: &Json) -> String {
        match (Expr::in_hole(json), json) {
            (Some(Ok(expr)), _) => self.words(open, &expr, false),
            (_, Json::Array(items)) => format!(
                "[{}]",
                Vec::from_iter(items.iter().map(|item| self.json_words(open, item))).join(",")
            ),
            (_, Json::Object(fields)) => {
                let fields = fields.iter().map(|(name, field)| {
                    format!("{}:{}", Json::from(name.as_str()), self.json_words(open, field))
                });
                format!("{{{}}}", Vec::from_iter(fields).join(","))
            }
            _ => json.to_string(),
        }
    }

    fn words(&self, open: &Open, expr: &Expr, is_operand: bool) -> String {
        fn is_of_step(open: &Open, expr: &Expr) -> bool {
            match expr {
                Expr::Variable(name) => {
                    open.bind.iter().any(|binder| binder.name == *name)
                        || open.after.iter().any(|definition| definition.name == *name)
                }
                Expr::Apply(_, operands) => operands.iter().any(|each| is_of_step(open, each)),
                _ => false,
            }
        }
        let (function, operands) = match expr {
            _ if !is_of_step(open, expr) => {
                return self.checked(expr).and_then(written).unwrap_or_default().to_string();
            }
            Expr::Apply(function, operands) => (*function, operands),
            Expr::Variable(name) => return name.to_string(),
            _ => return String::new(),
        };
        let Json::String(name) = serde_json::json!(function) else {
            unreachable!("a function is stored as its name")
        };
        let is_logic = matches!(function, Function::And | Function::Or);
        let is_infix =
            is_logic || function == Function::Div || !name.starts_with(char::is_alphabetic);
        let parts = operands.iter().map(|each| {
            let is_loose = matches!(each, Expr::Apply(Function::And | Function::Or, _));
            self.words(open, each, is_infix && (!is_logic || is_loose))
        });
        match (function, &parts.collect::<Vec<_>>()[..]) {
            (Function::Real, [only]) if !is_operand => only.clone(),
            (Function::If, [condition, then, otherwise]) => {
                format!("if {condition} then {then} else {otherwise} endif")
            }
            (_, parts) if !is_infix => format!("{name}({})", parts.join(", ")),
            (_, parts) if is_operand => format!("({})", parts.join(&format!(" {name} "))),
            (_, parts) => parts.join(&format!(" {name} ")),
        }
    }
}

fn bound(binder: &Binder, seen: &Answer) -> Value {
    let found = || {
        let Answer::Accepted { messages, result } = seen else { return None };
        let (start, path) = match (&binder.message, &binder.path[..]) {
            (None, path) => (result.as_ref()?, path),
            (Some(which), [Key::Field(name), path @ ..]) => {
                let mut alike = messages
                    .iter()
                    .filter(|each| (&each.name, &each.to) == (&which.name, &which.to));
                (alike.nth(which.nth)?.args.get(name)?, path)
            }
            (Some(_), _) => return None,
        };
        path.iter().try_fold(start, |json, key| match key {
            Key::Place(place) => json.get(place),
            Key::Field(name) => json.get(&**name),
        })
    };
    let json = found().unwrap_or(&Json::Null);
    match binder.sort {
        Sort::Boolean => Value::Boolean(*json == true),
        Sort::String => Value::string(json.as_str().unwrap_or_default()),
        Sort::Real if let Some(real) = json.as_number().and_then(json::decimal) => {
            Value::number(real)
        }
        Sort::Integer | Sort::Real => Value::Integer(json::whole(json).unwrap_or_default()),
    }
}

fn written((sort, value): (Sort, Value)) -> Result<Json, String> {
    match (sort, value) {
        (_, Value::Boolean(value)) => Ok(value.into()),
        (_, Value::String(text)) => Ok((*text).into()),
        (Sort::Integer, Value::Integer(value)) => Ok(json::integer(&value)),
        (_, number) => json::real(&number.as_rational().unwrap_or_default()),
    }
}

fn size(value: &Value) -> usize {
    use dashu_base::BitTest;
    match value {
        Value::String(text) => text.len(),
        Value::Integer(number) => 16 * number.bit_len(),
        Value::Fraction(number) => {
            16 * (number.numerator().bit_len() + number.denominator().bit_len())
        }
        Value::Invalid(_) | Value::Null | Value::Boolean(_) => 0,
        // Open steps compute only with scalars of a `Sort`.
        Value::Literal(_) | Value::Object(_) | Value::Tuple(_) | Value::Collection(_) => 0,
    }
}
