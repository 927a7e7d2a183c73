//! Random SCXML documents, whose content shows the order in which it runs and what `In` says there.

use std::fmt::Write;

use fastrand::Rng;

use super::appendix_d::Interpreter;
use mbtgen_convert::import::{Format, Input};
use mbtgen_core::source::Sources;

/// `a` also matches `a.b`. `s` and `t` are those that the chart raises and sends.
const EVENTS: [&str; 6] = ["a", "a", "b", "a.b", "s", "t"];
/// The variable `n` stays below it.
pub const MODULUS: usize = 5;
pub const ROOT: usize = 0;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    State,
    Parallel,
    Final,
    History { is_deep: bool },
}

#[derive(Default)]
pub struct Content {
    /// It sends this text, followed by whether each of these states is active.
    pub log: Option<(String, Vec<usize>)>,
    /// It sets `n` to twice `n` plus this, which does not commute.
    pub mixes: Option<usize>,
    pub raises: Option<&'static str>,
    pub sends: Option<&'static str>,
}

#[derive(Clone, Copy)]
pub enum Condition {
    Count(usize),
    In(usize),
}

#[derive(Default)]
pub struct Transition {
    pub source: usize,
    pub event: Option<String>,
    pub condition: Option<Condition>,
    pub targets: Vec<usize>,
    pub is_internal: bool,
    pub content: Content,
}

pub struct State {
    pub kind: Kind,
    pub parent: usize,
    /// Without the histories.
    pub children: Vec<usize>,
    /// That of its `<initial>`, or of a history.
    pub default: Transition,
    pub entry: Content,
    pub exit: Content,
}

/// States and transitions are in document order.
pub struct Document {
    pub states: Vec<State>,
    pub transitions: Vec<Transition>,
}

impl Document {
    pub fn new(rng: &mut Rng) -> Self {
        let mut document = Self { states: Vec::new(), transitions: Vec::new() };
        document.add_state(rng, ROOT, 0);
        for id in 0..document.states.len() {
            document.fill(rng, id);
        }
        document
    }

    fn add_state(&mut self, rng: &mut Rng, parent: usize, depth: u8) {
        let id = self.states.len();
        let has_children = depth == 0 || depth < 4 && rng.u8(..2 + depth / 2) == 0;
        let may_be_final = depth > 1 && self.states[parent].kind == Kind::State;
        let kind = match has_children {
            true if depth > 0 && rng.bool() => Kind::Parallel,
            false if may_be_final && rng.u8(..3) == 0 => Kind::Final,
            _ => Kind::State,
        };
        self.push(kind, parent);
        if !has_children {
            return;
        }
        for _ in 0..rng.u8(2..4) {
            let child = self.states.len();
            self.states[id].children.push(child);
            self.add_state(rng, id, depth + 1);
        }
        if depth > 0 && rng.u8(..3) == 0 {
            self.push(Kind::History { is_deep: rng.bool() }, id);
        }
    }

    fn push(&mut self, kind: Kind, parent: usize) {
        let (children, default, entry, exit) = Default::default();
        self.states.push(State { kind, parent, children, default, entry, exit });
    }

    /// Gives a state its content and its transitions.
    fn fill(&mut self, rng: &mut Rng, id: usize) {
        let State { kind, parent, .. } = self.states[id];
        self.states[id].default.source = id;
        if self.is_history(id) {
            let mut inside = self.inside(parent);
            inside.retain(|each| !self.is_history(*each));
            self.states[id].default.targets = self.random_targets(rng, &inside);
            return;
        }
        if kind == Kind::State && !self.states[id].children.is_empty() {
            self.states[id].default.targets = self.random_targets(rng, &self.inside(id));
            if rng.u8(..8) == 0 {
                self.states[id].default.content = self.random_content(rng, "initial", id);
            }
        }
        if id == ROOT {
            return;
        }
        if rng.bool() {
            self.states[id].entry = self.random_content(rng, "enter", id);
        }
        if rng.bool() {
            self.states[id].exit = self.random_content(rng, "exit", id);
        }
        for _ in 0..if kind == Kind::Final { 0 } else { rng.u8(..4) } {
            self.transitions.push(self.random_transition(rng, id));
        }
    }

    fn random_transition(&self, rng: &mut Rng, source: usize) -> Transition {
        let event = match rng.u8(..20) {
            0 => None,
            1 => Some("done.state".to_owned()),
            2 => Some(format!("done.state.S{source}")),
            _ => rng.choice(EVENTS).map(str::to_owned),
        };
        let condition = match rng.u8(..6) {
            _ if event.is_none() => Some(Condition::Count(rng.usize(..MODULUS))),
            0 => Some(Condition::Count(rng.usize(..MODULUS))),
            1 => Some(Condition::In(self.random_state(rng, ROOT))),
            _ => None,
        };
        let targets = match rng.u8(..5) {
            0 | 1 if event.is_some() => Vec::new(),
            2 => self.random_targets(rng, &self.inside(ROOT)),
            _ => self.random_targets(rng, &self.inside(self.states[source].parent)),
        };
        let content =
            self.random_content(rng, &format!("take {} of", self.transitions.len()), source);
        Transition { source, event, condition, targets, is_internal: rng.bool(), content }
    }

    /// One, or two in different regions.
    fn random_targets(&self, rng: &mut Rng, among: &[usize]) -> Vec<usize> {
        let [first, second] = [(); 2].map(|()| among[rng.usize(..among.len())]);
        let [a, b] = [first, second]
            .map(|each| if self.is_history(each) { self.states[each].parent } else { each });
        let common = self.ancestors(a).into_iter().find(|outer| self.is_inside(b, *outer));
        let are_apart = a != b && !self.is_inside(a, b) && !self.is_inside(b, a);
        match common {
            Some(outer) if are_apart && self.states[outer].kind == Kind::Parallel => {
                vec![first, second]
            }
            _ => vec![first],
        }
    }

    fn random_state(&self, rng: &mut Rng, outer: usize) -> usize {
        let mut inside = self.inside(outer);
        inside.retain(|each| !self.is_history(*each));
        inside[rng.usize(..inside.len())]
    }

    fn random_content(&self, rng: &mut Rng, verb: &str, state: usize) -> Content {
        let parent = self.states[state].parent;
        let around = [state, parent, self.states[parent].parent];
        let around = around.into_iter().filter(|outer| !self.states[*outer].children.is_empty());
        let tested = around.map(|outer| self.random_state(rng, outer)).collect();
        Content {
            log: Some((format!("{verb} {state} "), tested)),
            mixes: Some(rng.usize(..MODULUS)).filter(|_| rng.bool()),
            raises: rng.choice(["s", "t"]).filter(|_| rng.u8(..12) == 0),
            sends: rng.choice(["s", "t"]).filter(|_| rng.u8(..12) == 0),
        }
    }

    pub fn is_history(&self, id: usize) -> bool {
        matches!(self.states[id].kind, Kind::History { .. })
    }

    /// From its parent outwards.
    pub fn ancestors(&self, id: usize) -> Vec<usize> {
        let parent = |id: &usize| (*id != ROOT).then(|| self.states[*id].parent);
        std::iter::successors(parent(&id), parent).collect()
    }

    pub fn is_inside(&self, id: usize, outer: usize) -> bool {
        self.ancestors(id).contains(&outer)
    }

    fn inside(&self, outer: usize) -> Vec<usize> {
        (outer + 1..self.states.len()).take_while(|each| self.is_inside(*each, outer)).collect()
    }

    pub fn xml(&self) -> String {
        let mut xml = "<scxml><datamodel><data id='n' expr='0'/></datamodel>\n".to_owned();
        self.write_inside(ROOT, &mut xml);
        xml + "</scxml>"
    }

    fn write_inside(&self, id: usize, xml: &mut String) {
        let state = &self.states[id];
        if self.is_history(id) {
            *xml += &state.default.xml();
        } else if !state.default.targets.is_empty() {
            _ = writeln!(xml, "<initial>{}</initial>", state.default.xml());
        }
        for (tag, content) in [("onentry", &state.entry), ("onexit", &state.exit)] {
            if content.log.is_some() {
                _ = writeln!(xml, "<{tag}>{}</{tag}>", content.xml());
            }
        }
        xml.extend(self.transitions.iter().filter(|each| each.source == id).map(Transition::xml));
        for child in self.inside(id).into_iter().filter(|each| self.states[*each].parent == id) {
            let (tag, depth) = match self.states[child].kind {
                Kind::State => ("state", ""),
                Kind::Parallel => ("parallel", ""),
                Kind::Final => ("final", ""),
                Kind::History { is_deep: true } => ("history", " type='deep'"),
                Kind::History { is_deep: false } => ("history", ""),
            };
            _ = writeln!(xml, "<{tag} id='S{child}'{depth}>");
            self.write_inside(child, xml);
            _ = writeln!(xml, "</{tag}>");
        }
    }
}

impl Transition {
    /// The importer takes a blank attribute for none.
    fn xml(&self) -> String {
        let event = self.event.as_deref().unwrap_or_default();
        let condition = match self.condition {
            Some(Condition::Count(count)) => format!("n == {count}"),
            Some(Condition::In(state)) => format!("In(\"S{state}\")"),
            None => String::new(),
        };
        let targets = String::from_iter(self.targets.iter().map(|each| format!("S{each} ")));
        let kind = if self.is_internal { "internal" } else { "external" };
        format!(
            "<transition event='{event}' cond='{condition}' target='{targets}' type='{kind}'>{}</transition>\n",
            self.content.xml()
        )
    }
}

impl Content {
    fn xml(&self) -> String {
        let mut xml = String::new();
        if let Some((text, tested)) = &self.log {
            let tests = String::from_iter(tested.iter().map(|each| format!(" + In(\"S{each}\")")));
            let text = format!("<param name='text' expr='\"{text}\"{tests}'/>");
            _ = write!(xml, "<send target='#_parent' event='log'>{text}</send>");
        }
        if let Some(term) = self.mixes {
            _ = write!(xml, "<assign location='n' expr='(2 * n + {term}) % {MODULUS}'/>");
        }
        xml.extend(self.sends.map(|event| format!("<send event='{event}'/>")));
        xml.extend(self.raises.map(|event| format!("<raise event='{event}'/>")));
        xml
    }
}

/// There is none if the import refuses the document, for one of the two reasons that it may have here.
pub fn imported(document: &Document) -> Option<String> {
    let mut sources = Sources::default();
    let file = sources.add("random.scxml", "random.scxml", &document.xml());
    let spec = Format::Scxml.translate(Input { file, sources: &sources }, &Default::default());
    if let Err(error) = &spec {
        let reasons = ["only some ways into its state", "without leaving it"];
        assert!(reasons.iter().any(|reason| error.message.contains(reason)), "{error:?}");
    }
    spec.ok()
}

/// A small one that has regions and operations.
pub fn random_imported_spec(rng: &mut Rng) -> String {
    loop {
        let document = Document::new(rng);
        if document.states.len() < 10
            && Interpreter::interpret(&document).is_some()
            && let Some(spec) = imported(&document)
            && ["region", "operation"].iter().all(|word| spec.contains(word))
        {
            return spec;
        }
    }
}
