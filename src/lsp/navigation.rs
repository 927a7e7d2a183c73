//! Hover and go to definition: what the name at a position stands for.

use std::path::Path;

use lsp_types::{Position, Range};
use serde_json::{Value as Json, json};

use super::analysis::{Analysis, offset};
use super::{Documents, project};
use mbtgen_core::lexer::{self, Token};
use mbtgen_core::model::{Name, spelled};
use mbtgen_core::source::Span;
use mbtgen_lang::{Symbol, SymbolKind};

/// A document's tokens, and the one that was asked about.
struct Cursor<'a> {
    analysis: Analysis<'a>,
    tokens: Vec<(Token, Span)>,
    place: usize,
}

pub fn hover(documents: &Documents, path: &Path, position: Position) -> Json {
    let found =
        Cursor::new(documents, path, position).and_then(|cursor| Some((cursor.symbol()?, cursor)));
    found.map_or(Json::Null, |(symbol, cursor)| {
        // Plain text, since in Markdown a description could hold links and pictures.
        let text = [Some(&*symbol.signature), symbol.description.as_deref()].into_iter().flatten();
        let contents = json!({ "kind": "plaintext", "value": Vec::from_iter(text).join("\n\n") });
        json!({ "contents": contents, "range": cursor.analysis.range(cursor.span()) })
    })
}

pub fn definition(documents: &Documents, path: &Path, position: Position) -> Json {
    json!(Cursor::new(documents, path, position).and_then(|cursor| {
        match &cursor.tokens[cursor.place].0 {
            Token::String(imported) if cursor.follows(1, &["import"]) => {
                let uri = project::uri_of(documents, &path.with_file_name(&**imported))?;
                Some(json!({ "uri": uri, "range": Range::default() }))
            }
            _ => cursor.analysis.location(cursor.exact(&cursor.symbol()?)?),
        }
    }))
}

impl<'a> Cursor<'a> {
    fn new(documents: &'a Documents, path: &Path, position: Position) -> Option<Self> {
        let analysis = Analysis::new(documents, path, &documents[path].text);
        let text = &analysis.session.sources.file(analysis.file).text;
        let tokens = lexer::tokens(analysis.file, text);
        let at = offset(text, position) as u32;
        let place = tokens.iter().rposition(|(token, span)| {
            (span.start..=span.end).contains(&at) && !matches!(token, Token::Fixed(_))
        })?;
        Some(Self { analysis, tokens, place })
    }

    fn span(&self) -> Span {
        self.tokens[self.place].1
    }

    /// Whether the token so far before this one is among the words.
    fn follows(&self, distance: usize, words: &[&str]) -> bool {
        self.place.checked_sub(distance).is_some_and(|place| self.is_among(place, words))
    }

    fn is_among(&self, place: usize, words: &[&str]) -> bool {
        self.tokens.get(place).is_some_and(|(token, _)| match token {
            Token::Fixed(text) => words.contains(text),
            Token::Name(text) => words.contains(&&**text),
            _ => false,
        })
    }

    fn symbol(&self) -> Option<Symbol> {
        let (name, span) = (self.tokens[self.place].0.name()?, self.span());
        let uses = self.analysis.session.uses.as_ref()?;
        let mut declared = self.analysis.session.symbols();
        declared.retain(|symbol| symbol.name == *name);
        if let Some(used) = uses.get(&span) {
            return Some(self.with_declaration(used, self.place));
        }
        if let Some(itself) = declared.iter().find(|symbol| symbol.declared == Some(span)) {
            return Some(itself.clone());
        }
        // The declaration of a variable is known by its uses.
        let namesakes =
            self.tokens.iter().enumerate().filter(|(_, (token, _))| token.name() == Some(name));
        let mut variables = namesakes
            .filter_map(|(place, (_, at))| Some(self.with_declaration(uses.get(at)?, place)));
        let variable = variables.find(|symbol| symbol.declared == Some(span));
        variable
            .or_else(|| self.of_hypotheses(name))
            .or_else(|| declared.into_iter().min_by_key(|symbol| self.misfit(symbol)))
    }

    /// Where the checker does not know, a variable is declared at the nearest namesake that is no use.
    fn with_declaration(&self, symbol: &Symbol, place: usize) -> Symbol {
        let is_use =
            |span| self.analysis.session.uses.as_ref().is_some_and(|uses| uses.contains_key(span));
        let mut around = self.tokens[..place].iter().rev().chain(&self.tokens[place..]);
        let declared = symbol.declared.or_else(|| {
            (symbol.kind == SymbolKind::Variable).then_some(())?;
            around
                .find(|(token, span)| token.name() == Some(&symbol.name) && !is_use(span))
                .map(|(_, span)| *span)
        });
        Symbol { declared, ..symbol.clone() }
    }

    /// A named pattern, or a variable, which is declared where its block or pattern first has it.
    fn of_hypotheses(&self, name: &Name) -> Option<Symbol> {
        let blocks = Some(&self.analysis.blocks).filter(|all| !all.is_empty())?;
        let is_head = |place: &usize| {
            self.is_among(*place, &["pattern", "tests"])
                && self.tokens.get(place + 1).is_some_and(|next| next.0.name().is_some())
        };
        let heads = Vec::from_iter((0..self.tokens.len()).filter(is_head));
        if let Some(head) = heads.iter().find(|head| {
            self.is_among(**head, &["pattern"]) && self.tokens[**head + 1].0.name() == Some(name)
        }) {
            let end =
                heads.iter().find(|next| *next > head).map_or(self.tokens.len(), |next| *next);
            let text =
                self.analysis.session.sources.text(self.tokens[*head].1.to(self.tokens[end - 1].1));
            let declared = Some(self.tokens[head + 1].1);
            return Some(Symbol::new(name, SymbolKind::Function, declared, lexer::one_line(text)));
        }
        if self.is_among(self.place + 1, &["("]) || self.follows(1, &["with", "::"]) {
            return None;
        }
        let head = *heads.iter().rfind(|head| **head < self.place)?;
        let own_block = blocks.iter().filter(|block| block.span == self.tokens[head + 1].1);
        let others = if self.is_among(head, &["pattern"]) { &blocks[..] } else { &[] };
        let variable = own_block
            .chain(others)
            .flat_map(|block| &block.variables)
            .find(|variable| variable.name == *name)?;
        let declared = self.tokens[head + 2..]
            .iter()
            .find(|(token, _)| token.name() == Some(name))
            .map(|(_, span)| *span);
        let ty = self.analysis.session.model.show_domain(&variable.domain);
        let signature = format!("{} : {ty}", spelled(name));
        Some(Symbol::new(name, SymbolKind::Variable, declared, signature))
    }

    /// Names of several kinds may be alike. What stands before one tells which is meant, and else the nearest is.
    fn misfit(&self, symbol: &Symbol) -> (bool, u32) {
        let fits = match symbol.kind {
            SymbolKind::Message => self.follows(1, &["^", "with", "["]),
            SymbolKind::Literal => {
                let owner = self.place.checked_sub(2).and_then(|place| self.tokens[place].0.name());
                self.follows(1, &["::"]) && owner == symbol.owner.as_ref()
            }
            SymbolKind::State => self.follows(1, &["->"]) || self.follows(2, &["isIn", "initial"]),
            SymbolKind::Operation => {
                self.follows(1, &["on"])
                    || !self.analysis.blocks.is_empty() && !self.follows(1, &["with", "["])
            }
            SymbolKind::Type => {
                self.follows(1, &[":", "from", "for", "new", "extends"])
                    || self.is_among(self.place + 1, &["::"])
            }
            _ => false,
        };
        let declared = symbol.declared.filter(|declared| declared.file == self.span().file);
        (!fits, declared.map_or(u32::MAX, |declared| declared.start.abs_diff(self.span().start)))
    }

    /// The checker keeps only where a literal's enum is, and the literal follows that.
    fn exact(&self, symbol: &Symbol) -> Option<Span> {
        let declared = symbol.declared?;
        if symbol.kind != SymbolKind::Literal {
            return Some(declared);
        }
        let tokens =
            lexer::tokens(declared.file, &self.analysis.session.sources.file(declared.file).text);
        tokens
            .iter()
            .find(|(token, span)| span.start > declared.start && token.name() == Some(&symbol.name))
            .map(|(_, span)| *span)
    }
}
