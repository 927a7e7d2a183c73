//! What the diagrams show, in words that are the same for each notation.

pub mod dot;
pub mod mermaid;
mod net;

use indexmap::IndexMap;

use mbtgen_core::lexer::one_line;
use mbtgen_core::model::{
    ChartId, ClassId, Model, Parameter, Role, SYSTEM_CLASS, StateId, Transition, Trigger, spelled,
};
use mbtgen_core::source::{Sources, Span};

/// A post or a condition is cut to so many characters.
const LONGEST: usize = 60;

#[derive(Clone, Copy)]
pub enum Subject {
    Classes,
    Chart(ChartId),
    Net,
}

pub struct Drawer<'a> {
    pub model: &'a Model,
    pub sources: &'a Sources,
}

impl Drawer<'_> {
    pub fn title(&self, subject: Subject) -> String {
        let id = match subject {
            Subject::Classes => return "Classes".to_owned(),
            Subject::Net => return "Net".to_owned(),
            Subject::Chart(id) => id,
        };
        let model = self.model;
        let chart = &self.model[id];
        match chart.owner {
            SYSTEM_CLASS => model[chart.root].name.to_string(),
            owner => format!("{} for {}", model[chart.root].name, model[owner].name),
        }
    }

    fn text(&self, span: Span) -> String {
        let text = one_line(self.sources.text(span));
        match text.char_indices().nth(LONGEST) {
            Some((end, _)) => format!("{}…", &text[..end]),
            None => text,
        }
    }

    fn label(&self, transition: &Transition) -> String {
        let trigger = match &transition.trigger {
            Trigger::Operation(id) => Some(self.model[*id].name.to_string()),
            Trigger::Signal(name) => Some(name.to_string()),
            Trigger::Always => None,
            Trigger::After(_) => Some(self.text(transition.span)),
            Trigger::Move => Some(self.text(transition.span).trim_start_matches("on ").to_owned()),
        };
        let written = self.text(transition.span);
        let has_names = written.ends_with(')')
            && !matches!(transition.trigger, Trigger::After(_) | Trigger::Move);
        let names = match written.rfind('(') {
            Some(start) if has_names => &written[start..],
            _ => "",
        };
        let parts = [
            trigger.map(|name| name + names),
            transition.guard.map(|guard| format!("[{}]", self.text(guard))),
            transition.post.map(|post| format!("/ {}", self.text(post))),
        ];
        Vec::from_iter(parts.into_iter().flatten()).join(" ")
    }

    /// What stands in a state below its name, internal transitions included.
    fn details(&self, id: StateId) -> Vec<String> {
        let state = &self.model[id];
        let invariants = state.invariants.iter().map(|span| format!("[{}]", self.text(*span)));
        let actions = [("entry", &state.entry), ("exit", &state.exit)].into_iter();
        let actions = actions.flat_map(|(word, all)| {
            all.iter().map(move |span| format!("{word} / {}", self.text(*span)))
        });
        let leaving = self.model.transitions.iter().filter(|transition| transition.source == id);
        let internal = leaving.filter(|transition| transition.targets.is_empty());
        invariants.chain(actions).chain(internal.map(|transition| self.label(transition))).collect()
    }

    /// One arrow from a state to another, with the labels of all the transitions that it stands for.
    fn arrows(&self, root: StateId) -> IndexMap<[StateId; 2], Vec<String>> {
        let model = self.model;
        let mut arrows = IndexMap::<_, Vec<_>>::new();
        for history in model.within(root).filter(|state| model[*state].is_history()) {
            arrows.extend(
                model[history].initial.iter().map(|target| ([history, *target], Vec::new())),
            );
        }
        for transition in
            model.transitions.iter().filter(|transition| model.is_within(transition.source, root))
        {
            for target in &transition.targets {
                arrows
                    .entry([transition.source, *target])
                    .or_default()
                    .push(self.label(transition));
            }
        }
        arrows
    }

    /// Where the dot inside a state points to. Regions and abstract states need none.
    fn initial(&self, id: StateId) -> &[StateId] {
        let state = &self.model[id];
        match state.kind {
            _ if self.model[state.chart].is_abstract || state.is_history() => &[],
            _ if !state.initial.is_empty() => &state.initial,
            mbtgen_core::model::StateKind::Parallel => &[],
            _ => &state.children[..state.children.len().min(1)],
        }
    }

    /// With its history states.
    fn inside(&self, id: StateId) -> impl Iterator<Item = StateId> {
        self.model.within(id).filter(move |state| self.model[*state].parent == Some(id))
    }

    fn stereotype(&self, class: ClassId) -> Option<&'static str> {
        (class == SYSTEM_CLASS)
            .then_some("system")
            .or(self.model[class].is_actor.then_some("actor"))
    }

    /// Its own attributes, without the ends of associations, and then the system's operations.
    fn members(&self, class: ClassId) -> [Vec<String>; 2] {
        let model = self.model;
        let is_end = |id| model.links.iter().flatten().any(|end| end.0 == id);
        let attributes =
            model[class].attributes.iter().filter(|id| !is_end(**id)).map(|id| &model[*id]);
        let attributes = attributes
            .filter(|attribute| attribute.owner == class && attribute.role == Role::Written);
        let typed =
            |name: &str, domain| format!("{} : {}", spelled(name), model.show_domain(domain));
        let operations = if class == SYSTEM_CLASS { &model.operations[..] } else { &[] };
        let operations = operations.iter().map(|operation| {
            let parameters = Vec::from_iter(
                operation.parameters.iter().map(|Parameter { name, domain }| typed(name, domain)),
            );
            let result =
                operation.result.as_ref().map(|domain| format!(" : {}", model.show_domain(domain)));
            let name = spelled(&operation.name);
            format!("{name}({}){}", parameters.join(", "), result.unwrap_or_default())
        });
        [
            attributes.map(|attribute| typed(&attribute.name, &attribute.domain)).collect(),
            operations.collect(),
        ]
    }
}
