//! Connects the generated tests to the system.

use super::interface::*;
use notes::Notes;

pub fn start() -> impl Driver {
    Notes::default()
}

impl Driver for Notes {
    fn push(&mut self, text: &str) -> Answer {
        Notes::push(self, text);
        Ok(Reply::new())
    }

    fn pop(&mut self) -> Answer<String> {
        Notes::pop(self).map(Reply::returning).ok_or(Refused)
    }
}
