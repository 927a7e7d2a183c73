//! A short walk through a graph that meets all its goals. Starting a new test costs as much as a step.
//!
//! Where each edge is the only one for some goal, this is the Chinese postman problem, and the tour is the
//! shortest. Otherwise greedy walks say which edges to take, and the postman joins them anew.

use std::collections::VecDeque;

use fastrand::Rng;
use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::flow::{self, Arc};
use crate::pack::Plan;
use crate::reach::catalogue::GoalId;
use crate::reach::graph::Graph;

const MOST_TRIES: usize = 200;
/// The tries, times the edges, times the goals.
const WORK: usize = 20_000_000;

/// Edges, and `None` where a new test starts.
type Walk = Vec<Option<usize>>;

impl Graph {
    pub fn tour(&self, most_steps: usize) -> Vec<Plan> {
        let forced = self.meeting.values().filter(|edges| edges.len() == 1).map(|edges| edges[0]);
        let forced = FxHashSet::from_iter(forced);
        let needs_no_more =
            self.meeting.values().all(|edges| edges.iter().any(|edge| forced.contains(edge)));
        let mut best = None;
        if needs_no_more {
            best = self.postman((0..self.edges.len()).filter(|edge| forced.contains(edge)));
        }
        if best.as_ref().is_none_or(|(_, is_shortest)| !is_shortest) {
            let tries = (WORK / (1 + self.edges.len() * self.meeting.len())).clamp(1, MOST_TRIES);
            let walks = (0..tries).flat_map(|seed| {
                let (walk, useful) = self.greedy(&mut Rng::with_seed(seed as u64));
                self.postman(useful.into_iter()).into_iter().chain([(walk, false)])
            });
            best = best.into_iter().chain(walks).min_by_key(|(walk, _)| walk.len());
        }
        let (walk, _) = best.expect("there is a postman's tour or a greedy walk");
        self.plans(&walk, most_steps)
    }

    /// Goes again and again to one of the nearest edges with a goal that is left. Also gives those edges.
    fn greedy(&self, rng: &mut Rng) -> (Walk, Vec<usize>) {
        let mut left = FxHashSet::from_iter(self.meeting.keys().copied());
        let (mut walk, mut useful, mut at) = (Walk::new(), Vec::new(), 0);
        while !left.is_empty() {
            let mut ways = FxHashMap::from_iter([(at, None)]);
            let mut level = vec![at];
            let last = loop {
                let edges = || level.iter().flat_map(|node| &self.nodes[*node].edges).copied();
                let is_useful =
                    |edge: &usize| self.edges[*edge].goals.iter().any(|goal| left.contains(goal));
                let found = Vec::from_iter(edges().filter(is_useful));
                // A loop costs nothing now, and a way back to it later.
                let stays =
                    found.iter().find(|edge| self.edges[**edge].to == self.edges[**edge].from);
                if let Some(edge) =
                    stays.or(found.get(rng.u64(..found.len().max(1) as u64) as usize))
                {
                    break *edge;
                }
                let moves =
                    edges().map(|edge| (self.edges[edge].to, (self.edges[edge].from, Some(edge))));
                let mut next = Vec::new();
                for (to, way) in moves.chain([(0, (at, None))]) {
                    ways.entry(to).or_insert_with(|| {
                        next.push(to);
                        Some(way)
                    });
                }
                level = next;
            };
            let back = std::iter::successors(ways[&self.edges[last].from], |way| ways[&way.0]);
            let back = Vec::from_iter(back.map(|(_, edge)| edge));
            walk.extend(back.into_iter().rev().chain([Some(last)]));
            self.edges[last].goals.iter().for_each(|goal| _ = left.remove(goal));
            useful.push(last);
            at = self.edges[last].to;
        }
        (walk, useful)
    }

    /// A walk from the start that takes all these edges, and whether none is shorter.
    fn postman(&self, required: impl Iterator<Item = usize>) -> Option<(Walk, bool)> {
        // A last node, which every node leads to for free and which leads to the start, closes the walk.
        let (end, count) = (self.nodes.len(), self.edges.len());
        let steps = self.edges.iter().map(|edge| Arc { from: edge.from, to: edge.to, cost: 1 });
        let mut arcs = Vec::from_iter(steps);
        for from in 0..end {
            arcs.extend([Arc { from, to: 0, cost: 1 }, Arc { from, to: end, cost: 0 }]);
        }
        let (mut least, mut is_shortest) = (vec![0; arcs.len()], true);
        required.for_each(|edge| least[edge] = 1);
        loop {
            let mut surplus = vec![0; end + 1];
            surplus[0] = 1;
            surplus[end] = -1;
            for (arc, amount) in arcs.iter().zip(&least) {
                surplus[arc.to] += amount;
                surplus[arc.from] -= amount;
            }
            let more = flow::cheapest(&arcs, surplus)?;
            let amounts = Vec::from_iter(more.iter().zip(&least).map(|(more, least)| more + least));
            let mut parts = UnionFind::new(end + 1);
            let taken = || arcs.iter().zip(&amounts).filter(|(_, amount)| **amount > 0);
            taken().for_each(|(arc, _)| _ = parts.union(arc.from, arc.to));
            let mut apart = Vec::from_iter(taken().map(|(arc, _)| arc.from));
            apart.retain(|node| !parts.equiv(*node, 0));
            if apart.is_empty() {
                let walk = trace(&arcs, amounts).into_iter().filter(|arc| arcs[*arc].to != end);
                return Some((walk.map(|arc| (arc < count).then_some(arc)).collect(), is_shortest));
            }
            apart.sort_unstable();
            for node in apart {
                for edge in self.way_to(node).into_iter().rev() {
                    if !parts.equiv(node, 0) && parts.union(arcs[edge].from, arcs[edge].to) {
                        least[edge] = 1;
                    }
                }
            }
            is_shortest = false;
        }
    }

    /// A test that grows too long goes on as a new one. Steps after a test's last goal are dropped.
    fn plans(&self, walk: &Walk, most_steps: usize) -> Vec<Plan> {
        let (mut plans, mut met) = (Vec::new(), FxHashSet::<GoalId>::default());
        for test in walk.split(Option::is_none) {
            let mut rest = VecDeque::from_iter(test.iter().flatten().copied());
            let is_useful = |edge: &usize, met: &FxHashSet<_>| {
                self.edges[*edge].goals.iter().any(|goal| !met.contains(goal))
            };
            while let Some(first) = rest.iter().position(|edge| is_useful(edge, &met)) {
                let mut edges = self.way_to(self.edges[rest[first]].from);
                rest.drain(..first);
                let room = most_steps.saturating_sub(edges.len());
                edges.extend(rest.drain(..room.clamp(1, rest.len())));
                let (mut goals, mut length) = (Vec::new(), 0);
                for (index, edge) in edges.iter().enumerate() {
                    if is_useful(edge, &met) {
                        length = index + 1;
                    }
                    goals.extend(self.edges[*edge].goals.iter().filter(|goal| met.insert(**goal)));
                }
                plans.push(Plan { calls: self.calls(&edges[..length]), goals, ..Plan::default() });
            }
        }
        plans
    }
}

/// Takes each arc as often as its amount says, from the first node on, by Hierholzer's method.
fn trace(arcs: &[Arc], mut amounts: Vec<i64>) -> Vec<usize> {
    let mut leaving = FxHashMap::<usize, Vec<usize>>::default();
    for (id, arc) in arcs.iter().enumerate().rev() {
        leaving.entry(arc.from).or_default().push(id);
    }
    let (mut open, mut done) = (Vec::<usize>::new(), Vec::new());
    loop {
        let exits = leaving.entry(open.last().map_or(0, |last| arcs[*last].to)).or_default();
        while exits.pop_if(|id| amounts[*id] == 0).is_some() {}
        match (exits.last(), open.last()) {
            (Some(id), _) => {
                amounts[*id] -= 1;
                open.push(*id);
            }
            (None, Some(_)) => done.extend(open.pop()),
            (None, None) => return done.into_iter().rev().collect(),
        }
    }
}
