//! Hash-consed terms over Booleans, numbers and strings.
//!
//! Terms are built only through constructors that fold constants, so a step whose inputs are known
//! makes no work for the solver. Every operator is total: `symbolic` tracks `invalid` apart.

mod build;
mod evaluate;
mod variables;

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use dashu_int::IBig;
use elsa::FrozenVec;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

pub use evaluate::apply;
use mbtgen_core::model::{Regex, Value};
use variables::{SetId, VariableSets};

const WORK_PER_LOOKUP: usize = 6;
/// Most of this is for its memory.
const WORK_PER_TERM: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sort {
    Boolean,
    Integer,
    Real,
    String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Constant(Value),
    Variable(Variable),
    Apply(Operator, Operands),
}

/// Variables are numbered along a path, so that the same question on two paths is one term.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Variable {
    pub ordinal: usize,
    pub sort: Sort,
    pub range: Option<(IBig, IBig)>,
}

/// Integers and Reals mix freely. Dividing by zero gives zero. Positions count from 0.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Not,
    And,
    If,
    Equal,
    /// On numbers or on strings.
    AtMost,
    Add,
    Multiply,
    Divide,
    /// Truncates.
    Quotient,
    Floor,
    Concat,
    Length,
    /// From a position, at most so many characters.
    Substring,
    /// -1 if the second operand is not in the first.
    Find,
    StartsWith,
    EndsWith,
    Matches(Arc<Regex>),
    /// The number that a string of digits stands for, and -1 for any other string.
    FromDigits,
    /// The digits of a number, and nothing for a negative one.
    ToDigits,
    UpperCase,
    LowerCase,
    ShowReal,
}

pub type Operands = SmallVec<[Term; 4]>;

pub struct Terms {
    entries: FrozenVec<Box<Entry>>,
    index: RefCell<FxHashMap<Node, Term>>,
    memo: RefCell<evaluate::Memo>,
    variable_sets: VariableSets,
    /// What `lifted` has made of each application.
    liftings: RefCell<FxHashMap<Node, Term>>,
    work: Cell<u64>,
}

struct Entry {
    node: Node,
    sort: Sort,
    variables: SetId,
    /// For a constant, or a tree of `If`s over constants: how many. Otherwise 0.
    leaves: u32,
    /// Whether it does more with strings than compare them for equality.
    reads_strings: bool,
}

impl Term {
    pub const FALSE: Self = Self(0);
    pub const TRUE: Self = Self(1);

    pub fn of(holds: bool) -> Self {
        Self(holds.into())
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Default for Terms {
    fn default() -> Self {
        let terms = Self {
            entries: FrozenVec::new(),
            index: RefCell::default(),
            memo: RefCell::default(),
            variable_sets: VariableSets::default(),
            liftings: RefCell::default(),
            work: Cell::new(0),
        };
        terms.constant(Value::Boolean(false));
        terms.constant(Value::Boolean(true));
        terms
    }
}

impl Terms {
    /// All that has been done with these terms, in the units of the budget.
    pub fn work(&self) -> u64 {
        self.work.get() + self.variable_sets.work()
    }

    pub(crate) fn charge(&self, work: usize) {
        self.work.set(self.work.get() + work as u64);
    }

    pub fn count(&self) -> usize {
        self.entries.len()
    }

    /// The value is a Boolean, a number or a string.
    pub fn constant(&self, value: Value) -> Term {
        self.intern(Node::Constant(value))
    }

    pub fn integer(&self, value: impl Into<IBig>) -> Term {
        self.constant(Value::integer(value))
    }

    pub fn string(&self, text: &str) -> Term {
        self.constant(Value::string(text))
    }

    pub fn variable(&self, variable: Variable) -> Term {
        self.intern(Node::Variable(variable))
    }

    pub fn node(&self, term: Term) -> &Node {
        &self.entry(term).node
    }

    pub fn sort(&self, term: Term) -> Sort {
        self.entry(term).sort
    }

    pub fn variables(&self, term: Term) -> &[Term] {
        self.variable_sets.members(self.entry(term).variables)
    }

    pub fn mentions(&self, term: Term, variable: Term) -> bool {
        self.variables(term).binary_search(&variable).is_ok()
    }

    pub fn reads_strings(&self, term: Term) -> bool {
        self.entry(term).reads_strings
    }

    /// Whether its own operator does more with strings than compare them for equality.
    pub fn is_string_operation(&self, term: Term) -> bool {
        self.works_on_strings(self.node(term), self.sort(term))
    }

    fn works_on_strings(&self, node: &Node, sort: Sort) -> bool {
        match node {
            Node::Constant(_)
            | Node::Variable(_)
            | Node::Apply(Operator::If | Operator::Equal, _) => false,
            Node::Apply(_, operands) => {
                sort == Sort::String || self.sort(operands[0]) == Sort::String
            }
        }
    }

    pub fn as_constant(&self, term: Term) -> Option<&Value> {
        if let Node::Constant(value) = self.node(term) { Some(value) } else { None }
    }

    pub fn as_variable(&self, term: Term) -> Option<&Variable> {
        if let Node::Variable(variable) = self.node(term) { Some(variable) } else { None }
    }

    pub fn operands_of(&self, term: Term, wanted: &Operator) -> Option<&[Term]> {
        match self.node(term) {
            Node::Apply(operator, operands) if operator == wanted => Some(operands),
            _ => None,
        }
    }

    /// The operands of an `And`, or else the term itself.
    pub fn conjuncts<'a>(&'a self, term: &'a Term) -> &'a [Term] {
        self.operands_of(*term, &Operator::And).unwrap_or(std::slice::from_ref(term))
    }

    /// Each distinct term inside the roots, parents first.
    pub fn parts(&self, roots: &[Term]) -> Vec<Term> {
        let mut pending: Vec<Term> = roots.iter().rev().copied().collect();
        let (mut seen, mut parts) = (FxHashSet::default(), Vec::new());
        while let Some(term) = pending.pop() {
            if seen.insert(term) {
                parts.push(term);
                if let Node::Apply(_, operands) = self.node(term) {
                    pending.extend(operands.iter().rev());
                }
            }
        }
        self.charge(WORK_PER_LOOKUP * parts.len());
        parts
    }

    /// The node at this place, if there are that many.
    pub fn node_at(&self, index: usize) -> Option<&Node> {
        self.entries.get(index).map(|entry| &entry.node)
    }

    fn entry(&self, term: Term) -> &Entry {
        &self.entries[term.index()]
    }

    fn intern(&self, node: Node) -> Term {
        self.charge(WORK_PER_LOOKUP);
        if let Some(term) = self.index.borrow().get(&node) {
            return *term;
        }
        self.charge(WORK_PER_TERM);
        let term = Term(self.entries.len() as u32);
        let mut entry = Entry {
            sort: self.sort_of(&node),
            node: node.clone(),
            variables: SetId::EMPTY,
            leaves: 0,
            reads_strings: false,
        };
        match &node {
            Node::Constant(_) => entry.leaves = 1,
            Node::Variable(_) => entry.variables = self.variable_sets.only(term),
            Node::Apply(operator, operands) => {
                for operand in operands {
                    let more = self.entry(*operand).variables;
                    entry.variables = self.variable_sets.union(entry.variables, more);
                }
                entry.reads_strings = self.works_on_strings(&node, entry.sort)
                    || operands.iter().any(|each| self.reads_strings(*each));
                if let (Operator::If, [_, then, otherwise]) = (operator, &operands[..])
                    && let [a, b] = [then, otherwise].map(|each| self.entry(*each).leaves)
                    && a.min(b) > 0
                {
                    entry.leaves = a.saturating_add(b);
                }
            }
        }
        self.entries.push(entry.into());
        self.index.borrow_mut().insert(node, term);
        term
    }

    fn sort_of(&self, node: &Node) -> Sort {
        use Operator as O;
        match node {
            Node::Constant(Value::Integer(_)) => Sort::Integer,
            Node::Constant(Value::Fraction(_)) => Sort::Real,
            Node::Constant(Value::String(_)) => Sort::String,
            Node::Constant(_) => Sort::Boolean,
            Node::Variable(variable) => variable.sort,
            Node::Apply(operator, operands) => match operator {
                O::Not
                | O::And
                | O::Equal
                | O::AtMost
                | O::StartsWith
                | O::EndsWith
                | O::Matches(_) => Sort::Boolean,
                O::If | O::Add | O::Multiply
                    if operands.iter().any(|each| self.sort(*each) == Sort::Real) =>
                {
                    Sort::Real
                }
                O::If => self.sort(operands[1]),
                O::Divide => Sort::Real,
                O::Add
                | O::Multiply
                | O::Quotient
                | O::Floor
                | O::Length
                | O::Find
                | O::FromDigits => Sort::Integer,
                O::Concat
                | O::Substring
                | O::ToDigits
                | O::UpperCase
                | O::LowerCase
                | O::ShowReal => Sort::String,
            },
        }
    }
}
