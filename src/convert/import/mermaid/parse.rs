//! The statements of Mermaid's `stateDiagram-v2`, read into nodes and arrows.

use html_escape::decode_html_entities;
use indexmap::{IndexMap, IndexSet};

use super::lines::{is_lone_colon, statements};
use crate::import::{
    Imported, Input, MOST_NAME_BYTES, MOST_NESTING, require_few_transitions, too_deep, too_long,
};
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::source::Span;

/// Lines that start with these only say how to draw.
const LOOKS: [&str; 9] =
    ["direction", "classdef", "class", "style", "click", "scale", "hide", "acctitle", "accdescr"];

/// A part of the diagram that has its own start and end: the whole, a composite state, or one of its regions.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Scope {
    pub owner: Option<usize>,
    pub region: usize,
}

#[derive(Default)]
pub struct Diagram<'a> {
    /// By id, in the order of their first mention.
    pub nodes: IndexMap<&'a str, Node>,
    pub arrows: Vec<Arrow>,
    pub left_out: IndexSet<String>,
}

#[derive(Default)]
pub struct Node {
    pub scope: Scope,
    /// What `state "…" as id` calls it.
    pub title: Option<String>,
    pub descriptions: Vec<String>,
    pub is_choice: bool,
    /// How many `--` divide it.
    pub dividers: usize,
    /// It was first mentioned in another scope than the one that it is drawn in.
    pub has_moved: bool,
}

pub struct Arrow {
    /// `[*]` is none.
    pub source: Option<usize>,
    pub target: Option<usize>,
    pub scope: Scope,
    pub label: String,
    pub span: Span,
}

struct Parser<'a> {
    diagram: Diagram<'a>,
    /// The composite states that are open, each with its line.
    open: Vec<(usize, Span)>,
    /// The state that the last statement has declared. A `{` opens it.
    declared: Option<usize>,
    /// The statement that ends the note or the description under way.
    awaited: Option<&'static str>,
}

pub fn parse(input: Input<'_>) -> Imported<Diagram<'_>> {
    let mut parser =
        Parser { diagram: Diagram::default(), open: Vec::new(), declared: None, awaited: None };
    for (line, span) in statements(input)? {
        parser.statement(line, span).map_err(|why| Diagnostic::error(span, why))?;
        require_few_transitions(parser.diagram.arrows.len(), span)?;
    }
    match (parser.open.last(), parser.awaited) {
        (_, Some(end)) => {
            Err(input.error(None, format!("the diagram lacks a line `{end}`")).into())
        }
        (Some((_, span)), _) => Err(Diagnostic::error(*span, "this `{` is never closed").into()),
        _ => Ok(parser.diagram),
    }
}

impl<'a> Parser<'a> {
    fn statement(&mut self, line: &'a str, span: Span) -> Result<(), String> {
        if let Some(end) = self.awaited {
            self.awaited.take_if(|_| line.to_ascii_lowercase().ends_with(end));
            return Ok(());
        }
        let declared = self.declared.take();
        let (word, rest) = line.split_once([' ', '\t', ':']).unwrap_or((line, ""));
        let (word, rest) = (word.to_ascii_lowercase(), rest.trim_start());
        // A state may have the name of a keyword.
        let is_keyword = !rest.starts_with("-->") && !rest.starts_with("::");
        match &*word {
            "{" => {
                self.open
                    .push((declared.ok_or("expected `state` and a name before this `{`")?, span));
                if self.open.len() > MOST_NESTING {
                    return Err(too_deep());
                }
            }
            "}" => _ = self.open.pop().ok_or("this `}` closes nothing")?,
            _ if line.trim_start_matches("--").is_empty() => {
                let (owner, _) = self.open.last().ok_or("regions have to be inside a state")?;
                self.diagram.nodes[*owner].dividers += 1;
            }
            "note" if is_keyword => {
                self.diagram.left_out.insert("note".to_owned());
                self.awaited = (!rest.contains([':', '"'])).then_some("end note");
            }
            "accdescr" if line.len() == word.len() => self.awaited = Some("}"),
            "state" if is_keyword => self.declared = Some(self.declaration(rest)?),
            _ if is_keyword && LOOKS.contains(&&*word) => {}
            _ => self.arrow_or_state(line, span)?,
        }
        Ok(())
    }

    /// All after `state`.
    fn declaration(&mut self, mut text: &'a str) -> Result<usize, String> {
        let mut title = None;
        if let Some((words, rest)) = text.strip_prefix('"').and_then(|rest| rest.split_once('"')) {
            text = rest
                .trim_start()
                .strip_prefix("as")
                .ok_or("expected `as` and a name after the title")?;
            title = Some(shown(words));
        }
        let (text, description) = with_label(text);
        let (id, kind) = text.split_once("<<").or(text.split_once("[[")).unwrap_or((text, ""));
        let node = self.mention(id)?.ok_or("`[*]` cannot be declared")?;
        let own = &mut self.diagram.nodes[node];
        own.title = title.or(own.title.take());
        own.descriptions.extend(Some(description).filter(|text| !text.is_empty()));
        match &*kind.trim_end_matches(['>', ']', ' ']).to_ascii_lowercase() {
            "" => {}
            "choice" => own.is_choice = true,
            other @ ("fork" | "join") => {
                return Err(format!(
                    "a `<<{other}>>` cannot be translated; draw parts that run side by side as regions, with `--` between them"
                ));
            }
            other => return Err(format!("Mermaid has no `<<{other}>>`")),
        }
        Ok(node)
    }

    /// A state may have a description.
    fn arrow_or_state(&mut self, line: &'a str, span: Span) -> Result<(), String> {
        let (head, label) = with_label(line);
        let Some((source, target)) = head.split_once("-->") else {
            let node = self.mention(head)?.filter(|_| !label.is_empty());
            node.into_iter()
                .for_each(|node| self.diagram.nodes[node].descriptions.push(label.clone()));
            return Ok(());
        };
        if label.len() > MOST_NAME_BYTES {
            return Err(format!("this arrow {}", too_long()));
        }
        let (source, target) = (self.mention(source)?, self.mention(target)?);
        self.diagram.arrows.push(Arrow { source, target, scope: self.scope(), label, span });
        Ok(())
    }

    fn scope(&self) -> Scope {
        let owner = self.open.last().map(|(node, _)| *node);
        Scope { owner, region: owner.map_or(0, |node| self.diagram.nodes[node].dividers) }
    }

    /// Mermaid draws a state in the last composite state that mentions it.
    fn mention(&mut self, written: &'a str) -> Result<Option<usize>, String> {
        let id = written.split(":::").next().unwrap_or_default().trim();
        if id == "[*]" {
            return Ok(None);
        } else if id.len() > MOST_NAME_BYTES {
            return Err(format!("this state {}", too_long()));
        } else if id.is_empty()
            || id.contains("--")
            || id.contains(|c: char| c.is_whitespace() || "<>\"".contains(c))
        {
            return Err(
                "expected the name of a state, or an arrow such as `A --> B : event`".to_owned()
            );
        }
        let (scope, nodes) = (self.scope(), &mut self.diagram.nodes);
        let is_new = !nodes.contains_key(id);
        let node = nodes.entry(id).index();
        nodes.entry(id).or_default();
        let around = Vec::from_iter(
            std::iter::successors(scope.owner, |each| nodes[*each].scope.owner)
                .take(MOST_NESTING + 1),
        );
        if around.len() > MOST_NESTING {
            return Err(too_deep());
        } else if !around.is_empty() && !around.contains(&node) {
            nodes[node].has_moved |= !is_new && nodes[node].scope != scope;
            nodes[node].scope = scope;
        }
        Ok(Some(node))
    }
}

/// What stands before the colon, and the text after it.
fn with_label(line: &str) -> (&str, String) {
    let colon = line.match_indices(':').map(|(at, _)| at).find(|at| is_lone_colon(line, *at));
    colon.map_or((line, String::new()), |at| (&line[..at], shown(&line[at + 1..])))
}

/// A text as it is drawn, on one line. Mermaid writes the entity `&name;` as `#name;`.
fn shown(text: &str) -> String {
    let text = ["<br>", "<br/>", "<br />", "\\n"]
        .iter()
        .fold(text.to_owned(), |text, mark| text.replace(mark, " "));
    let mut pieces = text.split('#');
    let mut html = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let name = piece
            .split_once(';')
            .map(|parts| parts.0)
            .filter(|name| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric()));
        html += match name {
            Some(name) if name.parse::<u32>().is_err() => "&",
            Some(_) if !html.ends_with('&') => "&#",
            _ => "#",
        };
        html += piece;
    }
    Vec::from_iter(decode_html_entities(&html).split_whitespace()).join(" ")
}
