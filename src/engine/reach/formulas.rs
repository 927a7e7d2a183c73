//! The goals, and the differences between two runs, as terms.

use super::catalogue::{Aim, Catalogue, Goal, Path, Wanted};
use mbtgen_core::model::{Domain, Model, ObjectId, OperationId, Value};
use mbtgen_smt::solver::Path as Facts;
use mbtgen_smt::symbolic::{Algebra, Call, Input, Merged, Note, Sent, Shape, Symbolic, World};
use mbtgen_smt::term::{Term, Terms};

/// The conditions under which the step meets the goal, or for a mutant, under which the changed
/// value is not the usual one. Each is a note's guard, and what its value must be.
pub fn ways_to_meet(terms: &Terms, goal: &Goal, merged: &Merged, notes: &[Note]) -> Vec<[Term; 2]> {
    let algebra = Algebra::new(terms);
    let of_goal = || notes.iter().filter(|note| Some(note.probe) == goal.probe());
    let doubts = of_goal().map(|note| [note.doubt, Term::TRUE]);
    let exact = || of_goal().filter_map(|note| Some((note.guard, note.value.as_ref()?)));
    let ways = match &goal.aim {
        Aim::Accepted => vec![[Term::TRUE, merged.is_accepted]],
        Aim::Sends(message) => {
            let sent = merged.output.messages.iter().filter(|sent| sent.message == *message);
            sent.map(|sent| [sent.guard, Term::TRUE])
                .chain([[merged.output.doubt, Term::TRUE]])
                .collect()
        }
        Aim::Measure(_, wanted) => {
            exact().map(|(guard, value)| [guard, is_wanted(&algebra, wanted, value)]).collect()
        }
        Aim::Total(_, wanted) => {
            let parts = exact().map(|(guard, value)| {
                terms.choose(
                    guard,
                    algebra.whole_number(value).unwrap_or(terms.integer(0)),
                    terms.integer(0),
                )
            });
            vec![[
                terms.any(exact().map(|note| note.0)),
                is_wanted(&algebra, wanted, &algebra.scalar(algebra.sum(parts))),
            ]]
        }
        Aim::Mutant(_) => {
            exact().map(|(guard, value)| [guard, algebra.truth(value).holds]).collect()
        }
        Aim::End | Aim::Pair(..) => vec![[Term::TRUE; 2]],
    };
    ways.into_iter().chain(doubts).filter(|way| terms.all(*way) != Term::FALSE).collect()
}

pub fn meets(terms: &Terms, goal: &Goal, merged: &Merged, notes: &[Note]) -> Term {
    terms.any(ways_to_meet(terms, goal, merged, notes).into_iter().map(|way| terms.all(way)))
}

fn is_wanted(algebra: &Algebra<'_>, wanted: &Wanted, value: &Symbolic) -> Term {
    let terms = algebra.terms;
    match (wanted, &algebra.open(value).shape) {
        (Wanted::Is(true), _) => algebra.truth(value).holds,
        (Wanted::Is(false), _) => algebra.truth(value).fails,
        (Wanted::Between(least, most), Shape::Scalar(number)) => {
            let is_low_enough = most
                .as_ref()
                .map_or(Term::TRUE, |most| terms.at_most(*number, terms.constant(most.clone())));
            terms.all([
                terms.not(algebra.undefined(value)),
                terms.at_most(terms.constant(least.clone()), *number),
                is_low_enough,
            ])
        }
        (Wanted::Between(..), _) => Term::FALSE,
    }
}

/// What the step must do to take the path, piece by piece, each with its words.
pub fn takes(
    terms: &Terms,
    catalogue: &Catalogue,
    path: &Path,
    merged: &Merged,
    notes: &[Note],
) -> Vec<(String, Term)> {
    let (model, algebra) = (&catalogue.model, Algebra::new(terms));
    let operation = &model[path.operation];
    let outcomes = path.outcomes.iter().map(|(id, holds)| {
        let of_decision =
            notes.iter().filter(|note| Some(&note.probe) == catalogue.decision_probes.get(id));
        let ways = of_decision.map(|note| {
            let hit = note
                .value
                .as_ref()
                .map_or(Term::FALSE, |value| is_wanted(&algebra, &Wanted::Is(*holds), value));
            terms.or(terms.and(note.guard, hit), note.doubt)
        });
        let wording = &model[*id].wording;
        (
            format!(
                "in `{}`, `{}`",
                operation.name,
                if *holds { &wording.written } else { &wording.denied }
            ),
            if catalogue.decision_probes.contains_key(id) { terms.any(ways) } else { Term::TRUE },
        )
    });
    let gate = match path.is_refusal {
        true => (format!("the `pre` of `{}` fails", operation.name), terms.not(merged.is_accepted)),
        false => (format!("the `pre` of `{}` holds", operation.name), merged.is_accepted),
    };
    std::iter::once(gate).chain(outcomes).collect()
}

/// A call whose inputs are all open, with the inputs in the order of the sender and the arguments.
pub fn open_call(
    model: &Model,
    terms: &Terms,
    operation: OperationId,
    most_elements: usize,
    facts: &mut Facts,
) -> (Call, Vec<Input>) {
    let new_variable = &mut |sort, range| facts.new_variable(terms, sort, range);
    let mut input = |domain: &Domain| Input::new(model, terms, domain, most_elements, new_variable);
    let sender = model[operation].actor.map(|class| input(&Domain::Class(class)));
    let mut arguments: Vec<_> =
        model[operation].parameters.iter().map(|parameter| input(&parameter.domain)).collect();
    for pick in &model[operation].picks {
        arguments.push(Input::picked(
            model,
            terms,
            &pick.input.domain,
            most_elements,
            new_variable,
        ));
    }
    let call = Call {
        operation,
        sender: sender.as_ref().map(|sender| sender.value.clone()),
        arguments: arguments.iter().map(|argument| (argument.value.clone(), Term::FALSE)).collect(),
    };
    (call, sender.into_iter().chain(arguments).collect())
}

/// It heeds the order of all messages, so it may hold where the oracle sees no difference.
pub fn answers_differ(algebra: &mut Algebra<'_>, a: &Merged, b: &Merged) -> Term {
    let terms = algebra.terms;
    let differences = [
        terms.not(terms.equal(a.is_accepted, b.is_accepted)),
        terms.and_not(a.is_accepted, are_equal(algebra, &a.output.result, &b.output.result)),
        messages_differ(algebra, &a.output.messages, &b.output.messages),
        messages_differ(algebra, &a.refusal.messages, &b.refusal.messages),
    ];
    terms.any(differences)
}

fn messages_differ(algebra: &mut Algebra<'_>, sent: &[Sent], other: &[Sent]) -> Term {
    let terms = algebra.terms;
    let ranked = |algebra: &Algebra<'_>, messages: &[Sent]| -> Vec<Term> {
        (0..=messages.len())
            .map(|count| algebra.count(messages[..count].iter().map(|sent| sent.guard)))
            .collect()
    };

    let ranks = [ranked(algebra, sent), ranked(algebra, other)];
    let mut differences = vec![terms.not(terms.equal(ranks[0][sent.len()], ranks[1][other.len()]))];
    for (x, y) in (0..sent.len()).flat_map(|x| (0..other.len()).map(move |y| (x, y))) {
        let are_partners =
            terms.all([sent[x].guard, other[y].guard, terms.equal(ranks[0][x], ranks[1][y])]);
        if are_partners != Term::FALSE {
            let [x, y] = [&sent[x], &other[y]];
            let is_same_kind =
                x.message == y.message && x.receiver.is_some() == y.receiver.is_some();
            let parts = x
                .arguments
                .iter()
                .chain(&x.receiver)
                .zip(y.arguments.iter().chain(&y.receiver))
                .filter(|_| is_same_kind);
            let are_alike =
                terms.all(parts.map(|(x, y)| are_equal(algebra, x, y)).collect::<Vec<_>>());
            differences
                .push(terms.and_not(are_partners, terms.and(Term::of(is_same_kind), are_alike)));
        }
    }
    terms.any(differences)
}

fn are_equal(algebra: &mut Algebra<'_>, a: &Symbolic, b: &Symbolic) -> Term {
    let equal = algebra.equal(&algebra.valid(a), &algebra.valid(b));
    algebra.terms.choose(a.invalid(), b.invalid(), algebra.terms.and_not(equal, b.invalid()))
}

pub fn states_differ(algebra: &mut Algebra<'_>, a: &World, b: &World) -> Term {
    let (terms, mut differences) = (algebra.terms, Vec::new());
    for id in a.objects.unshared(&b.objects) {
        match [a, b].map(|world| world.objects.object(id)) {
            [Some(a), Some(b)] if a.class == b.class => {
                let are_same: Vec<_> =
                    a.fields.iter().zip(&b.fields).map(|(a, b)| algebra.identical(a, b)).collect();
                differences.extend([
                    terms.not(terms.equal(a.alive, b.alive)),
                    terms.and_not(a.alive, terms.all(are_same)),
                ]);
            }
            objects => differences.extend(objects.into_iter().flatten().map(|object| object.alive)),
        }
    }
    terms.any(differences)
}

/// The world as the witness makes it. Objects that do not exist stay in their places.
pub fn settled(terms: &Terms, world: &World, before: &World, witness: &[Value]) -> World {
    let mut known = world.clone();
    for id in world
        .objects
        .unshared(&before.objects)
        .into_iter()
        .filter(|id: &ObjectId| id.0 < world.objects.count())
    {
        let object = known.objects.object_mut(id);
        object.alive = Term::of(terms.all_hold(&[object.alive], witness));
        object
            .fields
            .iter_mut()
            .for_each(|field| *field = Symbolic::Known(field.under(terms, witness)));
    }
    known
}
