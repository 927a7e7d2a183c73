//! Keeps the programs that mbtgen starts from outliving it, even if it is killed.
//!
//! A killed process cannot clean up, so on Unix a small shell does: the *warden*. It waits for the
//! end of a pipe that only mbtgen holds, which the system closes however mbtgen ends. Its script is
//! fixed, and holds nothing from a test. Elsewhere there is no warden.

use std::io;
use std::path::Path;
use std::process::{Child, Command};

use platform::Signal;
pub use platform::Warden;

/// A process group: programs, and all that they start. Dropping it kills them.
pub struct Group(Warden);

impl Group {
    pub fn new() -> io::Result<Self> {
        let script = "trap '' HUP INT TERM; read -r _; kill -s KILL 0";
        Warden::start(script, Path::new("")).map(Self)
    }

    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        self.0.adopt(command);
        command.spawn()
    }

    pub fn ask_to_end(&self) {
        self.0.signal_group(Signal::TERM);
    }
}

impl Drop for Group {
    /// This is not left to the warden, since a program may have stopped or killed it.
    fn drop(&mut self) {
        self.0.signal_group(Signal::KILL);
    }
}

#[cfg(unix)]
mod platform {
    use std::os::unix::process::CommandExt;
    use std::process::Stdio;

    pub use rustix::process::Signal;
    use rustix::process::{Pid, kill_process_group};

    use super::{Child, Command, Path, io};

    /// A shell whose `read` returns once this is dropped, or mbtgen has ended.
    pub struct Warden(Child);

    impl Warden {
        /// It leads a process group of its own, so it survives whatever kills mbtgen's.
        pub fn start(script: &str, argument: &Path) -> io::Result<Self> {
            let mut command = Command::new("/bin/sh");
            command.args(["-c", script, "mbtgen-warden"]).arg(argument).process_group(0);
            command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
            command.spawn().map(Self)
        }

        pub(super) fn adopt(&self, command: &mut Command) {
            command.process_group(self.0.id().cast_signed());
        }

        /// The warden has not been waited for, so the group's number cannot have gone to another.
        pub(super) fn signal_group(&self, signal: Signal) {
            _ = kill_process_group(Pid::from_child(&self.0), signal);
        }
    }

    impl Drop for Warden {
        /// Waiting closes the pipe first.
        fn drop(&mut self) {
            _ = self.0.wait();
        }
    }
}

#[cfg(not(unix))]
mod platform {
    use super::{Command, Path, io};

    #[allow(clippy::upper_case_acronyms)]
    pub enum Signal {
        TERM,
        KILL,
    }

    pub struct Warden;

    impl Warden {
        pub fn start(_: &str, _: &Path) -> io::Result<Self> {
            Ok(Self)
        }

        pub(super) fn adopt(&self, _: &mut Command) {}

        pub(super) fn signal_group(&self, _: Signal) {}
    }
}
