//! A proptest-state-machine model of petgraph's `DiGraphMap`.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::replace;
use std::ops::RangeInclusive;

use proptest::prelude::*;

use super::interface::*;

pub const LENGTHS: RangeInclusive<usize> = 1..=50;
pub const OBSERVERS: &[Call] = &[Call::AllEdges];

#[derive(Clone, Debug)]
pub enum Call {
    AddNode(i64),
    RemoveNode(i64),
    AddEdge(i64, i64, i64),
    RemoveEdge(i64, i64),
    EdgeWeightMut(i64, i64, i64),
    AllEdgesMut(i64),
    Extend(Vec<Edge>),
    FromEdges(Vec<Edge>),
    Clear,
    CloneSelf,
    NodeCount,
    EdgeCount,
    ContainsNode(i64),
    ContainsEdge(i64, i64),
    EdgeWeight(i64, i64),
    Nodes,
    Neighbors(i64),
    NeighborsDirected(i64, Direction),
    Edges(i64),
    AllEdges,
    IntoGraph,
}

pub fn calls(_: &Model) -> BoxedStrategy<Call> {
    let node = || 0..6_i64;
    let weight = || 0..100_i64;
    let edge = || {
        (node(), node(), weight()).prop_map(|(source, target, weight)| Edge {
            source,
            target,
            weight,
        })
    };
    let list = || prop::collection::vec(edge(), 0..6);
    let direction = || prop_oneof![Just(Direction::Outgoing), Just(Direction::Incoming)];
    prop_oneof![
        4 => node().prop_map(Call::AddNode),
        3 => node().prop_map(Call::RemoveNode),
        12 => (node(), node(), weight()).prop_map(|(a, b, c)| Call::AddEdge(a, b, c)),
        4 => (node(), node()).prop_map(|(a, b)| Call::RemoveEdge(a, b)),
        2 => (node(), node(), weight()).prop_map(|(a, b, c)| Call::EdgeWeightMut(a, b, c)),
        1 => weight().prop_map(Call::AllEdgesMut),
        2 => list().prop_map(Call::Extend),
        1 => list().prop_map(Call::FromEdges),
        1 => Just(Call::Clear),
        1 => Just(Call::CloneSelf),
        1 => Just(Call::NodeCount),
        1 => Just(Call::EdgeCount),
        1 => node().prop_map(Call::ContainsNode),
        1 => (node(), node()).prop_map(|(a, b)| Call::ContainsEdge(a, b)),
        1 => (node(), node()).prop_map(|(a, b)| Call::EdgeWeight(a, b)),
        1 => Just(Call::Nodes),
        2 => node().prop_map(Call::Neighbors),
        2 => (node(), direction()).prop_map(|(a, b)| Call::NeighborsDirected(a, b)),
        2 => node().prop_map(Call::Edges),
        1 => Just(Call::AllEdges),
        1 => Just(Call::IntoGraph),
    ]
    .boxed()
}

pub fn allows(_: &Model, _: &Call) -> bool {
    true
}

pub fn agree(model: &mut Model, system: &mut impl Driver, call: &Call) -> bool {
    macro_rules! same {
        ($method:ident($($argument:expr),*)) => {
            Driver::$method(model, $($argument),*) == Driver::$method(system, $($argument),*)
        };
    }
    match call {
        Call::AddNode(node) => same!(add_node(*node)),
        Call::RemoveNode(node) => same!(remove_node(*node)),
        Call::AddEdge(a, b, weight) => same!(add_edge(*a, *b, *weight)),
        Call::RemoveEdge(a, b) => same!(remove_edge(*a, *b)),
        Call::EdgeWeightMut(a, b, weight) => same!(edge_weight_mut(*a, *b, *weight)),
        Call::AllEdgesMut(weight) => same!(all_edges_mut(*weight)),
        Call::Extend(list) => same!(extend(list.clone())),
        Call::FromEdges(list) => same!(from_edges(list.clone())),
        Call::Clear => same!(clear()),
        Call::CloneSelf => same!(clone_self()),
        Call::NodeCount => same!(node_count()),
        Call::EdgeCount => same!(edge_count()),
        Call::ContainsNode(node) => same!(contains_node(*node)),
        Call::ContainsEdge(a, b) => same!(contains_edge(*a, *b)),
        Call::EdgeWeight(a, b) => same!(edge_weight(*a, *b)),
        Call::Nodes => same!(nodes()),
        Call::Neighbors(node) => same!(neighbors(*node)),
        Call::NeighborsDirected(node, direction) => same!(neighbors_directed(*node, *direction)),
        Call::Edges(node) => same!(edges(*node)),
        Call::AllEdges => same!(all_edges()),
        Call::IntoGraph => same!(into_graph()),
    }
}

#[derive(Clone, Debug, Default)]
pub struct Model {
    nodes: BTreeSet<i64>,
    weights: BTreeMap<(i64, i64), i64>,
}

impl Model {
    fn arcs(&self) -> impl Iterator<Item = Edge> {
        self.weights.iter().map(|(&(source, target), &weight)| Edge { source, target, weight })
    }
}

impl Driver for Model {
    fn add_node(&mut self, node: i64) -> Answer<i64> {
        self.nodes.insert(node);
        Ok(Reply::returning(node))
    }

    fn remove_node(&mut self, node: i64) -> Answer<bool> {
        self.weights.retain(|&(a, b), _| a != node && b != node);
        Ok(Reply::returning(self.nodes.remove(&node)))
    }

    fn add_edge(&mut self, a: i64, b: i64, weight: i64) -> Answer<Option<i64>> {
        self.nodes.extend([a, b]);
        Ok(Reply::returning(self.weights.insert((a, b), weight)))
    }

    fn remove_edge(&mut self, a: i64, b: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.weights.remove(&(a, b))))
    }

    fn edge_weight_mut(&mut self, a: i64, b: i64, weight: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.weights.get_mut(&(a, b)).map(|held| replace(held, weight))))
    }

    fn all_edges_mut(&mut self, weight: i64) -> Answer {
        self.weights.values_mut().for_each(|held| *held = weight);
        Ok(Reply::new())
    }

    fn extend(&mut self, list: Vec<Edge>) -> Answer {
        for edge in list {
            self.add_edge(edge.source, edge.target, edge.weight)?;
        }
        Ok(Reply::new())
    }

    fn from_edges(&mut self, list: Vec<Edge>) -> Answer {
        self.clear()?;
        self.extend(list)?;
        Ok(Reply::new())
    }

    fn clear(&mut self) -> Answer {
        *self = Self::default();
        Ok(Reply::new())
    }

    fn clone_self(&mut self) -> Answer {
        Ok(Reply::new())
    }

    fn node_count(&mut self) -> Answer<i64> {
        Ok(Reply::returning(self.nodes.len() as i64))
    }

    fn edge_count(&mut self) -> Answer<i64> {
        Ok(Reply::returning(self.weights.len() as i64))
    }

    fn contains_node(&mut self, node: i64) -> Answer<bool> {
        Ok(Reply::returning(self.nodes.contains(&node)))
    }

    fn contains_edge(&mut self, a: i64, b: i64) -> Answer<bool> {
        Ok(Reply::returning(self.weights.contains_key(&(a, b))))
    }

    fn edge_weight(&mut self, a: i64, b: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.weights.get(&(a, b)).copied()))
    }

    fn nodes(&mut self) -> Answer<Unordered<i64>> {
        Ok(Reply::returning(self.nodes.iter().copied().collect()))
    }

    fn neighbors(&mut self, node: i64) -> Answer<Unordered<i64>> {
        Ok(Reply::returning(
            self.arcs().filter(|edge| edge.source == node).map(|edge| edge.target).collect(),
        ))
    }

    fn neighbors_directed(&mut self, node: i64, direction: Direction) -> Answer<Unordered<i64>> {
        let ends = self.weights.keys().map(|&(a, b)| match direction {
            Direction::Outgoing => (a, b),
            Direction::Incoming => (b, a),
        });
        Ok(Reply::returning(ends.filter(|&(near, _)| near == node).map(|(_, far)| far).collect()))
    }

    fn edges(&mut self, node: i64) -> Answer<Unordered<Edge>> {
        Ok(Reply::returning(self.arcs().filter(|edge| edge.source == node).collect()))
    }

    fn all_edges(&mut self) -> Answer<Unordered<Edge>> {
        Ok(Reply::returning(self.arcs().collect()))
    }

    fn into_graph(&mut self) -> Answer<Graph> {
        let nodes = self.nodes.iter().copied().collect();
        Ok(Reply::returning(Graph { nodes, edges: self.arcs().collect() }))
    }
}
