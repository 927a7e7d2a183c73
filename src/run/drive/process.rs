//! Starts programs so that neither they nor their files outlive the driver, even if it is killed.
//!
//! A killed process cannot clean up, so on Unix a small watcher does: it waits for the end of a
//! pipe that only the driver writes to. Its script is fixed, and holds nothing from a test.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use super::Fault;
use super::data::Data;
use super::quote::{plain, shown};
use super::template::Scope;
use super::value::{Entries, Value};

#[derive(Clone)]
pub struct Program {
    /// The program, and its first arguments.
    pub words: Value,
    pub env: Entries,
}

/// Programs, and all that they start. Dropping it kills them.
pub struct Group(Watcher);

/// An empty folder, until it is dropped.
pub struct Scratch {
    folder: tempfile::TempDir,
    _watcher: Watcher,
}

impl Program {
    pub fn command(&self, folder: &Path, scope: &Scope) -> Result<Command, Fault> {
        let words = self.words.texts(scope)?;
        let (program, arguments) =
            words.split_first().ok_or(Fault::Driver("`program` is empty".to_owned()))?;
        let mut command = Command::new(located(&program.joined(), folder));
        for argument in arguments {
            command.arg(without_nul(argument.joined())?);
        }
        for (name, value) in &self.env {
            match value.text(scope)? {
                Some(text) => command.env(name, without_nul(text.joined())?),
                None => command.env_remove(name),
            };
        }
        Ok(command)
    }
}

/// A path starts at the folder of the driver's file, and a bare name is left to `PATH`.
pub fn located(program: &str, folder: &Path) -> PathBuf {
    if program.contains(std::path::is_separator) { folder.join(program) } else { program.into() }
}

pub fn without_nul(text: String) -> Result<String, Fault> {
    if text.contains('\0') {
        return Err(Fault::Driver(format!(
            "a program cannot be given the NUL in {}",
            shown(&text)
        )));
    }
    Ok(text)
}

impl Group {
    pub fn new() -> Result<Self, Fault> {
        let script = "trap '' TERM; read line && kill -s TERM 0 && read line; kill -s KILL 0";
        Watcher::start(script, Path::new("")).map(Self).map_err(cannot("watch over programs"))
    }

    pub fn spawn(&self, mut command: Command) -> Result<Child, Fault> {
        self.0.adopt(&mut command);
        command.spawn().map_err(|error| {
            let program = plain(command.get_program().display());
            Fault::Driver(format!("cannot start `{program}`: {error}"))
        })
    }

    pub fn ask_to_end(&mut self) {
        self.0.nudge();
    }
}

impl Scratch {
    pub fn new() -> Result<Self, Fault> {
        let make = || {
            let folder = tempfile::Builder::new().prefix("mbtgen-").tempdir()?;
            // The second try is for files that a program wrote while it was being killed.
            let script = r#"read line; rm -rf -- "$1" || { sleep 1; rm -rf -- "$1"; }"#;
            Ok(Self { _watcher: Watcher::start(script, folder.path())?, folder })
        };
        make().map_err(cannot("make a scratch folder"))
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// What `{scratch}` stands for.
    pub fn name(&self) -> Data {
        Data::Text(self.path().to_string_lossy().into_owned())
    }
}

pub fn cannot(what: &str) -> impl Fn(io::Error) -> Fault {
    move |error| Fault::Driver(format!("cannot {what}: {error}"))
}

#[cfg(unix)]
struct Watcher(Child);

#[cfg(unix)]
mod unix {
    use std::io::Write;
    use std::os::unix::process::CommandExt;
    use std::process::Stdio;

    use super::{Command, Path, Watcher, io};

    impl Watcher {
        /// It leads a process group of its own, so it survives whatever kills the driver's.
        pub fn start(script: &str, argument: &Path) -> io::Result<Self> {
            let mut command = Command::new("/bin/sh");
            command.args(["-c", script, "mbtgen-watcher"]).arg(argument).process_group(0);
            command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
            command.spawn().map(Self)
        }

        pub fn adopt(&self, command: &mut Command) {
            command.process_group(self.0.id().cast_signed());
        }

        pub fn nudge(&mut self) {
            let _ = self.0.stdin.as_mut().map(|pipe| pipe.write_all(b"\n"));
        }
    }

    impl Drop for Watcher {
        /// Waiting closes the pipe first.
        fn drop(&mut self) {
            let _ = self.0.wait();
        }
    }
}

#[cfg(not(unix))]
struct Watcher;

#[cfg(not(unix))]
impl Watcher {
    fn start(_: &str, _: &Path) -> io::Result<Self> {
        Ok(Self)
    }

    fn adopt(&self, _: &mut Command) {}

    fn nudge(&mut self) {}
}
