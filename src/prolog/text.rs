//! Cuts a Prolog file into clauses, and finds places in them.
//!
//! Scryer reads each clause, but says neither where a part of it stands nor where an error lies.

use std::sync::LazyLock;

use regex::Regex;

use super::term;
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::source::{FileId, Sources, Span};

static TOKEN: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let quoted = |q| format!(r"{q}(?:[^{q}\\\n]|{q}{q}|\\(?:x[0-9a-fA-F]+\\|[0-7]+\\|(?s:.)))*{q}");
    let (single, double) = (quoted('\''), quoted('"'));
    let tokens = [
        r"[ \t\n\x0b\x0c]+|%.*|/\*(?s:.*?)\*/",
        r"0'(?:''|\\x[0-9a-fA-F]+\\|\\?.)|[0-9]\w*(?:\.[0-9]+(?:[eE][+-]?[0-9]+)?)?",
        &single,
        &double,
        r"\w+|[-+*/\\^<>=~:.?@#&$]+|(?s:.)",
    ];
    Regex::new(&tokens.join("|")).ok()
});

/// The words that stand between or before operands.
const OPERATORS: [&str; 9] =
    ["is", "mod", "rem", "div", "rdiv", "dynamic", "discontiguous", "initialization", "table"];

pub struct Text {
    pub file: FileId,
    /// The tokens of each. The last is its full stop, unless the file ends first.
    clauses: Vec<Vec<Token>>,
}

struct Token {
    text: Box<str>,
    span: Span,
}

impl Text {
    pub fn new(sources: &Sources, file: FileId) -> Self {
        let text = &sources.file(file).text;
        let mut clauses = Vec::new();
        let mut tokens = Vec::new();
        for found in TOKEN.iter().flat_map(|token| token.find_iter(text)) {
            let lexeme = found.as_str();
            let is_comment =
                lexeme.starts_with('%') || lexeme.starts_with("/*") && lexeme.ends_with("*/");
            if is_comment || lexeme.starts_with(|c: char| c.is_ascii_whitespace() || c == '\x0b') {
                continue;
            }
            tokens.push(Token { text: lexeme.into(), span: Span::new(file, found.range()) });
            let next = text[found.end()..].chars().next();
            if lexeme == "." && next.is_none_or(|c| c.is_ascii_whitespace() || c == '%') {
                clauses.push(std::mem::take(&mut tokens));
            }
        }
        clauses.extend(Some(tokens).filter(|rest| !rest.is_empty()));
        Self { file, clauses }
    }

    pub fn clauses(&self) -> impl Iterator<Item = Span> {
        self.clauses.iter().map(|tokens| tokens[0].span.to(tokens[tokens.len() - 1].span))
    }

    /// The head of the first clause of `tests/1`, or else the start of the file.
    pub fn tests(&self) -> Span {
        let head = self.clauses.iter().map(|tokens| &tokens[0]).find(|head| head.names("tests"));
        head.map_or(Span::new(self.file, 0..0), |head| head.span)
    }

    /// A goal of the clause, or else the clause's first word.
    pub fn goal(&self, clause: usize, name: &str, arity: usize) -> Span {
        let Some(tokens) = self.clauses.get(clause) else { return self.tests() };
        let neck = tokens.iter().position(|token| matches!(&*token.text, ":-" | "-->"));
        let found = best(std::iter::once(&tokens[neck.unwrap_or(0)..]), name, arity, &[]);
        found.unwrap_or(tokens[0].span)
    }

    /// Where a term of this name most likely stands: the one with most of the words in it.
    pub fn term(&self, name: &str, arity: usize, words: &[String]) -> Span {
        let bodies = self.clauses.iter().map(Vec::as_slice);
        best(bodies, name, arity, words).unwrap_or_else(|| self.tests())
    }

    /// For a clause that Scryer could not read. The line is counted from the clause's first, as 0.
    pub fn syntax_error(
        &self,
        sources: &Sources,
        clause: usize,
        why: &str,
        line: usize,
    ) -> Diagnostic {
        let tokens = self.clauses.get(clause).map_or(&[][..], Vec::as_slice);
        plain_mistake(tokens).unwrap_or_else(|| {
            let first = tokens.first().map_or(self.tests(), |token| token.span);
            let mut spans = tokens.iter().map(|token| token.span);
            match why {
                "incomplete_reduction" => Diagnostic::error(
                    first,
                    "syntax error: the operators of this clause do not fit",
                )
                .help("look for an operand that is missing, or add brackets"),
                _ => Diagnostic::error(
                    spans
                        .find(|span| sources.line(*span) >= sources.line(first) + line)
                        .unwrap_or(first),
                    format!("syntax error on this line: {}", why.replace('_', " ")),
                ),
            }
        })
    }
}

impl Token {
    fn names(&self, name: &str) -> bool {
        *self.text == *name || *self.text == term::quoted(name, '\'')
    }

    fn is_operand(&self) -> bool {
        self.text.starts_with(|c: char| c.is_alphanumeric() || "_'\"".contains(c))
            && !OPERATORS.contains(&&*self.text)
    }

    fn closer(&self) -> Option<&'static str> {
        ["(", "[", "{"].iter().position(|each| **each == *self.text).map(|at| [")", "]", "}"][at])
    }

    fn closes(&self) -> bool {
        matches!(&*self.text, ")" | "]" | "}")
    }
}

fn best<'a>(
    clauses: impl Iterator<Item = &'a [Token]>,
    name: &str,
    arity: usize,
    words: &[String],
) -> Option<Span> {
    let places = clauses.flat_map(|tokens| (0..tokens.len()).map(move |at| &tokens[at..]));
    let found = places.filter(|rest| rest[0].names(name)).map(|rest| {
        let (whole, count) = extent(rest);
        let lacking = words.iter().filter(|word| !whole.iter().any(|token| token.names(word)));
        ((count != arity, lacking.count()), whole[0].span.to(whole[whole.len() - 1].span))
    });
    found.min_by_key(|each| each.0).map(|each| each.1)
}

/// The tokens of the term that starts here, and the number of its arguments.
fn extent(tokens: &[Token]) -> (&[Token], usize) {
    if !tokens
        .get(1)
        .is_some_and(|next| &*next.text == "(" && next.span.start == tokens[0].span.end)
    {
        return (&tokens[..1], 0);
    }
    let mut depth = 0;
    let mut count = 1;
    for (at, token) in tokens.iter().enumerate().skip(1) {
        depth += i32::from(token.closer().is_some()) - i32::from(token.closes());
        count += usize::from(depth == 1 && &*token.text == ",");
        if depth == 0 {
            return (&tokens[..=at], count);
        }
    }
    (tokens, count)
}

/// The mistakes that tokens alone show.
fn plain_mistake(tokens: &[Token]) -> Option<Diagnostic> {
    let error =
        |token: &Token, what: &str| Diagnostic::error(token.span, format!("syntax error: {what}"));
    let mut open = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        let text = &*token.text;
        let before = at.checked_sub(1).map(|at| &tokens[at]);
        let follows_operand = before.is_some_and(|before| before.is_operand() || before.closes());
        let touches = before.is_some_and(|before| before.span.end == token.span.start);
        let follows_comma = before.is_some_and(|before| &*before.text == ",");
        return Some(match text {
            "'" | "\"" => error(token, "this quote is not closed on its line"),
            _ if text.starts_with("/*") => error(token, "this comment is not closed"),
            "‘" | "’" | "“" | "”" => error(token, "this quote is curly").help("write `'`"),
            "//" | "--" | "#" if !follows_operand => {
                error(token, &format!("`{text}` starts no comment")).help("write `%`")
            }
            "<=" | "=>" | "<>" | "&&" => error(token, &format!("`{text}` is no operator"))
                .help("Prolog has `=<`, `>=`, `\\=` and `,`"),
            "*->" => error(token, "`*->` is no operator").help("write `->`"),
            _ if text.starts_with('#') && follows_operand => {
                error(token, &format!("`{text}` is no operator"))
                    .help("compare an event's arguments with `constrain(X > 3)`")
            }
            "(" if touches
                && let Some(name) = before.filter(|previous| {
                    previous.text.starts_with(|c: char| c.is_uppercase() || c == '_')
                }) =>
            {
                error(name, "a variable takes no arguments")
                    .help(format!("for a name, write `'{}'`", name.text))
            }
            ")" if before.is_some_and(|before| &*before.text == "(") => {
                error(token, "nothing stands in these brackets").help("leave them out")
            }
            _ if !text.is_ascii() && !token.is_operand() => {
                error(token, &format!("Prolog has no use for `{}`", text.escape_unicode()))
                    .help("remove it, or put a plain space in its place")
            }
            "(" if follows_operand && !touches => {
                error(token, "a space stands before this `(`").help("remove it, or add a comma")
            }
            "," | "." | ")" | "]" | "}" if follows_comma => {
                error(&tokens[at - 1], "nothing follows this comma")
            }
            _ if follows_operand && (token.is_operand() || matches!(text, "[" | "{")) => {
                error(&tokens[at - 1], "a comma, an operator or a full stop is missing after this")
            }
            _ if token.closes() => match open.pop() {
                Some((_, closer)) if closer == text => continue,
                Some((opener, closer)) => {
                    error(token, &format!("expected `{closer}`")).related(opener, "to close this")
                }
                None => error(token, "this closes nothing"),
            },
            _ => {
                open.extend(token.closer().map(|closer| (token.span, closer)));
                continue;
            }
        });
    }
    let last = tokens.last()?;
    match open.pop() {
        Some((opener, _)) => Some(Diagnostic::error(opener, "syntax error: this is not closed")),
        None => (&*last.text != ".").then(|| error(last, "a full stop is missing after this")),
    }
}
