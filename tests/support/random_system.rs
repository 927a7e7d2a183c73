//! Random specs with strings, collections, objects, results, picks and timers, and random walks
//! through them. Both like what lies past the prover's bounds.

use dashu_int::IBig;
use dashu_ratio::RBig;
use fastrand::Rng;

use super::random_ocl::{Grammar, PRELUDE};
use mbtgen_core::interpret::{self, Call, Response};
use mbtgen_core::model::{Decomposition, Domain, LiteralId, Model, State, Value};

const WALKS: usize = 12;
const WALK_STEPS: usize = 10;
/// Most random picks are dropped by a condition.
const TRIES_PER_STEP: usize = 6;

const DECLARATIONS: &str = "
type Word = String where self.size() < 3
type Even = Integer where self mod 2 = 0
class Item { key : Integer  size : Integer = 0 }
actor User { credit : Integer = 0 }
objects { ann : User  bob : User(credit = 2)  first : Item(key = 1) }
message said(value : Integer)
message wrote(text : String)
message listed(values : Sequence(Integer))
def length(xs : Sequence(Integer)) : Integer = if xs->isEmpty() then 0 else 1 + length(xs->tail()) endif
";

/// An attribute, what reads it, and what changes it. `$` is as in the grammar, and `?` is a `$` that
/// should be defined.
struct Part {
    attribute: &'static str,
    atoms: &'static [(char, &'static str)],
    effects: &'static [&'static str],
}

/// With these alone, a spec has few states.
#[rustfmt::skip]
const FINITE: &[Part] = &[
    Part { attribute: "flag : Boolean = false", atoms: &[('B', "flag")], effects: &["flag = ?B", "flag = (not flag@pre)"] },
    Part { attribute: "k : 0..5 = 0", atoms: &[('I', "k")], effects: &["k = ?I.abs() mod 6", "k = (k@pre + 1).min(5)", "(choose x : 0..5 where x <> k in k = x)"] },
    Part { attribute: "colour : Colour = Colour::red", atoms: &[('E', "colour")], effects: &["colour = ?E"] },
    Part { attribute: "few : Set(0..2)", atoms: &[('U', "few")], effects: &["few->includes(?I.abs() mod 3)", "few = few@pre->asSequence()->reverse()->asSet()", "few->excludes(1)"] },
    Part { attribute: "maybe : Integer[0..1]", atoms: &[('I', "maybe"), ('B', "(maybe = null)")], effects: &["maybe = null", "maybe = clamp(?I)"] },
];

#[rustfmt::skip]
const ENDLESS: &[Part] = &[
    Part { attribute: "n : Integer = 1", atoms: &[('I', "n")], effects: &["n = ?I", "n += 2", "(choose x : Integer where x > n in n = x)", "(choose x : Even in n = x)"] },
    Part { attribute: "r : Real = 0.5", atoms: &[('R', "r")], effects: &["r = ?R", "r = r@pre / 2"] },
    Part { attribute: "s : String = 'a'", atoms: &[('S', "s")], effects: &["s = ?S", "s = s@pre + 'a'", "(choose t : String where t <> s in s = t)", "(choose t : Word in s = t)"] },
    Part { attribute: "q : Sequence(Integer)", atoms: &[('Q', "q")], effects: &["q = ?Q", "q = q@pre->append(?I)", "q = q@pre->append(1)->append(2)", "(choose ys : Sequence(Integer) in q = ys)"] },
    Part { attribute: "u : Set(Integer) = Set{2}", atoms: &[('U', "u")], effects: &["u = ?U", "u->includes(u@pre->size() + 3)", "u->excludes(?I)"] },
    Part { attribute: "m : Map(Integer, Integer)", atoms: &[('M', "m")], effects: &["m = ?M", "m = m@pre->including(m@pre->size(), ?I)"] },
    Part { attribute: "names : Set(String)", atoms: &[('B', "names->includes('ab')"), ('I', "names->size()"), ('S', "names->any(true)")], effects: &["names->includes(?S)", "(choose t : String where names->excludes(t) in names->includes(t))"] },
    Part { attribute: "best : Item[0..1]", atoms: &[('I', "best.size"), ('B', "(best = first)"), ('G', "Item.allInstances().size")], effects: &[
        "best = new Item(key = ?I)", "(best.isDefined() implies best.size += 1)", "(best.isDefined() implies delete best)",
        "Item.allInstances()->forAll(each | each.size += 1)", "(choose item : Item in best = item)",
    ] },
];

#[rustfmt::skip]
const EFFECTS: &[&str] = &[
    "^said(?I)", "^wrote(?S)", "^listed(?Q)", "?Q->forAll($x | ?B implies ^said(?I))",
    "(choose $x : 0..3 in ^said(?I))", "?U->forAll(each | choose x : 0..1 in ^said(x + each))",
];

/// Each is true only of what some encoding might leave out.
#[rustfmt::skip]
const RARE: &[&str] = &[
    "($C->size() > 4)", "($Q->at(5) > 1)", "(length($Q) > 5)", "($C->select($x | $B)->size() > 3)",
    "($I > 9223372036854775807)", "(Sequence{1..$I.min(9)}->sum() > 20)", "($R * 3 = 1)",
    "($R.oclAsType(Integer) div 2 = 1)", "($R.toString() = '0.5')", "($S.toReal() > 0.1)",
    "($S.size() > 4)", "($S.characters()->count('a') > 4)", "($S.toUpperCase() = 'SS')",
    "($S.toLowerCase().size() > $S.size())", "$S.equalsIgnoreCase($S)", "($S > '\\u{2FFFF}')",
    "$S.matches('[^\\\\x00-\\\\x{2FFFF}]')", "$S.matches('(?i)k|(?:a+)?')", "$S.matches('\\\\d')",
    "$S.matches('.*\\\\ba{2,}')", "(not $S.matches('.*'))", "($S.indexOf('b') = 2)",
];

#[rustfmt::skip]
const PARAMETERS: &[(char, &str)] = &[
    ('I', "0..2"), ('B', "Boolean"), ('E', "Colour"), ('I', "Integer"), ('I', "Even"), ('I', "Integer[0..1]"),
    ('R', "Real"), ('S', "String"), ('S', "String"), ('S', "Word"), ('Q', "Sequence(Integer)"),
    ('U', "Set(Integer)"), ('G', "Bag(Integer)"), ('O', "OrderedSet(Integer)"), ('M', "Map(Integer, Integer)"),
];

#[rustfmt::skip]
const RESULTS: &[(&str, &str)] = &[
    ("Integer", "result = ?I"), ("Boolean", "result = ?B"), ("String", "result = ?S"),
    ("Sequence(Integer)", "result = ?Q"), ("Set(Integer)", "result = ?U"),
    ("Integer", "result > ?I"), ("String", "result <> ?S"),
];

#[rustfmt::skip]
const STRINGS: &[&str] = &[
    "", "a", "ab", "12", "-3", "0.5", "aaaaaa", "é", "ß", "İ", "\u{212A}", "٣", "\n", "\\", "\0",
    "\u{FFFF}", "\u{2FFFF}", "\u{30000}", "a\u{10FFFF}",
];

struct Writer {
    grammar: Grammar,
    effects: Vec<&'static str>,
    avoids_faults: bool,
}

pub struct Walks {
    /// None has a step that is a fault.
    pub all: Vec<Vec<Call>>,
    /// Some call showed a fault other than a broken invariant or a limit.
    pub has_a_fault: bool,
}

pub fn random_spec(seed: u64, avoids_faults: bool) -> String {
    let mut grammar = Grammar::new(seed);
    let mut parts = Vec::from_iter(FINITE);
    parts.extend(if grammar.rng.u8(..4) == 0 { &[] } else { ENDLESS });
    grammar.rng.shuffle(&mut parts);
    parts.truncate(2);
    let atoms = parts.iter().flat_map(|part| part.atoms);
    grammar.atoms = atoms.map(|(ty, text)| (*ty, text.to_string())).collect();
    let attributes = Vec::from_iter(parts.iter().map(|part| part.attribute)).join("  ");
    let effects = parts.iter().flat_map(|part| part.effects).copied().collect();
    let mut writer = Writer { grammar, effects, avoids_faults };
    let mut spec = format!("{PRELUDE}{DECLARATIONS}system S {{ {attributes} }}\n");
    spec += &["one", "two"].map(|name| writer.operation(name)).concat();
    if writer.grammar.rng.u8(..8) == 0 {
        writer.effects.retain(|effect| !effect.contains("choose"));
        let (guard, [there, back]) = (writer.condition(), [(); 2].map(|()| writer.effect()));
        spec += &format!(
            "statechart C {{ state A {{ after 2 -> B / {there} }} state B {{ after 1 [{guard}] -> A / {back} }} }}\n"
        );
    }
    spec
}

impl Writer {
    fn operation(&mut self, name: &str) -> String {
        let (outer, count) = (self.grammar.atoms.len(), self.grammar.rng.usize(..3));
        let parameters = Vec::from_iter((0..count).map(|index| {
            let (ty, text) = self.grammar.pick(PARAMETERS);
            self.grammar.atoms.extend(vec![(ty, format!("p{index}")); 2]);
            format!("p{index} : {text}")
        }));
        let has_sender = self.grammar.rng.u8(..6) == 0;
        self.grammar.atoms.extend(has_sender.then(|| ('I', "sender.credit".to_owned())));
        let gate = match self.grammar.pick(&["", "", "", "pre: ", "pre: ", "assume: "]) {
            "" => String::new(),
            label => format!("{label}{}", self.condition()),
        };
        let mut post = match self.grammar.rng.u8(..5) {
            0 => format!("{} and {}", self.effect(), self.effect()),
            1 => format!("({} or {})", self.effect(), self.effect()),
            2 => format!("{} and ({} implies {})", self.effect(), self.condition(), self.effect()),
            _ => format!(
                "if {} then {} else {} endif",
                self.condition(),
                self.effect(),
                self.effect()
            ),
        };
        let mut head = format!("{name}({})", parameters.join(", "));
        if self.grammar.rng.bool() {
            let (ty, form) = self.grammar.pick(RESULTS);
            head += &format!(" : {ty}");
            post += &format!(" and {}", self.fill(form));
        }
        head += if has_sender { " from User" } else { "" };
        self.grammar.atoms.truncate(outer);
        format!("operation {head} {{\n  {gate}\n  post: {post}\n}}\n")
    }

    fn effect(&mut self) -> String {
        let form = match self.grammar.rng.u8(..4) {
            0 => self.grammar.pick(EFFECTS),
            _ => self.grammar.pick(&self.effects),
        };
        format!("({})", self.fill(form))
    }

    /// It reads an input or the state, if a few tries find one that does.
    fn condition(&mut self) -> String {
        let mut condition = String::new();
        for _ in 0..20 {
            condition = if self.grammar.rng.bool() {
                let form = self.grammar.pick(RARE);
                self.grammar.fill(form, 0)
            } else {
                self.grammar.expression('B', 2)
            };
            let words = Vec::from_iter(condition.split(|c: char| !c.is_alphanumeric()));
            let is_read =
                |atom: &str| words.contains(&atom) || atom.len() > 6 && condition.contains(atom);
            if self.grammar.atoms.iter().any(|atom| is_read(&atom.1)) {
                break;
            }
        }
        self.defined('B', condition)
    }

    fn fill(&mut self, form: &str) -> String {
        let (outer, mut pieces) = (self.grammar.atoms.len(), form.split(['?', '$']));
        let mut text = pieces.next().unwrap().to_owned();
        for piece in pieces {
            let (ty, rest) = (piece.chars().next().unwrap(), &piece[1..]);
            if ty == 'x' {
                self.grammar.atoms.extend(vec![('I', "x".to_owned()); 3]);
                text += "x";
            } else {
                let value = self.grammar.expression(ty, 1);
                text += &self.defined(ty, value);
            }
            text += rest;
        }
        self.grammar.atoms.truncate(outer);
        text
    }

    fn defined(&mut self, ty: char, value: String) -> String {
        if !self.avoids_faults {
            return value;
        }
        format!(
            "(let v = {value} in if v.isDefined() then v else {} endif)",
            self.grammar.literal(ty)
        )
    }
}

pub fn random_walks(model: &Model, seed: u64) -> Walks {
    let (rng, mut has_a_fault) = (&mut Rng::with_seed(seed), false);
    let unchecked = Model { invariants: Vec::new(), ..model.clone() };
    let mut take = |state: &mut State| {
        let call = random_call(model, rng);
        match interpret::step(model, state, &call, Decomposition::None) {
            Ok(step) if step.is_dropped || step.response == Response::Unassumed => None,
            Ok(step) => {
                *state = step.state;
                Some(call)
            }
            Err(_) => {
                let step = interpret::step(&unchecked, state, &call, Decomposition::None);
                has_a_fault |= step.is_err_and(|fault| !fault.site.message.contains("limit"));
                None
            }
        }
    };
    let mut walk = || {
        let mut state = model.initial.clone();
        let steps = (0..WALK_STEPS * TRIES_PER_STEP).filter_map(|_| take(&mut state));
        steps.take(WALK_STEPS).collect()
    };
    Walks { all: (0..WALKS).map(|_| walk()).collect(), has_a_fault }
}

fn random_call(model: &Model, rng: &mut Rng) -> Call {
    let operation = rng.choice(Vec::from_iter(model.operation_ids())).unwrap();
    let sender =
        model[operation].actor.and_then(|class| rng.choice(Vec::from_iter(model.actors(class))));
    let arguments = model[operation].inputs().map(|input| match model.is_elapse(operation) {
        true => Value::integer(rng.u8(1..20)),
        false => random_value(model, &input.domain, rng),
    });
    Call { operation, sender, arguments: arguments.collect() }
}

/// It may fail its type's predicate, or be too large for an input.
fn random_value(model: &Model, domain: &Domain, rng: &mut Rng) -> Value {
    match domain.unnamed() {
        Domain::Boolean => Value::Boolean(rng.bool()),
        Domain::Range(low, high) => {
            Value::Integer(low + rng.u64(..=u64::try_from(high - low).unwrap()))
        }
        Domain::Integer if rng.u8(..30) == 0 => Value::Integer(IBig::from(i64::MAX) + rng.u8(..3)),
        Domain::Integer => Value::integer(rng.choice([-4, -1, 0, 1, 1, 2, 2, 3, 4, 7]).unwrap()),
        Domain::Real => Value::number(RBig::from_parts(rng.i8(-3..8).into(), rng.u8(1..5).into())),
        Domain::String => Value::string(*rng.choice(STRINGS).unwrap()),
        Domain::Enum(id) => Value::Literal(LiteralId(rng.usize(model[*id].literals.clone()))),
        Domain::Optional(_) if rng.u8(..4) == 0 => Value::Null,
        Domain::Optional(inner) => random_value(model, inner, rng),
        Domain::Collection(kind, element) => {
            let size = rng.choice([0, 1, 1, 2, 3, 6, 8]).unwrap();
            Value::collection(*kind, (0..size).map(|_| random_value(model, element, rng)))
        }
        Domain::Tuple(fields) => Value::tuple(
            fields.iter().map(|(name, field)| (name.clone(), random_value(model, field, rng))),
        ),
        other => panic!("no input has the type {other:?}"),
    }
}
