//! The ways in which the arguments of a call can meet the elements of a collection.

use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use dashu_ratio::RBig;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::container::{Column, Container, Table};
use crate::reach::search::weights;
use crate::reach::search::worker::Worker;
use crate::reach::trace::Trace;
use mbtgen_core::inputs::{Inputs, Leaf, fitted};
use mbtgen_core::interpret::Call;
use mbtgen_core::model::{OperationId, Value};

const TRIALS: usize = 60;
/// Only the first few parts of a call are set against one another.
const MOST_LEAVES: usize = 4;

/// Something that is so of a step, and what it is worth the first time.
type Feature = (u64, f64);

pub struct Relations {
    /// By operation and the name of an input: the columns that it is compared with or stored in.
    homes: FxHashMap<(OperationId, String), Vec<Column>>,
    seen: FxHashSet<u64>,
    /// How many of the calls that were weighed had each feature.
    offered: FxHashMap<u64, u32>,
}

/// How one input stands to the elements.
struct Standing<'a> {
    name: &'a str,
    /// The cells that equal it, by column and row.
    matches: Vec<(Column, usize)>,
    columns: u64,
    column_count: usize,
    facts: Vec<u64>,
}

fn key(parts: impl Hash) -> u64 {
    FxBuildHasher.hash_one(parts)
}

impl Relations {
    /// Watches where the arguments of some calls go. Those that chance leads astray are outvoted.
    pub fn learn(worker: &mut Worker<'_>, container: &Container, full: &Arc<Trace>) -> Self {
        let model = worker.stepper.plain;
        let (table, mut homes) = (Table::of(model, container, &full.state), FxHashMap::default());
        for operation in container.users.iter().copied() {
            let mut votes = IndexMap::<&str, IndexMap<Column, usize>>::new();
            for _ in 0..if model[operation].parameters.is_empty() { 0 } else { TRIALS } {
                let call = worker.propose(full, operation, None);
                let Some(next) = worker.take(full, &call) else { continue };
                let (leaves, after) =
                    (worker.inputs.leaves(&call), Table::of(model, container, &next.state));
                for leaf in leaves.iter().filter(|leaf| {
                    leaves.iter().filter(|other| other.value == leaf.value).count() == 1
                }) {
                    let others = worker.comparisons.iter().filter_map(|[a, b]| {
                        (*a == leaf.value).then_some(b).or((*b == leaf.value).then_some(a))
                    });
                    let is_new = table.columns.values().flatten().all(|cell| cell.1 != leaf.value);
                    let others = others.filter(|other| {
                        (is_new || leaf.value.as_str().is_some())
                            && leaves.iter().all(|leaf| leaf.value != **other)
                    });
                    let compared = table.columns_that_hold(others.collect());
                    let stored = after.only_column_with(&leaf.value).filter(|_| is_new);
                    let columns: indexmap::IndexSet<_> =
                        compared.into_iter().chain(stored).collect();
                    for column in columns {
                        *votes.entry(leaf.name).or_default().entry(column).or_default() += 1;
                    }
                }
            }
            for (name, mut votes) in votes {
                let most = votes.values().copied().max().unwrap_or(0);
                votes.retain(|_, count| *count * 5 >= most);
                votes.sort_unstable_keys();
                homes.insert((operation, name.to_owned()), votes.into_keys().collect());
            }
        }
        Self { homes, seen: FxHashSet::default(), offered: FxHashMap::default() }
    }

    fn homes(&self, call: &Call, leaf: &Leaf<'_>) -> &[Column] {
        self.homes.get(&(call.operation, leaf.name.to_owned())).map_or(&[], Vec::as_slice)
    }

    /// Moves the arguments onto, next to or beyond the values that the collection holds.
    pub fn aimed(&self, inputs: &mut Inputs<'_>, mut call: Call, table: &Table) -> Call {
        let anchor = inputs.below(table.rows);
        for place in 0..MOST_LEAVES {
            let Some(leaf) = inputs.leaves(&call).into_iter().nth(place) else { break };
            let Some(column) = inputs.pick(self.homes(&call, &leaf)) else { continue };
            let row = if inputs.chance(weights::STAY_WITH_THE_SAME_ELEMENT) {
                anchor
            } else {
                inputs.below(table.rows)
            };
            let cells = table.cells(*column);
            let held = cells.iter().find(|cell| cell.0 == row).map(|cell| &cell.1);
            let numbers = || cells.iter().filter_map(|cell| cell.1.as_rational());
            let gap = RBig::from(1 + inputs.below(3));
            let number = match inputs.below(20) {
                0..10 => {
                    let held = held.filter(|held| leaf.domain.suits(held, inputs.model));
                    call =
                        held.map_or(call.clone(), |held| inputs.with(&call, &leaf, held.clone()));
                    None
                }
                10..12 => held.and_then(Value::as_rational).map(|held| held + gap),
                12..14 => held.and_then(Value::as_rational).map(|held| held - gap),
                14..16 => numbers().min().map(|least| least - gap),
                16..18 => numbers().max().map(|most| most + gap),
                _ => None,
            };
            if let Some(value) = number.and_then(|number| fitted(number, leaf.domain)) {
                call = inputs.with(&call, &leaf, value);
            }
        }
        call
    }

    fn standing<'a>(&self, call: &Call, leaf: &Leaf<'a>, table: &Table) -> Standing<'a> {
        let (homes, mut matches, mut facts) = (self.homes(call, leaf), Vec::new(), Vec::new());
        for column in homes.iter().copied() {
            let equal = table.cells(column).iter().filter(|cell| cell.1 == leaf.value);
            matches.extend(equal.map(|cell| (column, cell.0)));
        }
        let mut columns: Vec<_> = matches.iter().map(|each| each.0).collect();
        columns.dedup();
        match matches.first() {
            None => {
                facts.extend(homes.first().map(|home| key(rank(&leaf.value, table.cells(*home)))))
            }
            Some(&(_, row)) => {
                facts.push(key(("place", row == 0, row + 1 == table.rows)));
                for (column, cells) in &table.columns {
                    let in_row =
                        cells.iter().find(|cell| cell.0 == row && cell.1.as_str().is_none());
                    facts.extend(in_row.map(|in_row| key((column, rank(&in_row.1, cells)))));
                }
            }
        }
        Standing {
            name: leaf.name,
            matches,
            column_count: columns.len(),
            columns: key(columns),
            facts,
        }
    }

    /// Each feature counts once for the collection and once more for each path that has it.
    pub fn features(
        &self,
        inputs: &Inputs<'_>,
        step: &Trace,
        table: &Table,
        size: usize,
    ) -> Vec<Feature> {
        let Some(call) = step.call() else { return Vec::new() };
        let leaves = inputs.leaves(call);
        let standings: Vec<_> =
            leaves.iter().take(MOST_LEAVES).map(|leaf| self.standing(call, leaf, table)).collect();
        let mut features =
            vec![(key((size.wrapping_sub(table.rows), step.has_changed_state)), 1.5)];
        for (index, standing) in standings.iter().enumerate() {
            let share = 1.0 / standing.facts.len() as f64;
            // Where the element lies counts in full, whatever else is so of it.
            features.extend(standing.facts.iter().enumerate().map(|(at, fact)| {
                (
                    key((standing.name, fact)),
                    if at == 0 && !standing.matches.is_empty() { 1.0 } else { share / 2.0 },
                )
            }));
            for other in standings[..index].iter().filter(|_| step.has_changed_state) {
                let (names, share) =
                    ((standing.name, other.name), share / other.facts.len() as f64);
                let pairs =
                    standing.facts.iter().flat_map(|a| other.facts.iter().map(move |b| (a, b)));
                features.extend(pairs.map(|pair| (key((names, pair)), 2.0 * share)));
                let both =
                    standing.matches.iter().flat_map(|a| other.matches.iter().map(move |b| (a, b)));
                let mut shared: Vec<_> =
                    both.filter(|(a, b)| a.1 == b.1).map(|(a, b)| (a.0, b.0)).collect();
                shared.sort_unstable();
                shared.dedup();
                let weight = (1 + standing.column_count * other.column_count + 2 * shared.len())
                    .min(6) as f64;
                features.push((key((names, standing.columns, other.columns, shared)), weight));
            }
        }
        let of_path =
            features.iter().map(|(general, weight)| (key((general, &step.paths)), *weight));
        of_path.chain(features.iter().copied().filter(|_| step.has_changed_state)).collect()
    }

    /// How new the features are, and how urgent: one that is seldom on offer may not come again.
    pub fn weigh(&mut self, features: &[Feature]) -> (f64, f64) {
        let new = features.iter().filter(|each| !self.seen.contains(&each.0));
        new.fold((0.0, 0.0), |(novelty, urgency), (key, weight)| {
            let offers = self.offered.entry(*key).or_default();
            *offers += 1;
            (novelty + weight, urgency + weight / f64::from(*offers).sqrt())
        })
    }

    pub fn note(&mut self, features: Vec<Feature>) {
        self.seen.extend(features.into_iter().map(|each| each.0));
    }
}

/// Whether some number of the column is below this one, and whether some is above it.
fn rank(value: &Value, cells: &[(usize, Value)]) -> [bool; 2] {
    let orders = || {
        cells
            .iter()
            .filter(|cell| cell.1.as_str().is_none())
            .filter_map(|cell| cell.1.compare(value))
    };
    [orders().any(|order| order.is_lt()), orders().any(|order| order.is_gt())]
}
