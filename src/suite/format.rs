//! The stored form of a suite. `suite.schema.json` describes it, and stored suites must
//! stay readable: add to it, but change nothing.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
pub use serde_json::Value as Json;

use super::open::{Expr, Open};
use mbtgen_core::model::{MessageOrder, Name, Outline};

pub const FORMAT: &str = "mbtgen-suite/1";

pub type Fields<T> = IndexMap<Name, T>;

pub struct Suite {
    pub head: Head,
    pub tests: Vec<Test>,
}

/// All that is not a test.
#[derive(Clone, Serialize, Deserialize)]
pub struct Head {
    pub format: Name,
    pub system: Name,
    pub environment: Environment,
    pub signatures: Signatures,
    pub initial: Initial,
    pub oracle: Oracle,
    /// The text of each line that a step names.
    #[serde(default)]
    pub lines: IndexMap<String, String>,
    #[serde(default)]
    pub goals: Vec<Goal>,
    #[serde(default)]
    pub undecided: Vec<Undecided>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Environment {
    pub generator: Name,
    pub spec: String,
    pub spec_sha256: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hypotheses: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hypotheses_sha256: Option<String>,
    pub seed: u64,
    pub max_collection: usize,
    pub max_depth: usize,
    /// Only a spec with timers has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_timers: Option<usize>,
    pub effort: u32,
    pub search: usize,
    pub max_length: usize,
    pub crowd: usize,
    /// Release 0.1.0 had neither this nor the next.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub budget: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_steps: Option<usize>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Signatures {
    pub operations: Fields<Operation>,
    pub messages: Fields<Fields<Type>>,
    pub enums: Fields<Vec<Name>>,
    /// The class of each.
    pub actors: Fields<Name>,
    pub constants: Fields<Type>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Operation {
    pub parameters: Fields<Type>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Type>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<Name>,
    pub query: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<Name>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub use_cases: Vec<Name>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub requirements: Vec<Name>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "type")]
pub enum Type {
    Boolean,
    Integer,
    Range {
        min: Json,
        max: Json,
    },
    Real,
    String,
    Enum {
        name: Name,
    },
    Optional {
        of: Box<Type>,
    },
    Sequence {
        of: Box<Type>,
    },
    OrderedSet {
        of: Box<Type>,
    },
    Set {
        of: Box<Type>,
    },
    Bag {
        of: Box<Type>,
    },
    Map {
        key: Box<Type>,
        value: Box<Type>,
    },
    Tuple {
        #[serde(skip_serializing_if = "Option::is_none")]
        name: Option<Name>,
        fields: Fields<Type>,
    },
}

impl Type {
    /// It has no parts, and is never null.
    pub fn is_scalar(&self) -> bool {
        match self {
            Self::Boolean | Self::Integer | Self::Range { .. } | Self::Real => true,
            Self::String | Self::Enum { .. } => true,
            Self::Optional { .. } | Self::Map { .. } | Self::Tuple { .. } => false,
            Self::Sequence { .. }
            | Self::OrderedSet { .. }
            | Self::Set { .. }
            | Self::Bag { .. } => false,
        }
    }

    /// That of any collection but a Map.
    pub fn element(&self) -> Option<&Self> {
        match self {
            Self::Sequence { of }
            | Self::OrderedSet { of }
            | Self::Set { of }
            | Self::Bag { of } => Some(of),
            _ => None,
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Initial {
    pub constants: Fields<Json>,
    pub system: Fields<Json>,
    pub objects: Fields<Object>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Object {
    pub class: Name,
    pub attributes: Fields<Json>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(default)]
pub struct Oracle {
    pub timeout_ms: u64,
    pub late: Late,
    pub tolerance: f64,
    pub order: Order,
    pub ignore: Vec<Name>,
}

/// The verdict on a step that takes longer than the timeout.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Late {
    Fail,
    Inconclusive,
}

/// Whether the order of one step's messages counts.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Order {
    Kept,
    Any,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Goal {
    pub kind: Name,
    pub what: String,
    pub status: GoalStatus,
    pub tests: Vec<String>,
    pub set: Name,
    pub line: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub why: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum GoalStatus {
    Covered,
    Infeasible,
    Unreached,
    /// It can be met, and the tests do not. Only a score has this, never a suite.
    Missed,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Undecided {
    pub set: Name,
    pub what: String,
    pub why: Name,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Test {
    pub name: String,
    pub set: Name,
    pub valid: bool,
    pub formula: String,
    /// The assertions that it cannot check. With any, it cannot pass.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unchecked: Vec<Name>,
    /// Equal steps are shared, so that whoever writes them out can prepare each once.
    #[serde(skip_serializing)]
    pub steps: Vec<Arc<Step>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Step {
    pub op: Name,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<Name>,
    pub args: Fields<Json>,
    pub expect: Answer,
    #[serde(flatten)]
    pub order: MessageOrder,
    /// Only a step that has this has holes in its `args` and its `expect`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub open: Option<Box<Open>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<Plan>,
    #[serde(default)]
    pub subdomain: Vec<String>,
    #[serde(default)]
    pub line: String,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Answer {
    Refused {
        refused: bool,
    },
    Accepted {
        messages: Vec<Message>,
        #[serde(skip_serializing_if = "Option::is_none")]
        result: Option<Json>,
    },
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub name: Name,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<Name>,
    pub args: Fields<Json>,
}

/// One of the answers that a step allows, if the condition holds.
pub struct Allowed<'a> {
    pub condition: Option<&'a Expr>,
    pub expect: &'a Answer,
    pub order: &'a MessageOrder,
}

impl Test {
    /// What it cannot judge, even if each step gets an answer that it allows.
    pub fn gaps(&self) -> IndexSet<String> {
        let loose = self.steps.iter().filter(|step| step.open.iter().any(|open| open.loose));
        let loose = loose.map(|step| format!("every answer of `{}`", step.op));
        let unchecked = self.unchecked.iter().map(|name| format!("the assertion `{name}`"));
        loose.chain(unchecked).collect()
    }
}

impl Answer {
    pub fn is_refusal(&self) -> bool {
        matches!(self, Self::Refused { .. })
    }

    pub fn is_in(&self, outline: &Outline) -> bool {
        match self {
            Self::Refused { .. } => outline.may_refuse,
            Self::Accepted { messages, .. } => {
                outline.has_room_for(&Vec::from_iter(messages.iter().map(|sent| &sent.name)))
            }
        }
    }
}

impl Step {
    /// Its own comes first.
    pub fn allowed(&self) -> impl Iterator<Item = Allowed<'_>> {
        let condition = self.open.as_ref().and_then(|open| open.condition.as_ref());
        let others = self.open.iter().flat_map(|open| &open.or).map(|other| Allowed {
            condition: other.condition.as_ref(),
            expect: &other.expect,
            order: &other.order,
        });
        [Allowed { condition, expect: &self.expect, order: &self.order }].into_iter().chain(others)
    }
}

impl Default for Oracle {
    fn default() -> Self {
        Self {
            timeout_ms: 30_000,
            late: Late::Fail,
            tolerance: 1e-9,
            order: Order::Kept,
            ignore: Vec::new(),
        }
    }
}

/// One run of the model that takes a step's sub-domain. Running a test does not need it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Plan {
    pub args: Fields<Json>,
    pub picks: Vec<Json>,
}
