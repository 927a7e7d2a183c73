//! JSON-RPC on standard input and output. No message, however malformed, ends it.

use std::io::{self, BufRead, Read, Write};
use std::sync::LazyLock;
use std::sync::mpsc::{Receiver, sync_channel};

use regex::{Captures, Regex};
use serde_json::{Value as Json, json};

use mbtgen_core::diagnostic::grouped;
use mbtgen_core::limits;

/// Room for the largest file with every byte escaped.
const MESSAGE_BYTES: u64 = 8 * limits::FILE_BYTES;

pub enum Message {
    Request {
        id: Json,
        method: String,
        params: Json,
    },
    Notification {
        method: String,
        params: Json,
    },
    /// The server asks nothing, so it has no use for one.
    Response,
    /// Its `id` is null unless that could be read.
    Malformed {
        id: Json,
        error: Error,
    },
}

pub struct Error(pub Code, pub String);

pub enum Code {
    NotJson = -32700,
    InvalidRequest = -32600,
    MethodNotFound = -32601,
    InvalidParams = -32602,
    NotInitialized = -32002,
}

/// The messages, up to the end of the input.
pub fn listen() -> io::Result<Receiver<io::Result<Message>>> {
    let (sender, messages) = sync_channel(0);
    std::thread::Builder::new().spawn(move || {
        let mut input = io::stdin().lock();
        while let Some(message) = read(&mut input).transpose()
            && sender.send(message).is_ok()
        {}
    })?;
    Ok(messages)
}

pub fn respond(id: Json, outcome: Result<Json, Error>) -> io::Result<()> {
    write(&match outcome {
        Ok(result) => json!({ "jsonrpc": "2.0", "id": id, "result": result }),
        Err(Error(code, message)) => {
            let error = json!({ "code": code as i32, "message": message });
            json!({ "jsonrpc": "2.0", "id": id, "error": error })
        }
    })
}

pub fn notify(method: &str, params: Json) -> io::Result<()> {
    write(&json!({ "jsonrpc": "2.0", "method": method, "params": params }))
}

fn write(message: &Json) -> io::Result<()> {
    let text = message.to_string();
    let mut out = io::stdout().lock();
    write!(out, "Content-Length: {}\r\n\r\n{text}", text.len())?;
    out.flush()
}

fn read(input: &mut impl BufRead) -> io::Result<Option<Message>> {
    let Some(length) = content_length(input)? else { return Ok(None) };
    let mut content = input.take(length);
    let message = if length > MESSAGE_BYTES {
        io::copy(&mut content, &mut io::sink())?;
        let why = format!("the message is past the limit of {} bytes", grouped(MESSAGE_BYTES));
        Message::Malformed { id: Json::Null, error: Error(Code::InvalidRequest, why) }
    } else {
        let mut bytes = Vec::new();
        content.read_to_end(&mut bytes)?;
        parse(&String::from_utf8_lossy(&bytes))
    };
    if content.limit() > 0 { Err(cut_short()) } else { Ok(Some(message)) }
}

/// Reads past the next header. What comes before it, such as the rest of a message whose length was
/// wrong, is passed over.
fn content_length(input: &mut impl BufRead) -> io::Result<Option<u64>> {
    let mut length = None;
    let mut has_begun = false;
    loop {
        let mut line = Vec::new();
        if input.take(MESSAGE_BYTES).read_until(b'\n', &mut line)? == 0 {
            return if has_begun { Err(cut_short()) } else { Ok(None) };
        }
        let line = String::from_utf8_lossy(line.trim_ascii()).to_ascii_lowercase();
        if line.is_empty() && length.is_some() {
            return Ok(length);
        }
        if let Some((_, digits)) = line.rsplit_once("content-length:") {
            length = digits.trim().parse().ok();
        }
        has_begun |= !line.is_empty();
    }
}

fn cut_short() -> io::Error {
    io::Error::other("its input ended within a message")
}

fn parse(text: &str) -> Message {
    let mut fields = match serde_json::from_str(&without_lone_surrogates(text)) {
        Ok(Json::Object(fields)) => fields,
        Ok(_) => Default::default(),
        Err(error) => {
            let error = Error(Code::NotJson, format!("the message is not JSON: {error}"));
            return Message::Malformed { id: Json::Null, error };
        }
    };
    let params = fields.swap_remove("params").unwrap_or_default();
    let is_id = |id: &Json| id.is_number() || id.is_string();
    match (fields.swap_remove("method"), fields.swap_remove("id")) {
        (Some(Json::String(method)), None) => Message::Notification { method, params },
        (Some(Json::String(method)), Some(id)) if is_id(&id) => {
            Message::Request { id, method, params }
        }
        (None, _) if fields.contains_key("result") || fields.contains_key("error") => {
            Message::Response
        }
        (_, id) => {
            let why =
                "a request is an object with a `method`, and a number or a string as its `id`";
            let error = Error(Code::InvalidRequest, why.to_owned());
            Message::Malformed { id: id.filter(is_id).unwrap_or_default(), error }
        }
    }
}

/// An editor's text may hold half of a surrogate pair, which a `String` cannot. U+FFFD is as long.
fn without_lone_surrogates(json: &str) -> String {
    static ESCAPE: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"(?i)\\(?:ud[89ab]..\\ud[c-f]..|(ud[89a-f][0-9a-f]{2})|.)").ok()
    });
    let Some(escape) = &*ESCAPE else { return json.to_owned() };
    let mended = |found: &Captures| found.get(1).map_or(&found[0], |_| r"\ufffd").to_owned();
    escape.replace_all(json, mended).into_owned()
}
