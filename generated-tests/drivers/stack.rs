//! Connects the generated tests to the stack in `examples/stack`.

#[path = "../../examples/stack/lib.rs"]
mod stack;

use super::interface::*;

type Stack = stack::Stack<i64, { constants::CAPACITY as usize }>;

pub fn start() -> impl Driver {
    Stack::default()
}

impl Driver for Stack {
    fn push(&mut self, item: i64) -> Answer {
        Stack::push(self, item).or(Err(Refused))?;
        Ok(Reply::new())
    }

    fn pop(&mut self) -> Answer<i64> {
        Stack::pop(self).map(Reply::returning).ok_or(Refused)
    }

    fn size(&mut self) -> Answer<i64> {
        Ok(Reply::returning(Stack::size(self).try_into().unwrap()))
    }
}
