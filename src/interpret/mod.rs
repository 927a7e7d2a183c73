//! Runs the model on concrete values. This is the reference: the symbolic executor must agree.

mod expression;
mod post;
pub mod primitive;

use std::ops::Range;
use std::sync::Arc;

use crate::diagnostic::{Diagnostic, grouped};
use crate::limits;
use crate::model::{
    Decomposition, Domain, Expr, FaultSite, Footprint, Gate, MessageId, Model, ObjectId,
    OperationId, Post, Slot, State, Trace, Value,
};
use crate::source::Span;

/// An operation with its inputs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    pub operation: OperationId,
    pub sender: Option<ObjectId>,
    pub arguments: Vec<Value>,
}

pub struct Step {
    pub response: Response,
    pub trace: Trace,
    pub state: State,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Response {
    /// The caller broke an `assume` or a parameter's type, so the model says nothing.
    Unassumed,
    Refused,
    Accepted(Output),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Output {
    pub messages: Vec<Sent>,
    /// The runs of messages within which any order is right.
    pub any_order: Vec<Range<usize>>,
    pub result: Option<Value>,
    /// The part of the post that best accounts for this output.
    pub source: Option<Span>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Sent {
    pub message: MessageId,
    pub receiver: Option<ObjectId>,
    pub arguments: Vec<Value>,
}

/// A fault of the spec.
#[derive(Debug)]
pub struct Fault {
    pub site: Arc<FaultSite>,
    /// The value at fault, and how it reads in the state where it arose.
    pub culprit: Option<(Value, String)>,
}

pub type Faulty<T> = Result<T, Box<Fault>>;

pub fn step(model: &Model, state: &State, call: &Call, splitting: Decomposition) -> Faulty<Step> {
    let operation = &model[call.operation];
    let mut machine = Machine::new(model, state, &call.arguments);
    machine.sender = call.sender;
    machine.aliases = &operation.aliases;
    machine.alias_values = vec![[None, None]; operation.aliases.len()];
    let mut admitted = call.sender.is_none_or(|sender| state.is_alive(sender));
    for admits in &operation.admits {
        admitted = admitted && machine.evaluate(admits)?.is_true();
    }
    machine.splitting = splitting;
    let response = if !admitted || !machine.passes(operation.assume.as_ref())? {
        Response::Unassumed
    } else if !machine.passes(operation.pre.as_ref())? {
        Response::Refused
    } else {
        machine.run(&operation.post)?;
        if let (Some(site), None) = (&operation.open_result, &machine.output.result) {
            return Err(Fault { site: site.clone(), culprit: None }.into());
        }
        let due = model.invariants.iter().filter(|each| each.reads.overlaps(&machine.written));
        check(model, &machine.state, due.map(|invariant| &invariant.check))?;
        Response::Accepted(machine.output)
    };
    Ok(Step { response, trace: machine.trace, state: machine.state })
}

/// The arguments fill the first slots of the expression's frame.
pub fn evaluate(model: &Model, state: &State, expr: &Expr, arguments: &[Value]) -> Faulty<Value> {
    Machine::new(model, state, arguments).evaluate(expr)
}

/// Runs a post outside any operation. The state is kept if there is a fault.
pub fn execute(model: &Model, state: &mut State, post: &Post) -> Faulty<()> {
    let mut machine = Machine::new(model, state, &[]);
    machine.run(post)?;
    *state = machine.state;
    Ok(())
}

/// Runs posts that only require.
pub fn check<'m>(
    model: &'m Model,
    state: &'m State,
    checks: impl IntoIterator<Item = &'m Post>,
) -> Faulty<()> {
    let mut checks = checks.into_iter().peekable();
    if checks.peek().is_none() {
        return Ok(());
    }
    let mut machine = Machine::new(model, state, &[]);
    checks.try_for_each(|check| machine.run(check))
}

impl Fault {
    pub fn diagnostic(&self) -> Diagnostic {
        let error = Diagnostic::error(self.site.span, &self.site.message).help(&self.site.help);
        match &self.culprit {
            Some((Value::Invalid(cause), _)) => match cause.0 {
                Some((span, why)) => error.related(span, why.explanation()),
                None => error,
            },
            Some((_, shown)) => error.note(format!("the value at fault is {shown}")),
            None => error,
        }
    }
}

/// A limit that an evaluation went past.
#[derive(Clone, Copy, Debug)]
pub enum Excess {
    Recursion,
    Work,
    Size,
    Integer,
}

impl Excess {
    pub fn site(self, span: Span) -> Arc<FaultSite> {
        let (message, help) = match self {
            Self::Recursion => (
                format!(
                    "this recursion goes past the limit of {} calls",
                    grouped(limits::RECURSION)
                ),
                "give the def a case that ends it, or bound its arguments",
            ),
            Self::Work => (
                format!("this takes more than {} evaluations", grouped(limits::STEP_WORK)),
                "look for a recursion that branches, or for nested iterators over large collections",
            ),
            Self::Size => (
                format!(
                    "this grows past the limit of {} elements",
                    grouped(limits::COLLECTION_SIZE)
                ),
                "model less data: a few elements show the same behaviour",
            ),
            Self::Integer => (
                format!(
                    "this number grows past the limit of {} bits",
                    grouped(limits::INTEGER_BITS)
                ),
                "bound the inputs that it comes from",
            ),
        };
        FaultSite::new(span, message, help)
    }

    fn at(self, span: Span) -> Box<Fault> {
        Fault { site: self.site(span), culprit: None }.into()
    }
}

struct Machine<'m> {
    model: &'m Model,
    before: &'m State,
    state: State,
    reads_before: bool,
    /// The frames of the calls under way. The innermost starts at `base`.
    slots: Vec<Value>,
    base: usize,
    depth: usize,
    work: usize,
    sender: Option<ObjectId>,
    aliases: &'m [Expr],
    /// Each alias is kept apart for uses that record decisions and uses that do not.
    alias_values: Vec<[Option<Value>; 2]>,
    /// `None` inside iterator bodies and recursive defs.
    splitting: Decomposition,
    trace: Trace,
    output: Output,
    written: Footprint,
}

impl<'m> Machine<'m> {
    fn new(model: &'m Model, state: &'m State, arguments: &[Value]) -> Self {
        Self {
            model,
            before: state,
            state: state.clone(),
            reads_before: false,
            slots: arguments.to_vec(),
            base: 0,
            depth: 0,
            work: 0,
            sender: None,
            aliases: &[],
            alias_values: Vec::new(),
            splitting: Decomposition::None,
            trace: Trace::new(),
            output: Output::default(),
            written: Footprint::default(),
        }
    }

    fn passes(&mut self, gate: Option<&Gate>) -> Faulty<bool> {
        let Some(gate) = gate else { return Ok(true) };
        match self.evaluate(&gate.condition)? {
            Value::Boolean(holds) => Ok(holds),
            undefined => Err(self.fault(&gate.undefined, Some(undefined))),
        }
    }

    fn fault(&self, site: &Arc<FaultSite>, culprit: Option<Value>) -> Box<Fault> {
        let show = |value| self.model.show_in(value, &Domain::Unknown, &self.state);
        let culprit = culprit.as_ref().map(|value| (value.clone(), show(value)));
        Fault { site: site.clone(), culprit }.into()
    }

    fn bind(&mut self, slot: Slot, value: Value) {
        let index = self.base + slot.0;
        if index >= self.slots.len() {
            self.slots.resize(index + 1, Value::Null);
        }
        self.slots[index] = value;
    }

    fn charge(&mut self, work: usize, span: Span) -> Faulty<()> {
        self.work += work;
        if self.work > limits::STEP_WORK { Err(Excess::Work.at(span)) } else { Ok(()) }
    }

    fn without_decisions<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.splitting, Decomposition::None);
        let outcome = work(self);
        self.splitting = outer;
        outcome
    }
}
