//! What no step can change, worked out once: which objects a class has, and which of them has a key.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{AttributeId, ClassId, Collection, Footprint, Kind, Model, ObjectId, Value};

#[derive(Clone, Debug, Default)]
pub struct Fixed {
    instances: FxHashMap<ClassId, Value>,
    indexes: FxHashMap<AttributeId, Vec<(ClassId, Arc<Index>)>>,
}

/// For each value of an attribute, the places of its objects in the Set of their class.
pub type Index = FxHashMap<Value, Vec<usize>>;

impl Fixed {
    /// The operations and the initial state must be complete.
    pub fn of(model: &Model) -> Self {
        let (mut changing, mut fixed) = (Footprint::default(), Self::default());
        for operation in &model.operations {
            changing.include(&model.writes_of(&operation.post));
        }
        for class in
            (0..model.classes.len()).map(ClassId).filter(|id| !changing.classes.contains(id))
        {
            let objects: Vec<_> = model.initial.instances(model, class).collect();
            for attribute in
                model[class].attributes.iter().filter(|id| !changing.attributes.contains(id))
            {
                let indexes = fixed.indexes.entry(*attribute).or_default();
                if let Some(index) = index_of(model, &objects, *attribute) {
                    indexes.push((class, index.into()));
                }
            }
            let instances = Value::of_distinct(Kind::Set, objects.into_iter().map(Value::Object));
            fixed.instances.insert(class, instances);
        }
        fixed
    }

    pub fn instances(&self, class: ClassId) -> Option<&Value> {
        self.instances.get(&class)
    }

    /// There is one only for a Set that `instances` has given.
    pub fn index(&self, objects: &Collection, attribute: AttributeId) -> Option<&Index> {
        let is_theirs =
            |class: &ClassId| std::ptr::eq(self.instances[class].items(), &*objects.items);
        self.indexes.get(&attribute)?.iter().find(|each| is_theirs(&each.0)).map(|each| &*each.1)
    }
}

/// There is none if some object has no value for the attribute.
fn index_of(model: &Model, objects: &[ObjectId], attribute: AttributeId) -> Option<Index> {
    let mut index = Index::default();
    for (place, id) in objects.iter().enumerate() {
        let key = model.initial.field(model, *id, attribute).filter(|key| !key.is_invalid())?;
        index.entry(key.clone()).or_default().push(place);
    }
    Some(index)
}
