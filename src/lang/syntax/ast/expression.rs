//! Expressions and types, which specs and hypotheses share.

use dashu_int::IBig;
use dashu_ratio::RBig;

use super::{Ident, Name};
use mbtgen_core::source::Span;

/// `name [: Type] [= expr]`: an attribute, parameter, alias, variable or field.
#[derive(Clone, Debug)]
pub struct Binding {
    pub name: Ident,
    pub annotation: Option<Type>,
    pub value: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Choice {
    pub variable: Binding,
    pub condition: Option<Expr>,
    pub body: Expr,
}

#[derive(Clone, Debug)]
pub struct Type {
    pub kind: TypeKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum TypeKind {
    Named(Ident),
    Range(Box<Expr>, Box<Expr>),
    /// `Set(T)`, `Map(K, V)` and the like.
    Applied(Ident, Vec<Type>),
    Tuple(Vec<Binding>),
    /// `Class or deleted`, which only a parameter of an operation has.
    OrDeleted(Box<Type>),
    /// `T[least..most]`, where no `most` is `*`.
    Counted {
        element: Box<Type>,
        least: IBig,
        most: Option<IBig>,
    },
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Boolean(bool),
    Integer(IBig),
    Real(RBig),
    String(Name),
    Null,
    Invalid,
    SelfValue,
    Sender,
    Result,
    EnumLiteral(Ident, Ident),
    /// A literal with its payload.
    Variant(Ident, Ident, Vec<Expr>),
    Group(Box<Expr>),
    Member(Box<Member>),
    /// `(…)@pre`: the whole expression in the state before.
    AtPre(Box<Expr>),
    Unary(UnaryOperator, Box<Expr>),
    Binary(BinaryOperator, Box<Expr>, Box<Expr>),
    If {
        branches: Vec<(Expr, Expr)>,
        otherwise: Option<Box<Expr>>,
    },
    Let(Vec<Binding>, Box<Expr>),
    Choose(Box<Choice>),
    /// Each item is an element, or the two ends of a range.
    Collection {
        kind: Ident,
        element: Option<Box<Type>>,
        items: Vec<(Expr, Option<Expr>)>,
    },
    Map(Vec<(Expr, Expr)>),
    Tuple(Vec<Binding>),
    Send {
        receiver: Option<Box<Expr>>,
        message: Ident,
        arguments: Vec<Expr>,
    },
    New {
        class: Ident,
        fields: Vec<(Ident, Expr)>,
    },
    /// The argument of `oclIsKindOf` and the like.
    Type(Box<Type>),
}

/// `name`, `source.name` or `source->name`, each with or without `@pre` and arguments.
#[derive(Clone, Debug)]
pub struct Member {
    pub source: Option<Expr>,
    pub arrow: bool,
    pub name: Ident,
    pub at_pre: bool,
    pub arguments: Option<Arguments>,
}

#[derive(Clone, Debug, Default)]
pub struct Arguments {
    pub binders: Binders,
    pub values: Vec<Expr>,
}

/// What stands before the `|` of an iterator.
#[derive(Clone, Debug, Default)]
pub struct Binders {
    pub variables: Vec<Binding>,
    /// The `v` of `k <- v`.
    pub map_value: Option<Ident>,
    pub accumulator: Option<Box<Binding>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOperator {
    Not,
    Minus,
    Plus,
    Delete,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOperator {
    Times,
    Divide,
    Div,
    Mod,
    Plus,
    Minus,
    Less,
    Greater,
    LessOrEqual,
    GreaterOrEqual,
    Equal,
    NotEqual,
    AddTo,
    TakeFrom,
    And,
    Or,
    Xor,
    Implies,
}

impl BinaryOperator {
    /// The comparison that holds just where this one fails.
    pub fn opposite(self) -> Option<Self> {
        Some(match self {
            Self::Less => Self::GreaterOrEqual,
            Self::GreaterOrEqual => Self::Less,
            Self::Greater => Self::LessOrEqual,
            Self::LessOrEqual => Self::Greater,
            Self::Equal => Self::NotEqual,
            Self::NotEqual => Self::Equal,
            _ => return None,
        })
    }

    pub fn spelling(self) -> &'static str {
        match self {
            Self::Times => "*",
            Self::Divide => "/",
            Self::Div => "div",
            Self::Mod => "mod",
            Self::Plus => "+",
            Self::Minus => "-",
            Self::Less => "<",
            Self::Greater => ">",
            Self::LessOrEqual => "<=",
            Self::GreaterOrEqual => ">=",
            Self::Equal => "=",
            Self::NotEqual => "<>",
            Self::AddTo => "+=",
            Self::TakeFrom => "-=",
            Self::And => "and",
            Self::Or => "or",
            Self::Xor => "xor",
            Self::Implies => "implies",
        }
    }
}

impl Expr {
    pub fn of_name(name: Ident) -> Self {
        let span = name.span;
        let member = Member { source: None, arrow: false, name, at_pre: false, arguments: None };
        Self { kind: ExprKind::Member(member.into()), span }
    }

    /// The name, if the expression is nothing else.
    pub fn as_name(&self) -> Option<&Ident> {
        let ExprKind::Member(member) = &self.kind else { return None };
        let bare = member.source.is_none() && member.arguments.is_none() && !member.at_pre;
        bare.then_some(&member.name)
    }

    pub fn ungrouped(&self) -> &Self {
        match &self.kind {
            ExprKind::Group(inner) => inner.ungrouped(),
            _ => self,
        }
    }

    /// The operands of `a and b and c`. Parentheses are not opened.
    pub fn chained_by(&self, operator: BinaryOperator) -> Vec<&Self> {
        let mut rest = self;
        let mut operands = Vec::new();
        while let ExprKind::Binary(found, left, right) = &rest.kind
            && *found == operator
        {
            operands.push(&**right);
            rest = left;
        }
        operands.push(rest);
        operands.reverse();
        operands
    }
}
