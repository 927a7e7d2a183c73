//! `conformance(k)`: tests that every wrong machine with at most k more states fails.
//!
//! The model is run into a Mealy machine, whose outputs are its answers as the oracle tells them apart.
//! `suite` has the method and why it is complete, and `identifiers` the sequences that tell states apart.

mod identifiers;
pub mod mealy;
pub mod suite;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::cover::{Report, Status};
use crate::partition::{Halt, Halted, Partitioner};
use crate::reach::in_parallel;
use crate::reach::judge::look_alike;
use crate::select::Job;
use mbtgen_core::budget::Phase;
use mbtgen_core::diagnostic::{Diagnostic, counted, grouped};
use mbtgen_core::finite::{calls_of, values_of};
use mbtgen_core::interpret::{self, Call, Response};
use mbtgen_core::limits;
use mbtgen_core::model::hypothesis::{
    Argument, Block, Event, GoalKind, Letter, Messages, Observation, Pattern,
};
use mbtgen_core::model::{Decomposition, Domain, Model, Value};
use mbtgen_core::options::Options;
use mbtgen_core::state_space::StateSpace;
use mbtgen_suite::shown::shown_by;
use mealy::Mealy;

/// Tests are chained up to this length, which saves steps and still leaves a failure readable.
const CHAINED_STEPS: usize = 100;

struct Conformance<'a, 'p> {
    model: &'a Model,
    block: &'a Block,
    options: Options<'a>,
    partitioner: &'a mut Partitioner<'p>,
}

/// There is no report if the spec has a fault.
pub(crate) fn add_tests(
    job: Job<'_>,
    block: &Block,
    partitioner: &mut Partitioner<'_>,
) -> Halted<Option<Report>> {
    Conformance { model: job.model, block, options: job.options, partitioner }
        .add_tests(block.extra_states)
}

impl Conformance<'_, '_> {
    fn add_tests(&mut self, extra: usize) -> Halted<Option<Report>> {
        let mut alphabet = self.alphabet()?;
        let Some(machine) = self.machine(&mut alphabet)? else { return Ok(None) };
        let machine = machine.minimized();
        let inputs = alphabet.len();
        if machine.states() > limits::CONFORMANCE_STATES {
            return Err(self.too_many_states(limits::CONFORMANCE_STATES));
        }
        let sequences = (0..=extra).fold(machine.states(), |count, _| count.saturating_mul(inputs));
        if sequences > self.options.max_tests {
            let what = format!(
                "would check over {} sequences of its {} and {}",
                grouped(self.options.max_tests),
                counted(machine.states(), "state"),
                counted(inputs, "call")
            );
            return Err(self.unfit(&what, "allow fewer extra states, or raise `--max-tests`"));
        }
        let first = self.partitioner.writer.tests.len();
        let longest = self.block.cover_length(self.options.max_length);
        let tests = in_parallel(|| suite::complete(&machine, extra, longest.min(CHAINED_STEPS)));
        if let Some(test) = tests.iter().find(|test| test.len() > longest) {
            let what = format!("needs a test of {}", counted(test.len(), "step"));
            return Err(self.unfit(&what, "raise `--max-length`, or the length in `regularity`"));
        }
        for test in tests {
            let calls = Vec::from_iter(test.into_iter().map(|input| alphabet[input].clone()));
            self.partitioner.add_sequence(&calls)?;
        }
        let what = format!(
            "every machine of up to {} that differs from the model's {} on its {} fails a test",
            counted(machine.states() + extra, "state"),
            grouped(machine.states()),
            counted(inputs, "call")
        );
        let set = self.block.name.clone();
        let span = self.block.span;
        let status = if first < self.partitioner.writer.tests.len() {
            Status::Covered(first)
        } else {
            Status::Unreached("no call is allowed".into())
        };
        let kind = GoalKind::Conformance;
        Ok(Some(Report::unsought(&set, kind, what, span, status)))
    }

    fn unfit(&self, why: &str, help: &str) -> Halt {
        let error = Diagnostic::error(self.block.span, format!("`conformance` {why}"));
        Halt::Error(error.help(help).into())
    }

    fn too_many_states(&self, limit: usize) -> Halt {
        let help = "bound what the model stores, as with `--set`, or cover `transitions` and `mutants` instead";
        let limit = grouped(limit);
        let why = format!("needs a finite model, and this goes past the limit of {limit} states");
        self.unfit(&why, help)
    }

    fn alphabet(&self) -> Halted<Vec<Call>> {
        let block = self.block;
        let mut events = Vec::new();
        let is_plain = block.constraints.is_empty()
            && block.regularity.counts.is_empty()
            && block.regularity.length.least <= 1;
        if !matches!(&*block.pattern, Pattern::Repeat(body, 0 | 1, None) if is_plain && gather(body, &mut events))
        {
            let help =
                "leave out the pattern, or name the calls as in `(push(1) | push(2) | pop)*`";
            let why = "needs a pattern that allows its calls in any order and number";
            return Err(self.unfit(why, help));
        }
        if !block.select_invalid {
            let help = "remove `select`, or write `select: both`";
            return Err(self.unfit("has to test what is refused too", help));
        }
        let mut calls = IndexSet::<_, FxBuildHasher>::default();
        for event in events {
            let operation = &self.model[event.operation];
            if let Some(pick) = operation.picks.first() {
                let error =
                    Diagnostic::error(block.span, "`conformance` needs a deterministic model");
                let error = error.related(pick.span, "the system picks here");
                return Err(Halt::Error(error.help("cover `transitions` instead").into()));
            }
            let values = |argument: &Argument, domain: &Domain, name: &str| {
                match argument {
                Argument::Value(value) => Ok(vec![value.clone()]),
                _ => values_of(self.model, domain).ok_or_else(|| {
                    let why = format!("needs a finite set of calls, and `{name}` of `{}` has too many values", operation.name);
                    self.unfit(&why, "narrow its type, or name the calls as in `pattern: (push(1) | push(2) | pop)*`")
                }),
            }
            };
            let senders =
                operation.actor.map(|class| values(&event.sender, &Domain::Class(class), "sender"));
            let arguments = event.arguments.iter().zip(&operation.parameters);
            let choices = arguments.map(|(given, input)| values(given, &input.domain, &input.name));
            let senders = senders.unwrap_or(Ok(vec![Value::Null]))?;
            let choices = choices.collect::<Halted<Vec<_>>>()?;
            let most = limits::CONFORMANCE_CALLS;
            calls.extend(calls_of(event.operation, &senders, &choices, most + 1));
            if calls.len() > most {
                let why = format!("goes past the limit of {} different calls", grouped(most));
                let help = "narrow the types of the parameters, or name the calls in a pattern";
                return Err(self.unfit(&why, help));
            }
        }
        Ok(calls.into_iter().collect())
    }

    /// Drops the calls that no test may start with, and which must then be allowed nowhere.
    fn machine(&mut self, alphabet: &mut Vec<Call>) -> Halted<Option<Mealy>> {
        let (model, rules) = (self.model, &self.block.oracle);
        let mut space = StateSpace::new(model, model.initial.clone());
        let mut machine = Mealy::default();
        let mut answers = vec![Vec::<Response>::new(); alphabet.len()];
        let mut is_allowed = Vec::new();
        let mut work = 0;
        let most_states = 10 * limits::CONFORMANCE_STATES;
        for from in 0.. {
            let Some(state) = space.get(from).cloned() else { break };
            let mut row = Vec::new();
            for (input, call) in alphabet.iter().enumerate() {
                let way = || {
                    let inputs = space.way_to(from).into_iter().chain([input]);
                    Vec::from_iter(inputs.map(|input| alphabet[input].clone()))
                };
                let Ok(step) = interpret::step(model, &state, call, Decomposition::None) else {
                    self.partitioner.explorer.findings.add_sequence(model, way());
                    return Ok(None);
                };
                if from == 0 {
                    is_allowed.push(step.response != Response::Unassumed);
                }
                if is_allowed[input] == (step.response == Response::Unassumed) {
                    let error = Diagnostic::error(
                        self.block.span,
                        "`conformance` needs each call to be allowed in all states or in none",
                    );
                    let help = "turn the `assume` into a `pre`, so that the call is refused";
                    return Err(Halt::Error(error.note(shown_by(model, &way())).help(help).into()));
                } else if !is_allowed[input] {
                    continue;
                }
                let visit = space.offer(&step.state, from, input, step.state.clone());
                work += step.work + visit.size;
                // If the system may choose among reasons, they cannot tell states apart.
                let has_open_reason = rules.takes_any_reason
                    || model[call.operation].grounds.iter().any(|ground| ground.reason.is_none());
                let is_alike = |known: &Response| {
                    has_open_reason && known.is_refusal() && step.response.is_refusal()
                        || look_alike(model, rules, call, known, &step.response)
                        || look_alike(model, rules, call, &step.response, known)
                };
                let output =
                    answers[input].iter().position(is_alike).unwrap_or(answers[input].len());
                row.push((visit.node, output));
                if output == answers[input].len() {
                    answers[input].push(step.response);
                }
            }
            self.options.budget.charge_steps(Phase::StateSpace, alphabet.len(), 0);
            machine.rows.push(row);
            if space.count() > most_states || work > limits::STEP_WORK {
                return Err(self.too_many_states(most_states.min(space.count() - 1)));
            }
        }
        let mut is_allowed = is_allowed.into_iter();
        alphabet.retain(|_| is_allowed.next() == Some(true));
        Ok(Some(machine))
    }
}

/// Whether the pattern is just a choice among calls, whose arguments are given or free.
fn gather<'p>(pattern: &'p Pattern, events: &mut Vec<&'p Event>) -> bool {
    match pattern {
        Pattern::Either(options) => options.iter().all(|option| gather(option, events)),
        Pattern::Scope(_, body) => gather(body, events),
        Pattern::Letter(Letter::Event(event)) => {
            events.push(event);
            let mut arguments = event.arguments.iter().chain([&event.sender]);
            arguments.all(|argument| matches!(argument, Argument::Free | Argument::Value(_)))
                && event.observation
                    == Observation::Accepted { messages: Messages::Any, result: Argument::Free }
        }
        _ => false,
    }
}
