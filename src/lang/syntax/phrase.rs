//! Phrases such as `whenever P then Q within T`: words, with holes for the parameters of a chart.

use super::parser::tokens_in;
use mbtgen_core::lexer::{Token, tokenize};
use mbtgen_core::source::{FileId, Sources, Span};

#[derive(Clone)]
pub struct Phrase(Vec<WordOrHole>);

#[derive(Clone, PartialEq)]
enum WordOrHole {
    Word(Token),
    /// The place of a parameter.
    Hole(usize),
}

/// The text of an assertion, in which whatever stands in brackets is one unit.
pub struct Wording(Vec<(Option<Token>, Span)>, Vec<(Token, Span)>);

impl Phrase {
    pub fn new(text: &str, parameters: &[&str]) -> Result<Self, String> {
        let tokens = match tokenize(FileId::default(), text) {
            (Some(tokens), errors) if errors.is_empty() => tokens,
            _ => return Err("a phrase is made of words".to_owned()),
        };
        let mut items = Vec::new();
        for (token, _) in tokens {
            let item = match &token {
                Token::Name(name)
                    if let Some(place) = parameters.iter().position(|each| *each == &**name) =>
                {
                    WordOrHole::Hole(place)
                }
                Token::Name(_) => WordOrHole::Word(token),
                Token::Fixed(word) if word.starts_with(char::is_alphabetic) => {
                    WordOrHole::Word(token)
                }
                _ => return Err(format!("a phrase is made of words, and {token} is none")),
            };
            match (&item, items.last()) {
                (WordOrHole::Hole(place), _) if items.contains(&item) => {
                    return Err(format!("`{}` stands twice in this phrase", parameters[*place]));
                }
                (WordOrHole::Hole(_), Some(WordOrHole::Hole(_))) => {
                    return Err("a phrase needs a word between each two parameters".to_owned());
                }
                (WordOrHole::Word(Token::Name(word)), None) if &**word == "never" => {
                    return Err("`never` starts a pattern, so it cannot start a phrase".to_owned());
                }
                _ => items.push(item),
            }
        }
        let phrase = Self(items);
        if phrase.words() == 0 { Err("a phrase needs a word".to_owned()) } else { Ok(phrase) }
    }

    pub fn words(&self) -> usize {
        self.0.iter().filter(|item| matches!(item, WordOrHole::Word(_))).count()
    }

    pub fn has(&self, parameter: usize) -> bool {
        self.0.contains(&WordOrHole::Hole(parameter))
    }

    /// How many of its words the text has, wherever they stand.
    pub fn likeness(&self, wording: &Wording) -> usize {
        let has = |word| wording.0.iter().any(|unit| unit.0.as_ref() == Some(word));
        self.0.iter().filter(|item| matches!(item, WordOrHole::Word(word) if has(word))).count()
    }

    /// The text in each hole, with its parameter. A hole ends at the first word that can follow it.
    pub fn fit(&self, wording: &Wording) -> Option<Vec<(usize, Span)>> {
        let mut rest = &wording.0[..];
        let mut found = Vec::new();
        for (index, item) in self.0.iter().enumerate() {
            let length = match (item, self.0.get(index + 1)) {
                (WordOrHole::Word(word), _) => {
                    (rest.first()?.0.as_ref() == Some(word)).then_some(1)?
                }
                (_, Some(WordOrHole::Word(next))) => {
                    1 + rest.iter().skip(1).position(|unit| unit.0.as_ref() == Some(next))?
                }
                _ => rest.len(),
            };
            if let WordOrHole::Hole(place) = item {
                found.push((*place, rest.first()?.1.to(rest[length - 1].1)));
            }
            rest = &rest[length..];
        }
        rest.is_empty().then_some(found)
    }
}

impl Wording {
    pub fn new(sources: &Sources, span: Span) -> Self {
        let mut tokens = tokens_in(sources, span).0.unwrap_or_default();
        while tokens.pop_if(|last| matches!(last.0, Token::Fixed(";" | ","))).is_some() {}
        Self(units(&tokens), tokens)
    }

    /// For `Name` or `Name(a, b)`: the name, and the text of each argument.
    pub fn as_call(&self) -> Option<(&str, Vec<Span>)> {
        let inside = match (&self.0[..], &self.1[..]) {
            ([_], _) => &[],
            ([_, _], [_, (Token::Fixed("("), _), inside @ .., (Token::Fixed(")"), _)]) => inside,
            _ => return None,
        };
        let (Token::Name(name) | Token::QuotedName(name)) = self.0[0].0.as_ref()? else {
            return None;
        };
        let units = units(inside);
        let arguments = units.split(|unit| unit.0 == Some(Token::Fixed(",")));
        Some((
            name,
            arguments.filter_map(|text| Some(text.first()?.1.to(text.last()?.1))).collect(),
        ))
    }
}

fn units(tokens: &[(Token, Span)]) -> Vec<(Option<Token>, Span)> {
    let mut units = Vec::<(Option<Token>, Span)>::new();
    let mut depth = 0_usize;
    for (token, span) in tokens {
        match units.last_mut() {
            Some(open) if depth > 0 => *open = (None, open.1.to(*span)),
            _ => units.push((Some(token.clone()), *span)),
        }
        match token {
            Token::Fixed("(" | "[" | "{") => depth += 1,
            Token::Fixed(")" | "]" | "}") => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    units
}
