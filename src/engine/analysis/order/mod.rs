//! Finds where the order of a Set, a Bag or a Map reaches an answer.
//!
//! The model keeps their elements in the order of insertion, which a system need not do. So walks or
//! tests are replayed on a copy that reads them backwards. There is a warning only if the oracle would fail
//! a system that does as the copy does, so an `any` with one match or a sum by `iterate` draws none.

mod mirror;

use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::interpret::{self, Call, Response, Step};
use mbtgen_core::model::hypothesis::Oracle as Rules;
use mbtgen_core::model::{Decomposition, Model, State};
use mbtgen_core::options::Options;
use mbtgen_core::shrink::{Pass, shrink};
use mbtgen_smt::oracle::{Judgement, Oracle};
use mbtgen_smt::term::Terms;
use mbtgen_suite::shown::shown_by;
use mbtgen_suite::{Test, compare, describe_call, describe_response};
use mbtgen_walk::walker::{Tried, Walker};
use mirror::{Reading, mirrored};

/// The walks end after so many steps in all, or once these have taken so much work.
const STEPS: usize = 2_000;
const WORK: usize = 2_000_000;
const WALK_LENGTH: usize = 40;
const TESTS: usize = 500;
const TEST_LENGTH: usize = 100;
/// For each reading, so many differences are put to the oracle.
const JUDGED: usize = 4;

struct Search<'a> {
    model: &'a Model,
    rules: &'a Rules,
    options: Options<'a>,
    /// Two readings may only matter together, as when one list is indexed by the places of another.
    all_mirrored: Model,
}

pub fn order_leaks_in_walks(model: &Model, rules: &Rules, options: Options) -> Vec<Diagnostic> {
    leaks(model, rules, options, || walks(model, options))
}

/// It looks at the start of so many tests, spread over all.
pub fn order_leaks_in_tests(
    model: &Model,
    rules: &Rules,
    options: Options,
    tests: &[Test],
) -> Vec<Diagnostic> {
    let sample = tests.iter().step_by(tests.len().div_ceil(TESTS).max(1));
    let start = |test: &Test| test.calls().into_iter().take(TEST_LENGTH).collect();
    leaks(model, rules, options, || sample.map(start).collect())
}

/// Most specs read nothing in order, and need no sequences.
fn leaks(
    model: &Model,
    rules: &Rules,
    options: Options,
    sequences: impl FnOnce() -> Vec<Vec<Call>>,
) -> Vec<Diagnostic> {
    let readings = mirror::readings(model);
    if readings.is_empty() || model.operations.is_empty() {
        return Vec::new();
    }
    let search = Search { model, rules, options, all_mirrored: mirrored(model, &readings) };
    let mut walks = sequences();
    walks.retain(|calls| search.other_answers(&search.all_mirrored, calls).is_some());
    let mut warnings = search.leaks_among(&readings, walks.iter().collect());
    warnings.sort_by_key(|warning| warning.span);
    warnings
}

fn walks(model: &Model, options: Options) -> Vec<Vec<Call>> {
    let numbers = Walker::numbers(model);
    let options = Options { max_length: WALK_LENGTH, ..options };
    let solver = crate::walk_solver::WalkSolver { model, options };
    let mut walker = Walker::new(model, options, &numbers, options.seed).with_solver(&solver);
    let (mut walks, mut steps, mut work) = (Vec::new(), 0, 0);
    while steps < STEPS && work < WORK {
        let mut state = model.initial.clone();
        let mut calls = Vec::new();
        walker.reset();
        while work < WORK
            && let Ok(Some(Tried { subdomain, call, step, .. })) = walker.next(&state)
        {
            work += step.work;
            if !step.is_dropped {
                walker.took((subdomain, &call), subdomain, &step.response, [&state, &step.state]);
                state = step.state;
                calls.push(call);
            }
        }
        // A walk that gets nowhere has tried many calls.
        steps += if calls.is_empty() { STEPS / 4 } else { calls.len() };
        walks.push(calls);
    }
    walks
}

impl Search<'_> {
    /// Halves the readings for as long as some walk tells their mirror from the model.
    fn leaks_among(&self, readings: &[Reading<'_>], mut walks: Vec<&Vec<Call>>) -> Vec<Diagnostic> {
        if walks.is_empty() {
            return Vec::new();
        }
        let copy = mirrored(self.model, readings);
        walks.retain(|calls| self.other_answers(&copy, calls).is_some());
        if let [reading] = readings {
            let mut walks = walks.into_iter().take(JUDGED);
            return Vec::from_iter(walks.find_map(|calls| self.leak(reading, &copy, calls)));
        }
        let halves = readings.chunks(readings.len().div_ceil(2));
        halves.flat_map(|half| self.leaks_among(half, walks.clone())).collect()
    }

    /// The copy's answers, up to the first that differs from the model's. `None` if all agree.
    fn other_answers(&self, copy: &Model, calls: &[Call]) -> Option<Vec<Response>> {
        let mut state = self.model.initial.clone();
        let mut mirrored_state = self.model.initial.clone();
        let mut answers = Vec::new();
        for call in calls {
            let expected = step(self.model, &state, call)?;
            let given = step(copy, &mirrored_state, call)?;
            let seen = match given.response {
                Response::Accepted(output) => Response::Accepted(output.observable(self.rules)),
                refusal => refusal,
            };
            let agrees =
                compare::agree(self.model, self.rules, call.operation, &expected.response, &seen);
            answers.push(seen);
            if !agrees {
                return Some(answers);
            }
            // A reading that only fills a Set in another order is not to blame for what reads that Set.
            mirrored_state =
                if given.state == expected.state { expected.state.clone() } else { given.state };
            state = expected.state;
        }
        None
    }

    fn leak(&self, reading: &Reading<'_>, copy: &Model, calls: &[Call]) -> Option<Diagnostic> {
        let model = self.model;
        let calls = self.shortened(copy, calls);
        self.other_answers(&self.all_mirrored, &calls)?;
        let answers = self.other_answers(copy, &calls)?;
        let last = calls.last()?;
        let [expected, other] = [&self.rejection(&calls, &answers)?.response, answers.last()?]
            .map(|answer| describe_response(model, last, answer));
        let kind = reading.kind.name();
        let message = format!("the order of this {kind} reaches an answer");
        let warning = Diagnostic::warning(reading.span, message)
            .note(format!("{}{expected}", shown_by(model, &calls)))
            .note(format!("another order fails the test: {}{other}", describe_call(model, last)));
        Some(warning.help(
            "sort by a key without ties, keep an `OrderedSet` or a `Sequence`, or let the system `choose`",
        ))
    }

    /// Shrinks the calls, so that the last one is the first whose answers differ.
    fn shortened(&self, copy: &Model, calls: &[Call]) -> Vec<Call> {
        let cut = |calls: &[Call]| Some(calls[..self.other_answers(copy, calls)?.len()].to_vec());
        let Some(calls) = cut(calls) else { return Vec::new() };
        let mut still_differs = |fewer: Vec<Call>| cut(&fewer);
        shrink(self.model, calls, &[Pass::DropStretches], &mut still_differs, self.options.budget)
    }

    /// The step that the oracle expects instead of the last answer. Other picks may explain that answer.
    fn rejection(&self, calls: &[Call], answers: &[Response]) -> Option<Box<Step>> {
        let terms = Terms::default();
        let mut oracle = Oracle::new(self.model, self.rules, &terms, self.options.solving());
        for (call, answer) in calls.iter().zip(answers) {
            match oracle.judge(call.without_picks(self.model), Some(answer)) {
                Judgement::Allowed(_) => {}
                Judgement::Wrong(expected) => return expected,
                _ => return None,
            }
        }
        None
    }
}

/// There is none if no test may make the call.
fn step(model: &Model, state: &State, call: &Call) -> Option<Step> {
    let step = interpret::step(model, state, call, Decomposition::None).ok()?;
    (step.response != Response::Unassumed).then_some(step)
}
