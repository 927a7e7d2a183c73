//! Gathers answers into the `tests` blocks that a `.hyp` file would have.
//!
//! Answers that ask for the same clauses form one block, in which equal prefixes are merged.

use std::convert::Infallible;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Term;
use super::answer::{Answer, Call, Clause, Event, Label, Outputs};
use super::text::Text;
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::model::Name;
use mbtgen_core::source::{FileId, PROLOG_PIECE, Sources, Span};
use mbtgen_lang::syntax::ast::{self, ExprKind, PatternKind, TestsClause};
use mbtgen_lang::syntax::parse_expression;

#[derive(Default)]
pub struct Gathered {
    events: IndexSet<Event, FxBuildHasher>,
    groups: IndexMap<Vec<Clause>, Group, FxBuildHasher>,
}

struct Group {
    sites: Vec<Term>,
    /// Each list of events, and whether its valid and its invalid tests are wanted.
    sequences: IndexMap<Vec<usize>, [bool; 2], FxBuildHasher>,
}

/// Makes trees of the OCL that was written for the answers. Each piece is a source of its own.
pub struct Builder<'a> {
    pub sources: &'a mut Sources,
    pub text: &'a Text,
    pub errors: Vec<Diagnostic>,
    /// The place in the Prolog file that each piece stands for.
    pub origins: FxHashMap<FileId, Span>,
    pub parsed: FxHashMap<String, ast::Expr>,
}

impl Gathered {
    pub fn add(&mut self, Answer { events, clauses, is_valid }: Answer) {
        let sequence = events.into_iter().map(|event| self.events.insert_full(event).0).collect();
        let (clauses, sites) = clauses.into_iter().unzip();
        let group =
            self.groups.entry(clauses).or_insert(Group { sites, sequences: IndexMap::default() });
        group.sequences.entry(sequence).or_default()[usize::from(!is_valid)] = true;
    }

    /// Without an answer there is one block, which has no sequence.
    pub fn blocks(&self, builder: &mut Builder<'_>) -> Vec<Vec<(Span, TestsClause)>> {
        let span = builder.text.tests();
        let mut blocks = Vec::new();
        let mut places = FxHashMap::default();
        let events = self.events.iter().map(|event| {
            let (name, arity) = (&event.call.name, event.call.arguments.len());
            let place =
                *places.entry((name, arity)).or_insert_with(|| builder.text.term(name, arity, &[]));
            builder.event(event, place)
        });
        let events: Vec<_> = events.collect();
        for (clauses, group) in &self.groups {
            let clauses =
                clauses.iter().zip(&group.sites).map(|(clause, site)| builder.clause(clause, site));
            let clauses: Vec<_> = clauses.collect();
            for (wanted, word) in
                [([true, false], "valid"), ([true, true], "both"), ([false, true], "invalid")]
            {
                let chosen =
                    group.sequences.iter().filter(|each| *each.1 == wanted).map(|each| &each.0[..]);
                let chosen: Vec<_> = chosen.filter(|sequence| !sequence.is_empty()).collect();
                if !chosen.is_empty() {
                    let pattern = TestsClause::Pattern(merged(&events, &chosen, span));
                    let select = TestsClause::Select(ident(word, span));
                    let head = [(span, pattern), (span, select)];
                    blocks.push(head.into_iter().chain(clauses.clone()).collect());
                }
            }
        }
        if blocks.is_empty() {
            blocks.push(vec![(span, TestsClause::Pattern(merged(&[], &[], span)))]);
        }
        blocks
    }
}

impl Builder<'_> {
    pub fn expression(&mut self, ocl: &str, span: Span) -> ast::Expr {
        let plain = |kind| ast::Expr { kind, span };
        // There may be very many of these, and parsing is slow.
        if let Ok(number) = ocl.parse::<u64>() {
            return plain(ExprKind::Integer(number.into()));
        }
        if !self.parsed.contains_key(ocl) {
            let file = self.sources.add(PROLOG_PIECE, PROLOG_PIECE, ocl);
            let parsed = parse_expression(self.sources, file);
            self.origins.insert(file, span);
            self.errors.extend(parsed.errors);
            self.parsed.insert(ocl.to_owned(), parsed.tree.unwrap_or(plain(ExprKind::Invalid)));
        }
        self.parsed[ocl].clone()
    }

    fn event(&mut self, event: &Event, span: Span) -> ast::Pattern {
        let Ok(event) = event.map(|ocl| Ok::<_, Infallible>(self.expression(ocl, span)));
        let call = |Call { name, arguments }: Call<ast::Expr>| ast::Call {
            name: ast::Ident { text: name, span },
            arguments: Some(arguments).filter(|given| !given.is_empty()),
        };
        let accepted =
            |messages| ast::Observation::Accepted { messages, result: event.result.map(Box::new) };
        let observation = match event.outputs {
            Outputs::Refused(reason) => ast::Observation::Refused(reason.map(call)),
            Outputs::Any => accepted(None),
            Outputs::Among(one) => accepted(Some(ast::Messages::Among(call(one)))),
            Outputs::Exactly(all) => {
                accepted(Some(ast::Messages::Exactly(all.into_iter().map(call).collect())))
            }
        };
        let sender = event.sender.as_ref().and_then(ast::Expr::as_name).cloned();
        let event = ast::Event { call: call(event.call), except: Vec::new(), sender, observation };
        ast::Pattern { kind: PatternKind::Event(event.into()), span }
    }

    fn clause(&mut self, (label, text): &Clause, site: &Term) -> (Span, TestsClause) {
        let span = match site.parts() {
            ("dif", _) => self.text.term("dif", 2, &[]),
            _ => self.text.site(site),
        };
        let clause = match label {
            Label::Where => TestsClause::Where(self.expression(text, span)),
            Label::Uniform => TestsClause::Uniform(vec![ident(text, span)]),
            Label::Exhaustive => TestsClause::Exhaustive(vec![ident(text, span)]),
            Label::Boundaries => TestsClause::Boundaries(vec![ident(text, span)]),
            Label::Decompose => TestsClause::Decompose(ident(text, span)),
            Label::Observe => TestsClause::Observe(ident(text, span)),
        };
        (span, clause)
    }
}

pub fn ident(text: &str, span: Span) -> ast::Ident {
    ast::Ident { text: Name::from(text), span }
}

/// The pattern of these sequences, of which none is empty and no two are equal.
fn merged(events: &[ast::Pattern], sequences: &[&[usize]], span: Span) -> ast::Pattern {
    let pattern = |kind| ast::Pattern { kind, span };
    let count = |count: u8| Box::new(ast::Expr { kind: ExprKind::Integer(count.into()), span });
    let mut by_first = IndexMap::<_, Vec<_>, FxBuildHasher>::default();
    sequences.iter().for_each(|sequence| by_first.entry(sequence[0]).or_default().push(*sequence));
    let options = by_first.into_values().map(|alike| {
        let is_shared =
            |at: &usize| alike.iter().all(|other| other.get(*at) == Some(&alike[0][*at]));
        let shared = (0..alike[0].len()).take_while(is_shared).count();
        let mut parts = Vec::from_iter(alike[0][..shared].iter().map(|id| events[*id].clone()));
        let rests =
            Vec::from_iter(alike.iter().map(|all| &all[shared..]).filter(|rest| !rest.is_empty()));
        if !rests.is_empty() {
            parts.push(match merged(events, &rests, span) {
                rest if rests.len() == alike.len() => rest,
                rest => pattern(PatternKind::Repeat {
                    body: rest.into(),
                    least: count(0),
                    most: Some(count(1)),
                }),
            });
        }
        pattern(PatternKind::Sequence(parts))
    });
    pattern(PatternKind::Either(options.collect()))
}
