//! Builds a request in which no value means more than its text.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use ureq::http::header::{ACCEPT_ENCODING, AUTHORIZATION, CONNECTION, CONTENT_TYPE, COOKIE, HOST};
use ureq::http::{HeaderMap, HeaderName, HeaderValue, Method};
use url::Url;

use super::response::header_text;
use crate::drive::quote::shown;
use crate::drive::template::{Fragment, Scope, Text};
use crate::drive::value::{Entries, Value};
use crate::drive::{Fault, wire};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
/// What a server cuts from the ends of a header.
const BLANKS: [char; 2] = [' ', '\t'];

pub struct Request {
    pub method: Method,
    pub path: Value,
    pub query: Entries,
    pub headers: Vec<(HeaderName, Value)>,
    pub body: Option<Body>,
    pub follows_redirects: bool,
    pub timeout: Option<std::time::Duration>,
    pub stream: Option<super::Framing>,
}

pub enum Body {
    Json(Value),
    Form(Entries),
    Text(Value),
}

#[derive(Clone)]
pub struct Prepared {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Option<String>,
    pub follows_redirects: bool,
}

impl Prepared {
    /// A line that sends the same.
    pub fn as_curl(&self, has_cookies: bool) -> String {
        let method = match self.method {
            Method::GET if self.body.is_none() => String::new(),
            Method::HEAD => " --head".to_owned(),
            _ => format!(" -X {}", self.method),
        };
        let mut line = format!("curl{method} {}", wire::word(self.url.as_str()));
        for (name, value) in self.headers.iter().filter(|(name, _)| **name != CONNECTION) {
            line += &format!(" -H {}", wire::header(name.as_str(), &header_text(value)));
        }
        if has_cookies {
            line += &format!(" -H {}", wire::header(COOKIE.as_str(), ""));
        }
        line.extend(
            self.body
                .as_deref()
                .filter(|body| !body.is_empty())
                .map(|body| format!(" --data-raw {}", wire::word(body))),
        );
        line + if self.follows_redirects { " -L" } else { "" }
    }
}

impl Request {
    pub fn prepare(&self, site: &Value, scope: &Scope) -> Result<Prepared, Fault> {
        let mut url = url(site, &self.path, scope)?;
        url.set_query(Some(&*pairs(&self.query, scope)?).filter(|query| !query.is_empty()));
        let mut headers = HeaderMap::new();
        for (name, value) in &self.headers {
            for text in value.texts(scope)? {
                headers.append(name, header(name, &text)?);
            }
        }
        if headers.get_all(HOST).iter().count() > 1 {
            return Err(Fault::Driver("a request has only one `host`".to_owned()));
        }
        if let Some(credentials) = credentials(&url) {
            headers.entry(AUTHORIZATION).or_insert(credentials);
        }
        headers.insert(CONNECTION, HeaderValue::from_static("close"));
        if self.stream.is_some() {
            headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        }
        let (body, kind) = match &self.body {
            None => (None, ""),
            Some(Body::Json(value)) => {
                let json = value.data(scope).map_err(Fault::of_driver)?;
                (json.map(|json| json.to_string()), "application/json")
            }
            Some(Body::Form(entries)) => {
                (Some(pairs(entries, scope)?), "application/x-www-form-urlencoded")
            }
            Some(Body::Text(value)) => {
                (value.text(scope)?.map(|text| text.joined()), "text/plain; charset=utf-8")
            }
        };
        if body.is_some() {
            headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static(kind));
        }
        // Some servers refuse these methods without a length.
        let needs_length = [Method::POST, Method::PUT, Method::PATCH].contains(&self.method);
        let body = body.or(needs_length.then(String::new));
        let follows_redirects = self.follows_redirects;
        Ok(Prepared {
            method: self.method.clone(),
            url: without_user(url),
            headers,
            body,
            follows_redirects,
        })
    }
}

/// The user and the password of a URL, for the Basic scheme. ureq would leave their escapes in.
fn credentials(url: &Url) -> Option<HeaderValue> {
    let written = match (url.username(), url.password()) {
        ("", None) => return None,
        (user, password) => format!("{user}:{}", password.unwrap_or_default()),
    };
    let bytes: Vec<_> = percent_decode_str(&written).collect();
    format!("Basic {}", STANDARD.encode(bytes)).parse().ok()
}

pub fn without_user(mut url: Url) -> Url {
    let _ = (url.set_username(""), url.set_password(None));
    url
}

/// An error says what is wrong without showing the URL, which may hold a password.
pub fn base_url(text: &str) -> Result<Url, String> {
    match Url::parse(text) {
        Ok(url) if url.query().is_some() || url.fragment().is_some() => {
            Err("the `url` has a `?` or a `#`".to_owned())
        }
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        Ok(_) | Err(url::ParseError::RelativeUrlWithoutBase) => {
            Err("the `url` does not start with `http://` or `https://`".to_owned())
        }
        Err(error) => Err(format!("the `url` is not a URL: {error}")),
    }
}

pub fn site_url(site: &Value, scope: &Scope) -> Result<Url, Fault> {
    let pieces = site.text(scope)?.map(|text| text.0).unwrap_or_default();
    let ends_a_user = |piece: &Fragment| {
        !piece.is_value && piece.text.split('/').next().is_some_and(|start| start.contains('@'))
    };
    let user_end = pieces.iter().position(ends_a_user);
    let (mut url, mut written) = (String::new(), String::new());
    for (index, piece) in pieces.iter().enumerate() {
        let is_in_authority =
            written.split_once("://").is_some_and(|(_, rest)| !rest.contains('/'));
        if !piece.is_value {
            written += &piece.text;
            url += &piece.text;
        } else if is_in_authority && user_end.is_some_and(|at| index < at) {
            // It is a user or a password, or both with a `:` between.
            url += &piece.text.split(':').map(encoded).collect::<Vec<_>>().join(":");
        } else {
            url += &piece.text;
        }
    }
    base_url(&url).map_err(Fault::Driver)
}

fn url(site: &Value, path: &Value, scope: &Scope) -> Result<Url, Fault> {
    let text = path.text(scope)?.ok_or(Fault::Driver("a path cannot hold a null".to_owned()))?;
    let (path, shape) = (text.with_values(encoded), text.with_values(|_| "x".to_owned()));
    // Servers resolve these, escaped or not, and so would act on another resource.
    let is_lost =
        |(segment, written): (&str, &str)| segment != written && matches!(segment, "" | "." | "..");
    if path.split('/').zip(shape.split('/')).any(is_lost) {
        return Err(Fault::Driver(format!(
            "the path {} would lead elsewhere, since a segment cannot be empty, `.` or `..`: \
             send the value in `query`, or rule it out with an `assume`",
            shown(&path)
        )));
    }
    let mut url = site_url(site, scope)?;
    url.set_path(&format!("{}{path}", url.path().trim_end_matches('/')));
    Ok(url)
}

fn pairs(entries: &Entries, scope: &Scope) -> Result<String, Fault> {
    let mut pairs = Vec::new();
    for (name, value) in entries {
        let pair = |text: &Text| format!("{}={}", encoded(name), encoded(&text.joined()));
        pairs.extend(value.texts(scope)?.iter().map(pair));
    }
    Ok(pairs.join("&"))
}

fn encoded(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

/// HTTP has no escapes for headers. The value is not shown, since it may be a key.
fn header(name: &HeaderName, text: &Text) -> Result<HeaderValue, Fault> {
    let cannot = |what| Fault::Driver(format!("the header `{name}` cannot carry {what}"));
    let joined = text.joined();
    let trimmed = joined.trim_matches(BLANKS);
    if text.with_values(|value| value.replace(BLANKS, "x")).trim_matches(BLANKS).len()
        > trimmed.len()
    {
        return Err(cannot("a space at either end"));
    }
    if [AUTHORIZATION, HOST].contains(name) && !trimmed.is_ascii() {
        return Err(cannot("a character outside ASCII"));
    }
    if name == COOKIE && text.0.len() > 1 && text.has_a_value_with(&[';']) {
        return Err(cannot("a value with a `;`"));
    }
    HeaderValue::from_bytes(trimmed.as_bytes())
        .map_err(|_| cannot("a line break or a control character"))
}
