//! The ways to read a text that may hold the escapes of URLs, of string literals or of HTML.

use std::ops::Range;
use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::Regex;

/// How many bytes one byte may become when it is escaped twice.
pub const LONGEST_GROWTH: usize = 36;

/// A text with some escapes undone. It is in lower case and has a space for `+`, as URLs may.
pub struct Reading {
    pub text: String,
    /// For each byte and for the end, its place in the text as it was written.
    places: Vec<usize>,
}

/// A pattern for the escape of one character, and what gives the character.
type Notation = (Regex, Unescape);
type Unescape = fn(&str) -> Option<char>;

static NOTATIONS: LazyLock<Vec<Notation>> = LazyLock::new(|| {
    let notations: [(String, Unescape); 3] = [
        (utf8_pattern("%"), from_url),
        (
            utf8_pattern(r"\\x")
                + r"|\\ud[89ab]..\\ud...|\\u[0-9a-f]{4}|\\u\{[0-9a-f]{1,6}\}|\\x[0-9a-f]{2}|\\.",
            from_literal,
        ),
        ("&#?[0-9a-z]{1,8};".to_owned(), from_html),
    ];
    let compiled = |(pattern, read): (String, _)| Some((Regex::new(&pattern).ok()?, read));
    notations.into_iter().filter_map(compiled).collect()
});

impl Reading {
    /// The text as it is, and with any one or two layers of escapes undone.
    pub fn all(text: &str) -> Vec<Self> {
        let mut all = vec![Self { text: folded(text), places: (0..=text.len()).collect() }];
        let mut read = 0;
        for _ in 0..2 {
            let deeper = all[read..].iter().flat_map(|reading| {
                NOTATIONS.iter().filter_map(|notation| reading.unescaped(notation))
            });
            let deeper: Vec<_> = deeper.collect();
            read = all.len();
            all.extend(deeper);
        }
        all
    }

    pub fn source(&self, bytes: Range<usize>) -> Range<usize> {
        self.places[bytes.start]..self.places[bytes.end]
    }

    /// There is none if the text has no such escape.
    fn unescaped(&self, (pattern, read): &Notation) -> Option<Self> {
        let mut text = String::new();
        let mut places = Vec::new();
        let mut done = 0;
        for escape in pattern.find_iter(&self.text) {
            let Some(character) = read(escape.as_str()) else { continue };
            text += &self.text[done..escape.start()];
            places.extend(&self.places[done..escape.start()]);
            text += &folded(character.encode_utf8(&mut [0; 4]));
            places.resize(text.len(), self.places[escape.start()]);
            done = escape.end();
        }
        if done == 0 {
            return None;
        }
        text += &self.text[done..];
        places.extend(&self.places[done..]);
        Some(Self { text, places })
    }
}

/// Each byte keeps its place.
pub fn folded(text: &str) -> String {
    text.to_ascii_lowercase().replace('+', " ")
}

/// The bytes of one character, each as `mark` and two digits.
fn utf8_pattern(mark: &str) -> String {
    format!("{mark}[0-7][0-9a-f]|{mark}[c-f][0-9a-f](?:{mark}[89ab][0-9a-f]){{1,3}}")
}

fn from_url(escape: &str) -> Option<char> {
    percent_decode_str(escape).decode_utf8().ok()?.chars().next()
}

fn from_literal(escape: &str) -> Option<char> {
    if let Some(digits) = escape.strip_prefix(r"\u{") {
        from_code(digits.trim_end_matches('}'), 16)
    } else if let Some(digits) = escape.strip_prefix(r"\x") {
        from_code(digits, 16).or_else(|| from_url(&escape.replace(r"\x", "%")))
    } else {
        serde_json::from_str(&format!("\"{escape}\"")).ok().or(escape[1..].parse().ok())
    }
}

fn from_html(escape: &str) -> Option<char> {
    match &escape[1..escape.len() - 1] {
        "amp" => Some('&'),
        "lt" => Some('<'),
        "gt" => Some('>'),
        "quot" => Some('"'),
        "apos" => Some('\''),
        name if let Some(digits) = name.strip_prefix("#x") => from_code(digits, 16),
        name => from_code(name.strip_prefix('#')?, 10),
    }
}

fn from_code(digits: &str, radix: u32) -> Option<char> {
    char::from_u32(u32::from_str_radix(digits, radix).ok()?)
}
