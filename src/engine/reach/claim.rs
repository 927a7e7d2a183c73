//! A condition that is to hold in every state, as a goal for the search and a guess for the prover.

use std::sync::Arc;

use super::proof::{Candidate, CandidateForm};
use mbtgen_core::inputs::Inputs;
use mbtgen_core::interpret::{self, Call, Response};
use mbtgen_core::model::hypothesis::GoalKind;
use mbtgen_core::model::{
    ClassId, Decomposition, Def, DefId, Domain, Expr, ExprKind, Form, Invariant, Measure, Model,
    OperationId, Post, SYSTEM, SYSTEM_CLASS, Slot, Time, Value, Written, build,
};
use mbtgen_walk::walker::Walker;

const START_TRIES: usize = 1_000;

#[derive(Clone)]
pub struct Claim {
    /// It is about each object of this class, which stands in the first slot.
    class: ClassId,
    /// It is never undefined.
    condition: Expr,
    title: String,
    pub wants_shortest: bool,
}

impl Claim {
    /// An undefined value breaks it.
    pub fn always(title: String, condition: Expr) -> Self {
        Self { class: SYSTEM_CLASS, condition: condition.surely(), title, wants_shortest: true }
    }

    /// Any counterexample will do.
    pub fn never(title: String, condition: Expr) -> Self {
        Self {
            class: SYSTEM_CLASS,
            condition: condition.surely().negated(),
            title,
            wants_shortest: false,
        }
    }

    pub fn of(invariant: &Invariant) -> Self {
        let (class, check) = match &invariant.check {
            Post::ForAll {
                source: Expr { kind: ExprKind::AllInstances(class), .. }, body, ..
            } => (*class, &**body),
            check => (SYSTEM_CLASS, check),
        };
        let condition = passing(check, build::constant(Value::Boolean(true), invariant.span));
        Self { class, condition, title: invariant.title.clone(), wants_shortest: true }
    }

    fn for_all(&self) -> Expr {
        let span = self.condition.span;
        match self.class {
            SYSTEM_CLASS => build::bind(
                Slot(0),
                Expr::new(span, ExprKind::Named(SYSTEM)),
                self.condition.clone(),
            ),
            class => Expr::new(span, ExprKind::AllInstances(class))
                .for_all(Slot(0), self.condition.clone()),
        }
    }

    pub fn holds_at_first(&self, model: &Model) -> bool {
        interpret::evaluate(model, &model.initial, &self.for_all(), &[])
            .is_ok_and(|value| value.is_true())
    }

    /// The prover sees only some objects, so it takes them one by one only if each stands alone.
    pub fn candidate(&self, model: &Model) -> Candidate {
        let (mut attributes, mut counts_objects) = (Vec::new(), false);
        model.walk_with_defs(&self.condition, &mut |part| match part.kind {
            ExprKind::Attribute(_, attribute, _) => attributes.push(attribute),
            ExprKind::AllInstances(_) | ExprKind::IsInstance(..) => counts_objects = true,
            ExprKind::Named(id) => counts_objects |= id != SYSTEM,
            _ => {}
        });
        let mut own_reads = 0;
        self.condition.walk(&mut |part| match &part.kind {
            ExprKind::Attribute(object, ..) if matches!(object.kind, ExprKind::Local(Slot(0))) => {
                own_reads += 1
            }
            _ => {}
        });
        let is_alone = own_reads == attributes.len() && !counts_objects;
        let (class, condition) = if is_alone {
            (self.class, self.condition.clone())
        } else {
            (SYSTEM_CLASS, self.for_all())
        };
        let counts_objects = counts_objects || self.class != SYSTEM_CLASS;
        Candidate {
            class,
            text: self.title.clone(),
            condition,
            attributes,
            counts_objects,
            claim: None,
            form: CandidateForm::Condition,
        }
    }
}

/// That a post which only requires finds no fault, and then that `rest` holds.
fn passing(check: &Post, rest: Expr) -> Expr {
    match check {
        Post::Sequence(posts) => posts.iter().rfold(rest, |rest, post| passing(post, rest)),
        Post::Let(slot, value) => build::bind(*slot, value.clone(), rest),
        Post::Require(requirement) => requirement.condition.clone().surely().and(rest),
        _ => rest,
    }
}

/// A copy in which each step that changes anything has a goal for each claim that concerns it, by the
/// claim's place: to be the first to break it. Also gives the conditions that they are broken.
pub fn with_goals(
    plain: &Model,
    claims: &[Claim],
    concerns: impl Fn(OperationId, usize) -> bool,
) -> (Model, Vec<Expr>) {
    let mut model = plain.clone();
    let broken = claims.iter().map(|claim| {
        let (body, span) = (claim.for_all().negated(), claim.condition.span);
        model.defs.push(Def { name: "claim".into(), arity: 0, body, is_recursive: false });
        Expr::new(span, ExprKind::Call(DefId(model.defs.len() - 1), Vec::new(), Time::Implied))
    });
    let broken = Vec::from_iter(broken);
    for id in plain.operation_ids().filter(|id| !plain[*id].is_query) {
        let operation = &mut model.operations[id.0];
        let slot = Slot(
            operation
                .picks
                .iter()
                .map(|pick| pick.slot.0 + 1)
                .fold(operation.free_slot().0, usize::max),
        );
        let concerning = broken.iter().enumerate().filter(|(place, _)| concerns(id, *place));
        let goals = concerning.flat_map(|(place, is_broken)| {
            let span = is_broken.span;
            // A call that counts as written gives the comparisons of the claim their goals, which lead the search.
            let written =
                Some(Arc::new(Written { span, domain: Domain::Boolean, form: Form::Other }));
            let was_broken = Expr::new(span, ExprKind::Before(is_broken.clone().into()));
            let (code, wanted) = (
                is_broken.clone().and(was_broken.negated()),
                vec![(format!("claim {place} is broken"), Value::Boolean(true))],
            );
            let measure = Post::Measure(
                Measure { kind: GoalKind::Assertions, span, code, wanted, breaks: Some(place) }
                    .into(),
            );
            [Post::Let(slot, Expr { written, ..is_broken.clone() }), measure]
        });
        operation.post =
            Post::Sequence([operation.post.clone()].into_iter().chain(goals).collect());
    }
    (model, broken)
}

/// The start comes in only one state, so one pick that it takes is a proof.
fn can_start(model: &Model) -> bool {
    let (Some(start), numbers) = (model.start_call(), Walker::numbers(model)) else { return false };
    let mut inputs =
        Inputs { model, numbers: &numbers, rng: fastrand::Rng::with_seed(0), most_elements: 2 };
    (0..START_TRIES).any(|_| {
        let call = Call {
            arguments: inputs.picks(&model[start.operation]).into_iter().collect(),
            ..start.clone()
        };
        interpret::step(model, &model.initial, &call, Decomposition::None)
            .is_ok_and(|step| !step.is_dropped && step.response != Response::Unassumed)
    })
}

/// Whether there is always something to pick is a question about all picks at once.
pub fn may_lack_an_outcome(model: &Model) -> bool {
    let mut has_conditions = false;
    let doubtful = model
        .operation_ids()
        .filter(|id| model[*id].may_drop_picks() && !(model.is_start(*id) && can_start(model)));
    for operation in doubtful.map(|id| &model[id]) {
        operation.post.walk(&mut |post| has_conditions |= matches!(post, Post::Condition(..)));
    }
    has_conditions
}
