//! Connects the generated tests to rangemap's `RangeMap`.

use std::ops::Range;

use super::interface::*;
use rangemap::RangeMap;

struct System(RangeMap<i64, i64>);

pub fn start() -> impl Driver {
    System(RangeMap::new())
}

fn entry((&Range { start, end }, &value): (&Range<i64>, &i64)) -> Entry {
    Entry { start, end, value }
}

fn gap(Range { start, end }: Range<i64>) -> Gap {
    Gap { start, end }
}

impl Driver for System {
    fn insert(&mut self, start: i64, end: i64, value: i64) -> Answer {
        self.0.insert(start..end, value);
        Ok(Reply::new())
    }

    fn remove(&mut self, start: i64, end: i64) -> Answer {
        self.0.remove(start..end);
        Ok(Reply::new())
    }

    fn get(&mut self, key: i64) -> Answer<Option<i64>> {
        Ok(Reply::returning(self.0.get(&key).copied()))
    }

    fn get_key_value(&mut self, key: i64) -> Answer<Option<Entry>> {
        Ok(Reply::returning(self.0.get_key_value(&key).map(entry)))
    }

    fn contains_key(&mut self, key: i64) -> Answer<bool> {
        Ok(Reply::returning(self.0.contains_key(&key)))
    }

    fn iter(&mut self) -> Answer<Vec<Entry>> {
        Ok(Reply::returning(self.0.iter().map(entry).collect()))
    }

    fn gaps(&mut self, start: i64, end: i64) -> Answer<Vec<Gap>> {
        let outer = start..end;
        // Both releases yield empty gaps: a second bug, which only 1.0.1 fixes.
        let gaps = self.0.gaps(&outer).filter(|gap| !gap.is_empty());
        Ok(Reply::returning(gaps.map(gap).collect()))
    }
}
