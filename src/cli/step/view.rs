//! States and answers as the prompt shows them.

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use mbtgen_core::interpret::{self, Response};
use mbtgen_core::model::{
    ChartId, ClassId, Domain, Model, Name, ObjectId, Role, SYSTEM, State, StateId, Time, Value,
    build, spelled,
};
use mbtgen_core::source::Sources;
use mbtgen_lang::Session;
use mbtgen_suite::{self as suite, Step, describe_picking};

pub struct View {
    /// A copy that also has names for the objects made so far.
    model: Model,
    declared: FxHashSet<Name>,
}

impl View {
    pub fn new(session: &Session) -> Self {
        let declared = session.symbols().into_iter().map(|symbol| symbol.name).collect();
        Self { model: session.model.clone(), declared }
    }

    pub fn made_objects(&self, state: &State) -> Vec<(Name, ClassId)> {
        let made = state.objects().skip(self.model.initial.count());
        made.map(|(id, object)| (self.model.object_names[id.0].clone(), object.class)).collect()
    }

    pub fn value(&self, value: &Value, domain: &Domain, state: &State) -> String {
        self.model.show_in(value, domain, state)
    }

    pub fn whole(&self, state: &State) -> Vec<String> {
        let facts = state.objects().flat_map(|(id, _)| self.facts(state, id));
        let lines = Vec::from_iter(facts.map(|(what, value)| format!("{what} = {value}")));
        if lines.is_empty() { vec!["the spec has no state".to_owned()] } else { lines }
    }

    pub fn answer(&self, sources: &Sources, number: usize, step: &Step) -> Vec<String> {
        let model = &self.model;
        let mut lines = vec![format!("{number}. {}", describe_picking(model, &step.call))];
        let Response::Accepted(output) = &step.response else {
            let span = step.source(model);
            let (place, text) = (suite::line_name(sources, span), suite::line_text(sources, span));
            let reason = match &step.response {
                Response::Refused(reasons) if let Some(reason) = reasons.first() => format!(
                    " with {}",
                    suite::applied(model, &model[reason.message].name, &reason.arguments)
                ),
                _ => String::new(),
            };
            lines.push(format!("  refused{reason}, by {place}: {text}"));
            return lines;
        };
        for sent in &output.messages {
            let to =
                sent.receiver.map(|actor| format!(" to {}", model.show(&Value::Object(actor))));
            let message = suite::applied(model, &model[sent.message].name, &sent.arguments);
            lines.push(format!("  sends {message}{}", to.unwrap_or_default()));
        }
        let result = output.result.iter().zip(&model[step.call.operation].result);
        lines.extend(result.map(|(value, domain)| {
            format!("  returns {}", self.value(value, domain, &model.initial))
        }));
        if lines.len() == 1 {
            lines.push("  accepted, with no message".to_owned());
        }
        lines
    }

    /// Names the new objects, and lists what differs.
    pub fn move_to(&mut self, before: &State, after: &State) -> Vec<String> {
        self.name_objects(after);
        // An abstract state may depend on any object, and the system holds it.
        let mut changed = before.unshared(after);
        changed.splice(0..0, (!changed.contains(&SYSTEM)).then_some(SYSTEM));
        let mut lines = Vec::new();
        for id in changed {
            let old = self.facts(before, id);
            let name = spelled(&self.model.object_names[id.0]);
            match (before.is_alive(id), after.is_alive(id)) {
                (true, false) => lines.push(format!("  {name} is gone")),
                (false, true) => lines.push(format!("  {name} is new")),
                _ => {}
            }
            lines.extend(self.facts(after, id).into_iter().filter_map(|(what, new)| {
                match old.get(&what) {
                    Some(old) if *old == new => None,
                    Some(old) => Some(format!("  {what} = {new}, was {old}")),
                    None => Some(format!("  {what} = {new}")),
                }
            }));
        }
        self.model.object_names.truncate(after.count());
        lines
    }

    /// Each is named after its class, and numbered.
    fn name_objects(&mut self, state: &State) {
        let mut taken: FxHashSet<_> = self.model.object_names.iter().cloned().collect();
        for (_, object) in state.objects().skip(self.model.object_names.len()) {
            let stem = heck::AsLowerCamelCase(&self.model[object.class].name).to_string();
            let mut names = (1..).map(|number| Name::from(format!("{stem}{number}")));
            let free =
                names.find(|name| !self.declared.contains(name) && taken.insert(name.clone()));
            self.model.object_names.extend(free);
        }
    }

    /// The attributes of an object, and where its machines are.
    fn facts(&self, state: &State, id: ObjectId) -> IndexMap<String, String> {
        let model = &self.model;
        let mut facts = IndexMap::new();
        let Some(object) = state.object(id).filter(|object| object.alive) else { return facts };
        let owner =
            if id == SYSTEM { String::new() } else { spelled(&model.object_names[id.0]) + "." };
        for (attribute, value) in
            model[object.class].attributes.iter().map(|id| &model[*id]).zip(&object.fields)
        {
            let name = match attribute.role {
                Role::Written => spelled(&attribute.name),
                Role::Clock => "now".to_owned(),
                Role::Handle if id != SYSTEM && *value != Value::integer(0) => {
                    "(number)".to_owned()
                }
                Role::Timer if *value != Value::Null => {
                    format!("ms left of the {}", attribute.name)
                }
                _ => continue,
            };
            facts.insert(format!("{owner}{name}"), self.value(value, &attribute.domain, state));
        }
        for chart in
            model.chart_ids().filter(|chart| model.is_kind_of(object.class, model[*chart].owner))
        {
            let active = active_states(model, state, chart, id);
            let leaves =
                active.iter().map(|leaf| &model[*leaf]).filter(|leaf| leaf.children.is_empty());
            let leaves = Vec::from_iter(leaves.map(|leaf| spelled(&leaf.name)));
            let shown =
                if leaves.is_empty() { "no state".to_owned() } else { leaves.join(" and ") };
            facts.insert(format!("{owner}{}", spelled(&model[model[chart].root].name)), shown);
        }
        facts
    }
}

/// The states of a chart that an object's machine is in, outermost first.
fn active_states(model: &Model, state: &State, chart: ChartId, machine: ObjectId) -> Vec<StateId> {
    let is_active = |id: &StateId| {
        let machine = build::constant(Value::Object(machine), model[*id].span);
        let holds =
            interpret::evaluate(model, state, &model.is_in(machine, *id, Time::Current), &[]);
        !model[*id].is_history() && matches!(holds, Ok(Value::Boolean(true)))
    };
    model.within(model[chart].root).skip(1).filter(is_active).collect()
}
