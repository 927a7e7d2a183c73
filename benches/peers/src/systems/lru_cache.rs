//! hashlink's `LruCache`.

use hashlink::LruCache;

use crate::answer::Answer;
use crate::models::lru_cache::{Call, Entry, INITIAL_CAPACITY};
use crate::replay::System;

pub fn start() -> System<Call> {
    let mut cache = LruCache::new(INITIAL_CAPACITY);
    Box::new(move |call| match *call {
        Call::Insert { key, value } => Answer::returning(cache.insert(key, value)),
        Call::Get { key } => Answer::returning(cache.get(&key)),
        Call::Remove { key } => Answer::returning(cache.remove(&key)),
        Call::RemoveLru => {
            Answer::returning(cache.remove_lru().map(|(key, value)| Entry { key, value }))
        }
        Call::SetCapacity { capacity } => {
            cache.set_capacity(capacity);
            Answer::accepted()
        }
        Call::Clear => {
            cache.clear();
            Answer::accepted()
        }
        Call::Peek { key } => Answer::returning(cache.peek(&key)),
        Call::ContainsKey { key } => Answer::returning(cache.contains_key(&key)),
        Call::Len => Answer::returning(cache.len()),
        Call::IsEmpty => Answer::returning(cache.is_empty()),
        Call::Capacity => Answer::returning(cache.capacity()),
        Call::Iter => {
            let entries = cache.iter().map(|(&key, &value)| Entry { key, value });
            Answer::returning(Vec::from_iter(entries))
        }
    })
}
