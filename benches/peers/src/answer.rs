//! What a system does with a call, in the shape of `expect` in mbtgen's JSON suites.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
pub struct Answer {
    refused: bool,
    result: Value,
    messages: Vec<Message>,
}

/// No system here has two actors, so the receiver is left out.
#[derive(Debug, Deserialize, PartialEq)]
struct Message {
    name: String,
    args: Value,
}

impl Answer {
    pub fn accepted() -> Self {
        Self::default()
    }

    pub fn refused() -> Self {
        Self { refused: true, ..Self::default() }
    }

    pub fn returning(result: impl Serialize) -> Self {
        Self { result: json!(result), ..Self::default() }
    }

    pub fn message(name: &str) -> Self {
        Self::accepted().and(name, json!({}))
    }

    pub fn message_with(name: &str, args: Value) -> Self {
        Self::accepted().and(name, args)
    }

    pub fn and(mut self, name: &str, args: Value) -> Self {
        self.messages.push(Message { name: name.to_owned(), args });
        self
    }
}
