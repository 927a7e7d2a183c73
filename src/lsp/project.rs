//! Finds the spec that a file belongs to, since an editor names none.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use percent_encoding::{AsciiSet, utf8_percent_encode};
use regex::Regex;
use rustc_hash::FxHashSet;

use super::Documents;
use mbtgen_core::lexer::{self, Token};
use mbtgen_core::source::FileId;
use mbtgen_lang::files::{self, Open, real};

/// So many specs around a file are read.
const MOST_NEIGHBOURS: usize = 100;

pub fn path_of(uri: &str) -> PathBuf {
    let url = url::Url::parse(uri).ok().filter(|url| url.scheme() == "file");
    real(&url.and_then(|url| url.to_file_path().ok()).unwrap_or_else(|| uri.into()))
}

/// That of an open document is spelt as the editor has it.
pub fn uri_of(documents: &Documents, path: &Path) -> Option<String> {
    // `url` leaves these plain, though RFC 3986 does not allow them in a path.
    const ESCAPED: &AsciiSet = &AsciiSet::EMPTY.add(b'[').add(b']').add(b'^').add(b'|');
    let path = real(path);
    if let Some(document) = documents.get(&path) {
        return Some(document.uri.clone());
    }
    let url = url::Url::from_file_path(&path).ok().filter(|_| path.exists())?;
    Some(utf8_percent_encode(url.as_str(), ESCAPED).to_string())
}

/// The specs in the file's folder, in `specs` beside that, and in the two folders above it.
pub fn neighbours(path: &Path) -> Vec<PathBuf> {
    let mut folders = Vec::from_iter(path.ancestors().skip(1).take(3).map(Path::to_owned));
    if let Some(parent) = path.parent() {
        folders.insert(1, parent.with_file_name("specs"));
    }
    let in_folder = |folder: &PathBuf| {
        let paths = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let mut specs = Vec::from_iter(
            paths.filter(|spec| files::has_extension(spec, "spec") && spec.is_file()),
        );
        specs.sort();
        specs
    };
    let specs = folders.iter().flat_map(in_folder).map(|spec| real(&spec));
    specs.filter(|spec| spec != path).take(MOST_NEIGHBOURS).collect()
}

/// The one that a comment names, or the one named like the hypotheses, or the one that has most of their events.
pub fn spec_of_hypotheses(path: &Path, text: &str, open: Open) -> Option<PathBuf> {
    static NAMED: LazyLock<Result<Regex, regex::Error>> =
        LazyLock::new(|| Regex::new(r"(?mR)^\W*--\s*spec:\s*(.*\S)"));
    if let Some(named) = NAMED.as_ref().ok().and_then(|regex| regex.captures(text)) {
        return Some(path.with_file_name(&named[1]));
    }
    let mut specs = neighbours(path);
    if let Some(namesake) = specs.iter().position(|spec| spec.file_stem() == path.file_stem()) {
        return Some(specs.swap_remove(namesake));
    }
    let tokens = |text: &str| {
        Vec::from_iter(lexer::tokens(FileId::default(), text).into_iter().map(|(token, _)| token))
    };
    let used = FxHashSet::from_iter(tokens(text).iter().filter_map(Token::name).cloned());
    let fit = |spec: &PathBuf| {
        let tokens = tokens(&open(spec).unwrap_or_default());
        let is_event = |pair: &&[Token]| {
            pair[0].name().is_some_and(|word| ["operation", "query", "message"].contains(&&**word))
                && pair[1].name().is_some_and(|name| used.contains(name))
        };
        tokens.windows(2).filter(is_event).count()
    };
    // Of equals, the nearest is taken.
    specs.into_iter().rev().max_by_key(fit)
}
