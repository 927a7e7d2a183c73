//! What became of each goal.

use rustc_hash::FxHashMap;

use super::goals::{Aim, Catalogue, Edit, Goal, GoalId, Wanted};
use super::plan::Plan;
use super::proof::Proof;
use super::seek::Seeker;
use super::shrink::Shrinker;
use mbtgen_core::diagnostic::{counted, grouped};
use mbtgen_core::interpret::Call;
use mbtgen_core::model::hypothesis::GoalKind;
use mbtgen_core::model::{DecisionId, DecisionKind, Name, OperationId};
use mbtgen_core::source::Span;
use mbtgen_smt::oracle::Oracle;
use mbtgen_smt::term::Terms;

pub struct Report {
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
}

impl Report {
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
        }
    }

    pub fn test(&self) -> Option<usize> {
        if let Self::Covered(test) = self { Some(*test) } else { None }
    }

    pub fn why(&self) -> Option<&str> {
        match self {
            Self::Infeasible { proof: why, .. } | Self::Unreached(why) => Some(why),
            Self::LeftOut => Some("only a refusal was seen to meet it: add `select: both`"),
            Self::Covered(_) | Self::Missed(_) => None,
        }
    }
}

/// It is no flaw that a lookup never has several matches, or that a border cannot be reached.
fn is_about_code(catalogue: &Catalogue, id: GoalId) -> bool {
    let model = &catalogue.model;
    match catalogue[id].aim {
        Aim::Accepted | Aim::Sends(_) => true,
        Aim::Measure(probe, ref wanted) if catalogue[id].kind == GoalKind::Decisions => {
            // The last of several guards may well be true whenever it is asked.
            let is_code = |own: &DecisionId| {
                model[*own].kind != DecisionKind::Guard || matches!(wanted, Wanted::Is(true))
            };
            catalogue.decision_probes.iter().any(|(own, each)| *each == probe && is_code(own))
        }
        Aim::Measure(..) => match catalogue[id].kind {
            GoalKind::States => true,
            GoalKind::Transitions => {
                model.states.iter().all(|state| state.span != catalogue[id].span)
            }
            _ => false,
        },
        Aim::End | Aim::Total(..) | Aim::Pair(..) | Aim::Mutant(_) => false,
    }
}

/// The first plan is the test at index `first`.
pub fn reports(seeker: &mut Seeker<'_>, set: &Name, plans: &[Plan], first: usize) -> Vec<Report> {
    let catalogue = seeker.stepper.catalogue;
    let tests = plans
        .iter()
        .enumerate()
        .rev()
        .flat_map(|(index, plan)| plan.goals.iter().map(move |id| (*id, first + index)));
    let tests: FxHashMap<_, _> = tests.collect();
    let mut asked: Vec<_> = catalogue.ids().filter(|id| catalogue[*id].is_asked).collect();
    asked.sort_by_key(|id| {
        (catalogue[*id].kind, catalogue[*id].span.file, catalogue[*id].span.start)
    });
    let needs_reasons = |id: &GoalId| {
        matches!(seeker.proofs.get(id), Some(Proof::Induction))
            && (seeker.options.explains || is_about_code(catalogue, *id))
    };
    let explained: Vec<_> = asked.iter().copied().filter(needs_reasons).collect();
    let mut reasons =
        FxHashMap::from_iter(seeker.by_induction(&explained, u64::MAX, |induction, id| {
            Some((id, induction.reasons(&catalogue[id])))
        }));
    let mut shrinker = Shrinker::new(seeker.stepper);
    let explained = plans.iter().filter(|_| seeker.options.explains);
    let steps: FxHashMap<_, _> =
        explained.flat_map(|plan| shrinker.steps_that_meet(&plan.calls, &plan.goals)).collect();
    let is_whole = seeker.stepper.matcher.scope.occurs.iter().all(|occurs| *occurs);
    let (stepper, terms) = (seeker.stepper, Terms::default());
    let mut oracle = stepper.plain.has_picks().then(|| {
        Oracle::new(stepper.plain, stepper.matcher.rules(), &terms, seeker.options.solving())
    });
    let mut is_explained = |id: GoalId, test: usize| {
        let oracle = oracle.as_mut().filter(|_| catalogue[id].mutant().is_some());
        oracle.is_some_and(|oracle| !stepper.is_exposed(id, &plans[test - first].calls, oracle))
    };
    let report = |id: GoalId| {
        let (goal, progress) = (&catalogue[id], &seeker.search.knowledge.progress[id.0]);
        let status = match (tests.get(&id), seeker.proofs.get(&id), &progress.witness) {
            (Some(test), ..) if is_explained(id, *test) => Status::Unreached(
                "it changes an answer of a test, but other picks of the system explain that answer"
                    .to_owned(),
            ),
            (Some(test), ..) => Status::Covered(*test),
            (_, Some(proof), _) => Status::Infeasible {
                proof: proof_in_words(proof, goal, is_whole),
                reasons: reasons.remove(&id).unwrap_or_default(),
            },
            (_, _, Some(witness)) => Status::Missed(shrinker.fewer_steps(witness.calls(), &[id])),
            _ if progress.is_met_by_refusal
                && (goal.is_in_pre || progress.leads.iter().all(|lead| lead.trail.is_refused)) =>
            {
                Status::LeftOut
            }
            _ => Status::Unreached(obstacle(seeker, id)),
        };
        let edit = goal.mutant().map(|mutant| mutant.edit.clone());
        let is_dead_code = matches!(status, Status::Infeasible { .. })
            && is_about_code(catalogue, id)
            && (is_whole || matches!(seeker.proofs.get(&id), Some(Proof::Induction)));
        Report {
            step: steps.get(&id).copied(),
            is_dead_code,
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
            edit,
        }
    };
    asked.into_iter().map(report).collect()
}

pub fn proof_in_words(proof: &Proof, goal: &Goal, is_whole: bool) -> String {
    let model = if is_whole { "the model" } else { "the operations of the pattern" };
    match (proof, &goal.aim) {
        _ if goal.operations.is_empty() && goal.kind.is_about_states() => {
            "no operation leads to it".to_owned()
        }
        (Proof::Induction, Aim::Mutant(_)) => {
            "by induction, each step of the mutant does just what the model's does".to_owned()
        }
        (Proof::Induction, _) => {
            "by induction, no step from any state that can be reached meets it".to_owned()
        }
        (Proof::Exhaustion { states }, Aim::Mutant(_)) => format!(
            "{model} can reach {}, and from none of them does an answer ever differ from the mutant's",
            counted(*states, "state")
        ),
        (Proof::Exhaustion { states }, _) => format!(
            "{model} can reach {}, and no step from any of them meets it",
            counted(*states, "state")
        ),
    }
}

pub fn obstacle(seeker: &Seeker<'_>, id: GoalId) -> String {
    let (matcher, progress) = (seeker.stepper.matcher, &seeker.search.knowledge.progress[id.0]);
    let steps = grouped(seeker.options.search);
    // A decision gives no sense of distance, so it is the borders in it that the search climbs to.
    let (catalogue, knowledge) = (seeker.stepper.catalogue, &seeker.search.knowledge);
    let (own, mut unmet) =
        (catalogue[id].span, catalogue.ids().filter(|id| knowledge.live.has(*id)));
    let is_near =
        |span: &Span| span.file == own.file && span.start < own.end && own.start < span.end;
    let is_at_length_limit = unmet.any(|other| {
        knowledge.progress[other.0].is_at_length_limit && is_near(&catalogue[other].span)
    });
    let found = match (is_at_length_limit, matcher.is_bounded_by_regularity()) {
        _ if seeker.is_pattern_empty => {
            return "the model allows no sequence of the pattern within its `regularity`"
                .to_owned();
        }
        _ if matcher.allows_everything() => {
            return "none of the pattern's first tests meets it; `--search` enumerates more"
                .to_owned();
        }
        (true, is_regular) => format!(
            "no test of up to {} was found; {} allows longer ones",
            counted(matcher.most_steps, "step"),
            if is_regular { "`regularity`" } else { "`--max-length`" }
        ),
        (false, _) if progress.idle_steps == 0 => {
            "no sequence came to that part of the spec; `--search` looks further".to_owned()
        }
        (false, _) if catalogue.real_borders.iter().any(is_near) => format!(
            "{steps} steps of search (`--search`) found no test that keeps clear of rounding errors in Reals"
        ),
        (false, _) => format!("{steps} steps of search came no nearer; `--search` looks further"),
    };
    let hint = if matcher.is_free { "" } else { ", unless the pattern rules it out" };
    format!("it was not proved infeasible, and {found}{hint}")
}
