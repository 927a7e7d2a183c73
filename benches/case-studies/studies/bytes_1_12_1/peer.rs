//! A reference model and strategies for bytes's `BytesMut`, for proptest-state-machine.

use std::ops::RangeInclusive;

use super::interface::*;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

pub const LENGTHS: RangeInclusive<usize> = 1..=50;
pub const OBSERVERS: &[Call] = &[Call::ToVec()];

/// Declares `Call`, and `agree`, which makes a call on both sides.
macro_rules! transitions {
    ($($call:ident => $method:ident($($arg:ident: $type:ty),*),)*) => {
        #[derive(Clone, Debug)]
        pub enum Call {
            $($call($($type),*),)*
        }

        pub fn agree(model: &mut Model, system: &mut impl Driver, call: &Call) -> bool {
            match call {
                $(Call::$call($($arg),*) => {
                    model.$method($($arg.to_owned()),*)
                        == system.$method($($arg.to_owned()),*)
                })*
            }
        }
    };
}

transitions! {
    PutU8 => put_u8(byte: i64),
    PutSlice => put_slice(bytes: Vec<i64>),
    PutBytes => put_bytes(byte: i64, count: i64),
    PutUint => put_uint(value: i128, width: i64, endian: Endian),
    PutInt => put_int(value: i64, width: i64, endian: Endian),
    GetU8 => get_u8(),
    GetUint => get_uint(width: i64, endian: Endian),
    GetInt => get_int(width: i64, endian: Endian),
    TryGetU8 => try_get_u8(),
    TryGetUint => try_get_uint(width: i64, endian: Endian),
    TryGetInt => try_get_int(width: i64, endian: Endian),
    CopyToBytes => copy_to_bytes(len: i64),
    Advance => advance(count: i64),
    Replace => replace(index: i64, byte: i64),
    Truncate => truncate(len: i64),
    Resize => resize(len: i64, byte: i64),
    Clear => clear(),
    Reserve => reserve(additional: i64),
    SplitOff => split_off(at: i64),
    SplitTo => split_to(at: i64),
    Split => split(),
    Unsplit => unsplit(),
    SwapWithOther => swap_with_other(),
    Freeze => freeze(),
    Len => len(),
    IsEmpty => is_empty(),
    ToVec => to_vec(),
    EqualsOther => equals_other(),
}

pub fn calls(model: &Model) -> BoxedStrategy<Call> {
    use Call::*;
    let byte = || 0..=255_i64;
    let size = || 0..=64_i64;
    let len = model.data.len() as i64;
    let index = || 0..=len + 1;
    let layout = || (0..=8_i64, select(vec![Endian::Big, Endian::Little]));
    prop_oneof![
        3 => byte().prop_map(PutU8),
        4 => vec(byte(), 0..32).prop_map(PutSlice),
        2 => (byte(), size()).prop_map(|(byte, count)| PutBytes(byte, count)),
        3 => (any::<u64>(), layout()).prop_map(|(n, (w, e))| PutUint(n.into(), w, e)),
        3 => (any::<i64>(), layout()).prop_map(|(n, (w, e))| PutInt(n, w, e)),
        2 => select(vec![GetU8(), TryGetU8()]),
        1 => layout().prop_map(|(width, endian)| GetUint(width, endian)),
        1 => layout().prop_map(|(width, endian)| GetInt(width, endian)),
        1 => layout().prop_map(|(width, endian)| TryGetUint(width, endian)),
        1 => layout().prop_map(|(width, endian)| TryGetInt(width, endian)),
        1 => index().prop_map(CopyToBytes),
        1 => index().prop_map(Advance),
        1 => (index(), byte()).prop_map(|(index, byte)| Replace(index, byte)),
        1 => index().prop_map(Truncate),
        1 => (size(), byte()).prop_map(|(len, byte)| Resize(len, byte)),
        2 => (0..=200_i64).prop_map(Reserve),
        1 => (0..=len).prop_map(SplitOff),
        1 => index().prop_map(SplitTo),
        5 => select(vec![Clear(), Split(), Unsplit(), SwapWithOther(), Freeze()]),
        3 => select(vec![Len(), IsEmpty(), EqualsOther()]),
    ]
    .boxed()
}

pub fn allows(model: &Model, call: &Call) -> bool {
    !matches!(call, Call::SplitOff(at) if *at as usize > model.data.len())
}

#[derive(Clone, Debug, Default)]
pub struct Model {
    data: Vec<i64>,
    other: Vec<i64>,
}

impl Model {
    fn take(&mut self, count: i64) -> Result<Vec<i64>, Refused> {
        if count as usize > self.data.len() {
            return Err(Refused);
        }
        Ok(self.data.drain(..count as usize).collect())
    }

    fn take_number(&mut self, width: i64, endian: Endian, signed: bool) -> Result<i128, Refused> {
        let bytes = ordered(self.take(width)?, endian);
        let sign = -i128::from(signed && bytes.first() >= Some(&128));
        Ok(bytes.into_iter().fold(sign, |sum, byte| 256 * sum + i128::from(byte)))
    }
}

/// Turns the big-endian order into the given one, and back.
fn ordered(mut bytes: Vec<i64>, endian: Endian) -> Vec<i64> {
    if endian == Endian::Little {
        bytes.reverse();
    }
    bytes
}

fn returning<T>(value: T) -> Answer<T> {
    Ok(Reply::returning(value))
}

impl Driver for Model {
    fn put_u8(&mut self, byte: i64) -> Answer {
        self.put_slice(vec![byte])
    }

    fn put_slice(&mut self, bytes: Vec<i64>) -> Answer {
        self.data.extend(bytes);
        Ok(Reply::new())
    }

    fn put_bytes(&mut self, byte: i64, count: i64) -> Answer {
        self.put_slice(vec![byte; count as usize])
    }

    fn put_uint(&mut self, value: i128, width: i64, endian: Endian) -> Answer {
        self.put_int(value as i64, width, endian)
    }

    fn put_int(&mut self, value: i64, width: i64, endian: Endian) -> Answer {
        let bytes = value.to_be_bytes().map(i64::from);
        self.put_slice(ordered(bytes[8 - width as usize..].to_vec(), endian))
    }

    fn get_u8(&mut self) -> Answer<i64> {
        returning(self.take(1)?[0])
    }

    fn get_uint(&mut self, width: i64, endian: Endian) -> Answer<i128> {
        returning(self.take_number(width, endian, false)?)
    }

    fn get_int(&mut self, width: i64, endian: Endian) -> Answer<i64> {
        returning(self.take_number(width, endian, true)? as i64)
    }

    fn try_get_u8(&mut self) -> Answer<Option<i64>> {
        returning(self.take(1).ok().map(|bytes| bytes[0]))
    }

    fn try_get_uint(&mut self, width: i64, endian: Endian) -> Answer<Option<i128>> {
        returning(self.take_number(width, endian, false).ok())
    }

    fn try_get_int(&mut self, width: i64, endian: Endian) -> Answer<Option<i64>> {
        returning(self.take_number(width, endian, true).ok().map(|value| value as i64))
    }

    fn copy_to_bytes(&mut self, len: i64) -> Answer<Vec<i64>> {
        returning(self.take(len)?)
    }

    fn advance(&mut self, count: i64) -> Answer {
        self.take(count)?;
        Ok(Reply::new())
    }

    fn replace(&mut self, index: i64, byte: i64) -> Answer {
        *self.data.get_mut(index as usize).ok_or(Refused)? = byte;
        Ok(Reply::new())
    }

    fn truncate(&mut self, len: i64) -> Answer {
        self.data.truncate(len as usize);
        Ok(Reply::new())
    }

    fn resize(&mut self, len: i64, byte: i64) -> Answer {
        self.data.resize(len as usize, byte);
        Ok(Reply::new())
    }

    fn clear(&mut self) -> Answer {
        self.truncate(0)
    }

    fn reserve(&mut self, _additional: i64) -> Answer {
        Ok(Reply::new())
    }

    fn split_off(&mut self, at: i64) -> Answer {
        self.other = self.data.split_off(at as usize);
        Ok(Reply::new())
    }

    fn split_to(&mut self, at: i64) -> Answer {
        self.other = self.take(at)?;
        Ok(Reply::new())
    }

    fn split(&mut self) -> Answer {
        self.split_off(0)
    }

    fn unsplit(&mut self) -> Answer {
        self.data.append(&mut self.other);
        Ok(Reply::new())
    }

    fn swap_with_other(&mut self) -> Answer {
        std::mem::swap(&mut self.data, &mut self.other);
        Ok(Reply::new())
    }

    fn freeze(&mut self) -> Answer<Vec<i64>> {
        self.to_vec()
    }

    fn len(&mut self) -> Answer<i64> {
        returning(self.data.len() as i64)
    }

    fn is_empty(&mut self) -> Answer<bool> {
        returning(self.data.is_empty())
    }

    fn to_vec(&mut self) -> Answer<Vec<i64>> {
        returning(self.data.clone())
    }

    fn equals_other(&mut self) -> Answer<bool> {
        returning(self.data == self.other)
    }
}
