//! Puts the name of an environment variable wherever a text holds its value.
//!
//! Any variable that a driver's file names may hold a key. Like the environment, the list of them
//! belongs to the whole process.

mod escapes;

use std::ops::Range;
use std::sync::{PoisonError, RwLock};

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use percent_encoding::percent_decode_str;
use url::Url;

use escapes::{LONGEST_GROWTH, Reading};

/// A value with fewer bytes turns up in any text by chance.
const DISTINCTIVE_BYTES: usize = 4;
/// A word of a value that is so long may be the key in it, as in `Bearer …`.
const KEY_BYTES: usize = 8;

static SECRETS: RwLock<Vec<Secret>> = RwLock::new(Vec::new());

struct Secret {
    /// In the case and with the spaces of a `Reading`.
    text: String,
    label: String,
    is_distinctive: bool,
}

/// Hides the variable's value from now on.
pub fn add(variable: &str) {
    let Ok(value) = std::env::var(variable) else { return };
    let label = format!("{{env.{variable}}}");
    add_text(&value, &label);
    // In the path of the `url`, a backslash is sent as a slash.
    add_text(&value.replace('\\', "/"), &label);
    let lines = value.lines().filter(|line| line.trim().len() >= DISTINCTIVE_BYTES);
    let words = value.split_whitespace().filter(|word| word.len() >= KEY_BYTES);
    // Reading a number drops its leading zeros, and a wrong charset garbles all that is not ASCII.
    let number =
        Some(value.trim_start_matches(['+', '0'])).filter(|rest| rest.parse::<f64>().is_ok());
    let pieces = value.split(|letter: char| !letter.is_ascii()).chain(number);
    let pieces = pieces.filter(|piece| piece.len() >= DISTINCTIVE_BYTES);
    lines.chain(words).chain(pieces).for_each(|part| add_part(variable, part));
    // A request takes a URL apart, and so do most programs.
    if let Ok(url) = Url::parse(&value)
        && let Some(host) = url.host_str()
    {
        let path = url.path().trim_matches('/');
        let parameters = url.query().into_iter().flat_map(|query| query.split(['&', '=']));
        let keys = path.split('/').chain(parameters).filter(|key| key.len() >= KEY_BYTES);
        let parts = [url.username(), url.password().unwrap_or_default(), host, path];
        for part in parts.into_iter().chain(keys) {
            add_part(variable, &percent_decode_str(part).decode_utf8_lossy());
        }
    }
}

pub fn add_part(variable: &str, part: &str) {
    add_text(part, &format!("{{part of env.{variable}}}"));
}

fn add_text(text: &str, label: &str) {
    let text = text.trim();
    let is_distinctive =
        text.len() >= DISTINCTIVE_BYTES && !["true", "false", "null"].contains(&text);
    let encoded = if is_distinctive { encodings(text.as_bytes()) } else { Vec::new() };
    let mut secrets = SECRETS.write().unwrap_or_else(PoisonError::into_inner);
    for form in encoded.iter().map(String::as_str).chain([text]) {
        let text = escapes::folded(form);
        if !text.is_empty() && secrets.iter().all(|known| known.text != text) {
            secrets.push(Secret { text, label: label.to_owned(), is_distinctive });
        }
    }
}

/// In hexadecimal and in Base64, where the digits depend on how much comes before the value.
fn encodings(bytes: &[u8]) -> Vec<String> {
    let mut forms = vec![bytes.iter().map(|byte| format!("{byte:02x}")).collect()];
    for engine in [STANDARD_NO_PAD, URL_SAFE_NO_PAD] {
        for before in 0..3 {
            let shifted = [&[0; 2][..before], bytes].concat();
            let own_digits = (before * 8).div_ceil(6)..shifted.len() * 8 / 6;
            forms.push(engine.encode(&shifted)[own_digits].to_owned());
        }
    }
    forms
}

pub fn exist() -> bool {
    !SECRETS.read().unwrap_or_else(PoisonError::into_inner).is_empty()
}

/// The text up to about `most_bytes`. It is cut here, since half of a value cannot be found later.
pub fn hidden(text: &str, most_bytes: usize) -> String {
    replaced(text, most_bytes, |_| true)
}

/// For a value of the spec's types, in which a `1` or a `true` is the system's own.
pub fn hidden_in_value(json: &str) -> String {
    replaced(json, json.len(), |secret| secret.is_distinctive)
}

fn replaced(text: &str, most_bytes: usize, is_sought: impl Fn(&Secret) -> bool) -> String {
    let secrets = SECRETS.read().unwrap_or_else(PoisonError::into_inner);
    let secrets: Vec<_> = secrets.iter().filter(|secret| is_sought(secret)).collect();
    let end = text.floor_char_boundary(most_bytes);
    let mut found = Vec::new();
    if let Some(longest) = secrets.iter().map(|secret| secret.text.len()).max() {
        let searched = &text[..text.floor_char_boundary(end + longest * LONGEST_GROWTH)];
        for reading in Reading::all(searched) {
            for secret in &secrets {
                found.extend(secret.places(&reading).map(|place| (place, &secret.label)));
            }
        }
    }
    found.retain(|(place, _)| place.start < end);
    found.sort_by_key(|(place, _)| (place.start, usize::MAX - place.end));
    let mut shown = String::new();
    let mut done = 0;
    for (place, label) in found {
        if place.start >= done {
            shown += &text[done..place.start];
            shown += label;
        }
        done = done.max(place.end);
    }
    shown += &text[done.min(end)..end];
    if done.max(end) < text.len() {
        shown.push('…');
    }
    shown
}

impl Secret {
    /// One that is not distinctive does not count within a longer number or word.
    fn places<'a>(&'a self, reading: &'a Reading) -> impl Iterator<Item = Range<usize>> + 'a {
        let text = &reading.text;
        let is_joined = |at: usize| match (text[..at].chars().last(), text[at..].chars().next()) {
            (Some(a), Some(b)) => {
                a.is_numeric() && b.is_numeric() || a.is_alphabetic() && b.is_alphabetic()
            }
            _ => false,
        };
        let places = text.match_indices(&self.text).map(|(at, found)| at..at + found.len());
        places
            .filter(move |place| {
                self.is_distinctive || !is_joined(place.start) && !is_joined(place.end)
            })
            .map(|place| reading.source(place))
    }
}
