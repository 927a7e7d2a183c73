//! Lists the answers that the model allows to one step, and binds what they show.

use heck::ToSnakeCase;
use indexmap::IndexMap;

use super::export::Exporter;
use super::parts::{OpenJson, Shaper, may_pair_off};
use super::{Opener, Progress, eliminate};
use crate::oracle::unfold::{Picks, Unfolded};
use crate::solver::Path;
use crate::symbolic::{Algebra, Merged};
use crate::term::{self, Term, Terms};
use mbtgen_core::model::{Domain, MessageId, MessageOrder, Name, ObjectId, Operation, Value};
use mbtgen_suite::open::{Alternative, Binder, Key, Open, Sort, Which};
use mbtgen_suite::{Step, format};

/// A step lists at most so many forms of answer.
const MOST_FORMS: usize = 64;

pub struct Answers {
    pub expect: (format::Answer, MessageOrder),
    pub has_holes: bool,
    /// What is known once the step has passed.
    pub news: Term,
    /// Terms, each with the variable that is bound where it stands.
    pub shown: Vec<(Term, Term)>,
}

/// An error stands for a refusal, with the reasons that it allows.
type Form = Result<Output, Vec<Sent>>;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Output {
    messages: Vec<Sent>,
    order: MessageOrder,
    result: Option<OpenJson>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Sent {
    kind: (MessageId, Option<ObjectId>),
    arguments: OpenJson,
}

/// Puts a variable wherever the test cannot work out what an answer holds.
struct Binding<'a> {
    terms: &'a Terms,
    at: &'a mut Progress,
    binders: IndexMap<(Option<Which>, Vec<Key>), (Term, Binder)>,
    shown: Vec<(Term, Term)>,
    /// Elements that come in any order differ in form, so no place is sure to hold a given one.
    is_unsure: bool,
    /// An order that the model demands was given up.
    is_loose: bool,
}

impl Opener<'_> {
    pub(super) fn answers(
        &mut self,
        at: &mut Progress,
        planned: &Step,
        (picks, step): (&Picks, &Unfolded),
        open: &mut Open,
    ) -> Option<Answers> {
        let terms = self.terms;
        let operation = &self.model[planned.call.operation];
        let is_legal = terms.and(picks.is_typed, step.merged.is_kept);
        let mut legal = at.path.clone();
        if !terms.all_hold(&[is_legal], &legal.witness) {
            return None;
        }
        legal.add(terms, is_legal);
        let (forms, are_all, is_capped) = self.forms(operation, &step.merged, &legal)?;
        let is_listed = terms.any(forms.values().copied());
        at.is_incomplete |=
            is_capped || self.solver.is_possible(&legal, terms.and(step.doubt, is_listed));
        let mut binding = Binding {
            terms,
            at,
            binders: IndexMap::new(),
            shown: Vec::new(),
            is_unsure: false,
            is_loose: false,
        };
        let bound = forms.iter().map(|(form, condition)| {
            let (form, links) = match form {
                Ok(output) => {
                    let (output, links) = self.bound(operation, output, &mut binding);
                    (Ok(output), links)
                }
                Err(reasons) => (Err(binding.reasons(reasons)), Term::TRUE),
            };
            (form, terms.all([is_legal, *condition, links]))
        });
        let bound: Vec<_> = bound.collect();
        let Binding { at, binders, shown, is_unsure, is_loose, .. } = binding;
        open.loose = is_loose;
        at.is_incomplete |= is_unsure;
        open.partial = at.is_incomplete || !are_all;
        open.bind = binders.into_values().map(|(_, binder)| binder).collect();
        let conditions = bound.iter().map(|(_, condition)| {
            if bound.len() == 1 && open.bind.is_empty() && are_all {
                return Term::TRUE;
            }
            let (visible, is_exact) = self.visible_part(at, *condition);
            open.loose |= !is_exact;
            let visible = self.without_known(&at.path, visible);
            eliminate::with_leeway(terms, visible, self.rules.tolerance)
        });
        let conditions: Vec<_> = conditions.collect();
        let mut exporter = Exporter::new(terms, &at.seen, &mut at.names);
        let alternatives = bound.iter().zip(conditions).map(|((form, _), condition)| {
            let (expect, order) = self.stored(form, &mut exporter)?;
            Some(Alternative { condition: exporter.condition(condition), expect, order })
        });
        open.or = alternatives.collect::<Option<_>>()?;
        open.after = exporter.definitions;
        let Alternative { condition, expect, order } = open.or.remove(0);
        open.condition = condition;
        let news = self.with_case(at, &bound, open);
        if !terms.all_hold(&[news], &at.path.witness) {
            return None;
        }
        at.path.add(terms, news);
        let is_fixed = |part: &OpenJson| part.all_terms(&|term| terms.as_constant(term).is_some());
        let has_holes = match &bound[0].0 {
            Ok(output) => !output.parts().all(is_fixed),
            Err(reasons) => !reasons.iter().all(|reason| is_fixed(&reason.arguments)),
        };
        Some(Answers { expect: (expect, order), has_holes, news, shown })
    }

    /// A test takes the first answer that fits, though the system may have meant a later one.
    fn with_case(&self, at: &mut Progress, bound: &[(Form, Term)], open: &mut Open) -> Term {
        let terms = self.terms;
        if let [(_, only)] = bound {
            return *only;
        }
        let case = at.bind(terms, "case", Sort::Integer, Value::integer(0));
        open.case = Some(at.seen[&case].clone());
        terms.any(bound.iter().enumerate().map(|(index, (form, condition))| {
            let taken_for =
                (0..=index).filter(|other| may_look_alike(&bound[*other].0, form, terms));
            let cases = taken_for.map(|other| terms.equal(case, terms.integer(other)));
            terms.and(*condition, terms.any(cases))
        }))
    }

    /// Each form with its condition, the planned one first; whether those are all; and whether
    /// there were too many.
    fn forms(
        &mut self,
        operation: &Operation,
        merged: &Merged,
        legal: &Path,
    ) -> Option<(IndexMap<Form, Term>, bool, bool)> {
        let (terms, model, rules) = (self.terms, self.model, self.rules);
        let (mut forms, mut are_all) = (IndexMap::<Form, Term>::new(), true);
        let mut pending = vec![Vec::<Term>::new()];
        for round in 0..2 * MOST_FORMS {
            let Some(script) = pending.pop_if(|_| forms.len() < MOST_FORMS) else { break };
            let mut taken = script;
            let mut decide = |condition: Term| {
                let denied = terms.not(condition);
                if terms.as_constant(condition).is_some()
                    || taken.iter().any(|each| [condition, denied].contains(each))
                {
                    return condition == Term::TRUE || taken.contains(&condition);
                }
                let so_far = terms.all(taken.iter().copied());
                let [may_hold, may_fail] = [condition, denied]
                    .map(|each| self.solver.is_possible(legal, terms.and(so_far, each)));
                if !(may_hold && may_fail) {
                    return may_hold;
                }
                let holds = terms.all_hold(&[condition], &legal.witness);
                let [chosen, other] = if holds { [condition, denied] } else { [denied, condition] };
                pending.push([&taken[..], &[other]].concat());
                taken.push(chosen);
                holds
            };
            match form(&mut Shaper { model, terms, decide: &mut decide }, rules, operation, merged)
            {
                Some(form) => {
                    let condition = forms.entry(form).or_insert(Term::FALSE);
                    *condition = terms.or(*condition, terms.all(taken));
                }
                None if round == 0 => return None,
                None => are_all = false,
            }
        }
        Some((forms, are_all && pending.is_empty(), !pending.is_empty()))
    }

    /// The form as the test has it, and the condition for that to be the model's.
    fn bound(
        &self,
        operation: &Operation,
        form: &Output,
        binding: &mut Binding<'_>,
    ) -> (Output, Term) {
        let model = self.model;
        let terms = self.terms;
        let mut tested = form.clone();
        let mut links = Vec::new();
        for (index, sent) in form.messages.iter().enumerate() {
            let run = form.order.run_of(index);
            let peers: Vec<_> = run.filter(|at| form.messages[*at].kind == sent.kind).collect();
            let list = |form: &Output| {
                let items = peers.iter().map(|at| form.messages[*at].arguments.clone()).collect();
                OpenJson::List { is_ordered: false, items }
            };
            let is_forced = binding.must_bind_all(&list(form));
            // Peers are bound as they come, so a cut would no longer know which is which.
            if is_forced && !tested.order.cuts.is_empty() {
                tested.order.cuts.clear();
                binding.is_loose = true;
            }
            let which = Which {
                name: model[sent.kind.0].name.clone(),
                to: sent.kind.1.and_then(|actor| model.object_names.get(actor.0).cloned()),
                nth: form.messages[..index].iter().filter(|other| other.kind == sent.kind).count(),
            };
            let name = which.name.clone();
            tested.messages[index].arguments =
                binding.part(&sent.arguments, (&Some(which), &[]), &name, is_forced);
            if peers.last() == Some(&index) {
                links.push(list(&tested).equals(&list(form), terms));
            }
        }
        if let Some(result) = &form.result {
            let name = match &operation.result {
                Some(Domain::Named(named)) => &named.name,
                _ => &operation.name,
            };
            let bound = binding.part(result, (&None, &[]), name, false);
            links.push(bound.equals(result, terms));
            tested.result = Some(bound);
        }
        (tested, terms.all(links))
    }

    fn stored(
        &self,
        form: &Form,
        exporter: &mut Exporter<'_>,
    ) -> Option<(format::Answer, MessageOrder)> {
        let messages = form
            .as_ref()
            .map_or_else(|reasons| reasons, |output| &output.messages)
            .iter()
            .map(|sent| {
                let format::Json::Object(args) = sent.arguments.json(exporter)? else {
                    return None;
                };
                Some(format::Message {
                    name: self.model[sent.kind.0].name.clone(),
                    to: sent.kind.1.and_then(|actor| self.model.object_names.get(actor.0).cloned()),
                    args: args.into_iter().map(|(name, value)| (name.into(), value)).collect(),
                })
            });
        let messages: Vec<_> = messages.collect::<Option<_>>()?;
        let Ok(output) = form else {
            return Some((format::Answer::refused(messages), MessageOrder::default()));
        };
        let result = match &output.result {
            Some(result) => Some(result.json(exporter)?),
            None => None,
        };
        Some((format::Answer::Accepted { messages, result }, output.order.clone()))
    }
}

/// The form of the answer on the path that the shaper decides. Gives `None` past the bounds.
fn form(
    shaper: &mut Shaper<'_>,
    rules: &super::Rules,
    operation: &Operation,
    merged: &Merged,
) -> Option<Form> {
    if !(shaper.decide)(merged.is_accepted) {
        let mut reasons = Vec::new();
        for reason in &merged.refusal.messages {
            if (shaper.decide)(reason.guard) {
                reasons.push(Sent {
                    kind: (reason.message, None),
                    arguments: arguments(shaper, reason)?,
                });
            }
        }
        return Some(Err(reasons));
    }
    let output = &merged.output;
    let mut messages = Vec::new();
    let mut places = vec![0];
    for sent in &output.messages {
        if !rules.ignored.contains(&sent.message) && (shaper.decide)(sent.guard) {
            let receivers =
                sent.receiver.iter().flat_map(|each| Algebra::new(shaper.terms).objects(each));
            let receiver =
                Vec::from_iter(receivers).into_iter().find(|(guard, _)| (shaper.decide)(*guard));
            let arguments = arguments(shaper, sent)?;
            messages.push(Sent { kind: (sent.message, receiver.map(|(_, id)| id)), arguments });
        }
        places.push(messages.len());
    }
    let order = rules.order(output.order.moved(|index| places[index]), messages.len());
    let result = match &operation.result {
        Some(domain) => Some(shaper.part(&output.result, domain)?),
        None => None,
    };
    Some(Ok(Output { messages, order, result }))
}

fn arguments(shaper: &mut Shaper<'_>, sent: &crate::symbolic::Sent) -> Option<OpenJson> {
    let places = shaper.model[sent.message].parameters.iter().zip(&sent.arguments);
    let fields =
        places.map(|(place, value)| Some((place.name.clone(), shaper.part(value, &place.domain)?)));
    fields.collect::<Option<_>>().map(OpenJson::Fields)
}

fn may_look_alike(a: &Form, b: &Form, terms: &Terms) -> bool {
    let are_alike =
        |a: &Sent, b: &Sent| a.kind == b.kind && a.arguments.may_look_like(&b.arguments, terms);
    let (a, b) = match (a, b) {
        (Ok(a), Ok(b)) => (a, b),
        (Err(a), Err(b)) => {
            return a.is_empty()
                || b.is_empty()
                || a.iter().any(|a| b.iter().any(|b| are_alike(a, b)));
        }
        _ => return false,
    };
    let is_ordered = a.order.runs.is_empty() && b.order.runs.is_empty();
    a.result.iter().zip(&b.result).all(|(a, b)| a.may_look_like(b, terms))
        && may_pair_off(&a.messages, &b.messages, are_alike)
        && (!is_ordered || a.messages.iter().zip(&b.messages).all(|(a, b)| are_alike(a, b)))
}

impl Output {
    fn parts(&self) -> impl Iterator<Item = &OpenJson> {
        self.messages.iter().map(|sent| &sent.arguments).chain(&self.result)
    }
}

impl Binding<'_> {
    /// A test binds nothing in a reason. Where it cannot work one out, it allows any.
    fn reasons(&mut self, reasons: &[Sent]) -> Vec<Sent> {
        let can_read = |term| self.at.can_read(self.terms, term);
        let are_known = reasons.iter().all(|reason| reason.arguments.all_terms(&can_read));
        self.is_loose |= !are_known;
        if are_known { reasons.to_vec() } else { Vec::new() }
    }

    /// Where any order is right, one unknown value makes the place of every other unknown.
    fn must_bind_all(&mut self, part: &OpenJson) -> bool {
        let OpenJson::List { is_ordered: false, items } = part else { return false };
        let must = items.len() > 1 && !part.all_terms(&|term| self.at.can_read(self.terms, term));
        self.is_unsure |= must && !items.iter().all(|item| item.has_form_of(&items[0]));
        must
    }

    fn part(
        &mut self,
        part: &OpenJson,
        (message, path): (&Option<Which>, &[Key]),
        name: &str,
        is_forced: bool,
    ) -> OpenJson {
        let terms = self.terms;
        let is_forced = is_forced || self.must_bind_all(part);
        let mut inner = |key: Key, part: &OpenJson, name: &str| {
            self.part(part, (message, &[path, &[key]].concat()), name, is_forced)
        };
        match part {
            OpenJson::Null => OpenJson::Null,
            OpenJson::Fields(fields) => {
                let fields = fields.iter().map(|(name, field)| {
                    (name.clone(), inner(Key::Field(name.clone()), field, name))
                });
                OpenJson::Fields(fields.collect())
            }
            OpenJson::List { is_ordered, items } => {
                let items =
                    items.iter().enumerate().map(|(at, item)| inner(Key::Place(at), item, name));
                OpenJson::List { is_ordered: *is_ordered, items: items.collect() }
            }
            OpenJson::Plain(term, _) if !is_forced && self.at.can_read(terms, *term) => {
                part.clone()
            }
            OpenJson::Plain(term, sort) => {
                let key = (message.clone(), path.to_vec());
                let (variable, _) = self.binders.entry(key).or_insert_with(|| {
                    let variable = self.at.bind(terms, name, *sort, self.at.planned(terms, *term));
                    let name = self.at.seen[&variable].clone();
                    let path = path.to_vec();
                    (variable, Binder { name, sort: *sort, message: message.clone(), path })
                });
                self.shown.push((*term, *variable));
                OpenJson::Plain(*variable, *sort)
            }
        }
    }
}

impl Progress {
    fn bind(&mut self, terms: &Terms, name: &str, sort: Sort, planned: Value) -> Term {
        let sort = match sort {
            Sort::Boolean => term::Sort::Boolean,
            Sort::Integer => term::Sort::Integer,
            Sort::Real => term::Sort::Real,
            Sort::String => term::Sort::String,
        };
        let variable = self.path.new_variable(terms, sort, None);
        self.path.adopt(&[(self.path.witness.len() - 1, planned)]);
        let name: Name = self.names.fresh(&name.to_snake_case());
        self.seen.insert(variable, name);
        variable
    }
}
