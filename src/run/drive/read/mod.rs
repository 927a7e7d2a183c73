//! Reads a driver's file, and checks it against the signatures of the spec.
//!
//! After an error, reading goes on with a stand-in, so that one run reports them all.

mod channels;
mod names;
mod rules;
mod tables;
mod values;

use std::path::Path;

use toml::de::{DeTable, DeValue};

use super::mapping::{Exchange, Mapping, Plan};
use mbtgen_core::diagnostic::{Diagnostic, listed};
use mbtgen_core::source::{FileId, Sources, Span};
use mbtgen_suite::format::{Fields, Signatures};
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
    let mut reader =
        Reader { file, folder, signatures, diagnostics, kept, recalled, uses_job: false };
    let mapping = reader.mapping(&root);
    reader.require_kept();
    let mut diagnostics = reader.diagnostics;
    diagnostics.sort_by_key(|diagnostic| diagnostic.span);
    diagnostics.dedup();
    (if diagnostics.iter().any(Diagnostic::is_error) { None } else { mapping }, diagnostics)
}

impl Reader<'_> {
    fn mapping(&mut self, root: &Node) -> Option<Mapping> {
        let root =
            self.table(root, &["http", "server", "command", "reset", "answers", "operations"]);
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
        };
        let answers = self.rules(root.get("answers"), &names.and(observed), Purpose::Shared);
        let mut reset = Vec::new();
        for node in self.list(root.get("reset")) {
            let table = self.table(node, &[keys, &["answers", "from"]].concat());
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
            let table = self.table(node, &[keys, &["answers"]].concat());
            let names = names.with_arguments(&operation.parameters);
            let mapped = exchange(self, &table, &names, Purpose::Operation(operation));
            if mapped.answers.is_empty() && (answers.is_empty() || rules::needs_result(operation)) {
                let rule =
                    if operation.result.is_some() { r#"{ result = "{text}" }"# } else { "{}" };
                self.report(
                    Diagnostic::error(self.span(key), format!("`{name}` has no `answers`"))
                        .help(format!("`answers = [{rule}]` accepts any success")),
                );
            }
            operations.insert(name.clone(), mapped);
        }
        self.warn_of_unmapped(root, &operations);
        Plan { reset, operations, answers }
    }

    fn warn_of_unmapped<T>(&mut self, root: &Table, mapped: &Fields<T>) {
        let names = self.signatures.operations.keys().filter(|name| !mapped.contains_key(*name));
        let names: Vec<_> = names.map(|name| format!("`{name}`")).collect();
        if !names.is_empty() {
            let span = self.span(root.get("operations").unwrap_or(root.node));
            let message = format!("nothing under `operations` maps {}", listed(&names, "or"));
            let warning = Diagnostic::warning(span, message);
            self.report(warning.note("a test that calls such an operation is inconclusive"));
        }
    }
}
