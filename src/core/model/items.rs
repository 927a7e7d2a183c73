//! The elements of a collection: a slice that is cheap to copy, to cut and to append to.
//!
//! A test that fills a queue with 10,000 elements passes 10,000 states, and the search keeps them all.
//! So long slices are windows on a shared buffer, as in Go. The first to append at the buffer's end
//! writes there, and any other copies.

use std::cell::UnsafeCell;
use std::fmt;
use std::mem::MaybeUninit;
use std::ops::{Deref, Range};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::Value;

/// Copying fewer elements than this is quicker than sharing them.
const SHARED_FROM: usize = 32;

#[derive(Clone)]
pub struct Items(Storage);

#[derive(Clone)]
enum Storage {
    Own(Arc<[Value]>),
    /// Every place from `start` to `end` has been written.
    Window {
        buffer: Arc<Buffer>,
        start: u32,
        end: u32,
    },
}

/// Each place is written once, by the thread that has claimed it, and only read from then on.
struct Buffer {
    places: Box<[UnsafeCell<MaybeUninit<Value>>]>,
    claimed: AtomicUsize,
}

// SAFETY: a place is read only through a window that was made after the place was written, and
// whatever hands that window to another thread orders the write before the read.
unsafe impl Sync for Buffer {}

impl Items {
    /// Whether the two are the very same memory.
    pub fn is_shared_with(&self, other: &Self) -> bool {
        std::ptr::eq::<[Value]>(&**self, &**other)
    }

    /// What is left without the start and the end that the old elements have too.
    pub fn new_since(&self, old: &[Value]) -> &[Value] {
        let new = &**self;
        let is_same = |(a, b): &(&Value, &Value)| match (a, b) {
            (Value::Tuple(a), Value::Tuple(b)) => Arc::ptr_eq(a, b),
            _ => a.is_identical(b),
        };
        // A queue loses its first element.
        let is_shifted =
            old.len() > 1 && new.first().is_some_and(|first| is_same(&(first, &old[1])));
        let old = if is_shifted { &old[1..] } else { old };
        let start = match std::ptr::eq(new.as_ptr(), old.as_ptr()) {
            true => new.len().min(old.len()),
            false => new.iter().zip(old).take_while(is_same).count(),
        };
        let end = new[start..].iter().rev().zip(old.iter().rev()).take_while(is_same).count();
        &new[start..new.len() - end]
    }

    pub fn appended(&self, item: Value) -> Self {
        if self.len() < SHARED_FROM {
            return self.iter().cloned().chain([item]).collect();
        }
        if let Storage::Window { buffer, start, end } = &self.0
            && let Some(place) = buffer.claim(*end as usize)
        {
            // SAFETY: the claim makes this thread the only one that can reach the place.
            unsafe { (*place.get()).write(item) };
            return Self(Storage::Window { buffer: buffer.clone(), start: *start, end: end + 1 });
        }
        let length = self.len() + 1;
        let capacity = length + length / 4;
        let mut places = Vec::with_capacity(capacity);
        let written = self.iter().cloned().chain([item]);
        places.extend(written.map(|item| UnsafeCell::new(MaybeUninit::new(item))));
        places.resize_with(capacity, || UnsafeCell::new(MaybeUninit::uninit()));
        let buffer = Buffer { places: places.into(), claimed: AtomicUsize::new(length) }.into();
        let end = u32::try_from(length).expect("a collection is within its limit");
        Self(Storage::Window { buffer, start: 0, end })
    }

    pub fn sliced(&self, range: Range<usize>) -> Self {
        let kept = &self[range.clone()];
        match &self.0 {
            _ if kept.len() == self.len() => self.clone(),
            Storage::Window { buffer, start, .. } if kept.len() >= SHARED_FROM => {
                let [start, end] = [range.start, range.end].map(|offset| start + offset as u32);
                Self(Storage::Window { buffer: buffer.clone(), start, end })
            }
            _ => Self(Storage::Own(kept.into())),
        }
    }
}

impl Buffer {
    /// Only the first place that nobody has claimed can be.
    fn claim(&self, index: usize) -> Option<&UnsafeCell<MaybeUninit<Value>>> {
        let place = self.places.get(index)?;
        self.claimed
            .compare_exchange(index, index + 1, Ordering::AcqRel, Ordering::Relaxed)
            .ok()?;
        Some(place)
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        for place in &mut self.places[..*self.claimed.get_mut()] {
            // SAFETY: nothing can fail between the claim of a place and its writing.
            unsafe { place.get_mut().assume_init_drop() };
        }
    }
}

impl Deref for Items {
    type Target = [Value];

    #[inline]
    fn deref(&self) -> &[Value] {
        match &self.0 {
            Storage::Own(items) => items,
            Storage::Window { buffer, start, end } => {
                let places = &buffer.places[*start as usize..*end as usize];
                // SAFETY: these places are written and never change, and both wrappers are transparent.
                unsafe { std::slice::from_raw_parts(places.as_ptr().cast(), places.len()) }
            }
        }
    }
}

impl FromIterator<Value> for Items {
    fn from_iter<I: IntoIterator<Item = Value>>(items: I) -> Self {
        Self(Storage::Own(items.into_iter().collect()))
    }
}

impl PartialEq for Items {
    fn eq(&self, other: &Self) -> bool {
        self.is_shared_with(other) || **self == **other
    }
}

impl fmt::Debug for Items {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn branches_of_one_history_keep_their_own_elements() {
        let mut rng = fastrand::Rng::with_seed(0);
        let mut versions = vec![(Items::from_iter([]), Vec::new())];
        for number in 0..5_000 {
            let back = if rng.u8(..8) == 0 { rng.usize(..versions.len().min(20)) } else { 0 };
            let (items, mut plain) = versions[versions.len() - 1 - back].clone();
            if rng.u8(..6) == 0 && plain.len() > 2 {
                let range = rng.usize(..2)..plain.len() - rng.usize(..2);
                versions.push((items.sliced(range.clone()), plain[range].to_vec()));
            } else {
                plain.push(Value::string(number.to_string()));
                versions.push((items.appended(Value::string(number.to_string())), plain));
            }
        }
        assert!(versions.iter().any(|(items, _)| items.len() > 10 * SHARED_FROM));
        assert!(versions.iter().all(|(items, plain)| **items == **plain));
    }

    #[test]
    fn a_run_of_appends_shares_its_memory() {
        let start = Items::from_iter((0..100).map(Value::integer)).appended(Value::Null);
        assert_eq!(start.as_ptr(), start.appended(Value::Null).as_ptr());
    }
}
