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
        HirKind::Repetition(repeat) => Regular::Repeat(regular(&repeat.sub, false, false)?.into(), repeat.min, repeat.max),
        HirKind::Alternation(options) => Regular::Either(options.iter().map(|each| regular(each, is_first, is_last)).collect::<Option<_>>()?),
        HirKind::Concat(parts) => {
            let placed = parts.iter().enumerate().map(|(at, part)| regular(part, is_first && at == 0, is_last && at + 1 == parts.len()));
            Regular::Sequence(placed.collect::<Option<_>>()?)
        }
    })
}

/// A short string that is likely to match.
pub fn sample(syntax: &Hir) -> Option<String> {
    Some(match syntax.kind() {
        HirKind::Empty | HirKind::Look(_) => String::new(),
        HirKind::Literal(literal) => String::from_utf8(literal.0.to_vec()).ok()?,
        HirKind::Class(class) => {
            let ranges = ranges(class)?;
            let holds = |c: &char| ranges.iter().any(|(low, high)| low <= c && c <= high);
            ('a'..='z').chain('!'..='~').find(holds).or(ranges.first().map(|range| range.0))?.to_string()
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
