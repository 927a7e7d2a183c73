//! Tests on line: each step is chosen once the last one has been answered.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::driver::Request;
use super::overlap::{Given, given};
use super::test::{Harness, spec_fault, unjudged_assertion, with_picks};
use super::trouble::TroubleKind;
use super::walk_overlapping::Loss;
use super::{Outcome, Problem, Spec, TestRun, Verdict, acceptance, is_interrupted, words};
use mbtgen_core::budget::Budget;
use mbtgen_core::interpret::{Call, Response};
use mbtgen_core::model::hypothesis::{Block, GoalKind};
use mbtgen_core::model::{DecisionPath, Model, Name};
use mbtgen_core::options::Options;
use mbtgen_engine::select::select;
use mbtgen_engine::walk_solver::WalkSolver;
use mbtgen_smt::oracle::Oracle;
use mbtgen_smt::term::Terms;
use mbtgen_suite::format::Answer;
use mbtgen_suite::{self as suite, read};
use mbtgen_walk::walker::{Tried, Walker};

/// A job gives up once so many of its walks have failed, or have got nowhere one after another.
const MOST_PROBLEMS: usize = 20;
/// A walk ends once the system has kept more picks than these to itself.
const MOST_UNKNOWNS: usize = 10;

/// A shorter walk is over before it would gain from solved tests to start with.
const STEPS_WORTH_STARTS: usize = 1_000;
/// The part of the budget that goes to finding those.
const STARTS_PER_BUDGET: u64 = 20;

struct Walk<'a> {
    spec: Spec<'a>,
    history: Vec<Answer>,
    accepted: BTreeSet<Name>,
    sent: usize,
    driver_time: Duration,
    /// The request whose answer was lost, if there is one, and those that were sent ahead of that answer.
    lost: Vec<(Request, Given)>,
}

impl TestRun<'_> {
    /// The steps are shared out among the jobs. Each walks from a seed of its own.
    pub fn walk<'s>(&'s self, spec: Spec<'s>, blocks: &[Block], steps: usize, seed: u64) {
        let jobs = self.jobs.min(steps);
        let numbers = Walker::numbers(spec.model);
        let solver = WalkSolver { model: spec.model, options: spec.options };
        let starts =
            if steps < STEPS_WORTH_STARTS { Vec::new() } else { solved_tests(spec, blocks) };
        let walker = |seed| {
            Walker::new(spec.model, spec.options, &numbers, seed)
                .with_solver(&solver)
                .obeying(blocks)
                .starting_from(&starts)
                .keeping_off_rounding_borders(spec.rules)
        };
        self.in_jobs(steps, |harness| {
            let job = harness.driver.job;
            let share = (steps + jobs - 1 - job) / jobs;
            self.walk_alone(harness, spec, share, walker(seed ^ (job as u64) << 32))
        });
        let mut accepted = BTreeSet::new();
        for outcome in self.ended().outcomes.values() {
            if !matches!(outcome.verdict(), Verdict::Pass | Verdict::Known) || is_interrupted() {
                return;
            }
            accepted.extend(outcome.accepted.iter().cloned());
        }
        self.lead_to_the_rest(spec, blocks, &accepted, &|outcome| self.end_walk(jobs, outcome));
    }

    /// The walks that have ended, named by these numbers.
    pub fn take_walks(&self, numbers: impl Iterator<Item = usize>) -> Vec<Outcome> {
        let ended = std::mem::take(&mut self.ended().outcomes);
        let named = ended.into_values().zip(numbers).map(|(outcome, number)| Outcome {
            name: format!("walk_{number}"),
            set: "walk".to_owned(),
            ..outcome
        });
        let mut outcomes = Vec::from_iter(named);
        acceptance::withhold_passes(&mut outcomes);
        outcomes
    }

    fn end_walk(&self, job: usize, outcome: Outcome) {
        (self.progress)(&outcome);
        let outcomes = &mut self.ended().outcomes;
        outcomes.insert((job, outcomes.len()), outcome);
    }

    fn walk_alone<'h>(
        &self,
        harness: &mut Harness<'h>,
        spec: Spec<'h>,
        mut left: usize,
        mut walker: Walker<'_>,
    ) {
        let (mut failures, mut problems) = (0, 0);
        while left > 0 && !is_interrupted() && !harness.driver.is_hopeless() {
            let mut outcome = self.walk_once(harness, spec, &mut walker, left);
            if super::known::recognise(self.known, &mut outcome) {
                walker.avoid_the_last();
            }
            let is_spec_wrong = outcome.problem.iter().any(|problem| problem.spec_fault.is_some());
            let got_somewhere = outcome.verdict() == Verdict::Pass || outcome.steps > 1;
            failures += usize::from(outcome.verdict() == Verdict::Fail);
            problems = if got_somewhere { 0 } else { problems + 1 };
            left -= outcome.steps;
            self.end_walk(harness.driver.job, outcome);
            if is_spec_wrong
                || problems >= MOST_PROBLEMS
                || failures >= if self.fails_fast { 1 } else { MOST_PROBLEMS }
            {
                break;
            }
        }
        self.ended().subdomains.extend(walker.subdomains());
        self.ended().avoided.extend(walker.avoided());
    }

    /// From a reset to the next, in at most so many steps.
    fn walk_once<'h>(
        &self,
        harness: &mut Harness<'h>,
        spec: Spec<'h>,
        walker: &mut Walker<'_>,
        most: usize,
    ) -> Outcome {
        if self.clients > 1 || spec.model.acts_alone(spec.rules) {
            return self.walk_overlapping(harness, (spec, walker), None, most);
        }
        let start = Instant::now();
        let terms = Terms::default();
        let mut oracle = Oracle::new(spec.model, spec.rules, &terms, spec.options.solving())
            .watching_assertions();
        let reset = Instant::now();
        let outcome = harness.reset();
        let (history, accepted) = Default::default();
        let mut walk = Walk {
            spec,
            history,
            accepted,
            sent: 0,
            driver_time: reset.elapsed(),
            lost: Vec::new(),
        };
        walker.reset();
        let outcome = outcome.and_then(|()| {
            while walk.sent < most
                && !is_interrupted()
                && walk.stretch(harness, walker, &mut oracle, most)?
            {}
            let why = match walk.sent {
                0 if is_interrupted() => "mbtgen was interrupted",
                0 => "no call was found that meets its `assume` in the initial state",
                _ => return Ok(()),
            };
            Err(Problem::inconclusive(why).into())
        });
        if !walk.lost.is_empty() {
            let requests =
                oracle.calls().into_iter().filter_map(|call| request(spec.model, &call).ok());
            let earlier = Vec::from_iter(requests.zip(walk.history));
            // At the first loss, the walker has planned steps that were never sent.
            let most = if harness.loses_answers { most } else { earlier.len() + walk.lost.len() };
            harness.loses_answers = true;
            let outcome = self.walk_overlapping(
                harness,
                (spec, walker),
                Some(Loss { earlier: &earlier, states: oracle.states(), later: walk.lost }),
                most,
            );
            return Outcome { time: start.elapsed(), ..outcome };
        }
        let time = start.elapsed();
        self.ended().model_time += time.saturating_sub(walk.driver_time);
        let problem = match outcome {
            Ok(()) => unjudged_assertion(spec, &oracle),
            Err(mut problem) => {
                problem.calls.splice(0..0, oracle.calls());
                let requests =
                    problem.calls.iter().filter_map(|call| request(spec.model, call).ok());
                let history = requests.map(|request| words::call(&request)).zip(&walk.history);
                let history = Vec::from_iter(history);
                Some(harness.completed(problem, history.into_iter()))
            }
        };
        Outcome { steps: walk.sent, time, accepted: walk.accepted, problem, ..Outcome::default() }
    }
}

impl Walk<'_> {
    /// Plans steps up to the first in which the system has a say, and takes them. Planning many at
    /// once is much quicker than one between each two exchanges. Says whether the walk goes on.
    fn stretch(
        &mut self,
        harness: &mut Harness<'_>,
        walker: &mut Walker<'_>,
        oracle: &mut Oracle<'_>,
        most: usize,
    ) -> Result<bool, Box<Problem>> {
        let start = oracle.state().clone();
        let mut planned = Vec::<Tried>::with_capacity(64);
        let mut sent_ahead = Vec::new();
        let end = loop {
            let state = planned.last().map_or(&start, |last| &last.step.state);
            match (self.sent + planned.len() < most).then(|| walker.next(state)) {
                Some(Ok(Some(tried)))
                    if oracle.is_certain(&tried.call) && !harness.loses_answers =>
                {
                    let Tried { subdomain, call, step, .. } = &tried;
                    let states = [state, &step.state];
                    walker.took((*subdomain, call), *subdomain, &step.response, states);
                    if harness.driver.is_pipelined && sent_ahead.len() == planned.len() {
                        sent_ahead.extend(self.send_ahead(harness, call));
                    }
                    planned.push(tried);
                }
                end => break end.unwrap_or(Ok(None)),
            }
        };
        let mut sent_ahead = sent_ahead.into_iter();
        for tried in planned.into_iter().take_while(|_| !is_interrupted()) {
            let subdomain = tried.subdomain;
            walker.last_given = Some(subdomain);
            let outcome = self.step(harness, oracle, tried, sent_ahead.next());
            if !self.lost.is_empty() {
                self.take_answers_after_a_loss(harness, sent_ahead.by_ref());
            }
            outcome?;
            walker.subdomain_is_met(subdomain);
        }
        let faulty = |(call, fault): (Call, Box<_>)| {
            spec_fault(self.spec, &fault, &[oracle.calls(), vec![call]].concat())
        };
        let Some(tried) = end.map_err(faulty)?.filter(|_| !is_interrupted()) else {
            return Ok(false);
        };
        let planned = tried.subdomain;
        walker.last_given = Some(planned);
        let call = tried.call.clone();
        let before = oracle.state().clone();
        if oracle.outlook(&call.without_picks(self.spec.model)).is_safe
            && let (decision_path, Some(response)) = self.step(harness, oracle, tried, None)?
        {
            let taken = walker.subdomain(call.operation, &decision_path);
            let as_taken = walker.follows_picks().then(|| oracle.calls().pop()).flatten();
            walker.took(
                (planned, as_taken.as_ref().unwrap_or(&call)),
                taken,
                &response,
                [&before, oracle.state()],
            );
            walker.subdomain_is_met(taken);
        }
        Ok(oracle.unknowns() <= MOST_UNKNOWNS)
    }

    /// After any other trouble the walk cannot go on, and stays inconclusive.
    fn take_answers_after_a_loss(
        &mut self,
        harness: &mut Harness<'_>,
        sent: impl Iterator<Item = Request>,
    ) {
        for request in sent {
            let Ok(answer) = given(harness.driver.answer_to(&request)) else {
                return self.lost.clear();
            };
            self.lost.push((request, answer));
        }
    }

    /// There is none if it has not been sent. Whatever has kept it back will come up again in its turn.
    fn send_ahead(&mut self, harness: &mut Harness<'_>, call: &Call) -> Option<Request> {
        let start = Instant::now();
        let request = request(self.spec.model, call).ok();
        let sent = request.filter(|request| harness.driver.send(request).is_ok());
        self.driver_time += start.elapsed();
        sent
    }

    /// A problem holds the last call if the oracle does not.
    fn step(
        &mut self,
        harness: &mut Harness<'_>,
        oracle: &mut Oracle<'_>,
        tried: Tried,
        sent_ahead: Option<Request>,
    ) -> Result<(DecisionPath, Option<Response>), Box<Problem>> {
        let (spec, Tried { call, step, .. }) = (self.spec, tried);
        let is_certain = oracle.is_certain(&call);
        let start = Instant::now();
        let is_sent = sent_ahead.is_some();
        let request = sent_ahead.map_or_else(|| request(spec.model, &call), Ok);
        let mut request = request
            .map_err(|why| Problem::inconclusive(format!("a call cannot be sent: {why}")))?;
        request.released = suite::handles::released_by(spec.model, oracle.state(), &call);
        self.sent += 1;
        let seen = if is_sent {
            harness.driver.answer_to(&request)
        } else {
            harness.driver.step(&request)
        };
        let seen = match seen {
            Ok(seen) => seen,
            Err(trouble) => {
                if trouble.kind == TroubleKind::Lost {
                    self.lost.push((request.clone(), None));
                }
                let expectation = harness.expectation(spec, &call, step, !is_certain);
                let mut problem = harness.troubled(&request, expectation, trouble);
                problem.calls.extend(with_picks(spec, oracle, &call.without_picks(spec.model)));
                return Err(problem);
            }
        };
        let response = read::response(spec.model, call.operation, &seen);
        self.driver_time += start.elapsed();
        let judgement = match is_certain {
            true => oracle.judge_certain(call, Ok(step), response.as_ref()),
            false => oracle.judge(call.without_picks(spec.model), response.as_ref()),
        };
        let decision_path = harness.judged((spec, oracle), judgement, (&request, &seen), None)?;
        if !seen.is_refusal() {
            self.accepted.insert(request.op);
        }
        self.history.push(seen);
        Ok((decision_path, response))
    }
}

/// Tests that take each decision. Whatever they show of the spec, the walk will too.
fn solved_tests(spec: Spec<'_>, blocks: &[Block]) -> Vec<Vec<Call>> {
    let budget =
        Budget::of(spec.options.budget.limit() / STARTS_PER_BUDGET / blocks.len().max(1) as u64);
    let options = Options { budget: &budget, ..spec.options };
    let covering = |block: &Block| Block {
        cover: vec![GoalKind::Decisions],
        is_default: false,
        ..block.clone()
    };
    let blocks = Vec::from_iter(blocks.iter().map(covering));
    select(spec.model, spec.sources, &blocks, options, &|_, _| {}).starts()
}

pub fn request(model: &Model, call: &Call) -> Result<Request, String> {
    let operation = &model[call.operation];
    Ok(Request {
        op: operation.name.clone(),
        from: call.sender.and_then(|sender| model.object_names.get(sender.0).cloned()),
        args: suite::arguments(model, &operation.parameters, &call.arguments)?,
        released: Default::default(),
    })
}
