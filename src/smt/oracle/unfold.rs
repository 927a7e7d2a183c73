//! Runs a step with its picks open and all its paths merged, from a state that is partly open.

use crate::solver::{Answer, Path, Solver};
use crate::symbolic::{
    Call, Chooser, Executor, Input, Leaf, Merged, Reach, Role, Stop, Stopped, Symbolic, World,
};
use crate::term::{Term, Terms};
use mbtgen_core::model::{Domain, Model, Operation, Pick, Value};
use mbtgen_core::options::Bounds;

/// Their variables have no range of their own, so all that is known of them stands in some fact.
pub struct Picks {
    pub values: Vec<Symbolic>,
    /// For each pick.
    pub leaves: Vec<Vec<Leaf>>,
    /// What their types demand beyond what the post checks.
    pub is_typed: Term,
    pub is_within_bound: Term,
}

pub struct Unfolded {
    pub merged: Merged,
    pub world: World,
    /// Where this holds, a bound may have made any of it wrong.
    pub doubt: Term,
}

/// Folds each condition that the path settles. Variables that are newer than the path stay open.
pub struct Settler<'a, 't> {
    pub solver: &'a mut Solver<'t>,
    pub path: &'a Path,
}

impl Picks {
    /// Adds the variables to the path, for each pick that is not `given`.
    pub fn open(
        model: &Model,
        terms: &Terms,
        operation: &Operation,
        most_elements: usize,
        path: &mut Path,
        given: impl Fn(&Pick) -> Option<Value>,
    ) -> Self {
        let (mut values, mut leaves) = (Vec::new(), Vec::new());
        let (mut demands, mut bounds) = (Vec::new(), Vec::new());
        for pick in &operation.picks {
            if let Some(value) = given(pick) {
                values.push(Symbolic::Known(value));
                leaves.push(Vec::new());
                continue;
            }
            let mut ranges = Vec::new();
            let mut new_variable = |sort, range| {
                ranges.push(range);
                path.new_variable(terms, sort, None)
            };
            let domain = &pick.input.domain;
            let input = Input::picked(model, terms, domain, most_elements, &mut new_variable);
            for (leaf, range) in input.leaves.iter().zip(ranges) {
                if leaf.role != Role::Integer
                    && let Some((low, high)) = range
                {
                    demands.push(terms.between(
                        terms.integer(low),
                        leaf.variable,
                        terms.integer(high),
                    ));
                }
            }
            demands.push(input.demands);
            bounds.push(input.is_within_bound);
            values.push(input.value);
            leaves.push(input.leaves);
        }
        Self { values, leaves, is_typed: terms.all(demands), is_within_bound: terms.all(bounds) }
    }
}

/// There is nothing if the step is too large, or is a fault of the spec whatever is picked.
pub fn unfold(
    model: &Model,
    solver: &mut Solver<'_>,
    bounds: Bounds,
    (world, path): (&World, &Path),
    call: &Call,
) -> Option<Unfolded> {
    let terms = solver.terms();
    let most_terms = solver.most_terms();
    let mut settler = Settler { solver, path };
    let mut executor = Executor::new(model, terms, bounds, world, &mut settler);
    executor.most_terms = most_terms.unwrap_or(executor.most_terms);
    executor.probing.doubt = Some(Term::FALSE);
    let merged = executor.merged_step(call).ok()?;
    Some(Unfolded { merged, doubt: executor.probing.doubt?, world: executor.world })
}

/// How many collections stand inside one another.
pub fn nesting(domain: &Domain) -> u32 {
    let inner = domain.parts().into_iter().map(nesting).max().unwrap_or(0);
    inner + u32::from(matches!(domain, Domain::Collection(..)))
}

pub fn largest_collection(value: &Value) -> usize {
    match value {
        Value::Tuple(fields) => {
            fields.iter().map(|field| largest_collection(&field.1)).max().unwrap_or(0)
        }
        _ => value.items().iter().map(largest_collection).fold(value.items().len(), usize::max),
    }
}

impl Chooser for Settler<'_, '_> {
    fn choose(&mut self, _: &[(Term, Term)]) -> Stopped<usize> {
        Err(Stop::DeadEnd)
    }

    fn reach(&mut self, condition: Term) -> Reach {
        if self.settle(condition) == Term::FALSE { Reach::Never } else { Reach::Maybe }
    }

    fn exclude(&mut self, _: Term) {}

    fn settle(&mut self, condition: Term) -> Term {
        let terms = self.solver.terms();
        let is_old = |variable: &Term| {
            terms.as_variable(*variable).is_some_and(|each| each.ordinal < self.path.witness.len())
        };
        if terms.as_constant(condition).is_some() || !terms.variables(condition).iter().all(is_old)
        {
            return condition;
        }
        let holds = terms.all_hold(&[condition], &self.path.witness);
        match self.solver.ask(self.path, if holds { terms.not(condition) } else { condition }) {
            Answer::No => Term::of(holds),
            Answer::Yes(_) | Answer::Unknown => condition,
        }
    }
}
