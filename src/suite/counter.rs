//! A value that counts along with the rounds of a loop.

use serde_json::json;

use super::format::Json;
use super::json::whole;

/// An object with only this field stands for a counter, in the place of an Integer or a String.
/// Only the body of a loop has one, and no suite stores it.
const MARK: &str = "#";

/// In round `i`, counted from 0, its number is `first + stride * i`.
///
/// In each round of its loop, `stride * i` fits an `i64` with either sign. The number fits an
/// `i128`, and in a String an `i64`. So generated code needs no checked arithmetic.
#[derive(Debug, PartialEq, Eq)]
pub struct Counter<'a> {
    pub first: i128,
    pub stride: i64,
    /// The text around the number. An Integer has none.
    pub prefix: &'a str,
    pub suffix: &'a str,
}

impl<'a> Counter<'a> {
    /// The counter that starts at `first`, and is at `later` in this round.
    pub(crate) fn of_integers(first: &Json, later: &Json, round: usize) -> Option<Self> {
        let first = i128::try_from(whole(first)?).ok()?;
        let later = i128::try_from(whole(later)?).ok()?;
        Some(Self { first, stride: stride(first, later, round)?, prefix: "", suffix: "" })
    }

    /// The same, for the number in which two Strings differ.
    pub(crate) fn of_strings(first: &'a str, later: &str, round: usize) -> Option<Self> {
        let common = first.bytes().zip(later.bytes()).take_while(|(a, b)| a == b).count();
        let common = &first[..first.floor_char_boundary(common)];
        let start = common.trim_end_matches(|c: char| c.is_ascii_digit()).len();
        let (prefix, number, suffix) = split_at_number(first, start)?;
        let (later_prefix, later_number, later_suffix) = split_at_number(later, start)?;
        if (prefix, suffix) != (later_prefix, later_suffix) {
            return None;
        }
        let stride = stride(number.into(), later_number.into(), round)?;
        Some(Self { first: number.into(), stride, prefix, suffix })
    }

    /// `json` stands where an Integer or a String does.
    pub fn in_place_of(json: &'a Json) -> Option<Self> {
        let fields = json.get(MARK)?;
        Some(Self {
            first: fields["first"].as_str()?.parse().ok()?,
            stride: fields["stride"].as_i64()?,
            prefix: fields["prefix"].as_str()?,
            suffix: fields["suffix"].as_str()?,
        })
    }

    pub(crate) fn to_json(&self) -> Json {
        let Self { first, stride, prefix, suffix } = self;
        let first = first.to_string();
        json!({ MARK: {"first": first, "stride": stride, "prefix": prefix, "suffix": suffix} })
    }
}

fn stride(first: i128, later: i128, round: usize) -> Option<i64> {
    let distance = i64::try_from(later.checked_sub(first)?).ok()?;
    let round = i64::try_from(round).ok()?;
    let is_even = distance.checked_rem(round)? == 0;
    (is_even && distance != i64::MIN).then(|| distance / round)
}

/// The number whose digits begin at `start`, with the text before and after it.
/// Leading zeros are text, since the number is written back without them.
fn split_at_number(text: &str, start: usize) -> Option<(&str, i64, &str)> {
    let suffix = text[start..].trim_start_matches(|c: char| c.is_ascii_digit());
    let end = text.len() - suffix.len();
    let number: i64 = text[start..end].parse().ok()?;
    Some((text[..end].strip_suffix(&number.to_string())?, number, suffix))
}
