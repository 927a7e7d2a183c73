//! Runs a model that has probes in it, with all the paths of a step merged into one.

use rustc_hash::FxHashSet;

use super::value::{Algebra, Shape, Symbolic};
use super::{Call, Doubted, Executor, Output, Stop, Stopped};
use crate::term::{Sort, Term, Terms};
use mbtgen_core::model::{
    Domain, Expr, ExprKind, Gate, IteratorKind, Operation, Post, Primitive, ProbeId, Probed,
};

#[derive(Default)]
pub struct Probing<'a> {
    /// By probe: whether to evaluate it.
    pub demand: &'a [bool],
    pub mutant: Option<ProbeId>,
    pub notes: Vec<Note>,
    /// Where this holds, anything about the step may be wrong.
    pub doubt: Option<Term>,
    /// These are faults whatever is in doubt.
    pub sure_faults: Vec<Term>,
    pub(super) is_probing: bool,
}

pub struct Note {
    pub probe: ProbeId,
    pub guard: Term,
    /// A measure gives its value, and a variant whether it differs from the usual value.
    pub value: Option<Symbolic>,
    /// Where this holds, the probe may have been passed with any value.
    pub doubt: Term,
}

pub struct Merged {
    /// The arguments are of their types.
    pub is_admitted: Term,
    pub is_assumed: Term,
    pub is_accepted: Term,
    /// Where this holds, `is_accepted` may be wrong.
    pub pre_doubt: Term,
    /// No condition surely drops the picks.
    pub is_kept: Term,
    pub output: Output,
    /// Its messages are the reasons that the model allows.
    pub refusal: Output,
    /// The `assume` is itself a fault.
    is_undecidable: Term,
    /// A round of `elapse` starts a timer without delay, so the rounds may not end.
    pub may_stand_still: Term,
}

impl Merged {
    /// `faults` has those that the executor met.
    pub fn shows_a_fault(&self, terms: &Terms, operation: &Operation, faults: Term) -> Term {
        let lacks_result = terms.all([
            Term::of(operation.result.is_some()),
            self.is_accepted,
            self.is_kept,
            self.output.result.invalid(),
        ]);
        let later = terms.and(self.is_assumed, terms.or(faults, lacks_result));
        terms.and(self.is_admitted, terms.or(self.is_undecidable, later))
    }
}

impl Executor<'_> {
    /// The step changes nothing unless the condition holds.
    pub fn merged_step_where(&mut self, condition: Term, call: &Call) -> Stopped<Merged> {
        self.guard = condition;
        self.merged_step(call)
    }

    /// Unlike `step`, this assumes nothing and never forks. It does not check the invariants.
    pub fn merged_step(&mut self, call: &Call) -> Stopped<Merged> {
        let terms = self.terms;
        let operation = &self.model[call.operation];
        let mut admitted = vec![terms.or(self.begin(call), self.before.doubt_of(None))];
        self.probing.is_probing = true;
        for admits in &operation.admits {
            let mut so_far = Term::TRUE;
            for conjunct in super::conjuncts(admits) {
                let outcome = self.under(so_far, |executor| executor.doubted(conjunct))?;
                let Some((value, doubt)) = outcome else { break };
                so_far = terms.and(so_far, terms.or(self.algebra.truth(&value).holds, doubt));
            }
            admitted.push(so_far);
        }
        self.probing.is_probing = false;
        let is_assumed = terms.any(self.opens(operation.assume.as_ref())?);
        let is_undecidable = terms.any(self.faults.iter().copied());
        let [is_accepted, pre_doubt] = self.opens(operation.pre.as_ref())?;
        let mut refusal = Output::empty();
        if !operation.grounds.is_empty() {
            let reasons = self
                .under(terms.not(is_accepted), |executor| executor.reasons(&operation.grounds))?;
            refusal = reasons.unwrap_or(refusal);
        }
        self.kept = Some(Term::TRUE);
        self.branch_doubt = pre_doubt;
        self.under(is_accepted, |executor| executor.run(&operation.post))?;
        let output = std::mem::replace(&mut self.output, Output::empty());
        let is_admitted = terms.all(admitted);
        let is_kept = self.kept.take().unwrap_or(Term::TRUE);
        Ok(Merged {
            is_admitted,
            is_assumed,
            is_accepted,
            pre_doubt,
            is_kept,
            output,
            refusal,
            is_undecidable,
            may_stand_still: self.may_stand_still,
        })
    }

    /// That a post which only requires finds no fault, as far as that is free of doubt.
    pub fn satisfies(&mut self, check: &Post, arguments: Vec<Doubted>) -> Term {
        self.slots = arguments;
        self.probing.doubt = Some(Term::FALSE);
        let holds = match self.run(check) {
            Ok(()) => self.terms.not(self.terms.any(self.faults.iter().copied())),
            Err(Stop::Fault) => Term::FALSE,
            Err(Stop::DeadEnd | Stop::TooLarge | Stop::PastTimers) => Term::TRUE,
        };
        self.terms.or(holds, self.probing.doubt.unwrap_or(Term::TRUE))
    }

    /// That the gate holds, and the doubt about that.
    fn opens(&mut self, gate: Option<&Gate>) -> Stopped<[Term; 2]> {
        let Some(gate) = gate else { return Ok([Term::TRUE, Term::FALSE]) };
        let (value, doubt) = self.doubted(&gate.condition)?;
        self.fault(self.algebra.undefined(&value))?;
        let holds = self.algebra.truth(&value).holds;
        // What a chart or a net adds to a gate has no probe that would make an unknown of it.
        if doubt != Term::FALSE
            && let Some(unknown) = self.chooser.unknown(Sort::Boolean)
        {
            return Ok([self.terms.choose(doubt, unknown, holds), Term::FALSE]);
        }
        Ok([holds, doubt])
    }

    pub(super) fn probed(&mut self, probed: &Probed) -> Stopped<Symbolic> {
        let terms = self.terms;
        let (mut value, mut doubt) = self.doubted(&probed.inner)?;
        if doubt != Term::FALSE
            && !self.probing.is_probing
            && let Some(unknown) = self.unknown_value(&probed.domain, may_be_null(&probed.inner))
        {
            value = self.algebra.merge(doubt, &unknown, &value);
            doubt = Term::FALSE;
        }
        self.doubt = terms.or(self.doubt, doubt);
        let value_doubt = doubt;
        self.bind(probed.slot, (value.clone(), value_doubt));
        if self.probing.is_probing {
            return Ok(value);
        }
        if let Some(variant) = self.probing.mutant.and_then(|active| probed.variant(active)) {
            return self.evaluate(variant);
        }
        let demand = self.probing.demand;
        for probe in probed.probes.iter().filter(|probe| demand.get(probe.id.0) == Some(&true)) {
            let (mut seen, mut doubt) = self.probe(&probe.code)?;
            if probe.is_variant {
                let mut algebra = Algebra::new(terms);
                let is_same = algebra.identical(&value, &seen);
                seen = algebra.scalar(terms.not(is_same));
                doubt = terms.any([doubt, value_doubt, terms.and(self.guard, algebra.doubt)]);
            }
            self.guarded_acts += 1;
            let note = Note { probe: probe.id, guard: self.guard, value: Some(seen), doubt };
            self.probing.notes.push(note);
        }
        Ok(value)
    }

    /// Any value of a plain type, `null` and `invalid` included.
    fn unknown_value(&mut self, domain: &Domain, may_be_null: bool) -> Option<Symbolic> {
        let shape = match domain {
            Domain::Boolean => Shape::Scalar(self.chooser.unknown(Sort::Boolean)?),
            Domain::Integer => Shape::Scalar(self.chooser.unknown(Sort::Integer)?),
            Domain::Real => Shape::Scalar(self.chooser.unknown(Sort::Real)?),
            Domain::String => Shape::Scalar(self.chooser.unknown(Sort::String)?),
            Domain::Enum(_) => Shape::Literal(self.chooser.unknown(Sort::Integer)?),
            Domain::Unknown
            | Domain::Named(_)
            | Domain::Range(..)
            | Domain::Class(_)
            | Domain::Optional(_)
            | Domain::Tuple(_)
            | Domain::Collection(..) => return None,
        };
        let invalid = self.chooser.unknown(Sort::Boolean)?;
        let null = if may_be_null { self.chooser.unknown(Sort::Boolean)? } else { Term::FALSE };
        Some(self.algebra.value(invalid, self.terms.and_not(null, invalid), shape))
    }

    /// Past a bound, code may run that has not run here, or run on other values.
    pub(super) fn doubt_probes_in(&mut self, expr: &Expr, doubt: Term) {
        if self.probing.demand.is_empty() || self.probing.doubt.is_none() || doubt == Term::FALSE {
            return;
        }
        let (model, aliases) = (self.model, self.aliases);
        let mut pending = vec![expr];
        let mut is_seen = vec![false; aliases.len()];
        while let Some(expr) = pending.pop() {
            model.walk_with_defs(expr, &mut |part| match &part.kind {
                ExprKind::Probed(inner) => {
                    inner.probes.iter().for_each(|probe| self.note_doubt(probe.id, doubt))
                }
                ExprKind::Alias(index) if !std::mem::replace(&mut is_seen[*index], true) => {
                    pending.push(&aliases[*index])
                }
                _ => {}
            });
        }
    }

    /// Like `doubt_probes_in`, for the code that runs only if some value says so. Any other probe is
    /// passed whatever is in doubt, and knows the doubt about its own value.
    pub(super) fn doubt_controlled_probes(&mut self, expr: &Expr, doubt: Term) {
        if self.probing.demand.is_empty() || self.probing.doubt.is_none() {
            return;
        }
        let (model, aliases) = (self.model, self.aliases);
        let mut pending = vec![expr];
        let mut seen = FxHashSet::default();
        while let Some(expr) = pending.pop() {
            if !seen.insert(std::ptr::from_ref(expr)) {
                continue;
            }
            match &expr.kind {
                ExprKind::Probed(probed) => pending.push(&probed.inner),
                ExprKind::Attribute(inner, ..)
                | ExprKind::IsInstance(inner, _)
                | ExprKind::Before(inner)
                | ExprKind::Decision(_, inner) => pending.push(inner),
                ExprKind::Apply(_, operands) => pending.extend(operands),
                ExprKind::Alias(index) => pending.push(&aliases[*index]),
                ExprKind::Let(_, value, body) => pending.extend([&**value, body]),
                ExprKind::Strict(_, bindings, _) => {
                    pending.extend(bindings.iter().map(|each| &each.1))
                }
                ExprKind::Call(def, arguments, _) if !model[*def].is_recursive => {
                    pending.extend(arguments.iter().chain([&model[*def].body]));
                }
                ExprKind::If(parts) => {
                    pending.push(&parts[0]);
                    parts[1..].iter().for_each(|branch| self.doubt_probes_in(branch, doubt));
                }
                ExprKind::Logic(_, operands) => {
                    pending.push(&operands[0]);
                    self.doubt_probes_in(&operands[1], doubt);
                }
                ExprKind::Iterate(iteration) => {
                    pending.push(&iteration.source);
                    if let IteratorKind::Fold { initial, .. } = &iteration.iterator {
                        pending.push(initial);
                    }
                    self.doubt_probes_in(&iteration.body, doubt);
                }
                _ => self.doubt_probes_in(expr, doubt),
            }
        }
    }

    fn note_doubt(&mut self, probe: ProbeId, doubt: Term) {
        if self.probing.doubt.is_some() && self.probing.demand.get(probe.0) == Some(&true) {
            let doubt = self.terms.and(self.guard, doubt);
            self.probing.notes.push(Note { probe, guard: self.guard, value: None, doubt });
        }
    }

    /// A probe that goes past a limit is in doubt, and no fault of the spec.
    pub(super) fn probe(&mut self, code: &Expr) -> Stopped<Doubted> {
        let faults = self.faults.len();
        let step_doubt = self.probing.doubt;
        self.probing.is_probing = true;
        let outcome = self.without_decisions(|executor| executor.doubted(code));
        self.probing.is_probing = false;
        self.probing.doubt = step_doubt;
        let is_past_limit = self.terms.any(self.faults.drain(faults..));
        outcome.map(|(value, doubt)| (value, self.terms.or(doubt, is_past_limit)))
    }

    pub(super) fn widen_step_doubt(&mut self, doubt: Term) {
        if let Some(all) = &mut self.probing.doubt {
            *all = self.terms.or(*all, self.terms.and(self.guard, doubt));
        }
    }
}

fn may_be_null(expr: &Expr) -> bool {
    use Primitive as P;
    !matches!(
        expr.kind,
        ExprKind::Strict(
            "min" | "max" | "count" | "indexOf" | "includes" | "excludes" | "includesKey",
            ..
        ) | ExprKind::Apply(
            P::Sum | P::Size | P::IsEmpty | P::Add | P::Subtract | P::Multiply | P::Equal,
            _
        )
    )
}
