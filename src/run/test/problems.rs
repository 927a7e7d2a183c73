//! Puts what went wrong in a step into words.

use std::sync::Arc;

use super::{Expectation, Harness, spec_fault};
use crate::drive::secrets::hidden_in_value;
use crate::driver::Request;
use crate::trouble::{Trouble, TroubleKind};
use crate::words::Shape;
use crate::{Problem, Spec, Verdict, WrongStep, words};
use mbtgen_core::assertion::End;
use mbtgen_core::interpret::{self, Call};
use mbtgen_core::model::DecisionPath;
use mbtgen_core::source::Span;
use mbtgen_smt::oracle::{Judgement, Oracle};
use mbtgen_suite as suite;
use mbtgen_suite::format::{Answer, Json, Step};
use mbtgen_suite::shown::shown_by;

impl Harness<'_> {
    pub fn add_surroundings(&mut self, problem: &mut Problem) {
        problem.stderr = self.driver.stderr();
        problem.handles = self.driver.handles.legend();
        problem.wire.clone_from(&self.driver.wire);
    }

    /// A stored step tells more of what is allowed than the oracle's one example does.
    pub fn judged(
        &mut self,
        (spec, oracle): (Spec<'_>, &Oracle<'_>),
        judgement: Judgement,
        (request, seen): (&Request, &Answer),
        stored: Option<Expectation>,
    ) -> Result<DecisionPath, Box<Problem>> {
        Err(match judgement {
            Judgement::Allowed(decision_path) => {
                match self.broken_assertion((spec, oracle), request, seen) {
                    Some(problem) => problem,
                    None => return Ok(decision_path),
                }
            }
            Judgement::Unknown(why) => {
                let trouble = Trouble::inconclusive(
                    TroubleKind::Undecided(why),
                    words::answer(seen, &Json::to_string),
                );
                self.troubled(request, Expectation::default(), trouble)
            }
            Judgement::Faulty(fault) => spec_fault(spec, &fault, &oracle.calls()),
            Judgement::Wrong(example) => {
                let stored = stored.filter(|stored| !stored.answers.is_empty());
                let modelled = match (oracle.calls().pop(), example) {
                    (Some(call), Some(example)) => {
                        self.expectation(spec, &call, *example, !oracle.is_certain(&call))
                    }
                    (Some(call), None) => {
                        let line = self.line(spec, spec.model[call.operation].span);
                        let answers = vec!["what the spec lets the system pick".to_owned()];
                        Expectation { answers, shape: None, line }
                    }
                    (None, _) => Expectation::default(),
                };
                let stored = stored
                    .filter(|stored| stored.line == modelled.line || modelled.shape.is_none());
                self.wrong(request, stored.unwrap_or(modelled), seen)
            }
        })
    }

    fn broken_assertion(
        &mut self,
        (spec, oracle): (Spec<'_>, &Oracle<'_>),
        request: &Request,
        seen: &Answer,
    ) -> Option<Box<Problem>> {
        spec.model.claims.assertions.iter().zip(&oracle.runners).find_map(|(assertion, runner)| {
            if let Some(End::Undefined(span)) = runner.end {
                let calls = hidden_in_value(&shown_by(spec.model, &oracle.calls()));
                let spec_fault = Some(mbtgen_core::assertion::undefined(span).note(calls));
                let problem = Problem::inconclusive("an assertion of the spec has a fault");
                return Some(Problem { spec_fault, ..problem }.into());
            }
            let how = format!(": {}", hidden_in_value(&runner.failure()?));
            let line = self.line(spec, assertion.span);
            Some(self.failed_assertion((&assertion.name, &line), &how, request, seen))
        })
    }

    pub(super) fn failed_assertion(
        &self,
        (name, line): (&str, &str),
        how: &str,
        request: &Request,
        seen: &Answer,
    ) -> Box<Problem> {
        let summary =
            format!("the assertion `{name}` fails, though the model allows each answer{how}");
        let expectation = Expectation { line: line.to_owned(), ..Expectation::default() };
        let step = self.wrong_step(request, expectation, words::answer(seen, &Json::to_string));
        Box::new(Problem {
            verdict: Verdict::Fail,
            cause: format!("assertion {name}"),
            step: Some(step),
            ..Problem::inconclusive(words::printable(&summary))
        })
    }

    /// Names the line, and keeps its text for the report.
    fn line(&mut self, spec: Spec<'_>, span: Span) -> String {
        let name = suite::line_name(spec.sources, span);
        self.more_lines.entry(name.clone()).or_insert_with(|| suite::line_text(spec.sources, span));
        name
    }

    pub fn expectation(
        &mut self,
        spec: Spec<'_>,
        call: &Call,
        step: interpret::Step,
        is_example: bool,
    ) -> Expectation {
        let step =
            Arc::new(suite::Step::new(spec.model, call.clone(), step.response, step.decision_path));
        let Some(step) = self.stored(spec, &[step], &[]).and_then(|mut steps| steps.pop()) else {
            return Expectation::default();
        };
        let suffix = if is_example { ", or what else the spec lets the system pick" } else { "" };
        Expectation {
            answers: vec![words::answer(&step.expect, &Json::to_string) + suffix],
            shape: Some(Shape::of(&step.expect)),
            line: step.line.clone(),
        }
    }

    pub fn stored(
        &mut self,
        spec: Spec<'_>,
        steps: &[Arc<suite::Step>],
        opened: &[Option<suite::Opened>],
    ) -> Option<Vec<Arc<Step>>> {
        for step in steps {
            self.line(spec, step.source(spec.model));
        }
        suite::stored_steps(spec.model, spec.sources, spec.rules, (steps, opened)).ok()
    }

    pub fn wrong(&self, request: &Request, expected: Expectation, seen: &Answer) -> Box<Problem> {
        let op = &request.op;
        let shape = Shape::of(seen);
        let summary = match (&expected.shape, &shape) {
            (Some(Shape::Refused(_)), Shape::Refused(None)) => {
                format!("`{op}` is refused without its reason")
            }
            (Some(Shape::Refused(_)), Shape::Refused(_)) => {
                format!("`{op}` is refused for a wrong reason")
            }
            (Some(Shape::Refused(_)), _) => format!("`{op}` is accepted where it must be refused"),
            (_, Shape::Refused(_)) => format!("`{op}` is refused where it must be accepted"),
            (None, Shape::Accepted(_)) => format!("`{op}` gives an answer that no pick explains"),
            (Some(wanted), _) if *wanted == shape => format!("`{op}` answers with a wrong value"),
            (Some(Shape::Accepted(_)), Shape::Accepted(_)) => {
                format!("`{op}` sends the wrong messages")
            }
        };
        let difference = match &expected.shape {
            // A missing refusal is one cause, whatever was sent in its place.
            Some(Shape::Refused(_)) if !seen.is_refusal() => " for refused".to_owned(),
            Some(wanted) => format!("{shape} for {wanted}"),
            None => format!("{shape} for "),
        };
        let cause = format!("{op} at {}: {difference}", expected.line);
        let step = Some(self.wrong_step(request, expected, words::answer(seen, &Json::to_string)));
        Problem {
            verdict: Verdict::Fail,
            cause,
            step,
            is_wrong_answer: true,
            seen_shape: Some(shape.to_string()),
            ..Problem::inconclusive(words::printable(&summary))
        }
        .into()
    }

    pub fn troubled(
        &self,
        request: &Request,
        expected: Expectation,
        Trouble { verdict, kind, what }: Trouble,
    ) -> Box<Problem> {
        let line = if verdict == Verdict::Fail { &expected.line } else { "" };
        let cause = format!("{} at {line}: {kind}", request.op);
        let step = Some(self.wrong_step(request, expected, what));
        let summary = words::printable(&format!("in `{}`, {kind}", request.op));
        Problem {
            verdict,
            cause,
            step,
            is_late: kind == TroubleKind::Late,
            is_bad_luck: matches!(kind, TroubleKind::NoPath | TroubleKind::PickOutsideTest),
            ..Problem::inconclusive(summary)
        }
        .into()
    }

    fn wrong_step(
        &self,
        request: &Request,
        Expectation { answers, line, .. }: Expectation,
        seen: String,
    ) -> WrongStep {
        let text =
            self.head.lines.get(&line).or(self.more_lines.get(&line)).cloned().unwrap_or_default();
        WrongStep { call: words::call(request), expected: answers, seen, line, text }
    }
}
