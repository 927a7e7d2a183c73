//! Seeks faults in the first step of each operation, each on an allowance of its own.

use super::Explorer;
use super::findings::Findings;
use super::node::Node;
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::model::hypothesis::Block;
use mbtgen_core::model::{Decomposition, Model, OperationId};
use mbtgen_core::options::Options;
use mbtgen_smt::fork::Obstacle;

/// An operation whose first step may have a fault within the bounds, or lies wholly past them.
pub struct Unseen {
    pub operation: OperationId,
    pub help: &'static str,
}

/// Where the paths through a step cannot be taken one by one, they are merged.
pub fn survey_each_operation(
    model: &Model,
    decomposition: Decomposition,
    options: Options,
    most_steps: usize,
) -> (Vec<Diagnostic>, Vec<Unseen>) {
    let mut findings = Findings::default();
    let terms = Default::default();
    let mut survey = |decomposition, operations: Vec<OperationId>| {
        let block = Block { decomposition, ..Block::all_sequences(model, 1) };
        let mut explorer = Explorer::new(model, &terms, &block, options, &|_, _| {}, &mut findings);
        explorer.meter.most_steps = most_steps;
        let root = Node::root(model, &block);
        let obstacles = operations.into_iter().map(|id| (id, explorer.survey_operation(&root, id)));
        Vec::from_iter(obstacles.filter_map(|(id, obstacle)| Some((id, obstacle?))))
    };
    let (too_large, mut obstacles): (Vec<_>, Vec<_>) =
        survey(decomposition, model.operation_ids().collect()).into_iter().partition(
            |(_, obstacle)| *obstacle == Obstacle::Size && decomposition != Decomposition::None,
        );
    obstacles.extend(survey(Decomposition::None, too_large.iter().map(|(id, _)| *id).collect()));
    obstacles.sort_by_key(|(id, _)| *id);
    let unseen = obstacles
        .into_iter()
        .map(|(operation, obstacle)| Unseen { operation, help: obstacle.explanation() });
    (findings.into_diagnostics(model), unseen.collect())
}

impl Explorer<'_> {
    /// Gives what kept it from looking. A branch past the bounds does so only if it may have a fault,
    /// or if no other is accepted.
    fn survey_operation(&mut self, root: &Node, operation: OperationId) -> Option<Obstacle> {
        self.forget_exploration();
        // Each operation may take a few even shares of what is left.
        let budget = self.options.budget;
        let later = (self.model.operations.len() - operation.0) as u64;
        self.meter.reserve = budget.left() - budget.left() / later.div_ceil(3).max(2);
        let node = Node { rest: Block::any([operation].into_iter(), self.model), ..root.clone() };
        let Findings { suspicions, doubted_outcomes, .. } = *self.findings;
        let mut is_accepted = false;
        let outcome = self.explore(node, &mut |explorer, node, _| {
            match node.conditions.undecided {
                Some(obstacle) => explorer.note_undecided(node, None, obstacle, ""),
                None => is_accepted = true,
            }
            Ok(())
        });
        if outcome.is_err() {
            return Some(Obstacle::Size);
        }
        if self.findings.doubted_outcomes > doubted_outcomes {
            return Some(Obstacle::Effort);
        }
        let bounds_matter = !is_accepted || self.findings.suspicions > suspicions;
        let mut obstacles = self.undecided.values().map(|(obstacle, _)| *obstacle);
        obstacles
            .find(|obstacle| bounds_matter || matches!(obstacle, Obstacle::Effort | Obstacle::Size))
    }
}
