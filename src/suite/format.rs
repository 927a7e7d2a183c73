//! The stored form of a suite. `suite.schema.json` describes it, and stored suites must
//! stay readable: add to it, but change nothing.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
pub use serde_json::Value as Json;

use super::open::{Expr, Open};
use mbtgen_core::model::{MessageOrder, Name, Outline};

pub const FORMAT: &str = "mbtgen-suite/1";
/// That of a suite with reasons, payloads, handles, races or steps that are not sent. A runner that knows only the first would misjudge it.
pub const SECOND_FORMAT: &str = "mbtgen-suite/2";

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
    #[serde(default, skip_serializing_if = "Fields::is_empty")]
    pub refusals: Fields<Fields<Type>>,
    /// By the class that handles name.
    #[serde(default, skip_serializing_if = "Fields::is_empty")]
    pub handles: Fields<Handles>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Handles {
    /// The objects that are there at first. They have the numbers from 1, and go by these names.
    pub named: Vec<Name>,
    /// No answer shows an object for a second time.
    pub always_new: bool,
}

/// By class: numbers of deleted objects, whose handles the system may give to others.
pub type Released = Fields<Vec<usize>>;

#[derive(Clone, Serialize, Deserialize)]
pub struct Operation {
    pub parameters: Fields<Type>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Type>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<Name>,
    pub query: bool,
    /// No driver is sent an operation that has this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unsent: Option<Unsent>,
    /// Of an internal action.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub within_ms: Option<u64>,
    /// The parameters whose objects each call deletes, and whose handles no later call sends.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub consumes: Vec<Name>,
    /// Pairs of parameters that an `assume`, or a `pre` before any with a reason, requires to be different objects.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub apart: Vec<[Name; 2]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<Name>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub use_cases: Vec<Name>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub requirements: Vec<Name>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Unsent {
    /// The system picks the state that it starts in.
    Start,
    /// The runner waits for the system to take the action.
    Internal,
    /// It is `elapse` on the real clock.
    Sleep,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "type")]
pub enum Type {
    Boolean,
    Integer,
    Range {
        min: Json,
        max: Json,
        /// The name of a predeclared range, such as `U8`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        machine: Option<Name>,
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
    /// An enum with payloads.
    Variants {
        name: Name,
        variants: Fields<Fields<Type>>,
    },
    /// The number of an object. The class is one without a base.
    Handle {
        class: Name,
    },
}

impl Type {
    /// It has no parts, and is never null.
    pub fn is_scalar(&self) -> bool {
        match self {
            Self::Boolean | Self::Integer | Self::Range { .. } | Self::Real => true,
            Self::String | Self::Enum { .. } => true,
            Self::Optional { .. } | Self::Map { .. } | Self::Tuple { .. } => false,
            Self::Variants { .. } | Self::Handle { .. } => false,
            Self::Sequence { .. }
            | Self::OrderedSet { .. }
            | Self::Set { .. }
            | Self::Bag { .. } => false,
        }
    }

    /// The types directly inside this one.
    pub fn parts(&self) -> Vec<&Self> {
        match self {
            Self::Optional { of }
            | Self::Sequence { of }
            | Self::OrderedSet { of }
            | Self::Set { of }
            | Self::Bag { of } => vec![of],
            Self::Map { key, value } => vec![key, value],
            Self::Tuple { fields, .. } => fields.values().collect(),
            Self::Variants { variants, .. } => variants.values().flat_map(Fields::values).collect(),
            Self::Boolean
            | Self::Integer
            | Self::Range { .. }
            | Self::Real
            | Self::String
            | Self::Enum { .. }
            | Self::Handle { .. } => Vec::new(),
        }
    }

    pub fn contains(&self, wanted: &impl Fn(&Self) -> bool) -> bool {
        wanted(self) || self.parts().into_iter().any(|part| part.contains(wanted))
    }

    /// Whether it is `Bytes`.
    pub fn is_bytes(&self) -> bool {
        matches!(self, Self::Sequence { of } if matches!(&**of, Self::Range { machine: Some(name), .. } if &**name == "U8"))
    }

    /// For a value of an enum with payloads: the name of its variant, the types of its fields, and its payload.
    pub fn variant<'j>(&self, json: &'j Json) -> Option<(&Name, &Fields<Self>, &'j Json)> {
        let Self::Variants { variants, .. } = self else { return None };
        let (name, payload) = match json {
            Json::String(name) => (name, &Json::Null),
            Json::Object(only) if only.len() == 1 => only.iter().next()?,
            _ => return None,
        };
        let (name, fields) = variants.get_key_value(name.as_str())?;
        (json.is_string() == fields.is_empty()).then_some((name, fields, payload))
    }

    /// The parts of the value that are directly inside it, each with its type.
    pub fn parts_of<'j>(&self, json: &'j mut Json) -> Vec<(&Self, &'j mut Json)> {
        fn fields_of<'t, 'j>(
            types: &'t Fields<Type>,
            json: &'j mut Json,
        ) -> Vec<(&'t Type, &'j mut Json)> {
            let given = json.as_object_mut().into_iter().flatten();
            let given =
                given.filter_map(|(name, field)| Some((types.get_full(name.as_str())?, field)));
            let mut given = Vec::from_iter(given);
            given.sort_by_key(|((place, ..), _)| *place);
            given.into_iter().map(|((.., ty), field)| (ty, field)).collect()
        }
        match self {
            _ if json.is_null() => Vec::new(),
            Self::Optional { of } => vec![(of, json)],
            Self::Map { key, value } => {
                let entries =
                    json.as_array_mut().into_iter().flatten().filter_map(Json::as_array_mut);
                entries.flat_map(|entry| [&**key, value].into_iter().zip(entry)).collect()
            }
            Self::Tuple { fields, .. } => fields_of(fields, json),
            Self::Variants { variants, .. } => {
                let given = json.as_object_mut().into_iter().flatten();
                given
                    .filter_map(|(name, payload)| {
                        Some(fields_of(variants.get(name.as_str())?, payload))
                    })
                    .flatten()
                    .collect()
            }
            _ => self
                .element()
                .into_iter()
                .cycle()
                .zip(json.as_array_mut().into_iter().flatten())
                .collect(),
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
    /// The steps list the reasons that they allow, so only a run with the spec needs this.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub any_reason: bool,
    pub ignore: Vec<Name>,
    /// Only a suite whose system acts without a call has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub live: Option<Live>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Live {
    pub real_clock: bool,
    pub slack_ms: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub delivery_ms: Option<u64>,
    pub longest_ms: u64,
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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub race: Option<crate::race::Race>,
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
    /// From this step's answer on.
    #[serde(default, skip_serializing_if = "Fields::is_empty")]
    pub released: Released,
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
        /// Without one, a step allows any.
        #[serde(skip_serializing_if = "Option::is_none")]
        reason: Option<Message>,
        /// Those that a step allows beside it.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        other_reasons: Vec<Message>,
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

impl Signatures {
    /// Each type of a parameter, a result or a constant.
    pub fn types(&self) -> impl Iterator<Item = &Type> {
        let operations = self.operations.values();
        let lists = operations.clone().map(|operation| &operation.parameters);
        let lists = lists
            .chain(self.messages.values())
            .chain(self.refusals.values())
            .chain([&self.constants]);
        lists.flat_map(Fields::values).chain(operations.flat_map(|operation| &operation.result))
    }

    pub fn has_unsent(&self) -> bool {
        self.operations.values().any(|operation| operation.unsent.is_some())
    }

    pub fn unsent(&self, operation: &str) -> Option<Unsent> {
        self.operations.get(operation)?.unsent
    }

    /// The oldest one whose runners can judge such a suite.
    pub fn format(&self) -> &'static str {
        let has_payloads =
            self.types().any(|ty| ty.contains(&|part| matches!(part, Type::Variants { .. })));
        if has_payloads
            || self.has_unsent()
            || !self.refusals.is_empty()
            || !self.handles.is_empty()
        {
            SECOND_FORMAT
        } else {
            FORMAT
        }
    }
}

impl Test {
    /// What it cannot judge, even if each step gets an answer that it allows.
    pub fn gaps(&self) -> IndexSet<String> {
        let loose = self.steps.iter().filter(|step| step.open.iter().any(|open| open.loose));
        let loose = loose.map(|step| format!("every answer of `{}`", step.op));
        let unchecked = self.unchecked.iter().map(|name| format!("the assertion `{name}`"));
        let race =
            self.race.iter().filter(|race| race.orders.is_empty()).map(|_| "its race".to_owned());
        loose.chain(unchecked).chain(race).collect()
    }
}

impl Answer {
    /// Accepted, with no result and no message.
    pub const SILENT: Self = Self::Accepted { messages: Vec::new(), result: None };

    pub fn refused(reasons: impl IntoIterator<Item = Message>) -> Self {
        let mut reasons = reasons.into_iter();
        Self::Refused { refused: true, reason: reasons.next(), other_reasons: reasons.collect() }
    }

    pub fn reasons(&self) -> Vec<&Message> {
        match self {
            Self::Refused { reason, other_reasons, .. } => {
                reason.iter().chain(other_reasons).collect()
            }
            Self::Accepted { .. } => Vec::new(),
        }
    }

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
            any_reason: false,
            ignore: Vec::new(),
            live: None,
        }
    }
}

/// One run of the model that takes a step's sub-domain. Running a test does not need it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Plan {
    pub args: Fields<Json>,
    pub picks: Vec<Json>,
}
