//! The text of an outline.

use super::names::{self, spelled};
use super::outline::{CHART, Kind, Outline, State, Transition};
use super::script::{Statement, Translator};
use super::{Imported, Input};
use mbtgen_core::diagnostic::{grouped, listed};
use mbtgen_core::limits;
use mbtgen_core::model::quoted;

/// A longer line is broken where that helps.
const WIDTH: usize = 120;

struct Writer<'a> {
    input: Input<'a>,
    translator: Translator<'a>,
    text: String,
}

pub fn spec<'a>(input: Input<'a>, outline: &'a Outline) -> Imported<String> {
    let mut translator = Translator::new(input, outline);
    let (attributes, start) = translator.attributes(&outline.chart.entry)?;
    let mut writer = Writer { input, translator, text: String::new() };
    writer.line(0, &format!("statechart {CHART} {{"))?;
    if outline.follows_scxml {
        writer.line(1, "semantics: scxml")?;
        writer.line(1, "unhandled: ignore")?;
    }
    writer.body(0, &outline.chart, &start)?;
    // The messages are known once the chart is written.
    let chart = std::mem::take(&mut writer.text);
    writer.header(outline)?;
    let system = format!("system {} {{", names::system(&input.source().stable_name));
    let system = match attributes.is_empty() {
        true => system + "}",
        false => format!("{system}\n  {}\n}}", attributes.join("\n  ")),
    };
    let generated = [vec![system], writer.translator.messages()];
    for group in generated.iter().chain(&outline.declarations).filter(|group| !group.is_empty()) {
        writer.line(0, &format!("\n{}", group.join("\n")))?;
    }
    writer.line(0, &format!("\n{}", chart.trim_end()))?;
    Ok(writer.text)
}

impl Writer<'_> {
    fn line(&mut self, depth: usize, line: &str) -> Imported<()> {
        self.text.extend(["  ".repeat(depth).as_str(), line, "\n"]);
        if self.text.len() as u64 <= limits::FILE_BYTES {
            return Ok(());
        }
        let message =
            format!("its spec is past the limit of {} bytes", grouped(limits::FILE_BYTES));
        Err(self.input.error(None, message).into())
    }

    fn header(&mut self, outline: &Outline) -> Imported<()> {
        let source =
            format!("Imported from the {} {}.", outline.kind, self.input.source().stable_name);
        let left_out = Vec::from_iter(outline.left_out.iter().map(|name| format!("`{name}`")));
        let left_out =
            (!left_out.is_empty()).then(|| format!("Left out: {}.", listed(&left_out, "and")));
        let mut lines = [&source].into_iter().chain(&outline.notes).chain(&left_out);
        lines.try_for_each(|line| self.line(0, &comment(line)))
    }

    fn state(&mut self, depth: usize, state: &State) -> Imported<()> {
        let keyword = match state.kind {
            Kind::State => "state",
            Kind::Region => "region",
            Kind::Final => "final",
            Kind::History => "history",
            Kind::DeepHistory => "deep history",
        };
        if let Some(text) = &state.comment {
            self.line(depth, &comment(text))?;
        }
        let head = format!("{keyword} {}", spelled(&state.name));
        if has_body(state) {
            self.line(depth, &format!("{head} {{"))?;
            self.body(depth, state, &state.entry)
        } else if state.initial.is_empty() {
            self.line(depth, &head)
        } else {
            self.line(depth, &format!("{head} -> {}", targets(&state.initial)))
        }
    }

    /// All after the opening brace.
    fn body(&mut self, depth: usize, state: &State, entry: &[Statement]) -> Imported<()> {
        if !state.initial.is_empty() {
            self.line(depth + 1, &format!("initial: {}", targets(&state.initial)))?;
        }
        if !state.requirements.is_empty() {
            self.line(depth + 1, &requirements(&state.requirements))?;
        }
        for (label, statements) in [("entry", entry), ("exit", &state.exit)] {
            let parts = self.translator.post(statements)?;
            if !parts.is_empty() {
                self.clause(depth + 1, &format!("{label}:"), &parts)?;
            }
        }
        for transition in &state.transitions {
            self.transition(depth + 1, transition)?;
        }
        let mut follows_body = true;
        for child in &state.children {
            if depth == 0 && (follows_body || has_body(child)) && !self.text.ends_with("{\n") {
                self.text.push('\n');
            }
            follows_body = has_body(child);
            self.state(depth + 1, child)?;
        }
        self.line(depth, "}")
    }

    fn transition(&mut self, depth: usize, transition: &Transition) -> Imported<()> {
        let Transition { trigger, argument, guard, is_local, result, actions, .. } = transition;
        let mut head = match (trigger, &transition.delay) {
            (Some(name), _) => format!("on {}", spelled(name)),
            (None, Some(delay)) => format!("after {delay}"),
            (None, None) => "always".to_owned(),
        };
        let mut conditions = Vec::new();
        if let Some((parameter, value)) = argument {
            head += &format!("({parameter})");
            conditions.push(format!("{parameter} = {}", quoted(value)));
        }
        if let Some(guard) = guard {
            conditions.push(self.translator.guard(guard, argument.is_some())?);
        }
        if !conditions.is_empty() {
            head += &format!(" [{}]", conditions.join(" and "));
        }
        if !transition.targets.is_empty() {
            head += if *is_local { " local -> " } else { " -> " };
            head += &targets(&transition.targets);
        }
        let mut parts =
            Vec::from_iter(result.iter().map(|text| format!("result = {}", quoted(text))));
        parts.extend(self.translator.post(actions)?);
        match parts.is_empty() {
            true => self.line(depth, &head),
            false => self.clause(depth, &format!("{head} /"), &parts),
        }
    }

    fn clause(&mut self, depth: usize, head: &str, parts: &[String]) -> Imported<()> {
        let fits = |depth: usize, line: &str| 2 * depth + line.chars().count() <= WIDTH;
        let post = parts.join(" and ");
        let whole = format!("{head} {post}");
        if parts.len() == 1 || fits(depth, &whole) {
            return self.line(depth, &whole);
        }
        self.line(depth, head)?;
        let broken = format!("\n{}and ", "  ".repeat(depth + 1));
        self.line(depth + 1, &if fits(depth + 1, &post) { post } else { parts.join(&broken) })
    }
}

fn has_body(state: &State) -> bool {
    let State { requirements, entry, exit, transitions, children, .. } = state;
    requirements.len() + entry.len() + exit.len() + transitions.len() + children.len() > 0
}

fn targets(names: &[String]) -> String {
    Vec::from_iter(names.iter().map(|name| spelled(name))).join(" and ")
}

pub fn requirements<'a>(all: impl IntoIterator<Item = &'a String>) -> String {
    format!("requirements: {}", Vec::from_iter(all.into_iter().map(|each| quoted(each))).join(", "))
}

/// Line breaks and invisible characters are escaped, so that the text stays in the comment.
fn comment(text: &str) -> String {
    let shown = text.chars().map(|c| match c {
        '\'' | '"' | '\\' => c.to_string(),
        _ => c.escape_debug().to_string(),
    });
    format!("-- {}", String::from_iter(shown))
}
