//! A position in a text with C's comments, as DOT and JavaScript have.

use super::{MOST_NESTING, too_deep};

pub struct Scanner<'a> {
    text: &'a str,
    /// Always at a token, or at the end.
    pub at: usize,
    /// Where the last token ended.
    pub end: usize,
    line_comments: &'static [&'static str],
    depth: usize,
}

/// After an error, the scanner stands where it went wrong.
pub type Scanned<T> = Result<T, String>;

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str, line_comments: &'static [&'static str]) -> Self {
        let mut scanner = Self { text, at: 0, end: 0, line_comments, depth: 0 };
        scanner.take(0);
        scanner
    }

    pub fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    /// Takes a token of so many bytes, and the space after it.
    pub fn take(&mut self, length: usize) -> &'a str {
        let (token, mut rest) = self.rest().split_at(length);
        self.end = self.at + length;
        loop {
            rest = rest.trim_start();
            if self.line_comments.iter().any(|mark| rest.starts_with(mark)) {
                rest = rest.trim_start_matches(|c| c != '\n');
            } else if let Some((_, after)) =
                rest.strip_prefix("/*").and_then(|comment| comment.split_once("*/"))
            {
                rest = after;
            } else {
                self.at = self.text.len() - rest.len();
                return token;
            }
        }
    }

    pub fn follows_line_break(&self) -> bool {
        self.text[self.end..self.at].contains('\n')
    }

    /// The run of such characters that comes next, which is not taken.
    pub fn peek_while(&self, wanted: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        &rest[..rest.find(|c| !wanted(c)).unwrap_or(rest.len())]
    }

    pub fn eat(&mut self, symbol: &str) -> bool {
        let found = self.rest().starts_with(symbol);
        if found {
            self.take(symbol.len());
        }
        found
    }

    pub fn expect(&mut self, symbol: &str) -> Scanned<()> {
        if self.eat(symbol) { Ok(()) } else { Err(self.expected(&format!("`{symbol}`"))) }
    }

    pub fn expected(&self, what: &str) -> String {
        let word = String::from_iter(self.peek_while(char::is_alphanumeric).chars().take(40));
        match self.rest().chars().next() {
            None => format!("expected {what}, but the text ends"),
            Some(c) if word.is_empty() => format!("expected {what}, not `{}`", c.escape_debug()),
            Some(_) => format!("expected {what}, not `{word}`"),
        }
    }

    /// What stands between the quote that comes next and its partner, with its escapes as written.
    pub fn quoted(&mut self, quote: char) -> Scanned<&'a str> {
        let mut is_escaped = false;
        let length = self.rest()[1..].find(|c| {
            let ends = c == quote && !is_escaped;
            is_escaped = c == '\\' && !is_escaped;
            ends
        });
        let length = length.ok_or("this string never ends")?;
        Ok(&self.take(length + 2)[1..=length])
    }

    pub fn descend(&mut self) -> Scanned<()> {
        self.depth += 1;
        if self.depth > MOST_NESTING { Err(too_deep()) } else { Ok(()) }
    }

    pub fn ascend(&mut self) {
        self.depth -= 1;
    }
}
