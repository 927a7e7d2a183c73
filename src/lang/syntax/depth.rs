//! Refuses chains of operators that would make a tree too deep to walk, before any is built.

use mbtgen_core::diagnostic::{Diagnostic, grouped};
use mbtgen_core::lexer::Token;
use mbtgen_core::limits;
use mbtgen_core::source::Span;

/// The text between one pair of brackets.
#[derive(Default)]
struct Level {
    /// The operators and brackets of the expression under way.
    links: usize,
    /// The deepest expression in any brackets that it holds.
    inner: usize,
    /// A `let` goes on past its commas.
    has_let: bool,
    deepest: usize,
}

pub fn require_shallow(tokens: &[(Token, Span)]) -> Result<(), Box<Diagnostic>> {
    let mut outer = Vec::new();
    let mut level = Level::default();
    let mut after_operand = false;
    for (token, span) in tokens {
        let starts_anew = match token {
            Token::Fixed("," | ";") => !level.has_let,
            // Only a declaration or a clause starts with a name that follows an operand.
            Token::Name(_) => after_operand,
            _ => false,
        };
        match token {
            _ if starts_anew => level = Level { deepest: level.deepest, ..Level::default() },
            Token::Fixed("(" | "[" | "{" | "if") => outer.push(std::mem::take(&mut level)),
            Token::Fixed(")" | "]" | "}" | "endif") => {
                let closed = std::mem::replace(&mut level, outer.pop().unwrap_or_default());
                (level.links, level.inner) = (level.links + 1, level.inner.max(closed.deepest));
            }
            Token::Fixed(word) => {
                (level.links, level.has_let) =
                    (level.links + 1, level.has_let || matches!(*word, "let" | "choose"))
            }
            _ => {}
        }
        after_operand = !matches!(token, Token::Fixed(word) if !matches!(*word, ")" | "]" | "}" | "endif" | "true" | "false" | "null"));
        level.deepest = level.deepest.max(level.links + level.inner);
        if level.deepest > limits::EXPRESSION_DEPTH {
            let message = format!(
                "this chains more than {} operators, keywords and brackets",
                grouped(limits::EXPRESSION_DEPTH)
            );
            return Err(Diagnostic::error(*span, message)
                .help("name some parts with `def`, or use a collection")
                .into());
        }
    }
    Ok(())
}
