//! What exploring finds out about the spec and the hypotheses: faults, lints, what stays
//! undecided, and where a pattern dies.

use indexmap::IndexMap;

use super::node::{Node, Run};
use super::{Explorer, Halt, Halted};
use mbtgen_core::assertion::Runner;
use mbtgen_core::budget::Budget;
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::interpret::{self, Fault, Response};
use mbtgen_core::model::{Decomposition, Model, Operation, Value};
use mbtgen_core::shrink::{Pass, shrink};
use mbtgen_core::source::Span;
use mbtgen_smt::fork::Obstacle;
use mbtgen_smt::picker::concrete;
use mbtgen_smt::solver::Answer;
use mbtgen_smt::symbolic::{Call, Lint};
use mbtgen_smt::term::Term;
use mbtgen_suite::describe_decisions;
use mbtgen_suite::shown::{SHOWN_CALLS, abridged, shown_by};

/// Once there is a fault, so many more steps look for others, and for shorter ways to it.
const STEPS_AFTER_FAULT: usize = 20_000;
/// They go no deeper than this, or than a fault that is known.
const LENGTH_AFTER_FAULT: usize = 3;

#[derive(Default)]
pub struct Findings {
    faults: IndexMap<(Span, String), (Vec<interpret::Call>, Box<Fault>)>,
    steps_at_first_fault: Option<usize>,
    lints: IndexMap<Lint, Diagnostic>,
    warnings: IndexMap<Span, Diagnostic>,
    /// How often a fault could be neither shown nor ruled out.
    pub suspicions: usize,
    /// How often it stayed undecided whether there is something to pick.
    pub doubted_outcomes: usize,
}

/// The deepest place at which some sequence could not go on.
pub struct Death {
    length: usize,
    pub diagnostic: Diagnostic,
}

impl Findings {
    pub fn has_faults(&self) -> bool {
        !self.faults.is_empty()
    }

    pub fn length_worth_exploring(&self) -> usize {
        let longest = self.faults.values().map(|fault| fault.0.len()).max();
        longest.map_or(usize::MAX, |longest| longest.max(LENGTH_AFTER_FAULT))
    }

    pub fn is_done(&mut self, steps: usize) -> bool {
        self.has_faults()
            && steps.abs_diff(*self.steps_at_first_fault.get_or_insert(steps)) > STEPS_AFTER_FAULT
    }

    /// The last of the calls shows the fault.
    pub fn add_fault(
        &mut self,
        model: &Model,
        mut calls: Vec<interpret::Call>,
        mut fault: Box<Fault>,
    ) {
        let mut shows_it = |fewer| {
            let (shorter, found) = first_fault(model, fewer)?;
            if found.site != fault.site {
                return None;
            }
            fault = found;
            Some(shorter)
        };
        // A fault ends the command, so its cost is no concern.
        let budget = Budget::unlimited();
        calls = shrink(model, calls, &[Pass::DropIdleSteps], &mut shows_it, &budget);
        if calls.len() <= SHOWN_CALLS {
            calls = shrink(model, calls, &[Pass::DropStretches], &mut shows_it, &budget);
        }
        self.keep_fault(calls, fault);
    }

    pub fn add_doubt_of_outcome(&mut self, operation: &Operation) {
        self.doubted_outcomes += 1;
        let span = operation.no_outcome().span;
        let message =
            format!("it stays undecided whether `{}` always has something to pick", operation.name);
        let help =
            "bound its inputs, or check by other means that the conditions can always be met";
        self.add_warning(span, Diagnostic::warning(span, message).help(help));
    }

    /// Each place gets one.
    pub fn add_warning(&mut self, span: Span, warning: Diagnostic) {
        self.warnings.entry(span).or_insert(warning);
    }

    pub fn keep_fault(&mut self, calls: Vec<interpret::Call>, fault: Box<Fault>) {
        if self.is_news(&calls, &fault) {
            self.faults.insert((fault.site.span, fault.site.message.clone()), (calls, fault));
        }
    }

    pub fn add_sequence(&mut self, model: &Model, calls: Vec<interpret::Call>) {
        if let Some((calls, fault)) = first_fault(model, calls) {
            self.add_fault(model, calls, fault);
        }
    }

    fn is_news(&self, calls: &[interpret::Call], fault: &Fault) -> bool {
        self.faults
            .get(&(fault.site.span, fault.site.message.clone()))
            .is_none_or(|known| calls.len() < known.0.len())
    }

    pub fn into_diagnostics(self, model: &Model) -> Vec<Diagnostic> {
        let faults = self
            .faults
            .into_values()
            .map(|(calls, fault)| fault.diagnostic().note(shown_by(model, &calls)));
        let mut diagnostics: Vec<_> =
            self.lints.into_values().chain(self.warnings.into_values()).chain(faults).collect();
        diagnostics.sort_by_key(|diagnostic| (diagnostic.is_error(), diagnostic.span));
        diagnostics
    }
}

/// These tests fail on a system that does just what the model does.
pub fn broken_assertions(model: &Model, tests: &[mbtgen_suite::Test]) -> Vec<Diagnostic> {
    let warnings = model.claims.assertions.iter().filter_map(|assertion| {
        let failures = tests.iter().filter_map(|test| {
            let calls = test.calls();
            let (runner, length) = Runner::along(model, &assertion.automaton, &calls);
            runner.failure().map(|_| calls[..length].to_vec())
        });
        let calls = failures.min_by_key(Vec::len)?;
        let message = format!(
            "the model itself can break `{}`, and so may a system that follows it",
            assertion.name
        );
        let help =
            "the tests fail such a system; `mbtgen verify` gives the shortest counterexample";
        Some(Diagnostic::warning(assertion.span, message).note(shown_by(model, &calls)).help(help))
    });
    warnings.collect()
}

/// The last call of each sequence shows a fault.
pub fn fault_diagnostics(model: &Model, sequences: &[Vec<interpret::Call>]) -> Vec<Diagnostic> {
    let mut findings = Findings::default();
    sequences.iter().for_each(|calls| findings.add_sequence(model, calls.clone()));
    findings.into_diagnostics(model)
}

/// The calls up to the first that shows a fault. Calls that no test may make show none.
fn first_fault(
    model: &Model,
    mut calls: Vec<interpret::Call>,
) -> Option<(Vec<interpret::Call>, Box<Fault>)> {
    let mut state = model.initial.clone();
    for (index, call) in calls.iter().enumerate() {
        match interpret::step(model, &state, call, Decomposition::None) {
            Ok(step) if step.response == Response::Unassumed => return None,
            Ok(step) => state = step.state,
            Err(fault) => {
                calls.truncate(index + 1);
                return Some((calls, fault));
            }
        }
    }
    None
}

impl Explorer<'_> {
    pub(super) fn calls(
        &self,
        node: &Node,
        last: &Call,
        witness: &[Value],
    ) -> Vec<interpret::Call> {
        node.cursor
            .run
            .iter()
            .map(|planned| &planned.call)
            .chain([last])
            .map(|call| concrete(call, self.terms, witness))
            .collect()
    }

    /// Whether the call can show a fault here. Only what the interpreter confirms counts.
    pub(super) fn seek_fault<'w>(
        &mut self,
        node: &Node,
        call: &Call,
        fault: Term,
        suspects: impl Iterator<Item = &'w Vec<Value>>,
    ) -> Halted<bool> {
        for witness in suspects {
            if let Some((calls, fault)) = first_fault(self.model, self.calls(node, call, witness)) {
                self.findings.add_fault(self.model, calls, fault);
                return Ok(true);
            }
        }
        if fault == Term::FALSE {
            return Ok(false);
        }
        let mut path = node.conditions.path.clone();
        let found = match self.solver.assume(&mut path, fault) {
            Answer::No => return Ok(false),
            Answer::Unknown => None,
            Answer::Yes(_) => {
                match first_fault(self.model, self.calls(node, call, &path.witness)) {
                    None if node.conditions.undecided.is_none() => {
                        return Err(internal_error(&format!(
                            "the interpreter finds no fault where the solver does, {}",
                            shown_by(self.model, &self.calls(node, call, &path.witness))
                        )));
                    }
                    found => found,
                }
            }
        };
        let Some(found) = found else {
            self.findings.suspicions += 1;
            // An undecided sequence is listed in any case.
            if node.conditions.undecided.is_none()
                || fault == Term::TRUE && node.conditions.undecided == Some(Obstacle::Effort)
            {
                self.note_undecided(
                    node,
                    Some(call),
                    Obstacle::Effort,
                    "whether the spec has a fault in ",
                );
            }
            return Ok(false);
        };
        if self.findings.is_news(&found.0, &found.1) {
            let simpler = self
                .simplest(node, path, None)
                .and_then(|witness| first_fault(self.model, self.calls(node, call, &witness)));
            let (calls, fault) = simpler.unwrap_or(found);
            self.findings.add_fault(self.model, calls, fault);
        }
        Ok(true)
    }

    pub(super) fn seek_lints(&mut self, node: &Node, call: &Call, lints: &[(Term, Lint)]) {
        for (condition, lint) in lints {
            if *condition == Term::FALSE
                || node.conditions.undecided.is_some()
                || self.findings.lints.contains_key(lint)
            {
                continue;
            }
            let mut path = node.conditions.path.clone();
            if let Answer::Yes(_) = self.solver.assume(&mut path, *condition) {
                let witness = self.simplest(node, path.clone(), None).unwrap_or(path.witness);
                let warning = lint
                    .diagnostic(self.model)
                    .note(shown_by(self.model, &self.calls(node, call, &witness)));
                self.findings.lints.insert(*lint, warning);
            }
        }
    }

    pub(super) fn describe_run(&self, run: &Run, last: Option<&Call>) -> String {
        let events = run.iter().map(|planned| {
            let (name, decisions) = (
                &self.model[planned.call.operation].name,
                describe_decisions(self.model, &planned.decision_path),
            );
            if decisions.is_empty() {
                name.to_string()
            } else {
                format!("{name} [{}]", decisions.join(", "))
            }
        });
        abridged(
            events.chain(last.map(|call| self.model[call.operation].name.to_string())).collect(),
        )
    }

    pub(super) fn note_undecided(
        &mut self,
        node: &Node,
        last: Option<&Call>,
        obstacle: Obstacle,
        what: &str,
    ) {
        let run = self.describe_run(&node.cursor.run, last);
        self.undecided
            .entry(format!(
                "{what}{}",
                if run.is_empty() { "the start of the pattern" } else { &run }
            ))
            .or_insert((obstacle, None));
    }

    pub(super) fn wants_death(&self, node: &Node) -> bool {
        self.reduction.subdomains == 0
            && self.death.as_ref().is_none_or(|death| node.cursor.run.len() > death.length)
    }

    pub(super) fn note_death(&mut self, node: &Node, span: Span, why: impl FnOnce() -> String) {
        if self.wants_death(node) {
            let place = match &node.cursor.run[..] {
                [] => "in the initial state".to_owned(),
                _ => format!("after {}", self.describe_run(&node.cursor.run, None)),
            };
            let diagnostic = Diagnostic::warning(
                span,
                format!("`{}` yields no test: {} here", self.block.name, why()),
            );
            self.death = Some(Death {
                length: node.cursor.run.len(),
                diagnostic: diagnostic.note(format!("this is {place}")),
            });
        }
    }
}

pub fn internal_error(what: &str) -> Halt {
    let error = Diagnostic::unplaced(format!("internal error: {what}"));
    Halt::Error(
        error
            .help("this is a bug in mbtgen; please report it with the spec and the hypotheses")
            .into(),
    )
}
