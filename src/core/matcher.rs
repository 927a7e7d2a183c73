//! Follows a block's pattern along calls whose arguments are known.

use std::borrow::Cow;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::alternatives::{Counts, early_variables, first_letters, offset};

use crate::interpret::{self, Call, Output, Response};
use crate::limits;
use crate::model::hypothesis::{
    Argument, Block, Event, Expected, Formula, GoalKind, Letter, Messages, Observation, Observe,
    Oracle, Pattern, Regularity, VariableId,
};
use crate::model::{Domain, Model, OperationId, State, Value};
use crate::options::Options;
use crate::source::Span;

pub type Bindings = Vec<(VariableId, Value)>;

#[derive(Clone)]
pub struct Matcher<'a> {
    model: &'a Model,
    block: Cow<'a, Block>,
    pub scope: Scope,
    /// Any sequence of the operations that occur will do.
    pub is_free: bool,
    refuses_anywhere: bool,
    pub most_steps: usize,
    /// Of those, so many may stand outside a loop.
    pub most_plain_steps: usize,
    most_timers: usize,
    /// A step that is a fault of the spec leads nowhere, and does not stop the search.
    pub ignores_faults: bool,
}

/// What of the model a block is about.
#[derive(Clone)]
pub struct Scope {
    pub kinds: Vec<GoalKind>,
    /// By operation: whether the pattern has it, and whether a test may have it refused.
    pub occurs: Vec<bool>,
    pub may_be_refused: Vec<bool>,
    /// Each with the types of its variables.
    pub guards: Vec<(Formula, Vec<Domain>)>,
    /// Of one kind, where those grow with the square of the spec.
    pub most_goals: usize,
    pub span: Span,
}

impl Scope {
    /// Conditions are no good without the decisions that they make up.
    pub fn asks(&self, kind: GoalKind) -> bool {
        self.kinds.contains(&kind)
            || kind == GoalKind::Decisions && self.kinds.contains(&GoalKind::Conditions)
    }
}

#[derive(Clone)]
pub struct Position {
    /// There are none in a free pattern.
    pub choices: Arc<[Choice]>,
    counts: Counts,
    pattern_may_end: bool,
    pub may_end: bool,
}

/// An event that may come next.
pub struct Choice {
    pub event: Arc<Event>,
    pub rest: Arc<Pattern>,
    bindings: Bindings,
    /// It stands under a `not`, so a test ends where the model answers otherwise than written.
    is_negated: bool,
}

/// One way in which the calls so far are the start of the pattern.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Thread {
    rest: Arc<Pattern>,
    bindings: Bindings,
    is_negated: bool,
}

impl<'a> Matcher<'a> {
    /// The sequences of the block's pattern, with the goals of its `cover`.
    pub fn new(model: &'a Model, block: &'a Block, options: Options) -> Self {
        Self::of(model, Cow::Borrowed(block), options)
    }

    /// Any sequence of calls, accepted or refused.
    pub fn any_sequence(model: &'a Model, kinds: &[GoalKind], options: Options) -> Self {
        let block = Block { cover: kinds.to_vec(), ..Block::default_for(model, Span::default()) };
        Self::of(model, Cow::Owned(block), options)
    }

    /// The sequences that start the block's pattern, of any length.
    pub fn without_regularity(model: &'a Model, block: &Block, options: Options) -> Self {
        let block = Block { regularity: Regularity::default(), ..block.clone() };
        Self::of(model, Cow::Owned(block), options)
    }

    /// Like `any_sequence`, of only these operations.
    pub fn any_sequence_of(
        model: &'a Model,
        operations: &[OperationId],
        kinds: &[GoalKind],
        options: Options,
    ) -> Self {
        let block = Block {
            pattern: Pattern::repeat(Block::any(operations.iter().copied(), model), 0, None),
            cover: kinds.to_vec(),
            ..Block::default_for(model, Span::default())
        };
        Self::of(model, Cow::Owned(block), options)
    }

    fn of(model: &'a Model, block: Cow<'a, Block>, options: Options) -> Self {
        let is_tour = block.cover.iter().all(|kind| kind.is_about_states());
        let max_length = if is_tour { options.max_tour } else { options.max_length };
        let refuses_anywhere = block.select_invalid;
        let (mut occurs, mut may_be_refused) =
            (vec![false; model.operations.len()], vec![refuses_anywhere; model.operations.len()]);
        let mut guards = IndexSet::new();
        block.pattern.each_letter(&mut |letter| match letter {
            Letter::Event(event) => {
                occurs[event.operation.0] = true;
                may_be_refused[event.operation.0] |=
                    matches!(event.observation, Observation::Refused(_));
            }
            Letter::Guard(guard) => _ = guards.insert(guard.clone()),
            Letter::Not(_) => may_be_refused.fill(true),
            Letter::Both(_) => {}
        });
        let typed = |guard: Formula| {
            let types =
                guard.variables.iter().map(|id| block.variables[id.0].domain.clone()).collect();
            (guard, types)
        };
        let scope = Scope {
            kinds: block.cover.clone(),
            occurs,
            may_be_refused,
            guards: guards.into_iter().map(typed).collect(),
            span: block.span,
            most_goals: most_goals(&block, options),
        };
        let is_free = matches!(&*block.pattern, Pattern::Repeat(body, 0 | 1, None) if is_any(body))
            && block.constraints.is_empty();
        Self {
            model,
            most_steps: block.cover_length(if is_free { options.max_tour } else { max_length }),
            most_plain_steps: block.cover_length(max_length),
            block,
            scope,
            is_free,
            refuses_anywhere,
            ignores_faults: false,
            most_timers: options.bounds.timers,
        }
    }

    /// For judging tests that are known to be of the pattern, or need not be.
    pub fn allow_everything(&mut self) {
        (self.is_free, self.refuses_anywhere, self.most_steps) = (true, true, usize::MAX);
        self.most_plain_steps = usize::MAX;
    }

    pub fn constraints(&self) -> &[Formula] {
        &self.block.constraints
    }

    pub fn rules(&self) -> &Oracle {
        &self.block.oracle
    }

    pub fn least_steps(&self) -> usize {
        self.block.regularity.length.least
    }

    pub fn is_bounded_by_regularity(&self) -> bool {
        self.block.regularity.length.most.is_some()
    }

    pub fn bounds_only_length(&self) -> bool {
        self.block.regularity.counts.is_empty() && self.least_steps() <= 1
    }

    pub fn allows_everything(&self) -> bool {
        self.most_steps == usize::MAX
    }

    /// There is no bound on a wait that the pattern fixes.
    pub fn most_timers(&self, at: Option<&Position>) -> Option<usize> {
        let is_fixed = at.iter().flat_map(|at| &*at.choices).any(|choice| {
            self.model.is_elapse(choice.event.operation) && choice.fixes(&choice.event.arguments[0])
        });
        (!is_fixed && !self.allows_everything()).then_some(self.most_timers)
    }

    /// Whether the search can build the block's tests call by call. If not, they are enumerated.
    pub fn can_follow(&self) -> bool {
        let block = &*self.block;
        block.select_valid
            && block.uniform.is_empty()
            && block.exhaustive.is_empty()
            && (block.observe == Observe::None || !block.cover.contains(&GoalKind::One))
            && !has_formulas(&block.pattern)
            && self.early_variables().is_empty()
    }

    /// Those that an expression may read before an event has given them a value.
    pub fn early_variables(&self) -> Vec<VariableId> {
        early_variables(&self.block.pattern)
    }

    pub fn block(&self) -> &Block {
        &self.block
    }

    pub fn start(&self) -> Position {
        self.start_with(Vec::new())
    }

    /// The guesses are values for the early variables. An event that reads one without a value never matches.
    pub fn start_with(&self, guesses: Bindings) -> Position {
        let thread =
            Thread { rest: self.block.pattern.clone(), bindings: guesses, is_negated: false };
        let threads = Vec::from_iter(self.meets_where(&thread.bindings).then_some(thread));
        self.position(threads, Counts::new(&self.block.regularity), &self.model.initial)
    }

    /// There is none if a test may not go on with this step.
    pub fn after(
        &self,
        at: &Position,
        call: &Call,
        response: &Response,
        [before, after]: [&State; 2],
    ) -> Option<Position> {
        let id = call.operation.0;
        if self.allows_everything() {
            return (id < self.model.operations.len())
                .then(|| Position { may_end: true, ..at.clone() });
        }
        let counts = at
            .counts
            .after(call.operation, &self.block.regularity)
            .filter(|counts| counts.length <= self.most_steps)?;
        let is_refused = response.is_refusal();
        if self.scope.occurs.get(id) != Some(&true) {
            return None;
        }
        let unmoved = |counts: Counts| Position {
            may_end: at.pattern_may_end && counts.meet(&self.block.regularity),
            counts,
            ..at.clone()
        };
        if self.is_free {
            return (!is_refused || self.refuses_anywhere).then(|| unmoved(counts));
        }
        let matching = at.choices.iter().filter(|choice| choice.event.operation == call.operation);
        let threads = matching
            .filter_map(|choice| self.thread_after(choice, call, response, [before, after]));
        match threads.collect::<Vec<_>>() {
            none if none.is_empty() => {
                (is_refused && self.refuses_anywhere).then(|| unmoved(counts))
            }
            threads => Some(self.position(threads, counts, after)),
        }
    }

    fn thread_after(
        &self,
        choice: &Choice,
        call: &Call,
        response: &Response,
        states: [&State; 2],
    ) -> Option<Thread> {
        let Choice { rest, is_negated, .. } = choice;
        match self.bind(choice, call, response, states) {
            // The whole of what a `not` denies is no test.
            Some(_) if *is_negated && **rest == Pattern::Empty => None,
            Some(bindings) => {
                Some(Thread { rest: rest.clone(), bindings, is_negated: *is_negated })
            }
            None if *is_negated => {
                let bindings = self.bind_inputs(choice, call, states[0])?;
                let thread = Thread { rest: Pattern::Empty.into(), bindings, is_negated: false };
                self.meets_where(&thread.bindings).then_some(thread)
            }
            None => None,
        }
    }

    /// Puts into the call the arguments that the event fixes.
    pub fn conform(&self, choice: &Choice, call: &mut Call, state: &State) {
        let mut bindings = choice.bindings.clone();
        if let Some(Value::Object(sender)) = self.value(&choice.event.sender, &bindings, state) {
            call.sender = Some(sender);
        }
        for reads_others in [false, true] {
            let places = choice
                .event
                .arguments
                .iter()
                .zip(&mut call.arguments)
                .zip(&self.model[call.operation].parameters);
            for ((argument, given), parameter) in
                places.filter(|place| matches!(place.0.0, Argument::Formula(_)) == reads_others)
            {
                match (self.value(argument, &bindings, state), argument) {
                    (Some(fixed), _) if parameter.domain.suits(&fixed, self.model) => {
                        *given = fixed
                    }
                    (None, Argument::Variable(id)) => bindings.push((*id, given.clone())),
                    _ => {}
                }
            }
        }
    }

    fn position(&self, threads: Vec<Thread>, counts: Counts, state: &State) -> Position {
        let (mut reached, mut choices) =
            (IndexSet::<_, FxBuildHasher>::from_iter(threads), Vec::new());
        let mut next = if self.is_free { usize::MAX } else { 0 };
        while let Some(thread) = reached.get_index(next).cloned() {
            let Thread { bindings, is_negated, .. } = &thread;
            let going_on = |rest| Thread { rest, ..thread.clone() };
            for (letter, rest) in first_letters(&thread.rest, offset(&self.block, &counts)) {
                match letter {
                    Letter::Event(event) => {
                        let (bindings, is_negated) = (bindings.clone(), *is_negated);
                        choices.push(Choice { event, rest, bindings, is_negated })
                    }
                    Letter::Guard(guard)
                        if self
                            .evaluate(&guard, bindings, state)
                            .is_some_and(|value| value.is_true()) =>
                    {
                        reached.insert(going_on(rest));
                    }
                    Letter::Guard(_) => {}
                    // Each branch is a test of its own.
                    Letter::Both(branches) => reached.extend(branches.into_iter().map(going_on)),
                    Letter::Not(body) => {
                        reached.insert(Thread { is_negated: !is_negated, ..going_on(body) });
                    }
                }
            }
            next += 1;
        }
        let pattern_may_end = self.is_free || reached.iter().any(|thread| thread.rest.may_end());
        let may_end = pattern_may_end && counts.length > 0 && counts.meet(&self.block.regularity);
        Position { choices: choices.into(), counts, pattern_may_end, may_end }
    }

    fn bind_inputs(&self, choice: &Choice, call: &Call, before: &State) -> Option<Bindings> {
        let (event, mut bindings) = (&choice.event, choice.bindings.clone());
        let sender = call.sender.map(Value::Object);
        let mut places: Vec<_> = event
            .arguments
            .iter()
            .zip(&call.arguments)
            .chain(sender.iter().map(|sender| (&event.sender, sender)))
            .collect();
        places.sort_by_key(|place| matches!(place.0, Argument::Formula(_)));
        places
            .into_iter()
            .all(|(argument, value)| self.fits(argument, value, &mut bindings, before))
            .then_some(bindings)
    }

    /// The values of the variables after the step, if it is the choice's event.
    pub fn bind(
        &self,
        choice: &Choice,
        call: &Call,
        response: &Response,
        [before, after]: [&State; 2],
    ) -> Option<Bindings> {
        let mut bindings = self.bind_inputs(choice, call, before)?;
        let bindings = match (&choice.event.observation, response) {
            (Observation::Refused(None), Response::Refused(_)) => bindings,
            (Observation::Refused(Some(reason)), Response::Refused(reasons)) => {
                let output = Output { messages: reasons.clone(), ..Output::default() };
                self.pair(std::slice::from_ref(reason), &output, &mut Vec::new(), bindings, after)?
            }
            (Observation::Accepted { messages, result }, Response::Accepted(output)) => {
                output
                    .result
                    .iter()
                    .all(|value| self.fits(result, value, &mut bindings, after))
                    .then_some(())?;
                let expected = match messages {
                    Messages::Any => &[],
                    Messages::Among(one) => std::slice::from_ref(one),
                    Messages::Exactly(all) => {
                        Some(&all[..]).filter(|all| all.len() == output.messages.len())?
                    }
                };
                self.pair(expected, output, &mut Vec::new(), bindings, after)?
            }
            _ => return None,
        };
        (bindings.len() == choice.bindings.len() || self.meets_where(&bindings)).then_some(bindings)
    }

    /// Finds, in order, a message that was sent for each that is expected.
    fn pair(
        &self,
        expected: &[Expected],
        output: &Output,
        taken: &mut Vec<usize>,
        bindings: Bindings,
        state: &State,
    ) -> Option<Bindings> {
        let Some((wanted, later)) = expected.split_first() else { return Some(bindings) };
        output.messages.iter().enumerate().find_map(|(at, sent)| {
            let follows = |earlier: &usize| !output.order.must_precede(at, *earlier);
            // A cut may tell equal messages apart.
            let is_like =
                |other: &usize| output.order.cuts.is_empty() && output.messages[*other] == *sent;
            let is_first_of_its_like = (0..at).filter(is_like).all(|other| taken.contains(&other));
            (sent.message == wanted.message
                && !taken.contains(&at)
                && is_first_of_its_like
                && taken.iter().all(follows))
            .then_some(())?;
            let mut bindings = bindings.clone();
            wanted
                .arguments
                .iter()
                .zip(&sent.arguments)
                .all(|(argument, value)| self.fits(argument, value, &mut bindings, state))
                .then_some(())?;
            taken.push(at);
            let paired = self.pair(later, output, taken, bindings, state);
            taken.pop();
            paired
        })
    }

    fn fits(
        &self,
        argument: &Argument,
        value: &Value,
        bindings: &mut Bindings,
        state: &State,
    ) -> bool {
        match (self.value(argument, bindings, state), argument) {
            (Some(fixed), _) => fixed == *value,
            (None, Argument::Variable(id)) => {
                bindings.push((*id, value.clone()));
                true
            }
            (None, _) => *argument == Argument::Free,
        }
    }

    fn value(
        &self,
        argument: &Argument,
        bindings: &[(VariableId, Value)],
        state: &State,
    ) -> Option<Value> {
        match argument {
            Argument::Free => None,
            Argument::Variable(id) => {
                // A guess stands for a named pattern's variable at each use.
                let declared = VariableId(id.0 % self.block.variables.len().max(1));
                let binding = bindings.iter().find(|binding| [*id, declared].contains(&binding.0));
                binding.map(|binding| binding.1.clone())
            }
            Argument::Value(value) => Some(value.clone()),
            Argument::Formula(formula) => self.evaluate(formula, bindings, state),
        }
    }

    /// There is no value while one of its variables has none.
    fn evaluate(
        &self,
        formula: &Formula,
        bindings: &[(VariableId, Value)],
        state: &State,
    ) -> Option<Value> {
        let arguments = formula
            .variables
            .iter()
            .map(|id| self.value(&Argument::Variable(*id), bindings, state));
        let arguments = arguments.collect::<Option<Vec<_>>>()?;
        Some(
            interpret::evaluate(self.model, state, &formula.code.0, &arguments)
                .unwrap_or(Value::INVALID),
        )
    }

    pub fn meets_where(&self, bindings: &[(VariableId, Value)]) -> bool {
        let mut verdicts = self
            .block
            .constraints
            .iter()
            .map(|each| self.evaluate(each, bindings, &self.model.initial));
        verdicts.all(|verdict| verdict.is_none_or(|value| value.is_true()))
    }

    pub fn offers(&self, at: &Position, operation: OperationId) -> bool {
        self.is_free && self.scope.occurs.get(operation.0) == Some(&true)
            || at.choices.iter().any(|choice| choice.event.operation == operation)
    }
}

impl Choice {
    /// Whether this argument of the event can have only one value.
    pub fn fixes(&self, argument: &Argument) -> bool {
        match argument {
            Argument::Free => false,
            Argument::Variable(id) => self.bindings.iter().any(|binding| binding.0 == *id),
            Argument::Value(_) | Argument::Formula(_) => true,
        }
    }
}

/// A block that names a kind of goals gets more of them. A larger budget buys more too.
fn most_goals(block: &Block, options: Options) -> usize {
    let usual = if block.is_default { limits::DEFAULT_GOALS } else { limits::NAMED_GOALS };
    usual * options.budget.multiple()
}

fn is_any(pattern: &Pattern) -> bool {
    match pattern {
        Pattern::Either(options) => options.iter().all(|option| is_any(option)),
        Pattern::Letter(Letter::Event(event)) => {
            event
                .arguments
                .iter()
                .chain([&event.sender])
                .all(|argument| *argument == Argument::Free)
                && event.observation
                    == Observation::Accepted { messages: Messages::Any, result: Argument::Free }
        }
        _ => false,
    }
}

/// Whether it has `and` or `not`.
fn has_formulas(pattern: &Pattern) -> bool {
    let mut has_one = false;
    pattern
        .each_letter(&mut |letter| has_one |= matches!(letter, Letter::Both(_) | Letter::Not(_)));
    has_one
}
