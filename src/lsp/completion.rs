//! Completion: writes an unknown name at the cursor, and offers what its error would suggest.

use std::path::Path;

use indexmap::IndexSet;
use lsp_types::{CompletionItem, CompletionItemKind as Kind, Position};
use rustc_hash::FxHashMap;
use serde_json::{Value as Json, json};

use super::Documents;
use super::analysis::{Analysis, offset};
use mbtgen_core::diagnostic::CURSOR;
use mbtgen_core::lexer::{self, RESERVED, Token};
use mbtgen_core::model::spelled;
use mbtgen_core::source::{FileId, with_plain_line_ends};
use mbtgen_lang::{Symbol, SymbolKind};

/// What is being typed may be read only once it is closed.
const ENDINGS: [&str; 6] = ["", ")", " then true endif", " endif", "))", ") then true endif"];
const EXPRESSION_STARTS: [&str; 9] =
    ["if", "let", "not", "Set", "OrderedSet", "Bag", "Sequence", "Map", "Tuple"];

pub fn complete(documents: &Documents, path: &Path, position: Position) -> Json {
    let text = with_plain_line_ends(&documents[path].text);
    let (before, after) = text.split_at(offset(&text, position));
    let is_in_word = unicode_ident::is_xid_continue;
    let typed = before.len();
    let after = after.trim_start_matches(is_in_word);
    let before = before.trim_end_matches(is_in_word);
    let written = |ending| format!("{before}{CURSOR}{ending}{after}");
    let tokens = lexer::tokens(FileId::default(), &written(""));
    let is_in_code =
        tokens.iter().any(|(token, _)| matches!(token, Token::Name(name) if &**name == CURSOR));
    // `>` and `:` make an editor ask, but only for the sake of `->` and `::`.
    let is_stray = typed == before.len()
        && before.ends_with(['>', ':'])
        && !before.ends_with("->")
        && !before.ends_with("::");
    if !is_in_code
        || is_stray
        || text[before.len()..typed].starts_with(|c: char| c.is_ascii_digit())
    {
        return json!([]);
    }
    let offered = |analysis: &Analysis<'_>| {
        IndexSet::<_>::from_iter(analysis.found.iter().flat_map(|found| found.completions.clone()))
    };
    let mut attempts =
        ENDINGS.iter().map(|ending| Analysis::new(documents, path, &written(ending)));
    let found = attempts.find(|attempt| !offered(attempt).is_empty());
    let analysis = found.unwrap_or_else(|| Analysis::new(documents, path, &written("")));
    let mut words = offered(&analysis);
    let symbols = analysis.session.symbols();
    if words.is_empty() {
        words.extend(symbols.iter().map(|symbol| symbol.name.to_string()));
        words.extend(
            tokens.iter().filter_map(|(token, _)| token.name()).map(|name| name.to_string()),
        );
    } else if words.contains("null") {
        // An expression starts here, and so may a literal or `allInstances` of a type.
        let types = symbols.iter().filter(|symbol| symbol.kind == SymbolKind::Type);
        words.extend(types.map(|symbol| symbol.name.to_string()));
        words.extend(EXPRESSION_STARTS.map(str::to_owned));
    }
    let mut by_name = FxHashMap::<&str, Vec<&Symbol>>::default();
    symbols.iter().for_each(|symbol| by_name.entry(&symbol.name).or_default().push(symbol));
    let items = words.iter().filter(|word| *word != CURSOR).filter_map(|word| {
        item(word, by_name.get(&**word).map_or(&[], |namesakes| &namesakes[..]))
    });
    json!(Vec::from_iter(items))
}

/// Punctuation gets none. A word that several symbols have gets the signatures of all.
fn item(word: &str, symbols: &[&Symbol]) -> Option<CompletionItem> {
    let kind = symbols.first().map(|symbol| match symbol.kind {
        SymbolKind::Variable => Kind::VARIABLE,
        SymbolKind::Attribute => Kind::FIELD,
        SymbolKind::Value => Kind::CONSTANT,
        SymbolKind::Function => Kind::FUNCTION,
        SymbolKind::Operation => Kind::METHOD,
        SymbolKind::Message => Kind::EVENT,
        SymbolKind::Type => Kind::CLASS,
        SymbolKind::Literal | SymbolKind::State => Kind::ENUM_MEMBER,
    });
    let is_reserved = kind.is_none() && RESERVED.contains(&word);
    if kind.is_none() && !is_reserved && !lexer::is_identifier(word) {
        return None;
    }
    Some(CompletionItem {
        label: if is_reserved { word.to_owned() } else { spelled(word) },
        kind: kind.or(is_reserved.then_some(Kind::KEYWORD)),
        detail: kind
            .map(|_| Vec::from_iter(symbols.iter().map(|symbol| &*symbol.signature)).join("; ")),
        ..CompletionItem::default()
    })
}
