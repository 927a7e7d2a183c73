//! The algorithm in Appendix D of SCXML 1.0, procedure by procedure and under the same names.
//!
//! States are numbered in document order, so a sorted set is in entry order, and in exit order backwards.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use indexmap::IndexSet;

use super::random_scxml::{Condition, Content, Document, Kind, MODULUS, ROOT, Transition};

/// A run with more microsteps and events for one input is taken to be endless.
const MOST_ROUNDS: usize = 200;

pub struct Interpreter<'a> {
    document: &'a Document,
    configuration: BTreeSet<usize>,
    history_value: BTreeMap<usize, Vec<usize>>,
    internal_queue: VecDeque<String>,
    external_queue: VecDeque<String>,
    n: usize,
    pub log: Vec<String>,
}

#[derive(Default)]
struct EntrySet {
    states_to_enter: BTreeSet<usize>,
    states_for_default_entry: BTreeSet<usize>,
}

impl<'a> Interpreter<'a> {
    /// There is none if it does not come to rest.
    pub fn interpret(document: &'a Document) -> Option<Self> {
        let (configuration, history_value, internal_queue, external_queue, n, log) =
            Default::default();
        let mut interpreter =
            Self { document, configuration, history_value, internal_queue, external_queue, n, log };
        interpreter.enter_states(&[&document.states[ROOT].default]);
        interpreter.main_event_loop().then_some(interpreter)
    }

    /// Says whether it comes to rest.
    pub fn send(&mut self, event: &str) -> bool {
        self.log.clear();
        self.external_queue.push_back(event.to_owned());
        self.main_event_loop()
    }

    pub fn atomic_states(&self) -> Vec<usize> {
        self.configuration.iter().copied().filter(|state| self.is_atomic(*state)).collect()
    }

    /// It returns where the algorithm would block.
    fn main_event_loop(&mut self) -> bool {
        for _ in 0..MOST_ROUNDS {
            let mut enabled = self.select_transitions(None);
            if enabled.is_empty() {
                let next =
                    self.internal_queue.pop_front().or_else(|| self.external_queue.pop_front());
                let Some(event) = next else { return true };
                enabled = self.select_transitions(Some(&event));
            }
            self.exit_states(&enabled);
            enabled.iter().for_each(|transition| self.execute_content(&transition.content));
            self.enter_states(&enabled);
        }
        false
    }

    fn select_transitions(&self, event: Option<&str>) -> Vec<&'a Transition> {
        let (document, mut enabled) = (self.document, IndexSet::new());
        let is_enabled = |transition: &Transition| {
            let name_matches = match (&transition.event, event) {
                (Some(own), Some(event)) => format!("{event}.").starts_with(&format!("{own}.")),
                (own, event) => own.is_none() && event.is_none(),
            };
            name_matches
                && transition.condition.is_none_or(|condition| match condition {
                    Condition::Count(count) => self.n == count,
                    Condition::In(state) => self.configuration.contains(&state),
                })
        };
        for state in self.atomic_states() {
            enabled.extend([state].into_iter().chain(document.ancestors(state)).find_map(|s| {
                document.transitions.iter().position(|t| t.source == s && is_enabled(t))
            }));
        }
        self.remove_conflicting_transitions(enabled.iter().map(|t| &document.transitions[*t]))
    }

    fn remove_conflicting_transitions(
        &self,
        enabled: impl Iterator<Item = &'a Transition>,
    ) -> Vec<&'a Transition> {
        let mut filtered = Vec::<&Transition>::new();
        for t1 in enabled {
            let conflicts = |t2: &Transition| {
                !self.compute_exit_set(&[t1]).is_disjoint(&self.compute_exit_set(&[t2]))
            };
            let is_preempted = filtered
                .iter()
                .any(|t2| conflicts(t2) && !self.document.is_inside(t1.source, t2.source));
            if !is_preempted {
                filtered.retain(|t2| !conflicts(t2));
                filtered.push(t1);
            }
        }
        filtered
    }

    fn exit_states(&mut self, enabled: &[&Transition]) {
        let (document, states_to_exit) = (self.document, self.compute_exit_set(enabled));
        for (h, history) in document.states.iter().enumerate() {
            if let Kind::History { is_deep } = history.kind
                && states_to_exit.contains(&history.parent)
            {
                let value = self.configuration.iter().copied().filter(|s0| match is_deep {
                    true => self.is_atomic(*s0) && document.is_inside(*s0, history.parent),
                    false => document.states[*s0].parent == history.parent,
                });
                self.history_value.insert(h, value.collect());
            }
        }
        for s in states_to_exit.into_iter().rev() {
            self.execute_content(&document.states[s].exit);
            self.configuration.remove(&s);
        }
    }

    fn compute_exit_set(&self, transitions: &[&Transition]) -> BTreeSet<usize> {
        let mut states_to_exit = BTreeSet::new();
        for t in transitions.iter().filter(|t| !t.targets.is_empty()) {
            let domain = self.get_transition_domain(t);
            let active = self.configuration.iter();
            states_to_exit.extend(active.filter(|s| self.document.is_inside(**s, domain)));
        }
        states_to_exit
    }

    fn execute_content(&mut self, content: &Content) {
        if let Some((text, tested)) = &content.log {
            let tests = tested.iter().map(|state| self.configuration.contains(state).to_string());
            self.log.push(text.clone() + &String::from_iter(tests));
        }
        if let Some(term) = content.mixes {
            self.n = (2 * self.n + term) % MODULUS;
        }
        self.external_queue.extend(content.sends.map(str::to_owned));
        self.internal_queue.extend(content.raises.map(str::to_owned));
    }

    /// No random document has a `<final>` at its top, or content in a history.
    fn enter_states(&mut self, enabled: &[&Transition]) {
        let (states, entry_set) = (&self.document.states, self.compute_entry_set(enabled));
        if self.configuration.is_empty() && enabled.iter().any(|t| t.source == ROOT) {
            self.execute_content(&states[ROOT].default.content);
        }
        for s in entry_set.states_to_enter {
            self.configuration.insert(s);
            self.execute_content(&states[s].entry);
            if entry_set.states_for_default_entry.contains(&s) {
                self.execute_content(&states[s].default.content);
            }
            if states[s].kind == Kind::Final {
                let parent = states[s].parent;
                let grandparent = states[parent].parent;
                self.internal_queue.push_back(format!("done.state.S{parent}"));
                if states[grandparent].kind == Kind::Parallel && self.is_in_final_state(grandparent)
                {
                    self.internal_queue.push_back(format!("done.state.S{grandparent}"));
                }
            }
        }
    }

    fn compute_entry_set(&self, transitions: &[&Transition]) -> EntrySet {
        let mut set = EntrySet::default();
        for t in transitions.iter().filter(|t| !t.targets.is_empty()) {
            for s in &t.targets {
                self.add_descendant_states_to_enter(*s, &mut set);
            }
            let ancestor = self.get_transition_domain(t);
            for s in self.get_effective_target_states(t) {
                self.add_ancestor_states_to_enter(s, ancestor, &mut set);
            }
        }
        set
    }

    fn add_descendant_states_to_enter(&self, id: usize, set: &mut EntrySet) {
        let state = &self.document.states[id];
        let (targets, ancestor) = if self.document.is_history(id) {
            (self.history_value.get(&id).unwrap_or(&state.default.targets), state.parent)
        } else {
            set.states_to_enter.insert(id);
            if !self.is_compound(id) {
                return self.add_regions_to_enter(id, set);
            }
            set.states_for_default_entry.insert(id);
            (&state.default.targets, id)
        };
        for s in targets {
            self.add_descendant_states_to_enter(*s, set);
        }
        for s in targets {
            self.add_ancestor_states_to_enter(*s, ancestor, set);
        }
    }

    fn add_ancestor_states_to_enter(&self, state: usize, ancestor: usize, set: &mut EntrySet) {
        for anc in self.document.ancestors(state).into_iter().take_while(|anc| *anc != ancestor) {
            set.states_to_enter.insert(anc);
            self.add_regions_to_enter(anc, set);
        }
    }

    /// Both procedures above have this part.
    fn add_regions_to_enter(&self, id: usize, set: &mut EntrySet) {
        let state = &self.document.states[id];
        for child in state.children.iter().filter(|_| state.kind == Kind::Parallel) {
            if !set.states_to_enter.iter().any(|s| self.document.is_inside(*s, *child)) {
                self.add_descendant_states_to_enter(*child, set);
            }
        }
    }

    fn is_in_final_state(&self, id: usize) -> bool {
        let (states, mut children) =
            (&self.document.states, self.document.states[id].children.iter());
        match states[id].kind {
            Kind::Parallel => children.all(|s| self.is_in_final_state(*s)),
            _ => children.any(|s| states[*s].kind == Kind::Final && self.configuration.contains(s)),
        }
    }

    fn get_transition_domain(&self, t: &Transition) -> usize {
        let targets = self.get_effective_target_states(t);
        let holds_targets = |outer| targets.iter().all(|s| self.document.is_inside(*s, outer));
        if t.is_internal && self.is_compound(t.source) && holds_targets(t.source) {
            return t.source;
        }
        let mut ancestors = self.document.ancestors(t.source).into_iter();
        ancestors.find(|anc| self.is_compound(*anc) && holds_targets(*anc)).unwrap_or(ROOT)
    }

    fn get_effective_target_states(&self, transition: &Transition) -> Vec<usize> {
        let mut targets = Vec::new();
        for s in transition.targets.iter().copied() {
            if let Some(value) = self.history_value.get(&s) {
                targets.extend(value);
            } else if self.document.is_history(s) {
                targets.extend(self.get_effective_target_states(&self.document.states[s].default));
            } else {
                targets.push(s);
            }
        }
        targets
    }

    fn is_atomic(&self, id: usize) -> bool {
        self.document.states[id].children.is_empty()
    }

    fn is_compound(&self, id: usize) -> bool {
        self.document.states[id].kind == Kind::State && !self.is_atomic(id)
    }
}
