//! Asks the solver for calls that take given paths through one operation, from one state.

use super::partition::picks::step_with_picks;
use mbtgen_core::interpret;
use mbtgen_core::model::{DecisionPath, Decomposition, Domain, Model, Name, OperationId, State};
use mbtgen_core::options::{EFFORT_SHARE, Options};
use mbtgen_smt::fork::{Conditions, Fork, Forker};
use mbtgen_smt::picker::{NamedInput, Picker, StringPlaces, Used, concrete};
use mbtgen_smt::solver::{Answer, Path, Solver};
use mbtgen_smt::symbolic::{Call, Executor, Input, World};
use mbtgen_smt::term::{Term, Terms};
use mbtgen_walk::walker::{Solved, Solving};

const MOST_PATHS: usize = 64;

pub struct WalkSolver<'a> {
    pub model: &'a Model,
    pub options: Options<'a>,
}

impl Solving for WalkSolver<'_> {
    fn calls(
        &self,
        state: &State,
        operation: OperationId,
        is_sought: &dyn Fn(&DecisionPath) -> bool,
    ) -> Solved {
        calls(self.model, self.options, state, operation, is_sought)
    }

    fn with_picks(
        &self,
        state: &State,
        call: &interpret::Call,
        rng: &mut fastrand::Rng,
    ) -> Option<(interpret::Call, interpret::Step)> {
        step_with_picks(self.model, state, call, (self.options, Decomposition::None), rng).ok()?
    }
}

fn calls(
    model: &Model,
    options: Options,
    state: &State,
    id: OperationId,
    is_sought: &dyn Fn(&DecisionPath) -> bool,
) -> Solved {
    let terms = &Terms::default();
    let operation = &model[id];
    let world = World::known(state);
    let solver =
        &mut Solver::thrifty(terms, options.effort.div_ceil(EFFORT_SHARE), options.effort.into());
    let (mut path, mut inputs, mut demands) = (Path::default(), Vec::new(), Vec::new());
    let mut open = |name: &Name, domain: &Domain| {
        let mut new_variable = |sort, range| path.new_variable(terms, sort, range);
        let input = Input::new(model, terms, domain, options.bounds.collection, &mut new_variable);
        let leaves = input.leaves;
        inputs.push(NamedInput { name: name.clone(), variable: None, leaves, is_pick: false });
        demands.extend([input.demands, input.is_within_bound]);
        input.value
    };
    let sender = operation.actor.map(|class| open(&operation.name, &Domain::Class(class)));
    let arguments =
        operation.inputs().map(|each| (open(&each.name, &each.domain), Term::FALSE)).collect();
    let call = Call { operation: id, sender, arguments };
    let mut found = Vec::new();
    let mut paths = 0;
    let is_possible = matches!(solver.assume(&mut path, terms.all(demands)), Answer::Yes(_));
    let mut forks = if is_possible { vec![Fork::first(Conditions::on(path))] } else { Vec::new() };
    while let Some(fork) = forks.pop()
        && paths < MOST_PATHS
        && !solver.is_spent()
    {
        let most_terms = solver.most_terms();
        let mut forker = Forker::new(terms, solver, fork);
        let mut executor = Executor::new(model, terms, options.bounds, &world, &mut forker);
        executor.checks_invariants = false;
        executor.most_terms = most_terms.unwrap_or(executor.most_terms);
        let is_wanted = executor.step(&call, Decomposition::Conditions).is_ok()
            && is_sought(&executor.decision_path);
        let Forker { conditions: Conditions { mut path, undecided, .. }, mut others, .. } = forker;
        forks.append(&mut others);
        paths += 1;
        if is_wanted && undecided.is_none() {
            let mut picker = Picker { terms, solver, string_places: &StringPlaces::new(model) };
            let facts = path.facts.clone();
            let mut used = Used::default();
            if picker.keep_reals_plain(&Vec::from_iter(&inputs), &facts, &mut path).is_some() {
                inputs.iter().for_each(|input| picker.pick(input, &mut path, &mut used));
                found.push(concrete(&call, terms, &path.witness));
            }
        }
    }
    Solved { calls: found, was_open: paths > 1 }
}
