//! The parts of a state that can grow, and their elements as a table.

use std::hash::BuildHasher;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::reach::trace::Stepper;
use mbtgen_core::model::{
    AttributeId, ClassId, Domain, Footprint, Model, Name, ObjectId, OperationId, State, Value,
};
use mbtgen_walk::growth::Growing;

/// The attributes of an element's objects are columns too, through so many references.
const REFERENCES: usize = 2;

pub struct Container {
    pub name: Name,
    part: Growing,
    pub writers: Vec<OperationId>,
    /// Those that read it or write it.
    pub users: Vec<OperationId>,
}

/// A column is known by the names of the fields that lead to it.
pub type Column = u64;

pub struct Table {
    pub rows: usize,
    /// The numbers and the strings, each with its row.
    pub columns: IndexMap<Column, Vec<(usize, Value)>, FxBuildHasher>,
}

impl Container {
    pub fn all(stepper: &Stepper<'_>) -> Vec<Self> {
        let (model, summaries) = (stepper.plain, &stepper.catalogue.operations);
        let classes = (0..model.classes.len()).map(ClassId).filter(|id| model.makes(*id));
        let attributes = (0..model.attributes.len())
            .map(AttributeId)
            .filter(|id| matches!(model[*id].domain.bare(), Domain::Collection(..)));
        let container = |part: Growing| {
            let mut footprint = Footprint::default();
            match part {
                Growing::Attribute(id) => footprint.add(id),
                Growing::Class(id) => footprint.add_population(id),
            }
            let offered = || model.operation_ids().filter(|id| stepper.matcher.scope.occurs[id.0]);
            let writes = |id: &OperationId| summaries[id.0].writes.overlaps(&footprint);
            let uses = |id: &OperationId| writes(id) || summaries[id.0].reads.overlaps(&footprint);
            let (writers, users) =
                (offered().filter(writes).collect(), offered().filter(uses).collect());
            Self { name: part.name(model).clone(), part, writers, users }
        };
        let all =
            attributes.map(Growing::Attribute).chain(classes.map(Growing::Class)).map(container);
        all.filter(|container| !container.writers.is_empty()).collect()
    }

    fn elements(&self, model: &Model, state: &State) -> Vec<Value> {
        let changed = state.unshared(&model.initial).into_iter();
        let of_class = |class| {
            changed.filter(move |id: &ObjectId| {
                state
                    .object(*id)
                    .is_some_and(|object| object.alive && model.is_kind_of(object.class, class))
            })
        };
        match self.part {
            Growing::Class(class) => of_class(class)
                .filter(|id| id.0 >= model.initial.count())
                .map(Value::Object)
                .collect(),
            Growing::Attribute(attribute) => {
                let values = of_class(model[attribute].owner)
                    .filter_map(|id| state.field(model, id, attribute));
                values
                    .map(Value::items)
                    .max_by_key(|items| items.len())
                    .unwrap_or_default()
                    .to_vec()
            }
        }
    }

    pub fn size(&self, model: &Model, state: &State) -> usize {
        self.elements(model, state).len()
    }
}

impl Table {
    pub fn of(model: &Model, container: &Container, state: &State) -> Self {
        let elements = container.elements(model, state);
        let mut table = Self { rows: elements.len(), columns: IndexMap::default() };
        for (row, element) in elements.iter().enumerate() {
            let mut pending = vec![(0, element, 0)];
            while let Some((column, value, references)) = pending.pop() {
                let inner = |name: &Name| FxBuildHasher.hash_one((column, name));
                match value {
                    Value::Integer(_) | Value::Fraction(_) | Value::String(_) => {
                        table.columns.entry(column).or_default().push((row, value.clone()))
                    }
                    Value::Tuple(fields) => pending.extend(
                        fields.iter().map(|(name, field)| (inner(name), field, references)),
                    ),
                    Value::Object(id)
                        if let Some(object) =
                            state.object(*id).filter(|_| references < REFERENCES) =>
                    {
                        let fields = model[object.class].attributes.iter().zip(&object.fields);
                        pending.extend(
                            fields.map(|(id, field)| {
                                (inner(&model[*id].name), field, references + 1)
                            }),
                        );
                    }
                    _ => {}
                }
            }
        }
        table
    }

    pub fn cells(&self, column: Column) -> &[(usize, Value)] {
        self.columns.get(&column).map_or(&[], Vec::as_slice)
    }

    /// Few columns that between them have these values, where many would have some by chance.
    pub fn columns_that_hold(&self, mut values: FxHashSet<&Value>) -> Vec<Column> {
        let best = |values: &FxHashSet<&Value>| {
            let held = |cells: &[(usize, Value)]| {
                values.iter().filter(|value| cells.iter().any(|cell| cell.1 == ***value)).count()
            };
            let mut counts: Vec<_> =
                self.columns.iter().map(|each| (held(each.1), *each.0)).collect();
            counts.sort_unstable();
            counts.pop().filter(|best| best.0 > counts.last().map_or(0, |second| second.0))
        };
        let mut columns = Vec::new();
        while let Some((_, column)) = best(&values) {
            values.retain(|value| self.cells(column).iter().all(|cell| cell.1 != **value));
            columns.push(column);
        }
        columns
    }

    /// The column that has the value, if just one has.
    pub fn only_column_with(&self, value: &Value) -> Option<Column> {
        let mut columns =
            self.columns.iter().filter(|each| each.1.iter().any(|cell| cell.1 == *value));
        columns.next().filter(|_| columns.next().is_none()).map(|each| *each.0)
    }
}
