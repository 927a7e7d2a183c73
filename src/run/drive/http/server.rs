//! Starts the server on a free port, and stops it.

use std::net::{Ipv4Addr, TcpListener, TcpStream, UdpSocket};
use std::path::Path;
use std::process::{Child, ExitStatus, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use ureq::Agent;
use url::Url;

use super::cookies::Jar;
use super::log::Log;
use super::request::{Request, site_url};
use super::visit::Visit;
use crate::drive::data::Data;
use crate::drive::mapping::Stop;
use crate::drive::process::{Program, Scratch, cannot, new_group, spawn};
use crate::drive::quote::plain;
use crate::drive::template::Scope;
use crate::drive::value::Value;
use crate::drive::{Fault, secrets};
use crate::guard::Group;

/// The time to end after SIGTERM. It is within what `run` gives a driver to exit.
const GRACE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);
const PORT_TRIES: usize = 100;

pub struct Server {
    pub program: Program,
    /// It gets a success once the server is ready.
    pub ready: Option<Request>,
    pub wait: Duration,
    pub restarts: bool,
}

/// The fields are dropped in this order, so the processes end before their folder goes.
pub struct Running {
    /// There is none while it is being started.
    process: Option<Process>,
    scratch: Scratch,
    port: Port,
}

struct Process {
    child: Child,
    /// Dropping it kills all that the server has started.
    group: Option<Group>,
    log: Option<Log>,
}

struct Port {
    number: u16,
    _claim: UdpSocket,
}

impl Server {
    pub fn start(
        &self,
        site: &Value,
        agent: &Agent,
        folder: &Path,
        scope: &Scope,
    ) -> Result<Running, Fault> {
        let port = Port::free().map_err(cannot("find a free port"))?;
        let mut running = Running { process: None, scratch: Scratch::new()?, port };
        self.launch(&mut running, (site, agent), folder, scope).map_err(Fault::of_driver)?;
        Ok(running)
    }

    /// On the same port and the same data. A server that then ends is at fault.
    pub fn restart(
        &self,
        running: &mut Running,
        stop: Stop,
        (site, agent): (&Value, &Agent),
        folder: &Path,
        scope: &Scope,
    ) -> Result<(), Fault> {
        if let (Stop::Kill, Some(process)) = (stop, &mut running.process) {
            let _ = process.child.kill();
            process.group = None;
        }
        running.process = None;
        let address = site_url(site, &scope.and(&running.names()))?;
        poll(self.wait, |left| !is_listening(&address, left));
        self.launch(running, (site, agent), folder, scope)
    }

    fn launch(
        &self,
        running: &mut Running,
        (site, agent): (&Value, &Agent),
        folder: &Path,
        scope: &Scope,
    ) -> Result<(), Fault> {
        let group = new_group()?;
        let names = running.names();
        let no_cookies = Jar::default().values();
        let scope = &scope.and(&names).with("cookies", &no_cookies);
        let address = site_url(site, scope)?;
        if is_listening(&address, GRACE) {
            let why = "another server already listens at the `url`: stop it, or use `{port}`";
            return Err(Fault::Driver(why.to_owned()));
        }
        let probe = self.ready.as_ref().map(|ready| ready.prepare(site, scope)).transpose()?;
        let mut command = self.program.command(folder, scope)?;
        // Standard output is the protocol's.
        command.current_dir(folder).stdin(Stdio::null()).stdout(std::io::stderr());
        let mut log = None;
        if secrets::exist() {
            log = Some(Log::of(&mut command).map_err(cannot("read the server's output"))?);
        }
        running.process = Some(Process { child: spawn(&group, command)?, group: Some(group), log });
        let mut last_answer = String::new();
        let mut is_ready = |left| match &probe {
            None => is_listening(&address, left),
            Some(probe) => {
                let (jar, was_up) = &Default::default();
                let start = Instant::now();
                let visit = Visit { agent, jar, was_up, patience: Some(left) };
                let status = visit.fetch(probe.clone()).map(|response| response.status());
                match &status {
                    Ok(status) => last_answer = format!("; it answered {}", status.as_u16()),
                    Err(_) if start.elapsed() >= left => {}
                    Err(Fault::System(why) | Fault::Driver(why) | Fault::Lost(why)) => {
                        last_answer = format!("; {why}")
                    }
                }
                status.is_ok_and(|status| status.is_success())
            }
        };
        let is_over = poll(self.wait, |left| running.ending().is_some() || is_ready(left));
        match running.ending() {
            None if is_over => Ok(()),
            None => Err(Fault::Driver(format!(
                "the server was not ready at {} within {} ms, which `wait-ms` sets{last_answer}",
                plain(probe.map_or(address, |probe| probe.url).path()),
                self.wait.as_millis()
            ))),
            Some(status) => {
                Err(Fault::System(format!("the server ended before it was ready ({status})")))
            }
        }
    }
}

impl Running {
    pub fn ending(&mut self) -> Option<ExitStatus> {
        self.process.as_mut()?.child.try_wait().ok().flatten()
    }

    pub fn catch_up(&mut self) {
        self.process.iter_mut().flat_map(|process| &mut process.log).for_each(Log::catch_up);
    }

    pub fn names(&self) -> Vec<(&'static str, Data)> {
        vec![("port", i64::from(self.port.number).into()), ("scratch", self.scratch.name())]
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.group.iter_mut().for_each(|group| group.ask_to_end());
        poll(GRACE, |_| matches!(self.child.try_wait(), Ok(Some(_))));
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Port {
    /// A port is free until the server binds it, and another job could pick it meanwhile. So
    /// drivers claim a port by holding the UDP port beside it, which leaves its own to the server.
    fn free() -> std::io::Result<Self> {
        let pick = || {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
            let number = listener.local_addr()?.port();
            Ok(Self { number, _claim: UdpSocket::bind((Ipv4Addr::LOCALHOST, number ^ 1))? })
        };
        (1..PORT_TRIES).find_map(|_| pick().ok()).map_or_else(pick, Ok)
    }
}

fn is_listening(url: &Url, patience: Duration) -> bool {
    let addresses = url.socket_addrs(|| None).unwrap_or_default();
    addresses.iter().any(|address| TcpStream::connect_timeout(address, patience).is_ok())
}

/// Says whether it became true in time. It is told how long it may take.
fn poll(patience: Duration, mut is_done: impl FnMut(Duration) -> bool) -> bool {
    let start = Instant::now();
    while let Some(left) = patience.checked_sub(start.elapsed()) {
        if is_done(left) {
            return true;
        }
        sleep((start.elapsed() / 8).clamp(Duration::from_millis(1), LONGEST_PAUSE));
    }
    false
}
