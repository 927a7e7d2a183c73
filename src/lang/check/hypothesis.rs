//! Checks a hypothesis file.

use std::mem::discriminant;
use std::rc::Rc;
use std::sync::Arc;

use super::pattern::Expansion;
use super::types::Type;
use super::{Checker, Table, enter};
use crate::syntax::ast::{self, BinaryOperator, Hypothesis, TestsClause};
use mbtgen_core::diagnostic::{Diagnostic, grouped, listed};
use mbtgen_core::limits;
use mbtgen_core::model::hypothesis::{
    Argument, Block, Boundaries, GoalKind, Interval, Letter, Observe, Oracle, Pattern, Regularity,
    VariableId,
};
use mbtgen_core::model::{Decomposition, OperationId};
use mbtgen_core::source::{FileId, Span};

impl Checker<'_> {
    pub fn hypotheses(&mut self, file: FileId, hypotheses: &[Hypothesis]) -> Vec<Block> {
        let (mut named, mut written) = (Table::default(), Vec::new());
        let mut oracle: Option<(Span, Arc<Oracle>)> = None;
        for hypothesis in hypotheses {
            match hypothesis {
                Hypothesis::Pattern(pattern) => self.declare_pattern(pattern, &mut named),
                Hypothesis::Tests { name, clauses } => written.push((name, clauses)),
                Hypothesis::Oracle { span, clauses } => {
                    let own = (*span, self.oracle(clauses).into());
                    if let Some((first, _)) = oracle.replace(own) {
                        let error = Diagnostic::error(*span, "a file has one `oracle` block");
                        self.report(error.related(first, "first here").help("join the two"));
                    }
                }
            }
        }
        self.require_distinct(written.iter().map(|block| block.0));
        if written.is_empty() && oracle.is_none() && !self.has_errors() {
            let error = Diagnostic::error(Span::new(file, 0..0), "this file has no `tests` block");
            self.report(
                error.help("add one: `tests short { pattern: any*  regularity: length <= 3 }`"),
            );
        }
        let mut blocks: Vec<_> =
            written.into_iter().map(|(name, clauses)| self.block(name, clauses, &named)).collect();
        if let Some((span, oracle)) = oracle {
            blocks.extend(blocks.is_empty().then(|| Block::default_for(self.model, span)));
            blocks.iter_mut().for_each(|block| block.oracle = oracle.clone());
        }
        for (pattern, _) in named.values() {
            if !self.declared.used_patterns.contains(&pattern.name.text) && !self.has_errors() {
                let warning = Diagnostic::warning(
                    pattern.name.span,
                    format!(
                        "no block uses the pattern `{}`, so it is not checked",
                        pattern.name.text
                    ),
                );
                self.report(warning.help("use it in a `tests` block, or remove it"));
            }
        }
        blocks
    }

    pub fn prolog_hypotheses(
        &mut self,
        name: &ast::Ident,
        written: &[Vec<(Span, TestsClause)>],
        oracle: &[(Span, ast::OracleClause)],
    ) -> Vec<Block> {
        let (oracle, named) = (Arc::new(self.oracle(oracle)), Table::default());
        let blocks = written.iter().map(|clauses| self.block(name, clauses, &named));
        blocks
            .map(|block| Block {
                oracle: oracle.clone(),
                phrases: &mbtgen_core::model::hypothesis::Phrases::OF_PROLOG,
                ..block
            })
            .collect()
    }

    fn declare_pattern(
        &mut self,
        pattern: &ast::NamedPattern,
        named: &mut Table<Rc<ast::NamedPattern>>,
    ) {
        let name = &pattern.name;
        self.require_distinct(&pattern.parameters);
        if self.declared.operations.contains_key(&name.text) || &*name.text == "any" {
            let error =
                Diagnostic::error(name.span, format!("`{}` already names an event", name.text));
            self.report(error.help("give the pattern another name"));
        } else if let Err(error) = enter(named, name, pattern.clone().into()) {
            self.report(*error);
        }
    }

    fn block(
        &mut self,
        name: &ast::Ident,
        clauses: &[(Span, TestsClause)],
        named: &Table<Rc<ast::NamedPattern>>,
    ) -> Block {
        let failures = self.diagnostics.failures;
        self.require_single_clauses(clauses);
        let written = clauses.iter().find_map(|(_, clause)| {
            if let TestsClause::Pattern(pattern) = clause { Some(pattern.clone()) } else { None }
        });
        let written = written.unwrap_or_else(|| any_sequence(name.span));
        let covers = clauses.iter().any(|clause| matches!(clause.1, TestsClause::Cover(_)));
        let (pattern, expansion) = self.expand(&written, named, covers);
        let mut block = Block::new(name.text.clone(), name.span, pattern);
        // After an error in the pattern, its variables may be missing.
        let is_readable = self.diagnostics.failures == failures
            && !clauses.iter().any(|clause| matches!(clause.1, TestsClause::Unreadable));
        for (_, clause) in clauses {
            let names_variables = matches!(
                clause,
                TestsClause::Where(_)
                    | TestsClause::Uniform(_)
                    | TestsClause::Exhaustive(_)
                    | TestsClause::Boundaries(_)
            );
            if is_readable || !names_variables {
                self.clause(clause, &expansion, &mut block);
            }
        }
        // These goals are about refusals, so they bring them in unless the block says otherwise.
        block.select_invalid |= block
            .cover
            .iter()
            .any(|kind| matches!(kind, GoalKind::SneakPaths | GoalKind::Conformance))
            && !clauses.iter().any(|clause| matches!(clause.1, TestsClause::Select(_)));
        if let Some((_, span)) =
            block.uniform.iter().find(|one| block.exhaustive.iter().any(|every| every.0 == one.0))
        {
            let error =
                Diagnostic::error(*span, "a variable cannot be both `uniform` and `exhaustive`");
            self.report(error.help("remove it from one of the two clauses"));
        }
        if is_readable && self.diagnostics.failures == failures {
            self.require_bounded(&block, written.span);
        }
        Block { variables: expansion.variables, ..block }
    }

    fn require_single_clauses(&mut self, clauses: &[(Span, TestsClause)]) {
        for (index, (span, clause)) in clauses.iter().enumerate() {
            let is_single = matches!(
                clause,
                TestsClause::Pattern(_)
                    | TestsClause::Decompose(_)
                    | TestsClause::Select(_)
                    | TestsClause::Observe(_)
            );
            let mut earlier = clauses[..index].iter().filter(|_| is_single);
            if let Some((first, _)) =
                earlier.find(|other| discriminant(&other.1) == discriminant(clause))
            {
                let error = Diagnostic::error(*span, "this clause stands twice in the block")
                    .related(*first, "first here");
                self.report(error.help("keep one, or write a second `tests` block"));
            }
        }
    }

    fn clause(&mut self, clause: &TestsClause, expansion: &Expansion<'_>, block: &mut Block) {
        match clause {
            TestsClause::Where(condition) => {
                for conjunct in condition.ungrouped().chained_by(BinaryOperator::And) {
                    block.constraints.extend(
                        self.formula(conjunct, &Type::Boolean, expansion).map(|formula| formula.0),
                    );
                }
            }
            TestsClause::Regularity(bounds) => {
                bounds.iter().for_each(|bound| self.bound(bound, &mut block.regularity))
            }
            TestsClause::Decompose(word) => {
                let options = [
                    ("paths", Decomposition::Paths),
                    ("conditions", Decomposition::Conditions),
                    ("none", Decomposition::None),
                ];
                block.decomposition = self.diagnostics.one_of(word, options);
            }
            TestsClause::Select(word) => {
                let options =
                    [("valid", (true, false)), ("invalid", (false, true)), ("both", (true, true))];
                (block.select_valid, block.select_invalid) = self.diagnostics.one_of(word, options);
            }
            TestsClause::Observe(word) => {
                block.observe = self.diagnostics.one_of(
                    word,
                    [("none", Observe::None), ("end", Observe::End), ("each", Observe::Each)],
                );
            }
            TestsClause::Uniform(names) => block.uniform.extend(self.variables(names, expansion)),
            TestsClause::Exhaustive(names) => {
                block.exhaustive.extend(self.variables(names, expansion))
            }
            TestsClause::Boundaries(names) if names.iter().any(|name| &*name.text == "all") => {
                block.boundaries = Boundaries::All
            }
            TestsClause::Boundaries(names) => {
                let found = self.variables(names, expansion);
                if let Boundaries::Of(variables) = &mut block.boundaries {
                    variables.extend(found.into_iter().map(|variable| variable.0));
                }
            }
            TestsClause::Cover(goals) => {
                let kinds =
                    goals.iter().filter_map(|goal| self.goal_kind(goal, &mut block.extra_states));
                block.cover.extend(Vec::from_iter(kinds))
            }
            TestsClause::Pattern(_) | TestsClause::Unreadable => {}
        }
    }

    fn goal_kind(&mut self, goal: &ast::Call, extra_states: &mut usize) -> Option<GoalKind> {
        let ast::Ident { text, span } = &goal.name;
        let error = match GoalKind::ALL.into_iter().find(|kind| kind.name() == &**text) {
            Some(GoalKind::Conformance) => match goal.arguments.as_deref() {
                Some([count]) => {
                    *extra_states = self.event_count(count).max(*extra_states);
                    return Some(GoalKind::Conformance);
                }
                _ => Diagnostic::error(*span, "`conformance` takes one number")
                    .help("write `conformance(k)`, for a system with at most k more states than the model"),
            },
            Some(kind) if goal.arguments.is_none() => return Some(kind),
            Some(_) => {
                Diagnostic::error(*span, format!("`{text}` takes no arguments")).help("remove them")
            }
            None => {
                let names = GoalKind::ALL.map(GoalKind::name);
                let error = Diagnostic::error(*span, format!("there is no goal `{text}`"));
                error.help(format!("the goals are {}", listed(&names, "and"))).suggest(text, names)
            }
        };
        self.report(error);
        None
    }

    fn variables(
        &mut self,
        names: &[ast::Ident],
        expansion: &Expansion<'_>,
    ) -> Vec<(VariableId, Span)> {
        let find = |name: &ast::Ident| match expansion.names.get(&name.text) {
            Some((Argument::Variable(id), _)) if !expansion.variables[id.0].uses.is_empty() => {
                Some((*id, name.span))
            }
            _ => {
                let error = Diagnostic::error(
                    name.span,
                    format!("the pattern has no variable `{}`", name.text),
                )
                .help(format!(
                    "name the argument in the pattern, as in `someOperation({})`",
                    name.text
                ))
                .suggest(&name.text, expansion.names.keys().map(|name| &**name));
                self.report(error);
                None
            }
        };
        names.iter().filter_map(find).collect()
    }

    fn bound(&mut self, bound: &ast::Bound, regularity: &mut Regularity) {
        let limit = self.event_count(&bound.limit);
        let interval = match &bound.operation {
            None => &mut regularity.length,
            Some(name) => {
                let Some(operation) = self.operation_named(name, &[]) else { return };
                let known = regularity.counts.iter().position(|count| count.0 == operation);
                let index = known.unwrap_or_else(|| {
                    regularity.counts.push((operation, Interval::default()));
                    regularity.counts.len() - 1
                });
                &mut regularity.counts[index].1
            }
        };
        let (least, most) = match bound.comparison {
            BinaryOperator::Less => (usize::from(limit == 0), Some(limit.saturating_sub(1))),
            BinaryOperator::LessOrEqual => (0, Some(limit)),
            BinaryOperator::Greater => (limit + 1, None),
            BinaryOperator::GreaterOrEqual => (limit, None),
            _ => (limit, Some(limit)),
        };
        *interval = Interval {
            least: interval.least.max(least),
            most: interval.most.into_iter().chain(most).min(),
        };
        if !interval.contains(interval.least) {
            self.report(
                Diagnostic::error(bound.limit.span, "no count meets these bounds")
                    .help("loosen one of them"),
            );
        }
    }

    fn require_bounded(&mut self, block: &Block, span: Span) {
        let counts = &block.regularity.counts;
        let is_counted =
            |operation| counts.iter().any(|count| count.0 == operation && count.1.most.is_some());
        if block.cover.is_empty()
            && block.regularity.length.most.is_none()
            && growth(&block.pattern, &is_counted).is_endless
        {
            let error = Diagnostic::error(
                span,
                format!("the pattern of `{}` allows endless sequences", block.name),
            );
            self.report(
                error.help("add `regularity: length <= 4`, bound the repetition as in `{1,3}`, or add `cover: decisions`"),
            );
        } else if block.pattern.shortest() > limits::TEST_EVENTS
            && block.pattern.shortest() < usize::MAX
        {
            let error = Diagnostic::error(
                span,
                format!(
                    "this is past the limit of {} events in a test",
                    grouped(limits::TEST_EVENTS)
                ),
            );
            self.report(error.help("lower the counts of its repetitions"));
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Growth {
    /// Some alternative has no operation whose count is bounded.
    can_be_uncounted: bool,
    /// Some such alternative has an event.
    can_grow: bool,
    is_endless: bool,
}

fn growth(pattern: &Pattern, is_counted: &impl Fn(OperationId) -> bool) -> Growth {
    let empty = Growth { can_be_uncounted: true, ..Growth::default() };
    match pattern {
        Pattern::Empty | Pattern::Letter(Letter::Guard(_)) => empty,
        Pattern::Letter(Letter::Event(event)) => {
            let is_free = !is_counted(event.operation);
            Growth { can_be_uncounted: is_free, can_grow: is_free, is_endless: false }
        }
        Pattern::Either(options) | Pattern::Letter(Letter::Both(options)) => options
            .iter()
            .map(|option| growth(option, is_counted))
            .fold(Growth::default(), |a, b| Growth {
                can_be_uncounted: a.can_be_uncounted || b.can_be_uncounted,
                can_grow: a.can_grow || b.can_grow,
                is_endless: a.is_endless || b.is_endless,
            }),
        Pattern::Sequence(a, b) | Pattern::Interleave(a, b) => {
            let (a, b) = (growth(a, is_counted), growth(b, is_counted));
            let can_be_uncounted = a.can_be_uncounted && b.can_be_uncounted;
            Growth {
                can_be_uncounted,
                can_grow: can_be_uncounted && (a.can_grow || b.can_grow),
                is_endless: a.is_endless || b.is_endless,
            }
        }
        Pattern::Repeat(body, least, most) => {
            let body = growth(body, is_counted);
            let is_endless = body.is_endless || most.is_none() && body.can_grow;
            Growth { can_be_uncounted: body.can_be_uncounted || *least == 0, is_endless, ..body }
        }
        Pattern::Scope(_, body) | Pattern::Letter(Letter::Not(body)) => growth(body, is_counted),
    }
}

/// `any*`
fn any_sequence(span: Span) -> ast::Pattern {
    let call = ast::Call { name: ast::Ident { text: "any".into(), span }, arguments: None };
    let observation = ast::Observation::Accepted { messages: None, result: None };
    let event = ast::Event { call, except: Vec::new(), sender: None, observation };
    let body = ast::Pattern { kind: ast::PatternKind::Event(event.into()), span }.into();
    let least = ast::Expr { kind: ast::ExprKind::Integer(0.into()), span }.into();
    ast::Pattern { kind: ast::PatternKind::Repeat { body, least, most: None }, span }
}
