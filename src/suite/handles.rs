//! Pairs the numbers that tests have for objects with the handles that a system makes up.
//!
//! A handle that an answer shows for the first time gets the next number, as it does in the model. So an answer
//! with its handles numbered is compared like any other, and two objects with one handle make it differ.

use rustc_hash::FxHashMap;

use crate::format::{self, Answer, Fields, Json, Released, Signatures, Type};
use crate::json;
use mbtgen_core::interpret::{self, Call, Response};
use mbtgen_core::model::{
    ClassId, Connective, Decomposition, Domain, Expr, ExprKind, Model, Name, Operation, Post,
    Primitive, State, Value,
};

/// The handles of one test, by class.
#[derive(Clone)]
pub struct Table(Fields<OfClass>);

#[derive(Clone, Default)]
struct OfClass {
    /// By number, from 1.
    handles: Vec<Json>,
    /// The latest number of each handle, by its JSON, and whether a new object may have the handle.
    numbers: FxHashMap<String, (usize, bool)>,
}

impl OfClass {
    fn add(&mut self, handle: Json) -> usize {
        self.numbers.insert(handle.to_string(), (self.handles.len() + 1, false));
        self.handles.push(handle);
        self.handles.len()
    }
}

impl Table {
    pub fn new(signatures: &Signatures) -> Self {
        let of_class = |(class, handles): (&Name, &format::Handles)| {
            let mut known = OfClass::default();
            handles.named.iter().for_each(|name| _ = known.add((**name).into()));
            (class.clone(), known)
        };
        Self(signatures.handles.iter().map(of_class).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Puts the system's handle in the place of each number. An error names one that has none.
    pub fn with_handles(
        &self,
        types: &Fields<Type>,
        args: &mut Fields<Json>,
    ) -> Result<(), String> {
        let mut outcome = Ok(());
        in_fields(types, args, &mut |class, number| {
            let place =
                number.as_u64().and_then(|number| usize::try_from(number).ok()?.checked_sub(1));
            match place.and_then(|place| self.0.get(class)?.handles.get(place)) {
                Some(handle) => *number = handle.clone(),
                None => outcome = Err(format!("the system has shown no {class} {number}")),
            }
        });
        outcome
    }

    /// The other way round, for the arguments of a call that was recorded.
    pub fn with_numbers(
        &self,
        types: &Fields<Type>,
        args: &mut Fields<Json>,
    ) -> Result<(), String> {
        let mut outcome = Ok(());
        in_fields(types, args, &mut |class, handle| match self
            .0
            .get(class)
            .and_then(|known| known.numbers.get(&handle.to_string()))
        {
            Some((number, _)) => *handle = (*number).into(),
            None => {
                outcome = Err(format!("no answer has shown the {class} {}", json::excerpt(handle)))
            }
        });
        outcome
    }

    pub fn release(&mut self, released: &Released) {
        for (class, numbers) in released {
            let Some(known) = self.0.get_mut(class) else { continue };
            for number in numbers {
                let handle = known.handles.get(number.wrapping_sub(1)).map(Json::to_string);
                if let Some((latest, is_free)) =
                    handle.and_then(|handle| known.numbers.get_mut(&handle))
                {
                    *is_free |= latest == number;
                }
            }
        }
    }

    /// Puts a number in the place of each handle. What is no string and no number stays, and so differs.
    pub fn number(&mut self, signatures: &Signatures, operation: &str, answer: &mut Answer) {
        in_answer(signatures, operation, answer, &mut |class, handle| {
            let Some(known) = self.0.get_mut(class) else { return };
            if handle.is_string() || handle.is_number() {
                *handle = match known.numbers.get(&handle.to_string()) {
                    Some((number, false)) => *number,
                    _ => known.add(handle.clone()),
                }
                .into();
            }
        });
    }

    /// From here on, a handle keeps its latest number. Gives that for each number so far, by class.
    pub fn freeze(&mut self) -> Vec<Vec<usize>> {
        let of_class = |known: &mut OfClass| {
            known.numbers.values_mut().for_each(|(_, is_free)| *is_free = false);
            known.handles.iter().map(|handle| known.numbers[&handle.to_string()].0).collect()
        };
        self.0.values_mut().map(of_class).collect()
    }

    /// A line for each handle, as in `List 1 is "a3f"`.
    pub fn legend(&self) -> Vec<String> {
        let of_class = |(class, known): (&Name, &OfClass)| {
            let line =
                |(place, handle)| format!("{class} {} is {}", place + 1, json::excerpt(handle));
            Vec::from_iter(known.handles.iter().enumerate().map(line))
        };
        self.0.iter().flat_map(of_class).collect()
    }
}

type Visit<'v> = &'v mut dyn FnMut(&Name, &mut Json);

/// Visits each handle with its class, in the order in which new ones are numbered.
pub fn in_answer(signatures: &Signatures, operation: &str, answer: &mut Answer, visit: Visit<'_>) {
    let Answer::Accepted { messages, result } = answer else { return };
    for message in messages {
        if let Some(types) = signatures.messages.get(&message.name) {
            in_fields(types, &mut message.args, visit);
        }
    }
    let ty = signatures.operations.get(operation).and_then(|each| each.result.as_ref());
    if let (Some(ty), Some(result)) = (ty, result) {
        in_value(ty, result, visit);
    }
}

fn in_fields(types: &Fields<Type>, fields: &mut Fields<Json>, visit: Visit<'_>) {
    for (name, ty) in types {
        fields.get_mut(name).into_iter().for_each(|field| in_value(ty, field, visit));
    }
}

pub fn in_value(ty: &Type, json: &mut Json, visit: Visit<'_>) {
    match ty {
        Type::Handle { class } => visit(class, json),
        _ => ty.parts_of(json).into_iter().for_each(|(ty, part)| in_value(ty, part, visit)),
    }
}

/// What is released once a step has led to this state. An object that the answer itself shows is not, yet.
pub fn released(model: &Model, after: &State, step: Option<(&Call, &Response)>) -> Released {
    let mut released = Released::new();
    for (class, handles) in model.handles.iter().enumerate().filter(|_| !model.deleted.is_empty()) {
        let mut numbers = handles.deleted(model, after);
        if let Some((call, response)) = step.filter(|_| !numbers.is_empty()) {
            let shown = shown_numbers(model, &model[call.operation], response);
            numbers.retain(|number| !shown.contains(&(class, *number)));
        }
        released
            .extend((!numbers.is_empty()).then(|| (model[handles.class].name.clone(), numbers)));
    }
    released
}

/// For a call that is about to be made from this state. Where the system picks, only what was deleted before.
pub fn released_by(model: &Model, before: &State, call: &Call) -> Released {
    if model.handles.is_empty() || model.deleted.is_empty() {
        return Released::new();
    }
    let is_certain = model[call.operation].picks.is_empty();
    match is_certain.then(|| interpret::step(model, before, call, Decomposition::None)) {
        Some(Ok(step)) => released(model, &step.state, Some((call, &step.response))),
        _ => released(model, before, None),
    }
}

/// The numbers in an answer, each with the place of its class in the model's `handles`.
fn shown_numbers(model: &Model, operation: &Operation, response: &Response) -> Vec<(usize, usize)> {
    let mut all = Vec::new();
    let Response::Accepted(output) = response else { return all };
    let sent = output.messages.iter().flat_map(|sent| {
        sent.arguments.iter().zip(model[sent.message].parameters.iter().map(|each| &each.domain))
    });
    for (value, domain) in sent.chain(output.result.iter().zip(&operation.result)) {
        model.with_other_handles(value, domain, &mut |class, number| {
            all.push((class, number));
            number
        });
    }
    all
}

/// Whether an answer of the operation may hold a handle.
pub fn may_show_handles(model: &Model, operation: &Operation) -> bool {
    let mut may = operation.result.iter().any(Domain::has_handles);
    operation.post.walk(&mut |post| {
        may |= matches!(post, Post::Send(send) if model[send.message].parameters.iter().any(|each| each.domain.has_handles()));
    });
    may
}

/// Whether picks could decide which objects with handles the operation deletes.
pub fn may_delete_by_picks(model: &Model, operation: &Operation) -> bool {
    let mut may = false;
    operation.post.walk(&mut |post| {
        if let Post::Destroy(object, class) = post {
            let is_given =
                operation.picks.is_empty() && given_parameter(operation, object).is_some();
            may |= model.handles_of(*class).is_some() && !is_given;
        }
    });
    may && model.has_picks()
}

/// What the expression is a copy of, through the variables of the post.
fn origin<'e>(operation: &'e Operation, expr: &'e Expr) -> &'e Expr {
    let ExprKind::Local(slot) = expr.kind else { return expr };
    let mut bound = None;
    operation.post.walk(&mut |post| match post {
        Post::Let(set, value) if *set == slot => bound = Some(value),
        _ => {}
    });
    bound.map_or(expr, |value| origin(operation, value))
}

/// The place of the parameter whose object the expression is.
fn given_parameter(operation: &Operation, object: &Expr) -> Option<usize> {
    let ExprKind::Alias(alias) = origin(operation, object).kind else { return None };
    operation.object_parameters().nth(alias)
}

/// See `format::Operation::consumes`.
pub(crate) fn consumed(model: &Model, operation: &Operation) -> Vec<Name> {
    fn surely_deleted<'p>(post: &'p Post, objects: &mut Vec<&'p Expr>) {
        match post {
            Post::Sequence(posts) => posts.iter().for_each(|post| surely_deleted(post, objects)),
            Post::Statement(_, post) => surely_deleted(post, objects),
            Post::Destroy(object, _) => objects.push(object),
            _ => {}
        }
    }
    let mut objects = Vec::new();
    if operation.pre.is_none() {
        surely_deleted(&operation.post, &mut objects);
    }
    let parameters = objects.into_iter().filter_map(|object| given_parameter(operation, object));
    let parameters = parameters.map(|place| &operation.parameters[place]).filter(|parameter| {
        let handles = parameter.domain.handle().and_then(|handle| model.handles_of(handle.class));
        !parameter.domain.is_optional() && handles.is_some_and(|handles| handles.stale.is_none())
    });
    parameters.map(|parameter| parameter.name.clone()).collect()
}

/// See `format::Operation::apart`.
pub(crate) fn apart(operation: &Operation) -> Vec<[Name; 2]> {
    /// The operands of each equation that is false if the condition has this value.
    fn add_unequal<'e>(condition: &'e Expr, holds: bool, all: &mut Vec<&'e [Expr]>) {
        match &condition.kind {
            ExprKind::Decision(_, inner) => add_unequal(inner, holds, all),
            ExprKind::Logic(Connective::And, both) if holds => {
                both.iter().for_each(|each| add_unequal(each, holds, all))
            }
            ExprKind::Apply(Primitive::Not, only) => add_unequal(&only[0], !holds, all),
            ExprKind::Apply(Primitive::Equal, operands) if !holds => all.push(operands),
            _ => {}
        }
    }
    let mut unequal = Vec::new();
    let pre = operation.pre.iter().filter(|_| operation.grounds.is_empty());
    for gate in operation.assume.iter().chain(pre) {
        add_unequal(&gate.condition, true, &mut unequal);
    }
    for ground in operation.grounds.iter().take_while(|ground| ground.reason.is_none()) {
        add_unequal(&ground.is_unmet, false, &mut unequal);
    }
    let name =
        |object| Some(operation.parameters[given_parameter(operation, object)?].name.clone());
    unequal.into_iter().filter_map(|pair| Some([name(&pair[0])?, name(&pair[1])?])).collect()
}

/// See `format::Handles::always_new`.
pub(crate) fn is_always_new(model: &Model, class: ClassId) -> bool {
    let holds = |domain: &Domain| {
        domain.contains(&|part| {
            part.handle().is_some_and(|handle| model.is_kind_of(handle.class, class))
        })
    };
    let returns_only_new = |operation: &Operation| {
        let (mut made, mut returned) = (Vec::new(), Vec::new());
        operation.post.walk(&mut |post| match post {
            Post::Create(slot, ..) => made.push(*slot),
            Post::Return(value) => returned.push(origin(operation, value)),
            _ => {}
        });
        // The last puts the numbers in the place of the objects.
        returned.pop();
        returned.iter().all(|value| match value.kind {
            ExprKind::Local(slot) => made.contains(&slot),
            ExprKind::Constant(Value::Null) => true,
            _ => false,
        })
    };
    let mut sent = model.message_ids().flat_map(|id| &model[id].parameters);
    let mut returning = model.operations.iter().filter(|each| each.result.iter().any(holds));
    !sent.any(|parameter| holds(&parameter.domain)) && returning.all(returns_only_new)
}
