//! `cover: assertions`. Each assertion is woven into a copy of the model, where its patterns are goals.

use super::goals::{Catalogue, GoalId};
use super::machines::Wishes;
use super::plan::{self, Plan};
use super::position::Matcher;
use super::report::{self, Report, Status};
use super::seek::Seeker;
use super::trail::Stepper;
use super::{ENUMERATED_PER_SEARCHED, choose, in_parallel};
use crate::select::{Halted, Selector};
use mbtgen_core::assertion::validation::Kind;
use mbtgen_core::assertion::{Purpose, Runner, Woven};
use mbtgen_core::interpret::Call;
use mbtgen_core::model::Model;
use mbtgen_core::model::assertion::Assertion;
use mbtgen_core::model::hypothesis::{Block, GoalKind};
use mbtgen_core::options::Options;
use mbtgen_core::source::Sources;
use mbtgen_suite::Test;

/// What to do about the goals that the given tests leave.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rest {
    AddTests,
    OnlySeek,
    OnlyProve,
}

impl Selector<'_> {
    /// The block's tests start at `first`. Those that it has so far meet what they can.
    pub(super) fn exercise_assertions(
        &mut self,
        sources: &Sources,
        first: usize,
    ) -> Halted<Vec<Report>> {
        let (model, block, options, mut reports) =
            (self.model, self.block, self.options, Vec::new());
        let can_follow = Matcher::new(model, block, options, &Wishes::default()).can_follow();
        let mut pool: Vec<Option<Test>> = match can_follow {
            true => Vec::new(),
            false => self
                .breadth_first(options.search * ENUMERATED_PER_SEARCHED, false)?
                .tests
                .into_iter()
                .map(Some)
                .collect(),
        };
        for assertion in &model.claims.assertions {
            let places = Vec::from_iter((0..pool.len()).filter(|place| pool[*place].is_some()));
            let (count, tests) =
                (self.tests.len() - first, self.tests[first..].iter().chain(pool.iter().flatten()));
            let (tests, rest) = (
                Vec::from_iter(tests.map(Test::calls)),
                if can_follow { Rest::AddTests } else { Rest::OnlyProve },
            );
            let (mut own, added) =
                exercise((model, sources, block, options), assertion, &tests, rest);
            added.iter().try_for_each(|calls| self.add_sequence(calls, None))?;
            let mut taken = Vec::new();
            for report in &mut own {
                let Status::Covered(test) = &mut report.status else { continue };
                if let Some(place) = test.checked_sub(count).and_then(|own| places.get(own)) {
                    taken.extend(pool[*place].is_some().then_some(*place));
                    self.tests.extend(pool[*place].take());
                    *test = count + taken.iter().position(|own| own == place).unwrap_or(0);
                }
                *test += first;
            }
            reports.append(&mut own);
        }
        Ok(reports)
    }
}

/// A test is named by its place among the given ones, which the added ones follow.
pub fn exercise(
    (model, sources, block, options): (&Model, &Sources, &Block, Options),
    assertion: &Assertion,
    tests: &[Vec<Call>],
    rest: Rest,
) -> (Vec<Report>, Vec<Vec<Call>>) {
    if Runner::new(model, &assertion.watcher).end.is_some() {
        return Default::default();
    }
    let woven = Woven::new(model, &assertion.watcher, assertion.span, Purpose::Goals(assertion));
    let (block, wishes) =
        (Block { cover: vec![GoalKind::Assertions], ..block.clone() }, Wishes::default());
    let [mut lenient, mut matcher] =
        [(); 2].map(|()| Matcher::new(&woven.model, &block, options, &wishes));
    lenient.allow_everything();
    matcher.ignores_faults = true;
    let catalogue = &Catalogue::new(&woven.model, sources, &matcher.scope);
    let guesses = tests
        .iter()
        .enumerate()
        .flat_map(|(place, calls)| woven.guesses(calls).into_iter().map(move |own| (place, own)));
    let (places, guesses): (Vec<_>, Vec<_>) = guesses.unzip();
    let mut plans = Vec::from_iter(tests.iter().map(|_| Plan::default()));
    let (mut reports, added) = in_parallel(|| {
        let judge = Stepper { plain: &woven.model, catalogue, matcher: &lenient };
        for (place, plan) in choose(&judge, &guesses, false) {
            plans[places[place]].goals.extend(plan.goals);
        }
        let met: Vec<GoalId> = plans.iter().flat_map(|plan| plan.goals.clone()).collect();
        let stepper =
            if rest == Rest::OnlyProve { judge } else { Stepper { matcher: &matcher, ..judge } };
        let mut seeker = Seeker::new(&stepper, options, &|_| {});
        if rest == Rest::OnlyProve {
            seeker.prove_unmet(&met, &guesses);
        } else {
            seeker.search.knowledge.live.set(catalogue, &met, false);
            seeker.search.absorb(
                guesses
                    .iter()
                    .take(options.search / 10)
                    .map(|calls| (None, calls.clone()))
                    .collect(),
            );
            seeker.seek_only_asked(Vec::new(), false);
        }
        let mut witnesses = seeker.witnesses();
        witnesses.retain(|own| rest == Rest::AddTests && !met.contains(&own.0));
        // A test ends where an assertion fails, so a failure is not packed with what could come after it.
        let fails = |own: &mut (GoalId, Vec<Call>)| {
            catalogue[own.0].what == Kind::Failure.goal(&assertion.name)
        };
        let failures = Vec::from_iter(witnesses.extract_if(.., fails));
        let added =
            [witnesses, failures].into_iter().flat_map(|own| plan::pack(&stepper, own, Vec::new()));
        plans.extend(added);
        let added =
            Vec::from_iter(plans[tests.len()..].iter().map(|plan| woven.plain(&plan.calls)));
        (report::reports(&mut seeker, &block.name, &plans, 0), added)
    });
    // It is for the model to rule a failure out, so that is no gap in the suite.
    reports.retain(|own| {
        own.what != Kind::Failure.goal(&assertion.name) || own.status.test().is_some()
    });
    for report in &mut reports {
        (report.step, report.is_dead_code) = (None, false);
        match &mut report.status {
            Status::Missed(calls) => *calls = woven.plain(calls),
            // They would speak of the copy's hidden attributes.
            Status::Infeasible { reasons, .. } => reasons.clear(),
            _ => {}
        }
    }
    (reports, added)
}
