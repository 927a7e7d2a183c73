//! The paths of each operation through its `pre` and the branches of its post, with what each reads
//! and writes. Decisions inside expressions make no paths, or pairs of paths would be countless.

use rustc_hash::FxHashMap;

use crate::reach::catalogue::{Catalogue, Path, PathId, Summary};
use mbtgen_core::model::{
    DecisionId, DecisionKind, Expr, ExprKind, Footprint, Model, Operation, OperationId, Post, Role,
    Time, Value,
};

/// An operation with more paths has one for each outcome of each branch instead.
const MOST_PATHS: usize = 32;

struct Walker<'a> {
    model: &'a Model,
    operation: &'a Operation,
    /// The decision whose outcome each slot holds.
    decisions: FxHashMap<usize, DecisionId>,
    branches: Vec<DecisionId>,
    splits: bool,
}

pub fn add_paths(catalogue: &mut Catalogue) {
    let Catalogue { model, paths, operations, writers, .. } = catalogue;
    for id in model.operation_ids() {
        let mut summary = Summary::default();
        for path in paths_of(model, id) {
            summary.reads.include(&path.reads);
            summary.writes.include(&path.writes);
            summary.paths.push(PathId(paths.len()));
            paths.push(path);
        }
        if !summary.writes.is_empty() {
            writers.push(id);
        }
        operations.push(summary);
    }
    for reader in model.operation_ids() {
        let supplies = |writer: &OperationId| {
            operations[writer.0].writes.overlaps(&operations[reader.0].reads)
        };
        operations[reader.0].suppliers = model.operation_ids().filter(supplies).collect();
    }
}

fn paths_of(model: &Model, id: OperationId) -> Vec<Path> {
    let operation = &model[id];
    let mut walker = Walker {
        model,
        operation,
        decisions: FxHashMap::default(),
        branches: Vec::new(),
        splits: true,
    };
    let mut start = Path {
        operation: id,
        outcomes: Vec::new(),
        is_refusal: false,
        reads: Footprint::default(),
        writes: Footprint::default(),
        data_reads: Footprint::default(),
    };
    if let Some(pre) = &operation.pre {
        [start.reads, start.data_reads] = walker.reads(&pre.condition);
    }
    let refusal = operation.pre.as_ref().map(|_| Path { is_refusal: true, ..start.clone() });
    let mut paths = walker.walk(&operation.post, vec![start.clone()]);
    if paths.len() > MOST_PATHS {
        (walker.splits, walker.branches) = (false, Vec::new());
        let whole = walker.walk(&operation.post, vec![start]).remove(0);
        let outcomes = walker.branches.iter().flat_map(|id| [(*id, true), (*id, false)]);
        let outcomes =
            outcomes.filter(|(id, holds)| *holds || model[*id].kind != DecisionKind::Transition);
        paths = outcomes.map(|outcome| Path { outcomes: vec![outcome], ..whole.clone() }).collect();
        // With statecharts, a step may pass none of those branches.
        paths.extend((!model.charts.is_empty()).then_some(whole));
    }
    paths.extend(refusal);
    paths
}

impl Walker<'_> {
    /// Too many paths are all dropped, so it is enough to keep one too many.
    fn walk(&mut self, post: &Post, paths: Vec<Path>) -> Vec<Path> {
        let mut paths = self.extend(post, paths);
        paths.truncate(MOST_PATHS + 1);
        paths
    }

    fn extend(&mut self, post: &Post, mut paths: Vec<Path>) -> Vec<Path> {
        if paths.len() > MOST_PATHS {
            return paths;
        }
        let (mut writes, mut taken) = (Footprint::default(), None);
        for expr in post.expressions().into_iter().filter(|_| !matches!(post, Post::Require(_))) {
            let [reads, data_reads] = self.reads(expr);
            for path in &mut paths {
                path.reads.include(&reads);
                path.data_reads.include(&data_reads);
            }
        }
        match post {
            Post::Store(store)
                if matches!(
                    self.model[store.attribute].role,
                    Role::Scratch | Role::Queue | Role::Handle
                ) => {}
            Post::Store(store) => writes.add(store.attribute),
            Post::Create(_, class, _) => writes.add_class(self.model, *class),
            Post::Destroy(_, class) => writes.add_class(self.model, *class),
            Post::Let(slot, value) => {
                self.decisions.extend(decision_of(value).map(|id| (slot.0, id)));
                taken = decision_of(value)
                    .filter(|id| self.model[*id].kind == DecisionKind::Transition);
                self.branches.extend(taken);
            }
            _ => {}
        }
        for path in &mut paths {
            path.writes.include(&writes);
            path.outcomes.extend(taken.filter(|_| self.splits).map(|id| (id, true)));
        }
        match post {
            Post::Sequence(posts) => posts.iter().fold(paths, |paths, post| self.walk(post, paths)),
            Post::Statement(_, inner) | Post::Microstep(inner) | Post::InOrder(inner) => {
                self.walk(inner, paths)
            }
            Post::ForAll { body, .. } => self.walk_loop(body, paths),
            Post::Repeat(repeat) => self.walk_loop(&repeat.body, paths),
            // Only a mutant comes here.
            Post::If(Expr { kind: ExprKind::Probed(probed), .. }, ..)
                if matches!(probed.inner.kind, ExprKind::Constant(Value::Boolean(false))) =>
            {
                paths
            }
            Post::If(condition, then, otherwise) => {
                self.branch(condition, [then, otherwise], paths)
            }
            _ => paths,
        }
    }

    fn walk_loop(&mut self, body: &Post, paths: Vec<Path>) -> Vec<Path> {
        let outer = (std::mem::replace(&mut self.splits, false), self.branches.len());
        let paths = self.walk(body, paths);
        self.splits = outer.0;
        self.branches.truncate(outer.1);
        paths
    }

    fn branch(
        &mut self,
        condition: &Expr,
        [then, otherwise]: [&Post; 2],
        paths: Vec<Path>,
    ) -> Vec<Path> {
        let decision = if let ExprKind::Local(slot) = condition.kind {
            self.decisions.get(&slot.0).copied()
        } else {
            None
        };
        self.branches.extend(decision);
        let Some(decision) = decision.filter(|_| self.splits) else {
            // A statechart's own tests are no decisions, but there may be some behind them.
            let is_true = matches!(&condition.kind, ExprKind::Probed(probed) if matches!(probed.inner.kind, ExprKind::Constant(_)));
            if self.splits && !is_true && (decides(then) || decides(otherwise)) {
                return [self.walk(then, paths.clone()), self.walk(otherwise, paths)].concat();
            }
            let paths = self.walk(then, paths);
            return self.walk(otherwise, paths);
        };
        let each = [(true, then), (false, otherwise)].into_iter().flat_map(|(holds, post)| {
            let mut paths = paths.clone();
            paths.iter_mut().for_each(|path| path.outcomes.push((decision, holds)));
            self.walk(post, paths)
        });
        each.collect()
    }

    /// All that it reads, and the data among that. A chart's own configuration is for `transitionPairs`.
    fn reads(&self, expr: &Expr) -> [Footprint; 2] {
        let (mut reads, mut data, mut pending) =
            (Footprint::default(), Footprint::default(), vec![expr]);
        let mut is_seen = vec![false; self.operation.aliases.len()];
        while let Some(expr) = pending.pop() {
            self.model.walk_with_defs(expr, &mut |part| match part.kind {
                ExprKind::Attribute(_, attribute, time) => match self.model[attribute].role {
                    Role::Scratch | Role::Queue | Role::Handle => {}
                    Role::Configuration if time == Time::Implied => reads.add(attribute),
                    Role::Ghost | Role::StoppedTimer => reads.add(attribute),
                    _ => data.add(attribute),
                },
                ExprKind::AllInstances(class) => data.add_population(class),
                ExprKind::Alias(index) if !std::mem::replace(&mut is_seen[index], true) => {
                    pending.push(&self.operation.aliases[index])
                }
                _ => {}
            });
        }
        reads.include(&data);
        [reads, data]
    }
}

fn decides(post: &Post) -> bool {
    let mut decides = false;
    post.walk(&mut |part| {
        decides |= matches!(part, Post::Let(_, value) if decision_of(value).is_some())
    });
    decides
}

fn decision_of(expr: &Expr) -> Option<DecisionId> {
    match &expr.kind {
        ExprKind::Decision(id, _) => Some(*id),
        ExprKind::Probed(probed) => decision_of(&probed.inner),
        _ => None,
    }
}
