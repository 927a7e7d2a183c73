//! The bindings under which a way has come so far, as a Sequence of tuples.
//!
//! Each guard and each token narrows or widens it, and the outcome is an alias. So a later part that
//! fails for one token is tried with the others, and "some row is left" is a decision outside any loop.

use super::way::{Expander, Way};
use crate::code;
use mbtgen_core::model::{Expr, ExprKind, IteratorKind, Kind, Name, Primitive, Slot, build};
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
        self.columns.iter().map(|slot| (*slot, row.clone().field(&column(*slot)))).collect()
    }

    fn packed(&self, span: Span) -> Expr {
        match &self.columns[..] {
            [] => code::boolean(true, span),
            all => build::tuple(
                all.iter().map(|slot| (column(*slot), build::local(*slot, span))).collect(),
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
        let slot = self.checker.slot();
        let span = value.span;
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
        let rows = &mut way.rows;
        let span = condition.span;
        let row = self.checker.slot();
        let mut known = rows.unpacked(&build::local(row, span));
        rows.columns.extend(rows.pending.iter().map(|(slot, _)| *slot));
        known.append(&mut rows.pending);
        rows.columns.extend(candidates.iter().flat_map(|(token, _, bindings)| {
            bindings.iter().map(|(slot, _)| *slot).chain([*token])
        }));
        let listed = |all| build::apply(Primitive::Collection(Kind::Sequence), all, span);
        let mut left =
            build::conditional(condition, listed(vec![rows.packed(span)]), listed(Vec::new()));
        if let Some((token, all, bindings)) = candidates {
            left = for_each(all, token, code::bind_all(bindings, left));
            rows.may_be_several = true;
        }
        left = code::bind_all(known, left);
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
        let truth = code::boolean(true, self.span);
        if way.rows.all.is_none() || !way.rows.pending.is_empty() {
            self.filter(way, None, truth.clone());
        }
        way.rows.all.clone().unwrap_or(truth)
    }
}

fn column(slot: Slot) -> Name {
    format!("v{}", slot.0).into()
}

fn for_each(all: Expr, element: Slot, rows: Expr) -> Expr {
    all.iterate(IteratorKind::Collect(Kind::Sequence), element, rows).with(Primitive::Flatten)
}
