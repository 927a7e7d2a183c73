//! Reads one answer of `tests/1` as the events and clauses of a `tests` block, still as text.

use heck::ToLowerCamelCase;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashMap;

use super::Term;
use super::ocl::{Mistake, Writer, missing, mistake};
use super::problem::shown;
use super::text::Text;
use mbtgen_core::diagnostic::{Diagnostic, counted};
use mbtgen_core::model::{Domain, Model, Name, Parameter};
use mbtgen_core::source::Span;
use mbtgen_suite::names::Namespace;

/// Each argument is written in OCL, or is `_`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Event<Argument = String> {
    pub call: Call<Argument>,
    pub sender: Option<Argument>,
    pub outputs: Outputs<Argument>,
    pub result: Option<Argument>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Call<Argument> {
    pub name: Name,
    pub arguments: Vec<Argument>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Outputs<Argument> {
    /// With its reason, if one is asked for.
    Refused(Option<Call<Argument>>),
    Any,
    Among(Call<Argument>),
    Exactly(Vec<Call<Argument>>),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Label {
    Where,
    Uniform,
    Exhaustive,
    Boundaries,
    Decompose,
    Observe,
}

/// A condition, a variable or a word.
pub type Clause = (Label, String);

pub struct Answer {
    pub events: Vec<Event>,
    /// Each with the site of the goal that asked for it.
    pub clauses: IndexMap<Clause, Term>,
    pub is_valid: bool,
}

pub struct Reader<'a> {
    model: &'a Model,
    text: &'a Text,
    /// The actors' classes, by operation.
    senders: &'a [Domain],
    /// A variable has one type in a block. The key has its own name, its type, and a count.
    names: FxHashMap<(String, String, usize), Name>,
    taken: Namespace,
    /// The sites of clauses about variables, and whether some answer has had those in its events.
    pub has_applied: IndexMap<Term, bool>,
}

/// A term as an argument: with its parameter's name and type.
type Placed<'t> = (&'t Term, &'t str, &'t Domain);
type Variables<'a> = IndexMap<Name, (Name, &'a Domain)>;

impl<A> Event<A> {
    pub fn map<B, E>(&self, mut new: impl FnMut(&A) -> Result<B, E>) -> Result<Event<B>, E> {
        let sender = self.sender.as_ref().map(&mut new).transpose()?;
        let mut call = |call: &Call<A>| {
            let arguments = call.arguments.iter().map(&mut new).collect::<Result<_, _>>()?;
            Ok(Call { name: call.name.clone(), arguments })
        };
        let first = call(&self.call)?;
        let outputs = match &self.outputs {
            Outputs::Refused(reason) => Outputs::Refused(reason.as_ref().map(call).transpose()?),
            Outputs::Any => Outputs::Any,
            Outputs::Among(one) => Outputs::Among(call(one)?),
            Outputs::Exactly(all) => {
                Outputs::Exactly(all.iter().map(call).collect::<Result<_, _>>()?)
            }
        };
        Ok(Event {
            call: first,
            sender,
            outputs,
            result: self.result.as_ref().map(new).transpose()?,
        })
    }
}

impl<'a> Reader<'a> {
    pub fn new(model: &'a Model, text: &'a Text, senders: &'a [Domain]) -> Self {
        let mut taken = Namespace::default();
        for name in model.constants.keys().chain(&model.object_names) {
            taken.claim(name.to_string(), "");
        }
        Self {
            model,
            text,
            senders,
            names: FxHashMap::default(),
            taken,
            has_applied: IndexMap::new(),
        }
    }

    /// The notes have the last first. The residue is what `dif/2` has left open.
    pub fn read(
        &mut self,
        [events, notes, names, residue]: [&[Term]; 4],
    ) -> Result<Answer, Box<Diagnostic>> {
        let names: FxHashMap<_, _> = names
            .iter()
            .filter_map(|pair| match pair.parts() {
                ("-", [Term::Atom(name), Term::Variable(variable)]) => Some((variable, name)),
                _ => None,
            })
            .collect();
        let text = self.text;
        let placed = |whole: &Term, span: Span, Mistake { message, help }| {
            let mut whole = whole.clone();
            whole.rename(&|variable| (*names.get(variable).unwrap_or(&variable)).clone());
            Box::new(
                Diagnostic::error(span, message).note(format!("in `{}`", shown(&whole))).help(help),
            )
        };
        let in_event = |event: &Term, why| placed(event, text.event(event), why);
        let shapes =
            events.iter().map(|event| self.shape(event).map_err(|why| in_event(event, why)));
        let shapes = shapes.collect::<Result<Vec<_>, _>>()?;
        let mut open_outputs = IndexSet::new();
        for event in events {
            if let (_, [_, Term::Variable(outputs)]) = event.parts()
                && !open_outputs.insert(outputs)
            {
                let help = "write `_` for any outputs, or share the arguments of messages";
                return Err(in_event(
                    event,
                    mistake("two events have one variable for their outputs".into(), help),
                ));
            }
        }
        let mut uses = FxHashMap::<&Name, usize>::default();
        for term in events.iter().chain(notes).chain(residue) {
            term.each_variable(&mut |name| *uses.entry(name).or_default() += 1);
        }
        let is_free = |term: &Term| matches!(term, Term::Variable(name) if uses[name] == 1);
        let mut variables = Variables::new();
        let mut counts = FxHashMap::default();
        for shape in &shapes {
            _ = shape.map(|&(term, parameter, domain)| {
                if let Term::Variable(variable) = term
                    && !is_free(term)
                    && !variables.contains_key(variable)
                {
                    let wanted = names
                        .get(variable)
                        .map_or(parameter.to_owned(), |name| name.to_lower_camel_case());
                    variables
                        .insert(variable.clone(), (self.name(wanted, domain, &mut counts), domain));
                }
                Ok::<_, ()>(())
            });
        }
        let writer = Writer { model: self.model, variables: &variables };
        let written = shapes.iter().zip(events).map(|(shape, event)| {
            let argument = |&(term, _, domain): &Placed<'_>| match is_free(term) {
                true => Ok("_".to_owned()),
                false => writer.value(term, domain),
            };
            shape.map(argument).map_err(|why| in_event(event, why))
        });
        let events_written = written.collect::<Result<_, _>>()?;
        let mut answer =
            Answer { events: events_written, clauses: IndexMap::new(), is_valid: true };
        for note in notes.iter().rev() {
            if let ("-", [site, asked]) = note.parts() {
                self.ask(&writer, site, asked, &mut answer)
                    .map_err(|why| placed(asked, text.site(site), why))?;
            }
        }
        let in_events: IndexSet<_> = events.iter().flat_map(Term::variables).collect();
        for goal in residue {
            if let (":", [_, dif]) = goal.parts()
                && let ("dif", [left, right]) = dif.parts()
            {
                let condition = difference(&writer, &in_events, left, right);
                let condition =
                    condition.map_err(|why| placed(dif, text.term("dif", 2, &[]), why))?;
                answer.clauses.extend(condition.map(|text| ((Label::Where, text), dif.clone())));
            }
        }
        Ok(answer)
    }

    /// The same for the variables of two answers that stand alike, so that their prefixes merge.
    fn name(
        &mut self,
        wanted: String,
        domain: &Domain,
        counts: &mut FxHashMap<(String, String), usize>,
    ) -> Name {
        let wanted = if wanted.is_empty() { "value".to_owned() } else { wanted };
        let ty = self.model.show_domain(domain);
        let count = counts.entry((wanted.clone(), ty.clone())).or_default();
        *count += 1;
        let entry = self.names.entry((wanted.clone(), ty, *count));
        entry.or_insert_with(|| self.taken.claim(wanted, "").into()).clone()
    }

    fn shape<'t>(&self, event: &'t Term) -> Result<Event<Placed<'t>>, Mistake>
    where
        'a: 't,
    {
        let model = self.model;
        let ("ev", [call, outputs]) = event.parts() else {
            return Err(mistake(
                format!("`{}` is not an event", shown(event)),
                "write `ev(Call, Outputs)`",
            ));
        };
        let (sender, call) = match call.parts() {
            (":", [sender, call]) => (Some(sender), call),
            _ => (None, call),
        };
        let operations = model.operations.iter().map(|each| (&each.name, &each.parameters[..]));
        let (index, call) = called("operation", call, operations)?;
        let operation = &model.operations[index];
        let name = &call.name;
        let lacks = |what: &str, help| mistake(format!("`{name}` has no {what}"), help);
        let sender = match (sender, operation.actor) {
            (Some(sender), Some(class)) => {
                Some((sender, &*model[class].name, &self.senders[index]))
            }
            (Some(_), None) => return Err(lacks("sender", "remove the `:` and what is before it")),
            (None, _) => None,
        };
        let (messages, result) = match outputs.parts() {
            ("returns", [result]) => (None, Some(result)),
            ("returns", [messages, result]) => (Some(messages), Some(result)),
            _ => (Some(outputs), None),
        };
        let result = match (result, &operation.result) {
            (Some(result), Some(domain)) => Some((result, "result", domain)),
            (Some(_), None) => return Err(lacks("result", "write its messages without `returns`")),
            (None, _) => None,
        };
        let declared = |is_reason: bool| {
            let all = model.messages.iter().filter(move |each| each.is_reason == is_reason);
            all.map(|each| (&each.name, &each.parameters[..]))
        };
        let message = |term: &'t Term| {
            if let (":", [_, _]) = term.parts() {
                return Err(mistake(
                    "a hypothesis cannot name a message's receiver".into(),
                    "remove it",
                ));
            }
            called("message", term, declared(false)).map(|found| found.1)
        };
        let outputs = match messages.map(|term| (term, term.parts())) {
            None | Some((Term::Variable(_), _)) => Outputs::Any,
            Some((_, ("refused", []))) if result.is_none() => Outputs::Refused(None),
            Some((_, ("refused", [reason]))) if result.is_none() => {
                Outputs::Refused(Some(called("refusal", reason, declared(true))?.1))
            }
            Some((_, ("with", [one]))) => Outputs::Among(message(one)?),
            Some((Term::List(all), _)) => {
                Outputs::Exactly(all.iter().map(message).collect::<Result<_, _>>()?)
            }
            Some((other, _)) => {
                let help = "write a list of messages, `with(Message)`, `returns(Result)`, `refused` or `_`";
                return Err(mistake(
                    format!("`{}` is not the outputs of an event", shown(other)),
                    help,
                ));
            }
        };
        Ok(Event { call, sender, outputs, result })
    }

    fn ask(
        &mut self,
        writer: &Writer<'_>,
        site: &Term,
        asked: &Term,
        answer: &mut Answer,
    ) -> Result<(), Mistake> {
        let mut add =
            |label, text: String| _ = answer.clauses.entry((label, text)).or_insert(site.clone());
        let mut note_use =
            |has_applied| *self.has_applied.entry(site.clone()).or_default() |= has_applied;
        match asked.parts() {
            ("valid", [verdict]) => answer.is_valid = verdict.parts().0 == "true",
            ("valid", _) => {
                let help = "give it the list that `tests/1` answers with";
                return Err(mistake(
                    "`valid/2` is about another list than the answer".into(),
                    help,
                ));
            }
            ("decompose", [word]) => add(Label::Decompose, shown(word)),
            ("observe", [word]) => add(Label::Observe, shown(word)),
            ("constrain", [condition]) => {
                for conjunct in conjuncts(condition) {
                    let applies = conjunct
                        .variables()
                        .iter()
                        .all(|variable| writer.variables.contains_key(*variable));
                    note_use(applies);
                    if applies {
                        add(Label::Where, writer.condition(conjunct)?);
                    }
                }
            }
            // Of a list, it asks for what holds anyway.
            ("uniform", [Term::List(_)]) => {}
            (name, [subject]) => {
                let all = subject.variables();
                let known = Vec::from_iter(
                    all.iter().filter_map(|variable| writer.variables.get(*variable)),
                );
                note_use(
                    all.is_empty() || !known.is_empty() || !matches!(subject, Term::Variable(_)),
                );
                let label = match name {
                    "uniform" => Label::Uniform,
                    "exhaustive" => Label::Exhaustive,
                    _ => Label::Boundaries,
                };
                known.into_iter().for_each(|(name, _)| add(label, name.to_string()));
            }
            _ => {}
        }
        Ok(())
    }
}

impl Text {
    fn event(&self, event: &Term) -> Span {
        fn add_words(term: &Term, words: &mut Vec<String>) {
            if let Term::Atom(word) | Term::Number(word) | Term::Compound(word, _) = term {
                words.push(word.to_string());
            }
            term.parts().1.iter().chain(term.items()).for_each(|part| add_words(part, words));
        }
        let (mut words, (name, parts)) = (Vec::new(), event.parts());
        add_words(event, &mut words);
        words.truncate(20);
        self.term(name, parts.len(), &words)
    }
}

/// A name alone leaves all the arguments free.
fn called<'t>(
    what: &str,
    term: &'t Term,
    all: impl Iterator<Item = (&'t Name, &'t [Parameter])> + Clone,
) -> Result<(usize, Call<Placed<'t>>), Mistake> {
    let (name, given) = term.parts();
    if !term.is_callable() {
        let help = format!("write the {what}'s name, in single quotes if it starts with a capital");
        return Err(mistake(format!("`{}` names no {what}", shown(term)), &help));
    }
    let Some((index, (name, parameters))) =
        all.clone().enumerate().find(|each| **each.1.0 == *name)
    else {
        return Err(missing(&format!("there is no {what}"), name, all.map(|each| &**each.0)));
    };
    if !given.is_empty() && given.len() != parameters.len() {
        let names = parameters
            .iter()
            .map(|each| Term::Variable(heck::AsUpperCamelCase(&each.name).to_string().into()));
        let wanted = counted(parameters.len(), "argument");
        let message = format!("`{name}` takes {wanted}, and has {}", given.len());
        return Err(mistake(message, &format!("write `{}`", Term::new(name, names))));
    }
    let arguments = given
        .iter()
        .zip(parameters)
        .map(|(term, parameter)| (term, &*parameter.name, &parameter.domain));
    Ok((index, Call { name: name.clone(), arguments: arguments.collect() }))
}

fn conjuncts(condition: &Term) -> Vec<&Term> {
    match condition.parts() {
        (",", [left, right]) => [conjuncts(left), conjuncts(right)].concat(),
        _ => vec![condition],
    }
}

/// That two terms which unify differ somewhere. There is nothing to ask if a variable that is in no
/// event can make them differ.
fn difference(
    writer: &Writer<'_>,
    in_events: &IndexSet<&Name>,
    left: &Term,
    right: &Term,
) -> Result<Option<String>, Mistake> {
    let mut pending = vec![(left, right)];
    let mut ways = Vec::new();
    while let Some((left, right)) = pending.pop() {
        let both = [left.variables(), right.variables()].concat();
        match (left, right) {
            _ if left == right => {}
            (Term::List(left), Term::List(right))
            | (Term::Compound(_, left), Term::Compound(_, right)) => {
                pending.extend(left.iter().zip(right).rev())
            }
            _ if both.iter().any(|variable| !in_events.contains(variable)) => return Ok(None),
            _ => ways.push((left, right, both)),
        }
    }
    let ways = ways.into_iter().map(|(left, right, both)| {
        if both.iter().all(|variable| writer.variables.contains_key(*variable)) {
            return writer.condition(&Term::new("dif", [left.clone(), right.clone()]));
        }
        let help = "apply it to the calls or their arguments, or give the outputs first";
        Err(mistake("`dif/2` cannot compare outputs that are left open".into(), help))
    });
    Ok(Some(ways.collect::<Result<Vec<_>, _>>()?.join(" or ")))
}
