//! The events that an assertion names, and the variables on which they must agree.

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use super::Setting;
use crate::check::frame::{Frame, Variable};
use crate::check::types::Type;
use crate::check::{Checker, StateRead, ValueName, names};
use crate::lower::time::ELAPSE;
use crate::syntax::ast;
use mbtgen_core::diagnostic::{Diagnostic, listed};
use mbtgen_core::model::assertion::{Automaton, Cause, EventForm, Letter, PlaceKind, Source};
use mbtgen_core::model::{
    ClassId, Domain, Expr, ExprKind, MessageId, Name, Parameter, Slot, Value, build,
};

/// A variable's place among the values, its type, and whether the guard reads it.
type Use = (usize, Domain, bool);

/// A key with more values than this counts as having endless ones.
const FEW_KEYS: usize = 1_000;

/// An event, before it is known which of its variables are the key.
struct Draft {
    letter: usize,
    source: Source,
    name: ast::Ident,
    tests: Vec<Expr>,
    variables: IndexMap<Name, Use>,
}

impl Checker<'_> {
    /// Adds a letter for each list of alternatives.
    pub(super) fn letters(
        &mut self,
        all: &[&[ast::EventForm]],
        automaton: &mut Automaton,
        setting: Setting,
    ) {
        let mut drafts = Vec::new();
        for (letter, forms) in all.iter().enumerate() {
            automaton.letters.push(Letter::default());
            for form in *forms {
                for source in self.sources_of(form, automaton, setting) {
                    drafts.push(self.draft(letter, source, form));
                }
            }
        }
        automaton.key = key_of(&drafts);
        automaton.key_count = self.count_of(&automaton.key.clone());
        for draft in drafts {
            let key = self.key_in(&draft, &automaton.key);
            let form = EventForm { source: draft.source, test: build::all(draft.tests), key };
            automaton.letters[draft.letter].forms.push(form);
        }
    }

    fn sources_of(
        &mut self,
        form: &ast::EventForm,
        automaton: &mut Automaton,
        setting: Setting,
    ) -> Vec<Source> {
        let name = &form.call.name;
        if &*name.text != "any" || setting == Setting::Example {
            if let Some(first) = form.except.first() {
                let error = Diagnostic::error(first.span, "`except` follows only `any`");
                self.report(error.help("write `any except (a, b)`"));
            }
            return Vec::from_iter(self.source_named(name, automaton, setting));
        }
        if form.call.arguments.is_some() || form.actor.is_some() {
            let error = Diagnostic::error(name.span, "`any` takes no arguments and no actor");
            self.report(error.help("name the event instead"));
            return Vec::new();
        }
        let except = Vec::from_iter(
            form.except.iter().filter_map(|name| self.source_named(name, automaton, setting)),
        );
        let operations = self
            .model
            .operation_ids()
            .filter(|id| !self.model[*id].is_query && !self.model.is_elapse(*id));
        let messages = (0..self.model.messages.len()).map(MessageId).map(Source::Message);
        operations
            .map(Source::Operation)
            .chain(messages)
            .filter(|source| !except.contains(source))
            .collect()
    }

    pub(super) fn source_named(
        &mut self,
        name: &ast::Ident,
        automaton: &mut Automaton,
        setting: Setting,
    ) -> Option<Source> {
        let text = &name.text;
        let span = name.span;
        if setting == Setting::Example {
            if !automaton.symbols.contains(text) {
                automaton.symbols.push(text.clone());
            }
            return automaton.symbols.iter().position(|symbol| symbol == text).map(Source::Symbol);
        }
        let operation =
            self.declared.operations.get(text).filter(|(id, _)| !self.model.is_elapse(*id));
        let error = match (operation, self.declared.messages.get(text)) {
            (Some((id, _)), None) => return Some(Source::Operation(*id)),
            (None, Some((id, _))) => return Some(Source::Message(*id)),
            (Some(_), Some(_)) => {
                Diagnostic::error(span, format!("`{text}` is both an operation and a message"))
                    .help("rename one of them")
            }
            _ if &**text == ELAPSE => Diagnostic::error(span, "time is no event of an assertion")
                .help("say how long with `within`, or with `after` in a chart"),
            _ if self.charts.signals.contains_key(text) => {
                Diagnostic::error(span, format!("the signal `{text}` cannot be seen from outside"))
                    .help("an assertion watches operations and messages")
            }
            _ => Diagnostic::error(span, format!("there is no operation or message `{text}`"))
                .help("an assertion watches operations and messages")
                .suggest(
                    text,
                    names(&self.declared.operations).chain(names(&self.declared.messages)),
                ),
        };
        self.report_unknown(name, error);
        None
    }

    /// The types of an event's values. There is none for the actor of an event that can have none.
    pub(super) fn values_of(&self, source: Source) -> (Vec<Parameter>, Option<ClassId>) {
        let actor = match source {
            Source::Operation(id) | Source::Refusal(id) => self.model[id].actor,
            Source::Message(_) => {
                let roots = self.model.classes.iter().position(|class| class.is_actor);
                roots.map(ClassId)
            }
            Source::End(_) | Source::Symbol(_) => None,
        };
        (source.parameters(self.model).to_vec(), actor)
    }

    /// The arguments that are written, each with the place and the type of its value.
    pub(super) fn places_in(
        &mut self,
        form: &ast::EventForm,
        source: Source,
    ) -> Vec<(ast::Expr, usize, Parameter)> {
        let ((parameters, class), name) = (self.values_of(source), &form.call.name);
        let names = Vec::from_iter(parameters.iter().map(|parameter| &*parameter.name));
        let given =
            form.call.arguments.as_ref().filter(|all| self.require_arity(name, &names, all.len()));
        let given = given.into_iter().flatten().cloned().zip(0..).zip(&parameters);
        let mut places =
            Vec::from_iter(given.map(|((written, place), own)| (written, place, own.clone())));
        match (&form.actor, class) {
            (Some(actor), Some(class)) => {
                let parameter = Parameter { name: "actor".into(), domain: Domain::Class(class) };
                places.push((ast::Expr::of_name(actor.clone()), parameters.len(), parameter));
            }
            (Some(actor), None) => {
                let error = Diagnostic::error(actor.span, format!("`{}` has no actor", name.text));
                self.report(error.help("remove it"));
            }
            (None, _) => {}
        }
        places
    }

    /// The value of an argument that is no variable.
    pub(super) fn fixed_value(
        &mut self,
        written: &ast::Expr,
        parameter: &Parameter,
    ) -> Option<Value> {
        let Domain::Class(_) = parameter.domain else {
            let value = self.constant_value(written, &Type::of(&parameter.domain))?;
            let subject = format!("`{}`", parameter.name);
            return self
                .require_within(&value, &parameter.domain, &subject, written.span)
                .then_some(value);
        };
        let name = written.as_name()?;
        match self.declared.values.get(&name.text) {
            Some((ValueName::Object(id), _))
                if self.declared.object_classes[id.0]
                    .is_none_or(|class| self.model[class].is_actor) =>
            {
                Some(Value::Object(*id))
            }
            _ => {
                let error =
                    Diagnostic::error(name.span, format!("there is no actor `{}`", name.text));
                self.report_unknown(
                    name,
                    error
                        .help("name one of the `objects`")
                        .suggest(&name.text, names(&self.declared.values)),
                );
                None
            }
        }
    }

    fn draft(&mut self, letter: usize, source: Source, form: &ast::EventForm) -> Draft {
        let (name, (tests, variables)) = (form.call.name.clone(), Default::default());
        let mut draft = Draft { letter, source, name, tests, variables };
        for (written, place, parameter) in self.places_in(form, source) {
            let span = written.span;
            let is_actor = matches!(parameter.domain, Domain::Class(_));
            let is_variable = |name: &&ast::Ident| match self.declared.values.get(&name.text) {
                Some((ValueName::Constant(_), _)) => false,
                known => !(is_actor && known.is_some()),
            };
            let other = match written.as_name().filter(is_variable).map(|name| &name.text) {
                Some(name) if &**name == "_" => continue,
                Some(name) if let Some(first) = draft.variables.get(name) => {
                    build::local(Slot(first.0), span)
                }
                Some(name) => {
                    self.warn_if_mistyped(name, &Type::of(&parameter.domain), span);
                    draft.variables.insert(name.clone(), (place, parameter.domain, false));
                    // A message that is sent to no one has no value for it.
                    draft.tests.extend(is_actor.then(|| build::local(Slot(place), span).defined()));
                    continue;
                }
                None => build::constant(
                    self.fixed_value(&written, &parameter).unwrap_or(Value::Null),
                    span,
                ),
            };
            draft.tests.push(build::local(Slot(place), span).equals(other));
        }
        if let Some(guard) = &form.guard {
            let mut frame =
                Frame { slots: source.parameters(self.model).len() + 1, ..Frame::default() };
            frame.scope.variables.extend(draft.variables.iter().map(
                |(name, (place, domain, _))| {
                    Variable::implied(name.clone(), Slot(*place), Type::of(domain))
                },
            ));
            let code = self.in_frame(frame, |checker| checker.blind(guard, &Type::Boolean));
            code.walk(&mut |part| {
                for own in draft.variables.values_mut() {
                    own.2 |= matches!(part.kind, ExprKind::Local(slot) if slot.0 == own.0);
                }
            });
            draft.tests.push(code);
        }
        draft
    }

    fn key_in(&mut self, draft: &Draft, key: &[Parameter]) -> Vec<usize> {
        let event = &draft.name.text;
        let span = draft.name.span;
        let (named, missing): (Vec<_>, Vec<_>) =
            key.iter().partition(|variable| draft.variables.contains_key(&variable.name));
        if !named.is_empty() && !missing.is_empty() {
            let [named, missing] = [&named, &missing].map(|all| {
                listed(
                    &Vec::from_iter(all.iter().map(|variable| format!("`{}`", variable.name))),
                    "and",
                )
            });
            let error =
                Diagnostic::error(span, format!("`{event}` has {named}, but not {missing}"));
            self.report(error.help("an event names all the variables of its assertion, or none; `_` stands for any value"));
        }
        let places = named.into_iter().map(|variable| {
            let (place, domain, _) = &draft.variables[&variable.name];
            let [first, second] = [&variable.domain, domain].map(Type::of);
            let are_actors = matches!((&first, &second), (Type::Class(_), Type::Class(_)));
            if !are_actors && first.join(&second, self.model).is_none() {
                let [first, second] = [first, second].map(|ty| ty.shown(self.model));
                let error = Diagnostic::error(
                    span,
                    format!("`{}` is {second} here, and {first} before", variable.name),
                );
                self.report(error.help("arguments that must agree have one type"));
            }
            *place
        });
        places.collect()
    }

    /// A predicate may rule values out, so they are counted one by one.
    fn count_of(&mut self, key: &[Parameter]) -> Option<usize> {
        key.iter().try_fold(1, |count: usize, own| {
            let mut all = mbtgen_core::finite::values_of(self.model, &own.domain);
            if let Domain::Class(class) = own.domain {
                let classes = self.declared.object_classes.iter().flatten();
                all =
                    Some(vec![
                        Value::Null;
                        classes.filter(|other| self.model.is_kind_of(**other, class)).count()
                    ]);
            } else if let Some(all) = &mut all {
                let subject = build::local(Slot(0), Default::default());
                let test = self.in_frame(Frame::of_self(Type::of(&own.domain)), |checker| {
                    checker.conforms(subject, &own.domain, crate::check::conformance::Depth::Stored)
                });
                if self.state_read(&test) == StateRead::Nowhere {
                    all.retain(|value| {
                        self.run_closed(&test, std::slice::from_ref(value))
                            .is_some_and(|verdict| verdict.is_true())
                    });
                }
            }
            count.checked_mul(all?.len()).filter(|count| *count <= FEW_KEYS)
        })
    }
}

/// The variables that several events share. If there are none, those that no guard is about.
fn key_of(drafts: &[Draft]) -> Vec<Parameter> {
    let mut all = IndexMap::<&Name, Vec<_>>::new();
    for draft in drafts {
        draft
            .variables
            .iter()
            .for_each(|(name, own)| all.entry(name).or_default().push((draft.source, own)));
    }
    let has_shared = all.values().any(|uses| uses.len() > 1);
    all.retain(|_, uses| if has_shared { uses.len() > 1 } else { !uses[0].1.2 });
    let parameter = |(name, mut uses): (&Name, Vec<(Source, &Use)>)| {
        // An operation knows the class of its actor, and a message does not.
        uses.sort_by_key(|(source, _)| matches!(*source, Source::Message(_)));
        let domain = &uses[0].1.1;
        let is_one =
            matches!(domain, Domain::Class(_)) || uses.iter().all(|(_, usage)| usage.1 == *domain);
        let wider = || match Type::of(domain) {
            _ if uses.iter().any(|(_, usage)| *usage.1.bare() == Domain::Real) => Domain::Real,
            ty => ty.domain(),
        };
        let is_optional = !is_one && uses.iter().any(|(_, usage)| usage.1.is_optional());
        let domain = if is_one { domain.clone() } else { wider() };
        Parameter {
            name: name.clone(),
            domain: if is_optional { Domain::Optional(domain.into()) } else { domain },
        }
    };
    all.into_iter().map(parameter).collect()
}

/// Whether the machine of a value that no event has can come to an error.
pub fn fails_without_its_key(automaton: &Automaton) -> bool {
    let is_open = |cause: Cause| match cause {
        Cause::Letter(id) => automaton.letters[id].forms.iter().any(|form| form.key.is_empty()),
        Cause::Start | Cause::Timer(_) => true,
    };
    let mut pending = Vec::from_iter(automaton.starts.iter().map(|edge| edge.target));
    let mut seen = FxHashSet::default();
    while let Some(place) = pending.pop() {
        let edges = automaton.places[place].edges.iter().filter(|edge| is_open(edge.cause));
        if seen.insert(place) {
            pending.extend(edges.map(|edge| edge.target));
        }
    }
    automaton.key_count.is_none()
        && seen.iter().any(|place| automaton.places[*place].kind == PlaceKind::Error)
}
