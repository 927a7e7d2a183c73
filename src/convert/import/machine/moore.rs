//! The outputs of a Moore machine, whose states are labelled `name | output` or `name / output`.

use indexmap::IndexMap;

use super::dot::{Edge, Graph, Id};
use super::label::lines;
use crate::import::names::spelled;
use crate::import::outline::{State, is_in};
use crate::import::{Imported, Input};
use mbtgen_core::model::quoted;

/// By node: the name in its label, and its output.
pub type Outputs = IndexMap<usize, (String, String)>;

/// There are none in a Mealy machine. A `/` also stands in inputs such as `GET /open`, so states
/// that all have a `|` make a Moore machine whatever their edges say.
pub fn outputs(input: Input<'_>, graph: &Graph, is_marker: &[bool]) -> Imported<Option<Outputs>> {
    let states = graph.nodes.iter().enumerate().filter(|(node, _)| !is_marker[*node]);
    let labels = Vec::from_iter(states.map(|(node, (id, attributes))| {
        let label = attributes.label.as_ref().and_then(|label| lines(label).ok());
        (node, id, label.map_or_else(|| id.to_string(), |lines| lines.join(" ")))
    }));
    let lacks_output = |edge: &Edge| {
        let is_bare = |label: &Id| {
            lines(label).is_ok_and(|lines| {
                !(lines.concat().contains('/') || label.is_html && lines.len() == 2)
            })
        };
        !is_marker[edge.source] && edge.attributes.label.as_ref().is_some_and(is_bare)
    };
    let is_moore = labels.iter().all(|(.., label)| label.contains('|'))
        || graph.edges.iter().any(lacks_output)
            && labels.iter().any(|(.., label)| parts(label).is_some());
    if !is_moore {
        return Ok(None);
    }
    let outputs = labels.iter().map(|(node, id, label)| {
        let (name, output) = parts(label).ok_or_else(|| {
            let message = format!("the state `{id}` has no output, though other states have one");
            input.error(None, message).help("in a Moore machine, label each state `name | output`")
        })?;
        Ok((*node, (name.trim().to_owned(), output.trim().to_owned())))
    });
    outputs.collect::<Imported<_>>().map(Some)
}

fn parts(label: &str) -> Option<(&str, &str)> {
    // Braces only turn a record upright.
    let label = label.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).unwrap_or(label);
    label.split_once('|').or(label.split_once('/'))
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
