//! Runs the model on concrete values. This is the reference: the symbolic executor must agree.

mod condition;
mod expression;
mod interleavings;
mod invariants;
mod library;
mod lookup;
mod post;
pub mod primitive;
mod probing;
mod rounded;

use std::sync::Arc;

use crate::diagnostic::{Diagnostic, grouped};
use crate::limits;
use crate::model::hypothesis::Oracle;
use crate::model::{
    DecisionPath, Decomposition, Domain, Expr, FaultSite, Footprint, Gate, Ground, MessageId,
    MessageOrder, Milestone, Model, ObjectId, OperationId, Post, Slot, State, Value,
};
use crate::source::Span;
use interleavings::Branching;
pub use interleavings::{Interleavings, interleavings};
use probing::Mode;
pub use probing::{Cell, Demand, Probing, mutant_step, probed_step, watched_step};
pub use rounded::{Direction, rounded_step};

/// Making and dropping so many slots takes about as long as one evaluation.
const SLOTS_PER_WORK: usize = 4;

/// An operation with its inputs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    pub operation: OperationId,
    pub sender: Option<ObjectId>,
    /// The values of the picks follow those of the parameters.
    pub arguments: Vec<Value>,
}

#[derive(Clone)]
pub struct Step {
    pub response: Response,
    pub decision_path: DecisionPath,
    pub state: State,
    pub work: usize,
    /// The call is accepted, but a condition rules its picks out. The response is `Unassumed`.
    pub is_dropped: bool,
    /// The last condition on the picks that it came to.
    pub last_filter: Option<Span>,
    /// Only an `elapse` has any: one for each timer that it fires, and a last.
    pub rounds: Vec<Round>,
    /// Only an observed step has any.
    pub milestones: Vec<Milestone>,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Round {
    /// The time that passes before anything else happens in it.
    pub passed: dashu_int::IBig,
    /// How many messages the step has sent by its end.
    pub sent: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Response {
    /// The caller broke an `assume` or a parameter's type, or waits past a limit, so the model says nothing.
    Unassumed,
    /// With the reasons that the model allows, or the one that a system gave. Without any, the model allows all.
    Refused(Vec<Sent>),
    Accepted(Output),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Output {
    pub messages: Vec<Sent>,
    pub order: MessageOrder,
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
    pub is_past_a_limit: bool,
}

pub type Faulty<T> = Result<T, Box<Fault>>;

pub fn step(model: &Model, state: &State, call: &Call, splitting: Decomposition) -> Faulty<Step> {
    Machine::new(model, state, &call.arguments).step(call, splitting)
}

/// Records every decision, and what the statecharts' machines do.
pub fn observed_step(model: &Model, state: &State, call: &Call) -> Faulty<Step> {
    let mut machine = Machine::new(model, state, &call.arguments);
    machine.milestones = Some(Vec::new());
    machine.step(call, Decomposition::Conditions)
}

/// The arguments fill the first slots of the expression's frame.
pub fn evaluate(model: &Model, state: &State, expr: &Expr, arguments: &[Value]) -> Faulty<Value> {
    Machine::new(model, state, arguments).evaluate(expr)
}

/// For a caller with many expressions on one frame, which it gets back as it was.
pub fn evaluate_on(
    model: &Model,
    state: &State,
    expr: &Expr,
    frame: &mut Vec<Value>,
) -> Faulty<Value> {
    let length = frame.len();
    let mut machine = Machine::on(model, state, std::mem::take(frame));
    let value = machine.evaluate(expr);
    *frame = std::mem::take(&mut machine.slots);
    frame.truncate(length);
    value
}

/// Runs a post outside any operation. The state is kept if there is a fault.
pub fn execute(model: &Model, state: &mut State, post: &Post) -> Faulty<Vec<Milestone>> {
    let mut machine = Machine::new(model, state, &[]);
    machine.milestones = Some(Vec::new());
    machine.run(post)?;
    let milestones = machine.milestones.take().unwrap_or_default();
    *state = machine.state;
    Ok(milestones)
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

impl Call {
    pub fn picks(&self, model: &Model) -> &[Value] {
        &self.arguments[model[self.operation].parameters.len()..]
    }

    /// What a test sends.
    pub fn without_picks(&self, model: &Model) -> Self {
        Self {
            arguments: self.arguments[..model[self.operation].parameters.len()].to_vec(),
            ..*self
        }
    }
}

impl Response {
    pub fn is_refusal(&self) -> bool {
        matches!(self, Self::Refused(_))
    }
}

impl Output {
    /// As the oracle's hypotheses let it be seen.
    pub fn observable(&self, rules: &Oracle) -> Self {
        let is_seen = |sent: &&Sent| !rules.ignored.contains(&sent.message);
        let place = |end: usize| self.messages[..end].iter().filter(is_seen).count();
        let order = rules.order(self.order.moved(place), place(self.messages.len()));
        let messages = self.messages.iter().filter(is_seen).cloned().collect();
        Self { messages, order, result: self.result.clone(), source: self.source }
    }
}

impl Fault {
    pub fn at(site: Arc<FaultSite>) -> Self {
        Self { site, culprit: None, is_past_a_limit: false }
    }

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
    Stack,
    Work,
    Size,
    Nesting,
    Integer,
}

impl Excess {
    pub fn site(self, span: Span) -> Arc<FaultSite> {
        let message = match self {
            Self::Recursion => format!(
                "this recursion goes past the limit of {} calls",
                grouped(limits::RECURSION)
            ),
            Self::Stack => "these calls go deeper than the memory allows".to_owned(),
            Self::Work => {
                format!("this takes more than {} evaluations", grouped(limits::STEP_WORK))
            }
            Self::Size => format!(
                "this grows past the limit of {} elements",
                grouped(limits::COLLECTION_SIZE)
            ),
            Self::Nesting => format!(
                "the parts of this hold more than {} values",
                grouped(limits::NESTED_VALUES)
            ),
            Self::Integer => format!(
                "this number grows past the limit of {} bits",
                grouped(limits::INTEGER_BITS)
            ),
        };
        let help = match self {
            Self::Recursion => "give the def a case that ends it, or bound its arguments",
            Self::Stack => {
                "shorten the def's expression or its recursion, or raise any cap on memory"
            }
            Self::Work => {
                "look for a recursion that branches, or for nested iterators over large collections"
            }
            Self::Size | Self::Nesting => "model less data: a few elements show the same behaviour",
            Self::Integer => "bound the inputs that it comes from",
        };
        FaultSite::new(span, message, help)
    }

    fn at(self, span: Span) -> Box<Fault> {
        Fault { site: self.site(span), culprit: None, is_past_a_limit: true }.into()
    }
}

struct Machine<'m, 'w> {
    mode: Mode<'m, 'w>,
    model: &'m Model,
    before: &'m State,
    /// Inside a microstep, this stands for `before`.
    microstep_start: Option<State>,
    state: State,
    reads_before: bool,
    /// The frames of the calls under way. The innermost starts at `base`.
    slots: Vec<Value>,
    base: usize,
    depth: usize,
    work: usize,
    /// The value of the last condition that was neither true nor false.
    undefined: Value,
    sender: Option<ObjectId>,
    aliases: &'m [Expr],
    /// Each alias is kept apart for probes, for uses that record no decisions and for those that do.
    alias_values: Vec<[Option<Value>; 3]>,
    /// `None` inside iterator bodies and recursive defs.
    splitting: Decomposition,
    decision_path: DecisionPath,
    output: Output,
    written: Footprint,
    has_picks: bool,
    is_dropped: bool,
    last_filter: Option<Span>,
    rounds: Vec<Round>,
    /// The timers that have fired as moves. However many race, they share a round.
    raced: usize,
    waits_too_long: bool,
    /// They are kept only outside operations, and in observed steps.
    milestones: Option<Vec<Milestone>>,
    /// It has this while it tries every order of a network's moves.
    branching: Option<Box<Branching<'m>>>,
}

impl<'m> Machine<'m, '_> {
    fn new(model: &'m Model, state: &'m State, arguments: &[Value]) -> Self {
        let mut slots = Vec::with_capacity(arguments.len() + 24);
        slots.extend_from_slice(arguments);
        Self::on(model, state, slots)
    }

    #[inline]
    fn on(model: &'m Model, state: &'m State, slots: Vec<Value>) -> Self {
        Self {
            mode: Mode::Plain,
            model,
            before: state,
            state: state.clone(),
            reads_before: false,
            slots,
            base: 0,
            depth: 0,
            work: 0,
            undefined: Value::Null,
            sender: None,
            aliases: &[],
            alias_values: Vec::new(),
            splitting: Decomposition::None,
            decision_path: DecisionPath::new(),
            output: Output::default(),
            written: Footprint::default(),
            has_picks: false,
            is_dropped: false,
            last_filter: None,
            rounds: Vec::new(),
            raced: 0,
            waits_too_long: false,
            microstep_start: None,
            milestones: None,
            branching: None,
        }
    }

    fn step(&mut self, call: &Call, splitting: Decomposition) -> Faulty<Step> {
        let model = self.model;
        let operation = &self.model[call.operation];
        let is_mutant = matches!(self.mode, Mode::Mutant(_) | Mode::Rounded(_));
        self.sender = call.sender;
        self.aliases = &operation.aliases;
        self.alias_values = vec![Default::default(); operation.aliases.len()];
        self.has_picks = !operation.picks.is_empty();
        for (pick, value) in operation.picks.iter().zip(call.picks(model)) {
            self.bind(pick.slot, value.clone());
        }
        let mut admitted =
            is_mutant || call.sender.is_none_or(|sender| self.state.is_alive(sender));
        let mode = std::mem::take(&mut self.mode);
        if !is_mutant {
            for admits in &operation.admits {
                admitted = admitted && self.holds(admits)?;
            }
        }
        self.mode = mode;
        self.splitting = splitting;
        let assume = if is_mutant { None } else { operation.assume.as_ref() };
        let response = if !admitted || !self.passes(assume)? {
            Response::Unassumed
        } else if !self.passes(operation.pre.as_ref())? {
            Response::Refused(self.reasons(&operation.grounds)?)
        } else if !self.has_outcome(&operation.post)? {
            Response::Unassumed
        } else {
            if operation.result.is_some() && self.output.result.is_none() {
                let help = "set `result` in the operation's own post";
                let site = FaultSite::new(operation.span, "this can end without a result", help);
                return Err(Fault::at(site).into());
            }
            if !is_mutant {
                self.check_invariants()?;
            }
            Response::Accepted(std::mem::take(&mut self.output))
        };
        Ok(Step {
            response,
            decision_path: std::mem::take(&mut self.decision_path),
            state: self.state.clone(),
            work: self.work,
            is_dropped: self.is_dropped,
            last_filter: self.last_filter,
            rounds: std::mem::take(&mut self.rounds),
            milestones: self.milestones.take().unwrap_or_default(),
        })
    }

    fn reasons(&mut self, grounds: &[Ground]) -> Faulty<Vec<Sent>> {
        // The `pre` has taken these decisions already.
        self.splitting = Decomposition::None;
        for Ground { is_unmet, reason } in grounds {
            if self.holds(is_unmet)? {
                let Some(reason) = reason else { return Ok(Vec::new()) };
                self.run(reason)?;
                if !self.model.takes_any_reason {
                    break;
                }
            }
        }
        Ok(std::mem::take(&mut self.output.messages))
    }

    fn has_outcome(&mut self, post: &Post) -> Faulty<bool> {
        self.run(post)?;
        Ok(!self.is_dropped && !self.waits_too_long)
    }

    fn passes(&mut self, gate: Option<&Gate>) -> Faulty<bool> {
        let Some(gate) = gate else { return Ok(true) };
        match self.truth(&gate.condition)? {
            Some(holds) => Ok(holds),
            None => Err(self.fault(&gate.undefined, Some(self.undefined.clone()))),
        }
    }

    fn fault(&self, site: &Arc<FaultSite>, culprit: Option<Value>) -> Box<Fault> {
        let show = |value| self.model.show_in(value, &Domain::Unknown, &self.state);
        let culprit = culprit.as_ref().map(|value| (value.clone(), show(value)));
        Fault { site: site.clone(), culprit, is_past_a_limit: false }.into()
    }

    fn bind(&mut self, slot: Slot, value: Value) {
        let index = self.base + slot.0;
        if index < self.slots.len() {
            self.slots[index] = value;
        } else {
            self.work += (index - self.slots.len()) / SLOTS_PER_WORK;
            self.slots.resize_with(index, || Value::Null);
            self.slots.push(value);
        }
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
