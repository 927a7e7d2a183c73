//! What a way does, and how many tokens it needs for that.
//!
//! A part in a sequence may use what those before it put. Simultaneous parts may not, and what one takes
//! is not there for another, though several may test the same token.

use super::way::Way;
use crate::check::frame::{Frame, Scope};
use crate::code;
use crate::syntax::ast;
use mbtgen_core::model::{ArcKind, AttributeId, Domain, Expr, IteratorKind, Primitive, build};
use mbtgen_core::source::Span;

#[derive(Clone)]
pub struct Group<'a> {
    pub order: Order,
    pub actions: Vec<Action<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    InTurn,
    Together,
    /// The takes and tests of one method, each of which needs a token of its own.
    Arcs,
}

#[derive(Clone)]
pub enum Action<'a> {
    Group(Group<'a>),
    Arc(Arc),
    Post(&'a ast::Expr, Scope),
    /// The value of a parameter, its type, and how a sentence refers to it.
    Within(Expr, Domain, String),
    /// The object whose method fires, which has to exist.
    Receiver(Expr),
}

/// The object and the token are cheap to read.
#[derive(Clone)]
pub struct Arc {
    pub kind: ArcKind,
    pub place: AttributeId,
    pub object: Expr,
    pub token: Expr,
    pub span: Span,
}

/// Numbers of one token in one place. None stands for zero.
#[derive(Default)]
struct Demand {
    /// So many must be there at the start.
    present: Option<Expr>,
    /// Of those, so many are taken at some time.
    taken: Option<Expr>,
    /// So many more are there at the end.
    gain: Option<Expr>,
}

/// Works out the demand for the token of one arc.
struct Counter<'c> {
    wanted: &'c Arc,
    frame: &'c mut Frame,
    bindings: Vec<(mbtgen_core::model::Slot, Expr)>,
}

impl<'a> Group<'a> {
    pub fn new(order: Order) -> Self {
        Self { order, actions: Vec::new() }
    }

    fn add_arcs<'g>(&'g self, all: &mut Vec<&'g Arc>) {
        for action in &self.actions {
            match action {
                Action::Group(group) => group.add_arcs(all),
                Action::Arc(arc) => all.push(arc),
                Action::Post(..) | Action::Within(..) | Action::Receiver(_) => {}
            }
        }
    }

    pub fn arcs(&self) -> Vec<&Arc> {
        let mut all = Vec::new();
        self.add_arcs(&mut all);
        all
    }
}

impl<'a> Way<'a> {
    pub fn note(&mut self, action: Action<'a>) {
        if let Some(group) = self.groups.last_mut() {
            group.actions.push(action);
        }
    }

    pub fn close_group(&mut self) {
        if let Some(group) = self.groups.pop() {
            self.note(Action::Group(group));
        }
    }

    pub fn arcs_on(&self, place: AttributeId) -> Vec<&Arc> {
        self.groups.iter().flat_map(Group::arcs).filter(|arc| arc.place == place).collect()
    }

    /// By a method that has fired whole, earlier in a sequence.
    pub fn has_changed(&self, place: AttributeId) -> bool {
        let actions = self
            .groups
            .iter()
            .filter(|group| group.order == Order::InTurn)
            .flat_map(|group| &group.actions);
        let mut done = actions.filter_map(|action| match action {
            Action::Group(group) if group.order != Order::Arcs => Some(group.arcs()),
            _ => None,
        });
        done.any(|arcs| arcs.iter().any(|arc| arc.place == place && arc.kind != ArcKind::Test))
    }

    /// That the place has the token of the last arc as often as all the way so far needs it.
    pub fn suffices(&self, wanted: &Arc, frame: &mut Frame) -> Expr {
        let each = frame.slot();
        let tokens = wanted.object.clone().read(wanted.place);
        if self.arcs_on(wanted.place).len() == 1 {
            return tokens.holds(each, wanted.token.clone());
        }
        let mut counter = Counter { wanted, frame, bindings: Vec::new() };
        let demand = self.groups.iter().rfold(Demand::default(), |inner, group| {
            let demand = counter.of_group(group);
            counter.joined(group.order, demand, inner)
        });
        let is_it = build::local(each, wanted.span).equals(wanted.token.clone());
        let count = tokens.iterate(IteratorKind::Select, each, is_it).with(Primitive::Size);
        let suffices = counter.or_zero(demand.present).at_most(count);
        code::bind_all(counter.bindings, suffices)
    }
}

impl Counter<'_> {
    fn of_group(&mut self, group: &Group<'_>) -> Demand {
        group.actions.iter().fold(Demand::default(), |so_far, action| {
            let demand = match action {
                Action::Group(inner) => self.of_group(inner),
                Action::Arc(arc) if arc.place == self.wanted.place => self.of_arc(arc),
                Action::Arc(_) | Action::Post(..) | Action::Within(..) | Action::Receiver(_) => {
                    Demand::default()
                }
            };
            self.joined(group.order, so_far, demand)
        })
    }

    fn of_arc(&mut self, arc: &Arc) -> Demand {
        let is_it = (arc.object.clone().equals(self.wanted.object.clone()))
            .and(arc.token.clone().equals(self.wanted.token.clone()));
        let one = self.named(build::conditional(is_it, self.number(1), self.number(0)));
        match arc.kind {
            ArcKind::Take => {
                Demand { present: one.clone(), taken: one.clone(), gain: self.less(None, one) }
            }
            ArcKind::Test => Demand { present: one, ..Demand::default() },
            ArcKind::Put => Demand { gain: one, ..Demand::default() },
        }
    }

    fn joined(&mut self, order: Order, first: Demand, second: Demand) -> Demand {
        if [&second.present, &second.gain].iter().all(|amount| amount.is_none()) {
            return first;
        }
        let (present, taken) = match order {
            Order::Arcs => {
                (self.sum(first.present, second.present), self.sum(first.taken, second.taken))
            }
            Order::InTurn => {
                let [present, taken] = [second.present, second.taken].map(|amount| {
                    amount.and_then(|amount| self.less(Some(amount), first.gain.clone()))
                });
                (self.larger(first.present, present), self.larger(first.taken, taken))
            }
            Order::Together => {
                let ways = [(first.present, &second.taken), (second.present, &first.taken)];
                let [one, other] = ways.map(|(present, taken)| self.sum(present, taken.clone()));
                (self.larger(one, other), self.sum(first.taken, second.taken))
            }
        };
        Demand { present, taken, gain: self.sum(first.gain, second.gain) }
    }

    fn sum(&mut self, a: Option<Expr>, b: Option<Expr>) -> Option<Expr> {
        match (a, b) {
            (Some(a), Some(b)) => self.named(a.against(Primitive::Add, b)),
            (a, b) => a.or(b),
        }
    }

    fn less(&mut self, a: Option<Expr>, b: Option<Expr>) -> Option<Expr> {
        let Some(b) = b else { return a };
        self.named(self.or_zero(a).against(Primitive::Subtract, b))
    }

    /// Only the second may be negative.
    fn larger(&mut self, a: Option<Expr>, b: Option<Expr>) -> Option<Expr> {
        let Some(b) = b else { return a };
        let a = self.or_zero(a);
        self.named(build::conditional(a.clone().at_most(b.clone()), b, a))
    }

    fn named(&mut self, value: Expr) -> Option<Expr> {
        let slot = self.frame.slot();
        self.bindings.push((slot, value));
        Some(build::local(slot, self.wanted.span))
    }

    fn or_zero(&self, amount: Option<Expr>) -> Expr {
        amount.unwrap_or_else(|| self.number(0))
    }

    fn number(&self, number: u8) -> Expr {
        code::integer(number, self.wanted.span)
    }
}
