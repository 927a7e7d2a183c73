//! Enumerates a block's tests from the shortest up, for as long as an allowance of steps lasts.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::findings::Findings;
use super::node::Node;
use super::{Explorer, Halt, Halted, Partitioner};
use crate::verify::decide::{Finding, Grounds};
use mbtgen_core::budget::Phase;
use mbtgen_core::model::hypothesis::Block;
use mbtgen_core::model::{Model, State, Value};
use mbtgen_core::options::Options;
use mbtgen_core::state_space::StateKey;
use mbtgen_smt::symbolic::World;
use mbtgen_smt::term::Term;
use mbtgen_suite::Test;

#[derive(Default)]
pub struct Enumerated {
    pub tests: Vec<Test>,
    /// The pattern has no other tests.
    pub is_complete: bool,
    /// It has none of so many steps or fewer, but those that were found.
    pub depth: usize,
}

/// The steps that seeking one sequence may take, for each step that the search may try for one goal.
const STEPS_PER_SEARCHED: usize = 10;

/// A shortest sequence of the block's pattern, or else the proof that it has none.
pub fn shortest(model: &Model, block: &Block, options: Options) -> Finding {
    options.budget.renew();
    let (mut findings, mut tests, terms) = (Findings::default(), Vec::new(), Default::default());
    let mut partitioner =
        Partitioner::new(model, &terms, block, options, &|_, _| {}, &mut findings, &mut tests);
    let found =
        partitioner.breadth_first(options.search * STEPS_PER_SEARCHED, true).unwrap_or_default();
    let is_bounded = partitioner.explorer.reduction.is_past_timers;
    // A formula that holds without any step yields no test.
    let is_proved = found.is_complete
        && found.tests.is_empty()
        && !partitioner.has_faults()
        && block.pattern.shortest() > 0;
    Finding {
        counterexample: found.tests.first().map(Test::calls),
        proof: is_proved.then_some(Grounds::PatternEnumerated),
        depth: found.depth,
        is_bounded,
    }
}

impl Partitioner<'_> {
    /// With `wants_one`, it stops at the first formula that holds, and equal states are one state.
    pub fn breadth_first(&mut self, allowance: usize, wants_one: bool) -> Halted<Enumerated> {
        let Self { explorer, writer, subdomains, .. } = self;
        let first = writer.tests.len();
        let mut root = Node::root(explorer.model, explorer.block);
        let most_steps = std::mem::replace(&mut explorer.meter.most_steps, usize::MAX);
        for (id, span) in &explorer.block.exhaustive {
            explorer.require_finite(&root, *id, *span)?;
        }
        explorer.meter.allowance = Some(allowance);
        explorer.meter.reserve = explorer.options.budget.left() / 2;
        match explorer.fix_uniform(&mut root) {
            Err(Halt::Enough) => explorer.forget_exploration(),
            other => other?,
        }
        let mut levels =
            BTreeMap::from_iter(explorer.constrain(&mut root).then(|| (0, vec![root])));
        let (mut seen, mut is_cut) = (FxHashSet::default(), false);
        let (mut counted, mut steps) = (first, 0);
        let mut depth = 0;
        while let Some(mut level) =
            levels.first_entry().filter(|_| !is_cut && (!wants_one || writer.tests.len() == first))
        {
            let Some(node) = level.get_mut().pop() else {
                let length = level.remove_entry().0;
                depth = if explorer.undecided.is_empty() { length } else { depth };
                continue;
            };
            if wants_one
                && identity(&node, explorer.block.regularity.length.least)
                    .is_some_and(|identity| !seen.insert(identity))
            {
                continue;
            }
            let mut children = Vec::new();
            let mut visit = |explorer: &mut Explorer<'_>, node: &Node, valid| {
                if wants_one && writer.tests.len() > first {
                    Ok(())
                } else {
                    subdomains.add_tests(explorer, writer, node, valid)
                }
            };
            let budget = explorer.options.budget;
            match budget
                .timed(Phase::Partition, || explorer.expand(&node, &mut children, &mut visit))
            {
                Err(Halt::Enough) => is_cut = true,
                other => other?,
            }
            // A narrow pattern has few tests, but ever longer ones.
            steps += writer.tests[counted..].iter().map(|test| test.steps.len()).sum::<usize>();
            (counted, is_cut) = (writer.tests.len(), is_cut || steps > allowance);
            for child in children.into_iter().rev() {
                levels.entry(child.runs().map(Vec::len).sum()).or_default().push(child);
            }
        }
        let is_complete = !is_cut
            && !std::mem::take(&mut explorer.meter.is_cut_short)
            && explorer.undecided.is_empty()
            && !explorer.reduction.is_past_timers;
        (explorer.meter.most_steps, explorer.meter.allowance, explorer.meter.steps) =
            (most_steps, None, 0);
        explorer.meter.reserve = 0;
        explorer.undecided.clear();
        Ok(Enumerated { tests: writer.tests.split_off(first), is_complete, depth })
    }
}

/// All that the future of a node depends on, if none of that is open.
fn identity(node: &Node, least_length: usize) -> Option<impl std::hash::Hash + Eq + use<>> {
    let bindings = node.bindings.iter().map(|(id, value)| Some((*id, value.0.known()?.clone())));
    let bindings: Vec<(_, Value)> = bindings.collect::<Option<_>>()?;
    let state = known(&node.cursor.world)
        .filter(|_| node.aim.then.is_none() && node.conditions.undecided.is_none())?;
    Some((
        StateKey::exact(&state),
        bindings,
        node.rest.clone(),
        node.cursor.counts.capped(least_length),
        node.aim.if_allowed,
        node.aim.if_disallowed,
    ))
}

fn known(world: &World) -> Option<State> {
    let mut state = State::default();
    for (_, object) in world.objects.objects() {
        let fields =
            object.fields.iter().map(|field| field.known().cloned()).collect::<Option<_>>()?;
        let alive = [Term::FALSE, Term::TRUE].iter().position(|truth| *truth == object.alive)? == 1;
        state.add(mbtgen_core::model::Object { class: object.class, alive, fields });
    }
    Some(state)
}
