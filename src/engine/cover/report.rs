//! What became of each goal.

use rustc_hash::FxHashMap;

use super::exposure::{Exposer, Exposure};
use crate::pack::Plan;
use crate::reach::catalogue::{Edit, Goal, GoalId};
use crate::reach::trim::Trimmer;
use crate::reach::{Cause, Outcome, Problem, Proof, Reached, in_parallel};
use crate::recipes::Recipes;
use mbtgen_core::budget::Phase;
use mbtgen_core::diagnostic::grouped;
use mbtgen_core::interpret::Call;
use mbtgen_core::model::hypothesis::{Block, GoalKind};
use mbtgen_core::model::{Name, OperationId};
use mbtgen_core::source::Span;
use mbtgen_smt::term::Terms;

const EXPLAINED: &str =
    "it changes an answer of a test, but other picks of the system explain that answer";

const PERHAPS_EXPLAINED: &str = "it changes an answer of a test, but the solver could not tell whether other picks of the system explain that answer; `--budget` and `--effort` let it try longer";
const UNTIMED: &str = "it changes an answer of a test, but work in the background or the slack of the clock may explain that answer";
const OMITTED: &str = "there are too many to seek them all; `--budget` takes more of them";

pub struct Report {
    /// There is none for `conformance`, for recipes, and for goals that were too many to derive.
    pub(crate) goal: Option<GoalId>,
    pub set: Name,
    pub kind: GoalKind,
    pub what: String,
    pub span: Span,
    pub status: Status,
    /// For the goal that an operation is accepted.
    pub operation: Option<OperationId>,
    /// For a mutant.
    pub edit: Option<Edit>,
    /// The index of the step that meets it, if it is to be explained.
    pub step: Option<usize>,
    /// It shows that some part of the spec can never take effect.
    pub is_dead_code: bool,
    /// It is unreached, and a larger budget may change that.
    pub is_cut_short: bool,
}

pub enum Status {
    /// By the test at this index.
    Covered(usize),
    /// The reasons are worked out for dead code, and for all goals if they are to be explained.
    Infeasible {
        proof: String,
        reasons: Vec<String>,
    },
    Unreached(String),
    /// These calls meet it, though no test of the suite that is scored does.
    Missed(Vec<Call>),
    /// Only a refusal was seen to meet it, and the block has none.
    LeftOut,
    /// Some tests of a recipe are past the steps that the block may have.
    Trimmed,
}

impl Report {
    /// For what is no goal of the search.
    pub(crate) fn unsought(
        set: &Name,
        kind: GoalKind,
        what: String,
        span: Span,
        status: Status,
    ) -> Self {
        Self {
            goal: None,
            set: set.clone(),
            kind,
            what,
            span,
            status,
            operation: None,
            edit: None,
            step: None,
            is_dead_code: false,
            is_cut_short: false,
        }
    }

    /// The operation, if this is the goal that it is accepted, which is neither met nor proved impossible.
    pub fn unaccepted(&self) -> Option<OperationId> {
        let is_settled = matches!(self.status, Status::Covered(_) | Status::Infeasible { .. });
        self.operation.filter(|_| !is_settled)
    }
}

impl Status {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Covered(_) => "covered",
            Self::Infeasible { .. } => "infeasible",
            Self::Unreached(_) => "unreached",
            Self::Missed(_) => "missed",
            Self::LeftOut => "left out",
            Self::Trimmed => "trimmed",
        }
    }

    pub fn test(&self) -> Option<usize> {
        if let Self::Covered(test) = self { Some(*test) } else { None }
    }

    pub fn why(&self) -> Option<&str> {
        match self {
            Self::Infeasible { proof: why, .. } | Self::Unreached(why) => Some(why),
            Self::LeftOut => Some("only a refusal was seen to meet it: add `select: both`"),
            Self::Trimmed => {
                Some("the block has its steps: raise `--max-steps`, or else `--budget`")
            }
            Self::Covered(_) | Self::Missed(_) => None,
        }
    }
}

/// The first plan is the test at index `first`.
pub fn reports(
    problem: &Problem<'_>,
    reached: &Reached<'_>,
    set: &Name,
    plans: &[Plan],
    first: usize,
) -> Vec<Report> {
    in_parallel(|| reports_here(problem, reached, set, plans, first))
}

/// Their goals are what the tests do, so none is infeasible or unreached.
pub fn add_recipes(reports: &mut Vec<Report>, recipes: Recipes, block: &Block, first: usize) {
    let report = |kind, what, span, status| Report::unsought(&block.name, kind, what, span, status);
    for (place, goal) in recipes.goals {
        reports.push(report(goal.kind, goal.what, goal.span, Status::Covered(first + place)));
    }
    for (kind, count) in recipes.trimmed {
        reports.push(report(
            kind,
            format!("up to {} more of this kind", grouped(count)),
            block.span,
            Status::Trimmed,
        ));
    }
    reports.sort_by_key(|report| report.kind);
}

fn reports_here(
    problem: &Problem<'_>,
    reached: &Reached<'_>,
    set: &Name,
    plans: &[Plan],
    first: usize,
) -> Vec<Report> {
    let Problem { model, catalogue, matcher, options } = problem;
    let stepper = problem.stepper(Phase::Packing);
    let mut trimmer = Trimmer::new(&stepper);
    let mut meeting = FxHashMap::default();
    let mut steps = FxHashMap::default();
    for (place, plan) in plans.iter().enumerate() {
        for goal in &plan.goals {
            meeting.entry(*goal).or_insert(place);
        }
        if options.explains {
            steps.extend(trimmer.steps_that_meet(&plan.calls, &plan.goals));
        }
    }
    let mut asked = Vec::from_iter(catalogue.asked());
    asked.sort_by_key(|id| {
        (catalogue[*id].kind, catalogue[*id].span.file, catalogue[*id].span.start)
    });
    let needs_reasons = |id: &GoalId| {
        reached.proof(*id) == Some(Proof::Induction)
            && (options.explains || catalogue[*id].is_about_code)
    };
    let mut reasons = reached.reasons(&Vec::from_iter(asked.iter().copied().filter(needs_reasons)));
    let is_whole = matcher.scope.occurs.iter().all(|occurs| *occurs);
    let terms = Terms::default();
    let mut exposer = super::exposure::is_needed(&stepper)
        .then(|| Exposer::new(&stepper, &terms, reached.options()));
    let is_for_good = |proof| is_whole || proof == Proof::Induction;
    // An effect has goals of its own wherever it is used.
    let is_used_by = |operation: OperationId, span| {
        let mut is_used = false;
        for expr in model[operation].expressions() {
            model.walk_with_defs(expr, &mut |part| is_used |= part.span == span);
        }
        is_used
    };
    let is_alive_elsewhere = |goal: &Goal| {
        let mut left_out = model.operation_ids().filter(|id| !matcher.scope.occurs[id.0]);
        let is_twin = |other: &Goal| other.span == goal.span && other.what == goal.what;
        left_out.any(|id| is_used_by(id, goal.span))
            || catalogue.ids().any(|other| {
                is_twin(&catalogue[other]) && !reached.proof(other).is_some_and(is_for_good)
            })
    };
    let mut reports = Vec::new();
    for id in asked {
        let goal = &catalogue[id];
        let (mut is_dead_code, mut is_cut_short) = (false, false);
        let status = if let Some(place) = meeting.get(&id) {
            let exposer = exposer
                .as_mut()
                .filter(|_| goal.mutant().is_some() && !plans[*place].exposed.contains(&id));
            match exposer.map(|exposer| exposer.exposure(id, &plans[*place].calls)) {
                None | Some(Exposure::Rejected) => Status::Covered(first + place),
                Some(_) if model.acts_alone(stepper.matcher.rules()) => {
                    Status::Unreached(UNTIMED.to_owned())
                }
                Some(Exposure::Explained) => Status::Unreached(EXPLAINED.to_owned()),
                Some(Exposure::Unknown) => Status::Unreached(PERHAPS_EXPLAINED.to_owned()),
            }
        } else {
            match reached.outcome(id) {
                Outcome::Witness(calls) if options.budget.is_spent() => Status::Missed(calls),
                Outcome::Witness(calls) => Status::Missed(trimmer.fewer_steps(calls, &[id])),
                Outcome::Proof(proof) => {
                    is_dead_code =
                        goal.is_about_code && is_for_good(proof) && !is_alive_elsewhere(goal);
                    let reasons = reasons.remove(&id).unwrap_or_default();
                    Status::Infeasible { proof: proof.in_words(goal, is_whole), reasons }
                }
                Outcome::Unknown(_) if reached.needs_a_refusal(id) => Status::LeftOut,
                Outcome::Unknown(obstacle) => {
                    is_cut_short = obstacle.cause == Cause::BudgetIsSpent;
                    Status::Unreached(obstacle.to_string())
                }
            }
        };
        reports.push(Report {
            goal: Some(id),
            set: set.clone(),
            kind: goal.kind,
            what: goal.what.clone(),
            span: goal.span,
            status,
            operation: goal
                .operations
                .first()
                .copied()
                .filter(|_| goal.kind == GoalKind::Operations),
            edit: goal.mutant().map(|mutant| mutant.edit.clone()),
            step: steps.get(&id).copied(),
            is_dead_code,
            is_cut_short,
        });
    }
    for (kind, count) in &catalogue.omitted {
        let report = Report {
            goal: None,
            set: set.clone(),
            kind: *kind,
            what: format!("{} more of this kind", grouped(*count)),
            span: matcher.scope.span,
            status: Status::Unreached(OMITTED.to_owned()),
            operation: None,
            edit: None,
            step: None,
            is_dead_code: false,
            is_cut_short: true,
        };
        reports.insert(reports.partition_point(|other| other.kind <= *kind), report);
    }
    reports
}
