//! The programs that a mapped driver starts, and their scratch folders. Neither outlives the driver.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use super::Fault;
use super::data::Data;
use super::quote::{plain, shown};
use super::template::Scope;
use super::value::{Entries, Value};
use crate::guard::{Group, Warden};

#[derive(Clone)]
pub struct Program {
    /// The program, and its first arguments.
    pub words: Value,
    pub env: Entries,
}

/// An empty folder, until it is dropped.
pub struct Scratch {
    folder: tempfile::TempDir,
    _warden: Warden,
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

pub fn new_group() -> Result<Group, Fault> {
    Group::new().map_err(cannot("watch over programs"))
}

pub fn spawn(group: &Group, mut command: Command) -> Result<Child, Fault> {
    group.spawn(&mut command).map_err(|error| {
        let program = plain(command.get_program().display());
        Fault::Driver(format!("cannot start `{program}`: {error}"))
    })
}

impl Scratch {
    pub fn new() -> Result<Self, Fault> {
        let make = || {
            let folder = tempfile::Builder::new().prefix("mbtgen-").tempdir()?;
            // The second try is for files that a program wrote while it was being killed.
            let script = r#"read line; rm -rf -- "$1" || { sleep 1; rm -rf -- "$1"; }"#;
            Ok(Self { _warden: Warden::start(script, folder.path())?, folder })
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
