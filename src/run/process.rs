//! A driver's process, which is trusted with nothing: it may hang, die or flood either stream.
//!
//! So every pipe is read without blocking, and it runs in a [`Group`] that ends with mbtgen.

use std::io::{self, ErrorKind, Read, Write};
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::driver::Silence;
use super::guard::Group;
use mbtgen_core::limits;

/// So much of standard error is kept.
const TAIL_BYTES: usize = 4_096;
/// A pipelined driver gets to work on so many while the next are planned.
const REQUESTS_PER_WRITE: usize = 16;
/// How often a silent process is looked at.
const GLANCE: Duration = Duration::from_millis(50);
/// How long it gets to exit after its input is closed.
const GRACE_TO_FINISH: Duration = Duration::from_secs(2);
/// How long it gets to exit after it is told to, or has closed its output.
const GRACE_TO_END: Duration = Duration::from_millis(500);

pub struct Process {
    group: Group,
    child: Child,
    stdin: Option<ChildStdin>,
    /// There is none once it has closed.
    stdout: Option<ChildStdout>,
    stderr: Option<ChildStderr>,
    unwritten: Vec<u8>,
    /// The requests that have not been answered.
    awaited: usize,
    unread: Vec<u8>,
    tail: Vec<u8>,
    buffer: Box<[u8]>,
}

impl Process {
    pub fn start(mut command: Command) -> io::Result<Self> {
        let group = Group::new()?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = group.spawn(&mut command)?;
        let process = Self {
            group,
            stdin: child.stdin.take(),
            stdout: child.stdout.take(),
            stderr: child.stderr.take(),
            child,
            unwritten: Vec::new(),
            awaited: 0,
            unread: Vec::new(),
            tail: Vec::new(),
            buffer: vec![0; 1 << 16].into(),
        };
        process.stdin.iter().try_for_each(|pipe| rustix::io::ioctl_fionbio(pipe, true))?;
        process.stdout.iter().try_for_each(|pipe| rustix::io::ioctl_fionbio(pipe, true))?;
        process.stderr.iter().try_for_each(|pipe| rustix::io::ioctl_fionbio(pipe, true))?;
        Ok(process)
    }

    /// It is written at the latest while its answer is waited for.
    pub fn send(&mut self, line: &[u8]) -> Result<(), Silence> {
        if self.awaited == 0 {
            self.read_stdout();
            self.require_quiet()?;
        }
        self.unwritten.extend_from_slice(line);
        self.awaited += 1;
        if self.awaited.is_multiple_of(REQUESTS_PER_WRITE) {
            self.write_stdin();
        }
        Ok(())
    }

    pub fn is_awaited(&self) -> bool {
        self.awaited > 0
    }

    /// Waits for the next line that is not blank.
    pub fn receive(&mut self, timeout: Duration) -> Result<Vec<u8>, Silence> {
        let start = Instant::now();
        // So many of the unread bytes are known to hold no line end.
        let mut searched = 0;
        let mut glanced = Duration::ZERO;
        loop {
            self.write_stdin();
            if searched > 0 || self.unread.trim_ascii_start().is_empty() {
                self.wait_for_pipes(
                    !self.unwritten.is_empty(),
                    timeout.saturating_sub(start.elapsed()),
                );
            }
            if searched == 0 {
                self.unread.drain(..self.unread.len() - self.unread.trim_ascii_start().len());
            }
            if let Some(end) = self.unread[searched..].iter().position(|byte| *byte == b'\n') {
                let line: Vec<_> = self.unread.drain(..=searched + end).collect();
                self.awaited -= 1;
                let is_asked =
                    self.is_awaited() || self.unwritten.is_empty() && self.require_quiet().is_ok();
                return match is_asked {
                    true if line.len() <= limits::ANSWER_BYTES => Ok(line),
                    true => Err(Silence::TooLong),
                    false => {
                        Err(Silence::Unasked([line, std::mem::take(&mut self.unread)].concat()))
                    }
                };
            }
            let waited = start.elapsed();
            let is_due = waited - glanced >= GLANCE;
            if is_due {
                glanced = waited;
            }
            searched = self.unread.len();
            if searched > limits::ANSWER_BYTES {
                return Err(Silence::TooLong);
            } else if super::is_interrupted() {
                return Err(Silence::Interrupted);
            } else if self.stdout.is_none() || is_due && self.has_exited() && !self.read_stdout() {
                let unfinished = std::mem::take(&mut self.unread);
                return Err(Silence::Died(self.wait_for_exit(GRACE_TO_END), unfinished));
            } else if waited >= timeout {
                return Err(Silence::Late(std::mem::take(&mut self.unread)));
            }
        }
    }

    /// The end of what it has written there since this was last called.
    pub fn take_stderr(&mut self) -> Vec<u8> {
        // A flood never ends, and a pipe holds only so much.
        for _ in 0..32 {
            if !self.read_stderr() {
                break;
            }
        }
        std::mem::take(&mut self.tail)
    }

    /// Lets it end by itself, as a driver does at the end of its input.
    pub fn finish(mut self) {
        self.stdin = None;
        self.wait_for_exit(GRACE_TO_FINISH);
    }

    fn require_quiet(&mut self) -> Result<(), Silence> {
        match self.unread.trim_ascii().is_empty() {
            true => Ok(()),
            false => Err(Silence::Unasked(self.unread.clone())),
        }
    }

    fn has_exited(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(Some(_)))
    }

    fn wait_for_exit(&mut self, most: Duration) -> Option<ExitStatus> {
        let start = Instant::now();
        while !self.has_exited() && start.elapsed() < most {
            self.wait_for_pipes(false, Duration::from_millis(2));
            self.unread.clear();
        }
        self.child.try_wait().ok().flatten()
    }

    fn wait_for_pipes(&mut self, wants_to_write: bool, most: Duration) {
        let stdin = if wants_to_write { self.stdin.as_ref() } else { None };
        let pipes = self.stdout.iter().map(|pipe| PollFd::new(pipe, PollFlags::IN));
        let pipes = pipes.chain(self.stderr.iter().map(|pipe| PollFd::new(pipe, PollFlags::IN)));
        let mut pipes: smallvec::SmallVec<[_; 3]> =
            pipes.chain(stdin.map(|pipe| PollFd::new(pipe, PollFlags::OUT))).collect();
        // A signal may cut the wait short, which does no harm.
        _ = poll(&mut pipes, Timespec::try_from(most.min(GLANCE)).ok().as_ref());
        let mut ready = pipes.iter().map(|pipe| !pipe.revents().is_empty());
        let has_stdout = self.stdout.is_some() && ready.next() == Some(true);
        let has_stderr = self.stderr.is_some() && ready.next() == Some(true);
        drop(pipes);
        if has_stdout {
            self.read_stdout();
        }
        if has_stderr {
            self.read_stderr();
        }
    }

    fn write_stdin(&mut self) {
        if let Some(stdin) = self.stdin.as_mut().filter(|_| !self.unwritten.is_empty()) {
            match stdin.write(&self.unwritten) {
                Ok(count) => _ = self.unwritten.drain(..count),
                Err(error) if is_passing(&error) => {}
                Err(_) => self.stdin = None,
            }
        }
    }

    fn read_stdout(&mut self) -> bool {
        read(&mut self.stdout, &mut self.buffer, &mut self.unread)
    }

    fn read_stderr(&mut self) -> bool {
        let has_read = read(&mut self.stderr, &mut self.buffer, &mut self.tail);
        self.tail.drain(..self.tail.len().saturating_sub(TAIL_BYTES));
        has_read
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.group.ask_to_end();
        self.wait_for_exit(GRACE_TO_END);
        // It may have left its group.
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// Returns whether any bytes came. A pipe that has closed becomes `None`.
fn read(pipe: &mut Option<impl Read>, buffer: &mut [u8], into: &mut Vec<u8>) -> bool {
    match pipe.as_mut().map(|pipe| pipe.read(buffer)) {
        Some(Ok(count @ 1..)) => {
            into.extend_from_slice(&buffer[..count]);
            return true;
        }
        Some(Err(error)) if is_passing(&error) => {}
        _ => *pipe = None,
    }
    false
}

fn is_passing(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}
