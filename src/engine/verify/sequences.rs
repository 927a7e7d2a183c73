//! Claims about sequences of events: assertions, and `scenario`.

use super::decide::{Finding, Inquiry};
use super::{Decision, Kind, Sought};
use crate::partition;
use crate::reach::claim::Claim;
use mbtgen_core::assertion::{End, Purpose, Runner, Woven};
use mbtgen_core::diagnostic::{Diagnostic, counted};
use mbtgen_core::model::assertion::{Assertion, Automaton, Verdict};
use mbtgen_core::model::hypothesis::Block;
use mbtgen_core::source::Span;
use mbtgen_suite::shown::shown_by;

const LOST: &str = "a step can give it more choices or timers than the prover follows";

/// What is known about an automaton on the model.
#[derive(Default)]
struct Watched {
    failure: Finding,
    trigger: Finding,
    /// What stands in the way of a proof.
    doubt: Option<&'static str>,
    error: Option<Diagnostic>,
}

/// It holds if no run fails it, and none keeps it waiting without a deadline.
pub fn assertion(inquiry: &Inquiry<'_>, assertion: &Assertion) -> Decision {
    let decision = safety(inquiry, assertion);
    if decision.verdict != Verdict::Holds || decision.is_vacuous == Some(true) {
        return decision;
    }
    let woven = Woven::new(inquiry.model, &assertion.automaton, assertion.span, Purpose::Verdict);
    let Some(waits) = woven.waits_without_deadline.clone() else { return decision };
    let claim = Claim::never("its waiting without a deadline".to_owned(), waits);
    let finding = Inquiry { model: &woven.model, ..*inquiry }.decide(&[claim], false).remove(0);
    let witness = finding.counterexample.map(|calls| woven.plain(&calls));
    let doubt = match &witness {
        _ if finding.proof.is_some() => return decision,
        Some(calls) => format!("after {} it waits", counted(calls.len(), "step")),
        None => "it may wait".to_owned(),
    };
    Decision {
        verdict: Verdict::Unknown,
        reason: format!(
            "no run fails it, but {doubt} without a deadline, perhaps for ever; only a wait with a deadline, as by `within`, can be proved to end"
        ),
        depth: witness.is_none().then_some(finding.depth),
        is_bounded: witness.is_none() && finding.is_bounded,
        witness,
        ..decision
    }
}

/// It holds if no run fails it.
pub fn safety(inquiry: &Inquiry<'_>, assertion: &Assertion) -> Decision {
    let head = (&*assertion.name, Kind::Assertion, assertion.span);
    let automaton = &assertion.automaton;
    let mut watched = watch(inquiry, automaton, assertion.span, Sought::Counterexample);
    if is_open(&watched.failure)
        && let Some(block) = &assertion.pattern
    {
        watched.failure =
            better(watched.failure, partition::shortest(inquiry.model, block, inquiry.options));
    }
    let trigger = std::mem::take(&mut watched.trigger);
    let mut decision =
        watched.decision(head, Sought::Counterexample).unless_vacuous(&trigger, "it", "triggered");
    if let Some(calls) = &decision.witness
        && let Some(failure) = Runner::along(inquiry.model, automaton, calls).0.failure()
    {
        decision.reason.insert_str(0, &(failure + ", "));
    }
    decision
}

/// The sequences of a pattern without `*` can all be tried.
pub fn scenario(
    inquiry: &Inquiry<'_>,
    head: (&str, Kind, Span),
    block: &Block,
    automaton: Option<&Automaton>,
) -> Decision {
    let enumerated = || partition::shortest(inquiry.model, block, inquiry.options);
    let is_first = !block.pattern.is_endless() && block.pattern.shortest() > 0;
    let mut watched = Watched {
        failure: if is_first { enumerated() } else { Finding::default() },
        ..Watched::default()
    };
    if is_open(&watched.failure)
        && let Some(automaton) = automaton
    {
        let (_, _, span) = head;
        let found = watch(inquiry, automaton, span, Sought::Witness);
        watched = Watched { failure: better(watched.failure, found.failure), ..found };
    }
    if !is_first && is_open(&watched.failure) {
        watched.failure = better(watched.failure, enumerated());
    }
    watched.decision(head, Sought::Witness)
}

fn is_open(finding: &Finding) -> bool {
    finding.counterexample.is_none() && finding.proof.is_none()
}

fn better(first: Finding, second: Finding) -> Finding {
    if is_open(&second) && second.depth < first.depth { first } else { second }
}

fn watch(inquiry: &Inquiry<'_>, automaton: &Automaton, span: Span, sought: Sought) -> Watched {
    let model = inquiry.model;
    let undefined = |calls: &[_]| match Runner::along(model, automaton, calls).0.end {
        Some(End::Undefined(span)) => {
            Some(mbtgen_core::assertion::undefined(span).note(shown_by(model, calls)))
        }
        _ => None,
    };
    if let Some(end) = Runner::new(model, automaton).end {
        let counterexample = matches!(end, End::Failed { .. }).then(Vec::new);
        return Watched {
            failure: Finding { counterexample, ..Finding::default() },
            error: undefined(&[]),
            ..Watched::default()
        };
    }
    let woven = Woven::new(model, automaton, span, Purpose::Verdict);
    let has_failed = woven.has_failed.clone().and(woven.is_lost.clone().negated());
    let mut claims = vec![
        Claim::never("the assertion".to_owned(), has_failed),
        Claim::never("its being followed".to_owned(), woven.is_lost.clone()),
    ];
    claims[0].wants_shortest = sought == Sought::Counterexample;
    if sought == Sought::Counterexample {
        claims.push(Claim::never("its trigger".to_owned(), woven.is_triggered.clone()));
    }
    let mut findings =
        Inquiry { model: &woven.model, ..*inquiry }.decide(&claims, false).into_iter();
    // Nothing is known of the trigger if it was no claim.
    let [mut failure, lost, mut trigger] = [(); 3].map(|()| findings.next().unwrap_or_default());
    // The runner is the reference.
    let confirmed = failure.counterexample.take().map(|calls| woven.plain(&calls));
    failure.counterexample = confirmed
        .filter(|calls| Runner::along(model, automaton, calls).0.verdict() == Verdict::Fails);
    let doubt = woven.doubt.or(lost.counterexample.is_some().then_some(LOST));
    if lost.proof.is_none() {
        failure.depth = failure.depth.min(lost.depth);
    }
    if doubt.is_some() || lost.proof.is_none() {
        (failure.proof, trigger.proof) = (None, None);
    }
    let error = lost.counterexample.and_then(|calls| undefined(&woven.plain(&calls)));
    Watched { failure, trigger, doubt, error }
}

impl Watched {
    fn decision(self, head: (&str, Kind, Span), sought: Sought) -> Decision {
        let mut decision = Decision::new(head, sought, self.failure);
        if decision.verdict == Verdict::Unknown
            && self.error.is_none()
            && let Some(doubt) = self.doubt
        {
            decision.reason += &format!(": {doubt}");
        }
        Decision { errors: Vec::from_iter(self.error), ..decision }
    }
}
