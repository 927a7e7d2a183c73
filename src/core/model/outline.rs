//! What all the answers of an operation have in common, whatever the state and the picks are.
//!
//! It is read off the post, so no bound limits it. `^ok() or (^ok() and ^warn())` sends `ok` once,
//! `warn` at most once, and nothing else.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::hypothesis::Oracle as Rules;
use super::{MessageId, Model, Name, Operation, Post};

/// Suites store it under these names.
#[derive(Clone, Serialize, Deserialize)]
pub struct Outline {
    pub may_refuse: bool,
    /// A message that is not here is never sent.
    pub messages: IndexMap<Name, Count>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Count {
    pub least: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub most: Option<usize>,
}

impl Outline {
    pub fn of(model: &Model, rules: &Rules, operation: &Operation) -> Self {
        let mut messages = IndexMap::new();
        for id in model.message_ids() {
            let count = Count::in_post(&operation.post, id);
            if count.most != Some(0) && !rules.ignored.contains(&id) {
                messages.insert(model[id].name.clone(), count);
            }
        }
        Self { may_refuse: operation.pre.is_some(), messages }
    }

    /// Whether an accepted call could send messages of these names.
    pub fn has_room_for(&self, sent: &[&Name]) -> bool {
        let is_within = |(name, count): (&Name, &Count)| {
            let seen = sent.iter().filter(|each| **each == name).count();
            count.least <= seen && count.most.is_none_or(|most| seen <= most)
        };
        sent.iter().all(|name| self.messages.contains_key(*name))
            && self.messages.iter().all(is_within)
    }
}

impl Count {
    const NEVER: Self = Self { least: 0, most: Some(0) };

    fn in_post(post: &Post, message: MessageId) -> Self {
        let count = |inner: &Post| Self::in_post(inner, message);
        match post {
            Post::Send(send) if send.message == message => Self { least: 1, most: Some(1) },
            Post::Sequence(posts) => posts.iter().map(count).fold(Self::NEVER, Self::then),
            Post::If(_, then, otherwise) => count(then).or(count(otherwise)),
            Post::Statement(_, inner) | Post::Microstep(inner) | Post::InOrder(inner) => {
                count(inner)
            }
            Post::ForAll { body, .. } => count(body).repeated(),
            Post::Repeat(repeat) => count(&repeat.body).repeated(),
            Post::Send(_)
            | Post::Let(..)
            | Post::Mark(..)
            | Post::Overlap(..)
            | Post::Measure(_)
            | Post::Create(..)
            | Post::Destroy(..)
            | Post::Store(_)
            | Post::Return(_)
            | Post::Require(_)
            | Post::Condition(..) => Self::NEVER,
        }
    }

    fn then(self, other: Self) -> Self {
        let most = self.most.zip(other.most).map(|(a, b)| a + b);
        Self { least: self.least + other.least, most }
    }

    fn or(self, other: Self) -> Self {
        let most = self.most.zip(other.most).map(|(a, b)| a.max(b));
        Self { least: self.least.min(other.least), most }
    }

    fn repeated(self) -> Self {
        Self { least: 0, most: self.most.filter(|most| *most == 0) }
    }
}
