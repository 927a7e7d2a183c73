//! The concrete states that a model reaches, for a breadth-first search over them.
//!
//! The caller takes the nodes in their order and offers each successor. A state that has been seen
//! keeps its node, so the way to each node is a shortest one.

use rustc_hash::FxHashMap;

use crate::model::{ClassId, Model, ObjectId, State, Value};

/// Roughly the bytes that one part of a key stands for.
const PART_SIZE: usize = 11;

/// Each node has a `T`, and each step that led to a new node has a `Label`.
pub struct StateSpace<'m, T, Label> {
    model: &'m Model,
    nodes: Vec<Node<T, Label>>,
    places: FxHashMap<StateKey, usize>,
}

struct Node<T, Label> {
    content: T,
    /// The node that it was first reached from, and how.
    arrival: Option<(usize, Label)>,
}

/// What `offer` has made of a state.
pub struct Visit {
    pub node: usize,
    pub is_new: bool,
    /// A measure of the work that telling the state apart took.
    pub size: usize,
}

/// Equal for states that behave alike. Unlike `==` on states, it heeds the order of a Set.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct StateKey(Vec<KeyAtom>);

#[derive(Clone, PartialEq, Eq, Hash)]
enum KeyAtom {
    Object {
        class: ClassId,
        is_alive: bool,
    },
    /// The number of the parts of a tuple or a collection, which follow.
    Compound(usize),
    /// An object, by its place among those that count.
    Reference(usize),
    Plain(Value),
}

impl<'m, T, Label: Clone> StateSpace<'m, T, Label> {
    /// Node 0 is the initial state.
    pub fn new(model: &'m Model, start: T) -> Self {
        Self {
            model,
            nodes: vec![Node { content: start, arrival: None }],
            places: FxHashMap::from_iter([(StateKey::of(model, &model.initial), 0)]),
        }
    }

    pub fn count(&self) -> usize {
        self.nodes.len()
    }

    pub fn get(&self, node: usize) -> Option<&T> {
        self.nodes.get(node).map(|node| &node.content)
    }

    pub fn offer(&mut self, state: &State, from: usize, label: Label, content: T) -> Visit {
        let key = StateKey::of(self.model, state);
        let size = key.size();
        let node = *self.places.entry(key).or_insert(self.nodes.len());
        let is_new = node == self.nodes.len();
        if is_new {
            self.nodes.push(Node { content, arrival: Some((from, label)) });
        }
        Visit { node, is_new, size }
    }

    /// The labels along a shortest way from the initial state.
    pub fn way_to(&self, mut node: usize) -> Vec<Label> {
        let mut way = Vec::new();
        while let Some((from, label)) = &self.nodes[node].arrival {
            way.push(label.clone());
            node = *from;
        }
        way.reverse();
        way
    }
}

impl StateKey {
    /// The objects that have come and gone do not count.
    pub fn of(model: &Model, state: &State) -> Self {
        let counts = |id: ObjectId| state.is_alive(id) || id.0 < model.initial.count();
        let kept = Vec::from_iter(state.objects().map(|(id, _)| id).filter(|id| counts(*id)));
        // Only a mutant holds on to a deleted object, and through it may read any other.
        Self::of_objects(state, &kept).unwrap_or_else(|| Self::exact(state))
    }

    /// Every object counts.
    pub fn exact(state: &State) -> Self {
        let all = Vec::from_iter(state.objects().map(|(id, _)| id));
        Self::of_objects(state, &all).expect("a state refers only to its own objects")
    }

    pub fn size(&self) -> usize {
        let text = |part: &KeyAtom| match part {
            KeyAtom::Plain(Value::String(text)) => text.len(),
            _ => 0,
        };
        self.0.iter().map(|part| PART_SIZE + text(part)).sum()
    }

    /// There is none if a value refers to an object that is not among these, which are sorted.
    fn of_objects(state: &State, objects: &[ObjectId]) -> Option<Self> {
        let mut key = Self(Vec::new());
        for object in objects.iter().filter_map(|id| state.object(*id)) {
            key.0.push(KeyAtom::Object { class: object.class, is_alive: object.alive });
            for field in &object.fields {
                key.push(field, objects)?;
            }
        }
        Some(key)
    }

    fn push(&mut self, value: &Value, objects: &[ObjectId]) -> Option<()> {
        match value {
            Value::Tuple(fields) => {
                self.0.push(KeyAtom::Compound(fields.len()));
                for (_, field) in fields.iter() {
                    self.push(field, objects)?;
                }
            }
            Value::Collection(collection) => {
                self.0.push(KeyAtom::Compound(collection.items.len()));
                for item in collection.items.iter() {
                    self.push(item, objects)?;
                }
            }
            Value::Object(id) => self.0.push(KeyAtom::Reference(objects.binary_search(id).ok()?)),
            Value::Invalid(_)
            | Value::Null
            | Value::Boolean(_)
            | Value::Integer(_)
            | Value::Fraction(_)
            | Value::String(_)
            | Value::Literal(_) => self.0.push(KeyAtom::Plain(value.clone())),
        }
        Some(())
    }
}
