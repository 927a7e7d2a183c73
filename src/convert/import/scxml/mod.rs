//! An SCXML document as a statechart with `semantics: scxml`.

mod content;
mod delays;
mod document;
mod events;
mod history;

use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::outline::{Kind, Outline, State, Transition, configuration};
use super::script::{Code, Statement};
use super::{Imported, Input, require_few_transitions};
use delays::Delays;
use document::{
    Document, Element, attribute, children, children_named, is_inside, is_state, substates, tag,
};
use events::{Events, stays_inside};
use mbtgen_core::diagnostic::listed;

struct Reader<'a> {
    document: &'a Document<'a>,
    events: &'a Events,
    delays: &'a Delays<'a>,
    /// Where each was first sent, and with which parameters.
    messages: FxHashMap<&'a str, (Element<'a>, Vec<String>)>,
    transition_count: usize,
    /// The variables that a `<data>`, a `<foreach>` or a `<script>` makes.
    declared: FxHashSet<String>,
}

pub fn read(input: Input<'_>, given_events: &[String]) -> Imported<Outline> {
    let xml = document::parse(input)?;
    let document = &Document::of(input, xml.root_element())?;
    if substates(document.root).next().is_none() {
        return Err(document.error(document.root, "has no state").into());
    }
    let events = &Events::of(document, given_events)?;
    let delays = &Delays::of(document, events)?;
    let mut reader = Reader {
        document,
        events,
        delays,
        messages: FxHashMap::default(),
        transition_count: 0,
        declared: FxHashSet::default(),
    };
    let mut start = reader.cancelling(document.root, None);
    start.extend(reader.start()?);
    let mut chart = reader.state(document.root)?;
    start.append(&mut chart.entry);
    chart.entry = start;
    chart.transitions.extend(events.relays());
    reader.require_declared_locations()?;
    let scripts = chart.all().into_iter().flat_map(State::scripts).flatten();
    history::require_plain_returns(
        document,
        &scripts.flat_map(Statement::tested_states).collect(),
    )?;
    let mut declarations = events.declarations();
    let is_atomic =
        |element: &Element<'_>| is_state(*element) && substates(*element).next().is_none();
    declarations
        .push(configuration(&document.names(document.elements.iter().copied().filter(is_atomic))));
    declarations.extend(delays.charts(events));
    let outgoing = delays.0.values().map(|each| each.send).filter(|send| !stays_inside(*send));
    Ok(Outline {
        kind: "SCXML statechart",
        notes: events
            .notes()
            .into_iter()
            .chain(delays.note())
            .chain(note_on_targets(document))
            .collect(),
        left_out: document.left_out.clone(),
        declarations,
        messages: outgoing.filter_map(|send| attribute(send, "event")).map(str::to_owned).collect(),
        taken_names: if delays.0.is_empty() { &[] } else { &["now"] },
        follows_scxml: true,
        chart,
    })
}

/// SCXML raises an error event for a target that it cannot reach, and only `#_parent` is sure to be there.
fn note_on_targets(document: &Document<'_>) -> Option<String> {
    let targets = document
        .all("send")
        .filter(|send| !stays_inside(*send))
        .filter_map(|send| attribute(send, "target"));
    let targets = IndexSet::<_>::from_iter(targets.filter(|target| *target != "#_parent"));
    let targets = Vec::from_iter(targets.into_iter().map(|target| format!("`{target}`")));
    (!targets.is_empty()).then(|| {
        format!(
            "A `<send>` to {} is a message. It always arrives, and raises no `error` event.",
            listed(&targets, "or")
        )
    })
}

impl<'a> Reader<'a> {
    fn state(&mut self, element: Element<'a>) -> Imported<State> {
        let document = self.document;
        let parent = element.parent_element();
        let mut state = State::named(document.name(element).to_owned());
        state.kind = match tag(element) {
            "history" => return self.history(element, state),
            "final" => Kind::Final,
            _ if parent.is_some_and(|parent| tag(parent) == "parallel") => Kind::Region,
            _ => Kind::State,
        };
        state.entry = self.content(children_named(element, "onentry"))?;
        state.exit = self.content(children_named(element, "onexit"))?;
        self.add_initial(element, &mut state)?;
        match parent.filter(|_| state.kind == Kind::Final) {
            // The machine stops there, and leaves the state as it does.
            Some(parent) if parent == document.root => {
                state.entry.append(&mut state.exit);
                state.entry.extend(self.cancelling(element, None));
            }
            Some(parent) => state.entry.extend(self.completion(parent)),
            None => {}
        }
        state.transitions = self.timers(element)?;
        for child in children(element) {
            if tag(child) == "transition" {
                state.transitions.extend(self.transitions(element, child)?);
            } else if is_state(child) || tag(child) == "history" {
                state.children.push(self.state(child)?);
            }
        }
        Ok(state)
    }

    /// The delayed sends of its entry that end with the state.
    fn timers(&mut self, state: Element<'a>) -> Imported<Vec<Transition>> {
        let (delays, mut timers) = (self.delays, Vec::new());
        for send in children_named(state, "onentry").flat_map(children) {
            if let Some(delayed) = delays.0.get(&send.id()).filter(|each| each.deadlines.is_none())
            {
                let actions = self.sent_at_once(send)?.into();
                timers.push(Transition {
                    delay: Some(delayed.delay.clone()),
                    actions,
                    ..Transition::default()
                });
            }
        }
        Ok(timers)
    }

    fn history(&mut self, element: Element<'a>, mut state: State) -> Imported<State> {
        let document = self.document;
        let is_deep = document.one_of(element, "type", &["shallow", "deep"])? == "deep";
        state.kind = if is_deep { Kind::DeepHistory } else { Kind::History };
        if let Some(transition) = self.default_transition(element)? {
            if !self.content([transition])?.is_empty() {
                let error = document
                    .error(transition, "of a history has content, which cannot be translated");
                return Err(error.help("move it to the `<onentry>` of its target").into());
            }
            let parent = element.parent_element().unwrap_or(element);
            state.initial = self.states_inside(parent, transition, "target")?;
        }
        Ok(state)
    }

    /// That of an `<initial>` or a `<history>`.
    fn default_transition(&self, element: Element<'a>) -> Imported<Option<Element<'a>>> {
        let has_condition = |transition: Element<'_>| {
            attribute(transition, "event").or(attribute(transition, "cond")).is_some()
        };
        match Vec::from_iter(children(element))[..] {
            [] => Ok(None),
            [only] if !has_condition(only) => {
                self.document.required(only, "target").map(|_| Some(only))
            }
            _ => {
                let problem = "may only hold one `<transition>`, without `event` and `cond`";
                Err(self.document.error(element, problem).into())
            }
        }
    }

    fn states_inside(
        &self,
        outer: Element<'a>,
        element: Element<'a>,
        name: &str,
    ) -> Imported<Vec<String>> {
        let document = self.document;
        let states = self.document.states_in(element, name)?;
        if let Some(stray) = states.iter().find(|state| !is_inside(**state, outer)) {
            let [stray, outer] = [*stray, outer].map(|state| document.name(state));
            let problem = format!("leads to `{stray}`, which is not inside `{outer}`");
            return Err(document.error(element, &problem).into());
        }
        Ok(document.names(states))
    }

    fn add_initial(&mut self, element: Element<'a>, state: &mut State) -> Imported<()> {
        state.initial = self.states_inside(element, element, "initial")?;
        for initial in children_named(element, "initial") {
            if !state.initial.is_empty() {
                return Err(self.document.error(initial, "is a second start of its state").into());
            }
            let Some(transition) = self.default_transition(initial)? else { continue };
            state.initial = self.states_inside(element, transition, "target")?;
            let content = self.content([transition])?;
            if !content.is_empty() && self.may_skip_initial(element, transition)? {
                let problem = "has content that only some ways into its state run, which cannot be translated";
                let error = self.document.error(transition, problem);
                return Err(error.help("move it to an `<onentry>`").into());
            }
            state.entry.extend(content);
        }
        Ok(())
    }

    /// Whether something enters the state on its way to one inside it.
    fn may_skip_initial(&self, state: Element<'a>, initial: Element<'a>) -> Imported<bool> {
        let document = self.document;
        for element in document.elements.iter().copied().filter(|each| *each != initial) {
            let owner = element.ancestors().find(|each| is_state(*each)).unwrap_or(document.root);
            let list = match tag(element) {
                "history"
                    if attribute(element, "type") == Some("deep") && is_inside(state, owner) =>
                {
                    return Ok(true);
                }
                "transition" => "target",
                _ => "initial",
            };
            let is_default_history = owner == state
                && element.parent_element().is_some_and(|parent| tag(parent) == "history");
            let targets = document.states_in(element, list)?;
            let inside = targets.iter().filter(|each| is_inside(**each, state)).count();
            let stays_inside =
                is_default_history || is_inside(owner, state) && inside == targets.len();
            if inside > 0 && !stays_inside {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// What entering a final state of this one raises.
    fn completion(&self, state: Element<'a>) -> Vec<Statement> {
        let done = |state| self.events.done_signal(self.document.name(state)).map(Statement::Raise);
        let mut statements = Vec::from_iter(done(state));
        if let Some(parallel) = state.parent_element().filter(|parent| tag(*parent) == "parallel")
            && let Some(raise) = done(parallel)
        {
            let others = substates(parallel).filter(|region| *region != state);
            let finals = Vec::from_iter(others.flat_map(|region| self.finals(region)));
            match Code::in_one_of_each(&finals, &self.document.origin(parallel, "")) {
                Some(condition) => {
                    statements.push(Statement::If(vec![(condition, vec![raise])], Vec::new()))
                }
                None if finals.is_empty() => statements.push(raise),
                None => {}
            }
        }
        statements
    }

    /// The state is done when one of each group is active.
    fn finals(&self, state: Element<'a>) -> Vec<Vec<String>> {
        match tag(state) {
            "parallel" => substates(state).flat_map(|region| self.finals(region)).collect(),
            _ => vec![self.document.names(children_named(state, "final"))],
        }
    }

    /// One for each event that it takes.
    fn transitions(
        &mut self,
        source: Element<'a>,
        element: Element<'a>,
    ) -> Imported<Vec<Transition>> {
        let document = self.document;
        let targets = self.document.states_in(element, "target")?;
        let is_internal =
            document.one_of(element, "type", &["external", "internal"])? == "internal";
        let guard = attribute(element, "cond").map(|_| self.code(element, "cond"));
        let eventless = Transition {
            guard: guard.transpose()?,
            is_local: is_internal
                && tag(source) == "state"
                && targets.iter().all(|each| is_inside(*each, source)),
            targets: document.names(targets),
            actions: Rc::from(self.content([element])?),
            ..Transition::default()
        };
        let triggers = self.events.triggers(element);
        self.transition_count += triggers.len().max(1) * eventless.targets.len().max(1);
        require_few_transitions(self.transition_count, document.span(element))?;
        if triggers.is_empty() {
            return Ok(vec![eventless]);
        }
        let on =
            |trigger: &str| Transition { trigger: Some(trigger.to_owned()), ..eventless.clone() };
        Ok(triggers.into_iter().map(on).collect())
    }
}
