//! Stands in where a test cannot follow an assertion: one that every run of the model meets is met by
//! any answers that the model explains.

use std::sync::OnceLock;

use super::decide::Inquiry;
use super::sequences;
use mbtgen_core::model::assertion::Verdict;
use mbtgen_core::model::hypothesis::Oracle as Rules;
use mbtgen_core::model::{Model, Post};
use mbtgen_core::options::Options;
use mbtgen_core::source::Sources;

/// Only a proof is of use here, so no long counterexample is sought.
const DEPTH: usize = 4;

/// Each assertion is tried at most once, when it is first asked about.
pub struct ProvedAssertions<'a> {
    inquiry: Inquiry<'a>,
    /// Otherwise an answer may be explained by a run whose events differ from it.
    sees_runs_as_they_are: bool,
    answers: Vec<OnceLock<bool>>,
}

impl<'a> ProvedAssertions<'a> {
    pub fn new(
        model: &'a Model,
        sources: &'a Sources,
        rules: &Rules,
        options: Options<'a>,
    ) -> Self {
        Self {
            inquiry: Inquiry { model, sources, options, depth: DEPTH, lemmas: &[] },
            sees_runs_as_they_are: rules.keeps_order
                && rules.ignored.is_empty()
                && !may_free_order(model),
            answers: vec![OnceLock::new(); model.claims.assertions.len()],
        }
    }

    pub fn has(&self, place: usize) -> bool {
        let assertion = &self.inquiry.model.claims.assertions[place];
        let prove = || sequences::safety(&self.inquiry, assertion).verdict == Verdict::Holds;
        self.sees_runs_as_they_are
            && *self.answers[place].get_or_init(|| mbtgen_smt::solver::in_new_context(prove))
    }
}

/// The messages of a loop may come in any order, and the prover knows only the model's.
fn may_free_order(model: &Model) -> bool {
    let mut sends_in_a_loop = false;
    for operation in &model.operations {
        operation.post.walk(&mut |post| {
            if let Post::ForAll { body, .. } = post {
                body.walk(&mut |inner| sends_in_a_loop |= matches!(inner, Post::Send(_)));
            }
        });
    }
    sends_in_a_loop
}
