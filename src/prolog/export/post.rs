//! Operations as clauses of `schema/3`, and invariants as conditions.
//!
//! The checker spells out each test of a value against its type. The program's own predicates make
//! those tests, so they are left out here, as are the variables that only served them.

use rustc_hash::FxHashMap;

use super::code::{Translator, connected};
use crate::Term;
use mbtgen_core::model::{
    Domain, Expr, ExprKind, Invariant, Operation, Pick, PickKind, Post, Primitive, Slot,
};

/// A type with no more values than this has each tried. `posts.pl` agrees.
const FEW_VALUES: usize = 1000;

/// A goal, without the runs that it takes and gives.
enum Act {
    /// It only reads the run.
    Test(&'static str, Term),
    Change(&'static str, Vec<Term>),
    /// Without a condition, the system picks the side.
    Branch(Option<Term>, [Vec<Act>; 2]),
    Loop {
        source: Term,
        element: Term,
        body: Vec<Act>,
    },
    /// A predicate that runs the acts in a way of its own.
    Around(&'static str, Vec<Act>),
    Repeat {
        is_timed: bool,
        body: Vec<Act>,
        again: Term,
    },
}

struct Writer<'t, 'a> {
    code: &'t mut Translator<'a>,
    picks: &'a [Pick],
    /// How often each slot is read.
    reads: FxHashMap<usize, usize>,
    /// Whether no result is ever replaced by another.
    returns_once: bool,
    runs: usize,
}

/// The head and the body.
pub fn schema<'a>(code: &mut Translator<'a>, operation: &'a Operation) -> (Term, Term) {
    code.in_clause(&operation.expressions(), |code| {
        code.clause.aliases = &operation.aliases;
        let (first, last) = (code.clause.variable("R0"), code.clause.variable("R"));
        let slots = operation.parameters.iter().enumerate();
        let call = Term::new(
            &operation.name,
            slots.map(|(slot, parameter)| code.clause.bind(Slot(slot), &parameter.name)),
        );
        let pre = operation.pre.as_ref().filter(|_| operation.grounds.is_empty());
        let gates = [("assume", operation.assume.as_ref()), ("pre", pre)].into_iter();
        let mut acts = Vec::from_iter(gates.filter_map(|(name, gate)| {
            Some(Act::Change(name, vec![code.expression(&gate?.condition)]))
        }));
        let is_open = operation.picks.iter().any(|pick| pick.kind == PickKind::Result);
        let returns_once = most_returns(&operation.post) <= 1 + usize::from(is_open);
        let reasons = operation.grounds.iter().filter_map(|ground| ground.reason.clone());
        let reads = reads(&Post::Sequence(reasons.chain([operation.post.clone()]).collect()));
        let mut writer = Writer { code, picks: &operation.picks, reads, returns_once, runs: 0 };
        for ground in &operation.grounds {
            let is_unmet = writer.code.expression(&ground.is_unmet);
            acts.push(match &ground.reason {
                Some(reason) => Act::Branch(Some(is_unmet), [writer.acts(reason), Vec::new()]),
                None => Act::Change("pre", vec![Term::new("not", [is_unmet])]),
            });
        }
        acts.extend(writer.acts(&operation.post));
        let body = writer.threaded(acts, &first, &last);
        let aliases = code.clause.used_aliases.values().cloned();
        let body = aliases.rfold(body, |body, alias| {
            Term::new(",", [Term::new("=", <[Term; 2]>::from(alias)), body])
        });
        (Term::new("schema", [call, first, last]), body)
    })
}

/// There is none if it only asks that an attribute is within its type.
pub fn invariant(code: &mut Translator<'_>, invariant: &Invariant) -> Option<Term> {
    let condition =
        code.in_clause(&expressions(&invariant.check), |code| condition(code, &invariant.check))?;
    Some(Term::new("invariant", [Term::atom(&invariant.title), condition]))
}

fn condition(code: &mut Translator<'_>, check: &Post) -> Option<Term> {
    match check {
        Post::Sequence(all) => {
            let mut all = Vec::from_iter(all.iter().filter_map(|each| condition(code, each)));
            // What must be true need not also be defined.
            let defined: Vec<_> =
                all.iter().map(|each| Term::new("defined", [each.clone()])).collect();
            all.retain(|each| !defined.contains(each));
            all.into_iter().reduce(|left, right| connected("and", left, right))
        }
        Post::Let(slot, value) => {
            let value = code.expression(value);
            code.clause.slots.insert(slot.0, value);
            None
        }
        Post::ForAll { element, source, body } => {
            let source = code.expression(source);
            let element = code.clause.bind(*element, "Self");
            Some(Term::new("for_all", [source, element, condition(code, body)?]))
        }
        Post::Require(require)
            if !matches!(require.culprit, Some(Expr { kind: ExprKind::Attribute(..), .. })) =>
        {
            Some(code.expression(&require.condition))
        }
        _ => None,
    }
}

impl Writer<'_, '_> {
    fn acts(&mut self, post: &Post) -> Vec<Act> {
        let posts = flattened(post);
        let mut acts = Vec::new();
        let mut rest = &posts[..];
        while let [post, later @ ..] = rest {
            rest = later;
            let picked = post.expressions().into_iter().find_map(|expr| self.pick_in(expr));
            match (post, picked, later) {
                // It counts the rounds of a pick in a loop, or tests the type of an open result.
                (Post::Condition(..), Some(_), _) => {}
                (Post::Let(..), Some(pick), [Post::If(_, left, right), more @ ..])
                    if pick.kind == PickKind::Branch =>
                {
                    acts.push(Act::Branch(None, [left, right].map(|side| self.acts(side))));
                    rest = more;
                }
                (Post::Let(slot, value), Some(pick), [Post::Condition(..), more @ ..])
                    if let (PickKind::Firing, ExprKind::Apply(Primitive::At, operands)) =
                        (pick.kind, &value.kind) =>
                {
                    let rows = self.code.expression(&operands[0]);
                    acts.push(Act::Change(
                        "pick_among",
                        vec![self.code.clause.bind(*slot, "Tokens"), rows],
                    ));
                    rest = more;
                }
                // The condition tests the pick's type.
                (Post::Let(slot, value), Some(pick), [Post::Condition(..), more @ ..]) => {
                    let is_shown = self.shows(more, &mut vec![*slot]);
                    let variable = self.code.clause.bind(*slot, &pick.input.name);
                    acts.push(self.pick(variable, value, &pick, is_shown));
                    rest = more;
                }
                (Post::Return(value), Some(pick), _) => {
                    let variable = self.code.clause.variable("Result");
                    acts.push(self.pick(variable.clone(), value, &pick, true));
                    acts.push(Act::Change("return", vec![variable]));
                }
                _ => acts.extend(self.act(post, later)),
            }
        }
        acts
    }

    fn act(&mut self, post: &Post, later: &[&Post]) -> Option<Act> {
        if let Post::Repeat(repeat) = post {
            let body = self.acts(&repeat.body);
            let again = self.code.expression(&repeat.again);
            let is_timed = repeat.passed.is_some();
            return Some(Act::Repeat { body, again, is_timed });
        }
        let mut terms = self.code.expressions(post.expressions());
        let model = self.code.model;
        Some(match post {
            Post::Sequence(_)
            | Post::Statement(..)
            | Post::Require(_)
            | Post::Repeat(_)
            | Post::Mark(..)
            | Post::Overlap(..)
            | Post::Measure(_) => return None,
            Post::Microstep(inner) => Act::Around("piece", self.acts(inner)),
            Post::InOrder(inner) => Act::Around("in_order", self.acts(inner)),
            Post::Let(slot, value) if self.needs_no_variable(*slot, value, later) => {
                self.code.clause.slots.insert(slot.0, terms.remove(0));
                return None;
            }
            Post::Let(slot, _) => Act::Test(
                "let",
                Term::new("=", [self.code.clause.bind(*slot, "X"), terms.remove(0)]),
            ),
            Post::If(_, then, otherwise) => {
                Act::Branch(terms.pop(), [then, otherwise].map(|side| self.acts(side)))
            }
            Post::ForAll { element, body, .. } => {
                let element = self.code.clause.bind(*element, "Each");
                Act::Loop { source: terms.remove(0), element, body: self.acts(body) }
            }
            Post::Create(slot, class, _) => {
                let name = &model[*class].name;
                Act::Change("new", vec![self.code.clause.bind(*slot, name), Term::atom(name)])
            }
            Post::Destroy(..) => Act::Change("destroy", terms),
            Post::Store(store) => {
                let place =
                    Term::new("@", [terms.remove(0), Term::atom(&model[store.attribute].name)]);
                Act::Change("set", vec![Term::new("=", [place, terms.remove(0)])])
            }
            Post::Return(_) => Act::Change("return", terms),
            Post::Send(send) => {
                let arguments = terms.split_off(usize::from(send.receiver.is_some()));
                terms.push(Term::new(&model[send.message].name, arguments));
                Act::Change(if model[send.message].is_reason { "refuse" } else { "send" }, terms)
            }
            Post::Condition(_, Some(_)) if self.picks.is_empty() => {
                Act::Test("require", terms.remove(0))
            }
            Post::Condition(..) => Act::Test("such_that", terms.remove(0)),
        })
    }

    /// Whether the value is the same wherever the slot is read, and is not computed twice.
    fn needs_no_variable(&self, slot: Slot, value: &Expr, later: &[&Post]) -> bool {
        use ExprKind::{Alias, Constant, Local, Named, Sender};
        let lets = later.iter().take_while(|post| matches!(post, Post::Let(..))).count();
        let mut next = later.iter().take(lets + 1).flat_map(|post| post.expressions());
        !self.code.clause.names.contains_key(&slot.0)
            && (matches!(value.kind, Alias(_) | Constant(_) | Local(_) | Named(_) | Sender)
                || self.reads.get(&slot.0) == Some(&1)
                    && next.any(|expr| slots_in(expr).contains(&slot)))
    }

    fn pick_in(&self, expr: &Expr) -> Option<Pick> {
        let slots = slots_in(expr);
        self.picks.iter().find(|pick| slots.contains(&pick.slot)).cloned()
    }

    /// `value` is the code that reads the pick.
    fn pick(&mut self, variable: Term, value: &Expr, pick: &Pick, is_shown: bool) -> Act {
        let mut domain = pick.input.domain.clone();
        value.walk(&mut |part| match part.kind {
            ExprKind::AllInstances(class) => domain = Domain::Class(class),
            // Each loop around the pick has made it a Sequence.
            ExprKind::Apply(Primitive::At, ref operands)
                if !matches!(operands[0].kind, ExprKind::Apply(Primitive::Collection(_), _))
                    && let Domain::Collection(_, round) = &domain =>
            {
                domain = (**round).clone()
            }
            _ => {}
        });
        let is_small = domain.cardinality(self.code.model).is_some_and(|count| count <= FEW_VALUES)
            && !domain.contains(&|part| matches!(part, Domain::Collection(..) | Domain::Class(_)));
        let name = match pick.kind {
            _ if is_small => "pick",
            PickKind::Object => "pick",
            _ if is_shown => "pick_shown",
            _ => "pick_hidden",
        };
        Act::Change(name, vec![variable, self.code.domain(&domain)])
    }

    /// Whether every path through the posts puts one of the slots, or a copy of it, in the outputs.
    fn shows(&self, posts: &[&Post], slots: &mut Vec<Slot>) -> bool {
        let is_it = |expr: &Expr, slots: &[Slot]| matches!(expr.kind, ExprKind::Local(slot) if slots.contains(&slot));
        posts.iter().any(|post| match post {
            Post::Let(copy, value) => {
                slots.extend(is_it(value, slots).then_some(*copy));
                false
            }
            Post::Send(send) => send.arguments.iter().any(|argument| is_it(argument, slots)),
            Post::Return(value) => self.returns_once && is_it(value, slots),
            Post::If(_, then, otherwise) => {
                [then, otherwise].iter().all(|side| self.shows(&flattened(side), slots))
            }
            _ => false,
        })
    }

    fn run(&mut self) -> Term {
        self.runs += 1;
        self.code.clause.variable(&format!("R{}", self.runs))
    }

    fn threaded(&mut self, acts: Vec<Act>, first: &Term, last: &Term) -> Term {
        let last_change = acts.iter().rposition(|act| !matches!(act, Act::Test(..)));
        let mut goals = Vec::new();
        let mut run = first.clone();
        for (index, act) in acts.into_iter().enumerate() {
            let next = match act {
                Act::Test(..) => run.clone(),
                _ if Some(index) == last_change => last.clone(),
                _ => self.run(),
            };
            goals.push(self.goal(act, &run, &next));
            run = next;
        }
        if last_change.is_none() {
            goals.push(Term::new("=", [last.clone(), run]));
        }
        let all = goals.into_iter().rev().reduce(|rest, goal| Term::new(",", [goal, rest]));
        all.unwrap_or(Term::atom("true"))
    }

    fn goal(&mut self, act: Act, run: &Term, next: &Term) -> Term {
        let runs = [run.clone(), next.clone()];
        match act {
            Act::Test(name, about) => Term::new(name, [about, run.clone()]),
            Act::Change(name, arguments) => Term::new(name, arguments.into_iter().chain(runs)),
            Act::Branch(condition, sides) => {
                let [mut left, right] = sides.map(|side| self.threaded(side, run, next));
                if let Some(condition) = condition {
                    left = Term::new("->", [Term::new("holds", [condition, run.clone()]), left]);
                }
                Term::new(";", [left, right])
            }
            Act::Loop { source, element, body } => {
                let round = [self.run(), self.run()];
                let body = self.threaded(body, &round[0], &round[1]);
                Term::new(
                    "for_each",
                    [source, element, Term::new("-", round), body].into_iter().chain(runs),
                )
            }
            Act::Around(name, body) => {
                let inner_runs = [self.run(), self.run()];
                let body = self.threaded(body, &inner_runs[0], &inner_runs[1]);
                Term::new(name, [Term::new("-", inner_runs), body].into_iter().chain(runs))
            }
            Act::Repeat { body, again, is_timed } => {
                let round = [self.run(), self.run()];
                let body = self.threaded(body, &round[0], &round[1]);
                Term::new(
                    if is_timed { "wait_while" } else { "repeat_while" },
                    [Term::new("-", round), body, again].into_iter().chain(runs),
                )
            }
        }
    }
}

fn flattened(post: &Post) -> Vec<&Post> {
    match post {
        Post::Sequence(posts) => posts.iter().flat_map(flattened).collect(),
        Post::Statement(_, inner) => flattened(inner),
        Post::Require(_) | Post::Mark(..) | Post::Overlap(..) => Vec::new(),
        Post::Let(_, Expr { kind: ExprKind::Decision(_, taken), .. })
            if taken.written.is_none() && matches!(taken.kind, ExprKind::Constant(_)) =>
        {
            Vec::new()
        }
        other => vec![other],
    }
}

fn expressions(post: &Post) -> Vec<&Expr> {
    let mut all = Vec::new();
    post.walk(&mut |part| all.extend(part.expressions()));
    all
}

fn slots_in(expr: &Expr) -> Vec<Slot> {
    let mut slots = Vec::new();
    expr.walk(&mut |part| {
        slots.extend(if let ExprKind::Local(slot) = part.kind { Some(slot) } else { None })
    });
    slots
}

fn reads(post: &Post) -> FxHashMap<usize, usize> {
    let mut reads = FxHashMap::default();
    post.walk(&mut |part| {
        if !matches!(part, Post::Require(_)) {
            for slot in part.expressions().into_iter().flat_map(slots_in) {
                *reads.entry(slot.0).or_default() += 1;
            }
        }
    });
    reads
}

/// On any one path. A loop counts twice.
fn most_returns(post: &Post) -> usize {
    let each = flattened(post).into_iter().map(|post| match post {
        Post::Return(_) => 1,
        Post::If(_, then, otherwise) => most_returns(then).max(most_returns(otherwise)),
        Post::ForAll { body, .. } => most_returns(body).min(1) * 2,
        Post::Microstep(body) | Post::InOrder(body) => most_returns(body),
        _ => 0,
    });
    each.sum()
}
