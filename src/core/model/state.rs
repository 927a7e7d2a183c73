//! The objects of a running model. The interpreter holds values in them, the executor terms.

use std::sync::Arc;

use super::{AttributeId, ClassId, Model, ObjectId, Value};

/// A step copies only the pages that it changes.
const PAGE: usize = 32;

type Page<V, Alive> = Arc<Vec<Arc<Object<V, Alive>>>>;

/// Cloning is cheap: states share the objects that a step left alone.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct State<V = Value, Alive = bool> {
    pages: Arc<Vec<Page<V, Alive>>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Object<V = Value, Alive = bool> {
    pub class: ClassId,
    pub alive: Alive,
    pub fields: Vec<V>,
}

impl<V, Alive> Default for State<V, Alive> {
    fn default() -> Self {
        Self { pages: Arc::default() }
    }
}

impl<V: Clone, Alive: Clone> State<V, Alive> {
    /// There is none in the state from before it was made.
    pub fn object(&self, id: ObjectId) -> Option<&Object<V, Alive>> {
        self.pages.get(id.0 / PAGE)?.get(id.0 % PAGE).map(|object| &**object)
    }

    pub fn object_mut(&mut self, id: ObjectId) -> &mut Object<V, Alive> {
        let page = &mut Arc::make_mut(&mut self.pages)[id.0 / PAGE];
        Arc::make_mut(&mut Arc::make_mut(page)[id.0 % PAGE])
    }

    pub fn objects(&self) -> impl Iterator<Item = (ObjectId, &Object<V, Alive>)> {
        let objects = self.pages.iter().flat_map(|page| page.iter());
        objects.enumerate().map(|(index, object)| (ObjectId(index), &**object))
    }

    /// Deleted objects count too.
    pub fn count(&self) -> usize {
        self.pages.last().map_or(0, |last| (self.pages.len() - 1) * PAGE + last.len())
    }

    pub fn add(&mut self, object: Object<V, Alive>) -> ObjectId {
        let id = ObjectId(self.count());
        let pages = Arc::make_mut(&mut self.pages);
        pages.resize_with(id.0 / PAGE + 1, Arc::default);
        Arc::make_mut(&mut pages[id.0 / PAGE]).push(object.into());
        id
    }

    /// The objects that the two states do not share. Only these can differ.
    pub fn unshared(&self, other: &Self) -> Vec<ObjectId> {
        let mut unshared = Vec::new();
        if Arc::ptr_eq(&self.pages, &other.pages) {
            return unshared;
        }
        for (number, (ours, theirs)) in self.pages.iter().zip(&*other.pages).enumerate() {
            if !Arc::ptr_eq(ours, theirs) {
                let pairs = ours.iter().zip(&**theirs).enumerate();
                let apart = pairs.filter(|(_, (ours, theirs))| !Arc::ptr_eq(ours, theirs));
                unshared.extend(apart.map(|(place, _)| ObjectId(number * PAGE + place)));
            }
        }
        let counts = [self.count(), other.count()];
        unshared.extend((counts[0].min(counts[1])..counts[0].max(counts[1])).map(ObjectId));
        unshared
    }

    pub fn field(&self, model: &Model, id: ObjectId, attribute: AttributeId) -> Option<&V> {
        self.object(id)?.fields.get(model[attribute].position)
    }
}

impl State {
    pub fn is_alive(&self, id: ObjectId) -> bool {
        self.object(id).is_some_and(|object| object.alive)
    }

    /// Unlike `==`, this heeds the order of a Set, which iterators can see.
    pub fn is_identical(&self, other: &Self) -> bool {
        self.unshared(other).into_iter().all(|id| match (self.object(id), other.object(id)) {
            (Some(a), Some(b)) => {
                (a.class, a.alive) == (b.class, b.alive)
                    && a.fields.iter().zip(&b.fields).all(|(a, b)| a.is_identical(b))
            }
            _ => false,
        })
    }

    pub fn instances(&self, model: &Model, class: ClassId) -> impl Iterator<Item = ObjectId> {
        self.objects()
            .filter(move |(_, object)| object.alive && model.is_kind_of(object.class, class))
            .map(|(id, _)| id)
    }
}
