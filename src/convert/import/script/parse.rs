//! The grammar of scripts.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::{Code, Expr, Origin, Statement, Variable};
use crate::import::scanner::{Scanned, Scanner};
use crate::import::{Imported, Input};
use mbtgen_core::diagnostic::grouped;

/// From the loosest. A longer operator stands before its prefixes.
const OPERATORS: [&[&str]; 6] = [
    &["||"],
    &["&&"],
    &["===", "!==", "==", "!="],
    &["<=", ">=", "<", ">"],
    &["+", "-"],
    &["*", "/", "%"],
];
const UNTRANSLATED_WORDS: &[&str] = &[
    "function",
    "for",
    "while",
    "do",
    "switch",
    "return",
    "try",
    "throw",
    "new",
    "typeof",
    "delete",
    "class",
    "this",
    "void",
    "_event",
    "_sessionid",
    "_name",
    "_ioprocessors",
];
const CHANGING_METHODS: [&str; 4] = ["push", "unshift", "pop", "shift"];
/// A chain of operators or calls makes a tree as deep as it is long.
const MOST_LINKS: usize = 2_000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Declaration {
    None,
    Var,
    /// Or `const`.
    Let,
}

struct Parser<'a> {
    scanner: Scanner<'a>,
    origin: &'a Rc<Origin>,
    /// In the statement under way.
    links: usize,
    /// For each block that is open, the names that a `let` or a `const` has declared in it.
    blocks: Vec<FxHashSet<&'a str>>,
}

pub fn expression(input: Input<'_>, text: &str, origin: &Rc<Origin>) -> Imported<Code> {
    whole(input, text, origin, |parser| parser.code())
}

pub fn statements(input: Input<'_>, text: &str, origin: &Rc<Origin>) -> Imported<Vec<Statement>> {
    whole(input, text, origin, |parser| {
        let mut all = Vec::new();
        while !parser.scanner.rest().is_empty() {
            parser.statement(&mut all)?;
        }
        Ok(all)
    })
}

pub fn variable(input: Input<'_>, text: &str, origin: &Rc<Origin>) -> Imported<Variable> {
    whole(input, text, origin, |parser| assignable(parser.postfix()?))
}

pub fn assignment(
    input: Input<'_>,
    [location, value]: [&str; 2],
    origin: &Rc<Origin>,
) -> Imported<Vec<Statement>> {
    let variable = variable(input, location, origin)?;
    let mut all = Vec::new();
    whole(input, value, origin, |parser| parser.value_of(variable, false, &mut all))?;
    Ok(all)
}

fn whole<T>(
    input: Input<'_>,
    text: &str,
    origin: &Rc<Origin>,
    rule: impl FnOnce(&mut Parser<'_>) -> Scanned<T>,
) -> Imported<T> {
    let mut parser =
        Parser { scanner: Scanner::new(text, &["//"]), origin, links: 0, blocks: Vec::new() };
    let tree = rule(&mut parser).and_then(|tree| {
        parser.scanner.eat(";");
        if parser.scanner.rest().is_empty() {
            Ok(tree)
        } else {
            Err(parser.scanner.expected("the end"))
        }
    });
    tree.map_err(|problem| origin.error(input, &problem))
}

fn assignable(target: Expr) -> Scanned<Variable> {
    match target {
        Expr::Variable(variable) => Ok(variable),
        _ => Err("only a variable or a field can be set".to_owned()),
    }
}

impl<'a> Parser<'a> {
    fn peek_word(&self) -> &'a str {
        self.scanner.peek_while(|c| c == '$' || unicode_ident::is_xid_continue(c))
    }

    fn keyword(&mut self, keyword: &str) -> bool {
        self.peek_word() == keyword && self.scanner.eat(keyword)
    }

    fn name(&mut self) -> Scanned<&'a str> {
        match self.peek_word() {
            "" => Err(self.scanner.expected("a name or a value")),
            word => Ok(self.scanner.take(word.len())),
        }
    }

    fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Scanned<T>) -> Scanned<T> {
        self.scanner.descend()?;
        let tree = rule(self)?;
        self.scanner.ascend();
        Ok(tree)
    }

    fn link(&mut self) -> Scanned<()> {
        self.links += 1;
        match self.links > MOST_LINKS {
            true => Err(format!("it chains more than {} operators", grouped(MOST_LINKS))),
            false => Ok(()),
        }
    }

    fn statement(&mut self, all: &mut Vec<Statement>) -> Scanned<()> {
        self.links = 0;
        if self.scanner.eat(";") {
            return Ok(());
        } else if self.scanner.eat("{") {
            self.blocks.push(FxHashSet::default());
            while !self.scanner.eat("}") {
                self.nested(|parser| parser.statement(all))?;
            }
            self.blocks.pop();
            return Ok(());
        } else if self.keyword("if") {
            all.push(self.nested(Self::branches)?);
            return Ok(());
        }
        let is_of_block = self.keyword("let") || self.keyword("const");
        let declaration = if is_of_block {
            Declaration::Let
        } else if self.keyword("var") {
            Declaration::Var
        } else {
            Declaration::None
        };
        loop {
            let name = self.peek_word();
            if is_of_block && let Some(block) = self.blocks.last_mut() {
                block.insert(name);
            }
            self.change(declaration, all)?;
            if !self.scanner.eat(",") {
                break;
            }
        }
        let is_last = self.scanner.rest().chars().next().is_none_or(|c| c == '}');
        if is_last || self.scanner.eat(";") || self.scanner.follows_line_break() {
            return Ok(());
        }
        Err(self.scanner.expected("`;`"))
    }

    /// All after the first `if`.
    fn branches(&mut self) -> Scanned<Statement> {
        let (mut branches, mut otherwise) = (Vec::new(), Vec::new());
        loop {
            self.scanner.expect("(")?;
            let condition = self.code()?;
            let mut body = Vec::new();
            self.scanner.expect(")")?;
            self.statement(&mut body)?;
            branches.push((condition, body));
            if !self.keyword("else") {
                break;
            } else if !self.keyword("if") {
                self.statement(&mut otherwise)?;
                break;
            }
        }
        Ok(Statement::If(branches, otherwise))
    }

    fn step(&mut self) -> Option<&'static str> {
        ["++", "--"].into_iter().find(|step| self.scanner.eat(step)).map(|step| &step[..1])
    }

    fn change(&mut self, declaration: Declaration, all: &mut Vec<Statement>) -> Scanned<()> {
        let step = self.step();
        let target = self.postfix()?;
        if let Expr::Call(name, arguments) = &target {
            let method = CHANGING_METHODS.into_iter().find(|method| method == name);
            let method =
                method.ok_or_else(|| format!("`{name}` is not translated as a statement"))?;
            let value = Code::new(Expr::Changed(method, arguments.clone()), self.origin);
            all.push(Statement::Assign(assignable(arguments[0].clone())?, value));
            return Ok(());
        }
        let variable = assignable(target.clone())?;
        let compound = ["+=", "-=", "*=", "/=", "%="];
        let value = if let Some(operator) = step.or_else(|| self.step()) {
            Expr::Binary(operator, [target, Expr::Number("1".to_owned())].into())
        } else if let Some(operator) = compound.into_iter().find(|each| self.scanner.eat(each)) {
            Expr::Binary(&operator[..1], [target, self.expression()?].into())
        } else if !self.scanner.rest().starts_with("==") && self.scanner.eat("=") {
            return self.value_of(variable, false, all);
        } else if declaration == Declaration::Var {
            all.push(Statement::Declare(variable, Code::new(Expr::Undefined, self.origin)));
            return Ok(());
        } else if declaration == Declaration::Let {
            Expr::Undefined
        } else {
            return Err(self.scanner.expected(&format!("an assignment to `{}`", variable.name)));
        };
        all.push(Statement::Assign(variable, Code::new(value, self.origin)));
        Ok(())
    }

    /// An object sets each of its fields in turn, which is right as long as they read nothing.
    fn value_of(
        &mut self,
        variable: Variable,
        is_field: bool,
        all: &mut Vec<Statement>,
    ) -> Scanned<()> {
        if !self.scanner.eat("{") {
            let value = self.code()?;
            if is_field && !value.expr.is_constant() {
                return Err(format!(
                    "the field `{}` of an object is not a constant",
                    variable.name
                ));
            }
            all.push(Statement::Assign(variable, value));
            return Ok(());
        }
        let fields = self.list("}", |parser| {
            let key = parser.string()?.map_or_else(|| parser.name().map(str::to_owned), Ok)?;
            parser.scanner.expect(":")?;
            let field = Variable { name: format!("{}.{key}", variable.name), ..variable.clone() };
            parser.nested(|parser| parser.value_of(field, true, all))
        });
        fields.map(drop)
    }

    fn list<T>(
        &mut self,
        closing: &str,
        mut item: impl FnMut(&mut Self) -> Scanned<T>,
    ) -> Scanned<Vec<T>> {
        let mut items = Vec::new();
        while !self.scanner.eat(closing) {
            items.push(item(self)?);
            if !self.scanner.eat(",") {
                self.scanner.expect(closing)?;
                break;
            }
        }
        Ok(items)
    }

    fn code(&mut self) -> Scanned<Code> {
        Ok(Code::new(self.expression()?, self.origin))
    }

    fn expression(&mut self) -> Scanned<Expr> {
        self.nested(|parser| {
            let condition = parser.binary(0)?;
            if !parser.scanner.eat("?") {
                return Ok(condition);
            }
            let then = parser.expression()?;
            parser.scanner.expect(":")?;
            Ok(Expr::Conditional([condition, then, parser.expression()?].into()))
        })
    }

    fn is_at_step(&self) -> bool {
        ["++", "--"].iter().any(|step| self.scanner.rest().starts_with(step))
    }

    fn binary(&mut self, level: usize) -> Scanned<Expr> {
        let Some(operators) = OPERATORS.get(level) else { return self.unary() };
        let mut left = self.binary(level + 1)?;
        while !self.is_at_step()
            && let Some(operator) = operators.iter().find(|each| self.scanner.eat(each))
        {
            self.link()?;
            left = Expr::Binary(operator, [left, self.binary(level + 1)?].into());
        }
        Ok(left)
    }

    fn unary(&mut self) -> Scanned<Expr> {
        if self.scanner.eat("!") {
            Ok(Expr::Not(self.nested(Self::unary)?.into()))
        } else if !self.is_at_step() && self.scanner.eat("-") {
            Ok(Expr::Negated(self.nested(Self::unary)?.into()))
        } else {
            self.postfix()
        }
    }

    fn postfix(&mut self) -> Scanned<Expr> {
        let mut source = self.atom()?;
        loop {
            if self.scanner.eat("[") {
                source = Expr::Index([source, self.expression()?].into());
                self.scanner.expect("]")?;
            } else if self.scanner.eat(".") {
                source = self.member(source)?;
            } else {
                return Ok(source);
            }
            self.link()?;
        }
    }

    fn member(&mut self, source: Expr) -> Scanned<Expr> {
        let name = self.name()?;
        if self.scanner.eat("(") {
            let arguments = self.list(")", Self::expression)?;
            return Ok(match source {
                Expr::Variable(object) if object.name == "Math" => {
                    Expr::Call(format!("Math.{name}"), arguments)
                }
                _ => {
                    Expr::Call(name.to_owned(), std::iter::once(source).chain(arguments).collect())
                }
            });
        }
        match source {
            _ if name == "length" => Ok(Expr::Call(name.to_owned(), vec![source])),
            Expr::Variable(object) if object.name == "global" => {
                Ok(Expr::Variable(Variable { owner: None, name: name.to_owned(), depth: 0 }))
            }
            Expr::Variable(object) => {
                Ok(Expr::Variable(Variable { name: format!("{}.{name}", object.name), ..object }))
            }
            _ => Err(format!("the property `{name}` is not translated")),
        }
    }

    fn atom(&mut self) -> Scanned<Expr> {
        if let Some(text) = self.string()? {
            return Ok(Expr::String(text));
        } else if self.scanner.rest().starts_with(|c: char| c.is_ascii_digit() || c == '.') {
            return self.number();
        } else if self.scanner.eat("[") {
            return self.list("]", Self::expression).map(Expr::Array);
        } else if self.scanner.eat("(") {
            let inner = self.expression()?;
            return self.scanner.expect(")").map(|()| inner);
        }
        Ok(match self.name()? {
            word @ ("true" | "false") => Expr::Boolean(word == "true"),
            "null" => Expr::Null,
            "undefined" => Expr::Undefined,
            "In" if self.scanner.eat("(") => {
                let state = self.string()?.map_or_else(|| self.name().map(str::to_owned), Ok)?;
                self.scanner.expect(")")?;
                Expr::IsIn(state)
            }
            word if UNTRANSLATED_WORDS.contains(&word) => {
                return Err(format!("`{word}` is not translated"));
            }
            name if self.scanner.eat("(") => {
                return Err(format!("the function `{name}` is not translated"));
            }
            name => {
                let block = self.blocks.iter().rposition(|names| names.contains(name));
                let owner = self.origin.owner.clone();
                let depth = block.map_or(0, |at| at + 1);
                Expr::Variable(Variable { owner, name: name.to_owned(), depth })
            }
        })
    }

    fn number(&mut self) -> Scanned<Expr> {
        let written = self.scanner.peek_while(|c| c.is_ascii_alphanumeric() || c == '.');
        let (whole, fraction) = written.split_once('.').unwrap_or((written, ""));
        let is_octal = whole.len() > 1 && whole.starts_with('0');
        if is_octal
            || written == "."
            || !whole.chars().chain(fraction.chars()).all(|c| c.is_ascii_digit())
        {
            return Err(format!("the number `{written}` is not a plain decimal"));
        }
        self.scanner.take(written.len());
        let whole = if whole.is_empty() { "0" } else { whole };
        Ok(Expr::Number(match fraction.trim_end_matches('0') {
            "" => whole.to_owned(),
            fraction => format!("{whole}.{fraction}"),
        }))
    }

    fn string(&mut self) -> Scanned<Option<String>> {
        let Some(quote @ ('\'' | '"')) = self.scanner.rest().chars().next() else {
            return Ok(None);
        };
        let mut characters = self.scanner.quoted(quote)?.chars();
        let mut text = String::new();
        while let Some(c) = characters.next() {
            let escaped = if c == '\\' { characters.next() } else { None };
            text.push(match escaped {
                None => c,
                Some('\n') => continue,
                Some('n') => '\n',
                Some('r') => '\r',
                Some('t') => '\t',
                Some(mark @ ('x' | 'u')) => {
                    let digits = String::from_iter(characters.by_ref().take(if mark == 'x' {
                        2
                    } else {
                        4
                    }));
                    let code = u32::from_str_radix(&digits, 16).ok().and_then(char::from_u32);
                    code.ok_or_else(|| format!("the escape `\\{mark}{digits}` is not translated"))?
                }
                Some(mark @ ('b' | 'f' | 'v' | '0'..='9')) => {
                    return Err(format!("the escape `\\{mark}` is not translated"));
                }
                Some(itself) => itself,
            });
        }
        Ok(Some(text))
    }
}
