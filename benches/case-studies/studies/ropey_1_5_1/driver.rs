//! Connects the generated tests to ropey's `Rope`.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::interface::*;
use ropey::Rope;

#[derive(Default)]
struct System {
    text: Rope,
    other: Rope,
}

pub fn start() -> impl Driver {
    System::default()
}

fn returning<T>(value: T) -> Answer<T> {
    Ok(Reply::returning(value))
}

/// A documented panic is a refusal.
fn guarded<T>(call: impl FnOnce() -> Answer<T>) -> Answer<T> {
    catch_unwind(AssertUnwindSafe(call)).unwrap_or(Err(Refused))
}

impl Driver for System {
    fn from_str(&mut self, content: &str) -> Answer {
        self.text = Rope::from_str(content);
        Ok(Reply::new())
    }

    fn insert(&mut self, index: i64, content: &str) -> Answer {
        guarded(|| {
            self.text.insert(index as usize, content);
            Ok(Reply::new())
        })
    }

    fn insert_char(&mut self, index: i64, c: &str) -> Answer {
        let c = c.parse().expect("one character");
        guarded(|| {
            self.text.insert_char(index as usize, c);
            Ok(Reply::new())
        })
    }

    fn remove(&mut self, start: i64, end: i64) -> Answer {
        guarded(|| {
            self.text.remove(start as usize..end as usize);
            Ok(Reply::new())
        })
    }

    fn split_off(&mut self, index: i64) -> Answer {
        guarded(|| {
            self.other = self.text.split_off(index as usize);
            Ok(Reply::new())
        })
    }

    fn append(&mut self) -> Answer {
        self.text.append(std::mem::take(&mut self.other));
        Ok(Reply::new())
    }

    fn clone_to_other(&mut self) -> Answer {
        self.other = self.text.clone();
        Ok(Reply::new())
    }

    fn swap_with_other(&mut self) -> Answer {
        std::mem::swap(&mut self.text, &mut self.other);
        Ok(Reply::new())
    }

    fn shrink_to_fit(&mut self) -> Answer {
        self.text.shrink_to_fit();
        Ok(Reply::new())
    }

    fn len_chars(&mut self) -> Answer<i64> {
        returning(self.text.len_chars() as i64)
    }

    fn len_bytes(&mut self) -> Answer<i64> {
        returning(self.text.len_bytes() as i64)
    }

    fn len_lines(&mut self) -> Answer<i64> {
        returning(self.text.len_lines() as i64)
    }

    fn char(&mut self, index: i64) -> Answer<String> {
        guarded(|| returning(self.text.char(index as usize).into()))
    }

    fn line(&mut self, index: i64) -> Answer<String> {
        guarded(|| returning(self.text.line(index as usize).into()))
    }

    fn slice(&mut self, start: i64, end: i64) -> Answer<String> {
        guarded(|| returning(self.text.slice(start as usize..end as usize).into()))
    }

    fn char_to_byte(&mut self, index: i64) -> Answer<i64> {
        guarded(|| returning(self.text.char_to_byte(index as usize) as i64))
    }

    fn byte_to_char(&mut self, index: i64) -> Answer<i64> {
        guarded(|| returning(self.text.byte_to_char(index as usize) as i64))
    }

    fn char_to_line(&mut self, index: i64) -> Answer<i64> {
        guarded(|| returning(self.text.char_to_line(index as usize) as i64))
    }

    fn line_to_char(&mut self, index: i64) -> Answer<i64> {
        guarded(|| returning(self.text.line_to_char(index as usize) as i64))
    }

    fn contents(&mut self) -> Answer<String> {
        returning(self.text.to_string())
    }

    fn chars(&mut self) -> Answer<Vec<String>> {
        returning(self.text.chars().map(String::from).collect())
    }

    fn lines(&mut self) -> Answer<Vec<String>> {
        returning(self.text.lines().map(String::from).collect())
    }

    fn chunks(&mut self) -> Answer<String> {
        returning(self.text.chunks().collect())
    }

    fn equals_other(&mut self) -> Answer<bool> {
        returning(self.text == self.other)
    }

    fn equals_str(&mut self, content: &str) -> Answer<bool> {
        returning(self.text == content)
    }
}
