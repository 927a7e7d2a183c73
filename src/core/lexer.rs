//! Text to tokens. A spelling from another language is reported with its fix and read as if fixed.

use std::fmt;

use dashu_int::{IBig, UBig};
use dashu_ratio::RBig;
use unicode_normalization::UnicodeNormalization;

use crate::diagnostic::{Diagnostic, grouped};
use crate::limits;
use crate::model::Name;
use crate::source::{FileId, Span};

#[derive(Clone, Debug, PartialEq)]
pub enum Token {
    /// A reserved word or punctuation.
    Fixed(&'static str),
    Name(Name),
    /// `_'any text'`: a name that is never a keyword or a label.
    QuotedName(Name),
    Integer(IBig),
    Real(RBig),
    String(Name),
}

pub const RESERVED: &[&str] = &[
    "and", "or", "xor", "not", "implies", "if", "then", "elsif", "else", "endif", "let", "in",
    "true", "false", "null", "invalid", "self", "sender", "result", "new", "delete", "choose",
    "where", "div", "mod",
];

/// A longer symbol stands before its prefixes.
const SYMBOLS: &[&str] = &[
    "->", "::", "..", "<=", ">=", "<>", "+=", "-=", "||", "(", ")", "[", "]", "{", "}", ",", ";",
    ":", ".", "<", ">", "=", "+", "-", "*", "/", "|", "^", "?", "&",
];

const FOREIGN: &[(&str, &str)] = &[
    ("==", "="),
    ("!=", "<>"),
    ("&&", "and"),
    (":=", "="),
    ("=>", "implies"),
    ("!", "not"),
    ("%", "mod"),
    ("≤", "<="),
    ("≥", ">="),
    ("≠", "<>"),
    ("→", "->"),
    ("…", ".."),
    ("−", "-"),
];

const UNITS: &[(&str, u32)] =
    &[("ms", 1), ("s", 1_000), ("min", 60_000), ("h", 3_600_000), ("d", 86_400_000)];

pub fn unit_in_milliseconds(unit: &str) -> Option<u64> {
    UNITS.iter().find(|(name, _)| *name == unit).map(|&(_, ms)| ms.into())
}

/// There are no tokens if the text is past a limit, or a string or comment swallows its end.
pub fn tokenize(file: FileId, text: &str) -> (Option<Vec<(Token, Span)>>, Vec<Diagnostic>) {
    let mut lexer =
        Lexer { file, text, at: 0, tokens: Vec::new(), errors: Vec::new(), open: Vec::new() };
    while lexer.at < text.len() {
        if let Err(fatal) = lexer.advance() {
            lexer.errors.push(*fatal);
            return (None, lexer.errors);
        }
    }
    (Some(lexer.tokens), lexer.errors)
}

/// There are none if the text cannot be cut into tokens.
pub fn tokens(file: FileId, text: &str) -> Vec<(Token, Span)> {
    tokenize(file, text).0.unwrap_or_default()
}

pub fn is_identifier(text: &str) -> bool {
    text.starts_with(starts_name) && text.chars().all(continues_name) && !RESERVED.contains(&text)
}

/// The same tokens, with each run of spaces, line breaks and comments as one space.
pub fn one_line(text: &str) -> String {
    let (mut line, mut end) = (String::new(), 0);
    for (_, span) in tokens(FileId::default(), text) {
        if span.start > end && !line.is_empty() {
            line.push(' ');
        }
        line.push_str(&text[span.bytes()].replace('\n', "\\n"));
        end = span.end;
    }
    line
}

fn starts_name(c: char) -> bool {
    c == '_' || unicode_ident::is_xid_start(c)
}

fn continues_name(c: char) -> bool {
    unicode_ident::is_xid_continue(c)
}

struct Lexer<'a> {
    file: FileId,
    text: &'a str,
    at: usize,
    tokens: Vec<(Token, Span)>,
    errors: Vec<Diagnostic>,
    /// For each open bracket or `if`: whether it is the brace of a `Map{…}`.
    open: Vec<bool>,
}

type Fatal = Box<Diagnostic>;

impl<'a> Lexer<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn since(&self, start: usize) -> Span {
        Span::new(self.file, start..self.at)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        let found = self.rest().starts_with(prefix);
        self.at += if found { prefix.len() } else { 0 };
        found
    }

    fn eat_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let length = rest.find(|c| !wanted(c)).unwrap_or(rest.len());
        self.at += length;
        &rest[..length]
    }

    fn next_char(&mut self) -> Option<char> {
        self.rest().chars().next().inspect(|c| self.at += c.len_utf8())
    }

    fn complain(&mut self, start: usize, message: impl Into<String>, help: impl Into<String>) {
        self.errors.push(Diagnostic::error(self.since(start), message).help(help));
    }

    fn advance(&mut self) -> Result<(), Fatal> {
        let start = self.at;
        if self.skip_trivia()? {
            return Ok(());
        }
        let rest = self.rest();
        let token = if rest.starts_with("_'") {
            self.at += 1;
            Some(Token::QuotedName(self.string()?))
        } else if rest.starts_with(starts_name) {
            let word = self.eat_while(continues_name);
            Some(match RESERVED.iter().find(|reserved| **reserved == word) {
                Some(reserved) => Token::Fixed(reserved),
                None => Token::Name(word.nfc().collect::<String>().into()),
            })
        } else if rest.starts_with(|c: char| c.is_ascii_digit()) {
            Some(self.number()?)
        } else if rest.starts_with(['\'', '"', '‘', '’', '“', '”', '„']) {
            Some(Token::String(self.string()?))
        } else {
            self.symbol().map(Token::Fixed)
        };
        if let Some(token) = token {
            self.track_nesting(&token, start)?;
            if self.tokens.len() == limits::TOKENS {
                let most = grouped(limits::TOKENS);
                let message = format!("a file has at most {most} words, numbers and signs");
                let error = Diagnostic::error(self.since(start), message);
                return Err(error.help("split it, and `import` the parts").into());
            }
            self.tokens.push((token, self.since(start)));
        }
        Ok(())
    }

    fn skip_trivia(&mut self) -> Result<bool, Fatal> {
        let start = self.at;
        // Files that were joined keep their byte order marks in the middle.
        self.eat_while(|c| c.is_whitespace() || c == '\u{feff}');
        let opening = self.at;
        if self.eat("/*") {
            let Some(length) = self.rest().find("*/") else {
                let error = Diagnostic::error(self.since(opening), "this comment never ends");
                return Err(error.help("close it with `*/`").into());
            };
            self.at += length + 2;
        } else if self.eat("--") {
            self.eat_while(|c| c != '\n');
        } else if let Some(mark) = ["//", "#", "—", "–"].into_iter().find(|mark| self.eat(mark))
        {
            self.complain(opening, format!("`{mark}` does not start a comment"), "write `--`");
            self.eat_while(|c| c != '\n');
        }
        Ok(self.at > start)
    }

    fn symbol(&mut self) -> Option<&'static str> {
        let start = self.at;
        if self.open.last() == Some(&true) && self.eat("<-") {
            return Some("<-");
        }
        // Anywhere but in `on channel!`, it is another language's `not`.
        if matches!(&self.tokens[..], [.., (Token::Name(on), _), (Token::Name(_) | Token::QuotedName(_), _)] if &**on == "on")
            && !self.rest().starts_with("!=")
            && self.eat("!")
        {
            return Some("!");
        }
        if self.eat("@") {
            if self.eat_while(continues_name) != "pre" {
                self.complain(start, "`@` is only used in `@pre`", "write `@pre`");
            }
            return Some("@pre");
        }
        if let Some((written, meant)) = FOREIGN.iter().find(|(written, _)| self.eat(written)) {
            self.complain(start, format!("`{written}` is not OCL"), format!("write `{meant}`"));
            return Some(meant);
        }
        if let Some(symbol) = SYMBOLS.iter().find(|symbol| self.eat(symbol)) {
            return Some(symbol);
        }
        let stray = self.next_char()?;
        self.eat_while(|c| c == stray);
        let message = format!("the character {stray:?} (U+{:04X}) has no meaning", stray as u32);
        self.complain(start, message, "remove it, or put it in a string or a comment");
        None
    }

    fn track_nesting(&mut self, token: &Token, start: usize) -> Result<(), Fatal> {
        match token {
            Token::Fixed(opening @ ("(" | "[" | "{" | "if")) => {
                let after_map =
                    matches!(self.tokens.last(), Some((Token::Name(n), _)) if &**n == "Map");
                self.open.push(*opening == "{" && after_map);
            }
            Token::Fixed(")" | "]" | "}" | "endif") => drop(self.open.pop()),
            _ => {}
        }
        if self.open.len() > limits::NESTING {
            let message = format!("this is nested more than {} levels deep", limits::NESTING);
            let help = "close what is open, or name the inner parts with `def`";
            return Err(Diagnostic::error(self.since(start), message).help(help).into());
        }
        Ok(())
    }

    fn number(&mut self) -> Result<Token, Fatal> {
        let start = self.at;
        if self
            .rest()
            .strip_prefix("0x")
            .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_hexdigit()))
        {
            return self.hexadecimal();
        }
        let is_digit = |c: char| c.is_ascii_digit();
        let leads_digit = |text: Option<&str>| text.is_some_and(|text| text.starts_with(is_digit));
        let mut digits = self.eat_while(is_digit).to_owned();
        let (mut is_real, mut exponent) = (false, 0);
        if leads_digit(self.rest().strip_prefix('.')) {
            self.at += 1;
            let fraction = self.eat_while(is_digit);
            digits.push_str(fraction);
            is_real = true;
            exponent = -(fraction.len() as i64);
        }
        let after_e = self.rest().strip_prefix(['e', 'E']);
        if leads_digit(after_e.map(|text| text.strip_prefix(['+', '-']).unwrap_or(text))) {
            self.at += 1;
            let sign = if !self.eat("+") && self.eat("-") { -1 } else { 1 };
            let size: i32 = self.eat_while(is_digit).parse().unwrap_or(i32::MAX);
            is_real = true;
            exponent += sign * i64::from(size);
        }
        let shift = exponent.unsigned_abs() as usize;
        if digits.len().max(shift) > limits::NUMBER_DIGITS {
            return Err(self.too_many_digits(start));
        }
        let scale = RBig::from(UBig::from(10u8).pow(shift));
        let mantissa = RBig::from(digits.parse::<IBig>().expect("it starts at a digit"));
        let mut value = if exponent < 0 { mantissa / scale } else { mantissa * scale };
        let unit = self.eat_while(continues_name);
        if let Some((_, milliseconds)) = UNITS.iter().find(|(name, _)| *name == unit) {
            is_real = false;
            value *= RBig::from(*milliseconds);
            if !value.is_int() {
                self.complain(start, "a duration is a whole number of milliseconds", "round it");
            }
        } else if !unit.is_empty() {
            let help = "a number is plain digits, or hexadecimal as in `0x1f`; the units are `ms`, `s`, `min`, `h` and `d`";
            self.complain(start, format!("`{unit}` is not a unit"), help);
        }
        Ok(if is_real { Token::Real(value) } else { Token::Integer(value.trunc()) })
    }

    fn hexadecimal(&mut self) -> Result<Token, Fatal> {
        let start = self.at;
        self.eat("0x");
        let digits = self.eat_while(|c| c.is_ascii_hexdigit());
        if digits.len() > limits::NUMBER_DIGITS {
            return Err(self.too_many_digits(start));
        }
        if !self.eat_while(continues_name).is_empty() {
            self.complain(
                start,
                "this is no hexadecimal number",
                "write only the digits 0 to 9 and a to f after `0x`",
            );
        }
        Ok(Token::Integer(IBig::from_str_radix(digits, 16).expect("they are digits")))
    }

    fn too_many_digits(&self, start: usize) -> Fatal {
        let message = format!("a number has at most {} digits", grouped(limits::NUMBER_DIGITS));
        Diagnostic::error(self.since(start), message).into()
    }

    fn string(&mut self) -> Result<Name, Fatal> {
        let start = self.at;
        let closing: &[char] = match self.next_char() {
            Some('\'') => &['\''],
            Some('"') => &['"'],
            _ => {
                self.complain(start, "a curly quote cannot start a string", "write `'` or `\"`");
                &['\'', '"', '‘', '’', '“', '”']
            }
        };
        let opening = self.since(start);
        let mut text = String::new();
        loop {
            match self.next_char() {
                Some(c) if closing.contains(&c) => return Ok(text.into()),
                Some('\\') => self.escape(&mut text),
                Some(c) => text.push(c),
                None => return Err(self.unclosed(opening).into()),
            }
        }
    }

    /// A missing quote pairs up all later ones wrongly, so the first string that crosses a line
    /// is the likely cause.
    fn unclosed(&mut self, opening: Span) -> Diagnostic {
        let crossing = self.tokens.iter().find(|(token, span)| {
            matches!(token, Token::String(_)) && self.text[span.bytes()].contains('\n')
        });
        let span = crossing.map_or(opening, |(_, span)| Span { end: span.start + 1, ..*span });
        let span = if self.text.is_char_boundary(span.end as usize) { span } else { opening };
        self.errors.retain(|error| error.span.is_some_and(|at| at.start <= span.start));
        Diagnostic::error(span, "this string never ends")
            .help("close it with the same straight quote; a quote inside it is written `\\'`")
    }

    fn escape(&mut self, text: &mut String) {
        let start = self.at - 1;
        let meant = match self.next_char() {
            Some('n') => Some('\n'),
            Some('r') => Some('\r'),
            Some('t') => Some('\t'),
            Some('b') => Some('\u{8}'),
            Some('f') => Some('\u{c}'),
            Some('0') => Some('\0'),
            Some(c @ ('\\' | '\'' | '"')) => Some(c),
            Some('x') => self.code_point(2),
            Some('u') if self.eat("{") => {
                let length = self.rest().chars().take_while(char::is_ascii_hexdigit).count();
                let character = self.code_point(length);
                if character.is_some() && self.eat("}") { character } else { None }
            }
            Some('u') => self.code_point(4),
            _ => None,
        };
        match meant {
            Some(c) => text.push(c),
            None => {
                let message = format!("`{}` is not an escape", &self.text[start..self.at]);
                self.complain(start, message, "write a backslash as `\\\\`, in a regex too");
            }
        }
    }

    fn code_point(&mut self, length: usize) -> Option<char> {
        let code = u32::from_str_radix(self.rest().get(..length)?, 16).ok()?;
        self.at += length;
        char::from_u32(code)
    }
}

impl Token {
    pub fn name(&self) -> Option<&Name> {
        if let Self::Name(text) | Self::QuotedName(text) = self { Some(text) } else { None }
    }
}

impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fixed(text) => write!(f, "`{text}`"),
            Self::Name(text) | Self::QuotedName(text) => write!(f, "`{text}`"),
            Self::Integer(_) | Self::Real(_) => write!(f, "a number"),
            Self::String(_) => write!(f, "a string"),
        }
    }
}
