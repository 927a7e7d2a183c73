//! The bindings under which a way has come so far, as a Sequence of tuples.
//!
//! Each guard and each token narrows or widens it, and the outcome is an alias. So a later part that
//! fails for one token is tried with the others, and "some row is left" is a decision outside any loop.

use super::way::{Expander, Way};
use mbtgen_core::model::{Expr, ExprKind, IteratorKind, Kind, Name, Primitive, Slot, Value, build};
use mbtgen_core::source::Span;

#[derive(Clone, Default)]
pub struct Rows {
    /// There is none at the start, which has one empty row.
    all: Option<Expr>,
    /// The slots that a row holds.
    columns: Vec<Slot>,
    /// Those that have yet to be put into the rows.
    pending: Vec<(Slot, Expr)>,
    pub may_be_several: bool,
}

/// The slot of a token, all that it may be, and what is bound from it.
pub type Candidates = (Slot, Expr, Vec<(Slot, Expr)>);

impl Rows {
    pub fn bind(&mut self, slot: Slot, value: Expr) {
        self.pending.push((slot, value));
    }

    pub fn unpacked(&self, row: &Expr) -> Vec<(Slot, Expr)> {
        self.columns.iter().map(|own| (*own, row.clone().field(&column(*own)))).collect()
    }

    fn packed(&self, span: Span) -> Expr {
        match &self.columns[..] {
            [] => build::constant(Value::Boolean(true), span),
            all => build::tuple(
                all.iter().map(|own| (column(*own), build::local(*own, span))).collect(),
                span,
            ),
        }
    }
}

impl<'a> Expander<'a, '_> {
    /// The code that reads the value from now on.
    pub fn kept(&mut self, way: &mut Way<'a>, value: Expr) -> Expr {
        if let ExprKind::Named(_) | ExprKind::Local(_) = value.kind
            && value.written.is_none()
        {
            return value;
        }
        let (slot, span) = (self.checker.slot(), value.span);
        way.rows.bind(slot, value);
        build::local(slot, span)
    }

    /// Keeps the rows that meet the condition, each with any of the candidates. Gives that one is left.
    pub fn filter(
        &mut self,
        way: &mut Way<'a>,
        candidates: Option<Candidates>,
        condition: Expr,
    ) -> Expr {
        let (rows, span, row) = (&mut way.rows, condition.span, self.checker.slot());
        let mut known = rows.unpacked(&build::local(row, span));
        rows.columns.extend(rows.pending.iter().map(|own| own.0));
        known.append(&mut rows.pending);
        rows.columns
            .extend(candidates.iter().flat_map(|own| own.2.iter().map(|own| own.0).chain([own.0])));
        let listed = |all| build::apply(Primitive::Collection(Kind::Sequence), all, span);
        let mut left =
            build::conditional(condition, listed(vec![rows.packed(span)]), listed(Vec::new()));
        if let Some((token, all, bindings)) = candidates {
            (left, rows.may_be_several) = (for_each(all, token, with(bindings, left)), true);
        }
        left = with(known, left);
        if let Some(all) = rows.all.take() {
            left = for_each(all, row, left);
        }
        self.aliases.push(left);
        let left = Expr::new(span, ExprKind::Alias(self.aliases.len() - 1));
        rows.all = Some(left.clone());
        left.with(Primitive::IsEmpty).negated()
    }

    /// The rows with all that has been bound.
    pub fn finished(&mut self, way: &mut Way<'a>) -> Expr {
        let truth = build::constant(Value::Boolean(true), self.span);
        if way.rows.all.is_none() || !way.rows.pending.is_empty() {
            self.filter(way, None, truth.clone());
        }
        way.rows.all.clone().unwrap_or(truth)
    }
}

fn column(slot: Slot) -> Name {
    format!("v{}", slot.0).into()
}

fn with(bindings: Vec<(Slot, Expr)>, body: Expr) -> Expr {
    bindings.into_iter().rfold(body, |body, (slot, value)| build::bind(slot, value, body))
}

fn for_each(all: Expr, element: Slot, rows: Expr) -> Expr {
    all.iterate(IteratorKind::Collect(Kind::Sequence), element, rows).with(Primitive::Flatten)
}
