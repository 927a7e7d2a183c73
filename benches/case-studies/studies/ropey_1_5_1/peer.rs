//! A reference model and strategies for ropey's `Rope`, for proptest-state-machine.

use std::ops::RangeInclusive;

use super::interface::*;
use proptest::prelude::*;
use proptest::sample::select;

pub const LENGTHS: RangeInclusive<usize> = 1..=50;
pub const OBSERVERS: &[Call] = &[Call::Contents()];

/// Declares `Call`, and `agree`, which makes a call on both sides.
macro_rules! transitions {
    ($($call:ident => $method:ident($($arg:ident: $type:ty $(=> $view:ident)?),*),)*) => {
        #[derive(Clone, Debug)]
        pub enum Call {
            $($call($($type),*),)*
        }

        pub fn agree(model: &mut Model, system: &mut impl Driver, call: &Call) -> bool {
            match call {
                $(Call::$call($($arg),*) => {
                    model.$method($($arg.to_owned()$(.$view())?),*)
                        == system.$method($($arg.to_owned()$(.$view())?),*)
                })*
            }
        }
    };
}

transitions! {
    FromStr => from_str(content: String => as_str),
    Insert => insert(index: i64, content: String => as_str),
    InsertChar => insert_char(index: i64, c: String => as_str),
    Remove => remove(start: i64, end: i64),
    SplitOff => split_off(index: i64),
    Append => append(),
    CloneToOther => clone_to_other(),
    SwapWithOther => swap_with_other(),
    ShrinkToFit => shrink_to_fit(),
    LenChars => len_chars(),
    LenBytes => len_bytes(),
    LenLines => len_lines(),
    Char => char(index: i64),
    Line => line(index: i64),
    Slice => slice(start: i64, end: i64),
    CharToByte => char_to_byte(index: i64),
    ByteToChar => byte_to_char(index: i64),
    CharToLine => char_to_line(index: i64),
    LineToChar => line_to_char(index: i64),
    Contents => contents(),
    Chars => chars(),
    Lines => lines(),
    Chunks => chunks(),
    EqualsOther => equals_other(),
    EqualsStr => equals_str(content: String => as_str),
}

/// Characters of each width, and line breaks.
const CHARS: &[char] = &['a', 'b', ' ', '\n', '\r', 'é', '語', '\u{2028}', '🦀'];

/// Some texts are long enough to fill several chunks.
fn text() -> impl Strategy<Value = String> {
    let chars = |most| proptest::collection::vec(select(CHARS), 0..most);
    prop_oneof![9 => chars(10), 1 => chars(1000)].prop_map(String::from_iter)
}

pub fn calls(model: &Model) -> BoxedStrategy<Call> {
    use Call::*;
    let index = || 0..=model.text.len() as i64 + 1;
    let line = || 0..=model.line_starts().len() as i64 + 1;
    let ordered = || (index(), index()).prop_map(|(a, b)| (a.min(b), a.max(b)));
    let range = || prop_oneof![9 => ordered(), 1 => (index(), index())];
    let queries =
        vec![LenChars(), LenBytes(), LenLines(), Chars(), Lines(), Chunks(), EqualsOther()];
    prop_oneof![
        1 => text().prop_map(FromStr),
        8 => (index(), text()).prop_map(|(index, text)| Insert(index, text)),
        4 => (index(), select(CHARS)).prop_map(|(index, c)| InsertChar(index, c.into())),
        3 => range().prop_map(|(start, end)| Remove(start, end)),
        2 => index().prop_map(SplitOff),
        2 => Just(Append()),
        3 => select(vec![CloneToOther(), SwapWithOther(), ShrinkToFit()]),
        1 => index().prop_map(Char),
        1 => line().prop_map(Line),
        1 => range().prop_map(|(start, end)| Slice(start, end)),
        1 => index().prop_map(CharToByte),
        1 => (0..=model.whole().len() as i64 + 1).prop_map(ByteToChar),
        1 => index().prop_map(CharToLine),
        1 => line().prop_map(LineToChar),
        1 => prop_oneof![Just(model.whole()), text()].prop_map(EqualsStr),
        7 => select(queries),
    ]
    .boxed()
}

pub fn allows(_: &Model, _: &Call) -> bool {
    true
}

#[derive(Clone, Debug, Default)]
pub struct Model {
    text: Vec<char>,
    other: Vec<char>,
}

impl Model {
    fn part(&self, start: i64, end: i64) -> Result<String, Refused> {
        self.text.get(start as usize..end as usize).map(String::from_iter).ok_or(Refused)
    }

    fn whole(&self) -> String {
        self.text.iter().collect()
    }

    fn line_starts(&self) -> Vec<i64> {
        let ends_line = |&i: &usize| match self.text[i] {
            '\r' => self.text.get(i + 1) != Some(&'\n'),
            c => matches!(c, '\n' | '\x0B' | '\x0C' | '\u{85}' | '\u{2028}' | '\u{2029}'),
        };
        let later = (0..self.text.len()).filter(ends_line).map(|i| i as i64 + 1);
        std::iter::once(0).chain(later).collect()
    }

    fn line_bounds(&self) -> Vec<i64> {
        [self.line_starts(), vec![self.text.len() as i64]].concat()
    }

    fn all_lines(&self) -> Vec<String> {
        self.line_bounds().windows(2).flat_map(|ends| self.part(ends[0], ends[1])).collect()
    }
}

fn returning<T>(value: T) -> Answer<T> {
    Ok(Reply::returning(value))
}

impl Driver for Model {
    fn from_str(&mut self, content: &str) -> Answer {
        self.text = content.chars().collect();
        Ok(Reply::new())
    }

    fn insert(&mut self, index: i64, content: &str) -> Answer {
        self.part(index, index)?;
        self.text.splice(index as usize..index as usize, content.chars());
        Ok(Reply::new())
    }

    fn insert_char(&mut self, index: i64, c: &str) -> Answer {
        self.insert(index, c)
    }

    fn remove(&mut self, start: i64, end: i64) -> Answer {
        self.part(start, end)?;
        self.text.drain(start as usize..end as usize);
        Ok(Reply::new())
    }

    fn split_off(&mut self, index: i64) -> Answer {
        self.part(index, index)?;
        self.other = self.text.split_off(index as usize);
        Ok(Reply::new())
    }

    fn append(&mut self) -> Answer {
        self.text.append(&mut self.other);
        Ok(Reply::new())
    }

    fn clone_to_other(&mut self) -> Answer {
        self.other = self.text.clone();
        Ok(Reply::new())
    }

    fn swap_with_other(&mut self) -> Answer {
        std::mem::swap(&mut self.text, &mut self.other);
        Ok(Reply::new())
    }

    fn shrink_to_fit(&mut self) -> Answer {
        Ok(Reply::new())
    }

    fn len_chars(&mut self) -> Answer<i64> {
        returning(self.text.len() as i64)
    }

    fn len_bytes(&mut self) -> Answer<i64> {
        returning(self.whole().len() as i64)
    }

    fn len_lines(&mut self) -> Answer<i64> {
        returning(self.line_starts().len() as i64)
    }

    fn char(&mut self, index: i64) -> Answer<String> {
        self.slice(index, index + 1)
    }

    fn line(&mut self, index: i64) -> Answer<String> {
        returning(self.all_lines().into_iter().nth(index as usize).ok_or(Refused)?)
    }

    fn slice(&mut self, start: i64, end: i64) -> Answer<String> {
        returning(self.part(start, end)?)
    }

    fn char_to_byte(&mut self, index: i64) -> Answer<i64> {
        returning(self.part(0, index)?.len() as i64)
    }

    fn byte_to_char(&mut self, index: i64) -> Answer<i64> {
        let (whole, index) = (self.whole(), index as usize);
        if index > whole.len() {
            return Err(Refused);
        }
        returning(whole[..whole.floor_char_boundary(index)].chars().count() as i64)
    }

    fn char_to_line(&mut self, index: i64) -> Answer<i64> {
        self.part(index, index)?;
        returning(self.line_starts().partition_point(|&start| start <= index) as i64 - 1)
    }

    fn line_to_char(&mut self, index: i64) -> Answer<i64> {
        returning(*self.line_bounds().get(index as usize).ok_or(Refused)?)
    }

    fn contents(&mut self) -> Answer<String> {
        returning(self.whole())
    }

    fn chars(&mut self) -> Answer<Vec<String>> {
        returning(self.text.iter().map(char::to_string).collect())
    }

    fn lines(&mut self) -> Answer<Vec<String>> {
        returning(self.all_lines())
    }

    fn chunks(&mut self) -> Answer<String> {
        self.contents()
    }

    fn equals_other(&mut self) -> Answer<bool> {
        returning(self.text == self.other)
    }

    fn equals_str(&mut self, content: &str) -> Answer<bool> {
        returning(self.whole() == content)
    }
}
