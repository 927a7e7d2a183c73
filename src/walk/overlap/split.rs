//! Finds the calls that cannot affect each other. A history is linearizable if each such part of it is.
//!
//! Operations that share no changing attribute are apart. Within a *group* that does, calls are apart too if each
//! touches the state only at one *key*: the entry of a Map or the element of a Set that an argument names, or the
//! attributes of an argument, of the sender, or of the object that the call makes and returns.

use rustc_hash::{FxHashMap, FxHashSet};

use mbtgen_core::interpret::{Call, Response};
use mbtgen_core::model::{
    AttributeId, Domain, Expr, ExprKind, IteratorKind, Kind, Model, Operation, Post, Primitive,
    Role, SYSTEM, Value,
};

/// A spec whose defs unfold to more expressions than these is not split.
const MOST_EXPRESSIONS: usize = 1_000_000;

/// A group, and a key within it.
pub type Part = (usize, Option<Value>);

/// By operation.
pub struct Split(Vec<(usize, Option<Key>)>);

/// Each number is the place of a parameter.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Value(usize),
    Object(usize),
    Sender,
    /// The object that the call makes. Its answer has the handle.
    Made,
}

/// An attribute, or with `None` which objects exist.
type Cell = Option<AttributeId>;

/// What is known of a value.
#[derive(Clone, Copy, PartialEq)]
enum Known {
    Key(Key),
    System,
    /// The Map or the Set of this attribute, which may differ from it at the keys that have been noted.
    Table(AttributeId),
    Nothing,
}

type Variables = FxHashMap<usize, Known>;

/// Follows one operation.
struct Accesses<'a> {
    model: &'a Model,
    operation: &'a Operation,
    /// Without a key, it may be any part of the cell.
    touched: FxHashSet<(Cell, Option<Key>)>,
    written: FxHashSet<Cell>,
    aliases: FxHashMap<usize, Known>,
    /// The variables of the post that are set in several places.
    unsteady: FxHashSet<usize>,
    /// What the post returns, apart from constants.
    result: Option<Known>,
    /// It makes one object at most, and no message shows any.
    makes_one: bool,
    expressions: usize,
}

impl Split {
    pub fn of(model: &Model) -> Option<Self> {
        let all = Vec::from_iter(model.operations.iter().map(|each| Accesses::of(model, each)));
        if all.iter().any(|each| each.expressions > MOST_EXPRESSIONS) {
            return None;
        }
        let changing =
            FxHashSet::from_iter(all.iter().flat_map(|each| each.written.iter().copied()));
        let touched =
            |place: usize| all[place].touched.iter().filter(|(cell, _)| changing.contains(cell));
        let mut groups = Vec::from_iter(0..all.len());
        let mut users = FxHashMap::default();
        for place in 0..all.len() {
            for (cell, _) in touched(place) {
                let (kept, merged) = (groups[*users.entry(cell).or_insert(place)], groups[place]);
                groups.iter_mut().filter(|group| **group == merged).for_each(|group| *group = kept);
            }
        }
        let keys = Vec::from_iter((0..all.len()).map(|place| {
            let mut keys = touched(place).map(|(_, key)| *key);
            let first = keys.next()?;
            first.filter(|_| keys.all(|key| key == first))
        }));
        let kind = |place: usize| {
            let key = keys[place].map(|key| if key == Key::Made { Key::Object(0) } else { key });
            key.as_ref().map(std::mem::discriminant)
        };
        let is_keyed = |place: usize| {
            (0..all.len()).all(|other| groups[other] != groups[place] || kind(other) == kind(place))
        };
        Some(Self(
            (0..all.len())
                .map(|place| (groups[place], keys[place].filter(|_| is_keyed(place))))
                .collect(),
        ))
    }

    /// There is no `seen` if the answer was lost.
    pub fn part_of(&self, call: &Call, seen: Option<&Response>) -> Part {
        let (group, key) = self.0[call.operation.0];
        let value = key.and_then(|key| match key {
            Key::Value(place) | Key::Object(place) => Some(call.arguments[place].clone()),
            Key::Sender => call.sender.map(Value::Object),
            Key::Made => match seen? {
                Response::Accepted(output) => output.result.clone(),
                _ => None,
            },
        });
        (group, value)
    }
}

impl Known {
    fn as_object(self) -> Option<Key> {
        match self {
            Self::Key(key @ (Key::Object(_) | Key::Sender | Key::Made)) => Some(key),
            _ => None,
        }
    }
}

fn makes_one(model: &Model, operation: &Operation) -> bool {
    let (mut made, mut is_plain) = (0, true);
    operation.post.walk(&mut |post| match post {
        Post::Create(..) => made += 1,
        Post::Send(send) => {
            is_plain &= model[send.message].parameters.iter().all(|each| !each.domain.has_handles())
        }
        Post::ForAll { body, .. } => {
            body.walk(&mut |inner| is_plain &= !matches!(inner, Post::Create(..)))
        }
        Post::Repeat(_) => is_plain = false,
        _ => {}
    });
    made == 1
        && is_plain
        && operation.result.as_ref().is_some_and(|result| result.handle().is_some())
}

impl<'a> Accesses<'a> {
    fn of(model: &'a Model, operation: &'a Operation) -> Self {
        let (touched, written, aliases, unsteady) = Default::default();
        let mut this = Self {
            model,
            operation,
            touched,
            written,
            aliases,
            unsteady,
            result: None,
            makes_one: makes_one(model, operation),
            expressions: 0,
        };
        let mut variables = this.parameters();
        let mut bound = FxHashSet::from_iter(0..operation.parameters.len());
        operation.post.walk(&mut |post| {
            if let Post::Let(slot, _) = post
                && !bound.insert(slot.0)
            {
                this.unsteady.insert(slot.0);
                variables.remove(&slot.0);
            }
        });
        this.touched.extend(operation.actor.map(|_| (None, None)));
        let gates = operation.assume.iter().chain(&operation.pre).map(|gate| &gate.condition);
        for (place, condition) in operation.admits.iter().enumerate() {
            let is_object =
                operation.parameters.get(place).is_some_and(|each| each.domain.handle().is_some());
            match (&condition.kind, operation.object_parameters().position(|each| each == place)) {
                // It seeks the object just as the parameter's alias does.
                (ExprKind::Let(slot, _, is_there), Some(alias)) if is_object => {
                    let mut inner = variables.clone();
                    inner.insert(slot.0, this.alias(alias));
                    this.read(is_there, &mut inner);
                }
                _ => this.read(condition, &mut variables),
            }
        }
        gates.for_each(|condition| this.read(condition, &mut variables));
        for post in
            operation.grounds.iter().flat_map(|ground| &ground.reason).chain([&operation.post])
        {
            post.walk(&mut |part| this.run(part, &mut variables));
        }
        // The answer must say which object it was.
        if this.touched.contains(&(None, Some(Key::Made)))
            && this.result != Some(Known::Key(Key::Made))
        {
            this.touched.insert((None, None));
        }
        this
    }

    fn parameters(&self) -> Variables {
        let plain = self
            .operation
            .parameters
            .iter()
            .enumerate()
            .filter(|(_, each)| !each.domain.has_handles());
        plain.map(|(place, _)| (place, Known::Key(Key::Value(place)))).collect()
    }

    /// One part of the post, without those inside it.
    fn run(&mut self, post: &Post, variables: &mut Variables) {
        match post {
            // It only finds faults of the spec, and each part of a history is a run of the spec too.
            Post::Require(_) => {}
            Post::Let(slot, value) if !self.unsteady.contains(&slot.0) => {
                let known = self.known(value, variables);
                variables.insert(slot.0, known);
            }
            // The numbers of handles only name objects, so each part may count its own.
            Post::Store(store) if self.counts_handles(store.attribute) => {}
            Post::Return(value) => {
                let known = self.known(value, variables);
                self.use_whole(known);
                if !matches!(value.kind, ExprKind::Constant(_)) {
                    self.result = Some(if self.result.is_none_or(|earlier| earlier == known) {
                        known
                    } else {
                        Known::Nothing
                    });
                }
            }
            Post::Create(slot, ..) if self.makes_one && !self.unsteady.contains(&slot.0) => {
                variables.insert(slot.0, Known::Key(Key::Made));
                self.written.insert(None);
                self.touched.insert((None, Some(Key::Made)));
            }
            Post::Destroy(object, _) => {
                let object = self.known(object, variables);
                self.written.insert(None);
                self.touched.insert((None, object.as_object()));
            }
            Post::Store(store) => {
                let (owner, cell) = (self.known(&store.object, variables), Some(store.attribute));
                let value = self.known(&store.value, variables);
                self.written.insert(cell);
                if owner != Known::System || value != Known::Table(store.attribute) {
                    self.touch(owner, store.attribute);
                    self.use_whole(value);
                }
            }
            _ => {
                post.expressions().into_iter().for_each(|expr| self.read(expr, variables));
                if let Post::Create(slot, ..) | Post::ForAll { element: slot, .. } = post {
                    variables.remove(&slot.0);
                }
                if let Post::Create(..) = post {
                    self.written.insert(None);
                    self.touched.insert((None, None));
                }
            }
        }
    }

    fn touch(&mut self, owner: Known, attribute: AttributeId) {
        let key = owner.as_object();
        self.touched.insert((Some(attribute), key));
        self.touched.extend((owner != Known::System).then_some((None, key)));
    }

    fn counts_handles(&self, attribute: AttributeId) -> bool {
        self.model
            .handles
            .iter()
            .any(|each| each.shown == attribute || each.stale == Some(attribute))
    }

    fn use_whole(&mut self, value: Known) {
        if let Known::Table(attribute) = value {
            self.touched.insert((Some(attribute), None));
        }
    }

    fn read(&mut self, expr: &Expr, variables: &mut Variables) {
        let value = self.known(expr, variables);
        self.use_whole(value);
    }

    fn known(&mut self, expr: &Expr, variables: &mut Variables) -> Known {
        let model = self.model;
        self.expressions += 1;
        match &expr.kind {
            _ if self.expressions > MOST_EXPRESSIONS => {}
            ExprKind::Constant(_) => {}
            ExprKind::Result => {
                return self.result.and_then(Known::as_object).map_or(Known::Nothing, Known::Key);
            }
            ExprKind::Local(slot) => {
                return variables.get(&slot.0).copied().unwrap_or(Known::Nothing);
            }
            ExprKind::Alias(index) => return self.alias(*index),
            ExprKind::Sender => return Known::Key(Key::Sender),
            ExprKind::Named(SYSTEM) => return Known::System,
            ExprKind::Named(_) | ExprKind::AllInstances(_) => _ = self.touched.insert((None, None)),
            ExprKind::IsInstance(object, _) => {
                let object = self.known(object, variables);
                self.touched.insert((None, object.as_object()));
            }
            ExprKind::Attribute(_, attribute, _) if self.counts_handles(*attribute) => {}
            ExprKind::Attribute(object, attribute, _) => {
                let owner = self.known(object, variables);
                if owner == Known::System
                    && matches!(
                        model[*attribute].domain.bare(),
                        Domain::Collection(Kind::Map | Kind::Set, _)
                    )
                {
                    return Known::Table(*attribute);
                }
                self.touch(owner, *attribute);
                // At the boundary, an object's number stands for it.
                if model[*attribute].role == Role::Handle {
                    return owner;
                }
            }
            ExprKind::Before(inner) | ExprKind::Decision(_, inner) => {
                return self.known(inner, variables);
            }
            ExprKind::Probed(probed) => return self.known(&probed.inner, variables),
            ExprKind::Let(slot, value, body) => {
                let value = self.known(value, variables);
                let outer = variables.insert(slot.0, value);
                let known = self.known(body, variables);
                variables.insert(slot.0, outer.unwrap_or(Known::Nothing));
                return known;
            }
            ExprKind::Call(def, arguments, _) if !model[*def].is_recursive => {
                let mut inner = Variables::from_iter(
                    arguments.iter().map(|each| self.known(each, variables)).enumerate(),
                );
                return self.known(&model[*def].body, &mut inner);
            }
            ExprKind::Call(def, arguments, _) => {
                arguments.iter().for_each(|each| self.read(each, variables));
                self.touched.insert((None, None));
                model.walk_with_defs(&model[*def].body, &mut |part| {
                    if let ExprKind::Attribute(_, attribute, _) = part.kind {
                        self.touched.insert((Some(attribute), None));
                    }
                });
            }
            ExprKind::Strict(function, bindings, _) => {
                let operands =
                    Vec::from_iter(bindings.iter().map(|(_, each)| self.known(each, variables)));
                return self.library_call(function, &operands);
            }
            ExprKind::If(parts) => {
                self.read(&parts[0], variables);
                let sides = [&parts[1], &parts[2]].map(|side| self.known(side, variables));
                if sides[0] == sides[1] {
                    return sides[0];
                }
                sides.into_iter().for_each(|side| self.use_whole(side));
            }
            ExprKind::Apply(
                Primitive::Retag(Kind::Map | Kind::Set) | Primitive::OrEmpty(_),
                only,
            ) => {
                return self.known(&only[0], variables);
            }
            ExprKind::Logic(_, operands) => {
                operands.iter().for_each(|each| self.read(each, variables))
            }
            ExprKind::Apply(_, operands) => {
                operands.iter().for_each(|each| self.read(each, variables))
            }
            ExprKind::Iterate(iteration) => {
                self.read(&iteration.source, variables);
                let mut inner = variables.clone();
                if let IteratorKind::Fold { accumulator, initial } = &iteration.iterator {
                    self.read(initial, variables);
                    inner.remove(&accumulator.0);
                }
                inner.remove(&iteration.element.0);
                self.read(&iteration.body, &mut inner);
            }
        }
        Known::Nothing
    }

    fn alias(&mut self, index: usize) -> Known {
        if let Some(known) = self.aliases.get(&index) {
            return *known;
        }
        let operation = self.operation;
        let known = if let Some(place) = operation.object_parameters().nth(index)
            && let Some(handle) = operation.parameters[place].domain.handle()
            && let Some(handles) = self.model.handles_of(handle.class)
        {
            // It seeks the object among all, but no other has a bearing on what it finds.
            self.touch(Known::Key(Key::Object(place)), handles.number);
            Known::Key(Key::Object(place))
        } else {
            self.known(&operation.aliases[index], &mut self.parameters())
        };
        self.aliases.insert(index, known);
        known
    }

    /// A function of the library reads nothing but its operands.
    fn library_call(&mut self, function: &str, operands: &[Known]) -> Known {
        let changes = matches!(function, "including" | "excluding");
        let looks_up =
            matches!(function, "at" | "getOrElse" | "includesKey" | "includes" | "excludes");
        if let [table @ Known::Table(attribute), Known::Key(key @ Key::Value(_)), rest @ ..] =
            operands
            && (changes || looks_up)
        {
            self.touched.insert((Some(*attribute), Some(*key)));
            rest.iter().for_each(|each| self.use_whole(*each));
            return if changes { *table } else { Known::Nothing };
        }
        operands.iter().for_each(|each| self.use_whole(*each));
        Known::Nothing
    }
}
