//! Mermaid has one diagram to a text, so several come as Markdown.

use std::fmt::Write;

use super::net::{Arrow, Line, Node, Shape};
use super::{Drawer, Subject};
use mbtgen_core::model::{ClassId, StateId, StateKind};

/// Mermaid draws no diagram with more UTF-16 code units, unless its `maxTextSize` is raised.
pub const MOST_CHARACTERS: usize = 50_000;
const SETTING: &[u8] = b"direction";

pub fn markdown(drawer: &Drawer<'_>, subjects: &[Subject]) -> String {
    let section = |subject: &Subject| {
        let title = drawer
            .title(*subject)
            .chars()
            .map(|c| if is_plain(c) { c.to_string() } else { format!("&#{};", c as u32) })
            .collect::<String>();
        format!("## {title}\n\n```mermaid\n{}```\n", diagram(drawer, *subject))
    };
    Vec::from_iter(subjects.iter().map(section)).join("\n")
}

pub fn diagram(drawer: &Drawer<'_>, subject: Subject) -> String {
    let chart = match subject {
        Subject::Classes => return classes(drawer),
        Subject::Net => return net(drawer),
        Subject::Chart(chart) => chart,
    };
    let model = drawer.model;
    let root = drawer.model[chart].root;
    let mut out = "stateDiagram-v2\n".to_owned();
    let arrows = drawer.arrows(root);
    // The chart itself gets a frame only where something needs one.
    let has_frame = model[root].kind == StateKind::Parallel
        || !drawer.details(root).is_empty()
        || arrows.keys().any(|ends| ends[0] == root);
    if has_frame {
        state(drawer, root, "  ", &mut out);
        _ = writeln!(out, "  [*] --> s{}", root.0);
    } else {
        substates(drawer, root, "  ", &mut out)
    }
    for ([from, to], labels) in arrows {
        _ = match lines(&labels) {
            none if none.is_empty() => writeln!(out, "  s{} --> s{}", from.0, to.0),
            label => writeln!(out, "  s{} --> s{} : {label}", from.0, to.0),
        };
    }
    out
}

fn state(drawer: &Drawer<'_>, id: StateId, indent: &str, out: &mut String) {
    let drawn = &drawer.model[id];
    let number = id.0;
    let details = drawer.details(id);
    let name = match drawn.kind {
        StateKind::History { is_deep } => if is_deep { "H*" } else { "H" }.to_owned(),
        _ => drawn.name.to_string(),
    };
    if drawn.children.is_empty() {
        _ = writeln!(out, "{indent}state \"{}\" as s{number}", escaped(&name));
        details.iter().for_each(|line| _ = writeln!(out, "{indent}s{number} : {}", escaped(line)));
        if drawn.kind == StateKind::Final {
            _ = writeln!(out, "{indent}s{number} --> [*]");
        }
    } else {
        let label = lines(&[vec![name], details].concat());
        _ = writeln!(out, "{indent}state \"{label}\" as s{number} {{");
        substates(drawer, id, &format!("{indent}  "), out);
        _ = writeln!(out, "{indent}}}");
    }
}

fn substates(drawer: &Drawer<'_>, id: StateId, indent: &str, out: &mut String) {
    let parent = &drawer.model[id];
    for child in drawer.inside(id) {
        if parent.kind == StateKind::Parallel && parent.children[1..].contains(&child) {
            _ = writeln!(out, "{indent}--");
        }
        state(drawer, child, indent, out);
    }
    if parent.kind == StateKind::Parallel {
        return;
    }
    // A dot that pointed deeper would pull that state out of its frame.
    let is_entered = |child: &StateId| {
        drawer.initial(id).iter().any(|target| drawer.model.is_within(*target, *child))
    };
    for child in drawer.inside(id).filter(is_entered) {
        _ = writeln!(out, "{indent}[*] --> s{}", child.0);
    }
}

fn classes(drawer: &Drawer<'_>) -> String {
    let model = drawer.model;
    let mut out = "classDiagram\n".to_owned();
    for (number, class) in model.classes.iter().enumerate() {
        _ = writeln!(out, "  class c{number}[\"{}\"]", escaped(&class.name));
        if let Some(word) = drawer.stereotype(ClassId(number)) {
            _ = writeln!(out, "  <<{word}>> c{number}");
        }
        let [attributes, operations] = drawer.members(ClassId(number));
        attributes
            .iter()
            .for_each(|attribute| _ = writeln!(out, "  c{number} : {}", escaped(attribute)));
        // Mermaid knows an operation by its brackets.
        for operation in operations {
            let (name, rest) = operation.split_once('(').unwrap_or_default();
            let (parameters, result) =
                rest.split_once(") : ").unwrap_or((rest.strip_suffix(')').unwrap_or(rest), ""));
            let [name, parameters, result] = [name, parameters, result].map(escaped);
            let line = format!("  c{number} : {name}({parameters}) {result}");
            _ = writeln!(out, "{}", line.trim_end());
        }
        class.base.iter().for_each(|base| _ = writeln!(out, "  c{} <|-- c{number}", base.0));
    }
    for ends in &model.links {
        let [far, near] =
            ends.each_ref().map(|(end, count)| escaped(&format!("{} {count}", model[*end].name)));
        let [from, to] = ends.each_ref().map(|end| model[end.0].owner.0);
        _ = writeln!(out, "  c{from} \"{near}\" -- \"{far}\" c{to}");
    }
    out
}

fn net(drawer: &Drawer<'_>) -> String {
    let node = |node: &Node| {
        let [left, right] = match node.shape {
            Shape::Place => ["([", "])"],
            Shape::Method => ["[", "]"],
            Shape::Operation => ["(", ")"],
        };
        format!("  {}{left}\"{}\"{right}\n", node.id, lines(&node.lines))
    };
    let mut out = "flowchart TB\n".to_owned();
    for (number, (name, nodes)) in drawer.net_boxes().iter().enumerate() {
        let nodes = String::from_iter(nodes.iter().map(|each| format!("  {}", node(each))));
        _ = writeln!(out, "  subgraph n{number}[\"{}\"]\n{nodes}  end", escaped(name));
    }
    out.extend(drawer.net_operations().iter().map(node));
    for Arrow { ends: [from, to], line, label } in drawer.net_arrows() {
        _ = match line {
            Line::Moves => writeln!(out, "  {from} -->|\"{}\"| {to}", escaped(&label)),
            Line::Tests => writeln!(out, "  {from} ---|\"{}\"| {to}", escaped(&label)),
            Line::Calls => writeln!(out, "  {from} -.-> {to}"),
        };
    }
    out
}

fn lines(all: &[String]) -> String {
    Vec::from_iter(all.iter().filter(|line| !line.is_empty()).map(|line| escaped(line)))
        .join("<br>")
}

fn is_plain(c: char) -> bool {
    c.is_alphanumeric() || " .,'=/…".contains(c)
}

/// Much punctuation means something to Mermaid, to Markdown or to HTML. As an entity it means nothing.
fn escaped(text: &str) -> String {
    let text =
        text.chars().map(|c| if is_plain(c) { c.to_string() } else { format!("#{};", c as u32) });
    let mut escaped = String::new();
    for piece in text {
        // A line with this word, in any case, and a direction after it would be taken for a setting.
        let start = escaped.len().saturating_sub(SETTING.len());
        let is_risky = piece == " " && escaped.as_bytes()[start..].eq_ignore_ascii_case(SETTING);
        escaped += if is_risky { "#32;" } else { &piece };
    }
    escaped
}
