//! Times as logs and APIs write them.

use time::format_description::well_known::{Iso8601, Rfc3339};
use time::{OffsetDateTime, PrimitiveDateTime};

const NANOSECONDS_PER_MS: i128 = 1_000_000;

/// The milliseconds since 1970 of a time in ISO 8601. It may have a space for the `T`, and is in UTC unless it has an offset.
pub fn milliseconds(text: &str) -> Option<i128> {
    let text = text.trim().replacen(' ', "T", 1).replace(' ', "");
    let local =
        || PrimitiveDateTime::parse(&text, &Iso8601::DEFAULT).map(PrimitiveDateTime::assume_utc);
    let time = OffsetDateTime::parse(&text, &Rfc3339)
        .or_else(|_| OffsetDateTime::parse(&text, &Iso8601::DEFAULT));
    Some(time.or_else(|_| local()).ok()?.unix_timestamp_nanos().div_euclid(NANOSECONDS_PER_MS))
}

/// In UTC. There is none outside the years 0 to 9999.
pub fn written(milliseconds: i128) -> Option<String> {
    OffsetDateTime::from_unix_timestamp_nanos(milliseconds.checked_mul(NANOSECONDS_PER_MS)?)
        .ok()?
        .format(&Rfc3339)
        .ok()
}
