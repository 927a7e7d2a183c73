//! One Graphviz graph, with a cluster for each subject.

use std::fmt::Write;

use super::net::{Arrow, Line, Node, Shape};
use super::{Drawer, Subject};
use mbtgen_core::model::{ChartId, ClassId, StateId, StateKind};

pub fn graph(drawer: &Drawer<'_>, subjects: &[Subject]) -> String {
    let mut out = format!("digraph {} {{\n", quoted(&[drawer.model.system_name().to_string()], ""));
    out += "  compound=true\n  nodesep=0.9\n  fontname=Helvetica\n  node [fontname=Helvetica, shape=box]\n  edge [fontname=Helvetica, fontsize=11]\n";
    for subject in subjects {
        match subject {
            Subject::Classes => classes(drawer, &mut out),
            Subject::Chart(id) => chart(drawer, *id, &mut out),
            Subject::Net => net(drawer, &mut out),
        }
    }
    out + "}\n"
}

fn chart(drawer: &Drawer<'_>, id: ChartId, out: &mut String) {
    let root = drawer.model[id].root;
    state(drawer, (root, drawer.title(Subject::Chart(id))), "  ", out);
    for ([from, to], labels) in drawer.arrows(root) {
        arrow(drawer, [from, to], true, &labels, out);
    }
    for from in drawer.model.within(root) {
        drawer.initial(from).iter().for_each(|to| arrow(drawer, [from, *to], false, &[], out));
    }
}

fn net(drawer: &Drawer<'_>, out: &mut String) {
    let node = |Node { id, shape, lines }: &Node| {
        let look = match shape {
            Shape::Place => "shape=ellipse",
            Shape::Method => "style=filled, fillcolor=gray90",
            Shape::Operation => "style=rounded",
        };
        format!("  {id} [{look}, label={}]\n", quoted(lines, "\\n"))
    };
    for (number, (name, nodes)) in drawer.net_boxes().iter().enumerate() {
        let nodes = String::from_iter(nodes.iter().map(|each| format!("  {}", node(each))));
        let label = quoted(&[name.to_string()], "");
        _ = writeln!(out, "  subgraph cluster_n{number} {{\n    label={label}\n{nodes}  }}");
    }
    out.extend(drawer.net_operations().iter().map(node));
    for Arrow { ends: [from, to], line, label } in drawer.net_arrows() {
        let look = match line {
            Line::Moves => "",
            Line::Tests => ", dir=none",
            Line::Calls => ", style=dashed",
        };
        _ = writeln!(out, "  {from} -> {to} [label={}{look}]", quoted(&[label], ""));
    }
}

/// A state with substates is a cluster, and its own node is the initial dot.
fn state(drawer: &Drawer<'_>, (id, title): (StateId, String), indent: &str, out: &mut String) {
    let model = drawer.model;
    let number = id.0;
    let drawn = &drawer.model[id];
    let label = quoted(&[vec![title], drawer.details(id)].concat(), "\\n");
    if drawn.children.is_empty() {
        let look = match drawn.kind {
            StateKind::History { is_deep } => {
                format!("shape=circle, label=\"H{}\"", if is_deep { "*" } else { "" })
            }
            StateKind::Final => format!("style=rounded, peripheries=2, label={label}"),
            _ => format!("style=rounded, label={label}"),
        };
        _ = writeln!(out, "{indent}s{number} [{look}]");
        return;
    }
    let is_region = drawn.parent.is_some_and(|parent| model[parent].kind == StateKind::Parallel);
    let style = if is_region { "dashed" } else { "rounded" };
    let inner = format!("{indent}  ");
    let look = if drawer.initial(id).is_empty() { ", style=invis" } else { "" };
    _ = writeln!(
        out,
        "{indent}subgraph cluster_s{number} {{\n{inner}label={label}\n{inner}style={style}"
    );
    _ = writeln!(out, "{inner}s{number} [shape=point, width=0.15{look}]");
    drawer
        .inside(id)
        .for_each(|child| state(drawer, (child, model[child].name.to_string()), &inner, out));
    _ = writeln!(out, "{indent}}}");
}

/// Graphviz can end an arrow on a cluster's border only if the other end is outside it.
fn arrow(
    drawer: &Drawer<'_>,
    [from, to]: [StateId; 2],
    leaves: bool,
    labels: &[String],
    out: &mut String,
) {
    let model = drawer.model;
    let is_border =
        |end: StateId, other| !model[end].children.is_empty() && !model.is_within(other, end);
    let attributes = [
        (!labels.is_empty()).then(|| format!("label={}", quoted(labels, "\\n"))),
        (leaves && is_border(from, to)).then(|| format!("ltail=cluster_s{}", from.0)),
        is_border(to, from).then(|| format!("lhead=cluster_s{}", to.0)),
    ];
    _ = match Vec::from_iter(attributes.into_iter().flatten()).join(", ") {
        none if none.is_empty() => writeln!(out, "  s{} -> s{}", from.0, to.0),
        attributes => writeln!(out, "  s{} -> s{} [{attributes}]", from.0, to.0),
    };
}

fn classes(drawer: &Drawer<'_>, out: &mut String) {
    let model = drawer.model;
    let label = quoted(&[drawer.title(Subject::Classes)], "");
    _ = writeln!(out, "  subgraph cluster_classes {{\n    label={label}");
    for (number, class) in model.classes.iter().enumerate() {
        let stereotype = drawer.stereotype(ClassId(number)).map(|word| format!("«{word}» "));
        let mut lines = vec![stereotype.unwrap_or_default() + &class.name];
        for members in
            drawer.members(ClassId(number)).into_iter().filter(|members| !members.is_empty())
        {
            lines.extend([String::new()].into_iter().chain(members));
        }
        lines.push(String::new());
        _ = writeln!(out, "    c{number} [label={}]", quoted(&lines, "\\l"));
        class.base.iter().for_each(|base| {
            _ = writeln!(out, "    c{} -> c{number} [dir=back, arrowtail=empty]", base.0)
        });
    }
    for ends in &model.links {
        let [head, tail] = ends
            .each_ref()
            .map(|(end, count)| quoted(&[model[*end].name.to_string(), count.clone()], " "));
        let [from, to] = ends.each_ref().map(|end| model[end.0].owner.0);
        _ = writeln!(
            out,
            "    c{from} -> c{to} [dir=none, minlen=2, headlabel={head}, taillabel={tail}]"
        );
    }
    *out += "  }\n";
}

/// In a label, Graphviz reads a backslash as a command and `&` as the start of an entity.
fn quoted(lines: &[String], between: &str) -> String {
    let escaped = |line: &String| {
        line.replace('\\', "\\\\")
            .replace('"', "\\\"")
            .replace('&', "&amp;")
            .replace(char::is_control, " ")
    };
    format!("\"{}\"", Vec::from_iter(lines.iter().map(escaped)).join(between))
}
