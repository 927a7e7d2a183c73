//! Reads a driver's file, and checks it against the signatures of the spec.
//!
//! After an error, reading goes on with a stand-in, so that one run reports them all.

mod channels;
mod mappings;
mod names;
mod rules;
mod tables;
mod values;

use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use toml::de::{DeTable, DeValue};

use super::mapping::{Exchange, Mapped, Mapping, Plan, Stop};
use super::value::Value;
use mbtgen_core::diagnostic::{Diagnostic, listed};
use mbtgen_core::source::{FileId, Sources, Span};
use mbtgen_suite::format::{Fields, Operation, Signatures, Unsent};
use names::Names;
use rules::Purpose;
use tables::{Node, Table};

struct Reader<'a> {
    file: FileId,
    folder: &'a Path,
    signatures: &'a Signatures,
    diagnostics: Vec<Diagnostic>,
    /// The names that some rule keeps, and the uses of `kept`, which may come first.
    kept: Vec<String>,
    recalled: Vec<(Span, String)>,
    uses_job: bool,
    mappings: IndexMap<String, Arc<Value>>,
}

/// How the requests of one channel are read.
struct Requests<'k, F> {
    keys: &'k [&'k str],
    /// What a request may name, and what its answer adds to that.
    names: Names<'k>,
    observed: &'k [&'static str],
    read: F,
}

/// There is a mapping unless there is an error. `folder` holds the file.
pub fn read(
    sources: &Sources,
    file: FileId,
    folder: &Path,
    signatures: &Signatures,
) -> (Option<Mapping>, Vec<Diagnostic>) {
    let text = &sources.file(file).text;
    let root = match DeTable::parse(text) {
        Ok(root) => Node::new(0..0, DeValue::Table(root.into_inner())),
        Err(error) => {
            let bytes = error.span().unwrap_or(0..0);
            let bytes = text.floor_char_boundary(bytes.start)..text.ceil_char_boundary(bytes.end);
            let message = format!("this is not TOML: {}", error.message());
            return (None, vec![Diagnostic::error(Span::new(file, bytes), message)]);
        }
    };
    let (diagnostics, kept, recalled) = Default::default();
    let mut reader = Reader {
        file,
        folder,
        signatures,
        diagnostics,
        kept,
        recalled,
        uses_job: false,
        mappings: IndexMap::new(),
    };
    let mapping = reader.mapping(&root);
    reader.require_kept();
    let mut diagnostics = reader.diagnostics;
    diagnostics.sort_by_key(|diagnostic| diagnostic.span);
    diagnostics.dedup();
    (if diagnostics.iter().any(Diagnostic::is_error) { None } else { mapping }, diagnostics)
}

impl Reader<'_> {
    fn mapping(&mut self, root: &Node) -> Option<Mapping> {
        let root = self.table(
            root,
            &["http", "server", "command", "mappings", "reset", "answers", "operations"],
        );
        self.mappings(root.get("mappings"));
        self.at_most_one(&root, &["http", "command"]);
        self.at_most_one(&root, &["command", "server"]);
        match (root.get("http"), root.get("command")) {
            (Some(http), _) => Some(self.http(&root, http)),
            (_, Some(command)) => Some(self.command(&root, command)),
            _ => {
                self.error(root.node, "a driver's file has an `[http]` or a `[command]` table");
                None
            }
        }
    }

    fn plan<R>(
        &mut self,
        root: &Table,
        requests: Requests<impl Fn(&mut Self, &Table, &Names) -> R>,
    ) -> Plan<R> {
        let Requests { keys, names, observed, read } = requests;
        let signatures = self.signatures;
        let exchange = |reader: &mut Self, table: &Table, names: &Names, purpose| Exchange {
            request: read(reader, table, names),
            answers: reader.rules(table.get("answers"), &names.and(observed), purpose),
            each: Vec::new(),
        };
        let answers = self.rules(root.get("answers"), &names.and(observed), Purpose::Shared);
        let mut reset = Vec::new();
        for node in self.list(root.get("reset")) {
            let keys =
                keys.iter().copied().filter(|key| *key != "stream").chain(["answers", "from"]);
            let table = self.table(node, &Vec::from_iter(keys));
            let sender = table.get("from").and_then(|from| self.actor(from));
            reset.push((sender, exchange(self, &table, &names, Purpose::Reset)));
        }
        let mut operations = Fields::new();
        for (key, node) in self.entries(root.get("operations")) {
            let known = signatures.operations.get_key_value(&**key.get_ref());
            let Some((name, operation)) = known else {
                let message = format!("the spec has no operation `{key}`");
                self.unknown(key, message, key.get_ref(), signatures.operations.keys());
                continue;
            };
            if matches!(operation.unsent, Some(Unsent::Internal | Unsent::Start)) {
                self.error(key, format!("`{name}` is internal, so no driver is sent it"));
            }
            let names = names.with_arguments(&operation.parameters);
            let has_streams = keys.contains(&"stream");
            let alone = ["restart", "close"]
                .into_iter()
                .find(|key| has_streams && node.get_ref().get(*key).is_some());
            if let Some(alone) = alone {
                let table = self.table(node, &[alone]);
                operations.extend(
                    self.without_a_request(root, &table, operation)
                        .map(|mapped| (name.clone(), mapped)),
                );
                continue;
            }
            let table = self.table(
                node,
                &[
                    keys,
                    &["answers"],
                    if has_streams { &["each", "restart", "close"] } else { &[] },
                ]
                .concat(),
            );
            let mut mapped = exchange(self, &table, &names, Purpose::Operation(operation));
            mapped.each = self.rules_of_a_stream(&table, &names);
            if mapped.answers.is_empty() && (answers.is_empty() || rules::needs_result(operation)) {
                let rule =
                    if operation.result.is_some() { r#"{ result = "{text}" }"# } else { "{}" };
                self.report(
                    Diagnostic::error(self.span(key), format!("`{name}` has no `answers`"))
                        .help(format!("`answers = [{rule}]` accepts any success")),
                );
            }
            operations.insert(name.clone(), Mapped::Exchange(mapped));
        }
        self.warn_of_unmapped(root, &operations);
        Plan { reset, operations, answers }
    }

    fn without_a_request<R>(
        &mut self,
        root: &Table,
        table: &Table,
        operation: &Operation,
    ) -> Option<Mapped<R>> {
        if rules::needs_result(operation) {
            self.error(
                table.node,
                "this operation has a result, and neither `restart` nor `close` gives one",
            );
        }
        if let Some(node) = table.get("close") {
            let name = self.string(node)?;
            let opener = root.get("operations").and_then(|all| all.get_ref().get(name));
            if opener.and_then(|opener| opener.get_ref().get("stream")).is_none() {
                self.error(node, format!("there is no `[operations.{name}]` with a `stream`"));
            }
            return Some(Mapped::Close(name.into()));
        }
        if root.get("server").is_none() {
            self.error(table.node, "the driver can restart only the program of a `[server]`");
        }
        self.word(table, "restart", [("kill", Stop::Kill), ("stop", Stop::Ask)])
            .map(Mapped::Restart)
    }

    fn rules_of_a_stream(&mut self, table: &Table, names: &Names) -> Vec<super::rules::Rule> {
        let Some(stream) = table.get("stream") else {
            table.get("each").into_iter().for_each(|each| {
                self.error(each, "`each` is for the parts of a `stream`, and this has none")
            });
            return Vec::new();
        };
        if !self.signatures.has_unsent() && !self.signatures.operations.contains_key("elapse") {
            let error = Diagnostic::error(
                self.span(stream),
                "a stream brings its messages later, and the spec sends none without a call",
            );
            self.report(error.help("send them in an `internal` action"));
        }
        let each = self.required(table, "each");
        self.rules(each, &names.and(&["text", "lines", "json", "event"]), Purpose::Stream)
    }

    fn warn_of_unmapped<T>(&mut self, root: &Table, mapped: &Fields<T>) {
        let is_sent = |name: &str| self.signatures.unsent(name).is_none();
        let names = self
            .signatures
            .operations
            .keys()
            .filter(|name| is_sent(name) && !mapped.contains_key(*name));
        let names: Vec<_> = names.map(|name| format!("`{name}`")).collect();
        if !names.is_empty() {
            let span = self.span(root.get("operations").unwrap_or(root.node));
            let message = format!("nothing under `operations` maps {}", listed(&names, "or"));
            let warning = Diagnostic::warning(span, message);
            let mut warning = warning.note("a test that calls such an operation is inconclusive");
            if names.iter().any(|name| name == "`elapse`") {
                warning = warning.help("if the system runs on the real clock, give `--hyp` a file with `oracle { clock: real }`");
            }
            self.report(warning);
        }
    }
}
