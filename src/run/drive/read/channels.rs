//! Reads what is particular to HTTP, and to commands.

use std::io::Read;
use std::time::Duration;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use ureq::http::header::{CONNECTION, CONTENT_LENGTH, TRANSFER_ENCODING};
use ureq::http::{HeaderName, Method};

use super::names::{Names, OF_A_TEST, SETTINGS};
use super::tables::{Node, Table};
use super::values::{Expected, NOTHING};
use super::{Reader, Requests};
use crate::drive::command::{Call, Input};
use crate::drive::http::{Body, Framing, Request, Server, Site, Trust, base_url};
use crate::drive::mapping::Mapping;
use crate::drive::process::{Program, located};
use crate::drive::template::{Segment, Template};
use crate::drive::value::{Entries, Value};
use mbtgen_core::diagnostic::{Diagnostic, nearest};
use mbtgen_core::limits;

/// Shorter than a reset's default timeout, so that the driver gets to say what went wrong.
const WAIT: Duration = Duration::from_secs(20);
const METHODS: [&str; 7] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];

type Headers = Vec<(HeaderName, Value)>;

impl Reader<'_> {
    pub fn http(&mut self, root: &Table, node: &Node) -> Mapping {
        let http = self.table(node, &["url", "method", "headers", "follow-redirects", "ca"]);
        let mut settings = Names::default().and(&SETTINGS);
        if root.get("server").is_some() {
            settings = settings.and(&["port", "scratch"]);
        }
        if root.get("server").is_none() && root.get("reset").is_none() && !root.is_faulty {
            self.report(
                Diagnostic::error(self.span(node), "nothing resets the system between tests").help(
                    "add a `[[reset]]` request or a `[server]` to restart; if it has no state but \
                     cookies, write `reset = []` at the top",
                ),
            );
        }
        let url = self.required_value(&http, "url", &settings, Expected::Text);
        self.require_url(&url, &http);
        let names = settings.and(&OF_A_TEST).and(&["cookies"]);
        let headers = self.headers(&http, &names);
        let follows = self.flag(&http, "follow-redirects").unwrap_or(false);
        let probe = |path| Request {
            method: Method::GET,
            path,
            query: Entries::new(),
            headers: headers.clone(),
            body: None,
            follows_redirects: follows,
            timeout: None,
            stream: None,
        };
        let method = http.get("method").map(|method| self.method(method).unwrap_or_default());
        let has_reset = root.get("reset").is_some();
        let server =
            root.get("server").map(|table| self.server(table, &settings, has_reset, probe));
        let requests = Requests {
            keys: &[
                "method",
                "path",
                "query",
                "headers",
                "json",
                "form",
                "body",
                "follow-redirects",
                "timeout-ms",
                "stream",
            ],
            names,
            observed: &["status", "headers", "text", "lines", "json"],
            read: |reader: &mut Self, table: &Table, names: &Names| {
                reader.request(table, names, (&method, &headers), follows)
            },
        };
        let plan = self.plan(root, requests);
        let trust = http.get("ca").and_then(|ca| self.trust(ca));
        let is_for_one_job = !plan.reset.is_empty() && !self.uses_job;
        Mapping::Http(Site { url, trust, server, is_for_one_job }.into(), plan)
    }

    /// One that depends on the environment or on a condition is checked when it is used.
    fn require_url(&mut self, url: &Value, http: &Table) {
        let (Value::Text(Template(parts)), Some(node)) = (url, http.get("url")) else { return };
        let sample = parts.iter().map(|part| match part {
            Segment::Written(text) => Some(&**text),
            Segment::Placeholder(place) => (place.name == "port").then_some("1"),
            Segment::Filtered(..) => None,
        });
        if let Some(Err(why)) = sample.collect::<Option<String>>().map(|text| base_url(&text)) {
            self.error(node, why);
        }
    }

    fn trust(&mut self, node: &Node) -> Option<Trust> {
        let name = self.string(node)?;
        let mut pem = Vec::new();
        let read = std::fs::File::open(self.folder.join(name))
            .and_then(|file| file.take(limits::FILE_BYTES).read_to_end(&mut pem));
        let trust =
            Trust::new(CertificateDer::pem_slice_iter(&pem).map_while(Result::ok).collect());
        match read {
            Err(error) => self.error(node, format!("cannot read `{name}`: {error}")),
            Ok(_) if trust.is_none() => {
                self.error(node, format!("`{name}` holds no certificate in PEM"));
            }
            Ok(_) => {}
        }
        trust
    }

    /// `probe` makes the request for the path `ready`.
    fn server(
        &mut self,
        node: &Node,
        names: &Names,
        has_reset: bool,
        probe: impl Fn(Value) -> Request,
    ) -> Server {
        let table = self.table(node, &["program", "env", "ready", "wait-ms", "restart"]);
        let words = self.required(&table, "program").map_or(NOTHING, |it| self.words(it, names));
        let wait = self.milliseconds(&table, "wait-ms").unwrap_or(WAIT);
        Server {
            program: Program { words, env: self.environment(&table, names) },
            ready: table.get("ready").map(|path| probe(self.value(path, names, Expected::Path))),
            wait,
            restarts: self.flag(&table, "restart").unwrap_or(!has_reset),
        }
    }

    fn milliseconds(&mut self, table: &Table, key: &str) -> Option<Duration> {
        let node = table.get(key)?;
        let whole = node.get_ref().as_integer();
        let time = whole.and_then(|it| u32::from_str_radix(it.as_str(), it.radix()).ok());
        if time.is_none_or(|time| time == 0) {
            self.error(node, format!("`{key}` is a whole number of milliseconds, above 0"));
        }
        Some(Duration::from_millis(time?.into()))
    }

    fn request(
        &mut self,
        table: &Table,
        names: &Names,
        (method, shared): (&Option<Method>, &Headers),
        follows: bool,
    ) -> Request {
        self.at_most_one(table, &["json", "form", "body"]);
        let body = match (table.get("json"), table.get("form"), table.get("body")) {
            (Some(json), ..) => Some(Body::Json(self.value(json, names, Expected::Anything))),
            (_, form @ Some(_), _) => {
                Some(Body::Form(self.named_values(form, names, Expected::Texts)))
            }
            (.., text) => text.map(|text| Body::Text(self.value(text, names, Expected::Body))),
        };
        Request {
            method: match (table.get("method"), method) {
                (None, Some(usual)) => usual.clone(),
                _ => self
                    .required(table, "method")
                    .and_then(|it| self.method(it))
                    .unwrap_or_default(),
            },
            stream: self.word(
                table,
                "stream",
                [("lines", Framing::Lines), ("events", Framing::Events)],
            ),
            path: self.required_value(table, "path", names, Expected::Path),
            query: self.named_values(table.get("query"), names, Expected::Texts),
            headers: overridden(shared, self.headers(table, names)),
            body,
            follows_redirects: self.flag(table, "follow-redirects").unwrap_or(follows),
            timeout: self.milliseconds(table, "timeout-ms"),
        }
    }

    /// Servers have methods of their own, so any word in capitals will do that is no typo.
    fn method(&mut self, node: &Node) -> Option<Method> {
        let word = self.string(node)?;
        let is_plain = word.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'-');
        let is_meant = METHODS.contains(&word) || is_plain && nearest(word, METHODS).is_none();
        let method = if is_meant { word.parse().ok() } else { None };
        if method.is_none() {
            self.unknown(node, format!("`{word}` is not a method"), word, METHODS);
        }
        method
    }

    fn headers(&mut self, table: &Table, names: &Names) -> Headers {
        let mut headers = Vec::new();
        for (key, node) in self.entries(table.get("headers")) {
            match key.get_ref().parse() {
                Ok(name) if [CONNECTION, CONTENT_LENGTH, TRANSFER_ENCODING].contains(&name) => {
                    self.error(key, format!("the driver sets `{key}` itself"));
                }
                Ok(name) => headers.push((name, self.value(node, names, Expected::Texts))),
                Err(_) => self.error(key, "this cannot be the name of a header"),
            }
        }
        headers
    }

    pub fn command(&mut self, root: &Table, node: &Node) -> Mapping {
        let shared = self.table(node, &["program", "env", "allow-dashes"]);
        // No value of a test has a say in which program runs.
        let settings = Names::default().and(&SETTINGS).and(&["scratch"]);
        let names = settings.and(&OF_A_TEST);
        let words = shared.get("program").map(|words| self.words(words, &settings));
        let env = self.environment(&shared, &names);
        let allows_dashes = self.flag(&shared, "allow-dashes").unwrap_or(false);
        let read = |reader: &mut Self, table: &Table, names: &Names| {
            let given = match words.is_some() || shared.is_faulty {
                true => table.get("program"),
                false => reader.required(table, "program"),
            };
            let given = given.map(|given| reader.words(given, &settings));
            reader.at_most_one(table, &["stdin", "json"]);
            let json = table.get("json").map(|json| reader.value(json, names, Expected::Anything));
            let text = table.get("stdin").map(|text| reader.value(text, names, Expected::Text));
            let arguments = table.get("arguments");
            Call {
                program: Program {
                    words: given.or_else(|| words.clone()).unwrap_or(NOTHING),
                    env: overridden(&env, reader.environment(table, names)),
                },
                arguments: arguments.map_or(NOTHING, |all| reader.arguments(all, names)),
                stdin: json.map(Input::Json).or(text.map(Input::Text)),
                allows_dashes: reader.flag(table, "allow-dashes").unwrap_or(allows_dashes),
                timeout: reader.milliseconds(table, "timeout-ms"),
            }
        };
        let keys = &["program", "arguments", "env", "stdin", "json", "allow-dashes", "timeout-ms"];
        let observed = &["status", "text", "lines", "json", "stdout", "stderr"];
        Mapping::Command(self.plan(root, Requests { keys, names, observed, read }))
    }

    /// A string is refused, since it looks as if a shell would split it.
    fn arguments(&mut self, node: &Node, names: &Names) -> Value {
        if node.get_ref().is_str() {
            let error = Diagnostic::error(self.span(node), "expected a list, but this is a string");
            self.report(error.help(r#"no shell splits it, so write each word apart: ["a", "b"]"#));
            return NOTHING;
        }
        self.value(node, names, Expected::Texts)
    }

    fn words(&mut self, node: &Node, names: &Names) -> Value {
        let words = self.arguments(node, names);
        let (Value::List(values), Some(nodes)) = (&words, node.get_ref().as_array()) else {
            return words;
        };
        if nodes.is_empty() {
            self.error(node, "`program` is empty");
        } else if let Value::Text(first) = &values[0]
            && let Some(name) = first.constant()
            && let path = located(name, self.folder)
            && path.is_absolute()
            && !path.exists()
        {
            let error = Diagnostic::error(self.span(&nodes[0]), format!("there is no `{name}`"));
            self.report(error.help("a path starts at this file's folder; is the program built?"));
        }
        words
    }

    fn environment(&mut self, table: &Table, names: &Names) -> Entries {
        for (key, _) in self.entries(table.get("env")) {
            if key.get_ref().is_empty() || key.get_ref().contains(['=', '\0']) {
                self.error(key, "this cannot be the name of a variable");
            }
        }
        self.named_values(table.get("env"), names, Expected::Text)
    }
}

fn overridden<K: Clone + PartialEq>(
    shared: &[(K, Value)],
    overrides: Vec<(K, Value)>,
) -> Vec<(K, Value)> {
    let others = shared.iter().filter(|(name, _)| overrides.iter().all(|(other, _)| other != name));
    [others.cloned().collect(), overrides].concat()
}
