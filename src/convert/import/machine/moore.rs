//! The outputs of a Moore machine, whose states are labelled `name | output` or `name / output`.

use indexmap::IndexMap;

use super::dot::{Edge, Graph, Id};
use super::label::lines;
use crate::import::names::spelled;
use crate::import::outline::{State, is_in};
use mbtgen_core::model::quoted;

/// By node: the name in its label, and its output.
pub type Outputs = IndexMap<usize, (String, String)>;

/// There are none unless each state has an output, and some edge has none.
pub fn outputs(graph: &Graph, is_marker: &[bool]) -> Option<Outputs> {
    let lacks_output = |edge: &Edge| {
        let is_bare = |label: &Id| {
            lines(label).is_ok_and(|lines| {
                !(lines.concat().contains('/') || label.is_html && lines.len() == 2)
            })
        };
        !is_marker[edge.source] && edge.attributes.label.as_ref().is_some_and(is_bare)
    };
    if !graph.edges.iter().any(lacks_output) {
        return None;
    }
    let states = graph.nodes.values().enumerate().filter(|(node, _)| !is_marker[*node]);
    let outputs = states.map(|(node, attributes)| {
        let label = lines(attributes.label.as_ref()?).ok()?.join(" ");
        // Braces only turn a record upright.
        let label =
            label.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).unwrap_or(&label);
        let (name, output) = label.split_once('|').or(label.split_once('/'))?;
        Some((node, (name.trim().to_owned(), output.trim().to_owned())))
    });
    outputs.collect()
}

/// No transition shows the output of the initial state.
pub fn query(name: &str, states: &IndexMap<usize, State>, outputs: &Outputs) -> Vec<String> {
    let mut lines = vec![format!("query {} : String = Map{{", spelled(name))];
    let entries = states.iter().map(|(node, state)| {
        format!(
            "  {} <- Tuple{{isActive = {}, output = {}}}",
            quoted(&state.name),
            is_in(&state.name),
            quoted(&outputs[node].1)
        )
    });
    lines.push(Vec::from_iter(entries).join(",\n"));
    lines.push("}->values()->any(each | each.isActive).output".to_owned());
    lines
}
