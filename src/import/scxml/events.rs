//! The events of a document, as operations and signals.
//!
//! Any event may come from outside. One that the chart also raises is a signal under another name,
//! and its operation only raises that.

use indexmap::{IndexMap, IndexSet};

use super::document::{Document, Element, attribute, is_state, substates, tag};
use crate::import::Imported;
use crate::import::names::{Names, spelled};

pub const CONFIGURATION: &str = "configuration";
const DONE: &str = "done.state";

pub struct Events {
    /// By the name in the document.
    all: IndexMap<String, Event>,
    /// For each descriptor, the events that it matches.
    matches: IndexMap<String, Vec<usize>>,
    /// The operation that stands for the events that only `*` matches.
    other: Option<String>,
}

#[derive(Default)]
struct Event {
    is_operation: bool,
    signal: Option<String>,
}

/// The prefixes of the names that a transition takes. That of `*` is empty.
fn descriptors(transition: Element<'_>) -> impl Iterator<Item = &str> {
    attribute(transition, "event").unwrap_or_default().split_whitespace().map(|written| {
        let prefix = written.strip_suffix(".*").or(written.strip_suffix('.')).unwrap_or(written);
        if prefix == "*" { "" } else { prefix }
    })
}

/// The descriptors that match an event.
fn prefixes(event: &str) -> impl Iterator<Item = &str> {
    event.match_indices('.').map(|(at, _)| &event[..at]).chain([event, ""])
}

/// Whether it puts an event in a queue of the chart itself.
pub fn stays_inside(element: Element<'_>) -> bool {
    match tag(element) {
        "send" => attribute(element, "target").is_none_or(|target| target == "#_internal"),
        other => other == "raise",
    }
}

/// Whether SCXML ever tells that the state is done.
fn can_finish(state: Element<'_>) -> bool {
    let has_final = |state| substates(state).any(|child| tag(child) == "final");
    has_final(state) || tag(state) == "parallel" && substates(state).any(has_final)
}

impl Events {
    pub fn of(document: &Document<'_>) -> Imported<Self> {
        let mut matches = IndexMap::<String, Vec<usize>>::new();
        for transition in document.all("transition") {
            if descriptors(transition).any(|name| name == CONFIGURATION) {
                let error =
                    document.error(transition, &format!("takes the event `{CONFIGURATION}`"));
                return Err(error
                    .help("rename it, as the query for the active states has that name")
                    .into());
            }
            matches.extend(descriptors(transition).map(|prefix| (prefix.to_owned(), Vec::new())));
        }
        let inputs = matches
            .keys()
            .filter(|name| !name.is_empty() && !prefixes(name).any(|own| own == DONE));
        let inputs = inputs.map(|name| (name.clone(), Event { is_operation: true, signal: None }));
        let mut events = Self { all: inputs.collect(), matches, other: None };
        let sent = document.all("send").filter(|send| !stays_inside(*send));
        let sent = sent.filter_map(|send| attribute(send, "event"));
        let mut names = Names::without(
            events.all.keys().map(String::as_str).chain(sent).chain([CONFIGURATION]),
        );
        for element in document.elements.iter().copied() {
            if stays_inside(element) {
                events.add_signal(document.required(element, "event")?, &mut names);
            } else if is_state(element) && can_finish(element) {
                let name = format!("{DONE}.{}", document.name(element));
                if prefixes(&name).any(|prefix| events.matches.contains_key(prefix)) {
                    events.add_signal(&name, &mut names);
                }
            }
        }
        if events.matches.contains_key("") {
            let other = events.other.insert(names.claim("other"));
            events.all.insert(other.clone(), Event { is_operation: true, signal: None });
        }
        events.match_descriptors();
        Ok(events)
    }

    fn add_signal(&mut self, name: &str, names: &mut Names) {
        let event = self.all.entry(name.to_owned()).or_default();
        let wish = if event.is_operation { format!("{name}_raised") } else { name.to_owned() };
        event.signal.get_or_insert_with(|| names.claim(&wish));
    }

    /// A descriptor that nothing matches, such as that of a state that is never done, keeps its transitions.
    fn match_descriptors(&mut self) {
        for (index, name) in self.all.keys().enumerate() {
            for prefix in prefixes(name) {
                self.matches.get_mut(prefix).into_iter().for_each(|all| all.push(index));
            }
        }
        for (name, all) in self.matches.iter_mut().filter(|each| each.1.is_empty()) {
            let event = Event { is_operation: false, signal: Some(name.clone()) };
            all.push(self.all.insert_full(name.clone(), event).0);
        }
    }

    pub fn triggers(&self, transition: Element<'_>) -> Vec<&str> {
        let prefixes = IndexSet::<_>::from_iter(descriptors(transition));
        let events =
            IndexSet::<_>::from_iter(prefixes.into_iter().flat_map(|prefix| &self.matches[prefix]));
        let events = events.into_iter().filter_map(|index| self.all.get_index(*index));
        events.map(|(name, event)| &**event.signal.as_ref().unwrap_or(name)).collect()
    }

    pub fn signal(&self, event: &str) -> Option<String> {
        self.all.get(event)?.signal.clone()
    }

    /// There is none if no transition takes it.
    pub fn done_signal(&self, state: &str) -> Option<String> {
        self.signal(&format!("{DONE}.{state}"))
    }

    pub fn has_several_signals(&self) -> bool {
        self.all.values().filter(|event| event.signal.is_some()).count() > 1
    }

    pub fn declarations(&self) -> Vec<Vec<String>> {
        let (mut operations, mut raising, mut signals) = (Vec::new(), Vec::new(), Vec::new());
        for (name, event) in &self.all {
            let (head, signal) =
                (format!("operation {}", spelled(name)), event.signal.as_deref().map(spelled));
            match &signal {
                Some(signal) if event.is_operation => {
                    raising.push(format!("{head} {{ post: ^{signal} }}"))
                }
                Some(_) => {}
                None if self.other.as_ref() == Some(name) => {
                    operations.push(format!("{head} -- any event that the chart does not name"))
                }
                None => operations.push(head),
            }
            signals.extend(signal.map(|signal| format!("signal {signal}")));
        }
        if !raising.is_empty() {
            let note = "-- The chart raises these itself. Delete the operations that never come from outside.";
            raising.insert(0, note.to_owned());
        }
        vec![operations, raising, signals]
    }
}
