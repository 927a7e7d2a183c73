//! The steps of a test once an answer is lost or calls have overlapped, so that their order is open.

use super::{Expectation, Harness, Trial};
use crate::driver::Request;
use crate::trouble::Trouble;
use crate::{Problem, Spec, words};
use mbtgen_suite::format::Step;

impl<'a> Harness<'a> {
    /// From here on the checker of histories judges the test.
    pub fn leave_the_order_open<'t>(
        &mut self,
        spec: Spec<'t>,
        trial: &mut Trial<'t>,
    ) -> Result<(), Box<Problem>> {
        if trial.overlap.is_none()
            && spec.model.live.start.is_some()
            && let Some((_, oracle)) = &mut trial.oracle
        {
            self.reveal_start((spec, oracle), &mut trial.history)?;
        }
        trial.overlap(spec).map(drop)
    }

    pub(super) fn lose_answer<'t>(
        &mut self,
        trial: &mut Trial<'t>,
        (step, request): (&Step, &Request),
        trouble: Trouble,
    ) -> Result<(), Box<Problem>>
    where
        'a: 't,
    {
        trial.lost += 1;
        let is_query = self.head.signatures.operations.get(&step.op).is_some_and(|each| each.query);
        match self.spec {
            Some(spec) => trial.overlap(spec)?.note(request, None, &self.driver.passage)?,
            // Any other call may take effect at a later time, when even one that was to be refused is not.
            None if is_query && step.open.is_none() && self.driver.handles.is_empty() => {}
            None => {
                let mut problem = self.troubled(request, Expectation::default(), trouble);
                problem.summary +=
                    ", and the stored test cannot go on without it; `--spec` lets the model judge";
                return Err(Problem { is_bad_luck: true, ..*problem }.into());
            }
        }
        trial.bind(self.head, step, None);
        Ok(())
    }

    /// What a stored step `needs` is about the order that was planned, and so is passed over. Its arguments follow
    /// what the system has picked, or else are the planned ones. There is none if neither may be sent.
    pub fn request_in_overlap(
        &self,
        trial: &mut Trial<'_>,
        step: &Step,
        checks: bool,
    ) -> Option<Request> {
        let following = trial.script.prepare(step).ok().map(|(_, args)| args);
        let planned = step.plan.as_ref().map(|plan| plan.args.clone());
        let request = |args| Request {
            op: step.op.clone(),
            from: step.from.clone(),
            args,
            released: Default::default(),
        };
        following.into_iter().chain(planned).map(request).find(|request| {
            trial.overlap.as_mut().filter(|_| checks).is_none_or(|overlap| overlap.is_safe(request))
        })
    }

    pub fn unsendable(&self, step: &Step) -> Box<Problem> {
        let summary = format!(
            "`{}` was not sent, since it might break an `assume` or a type after what the system has done",
            step.op
        );
        Problem { is_bad_luck: true, ..Problem::inconclusive(words::printable(&summary)) }.into()
    }

    pub(super) fn step_in_overlap(
        &mut self,
        trial: &mut Trial<'_>,
        step: &Step,
    ) -> Result<(), Box<Problem>> {
        let is_sent = self.head.signatures.unsent(&step.op).is_none();
        if let Some(overlap) = &mut trial.overlap {
            overlap.history.now = self.driver.now();
        }
        let request = self.request_in_overlap(trial, step, is_sent);
        let Some(overlap) = &mut trial.overlap else { return Ok(()) };
        if request.is_none() && !trial.has_raced {
            return Err(self.unsendable(step));
        }
        trial.sent += 1;
        // A step after a race only observes, and may suit another order than the one that was taken.
        let Some(request) = request else { return Ok(()) };
        if !is_sent {
            let call = overlap.call_of(&request)?;
            self.wait_for(overlap, &call)?;
            trial.bind(self.head, step, Some(&step.expect));
            return Ok(());
        }
        let answer = self.step_in(overlap, &request)?;
        trial.lost += usize::from(answer.is_none());
        trial.bind(self.head, step, answer.as_ref());
        Ok(())
    }
}
