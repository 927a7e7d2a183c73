//! The interpreter, the symbolic executor and Z3 give a random expression the same value.

use crate::solver::{Answer, Path, Solver};
use crate::symbolic::{Algebra, Chooser, Executor, Input, Reach, Stop, Stopped, Symbolic, World};
use crate::term::{Term, Terms};
use mbtgen_core::interpret;
use mbtgen_core::model::{Expr, Model, Value};
use mbtgen_testing::random_ocl::{Grammar, PRELUDE, TYPES};
use mbtgen_testing::{OPTIONS, compile, count_over_seeds};

/// Knows nothing of the inputs, so that no branch is folded away.
#[derive(Default)]
struct Blind {
    excluded: Vec<Term>,
}

impl Chooser for Blind {
    fn choose(&mut self, _: &[(Term, Term)]) -> Stopped<usize> {
        Err(Stop::DeadEnd)
    }

    fn reach(&mut self, _: Term) -> Reach {
        Reach::Maybe
    }

    fn exclude(&mut self, condition: Term) {
        self.excluded.push(condition);
    }
}

#[test]
fn random_expressions_have_one_value() {
    let (confirmed, seeds) = count_over_seeds(600, |seed| usize::from(is_confirmed_by_z3(seed)));
    assert!(confirmed * 10 > seeds * 8, "Z3 decided only {confirmed} of {seeds} expressions");
}

fn is_confirmed_by_z3(seed: u64) -> bool {
    let mut grammar = Grammar::new(seed);
    let (mut parameters, mut samples) = (Vec::new(), Vec::new());
    for (index, (letter, ty)) in TYPES.iter().chain(&TYPES[..4]).enumerate() {
        let is_optional = index >= TYPES.len() && grammar.rng.bool();
        let is_null = is_optional && grammar.rng.bool();
        parameters.push(format!("p{index} : {ty}{}", if is_optional { "[0..1]" } else { "" }));
        samples.push(if is_null { "null" } else { grammar.literal(*letter) });
        grammar.atoms.push((*letter, format!("p{index}")));
    }
    let (letter, ty) = grammar.pick(&[&TYPES[..], &TYPES[..4], &[TYPES[0], TYPES[2]]].concat());
    let expression = grammar.expression(letter, 3);
    let constants =
        parameters.iter().zip(&samples).map(|(p, sample)| format!("const c{p} = {sample}\n"));
    let constants = constants.collect::<String>();
    let parameters = parameters.join(", ");
    let spec = format!(
        "system S {{}} {PRELUDE} {constants} operation take({parameters})
        def subject({parameters}) : {ty} = {expression}"
    );
    let (model, ..) = compile(&spec, "tests t { pattern: take }");
    let subject = model.defs.iter().find(|def| &*def.name == "subject").unwrap();
    compare(&model, &subject.body, &format!("seed {seed}: {expression} with {samples:?}"))
}

fn compare(model: &Model, subject: &Expr, case: &str) -> bool {
    let terms = &Terms::default();
    let mut solver = Solver::new(terms, OPTIONS.effort);
    let mut path = Path::default();
    let mut algebra = Algebra::new(terms);
    let mut inputs = Vec::new();
    let mut pins = Vec::new();
    for parameter in &model.operations[0].parameters {
        let mut new_variable = |sort, range| path.new_variable(terms, sort, range);
        let input = Input::new(model, terms, &parameter.domain, 3, &mut new_variable);
        let sample = Symbolic::Known(model.constants[&*format!("c{}", parameter.name)].1.clone());
        let wish = [input.demands, input.is_within_bound, algebra.equal(&input.value, &sample)];
        assert!(matches!(solver.assume(&mut path, terms.all(wish)), Answer::Yes(_)), "{case}");
        let pin = |variable| {
            terms.equal(variable, terms.constant(terms.evaluate(variable, &path.witness)))
        };
        pins.extend(input.leaves.iter().map(|leaf| pin(leaf.variable)));
        inputs.push((input.value, Term::FALSE));
    }
    let arguments: Vec<_> = inputs.iter().map(|each| each.0.under(terms, &path.witness)).collect();
    let expected = interpret::evaluate(model, &model.initial, subject, &arguments).unwrap();

    let world = World::known(&model.initial);
    let mut chooser = Blind::default();
    let outcome =
        Executor::new(model, terms, OPTIONS.bounds, &world, &mut chooser).formula(subject, inputs);
    let Ok((value, doubt)) = outcome else { return false };
    if terms.all_hold(&[terms.or(doubt, terms.any(chooser.excluded))], &path.witness) {
        return false;
    }
    let seen = value.under(terms, &path.witness);
    assert_eq!(in_order(model, &seen), in_order(model, &expected), "{case}");

    let agrees = if expected.is_invalid() {
        value.invalid()
    } else {
        terms.and_not(algebra.equal(&value, &Symbolic::Known(expected)), value.invalid())
    };
    pins.retain(|pin| terms.variables(*pin).iter().any(|each| terms.mentions(agrees, *each)));
    let mut ask = |claim| solver.ask_z3_alone(&[&pins[..], &[claim]].concat());
    assert!(!matches!(ask(agrees), Answer::No), "Z3 rules out the true value: {case}");
    let otherwise = ask(terms.not(agrees));
    assert!(!matches!(otherwise, Answer::Yes(_)), "Z3 finds another value: {case}");
    matches!(otherwise, Answer::No)
}

/// Unlike `==`, the text shows the order of a Set, which iterators can see.
fn in_order(model: &Model, value: &Value) -> String {
    model.show(value)
}
