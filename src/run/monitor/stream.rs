//! Reads and parses a trace on a thread of its own, a batch of lines ahead of their judging.

use std::io::{BufRead, BufReader, Read};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, sync_channel};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::line::{Line, Reader};
use mbtgen_core::diagnostic::grouped;
use mbtgen_core::limits;

const BUFFER_BYTES: usize = 1 << 16;
const BATCHES_AHEAD: usize = 4;

pub struct Entry {
    pub number: usize,
    pub text: Vec<u8>,
    pub line: Result<Line, String>,
}

pub struct Stream {
    batches: Receiver<Vec<Entry>>,
    batch: std::vec::IntoIter<Entry>,
}

impl Stream {
    /// The thread is never joined, since it may wait on a pipe that stays open.
    pub fn new(input: Box<dyn Read + Send>, reader: Arc<Reader>) -> std::io::Result<Self> {
        let (sender, batches) = sync_channel(BATCHES_AHEAD);
        std::thread::Builder::new().stack_size(limits::stack_bytes()).spawn(move || {
            let input = DecodeReaderBytesBuilder::new().utf8_passthru(true).build(input);
            let mut input = BufReader::with_capacity(BUFFER_BYTES, input);
            let mut batch = Vec::new();
            for number in 1.. {
                let entry = entry(&reader, &mut input, number);
                let is_last = entry.as_ref().is_none_or(|entry| entry.line.is_err());
                batch.extend(entry);
                // What has come is judged before it waits for more.
                let is_due = is_last || !input.buffer().contains(&b'\n');
                if is_due && sender.send(std::mem::take(&mut batch)).is_err() || is_last {
                    return;
                }
            }
        })?;
        Ok(Self { batches, batch: Vec::new().into_iter() })
    }
}

fn entry(reader: &Reader, input: &mut impl BufRead, number: usize) -> Option<Entry> {
    let mut text = Vec::new();
    let line = match input.take(limits::ANSWER_BYTES as u64 + 1).read_until(b'\n', &mut text) {
        Ok(0) => return None,
        Ok(length) if length > limits::ANSWER_BYTES => {
            Err(format!("it is past the limit of {} bytes", grouped(limits::ANSWER_BYTES)))
        }
        Ok(_) if !reader.model.handles.is_empty() => Ok(Line::Unread),
        Ok(_) => reader.read(&text, None),
        Err(error) => Err(format!("it cannot be read: {error}")),
    };
    Some(Entry { number, text, line })
}

impl Iterator for Stream {
    type Item = Entry;

    fn next(&mut self) -> Option<Entry> {
        loop {
            match self.batch.next() {
                None => self.batch = self.batches.recv().ok()?.into_iter(),
                entry => return entry,
            }
        }
    }
}
