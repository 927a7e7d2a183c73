//! A response that goes on: lines, or server-sent events.

use std::cell::OnceCell;
use std::io::{self, BufRead, BufReader, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use ureq::Error;
use ureq::unversioned::transport::time::Duration;
use ureq::unversioned::transport::{Buffers, ConnectionDetails, Connector, NextTimeout, Transport};

use crate::drive::Fault;
use crate::drive::quote::shown;
use crate::drive::rules::Seen;
use mbtgen_core::diagnostic::grouped;
use mbtgen_core::limits;

/// So many parts wait for the next answer. Then the server has to.
const MOST_WAITING: usize = 10_000;
/// A thread that waits for a stream looks so often whether that has been closed.
const GLANCE_MS: u64 = 20;

thread_local! {
    /// Only the thread of a stream has it.
    static IS_CLOSED: OnceCell<Arc<AtomicBool>> = const { OnceCell::new() };
}

#[derive(Clone, Copy)]
pub enum Framing {
    Lines,
    Events,
}

/// Dropping it closes the connection.
pub struct Stream {
    pub parts: Receiver<Result<Seen, Fault>>,
    is_closed: Arc<AtomicBool>,
}

impl Stream {
    pub fn read(body: impl Read + Send + 'static, framing: Framing) -> io::Result<Self> {
        let ((sender, parts), is_closed) =
            (sync_channel(MOST_WAITING), Arc::new(AtomicBool::new(false)));
        let flag = is_closed.clone();
        std::thread::Builder::new().spawn(move || {
            IS_CLOSED.with(|own| _ = own.set(flag));
            relay(BufReader::new(body), framing, &sender);
        })?;
        Ok(Self { parts, is_closed })
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.is_closed.store(true, Ordering::Relaxed);
    }
}

/// A part that the end of the stream has cut short is dropped.
fn relay(mut body: impl BufRead, framing: Framing, parts: &SyncSender<Result<Seen, Fault>>) {
    let (mut bytes, mut event, mut data) = (Vec::new(), String::new(), String::new());
    while let Ok(1..) = body.by_ref().take(limits::RESPONSE_BYTES).read_until(b'\n', &mut bytes) {
        if (bytes.len() + data.len()) as u64 >= limits::RESPONSE_BYTES {
            let limit = grouped(limits::RESPONSE_BYTES);
            _ = parts.send(Err(Fault::Driver(format!(
                "a part of a stream is past the limit of {limit} bytes"
            ))));
            return;
        }
        let text = encoding_rs::UTF_8.decode_with_bom_removal(&bytes).0;
        let Some(line) = text.strip_suffix("\r\n").or(text.strip_suffix('\n')) else { return };
        let (field, value) = line.split_once(':').unwrap_or((line, ""));
        let value = value.strip_prefix(' ').unwrap_or(value);
        let mut part = None;
        match (framing, field) {
            (Framing::Lines, _) => part = (!line.trim().is_empty()).then(|| seen(line, "")),
            (Framing::Events, "event") => value.clone_into(&mut event),
            (Framing::Events, "data") => data += &format!("{value}\n"),
            (Framing::Events, _) if line.is_empty() => {
                part = data
                    .strip_suffix('\n')
                    .map(|data| seen(data, if event.is_empty() { "message" } else { &event }));
                (event, data) = Default::default();
            }
            (Framing::Events, _) => {}
        }
        if part.is_some_and(|part| parts.send(Ok(part)).is_err()) {
            return;
        }
        bytes.clear();
    }
}

fn seen(text: &str, event: &str) -> Seen {
    let mut names = Seen::of_text(text);
    names.push(("event", event.into()));
    Seen::new(names, true, format!("a stream brought {}", shown(text)))
}

/// ureq cannot end a read from outside, so this connection does.
#[derive(Debug)]
pub struct Closable<T>(pub T);

impl<In: Transport> Connector<In> for Closable<()> {
    type Out = Closable<In>;

    fn connect(
        &self,
        _: &ConnectionDetails,
        chained: Option<In>,
    ) -> Result<Option<Self::Out>, Error> {
        Ok(chained.map(Closable))
    }
}

impl<T: Transport> Transport for Closable<T> {
    fn buffers(&mut self) -> &mut dyn Buffers {
        self.0.buffers()
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        self.0.transmit_output(amount, timeout)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        let Some(is_closed) = IS_CLOSED.with(|own| own.get().cloned()) else {
            return self.0.await_input(timeout);
        };
        while !is_closed.load(Ordering::Relaxed) {
            match self
                .0
                .await_input(NextTimeout { after: Duration::from_millis(GLANCE_MS), ..timeout })
            {
                Err(Error::Timeout(_)) => {}
                other => return other,
            }
        }
        Err(Error::Io(io::ErrorKind::ConnectionAborted.into()))
    }

    fn is_open(&mut self) -> bool {
        self.0.is_open()
    }
}
