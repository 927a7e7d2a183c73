//! What went to the system, as a line for a shell, and with no secret in it.

use std::collections::VecDeque;
use std::sync::{LazyLock, Mutex};

use regex::{Captures, Regex};

use super::data::Data;
use super::locked;
use super::quote::plain;

const HIDDEN: &str = "…";
/// A kept value or a cookie that is so long may be a key.
const KEY_BYTES: usize = 8;
/// A header, a parameter, an option or a field with one of these in its name holds a credential.
const TELLING: &str =
    "authorization|cookie|token|secret|passw|api[-_]?key|session|signature|credential";

/// So many of the credentials that headers have had are remembered.
const MOST_SENT: usize = 64;

/// A server may repeat them anywhere in its response.
static SENT: Mutex<VecDeque<String>> = Mutex::new(VecDeque::new());
static SECRET_NAME: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(&format!("(?i){TELLING}")).ok());
/// The group `start` goes up to the value, in JSON or in a query or a form.
static SECRET_FIELDS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let json = format!(r#"(?i)(?<start>"[^"]*(?:{TELLING})[^"]*"\s*:\s*")(?:[^"\\]|\\.)*"#);
    let list = format!(
        r#"(?i)(?<start>"[^"]*(?:{TELLING})[^"]*"\s*:\s*[\[{{])(?:"(?:[^"\\]|\\.)*"?|[^\]}}"`])*"#
    );
    let pair = format!(r#"(?i)(?<start>(?:{TELLING})[-\w]*=)[^&\s'"`]+"#);
    [json, list, pair].iter().filter_map(|pattern| Regex::new(pattern).ok()).collect()
});

pub fn is_secret(name: &str) -> bool {
    SECRET_NAME.as_ref().is_none_or(|pattern| pattern.is_match(name))
}

pub fn header(name: &str, value: &str) -> String {
    // A scheme such as `Bearer` may stand before it.
    let key = value.rsplit(' ').next().filter(|key| is_secret(name) && key.len() >= KEY_BYTES);
    let mut sent = locked(&SENT);
    if let Some(key) = key.filter(|key| !sent.iter().any(|known| known == key)) {
        sent.push_front(key.to_owned());
        sent.truncate(MOST_SENT);
    }
    word(&format!("{name}: {}", if is_secret(name) { HIDDEN } else { value }))
}

/// The word after an option such as `--token` is hidden too.
pub fn command(words: &[String]) -> String {
    let before = std::iter::once("").chain(words.iter().map(String::as_str));
    let shown = words.iter().zip(before).map(|(own, before)| {
        let is_key = before.starts_with('-') && !before.contains('=') && is_secret(before);
        word(if is_key { HIDDEN } else { own })
    });
    Vec::from_iter(shown).join(" ")
}

/// A shell reads it as this text, unless it has a control character or a secret.
pub fn word(text: &str) -> String {
    let text = plain(text);
    let is_bare = |each: char| each.is_ascii_alphanumeric() || "-_./:=@,+".contains(each);
    if !text.is_empty() && text.chars().all(is_bare) {
        text
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

/// `held` has the kept values and the cookies, each as a table under its placeholder's name.
pub fn without_credentials(mut line: String, held: &[(&str, Data)]) -> String {
    for (owner, values) in held {
        let Data::Table(values) = values else { continue };
        for (name, value) in values.iter().filter(|(_, value)| value.text().len() >= KEY_BYTES) {
            line = line.replace(&value.text(), &format!("{{{owner}.{name}}}"));
        }
    }
    for key in &*locked(&SENT) {
        line = line.replace(key, HIDDEN);
    }
    for field in &*SECRET_FIELDS {
        line = field
            .replace_all(&line, |found: &Captures<'_>| format!("{}{HIDDEN}", &found["start"]))
            .into_owned();
    }
    line
}
