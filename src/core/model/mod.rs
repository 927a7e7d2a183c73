//! The operational model: small, typed and resolved. Every notation lowers to it.

pub mod assertion;
pub mod build;
mod chart;
mod code;
mod domain;
mod fixed;
mod handles;
pub mod hypothesis;
mod items;
mod live;
mod net;
mod notation;
mod order;
mod outline;
pub mod print;
mod rewrite;
mod slots;
mod state;
mod time;
mod value;
mod variants;
mod written;

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use indexmap::IndexMap;

use crate::source::Span;

pub use chart::*;
pub use code::*;
pub use domain::{Domain, Meaning, NamedDomain};
pub use fixed::Fixed;
pub use handles::{Handle, Handles};
pub use items::Items;
pub use live::{Action, Candidates, Internal, Live, Start};
pub use net::{ArcKind, Caller, Method, Net};
pub use notation::{decimal, quoted, spelled, spelled_operation};
pub use order::MessageOrder;
pub use outline::Outline;
pub use rewrite::Rewriter;
pub use state::{Object, State};
pub use time::Clock;
pub use value::{Collection, Kind, Value, Why};
pub use variants::{TAG, Variants};
pub use written::{Form, Operand, Written};

pub type Name = Arc<str>;

macro_rules! tables {
    ($($(#[$doc:meta])* $id:ident => $table:ident: $item:ty;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $id(pub usize);

        impl Index<$id> for Model {
            type Output = $item;
            fn index(&self, id: $id) -> &$item {
                &self.$table[id.0]
            }
        }

        impl IndexMut<$id> for Model {
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$table[id.0]
            }
        }
    )*};
}

tables! {
    ClassId => classes: Class;
    AttributeId => attributes: Attribute;
    EnumId => enums: Enum;
    /// Literals are numbered across all enums, and those of one enum are adjacent.
    LiteralId => literals: Literal;
    MessageId => messages: Message;
    DefId => defs: Def;
    OperationId => operations: Operation;
    DecisionId => decisions: Decision;
    ChartId => charts: Chart;
    StateId => states: ChartState;
    TransitionId => transitions: Transition;
}

/// A position in a state. The system is the first object, and the named ones follow it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectId(pub usize);

pub const SYSTEM: ObjectId = ObjectId(0);
pub const SYSTEM_CLASS: ClassId = ClassId(0);

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub classes: Vec<Class>,
    pub attributes: Vec<Attribute>,
    /// The two ends of each association, with their multiplicities.
    pub links: Vec<[(AttributeId, String); 2]>,
    pub enums: Vec<Enum>,
    pub literals: Vec<Literal>,
    /// The reasons for refusals follow the messages that are sent.
    pub messages: Vec<Message>,
    /// Any `pre` that is false may give its reason, and not only the first. The `oracle` block says so.
    pub takes_any_reason: bool,
    pub handles: Vec<Handles>,
    pub defs: Vec<Def>,
    pub operations: Vec<Operation>,
    pub decisions: Vec<Decision>,
    pub invariants: Vec<Invariant>,
    /// What holds between steps by the way that statecharts are compiled. Only proofs need these.
    pub assured: Vec<Invariant>,
    pub charts: Vec<Chart>,
    /// The classes that some `delete` is written for.
    pub deleted: Vec<ClassId>,
    pub states: Vec<ChartState>,
    pub transitions: Vec<Transition>,
    /// What the machines did on their way to the initial state.
    pub start: Vec<Milestone>,
    pub clock: Clock,
    pub live: Live,
    pub net: Net,
    pub claims: Arc<assertion::Claims>,
    pub constants: IndexMap<Name, (Domain, Value)>,
    /// The name of each object of the initial state.
    pub object_names: Vec<Name>,
    pub initial: State,
    pub fixed: Fixed,
    /// The strings that the spec mentions, in the order written.
    pub strings: Vec<Name>,
    /// Worked out when the first string is made up.
    pub patterns: std::sync::OnceLock<crate::inputs::Patterns>,
}

#[derive(Clone, Debug)]
pub struct Class {
    pub name: Name,
    pub base: Option<ClassId>,
    pub is_actor: bool,
    /// Inherited attributes come first, so that each has one position in all subclasses.
    pub attributes: Vec<AttributeId>,
}

#[derive(Clone, Debug)]
pub struct Attribute {
    pub name: Name,
    pub span: Span,
    pub owner: ClassId,
    pub position: usize,
    pub domain: Domain,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Written,
    /// It holds a part of where a statechart's machine is.
    Configuration,
    /// Between steps it has its initial value.
    Scratch,
    /// It holds signals that wait, or their arguments. Between steps it is empty.
    Queue,
    Timer,
    /// It is `now`.
    Clock,
    /// It keeps track of the handles that the system has shown.
    Handle,
    /// The system has chosen the state that it starts in.
    Started,
    /// Only a copy of the model has these two, for the sake of goals.
    Ghost,
    StoppedTimer,
    /// A variable of an assertion, or a part of its key, in a copy of the model.
    Watching,
}

#[derive(Clone, Debug)]
pub struct Enum {
    pub name: Name,
    pub literals: std::ops::Range<usize>,
}

#[derive(Clone, Debug)]
pub struct Literal {
    pub name: Name,
    /// Those of its payload, in the order written.
    pub fields: Vec<Name>,
    pub owner: EnumId,
}

#[derive(Clone, Debug)]
pub struct Message {
    pub name: Name,
    pub span: Span,
    /// It is declared with `refusal`, and only a refusal gives it.
    pub is_reason: bool,
    pub parameters: Vec<Parameter>,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: Name,
    pub domain: Domain,
}

/// The arguments of a def or an operation are the first slots of its frame.
#[derive(Clone, Debug)]
pub struct Def {
    pub name: Name,
    pub arity: usize,
    pub body: Expr,
    pub is_recursive: bool,
}

#[derive(Clone, Debug)]
pub struct Operation {
    pub name: Name,
    pub span: Span,
    pub is_query: bool,
    pub parameters: Vec<Parameter>,
    pub result: Option<Domain>,
    pub actor: Option<ClassId>,
    pub documentation: Documentation,
    pub aliases: Vec<Expr>,
    /// For each parameter: whether its argument is one that a test may send. Any further ones are about the state.
    pub admits: Vec<Expr>,
    pub assume: Option<Gate>,
    pub pre: Option<Gate>,
    /// The parts of `pre` in their order, if any has a reason.
    pub grounds: Vec<Ground>,
    pub post: Post,
    pub picks: Vec<Pick>,
    pub offers: Vec<Offer>,
}

/// A `pre` clause, as a ground for refusing a call.
#[derive(Clone, Debug)]
pub struct Ground {
    pub is_unmet: Expr,
    /// It sends the reason. Without one, any will do.
    pub reason: Option<Post>,
}

/// An input that the system supplies. A call has a value for each, after its arguments.
#[derive(Clone, Debug)]
pub struct Pick {
    pub input: Parameter,
    pub kind: PickKind,
    pub slot: Slot,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PickKind {
    Value,
    /// A place among the instances of a class, counted from 1.
    Object,
    /// Whether the left side of an `or` is taken.
    Branch,
    Result,
    /// Which move a network makes, or which timer wins a race. Those of one place are used in their order, and an unused one may be `null`.
    Move,
    /// How a net fires: a Boolean for the side of an alternative, or the number of a binding, from 1.
    Firing,
}

#[derive(Clone, Debug, Default)]
pub struct Documentation {
    pub description: Option<Name>,
    pub use_cases: Vec<Name>,
    pub requirements: Vec<Name>,
}

/// A condition, and the fault that it is for it to be undefined.
#[derive(Clone, Debug)]
pub struct Gate {
    pub condition: Expr,
    pub undefined: Arc<FaultSite>,
}

#[derive(Clone, Debug)]
pub struct Decision {
    pub span: Span,
    pub kind: DecisionKind,
    pub wording: Wording,
}

/// A condition on one line.
#[derive(Clone, Debug)]
pub struct Wording {
    pub written: String,
    pub denied: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecisionKind {
    Pre,
    Branch,
    Guard,
    /// Whether the statecharts have a transition for the operation.
    Enabled,
    /// It is true, and stands where a transition fires.
    Transition,
    /// Whether a timer that runs is the next to fire in an `elapse`.
    Timer,
    /// An operand of `and`, `or` or `implies` in another decision.
    Operand,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Outcome {
    True,
    False,
    Undefined,
}

/// Which decisions cut sub-domains.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decomposition {
    None,
    Paths,
    Conditions,
}

/// The decisions that one step took, in order.
pub type DecisionPath = Vec<(DecisionId, Outcome)>;

/// Whatever must hold when a step ends: an invariant, a multiplicity or an attribute's type.
#[derive(Clone, Debug)]
pub struct Invariant {
    /// How a sentence refers to it.
    pub title: String,
    /// Only an `invariant` of the spec has one.
    pub name: Option<Name>,
    /// It says no more than that this attribute is of its type.
    pub type_of: Option<AttributeId>,
    pub span: Span,
    pub check: Post,
    /// It needs checking again only after a step that changed some of this.
    pub reads: Footprint,
}

/// A part of the state.
#[derive(Clone, Debug, Default)]
pub struct Footprint {
    pub attributes: smallvec::SmallVec<[AttributeId; 8]>,
    /// Which objects exist.
    pub population: bool,
    /// Which objects of these classes exist.
    pub classes: smallvec::SmallVec<[ClassId; 2]>,
}

impl Operation {
    /// The parameters, and then the picks.
    pub fn inputs(&self) -> impl Iterator<Item = &Parameter> + Clone {
        self.parameters.iter().chain(self.picks.iter().map(|pick| &pick.input))
    }

    /// The places of the parameters that hold handles. The first aliases are their objects, in this order.
    pub fn object_parameters(&self) -> impl Iterator<Item = usize> {
        (0..self.parameters.len()).filter(|place| self.parameters[*place].domain.has_handles())
    }

    /// Whether its conditions may leave the system nothing to pick. Some move or firing is always possible.
    pub fn may_drop_picks(&self) -> bool {
        let is_implied =
            |span| self.picks.iter().any(|pick| pick.kind.is_implied() && pick.span == span);
        let mut may = self.picks.iter().any(|pick| !pick.kind.is_implied());
        self.post.walk(&mut |post| {
            may |= matches!(post, Post::Condition(gate, _) if !is_implied(gate.condition.span))
        });
        may && !self.picks.is_empty()
    }

    /// The fault that it is for no picks to meet the post's conditions.
    pub fn no_outcome(&self) -> Arc<FaultSite> {
        FaultSite::new(
            self.picks.first().map_or(self.span, |pick| pick.span),
            "the system can have nothing to pick here, which leaves the post no outcome",
            "rule the case out in `pre`, or loosen the conditions",
        )
    }

    /// The outermost expressions of its aliases, its gates and its post.
    pub fn expressions(&self) -> Vec<&Expr> {
        let gates = self.assume.iter().chain(&self.pre).map(|gate| &gate.condition);
        let mut all: Vec<_> = self.aliases.iter().chain(gates).collect();
        self.post.walk(&mut |post| all.extend(post.expressions()));
        for Ground { is_unmet, reason } in &self.grounds {
            all.push(is_unmet);
            reason
                .iter()
                .for_each(|reason| reason.walk(&mut |post| all.extend(post.expressions())));
        }
        all
    }
}

impl Pick {
    /// It numbers one of as many options as the state has, from 1. A step drops any number past them.
    pub fn numbers_an_option(&self) -> bool {
        self.kind == PickKind::Firing && self.input.domain == Domain::Integer
    }
}

impl PickKind {
    /// It only says which of several actions goes next, so many values may lead to one outcome. A step
    /// asks for such picks one by one.
    pub fn orders_actions(self) -> bool {
        self == Self::Move
    }

    /// No post has it written.
    pub fn is_implied(self) -> bool {
        matches!(self, Self::Move | Self::Firing)
    }
}

impl Footprint {
    pub fn add(&mut self, attribute: AttributeId) {
        if !self.attributes.contains(&attribute) {
            self.attributes.push(attribute);
        }
    }

    pub fn add_population(&mut self, class: ClassId) {
        if !self.classes.contains(&class) {
            self.classes.push(class);
        }
    }

    /// For an object of the class that comes or goes.
    pub fn add_class(&mut self, model: &Model, class: ClassId) {
        let kinds =
            (0..model.classes.len()).map(ClassId).filter(|other| model.is_kind_of(*other, class));
        model.lineage(class).chain(kinds).for_each(|class| self.add_population(class));
    }

    pub fn include(&mut self, other: &Self) {
        other.attributes.iter().for_each(|attribute| self.add(*attribute));
        other.classes.iter().for_each(|class| self.add_population(*class));
        self.population |= other.population;
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.population && other.population
            || self.classes.iter().any(|class| other.classes.contains(class))
            || self.attributes.iter().any(|attribute| other.attributes.contains(attribute))
    }

    pub fn is_empty(&self) -> bool {
        !self.population && self.attributes.is_empty() && self.classes.is_empty()
    }
}

impl Decomposition {
    pub fn splits_on(self, kind: DecisionKind) -> bool {
        match self {
            Self::None => false,
            Self::Paths => kind != DecisionKind::Operand,
            Self::Conditions => true,
        }
    }
}

impl Model {
    pub fn system_name(&self) -> &Name {
        &self[SYSTEM_CLASS].name
    }

    /// The class and then its bases.
    pub fn lineage(&self, class: ClassId) -> impl Iterator<Item = ClassId> {
        std::iter::successors(Some(class), |class| self[*class].base)
    }

    pub fn is_kind_of(&self, class: ClassId, ancestor: ClassId) -> bool {
        self.lineage(class).any(|each| each == ancestor)
    }

    /// Actors are never made, so these are all that may ever send an operation of this class.
    pub fn actors(&self, class: ClassId) -> impl Iterator<Item = ObjectId> {
        self.initial.instances(self, class)
    }

    /// Calls `visit` on each part of the expression, and of the defs that it may come to call.
    pub fn walk_with_defs(&self, expr: &Expr, visit: &mut impl FnMut(&Expr)) {
        let (mut pending, mut seen) = (vec![expr], rustc_hash::FxHashSet::default());
        while let Some(expr) = pending.pop() {
            expr.walk(&mut |part| {
                visit(part);
                if let ExprKind::Call(def, ..) = part.kind
                    && seen.insert(def)
                {
                    pending.push(&self[def].body);
                }
            });
        }
    }

    /// Whether some operation makes objects of this class.
    pub fn makes(&self, class: ClassId) -> bool {
        let mut makes = false;
        for operation in &self.operations {
            operation.post.walk(&mut |post| {
                makes |= matches!(post, Post::Create(_, made, _) if self.is_kind_of(*made, class))
            });
        }
        makes
    }

    pub fn writes_of(&self, post: &Post) -> Footprint {
        let mut writes = Footprint::default();
        post.walk(&mut |post| match post {
            Post::Create(_, class, _) | Post::Destroy(_, class) => writes.add_class(self, *class),
            Post::Store(store) => writes.add(store.attribute),
            _ => {}
        });
        writes
    }

    /// Places it after its owner's others. The objects of a state have yet to get a field for it.
    pub fn add_attribute(&mut self, attribute: Attribute) -> AttributeId {
        let (id, owner) = (AttributeId(self.attributes.len()), attribute.owner);
        let place = self[owner].attributes.len();
        self.attributes.push(attribute);
        for class in (0..self.classes.len()).map(ClassId) {
            if self.is_kind_of(class, owner) {
                self[class].attributes.insert(place, id);
                for (position, moved) in self[class].attributes.clone().into_iter().enumerate() {
                    self[moved].position = position;
                }
            }
        }
        id
    }

    pub fn has_picks(&self) -> bool {
        self.operations.iter().any(|operation| !operation.picks.is_empty())
    }

    pub fn operation_ids(&self) -> impl Iterator<Item = OperationId> + use<> {
        (0..self.operations.len()).map(OperationId)
    }

    /// Those that accepted calls may send.
    pub fn message_ids(&self) -> impl Iterator<Item = MessageId> + Clone + use<> {
        (0..self.first_reason()).map(MessageId)
    }

    pub fn reason_ids(&self) -> impl Iterator<Item = MessageId> + Clone + use<> {
        (self.first_reason()..self.messages.len()).map(MessageId)
    }

    fn first_reason(&self) -> usize {
        self.messages.partition_point(|message| !message.is_reason)
    }

    pub fn attribute_named(&self, class: ClassId, name: &str) -> Option<AttributeId> {
        self[class].attributes.iter().copied().find(|id| &*self[*id].name == name)
    }

    pub fn literal_named(&self, owner: EnumId, name: &str) -> Option<LiteralId> {
        self[owner].literals.clone().map(LiteralId).find(|id| &*self[*id].name == name)
    }
}
