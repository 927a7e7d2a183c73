//! Derives the goals of a model, and hands them to `reach` as a catalogue. All that goals know of
//! notations is here.
//!
//! The code that the user wrote is wrapped with probes. For `if amount <= balance`, one probe gives the
//! outcome of the decision and one `amount - balance`, for the three goals at the border. Others give the
//! values of mutants such as `amount < balance`, so one model holds them all, as mutant schemata.

mod added_writes;
mod assumptions;
mod call_mutants;
mod charts;
mod instrument;
mod library;
mod measures;
mod mutants;
mod pairs;
mod paths;
mod refusals;
mod trials;
mod visibility;
mod wishes;

use indexmap::IndexMap;

use crate::reach::Problem;
use crate::reach::catalogue::{Aim, Catalogue, Goal, Template};
pub use charts::ChartGoals;
use instrument::Instrumenter;
use mbtgen_core::lexer::one_line;
use mbtgen_core::matcher::Matcher;
use mbtgen_core::matcher::Scope;
use mbtgen_core::model::hypothesis::GoalKind;
use mbtgen_core::model::{Attribute, Model, OperationId, Post, Role, quoted};
use mbtgen_core::options::Options;
use mbtgen_core::source::{Sources, Span};
pub use pairs::describe;
pub use trials::{plain_value, trials};
pub use wishes::{Condition, Slip, SlipPlace, Wish, Wishes};

/// So many bytes of an expression stand in the wording of a goal.
const QUOTED_BYTES: usize = 80;

/// The goals of the matcher's block.
pub fn problem<'a>(
    model: &'a Model,
    sources: &Sources,
    matcher: Matcher<'a>,
    options: Options<'a>,
) -> Problem<'a> {
    problem_with_charts(model, sources, matcher, options, &Wishes::default()).0
}

/// Like `problem`, with the wishes too. Also tells which goals stand for the parts of the charts.
pub fn problem_with_charts<'a>(
    model: &'a Model,
    sources: &Sources,
    matcher: Matcher<'a>,
    options: Options<'a>,
    wishes: &Wishes,
) -> (Problem<'a>, ChartGoals) {
    let scope = &matcher.scope;
    let (mut catalogue, of_charts) = Instrumenter::run(model, sources, scope, wishes);
    for (kind, count) in &wishes.omitted {
        *catalogue.omitted.entry(*kind).or_default() += count;
    }
    paths::add_paths(&mut catalogue);
    add_plain_goals(&mut catalogue, model, scope);
    if scope.asks(GoalKind::Pairs) {
        pairs::add_pairs(&mut catalogue, scope);
    }
    catalogue.templates =
        model.attributes.iter().map(|attribute| template(model, attribute)).collect();
    (Problem { model, catalogue, matcher, options }, of_charts)
}

/// The most that each group may keep, so that all together keep about `total`, and each at least one.
pub fn even_quota(mut sizes: Vec<usize>, mut total: usize) -> usize {
    sizes.sort_unstable();
    for (served, size) in sizes.iter().enumerate() {
        let quota = total / (sizes.len() - served);
        if *size > quota {
            return quota.max(1);
        }
        total -= size;
    }
    usize::MAX
}

fn template(model: &Model, attribute: &Attribute) -> Template {
    match attribute.role {
        Role::Written | Role::Scratch | Role::Queue | Role::Clock | Role::Handle => {
            Template::ByType
        }
        Role::Configuration | Role::Started => Template::Cases,
        Role::Timer => Template::Countdown,
        Role::Ghost => Template::ExcludedValues,
        Role::StoppedTimer => Template::Nothing,
        // While an assertion is in some place, an attribute holds the value that it has in mind.
        Role::Watching => {
            let mut peers = model[attribute.owner].attributes.clone();
            peers.retain(|id| {
                model[*id].role == Role::Written
                    && model[*id].domain.bare() == attribute.domain.bare()
            });
            Template::ByTypeOrEqualTo(peers)
        }
    }
}

/// Those that need no probe.
fn add_plain_goals(catalogue: &mut Catalogue, model: &Model, scope: &Scope) {
    let occurring = Vec::from_iter(model.operation_ids().filter(|id| scope.occurs[id.0]));
    let mut goals = Vec::new();
    for id in occurring.iter().copied() {
        let what = format!("`{}` is accepted", model[id].name);
        // An operation that has no other goal, such as `idle`, is still called.
        let is_asked = scope.asks(GoalKind::Operations) || scope.asks(GoalKind::Mutants);
        goals.push(Goal {
            is_asked,
            ..Goal::new(GoalKind::Operations, what, model[id].span, vec![id], Aim::Accepted)
        });
    }
    if scope.asks(GoalKind::Requirements) {
        goals.extend(requirement_goals(model, &occurring));
    }
    if scope.asks(GoalKind::Messages) {
        goals.extend(message_goals(model, &occurring));
    }
    for goal in goals {
        let id = catalogue.add_goal(goal);
        for operation in &catalogue.goals[id.0].operations {
            catalogue.operations[operation.0].plain_goals.push(id);
        }
    }
    let what = "the pattern reaches its end".to_owned();
    let end = Goal::new(GoalKind::One, what, scope.span, occurring, Aim::End);
    catalogue.end = catalogue.add_goal(Goal { is_asked: scope.asks(GoalKind::One), ..end });
}

fn requirement_goals(model: &Model, occurring: &[OperationId]) -> Vec<Goal> {
    let mut requirements = IndexMap::<_, Vec<_>>::new();
    for id in occurring {
        for name in &model[*id].documentation.requirements {
            requirements.entry(name).or_default().push(*id);
        }
    }
    let mut goals = Vec::new();
    for (name, operations) in requirements {
        let what = format!("an operation of {} is accepted", quoted(name));
        let span = model[operations[0]].span;
        goals.push(Goal::new(GoalKind::Requirements, what, span, operations, Aim::Accepted));
    }
    goals
}

fn message_goals(model: &Model, occurring: &[OperationId]) -> Vec<Goal> {
    let mut sendings = IndexMap::<_, (Span, Vec<_>)>::new();
    for id in occurring {
        model[*id].post.walk(&mut |post| {
            if let Post::Send(send) = post {
                let (_, senders) = sendings.entry(send.message).or_insert((send.span, Vec::new()));
                senders.push(*id);
            }
        });
    }
    let mut goals = Vec::new();
    for id in model.message_ids() {
        let (span, mut senders) = match sendings.swap_remove(&id) {
            Some(sending) => sending,
            None if occurring.len() == model.operations.len() => (model[id].span, Vec::new()),
            None => continue,
        };
        senders.dedup();
        let what = format!("`{}` is sent", model[id].name);
        goals.push(Goal::new(GoalKind::Messages, what, span, senders, Aim::Sends(id)));
    }
    goals
}

/// The text on one line, and cut short if it is long.
fn excerpt(sources: &Sources, span: Span) -> String {
    let text = sources.text(span);
    if text.len() <= 4 * QUOTED_BYTES {
        abridged(one_line(text))
    } else {
        let start = &text[..text.floor_char_boundary(QUOTED_BYTES)];
        start.split_whitespace().collect::<Vec<_>>().join(" ") + "…"
    }
}

fn abridged(mut text: String) -> String {
    if text.len() > QUOTED_BYTES {
        text.truncate(text.floor_char_boundary(QUOTED_BYTES));
        text.push('…');
    }
    text
}
