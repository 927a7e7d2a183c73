//! Makes a planned test fit for a system that picks otherwise than planned.
//!
//! The plan is run again with its picks open. What an answer shows becomes a variable that the test
//! binds, and each pick is then put in terms of those where that can be done. Arguments become
//! expressions that keep later steps on their planned paths, and each step lists all the answers
//! that the model allows. Where that cannot be told exactly, it allows more, or is inconclusive.

mod answers;
mod arguments;
mod eliminate;
mod export;
mod learn;
mod parts;
mod restriction;
pub mod synthesis;

use std::sync::Arc;

use dashu_ratio::RBig;
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use crate::oracle::unfold::{self, Picks, Unfolded, unfold};
use crate::solver::{Answer, Path, Solver};
use crate::symbolic::{Algebra, Call, Merged, Symbolic, World};
use crate::term::{Term, Terms};
pub use arguments::Written;
use export::Exporter;
use mbtgen_core::budget::{Budget, Phase, WORK_PER_EFFORT};
use mbtgen_core::interpret::Response;
use mbtgen_core::model::hypothesis::Oracle as Rules;
use mbtgen_core::model::{Model, Name, Outline, Value};
use mbtgen_core::options::{Bounds, Options};
use mbtgen_suite::open::{Expr, Open};
use mbtgen_suite::{Opened, Step};
pub use restriction::{Restriction, Sighting, Sightings};

/// So many times may a test go back to change the arguments of earlier steps.
const REVISIONS: usize = 8;
/// So many steps share the effort of one question. A question left open only makes a step less exact.
const STEPS_PER_EFFORT: u32 = 10;

pub struct Opener<'t> {
    model: &'t Model,
    rules: &'t Rules,
    terms: &'t Terms,
    solver: Solver<'t>,
    bounds: Bounds,
    effort_per_step: u64,
    /// An argument that equals a value which was seen is that value, however common it is.
    follows_equal_values: bool,
}

/// What is known before a step. The path's witness is the plan.
#[derive(Clone)]
struct Progress {
    world: World,
    path: Path,
    /// The variables that the test has bound.
    seen: IndexMap<Term, Name>,
    /// The terms that have been put in terms of what was seen, in order.
    definitions: Vec<(Term, Term)>,
    names: export::Names,
    /// Some run of the model may be missing from the path, so no answer can be called wrong.
    is_incomplete: bool,
}

/// The test being opened.
struct Draft<'a> {
    plan: &'a [Arc<Step>],
    written: Option<&'a Written<'a>>,
    restrictions: &'a [Restriction<'a>],
    /// One more than there are steps done.
    before: Vec<Progress>,
    done: Vec<Done>,
    /// For each step that has been looked at: the term of each plain value in its arguments.
    leaves: Vec<Vec<Term>>,
    revisions: usize,
}

struct Done {
    call: Call,
    merged: Merged,
    picks: Vec<Symbolic>,
    opened: Option<Opened>,
}

impl<'t> Opener<'t> {
    pub fn new(
        model: &'t Model,
        rules: &'t Rules,
        terms: &'t Terms,
        (bounds, effort): (Bounds, u32),
    ) -> Self {
        let share = effort.div_ceil(mbtgen_core::options::EFFORT_SHARE);
        let mut solver = Solver::thrifty(terms, share, 0);
        solver.use_string_theory(false);
        let effort_per_step = effort.div_ceil(STEPS_PER_EFFORT).into();
        Self { model, rules, terms, solver, bounds, effort_per_step, follows_equal_values: false }
    }

    /// For calls that a system has answered, whose ids may well be as small as 1.
    pub fn following_equal_values(self) -> Self {
        Self { follows_equal_values: true, ..self }
    }

    pub fn charged_to(self, budget: &'t Budget) -> Self {
        Self { solver: self.solver.charged_to(budget, Phase::Opening), ..self }
    }

    /// One entry for each step: `None` if the step is as planned whatever the system picks.
    pub fn open(
        &mut self,
        plan: &[Arc<Step>],
        written: Option<&Written<'_>>,
        restrictions: &[Restriction<'_>],
    ) -> Vec<Option<Opened>> {
        if plan.iter().all(|step| self.model[step.call.operation].picks.is_empty()) {
            return Vec::new();
        }
        let start = Progress {
            world: World::known(&self.model.initial),
            path: Path::default(),
            seen: IndexMap::new(),
            definitions: Vec::new(),
            names: export::Names::default(),
            is_incomplete: false,
        };
        let mut draft = Draft {
            plan,
            written,
            restrictions,
            before: vec![start],
            done: Vec::new(),
            leaves: Vec::new(),
            revisions: 0,
        };
        // The later steps of a test cost more than the first, so all share one allowance.
        self.solver.allow_at_least(
            self.effort_per_step * plan.len().max(STEPS_PER_EFFORT as usize) as u64,
        );
        while draft.done.len() < plan.len() && !self.solver.is_overdrawn() {
            if draft.leaves.len() == draft.done.len() {
                let changed = self.steer(&mut draft);
                draft.done.truncate(changed);
                draft.before.truncate(changed + 1);
            }
            let Some((done, after)) = self.step(&draft) else { break };
            draft.done.push(done);
            draft.before.push(after);
        }
        self.solver.book();
        let rest = plan.iter().enumerate().skip(draft.done.len()).map(|(index, step)| {
            // A system may do anything with a call that breaks an `assume`.
            let needs =
                self.model[step.call.operation].assume.as_ref().map(|_| Expr::Boolean(false));
            let is_restricted = restrictions.iter().any(|restriction| restriction.step() == index);
            let open = Open {
                partial: true,
                outline: self.outline(step),
                loose: true,
                within: is_restricted.then_some(Expr::Boolean(false)),
                needs,
                ..Open::default()
            };
            let is_risky = open.needs.is_some();
            Some(Opened { args: None, expect: None, is_risky, needs_luck: is_risky, open })
        });
        let rest = Vec::from_iter(rest);
        draft.done.into_iter().map(|done| done.opened).chain(rest).collect()
    }

    /// What a partial step can still demand of an answer. There is nothing if the call may break an `assume`.
    fn outline(&self, planned: &Step) -> Option<Outline> {
        let operation = &self.model[planned.call.operation];
        operation.assume.is_none().then(|| Outline::of(self.model, self.rules, operation))
    }

    /// Opens the next step of the plan. Gives `None` if that is past the solver's bounds or effort.
    fn step(&mut self, draft: &Draft<'_>) -> Option<(Done, Progress)> {
        let terms = self.terms;
        let index = draft.done.len();
        let planned = &draft.plan[index];
        let mut at = draft.before[index].clone();
        let (call, shape) = self.call(draft, index, &draft.leaves[index]);
        let (args, is_so_shaped) = self.argument_parts(planned, &call, &at.path)?;
        let (mut picks, mut path, mut step) = self.unfolded(planned, &call, &at)?;
        let mut open = Open::default();
        let needs = self.needs(&at, planned, &step, terms.and(shape, is_so_shaped));
        let is_risky = at.is_risky(terms, needs);
        if needs != Term::TRUE {
            if !terms.all_hold(&[needs], &at.path.witness) {
                return None;
            }
            at.path.add(terms, needs);
            (picks, path, step) = self.unfolded(planned, &call, &at)?;
        }
        let mut exporter = Exporter::new(terms, &at.seen, &mut at.names);
        let args = args.iter().map(|(name, part)| Some((name.clone(), part.json(&mut exporter)?)));
        let args = args.collect::<Option<_>>()?;
        open.needs = exporter.condition(needs);
        open.before = exporter.definitions;
        at.path = path;
        let answers = self.answers(&mut at, planned, (&picks, &step), &mut open)?;
        at.world = step.world;
        self.learn(&mut at, answers.news, &answers.shown);
        if open.partial {
            open.outline = self.outline(planned);
        }
        let mut done = Done { call, merged: step.merged, picks: picks.values, opened: None };
        let so_far = Vec::from_iter(draft.done.iter().chain([&done]));
        let due = draft.restrictions.iter().filter(|restriction| restriction.step() == index);
        let within = Vec::from_iter(due.map(|restriction| self.is_met(restriction, &so_far, &at)));
        let mut exporter = Exporter::new(terms, &at.seen, &mut at.names);
        open.within = exporter.condition(terms.all(within));
        open.watch = exporter.definitions;
        let is_plain = open.is_empty()
            && !answers.has_holes
            && done.call.arguments.iter().all(|argument| argument.0.known().is_some());
        // With fixed arguments, only luck can meet a need.
        let has_fixed_arguments = done.call.arguments
            [..planned.call.without_picks(self.model).arguments.len()]
            .iter()
            .all(|argument| argument.0.known().is_some());
        let needs_luck = open.needs.is_some() && has_fixed_arguments;
        let opened =
            Opened { needs_luck, args: Some(args), expect: Some(answers.expect), open, is_risky };
        done.opened = (!is_plain).then_some(opened);
        Some((done, at))
    }

    /// The path has the variables of the picks too, with their planned values.
    fn planned_picks(&mut self, planned: &Step, path: &Path) -> Option<(Picks, Path)> {
        let terms = self.terms;
        let operation = &self.model[planned.call.operation];
        let mut path = path.clone();
        let values = planned.call.picks(self.model);
        let most =
            values.iter().map(unfold::largest_collection).fold(self.bounds.collection, usize::max);
        let picks = Picks::open(self.model, terms, operation, most, &mut path, |_| None);
        let are_planned = picks.values.iter().zip(values).map(|(open, value)| {
            Algebra::new(terms).identical(open, &Symbolic::Known(value.clone()))
        });
        let are_planned = terms.all(are_planned.chain([picks.is_typed, picks.is_within_bound]));
        let Answer::Yes(changes) = self.solver.ask(&path, are_planned) else { return None };
        path.adopt(&changes);
        Some((picks, path))
    }

    fn unfolded(
        &mut self,
        planned: &Step,
        call: &Call,
        at: &Progress,
    ) -> Option<(Picks, Path, Unfolded)> {
        let (picks, path) = self.planned_picks(planned, &at.path)?;
        let call = call.clone().with_picks(&picks.values);
        let step = unfold(self.model, &mut self.solver, self.bounds, (&at.world, &at.path), &call)?;
        Some((picks, path, step))
    }

    /// That the call surely breaks no `assume`, and may be accepted or refused as planned.
    fn needs(&mut self, at: &Progress, planned: &Step, step: &Unfolded, is_shaped: Term) -> Term {
        let terms = self.terms;
        let merged = &step.merged;
        let as_planned = match planned.response {
            Response::Accepted(_) => merged.is_accepted,
            Response::Refused(_) | Response::Unassumed => terms.not(merged.is_accepted),
        };
        let is_unsafe = terms.not(terms.all([merged.is_admitted, merged.is_assumed, is_shaped]));
        let [may_be_unsafe, may_be_as_planned] =
            [is_unsafe, as_planned].map(|condition| {
                match self.solver.is_possible(&at.path, condition) {
                    true => self.visible_part(at, condition).0,
                    false => Term::FALSE,
                }
            });
        self.without_known(&at.path, terms.and_not(may_be_as_planned, may_be_unsafe))
    }

    fn without_known(&mut self, path: &Path, condition: Term) -> Term {
        let terms = self.terms;
        let mut conjuncts = eliminate::conjuncts(self.terms, condition);
        conjuncts.retain(|each| self.solver.is_possible(path, terms.not(*each)));
        terms.all(conjuncts)
    }

    /// That some values of what has not been seen meet the condition, and whether that is exact.
    fn visible_part(&self, at: &Progress, condition: Term) -> (Term, bool) {
        eliminate::project(self.terms, &at.path.facts, condition, &|each| {
            at.seen.contains_key(&each)
        })
    }
}

/// A system that counts its ids from 0 or 1 may well come to those below this.
const EARLY_IDS: u8 = 32;

impl Progress {
    /// Whether a small change to one value that was seen, which the model allows, breaks the condition.
    fn is_risky(&self, terms: &Terms, condition: Term) -> bool {
        let facts = self.path.facts_about(terms, condition);
        let constants = terms.parts(&facts).into_iter().filter_map(|part| terms.as_constant(part));
        let texts = Vec::from_iter(constants.filter(|each| each.as_str().is_some()).cloned());
        let compared =
            terms.parts(&[condition]).into_iter().filter_map(|part| terms.as_constant(part));
        let is_early = |each: &&Value| {
            each.as_integer()
                .is_some_and(|number| u8::try_from(number).is_ok_and(|number| number < EARLY_IDS))
        };
        let early_ids = Vec::from_iter(compared.filter(is_early).cloned());
        let mut witness = self.path.witness.clone();
        for variable in
            terms.variables(condition).iter().filter_map(|each| terms.as_variable(*each))
        {
            let planned = &self.path.witness[variable.ordinal];
            let early_ids = early_ids.iter().filter(|_| planned.as_integer().is_some()).cloned();
            for other in near_values(planned, &texts).into_iter().chain(early_ids) {
                witness[variable.ordinal] = other;
                if terms.all_hold(&facts, &witness) && !terms.all_hold(&[condition], &witness) {
                    return true;
                }
            }
            witness[variable.ordinal] = planned.clone();
        }
        false
    }

    /// Whether a test can work the term out.
    fn can_read(&self, terms: &Terms, term: Term) -> bool {
        terms.variables(term).iter().all(|each| self.seen.contains_key(each))
            && export::is_possible(terms, term)
    }

    fn defined(&self, terms: &Terms, value: &Symbolic) -> Symbolic {
        self.definitions.iter().fold(value.clone(), |value, definition| {
            let mut done = FxHashMap::from_iter([*definition]);
            value.rewritten(terms, &mut |term| terms.substitute(term, &mut done))
        })
    }

    fn planned(&self, terms: &Terms, term: Term) -> Value {
        terms.evaluate(term, &self.path.witness)
    }
}

/// What a system might well pick instead. For a string, that includes the `texts`.
fn near_values(planned: &Value, texts: &[Value]) -> Vec<Value> {
    if let Value::Boolean(holds) = planned {
        return vec![Value::Boolean(!holds)];
    }
    if let Some(number) = planned.as_rational() {
        return [1, -1, 2, -2, 3, -3].map(|step| Value::number(&number + RBig::from(step))).into();
    }
    let mut stem = planned.as_str().unwrap_or_default().to_owned();
    stem.pop();
    [texts, &['0', 'a', 'A', 'b'].map(|last| Value::string(format!("{stem}{last}")))].concat()
}

/// Opens a test on terms of its own, with so much work for each step.
pub fn opened(
    model: &Model,
    rules: &Rules,
    options: Options,
    (steps, restrictions): (&[Arc<Step>], &[Restriction<'_>]),
    work_per_step: u64,
) -> Vec<Option<Opened>> {
    let terms = Terms::default();
    let mut opener =
        Opener::new(model, rules, &terms, options.solving()).charged_to(options.budget);
    opener.effort_per_step = opener.effort_per_step.min(work_per_step / WORK_PER_EFFORT).max(1);
    options.budget.timed(Phase::Opening, || opener.open(steps, None, restrictions))
}

/// That some values of the variables meet the condition, and whether that is exact.
pub fn without(terms: &Terms, condition: Term, variables: &[Term]) -> (Term, bool) {
    eliminate::project(terms, &[], condition, &|each| !variables.contains(&each))
}
