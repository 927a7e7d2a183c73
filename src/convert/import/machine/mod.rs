//! A Mealy or a Moore machine, from a graph in DOT. The edges of a Mealy machine are labelled `input / output`.

mod dot;
mod label;
mod moore;

use indexmap::{IndexMap, IndexSet};

use super::names::spelled;
use super::outline::{Outline, State, Transition};
use super::{Imported, Input, MOST_NAME_BYTES, require_few_transitions};
use dot::{Attributes, Edge, Graph};
use label::lines;
use mbtgen_core::diagnostic::{Diagnostic, grouped};
use mbtgen_core::lexer::is_identifier;
use mbtgen_core::limits;
use mbtgen_core::namespace::Namespace;
use moore::Outputs;

const SHAPES_WITHOUT_OUTLINE: [&str; 4] = ["none", "point", "plain", "plaintext"];

const SLASHES_IN_INPUTS: &str =
    "The states have outputs, so all of an edge's label is its input, even with a `/` in it.";
const SLASHES_IN_OUTPUTS: &str = "All after the first `/` of a label is its output. If a label lists several transitions, give each a line of its own.";

pub fn read(input: Input<'_>) -> Imported<Outline> {
    let mut graph = dot::parse(input)?;
    // A transition goes the way of the arrow that is drawn.
    for edge in graph.edges.iter_mut().filter(|edge| edge.attributes.direction() == "back") {
        std::mem::swap(&mut edge.source, &mut edge.target);
    }
    let is_marker = start_markers(&graph);
    let initial = initial_state(input, &graph, &is_marker)?;
    let outputs = moore::outputs(input, &graph, &is_marker)?;
    let mut notes = IndexSet::new();
    let mut states = states(&graph, &is_marker, outputs.as_ref());
    let mut table = IndexMap::new();
    let mut inputs = IndexSet::new();
    let mut bytes = 0;
    for edge in &graph.edges {
        if is_marker[edge.source] || edge.attributes.is_invisible() && !has_label(&edge.attributes)
        {
            continue;
        }
        let Some(target) = states.get(&edge.target).map(|state| state.name.clone()) else {
            return Err(edge_error(&graph, edge, "leads to the mark of the start").into());
        };
        if let direction @ ("both" | "none") = edge.attributes.direction() {
            let error = edge_error(&graph, edge, &format!("has `dir={direction}`"));
            return Err(error.help("draw an edge of its own for each direction").into());
        }
        let groups = match &outputs {
            Some(outputs) => vec![(moore_inputs(&graph, edge)?, outputs[&edge.target].1.clone())],
            None => behaviours(&graph, edge)?,
        };
        for (inputs_of_line, output) in groups {
            if outputs.is_some() && inputs_of_line.iter().any(|name| name.contains('/')) {
                notes.insert(SLASHES_IN_INPUTS.to_owned());
            } else if outputs.is_none()
                && output.split_once([',', ';']).is_some_and(|(_, rest)| rest.contains('/'))
            {
                notes.insert(SLASHES_IN_OUTPUTS.to_owned());
            }
            for name in inputs_of_line {
                bytes += name.len() + output.len() + target.len();
                require_small(edge, table.len(), bytes)?;
                let key = (edge.source, name.clone());
                if let Some((first, its_output)) = table.get(&key) {
                    require_alike(&graph, &name, (*first, its_output), (edge, &output))?;
                    continue;
                }
                table.insert(key, (edge, output.clone()));
                inputs.insert(name.clone());
                states[&edge.source].transitions.push(Transition {
                    trigger: Some(name),
                    targets: vec![target.clone()],
                    result: Some(output.clone()),
                    ..Transition::default()
                });
            }
        }
    }
    let operations = inputs.iter().map(|name| format!("operation {} : String", spelled(name)));
    let mut declarations = vec![Vec::from_iter(operations)];
    if let Some(outputs) = &outputs {
        let name = Namespace::without(inputs.iter().map(String::as_str)).claim("output", "_");
        declarations.push(moore::query(&name, &states, outputs));
    }
    let kind = if outputs.is_some() { "Moore machine" } else { "Mealy machine" };
    let chart = State {
        initial: Vec::from_iter(states.get(&initial).map(|state| state.name.clone())),
        children: states.into_values().collect(),
        ..State::default()
    };
    let start_labels =
        graph.edges.iter().filter(|edge| is_marker[edge.source] && has_label(&edge.attributes));
    let left_out = start_labels
        .filter_map(|edge| Some(edge.attributes.label.as_ref()?.text.to_string()))
        .collect();
    Ok(Outline {
        kind,
        notes: notes.into_iter().collect(),
        left_out,
        declarations,
        chart,
        ..Outline::default()
    })
}

fn require_small(edge: &Edge, transitions: usize, bytes: usize) -> Imported<()> {
    if bytes as u64 > limits::FILE_BYTES {
        let limit = grouped(limits::FILE_BYTES);
        let message = format!("with this, the spec is past the limit of {limit} bytes");
        return Err(Diagnostic::error(edge.span, message).into());
    }
    require_few_transitions(transitions, edge.span)
}

/// Two edges that leave one state on one input, each with its output.
fn require_alike(
    graph: &Graph,
    input: &str,
    first: (&Edge, &String),
    second: (&Edge, &String),
) -> Imported<()> {
    if first.0.target == second.0.target && first.1 == second.1 {
        return Ok(());
    }
    let state = id(graph, first.0.source);
    let message = format!("the state `{state}` has two transitions for the input `{input}`");
    let error = Diagnostic::error(second.0.span, message).related(first.0.span, "the first one");
    Err(error.help("the machine has to be deterministic: keep one of them").into())
}

fn id(graph: &Graph, node: usize) -> &str {
    graph.nodes.get_index(node).map_or("", |(id, _)| id)
}

fn edge_error(graph: &Graph, edge: &Edge, problem: &str) -> Diagnostic {
    let [source, target] = [edge.source, edge.target].map(|node| id(graph, node));
    Diagnostic::error(edge.span, format!("the edge `{source} -> {target}` {problem}"))
}

fn has_label(attributes: &Attributes) -> bool {
    attributes.label.as_ref().is_some_and(|label| !label.text.trim().is_empty())
}

/// For each node: whether it is only there for an arrow to the initial state to come from.
fn start_markers(graph: &Graph) -> Vec<bool> {
    let mut is_state = vec![false; graph.nodes.len()];
    for edge in &graph.edges {
        is_state[edge.target] = true;
        is_state[edge.source] |=
            edge.attributes.label.as_ref().is_some_and(|label| label.text.contains('/'));
    }
    let is_blank = |node: &Attributes| {
        node.is_invisible()
            || node.label.is_some() && !has_label(node)
            || node
                .shape
                .as_ref()
                .is_some_and(|shape| SHAPES_WITHOUT_OUTLINE.contains(&&*shape.text))
    };
    let nodes = graph.nodes.iter().zip(is_state);
    nodes
        .map(|((id, node), is_state)| id.starts_with("__start") || !is_state && is_blank(node))
        .collect()
}

fn initial_state(input: Input<'_>, graph: &Graph, is_marker: &[bool]) -> Imported<usize> {
    let mut arrows =
        graph.edges.iter().filter(|edge| is_marker[edge.source] && !is_marker[edge.target]);
    let first = arrows.next().ok_or_else(|| {
        let error = input.error(None, "the machine has no initial state");
        error.help("point to it with an edge from `__start0`, as in `__start0 -> s0`")
    })?;
    match arrows.find(|edge| edge.target != first.target) {
        Some(second) => {
            let error = edge_error(graph, second, "marks a second initial state");
            Err(error.related(first.span, "the first one").help("keep one of them").into())
        }
        None => Ok(first.target),
    }
}

/// By node. Each is named by its label, unless only its id is a plain name.
fn states(graph: &Graph, is_marker: &[bool], outputs: Option<&Outputs>) -> IndexMap<usize, State> {
    let mut names = Namespace::default();
    let nodes = graph.nodes.iter().enumerate().filter(|(index, _)| !is_marker[*index]);
    let states = nodes.map(|(index, (id, node))| {
        let label = node
            .label
            .as_ref()
            .filter(|label| &*label.text != "\\N" && label.text.len() <= MOST_NAME_BYTES);
        let label = label.and_then(|label| lines(label).ok()).unwrap_or_default().join(" ");
        let label = outputs
            .map(|outputs| outputs[&index].0.trim())
            .filter(|name| name.len() <= MOST_NAME_BYTES)
            .unwrap_or(label.trim());
        let is_named = is_identifier(label) || !label.is_empty() && !is_identifier(id);
        let mut state = State::named(names.claim(if is_named { label } else { id }, "_"));
        state.comment = (!state.name.contains(label)).then(|| label.to_owned());
        (index, state)
    });
    states.collect()
}

/// Each line of the label is one.
fn moore_inputs(graph: &Graph, edge: &Edge) -> Imported<Vec<String>> {
    let shown =
        edge.attributes.label.as_ref().and_then(|label| lines(label).ok()).unwrap_or_default();
    let inputs = Vec::from_iter(
        shown.iter().map(|line| line.trim().to_owned()).filter(|line| !line.is_empty()),
    );
    if inputs.is_empty() {
        return Err(edge_error(graph, edge, "has no input").help("label it with its input").into());
    }
    Ok(inputs)
}

/// The inputs that an edge stands for, in groups with the same output.
fn behaviours(graph: &Graph, edge: &Edge) -> Imported<Vec<(Vec<String>, String)>> {
    let error = |problem: &str| {
        edge_error(graph, edge, problem).help(
            "label it `input / output`, or for a Moore machine label each state `name | output`",
        )
    };
    let label = if has_label(&edge.attributes) { edge.attributes.label.as_ref() } else { None };
    let label = label.ok_or_else(|| error("has no label"))?;
    let mut lines =
        lines(label).map_err(|why| error(&format!("has a label that is not HTML: {why}")))?;
    let is_input = |line: &str| !line.trim().is_empty() && !line.contains('/');
    let is_stacked = label.is_html && lines.len() == 2 && is_input(&lines[0]);
    if !is_stacked {
        lines.retain(|line| !line.trim().is_empty());
        // One transition may be broken over several lines.
        if lines.is_empty() || !lines.iter().all(|line| line.contains('/')) {
            lines = vec![lines.join("\n")];
        }
    }
    let pairs = match is_stacked {
        true => Some(vec![(&*lines[0], &*lines[1])]),
        false => lines.iter().map(|line| line.split_once('/')).collect(),
    };
    let pairs = pairs.ok_or_else(|| error("has no `/` between an input and an output"))?;
    let groups = pairs.into_iter().map(|(inputs, output)| {
        let inputs = inputs.split(|c| c == '|' && label.is_html).map(|name| name.trim().to_owned());
        let inputs = Vec::from_iter(inputs);
        match inputs.iter().any(String::is_empty) {
            true => Err(error("has an empty input").into()),
            false => Ok((inputs, output.trim().to_owned())),
        }
    });
    groups.collect()
}
