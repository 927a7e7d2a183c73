//! The events that an assertion names, and the variables on which they must agree.

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use super::Setting;
use super::code::check_stateless;
use crate::check::conformance::Depth;
use crate::check::frame::{Frame, Variable};
use crate::check::types::Type;
use crate::check::{Checker, StateRead, ValueName, names};
use crate::lower::time::ELAPSE;
use crate::syntax::ast;
use mbtgen_core::diagnostic::{Diagnostic, listed};
use mbtgen_core::model::assertion::{Automaton, Cause, EventForm, Letter, PlaceKind, Source};
use mbtgen_core::model::{
    ClassId, Domain, Expr, ExprKind, Model, Name, Parameter, Slot, Value, build,
};

/// A variable in one event.
struct Use {
    /// Among the values of the event.
    place: usize,
    domain: Domain,
    is_in_guard: bool,
}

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

/// Adds a letter for each list of alternatives.
pub fn add_letters(
    checker: &mut Checker,
    all: &[&[ast::EventForm]],
    automaton: &mut Automaton,
    setting: Setting,
) {
    let mut drafts = Vec::new();
    for (letter, forms) in all.iter().enumerate() {
        automaton.letters.push(Letter::default());
        for form in *forms {
            for source in sources_of(checker, form, automaton, setting) {
                drafts.push(draft_of(checker, letter, source, form));
            }
        }
    }
    automaton.key = key_of(&drafts);
    automaton.key_count = count_of(checker, &automaton.key.clone());
    for draft in drafts {
        let key = key_in(checker, &draft, &automaton.key);
        let form = EventForm { source: draft.source, test: build::all(draft.tests), key };
        automaton.letters[draft.letter].forms.push(form);
    }
}

fn sources_of(
    checker: &mut Checker,
    form: &ast::EventForm,
    automaton: &mut Automaton,
    setting: Setting,
) -> Vec<Source> {
    let name = &form.call.name;
    if &*name.text != "any" || setting == Setting::Example {
        if let Some(first) = form.except.first() {
            checker.error(first.span, "`except` follows only `any`", "write `any except (a, b)`");
        }
        return Vec::from_iter(source_named(checker, name, automaton, setting));
    }
    if form.call.arguments.is_some() || form.actor.is_some() {
        checker.error(name.span, "`any` takes no arguments and no actor", "name the event instead");
        return Vec::new();
    }
    let except = Vec::from_iter(
        form.except.iter().filter_map(|name| source_named(checker, name, automaton, setting)),
    );
    let operations = checker.model.operation_ids().filter(|id| {
        !checker.model[*id].is_query
            && !checker.model.is_elapse(*id)
            && !checker.model.is_start(*id)
    });
    let messages = checker.model.message_ids().map(Source::Message);
    operations
        .map(Source::Operation)
        .chain(messages)
        .filter(|source| !except.contains(source))
        .collect()
}

pub fn source_named(
    checker: &mut Checker,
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
        checker.declared.operations.get(text).filter(|(id, _)| !checker.model.is_elapse(*id));
    let error = match (operation, checker.declared.messages.get(text)) {
        (Some((id, _)), None) => return Some(Source::Operation(*id)),
        (None, Some((id, _))) => return Some(Source::Message(*id)),
        (Some(_), Some(_)) => {
            Diagnostic::error(span, format!("`{text}` is both an operation and a message"))
                .help("rename one of them")
        }
        _ if &**text == ELAPSE => Diagnostic::error(span, "time is no event of an assertion")
            .help("say how long with `within`, or with `after` in a chart"),
        _ if checker.charts.has_signal(text) => {
            Diagnostic::error(span, format!("the signal `{text}` cannot be seen from outside"))
                .help("an assertion watches operations and messages")
        }
        _ => Diagnostic::error(span, format!("there is no operation or message `{text}`"))
            .help("an assertion watches operations and messages")
            .suggest(
                text,
                names(&checker.declared.operations).chain(names(&checker.declared.messages)),
            ),
    };
    checker.report_unknown(name, error);
    None
}

/// The types of an event's values. There is none for the actor of an event that can have none.
pub fn values_of_event(model: &Model, source: Source) -> (Vec<Parameter>, Option<ClassId>) {
    let actor = match source {
        Source::Operation(id) | Source::Refusal(id) => model[id].actor,
        Source::Message(_) => {
            let roots = model.classes.iter().position(|class| class.is_actor);
            roots.map(ClassId)
        }
        Source::End(_) | Source::Symbol(_) => None,
    };
    (source.parameters(model).to_vec(), actor)
}

/// The arguments that are written, each with the place and the type of its value.
pub fn places_in(
    checker: &mut Checker,
    form: &ast::EventForm,
    source: Source,
) -> Vec<(ast::Expr, usize, Parameter)> {
    let name = &form.call.name;
    let (parameters, class) = values_of_event(checker.model, source);
    let mut places = Vec::new();
    if let Some(given) = &form.call.arguments
        && checker.require_arguments(name, &parameters, given.len())
    {
        places.extend((0..given.len()).map(|at| (given[at].clone(), at, parameters[at].clone())));
    }
    match (&form.actor, class) {
        (Some(actor), Some(class)) => {
            let parameter = Parameter { name: "actor".into(), domain: Domain::Class(class) };
            places.push((ast::Expr::of_name(actor.clone()), parameters.len(), parameter));
        }
        (Some(actor), None) => {
            checker.error(actor.span, format!("`{}` has no actor", name.text), "remove it");
        }
        (None, _) => {}
    }
    places
}

/// The value of an argument that is no variable.
pub fn fixed_value(
    checker: &mut Checker,
    written: &ast::Expr,
    parameter: &Parameter,
) -> Option<Value> {
    let Domain::Class(_) = parameter.domain else {
        let subject = format!("`{}`", parameter.name);
        return checker.constant_within(written, &parameter.domain, &subject);
    };
    let name = written.as_name()?;
    match checker.declared.values.get(&name.text) {
        Some((ValueName::Object(id), _))
            if checker.declared.object_classes[id.0]
                .is_none_or(|class| checker.model[class].is_actor) =>
        {
            Some(Value::Object(*id))
        }
        _ => {
            let error = Diagnostic::error(name.span, format!("there is no actor `{}`", name.text));
            let error = error.help("name one of the `objects`");
            checker
                .report_unknown(name, error.suggest(&name.text, names(&checker.declared.values)));
            None
        }
    }
}

fn draft_of(checker: &mut Checker, letter: usize, source: Source, form: &ast::EventForm) -> Draft {
    let name = form.call.name.clone();
    let mut draft = Draft { letter, source, name, tests: Vec::new(), variables: IndexMap::new() };
    for (written, place, parameter) in places_in(checker, form, source) {
        let span = written.span;
        let is_actor = matches!(parameter.domain, Domain::Class(_));
        let is_variable = |name: &&ast::Ident| match checker.declared.values.get(&name.text) {
            Some((ValueName::Constant(_), _)) => false,
            known => !(is_actor && known.is_some()),
        };
        let other = match written.as_name().filter(is_variable).map(|name| &name.text) {
            Some(name) if &**name == "_" => continue,
            Some(name) if let Some(first) = draft.variables.get(name) => {
                build::local(Slot(first.place), span)
            }
            Some(name) => {
                checker.warn_if_mistyped(name, &Type::of(&parameter.domain), span);
                let usage = Use { place, domain: parameter.domain, is_in_guard: false };
                draft.variables.insert(name.clone(), usage);
                // A message that is sent to no one has no value for it.
                if is_actor {
                    draft.tests.push(build::local(Slot(place), span).defined());
                }
                continue;
            }
            None => build::constant(
                fixed_value(checker, &written, &parameter).unwrap_or(Value::Null),
                span,
            ),
        };
        draft.tests.push(build::local(Slot(place), span).equals(other));
    }
    if let Some(guard) = &form.guard {
        let mut frame =
            Frame { slots: source.parameters(checker.model).len() + 1, ..Frame::default() };
        for (name, Use { place, domain, .. }) in &draft.variables {
            frame.scope.variables.push(Variable::implied(
                name.clone(),
                Slot(*place),
                Type::of(domain),
            ));
        }
        let code =
            checker.in_frame(frame, |checker| check_stateless(checker, guard, &Type::Boolean));
        code.walk(&mut |part| {
            for usage in draft.variables.values_mut() {
                usage.is_in_guard |=
                    matches!(part.kind, ExprKind::Local(Slot(slot)) if slot == usage.place);
            }
        });
        draft.tests.push(code);
    }
    draft
}

fn key_in(checker: &mut Checker, draft: &Draft, key: &[Parameter]) -> Vec<usize> {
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
        let help =
            "an event names all the variables of its assertion, or none; `_` stands for any value";
        checker.error(span, format!("`{event}` has {named}, but not {missing}"), help);
    }
    let places = named.into_iter().map(|variable| {
        let Use { place, domain, .. } = &draft.variables[&variable.name];
        let [first, second] = [&variable.domain, domain].map(Type::of);
        let are_actors = matches!((&first, &second), (Type::Class(_), Type::Class(_)));
        if !are_actors && first.join(&second, checker.model).is_none() {
            let [first, second] = [first, second].map(|ty| ty.shown(checker.model));
            let message = format!("`{}` is {second} here, and {first} before", variable.name);
            checker.error(span, message, "arguments that must agree have one type");
        }
        *place
    });
    places.collect()
}

/// A predicate may rule values out, so they are counted one by one.
fn count_of(checker: &mut Checker, key: &[Parameter]) -> Option<usize> {
    key.iter().try_fold(1, |count: usize, Parameter { domain, .. }| {
        let mut all = mbtgen_core::finite::values_of(checker.model, domain);
        if let Domain::Class(class) = *domain {
            let classes = checker.declared.object_classes.iter().flatten();
            let objects = classes.filter(|other| checker.model.is_kind_of(**other, class));
            all = Some(vec![Value::Null; objects.count()]);
        } else if let Some(all) = &mut all {
            let subject = build::local(Slot(0), Default::default());
            let test = checker.in_frame(Frame::of_self(Type::of(domain)), |checker| {
                checker.conforms(subject, domain, Depth::Stored)
            });
            if checker.state_read(&test) == StateRead::Nowhere {
                all.retain(|value| {
                    checker
                        .run_closed(&test, std::slice::from_ref(value))
                        .is_some_and(|verdict| verdict.is_true())
                });
            }
        }
        count.checked_mul(all?.len()).filter(|count| *count <= FEW_KEYS)
    })
}

/// The variables that several events share. If there are none, those that no guard is about.
fn key_of(drafts: &[Draft]) -> Vec<Parameter> {
    let mut all = IndexMap::<&Name, Vec<_>>::new();
    for draft in drafts {
        for (name, usage) in &draft.variables {
            all.entry(name).or_default().push((draft.source, usage));
        }
    }
    let has_shared = all.values().any(|uses| uses.len() > 1);
    all.retain(|_, uses| if has_shared { uses.len() > 1 } else { !uses[0].1.is_in_guard });
    let parameter = |(name, mut uses): (&Name, Vec<(Source, &Use)>)| {
        // An operation knows the class of its actor, and a message does not.
        uses.sort_by_key(|(source, _)| matches!(*source, Source::Message(_)));
        let domain = &uses[0].1.domain;
        let is_one = matches!(domain, Domain::Class(_))
            || uses.iter().all(|(_, usage)| usage.domain == *domain);
        let wider = || match Type::of(domain) {
            _ if uses.iter().any(|(_, usage)| *usage.domain.bare() == Domain::Real) => Domain::Real,
            ty => ty.domain(),
        };
        let is_optional = !is_one && uses.iter().any(|(_, usage)| usage.domain.is_optional());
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
