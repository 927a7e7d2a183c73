//! The lines of Mermaid's `stateDiagram-v2`, read into nodes and arrows.

use html_escape::decode_html_entities;
use indexmap::{IndexMap, IndexSet};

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
}

pub struct Arrow {
    /// `[*]` is none.
    pub source: Option<usize>,
    pub target: Option<usize>,
    pub scope: Scope,
    pub label: String,
    pub span: Span,
}

/// The trimmed lines of a diagram, each with its place.
type Lines<'a> = Vec<(&'a str, Span)>;

struct Parser<'a> {
    diagram: Diagram<'a>,
    /// The composite states that are open, each with its line.
    open: Vec<(usize, Span)>,
    /// The line that ends the note or the description under way.
    awaited: Option<&'static str>,
}

pub fn parse(input: Input<'_>) -> Imported<Diagram<'_>> {
    let mut parser = Parser { diagram: Diagram::default(), open: Vec::new(), awaited: None };
    for (line, span) in body(input)? {
        parser.line(line, span).map_err(|why| Diagnostic::error(span, why))?;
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

/// What follows the header. In Markdown, it ends with its block.
fn body(input: Input<'_>) -> Imported<Lines<'_>> {
    let (mut lines, mut start) = (Lines::new(), 0);
    for line in input.text().split_inclusive('\n') {
        let code = line.split("%%").next().unwrap_or_default();
        let first = start + code.len() - code.trim_start().len();
        let code = code.trim().trim_end_matches(|c| c == ';' && !code.contains(['#', '&']));
        lines.push((code, input.span(first..first + code.len())));
        start += line.len();
    }
    let is_header = |line: &(&str, Span)| ["stateDiagram", "stateDiagram-v2"].contains(&line.0);
    let header = lines.iter().position(is_header).ok_or_else(|| {
        input
            .error(None, "there is no state diagram of Mermaid here")
            .help("it starts with a line `stateDiagram-v2`")
    })?;
    let mut body = lines.split_off(header + 1);
    if let Some((_, span)) = body.iter().find(|line| is_header(line)) {
        return Err(Diagnostic::error(*span, "this is a second state diagram")
            .help("put each in a file of its own")
            .into());
    }
    body.truncate(
        body.iter()
            .take_while(|line| !line.0.starts_with("```") && !line.0.starts_with("~~~"))
            .count(),
    );
    Ok(body)
}

impl<'a> Parser<'a> {
    fn line(&mut self, line: &'a str, span: Span) -> Result<(), String> {
        if let Some(end) = self.awaited {
            self.awaited.take_if(|_| line.to_ascii_lowercase().ends_with(end));
            return Ok(());
        }
        let (word, rest) = line.split_once([' ', '\t', ':']).unwrap_or((line, ""));
        let (word, rest) = (word.to_ascii_lowercase(), rest.trim_start());
        // A state may have the name of a keyword.
        let is_keyword = !rest.starts_with("-->");
        match &*word {
            "" if line.is_empty() => {}
            "}" => _ = self.open.pop().ok_or("this `}` closes nothing")?,
            "--" => {
                let (owner, _) = self.open.last().ok_or("regions have to be inside a state")?;
                self.diagram.nodes[*owner].dividers += 1;
            }
            "note" if is_keyword => {
                self.diagram.left_out.insert("note".to_owned());
                self.awaited = (!rest.contains([':', '"'])).then_some("end note");
            }
            "accdescr" if rest.starts_with('{') => {
                self.awaited = (!rest.ends_with('}')).then_some("}")
            }
            "state" if is_keyword => self.declaration(rest, span)?,
            _ if is_keyword && LOOKS.contains(&&*word) => {}
            _ => self.statement(line, span)?,
        }
        Ok(())
    }

    /// All after `state`.
    fn declaration(&mut self, text: &'a str, span: Span) -> Result<(), String> {
        let (mut text, opens) =
            text.strip_suffix('{').map_or((text, false), |text| (text.trim_end(), true));
        let mut title = None;
        if let Some((words, rest)) = text.strip_prefix('"').and_then(|rest| rest.split_once('"')) {
            text = rest
                .trim_start()
                .strip_prefix("as")
                .ok_or("expected `as` and a name after the title")?;
            title = Some(shown(words));
        }
        let (id, kind) = text.split_once("<<").or(text.split_once("[[")).unwrap_or((text, ""));
        let node = self.mention(id)?.ok_or("`[*]` cannot be declared")?;
        let own = &mut self.diagram.nodes[node];
        own.title = title.or(own.title.take());
        match kind.trim_end_matches(['>', ']']) {
            "" => {}
            "choice" => own.is_choice = true,
            other => {
                return Err(format!(
                    "a `<<{other}>>` cannot be translated; draw parts that run side by side as regions, with `--` between them"
                ));
            }
        }
        if opens {
            self.open.push((node, span));
        }
        if self.open.len() > MOST_NESTING { Err(too_deep()) } else { Ok(()) }
    }

    /// An arrow, or a state with perhaps a description.
    fn statement(&mut self, line: &'a str, span: Span) -> Result<(), String> {
        // `:::` gives a state a style.
        let is_lone = |at: &usize| !line[at + 1..].starts_with(':') && !line[..*at].ends_with(':');
        let colon = line.match_indices(':').map(|(at, _)| at).find(is_lone);
        let (head, label) =
            colon.map_or((line, String::new()), |at| (&line[..at], shown(&line[at + 1..])));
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
        } else if id.is_empty() || id.contains(|c: char| c.is_whitespace() || "{}>\"".contains(c)) {
            return Err(
                "expected the name of a state, or an arrow such as `A --> B : event`".to_owned()
            );
        }
        let (scope, nodes) = (self.scope(), &mut self.diagram.nodes);
        let node = nodes.entry(id).index();
        nodes.entry(id).or_default();
        let around = Vec::from_iter(
            std::iter::successors(scope.owner, |each| nodes[*each].scope.owner)
                .take(MOST_NESTING + 1),
        );
        if around.len() > MOST_NESTING {
            return Err(too_deep());
        } else if !around.is_empty() && !around.contains(&node) {
            nodes[node].scope = scope;
        }
        Ok(Some(node))
    }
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
