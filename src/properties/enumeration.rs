//! On small finite specs, selection finds just the sub-domains and the faults that trying every
//! call finds.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::random_ocl::{Grammar, PRELUDE};
use super::{OPTIONS, compile, count_over_seeds};
use crate::diagnostic::Diagnostic;
use crate::interpret::{self, Call, Response};
use crate::model::{Decomposition, Model, ObjectId, OperationId, State, Trace, Value};
use crate::select;

const LENGTH: usize = 3;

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

type SubDomain = Vec<String>;

#[test]
fn selection_matches_brute_force() {
    let (subdomains, seeds) = count_over_seeds(60, compare);
    assert!(subdomains > 10 * seeds, "only {subdomains} sub-domains were compared");
}

fn compare(seed: u64) -> usize {
    let spec = random_spec(seed);
    let (clause, splitting) = match seed % 2 {
        0 => ("paths", Decomposition::Paths),
        _ => ("conditions", Decomposition::Conditions),
    };
    let hypotheses = format!("tests t {{ regularity: length <= {LENGTH}  decompose: {clause} }}");
    let (model, sources, blocks) = compile(&spec, &hypotheses);
    let selection = select::select(&model, &sources, &blocks, OPTIONS, &|_, _| {});
    let errors = selection.diagnostics.iter().filter(|each| each.is_error());
    let errors: Vec<&Diagnostic> = errors.collect();
    let is_undecided = selection.reductions.iter().any(|each| !each.undecided.is_empty());
    let case = format!("seed {seed}: {spec}\n{errors:?}");
    let Some(expected) = brute_force(&model, splitting) else {
        assert!(errors.iter().all(|error| !error.message.contains("internal")), "{case}");
        assert!(!errors.is_empty() || is_undecided, "a fault was missed, {case}");
        return 0;
    };
    assert!(errors.is_empty(), "{case}");
    let selected = selection.tests.iter().map(|test| {
        test.steps.iter().map(|step| event(step.call.operation, &step.trace)).collect()
    });
    let selected: BTreeSet<SubDomain> = selected.collect();
    assert_eq!(selected.len(), selection.tests.len(), "a sub-domain has two tests, {case}");
    assert_eq!(selected.difference(&expected).next(), None, "{case}");
    assert!(
        is_undecided || selected == expected,
        "{:?}, {case}",
        expected.difference(&selected).next()
    );
    selected.len()
}

fn event(operation: OperationId, trace: &Trace) -> String {
    format!("{operation:?} {trace:?}")
}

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

/// There are no sub-domains if some sequence shows a fault of the spec.
fn brute_force(model: &Model, splitting: Decomposition) -> Option<BTreeSet<SubDomain>> {
    let (calls, mut all) = (all_calls(model), BTreeSet::new());
    let mut reached: Vec<(SubDomain, State)> = vec![(Vec::new(), model.initial.clone())];
    for _ in 0..LENGTH {
        let (mut longer, mut seen) = (Vec::new(), FxHashSet::default());
        for ((before, state), call) in
            reached.iter().flat_map(|at| calls.iter().map(move |call| (at, call)))
        {
            let step = interpret::step(model, state, call, splitting).ok()?;
            let subdomain = [&before[..], &[event(call.operation, &step.trace)]].concat();
            // The text tells apart Sets that differ in their order alone.
            if matches!(step.response, Response::Accepted(_))
                && seen.insert(format!("{subdomain:?} {:?}", step.state))
            {
                all.insert(subdomain.clone());
                longer.push((subdomain, step.state));
            }
        }
        reached = longer;
    }
    Some(all)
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
