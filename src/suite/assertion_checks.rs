//! Makes stored tests check the assertions, though they run without the model.
//!
//! An automaton is run along a test on each of the answers that its steps allow. Where answers leave it
//! in different states, the test keeps the number of the state in a name, and where they break the
//! assertion, it fails. For `never retry ; retry` and two steps that allow `ok` or `retry`:
//!
//! ```text
//! step 1   watch1_1 = if case1 = 0 then 0 else 1
//! step 2   breaks if watch1_1 = 1 and case2 = 1
//! ```

use std::sync::Arc;

use indexmap::IndexMap;

use crate::format::{Allowed, Answer, Json, Step, Suite};
use crate::open::{Break, Definition, Expr, Function, Sort};
use crate::{json, line_name, line_text};
use mbtgen_core::assertion::{End, Runner, Timing};
use mbtgen_core::interpret::{self, Call, Output, Response, Sent};
use mbtgen_core::model::assertion::{Assertion, Source};
use mbtgen_core::model::hypothesis::Oracle as Rules;
use mbtgen_core::model::{Decomposition, Domain, MessageId, Model, Name, ObjectId, State, Value};
use mbtgen_core::source::Sources;

/// A test tells so many states of an automaton apart, and tries so many orders of one step's messages.
const MOST_STATES: usize = 64;
const MOST_ORDERS: usize = 120;

/// What one step of a test does for one assertion.
#[derive(Default)]
struct Check {
    watch: Option<Definition>,
    breaks_if: Option<Expr>,
}

/// A step whose run of the model is the only one.
struct Certain {
    before: State,
    step: interpret::Step,
}

/// One assertion on its way along one test.
struct Tracker<'m> {
    model: &'m Model,
    /// Each state that the automaton may be in, and the condition for that.
    states: Vec<(Runner<'m>, Expr)>,
}

/// `plans` has the calls of each test. `is_proved` says whether every run of the model meets the
/// assertion at that place, and is asked only where a test cannot follow it.
pub fn add_checks(
    (model, sources, rules): (&Model, &Sources, &Rules),
    suite: &mut Suite,
    plans: &[Vec<Call>],
    is_proved: &dyn Fn(usize) -> bool,
) {
    let starts = mbtgen_core::assertion::runners(model, rules);
    if starts.is_empty() {
        return;
    }
    for (test, plan) in suite.tests.iter_mut().zip(plans) {
        let certain = certain_steps(model, plan);
        for (place, Assertion { name, span, .. }) in model.claims.assertions.iter().enumerate() {
            let states = vec![(starts[place].clone(), Expr::Boolean(true))];
            let mut tracker = Tracker { model, states };
            let mut checks = Vec::new();
            for (index, step) in test.steps.iter().enumerate() {
                // No other name has a digit before its end.
                let watch_name = format!("watch{}_{}", place + 1, index + 1).into();
                match tracker.step(step, &plan[index], certain.get(index), watch_name) {
                    Some(check) => checks.push(check),
                    None => break,
                }
            }
            if checks.len() < test.steps.len() && !is_proved(place) {
                test.unchecked.push(name.clone());
            }
            while checks.pop_if(|check| check.breaks_if.is_none()).is_some() {}
            let line = line_name(sources, *span);
            let last = checks.len();
            for (index, Check { watch, breaks_if }) in checks.into_iter().enumerate() {
                let watch = if index + 1 < last { watch } else { None };
                if watch.is_none() && breaks_if.is_none() {
                    continue;
                }
                let open = Arc::make_mut(&mut test.steps[index]).open.get_or_insert_default();
                open.watch.extend(watch);
                if let Some(condition) = breaks_if {
                    open.breaks.push(Break {
                        assertion: name.clone(),
                        condition,
                        line: line.clone(),
                    });
                    suite.head.lines.insert(line.clone(), line_text(sources, *span));
                }
            }
        }
    }
}

/// Up to the first step in which the system has a say.
fn certain_steps(model: &Model, plan: &[Call]) -> Vec<Certain> {
    let mut state = model.initial.clone();
    let mut steps = Vec::new();
    for call in plan.iter().take_while(|call| model[call.operation].picks.is_empty()) {
        let Ok(step) = interpret::step(model, &state, call, Decomposition::None) else { break };
        steps.push(Certain { before: std::mem::replace(&mut state, step.state.clone()), step });
    }
    steps
}

impl<'m> Tracker<'m> {
    /// There is no check if the test cannot follow the assertion any further.
    fn step(
        &mut self,
        step: &Step,
        planned: &Call,
        certain: Option<&Certain>,
        name: Name,
    ) -> Option<Check> {
        let case = step.open.as_ref().and_then(|open| open.case.as_ref());
        let mut next = IndexMap::<u64, (Runner<'m>, Vec<Expr>)>::new();
        let mut failures = Vec::new();
        for (runner, is_here) in &self.states {
            for (place, answer) in step.allowed().enumerate() {
                let is_answer = case.map_or(Expr::Boolean(true), |case| has_value(case, place));
                let condition = joined(Function::And, vec![is_here.clone(), is_answer]);
                let after = self.after(runner, step, planned, &answer, certain)?;
                match after.end {
                    Some(End::Failed { .. }) => failures.push(condition),
                    Some(End::Blind(_) | End::Undefined(_)) => return None,
                    None => {
                        let key = after.fingerprint();
                        next.entry(key).or_insert((after, Vec::new())).1.push(condition);
                    }
                }
            }
        }
        if next.len() > MOST_STATES {
            return None;
        }
        let mut check = Check {
            breaks_if: (!failures.is_empty()).then(|| joined(Function::Or, failures)),
            watch: None,
        };
        let ways = next.into_values().map(|(runner, ways)| (runner, joined(Function::Or, ways)));
        self.states = ways.collect();
        match &mut self.states[..] {
            [(_, only)] => *only = Expr::Boolean(true),
            several @ [_, _, ..] if case.is_some() => check.watch = Some(numbered(several, name)),
            _ => {}
        }
        Some(check)
    }

    /// There is none if the automaton reads what is only known when the test runs, or if the order in
    /// which the messages come makes a difference to it.
    fn after(
        &self,
        runner: &Runner<'m>,
        step: &Step,
        planned: &Call,
        answer: &Allowed<'_>,
        certain: Option<&Certain>,
    ) -> Option<Runner<'m>> {
        let call = self.call(runner, step, planned, answer.expect)?;
        let (timing, states) = match certain {
            Some(taken) => {
                (Timing::Rounds(&taken.step.rounds), Some([&taken.before, &taken.step.state]))
            }
            None => (Timing::Unknown, None),
        };
        // The rounds count the ignored messages too.
        let response = match certain {
            Some(taken) if taken.step.rounds.len() > 1 => taken.step.response.clone(),
            _ => self.response(runner, &call, answer.expect)?,
        };
        let mut outcome = None::<Runner<'m>>;
        for response in orders(runner, response, answer)? {
            let mut stepped = runner.clone();
            stepped.step(&call, &response, timing, states);
            if outcome.get_or_insert_with(|| stepped.clone()).fingerprint() != stepped.fingerprint()
            {
                return None;
            }
        }
        outcome
    }

    /// The planned arguments stand for those that follow a pick, unless the automaton could tell.
    fn call(
        &self,
        runner: &Runner<'_>,
        step: &Step,
        planned: &Call,
        answer: &Answer,
    ) -> Option<Call> {
        let id = planned.operation;
        let source = if answer.is_refusal() { Source::Refusal(id) } else { Source::Operation(id) };
        let are_read = runner.reads_values_of(source)
            || self.model.is_elapse(id) && runner.automaton().timers > 0;
        (!are_read || !step.args.values().any(has_a_hole)).then(|| planned.clone())
    }

    fn response(&self, runner: &Runner<'_>, call: &Call, answer: &Answer) -> Option<Response> {
        let Answer::Accepted { messages, result } = answer else {
            return Some(Response::Refused(Vec::new()));
        };
        let model = self.model;
        let value =
            |source: Source, json: &Json, domain: &Domain| match runner.reads_values_of(source) {
                true if has_a_hole(json) => None,
                true => json::read(model, json, domain).ok(),
                false => Some(Value::Null),
            };
        let mut output = Output::default();
        for sent in messages {
            let message =
                MessageId(model.messages.iter().position(|declared| declared.name == sent.name)?);
            let receiver =
                model.object_names.iter().rposition(|name| Some(name) == sent.to.as_ref());
            let mut arguments = Vec::new();
            for parameter in &model[message].parameters {
                let json = sent.args.get(&parameter.name)?;
                arguments.push(value(Source::Message(message), json, &parameter.domain)?);
            }
            output.messages.push(Sent { message, receiver: receiver.map(ObjectId), arguments });
        }
        if let Some((json, domain)) = result.as_ref().zip(model[call.operation].result.as_ref()) {
            output.result = Some(value(Source::End(call.operation), json, domain)?);
        }
        Some(Response::Accepted(output))
    }
}

/// The response with its watched messages in each order that the step allows, unless those are too many.
fn orders(runner: &Runner<'_>, response: Response, answer: &Allowed<'_>) -> Option<Vec<Response>> {
    if answer.order.runs.is_empty() || !runner.minds_order_of(&response) {
        return Some(vec![response]);
    }
    let (Response::Accepted(output), Answer::Accepted { messages, .. }) = (response, answer.expect)
    else {
        return None;
    };
    if output.messages.len() != messages.len() {
        return None;
    }
    let is_watched = |at: &usize| runner.watches(Source::Message(output.messages[*at].message));
    let watched = Vec::from_iter((0..messages.len()).filter(is_watched));
    let mut beginnings = vec![Vec::<usize>::new()];
    for _ in &watched {
        for taken in std::mem::take(&mut beginnings) {
            let left = Vec::from_iter(watched.iter().copied().filter(|at| !taken.contains(at)));
            for next in &left {
                if !left.iter().any(|other| answer.order.must_precede(*other, *next)) {
                    beginnings.push([&taken[..], &[*next]].concat());
                }
            }
            if beginnings.len() > MOST_ORDERS {
                return None;
            }
        }
    }
    let rearranged = |order: Vec<usize>| {
        let mut reordered = output.clone();
        for (place, taken) in watched.iter().zip(order) {
            reordered.messages[*place] = output.messages[taken].clone();
        }
        Response::Accepted(reordered)
    };
    Some(beginnings.into_iter().map(rearranged).collect())
}

/// Defines the name as the place of the state that the automaton is in, and tells the states by that.
fn numbered(states: &mut [(Runner<'_>, Expr)], name: Name) -> Definition {
    let last = states.len() - 1;
    let mut value = Expr::Integer(last.into());
    for (place, (_, condition)) in states.iter_mut().enumerate().rev() {
        let original = std::mem::replace(condition, has_value(&name, place));
        if place < last {
            value = Expr::Apply(Function::If, vec![original, Expr::Integer(place.into()), value]);
        }
    }
    Definition { name, sort: Sort::Integer, value }
}

fn has_value(name: &Name, value: usize) -> Expr {
    Expr::Apply(Function::Equal, vec![Expr::Variable(name.clone()), Expr::Integer(value.into())])
}

/// The function is `and` or `or`.
fn joined(function: Function, mut conditions: Vec<Expr>) -> Expr {
    let always = Expr::Boolean(true);
    if function == Function::Or && conditions.contains(&always) {
        return always;
    }
    conditions.retain(|condition| *condition != always);
    match conditions.len() {
        0 => always,
        1 => conditions.remove(0),
        _ => Expr::Apply(function, conditions),
    }
}

fn has_a_hole(json: &Json) -> bool {
    match json {
        Json::Array(items) => items.iter().any(has_a_hole),
        Json::Object(fields) => Expr::in_hole(json).is_some() || fields.values().any(has_a_hole),
        _ => false,
    }
}
