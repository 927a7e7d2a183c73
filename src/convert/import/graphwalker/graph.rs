//! All the models of some files as one graph, with the places at which a walk starts.

use std::rc::Rc;

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::file::{self, File};
use crate::import::script::{self, Code, Location, Origin, Statement};
use crate::import::{Imported, Input, MOST_NAME_BYTES, too_long};
use mbtgen_core::namespace::Namespace;

#[derive(Default)]
pub struct Graph<'a> {
    pub vertices: Vec<Vertex<'a>>,
    pub edges: Vec<Edge<'a>>,
    /// The vertices of each shared state that several models have.
    pub shared: IndexMap<&'a str, Vec<usize>>,
    /// There is at least one.
    pub starts: Vec<Start>,
    /// The actions of the models.
    pub actions: Vec<Statement>,
    pub notes: Vec<String>,
}

pub struct Vertex<'a> {
    pub written: &'a file::Vertex,
    pub model: Rc<str>,
    pub actions: Vec<Statement>,
    pub outgoing: Vec<usize>,
}

pub struct Edge<'a> {
    pub written: &'a file::Edge,
    pub model: Rc<str>,
    pub source: Option<usize>,
    pub target: usize,
    pub guard: Option<Code>,
    pub actions: Vec<Statement>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    Vertex(usize),
    Edge(usize),
}

/// Reads the parts of one model.
struct Reader<'a> {
    input: Input<'a>,
    model: Rc<str>,
}

impl<'a> Graph<'a> {
    pub fn of(files: &'a [(Input<'_>, File)]) -> Imported<Self> {
        let mut graph = Self::default();
        let mut names = Namespace::default();
        for (input, model) in
            files.iter().flat_map(|(input, file)| file.models.iter().map(|model| (*input, model)))
        {
            let name = names.claim(model.name.as_deref().unwrap_or("Model"), "_");
            if name.len() > MOST_NAME_BYTES {
                return Err(input
                    .error(input.find_json_string(&name), format!("a model {}", too_long()))
                    .into());
            }
            graph.add(&Reader { input, model: name.into() }, model)?;
        }
        let vertices = &graph.vertices;
        // GraphWalker only jumps from one model to another.
        graph.shared.retain(|_, all| {
            all.iter().any(|each| vertices[*each].model != vertices[all[0]].model)
        });
        graph.settle_starts();
        if graph.starts.is_empty() {
            let error = files[0].0.error(None, "no model has a start element");
            let help = "set `startElementId` to the id of a vertex or an edge that is not blocked, or name all the files of the model at once";
            return Err(error.help(help).into());
        }
        Ok(graph)
    }

    fn add(&mut self, reader: &Reader<'_>, model: &'a file::Model) -> Imported<()> {
        self.actions.extend(reader.actions(&model.actions, "the start")?);
        let (mut vertices, mut edges) = (FxHashMap::default(), FxHashMap::default());
        for written in &model.vertices {
            let index = self.vertices.len();
            let title = format!("the vertex `{}`", written.id);
            if vertices.insert(&written.id, index).is_some() {
                return reader.fail(&written.id, &title, "is there twice");
            }
            let mut names = written.name.iter().chain(&written.shared_state).chain([&written.id]);
            if let Some(name) = names.find(|name| name.len() > MOST_NAME_BYTES) {
                return reader.fail(name, "a vertex", &too_long());
            }
            if let Some(name) = &written.shared_state {
                self.shared.entry(name).or_default().push(index);
            }
            let model = reader.model.clone();
            let actions = reader.actions(&written.actions, &title)?;
            self.vertices.push(Vertex { written, model, actions, outgoing: Vec::new() });
        }
        for written in &model.edges {
            let index = self.edges.len();
            let title = format!("the edge `{}`", written.id);
            if edges.insert(&written.id, index).is_some() {
                return reader.fail(&written.id, &title, "is there twice");
            }
            let vertex = |id: &String| match vertices.get(id) {
                Some(vertex) => Ok(*vertex),
                None => {
                    reader.fail(id, &title, &format!("names the vertex `{id}`, which is not there"))
                }
            };
            // The source of a start edge need not be there.
            let is_start = model.start_element_id.as_ref() == Some(&written.id);
            let source = written
                .source_vertex_id
                .as_ref()
                .filter(|id| !is_start || vertices.contains_key(id));
            let source = source.map(vertex).transpose()?;
            source.iter().for_each(|source| self.vertices[*source].outgoing.push(index));
            let guard = written.guard.as_ref().map(|text| reader.guard(text, &title));
            self.edges.push(Edge {
                written,
                model: reader.model.clone(),
                source,
                target: vertex(&written.target_vertex_id)?,
                guard: guard.transpose()?,
                actions: reader.actions(&written.actions, &title)?,
            });
        }
        if let Some(id) = &model.start_element_id {
            let edge = edges.get(id).copied().map(Start::Edge);
            match edge.or(vertices.get(id).copied().map(Start::Vertex)) {
                Some(start) => self.starts.push(start),
                // The editor keeps the id of a start element that has been deleted.
                None => self
                    .notes
                    .push(format!("The start element `{id}` of `{}` is not there.", reader.model)),
            }
        }
        Ok(())
    }

    /// Those that are joined to it by a shared state, or else itself.
    pub fn group<'s>(&'s self, vertex: &'s usize) -> &'s [usize] {
        let name = self.vertices[*vertex].written.shared_state.as_deref();
        name.and_then(|name| self.shared.get(name)).map_or(std::slice::from_ref(vertex), |all| all)
    }

    /// Keeps the first start, and the others that no walk from an earlier one comes to.
    fn settle_starts(&mut self) {
        let mut starts = std::mem::take(&mut self.starts);
        let loose = (0..self.edges.len()).filter(|edge| self.edges[*edge].source.is_none());
        let loose = Vec::from_iter(loose.map(Start::Edge).filter(|edge| !starts.contains(edge)));
        starts.extend(loose);
        if starts.is_empty() {
            let is_start =
                |vertex: &Vertex<'_>| vertex.written.title().eq_ignore_ascii_case("start");
            starts.extend(self.vertices.iter().position(is_start).map(Start::Vertex));
        }
        let mut is_reached = vec![false; self.vertices.len()];
        for start in starts {
            let (before, first) = match start {
                Start::Vertex(vertex) => (Some(vertex), vertex),
                Start::Edge(edge) => (self.edges[edge].source, self.edges[edge].target),
            };
            if before.is_some_and(|vertex| is_reached[vertex]) {
                continue;
            }
            self.starts.push(start);
            let mut pending = vec![first];
            while let Some(vertex) = pending.pop() {
                for member in if is_reached[vertex] { &[] } else { self.group(&vertex) } {
                    is_reached[*member] = true;
                    pending.extend(
                        self.vertices[*member].outgoing.iter().map(|edge| self.edges[*edge].target),
                    );
                }
            }
        }
    }
}

impl Reader<'_> {
    fn fail<T>(&self, text: &str, element: &str, problem: &str) -> Imported<T> {
        let message = format!("{element} of the model `{}` {problem}", self.model);
        Err(self.input.error(self.input.find_json_string(text), message).into())
    }

    fn origin(&self, text: &str, part: &str, element: &str) -> Rc<Origin> {
        let title = format!("{part} of {element} of the model `{}`", self.model);
        Origin {
            title,
            place: Location::JsonString(self.input.file, text.to_owned()),
            // GraphWalker runs all of such a script among the global variables.
            owner: (!text.contains("global.")).then(|| self.model.clone()),
        }
        .into()
    }

    fn guard(&self, text: &str, element: &str) -> Imported<Code> {
        script::expression(self.input, text, &self.origin(text, "the guard", element))
    }

    fn actions(&self, scripts: &[String], element: &str) -> Imported<Vec<Statement>> {
        let mut all = Vec::new();
        for text in scripts {
            let origin = self.origin(text, "an action", element);
            all.extend(script::statements(self.input, text, &origin)?);
        }
        Ok(all)
    }
}
