//! Tests as selection makes them, and the versioned format that they are stored in.

pub mod assertion_checks;
pub mod compare;
pub mod counter;
pub mod format;
pub mod handles;
pub mod json;
pub mod loops;
pub mod names;
pub mod open;
pub mod race;
pub mod read;
pub mod regression;
pub mod shown;
mod storing;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use mbtgen_core::interpret::{self, Call, Response, Sent};
use mbtgen_core::model::{
    DecisionId, DecisionKind, DecisionPath, Decomposition, MessageOrder, Model, Name, Operation,
    Outcome, PickKind, Post, State, Value, Wording, spelled_operation,
};
use mbtgen_core::source::Span;

pub use storing::{
    answer, arguments, build, initial, line_name, line_text, signatures, stored_steps,
};

/// Tests share the steps that they have in common.
pub struct Step {
    pub call: Call,
    pub response: Response,
    pub decision_path: DecisionPath,
    /// The call and its response, in the notation of patterns.
    pub event: String,
    label: names::Label,
}

pub struct Test {
    pub name: names::Draft,
    pub set: Name,
    pub valid: bool,
    pub formula: String,
    pub steps: Vec<Arc<Step>>,
    /// What it does, in a few words, if it was built to a recipe.
    pub recipe: Option<Name>,
    /// By step, if some step lets the system pick.
    pub opened: Vec<Option<Opened>>,
    pub race: Option<race::Race>,
}

/// A step that depends on what the system picks. What it lacks is as planned.
#[derive(Clone)]
pub struct Opened {
    pub args: Option<format::Fields<format::Json>>,
    pub expect: Option<(format::Answer, MessageOrder)>,
    pub open: open::Open,
    /// Picks next to the planned ones would leave it without a path.
    pub is_risky: bool,
    /// Some picks leave it without a path, and its arguments do not follow them.
    pub needs_luck: bool,
}

impl Test {
    pub fn calls(&self) -> Vec<Call> {
        self.steps.iter().map(|step| step.call.clone()).collect()
    }
}

impl Step {
    pub fn new(model: &Model, call: Call, response: Response, decision_path: DecisionPath) -> Self {
        let event = describe_call(model, &call) + &describe_response(model, &call, &response);
        let label = names::Label::new(model, &call, &response, &decision_path);
        Self { call, response, decision_path, event, label }
    }

    /// The part of the spec that best accounts for the response.
    pub fn source(&self, model: &Model) -> Span {
        let operation = &model[self.call.operation];
        let place = match &self.response {
            Response::Accepted(output) => output.source,
            Response::Refused(_) | Response::Unassumed => {
                let mut decisions = self.decision_path.iter().map(|(id, _)| &model[*id]);
                let failed = decisions.rfind(|decision| {
                    matches!(
                        decision.kind,
                        DecisionKind::Pre | DecisionKind::Enabled | DecisionKind::Guard
                    )
                });
                // Where a chart has refused too, the reason is still that of a `pre`.
                let is_by_a_pre = failed.is_some_and(|decision| decision.kind == DecisionKind::Pre);
                self.ground_of_reason(operation)
                    .filter(|_| !is_by_a_pre)
                    .or(failed.map(|decision| decision.span))
                    .or(operation.pre.as_ref().map(|pre| pre.condition.span))
            }
        };
        place.unwrap_or(operation.span)
    }

    /// The first `pre` that gives the reason of this refusal.
    fn ground_of_reason(&self, operation: &Operation) -> Option<Span> {
        let Response::Refused(reasons) = &self.response else { return None };
        let given = reasons.first()?.message;
        let gives_it = |reason: &Post| {
            let mut is_sent = false;
            reason.walk(&mut |part| {
                is_sent |= matches!(part, Post::Send(send) if send.message == given)
            });
            is_sent
        };
        let ground =
            operation.grounds.iter().find(|ground| ground.reason.as_ref().is_some_and(gives_it));
        ground.map(|ground| ground.is_unmet.span)
    }
}

/// The steps, each with the state after it. There are none if no test may make these calls.
pub fn replayed(model: &Model, calls: &[Call]) -> Option<Vec<(Arc<Step>, State)>> {
    let mut state = model.initial.clone();
    let steps = calls.iter().map(|call| {
        let step = interpret::step(model, &state, call, Decomposition::Paths).ok();
        let step = step.filter(|step| step.response != Response::Unassumed)?;
        state = step.state;
        Some((
            Step::new(model, call.clone(), step.response, step.decision_path).into(),
            state.clone(),
        ))
    });
    steps.collect()
}

/// The sender is named only where another actor could have made the call.
pub fn describe_call(model: &Model, call: &Call) -> String {
    if model.is_start(call.operation) {
        return "(start)".to_owned();
    }
    let operation = &model[call.operation];
    let arguments = &call.arguments[..operation.parameters.len()];
    let text = applied(model, &operation.name, arguments);
    match (call.sender, operation.actor) {
        (Some(sender), Some(class)) if model.actors(class).nth(1).is_some() => {
            format!("{text} from {}", model.show(&Value::Object(sender)))
        }
        _ => text,
    }
}

/// The call, and the values that the system picks in it.
pub fn describe_picking(model: &Model, call: &Call) -> String {
    let operation = &model[call.operation];
    let picks =
        operation.picks.iter().zip(call.picks(model)).filter(|(pick, _)| !pick.kind.is_implied());
    let shown = picks.map(|(pick, value)| match (pick.kind, value) {
        (PickKind::Branch, Value::Boolean(is_left)) => {
            format!("the {} side of `or`", if *is_left { "left" } else { "right" })
        }
        (PickKind::Object, _) => format!("{} = instance {}", pick.input.name, model.show(value)),
        _ => format!("{} = {}", pick.input.name, model.show(value)),
    });
    match shown.collect::<Vec<_>>() {
        none if none.is_empty() => describe_call(model, call),
        shown => format!("{} /* picks {} */", describe_call(model, call), shown.join(", ")),
    }
}

/// The path condition of a step, in the words of the spec.
pub fn describe_decisions(model: &Model, decision_path: &DecisionPath) -> Vec<String> {
    // The transition that fires says that it is enabled or due, and that no other timer is.
    let is_timer = |decided: &(DecisionId, Outcome)| model[decided.0].kind == DecisionKind::Timer;
    let last_timer =
        decision_path.iter().rposition(|decided| is_timer(decided) && decided.1 == Outcome::True);
    let is_telling = |(place, decided): &(usize, &(DecisionId, Outcome))| match decided.1 {
        Outcome::True if is_timer(decided) => decision_path
            .get(place + 1)
            .is_none_or(|next| model[next.0].kind != DecisionKind::Transition),
        Outcome::True => model[decided.0].kind != DecisionKind::Enabled,
        _ => !is_timer(decided) || Some(*place) > last_timer,
    };
    let described =
        decision_path.iter().enumerate().filter(is_telling).map(|(_, (id, outcome))| {
            let Wording { written, denied } = &model[*id].wording;
            match outcome {
                Outcome::True => written.clone(),
                Outcome::False => denied.clone(),
                Outcome::Undefined => format!("({written}).oclIsUndefined()"),
            }
        });
    described.collect()
}

pub fn describe_response(model: &Model, call: &Call, response: &Response) -> String {
    let message = |sent: &Sent| applied(model, &model[sent.message].name, &sent.arguments);
    let output = match response {
        Response::Accepted(output) => output,
        Response::Refused(reasons) if let Some(reason) = reasons.first() => {
            return format!(" refused with {}", message(reason));
        }
        Response::Refused(_) | Response::Unassumed => return " refused".to_owned(),
    };
    let messages: Vec<_> = output.messages.iter().map(message).collect();
    let mut text = format!(" with [{}]", messages.join(", "));
    if let (Some(result), Some(domain)) = (&output.result, &model[call.operation].result) {
        let shown = model.show_in(result, domain, &model.initial);
        let is_literal = !matches!(result, Value::Fraction(_)) || !shown.contains('/');
        text +=
            &if is_literal { format!(" returns {shown}") } else { format!(" returns ({shown})") };
    }
    text
}

pub fn applied(model: &Model, name: &str, arguments: &[Value]) -> String {
    let arguments: Vec<_> = arguments.iter().map(|argument| model.show(argument)).collect();
    if arguments.is_empty() {
        spelled_operation(name)
    } else {
        format!("{}({})", spelled_operation(name), arguments.join(", "))
    }
}
