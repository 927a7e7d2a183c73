//! The parts of a state that can grow: collections, strings, and the objects that steps make.

use mbtgen_core::model::{
    AttributeId, ClassId, Domain, Footprint, Model, Name, Role, SYSTEM, SYSTEM_CLASS, State, Value,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Growing {
    /// In whichever object has the largest.
    Attribute(AttributeId),
    Class(ClassId),
}

impl Growing {
    /// Those that some operation changes.
    pub fn all(model: &Model) -> Vec<Self> {
        let writes =
            Vec::from_iter(model.operations.iter().map(|each| model.writes_of(&each.post)));
        let can_grow = |id: &AttributeId| {
            model[*id].role == Role::Written
                && matches!(model[*id].domain.bare(), Domain::Collection(..) | Domain::String)
                && writes.iter().any(|writes| writes.attributes.contains(id))
        };
        let attributes = (0..model.attributes.len()).map(AttributeId).filter(can_grow);
        let classes = (0..model.classes.len()).map(ClassId).filter(|id| model.makes(*id));
        attributes.map(Self::Attribute).chain(classes.map(Self::Class)).collect()
    }

    pub fn name(self, model: &Model) -> &Name {
        match self {
            Self::Attribute(id) => &model[id].name,
            Self::Class(id) => &model[id].name,
        }
    }

    pub fn is_in(self, footprint: &Footprint) -> bool {
        match self {
            Self::Attribute(id) => footprint.attributes.contains(&id),
            Self::Class(id) => footprint.classes.contains(&id),
        }
    }

    pub fn size(self, model: &Model, state: &State) -> usize {
        match self {
            Self::Class(class) => state.instances(model, class).count(),
            Self::Attribute(id) if model[id].owner == SYSTEM_CLASS => {
                state.field(model, SYSTEM, id).map_or(0, size_of)
            }
            Self::Attribute(id) => {
                let owners = state.instances(model, model[id].owner);
                let values = owners.filter_map(|owner| state.field(model, owner, id));
                values.map(size_of).max().unwrap_or(0)
            }
        }
    }
}

/// The objects of a state, with the elements and characters that they hold at any depth.
pub fn bulk_of(state: &State) -> usize {
    fn held(value: &Value) -> usize {
        match value {
            Value::Tuple(fields) => fields.iter().map(|(_, field)| held(field)).sum(),
            other => size_of(other) + other.items().iter().map(held).sum::<usize>(),
        }
    }
    state.objects().map(|(_, object)| 1 + object.fields.iter().map(held).sum::<usize>()).sum()
}

pub fn size_of(value: &Value) -> usize {
    match value {
        Value::String(text) => text.chars().count(),
        other => other.items().len(),
    }
}
