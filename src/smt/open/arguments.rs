//! Makes the arguments of a step follow what the system has picked.

use dashu_base::UnsignedAbs;
use rustc_hash::FxHashMap;

use super::parts::{OpenJson, Shaper};
use super::synthesis::{Case, Synthesis};
use super::{Draft, Opener, Progress, REVISIONS, eliminate};
use crate::oracle::unfold::Settler;
use crate::solver::Path;
use crate::symbolic::{
    Algebra, Call, Chooser, Executor, Output, Reach, Shape, Stop, Stopped, Symbolic,
};
use crate::term::{Node, Sort, Term, Terms};
use mbtgen_core::model::{Decomposition, ExprKind, Footprint, Kind, Name, Value};
use mbtgen_suite::Step;

/// The arguments of so many last steps may change for the sake of one, the fewest first.
const WINDOWS: [usize; 3] = [1, 4, 12];
/// A number of this size that equals one that was seen is taken to be that one.
const TELLING_SIZE: u16 = 1_000;

/// The calls as their pattern has them, where it makes an argument of what an earlier step showed.
pub struct Written<'a> {
    pub terms: &'a Terms,
    pub witness: &'a [Value],
    /// By step. There is none for a step that the pattern lacks.
    pub calls: Vec<Option<&'a Call>>,
}

/// What it takes for some last steps to go as planned.
struct Goal {
    path: Path,
    conjuncts: Vec<Term>,
    /// That its messages, Booleans and literals are as planned too, though no decision says so.
    wishes: Vec<Term>,
    unknowns: Vec<Term>,
    /// The step and the leaf of each unknown.
    places: Vec<(usize, usize)>,
}

/// Takes the way that the witness takes, and notes its conditions.
struct Follower<'a, 't> {
    settler: Settler<'a, 't>,
    witness: &'a [Value],
    conditions: Vec<Term>,
}

impl Opener<'_> {
    /// Gives the next step its leaves. Returns the first step that has to be done with other ones.
    pub(super) fn steer(&mut self, draft: &mut Draft<'_>) -> usize {
        let terms = self.terms;
        let index = draft.done.len();
        let at = &draft.before[index];
        let planned = &draft.plan[index].call;
        let mut leaves = Vec::new();
        for value in &planned.arguments[..self.model[planned.operation].parameters.len()] {
            lifted(terms, value, &mut Vec::new(), &mut |value| {
                leaves.push(
                    reference(terms, at, value, self.follows_equal_values)
                        .unwrap_or_else(|| leaf(terms, value)),
                );
                leaves[leaves.len() - 1]
            });
        }
        draft.leaves.push(leaves);
        let mut best = None;
        let needs_steering = !at.seen.is_empty() && self.depends_on_picks(draft);
        let windows = if needs_steering { &WINDOWS[..] } else { &[] };
        for &width in windows {
            draft.revisions += usize::from(width > 1);
            if width > 1 && draft.revisions > REVISIONS {
                break;
            }
            let Some(goal) = self.goal(draft, width) else { break };
            let (cases, is_whole) = if !goal.wishes.is_empty()
                && let (cases, true) = self.cases(draft, &goal, &goal.wishes)
            {
                (cases, true)
            } else {
                self.cases(draft, &goal, &[])
            };
            if width == 1 || is_whole && cases.len() == 1 {
                best = Some((goal.places, cases));
            }
            if is_whole || width > index {
                break;
            }
        }
        let mut first = index;
        let Some((places, cases)) = best else { return first };
        for (place, (step, leaf)) in places.into_iter().enumerate() {
            let options = cases.iter().rev().map(|case| (case.works, case.values[place]));
            let value = options
                .reduce(|(_, rest), (works, value)| (works, terms.choose(works, value, rest)));
            if let Some((_, value)) = value
                && value != draft.leaves[step][leaf]
            {
                draft.leaves[step][leaf] = value;
                first = first.min(step);
            }
        }
        first
    }

    /// Whether the next step, with its arguments as they stand, may go another way than planned.
    fn depends_on_picks(&self, draft: &Draft<'_>) -> bool {
        let index = draft.done.len();
        let (at, planned) = (&draft.before[index], &draft.plan[index].call);
        if draft.leaves[index].iter().any(|leaf| self.terms.as_constant(*leaf).is_none()) {
            return true;
        }
        let mut reads = Footprint::default();
        let operation = &self.model[planned.operation];
        for expr in operation.expressions() {
            self.model.walk_with_defs(expr, &mut |part| {
                if let ExprKind::Attribute(_, attribute, _) = part.kind {
                    reads.add(attribute);
                }
            });
        }
        at.world.objects.objects().any(|(_, object)| {
            let mut fields = self.model[object.class].attributes.iter().zip(&object.fields);
            self.terms.as_constant(object.alive).is_none()
                || fields
                    .any(|(id, field)| field.known().is_none() && reads.attributes.contains(id))
        })
    }

    /// The cases for the unknown arguments, and whether they meet all of the goal whatever was picked.
    fn cases(&mut self, draft: &Draft<'_>, goal: &Goal, wishes: &[Term]) -> (Vec<Case>, bool) {
        let terms = self.terms;
        let (steered, rest): (Vec<_>, Vec<_>) =
            goal.conjuncts.iter().chain(wishes).partition(|conjunct| {
                goal.unknowns.iter().any(|unknown| terms.mentions(**conjunct, *unknown))
            });
        let may_use = |place: usize, term| draft.before[goal.places[place].0].can_read(terms, term);
        let (path, unknowns) = (&goal.path, &goal.unknowns);
        let mut synthesis = Synthesis {
            solver: &mut self.solver,
            path,
            goal: steered,
            unknowns,
            may_use: &may_use,
        };
        let leaves = goal.places.iter().map(|(step, leaf)| draft.leaves[*step][*leaf]);
        let first = synthesis.generalised(&path.witness, leaves.collect());
        let (cases, is_complete) = synthesis.completed(first);
        (cases, is_complete && !self.solver.is_possible(path, terms.not(terms.all(rest))))
    }

    /// The leaves of the last step are unknowns, as are the constant ones of the others in the window.
    /// What is not seen cannot be steered by, so the conditions on it are left out.
    fn goal(&mut self, draft: &Draft<'_>, width: usize) -> Option<Goal> {
        let terms = self.terms;
        let index = draft.done.len();
        let at = &draft.before[index];
        let first = (index + 1).saturating_sub(width);
        let (own_picks, mut path) = self.planned_picks(&draft.plan[index], &at.path)?;
        let mut unknowns = Vec::new();
        let mut places = Vec::new();
        let mut conditions = Vec::new();
        let mut calls = Vec::new();
        for step in first..=index {
            let mut leaves = draft.leaves[step].clone();
            for (place, leaf) in leaves.iter_mut().enumerate() {
                if step == index || terms.as_constant(*leaf).is_some() {
                    let value = at.planned(terms, *leaf);
                    *leaf = path.new_variable(terms, terms.sort(*leaf), None);
                    path.adopt(&[(path.witness.len() - 1, value)]);
                    unknowns.push(*leaf);
                    places.push((step, place));
                }
            }
            let (call, is_shaped) = self.call(draft, step, &leaves);
            let picks = draft.done.get(step).map_or(&own_picks.values, |done| &done.picks);
            let picks = Vec::from_iter(picks.iter().map(|pick| at.defined(terms, pick)));
            calls.push(call.with_picks(&picks));
            conditions.push(is_shaped);
        }
        let mut world = draft.before[first].world.clone();
        for definition in &at.definitions[draft.before[first].definitions.len()..] {
            let mut done = FxHashMap::from_iter([*definition]);
            world = world.rewritten(terms, &mut |term| terms.substitute(term, &mut done));
        }
        let settler = Settler { solver: &mut self.solver, path: &at.path };
        let mut follower = Follower { settler, witness: &path.witness, conditions };
        let mut output = None;
        for call in &calls {
            let mut executor = Executor::new(self.model, terms, self.bounds, &world, &mut follower);
            executor.checks_invariants = false;
            output = executor.step(call, Decomposition::Conditions).ok()?;
            world = executor.world;
        }
        let wishes = output
            .iter()
            .flat_map(|output| outline(terms, output))
            .map(|term| terms.equal(term, terms.constant(terms.evaluate(term, &path.witness))));
        let [conjuncts, mut wishes] =
            [terms.all(follower.conditions), terms.all(wishes)].map(|all| {
                let mut conjuncts = eliminate::conjuncts(terms, all);
                conjuncts.retain(|conjunct| {
                    let is_visible =
                        |each: &Term| at.seen.contains_key(each) || unknowns.contains(each);
                    terms.variables(*conjunct).iter().all(is_visible)
                        && super::export::is_possible(terms, *conjunct)
                });
                conjuncts
            });
        wishes.retain(|wish| unknowns.iter().any(|unknown| terms.mentions(*wish, *unknown)));
        // An Integer input has 64 bits. No argument should be bent for a pick at the edge of that.
        let edge = terms.integer(i64::MAX / 2);
        for variable in at.seen.keys().filter(|each| terms.sort(**each) == Sort::Integer) {
            let is_usual = terms.between(terms.negate(edge), *variable, edge);
            if terms.all_hold(&[is_usual], &path.witness) {
                path.add(terms, is_usual);
            }
        }
        Some(Goal { path, conjuncts, wishes, unknowns, places })
    }

    /// The call has no picks. With it comes the condition that no Set in it has a repeat.
    pub(super) fn call(&self, draft: &Draft<'_>, index: usize, leaves: &[Term]) -> (Call, Term) {
        let terms = self.terms;
        let planned = &draft.plan[index].call;
        let mut leaves = leaves.iter();
        let mut demands = Vec::new();
        let mut call = Call::known(planned);
        call.arguments.truncate(self.model[planned.operation].parameters.len());
        for (place, (argument, value)) in
            call.arguments.iter_mut().zip(&planned.arguments).enumerate()
        {
            let mut of_argument = Vec::new();
            argument.0 = lifted(terms, value, &mut of_argument, &mut |value| {
                leaves.next().copied().unwrap_or_else(|| leaf(terms, value))
            });
            match self.as_written(draft, index, place) {
                Some(written) => argument.0 = written,
                None => demands.append(&mut of_argument),
            }
        }
        (call, terms.all(demands))
    }

    fn as_written(&self, draft: &Draft<'_>, index: usize, place: usize) -> Option<Symbolic> {
        let terms = self.terms;
        let written = draft.written?;
        let at = &draft.before[index];
        let argument = &written.calls[index]?.arguments[place].0;
        let mut done = FxHashMap::default();
        for (call, earlier) in written.calls.iter().zip(&draft.done[..index]) {
            let Some(call) = call else { continue };
            let theirs = &call.arguments[self.model[call.operation].parameters.len()..];
            for ((theirs, _), ours) in theirs.iter().zip(&earlier.picks) {
                pair_variables(written.terms, theirs, ours, &mut done);
            }
        }
        let copy = argument.rewritten(terms, &mut |term| {
            for variable in written.terms.variables(term) {
                done.entry(*variable).or_insert_with(|| {
                    terms.constant(written.terms.evaluate(*variable, written.witness))
                });
            }
            terms.copy(written.terms, term, &mut done)
        });
        let copy = Algebra::new(terms).valid(&at.defined(terms, &copy));
        let mut can_read = true;
        copy.rewritten(terms, &mut |term| {
            can_read &= at.can_read(terms, term);
            term
        });
        let is_as_planned =
            || copy.under(terms, &at.path.witness) == draft.plan[index].call.arguments[place];
        (can_read && copy.known().is_none() && is_as_planned()).then_some(copy)
    }

    /// Also gives the condition for the arguments to have the form that they have in the plan.
    pub(super) fn argument_parts(
        &self,
        planned: &Step,
        call: &Call,
        path: &Path,
    ) -> Option<(Vec<(Name, OpenJson)>, Term)> {
        let terms = self.terms;
        let mut conditions = Vec::new();
        let mut decide = |condition| {
            let holds = terms.all_hold(&[condition], &path.witness);
            conditions.push(if holds { condition } else { terms.not(condition) });
            holds
        };
        let mut shaper = Shaper { model: self.model, terms, decide: &mut decide };
        let places = self.model[planned.call.operation].parameters.iter().zip(&call.arguments);
        let parts = places.map(|(place, value)| {
            Some((place.name.clone(), shaper.part(&value.0, &place.domain)?))
        });
        Some((parts.collect::<Option<_>>()?, terms.all(conditions)))
    }
}

/// The parts of an output that have few values.
fn outline(terms: &Terms, output: &Output) -> Vec<Term> {
    let values = output.messages.iter().flat_map(|sent| &sent.arguments).chain([&output.result]);
    let few = values.flat_map(|value| match Algebra::new(terms).open(value).shape {
        Shape::Literal(term) => vec![value.null(), term],
        Shape::Scalar(term) if terms.sort(term) == Sort::Boolean => vec![value.null(), term],
        _ => vec![value.null()],
    });
    few.chain(output.messages.iter().map(|sent| sent.guard)).collect()
}

/// The last variable that was seen with this value, if it is unlikely to be so by chance.
fn reference(terms: &Terms, at: &Progress, value: &Value, takes_any: bool) -> Option<Term> {
    let is_telling = match value {
        Value::Integer(number) => takes_any || number.unsigned_abs() > TELLING_SIZE.into(),
        Value::String(text) => !text.is_empty(),
        _ => false,
    };
    let is_it = |variable: &Term| {
        terms.sort(*variable) != Sort::Real && at.planned(terms, *variable) == *value
    };
    if is_telling { at.seen.keys().rev().copied().find(is_it) } else { None }
}

fn leaf(terms: &Terms, value: &Value) -> Term {
    if let Value::Literal(id) = value { terms.integer(id.0) } else { terms.constant(value.clone()) }
}

/// The value with a term for each plain value in it. Adds what its Sets and Maps demand of those.
fn lifted(
    terms: &Terms,
    value: &Value,
    demands: &mut Vec<Term>,
    term: &mut dyn FnMut(&Value) -> Term,
) -> Symbolic {
    let mut algebra = Algebra::new(terms);
    match value {
        Value::Invalid(_) | Value::Null | Value::Object(_) => Symbolic::Known(value.clone()),
        Value::Boolean(_) | Value::Integer(_) | Value::Fraction(_) | Value::String(_) => {
            algebra.scalar(term(value))
        }
        Value::Literal(_) => algebra.defined(Shape::Literal(term(value))),
        Value::Tuple(fields) => {
            algebra.defined(Shape::tuple(fields, |field| lifted(terms, field, demands, term)))
        }
        Value::Collection(collection) => {
            let items: Vec<_> =
                collection.items.iter().map(|item| lifted(terms, item, demands, term)).collect();
            let key = |item: &Symbolic| {
                if collection.kind == Kind::Map { algebra.field(item, "key") } else { item.clone() }
            };
            let keys = if collection.kind.is_unique() {
                Vec::from_iter(items.iter().map(key))
            } else {
                Vec::new()
            };
            for (at, key) in keys.iter().enumerate() {
                demands.extend(keys[..at].iter().map(|other| terms.not(algebra.equal(key, other))));
            }
            algebra.list(collection.kind, items.into_iter().map(|item| (Term::TRUE, item)))
        }
    }
}

/// Maps each variable of one open input to the term at its place in another of the same type.
fn pair_variables(
    from: &Terms,
    theirs: &Symbolic,
    ours: &Symbolic,
    pairs: &mut FxHashMap<Term, Term>,
) {
    let (Symbolic::Open(theirs), Symbolic::Open(ours)) = (theirs, ours) else { return };
    let mut both = vec![(theirs.null, ours.null)];
    match (&theirs.shape, &ours.shape) {
        (Shape::Scalar(a), Shape::Scalar(b)) | (Shape::Literal(a), Shape::Literal(b)) => {
            both.push((*a, *b))
        }
        (Shape::Tuple(a), Shape::Tuple(b)) => {
            a.iter().zip(b).for_each(|(a, b)| pair_variables(from, &a.1, &b.1, pairs))
        }
        (Shape::List(a), Shape::List(b)) => {
            both.extend(a.size.zip(b.size));
            a.items.iter().zip(&b.items).for_each(|(a, b)| pair_variables(from, &a.1, &b.1, pairs));
        }
        _ => {}
    }
    pairs.extend(both.into_iter().filter(|pair| matches!(from.node(pair.0), Node::Variable(_))));
}

impl Chooser for Follower<'_, '_> {
    fn choose(&mut self, options: &[(Term, Term)]) -> Stopped<usize> {
        let terms = self.settler.solver.terms();
        let taken = options.iter().position(|option| terms.all_hold(&[option.0], self.witness));
        self.conditions.extend(taken.map(|taken| options[taken].0));
        taken.ok_or(Stop::DeadEnd)
    }

    fn reach(&mut self, condition: Term) -> Reach {
        self.settler.reach(condition)
    }

    fn exclude(&mut self, _: Term) {}

    fn settle(&mut self, condition: Term) -> Term {
        self.settler.settle(condition)
    }
}
