//! A language server for specs and hypotheses: its lifecycle, and the documents that are open.

mod analysis;
mod completion;
mod navigation;
mod project;
mod rpc;

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use indexmap::IndexMap;
use lsp_types::notification::{self as notified, Notification as _};
use lsp_types::request::{self as requested, Request as _};
use lsp_types::{Position, TextDocumentSyncKind};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use analysis::Analysis;
use rpc::{Code, Error, Message};

/// While keys come faster than this, checking waits.
const PAUSE: Duration = Duration::from_millis(30);

struct Document {
    /// As the editor spells it. Editors leave characters plain that `lsp_types::Uri` refuses.
    uri: String,
    version: Option<i64>,
    text: String,
    is_hypotheses: bool,
}

/// By their paths, without links. One that has never been saved has its URI for a name.
type Documents = IndexMap<PathBuf, Document>;

#[derive(Default)]
struct Server {
    phase: Phase,
    documents: Documents,
    is_stale: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Phase {
    #[default]
    Starting,
    Serving,
    ShutDown,
}

/// Returns whether the editor asked it to shut down before it ended.
pub fn serve() -> io::Result<bool> {
    let messages = rpc::listen()?;
    let mut server = Server::default();
    loop {
        let waiting = if server.is_stale { messages.recv_timeout(PAUSE).ok() } else { None };
        if waiting.is_none() && std::mem::take(&mut server.is_stale) {
            server.publish()?;
        }
        let Some(message) = waiting.or_else(|| messages.recv().ok()) else { break };
        match message? {
            Message::Request { id, method, params } => {
                rpc::respond(id, server.answer(&method, &params))?;
            }
            Message::Notification { method, .. } if method == notified::Exit::METHOD => break,
            Message::Notification { method, params } if server.phase == Phase::Serving => {
                server.take_note(&method, &params)?;
            }
            Message::Malformed { id, error } => rpc::respond(id, Err(error))?,
            Message::Notification { .. } | Message::Response => {}
        }
    }
    Ok(server.phase == Phase::ShutDown)
}

impl Server {
    fn answer(&mut self, method: &str, params: &Json) -> Result<Json, Error> {
        let refusal = |code, why: &str| Err(Error(code, why.to_owned()));
        match (self.phase, method) {
            (Phase::Starting, requested::Initialize::METHOD) => {
                self.phase = Phase::Serving;
                Ok(introduction())
            }
            (Phase::Starting, _) => refusal(Code::NotInitialized, "`initialize` comes first"),
            (Phase::ShutDown, _) => refusal(Code::InvalidRequest, "the server has shut down"),
            (_, requested::Initialize::METHOD) => {
                refusal(Code::InvalidRequest, "the server is initialized already")
            }
            (_, requested::Shutdown::METHOD) => {
                (self.phase, self.is_stale) = (Phase::ShutDown, false);
                Ok(Json::Null)
            }
            (_, requested::HoverRequest::METHOD) => self.at_position(params, navigation::hover),
            (_, requested::GotoDefinition::METHOD) => {
                self.at_position(params, navigation::definition)
            }
            (_, requested::Completion::METHOD) => self.at_position(params, completion::complete),
            _ => refusal(Code::MethodNotFound, &format!("mbtgen has no `{method}`")),
        }
    }

    fn at_position(
        &self,
        params: &Json,
        answer: fn(&Documents, &Path, Position) -> Json,
    ) -> Result<Json, Error> {
        let uri = params["textDocument"]["uri"].as_str();
        let (Some(uri), Ok(position)) = (uri, Position::deserialize(&params["position"])) else {
            let why = "the request needs a `textDocument` with a `uri`, and a `position`";
            return Err(Error(Code::InvalidParams, why.to_owned()));
        };
        let path = project::path_of(uri);
        let is_open = self.documents.contains_key(&path);
        Ok(if is_open { answer(&self.documents, &path, position) } else { Json::Null })
    }

    /// A notification gets no answer, so one that cannot be read is passed over.
    fn take_note(&mut self, method: &str, params: &Json) -> io::Result<()> {
        let about = &params["textDocument"];
        let version = about["version"].as_i64();
        match (method, about["uri"].as_str()) {
            (notified::DidOpenTextDocument::METHOD, Some(uri))
                if let Some(text) = about["text"].as_str() =>
            {
                let path = project::path_of(uri);
                let is_hypotheses = mbtgen_lang::files::has_extension(&path, "hyp")
                    || about["languageId"].as_str().is_some_and(|id| id.ends_with("hyp"));
                let (uri, text) = (uri.to_owned(), text.to_owned());
                self.documents.insert(path, Document { uri, version, text, is_hypotheses });
            }
            (notified::DidChangeTextDocument::METHOD, Some(uri)) => {
                let change = params["contentChanges"].as_array().and_then(|all| all.last());
                if let Some(text) = change.and_then(|change| change["text"].as_str())
                    && let Some(document) = self.documents.get_mut(&project::path_of(uri))
                {
                    (document.version, document.text) = (version, text.to_owned());
                }
            }
            (notified::DidCloseTextDocument::METHOD, Some(uri)) => {
                self.documents.shift_remove(&project::path_of(uri));
                send_diagnostics(uri, None, &[])?;
            }
            (
                notified::DidSaveTextDocument::METHOD | notified::DidChangeWatchedFiles::METHOD,
                _,
            ) => {}
            _ => return Ok(()),
        }
        self.is_stale = true;
        Ok(())
    }

    /// A change to one file may mend or break any other.
    fn publish(&self) -> io::Result<()> {
        self.documents.iter().try_for_each(|(path, document)| {
            let diagnostics = Analysis::new(&self.documents, path, &document.text).diagnostics();
            send_diagnostics(&document.uri, document.version, &diagnostics)
        })
    }
}

fn introduction() -> Json {
    let capabilities = json!({
        "textDocumentSync": { "openClose": true, "change": TextDocumentSyncKind::FULL, "save": true },
        "hoverProvider": true,
        "definitionProvider": true,
        "completionProvider": { "triggerCharacters": [".", ">", ":", "^"] },
    });
    let about = json!({ "name": "mbtgen", "version": env!("CARGO_PKG_VERSION") });
    json!({ "capabilities": capabilities, "serverInfo": about })
}

fn send_diagnostics(uri: &str, version: Option<i64>, diagnostics: &[Json]) -> io::Result<()> {
    let mut params = json!({ "uri": uri, "diagnostics": diagnostics });
    if let Some(version) = version {
        params["version"] = version.into();
    }
    rpc::notify(notified::PublishDiagnostics::METHOD, params)
}
