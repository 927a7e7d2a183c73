//! The events of a document, as operations and signals.
//!
//! Any event may come from outside. One that the chart also raises is a signal under another name,
//! and its operation only raises that. One that it sends to itself is an external signal.

use indexmap::{IndexMap, IndexSet};

use super::document::{Document, Element, attribute, is_state, substates, tag};
use crate::import::Imported;
use crate::import::names::spelled;
use crate::import::outline::{CONFIGURATION, Transition};
use crate::import::script::Statement;
use mbtgen_core::namespace::Namespace;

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
    /// It is the trigger of the event's transitions.
    signal: Option<String>,
    /// The chart sends the event to itself, and never raises it.
    is_external: bool,
    /// If it does both: the external signal, which leads to the other.
    relayed: Option<String>,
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

/// Whether it puts an event in the chart's external queue.
fn sends_to_itself(element: Element<'_>) -> bool {
    tag(element) == "send" && attribute(element, "target").is_none()
}

/// Whether SCXML ever tells that the state is done.
fn can_finish(state: Element<'_>) -> bool {
    let has_final = |state| substates(state).any(|child| tag(child) == "final");
    has_final(state) || tag(state) == "parallel" && substates(state).any(has_final)
}

impl Events {
    /// `given` are further events from outside.
    pub fn of(document: &Document<'_>, given: &[String]) -> Imported<Self> {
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
            .filter(|name| !name.is_empty() && !prefixes(name).any(|prefix| prefix == DONE));
        if let Some(stray) = given.iter().find(|name| {
            *name == CONFIGURATION || !prefixes(name).any(|prefix| matches.contains_key(prefix))
        }) {
            return Err(document
                .input
                .error(None, format!("no transition takes the event `{}`", stray.escape_debug()))
                .into());
        }
        let inputs = inputs
            .chain(given)
            .map(|name| (name.clone(), Event { is_operation: true, ..Event::default() }));
        let mut events = Self { all: inputs.collect(), matches, other: None };
        let sent = document.all("send").filter(|send| !stays_inside(*send));
        let sent = sent.filter_map(|send| attribute(send, "event"));
        let mut names = Namespace::without(
            events.all.keys().map(String::as_str).chain(sent).chain([CONFIGURATION]),
        );
        for element in document.elements.iter().copied() {
            if stays_inside(element) && !sends_to_itself(element) {
                events.add_signal(document.required(element, "event")?, &mut names);
            } else if is_state(element) && can_finish(element) {
                let name = format!("{DONE}.{}", document.name(element));
                if prefixes(&name).any(|prefix| events.matches.contains_key(prefix)) {
                    events.add_signal(&name, &mut names);
                }
            }
        }
        for send in document.elements.iter().copied().filter(|each| sends_to_itself(*each)) {
            events.add_external_signal(document.required(send, "event")?, &mut names);
        }
        if events.matches.contains_key("") {
            let other = events.other.insert(names.claim("other", "_"));
            events.all.insert(other.clone(), Event { is_operation: true, ..Event::default() });
        }
        events.match_descriptors();
        Ok(events)
    }

    fn add_signal(&mut self, name: &str, names: &mut Namespace) {
        let event = self.all.entry(name.to_owned()).or_default();
        let wish = if event.is_operation { format!("{name}_raised") } else { name.to_owned() };
        event.signal.get_or_insert_with(|| names.claim(&wish, "_"));
    }

    /// All that the chart raises has its signal by now.
    fn add_external_signal(&mut self, name: &str, names: &mut Namespace) {
        let event = self.all.entry(name.to_owned()).or_default();
        let sent = format!("{name}_sent");
        if event.signal.is_none() {
            event.signal = Some(names.claim(if event.is_operation { &sent } else { name }, "_"));
            event.is_external = true;
        } else if !event.is_external {
            event.relayed.get_or_insert_with(|| names.claim(&sent, "_"));
        }
    }

    /// A descriptor that nothing matches, such as that of a state that is never done, keeps its transitions.
    fn match_descriptors(&mut self) {
        for (index, name) in self.all.keys().enumerate() {
            for prefix in prefixes(name) {
                self.matches.get_mut(prefix).into_iter().for_each(|all| all.push(index));
            }
        }
        for (name, all) in self.matches.iter_mut().filter(|each| each.1.is_empty()) {
            let event = Event { signal: Some(name.clone()), ..Event::default() };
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

    /// For a `<raise>`, or a `<send>` that stays inside.
    pub fn signal_of(&self, element: Element<'_>) -> Option<String> {
        let event = self.all.get(attribute(element, "event")?)?;
        match &event.relayed {
            Some(relayed) if sends_to_itself(element) => Some(relayed.clone()),
            _ => event.signal.clone(),
        }
    }

    pub fn is_relayed(&self, signal: &str) -> bool {
        self.all.values().any(|event| event.relayed.as_deref() == Some(signal))
    }

    /// What the operations do not say by their names.
    pub fn notes(&self) -> Vec<String> {
        let mut operations = self
            .all
            .iter()
            .filter(|(name, event)| event.is_operation && self.other.as_ref() != Some(*name));
        let mut notes = Vec::from_iter(operations.next().map(|(name, _)| {
            format!("The operation `{name}` also stands for longer events, such as `{name}.x`, and so do the others. `--event {name}.x` makes that an operation too.")
        }));
        if self.matches.keys().any(|name| prefixes(name).any(|prefix| prefix == "error")) {
            notes.push(
                "No script raises an `error` event here: one that fails is a fault of the spec."
                    .to_owned(),
            );
        }
        notes
    }

    /// There is none if no transition takes it.
    pub fn done_signal(&self, state: &str) -> Option<String> {
        self.all.get(&format!("{DONE}.{state}"))?.signal.clone()
    }

    /// For the top of the chart. No other signal waits when an external one is taken, so the signal that
    /// it raises comes next.
    pub fn relays(&self) -> impl Iterator<Item = Transition> {
        self.all.values().filter_map(|event| {
            let (trigger, signal) = (event.relayed.clone()?, event.signal.clone()?);
            let actions = [Statement::Raise(signal)].into();
            Some(Transition { trigger: Some(trigger), actions, ..Transition::default() })
        })
    }

    pub fn declarations(&self) -> Vec<Vec<String>> {
        let (mut operations, mut raising, mut signals) = (Vec::new(), Vec::new(), Vec::new());
        for (name, event) in &self.all {
            let head = format!("operation {}", spelled(name));
            let signal = event.signal.as_deref().map(spelled);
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
            let keyword = if event.is_external { "external signal" } else { "signal" };
            signals.extend(signal.map(|signal| format!("{keyword} {signal}")));
            let relayed = event.relayed.as_deref().map(spelled);
            signals.extend(relayed.map(|signal| format!("external signal {signal}")));
        }
        if !raising.is_empty() {
            let note = "-- The chart raises these itself. Delete the operations that never come from outside.";
            raising.insert(0, note.to_owned());
        }
        vec![operations, raising, signals]
    }
}
