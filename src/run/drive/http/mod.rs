//! Sends a request for each operation, with each actor's own cookies.

mod cookies;
mod log;
mod request;
mod response;
mod server;
mod stream;
mod tls;
mod visit;

use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rustc_hash::FxHashMap;
use ureq::Agent;
use ureq::http::StatusCode;
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{Connector, RustlsConnector, TcpConnector};

use super::data::Data;
use super::mapping::Stop;
use super::quote::{plain, shown};
use super::rules::Seen;
use super::template::Scope;
use super::value::Value;
use super::{Channel, Fault, Sender, locked};
use cookies::Jar;
use response::Content;
use server::Running;
use visit::Visit;

pub use request::{Body, Request, base_url};
pub use server::Server;
pub use stream::{Framing, Stream};
pub use tls::Trust;

/// Shorter than a step's default timeout, so that a host that is not there fails no test.
const CONNECTING: Duration = Duration::from_secs(10);

pub struct Site {
    pub url: Value,
    /// Without it, Mozilla's list is trusted.
    pub trust: Option<Trust>,
    pub server: Option<Server>,
    /// Jobs would reset one server under each other's tests.
    pub is_for_one_job: bool,
}

pub struct Client<'a> {
    site: &'a Site,
    folder: &'a Path,
    job: u32,
    agent: Agent,
    running: Mutex<Option<Running>>,
    cookies: Mutex<FxHashMap<Sender, Arc<Mutex<Jar>>>>,
    /// The server has been up during this test, so it is at fault if it is not now.
    was_up: AtomicBool,
}

impl<'a> Client<'a> {
    pub fn new(site: &'a Site, folder: &'a Path, job: u32) -> Self {
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .allow_non_standard_methods(true)
            .max_redirects(0)
            .proxy(None)
            // A server may close an idle connection just as it is used, which looks like a crash.
            .max_idle_connections(0)
            .timeout_connect(Some(CONNECTING))
            .user_agent(concat!("mbtgen/", env!("CARGO_PKG_VERSION")))
            .accept_encoding("gzip")
            .build();
        let agent = match &site.trust {
            Some(trust) => trust.agent(config),
            None => {
                let connector =
                    ().chain(TcpConnector::default())
                        .chain(stream::Closable(()))
                        .chain(RustlsConnector::default());
                Agent::with_parts(config, connector, DefaultResolver::default())
            }
        };
        let (running, cookies, was_up) = Default::default();
        Self { site, folder, job, agent, running, cookies, was_up }
    }

    fn jar(&self, sender: &Sender) -> Arc<Mutex<Jar>> {
        locked(&self.cookies).entry(sender.clone()).or_default().clone()
    }
}

impl Channel for Client<'_> {
    type Request = Request;

    fn begin(&mut self, scope: &Scope) -> Result<bool, Fault> {
        locked(&self.cookies).clear();
        self.was_up = self.site.server.is_some().into();
        let Some(server) = &self.site.server else {
            if self.site.is_for_one_job && self.job > 0 {
                let why = "jobs would reset the server under each other's tests: use `--jobs 1`, \
                           give each job a `[server]`, or keep them apart with `{job}`";
                return Err(Fault::Driver(why.to_owned()));
            }
            return Ok(true);
        };
        let mut running = locked(&self.running);
        if !server.restarts && running.as_mut().is_some_and(|it| it.ending().is_none()) {
            return Ok(false);
        }
        *running = None;
        *running = Some(server.start(&self.site.url, &self.agent, self.folder, scope)?);
        Ok(true)
    }

    fn give_up(&mut self) {
        *locked(&self.running) = None;
    }

    fn names(&self, sender: &Sender) -> Vec<(&'static str, Data)> {
        let mut names = locked(&self.running).as_ref().map(Running::names).unwrap_or_default();
        names.push(("cookies", locked(&self.jar(sender)).values()));
        names
    }

    fn restart(&self, stop: Stop, scope: &Scope) -> Result<(), Fault> {
        let mut running = locked(&self.running);
        let both = self.site.server.as_ref().zip(running.as_mut());
        let (server, running) = both.ok_or_else(|| Fault::Driver("no server runs".to_owned()))?;
        if let Some(status) = running.ending() {
            return Err(Fault::System(format!("the server has ended on its own ({status})")));
        }
        server.restart(running, stop, (&self.site.url, &self.agent), self.folder, scope)
    }

    fn send(
        &self,
        request: &Request,
        sender: &Sender,
        scope: &Scope,
        wire: &mut Vec<String>,
    ) -> Result<Seen, Fault> {
        let prepared = request.prepare(&self.site.url, scope)?;
        // The query is not shown, since it may hold a key.
        let line = format!("{} {}", prepared.method, plain(prepared.url.path()));
        let jar = &self.jar(sender);
        wire.push(prepared.as_curl(locked(jar).values() != Data::Table(Default::default())));
        let patience = request.timeout.filter(|_| request.stream.is_none());
        let visit = Visit { agent: &self.agent, jar, was_up: &self.was_up, patience };
        let framing = |status: StatusCode| request.stream.filter(|_| status.is_success());
        let fetched =
            visit.fetch(prepared).and_then(|mut response| match framing(response.status()) {
                Some(_) => Ok((Content::Text(String::new()), response)),
                None => Ok((response::content(&mut response)?, response)),
            });
        locked(&self.running).iter_mut().for_each(Running::catch_up);
        let (content, response) = fetched.map_err(|fault| {
            let ending = locked(&self.running).as_mut().and_then(Running::ending);
            let ending = ending.map(|status| format!("; the server has ended ({status})"));
            fault.reworded(|why| {
                format!("{line} got no answer: {why}{}", ending.unwrap_or_default())
            })
        })?;
        let (body, mut names) = match content {
            Content::Text(text) if text.is_empty() => ("no body".to_owned(), Seen::of_text("")),
            Content::Text(text) => (shown(&text), Seen::of_text(&text)),
            Content::Unreadable(what) => {
                let names = ["text", "lines", "json"].map(|name| (name, Data::Unreadable(what)));
                (what.to_owned(), names.into())
            }
        };
        let status = response.status();
        names.push(("status", i64::from(status.as_u16()).into()));
        names.push(("headers", response::header_fields(response.headers())));
        let description = format!("{line} answered {} with {body}", status.as_u16());
        let stream = framing(status)
            .map(|framing| Stream::read(response.into_body().into_reader(), framing));
        let stream = stream.transpose().map_err(super::process::cannot("read the stream"))?;
        wire.push(format!(
            "  -> {} with {}",
            status.as_u16(),
            if stream.is_some() { "a stream" } else { &body }
        ));
        Ok(Seen { stream, ..Seen::new(names, status.is_success(), description) })
    }
}
