//! A flow of least cost along arcs of any capacity, by successive shortest paths.

use std::collections::VecDeque;

#[derive(Clone, Copy)]
pub struct Arc {
    pub from: usize,
    pub to: usize,
    pub cost: i64,
}

/// The amount on each arc, so that each node sends out its surplus. There is none if that cannot be done.
pub fn cheapest(arcs: &[Arc], mut surplus: Vec<i64>) -> Option<Vec<i64>> {
    let (mut amounts, mut touching) = (vec![0; arcs.len()], vec![Vec::new(); surplus.len()]);
    for (id, arc) in arcs.iter().enumerate().filter(|(_, arc)| arc.from != arc.to) {
        [arc.from, arc.to].into_iter().for_each(|node| touching[node].push(id));
    }
    while let Some(source) = surplus.iter().position(|amount| *amount > 0) {
        let (costs, last) = distances(arcs, &amounts, &touching, source);
        let sinks = (0..surplus.len()).filter(|node| surplus[*node] < 0 && costs[*node] < i64::MAX);
        let sink = sinks.min_by_key(|node| costs[*node])?;
        let mut path = Vec::new();
        let mut node = sink;
        while node != source {
            let id = last[node];
            let arc = arcs[last[node]];
            path.push((id, arc.to == node));
            node = if arc.to == node { arc.from } else { arc.to };
        }
        let undone = path.iter().filter(|(_, is_forward)| !is_forward).map(|(id, _)| amounts[*id]);
        let amount = undone.fold(surplus[source].min(-surplus[sink]), i64::min);
        path.into_iter()
            .for_each(|(id, is_forward)| amounts[id] += if is_forward { amount } else { -amount });
        surplus[source] -= amount;
        surplus[sink] += amount;
    }
    Some(amounts)
}

/// Bellman-Ford with a queue. An arc with an amount may be taken backwards, which gives its cost back.
/// Each node also gets the arc by which it is reached.
fn distances(
    arcs: &[Arc],
    amounts: &[i64],
    touching: &[Vec<usize>],
    source: usize,
) -> (Vec<i64>, Vec<usize>) {
    let (mut costs, mut last) = (vec![i64::MAX; touching.len()], vec![0; touching.len()]);
    let mut pending = VecDeque::from([source]);
    let mut is_pending = vec![false; touching.len()];
    costs[source] = 0;
    while let Some(node) = pending.pop_front() {
        is_pending[node] = false;
        for id in touching[node].iter().copied() {
            let (next, cost) = match arcs[id] {
                Arc { from, to, cost } if from == node => (to, costs[node] + cost),
                Arc { from, cost, .. } if amounts[id] > 0 => (from, costs[node] - cost),
                _ => continue,
            };
            if cost < costs[next] {
                costs[next] = cost;
                last[next] = id;
                if !std::mem::replace(&mut is_pending[next], true) {
                    pending.push_back(next);
                }
            }
        }
    }
    (costs, last)
}
