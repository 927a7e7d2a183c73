//! Finds the long Strings that are mostly one character, which read better as a repetition.

/// A shorter String, in characters, is written as it is.
const SHORTEST: usize = 40;

/// The text is `head`, then `count` times `character`, then `tail`.
pub struct Repetition<'a> {
    pub head: &'a str,
    pub character: &'a str,
    pub count: usize,
    pub tail: &'a str,
}

impl<'a> Repetition<'a> {
    /// There is one if a run of one character makes up three quarters of the text.
    pub fn of(text: &'a str) -> Option<Self> {
        let length = text.chars().count();
        if length < SHORTEST {
            return None;
        }
        // So long a run passes through the middle.
        let (middle, repeated) = text.char_indices().nth(length / 2)?;
        let head = text[..middle].trim_end_matches(repeated);
        let tail = text[middle..].trim_start_matches(repeated);
        let character = &text[middle..middle + repeated.len_utf8()];
        let count = (text.len() - head.len() - tail.len()) / character.len();
        (4 * count >= 3 * length).then_some(Self { head, character, count, tail })
    }
}
