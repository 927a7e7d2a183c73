//! Goals about several transitions in a row. Attributes that nothing else reads remember the earlier
//! ones, which makes each goal a condition on one step, for the search, the solver and the prover alike.

use std::collections::VecDeque;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashMap;

use crate::goals::{Condition, Wish, Wishes, even_quota};
use mbtgen_core::model::hypothesis::GoalKind;
use mbtgen_core::model::{
    Attribute, AttributeId, ChartId, Domain, Expr, Milestone, Model, ObjectId, Post, Rewriter,
    Role, Slot, StateId, StateKind, Time, TransitionId, Value, build, spelled,
};

/// A round trip is named by so many of its last states.
const NAMED_STATES: usize = 6;

/// Gives what to do after a milestone of a machine. It may use slots from the given one on.
pub type Sequel<'a> = dyn Fn(Milestone, &Expr, Slot) -> Vec<Post> + 'a;

struct Follower<'a> {
    sequel: &'a Sequel<'a>,
    free_slot: Slot,
}

impl Rewriter for Follower<'_> {
    fn expression(&mut self, expr: &Expr) -> Expr {
        expr.clone()
    }

    fn post(&mut self, post: &Post) -> Post {
        let Post::Mark(milestone, machine) = post else { return post.with_parts(self) };
        Post::Sequence(
            [vec![post.clone()], (self.sequel)(*milestone, machine, self.free_slot)].concat(),
        )
    }
}

/// `initial` has the ghosts, each with its chart and the value that it starts with.
pub fn follow(model: &mut Model, initial: &[(ChartId, AttributeId, Value)], sequel: &Sequel<'_>) {
    let roots = Vec::from_iter(model.charts.iter().map(|chart| chart.root));
    let whole = |milestone, machine: &Expr, slot| {
        let started =
            initial.iter().filter(|(chart, ..)| milestone == Milestone::Enters(roots[chart.0]));
        let set = started.map(|(_, ghost, value)| {
            build::store(machine.clone(), *ghost, build::constant(value.clone(), machine.span))
        });
        set.chain(sequel(milestone, machine, slot)).collect()
    };
    for operation in &mut model.operations {
        operation.post =
            Follower { sequel: &whole, free_slot: operation.free_slot() }.post(&operation.post);
    }
    model.fixed = mbtgen_core::model::Fixed::of(model);
}

pub fn add_ghost(
    model: &mut Model,
    region: StateId,
    domain: Domain,
    initial: Value,
) -> (ChartId, AttributeId, Value) {
    let chart = model[region].chart;
    let span = model[region].span;
    let name = format!("way to {}", model[region].name).into();
    let owner = model[chart].owner;
    let role = Role::Configuration;
    let id = model.add_attribute(Attribute { name, span, owner, position: 0, domain, role });
    let objects: Vec<ObjectId> = model.initial.instances(model, owner).collect();
    let position = model[id].position;
    for object in objects {
        model.initial.object_mut(object).fields.insert(position, initial.clone());
    }
    (chart, id, initial)
}

/// The state whose children the state is among.
fn region_of(model: &Model, state: StateId) -> StateId {
    model[state].parent.filter(|parent| model[*parent].kind != StateKind::Parallel).unwrap_or(state)
}

/// A transition follows another if no third has fired between them, other than in a region apart.
pub fn add_pairs(model: &mut Model, transitions: &[TransitionId], wishes: &mut Wishes) {
    let regions =
        IndexSet::<_>::from_iter(transitions.iter().map(|id| region_of(model, model[*id].source)));
    let numbers = Domain::Range(0.into(), model.transitions.len().into());
    let ghosts =
        regions.iter().map(|region| add_ghost(model, *region, numbers.clone(), Value::integer(0)));
    let ghosts: Vec<_> = ghosts.collect();
    let mut arrivals = FxHashMap::<StateId, Vec<TransitionId>>::default();
    for id in transitions.iter().copied() {
        let source = model[id].source;
        let anchor = model[id].domain.unwrap_or(model[id].source);
        let inside = model[id]
            .domain
            .map_or_else(|| model.within(source).skip(1).collect(), |_| model.may_enter(id));
        for state in model.around(anchor).chain(inside) {
            arrivals.entry(state).or_default().push(id);
        }
    }
    let counts = transitions.iter().map(|id| arrivals.get(&model[*id].source).map_or(0, Vec::len));
    let most_firsts = even_quota(counts.collect(), mbtgen_core::limits::NAMED_GOALS);
    for second in transitions.iter().copied() {
        let source = model[second].source;
        let span = model[second].span;
        let mut firsts = arrivals.get(&source).cloned().unwrap_or_default();
        wishes.keep_at_most(most_firsts, &mut firsts, GoalKind::TransitionPairs);
        let values = firsts.iter().map(|first| {
            (format!("`{}` follows `{}`", model[second].title, model[*first].title), first.0 + 1)
        });
        let Some(place) = regions.get_index_of(&region_of(model, source)) else { continue };
        let kind = GoalKind::TransitionPairs;
        let condition = Condition::Follows(ghosts[place].1);
        let wish = Wish { kind, span, condition, values: values.collect() };
        wishes.at_transitions.entry(second).or_default().push(wish);
    }
    let concerned = model.transitions.iter().map(|transition| {
        let anchor = transition.domain.unwrap_or(transition.source);
        let nested = regions.iter().zip(&ghosts).filter(|(region, _)| {
            model.is_within(anchor, **region) || model.is_within(**region, anchor)
        });
        Vec::from_iter(nested.map(|(_, (_, ghost, _))| *ghost))
    });
    let concerned: Vec<_> = concerned.collect();
    follow(model, &ghosts, &|milestone, machine, _| {
        let Milestone::Takes(id) = milestone else { return Vec::new() };
        let number = build::constant(Value::integer(id.0 + 1), machine.span);
        let store = |ghost: &AttributeId| build::store(machine.clone(), *ghost, number.clone());
        concerned[id.0].iter().map(store).collect()
    });
}

/// Binder's transition tree, over the leaves of the charts. A leaf's first arrival, breadth first,
/// is its place in the tree.
#[derive(Default)]
struct Tree {
    parents: IndexMap<StateId, Option<(StateId, TransitionId)>>,
    /// For each transition: the leaves that it is taken from.
    sources: IndexMap<TransitionId, Vec<StateId>>,
}

impl Tree {
    fn new(model: &Model, transitions: &[TransitionId]) -> Self {
        let (mut tree, mut outgoing) = (Self::default(), FxHashMap::<_, Vec<_>>::default());
        transitions.iter().for_each(|id| outgoing.entry(model[*id].source).or_default().push(*id));
        let concrete = model.charts.iter().filter(|chart| !chart.is_abstract);
        let usual = concrete.flat_map(|chart| model.entered(chart.root, &[]));
        let started = model.start.iter().filter_map(|each| {
            if let Milestone::Enters(state) = each { Some(*state) } else { None }
        });
        let leaves = usual.chain(started).filter(|state| is_leaf(model, *state));
        tree.parents.extend(leaves.map(|leaf| (leaf, None)));
        let mut pending = VecDeque::from_iter(tree.parents.keys().copied());
        while let Some(leaf) = pending.pop_front() {
            let mut caught = Vec::new();
            for id in model.around(leaf).filter_map(|state| outgoing.get(&state)).flatten().copied()
            {
                if caught.contains(&&model[id].trigger) {
                    continue;
                }
                if model[id].guard.is_none() && !model[model[leaf].chart].is_abstract {
                    caught.push(&model[id].trigger);
                }
                tree.sources.entry(id).or_default().push(leaf);
                for next in arrivals(model, id) {
                    tree.parents.entry(next).or_insert_with(|| {
                        pending.push_back(next);
                        Some((leaf, id))
                    });
                }
            }
        }
        tree
    }

    /// The leaf, and then those before it.
    fn path(&self, leaf: StateId) -> impl Iterator<Item = StateId> {
        std::iter::successors(Some(leaf), |leaf| Some(self.parents[leaf]?.0))
    }

    /// A way back to an earlier state of the path ends a round trip, and leaves the machine on the path.
    fn keeps_to_path(&self, (leaf, id): (StateId, TransitionId), next: StateId) -> bool {
        self.parents.get(&next) == Some(&Some((leaf, id)))
            || self.path(leaf).any(|each| each == next)
    }

    fn describe(&self, model: &Model, leaf: StateId) -> String {
        let path = self.path(leaf).take(NAMED_STATES + 1);
        let mut names = Vec::from_iter(path.map(|each| spelled(&model[each].name)));
        names.iter_mut().skip(NAMED_STATES).for_each(|name| *name = "…".to_owned());
        names.reverse();
        names.join(", ")
    }
}

fn is_leaf(model: &Model, state: StateId) -> bool {
    model[state].children.is_empty()
}

fn arrivals(model: &Model, id: TransitionId) -> Vec<StateId> {
    let entered = model[id].domain.map(|domain| model.entered(domain, &model[id].targets));
    entered.into_iter().flatten().filter(|state| is_leaf(model, *state)).collect()
}

/// Each transition is to be taken from each of its leaves, when that was reached along the tree. Loops
/// on the way do not count, since they may be needed to make a guard true.
pub fn add_round_trips(model: &mut Model, transitions: &[TransitionId], wishes: &mut Wishes) {
    let tree = Tree::new(model, transitions);
    let regions = IndexSet::<_>::from_iter(tree.parents.keys().map(|leaf| region_of(model, *leaf)));
    let ghosts = regions
        .iter()
        .map(|region| add_ghost(model, *region, Domain::Boolean, Value::Boolean(true)));
    let ghosts: Vec<_> = ghosts.collect();
    let plain = model.clone();
    let flag = |leaf| regions.get_index_of(&region_of(&plain, leaf)).map(|place| ghosts[place].1);
    let unless_source =
        |leaf, id: TransitionId| Some(leaf).filter(|leaf| *leaf != plain[id].source);
    for (id, leaf) in
        tree.sources.iter().flat_map(|(id, leaves)| leaves.iter().map(|leaf| (*id, *leaf)))
    {
        let what =
            format!("`{}` fires after the path {}", plain[id].title, tree.describe(&plain, leaf));
        wishes.at_transitions.entry(id).or_default().extend(flag(leaf).map(|flag| Wish {
            kind: GoalKind::RoundTrips,
            span: plain[id].span,
            condition: Condition::IsOnPath(flag, unless_source(leaf, id)),
            values: vec![(what, 0)],
        }));
    }
    follow(model, &ghosts, &|milestone, machine, free| {
        let Milestone::Takes(id) = milestone else { return Vec::new() };
        let span = machine.span;
        let sources = tree.sources.get(&id).map_or(&[][..], Vec::as_slice);
        let truth = |holds| build::constant(Value::Boolean(holds), span);
        let is_on_path = |leaf: &StateId| {
            let is_there = unless_source(*leaf, id)
                .map(|state| plain.is_in(machine.clone(), state, Time::Implied));
            Some(is_there.into_iter().fold(machine.clone().read(flag(*leaf)?), Expr::and))
        };
        let is_left =
            |region| plain[id].domain.is_some_and(|domain| plain.is_within(region, domain));
        let left = regions.iter().zip(&ghosts).filter(|(region, _)| is_left(**region));
        let mut values =
            IndexMap::<_, _>::from_iter(left.map(|(_, ghost)| (ghost.1, truth(false))));
        for (next, flag) in
            arrivals(&plain, id).into_iter().filter_map(|next| Some((next, flag(next)?)))
        {
            let ways = sources.iter().filter(|leaf| tree.keeps_to_path((**leaf, id), next));
            let is_initial = tree.parents.get(&next) == Some(&None);
            let kept = build::any(ways.filter_map(is_on_path));
            if let Some(value) = if is_initial { Some(truth(true)) } else { kept } {
                values.insert(flag, value);
            }
        }
        let slots = || (free.0..).map(Slot);
        let held = slots().zip(values.values()).map(|(slot, value)| Post::Let(slot, value.clone()));
        let stored = slots()
            .zip(values.keys())
            .map(|(slot, flag)| build::store(machine.clone(), *flag, build::local(slot, span)));
        held.chain(stored).collect()
    });
}
