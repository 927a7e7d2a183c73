//! Builds a request in which no value means more than its text.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use ureq::http::header::{AUTHORIZATION, CONNECTION, CONTENT_TYPE, COOKIE, HOST};
use ureq::http::{HeaderMap, HeaderName, HeaderValue, Method};
use url::Url;

use crate::drive::Fault;
use crate::drive::rules::shown;
use crate::drive::template::{Scope, Text};
use crate::drive::value::{Entries, Value};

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
}

pub enum Body {
    Json(Value),
    Form(Entries),
    Text(Value),
}

pub struct Prepared {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Option<String>,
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
        headers.insert(CONNECTION, HeaderValue::from_static("close"));
        let (body, kind) = match &self.body {
            None => (None, ""),
            Some(Body::Json(value)) => {
                let json = value.json(scope).map_err(Fault::of_driver)?;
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
        Ok(Prepared { method: self.method.clone(), url, headers, body })
    }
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
    let text = site.text(scope)?.map(|text| text.joined()).unwrap_or_default();
    base_url(&text).map_err(Fault::Driver)
}

pub fn url(site: &Value, path: &Value, scope: &Scope) -> Result<Url, Fault> {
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
