//! Passes what a server prints on to standard error, without the environment's values.

use std::io::{self, BufRead, BufReader, PipeReader, PipeWriter, Read, Write};
use std::process::Command;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use crate::drive::secrets;

/// The driver puts it into the pipe. When it comes out, so has all that was printed before.
const MARK: &[u8] = b"\0mbtgen\0\n";
/// So much of a line is shown. Much more is kept, to find a value that starts within it.
const SHOWN_BYTES: usize = 1 << 14;
const KEPT_BYTES: usize = 1 << 20;
/// A daemon may keep the pipe open after the server has ended.
const PATIENCE: Duration = Duration::from_millis(500);

pub struct Log {
    pipe: Option<PipeWriter>,
    marks: Receiver<()>,
}

impl Log {
    /// Takes both outputs of the command.
    pub fn of(command: &mut Command) -> io::Result<Self> {
        let ((reader, writer), (sender, marks)) = (io::pipe()?, channel());
        command.stdout(writer.try_clone()?).stderr(writer.try_clone()?);
        std::thread::Builder::new().spawn(move || relay(reader, &sender))?;
        Ok(Self { pipe: Some(writer), marks })
    }

    /// `run` shows what has been printed by the time of an answer, so that must not lag behind.
    pub fn catch_up(&mut self) {
        self.marks.try_iter().for_each(drop);
        if self.pipe.as_mut().is_some_and(|pipe| pipe.write_all(MARK).is_ok()) {
            let _ = self.marks.recv_timeout(PATIENCE);
        }
    }
}

impl Drop for Log {
    /// Waits for the last line, which may have no end.
    fn drop(&mut self) {
        self.pipe = None;
        while self.marks.recv_timeout(PATIENCE).is_ok() {}
    }
}

/// Only whole lines are printed, since a value may come in several writes.
fn relay(pipe: PipeReader, marks: &Sender<()>) {
    let mut pipe = BufReader::new(pipe);
    let mut line = Vec::new();
    while let Ok(1..) = pipe.by_ref().take(KEPT_BYTES as u64).read_until(b'\n', &mut line) {
        if line.ends_with(MARK) {
            line.truncate(line.len() - MARK.len());
            let _ = marks.send(());
        } else if line.pop_if(|last| *last == b'\n').is_some() {
            print(&line);
            line.clear();
        }
        if line.len() > KEPT_BYTES + MARK.len() {
            line.drain(KEPT_BYTES..line.len() - MARK.len());
        }
    }
    if !line.is_empty() {
        print(&line);
    }
}

fn print(line: &[u8]) {
    let line = secrets::hidden(&String::from_utf8_lossy(line), SHOWN_BYTES) + "\n";
    let _ = io::stderr().write_all(line.as_bytes());
}
