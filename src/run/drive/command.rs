//! Runs a program for each operation, in a folder that is new for each test.

use std::io::{Read, Write};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::thread;
use std::time::{Duration, Instant};

use super::data::Data;
use super::process::{Program, Scratch, cannot, new_group, spawn, without_nul};
use super::quote::{plain, shown};
use super::rules::Seen;
use super::template::{Scope, Text};
use super::value::Value;
use super::{Channel, Fault, Sender, locked};
use crate::guard::Group;
use mbtgen_core::diagnostic::grouped;
use mbtgen_core::limits;

/// What a program leaves running may keep its output open, so that is read only so much longer.
const LINGER: Duration = Duration::from_secs(1);

pub struct Call {
    pub program: Program,
    pub arguments: Value,
    pub stdin: Option<Input>,
    pub allows_dashes: bool,
    pub timeout: Option<Duration>,
}

pub enum Input {
    Text(Value),
    Json(Value),
}

pub struct Runner<'a> {
    folder: &'a Path,
    /// In this order, the programs end before their folder goes.
    test: Mutex<Option<(Group, Scratch)>>,
}

enum Event {
    /// The stream is 0 for standard output, and 1 for standard error.
    Wrote(usize, Vec<u8>),
    Ended(std::io::Result<ExitStatus>),
}

impl<'a> Runner<'a> {
    pub fn new(folder: &'a Path) -> Self {
        Self { folder, test: Mutex::default() }
    }
}

impl Channel for Runner<'_> {
    type Request = Call;

    fn begin(&mut self, _: &Scope) -> Result<bool, Fault> {
        let mut test = locked(&self.test);
        *test = None;
        *test = Some((new_group()?, Scratch::new()?));
        Ok(true)
    }

    fn names(&self, _: &Sender) -> Vec<(&'static str, Data)> {
        locked(&self.test).iter().map(|(_, scratch)| ("scratch", scratch.name())).collect()
    }

    fn send(
        &self,
        call: &Call,
        _: &Sender,
        scope: &Scope,
        wire: &mut Vec<String>,
    ) -> Result<Seen, Fault> {
        let over = || Fault::Driver("the test was stopped, and needs a `reset`".to_owned());
        let test = locked(&self.test);
        let (group, scratch) = test.as_ref().ok_or_else(over)?;
        let mut command = call.program.command(self.folder, scope)?;
        add_arguments(&mut command, call, scope)?;
        let input = call.stdin.as_ref().map(|value| input(value, scope)).transpose()?;
        command.current_dir(scratch.path()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.stdin(if input.is_some() { Stdio::piped() } else { Stdio::null() });
        let program = plain(command.get_program().display());
        let name = mbtgen_core::source::file_name(Path::new(&program));
        let words = [command.get_program()].into_iter().chain(command.get_args());
        let line = super::wire::command(&Vec::from_iter(
            words.map(|word| word.to_string_lossy().into_owned()),
        ));
        let piped = input
            .as_deref()
            .map(|text| format!("printf %b {} | ", super::wire::word(&text.replace('\\', r"\\"))));
        wire.push(piped.unwrap_or_default() + &line);
        let events = watch(spawn(group, command)?, input.unwrap_or_default());
        drop(test);
        let (status, [stdout, stderr]) =
            collect(&events, &name, call.timeout).inspect_err(|fault| {
                // One that is only late may yet do its work.
                if !matches!(fault, Fault::Lost(_)) {
                    *locked(&self.test) = None;
                }
            })?;
        let outputs = [("output", &stdout), ("error", &stderr)].map(|(stream, text)| {
            let wrote = || format!(", with {} on standard {stream}", shown(text.trim_end()));
            if text.is_empty() { String::new() } else { wrote() }
        });
        let Some(code) = status.code() else {
            return Err(Fault::System(format!("`{name}` crashed ({status}){}", outputs.concat())));
        };
        let description = format!("`{name}` exited {code}{}", outputs.concat());
        wire.push(format!("  -> exit {code}{}", outputs.concat()));
        let text = stdout.strip_prefix('\u{feff}').unwrap_or(&stdout);
        let lines = text.lines().map(Data::from).collect();
        let text = text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(text);
        let mut names = Seen::of_text(text);
        names.extend([
            // Cutting the last line end has lost a last line that is empty.
            ("lines", lines),
            ("status", i64::from(code).into()),
            ("stdout", Data::Text(stdout)),
            ("stderr", Data::Text(stderr)),
        ]);
        Ok(Seen::new(names, code == 0, description))
    }
}

fn add_arguments(command: &mut Command, call: &Call, scope: &Scope) -> Result<(), Fault> {
    let mut takes_options = !call.allows_dashes && command.get_args().all(|word| word != "--");
    for argument in call.arguments.texts(scope)? {
        let word = without_nul(argument.joined())?;
        if takes_options && passes_for_an_option(&argument, &word) {
            return Err(Fault::Driver(format!(
                "the program could take the value {} for an option: put \"--\" before it, join \
                 it to its option with `=`, or set `allow-dashes = true`",
                shown(&word)
            )));
        }
        takes_options &= word != "--";
        command.arg(word);
    }
    Ok(())
}

/// A negative number is let through, since a program that takes numbers has to expect it.
fn passes_for_an_option(argument: &Text, word: &str) -> bool {
    let first = argument.0.iter().find(|piece| !piece.text.is_empty());
    word.starts_with('-')
        && first.is_some_and(|piece| piece.is_value)
        && !matches!(Data::parse(word), Some(Data::Number(_)))
}

fn input(input: &Input, scope: &Scope) -> Result<String, Fault> {
    let value = match input {
        Input::Text(value) => value,
        Input::Json(value) => {
            let json = value.data(scope).map_err(Fault::of_driver)?;
            return Ok(json.map(|json| format!("{json}\n")).unwrap_or_default());
        }
    };
    let Some(text) = value.text(scope)? else { return Ok(String::new()) };
    if text.0.len() > 1 && text.has_a_value_with(&['\n', '\r']) {
        let why = "a value with a line break would add a line to `stdin`";
        return Err(Fault::Driver(format!("{why}: {}", shown(&text.joined()))));
    }
    Ok(text.joined())
}

/// Each pipe has a thread, since the program may block on any of them.
fn watch(mut child: Child, input: String) -> Receiver<Event> {
    fn forward(stream: usize, mut pipe: impl Read + Send + 'static, events: SyncSender<Event>) {
        thread::spawn(move || {
            let mut buffer = [0; 1 << 16];
            // It reads on after the step, so that a program left running can still write.
            while let Ok(length @ 1..) = pipe.read(&mut buffer) {
                let _ = events.send(Event::Wrote(stream, buffer[..length].to_vec()));
            }
        });
    }
    let (events, received) = sync_channel(16);
    if let Some(mut pipe) = child.stdin.take() {
        // A program need not read its input.
        thread::spawn(move || pipe.write_all(input.as_bytes()));
    }
    child.stdout.take().into_iter().for_each(|pipe| forward(0, pipe, events.clone()));
    child.stderr.take().into_iter().for_each(|pipe| forward(1, pipe, events.clone()));
    thread::spawn(move || events.send(Event::Ended(child.wait())));
    received
}

fn collect(
    events: &Receiver<Event>,
    name: &str,
    timeout: Option<Duration>,
) -> Result<(ExitStatus, [String; 2]), Fault> {
    let mut outputs = [Vec::new(), Vec::new()];
    let mut end = None::<(ExitStatus, Instant)>;
    let start = Instant::now();
    loop {
        let event = match end {
            None if let Some(timeout) = timeout => {
                events.recv_timeout(timeout.saturating_sub(start.elapsed()))
            }
            None => events.recv().map_err(RecvTimeoutError::from),
            Some((_, at)) => events.recv_timeout(LINGER.saturating_sub(at.elapsed())),
        };
        match event {
            Ok(Event::Wrote(stream, bytes)) => outputs[stream].extend(bytes),
            Ok(Event::Ended(status)) => {
                end = Some((status.map_err(cannot("wait for the program"))?, Instant::now()));
            }
            Err(RecvTimeoutError::Timeout) if end.is_none() => {
                return Err(Fault::Lost(format!("`{name}` has not ended in time")));
            }
            Err(_) => break,
        }
        if outputs.iter().any(|output| output.len() as u64 > limits::RESPONSE_BYTES) {
            let limit = grouped(limits::RESPONSE_BYTES);
            return Err(Fault::Driver(format!("`{name}` wrote past the limit of {limit} bytes")));
        }
    }
    let (status, _) = end.ok_or_else(|| Fault::Driver(format!("cannot wait for `{name}`")))?;
    Ok((status, outputs.map(|bytes| String::from_utf8_lossy(&bytes).into_owned())))
}
