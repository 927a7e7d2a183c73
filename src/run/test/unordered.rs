//! The steps of a test once an answer is lost or calls have overlapped, so that their order is open.

use super::{Expectation, Harness, Trial};
use crate::Problem;
use crate::driver::Request;
use crate::trouble::{Trouble, TroubleKind};
use mbtgen_suite::format::Step;

impl<'a> Harness<'a> {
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
            Some(spec) => trial.overlap(spec)?.note(request, None)?,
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

    /// What a stored step `needs` is about the order that was planned, and so is passed over.
    pub fn request_in_overlap(
        &self,
        trial: &mut Trial<'_>,
        step: &Step,
    ) -> Result<Request, Box<Problem>> {
        let (_, args) = trial.script.prepare(step).map_err(|why| Problem {
            is_bad_luck: true,
            ..Problem::inconclusive(format!("the stored test cannot go on: {why}"))
        })?;
        Ok(Request {
            op: step.op.clone(),
            from: step.from.clone(),
            args,
            released: Default::default(),
        })
    }

    pub(super) fn step_in_overlap(
        &mut self,
        trial: &mut Trial<'_>,
        step: &Step,
    ) -> Result<(), Box<Problem>> {
        let request = self.request_in_overlap(trial, step)?;
        let Some(overlap) = &mut trial.overlap else { return Ok(()) };
        let call = overlap.call_of(&request)?;
        if !overlap.history.is_safe(&[call]) {
            let what =
                "nothing, since the step might break an `assume` and was not sent".to_owned();
            return Err(self.troubled(
                &request,
                Expectation::default(),
                Trouble::inconclusive(TroubleKind::NoPath, what),
            ));
        }
        trial.sent += 1;
        let answer = self.step_in(overlap, &request)?;
        trial.lost += usize::from(answer.is_none());
        trial.bind(self.head, step, answer.as_ref());
        Ok(())
    }
}
