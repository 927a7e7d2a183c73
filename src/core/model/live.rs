//! What a system does without being asked: its `internal` actions, and its choice of a state to start in.
//!
//! Both are operations of the model, so the search and the proofs treat them as any other. No driver is sent one.

use super::hypothesis::Oracle;
use super::{
    AttributeId, ClassId, Decomposition, Expr, ExprKind, Kind, MessageId, Model, OperationId, Post,
    State, Value,
};
use crate::interpret::{self, Call, Response};

/// An action is not listed with more combinations of arguments.
const MOST_ACTIONS: usize = 10_000;

#[derive(Clone, Debug, Default)]
pub struct Live {
    pub internal: Vec<Internal>,
    pub start: Option<Start>,
}

/// Its operation has the `pre` that was written as its `assume`, since nobody could see a refusal.
#[derive(Clone, Debug)]
pub struct Internal {
    pub operation: OperationId,
    pub within_ms: Option<u64>,
    /// By parameter.
    pub arguments: Vec<Candidates>,
}

/// All the values for which an action may be enabled. An expression may read the parameters before its own.
#[derive(Clone, Debug)]
pub enum Candidates {
    Listed(Vec<Value>),
    /// The parameter is a place among these, from 1.
    Instances(ClassId),
    /// The elements of a collection, or the keys of a Map.
    Among(Expr),
    Only(Expr),
}

/// The operation that picks the values of the attributes that are `= choose`. No other is admitted before it.
#[derive(Clone, Debug)]
pub struct Start {
    pub operation: OperationId,
    pub chosen: Vec<AttributeId>,
}

impl Start {
    /// That of its operation.
    pub const NAME: &str = "the start";
}

/// An internal action with its arguments.
#[derive(Clone)]
pub struct Action {
    pub call: Call,
    /// It has an object for each place, so it stays the same while other objects come and go.
    pub identity: Call,
}

impl Internal {
    /// Those that may be enabled in the state. There are none if they are too many.
    pub fn actions(&self, model: &Model, state: &State) -> Option<Vec<Action>> {
        let call = Call { operation: self.operation, sender: None, arguments: Vec::new() };
        let mut actions = vec![Action { identity: call.clone(), call }];
        for candidates in &self.arguments {
            let mut longer = Vec::new();
            for action in &actions {
                for (argument, identity) in candidates.values(model, state, &action.call.arguments)
                {
                    let mut action = action.clone();
                    action.call.arguments.push(argument);
                    action.identity.arguments.push(identity);
                    longer.push(action);
                }
                if longer.len() > MOST_ACTIONS {
                    return None;
                }
            }
            actions = longer;
        }
        Some(actions)
    }
}

impl Candidates {
    /// Each as an argument, and as what it stands for.
    fn values(&self, model: &Model, state: &State, earlier: &[Value]) -> Vec<(Value, Value)> {
        let value =
            |expr| interpret::evaluate(model, state, expr, earlier).unwrap_or(Value::INVALID);
        let values = match self {
            Self::Instances(class) => {
                let places = (1usize..).map(Value::integer);
                return places.zip(state.instances(model, *class).map(Value::Object)).collect();
            }
            Self::Listed(all) => all.clone(),
            Self::Only(expr) => vec![value(expr)],
            Self::Among(expr) => match value(expr) {
                Value::Collection(all) if all.kind == Kind::Map => {
                    all.items.iter().filter_map(|entry| entry.field("key").cloned()).collect()
                }
                other => other.items().to_vec(),
            },
        };
        let distinct = indexmap::IndexSet::<Value>::from_iter(values);
        distinct
            .into_iter()
            .filter(|each| !each.is_invalid())
            .map(|each| (each.clone(), each))
            .collect()
    }
}

impl Model {
    pub fn internal(&self, operation: OperationId) -> Option<&Internal> {
        self.live.internal.iter().find(|each| each.operation == operation)
    }

    pub fn is_start(&self, operation: OperationId) -> bool {
        self.live.start.as_ref().is_some_and(|start| start.operation == operation)
    }

    /// Without its picks.
    pub fn start_call(&self) -> Option<Call> {
        let operation = self.live.start.as_ref()?.operation;
        Some(Call { operation, sender: None, arguments: Vec::new() })
    }

    /// Whether the system's state can change between two calls.
    pub fn acts_alone(&self, rules: &Oracle) -> bool {
        self.unprompted(rules).next().is_some()
    }

    /// Whether the state stays as it is until the next call, whatever the system has chosen at its start.
    pub fn is_at_rest(&self, state: &State, rules: &Oracle) -> bool {
        let is_idle = |internal: &Internal| {
            let (mut reads_chosen, mut reads_now) = (false, false);
            if let Some(gate) = &self[internal.operation].assume {
                let aliases = &self[internal.operation].aliases;
                for expr in aliases.iter().chain([&gate.condition]) {
                    self.walk_with_defs(expr, &mut |part| {
                        if let ExprKind::Attribute(_, id, _) = part.kind {
                            reads_chosen |=
                                self.live.start.iter().any(|start| start.chosen.contains(&id));
                            reads_now |= rules.is_clock_real && Some(id) == self.clock.now;
                        }
                    });
                }
            }
            let is_disabled = |action: &Action| {
                let step = interpret::step(self, state, &action.call, Decomposition::None);
                !reads_now
                    && step
                        .is_ok_and(|step| step.response == Response::Unassumed && !step.is_dropped)
            };
            !reads_chosen
                && internal.actions(self, state).is_some_and(|all| all.iter().all(is_disabled))
        };
        self.live.internal.iter().all(is_idle)
            && (!rules.is_clock_real || self.deadlines(state).is_empty())
    }

    /// The internal actions, and `elapse` on the real clock.
    pub fn unprompted(&self, rules: &Oracle) -> impl Iterator<Item = OperationId> {
        let internal = self.live.internal.iter().map(|each| each.operation);
        internal.chain(self.clock.elapse.filter(|_| rules.is_clock_real))
    }

    pub fn is_unprompted(&self, operation: OperationId, rules: &Oracle) -> bool {
        self.unprompted(rules).any(|each| each == operation)
    }

    /// The messages that may come with any later answer, since they are sent without a call.
    pub fn notifications(&self, rules: &Oracle) -> Vec<MessageId> {
        let mut all = Vec::new();
        for operation in self.unprompted(rules) {
            self[operation].post.walk(&mut |post| {
                if let Post::Send(send) = post
                    && !all.contains(&send.message)
                    && !rules.ignored.contains(&send.message)
                {
                    all.push(send.message);
                }
            });
        }
        all
    }
}
