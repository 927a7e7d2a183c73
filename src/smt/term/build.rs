//! The constructors, which fold what they can.

use rustc_hash::FxHashMap;

use super::{Node, Operands, Operator, Sort, Term, Terms, evaluate};
use mbtgen_core::model::Value;

/// A wider `And` stays nested in another, or a chain of them would take quadratic space.
const FLATTENED_OPERANDS: usize = 12;
/// An operator moves into a tree of `If`s over at most so many constants.
const LIFTED_LEAVES: u32 = 4096;

impl Terms {
    pub fn not(&self, term: Term) -> Term {
        match (term, self.operands_of(term, &Operator::Not)) {
            (Term::TRUE | Term::FALSE, _) => Term::of(term == Term::FALSE),
            (_, Some(inner)) => inner[0],
            _ => self.raw(Operator::Not, &[term]),
        }
    }

    pub fn and(&self, a: Term, b: Term) -> Term {
        match (a, b) {
            (Term::TRUE, other) | (other, Term::TRUE) => other,
            _ => self.all([a, b]),
        }
    }

    pub fn and_not(&self, a: Term, b: Term) -> Term {
        self.and(a, self.not(b))
    }

    pub fn or(&self, a: Term, b: Term) -> Term {
        match (a, b) {
            (Term::FALSE, other) | (other, Term::FALSE) => other,
            _ => self.any([a, b]),
        }
    }

    pub fn any(&self, terms: impl IntoIterator<Item = Term>) -> Term {
        self.not(self.all(terms.into_iter().map(|term| self.not(term))))
    }

    pub fn all(&self, terms: impl IntoIterator<Item = Term>) -> Term {
        let mut operands = Operands::new();
        for term in terms {
            match self.conjuncts(&term) {
                [Term::FALSE] => return Term::FALSE,
                [Term::TRUE] => {}
                inner if inner.len() <= FLATTENED_OPERANDS => operands.extend_from_slice(inner),
                _ => operands.push(term),
            }
        }
        self.charge(2 + operands.len());
        operands.sort_unstable();
        operands.dedup();
        let holds = |term: &Term| operands.binary_search(term).is_ok();
        let mut denied = operands.iter().filter_map(|each| self.operands_of(*each, &Operator::Not));
        if denied.any(|inner| holds(&inner[0]) || self.conjuncts(&inner[0]).iter().all(holds))
            || self.pins_twice(&operands)
        {
            return Term::FALSE;
        }
        match operands[..] {
            [] => Term::TRUE,
            [only] => only,
            _ => self.intern(Node::Apply(Operator::And, operands)),
        }
    }

    /// For `subject = constant`: the two sides.
    pub fn as_pin(&self, term: Term) -> Option<(Term, Term)> {
        let sides = self.operands_of(term, &Operator::Equal)?;
        self.as_constant(sides[1]).map(|_| (sides[0], sides[1]))
    }

    fn pins_twice(&self, distinct: &[Term]) -> bool {
        let mut pinned: Operands =
            distinct.iter().filter_map(|each| Some(self.as_pin(*each)?.0)).collect();
        pinned.sort_unstable();
        pinned.windows(2).any(|pair| pair[0] == pair[1])
    }

    pub fn choose(&self, condition: Term, then: Term, otherwise: Term) -> Term {
        match (condition, then, otherwise) {
            (Term::TRUE, ..) => then,
            (Term::FALSE, ..) => otherwise,
            _ if then == otherwise => then,
            (_, Term::TRUE, _) => self.or(condition, otherwise),
            (_, Term::FALSE, _) => self.and_not(otherwise, condition),
            (_, _, Term::TRUE) => self.or(self.not(condition), then),
            (_, _, Term::FALSE) => self.and(condition, then),
            _ => match self.operands_of(condition, &Operator::Not) {
                Some(inner) => self.raw(Operator::If, &[inner[0], otherwise, then]),
                None => self.raw(Operator::If, &[condition, then, otherwise]),
            },
        }
    }

    pub fn equal(&self, a: Term, b: Term) -> Term {
        self.apply(&Operator::Equal, &[a, b])
    }

    pub fn at_most(&self, a: Term, b: Term) -> Term {
        self.apply(&Operator::AtMost, &[a, b])
    }

    pub fn less(&self, a: Term, b: Term) -> Term {
        self.not(self.at_most(b, a))
    }

    pub fn between(&self, low: Term, term: Term, high: Term) -> Term {
        self.and(self.at_most(low, term), self.at_most(term, high))
    }

    pub fn add(&self, a: Term, b: Term) -> Term {
        self.apply(&Operator::Add, &[a, b])
    }

    pub fn multiply(&self, a: Term, b: Term) -> Term {
        self.apply(&Operator::Multiply, &[a, b])
    }

    pub fn negate(&self, term: Term) -> Term {
        self.multiply(term, self.integer(-1))
    }

    pub fn subtract(&self, a: Term, b: Term) -> Term {
        if a == b { self.integer(0) } else { self.add(a, self.negate(b)) }
    }

    pub fn floor(&self, term: Term) -> Term {
        self.apply(&Operator::Floor, &[term])
    }

    pub fn length(&self, text: Term) -> Term {
        self.apply(&Operator::Length, &[text])
    }

    /// 1 if the condition holds, and else 0.
    pub fn indicator(&self, condition: Term) -> Term {
        self.choose(condition, self.integer(1), self.integer(0))
    }

    pub fn apply(&self, operator: &Operator, operands: &[Term]) -> Term {
        match (operator, operands) {
            (Operator::Not, [term]) => return self.not(*term),
            (Operator::And, _) => return self.all(operands.iter().copied()),
            (Operator::If, [condition, then, otherwise]) => {
                return self.choose(*condition, *then, *otherwise);
            }
            _ => {}
        }
        let constants: Option<smallvec::SmallVec<[Value; 3]>> =
            operands.iter().map(|each| self.as_constant(*each).cloned()).collect();
        if let Some(constants) = constants {
            return self.constant(evaluate::apply(operator, &constants));
        }
        self.simplified(operator, operands)
            .or_else(|| self.lifted(operator, operands))
            .unwrap_or_else(|| self.raw(operator.clone(), operands))
    }

    /// Puts `new` wherever `old` stands in each of the terms.
    pub fn replace(&self, terms: &mut [Term], old: Term, new: Term) {
        let mut done = FxHashMap::from_iter([(old, new)]);
        if let Some(variable) = self.variables(old).first() {
            terms.iter_mut().for_each(|term| *term = self.replaced(*term, *variable, &mut done));
        }
    }

    /// Replaces each key of `done` by its value, all at once. The map then serves as a memo.
    pub fn substitute(&self, term: Term, done: &mut FxHashMap<Term, Term>) -> Term {
        self.copy(self, term, done)
    }

    /// Like `substitute`, for a term of another table. Each of its variables must be a key.
    pub fn copy(&self, from: &Self, term: Term, done: &mut FxHashMap<Term, Term>) -> Term {
        if let Some(known) = done.get(&term) {
            return *known;
        }
        let copy = match from.node(term) {
            Node::Apply(operator, operands) => {
                let operands: Operands =
                    operands.iter().map(|each| self.copy(from, *each, done)).collect();
                self.apply(operator, &operands)
            }
            leaf => self.intern(leaf.clone()),
        };
        done.insert(term, copy);
        copy
    }

    fn replaced(&self, term: Term, variable: Term, done: &mut FxHashMap<Term, Term>) -> Term {
        if !self.mentions(term, variable) {
            return term;
        }
        if let Some(known) = done.get(&term) {
            return *known;
        }
        let Node::Apply(operator, operands) = self.node(term) else { return term };
        let operands: Operands =
            operands.iter().map(|each| self.replaced(*each, variable, done)).collect();
        let rebuilt = self.apply(operator, &operands);
        done.insert(term, rebuilt);
        rebuilt
    }

    fn raw(&self, operator: Operator, operands: &[Term]) -> Term {
        self.intern(Node::Apply(operator, operands.into()))
    }

    /// Some operand is not a constant.
    fn simplified(&self, operator: &Operator, operands: &[Term]) -> Option<Term> {
        use Operator as O;
        let is_constant = |term: Term| self.as_constant(term).is_some();
        let is = |term: Term, value: i8| {
            self.as_constant(term)
                .and_then(Value::as_integer)
                .is_some_and(|known| *known == value.into())
        };
        let is_empty = |term: Term| self.as_constant(term).and_then(Value::as_str) == Some("");
        // For `rest + constant` and the like: the two parts.
        let split = |term: Term, operator: &O| {
            self.operands_of(term, operator)
                .filter(|parts| is_constant(parts[1]))
                .map(|parts| (parts[0], parts[1]))
        };
        Some(match (operator, operands) {
            (O::Equal | O::AtMost, [a, b]) if a == b => Term::TRUE,
            // A constant stands last.
            (O::Equal | O::Add | O::Multiply, &[a, b])
                if (is_constant(a), a) > (is_constant(b), b) =>
            {
                self.apply(operator, &[b, a])
            }
            (O::Equal, &[a, b]) if self.sort(a) == Sort::Boolean => self.choose(a, b, self.not(b)),
            (O::Add, &[a, b]) if is(b, 0) => a,
            (O::Multiply | O::Divide | O::Quotient, &[a, b]) if is(b, 1) => a,
            (O::Multiply | O::Divide | O::Quotient, &[_, b]) if is(b, 0) => b,
            (O::Add | O::Multiply, &[a, b]) if is_constant(b) => {
                let (rest, constant) = split(a, operator)?;
                self.apply(operator, &[rest, self.apply(operator, &[constant, b])])
            }
            (O::Floor, &[a]) if self.sort(a) == Sort::Integer => a,
            (O::Concat, &[a, b] | &[b, a]) if is_empty(b) => a,
            (O::Equal | O::AtMost, &[a, b]) => return self.compared_in_range(operator, a, b),
            _ => return None,
        })
    }

    /// A comparison that a variable's range settles.
    fn compared_in_range(&self, operator: &Operator, a: Term, b: Term) -> Option<Term> {
        let range = |term| match self.node(term) {
            Node::Constant(Value::Integer(value)) => Some((value, value)),
            Node::Variable(variable) => variable.range.as_ref().map(|range| (&range.0, &range.1)),
            _ => None,
        };
        let (a, b) = (range(a)?, range(b)?);
        match operator {
            _ if a.0 > b.1 => Some(Term::FALSE),
            _ if a.1 < b.0 => Some(Term::of(*operator == Operator::AtMost)),
            Operator::AtMost if a.1 == b.0 => Some(Term::TRUE),
            _ => None,
        }
    }

    /// Moves the operator to the constants of a lookup. That folds it, or keeps a product linear.
    fn lifted(&self, operator: &Operator, operands: &[Term]) -> Option<Term> {
        let leaves = |term: &Term| self.entry(*term).leaves;
        let at = operands.iter().rposition(|each| (2..=LIFTED_LEAVES).contains(&leaves(each)))?;
        let folds = operands.iter().filter(|each| leaves(each) != 1).count() == 1;
        let linearises = matches!(
            (operator, at),
            (Operator::Multiply, _) | (Operator::Divide | Operator::Quotient, 1)
        );
        if !folds && !linearises {
            return None;
        }
        let parts = self.operands_of(operands[at], &Operator::If)?;
        // The branches of a lookup share much, which would be lifted again and again.
        let key = Node::Apply(operator.clone(), operands.into());
        if let Some(known) = self.liftings.borrow().get(&key) {
            return Some(*known);
        }
        let [then, otherwise] = [parts[1], parts[2]].map(|branch| {
            let mut operands = Operands::from(operands);
            operands[at] = branch;
            self.apply(operator, &operands)
        });
        let lifted = self.choose(parts[0], then, otherwise);
        self.charge(super::WORK_PER_TERM);
        self.liftings.borrow_mut().insert(key, lifted);
        Some(lifted)
    }
}
