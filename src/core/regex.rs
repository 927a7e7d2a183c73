//! Regular expressions for the solver.

use regex_syntax::hir::{Class, Hir, HirKind, Look};

/// A regular expression with nothing but what Z3 knows.
pub enum Regular {
    Text(String),
    Ranges(Vec<(char, char)>),
    Sequence(Vec<Regular>),
    Either(Vec<Regular>),
    Repeat(Box<Regular>, u32, Option<u32>),
}

/// There is none for a pattern that looks around, other than with anchors at its ends.
pub fn regular(syntax: &Hir, is_first: bool, is_last: bool) -> Option<Regular> {
    Some(match syntax.kind() {
        HirKind::Empty => Regular::Text(String::new()),
        HirKind::Look(Look::Start) if is_first => Regular::Text(String::new()),
        HirKind::Look(Look::End) if is_last => Regular::Text(String::new()),
        HirKind::Look(_) => return None,
        HirKind::Literal(literal) => Regular::Text(String::from_utf8(literal.0.to_vec()).ok()?),
        HirKind::Class(class) => Regular::Ranges(ranges(class)?),
        HirKind::Capture(group) => regular(&group.sub, is_first, is_last)?,
        HirKind::Repetition(repeat) => {
            Regular::Repeat(regular(&repeat.sub, false, false)?.into(), repeat.min, repeat.max)
        }
        HirKind::Alternation(options) => Regular::Either(
            options.iter().map(|each| regular(each, is_first, is_last)).collect::<Option<_>>()?,
        ),
        HirKind::Concat(parts) => {
            let placed = parts.iter().enumerate().map(|(at, part)| {
                regular(part, is_first && at == 0, is_last && at + 1 == parts.len())
            });
            Regular::Sequence(placed.collect::<Option<_>>()?)
        }
    })
}

/// All the strings that match, unless there may be more than so many.
pub fn language(regex: &Regular, most: usize) -> Option<Vec<String>> {
    let joined = |heads: Vec<String>, tails: &[String]| {
        let fits = heads.len() * tails.len() <= most;
        fits.then(|| {
            heads
                .iter()
                .flat_map(|head| tails.iter().map(move |tail| format!("{head}{tail}")))
                .collect::<Vec<_>>()
        })
    };
    let texts: Vec<String> = match regex {
        Regular::Text(text) => vec![text.clone()],
        Regular::Ranges(ranges) => {
            let characters = ranges.iter().flat_map(|(low, high)| *low..=*high);
            characters.take(most + 1).map(String::from).collect()
        }
        Regular::Sequence(parts) => parts
            .iter()
            .try_fold(vec![String::new()], |heads, part| joined(heads, &language(part, most)?))?,
        Regular::Either(options) => {
            let languages = options.iter().map(|option| language(option, most));
            languages.collect::<Option<Vec<_>>>()?.concat()
        }
        Regular::Repeat(body, least, rounds) => {
            let body = language(body, most)?;
            let mut last = vec![String::new()];
            let mut all = Vec::new();
            let rounds = rounds.filter(|rounds| *rounds as usize <= most)?;
            for round in 0..rounds {
                if round >= *least {
                    all.extend_from_slice(&last);
                }
                if all.len() > most {
                    return None;
                }
                last = joined(last, &body)?;
            }
            [all, last].concat()
        }
    };
    (texts.len() <= most).then_some(texts)
}

/// Bounds on the characters of a string that matches.
pub fn lengths(syntax: &Hir) -> (usize, Option<usize>) {
    fn least(syntax: &Hir) -> usize {
        match syntax.kind() {
            HirKind::Empty | HirKind::Look(_) => 0,
            HirKind::Literal(literal) => String::from_utf8_lossy(&literal.0).chars().count(),
            HirKind::Class(_) => 1,
            HirKind::Capture(group) => least(&group.sub),
            HirKind::Repetition(repeat) => least(&repeat.sub).saturating_mul(repeat.min as usize),
            HirKind::Alternation(options) => options.iter().map(least).min().unwrap_or(0),
            HirKind::Concat(parts) => parts.iter().map(least).fold(0, usize::saturating_add),
        }
    }
    // A character has at least one byte.
    (least(syntax), syntax.properties().maximum_len())
}

/// A short string that is likely to match.
pub fn sample(syntax: &Hir) -> Option<String> {
    Some(match syntax.kind() {
        HirKind::Empty | HirKind::Look(_) => String::new(),
        HirKind::Literal(literal) => String::from_utf8(literal.0.to_vec()).ok()?,
        HirKind::Class(class) => {
            let ranges = ranges(class)?;
            let holds = |c: &char| ranges.iter().any(|(low, high)| low <= c && c <= high);
            let plain = ('a'..='z').chain('!'..='~').find(holds);
            plain.or(ranges.first().map(|(low, _)| *low))?.to_string()
        }
        HirKind::Capture(group) => sample(&group.sub)?,
        HirKind::Repetition(repeat) => sample(&repeat.sub)?.repeat(repeat.min as usize),
        HirKind::Alternation(options) => options.iter().find_map(sample)?,
        HirKind::Concat(parts) => parts.iter().map(sample).collect::<Option<_>>()?,
    })
}

fn ranges(class: &Class) -> Option<Vec<(char, char)>> {
    let class = match class {
        Class::Unicode(class) => class.clone(),
        Class::Bytes(class) => class.to_unicode_class()?,
    };
    Some(class.iter().map(|range| (range.start(), range.end())).collect())
}
