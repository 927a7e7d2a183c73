//! Symbolic execution with state merging: runs the model on terms, forks on decisions, and merges everything else.
//!
//! It mirrors `interpret` construct by construct. Collection inputs and recursion are unrolled only
//! so far. Each value therefore comes with a *doubt*: a condition, false within the bounds, under
//! which the value may be wrong. A branch counts as infeasible only if it is so despite its doubt.

mod bits;
mod expression;
mod guarded_states;
mod input;
mod iterate;
mod lint;
mod list;
mod post;
mod primitive;
mod probing;
mod reachability;
mod rewrite;
mod sampled;
mod value;

use crate::term::{Sort, Term, Terms};
use lint::Accesses;
use mbtgen_core::limits;
use mbtgen_core::model::{
    AttributeId, ClassId, Connective, DecisionPath, Decomposition, Expr, ExprKind, Footprint, Gate,
    Ground, MessageId, MessageOrder, Model, Object, ObjectId, OperationId, Pick, Post, Slot, State,
    Value,
};
use mbtgen_core::options::Bounds;

pub use guarded_states::Meeting;
pub use input::{Input, Leaf, Role};
pub use lint::Lint;
pub use probing::{Merged, Note, Probing};
pub use sampled::{Sampler, Sources};
pub use value::{Algebra, Shape, Symbolic};

/// More than this in one step is past what the solver could use.
const NEW_TERMS: usize = 500_000;
/// A step may do so much work on terms for each that it may make.
const WORK_PER_NEW_TERM: u64 = 300;

/// Evaluating on terms takes so many times as long as on values.
const WORK_PER_EVALUATION: usize = 3;

/// Follows one path, and keeps the others for later.
pub trait Chooser {
    /// Picks one of some conditions that exclude each other, and assumes it. Each has its doubt.
    fn choose(&mut self, options: &[(Term, Term)]) -> Stopped<usize>;
    fn reach(&mut self, condition: Term) -> Reach;
    /// Keeps the inputs of tests from meeting a condition that lies past the bound on depth.
    fn exclude(&mut self, condition: Term);
    /// A new variable, if values that are in doubt are to become unknowns.
    fn unknown(&mut self, _: Sort) -> Option<Term> {
        None
    }
    /// The constant that a condition is known to be, if any. That keeps later terms small.
    fn settle(&mut self, condition: Term) -> Term {
        condition
    }
    /// It may end a path that has come, by another order of moves, to where an earlier one was.
    fn meet(&mut self, _: Meeting) -> Stopped<()> {
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Never,
    OnlyPastBounds,
    Maybe,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// No input is known that goes on from here.
    DeadEnd,
    /// Every input that gets here shows a fault of the spec.
    Fault,
    TooLarge,
    /// The `elapse` fires more timers than the bound allows.
    PastTimers,
}

pub type Stopped<T> = Result<T, Stop>;

#[derive(Clone)]
pub struct World {
    pub objects: State<Symbolic, Term>,
    /// The classes that may have more objects than these.
    pub open_classes: Vec<ClassId>,
    /// Those of them whose objects are a sample, each with the number of its hidden ones.
    pub sampled_classes: Vec<(ClassId, Term, Sources)>,
    /// By attribute, and under `None` for which objects exist.
    doubts: Vec<(Option<AttributeId>, Term)>,
}

/// A value, and where it may be wrong.
pub type Doubted = (Symbolic, Term);

/// The condition under which a cell is read, and the cell. Without one, it is which objects exist.
pub type Read = (Term, Option<(ObjectId, AttributeId)>);

#[derive(Clone)]
pub struct Call {
    pub operation: OperationId,
    pub sender: Option<Symbolic>,
    pub arguments: Vec<Doubted>,
}

pub struct Output {
    pub messages: Vec<Sent>,
    pub order: MessageOrder,
    pub result: Symbolic,
    /// Where this holds, anything about it may be wrong. It takes in the narrower doubts.
    pub doubt: Term,
    pub result_doubt: Term,
    /// Where this holds, other messages may be sent, or another result be set.
    pub form_doubt: Term,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Sent {
    pub guard: Term,
    pub message: MessageId,
    pub receiver: Option<Symbolic>,
    pub arguments: Vec<Symbolic>,
    /// Of each argument, and then of the receiver if there is one.
    pub doubts: Vec<Term>,
}

/// Runs one step, or one expression, along the path that its chooser picks.
pub struct Executor<'a> {
    pub world: World,
    pub decision_path: DecisionPath,
    /// Each holds for the inputs that show some fault of the spec.
    pub faults: Vec<Term>,
    pub lints: Vec<(Term, Lint)>,
    /// After a step that is refused: its messages are the reasons that the model allows.
    pub refusal: Output,
    pub probing: Probing<'a>,
    pub checks_invariants: bool,
    /// An `elapse` stops after its first round. Proofs take each round for a step of its own.
    pub takes_one_round: bool,
    /// No loop runs in guarded states. That suits a chooser that rules none out.
    pub merges_rounds: bool,
    /// Only with this are samples treated as such.
    pub sampler: Option<Sampler>,
    /// If they are wanted: the cells that it reads, each under a condition. `None` stands for which objects exist.
    pub reads: Option<Vec<Read>>,
    is_in_a_sample: bool,
    /// The next `select` is that of `excluding`, on a collection without repeats.
    removes_one: bool,
    /// Nothing depends on the order of the elements in the value of the next expression.
    is_order_moot: bool,
    doubts_cast: usize,
    model: &'a Model,
    terms: &'a Terms,
    algebra: Algebra<'a>,
    chooser: &'a mut dyn Chooser,
    bounds: Bounds,
    before: &'a World,
    /// Inside a microstep, this stands for `before`.
    microstep_start: Option<World>,
    /// Counts the decisions that depended on inputs.
    forks: usize,
    reads_before: bool,
    /// Holds for the inputs on which the interpreter gets to the code being run.
    guard: Term,
    /// The world is only meant for the inputs that meet this.
    guarded: Term,
    /// The timers that have fired as moves on this path.
    raced: usize,
    /// The rounds run in guarded states, whether one of them had a choice, and the conditions of this path.
    rounds: usize,
    has_ordered: bool,
    chosen: Vec<Term>,
    doubt: Term,
    /// Counts what was done that is right only under its guard.
    guarded_acts: usize,
    slots: Vec<Doubted>,
    frame: expression::Frame,
    pub work: usize,
    first_term: usize,
    first_term_work: u64,
    pub most_terms: usize,
    sender: Option<Symbolic>,
    aliases: &'a [Expr],
    alias_values: Vec<[Option<expression::AliasValue>; 3]>,
    splitting: Decomposition,
    output: Output,
    written: Footprint,
    accesses: Accesses,
    picks: &'a [Pick],
    /// That of the operation that runs.
    post: Option<&'a Post>,
    /// Where this holds, the interpreter may have taken another branch of the post.
    branch_doubt: Term,
    /// While all paths are merged: no condition so far has surely dropped the picks.
    kept: Option<Term>,
    may_stand_still: Term,
    /// The one round that is running stands for later ones too, before which `before` was another state.
    is_in_any_round: bool,
}

impl World {
    pub fn known(state: &State) -> Self {
        let mut objects = State::default();
        for (_, object) in state.objects() {
            let fields = object.fields.iter().cloned().map(Symbolic::Known).collect();
            objects.add(Object { class: object.class, alive: Term::of(object.alive), fields });
        }
        Self { objects, open_classes: Vec::new(), sampled_classes: Vec::new(), doubts: Vec::new() }
    }

    pub fn doubt_of(&self, part: Option<AttributeId>) -> Term {
        self.doubts.iter().find(|(key, _)| *key == part).map_or(Term::FALSE, |(_, doubt)| *doubt)
    }

    pub fn cast_doubt(&mut self, terms: &Terms, part: Option<AttributeId>, doubt: Term) {
        if doubt != Term::FALSE {
            let all = terms.or(self.doubt_of(part), doubt);
            self.doubts.retain(|(key, _)| *key != part);
            self.doubts.push((part, all));
        }
    }
}

impl Call {
    pub fn known(call: &mbtgen_core::interpret::Call) -> Self {
        let known = |value: &Value| (Symbolic::Known(value.clone()), Term::FALSE);
        Self {
            operation: call.operation,
            sender: call.sender.map(|sender| Symbolic::Known(Value::Object(sender))),
            arguments: call.arguments.iter().map(known).collect(),
        }
    }

    pub fn with_picks(mut self, picks: &[Symbolic]) -> Self {
        self.arguments.extend(picks.iter().map(|pick| (pick.clone(), Term::FALSE)));
        self
    }
}

impl Output {
    pub fn empty() -> Self {
        Self {
            messages: Vec::new(),
            order: MessageOrder::default(),
            result: Symbolic::INVALID,
            doubt: Term::FALSE,
            result_doubt: Term::FALSE,
            form_doubt: Term::FALSE,
        }
    }
}

impl<'a> Executor<'a> {
    pub fn new(
        model: &'a Model,
        terms: &'a Terms,
        bounds: Bounds,
        before: &'a World,
        chooser: &'a mut dyn Chooser,
    ) -> Self {
        Self {
            world: before.clone(),
            decision_path: DecisionPath::new(),
            faults: Vec::new(),
            lints: Vec::new(),
            refusal: Output::empty(),
            probing: Probing::default(),
            checks_invariants: true,
            takes_one_round: false,
            merges_rounds: false,
            sampler: None,
            reads: None,
            is_in_a_sample: false,
            removes_one: false,
            is_order_moot: false,
            doubts_cast: 0,
            model,
            terms,
            algebra: Algebra::new(terms),
            chooser,
            bounds,
            before,
            microstep_start: None,
            forks: 0,
            reads_before: false,
            guard: Term::TRUE,
            guarded: Term::TRUE,
            rounds: 0,
            raced: 0,
            has_ordered: false,
            chosen: Vec::new(),
            doubt: Term::FALSE,
            guarded_acts: 0,
            slots: Vec::new(),
            frame: expression::Frame::default(),
            work: 0,
            first_term: terms.count(),
            first_term_work: terms.work(),
            most_terms: NEW_TERMS,
            sender: None,
            aliases: &[],
            alias_values: Vec::new(),
            splitting: Decomposition::None,
            output: Output::empty(),
            written: Footprint::default(),
            accesses: Accesses::default(),
            picks: &[],
            post: None,
            branch_doubt: Term::FALSE,
            kept: None,
            may_stand_still: Term::FALSE,
            is_in_any_round: false,
        }
    }

    /// There is no output if the step is refused. Only calls that a test may make are followed.
    pub fn step(&mut self, call: &Call, splitting: Decomposition) -> Stopped<Option<Output>> {
        let operation = &self.model[call.operation];
        let has_sender = self.begin(call);
        self.require(has_sender, self.before.doubt_of(None))?;
        for admits in operation.admits.iter().flat_map(conjuncts) {
            let (admitted, doubt) = self.doubted(admits)?;
            self.require(self.algebra.truth(&admitted).holds, doubt)?;
        }
        self.splitting = splitting;
        if !self.passes(operation.assume.as_ref())? {
            return Err(Stop::DeadEnd);
        }
        if !self.passes(operation.pre.as_ref())? {
            self.refusal = self.reasons(&operation.grounds)?;
            return Ok(None);
        }
        self.accesses = Accesses::watching();
        self.run(&operation.post)?;
        self.note_open_result(operation);
        self.close_accesses();
        if operation.result.is_some() {
            self.fault(self.output.result.invalid())?;
        }
        self.check_invariants()?;
        self.meet(&[], [].into_iter())?;
        Ok(Some(std::mem::replace(&mut self.output, Output::empty())))
    }

    /// For the inputs that are refused. Where none of its messages is sent, any reason will do.
    fn reasons(&mut self, grounds: &[Ground]) -> Stopped<Output> {
        let terms = self.terms;
        self.without_decisions(|executor| {
            let (mut is_open, mut allows_any) = (Term::TRUE, Term::FALSE);
            for Ground { is_unmet, reason } in grounds {
                let Some((value, doubt)) =
                    executor.under(is_open, |executor| executor.doubted(is_unmet))?
                else {
                    break;
                };
                let applies = terms.and(is_open, executor.algebra.truth(&value).holds);
                executor.output.doubt = terms.or(executor.output.doubt, doubt);
                match reason {
                    Some(reason) => _ = executor.under(applies, |executor| executor.run(reason))?,
                    None => allows_any = terms.or(allows_any, applies),
                }
                if reason.is_none() || !executor.model.takes_any_reason {
                    is_open = terms.and_not(is_open, applies);
                }
            }
            let mut output = std::mem::replace(&mut executor.output, Output::empty());
            output
                .messages
                .iter_mut()
                .for_each(|sent| sent.guard = terms.and_not(sent.guard, allows_any));
            Ok(output)
        })
    }

    /// Takes the call's inputs, and gives the condition that its sender exists.
    fn begin(&mut self, call: &Call) -> Term {
        let (model, terms) = (self.model, self.terms);
        let operation = &model[call.operation];
        (self.slots, self.sender) = (call.arguments.clone(), call.sender.clone());
        (self.picks, self.post) = (&operation.picks, Some(&operation.post));
        for (pick, value) in
            operation.picks.iter().zip(&call.arguments[operation.parameters.len()..])
        {
            self.bind(pick.slot, value.clone());
        }
        self.aliases = &operation.aliases;
        self.alias_values = vec![Default::default(); operation.aliases.len()];
        let Some(sender) = &call.sender else { return Term::TRUE };
        terms.any(self.algebra.objects(sender).into_iter().filter_map(|(guard, id)| {
            let object = self.before.objects.object(id)?;
            let is_actor = model.is_kind_of(object.class, operation.actor?);
            if is_actor { Some(terms.and(guard, object.alive)) } else { None }
        }))
    }

    /// An expression outside any operation. The arguments fill the first slots of its frame.
    pub fn formula(&mut self, expr: &Expr, arguments: Vec<Doubted>) -> Stopped<Doubted> {
        self.slots = arguments;
        self.doubted(expr)
    }

    pub fn require(&mut self, condition: Term, doubt: Term) -> Stopped<()> {
        if condition == Term::TRUE { Ok(()) } else { self.choose(&[(condition, doubt)]).map(drop) }
    }

    fn choose(&mut self, options: &[(Term, Term)]) -> Stopped<usize> {
        let chosen = self.chooser.choose(options)?;
        let (condition, _) = options[chosen];
        if condition != Term::TRUE {
            self.chosen.push(condition);
        }
        Ok(chosen)
    }

    /// The guard, or `true` if the world is already meant only for the inputs that meet it.
    fn own_guard(&self) -> Term {
        if self.guard == self.guarded { Term::TRUE } else { self.guard }
    }

    fn check_invariants(&mut self) -> Stopped<()> {
        if self.written.is_empty() || !self.checks_invariants {
            return Ok(());
        }
        let after = self.world.clone();
        let mut checker = Executor::new(self.model, self.terms, self.bounds, &after, self.chooser);
        checker.most_terms = self.most_terms;
        let mut due =
            self.model.invariants.iter().filter(|each| each.reads.overlaps(&self.written));
        let outcome = due.try_for_each(|invariant| checker.run(&invariant.check));
        self.faults.append(&mut checker.faults);
        outcome
    }

    fn passes(&mut self, gate: Option<&Gate>) -> Stopped<bool> {
        let Some(gate) = gate else { return Ok(true) };
        let (value, doubt) = self.doubted(&gate.condition)?;
        let truth = self.algebra.truth(&value);
        let outcome = match (truth.holds, truth.fails, doubt) {
            (Term::TRUE, _, Term::FALSE) => 0,
            (_, Term::TRUE, Term::FALSE) => 1,
            _ => self.chooser.choose(&[
                (truth.holds, doubt),
                (truth.fails, doubt),
                (self.algebra.undefined(&value), Term::FALSE),
            ])?,
        };
        if outcome == 2 { Err(Stop::Fault) } else { Ok(outcome == 0) }
    }

    fn fault(&mut self, condition: Term) -> Stopped<()> {
        match self.terms.and(self.terms.and(self.guard, condition), self.kept.unwrap_or(Term::TRUE))
        {
            Term::TRUE => return Err(Stop::Fault),
            Term::FALSE => {}
            fault => {
                self.guarded_acts += 1;
                self.faults.push(fault);
            }
        }
        Ok(())
    }

    /// Runs `work` for the inputs that meet the condition, unless there plainly are none.
    fn under<T>(
        &mut self,
        condition: Term,
        work: impl FnOnce(&mut Self) -> Stopped<T>,
    ) -> Stopped<Option<T>> {
        let outer = self.guard;
        let inner = self.terms.and(self.guard, condition);
        if inner == Term::FALSE {
            self.guarded_acts += usize::from(condition != Term::FALSE);
            return Ok(None);
        }
        self.guard = inner;
        let outcome = work(self);
        self.guard = outer;
        outcome.map(Some)
    }

    /// Whether code under this condition has to be run.
    fn may_reach(&mut self, condition: Term) -> bool {
        self.guarded_acts += 1;
        let reach = self.chooser.reach(self.terms.and(self.guard, condition));
        if reach == Reach::OnlyPastBounds {
            self.add_doubt(condition);
        }
        reach == Reach::Maybe
    }

    /// Gives up on the inputs that meet the condition, which lie past the bound on depth.
    fn cut(&mut self, condition: Term) {
        self.add_doubt(condition);
        self.chooser.exclude(self.terms.and(self.guard, condition));
    }

    fn add_doubt(&mut self, doubt: Term) {
        if doubt != Term::FALSE {
            self.guarded_acts += 1;
            self.doubts_cast += 1;
            self.widen_step_doubt(doubt);
            self.doubt = self.terms.or(self.doubt, self.terms.and(self.guard, doubt));
        }
    }

    fn take_doubt(&mut self) {
        let doubt = std::mem::replace(&mut self.algebra.doubt, Term::FALSE);
        self.add_doubt(doubt);
    }

    /// Evaluates, and keeps the doubt about this value apart from all other.
    fn doubted(&mut self, expr: &Expr) -> Stopped<Doubted> {
        let outer = std::mem::replace(&mut self.doubt, Term::FALSE);
        let value = self.evaluate(expr)?;
        let doubt = std::mem::replace(&mut self.doubt, outer);
        if doubt != Term::FALSE && !self.probing.is_probing {
            self.doubt_controlled_probes(expr, doubt);
        }
        Ok((value, doubt))
    }

    fn bind(&mut self, slot: Slot, value: Doubted) {
        let index = self.frame.base + slot.0;
        if index >= self.slots.len() {
            self.slots.resize(index + 1, (Symbolic::INVALID, Term::FALSE));
        }
        self.slots[index] = value;
    }

    fn charge(&mut self, work: usize) -> Stopped<()> {
        self.work += work;
        self.terms.charge(WORK_PER_EVALUATION * work);
        let is_too_large = self.work > limits::STEP_WORK
            || self.terms.count() - self.first_term > self.most_terms
            || self.terms.work() - self.first_term_work
                > WORK_PER_NEW_TERM * self.most_terms as u64;
        if is_too_large { Err(Stop::TooLarge) } else { Ok(()) }
    }

    fn without_decisions<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.splitting, Decomposition::None);
        let outcome = work(self);
        self.splitting = outer;
        outcome
    }
}

/// Taken one by one, a bound on the size of an argument holds though its elements are in doubt.
fn conjuncts(condition: &Expr) -> Vec<&Expr> {
    match &condition.kind {
        ExprKind::Logic(Connective::And, both) => both.iter().flat_map(conjuncts).collect(),
        _ => vec![condition],
    }
}
