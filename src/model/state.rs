//! The objects of a running model. The interpreter holds values in them, the executor terms.

use std::sync::Arc;

use super::{AttributeId, ClassId, Model, ObjectId, Value};

/// Cloning is cheap: states share the objects that a step left alone.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct State<V = Value, Alive = bool> {
    objects: Vec<Arc<Object<V, Alive>>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Object<V = Value, Alive = bool> {
    pub class: ClassId,
    pub alive: Alive,
    pub fields: Vec<V>,
}

impl<V, Alive> Default for State<V, Alive> {
    fn default() -> Self {
        Self { objects: Vec::new() }
    }
}

impl<V: Clone, Alive: Clone> State<V, Alive> {
    /// There is none in the state from before it was made.
    pub fn object(&self, id: ObjectId) -> Option<&Object<V, Alive>> {
        self.objects.get(id.0).map(|object| &**object)
    }

    pub fn object_mut(&mut self, id: ObjectId) -> &mut Object<V, Alive> {
        Arc::make_mut(&mut self.objects[id.0])
    }

    pub fn objects(&self) -> impl ExactSizeIterator<Item = (ObjectId, &Object<V, Alive>)> {
        self.objects.iter().enumerate().map(|(index, object)| (ObjectId(index), &**object))
    }

    /// Deleted objects count too.
    pub fn count(&self) -> usize {
        self.objects.len()
    }

    pub fn add(&mut self, object: Object<V, Alive>) -> ObjectId {
        self.objects.push(Arc::new(object));
        ObjectId(self.objects.len() - 1)
    }

    pub fn field(&self, model: &Model, id: ObjectId, attribute: AttributeId) -> Option<&V> {
        self.object(id)?.fields.get(model[attribute].position)
    }
}

impl State {
    pub fn is_alive(&self, id: ObjectId) -> bool {
        self.object(id).is_some_and(|object| object.alive)
    }

    pub fn instances(&self, model: &Model, class: ClassId) -> impl Iterator<Item = ObjectId> {
        self.objects()
            .filter(move |(_, object)| object.alive && model.is_kind_of(object.class, class))
            .map(|(id, _)| id)
    }
}
