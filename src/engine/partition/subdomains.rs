//! Picks the inputs for each sub-domain that the explorer reaches, and for its borders.

use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::node::{Node, Planned, Run, Token};
use super::{Explorer, Halted};
use mbtgen_core::alternatives::renamed_event;
use mbtgen_core::interpret::{self, Call, Response};
use mbtgen_core::model::hypothesis::{
    Argument, Event, Expected, Messages, Observation, VariableId,
};
use mbtgen_core::model::{Value, spelled};
use mbtgen_smt::fork::Obstacle;
use mbtgen_smt::open::{Restriction, Sighting, Sightings, Written};
use mbtgen_smt::picker::concrete;
use mbtgen_smt::term::Terms;
use mbtgen_suite::names::Draft;
use mbtgen_suite::race::Race;
use mbtgen_suite::{Step, Test, describe_call};

use super::writer::{Replayed, TestWriter};
use mbtgen_core::model::hypothesis::Block;
use rustc_hash::FxHashSet;

const UNSAFE_RACE: &str = "in some order of its race a call breaks an `assume` or shows a fault of the spec, or the orders are more than 720";

/// An alternative, its decisions, and the values of the `exhaustive` variables.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct SubDomain {
    shape: Vec<u32>,
    values: Vec<Value>,
}

/// Those that have their tests.
#[derive(Default)]
pub struct SubDomains {
    tested: FxHashSet<SubDomain>,
    events: IndexSet<Arc<Event>, FxBuildHasher>,
}

impl SubDomains {
    pub fn has(&self, subdomain: &SubDomain) -> bool {
        self.tested.contains(subdomain)
    }

    pub fn add_tests(
        &mut self,
        explorer: &mut Explorer<'_>,
        writer: &mut TestWriter<'_>,
        node: &Node,
        valid: bool,
    ) -> Halted<()> {
        if explorer.findings.has_faults() {
            return Ok(());
        }
        let exhaustive =
            if node.conditions.undecided.is_some() { &[] } else { &explorer.block.exhaustive[..] };
        explorer.each_combination(
            node,
            exhaustive,
            &mut Vec::new(),
            &mut |explorer, node, values| self.add_subdomain(explorer, writer, node, valid, values),
        )
    }

    fn add_subdomain(
        &mut self,
        explorer: &mut Explorer<'_>,
        writer: &mut TestWriter<'_>,
        node: &Node,
        valid: bool,
        values: &[(VariableId, Value)],
    ) -> Halted<()> {
        let Explorer { model, terms, block, .. } = *explorer;
        let runs = node.runs().filter(|run| !run.is_empty());
        let mut runs =
            Vec::from_iter(runs.map(|run| (run, self.subdomain(block, node, run, valid, values))));
        runs.retain(|(_, subdomain)| !self.has(subdomain));
        if runs.is_empty() {
            return Ok(());
        }
        let witness = match node.conditions.undecided {
            None => explorer
                .simplest(node, node.conditions.path.clone(), None)
                .ok_or(Obstacle::Decimals),
            Some(obstacle) => Err(obstacle),
        };
        let witness = match witness {
            Ok(witness) => witness,
            Err(obstacle) => {
                for (run, subdomain) in runs {
                    explorer
                        .undecided
                        .insert(explorer.describe_run(run, None), (obstacle, Some(subdomain)));
                }
                return writer.require_room(explorer.undecided.len());
            }
        };
        runs.retain(|(_, subdomain)| self.tested.insert(subdomain.clone()));
        explorer.reduction.subdomains += runs.len();
        explorer.warn_of_bounds_on_picks(node);
        let label = |(id, value): &(VariableId, Value)| {
            (block.variables[id.0].name.to_string(), value.clone())
        };
        let labels: Vec<_> = values.iter().map(label).collect();
        let mut variants = vec![(witness, labels.clone())];
        for border in explorer.borders(node) {
            // No short decimal may lie on a border, and then the sub-domain's own test has to do.
            let Some(witness) = explorer.simplest(node, border.path, Some(border.variable)) else {
                continue;
            };
            let at = terms.evaluate(border.measure, &witness);
            variants.push((witness, labels.iter().cloned().chain([(border.label, at)]).collect()));
        }
        let mut sent = IndexSet::<_, FxBuildHasher>::default();
        for (witness, labels) in variants {
            for (run, _) in &runs {
                let calls = Vec::from_iter(
                    run.iter().map(|planned| concrete(&planned.call, terms, &witness)),
                );
                let (index, is_new) = sent.insert_full(calls);
                if !is_new {
                    continue;
                }
                let calls = &sent[index];
                let agrees = |index: usize, step: &Step| agrees(terms, &run[index], step, &witness);
                let Some(steps) = writer.replay(calls, agrees, explorer.findings)? else {
                    continue;
                };
                let mut formula = formula_text(explorer, node, run, &steps, &witness);
                let set = block.name.clone();
                let name =
                    Draft::new(model, &set, valid, steps.iter().map(|(step, _)| step), &labels);
                let race =
                    Race::of(&Vec::from_iter(run.iter().map(|planned| planned.event.client)));
                let planned = steps.len();
                let mut steps = writer.with_observers(steps, explorer.findings);
                if let Some(race) = &race {
                    let all = Vec::from_iter(steps.iter().map(|step| step.call.clone()));
                    let Some(length) =
                        race.safe_length(model, &all).filter(|length| *length >= planned)
                    else {
                        explorer.reduction.undecided.push((formula, UNSAFE_RACE));
                        continue;
                    };
                    steps.truncate(length);
                    formula = race.pattern(
                        &Vec::from_iter(steps[..planned].iter().map(|step| &*step.event)),
                        " ; ",
                    );
                }
                let mut opened = Vec::new();
                if model.has_picks() {
                    let (written, sightings) =
                        as_planned(terms, node, &steps, run.iter().zip(calls), &witness);
                    opened = writer.opener.open(
                        &steps,
                        Some(&written),
                        &Restriction::all(block, &sightings),
                    );
                }
                writer.tests.push(Test {
                    name,
                    set,
                    valid,
                    formula,
                    steps,
                    recipe: None,
                    opened,
                    race,
                });
                explorer.reduction.tests += 1;
                writer.require_room(explorer.undecided.len())?;
            }
        }
        Ok(())
    }

    fn subdomain(
        &mut self,
        block: &Block,
        node: &Node,
        run: &Run,
        valid: bool,
        values: &[(VariableId, Value)],
    ) -> SubDomain {
        // A named pattern's variables are numbered as they come, so that equal lists are equal.
        let declared = block.variables.len();
        let mut renamed = IndexSet::new();
        let mut rename = |id: VariableId| {
            if id.0 < declared { id } else { VariableId(declared + renamed.insert_full(id).0) }
        };
        let is_last = |planned: &_| run.last().is_some_and(|last| Rc::ptr_eq(last, planned));
        let ends_disallowed = node
            .formula
            .iter()
            .any(|token| matches!(token, Token::Disallowed(planned) if is_last(planned)));
        let mut shape = vec![u32::from(valid) + 2 * u32::from(ends_disallowed)];
        for planned in run {
            let event = if declared == 0 {
                planned.event.clone()
            } else {
                renamed_event(&planned.event, &mut rename).into()
            };
            shape.extend([
                self.events.insert_full(event).0 as u32,
                planned.decision_path.len() as u32,
            ]);
            shape.extend(
                planned.decision_path.iter().map(|(id, outcome)| 3 * id.0 as u32 + *outcome as u32),
            );
        }
        SubDomain { shape, values: values.iter().map(|value| value.1.clone()).collect() }
    }
}

/// The open calls behind the steps, and where the variables get their values. The steps may have
/// observers between the calls of the run.
fn as_planned<'a>(
    terms: &'a Terms,
    node: &Node,
    steps: &[Arc<Step>],
    run: impl Iterator<Item = (&'a Rc<Planned>, &'a Call)>,
    witness: &'a [Value],
) -> (Written<'a>, Sightings) {
    let mut run = run.peekable();
    let planned = steps.iter().map(|step| run.next_if(|(_, call)| **call == step.call));
    let planned = Vec::from_iter(planned.map(|found| found.map(|(planned, _)| planned)));
    let mut sightings = Sightings::new();
    for (id, (value, _)) in &node.bindings {
        let value = value.under(terms, witness);
        let found = planned.iter().enumerate().find_map(|(index, planned)| {
            Sighting::find(*id, &value, &planned.as_ref()?.event, index, &steps[index])
        });
        sightings.insert(*id, found.unwrap_or_else(|| Sighting::nowhere(value)));
    }
    let calls = planned.iter().map(|planned| planned.map(|planned| &planned.call)).collect();
    (Written { terms, witness, calls }, sightings)
}

fn agrees(terms: &Terms, planned: &Planned, step: &Step, witness: &[Value]) -> bool {
    let outputs_agree = match (&planned.output, &step.response) {
        (None, Response::Refused(_)) => true,
        (Some(open), Response::Accepted(output)) => {
            let sent =
                open.messages.iter().filter(|sent| terms.all_hold(&[sent.guard], witness)).map(
                    |sent| interpret::Sent {
                        message: sent.message,
                        receiver: sent.receiver.as_ref().and_then(|receiver| {
                            if let Value::Object(id) = receiver.under(terms, witness) {
                                Some(id)
                            } else {
                                None
                            }
                        }),
                        arguments: sent
                            .arguments
                            .iter()
                            .map(|argument| argument.under(terms, witness))
                            .collect(),
                    },
                );
            sent.collect::<Vec<_>>() == output.messages
                && open.result.under(terms, witness)
                    == *output.result.as_ref().unwrap_or(&Value::INVALID)
        }
        _ => false,
    };
    outputs_agree && planned.decision_path == step.decision_path
}

fn formula_text(
    explorer: &Explorer<'_>,
    node: &Node,
    run: &Run,
    steps: &[Replayed],
    witness: &[Value],
) -> String {
    let mut text = String::new();
    let mut replayed = run.iter().zip(steps).peekable();
    for token in &node.formula {
        let (planned, is_allowed) = match token {
            Token::Text(piece) => {
                text.push_str(piece);
                continue;
            }
            Token::Allowed(planned) => (planned, true),
            Token::Disallowed(planned) => (planned, false),
        };
        let step =
            replayed.next_if(|(next, _)| Rc::ptr_eq(next, planned)).map(|(_, (step, _))| step);
        let event = match step {
            Some(step) if is_allowed && node.finished.is_empty() => &step.event,
            _ => &format!(
                "{}{}",
                describe_call(explorer.model, &concrete(&planned.call, explorer.terms, witness)),
                as_written(explorer, node, &planned.event.observation, witness)
            ),
        };
        text.extend(["<", event, ">"]);
    }
    text
}

fn as_written(
    explorer: &Explorer<'_>,
    node: &Node,
    observation: &Observation,
    witness: &[Value],
) -> String {
    let argument = |argument: &Argument| match argument {
        Argument::Variable(id) if let Some((value, _)) = node.binding(*id) => {
            explorer.model.show(&value.under(explorer.terms, witness))
        }
        Argument::Free | Argument::Variable(_) => "_".to_owned(),
        Argument::Value(value) => explorer.model.show(value),
        Argument::Formula(formula) => format!("({})", formula.text),
    };
    let message = |expected: &Expected| {
        let name = spelled(&explorer.model[expected.message].name);
        let arguments: Vec<_> = expected.arguments.iter().map(argument).collect();
        if arguments.iter().all(|each| each == "_") {
            name
        } else {
            format!("{name}({})", arguments.join(", "))
        }
    };
    let Observation::Accepted { messages, result } = observation else {
        return " refused".to_owned();
    };
    let messages = match messages {
        Messages::Any => String::new(),
        Messages::Among(one) => format!(" with {}", message(one)),
        Messages::Exactly(all) => {
            format!(" with [{}]", all.iter().map(message).collect::<Vec<_>>().join(", "))
        }
    };
    if *result == Argument::Free {
        messages
    } else {
        format!("{messages} returns {}", argument(result))
    }
}
