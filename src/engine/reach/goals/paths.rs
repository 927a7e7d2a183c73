//! The paths of each operation through its `pre` and the branches of its post, with what each reads
//! and writes. Decisions inside expressions make no paths, or pairs of paths would be countless.

use rustc_hash::FxHashMap;

use super::{Aim, Catalogue, Scope, Summary, abridged};
use mbtgen_core::model::hypothesis::GoalKind;
use mbtgen_core::model::{
    AttributeId, DecisionId, DecisionKind, DecisionPath, Expr, ExprKind, Footprint, Model,
    Operation, OperationId, Outcome, Post, Role, Time,
};

/// An operation with more paths has one for each outcome of each branch instead.
const MOST_PATHS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PathId(pub usize);

#[derive(Clone)]
pub struct Path {
    pub operation: OperationId,
    pub outcomes: Vec<(DecisionId, bool)>,
    pub is_refusal: bool,
    pub reads: Footprint,
    pub writes: Footprint,
    /// Without what a statechart reads of its own configuration, which `transitionPairs` is about.
    data_reads: Footprint,
}

struct Walker<'a> {
    model: &'a Model,
    operation: &'a Operation,
    /// The decision whose outcome each slot holds.
    decisions: FxHashMap<usize, DecisionId>,
    branches: Vec<DecisionId>,
    splits: bool,
}

impl Path {
    pub fn is_taken(&self, decision_path: &DecisionPath, is_refused: bool) -> bool {
        let is_traced = |&(id, holds): &(DecisionId, bool)| {
            decision_path.contains(&(id, if holds { Outcome::True } else { Outcome::False }))
        };
        self.is_refusal == is_refused && self.outcomes.iter().all(is_traced)
    }

    pub fn describe(&self, model: &Model) -> String {
        let name = &model[self.operation].name;
        let wordings = self.outcomes.iter().map(|(id, holds)| {
            let wording = &model[*id].wording;
            abridged(if *holds { &wording.written } else { &wording.denied }.clone())
        });
        match wordings.collect::<Vec<_>>() {
            _ if self.is_refusal => format!("`{name}` refused"),
            none if none.is_empty() => format!("`{name}`"),
            wordings => format!("`{name}` [{}]", wordings.join(", ")),
        }
    }
}

impl Catalogue {
    pub(super) fn add_paths(&mut self) {
        for id in self.model.operation_ids() {
            let mut summary = Summary::default();
            for path in paths_of(&self.model, id) {
                summary.reads.include(&path.reads);
                summary.writes.include(&path.writes);
                summary.paths.push(PathId(self.paths.len()));
                self.paths.push(path);
            }
            self.operations.push(summary);
        }
        self.writers = self
            .model
            .operation_ids()
            .filter(|id| !self.operations[id.0].writes.is_empty())
            .collect();
        for reader in self.model.operation_ids() {
            let supplies = |writer: &OperationId| {
                self.operations[writer.0].writes.overlaps(&self.operations[reader.0].reads)
            };
            self.operations[reader.0].suppliers =
                self.model.operation_ids().filter(supplies).collect();
        }
    }

    /// The one path of `elapse` stands for all that its timers do, so only time itself links it to another.
    fn are_linked(&self, first: &Path, second: &Path) -> bool {
        let is_time =
            |id: &&AttributeId| matches!(self.model[**id].role, Role::Timer | Role::Clock);
        match [first, second].iter().any(|path| self.model.is_elapse(path.operation)) {
            true => (first.writes.attributes.iter().filter(is_time))
                .any(|id| second.data_reads.attributes.contains(id)),
            false => first.writes.overlaps(&second.data_reads),
        }
    }

    pub(super) fn add_pairs(&mut self, scope: &Scope) {
        let may_occur = |path: &Path| {
            let id = path.operation.0;
            scope.occurs.get(id) == Some(&true) && (!path.is_refusal || scope.may_be_refused[id])
        };
        let usable: Vec<_> =
            (0..self.paths.len()).filter(|id| may_occur(&self.paths[*id])).collect();
        let words: Vec<_> = self.paths.iter().map(|path| path.describe(&self.model)).collect();
        for (&first, &second) in
            usable.iter().flat_map(|first| usable.iter().map(move |second| (first, second)))
        {
            if self.are_linked(&self.paths[first], &self.paths[second]) {
                let (reader, pair) =
                    (self.paths[second].operation, (PathId(first), PathId(second)));
                let what = format!("{} follows {}", words[second], words[first]);
                let goal = self.add(
                    GoalKind::Pairs,
                    what,
                    self.model[reader].span,
                    vec![reader],
                    Aim::Pair(pair.0, pair.1),
                );
                self.pairs.insert(pair, goal);
            }
        }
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
    operation
        .pre
        .iter()
        .for_each(|pre| [start.reads, start.data_reads] = walker.reads(&pre.condition));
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
            Post::Store(store) if self.model[store.attribute].role == Role::Scratch => {}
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
            let is_true = matches!(&condition.kind, ExprKind::Probed(own) if matches!(own.inner.kind, ExprKind::Constant(_)));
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

    /// All that it reads, and the data among that.
    fn reads(&self, expr: &Expr) -> [Footprint; 2] {
        let (mut reads, mut data, mut pending) =
            (Footprint::default(), Footprint::default(), vec![expr]);
        let mut is_seen = vec![false; self.operation.aliases.len()];
        while let Some(expr) = pending.pop() {
            self.model.walk_with_defs(expr, &mut |part| match part.kind {
                ExprKind::Attribute(_, attribute, time) => match self.model[attribute].role {
                    Role::Scratch => {}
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
