//! Tests on line: each step is chosen once the last one has been answered.

use std::time::{Duration, Instant};

use rustc_hash::FxHashSet;

use super::driver::Request;
use super::test::{Bench, spec_fault};
use super::{Outcome, Problem, Run, Spec, Verdict, is_interrupted, words};
use crate::interpret::Call;
use crate::model::{Model, OperationId, Trace};
use crate::oracle::{Judgement, Oracle};
use crate::select::walk::Walker;
use crate::suite::format::Answer;
use crate::suite::{self, read};
use crate::term::Terms;

/// A job gives up once so many of its walks have not passed, unless they are few among many.
const MOST_PROBLEMS: usize = 20;

#[derive(Default)]
pub struct Walked {
    /// One for each stretch from a reset to the next.
    pub outcomes: Vec<Outcome>,
    pub subdomains: FxHashSet<(OperationId, Trace)>,
    /// What choosing the steps and judging the answers took, without the exchange with the driver.
    pub model_time: Duration,
}

struct Walk<'a> {
    spec: Spec<'a>,
    history: Vec<Answer>,
    sent: usize,
    driver_time: Duration,
}

impl Run<'_> {
    /// The steps are shared out among the jobs. Each walks from a seed of its own.
    pub fn walk(&self, spec: Spec<'_>, steps: usize, seed: u64) -> Walked {
        let jobs = self.jobs.min(steps);
        let parts = self.in_jobs(steps, |bench| {
            let job = bench.driver.job;
            self.walk_alone(bench, spec, (steps + jobs - 1 - job) / jobs, seed ^ (job as u64) << 32)
        });
        let mut all = Walked::default();
        for mut part in parts {
            all.outcomes.append(&mut part.outcomes);
            all.subdomains.extend(part.subdomains);
            all.model_time += part.model_time;
        }
        all.outcomes
            .iter_mut()
            .zip(1..)
            .for_each(|(outcome, number)| outcome.name = format!("walk_{number}"));
        all
    }

    fn walk_alone(
        &self,
        bench: &mut Bench<'_>,
        spec: Spec<'_>,
        mut left: usize,
        seed: u64,
    ) -> Walked {
        let (numbers, mut walked) = (Walker::numbers(spec.model), Walked::default());
        let (mut walker, mut failures, mut problems) =
            (Walker::new(spec.model, spec.options, &numbers, seed), 0, 0);
        while left > 0 && !is_interrupted() && !bench.driver.is_hopeless() {
            let (start, terms) = (Instant::now(), Terms::default());
            let mut oracle = Oracle::new(spec.model, spec.rules, &terms, spec.options.solving());
            let reset = Instant::now();
            let outcome = bench.reset();
            let mut walk =
                Walk { spec, history: Vec::new(), sent: 0, driver_time: reset.elapsed() };
            walker.reset();
            let outcome = outcome.and_then(|()| {
                while walk.sent < left
                    && !is_interrupted()
                    && walk.step(bench, &mut walker, &mut oracle)?
                {}
                match walk.sent {
                    0 => Err(Problem::inconclusive(
                        "no call was found that meets its `assume` in the initial state",
                    )
                    .into()),
                    _ => Ok(()),
                }
            });
            let time = start.elapsed();
            walked.model_time += time.saturating_sub(walk.driver_time);
            let problem = outcome.err().map(|mut problem| {
                let mut calls = oracle.calls();
                calls.append(&mut problem.calls);
                let requests = calls.iter().filter_map(|call| request(spec.model, call).ok());
                let history = Vec::from_iter(
                    requests.map(|request| words::call(&request)).zip(&walk.history),
                );
                problem.calls = calls;
                bench.completed(problem, history.into_iter())
            });
            let is_spec_wrong =
                problem.as_ref().is_some_and(|problem| problem.spec_fault.is_some());
            let outcome = Outcome {
                name: String::new(),
                set: "walk".to_owned(),
                steps: walk.sent,
                time,
                has_strayed: false,
                problem,
            };
            failures += usize::from(outcome.verdict() == Verdict::Fail);
            problems =
                if outcome.verdict() == Verdict::Pass || walk.sent > 1 { 0 } else { problems + 1 };
            (self.progress)(&outcome);
            walked.outcomes.push(outcome);
            left -= walk.sent;
            if is_spec_wrong
                || problems >= MOST_PROBLEMS
                || failures >= if self.fails_fast { 1 } else { MOST_PROBLEMS }
            {
                break;
            }
        }
        Walked { subdomains: walker.subdomains().collect(), ..walked }
    }
}

impl Walk<'_> {
    /// Says whether the walk goes on. A problem holds the last call if the oracle does not.
    fn step(
        &mut self,
        bench: &mut Bench<'_>,
        walker: &mut Walker<'_>,
        oracle: &mut Oracle<'_>,
    ) -> Result<bool, Box<Problem>> {
        let (spec, before) = (self.spec, oracle.state().clone());
        let proposal = walker.next(&before).map_err(|(call, fault)| {
            spec_fault(spec, &fault, &[oracle.calls(), vec![call]].concat())
        })?;
        let Some((whole, step)) = proposal else { return Ok(false) };
        let (operation, is_certain) = (whole.operation, oracle.is_certain(&whole));
        let own = |whole: &Call| Call {
            arguments: whole.arguments[..spec.model[operation].parameters.len()].to_vec(),
            ..*whole
        };
        if !is_certain && !oracle.outlook(&own(&whole)).is_safe {
            return Ok(true);
        }
        let start = Instant::now();
        let request = request(spec.model, &whole)
            .map_err(|why| Problem::inconclusive(format!("a call cannot be sent: {why}")))?;
        self.sent += 1;
        let seen = match bench.driver.step(&request) {
            Ok(seen) => seen,
            Err(trouble) => {
                let expectation = bench.expectation(spec, &whole, step, !is_certain);
                let mut problem = bench.troubled(&request, expectation, trouble);
                problem.calls.push(whole);
                return Err(problem);
            }
        };
        let response = read::response(spec.model, operation, &seen);
        self.driver_time += start.elapsed();
        let judgement = match is_certain {
            true => oracle.judge_certain(whole, Ok(step), response.as_ref()),
            false => oracle.judge(own(&whole), response.as_ref()),
        };
        if let (Judgement::Allowed(trace), Some(response)) = (&judgement, &response) {
            walker.took((!is_certain).then_some(trace), response, [&before, oracle.state()]);
        }
        bench.judged((spec, oracle), judgement, (&request, &seen), None)?;
        self.history.push(seen);
        Ok(true)
    }
}

fn request(model: &Model, call: &Call) -> Result<Request, String> {
    let operation = &model[call.operation];
    Ok(Request {
        op: operation.name.clone(),
        from: call.sender.and_then(|sender| model.object_names.get(sender.0).cloned()),
        args: suite::arguments(model, &operation.parameters, &call.arguments)?,
    })
}
