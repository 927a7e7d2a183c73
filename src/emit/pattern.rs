//! Takes regular expressions apart, so that generated code can match them without a library.

use regex_syntax::hir::{Class, ClassUnicode, Hir, HirKind, Look};

pub type Ranges = Vec<(char, char)>;

pub enum Pattern {
    Class(Ranges),
    /// Whether the characters before and after a position are in the class: one of these pairs.
    /// There is none beyond the ends of the text.
    Edge(Ranges, &'static [(bool, bool)]),
    Repeat(Box<Pattern>, u32, Option<u32>),
    Chain(Vec<Pattern>),
    Choice(Vec<Pattern>),
}

const NONE_BEFORE: &[(bool, bool)] = &[(false, false), (false, true)];
const NONE_AFTER: &[(bool, bool)] = &[(false, false), (true, false)];

impl Pattern {
    /// The checker has refused every source that does not parse.
    pub fn parse(source: &str) -> Self {
        regex_syntax::parse(source).map_or(Self::Choice(Vec::new()), |syntax| Self::new(&syntax))
    }

    fn new(syntax: &Hir) -> Self {
        let all = |parts: &[Hir]| parts.iter().map(Self::new).collect();
        match syntax.kind() {
            HirKind::Empty => Self::Chain(Vec::new()),
            HirKind::Literal(bytes) => {
                let text = String::from_utf8_lossy(&bytes.0);
                Self::Chain(text.chars().map(|c| Self::Class(vec![(c, c)])).collect())
            }
            HirKind::Class(Class::Unicode(class)) => Self::Class(ranges(class)),
            HirKind::Class(Class::Bytes(class)) => {
                Self::Class(class.to_unicode_class().as_ref().map(ranges).unwrap_or_default())
            }
            HirKind::Look(look) => Self::look(*look),
            HirKind::Repetition(repeat) => {
                Self::Repeat(Self::new(&repeat.sub).into(), repeat.min, repeat.max)
            }
            HirKind::Capture(group) => Self::new(&group.sub),
            HirKind::Concat(parts) => Self::Chain(all(parts)),
            HirKind::Alternation(parts) => Self::Choice(all(parts)),
        }
    }

    fn look(look: Look) -> Self {
        use Look as L;
        let edge = |class: &str, pairs| match Self::parse(class) {
            Self::Class(ranges) => Self::Edge(ranges, pairs),
            other => other,
        };
        // A line neither starts nor ends within `\r\n`.
        let outside_a_line_end = || {
            let no_return_before = Self::Edge(vec![('\r', '\r')], NONE_BEFORE);
            Self::Choice(vec![no_return_before, Self::Edge(vec![('\n', '\n')], NONE_AFTER)])
        };
        let is_ascii = regex_syntax::hir::LookSet::singleton(look).contains_word_ascii();
        let word = if is_ascii { r"(?-u:\w)" } else { r"\w" };
        match look {
            L::Start => edge("(?s:.)", NONE_BEFORE),
            L::End => edge("(?s:.)", NONE_AFTER),
            L::StartLF => edge(r"[^\n]", NONE_BEFORE),
            L::EndLF => edge(r"[^\n]", NONE_AFTER),
            L::StartCRLF => Self::Chain(vec![edge(r"[^\r\n]", NONE_BEFORE), outside_a_line_end()]),
            L::EndCRLF => Self::Chain(vec![edge(r"[^\r\n]", NONE_AFTER), outside_a_line_end()]),
            L::WordAscii | L::WordUnicode => edge(word, &[(false, true), (true, false)]),
            L::WordAsciiNegate | L::WordUnicodeNegate => {
                edge(word, &[(false, false), (true, true)])
            }
            L::WordStartAscii | L::WordStartUnicode => edge(word, &[(false, true)]),
            L::WordEndAscii | L::WordEndUnicode => edge(word, &[(true, false)]),
            L::WordStartHalfAscii | L::WordStartHalfUnicode => edge(word, NONE_BEFORE),
            L::WordEndHalfAscii | L::WordEndHalfUnicode => edge(word, NONE_AFTER),
        }
    }
}

fn ranges(class: &ClassUnicode) -> Ranges {
    class.iter().map(|range| (range.start(), range.end())).collect()
}
