//! Sends a request for each operation, with each actor's own cookies.

mod request;
mod server;

use std::io::{ErrorKind, Read};
use std::path::Path;
use std::time::Duration;

use cookie_store::CookieStore;
use rustc_hash::FxHashMap;
use serde_json::Map;
use ureq::http::header::{CONTENT_TYPE, COOKIE, LOCATION, SET_COOKIE};
use ureq::http::{HeaderMap, HeaderValue, Method, Response};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Error};
use url::Url;

use super::rules::{Seen, shown};
use super::template::Scope;
use super::value::Value;
use super::{Channel, Fault, Sender};
use crate::diagnostic::grouped;
use crate::limits;
use crate::suite::format::Json;
use request::Prepared;
use server::Running;

pub use request::{Body, Request, base_url};
pub use server::Server;

const REDIRECTS: usize = 10;
/// Shorter than a step's default timeout, so that a host that is not there fails no test.
const CONNECTING: Duration = Duration::from_secs(10);

pub struct Site {
    pub url: Value,
    pub roots: RootCerts,
    pub server: Option<Server>,
    /// Jobs would reset one server under each other's tests.
    pub is_for_one_job: bool,
}

pub struct Client<'a> {
    site: &'a Site,
    folder: &'a Path,
    job: u32,
    agent: Agent,
    running: Option<Running>,
    cookies: FxHashMap<Sender, CookieStore>,
    /// The server has been up during this test, so it is at fault if it is not now.
    was_up: bool,
}

impl<'a> Client<'a> {
    pub fn new(site: &'a Site, folder: &'a Path, job: u32) -> Self {
        let agent = Agent::config_builder()
            .http_status_as_error(false)
            .allow_non_standard_methods(true)
            .max_redirects(0)
            .proxy(None)
            // A server may close an idle connection just as it is used, which looks like a crash.
            .max_idle_connections(0)
            .timeout_connect(Some(CONNECTING))
            .user_agent(concat!("mbtgen/", env!("CARGO_PKG_VERSION")))
            .tls_config(TlsConfig::builder().root_certs(site.roots.clone()).build());
        let (agent, cookies) = (agent.build().new_agent(), FxHashMap::default());
        Self { site, folder, job, agent, running: None, cookies, was_up: false }
    }

    fn send_once(
        &mut self,
        prepared: &Prepared,
        sender: &Sender,
    ) -> Result<Response<ureq::Body>, Fault> {
        let (jar, mut headers) =
            (self.cookies.entry(sender.clone()).or_default(), prepared.headers.clone());
        let mut stored = jar.matches(&prepared.url);
        // The jar's order changes from run to run. Browsers put longer paths first.
        stored.sort_by_key(|cookie| (usize::MAX - cookie.path.len(), cookie.name()));
        let written = headers.get_all(COOKIE).iter().map(header_text);
        let stored = stored.iter().map(|cookie| format!("{}={}", cookie.name(), cookie.value()));
        let cookies = written.chain(stored).collect::<Vec<_>>().join("; ");
        if let Some(value) =
            HeaderValue::from_bytes(cookies.as_bytes()).ok().filter(|all| !all.is_empty())
        {
            headers.insert(COOKIE, value);
        }
        let request = ureq::http::Request::builder().method(&prepared.method);
        let request = request.uri(prepared.url.as_str()).body(());
        let mut request = request.map_err(|error| Fault::Driver(error.to_string()))?;
        *request.headers_mut() = headers;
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
        let response = response.map_err(|error| blame(&error, self.was_up))?;
        self.was_up = true;
        for cookie in response.headers().get_all(SET_COOKIE) {
            // As in a browser, a cookie that is malformed or for another site is dropped.
            let _ = jar.parse(&header_text(cookie), &prepared.url);
        }
        Ok(response)
    }

    fn fetch(
        &mut self,
        mut prepared: Prepared,
        follows_redirects: bool,
        sender: &Sender,
    ) -> Result<(Response<ureq::Body>, String), Fault> {
        for _ in 0..=REDIRECTS {
            let mut response = self.send_once(&prepared, sender)?;
            let target = redirection(&response, &prepared.url).filter(|_| follows_redirects);
            let Some(target) = target else {
                return text(response.body_mut()).map(|text| (response, text));
            };
            let is_repeated = match response.status().as_u16() {
                301 | 302 => prepared.method != Method::POST,
                303 => prepared.method == Method::HEAD,
                _ => true,
            };
            if !is_repeated {
                (prepared.method, prepared.body) = (Method::GET, None);
                prepared.headers.remove(CONTENT_TYPE);
            }
            prepared.url = target;
        }
        Err(Fault::System(format!("it was redirected more than {REDIRECTS} times")))
    }
}

impl Channel for Client<'_> {
    type Request = Request;

    fn begin(&mut self, scope: &Scope) -> Result<bool, Fault> {
        self.cookies.clear();
        self.was_up = self.site.server.is_some();
        let Some(server) = &self.site.server else {
            if self.site.is_for_one_job && self.job > 0 {
                let why = "jobs would reset the server under each other's tests: use `--jobs 1`, \
                           give each job a `[server]`, or keep them apart with `{job}`";
                return Err(Fault::Driver(why.to_owned()));
            }
            return Ok(true);
        };
        if !server.restarts && self.running.as_mut().is_some_and(|it| it.ending().is_none()) {
            return Ok(false);
        }
        self.running = None;
        self.running = Some(server.start(&self.site.url, &self.agent, self.folder, scope)?);
        Ok(true)
    }

    fn give_up(&mut self) {
        self.running = None;
    }

    fn names(&self, sender: &Sender) -> Vec<(&'static str, Json)> {
        let jar = self.cookies.get(sender).into_iter().flat_map(CookieStore::iter_unexpired);
        let mut cookies: Vec<_> = jar.collect();
        cookies.sort_by_key(|cookie| &*cookie.path);
        let mut names = self.running.as_ref().map(Running::names).unwrap_or_default();
        names.push(("cookies", cookies.iter().map(|cookie| cookie.name_value()).collect()));
        names
    }

    fn send(&mut self, request: &Request, sender: &Sender, scope: &Scope) -> Result<Seen, Fault> {
        let prepared = request.prepare(&self.site.url, scope)?;
        // The query is not shown, since it may hold a key.
        let line = format!("{} {}", prepared.method, prepared.url.path());
        let fetched = self.fetch(prepared, request.follows_redirects, sender);
        let (response, text) = fetched.map_err(|fault| {
            let ending = self.running.as_mut().and_then(Running::ending);
            let ending = ending.map(|status| format!("; the server has ended ({status})"));
            fault.reworded(|why| {
                format!("{line} got no answer: {why}{}", ending.unwrap_or_default())
            })
        })?;
        let status = response.status();
        let body = if text.is_empty() { "no body".to_owned() } else { shown(&text) };
        let description = format!("{line} answered {} with {body}", status.as_u16());
        let mut seen = Seen::new(status.as_u16().into(), status.is_success(), &text, description);
        seen.names.push(("headers", header_fields(response.headers()).into()));
        Ok(seen)
    }
}

/// Only within the site: another would get the headers, and is not the system under test.
fn redirection(response: &Response<ureq::Body>, from: &Url) -> Option<Url> {
    let target = from.join(&header_text(response.headers().get(LOCATION)?)).ok()?;
    let is_redirect = matches!(response.status().as_u16(), 301..=303 | 307 | 308);
    (is_redirect && target.origin() == from.origin()).then_some(target)
}

fn text(body: &mut ureq::Body) -> Result<String, Fault> {
    let label = body.charset().map(|label| label.trim_matches('"').as_bytes());
    let encoding = label.and_then(encoding_rs::Encoding::for_label).unwrap_or(encoding_rs::UTF_8);
    let mut bytes = Vec::new();
    let read = body.as_reader().take(limits::RESPONSE_BYTES + 1).read_to_end(&mut bytes);
    read.map_err(|error| Fault::System(format!("the body broke off ({error})")))?;
    if bytes.len() as u64 > limits::RESPONSE_BYTES {
        let limit = grouped(limits::RESPONSE_BYTES);
        return Err(Fault::Driver(format!("the body is past the limit of {limit} bytes")));
    }
    Ok(encoding.decode(&bytes).0.into_owned())
}

fn header_text(value: &HeaderValue) -> String {
    String::from_utf8_lossy(value.as_bytes()).into_owned()
}

fn header_fields(headers: &HeaderMap) -> Map<String, Json> {
    let joined =
        |name| headers.get_all(name).iter().map(header_text).collect::<Vec<_>>().join(", ");
    headers.keys().map(|name| (name.to_string(), joined(name).into())).collect()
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
        Error::Protocol(cause) => Fault::System(format!("the response is not HTTP ({cause})")),
        Error::Io(cause) => Fault::Driver(cause.to_string()),
        _ => Fault::Driver(error.to_string()),
    }
}
