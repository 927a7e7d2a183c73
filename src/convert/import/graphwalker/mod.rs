//! A GraphWalker model as a statechart, with a state for each vertex and a transition for each edge.
//!
//! Vertices that share a state become one state. If one of them has actions, it matters which of
//! them a walk is at, so they become its substates, and an operation jumps to those with actions.

mod file;
mod graph;

use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashMap;

use super::names::spelled;
use super::outline::{Outline, State, Transition};
use super::script::{Code, Location, Origin};
use super::{Imported, Input, write};
use graph::{Graph, Start};
use mbtgen_core::diagnostic::listed;
use mbtgen_core::namespace::Namespace;
use mbtgen_core::source::FileId;

const EDGE: &str = "edge";
const VERTEX: &str = "vertex";

struct Builder<'a> {
    graph: &'a Graph<'a>,
    names: Namespace,
    /// By vertex: the state that its edges lead to.
    states: Vec<String>,
    /// By edge: the argument that picks it.
    ids: Vec<String>,
    /// The operation that goes to a vertex without an edge.
    jump: String,
}

pub fn read(first: Input<'_>, others: &[FileId]) -> Imported<Outline> {
    let inputs =
        [first].into_iter().chain(others.iter().map(|file| Input { file: *file, ..first }));
    let mut files =
        inputs.map(|input| Ok((input, file::parse(input)?))).collect::<Imported<Vec<_>>>()?;
    let blocked = files
        .iter_mut()
        .flat_map(|(_, file)| &mut file.models)
        .flat_map(file::Model::remove_blocked);
    let blocked = Vec::from_iter(blocked.map(|name| format!("`{name}`")));
    let graph = Graph::of(&files)?;
    let mut builder = Builder::new(&graph);
    let mut chart = builder.chart();
    let models = files.iter().flat_map(|(_, file)| &file.models);
    chart.requirements = distinct(models.flat_map(|model| &model.requirements));
    let mut notes = Vec::from_iter(
        files[1..]
            .iter()
            .map(|(input, _)| format!("With the models of {}.", input.source().stable_name)),
    );
    notes.push("Each operation walks the edge with the given id, and returns the name of the vertex reached.".to_owned());
    notes.extend(graph.notes.iter().cloned());
    if !blocked.is_empty() {
        notes.push(format!("Blocked, and so left out: {}.", listed(&blocked, "and")));
    }
    Ok(Outline {
        kind: "GraphWalker model",
        notes,
        left_out: files.iter().flat_map(|(_, file)| file.left_out()).collect(),
        declarations: vec![operations(&graph), builder.jump_operation(&chart)],
        taken_names: &[EDGE, VERTEX],
        chart,
        ..Outline::default()
    })
}

fn distinct<'a>(texts: impl Iterator<Item = &'a String>) -> Vec<String> {
    IndexSet::<_>::from_iter(texts).into_iter().cloned().collect()
}

fn operations(graph: &Graph<'_>) -> Vec<String> {
    let mut requirements = IndexMap::<_, IndexSet<_>>::new();
    for edge in graph.edges.iter().map(|edge| edge.written) {
        requirements.entry(edge.title()).or_default().extend(&edge.requirements);
    }
    let declarations = requirements.into_iter().map(|(name, requirements)| {
        let head = format!("operation {}({EDGE} : String) : String", spelled(name));
        match requirements.is_empty() {
            true => head,
            false => format!("{head} {{ {} }}", write::requirements(requirements)),
        }
    });
    declarations.collect()
}

/// Edges of different models that leave one state may have both their name and their id in common.
/// Then the name of the model goes before the id.
fn edge_ids(graph: &Graph<'_>) -> Vec<String> {
    let mut rivals = FxHashMap::<_, Vec<usize>>::default();
    let starts = graph.starts.iter().filter_map(|start| match start {
        Start::Edge(edge) => Some((None, *edge)),
        Start::Vertex(_) => None,
    });
    let edges = graph.edges.iter().enumerate();
    let others =
        edges.filter_map(|(index, edge)| Some((Some(graph.group(&edge.source?)[0]), index)));
    for (state, index) in starts.chain(others) {
        let edge = graph.edges[index].written;
        rivals.entry((state, edge.title(), &edge.id)).or_default().push(index);
    }
    let mut ids = Vec::from_iter(graph.edges.iter().map(|edge| edge.written.id.clone()));
    for index in rivals.into_values().filter(|all| all.len() > 1).flatten() {
        ids[index] = format!("{}.{}", graph.edges[index].model, graph.edges[index].written.id);
    }
    ids
}

impl<'a> Builder<'a> {
    fn new(graph: &'a Graph<'a>) -> Self {
        let jump = Namespace::without(graph.edges.iter().map(|edge| edge.written.title()))
            .claim("jump", "_");
        let mut builder = Self {
            graph,
            names: Namespace::default(),
            states: Vec::new(),
            ids: edge_ids(graph),
            jump,
        };
        let mut uses = FxHashMap::<_, usize>::default();
        let mut is_merged = vec![false; graph.vertices.len()];
        for group in graph.shared.values().filter(|group| !builder.has_actions(group)) {
            group.iter().for_each(|vertex| is_merged[*vertex] = true);
        }
        for (vertex, _) in graph.vertices.iter().zip(&is_merged).filter(|each| !each.1) {
            *uses.entry(vertex.written.title()).or_default() += 1;
        }
        for (index, vertex) in graph.vertices.iter().enumerate() {
            let written = vertex.written;
            let first = graph.group(&index)[0];
            let shared = if is_merged[index] { written.shared_state.as_ref() } else { None };
            let name = match shared {
                Some(_) if first < index => builder.states[first].clone(),
                Some(shared) => builder.names.claim(shared, "_"),
                None if uses[written.title()] == 1 || written.name.is_none() => {
                    builder.names.claim(written.title(), "_")
                }
                None => {
                    builder.names.claim(format!("{}_{}", written.title(), short(&written.id)), "_")
                }
            };
            builder.states.push(name);
        }
        builder
    }

    fn has_actions(&self, vertices: &[usize]) -> bool {
        vertices.iter().any(|vertex| !self.graph.vertices[*vertex].actions.is_empty())
    }

    fn chart(&mut self) -> State {
        let graph = self.graph;
        let mut children = Vec::new();
        let initial = match self.plain_start() {
            Some(vertex) => self.states[vertex].clone(),
            None => {
                children.push(self.start_state());
                children[0].name.clone()
            }
        };
        let has_models = graph.vertices.windows(2).any(|pair| pair[0].model != pair[1].model);
        let mut model = None;
        for (index, vertex) in graph.vertices.iter().enumerate() {
            let mut state = match graph.group(&index) {
                [_] => self.state_of(self.states[index].clone(), &[index]),
                group if group[0] == index => self.shared_state(group),
                _ => continue,
            };
            if has_models
                && state.comment.is_none()
                && model.replace(&vertex.model) != Some(&vertex.model)
            {
                state.comment = Some(format!("The model {}.", vertex.model));
            }
            children.push(state);
        }
        State { initial: vec![initial], entry: graph.actions.clone(), children, ..State::default() }
    }

    /// The vertex from which every walk is just as from the start.
    fn plain_start(&self) -> Option<usize> {
        match self.graph.starts[..] {
            [Start::Vertex(vertex)] => Some(vertex),
            [Start::Edge(edge)] => self.graph.edges[edge].source.filter(|source| {
                self.graph.vertices[*source].outgoing == [edge]
                    && self.graph.group(source).len() == 1
                    && self.graph.edges[edge].guard.is_none()
                    && !self.has_actions(&[*source])
            }),
            _ => None,
        }
    }

    fn start_state(&mut self) -> State {
        let (mut edges, mut jumps) = (Vec::new(), Vec::new());
        for start in &self.graph.starts {
            match *start {
                Start::Edge(edge) => edges.push(edge),
                Start::Vertex(vertex) => jumps.push(self.jump_to(vertex)),
            }
        }
        // GraphWalker takes a start edge whatever its guard says.
        let walks =
            self.transitions(&edges).into_iter().map(|walk| Transition { guard: None, ..walk });
        State {
            transitions: walks.chain(jumps).collect(),
            ..State::named(self.names.claim("Start", "_"))
        }
    }

    fn state_of(&self, name: String, vertices: &[usize]) -> State {
        let vertices = || vertices.iter().map(|vertex| &self.graph.vertices[*vertex]);
        let edges = Vec::from_iter(vertices().flat_map(|vertex| &vertex.outgoing).copied());
        State {
            requirements: distinct(vertices().flat_map(|vertex| &vertex.written.requirements)),
            entry: vertices().flat_map(|vertex| vertex.actions.clone()).collect(),
            transitions: self.transitions(&edges),
            ..State::named(name)
        }
    }

    fn shared_state(&mut self, group: &[usize]) -> State {
        let vertices = &self.graph.vertices;
        let models = IndexSet::<_>::from_iter(group.iter().map(|vertex| &*vertices[*vertex].model));
        let models = listed(&Vec::from_iter(models), "and");
        let comment = Some(format!("Shared by {models}."));
        if !self.has_actions(group) {
            return State { comment, ..self.state_of(self.states[group[0]].clone(), group) };
        }
        let name = self
            .names
            .claim(vertices[group[0]].written.shared_state.as_deref().unwrap_or_default(), "_");
        let (acting, plain): (Vec<_>, Vec<_>) =
            group.iter().partition(|each| self.has_actions(&[**each]));
        let mut state = State { comment, requirements: Vec::new(), ..self.state_of(name, &plain) };
        let origin = Rc::new(Origin {
            title: "a shared state".to_owned(),
            place: Location::Nowhere,
            owner: None,
        });
        state.transitions.extend(acting.iter().map(|vertex| Transition {
            guard: Some(Code::not_in(&self.states[*vertex], &origin)),
            is_local: true,
            ..self.jump_to(*vertex)
        }));
        for vertex in group {
            let mut child = self.state_of(self.states[*vertex].clone(), &[*vertex]);
            if !self.has_actions(&[*vertex]) {
                child.transitions.clear();
            }
            state.children.push(child);
        }
        state
    }

    fn transitions(&self, edges: &[usize]) -> Vec<Transition> {
        let transitions = edges.iter().map(|index| {
            let edge = &self.graph.edges[*index];
            Transition {
                trigger: Some(edge.written.title().to_owned()),
                argument: Some((EDGE, self.ids[*index].clone())),
                guard: edge.guard.clone(),
                actions: edge.actions.clone().into(),
                ..self.arrival(edge.target)
            }
        });
        transitions.collect()
    }

    fn arrival(&self, vertex: usize) -> Transition {
        let result = Some(self.graph.vertices[vertex].written.title().to_owned());
        Transition { targets: vec![self.states[vertex].clone()], result, ..Transition::default() }
    }

    fn jump_to(&self, vertex: usize) -> Transition {
        let argument = Some((VERTEX, self.states[vertex].clone()));
        Transition { trigger: Some(self.jump.clone()), argument, ..self.arrival(vertex) }
    }

    fn jump_operation(&self, chart: &State) -> Vec<String> {
        let mut transitions = chart.children.iter().flat_map(|state| &state.transitions);
        if !transitions.any(|each| each.trigger.as_ref() == Some(&self.jump)) {
            return Vec::new();
        }
        vec![
            "-- Goes on at a vertex of another model, without an edge.".to_owned(),
            format!("operation {}({VERTEX} : String) : String", spelled(&self.jump)),
        ]
    }
}

/// The editor's ids are UUIDs, whose first part tells them apart well enough.
fn short(id: &str) -> &str {
    id.split('-').next().unwrap_or(id)
}
