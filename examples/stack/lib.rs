//! A bounded stack that never allocates. `specs/stack.spec` says what it must do.

#[derive(Debug)]
pub struct Overflow;

pub struct Stack<T, const CAPACITY: usize> {
    slots: [Option<T>; CAPACITY],
    size: usize,
}

impl<T, const CAPACITY: usize> Default for Stack<T, CAPACITY> {
    fn default() -> Self {
        Self {
            slots: [const { None }; CAPACITY],
            size: 0,
        }
    }
}

impl<T, const CAPACITY: usize> Stack<T, CAPACITY> {
    pub fn push(&mut self, item: T) -> Result<(), Overflow> {
        let slot = self.slots.get_mut(self.size).ok_or(Overflow)?;
        *slot = Some(item);
        self.size += 1;
        Ok(())
    }

    pub fn pop(&mut self) -> Option<T> {
        let top = self.size.checked_sub(1)?;
        self.size = top;
        self.slots[top].take()
    }

    pub fn size(&self) -> usize {
        self.size
    }
}
