//! Stands in for `process` where there are no process groups to keep a driver's children in.

use std::io;
use std::process::Command;
use std::time::Duration;

use super::driver::Silence;

pub enum Process {}

impl Process {
    pub fn start(_: Command) -> io::Result<Self> {
        Err(io::Error::other(
            "drivers run on Unix only; on Windows, use WSL or the generated tests",
        ))
    }

    pub fn send(&mut self, _: &[u8]) -> Result<(), Silence> {
        match *self {}
    }

    pub fn is_awaited(&self) -> bool {
        match *self {}
    }

    pub fn receive(&mut self, _: Duration) -> Result<Vec<u8>, Silence> {
        match *self {}
    }

    pub fn take_stderr(&mut self) -> Vec<u8> {
        match *self {}
    }

    pub fn finish(self) {}
}
