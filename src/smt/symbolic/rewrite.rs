//! Copies values and states with their terms replaced.

use super::World;
use super::value::{Algebra, List, Shape, Symbolic};
use crate::term::{Term, Terms};
use mbtgen_core::model::{Object, ObjectId, State, Value};

impl Symbolic {
    /// `terms` holds the terms that `replace` gives.
    pub fn rewritten(&self, terms: &Terms, replace: &mut impl FnMut(Term) -> Term) -> Self {
        let Self::Open(open) = self else { return self.clone() };
        let shape = match &open.shape {
            Shape::Nothing => Shape::Nothing,
            Shape::Scalar(term) => Shape::Scalar(replace(*term)),
            Shape::Literal(term) => Shape::Literal(replace(*term)),
            Shape::Object(options) => {
                let options = options.iter().map(|(guard, id)| (replace(*guard), *id));
                Shape::Object(options.filter(|(guard, _)| *guard != Term::FALSE).collect())
            }
            Shape::Tuple(fields) => Shape::tuple(fields, |field| field.rewritten(terms, replace)),
            Shape::List(list) => {
                let size = list.size.map(&mut *replace);
                let goes_on = replace(list.goes_on);
                let items = list.items.iter();
                let items =
                    items.map(|(guard, item)| (replace(*guard), item.rewritten(terms, replace)));
                Shape::List(List { size, goes_on, ..List::new(list.kind, items) })
            }
        };
        Algebra::new(terms).value(replace(open.invalid), replace(open.null), shape)
    }
}

impl World {
    pub fn rewritten(&self, terms: &Terms, replace: &mut impl FnMut(Term) -> Term) -> Self {
        let mut world = self.clone();
        for id in self.open_objects() {
            let object = world.objects.object_mut(id);
            object.alive = replace(object.alive);
            for field in &mut object.fields {
                // Nothing reads a deleted object after its last step.
                *field = match object.alive {
                    Term::FALSE => Symbolic::INVALID,
                    _ => field.rewritten(terms, replace),
                };
            }
        }
        world.doubts.iter_mut().for_each(|(_, doubt)| *doubt = replace(*doubt));
        world.doubts.retain(|(_, doubt)| *doubt != Term::FALSE);
        world
    }

    pub fn open_objects(&self) -> impl Iterator<Item = ObjectId> {
        let is_open = |object: &Object<Symbolic, Term>| {
            !matches!(object.alive, Term::TRUE | Term::FALSE)
                || object.fields.iter().any(|field| field.known().is_none())
        };
        self.objects.objects().filter(move |(_, object)| is_open(object)).map(|(id, _)| id)
    }

    pub fn is_known(&self) -> bool {
        self.doubts.is_empty() && self.open_objects().next().is_none()
    }

    /// The state that the witness gives it.
    pub fn under(&self, terms: &Terms, witness: &[Value]) -> State {
        let mut state = State::default();
        for (_, object) in self.objects.objects() {
            let fields = object.fields.iter().map(|field| field.under(terms, witness)).collect();
            let alive = terms.all_hold(&[object.alive], witness);
            state.add(Object { class: object.class, alive, fields });
        }
        state
    }
}
