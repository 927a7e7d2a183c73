//! Connects the generated tests to petgraph's `DiGraphMap`.

use std::mem::replace;

use super::interface::*;
use petgraph::graphmap::DiGraphMap;

struct System(DiGraphMap<i64, i64>);

pub fn start() -> impl Driver {
    System(DiGraphMap::new())
}

fn edge((source, target, &weight): (i64, i64, &i64)) -> Edge {
    Edge { source, target, weight }
}

fn triple(Edge { source, target, weight }: Edge) -> (i64, i64, i64) {
    (source, target, weight)
}

impl Driver for System {
    fn add_node(&mut self, node: i64) -> Answer<i64> {
        Ok(Reply::returning(self.0.add_node(node)))
    }

    fn remove_node(&mut self, node: i64) -> Answer<bool> {
        Ok(Reply::returning(self.0.remove_node(node)))
    }

    fn add_edge(&mut self, a: i64, b: i64, weight: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.add_edge(a, b, weight)))
    }

    fn remove_edge(&mut self, a: i64, b: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.remove_edge(a, b)))
    }

    fn edge_weight_mut(&mut self, a: i64, b: i64, weight: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.edge_weight_mut(a, b).map(|held| replace(held, weight))))
    }

    fn all_edges_mut(&mut self, weight: i64) -> Answer {
        self.0.all_edges_mut().for_each(|(_, _, held)| *held = weight);
        Ok(Reply::new())
    }

    fn extend(&mut self, list: Vec<Edge>) -> Answer {
        self.0.extend(list.into_iter().map(triple));
        Ok(Reply::new())
    }

    fn from_edges(&mut self, list: Vec<Edge>) -> Answer {
        self.0 = DiGraphMap::from_edges(list.into_iter().map(triple));
        Ok(Reply::new())
    }

    fn clear(&mut self) -> Answer {
        self.0.clear();
        Ok(Reply::new())
    }

    fn clone_self(&mut self) -> Answer {
        self.0 = self.0.clone();
        Ok(Reply::new())
    }

    fn node_count(&mut self) -> Answer<i64> {
        Ok(Reply::returning(self.0.node_count() as i64))
    }

    fn edge_count(&mut self) -> Answer<i64> {
        Ok(Reply::returning(self.0.edge_count() as i64))
    }

    fn contains_node(&mut self, node: i64) -> Answer<bool> {
        Ok(Reply::returning(self.0.contains_node(node)))
    }

    fn contains_edge(&mut self, a: i64, b: i64) -> Answer<bool> {
        Ok(Reply::returning(self.0.contains_edge(a, b)))
    }

    fn edge_weight(&mut self, a: i64, b: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.edge_weight(a, b).copied()))
    }

    fn nodes(&mut self) -> Answer<Unordered<i64>> {
        Ok(Reply::returning(self.0.nodes().collect()))
    }

    fn neighbors(&mut self, node: i64) -> Answer<Unordered<i64>> {
        Ok(Reply::returning(self.0.neighbors(node).collect()))
    }

    fn neighbors_directed(&mut self, node: i64, direction: Direction) -> Answer<Unordered<i64>> {
        let direction = match direction {
            Direction::Outgoing => petgraph::Outgoing,
            Direction::Incoming => petgraph::Incoming,
        };
        Ok(Reply::returning(self.0.neighbors_directed(node, direction).collect()))
    }

    fn edges(&mut self, node: i64) -> Answer<Unordered<Edge>> {
        Ok(Reply::returning(self.0.edges(node).map(edge).collect()))
    }

    fn all_edges(&mut self) -> Answer<Unordered<Edge>> {
        Ok(Reply::returning(self.0.all_edges().map(edge).collect()))
    }

    fn into_graph(&mut self) -> Answer<Graph> {
        let graph = self.0.clone().into_graph::<u32>();
        let nodes = graph.raw_nodes().iter().map(|node| node.weight).collect();
        let edges = graph.raw_edges().iter();
        let edges = edges.map(|raw| edge((graph[raw.source()], graph[raw.target()], &raw.weight)));
        Ok(Reply::returning(Graph { nodes, edges: edges.collect() }))
    }
}
