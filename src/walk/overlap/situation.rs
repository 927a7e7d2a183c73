//! Takes one call of a history in one state.

use std::hash::{BuildHasher, Hash, Hasher};
use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::background::{Background, Life};
use crate::picking::Picking;
use mbtgen_core::inputs::Inputs;
use mbtgen_core::interpret::{self, Call, Faulty, Response, Sent, Step};
use mbtgen_core::model::hypothesis::Oracle as Rules;
use mbtgen_core::model::{
    Decomposition, Kind, Model, Operation, Parameter, Post, SYSTEM, State, Value,
};
use mbtgen_suite::compare::agree;
use mbtgen_suite::handles::released;

const UNASSUMED: &str = "in some order a call breaks an `assume` or a type, or names an object that is gone, and the spec says nothing about that";
const HIDDEN_PICK: &str = "the system may have picked a value that was not tried";
pub const HIDDEN_HANDLE: &str = "an object may have a handle that no answer has shown in time";
/// It stands for the handle in an answer that was lost.
const UNSEEN: usize = 0;

/// A state of the model, and the handle of each of its objects. Which object has which number depends on the order.
#[derive(Clone)]
pub struct Situation(Rc<Hashed>, Option<Rc<Background>>);

struct Hashed {
    state: State,
    /// By class and by the object's number.
    handles: Vec<Vec<usize>>,
    hash: u64,
}

pub struct Mover<'a> {
    pub model: &'a Model,
    /// They ignore the notifications, which are judged apart from the answer that brings them.
    rules: Rules,
    /// There is none unless the system acts without a call.
    pub life: Option<Life<'a>>,
    picking: Picking<'a>,
    numbers: IndexSet<Value>,
}

/// Where a call with its answer can lead.
#[derive(Default)]
pub struct Moves {
    pub targets: Vec<Situation>,
    /// By target, if the system acts without a call.
    pub responses: Vec<Response>,
    /// Why it might also lead elsewhere.
    pub doubt: Option<&'static str>,
    pub work: usize,
    pub has_skipped_instants: bool,
}

impl Situation {
    pub fn new(state: State, handles: Vec<Vec<usize>>) -> Self {
        let hash = FxBuildHasher.hash_one((&state, &handles));
        Self(Rc::new(Hashed { state, handles, hash }), None)
    }

    pub fn background(&self) -> &Background {
        self.1.as_deref().unwrap_or(const { &Background::NONE })
    }

    pub fn with_background(&self, background: Background) -> Self {
        Self(self.0.clone(), Some(background.into()))
    }

    /// There is none if the handle of one of its objects is not known.
    pub fn message_with_handles(&self, model: &Model, sent: &Sent) -> Option<Sent> {
        let arguments =
            changed(model, &model[sent.message].parameters, &sent.arguments, |class, number| {
                self.handle(class, number)
            })?;
        Some(Sent { arguments, ..*sent })
    }

    fn handle(&self, class: usize, number: usize) -> Option<usize> {
        self.0.handles[class]
            .get(number.checked_sub(1)?)
            .copied()
            .filter(|handle| *handle != UNSEEN)
    }

    pub fn state(&self) -> &State {
        &self.0.state
    }

    /// The model forgets the deleted objects when one is made, since it may have the handle of any. Here that is known.
    fn with_all_stale_handles(&self, model: &Model) -> State {
        let mut state = self.state().clone();
        for (class, known) in model.handles.iter().zip(&self.0.handles) {
            if let Some(stale) = class.stale.filter(|_| !known.contains(&UNSEEN)) {
                let deleted = class.deleted(model, &state).into_iter().map(Value::integer);
                state.object_mut(SYSTEM).fields[model[stale].position] =
                    Value::of_distinct(Kind::Set, deleted);
            }
        }
        state
    }

    /// There is none if it names a handle that no object has here.
    pub fn with_numbers(&self, model: &Model, call: &Call) -> Option<Call> {
        let number = |class: usize, handle| {
            Some(1 + self.0.handles[class].iter().rposition(|each| *each == handle)?)
        };
        Some(Call {
            arguments: changed(model, &model[call.operation].parameters, &call.arguments, number)?,
            ..*call
        })
    }

    /// There is none if the handle of one of its objects is not known.
    pub fn with_handles(&self, model: &Model, call: &Call) -> Option<Call> {
        let handle = |class, number| self.handle(class, number);
        Some(Call {
            arguments: changed(model, &model[call.operation].parameters, &call.arguments, handle)?,
            ..*call
        })
    }
}

fn changed(
    model: &Model,
    parameters: &[Parameter],
    arguments: &[Value],
    change: impl Fn(usize, usize) -> Option<usize>,
) -> Option<Vec<Value>> {
    let (mut arguments, mut is_whole) = (arguments.to_vec(), true);
    if !model.handles.is_empty() {
        for (parameter, value) in parameters.iter().zip(&mut arguments) {
            *value = model.with_other_handles(value, &parameter.domain, &mut |class, old| {
                let new = change(class, old);
                is_whole &= new.is_some();
                new.unwrap_or(old)
            });
        }
    }
    is_whole.then_some(arguments)
}

impl PartialEq for Situation {
    fn eq(&self, other: &Self) -> bool {
        let (a, b) = (&self.0, &other.0);
        (Rc::ptr_eq(a, b)
            || a.hash == b.hash && a.handles == b.handles && a.state.is_identical(&b.state))
            && self.1 == other.1
    }
}

impl Eq for Situation {}

impl Hash for Situation {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(self.0.hash);
        self.1.hash(hasher);
    }
}

/// Whether it changes nothing, and sends nothing.
fn only_answers(operation: &Operation) -> bool {
    let mut acts = false;
    operation.post.walk(&mut |post| {
        acts |=
            matches!(post, Post::Store(_) | Post::Create(..) | Post::Destroy(..) | Post::Send(_))
    });
    !acts
}

impl<'a> Mover<'a> {
    pub fn new(model: &'a Model, rules: &'a Rules) -> Self {
        let life = Life::new(model, rules);
        let rules = Rules {
            ignored: [rules.ignored.clone(), model.notifications(rules)].concat(),
            ..rules.clone()
        };
        Self { model, picking: Picking::new(model, &rules), rules, life, numbers: IndexSet::new() }
    }

    /// Whether the call changes nothing wherever it gets this answer.
    pub fn is_idle(&self, call: &Call, seen: Option<&Response>) -> bool {
        let operation = &self.model[call.operation];
        seen.is_some_and(Response::is_refusal)
            || operation.is_query && !mbtgen_suite::handles::may_show_handles(self.model, operation)
    }

    pub fn is_assumed(&self, from: &Situation, call: &Call) -> bool {
        from.with_numbers(self.model, call).is_some_and(|call| {
            let call = self.with_some_picks(call);
            let step = interpret::step(self.model, from.state(), &call, Decomposition::None);
            step.is_ok_and(|step| step.is_dropped || step.response != Response::Unassumed)
        })
    }

    fn inputs(&self) -> Inputs<'_> {
        Inputs {
            model: self.model,
            numbers: &self.numbers,
            rng: fastrand::Rng::with_seed(0),
            most_elements: 2,
        }
    }

    pub fn with_some_picks(&self, mut call: Call) -> Call {
        let operation = &self.model[call.operation];
        if !operation.picks.is_empty() {
            call.arguments.extend(self.inputs().picks(operation));
        }
        call
    }

    /// The call has no picks. There is no `seen` if its answer was lost.
    pub fn moves(&self, from: &Situation, call: &Call, seen: Option<&Response>) -> Faulty<Moves> {
        let (model, rules) = (self.model, &self.rules);
        let mut moves = Moves::default();
        let Some(call) = from.with_numbers(model, call) else { return Ok(moves) };
        let call = self.with_some_picks(call);
        let (state, operation) = (&from.with_all_stale_handles(model), &model[call.operation]);
        let steps = if operation.picks.is_empty() {
            let step = interpret::step(model, state, &call, Decomposition::None)?;
            vec![(call, step)]
        } else {
            let found =
                self.picking.steps(std::slice::from_ref(state), &call, seen, &mut self.inputs());
            moves.doubt = (!found.is_complete).then_some(HIDDEN_PICK);
            found.steps
        };
        for (call, step) in steps {
            moves.work += step.work;
            if step.response == Response::Unassumed {
                moves.doubt = Some(UNASSUMED);
                continue;
            }
            let agrees =
                |seen: &Response| agree(model, rules, call.operation, &step.response, seen);
            let handles = match seen {
                _ if model.handles.is_empty() => seen.is_none_or(agrees).then(Vec::new),
                None => Some(from.0.handles.clone()),
                Some(seen) => {
                    let readings = [false, true]
                        .map(|fills_in| self.numbered(from, (&call, &step), seen, fills_in));
                    let fitting = readings.into_iter().find(|(seen, _)| agrees(seen));
                    if fitting.is_none()
                        && from.0.handles.iter().flatten().filter(|each| **each == UNSEEN).count()
                            > 1
                    {
                        moves.doubt = Some(HIDDEN_HANDLE);
                    }
                    fitting.map(|(_, handles)| handles)
                }
            };
            let Some(mut handles) = handles else { continue };
            for (known, class) in handles.iter_mut().zip(&model.handles) {
                known.resize(class.count(model, &step.state), UNSEEN);
            }
            let is_same = handles == from.0.handles && step.state.is_identical(state);
            let target = if is_same { from.clone() } else { Situation::new(step.state, handles) };
            if self.life.is_some() {
                moves.responses.push(step.response);
                moves.targets.push(target);
            } else if !moves.targets.contains(&target) {
                moves.targets.push(target);
            }
        }
        // Whatever else the system may have picked, such a call leads nowhere else.
        if moves.doubt == Some(HIDDEN_PICK)
            && !moves.targets.is_empty()
            && only_answers(operation)
            && model.handles.is_empty()
        {
            moves.doubt = None;
        }
        Ok(moves)
    }

    /// The answer with the numbers that its handles would have in this step, and the handles after it. A new handle
    /// is that of a new object, or with `fills_in` that of one from a lost answer.
    fn numbered(
        &self,
        from: &Situation,
        (call, step): (&Call, &Step),
        seen: &Response,
        fills_in: bool,
    ) -> (Response, Vec<Vec<usize>>) {
        let model = self.model;
        let (mut seen, mut handles) = (seen.clone(), from.0.handles.clone());
        let gone = released(model, &step.state, Some((call, &step.response)));
        let mut number = |class: usize, handle: usize| {
            let gone = gone.get(&model[model.handles[class].class].name);
            let known = &mut handles[class];
            let live = |wanted| {
                (1..=known.len()).rfind(|number| {
                    known[number - 1] == wanted && gone.is_none_or(|gone| !gone.contains(number))
                })
            };
            let number =
                live(handle).or(live(UNSEEN).filter(|_| fills_in)).unwrap_or(known.len() + 1);
            known.resize(known.len().max(number), UNSEEN);
            known[number - 1] = handle;
            number
        };
        if let Response::Accepted(output) = &mut seen {
            let sent = output.messages.iter_mut().flat_map(|sent| {
                sent.arguments
                    .iter_mut()
                    .zip(model[sent.message].parameters.iter().map(|each| &each.domain))
            });
            for (value, domain) in
                sent.chain(output.result.iter_mut().zip(&model[call.operation].result))
            {
                *value = model.with_other_handles(value, domain, &mut number);
            }
        }
        (seen, handles)
    }
}
