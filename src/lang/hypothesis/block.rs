//! Checks a `tests` block, clause by clause.

use rustc_hash::FxHashSet;

use super::formula::{Bindings, check_formula};
use super::pattern::{Expansion, expand};
use super::{NamedPatterns, event_count, report_if_repeated};
use crate::check::Checker;
use crate::check::types::Type;
use crate::syntax::ast::{self, BinaryOperator, TestsClause};
use mbtgen_core::diagnostic::{Diagnostic, grouped, listed};
use mbtgen_core::limits;
use mbtgen_core::model::hypothesis::{
    Argument, Block, Boundaries, GoalKind, Interval, Letter, Observe, Pattern, Regularity,
    VariableId,
};
use mbtgen_core::model::{Decomposition, Name, OperationId};
use mbtgen_core::source::Span;

/// In `cover`, it stands for the goals of the default suite.
const DEFAULT_GOALS: &str = "default";

/// Also gives the named patterns that the block uses.
pub fn check_block(
    checker: &mut Checker,
    name: &ast::Ident,
    clauses: &[(Span, TestsClause)],
    named: &NamedPatterns,
) -> (Block, FxHashSet<Name>) {
    use TestsClause as Clause;
    let failures = checker.diagnostics.failures;
    for (index, (_, clause)) in clauses.iter().enumerate() {
        if let Clause::Pattern(_)
        | Clause::Decompose(_)
        | Clause::Select(_)
        | Clause::Observe(_)
        | Clause::Values(_) = clause
        {
            let help = "keep one, or write a second `tests` block";
            report_if_repeated(checker, clauses, index, help);
        }
    }
    let has = |is_it: fn(&Clause) -> bool| clauses.iter().any(|(_, clause)| is_it(clause));
    let written = clauses.iter().find_map(|(_, clause)| {
        if let Clause::Pattern(pattern) = clause { Some(pattern.clone()) } else { None }
    });
    let pattern_span = written.as_ref().map(|pattern| pattern.span);
    let written = written.unwrap_or_else(|| any_sequence(name.span));
    let covers = has(|clause| matches!(clause, Clause::Cover(_)));
    let Expansion { pattern, bindings, used_patterns, race } =
        expand(checker, &written, named, covers);
    let mut block = Block::new(name.text.clone(), name.span, pattern);
    // After an error in the pattern, its variables may be missing.
    let is_readable = checker.diagnostics.failures == failures
        && !has(|clause| matches!(clause, Clause::Unreadable));
    for (_, clause) in clauses {
        let names_variables = matches!(
            clause,
            Clause::Where(_) | Clause::Uniform(_) | Clause::Exhaustive(_) | Clause::Boundaries(_)
        );
        if is_readable || !names_variables {
            add_clause(checker, clause, &bindings, &mut block);
        }
    }
    if let Some(span) = race.filter(|_| covers || block.observe == Observe::Each) {
        let help =
            "`cover: races` finds its own races, and `observe: end` looks at the state after one";
        checker.error(span, "`&` goes with neither `cover` nor `observe: each`", help);
    }
    // These goals are about refusals, so they bring them in unless the block says otherwise.
    let needs_refusals =
        |kind| matches!(kind, &GoalKind::SneakPaths | &GoalKind::Conformance | &GoalKind::Races);
    block.select_invalid |= block.cover.iter().any(needs_refusals)
        && !has(|clause| matches!(clause, Clause::Select(_)));
    if block.keeps_values_plain {
        block.cover.retain(|kind| *kind != GoalKind::Values);
    }
    let is_exhaustive = |variable| block.exhaustive.iter().any(|(other, _)| *other == variable);
    if let Some((_, span)) = block.uniform.iter().find(|(variable, _)| is_exhaustive(*variable)) {
        let message = "a variable cannot be both `uniform` and `exhaustive`";
        checker.error(*span, message, "remove it from one of the two clauses");
    }
    if is_readable && checker.diagnostics.failures == failures {
        require_bounded(checker, &block, written.span);
    }
    (
        checker.after_the_start(Block { variables: bindings.variables, pattern_span, ..block }),
        used_patterns,
    )
}

fn add_clause(checker: &mut Checker, clause: &TestsClause, bindings: &Bindings, block: &mut Block) {
    match clause {
        TestsClause::Where(condition) => {
            for conjunct in condition.ungrouped().chained_by(BinaryOperator::And) {
                block.constraints.extend(
                    check_formula(checker, conjunct, &Type::Boolean, bindings)
                        .map(|formula| formula.0),
                );
            }
        }
        TestsClause::Regularity(bounds) => {
            bounds.iter().for_each(|bound| add_bound(checker, bound, &mut block.regularity))
        }
        TestsClause::Decompose(word) => {
            let options = [
                ("paths", Decomposition::Paths),
                ("conditions", Decomposition::Conditions),
                ("none", Decomposition::None),
            ];
            block.decomposition = checker.diagnostics.one_of(word, options);
        }
        TestsClause::Select(word) => {
            let options =
                [("valid", (true, false)), ("invalid", (false, true)), ("both", (true, true))];
            (block.select_valid, block.select_invalid) = checker.diagnostics.one_of(word, options);
        }
        TestsClause::Observe(word) => {
            block.observe = checker.diagnostics.one_of(
                word,
                [("none", Observe::None), ("end", Observe::End), ("each", Observe::Each)],
            );
        }
        TestsClause::Values(word) => {
            let options = [("awkward", false), ("plain", true)];
            block.keeps_values_plain = checker.diagnostics.one_of(word, options);
        }
        TestsClause::Uniform(names) => {
            block.uniform.extend(variables_named(checker, names, bindings))
        }
        TestsClause::Exhaustive(names) => {
            block.exhaustive.extend(variables_named(checker, names, bindings))
        }
        TestsClause::Boundaries(names) if names.iter().any(|name| &*name.text == "all") => {
            block.boundaries = Boundaries::All
        }
        TestsClause::Boundaries(names) => {
            let found = variables_named(checker, names, bindings);
            if let Boundaries::Of(variables) = &mut block.boundaries {
                variables.extend(found.into_iter().map(|variable| variable.0));
            }
        }
        TestsClause::Cover(goals) => {
            for goal in goals {
                if &*goal.name.text == DEFAULT_GOALS && goal.arguments.is_none() {
                    block.cover.extend(GoalKind::DEFAULT);
                } else {
                    block.cover.extend(goal_kind(checker, goal, &mut block.extra_states));
                }
            }
        }
        TestsClause::Pattern(_) | TestsClause::Unreadable => {}
    }
}

fn goal_kind(
    checker: &mut Checker,
    goal: &ast::Call,
    extra_states: &mut usize,
) -> Option<GoalKind> {
    let ast::Ident { text, span } = &goal.name;
    let error = match GoalKind::ALL.into_iter().find(|kind| kind.name() == &**text) {
        Some(GoalKind::Conformance) => match goal.arguments.as_deref() {
            Some([count]) => {
                *extra_states = event_count(checker, count).max(*extra_states);
                return Some(GoalKind::Conformance);
            }
            _ => Diagnostic::error(*span, "`conformance` takes one number").help(
                "write `conformance(k)`, for a system with at most k more states than the model",
            ),
        },
        Some(kind) if goal.arguments.is_none() => return Some(kind),
        Some(_) => {
            Diagnostic::error(*span, format!("`{text}` takes no arguments")).help("remove them")
        }
        None => {
            let mut names = vec![DEFAULT_GOALS];
            names.extend(GoalKind::ALL.map(GoalKind::name));
            let error = Diagnostic::error(*span, format!("there is no goal `{text}`"));
            error.help(format!("the goals are {}", listed(&names, "and"))).suggest(text, names)
        }
    };
    checker.report(error);
    None
}

fn variables_named(
    checker: &mut Checker,
    names: &[ast::Ident],
    bindings: &Bindings,
) -> Vec<(VariableId, Span)> {
    let find = |name: &ast::Ident| match bindings.names.get(&name.text) {
        Some((Argument::Variable(id), _)) if !bindings.variables[id.0].uses.is_empty() => {
            Some((*id, name.span))
        }
        _ => {
            let message = format!("the pattern has no variable `{}`", name.text);
            let error = Diagnostic::error(name.span, message)
                .help(format!(
                    "name the argument in the pattern, as in `someOperation({})`",
                    name.text
                ))
                .suggest(&name.text, bindings.names.keys().map(|name| &**name));
            checker.report(error);
            None
        }
    };
    names.iter().filter_map(find).collect()
}

fn add_bound(checker: &mut Checker, bound: &ast::Bound, regularity: &mut Regularity) {
    let limit = event_count(checker, &bound.limit);
    let interval = match &bound.operation {
        None => &mut regularity.length,
        Some(name) => {
            let Some(operation) = checker.operation_named(name, &[]) else { return };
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
        checker.error(bound.limit.span, "no count meets these bounds", "loosen one of them");
    }
}

fn require_bounded(checker: &mut Checker, block: &Block, span: Span) {
    let counts = &block.regularity.counts;
    let is_counted =
        |operation| counts.iter().any(|count| count.0 == operation && count.1.most.is_some());
    if block.cover.is_empty()
        && block.regularity.length.most.is_none()
        && growth(&block.pattern, &is_counted).is_endless
    {
        let message = format!("the pattern of `{}` allows endless sequences", block.name);
        let help = "add `regularity: length <= 4`, bound the repetition as in `{1,3}`, or add `cover: decisions`";
        checker.error(span, message, help);
    } else if block.pattern.shortest() > limits::TEST_EVENTS
        && block.pattern.shortest() < usize::MAX
    {
        let message =
            format!("this is past the limit of {} events in a test", grouped(limits::TEST_EVENTS));
        checker.error(span, message, "lower the counts of its repetitions");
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
