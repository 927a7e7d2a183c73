//! How a message shows text that is not the driver's own. None may get there by another way,
//! since this is what keeps the environment's values out.

use std::fmt::Display;

use super::data::Data;
use super::secrets;

/// So much of a response or of an output is shown with a fault.
const SHOWN_BYTES: usize = 400;
const EXCERPT_BYTES: usize = 80;
const PLAIN_BYTES: usize = 4_000;

/// The start of a text, in quotes.
pub fn shown(text: &str) -> String {
    format!("`{}`", line(text, SHOWN_BYTES))
}

/// The start of a value, as JSON.
pub fn excerpt(value: &Data) -> String {
    line(&value.to_string(), EXCERPT_BYTES)
}

/// For a path, a name, or the error of a library.
pub fn plain(text: impl Display) -> String {
    line(&text.to_string(), PLAIN_BYTES)
}

fn line(text: &str, most_bytes: usize) -> String {
    let mut line = String::new();
    for each in secrets::hidden(text, most_bytes).chars() {
        if each.is_control() { line.extend(each.escape_debug()) } else { line.push(each) }
    }
    line
}
