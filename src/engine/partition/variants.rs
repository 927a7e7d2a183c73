//! The clauses that say which values a sub-domain is tested with: `uniform`, `exhaustive` and
//! `boundaries`.

use dashu_base::UnsignedAbs;
use dashu_int::{IBig, UBig};
use dashu_ratio::RBig;

use super::node::Node;
use super::shortfall::too_many_tests;
use super::{Explorer, Halt, Halted};
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::model::hypothesis::{Boundaries, VariableId};
use mbtgen_core::model::{Domain, Value};
use mbtgen_core::source::Span;
use mbtgen_smt::fork::{Conditions, Obstacle};
use mbtgen_smt::picker::{NamedInput, Picker, Used};
use mbtgen_smt::solver::Path;
use mbtgen_smt::symbolic::{Leaf, Role, Symbolic};
use mbtgen_smt::term::{Node as TermNode, Operator, Sort, Term};

/// A variable whose type is infinite counts as finite if `where` keeps it within these.
const FINITE_BITS: usize = 40;
const FINITE_VALUES: usize = 1_000;

/// A part of a sub-domain that lies on one of its borders.
pub struct Border {
    pub path: Path,
    pub variable: Term,
    /// The name of the input, and what of it is on the border.
    pub label: String,
    pub measure: Term,
}

type Combination = [(VariableId, Value)];

impl Explorer<'_> {
    /// Binds each `uniform` variable to the simplest value that yields a test, a valid one if any does.
    pub(super) fn fix_uniform(&mut self, root: &mut Node) -> Halted<()> {
        for (id, _) in &self.block.uniform {
            let mut best: Option<(bool, Value)> = None;
            self.explore(root.clone(), &mut |explorer, node, valid| {
                let Some((value, _)) =
                    node.binding(*id).filter(|_| node.conditions.undecided.is_none())
                else {
                    return Ok(());
                };
                let mut path = node.conditions.path.clone();
                let mut inputs: Vec<&NamedInput> =
                    node.inputs.iter().map(|input| &**input).collect();
                inputs.sort_by_key(|input| input.variable != Some(*id));
                inputs.truncate(
                    if inputs.first().is_some_and(|first| first.variable == Some(*id)) {
                        1
                    } else {
                        inputs.len()
                    },
                );
                if explorer
                    .picker()
                    .keep_reals_plain(&inputs, &node.conditions.path.facts, &mut path)
                    .is_some()
                {
                    inputs.iter().for_each(|input| {
                        explorer.picker().pick(input, &mut path, &mut Used::default())
                    });
                    let value = value.under(explorer.terms, &path.witness);
                    best = best
                        .take()
                        .into_iter()
                        .chain([(valid, value)])
                        .min_by_key(|(valid, value)| (!valid, explorer.rank(value)));
                }
                Ok(())
            })?;
            root.bindings
                .extend(best.map(|(_, value)| (*id, (Symbolic::Known(value), Term::FALSE))));
            self.forget_exploration();
        }
        Ok(())
    }

    /// Simpler values rank lower.
    fn rank(&self, value: &Value) -> Vec<UBig> {
        let rank = |parts: &[usize]| parts.iter().map(|part| UBig::from(*part)).collect::<Vec<_>>();
        match value {
            Value::Invalid(_) | Value::Null => rank(&[1]),
            Value::Boolean(value) => rank(&[0, usize::from(!value)]),
            Value::Literal(id) => rank(&[0, id.0]),
            Value::Object(id) => rank(&[0, id.0]),
            Value::Integer(_) | Value::Fraction(_) => {
                let (numerator, denominator) = value.as_rational().unwrap_or_default().into_parts();
                let sign = [IBig::ONE, IBig::NEG_ONE, IBig::ZERO]
                    .iter()
                    .position(|sign| *sign == numerator.signum());
                vec![UBig::ZERO, denominator, sign.unwrap_or(0).into(), numerator.unsigned_abs()]
            }
            Value::String(text) => {
                let (place, length) = self.string_places.rank(text);
                rank(&[0, usize::from(text.is_empty()), place, length])
                    .into_iter()
                    .chain(text.chars().map(|c| UBig::from(c as u32)))
                    .collect()
            }
            Value::Tuple(fields) => rank(&[0])
                .into_iter()
                .chain(fields.iter().flat_map(|field| self.rank(&field.1)))
                .collect(),
            Value::Collection(_) => {
                let items = value.items();
                rank(&[0, usize::from(items.is_empty()), items.len()])
                    .into_iter()
                    .chain(items.iter().flat_map(|item| self.rank(item)))
                    .collect()
            }
        }
    }

    pub(super) fn require_finite(&mut self, root: &Node, id: VariableId, span: Span) -> Halted<()> {
        let (terms, variable, mut node) = (self.terms, &self.block.variables[id.0], root.clone());
        if variable.uses.iter().any(|domain| domain.cardinality(self.model).is_some()) {
            return Ok(());
        }
        let Some(value) = self.variable(&mut node, id) else { return Ok(()) };
        let mut domain = &variable.domain;
        while let Domain::Named(named) = domain {
            let verdict = named.predicate.and_then(|def| {
                self.evaluate(
                    &mut node,
                    &self.model[def].body,
                    vec![value.clone()],
                    &root.cursor.world,
                )
            });
            verdict.into_iter().for_each(|(holds, doubt)| {
                _ = self.require(&mut node, self.algebra().truth(&holds).holds, doubt)
            });
            domain = &named.base;
        }
        if !self
            .block
            .constraints
            .iter()
            .all(|constraint| self.require_formula(&mut node, constraint, &root.cursor.world))
        {
            return Ok(());
        }
        let is_finite = match self.algebra().whole_number(&value.0) {
            Some(number) => {
                let largest = IBig::ONE << FINITE_BITS;
                let is_small =
                    terms.between(terms.integer(-&largest), number, terms.integer(largest));
                node.conditions
                    .with(terms, &mut self.solver, terms.not(is_small), Term::FALSE)
                    .is_none()
            }
            None => {
                matches!(self.values(&node, &value.0, FINITE_VALUES), (values, None) if values.len() <= FINITE_VALUES)
            }
        };
        let name = &variable.name;
        let error = Diagnostic::error(
            span,
            format!("`{name}` has endless values, so tests cannot take every one"),
        );
        let help = (self.block.phrases.bound)(name);
        if is_finite { Ok(()) } else { Err(Halt::Error(error.help(help).into())) }
    }

    /// Calls `visit` with the node narrowed to each combination of the variables' values.
    pub(super) fn each_combination(
        &mut self,
        node: &Node,
        variables: &[(VariableId, Span)],
        chosen: &mut Vec<(VariableId, Value)>,
        visit: &mut dyn FnMut(&mut Self, &Node, &Combination) -> Halted<()>,
    ) -> Halted<()> {
        let Some(((id, _), later)) = variables.split_first() else {
            return visit(self, node, chosen);
        };
        let Some((variable, _)) = node.binding(*id) else {
            return self.each_combination(node, later, chosen, visit);
        };
        let (mut values, obstacle) = self.values(node, variable, self.options.max_tests);
        if values.len() > self.options.max_tests {
            return Err(too_many_tests(self.block, self.options));
        }
        if let Some(obstacle) = obstacle {
            self.note_undecided(
                node,
                None,
                obstacle,
                &format!("further values of `{}` in ", self.block.variables[id.0].name),
            );
        }
        values.sort_by_cached_key(|value| (value.as_rational(), self.rank(value)));
        for value in values {
            let mut narrowed = node.clone();
            let is_value = self.algebra().equal(variable, &Symbolic::Known(value.clone()));
            if self.require(&mut narrowed, is_value, Term::FALSE) {
                chosen.push((*id, value));
                self.each_combination(&narrowed, later, chosen, visit)?;
                chosen.pop();
            }
        }
        Ok(())
    }

    /// Stops once there are more than `most`. With an obstacle, there may be further values.
    fn values(
        &mut self,
        node: &Node,
        variable: &Symbolic,
        most: usize,
    ) -> (Vec<Value>, Option<Obstacle>) {
        let (terms, number) = (self.terms, self.algebra().whole_number(variable));
        let (mut values, mut obstacle) = (Vec::new(), None);
        // Each entry is a part of the values that is still to be searched.
        let mut pending = vec![(node.conditions.clone(), [Term::TRUE; 2], Term::FALSE)];
        while let Some((conditions, [above, below], doubt)) =
            pending.pop().filter(|_| values.len() <= most)
        {
            let Some(found) =
                conditions.with(terms, &mut self.solver, terms.and(above, below), doubt)
            else {
                continue;
            };
            if found.undecided.is_some() {
                obstacle = found.undecided;
                continue;
            }
            let value = variable.under(terms, &found.path.witness);
            if let Some(number) = number {
                let at = terms.constant(terms.evaluate(number, &found.path.witness));
                pending.push((conditions.clone(), [above, terms.less(number, at)], doubt));
                pending.push((conditions, [terms.less(at, number), below], doubt));
            } else {
                let mut algebra = self.algebra();
                let differs = terms.not(algebra.equal(variable, &Symbolic::Known(value.clone())));
                pending.push((found, [differs, Term::TRUE], algebra.doubt));
            }
            values.push(value);
        }
        (values, obstacle)
    }

    /// A sub-domain holds the values on its side of each border. Its neighbour holds the others.
    pub(super) fn borders(&mut self, node: &Node) -> Vec<Border> {
        let (terms, mut borders) = (self.terms, Vec::new());
        let is_wanted = |input: &NamedInput| match &self.block.boundaries {
            Boundaries::All => !input.is_pick,
            Boundaries::Of(variables) => input.variable.is_some_and(|id| variables.contains(&id)),
        };
        let wanted: Vec<_> = node.inputs.iter().filter(|input| is_wanted(input)).collect();
        for (input, leaf) in
            wanted.into_iter().flat_map(|input| input.leaves.iter().map(move |leaf| (input, leaf)))
        {
            let (measure, label) = match leaf.role {
                Role::Integer | Role::Real => (leaf.variable, input.name.to_string()),
                Role::Size => (leaf.variable, format!("{} size", input.name)),
                Role::String => (terms.length(leaf.variable), format!("{} size", input.name)),
                Role::IsNull | Role::Boolean | Role::Literal | Role::Pick => continue,
            };
            for is_on_border in self.border_conditions(&node.conditions, leaf, measure) {
                let wish = terms.and(leaf.matters, is_on_border);
                let Some(on) = node.conditions.with(terms, &mut self.solver, wish, Term::FALSE)
                else {
                    continue;
                };
                if let Some(obstacle) = on.undecided {
                    self.note_undecided(
                        node,
                        None,
                        obstacle,
                        &format!("a border of `{}` in ", input.name),
                    );
                } else {
                    borders.push(Border {
                        path: on.path,
                        variable: leaf.variable,
                        label: label.clone(),
                        measure,
                    });
                }
            }
        }
        borders
    }

    /// For each comparison and direction: one step that way flips it and leaves the sub-domain.
    fn border_conditions(&self, conditions: &Conditions, leaf: &Leaf, measure: Term) -> Vec<Term> {
        let terms = self.terms;
        let is_about = |term: &Term| terms.mentions(*term, leaf.variable);
        let Conditions { path, bounds, .. } = conditions;
        let facts: Vec<Term> = path
            .facts
            .iter()
            .copied()
            .filter(|fact| is_about(fact) && !bounds.contains(fact))
            .collect();
        let is_comparison = |part: &Term| matches!(terms.node(*part), TermNode::Apply(Operator::AtMost | Operator::Equal, sides) if terms.sort(sides[0]) != Sort::String);
        let comparisons: Vec<Term> = terms
            .parts(&facts)
            .into_iter()
            .filter(|part| is_about(part) && is_comparison(part))
            .collect();
        let step = terms.constant(Value::number(RBig::from_parts(
            1.into(),
            if leaf.role == Role::Real { 1000u16 } else { 1 }.into(),
        )));
        let mut conditions = Vec::new();
        for step in [terms.negate(step), step] {
            let mut moved = [&comparisons[..], &facts].concat();
            terms.replace(&mut moved, measure, terms.add(measure, step));
            let leaves = terms.not(terms.all(moved[comparisons.len()..].iter().copied()));
            conditions.extend(
                comparisons
                    .iter()
                    .zip(&moved)
                    .map(|(here, there)| terms.and_not(leaves, terms.equal(*here, *there))),
            );
        }
        let ends = match (
            leaf.role,
            terms.as_variable(leaf.variable).and_then(|variable| variable.range.clone()),
        ) {
            (Role::Size, _) => vec![IBig::ZERO],
            (_, Some(range)) if range != (i64::MIN.into(), i64::MAX.into()) => {
                vec![range.0, range.1]
            }
            _ => Vec::new(),
        };
        conditions.extend(ends.into_iter().map(|end| terms.equal(measure, terms.integer(end))));
        conditions
    }
}

impl<'a> Explorer<'a> {
    pub fn picker(&mut self) -> Picker<'_, 'a> {
        Picker { terms: self.terms, solver: &mut self.solver, string_places: &self.string_places }
    }

    /// The path is the node's or a narrower one. The variable that is to give way is picked last.
    /// There is no witness if some Real has no short decimal form.
    pub fn simplest(
        &mut self,
        node: &Node,
        mut path: Path,
        last: Option<Term>,
    ) -> Option<Vec<Value>> {
        let mut used = Used::default();
        for planned in node.runs().flatten() {
            used.extend(
                planned.call.arguments.iter().filter_map(|argument| argument.0.known()).cloned(),
            );
        }
        let mut inputs: Vec<&NamedInput> = node.inputs.iter().map(|input| &**input).collect();
        inputs.sort_by_key(|input| input.leaves.iter().any(|leaf| Some(leaf.variable) == last));
        self.picker().keep_reals_plain(&inputs, &node.conditions.path.facts, &mut path)?;
        for input in inputs {
            self.picker().pick(input, &mut path, &mut used);
        }
        Some(path.witness)
    }
}
