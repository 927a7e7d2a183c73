//! Connects the tests to the standard library's deque.

use std::collections::VecDeque;

use super::interface::*;

struct System;

pub fn start() -> impl Driver {
    System
}

impl Driver for System {
    type Deque = VecDeque<u8>;

    fn make(&mut self) -> Answer<Self::Deque> {
        Ok(Reply::returning(VecDeque::new()))
    }

    fn deque_push_back(&mut self, this: &mut Self::Deque, item: u8) -> Answer {
        this.push_back(item);
        Ok(Reply::new())
    }

    fn deque_extend(&mut self, this: &mut Self::Deque, more: &[u8]) -> Answer {
        this.extend(more);
        Ok(Reply::new())
    }

    fn deque_pop_front(&mut self, this: &mut Self::Deque) -> Answer<Option<u8>> {
        Ok(Reply::returning(this.pop_front()))
    }

    fn deque_insert(&mut self, this: &mut Self::Deque, at: usize, item: u8) -> Answer {
        refuse_on_panic(Refusal::OutOfBounds, || this.insert(at, item)).map(Reply::returning)
    }

    fn deque_split_off(&mut self, this: &mut Self::Deque, at: usize) -> Answer<Self::Deque> {
        refuse_on_panic(Refusal::OutOfBounds, || this.split_off(at)).map(Reply::returning)
    }

    fn deque_append(&mut self, this: &mut Self::Deque, other: &mut Self::Deque) -> Answer {
        this.append(other);
        Ok(Reply::new())
    }

    fn deque_into_vec(&mut self, this: Self::Deque) -> Answer<Vec<u8>> {
        Ok(Reply::returning(this.into()))
    }

    fn deque_is_less(&mut self, this: &Self::Deque, other: &Self::Deque) -> Answer<bool> {
        Ok(Reply::returning(this < other))
    }

    fn deque_binary_search(&mut self, this: &Self::Deque, item: u8) -> Answer<Search> {
        Ok(Reply::returning(match this.binary_search(&item) {
            Ok(at) => Search::Found { at },
            Err(at) => Search::Missing { at },
        }))
    }
}
