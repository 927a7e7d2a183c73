//! rangemap's `RangeMap`.

use std::ops::Range;

use rangemap::RangeMap;

use crate::answer::Answer;
use crate::models::range_map::{Call, Entry, Gap};
use crate::replay::System;

pub fn start() -> System<Call> {
    let mut map = RangeMap::new();
    Box::new(move |call| match *call {
        Call::Insert { start, end, value } => {
            map.insert(start..end, value);
            Answer::accepted()
        }
        Call::Remove { start, end } => {
            map.remove(start..end);
            Answer::accepted()
        }
        Call::Get { key } => Answer::returning(map.get(&key)),
        Call::GetKeyValue { key } => Answer::returning(map.get_key_value(&key).map(entry)),
        Call::ContainsKey { key } => Answer::returning(map.contains_key(&key)),
        Call::Iter => Answer::returning(Vec::from_iter(map.iter().map(entry))),
        Call::Gaps { start, end } => {
            let outer = start..end;
            // Both releases yield empty gaps: a second bug, which only 1.0.1 fixes.
            let gaps = map.gaps(&outer).filter(|gap| !gap.is_empty());
            Answer::returning(Vec::from_iter(gaps.map(|Range { start, end }| Gap { start, end })))
        }
    })
}

fn entry((&Range { start, end }, &value): (&Range<i64>, &i64)) -> Entry {
    Entry { start, end, value }
}
