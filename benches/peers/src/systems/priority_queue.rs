//! priority-queue's `DoublePriorityQueue`.

use priority_queue::DoublePriorityQueue;

use crate::answer::Answer;
use crate::models::priority_queue::{Call, Entry};
use crate::replay::System;

pub fn start() -> System<Call> {
    let mut queue = DoublePriorityQueue::new();
    let entry = |(item, priority)| Entry { item, priority };
    Box::new(move |call| match *call {
        Call::Push { item, priority } => Answer::returning(queue.push(item, priority)),
        Call::PushIncrease { item, priority } => {
            Answer::returning(queue.push_increase(item, priority))
        }
        Call::PushDecrease { item, priority } => {
            Answer::returning(queue.push_decrease(item, priority))
        }
        Call::ChangePriority { item, priority } => {
            Answer::returning(queue.change_priority(&item, priority))
        }
        Call::Remove { item } => Answer::returning(queue.remove(&item).map(|pair| pair.1)),
        Call::PopMin => Answer::returning(queue.pop_min().map(entry)),
        Call::PopMax => Answer::returning(queue.pop_max().map(entry)),
        Call::Clear => {
            queue.clear();
            Answer::accepted()
        }
        Call::PeekMin => Answer::returning(queue.peek_min().map(|pair| pair.1)),
        Call::PeekMax => Answer::returning(queue.peek_max().map(|pair| pair.1)),
        Call::GetPriority { item } => Answer::returning(queue.get_priority(&item)),
        Call::Len => Answer::returning(queue.len()),
        Call::IsEmpty => Answer::returning(queue.is_empty()),
        Call::Iter => Answer::returning(Vec::from_iter(queue.iter())).in_any_order(),
        Call::Ascending => Answer::returning(Vec::from_iter(sorted_priorities(&queue))),
        Call::Descending => Answer::returning(Vec::from_iter(sorted_priorities(&queue).rev())),
    })
}

fn sorted_priorities(
    queue: &DoublePriorityQueue<i64, i64>,
) -> impl DoubleEndedIterator<Item = i64> {
    queue.clone().into_sorted_iter().map(|pair| pair.1)
}
