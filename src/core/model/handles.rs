//! Objects that cross the system's boundary.
//!
//! There an object is an Integer, its *number*: those of `objects` come first, and each other gets the next
//! number when an answer first shows it. So evaluators see only Integers, and whoever talks to a system pairs
//! each number with the handle that the system has made up.

use super::{
    AttributeId, Candidates, ClassId, Domain, Meaning, Model, ObjectId, OperationId, SYSTEM, State,
    Value,
};

/// The hidden attributes for a class without a base, and all that extend it.
#[derive(Clone, Debug)]
pub struct Handles {
    pub class: ClassId,
    /// Of each object. It is 0 until the object is shown.
    pub number: AttributeId,
    /// Of the system: the highest number so far.
    pub shown: AttributeId,
    /// Of the system, if some parameter is `or deleted`: the numbers of the objects that were deleted since
    /// one was last made. No other object can have their handles.
    pub stale: Option<AttributeId>,
}

/// The type of a place that holds an object's number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Handle {
    pub class: ClassId,
    pub may_be_deleted: bool,
}

impl Domain {
    pub fn handle(&self) -> Option<Handle> {
        match self {
            Self::Named(named) if let Meaning::Handle(handle) = named.meaning => Some(handle),
            Self::Named(named) => named.base.handle(),
            Self::Optional(inner) => inner.handle(),
            _ => None,
        }
    }

    pub fn has_handles(&self) -> bool {
        self.contains(&|part| part.handle().is_some())
    }
}

impl Handles {
    /// The live objects that have been shown, each with its number.
    pub fn live<'a>(
        &self,
        model: &'a Model,
        state: &'a State,
    ) -> impl Iterator<Item = (ObjectId, usize)> + use<'a> {
        let attribute = self.number;
        state.instances(model, self.class).filter_map(move |id| {
            let number = usize::try_from(state.field(model, id, attribute)?.as_integer()?).ok()?;
            (number > 0).then_some((id, number))
        })
    }

    /// The highest number so far.
    pub fn count(&self, model: &Model, state: &State) -> usize {
        let shown = state.field(model, SYSTEM, self.shown).and_then(Value::as_integer);
        shown.and_then(|count| count.try_into().ok()).unwrap_or(0)
    }

    /// The numbers of the objects that were shown and are gone.
    pub fn deleted(&self, model: &Model, state: &State) -> Vec<usize> {
        let mut is_live = vec![false; self.count(model, state)];
        self.live(model, state).for_each(|(_, number)| is_live[number - 1] = true);
        (1..=is_live.len()).filter(|number| !is_live[number - 1]).collect()
    }
}

impl Model {
    /// There are none if no object of the class crosses the boundary.
    pub fn handles_of(&self, class: ClassId) -> Option<&Handles> {
        self.handles.iter().find(|handles| self.is_kind_of(class, handles.class))
    }

    /// The class of the object that this parameter stands for, if the call has a number in its place.
    pub fn numbered_class(&self, operation: OperationId, parameter: usize) -> Option<ClassId> {
        match self.internal(operation).map(|action| &action.arguments[parameter]) {
            Some(Candidates::Instances(class)) => Some(*class),
            _ => self[operation].parameters[parameter].domain.handle().map(|handle| handle.class),
        }
    }

    /// The number that stands for the object as such a parameter. It is 0 if the object has none.
    pub fn number_for(
        &self,
        (operation, parameter): (OperationId, usize),
        object: ObjectId,
        state: &State,
    ) -> Option<Value> {
        let class = self.numbered_class(operation, parameter)?;
        if self.internal(operation).is_some() {
            let place = state.instances(self, class).position(|each| each == object);
            return Some(Value::integer(place.map_or(0, |place| place + 1)));
        }
        state.field(self, object, self.handles_of(class)?.number).cloned()
    }

    /// Changes each handle in the value. `change` gets the place of its class in `handles`, and its number.
    pub fn with_other_handles(
        &self,
        value: &Value,
        domain: &Domain,
        change: &mut dyn FnMut(usize, usize) -> usize,
    ) -> Value {
        match (value, domain.bare()) {
            _ if !domain.has_handles() => value.clone(),
            (Value::Integer(number), _) if let Some(handle) = domain.handle() => {
                let place =
                    self.handles.iter().position(|each| self.is_kind_of(handle.class, each.class));
                let changed =
                    place.zip(number.try_into().ok()).map(|(place, number)| change(place, number));
                changed.map_or_else(|| value.clone(), Value::integer)
            }
            (Value::Collection(all), Domain::Collection(_, element)) => Value::collection(
                all.kind,
                all.items.iter().map(|item| self.with_other_handles(item, element, change)),
            ),
            (Value::Tuple(_), Domain::Tuple(fields)) => {
                Value::tuple(fields.iter().filter_map(|(name, field)| {
                    Some((name.clone(), self.with_other_handles(value.field(name)?, field, change)))
                }))
            }
            _ => value.clone(),
        }
    }

    /// The numbers that a test may send as such a handle.
    pub fn sendable_handles(&self, handle: Handle, state: &State) -> Vec<Value> {
        let Some(handles) = self.handles_of(handle.class) else { return Vec::new() };
        let is_of_class = |id: ObjectId| {
            state.object(id).is_some_and(|object| self.is_kind_of(object.class, handle.class))
        };
        let live = handles.live(self, state).filter(|(id, _)| is_of_class(*id));
        let stale = handles.stale.filter(|_| handle.may_be_deleted);
        let stale = stale.and_then(|stale| state.field(self, SYSTEM, stale));
        let stale = stale.map_or(&[][..], Value::items).iter().cloned();
        live.map(|(_, number)| Value::integer(number)).chain(stale).collect()
    }
}
