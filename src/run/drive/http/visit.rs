//! Sends one request, and those that its redirects call for.

use std::io::ErrorKind;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use ureq::http::header::{
    CONTENT_ENCODING, CONTENT_LANGUAGE, CONTENT_LOCATION, CONTENT_TYPE, HOST, LOCATION,
};
use ureq::http::{Method, Response};
use ureq::{Agent, Body, Error};
use url::Url;

use super::cookies::Jar;
use super::request::{Prepared, without_user};
use super::response::header_text;
use super::tls;
use crate::drive::Fault;
use crate::drive::locked;
use crate::drive::quote::plain;

const REDIRECTS: usize = 10;

pub struct Visit<'a> {
    pub agent: &'a Agent,
    pub jar: &'a Mutex<Jar>,
    /// The server has been up during this test, so it is at fault if it is not now.
    pub was_up: &'a AtomicBool,
    /// How long each request may take, unless it is left to `run` to end it.
    pub patience: Option<Duration>,
}

impl Visit<'_> {
    pub fn fetch(self, mut prepared: Prepared) -> Result<Response<Body>, Fault> {
        for _ in 0..=REDIRECTS {
            let response = self.send(&prepared)?;
            if !prepared.follows_redirects {
                return Ok(response);
            }
            let Some(target) = redirection(&response, &prepared.url) else {
                return Ok(response);
            };
            let is_repeated = match response.status().as_u16() {
                301 | 302 => prepared.method != Method::POST,
                303 => prepared.method == Method::HEAD,
                _ => true,
            };
            if !is_repeated {
                (prepared.method, prepared.body) = (Method::GET, None);
                for name in [CONTENT_ENCODING, CONTENT_LANGUAGE, CONTENT_LOCATION, CONTENT_TYPE] {
                    prepared.headers.remove(name);
                }
            }
            prepared.url = without_user(target);
        }
        Err(Fault::System(format!("it was redirected more than {REDIRECTS} times")))
    }

    fn send(&self, prepared: &Prepared) -> Result<Response<Body>, Fault> {
        let request = ureq::http::Request::builder().method(&prepared.method);
        let request = request.uri(prepared.url.as_str()).body(());
        let mut request = request.map_err(|error| Fault::Driver(plain(error)))?;
        *request.headers_mut() = prepared.headers.clone();
        locked(self.jar).add_to(request.headers_mut(), &prepared.url);
        if self.patience.is_some() {
            request = self.agent.configure_request(request).timeout_global(self.patience).build();
        }
        let response = match &prepared.body {
            Some(body) => {
                // Only ureq's own builder can make the mark that lets any method have a body.
                let marked = self.agent.get("/").force_send_body();
                request
                    .extensions_mut()
                    .extend(marked.extensions_ref().cloned().unwrap_or_default());
                self.agent.run(request.map(|()| body.as_str()))
            }
            None => self.agent.run(request),
        };
        let response =
            response.map_err(|error| blame(&error, self.was_up.load(Ordering::Relaxed)))?;
        self.was_up.store(true, Ordering::Relaxed);
        locked(self.jar).take_from(response.headers(), &prepared.url, prepared.headers.get(HOST));
        Ok(response)
    }
}

/// Only within the site: another would get the headers, and is not the system under test.
fn redirection(response: &Response<Body>, from: &Url) -> Option<Url> {
    let target = from.join(&header_text(response.headers().get(LOCATION)?)).ok()?;
    let is_redirect = matches!(response.status().as_u16(), 301..=303 | 307 | 308);
    (is_redirect && target.origin() == from.origin()).then_some(target)
}

fn blame(error: &Error, was_up: bool) -> Fault {
    use ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
    match error {
        Error::Io(cause) if cause.kind() == ErrorKind::ConnectionRefused => match was_up {
            true => Fault::System("the server no longer takes connections".to_owned()),
            false => Fault::Driver("no server takes connections at the `url`".to_owned()),
        },
        Error::Io(cause)
            if let BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof =
                cause.kind() =>
        {
            Fault::System("the server dropped the connection".to_owned())
        }
        Error::Io(cause)
            if let Some(refusal) = cause.get_ref().and_then(|inner| inner.downcast_ref())
                && let Some(why) = tls::explained(refusal) =>
        {
            Fault::Driver(why.to_owned())
        }
        Error::Timeout(ureq::Timeout::Global) => Fault::Lost("the time is up".to_owned()),
        Error::Protocol(ureq_proto::Error::HttpParseTooManyHeaders) => {
            Fault::Driver("the response has more headers than the driver can read".to_owned())
        }
        Error::Protocol(cause) => {
            Fault::System(format!("the response is not HTTP ({})", plain(cause)))
        }
        Error::Io(cause) => Fault::Driver(plain(cause)),
        _ => Fault::Driver(plain(error)),
    }
}
