//! What the parsers share: their types, single tokens, recovery, and the wording of errors.

use std::cell::RefCell;
use std::rc::Rc;

use chumsky::error::{RichPattern, RichReason};
use chumsky::input::MappedInput;
use chumsky::prelude::*;

use super::Parsed;
use super::ast::{Ident, Name};
use super::depth::require_shallow;
use mbtgen_core::diagnostic::{Diagnostic, listed};
use mbtgen_core::lexer::{self, RESERVED, Token};
use mbtgen_core::source::{FileId, Sources, Span};

pub type Tokens<'t> = MappedInput<'t, Token, Span, &'t [(Token, Span)]>;
pub type Extra<'t> = extra::Err<Rich<'t, Token, Span>>;
/// Every rule is boxed, which keeps compile times short.
pub type Rule<'t, T> = Boxed<'t, 't, Tokens<'t>, T, Extra<'t>>;

/// The label of whatever may continue an expression or a pattern. Errors leave it out.
pub const CONTINUATION: &str = "an operator";

pub trait Grammar {
    type Tree: Default;
    fn rule<'t>(recovery: &Recovery) -> Rule<'t, Self::Tree>;
}

/// The errors are those of the whole file, and none for a part, which has been read before.
pub fn tokens_in(sources: &Sources, span: Span) -> (Option<Vec<(Token, Span)>>, Vec<Diagnostic>) {
    let text = sources.text(span);
    let (mut tokens, mut errors) = lexer::tokenize(span.file, text);
    for (_, at) in tokens.iter_mut().flatten() {
        at.start += span.start;
        at.end += span.start;
    }
    errors.retain(|_| text.len() == sources.file(span.file).text.len());
    (tokens, errors)
}

pub fn parse<G: Grammar>(sources: &Sources, file: FileId) -> Parsed<G::Tree> {
    parse_part::<G>(sources, Span::new(file, 0..sources.file(file).text.len()))
}

pub fn parse_part<G: Grammar>(sources: &Sources, span: Span) -> Parsed<G::Tree> {
    let (tokens, mut errors) = tokens_in(sources, span);
    let tokens = tokens
        .filter(|tokens| require_shallow(tokens).map_err(|error| errors.push(*error)).is_ok());
    let Some(tokens) = tokens else {
        return Parsed { tree: G::Tree::default(), errors, skipped_names: Vec::new() };
    };
    let end = tokens.last().map_or(0, |(_, span)| span.end);
    let input = tokens.as_slice().split_token_span(Span { start: end, end, ..span });
    let recovery = Recovery::default();
    let (tree, rejections) = G::rule(&recovery).parse(input).into_output_errors();
    errors.extend(rejections.iter().map(|rejection| explain(rejection, &tokens)));
    let mut skipped_names = Vec::new();
    for span in recovery.skipped.take() {
        let first = tokens.partition_point(|(_, at)| at.start < span.start);
        for (token, _) in tokens[first..].iter().take_while(|(_, at)| at.end <= span.end) {
            skipped_names.extend(token.name().cloned());
        }
    }
    Parsed { tree: tree.unwrap_or_default(), errors, skipped_names }
}

#[derive(Clone, Default)]
pub struct Recovery {
    skipped: Rc<RefCell<Vec<Span>>>,
}

impl Recovery {
    /// Reads items up to `end`. After an error it skips to where `next` says that an item starts,
    /// and leaves `None` in the list.
    pub fn items<'t, T: Clone + 't>(
        &self,
        item: Rule<'t, T>,
        next: Rule<'t, ()>,
        end: Rule<'t, ()>,
    ) -> Rule<'t, Vec<Option<T>>> {
        let skipped = self.skipped.clone();
        let junk = skip_past(next.or(end.clone()).boxed(), end).map_with(move |(), extra| {
            skipped.borrow_mut().push(extra.span());
            None
        });
        let separator = fixed(";").or(fixed(",")).labelled(CONTINUATION).repeated();
        item.map(Some)
            .recover_with(via_parser(junk))
            .then_ignore(separator)
            .repeated()
            .collect()
            .boxed()
    }

    /// `{ items }`, where `outer` starts what follows a block whose `}` is missing.
    pub fn block<'t, T: Clone + 't>(
        &self,
        item: Rule<'t, T>,
        next: Rule<'t, ()>,
        outer: Rule<'t, ()>,
    ) -> Rule<'t, Vec<Option<T>>> {
        let closing = fixed("}").recover_with(via_parser(outer.clone().or(end()).rewind()));
        let items = self.items(item, next, fixed("}").or(outer).boxed());
        fixed("{").ignore_then(items).then_ignore(closing).boxed()
    }
}

/// Skips one token that is not `never`, then all up to `stop`. Matched brackets go as a whole.
pub fn skip_past<'t>(stop: Rule<'t, ()>, never: Rule<'t, ()>) -> Rule<'t, ()> {
    let is_bracket = |token: &Token| matches!(token, Token::Fixed("{" | "}"));
    let braced = recursive(|braced| {
        let plain = any().filter(move |token| !is_bracket(token)).ignored();
        plain.or(braced).repeated().delimited_by(fixed("{"), fixed("}"))
    });
    let flat = any().filter(move |t| !is_bracket(t) && !matches!(t, Token::Fixed("(" | ")")));
    let parenthesised = flat.repeated().delimited_by(fixed("("), fixed(")"));
    let unit = choice((braced, parenthesised, any().ignored())).boxed();
    never.not().then(unit.clone()).ignore_then(stop.not().then(unit).repeated()).boxed()
}

/// A reserved word or punctuation.
pub fn fixed<'t>(text: &'static str) -> Rule<'t, ()> {
    just(Token::Fixed(text)).ignored().boxed()
}

/// A word that is a keyword only where it is expected.
pub fn word<'t>(text: &'static str) -> Rule<'t, ()> {
    just(Token::Name(text.into())).ignored().boxed()
}

pub fn word_among<'t>(words: &'static [&'static str]) -> Rule<'t, Ident> {
    select! { Token::Name(text) = e if words.contains(&&*text) => Ident { text, span: e.span() } }
        .boxed()
}

/// The word of a clause's label, in any letter case.
pub fn label<'t>(text: &'static str) -> Rule<'t, ()> {
    select! { Token::Name(found) if found.eq_ignore_ascii_case(text) => () }
        .labelled(format!("`{text}`"))
        .boxed()
}

pub fn name<'t>() -> Rule<'t, Ident> {
    select! {
        Token::Name(text) = e => Ident { text, span: e.span() },
        Token::QuotedName(text) = e => Ident { text, span: e.span() },
    }
    .labelled("a name")
    .boxed()
}

/// `push`, or `List::push` as one name.
pub fn operation_name<'t>() -> Rule<'t, Ident> {
    let own = fixed("::").labelled(CONTINUATION).ignore_then(name());
    name()
        .then(own.or_not())
        .map(|(first, own)| match own {
            Some(own) => Ident {
                text: format!("{}::{}", first.text, own.text).into(),
                span: first.span.to(own.span),
            },
            None => first,
        })
        .boxed()
}

pub fn string<'t>() -> Rule<'t, Name> {
    select! { Token::String(text) => text }.labelled("a string").boxed()
}

pub fn list<'t, T: 't>(
    opening: &'static str,
    item: Rule<'t, T>,
    closing: &'static str,
) -> Rule<'t, Vec<T>> {
    let items = item.separated_by(fixed(",")).allow_trailing().collect();
    items.delimited_by(fixed(opening), fixed(closing)).boxed()
}

fn explain(rejection: &Rich<'_, Token, Span>, tokens: &[(Token, Span)]) -> Diagnostic {
    let index = tokens.partition_point(|(_, at)| at.start < rejection.span().start);
    let (found, span) = match tokens.get(index) {
        Some((token, span)) => (Some(token), *span),
        None => (None, *rejection.span()),
    };
    let patterns = match rejection.reason() {
        RichReason::Custom(message) => return Diagnostic::error(*rejection.span(), message),
        RichReason::ExpectedFound { expected, .. } => expected,
    };
    let mut expected: Vec<String> = Vec::new();
    for pattern in patterns {
        let text = match pattern {
            RichPattern::Token(token) => token.to_string(),
            RichPattern::Label(label) if label != CONTINUATION => label.to_string(),
            RichPattern::EndOfInput => "the end".to_owned(),
            _ => continue,
        };
        if !expected.contains(&text) {
            expected.push(text);
        }
    }
    let seen = found.map_or("the end of the text".to_owned(), Token::to_string);
    let before = index.checked_sub(1).map(|index| &tokens[index].0);
    if let Some(form) = super::foreign::our_form(before, found, &expected) {
        // What else could stand here is beside the point.
        return Diagnostic::error(span, format!("{seen} cannot stand here")).help(form);
    }
    let error = match expected.len() {
        0 => Diagnostic::error(span, format!("{seen} cannot stand here")),
        _ => Diagnostic::error(span, format!("expected {}, found {seen}", listed(&expected, "or"))),
    };
    advise(error, &expected, before, found)
}

fn advise(
    error: Diagnostic,
    expected: &[String],
    before: Option<&Token>,
    found: Option<&Token>,
) -> Diagnostic {
    let wants = |text: &str| expected.iter().any(|each| each == text);
    let miscased = |token: Option<&Token>| match token {
        Some(Token::Name(text)) => RESERVED.iter().find(|word| word.eq_ignore_ascii_case(text)),
        _ => None,
    };
    if let Some(word) = miscased(found).or(miscased(before)) {
        return error.help(format!("write `{word}`: keywords are in lower case"));
    }
    let error = if wants("`endif`") {
        error.help("every `if` ends with its own `endif`; a further branch starts with `elsif`")
    } else if wants("`then`") {
        error.help("write `if condition then … else … endif`")
    } else if wants("`in`") {
        error.help("write `let name = value in …`")
    } else if wants("`)`") || wants("`}`") || wants("`]`") {
        error.help("close the bracket that is open, or check what stands just before this")
    } else {
        error
    };

    match found {
        Some(Token::Fixed("||")) => error.help("write `or`"),
        Some(Token::Fixed(word)) if wants("a name") && RESERVED.contains(word) => {
            error.help(format!("`{word}` is reserved: pick another name, or write `_'{word}'`"))
        }
        Some(Token::Name(text)) => {
            let quoted =
                expected.iter().filter_map(|each| each.strip_prefix('`')?.strip_suffix('`'));
            error.suggest(text, quoted)
        }
        _ => error,
    }
}
