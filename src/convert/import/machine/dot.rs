//! The DOT language of Graphviz, read into nodes and edges.
//!
//! The crates for it are under the GPL, or cannot read the HTML labels that LearnLib writes.

use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashMap;

use crate::import::scanner::{Scanned, Scanner};
use crate::import::{Imported, Input, MOST_TRANSITIONS};
use mbtgen_core::diagnostic::{Diagnostic, grouped};
use mbtgen_core::source::Span;

#[derive(Default)]
pub struct Graph {
    /// By id, in the order of their first mention.
    pub nodes: IndexMap<Rc<str>, Attributes>,
    pub edges: Vec<Edge>,
}

pub struct Edge {
    pub source: usize,
    pub target: usize,
    pub attributes: Attributes,
    pub span: Span,
}

/// The others only say how to draw.
#[derive(Clone, Default)]
pub struct Attributes {
    pub label: Option<Id>,
    pub shape: Option<Id>,
    pub style: Option<Id>,
    /// Which ends of an edge have an arrowhead.
    pub dir: Option<Id>,
}

#[derive(Clone)]
pub struct Id {
    pub text: Rc<str>,
    pub is_html: bool,
}

/// What `node […]` and `edge […]` have set.
#[derive(Clone, Default)]
struct Defaults {
    node: Attributes,
    edge: Attributes,
}

struct Parser<'a> {
    input: Input<'a>,
    scanner: Scanner<'a>,
    graph: Graph,
    /// A strict graph has one edge from a node to another. These are their places.
    strict_edges: Option<FxHashMap<(usize, usize), usize>>,
}

pub fn parse(input: Input<'_>) -> Imported<Graph> {
    let scanner = Scanner::new(input.text(), &["//", "#"]);
    let mut parser = Parser { input, scanner, graph: Graph::default(), strict_edges: None };
    match parser.file() {
        Ok(()) => Ok(parser.graph),
        Err(message) => Err(Diagnostic::error(input.span_at(parser.scanner.at), message).into()),
    }
}

fn is_in_word(c: char) -> bool {
    c == '_' || c.is_ascii_alphanumeric() || !c.is_ascii() && !c.is_whitespace()
}

impl Parser<'_> {
    fn file(&mut self) -> Scanned<()> {
        self.strict_edges = self.keyword("strict").then(FxHashMap::default);
        if !self.keyword("digraph") {
            return Err(self.scanner.expected("`digraph`"));
        }
        self.block(Defaults::default())?;
        match self.scanner.rest() {
            "" => Ok(()),
            _ => Err(self.scanner.expected("the end of the file after one graph")),
        }
    }

    fn is_at(&self, keyword: &str) -> bool {
        self.scanner.peek_while(is_in_word).eq_ignore_ascii_case(keyword)
    }

    fn keyword(&mut self, keyword: &str) -> bool {
        let found = self.is_at(keyword);
        if found {
            self.scanner.take(keyword.len());
        }
        found
    }

    /// An optional name, and statements in braces. It gives the nodes that they mention.
    fn block(&mut self, mut defaults: Defaults) -> Scanned<IndexSet<usize>> {
        if !self.scanner.rest().starts_with('{') {
            self.id()?;
        }
        self.scanner.descend()?;
        self.scanner.expect("{")?;
        let mut nodes = IndexSet::new();
        while !self.scanner.eat("}") {
            if self.keyword("node") {
                self.attributes(&mut defaults.node)?;
            } else if self.keyword("edge") {
                self.attributes(&mut defaults.edge)?;
            } else if self.keyword("graph") {
                self.attributes(&mut Attributes::default())?;
            } else if !self.scanner.eat(";") {
                nodes.extend(self.statement(&defaults)?);
            }
        }
        self.scanner.ascend();
        Ok(nodes)
    }

    /// Nodes, a subgraph, a chain of edges between such, or an attribute of the graph.
    fn statement(&mut self, defaults: &Defaults) -> Scanned<Vec<usize>> {
        let start = self.scanner.at;
        let mut ends = vec![self.end(defaults)?];
        while self.scanner.eat("->") {
            ends.push(self.end(defaults)?);
        }
        let mut written = Attributes::default();
        self.attributes(&mut written)?;
        if let [nodes] = &ends[..] {
            nodes.iter().for_each(|node| self.graph.nodes[*node].update(&written));
        }
        let mut attributes = defaults.edge.clone();
        let span = self.input.span(start..self.scanner.end);
        attributes.update(&written);
        for (sources, targets) in ends.iter().zip(&ends[1..]) {
            if self.graph.edges.len() + sources.len() * targets.len() > MOST_TRANSITIONS {
                self.scanner.at = start;
                return Err(format!(
                    "this goes past the limit of {} edges",
                    grouped(MOST_TRANSITIONS)
                ));
            }
            for &source in sources {
                for &target in targets {
                    self.add(
                        Edge { source, target, attributes: attributes.clone(), span },
                        &written,
                    );
                }
            }
        }
        Ok(ends.concat())
    }

    fn add(&mut self, edge: Edge, written: &Attributes) {
        let new = self.graph.edges.len();
        let places = self.strict_edges.as_mut();
        let place =
            places.map_or(new, |places| *places.entry((edge.source, edge.target)).or_insert(new));
        match self.graph.edges.get_mut(place) {
            Some(earlier) => earlier.attributes.update(written),
            None => self.graph.edges.push(edge),
        }
    }

    fn end(&mut self, defaults: &Defaults) -> Scanned<Vec<usize>> {
        if self.keyword("subgraph") || self.scanner.rest().starts_with('{') {
            return self.block(defaults.clone()).map(Vec::from_iter);
        }
        let mut nodes = Vec::new();
        loop {
            let id = self.id()?;
            if self.scanner.eat("=") {
                return self.id().map(|_| nodes);
            }
            // A port says where on the node to draw an edge.
            while self.scanner.eat(":") {
                self.id()?;
            }
            let entry = self.graph.nodes.entry(id.text);
            nodes.push(entry.index());
            entry.or_insert_with(|| defaults.node.clone());
            if !self.scanner.eat(",") {
                return Ok(nodes);
            }
        }
    }

    fn attributes(&mut self, attributes: &mut Attributes) -> Scanned<()> {
        while self.scanner.eat("[") {
            while !self.scanner.eat("]") {
                let key = self.id()?;
                self.scanner.expect("=")?;
                let value = Some(self.id()?);
                match &*key.text {
                    "label" => attributes.label = value,
                    "shape" => attributes.shape = value,
                    "style" => attributes.style = value,
                    "dir" => attributes.dir = value,
                    _ => {}
                }
                let _ = self.scanner.eat(",") || self.scanner.eat(";");
            }
        }
        Ok(())
    }

    fn id(&mut self) -> Scanned<Id> {
        let rest = self.scanner.rest();
        if rest.starts_with('<') {
            return self.html();
        } else if rest.starts_with('"') {
            return self.string();
        }
        let unsigned = rest.strip_prefix('-').unwrap_or(rest);
        let after_number = unsigned.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let length = match after_number.len() < unsigned.len() {
            true => rest.len() - after_number.len(),
            false => self.scanner.peek_while(is_in_word).len(),
        };
        if length == 0 {
            return Err(self.scanner.expected("a name, a number or a string"));
        }
        Ok(Id { text: self.scanner.take(length).into(), is_html: false })
    }

    /// Other escapes than those of a quote and of a line break are for labels to read.
    fn string(&mut self) -> Scanned<Id> {
        let mut text = self.scanner.quoted('"')?.to_owned();
        while self.scanner.eat("+") {
            if !self.scanner.rest().starts_with('"') {
                return Err(self.scanner.expected("a string"));
            }
            text += self.scanner.quoted('"')?;
        }
        Ok(Id { text: text.replace("\\\"", "\"").replace("\\\n", "").into(), is_html: false })
    }

    fn html(&mut self) -> Scanned<Id> {
        let mut open = 0;
        let end = self.scanner.rest().find(|c| {
            open += i32::from(c == '<') - i32::from(c == '>');
            open == 0
        });
        let end = end.ok_or("this `<` has no `>`")?;
        Ok(Id { text: self.scanner.take(end + 1)[1..end].into(), is_html: true })
    }
}

impl Attributes {
    fn update(&mut self, later: &Self) {
        self.label = later.label.clone().or(self.label.take());
        self.shape = later.shape.clone().or(self.shape.take());
        self.style = later.style.clone().or(self.style.take());
        self.dir = later.dir.clone().or(self.dir.take());
    }

    pub fn direction(&self) -> &str {
        self.dir.as_ref().map_or("forward", |dir| &dir.text)
    }

    pub fn is_invisible(&self) -> bool {
        self.style.as_ref().is_some_and(|style| style.text.contains("invis"))
    }
}
