//! Connects the generated tests to bytes's `BytesMut`.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::interface::*;
use bytes::{Buf, BufMut, BytesMut};

#[derive(Default)]
struct System {
    data: BytesMut,
    other: BytesMut,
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

fn listed(bytes: &[u8]) -> Answer<Vec<i64>> {
    returning(bytes.iter().copied().map(i64::from).collect())
}

impl Driver for System {
    fn put_u8(&mut self, byte: i64) -> Answer {
        self.data.put_u8(byte as u8);
        Ok(Reply::new())
    }

    fn put_slice(&mut self, bytes: Vec<i64>) -> Answer {
        self.data.put_slice(&Vec::from_iter(bytes.into_iter().map(|byte| byte as u8)));
        Ok(Reply::new())
    }

    fn put_bytes(&mut self, byte: i64, count: i64) -> Answer {
        self.data.put_bytes(byte as u8, count as usize);
        Ok(Reply::new())
    }

    fn put_uint(&mut self, value: i128, width: i64, endian: Endian) -> Answer {
        match endian {
            Endian::Big => self.data.put_uint(value as u64, width as usize),
            Endian::Little => self.data.put_uint_le(value as u64, width as usize),
        }
        Ok(Reply::new())
    }

    fn put_int(&mut self, value: i64, width: i64, endian: Endian) -> Answer {
        match endian {
            Endian::Big => self.data.put_int(value, width as usize),
            Endian::Little => self.data.put_int_le(value, width as usize),
        }
        Ok(Reply::new())
    }

    fn get_u8(&mut self) -> Answer<i64> {
        guarded(|| returning(self.data.get_u8().into()))
    }

    fn get_uint(&mut self, width: i64, endian: Endian) -> Answer<i128> {
        guarded(|| {
            returning(i128::from(match endian {
                Endian::Big => self.data.get_uint(width as usize),
                Endian::Little => self.data.get_uint_le(width as usize),
            }))
        })
    }

    fn get_int(&mut self, width: i64, endian: Endian) -> Answer<i64> {
        guarded(|| {
            returning(match endian {
                Endian::Big => self.data.get_int(width as usize),
                Endian::Little => self.data.get_int_le(width as usize),
            })
        })
    }

    fn try_get_u8(&mut self) -> Answer<Option<i64>> {
        returning(self.data.try_get_u8().ok().map(i64::from))
    }

    fn try_get_uint(&mut self, width: i64, endian: Endian) -> Answer<Option<i128>> {
        let value = match endian {
            Endian::Big => self.data.try_get_uint(width as usize),
            Endian::Little => self.data.try_get_uint_le(width as usize),
        };
        returning(value.ok().map(i128::from))
    }

    fn try_get_int(&mut self, width: i64, endian: Endian) -> Answer<Option<i64>> {
        let value = match endian {
            Endian::Big => self.data.try_get_int(width as usize),
            Endian::Little => self.data.try_get_int_le(width as usize),
        };
        returning(value.ok())
    }

    fn copy_to_bytes(&mut self, len: i64) -> Answer<Vec<i64>> {
        guarded(|| listed(&self.data.copy_to_bytes(len as usize)))
    }

    fn advance(&mut self, count: i64) -> Answer {
        guarded(|| {
            self.data.advance(count as usize);
            Ok(Reply::new())
        })
    }

    fn replace(&mut self, index: i64, byte: i64) -> Answer {
        guarded(|| {
            self.data[index as usize] = byte as u8;
            Ok(Reply::new())
        })
    }

    fn truncate(&mut self, len: i64) -> Answer {
        self.data.truncate(len as usize);
        Ok(Reply::new())
    }

    fn resize(&mut self, len: i64, byte: i64) -> Answer {
        self.data.resize(len as usize, byte as u8);
        Ok(Reply::new())
    }

    fn clear(&mut self) -> Answer {
        self.data.clear();
        Ok(Reply::new())
    }

    fn reserve(&mut self, additional: i64) -> Answer {
        self.data.reserve(additional as usize);
        Ok(Reply::new())
    }

    fn split_off(&mut self, at: i64) -> Answer {
        self.other = self.data.split_off(at as usize);
        Ok(Reply::new())
    }

    fn split_to(&mut self, at: i64) -> Answer {
        guarded(|| {
            self.other = self.data.split_to(at as usize);
            Ok(Reply::new())
        })
    }

    fn split(&mut self) -> Answer {
        self.other = self.data.split();
        Ok(Reply::new())
    }

    fn unsplit(&mut self) -> Answer {
        self.data.unsplit(std::mem::take(&mut self.other));
        Ok(Reply::new())
    }

    fn swap_with_other(&mut self) -> Answer {
        std::mem::swap(&mut self.data, &mut self.other);
        Ok(Reply::new())
    }

    fn freeze(&mut self) -> Answer<Vec<i64>> {
        let frozen = std::mem::take(&mut self.data).freeze();
        let answer = listed(&frozen);
        self.data = frozen.into();
        answer
    }

    fn len(&mut self) -> Answer<i64> {
        returning(self.data.len() as i64)
    }

    fn is_empty(&mut self) -> Answer<bool> {
        returning(self.data.is_empty())
    }

    fn to_vec(&mut self) -> Answer<Vec<i64>> {
        listed(&self.data)
    }

    fn equals_other(&mut self) -> Answer<bool> {
        returning(self.data == self.other)
    }
}
