//! circular-buffer's `CircularBuffer`.

use circular_buffer::CircularBuffer;

use crate::answer::Answer;
use crate::models::circular_buffer::{CAPACITY, Call};
use crate::replay::System;

pub fn start() -> System<Call> {
    let mut buffer = CircularBuffer::<CAPACITY, i64>::new();
    Box::new(move |call| {
        match *call {
            Call::PushBack { item } => buffer.push_back(item),
            Call::PushFront { item } => buffer.push_front(item),
            Call::Swap { i, j } => buffer.swap(i, j),
            Call::TruncateBack { len } => buffer.truncate_back(len),
            Call::TruncateFront { len } => buffer.truncate_front(len),
            Call::ExtendFromSlice { ref other } => buffer.extend_from_slice(other),
            Call::Clear => buffer.clear(),
            Call::PopBack => return Answer::returning(buffer.pop_back()),
            Call::PopFront => return Answer::returning(buffer.pop_front()),
            Call::Remove { index } => return Answer::returning(buffer.remove(index)),
            Call::SwapRemoveBack { index } => {
                return Answer::returning(buffer.swap_remove_back(index));
            }
            Call::SwapRemoveFront { index } => {
                return Answer::returning(buffer.swap_remove_front(index));
            }
            Call::Front => return Answer::returning(buffer.front()),
            Call::Back => return Answer::returning(buffer.back()),
            Call::Get { index } => return Answer::returning(buffer.get(index)),
            Call::Len => return Answer::returning(buffer.len()),
            Call::IsEmpty => return Answer::returning(buffer.is_empty()),
            Call::IsFull => return Answer::returning(buffer.is_full()),
            Call::Iter => return Answer::returning(Vec::from_iter(buffer.iter())),
            Call::IterRev => return Answer::returning(Vec::from_iter(buffer.iter().rev())),
            Call::ToVec => return Answer::returning(buffer.to_vec()),
            Call::Range { start, end } => {
                return Answer::returning(Vec::from_iter(buffer.range(start..end)));
            }
        }
        Answer::accepted()
    })
}
