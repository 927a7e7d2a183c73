//! Makes known calls again, though the system may pick other ids this time.
//!
//! If `open` gave 7 then and gives 3 now, the later `close(7)` becomes `close(3)`.

use mbtgen_core::interpret::Call;
use mbtgen_core::model::{Model, PickKind, Value};

/// What the system picked then, and what it has picked in its place.
#[derive(Default)]
pub struct Renaming(Vec<[Value; 2]>);

impl Renaming {
    /// Both are one call, with the picks of then and of now.
    pub fn note(&mut self, model: &Model, then: &Call, now: &Call) {
        let picks = model[then.operation].picks.iter().zip(then.picks(model)).zip(now.picks(model));
        for ((pick, old), new) in picks {
            if matches!(pick.kind, PickKind::Value | PickKind::Result) {
                self.note_values(old, new);
            }
        }
    }

    fn note_values(&mut self, old: &Value, new: &Value) {
        match (old, new) {
            (Value::Tuple(old), Value::Tuple(new)) => {
                old.iter().zip(&**new).for_each(|(old, new)| self.note_values(&old.1, &new.1));
            }
            (Value::Integer(_) | Value::String(_), _) => self.0.push([old.clone(), new.clone()]),
            _ => {}
        }
    }

    /// The call as it is to be sent now. Its picks stay.
    pub fn applied(&self, model: &Model, call: &Call) -> Call {
        let mut call = call.clone();
        if !self.0.is_empty() {
            for (parameter, argument) in
                model[call.operation].parameters.iter().zip(&mut call.arguments)
            {
                let renamed = self.renamed(argument);
                if parameter.domain.suits(&renamed, model) {
                    *argument = renamed;
                }
            }
        }
        call
    }

    fn renamed(&self, value: &Value) -> Value {
        match value {
            Value::Tuple(fields) => {
                Value::tuple(fields.iter().map(|(name, field)| (name.clone(), self.renamed(field))))
            }
            Value::Collection(all) => {
                Value::collection(all.kind, all.items.iter().map(|item| self.renamed(item)))
            }
            _ => self.0.iter().rfind(|[old, _]| old == value).map_or(value, |[_, new]| new).clone(),
        }
    }
}
