//! A language server for specs and hypotheses: the protocol, and the documents that are open.

mod analysis;
mod completion;
mod navigation;
mod project;

use std::path::PathBuf;
use std::time::Duration;

use indexmap::IndexMap;
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use lsp_types::notification::{self as notified, Notification as _};
use lsp_types::request::{self as requested, Request as _};
use lsp_types::{PublishDiagnosticsParams, TextDocumentPositionParams, Uri};
use serde_json::{Value as Json, json};

use analysis::Analysis;

/// While keys come faster than this, checking waits.
const PAUSE: Duration = Duration::from_millis(30);

struct Document {
    uri: Uri,
    version: i32,
    text: String,
    is_hypotheses: bool,
}

/// By their paths, without links. One that has never been saved has its URI for a path.
type Documents = IndexMap<PathBuf, Document>;

struct Server {
    connection: Connection,
    documents: Documents,
    is_stale: bool,
}

type Failure = Box<dyn std::error::Error>;

/// Returns whether the editor asked it to shut down before it ended.
pub fn serve() -> Result<bool, Failure> {
    let (connection, threads) = Connection::stdio();
    let (id, _) = connection.initialize_start()?;
    let capabilities = json!({
        "textDocumentSync": { "openClose": true, "change": lsp_types::TextDocumentSyncKind::FULL, "save": true },
        "hoverProvider": true,
        "definitionProvider": true,
        "completionProvider": { "triggerCharacters": [".", ">", ":", "^"] },
    });
    let about = json!({ "name": "mbtgen", "version": env!("CARGO_PKG_VERSION") });
    connection
        .initialize_finish(id, json!({ "capabilities": capabilities, "serverInfo": about }))?;
    let is_orderly = Server { connection, documents: Documents::new(), is_stale: false }.run()?;
    threads.join()?;
    Ok(is_orderly)
}

impl Server {
    fn run(mut self) -> Result<bool, Failure> {
        loop {
            let waiting =
                self.is_stale.then(|| self.connection.receiver.recv_timeout(PAUSE).ok()).flatten();
            if waiting.is_none() && std::mem::take(&mut self.is_stale) {
                self.publish()?;
            }
            match waiting.or_else(|| self.connection.receiver.recv().ok()) {
                Some(Message::Request(request)) if self.connection.handle_shutdown(&request)? => {
                    return Ok(true);
                }
                Some(Message::Request(request)) => {
                    self.connection.sender.send(self.respond(request).into())?
                }
                Some(Message::Notification(own)) if own.method == notified::Exit::METHOD => {
                    return Ok(false);
                }
                Some(Message::Notification(own)) => self.take_note(own)?,
                Some(Message::Response(_)) => {}
                None => return Ok(false),
            }
        }
    }

    /// A notification gets no answer, so one that cannot be read is passed over.
    fn take_note(&mut self, Notification { method, params }: Notification) -> Result<(), Failure> {
        match &*method {
            notified::DidOpenTextDocument::METHOD
                if let Some(opened) = read::<notified::DidOpenTextDocument>(&params) =>
            {
                let lsp_types::TextDocumentItem { uri, language_id, version, text } =
                    opened.text_document;
                let path = project::path_of(&uri);
                let is_hypotheses =
                    crate::files::has_extension(&path, "hyp") || language_id.ends_with("hyp");
                self.documents.insert(path, Document { uri, version, text, is_hypotheses });
            }
            notified::DidChangeTextDocument::METHOD
                if let Some(mut changed) = read::<notified::DidChangeTextDocument>(&params) =>
            {
                let document =
                    self.documents.get_mut(&project::path_of(&changed.text_document.uri));
                if let Some((document, change)) = document.zip(changed.content_changes.pop()) {
                    (document.version, document.text) =
                        (changed.text_document.version, change.text);
                }
            }
            notified::DidCloseTextDocument::METHOD
                if let Some(closed) = read::<notified::DidCloseTextDocument>(&params) =>
            {
                self.documents.shift_remove(&project::path_of(&closed.text_document.uri));
                self.send(PublishDiagnosticsParams::new(
                    closed.text_document.uri,
                    Vec::new(),
                    None,
                ))?;
            }
            notified::DidSaveTextDocument::METHOD | notified::DidChangeWatchedFiles::METHOD => {}
            _ => return Ok(()),
        }
        self.is_stale = true;
        Ok(())
    }

    /// A change to one file may mend or break any other.
    fn publish(&self) -> Result<(), Failure> {
        self.documents.iter().try_for_each(|(path, document)| {
            let diagnostics = Analysis::new(&self.documents, path, &document.text).diagnostics();
            self.send(PublishDiagnosticsParams::new(
                document.uri.clone(),
                diagnostics,
                Some(document.version),
            ))
        })
    }

    fn send(&self, diagnostics: PublishDiagnosticsParams) -> Result<(), Failure> {
        let notification =
            Notification::new(notified::PublishDiagnostics::METHOD.to_owned(), diagnostics);
        Ok(self.connection.sender.send(notification.into())?)
    }

    fn respond(&self, Request { id, method, params }: Request) -> Response {
        let answer: fn(&Documents, &std::path::Path, lsp_types::Position) -> Json = match &*method {
            requested::HoverRequest::METHOD => navigation::hover,
            requested::GotoDefinition::METHOD => navigation::definition,
            requested::Completion::METHOD => completion::complete,
            _ => {
                return Response::new_err(
                    id,
                    ErrorCode::MethodNotFound as i32,
                    format!("mbtgen has no `{method}`"),
                );
            }
        };
        match serde_json::from_value::<TextDocumentPositionParams>(params) {
            Ok(asked) => {
                let path = project::path_of(&asked.text_document.uri);
                Response::new_ok(
                    id,
                    self.documents
                        .contains_key(&path)
                        .then(|| answer(&self.documents, &path, asked.position)),
                )
            }
            Err(error) => Response::new_err(id, ErrorCode::InvalidParams as i32, error.to_string()),
        }
    }
}

fn read<N: notified::Notification>(params: &Json) -> Option<N::Params> {
    serde::Deserialize::deserialize(params).ok()
}
