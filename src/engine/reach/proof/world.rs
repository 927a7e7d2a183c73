//! A state that stands for all that the model could be in.
//!
//! It has the initial objects, and a few spare ones: for their references to lead to, and as a sample of
//! those that steps have made. Whatever else could exist is in doubt.

use rustc_hash::FxHashSet;

use super::nulls::Flow;
use mbtgen_core::limits::COLLECTION_SIZE;
use mbtgen_core::model::{
    AttributeId, ClassId, Domain, ExprKind, Footprint, Kind, Model, Object, ObjectId, Post, Role,
};
use mbtgen_smt::solver::Path;
use mbtgen_smt::symbolic::{Algebra, Input, Sampler, Symbolic, World};
use mbtgen_smt::term::{Sort, Term, Terms};

/// The attributes of a class with more objects than this are in doubt, as are the references to it.
const MOST_OBJECTS: usize = 16;
const MOST_SPARES: usize = 6;
/// So many of the classes that steps make get objects for the seats of a sample.
const MOST_SAMPLED_CLASSES: usize = 3;

/// What steps can change.
#[derive(Default)]
struct Changes {
    /// Of objects that were there before the step.
    stored: FxHashSet<AttributeId>,
    made: FxHashSet<ClassId>,
    deleted: FxHashSet<ClassId>,
    /// The classes whose `allInstances` some operation reads.
    listed: FxHashSet<ClassId>,
}

/// Types are checked when an `elapse` is over, so between its timers what it writes may lie outside them.
pub struct Wait<'a> {
    pub is_waiting: Term,
    pub writes: &'a Footprint,
}

/// Also gives what the types demand of the open values. Each collection has so many items, or as many
/// as it is known to hold at most.
pub fn any_state(
    model: &Model,
    terms: &Terms,
    (seats, sizes): (usize, &[(AttributeId, usize)]),
    wait: Option<Wait<'_>>,
    (facts, sampler): (&mut Path, &mut Sampler),
) -> (World, Term) {
    let changes = Changes::of(model);
    let classes = || (0..model.classes.len()).map(ClassId);
    let is_crowded: Vec<_> = classes()
        .map(|class| model.initial.instances(model, class).nth(MOST_OBJECTS).is_some())
        .collect();
    let is_made = |class: ClassId| changes.made.iter().any(|made| model.is_kind_of(*made, class));
    let mut world = World::known(&model.initial);
    let mut doubted = FxHashSet::default();
    let mut references = Vec::new();
    for (_, object) in model.initial.objects() {
        for id in model[object.class].attributes.iter().filter(|id| changes.stored.contains(id)) {
            let is_hard = |part: &Domain| matches!(part, Domain::Class(class) if is_made(*class) || is_crowded[class.0]);
            match model[*id].domain.bare() {
                _ if is_crowded[object.class.0] => _ = doubted.insert(*id),
                Domain::Class(class) if is_made(*class) && !is_crowded[class.0] => {
                    references.push((*id, *class))
                }
                domain if domain.contains(&is_hard) => _ = doubted.insert(*id),
                _ => {}
            }
        }
    }
    if references.len() > MOST_SPARES {
        doubted.extend(references.drain(..).map(|reference| reference.0));
    }
    let referred = references.iter().flat_map(|reference| {
        classes()
            .filter(|class| changes.made.contains(class) && model.is_kind_of(*class, reference.1))
    });
    let is_listed =
        |class: ClassId| model.lineage(class).any(|base| changes.listed.contains(&base));
    let sampled = classes()
        .filter(|class| changes.made.contains(class) && !is_crowded[class.0] && is_listed(*class));
    let sampled = Vec::from_iter(sampled.take(MOST_SAMPLED_CLASSES));
    let spares = Vec::from_iter(referred);
    let first_seat = model.initial.count() + spares.len();
    let seated = sampled.iter().flat_map(|class| std::iter::repeat_n(*class, seats));
    for class in spares.into_iter().chain(seated) {
        world.objects.add(Object {
            class,
            alive: Term::TRUE,
            fields: vec![Symbolic::INVALID; model[class].attributes.len()],
        });
        let leads_further = |id: &&AttributeId| {
            model[**id].domain.contains(&|part| matches!(part, Domain::Class(class) if is_made(*class) || is_crowded[class.0]))
        };
        doubted.extend(model[class].attributes.iter().filter(leads_further));
    }
    let members: Vec<_> = world.objects.objects().map(|(id, object)| (id, object.class)).collect();
    let objects_of = |class| {
        members
            .iter()
            .filter(|member| model.is_kind_of(member.1, class))
            .map(|member| member.0)
            .collect::<Vec<ObjectId>>()
    };
    let (mut demands, wait) = (Vec::new(), wait.map(|wait| (wait, Flow::of(model))));
    for (id, class) in members
        .iter()
        .copied()
        .filter(|member| !is_crowded[member.1.0] || member.0.0 >= model.initial.count())
    {
        let (is_spare, object) = (id.0 >= model.initial.count(), world.objects.object_mut(id));
        if is_spare || changes.deleted.iter().any(|deleted| model.is_kind_of(class, *deleted)) {
            object.alive = facts.new_variable(terms, Sort::Boolean, None);
        }
        for (attribute, field) in model[class].attributes.iter().zip(&mut object.fields) {
            if is_spare || changes.stored.contains(attribute) && !doubted.contains(attribute) {
                let new_variable = &mut |sort, range| facts.new_variable(terms, sort, range);
                let size = sizes.iter().find(|(bounded, _)| bounded == attribute);
                let most_elements = size.map_or(seats, |(_, size)| seats.max(*size));
                let mut any_value = |domain: &Domain| {
                    let open = Input::stored(
                        model,
                        terms,
                        domain,
                        most_elements,
                        &objects_of,
                        new_variable,
                    );
                    demands.push(open.demands);
                    open.value
                };
                let domain = &model[*attribute].domain;
                *field = sampler.sampled(terms, &any_value(domain));
                if let Some((wait, flow)) = &wait
                    && model[*attribute].role == Role::Written
                    && wait.writes.attributes.contains(attribute)
                    && let loose = unchecked(domain, flow.may_hold_null(*attribute))
                    && loose != *domain.unnamed()
                {
                    *field = Algebra::new(terms).merge(wait.is_waiting, &any_value(&loose), field);
                }
            }
        }
    }
    doubted.into_iter().for_each(|attribute| world.cast_doubt(terms, Some(attribute), Term::TRUE));
    let loses_many = classes().any(|class| {
        is_crowded[class.0]
            && changes.deleted.iter().any(|deleted| model.is_kind_of(class, *deleted))
    });
    world.cast_doubt(terms, None, Term::of(loses_many));
    world.open_classes =
        classes().filter(|class| changes.made.contains(class) || is_crowded[class.0]).collect();
    for class in sampled {
        let hidden =
            facts.new_variable(terms, Sort::Integer, Some((0.into(), COLLECTION_SIZE.into())));
        // An object is left out of the sample only for lack of a seat.
        let objects = world.objects.objects().skip(first_seat).map(|(_, object)| object);
        let is_full = terms.all(objects.filter(|each| each.class == class).map(|each| each.alive));
        demands.push(terms.or(is_full, terms.equal(hidden, terms.integer(0))));
        world.sampled_classes.extend(sampler.new_source().map(|sources| (class, hidden, sources)));
    }
    (world, terms.all(demands))
}

/// All that a post can store in an attribute of this type.
fn unchecked(domain: &Domain, may_hold_null: bool) -> Domain {
    let part = |part: &Domain| match unchecked(part, may_hold_null) {
        loose if may_hold_null && !loose.is_optional() => Domain::Optional(loose.into()),
        loose => loose,
    };
    match domain.unnamed() {
        Domain::Range(..) => Domain::Integer,
        Domain::Class(_) if may_hold_null => Domain::Optional(domain.clone().into()),
        Domain::Optional(inner) => match unchecked(inner, may_hold_null) {
            loose if loose.is_optional() => loose,
            loose => Domain::Optional(loose.into()),
        },
        Domain::Collection(Kind::Map, entry) => {
            Domain::Collection(Kind::Map, unchecked(entry, may_hold_null).into())
        }
        Domain::Collection(kind, element) => Domain::Collection(*kind, part(element).into()),
        Domain::Tuple(fields) => {
            Domain::Tuple(fields.iter().map(|(name, field)| (name.clone(), part(field))).collect())
        }
        plain => plain.clone(),
    }
}

impl Changes {
    fn of(model: &Model) -> Self {
        let mut changes = Self::default();
        for operation in &model.operations {
            for expr in operation.expressions() {
                model.walk_with_defs(expr, &mut |part| {
                    if let ExprKind::AllInstances(class) = part.kind {
                        changes.listed.insert(class);
                    }
                });
            }
            let mut new = FxHashSet::default();
            operation.post.walk(&mut |post| match post {
                Post::Create(slot, class, _) => {
                    new.insert(slot.0);
                    changes.made.insert(*class);
                }
                Post::Destroy(_, class) => _ = changes.deleted.insert(*class),
                Post::Store(store) if matches!(model[store.attribute].role, Role::Scratch | Role::Queue) => {}
                Post::Store(store) if !matches!(store.object.kind, ExprKind::Local(slot) if new.contains(&slot.0)) => {
                    changes.stored.insert(store.attribute);
                }
                _ => {}
            });
        }
        changes
    }
}
