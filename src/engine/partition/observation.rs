//! Holds a step's output against what its event says is seen.

use super::Explorer;
use super::node::Node;
use mbtgen_core::model::hypothesis::{Argument, Expected, Messages, VariableId};
use mbtgen_smt::fork::Obstacle;
use mbtgen_smt::picker::NamedInput;
use mbtgen_smt::symbolic::{Algebra, Leaf, Output, Role, Symbolic};
use mbtgen_smt::term::{Sort, Term};

/// Past this many ways to pair the expected messages with those sent, the step stays undecided.
const PAIRINGS: usize = 20_000;

/// What one place of an observation asks of the value seen there.
enum Demand {
    Nothing,
    Value(Symbolic),
    Binds(VariableId),
}

/// One way in which the output may be what the event says.
#[derive(Clone)]
struct Pairing {
    holds: Term,
    /// For each expected message so far, which of those sent it is.
    partners: Vec<usize>,
    bindings: Vec<(VariableId, Symbolic)>,
}

impl Explorer<'_> {
    /// The node where the output is as written, and the one where it is not.
    pub(super) fn observe(
        &mut self,
        mut node: Node,
        messages: &Messages,
        result: &Argument,
        output: &Output,
    ) -> (Option<Node>, Option<Node>) {
        let terms = self.terms;
        if matches!((messages, result), (Messages::Any, Argument::Free)) {
            return (Some(node), None);
        }
        let mut algebra = Algebra { doubt: output.doubt, ..Algebra::new(terms) };
        let Some(pairings) = self.pairings(&mut node, messages, result, output, &mut algebra)
        else {
            return (None, None);
        };
        let (matches, doubt) =
            (terms.any(pairings.iter().map(|pairing| pairing.holds)), algebra.doubt);
        let is_wanted =
            node.aim.if_disallowed.is_some() && (matches, doubt) != (Term::TRUE, Term::FALSE);
        let differs = is_wanted.then(|| node.clone()).and_then(|mut node| {
            self.require(&mut node, terms.not(matches), doubt).then_some(node)
        });
        let is_allowed = self.require(&mut node, matches, doubt)
            && self.bind_seen(&mut node, &pairings, doubt)
            && self.constrain(&mut node);
        self.reduction.infeasible += usize::from(!is_allowed);
        (is_allowed.then_some(node), differs)
    }

    fn pairings(
        &mut self,
        node: &mut Node,
        messages: &Messages,
        result: &Argument,
        output: &Output,
        algebra: &mut Algebra<'_>,
    ) -> Option<Vec<Pairing>> {
        let terms = self.terms;
        let (expected, count_fits): (&[Expected], _) = match messages {
            Messages::Any => (&[], Term::TRUE),
            Messages::Among(one) => (std::slice::from_ref(one), Term::TRUE),
            Messages::Exactly(all) => (
                all,
                terms.equal(
                    algebra.count(output.messages.iter().map(|sent| sent.guard)),
                    terms.integer(all.len()),
                ),
            ),
        };
        // Formulas come first, since they give a value to each variable in them that has none.
        let places = expected.iter().flat_map(|each| &each.arguments).chain([result]);
        for argument in places.filter(|argument| matches!(argument, Argument::Formula(_))) {
            self.demand(node, argument, algebra)?;
        }
        let mut first = Pairing { holds: count_fits, partners: Vec::new(), bindings: Vec::new() };
        first.meet(&self.demand(node, result, algebra)?, &output.result, algebra);
        let mut pairings = vec![first];
        for (index, wanted) in expected.iter().enumerate() {
            let demands = wanted
                .arguments
                .iter()
                .map(|argument| self.demand(node, argument, algebra))
                .collect::<Option<Vec<_>>>()?;
            let is_like_previous = index > 0 && expected[index - 1] == *wanted;
            let mut longer = Vec::new();
            for pairing in &pairings {
                for (at, sent) in output
                    .messages
                    .iter()
                    .enumerate()
                    .filter(|sent| sent.1.message == wanted.message)
                {
                    let follows = |&earlier: &usize| !output.order.must_precede(at, earlier);
                    // Of expected messages that are alike, one pairing stands for all, unless a cut tells them apart.
                    let is_repeat = is_like_previous
                        && output.order.cuts.is_empty()
                        && pairing.partners.last() > Some(&at);
                    if pairing.partners.contains(&at)
                        || is_repeat
                        || !pairing.partners.iter().all(follows)
                    {
                        continue;
                    }
                    let mut next =
                        Pairing { holds: terms.and(pairing.holds, sent.guard), ..pairing.clone() };
                    next.partners.push(at);
                    demands
                        .iter()
                        .zip(&sent.arguments)
                        .for_each(|(demand, seen)| next.meet(demand, seen, algebra));
                    longer.extend((next.holds != Term::FALSE).then_some(next));
                }
                if longer.len() > PAIRINGS {
                    self.note_undecided(node, None, Obstacle::Size, "");
                    return None;
                }
            }
            pairings = longer;
        }
        Some(pairings)
    }

    fn demand(
        &mut self,
        node: &mut Node,
        argument: &Argument,
        algebra: &mut Algebra<'_>,
    ) -> Option<Demand> {
        let (value, doubt) = match argument {
            Argument::Free => return Some(Demand::Nothing),
            Argument::Variable(id) if node.binding(*id).is_none() => {
                return Some(Demand::Binds(*id));
            }
            Argument::Variable(id) => self.variable(node, *id)?,
            Argument::Value(value) => (Symbolic::Known(value.clone()), Term::FALSE),
            Argument::Formula(formula) => {
                self.formula(node, formula, &node.cursor.world.clone())?
            }
        };
        algebra.doubt = self.terms.or(algebra.doubt, doubt);
        Some(Demand::Value(value))
    }

    /// Where several messages match, which of them binds the variables is one more input.
    fn bind_seen(&mut self, node: &mut Node, pairings: &[Pairing], doubt: Term) -> bool {
        let (terms, algebra) = (self.terms, self.algebra());
        let Some(first) = pairings.first().filter(|first| !first.bindings.is_empty()) else {
            return true;
        };
        let pick = node.conditions.path.new_variable(
            terms,
            Sort::Integer,
            Some((0.into(), (pairings.len() - 1).into())),
        );
        let leaves = vec![Leaf { variable: pick, role: Role::Pick, matters: Term::TRUE }];
        node.inputs.push(
            NamedInput { name: "match".into(), variable: None, leaves, is_pick: false }.into(),
        );
        let is_picked = |index: usize| terms.equal(pick, terms.integer(index));
        for (place, (id, _)) in first.bindings.iter().enumerate() {
            let seen = pairings
                .iter()
                .enumerate()
                .map(|(index, pairing)| (is_picked(index), pairing.bindings[place].1.clone()));
            node.bindings.push((*id, (algebra.one_of(&seen.collect::<Vec<_>>()), doubt)));
        }
        self.require(
            node,
            terms.any(
                pairings
                    .iter()
                    .enumerate()
                    .map(|(index, pairing)| terms.and(is_picked(index), pairing.holds)),
            ),
            doubt,
        )
    }
}

impl Pairing {
    fn meet(&mut self, demand: &Demand, seen: &Symbolic, algebra: &mut Algebra<'_>) {
        let wanted = match demand {
            Demand::Nothing => return,
            Demand::Value(value) => value,
            Demand::Binds(id) => match self.bindings.iter().find(|binding| binding.0 == *id) {
                Some((_, earlier)) => earlier,
                None => return self.bindings.push((*id, seen.clone())),
            },
        };
        let terms = algebra.terms;
        self.holds =
            terms.and(self.holds, terms.and_not(algebra.equal(wanted, seen), wanted.invalid()));
    }
}
