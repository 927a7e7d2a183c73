//! Decides what a spec says about itself: invariants, faults, properties and assertions.

pub mod decide;
mod proved;
mod scenarios;
mod sequences;

use crate::partition;
use crate::reach::claim::{Claim, may_lack_an_outcome};
use crate::reach::nulls;
use decide::{Finding, Grounds, Inquiry};
use mbtgen_core::diagnostic::{Diagnostic, counted};
use mbtgen_core::interpret::Call;
use mbtgen_core::model::Model;
use mbtgen_core::model::assertion::{Claim as Property, Verdict};
use mbtgen_core::model::hypothesis::Block;
use mbtgen_core::options::Options;
use mbtgen_core::source::{Sources, Span};
use mbtgen_suite::describe_call;
pub use proved::ProvedAssertions;

pub const FAULTS: &str = "no fault of the spec";
/// Whether there is something to pick is asked along all sequences up to this length that the steps allow.
const SURVEYED_LENGTH: usize = 3;
const SURVEYED_STEPS: usize = 5_000;

pub struct Decision {
    pub name: String,
    pub kind: Kind,
    pub span: Span,
    pub verdict: Verdict,
    pub reason: String,
    /// There is none if that is not known.
    pub is_vacuous: Option<bool>,
    pub witness: Option<Vec<Call>>,
    /// For `fails` with a witness: that no shorter one exists.
    pub is_shortest: bool,
    /// What it says of shorter sequences, or of the depth, holds only within the bounds.
    pub is_bounded: bool,
    /// For `unknown`: no sequence of so many steps decides it.
    pub depth: Option<usize>,
    pub errors: Vec<Diagnostic>,
}

/// What a decision is about.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Invariant,
    Property,
    Assertion,
    /// Those of an assertion.
    Scenarios,
    /// Those of a chart.
    Examples,
    Faults,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Invariant => "invariant",
            Self::Property => "property",
            Self::Assertion => "assertion",
            Self::Scenarios => "scenarios",
            Self::Examples => "examples",
            Self::Faults => "faults",
        }
    }
}

/// Which verdict a sequence gives.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sought {
    Counterexample,
    Witness,
}

/// In the order written, with faults last.
pub fn decide(model: &Model, sources: &Sources, options: Options, depth: usize) -> Vec<Decision> {
    // An invariant that is checked would end each run that breaks it, and hide the others.
    let unchecked = Model { invariants: Vec::new(), ..model.clone() };
    let inquiry = Inquiry { model: &unchecked, sources, options, depth, lemmas: &[] };
    let flow = nulls::Flow::of(model);
    let (plain, others): (Vec<_>, Vec<_>) =
        model.invariants.iter().partition(|invariant| flow.keeps(invariant));
    let invariants = Vec::from_iter(others.iter().copied().map(Claim::of));
    let properties = claims_of_properties(model);
    let claims = [&invariants[..], &properties].concat();
    let count = invariants.len();
    let mut findings = inquiry.decide(&claims, true);
    let faults =
        faults(&unchecked, options, findings.pop().expect("the last finding is about faults"));
    let proved = claims.iter().zip(&findings).filter(|(_, finding)| finding.proof.is_some());
    let lemmas = Vec::from_iter(proved.map(|(claim, _)| claim.clone()));
    let inquiry = Inquiry { model, lemmas: &lemmas, ..inquiry };
    let mut of_properties = findings.split_off(count);
    if findings.iter().any(|finding| finding.counterexample.is_some()) && !properties.is_empty() {
        of_properties = inquiry.decide(&properties, false);
    }
    let no_null = Finding { proof: Some(Grounds::NoNullIsStored), ..Finding::default() };
    let plain = plain.into_iter().map(|invariant| (invariant, no_null.clone()));
    let invariants = others.into_iter().zip(findings).chain(plain).map(|(invariant, finding)| {
        let name = invariant.name.as_deref().unwrap_or(&invariant.title);
        Decision::new((name, Kind::Invariant, invariant.span), Sought::Counterexample, finding)
    });
    let mut all = Vec::from_iter(invariants);
    let mut findings = of_properties.into_iter();
    for property in &model.claims.properties {
        let head = (&*property.name, Kind::Property, property.span);
        let mut next = || findings.next().expect("each claim has a finding");
        all.push(match &property.claim {
            Property::Possibly(_) => Decision::new(head, Sought::Witness, next()),
            Property::Always(_, None) => Decision::new(head, Sought::Counterexample, next()),
            Property::Always(..) => Decision::new(head, Sought::Counterexample, next())
                .unless_vacuous(&next(), "the left side of its `implies`", "true"),
            Property::Bracketed { .. } => {
                let (surely, perhaps) = (next(), next());
                let depth = surely.depth.min(perhaps.depth);
                let is_bounded = surely.is_bounded || perhaps.is_bounded;
                let finding = Finding { proof: surely.proof, depth, is_bounded, ..perhaps };
                let mut decision = Decision::new(head, Sought::Counterexample, finding);
                if let (Verdict::Unknown, Some(calls)) = (decision.verdict, surely.counterexample) {
                    decision.reason = perhaps_stuck(model, &calls);
                }
                decision
            }
            Property::Scenario(block, automaton) => {
                sequences::scenario(&inquiry, head, block, automaton.as_deref())
            }
        });
    }
    all.extend(model.claims.assertions.iter().map(|each| sequences::assertion(&inquiry, each)));
    all.extend(scenarios::of_assertions(model));
    all.sort_by_key(|decision| decision.span);
    all.extend(scenarios::of_charts(model));
    all.push(faults);
    qualify_proofs(&mut all);
    all
}

/// Why it is unknown whether the state after these calls is a deadlock.
fn perhaps_stuck(model: &Model, calls: &[Call]) -> String {
    let calls = Vec::from_iter(calls.iter().map(|call| describe_call(model, call)));
    let when = match &calls[..] {
        [] => "at the start".to_owned(),
        _ => format!("after `{}`", calls.join(" ; ")),
    };
    format!(
        "{when}, none of the calls that were tried leads on, but another argument or a later `now` may"
    )
}

/// A run ends at a fault, so a proof says nothing about what would come after one.
fn qualify_proofs(all: &mut [Decision]) {
    let has_failed =
        |kind| all.iter().any(|each| each.kind == kind && each.verdict == Verdict::Fails);
    let (invariant, fault) = (has_failed(Kind::Invariant), has_failed(Kind::Faults));
    for decision in
        all.iter_mut().filter(|each| each.witness.is_none() && each.verdict != Verdict::Unknown)
    {
        decision.reason += match decision.kind {
            Kind::Property | Kind::Assertion if invariant || fault => {
                "; that is about runs without a fault or a broken invariant"
            }
            Kind::Invariant if fault => "; that is about runs without a fault",
            Kind::Faults if invariant && !fault => ", apart from the invariants that fail",
            _ => "",
        };
    }
}

/// A premise follows its property.
fn claims_of_properties(model: &Model) -> Vec<Claim> {
    let claims = model.claims.properties.iter().flat_map(|property| {
        let title = format!("the property `{}`", property.name);
        match &property.claim {
            Property::Possibly(condition) => vec![Claim::never(title, condition.clone())],
            Property::Always(condition, premise) => {
                let premise = premise
                    .clone()
                    .map(|premise| Claim::never(format!("the premise of {title}"), premise));
                [Claim::always(title, condition.clone())].into_iter().chain(premise).collect()
            }
            Property::Bracketed { surely, perhaps } => [surely, perhaps]
                .map(|condition| Claim::always(title.clone(), condition.clone()))
                .into(),
            Property::Scenario(..) => Vec::new(),
        }
    });
    claims.collect()
}

fn faults(model: &Model, options: Options, finding: Finding) -> Decision {
    let mut errors = partition::fault_diagnostics(model, finding.counterexample.as_slice());
    let mut decision =
        Decision::new((FAULTS, Kind::Faults, Span::default()), Sought::Counterexample, finding);
    if decision.verdict == Verdict::Unknown && may_lack_an_outcome(model) {
        let blocks =
            Vec::from_iter((1..=SURVEYED_LENGTH).map(|length| Block::all_sequences(model, length)));
        let (found, length) = partition::survey(model, &blocks, options, SURVEYED_STEPS);
        errors.extend(found.into_iter().filter(Diagnostic::is_error));
        let length = length.min(decision.depth.unwrap_or(0));
        decision.depth = Some(length);
        decision.reason = format!(
            "no sequence of up to {} shows one, but there is no proof that the system always has something to pick",
            counted(length, "step")
        );
    }
    if let Some(first) = errors.first() {
        decision.verdict = Verdict::Fails;
        decision.depth = None;
        decision.reason = first.message.clone();
    }
    Decision { errors, ..decision }
}

impl Decision {
    fn new((name, kind, span): (&str, Kind, Span), sought: Sought, finding: Finding) -> Self {
        let is_shortest = finding.is_shortest();
        let bounds = if finding.is_bounded { " within the bounds" } else { "" };
        let depth = counted(finding.depth, "step");
        let (verdict, reason) = match (&finding.counterexample, &finding.proof, sought) {
            (Some(calls), _, _) if calls.is_empty() => (
                if sought == Sought::Witness { Verdict::Holds } else { Verdict::Fails },
                "at the start".to_owned(),
            ),
            (Some(calls), _, Sought::Witness) => {
                (Verdict::Holds, format!("after {}", counted(calls.len(), "step")))
            }
            (Some(calls), _, Sought::Counterexample) => {
                let rest = match is_shortest {
                    true => format!("no shorter sequence{bounds} does that"),
                    false if finding.depth == 0 => {
                        "it is undecided whether a shorter one does that".to_owned()
                    }
                    false => format!(
                        "none of up to {depth}{bounds} does that, and those between are undecided"
                    ),
                };
                (Verdict::Fails, format!("after {}; {rest}", counted(calls.len(), "step")))
            }
            (_, Some(proof), Sought::Counterexample) => (Verdict::Holds, format!("proved {proof}")),
            (_, Some(proof), Sought::Witness) => {
                (Verdict::Fails, format!("it has no witness, as is proved {proof}"))
            }
            (_, _, Sought::Counterexample) => (
                Verdict::Unknown,
                format!("no sequence of up to {depth}{bounds} breaks it, and no proof was found"),
            ),
            (_, _, Sought::Witness) => (
                Verdict::Unknown,
                format!(
                    "no sequence of up to {depth}{bounds} is a witness, and no proof was found that none is"
                ),
            ),
        };
        Self {
            name: name.to_owned(),
            kind,
            span,
            verdict,
            reason,
            is_vacuous: Some(false),
            is_shortest: is_shortest && sought == Sought::Counterexample,
            is_bounded: finding.is_bounded && finding.proof.is_none(),
            depth: (verdict == Verdict::Unknown).then_some(finding.depth),
            witness: finding.counterexample,
            errors: Vec::new(),
        }
    }

    /// `trigger` is about the claim that the subject never comes about.
    fn unless_vacuous(mut self, trigger: &Finding, subject: &str, verb: &str) -> Self {
        match (&trigger.counterexample, &trigger.proof) {
            _ if self.verdict == Verdict::Fails => {}
            (Some(_), _) => {}
            (None, Some(_)) => {
                self.is_vacuous = Some(true);
                self.reason += &format!("; vacuous, since {subject} is never {verb}");
            }
            (None, None) => {
                self.is_vacuous = None;
                self.reason +=
                    &format!("; perhaps vacuous, since {subject} was never seen to be {verb}");
            }
        }
        self
    }
}
