//! Runs a model that has probes in it: to see what a step does, or as one of its mutants (mutant schemata).

use rustc_hash::FxHashMap;

use super::{Call, Direction, Faulty, Machine, Step};
use crate::limits;
use crate::model::{
    AttributeId, ClassId, Decomposition, Expr, Footprint, Model, ObjectId, Primitive, ProbeId,
    Probed, State, Value,
};

/// What a probe or a variant may cost beyond the step itself. A mutant may well not end.
const SPARE_WORK: usize = 200_000;
/// What it costs to note a probe's value, and to work out its distances.
const WORK_PER_PROBE: usize = 6;

/// An attribute of one object, or with `None` whether the object exists.
pub type Cell = (ObjectId, Option<AttributeId>);

/// A count for each probe, in two parts. A probe is evaluated only while its count is not 0.
#[derive(Clone, Copy, Default)]
pub struct Demand<'w>(pub &'w [u32], pub &'w [u32]);

impl Demand<'_> {
    #[inline]
    fn has(self, probe: ProbeId) -> bool {
        *self.0.get(probe.0).unwrap_or_else(|| &self.1[probe.0 - self.0.len()]) > 0
    }
}

#[derive(Default)]
pub struct Probing<'w> {
    pub demand: Demand<'w>,
    /// A measure gives its value, and a variant whether it differs from the usual value.
    pub notes: Vec<(ProbeId, Value)>,
    /// The operands of each comparison of two plain values, if they are wanted. A search wants
    /// them, and is content with notes on only some elements of a large lookup.
    pub comparisons: Option<&'w mut Vec<[Value; 2]>>,
    /// The variants in iterators and recursions, of which only the first difference is noted.
    pub repeated: FxHashMap<ProbeId, bool>,
    pub read: Footprint,
    pub sought: &'w [Cell],
    pub has_read_sought: bool,
    /// An `elapse` that fires more timers than these counts as unassumed.
    pub most_timers: Option<usize>,
    /// The evaluations of the step itself, even if it ends in a fault, and those of its probes.
    pub work: usize,
    pub probe_work: usize,
}

#[derive(Default)]
pub(super) enum Mode<'m, 'w> {
    #[default]
    Plain,
    Probed(&'m mut Probing<'w>),
    /// It checks no `assume` and no invariant, as a faulty system would not.
    Mutant(&'m [ProbeId]),
    /// Checks as little as a mutant, and makes rounding errors.
    Rounded(Direction),
    /// Evaluates a probe, which must leave no trace.
    InProbe,
}

pub fn probed_step(
    model: &Model,
    state: &State,
    call: &Call,
    probing: &mut Probing<'_>,
) -> Faulty<Step> {
    let mut machine = Machine::new(model, state, &call.arguments);
    machine.mode = Mode::Probed(probing);
    let step = machine.step(call, Decomposition::Paths);
    let work = machine.work;
    probing.work = work;
    step
}

/// For a model without probes, in which to gather comparisons or to bound a wait.
pub fn watched_step(
    model: &Model,
    state: &State,
    call: &Call,
    splitting: Decomposition,
    mut probing: Probing<'_>,
) -> Faulty<Step> {
    let mut machine = Machine::new(model, state, &call.arguments);
    machine.mode = Mode::Probed(&mut probing);
    machine.step(call, splitting)
}

/// A variant comes with the switches that it needs. Without one, it is the usual code
/// that runs on the mutant's state. Also gives the work, even that of a fault.
pub fn mutant_step(
    model: &Model,
    state: &State,
    call: &Call,
    variant: &[ProbeId],
    usual_work: usize,
) -> (Faulty<Step>, usize) {
    let mut machine = Machine::new(model, state, &call.arguments);
    machine.mode = Mode::Mutant(variant);
    machine.work = limits::STEP_WORK.saturating_sub(8 * usual_work + SPARE_WORK);
    let start = machine.work;
    let step = machine.step(call, Decomposition::None);
    let work = machine.work - start;
    (step.map(|step| Step { work, ..step }), work)
}

impl Machine<'_, '_> {
    #[inline]
    pub(super) fn is_idle(&self, probed: &Probed) -> bool {
        match &self.mode {
            Mode::Probed(probing) => !probing.demand.has(probed.switch),
            Mode::Mutant(variant) => !variant.contains(&probed.switch),
            Mode::Plain | Mode::InProbe | Mode::Rounded(_) => true,
        }
    }

    #[inline(never)]
    pub(super) fn probed(&mut self, probed: &Probed) -> Faulty<Value> {
        let value = self.evaluate(&probed.inner)?;
        self.bind(probed.slot, value.clone());
        match &self.mode {
            Mode::Mutant([active, ..]) if let Some(variant) = probed.variant(*active) => {
                self.evaluate(variant)
            }
            Mode::Probed(probing) => {
                let demand = probing.demand;
                let may_repeat = self.splitting == Decomposition::None;
                for probe in probed.probes.iter().filter(|probe| demand.has(probe.id)) {
                    let is_repeated = may_repeat && probe.is_variant;
                    let earlier = if is_repeated { self.has_differed(probe.id) } else { None };
                    if earlier == Some(true) {
                        continue;
                    }
                    let seen = self.probe(&probe.code);
                    let note = if probe.is_variant {
                        Value::Boolean(!seen.is_identical(&value))
                    } else {
                        seen
                    };
                    if let Mode::Probed(probing) = &mut self.mode
                        && (earlier.is_none() || note.is_true())
                    {
                        if is_repeated {
                            probing.repeated.insert(probe.id, note.is_true());
                        }
                        probing.notes.push((probe.id, note));
                    }
                }
                Ok(value)
            }
            _ => Ok(value),
        }
    }

    pub(super) fn most_timers(&self) -> usize {
        match &self.mode {
            Mode::Probed(Probing { most_timers: Some(most), .. }) => *most,
            _ => limits::TIMERS_IN_ELAPSE,
        }
    }

    fn has_differed(&self, variant: ProbeId) -> Option<bool> {
        let Mode::Probed(probing) = &self.mode else { return None };
        probing.repeated.get(&variant).copied()
    }

    fn probe(&mut self, code: &Expr) -> Value {
        let mode = std::mem::replace(&mut self.mode, Mode::InProbe);
        let work = self.work;
        self.work = limits::STEP_WORK.saturating_sub(work + SPARE_WORK);
        let start = self.work;
        let value = self.without_decisions(|machine| machine.evaluate(code));
        self.mode = mode;
        if let Mode::Probed(probing) = &mut self.mode {
            probing.probe_work += WORK_PER_PROBE + self.work - start;
        }
        self.work = work;
        value.unwrap_or(Value::INVALID)
    }

    #[inline]
    pub(super) fn note_read(&mut self, object: ObjectId, attribute: AttributeId) {
        if let Mode::Probed(probing) = &mut self.mode {
            probing.read.add(attribute);
            probing.has_read_sought |= probing.sought.contains(&(object, Some(attribute)));
        }
    }

    pub(super) fn note_reads(&mut self, objects: &[Value], attribute: AttributeId) {
        if let Mode::Probed(probing) = &mut self.mode {
            let is_read =
                |cell: &Cell| cell.1 == Some(attribute) && objects.contains(&Value::Object(cell.0));
            probing.read.add(attribute);
            probing.has_read_sought |= probing.sought.iter().any(is_read);
        }
    }

    pub(super) fn note_population(&mut self, class: ClassId) {
        if let Mode::Probed(probing) = &mut self.mode {
            let is_of_class = |id| {
                self.state
                    .object(id)
                    .is_some_and(|object| self.model.is_kind_of(object.class, class))
            };
            probing.read.add_population(class);
            probing.has_read_sought |=
                probing.sought.iter().any(|cell| cell.1.is_none() && is_of_class(cell.0));
        }
    }

    pub(super) fn note_comparison(&mut self, primitive: &Primitive, operands: &[Value]) {
        use Primitive as P;
        use Value as V;
        if let Mode::Probed(Probing { comparisons: Some(comparisons), .. }) = &mut self.mode
            && let P::Equal | P::AtMost | P::AtLeast | P::StartsWith | P::EndsWith = primitive
            && let [a @ (V::Integer(_) | V::Fraction(_) | V::String(_) | V::Literal(_)), b] =
                operands
        {
            comparisons.push([a.clone(), b.clone()]);
        }
    }
}
