//! One actor's cookies, by RFC 6265.

use std::cmp::Reverse;
use std::ops::RangeInclusive;

use cookie_store::{CookieDomain, CookieStore, RawCookie};
use indexmap::IndexSet;
use time::{Date, Month, OffsetDateTime};
use ureq::http::header::{COOKIE, SET_COOKIE};
use ureq::http::{HeaderMap, HeaderValue};
use url::Url;

use super::response::header_text;
use crate::drive::data::Data;

const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

/// A cookie may hold any bytes, and the store only text. So those outside ASCII are moved here.
const PRIVATE_USE: u32 = 0xe000;

#[derive(Default)]
pub struct Jar {
    store: CookieStore,
    /// The oldest first. The store's order changes from run to run.
    names: IndexSet<String>,
}

impl Jar {
    pub fn add_to(&self, headers: &mut HeaderMap, url: &Url) {
        let mut stored = self.store.matches(url);
        stored.sort_by_key(|cookie| {
            (Reverse(cookie.path.len()), self.names.get_index_of(cookie.name()))
        });
        let written = headers.get_all(COOKIE).iter().map(|line| line.as_bytes().to_vec());
        let stored =
            stored.iter().map(|cookie| to_bytes(&format!("{}={}", cookie.name(), cookie.value())));
        let cookies = written.chain(stored).collect::<Vec<_>>().join(&b"; "[..]);
        if let Ok(value) = HeaderValue::from_bytes(&cookies)
            && !value.is_empty()
        {
            headers.insert(COOKIE, value);
        }
    }

    /// As in a browser, a cookie that is malformed or for another site is dropped. `host` is the
    /// `Host` header of the request, if the driver's file gives one.
    pub fn take_from(&mut self, headers: &HeaderMap, url: &Url, host: Option<&HeaderValue>) {
        let site = host.and_then(|host| Url::parse(&format!("http://{}", header_text(host))).ok());
        for line in headers.get_all(SET_COOKIE).iter().map(|line| from_bytes(line.as_bytes())) {
            let Ok(mut cookie) = RawCookie::parse(&*line) else { continue };
            // The crate reads only four forms of date.
            cookie.set_expires(expiry(&line));
            let domain = CookieDomain::try_from(&cookie).ok();
            if domain.zip(site.as_ref()).is_some_and(|(domain, site)| domain.matches(site)) {
                cookie.unset_domain();
            }
            if self.store.iter_unexpired().all(|stored| stored.name() != cookie.name()) {
                self.names.shift_remove(cookie.name());
            }
            self.names.insert(cookie.name().to_owned());
            let _ = self.store.insert_raw(&cookie, url);
        }
    }

    pub fn values(&self) -> Data {
        let text = |stored| String::from_utf8_lossy(&to_bytes(stored)).into_owned();
        let mut cookies: Vec<_> = self.store.iter_unexpired().collect();
        cookies.sort_by_key(|cookie| (&*cookie.path, self.names.get_index_of(cookie.name())));
        cookies
            .iter()
            .map(|cookie| (text(cookie.name()), Data::Text(text(cookie.value()))))
            .collect()
    }
}

fn from_bytes(bytes: &[u8]) -> String {
    let code = |byte: &u8| u32::from(*byte) + if byte.is_ascii() { 0 } else { PRIVATE_USE };
    bytes.iter().map(code).filter_map(char::from_u32).collect()
}

fn to_bytes(stored: &str) -> Vec<u8> {
    stored.chars().map(|each| (u32::from(each) % PRIVATE_USE) as u8).collect()
}

/// The last `Expires` that holds a date counts.
fn expiry(set_cookie: &str) -> Option<OffsetDateTime> {
    let attributes = set_cookie.split(';').skip(1).filter_map(|each| each.split_once('='));
    let expiries = attributes.filter(|(name, _)| name.trim().eq_ignore_ascii_case("expires"));
    expiries.filter_map(|(_, text)| date(text)).last()
}

/// The algorithm of section 5.1.1.
fn date(text: &str) -> Option<OffsetDateTime> {
    let (mut time, mut day, mut month, mut year) = (None, None, None, None);
    let is_delimiter = |each| matches!(each, '\t' | ' '..='/' | ';'..='@' | '['..='`' | '{'..='~');
    for token in text.to_ascii_lowercase().split(is_delimiter) {
        if let (None, Some(found)) = (time, time_of_day(token)) {
            time = Some(found);
        } else if let (None, Some((found, _))) = (day, number(token, 1..=2)) {
            day = Some(found as u8);
        } else if let (None, Some(index)) =
            (month, MONTHS.iter().position(|name| token.starts_with(name)))
        {
            month = Some(Month::January.nth_next(index as u8));
        } else if let (None, Some((found, _))) = (year, number(token, 2..=4)) {
            year = Some(found);
        }
    }
    let year = match year? {
        short @ 0..70 => short + 2000,
        short @ 70..100 => short + 1900,
        100..1601 => return None,
        whole => whole,
    };
    let [hour, minute, second] = time?;
    let date = Date::from_calendar_date(year, month?, day?).ok()?;
    Some(date.with_hms(hour, minute, second).ok()?.assume_utc())
}

fn time_of_day(token: &str) -> Option<[u8; 3]> {
    let (hour, rest) = number(token, 1..=2)?;
    let (minute, rest) = number(rest.strip_prefix(':')?, 1..=2)?;
    let (second, _) = number(rest.strip_prefix(':')?, 1..=2)?;
    Some([hour as u8, minute as u8, second as u8])
}

/// The number that the token starts with, if it has so many digits, and what follows it.
fn number(token: &str, digits: RangeInclusive<usize>) -> Option<(i32, &str)> {
    let length = token.bytes().take_while(u8::is_ascii_digit).count();
    let number = token[..length].parse().ok().filter(|_| digits.contains(&length))?;
    Some((number, &token[length..]))
}
