//! Random specs that are small enough to try every call of them.

use super::random_ocl::{Grammar, PRELUDE};
use mbtgen_core::interpret::Call;
use mbtgen_core::model::{Model, ObjectId, Value};

const STATE: &str = "
system S {
  n : Integer = 1  flag : Boolean = false  q : Sequence(Integer)  u : Set(Integer) = Set{2}
  m : Map(Integer, Integer)  best : Item[0..1]
}
class Item { key : Integer  size : Integer = 0 }
actor User { credit : Integer = 0 }
association Owns { owner : User[0..1]  items : Item[*] }
objects { ann : User  bob : User(credit = 2)  first : Item(key = 1, owner = ann) }
message said(value : Integer)
message done
";

/// Each is a post. An undefined value is mostly replaced, since one fault ends the comparison.
const EFFECTS: &[&str] = &[
    "n = (let v = $I in if v.isDefined() then v else 0 endif)",
    "n += a",
    "flag = ($B.isDefined() and b)",
    "q = q@pre->append(a)",
    "q = q@pre->tail()",
    "u->includes(a + n)",
    "u->excludes(a)",
    "m = m@pre->including(a, n)",
    "sender.credit += a",
    "best = new Item(key = a, owner = sender)",
    "(found.isDefined() implies delete found)",
    "(best.isDefined() implies best.size += 1)",
    "Item.allInstances()->forAll(each | each.key = a implies each.size = n)",
    "sender^said(a + n)",
    "^done()",
];
const RISKY_EFFECTS: &[&str] = &["n = $I", "^said(q->at(a))", "best.size = a"];

pub fn all_calls(model: &Model) -> Vec<Call> {
    let mut calls = Vec::new();
    for operation in model.operation_ids() {
        let senders: Vec<ObjectId> = model.actors(model[operation].actor.unwrap()).collect();
        for (sender, choice) in senders.iter().flat_map(|id| (0..6).map(|choice| (*id, choice))) {
            let arguments = vec![Value::integer(choice / 2), Value::Boolean(choice % 2 == 0)];
            calls.push(Call { operation, sender: Some(sender), arguments });
        }
    }
    calls
}

pub fn random_spec(seed: u64) -> String {
    let mut grammar = Grammar::new(seed);
    grammar.uses_strings = false;
    let atoms = [
        ('I', "a"),
        ('I', "a"),
        ('I', "n"),
        ('I', "sender.credit"),
        ('I', "Item.allInstances().size->sum()"),
        ('B', "b"),
        ('B', "flag"),
        ('B', "found.isDefined()"),
        ('B', "(best = found)"),
        ('Q', "q"),
        ('U', "u"),
        ('G', "sender.items.key"),
        ('M', "m"),
    ];
    grammar.atoms = atoms.map(|(ty, text)| (ty, text.to_owned())).into();
    let mut spec = format!("{PRELUDE}{STATE}");
    for name in ["one", "two"] {
        let pre = grammar.pick(&["true", "a < 2 or flag", "$I.isDefined() or b"]);
        let (pre, post) = (grammar.fill(pre, 1), random_post(&mut grammar, 2));
        spec += &format!(
            "operation {name}(a : 0..2, b : Boolean) from User {{
              aliases: found = Item.allInstances()->any(key = a)
              pre: {pre}
              post: {post}
            }}\n"
        );
    }
    spec
}

fn random_post(grammar: &mut Grammar, depth: usize) -> String {
    match grammar.rng.usize(..3) {
        _ if depth == 0 => {
            let effects = if grammar.rng.u8(..30) == 0 { RISKY_EFFECTS } else { EFFECTS };
            let effect = grammar.pick(effects);
            grammar.fill(effect, 1)
        }
        0 => format!(
            "({}) and ({})",
            random_post(grammar, depth - 1),
            random_post(grammar, depth - 1)
        ),
        _ => {
            let condition = grammar.expression('B', 2);
            let [then, otherwise] = [(); 2].map(|()| random_post(grammar, depth - 1));
            format!("if {condition}.isDefined() and {condition} then {then} else {otherwise} endif")
        }
    }
}
