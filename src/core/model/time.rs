//! Time. A timer holds what is left of its delay, so a state does not say when it was reached.

use dashu_int::IBig;

use super::{
    AttributeId, Expr, Model, OperationId, Post, Repeat, Rewriter, Role, Slot, State, TransitionId,
    build,
};

#[derive(Clone, Debug, Default)]
pub struct Clock {
    /// A spec that never mentions time has none. Its post has one `Repeat` with `passed`.
    pub elapse: Option<OperationId>,
    /// There is none unless something reads `now`.
    pub now: Option<AttributeId>,
    /// In the order written. Each attribute is `null` while its timer does not run.
    pub timers: Vec<(TransitionId, AttributeId)>,
    /// Something in this copy of a model tells one long wait from several short ones.
    pub minds_whole_waits: bool,
}

struct Inserter<'a> {
    /// The slot with the time that a round takes, once the loop has been entered.
    passed: Option<Slot>,
    sequel: &'a mut dyn FnMut(Expr) -> Post,
}

impl Rewriter for Inserter<'_> {
    fn expression(&mut self, expr: &Expr) -> Expr {
        expr.clone()
    }

    fn post(&mut self, post: &Post) -> Post {
        match post {
            Post::Repeat(repeat) if let Repeat { passed: Some(slot), .. } = **repeat => {
                self.passed = Some(slot);
                post.with_parts(self)
            }
            Post::Let(slot, value) if Some(*slot) == self.passed => {
                Post::Sequence(vec![post.clone(), (self.sequel)(build::local(*slot, value.span))])
            }
            _ => post.with_parts(self),
        }
    }
}

impl Model {
    pub fn is_elapse(&self, operation: OperationId) -> bool {
        self.clock.elapse == Some(operation)
    }

    /// Adds to each round of `elapse`, before its timer fires. `post` is given the time that passes.
    pub fn as_time_passes(&mut self, mut post: impl FnMut(Expr) -> Post) {
        if let Some(elapse) = self.clock.elapse {
            self[elapse].post =
                Inserter { passed: None, sequel: &mut post }.post(&self[elapse].post);
        }
    }

    /// What is left of each timer that runs, the soonest first.
    pub fn deadlines(&self, state: &State) -> Vec<IBig> {
        let attributes = (0..self.attributes.len()).map(AttributeId);
        let all = attributes
            .filter(|id| matches!(self[*id].role, Role::Timer | Role::StoppedTimer))
            .flat_map(|timer| {
                let machines = state.instances(self, self[timer].owner);
                machines.filter_map(move |id| state.field(self, id, timer)?.as_integer().cloned())
            });
        let mut all = Vec::from_iter(all);
        all.sort();
        all.dedup();
        all
    }
}
