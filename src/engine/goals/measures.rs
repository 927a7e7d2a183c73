//! The goals that a value meets: outcomes of decisions, conditions, borders, and counts of elements.

use dashu_int::IBig;
use dashu_ratio::RBig;

use super::instrument::{Clause, Context, Instrumenter};
use super::{abridged, excerpt};
use crate::reach::catalogue::{Aim, Fragment, Use, Wanted};
use mbtgen_core::model::hypothesis::GoalKind;
use mbtgen_core::model::{
    Connective, DecisionKind, Domain, Expr, ExprKind, Form, Gate, Iteration, IteratorKind, Kind,
    Operand, Operation, OperationId, Post, Primitive, Probe, Slot, Value, Written, build,
};
use mbtgen_core::model::{Statement, StatementKind};
use mbtgen_core::source::Span;

const COMPARISONS: [&str; 6] = ["<", "<=", ">", ">=", "=", "<>"];

impl Instrumenter<'_> {
    /// `value` reads the value of the expression.
    pub fn add_measures(
        &mut self,
        expr: &Expr,
        value: &Expr,
        context: &Context<'_>,
        probes: &mut Vec<Probe>,
    ) {
        if let ExprKind::Decision(id, _) = expr.kind
            && self.plain[id].kind != DecisionKind::Operand
        {
            let text = abridged(self.plain[id].wording.written.clone());
            let probe = match self.plain[id].kind {
                // `transitions` and `sneakPaths` have the goals for these.
                DecisionKind::Enabled | DecisionKind::Transition | DecisionKind::Timer => {
                    let key = vec![Fragment::New(text)];
                    let (id, _) = self.probe_id(expr.span, key, Use::Goals(Default::default()));
                    Probe { id, code: value.clone(), is_variant: false }
                }
                DecisionKind::Pre
                | DecisionKind::Branch
                | DecisionKind::Guard
                | DecisionKind::Operand => {
                    self.outcomes(GoalKind::Decisions, expr.span, value.clone(), &text, "")
                }
            };
            for goal in self.catalogue.goals_of(probe.id).to_vec() {
                // The last of several guards may well be true whenever it is asked.
                let goal = &mut self.catalogue.goals[goal.0];
                goal.is_about_code |= self.plain[id].kind != DecisionKind::Guard
                    || matches!(goal.aim, Aim::Measure(_, Wanted::Is(true)));
            }
            self.catalogue.decision_probes.insert(id, probe.id);
            probes.push(probe);
        }
        let Some(written) = &expr.written else { return };
        let is_condition = match (&written.form, &expr.kind) {
            (Form::Not, ExprKind::Apply(_, operands)) => {
                operands[0].written.as_ref().is_some_and(|inner| !inner.is_connective())
            }
            _ => !written.is_connective(),
        };
        if let Some(maskers) = context.maskers.as_ref().filter(|_| is_condition) {
            probes.push(self.condition(written.span, value, maskers));
        } else if self.is_in_pattern() && written.domain == Domain::Boolean {
            probes.push(self.outcomes(
                GoalKind::Decisions,
                written.span,
                value.clone(),
                "guard",
                "",
            ));
        }
        if let ExprKind::Apply(Primitive::Matches(regex), _) = &expr.kind {
            // The search draws on the strings of the model, and chance would never make one that matches.
            let samples = mbtgen_core::regex::sample(&regex.syntax).into_iter().map(Into::into);
            self.catalogue.model.strings.extend(samples);
        }
        if let ExprKind::Constant(number @ (Value::Integer(_) | Value::Fraction(_))) = &expr.kind {
            self.catalogue.numbers.insert(number.clone());
        }
        if written.domain == Domain::Real {
            probes.push(self.hazard(written.span, Use::Real, value.clone()));
        }
        match &written.form {
            Form::Binary(operator, operands) if COMPARISONS.contains(operator) => {
                probes.extend(self.border(written.span, *operands));
                probes.extend(self.tie(expr, written.span, *operands));
            }
            Form::Binary(operator @ ("mod" | "div" | "/"), operands) => {
                probes.extend(self.near_zero(expr, written.span, operands[1]));
                if *operator != "/" {
                    probes.extend(self.wrap_around(written.span, *operands));
                }
            }
            Form::Call { name, receiver: Some(receiver), arguments, .. } => {
                probes.extend(self.call(expr, written, name, value, *receiver, arguments));
            }
            _ => {}
        }
    }

    fn outcomes(
        &mut self,
        kind: GoalKind,
        span: Span,
        code: Expr,
        text: &str,
        suffix: &str,
    ) -> Probe {
        let wanted = [true, false]
            .map(|outcome| (format!("`{text}` is {outcome}{suffix}"), Wanted::Is(outcome)));
        self.measure(kind, span, code, wanted.into())
    }

    /// Short circuit sees to the operands on the left, and those on the right must not settle it.
    fn condition(&mut self, span: Span, value: &Expr, maskers: &[(Connective, &Expr)]) -> Probe {
        let unmasked = maskers.iter().rev().map(|(connective, masker)| {
            let slot = self.slot();
            let (value, settling) = (
                build::local(slot, span),
                build::constant(Value::Boolean(connective.settling()), span),
            );
            build::bind(
                slot,
                (*masker).clone(),
                value.clone().undefined().or(value.equals(settling).negated()),
            )
        });
        let code = match build::all(unmasked.collect::<Vec<_>>()) {
            Some(unmasked) => {
                build::conditional(unmasked, value.clone(), build::constant(Value::Null, span))
            }
            None => value.clone(),
        };
        self.outcomes(
            GoalKind::Conditions,
            span,
            code,
            &excerpt(self.sources, span),
            ", and decides",
        )
    }

    fn numbers(&self, operands: [Operand; 2]) -> Option<(Expr, Expr, bool)> {
        let [(left, left_type), (right, right_type)] =
            [self.kept(operands[0])?, self.kept(operands[1])?];
        let types = [left_type, right_type];
        let are_numbers = types.iter().all(|each| matches!(each, Domain::Integer | Domain::Real));
        are_numbers.then(|| (left, right, types.contains(&Domain::Real)))
    }

    fn border(&mut self, span: Span, operands: [Operand; 2]) -> Option<Probe> {
        let (left, right, is_real) = self.numbers(operands)?;
        let texts = operands.map(|operand| excerpt(self.sources, operand.bare));
        Some(self.gap(
            span,
            left.against(Primitive::Subtract, right),
            is_real,
            &texts[0],
            &texts[1],
        ))
    }

    fn gap(&mut self, span: Span, gap: Expr, is_real: bool, subject: &str, border: &str) -> Probe {
        self.gap_of(span, gap, is_real, &format!("`{subject}`"), border)
    }

    fn gap_of(
        &mut self,
        span: Span,
        gap: Expr,
        is_real: bool,
        subject: &str,
        border: &str,
    ) -> Probe {
        let thousandths = |count: i8| Value::number(RBig::from_parts(count.into(), 1000u16.into()));
        let (below, above) = match is_real {
            true => (
                Wanted::Between(thousandths(-10), Some(thousandths(-1))),
                Wanted::Between(thousandths(1), Some(thousandths(10))),
            ),
            false => (Wanted::exactly(-1), Wanted::exactly(1)),
        };
        let wanted = [("just below", below), ("on", Wanted::exactly(0)), ("just above", above)];
        let wanted =
            wanted.map(|(side, wanted)| (format!("{subject} is {side} `{border}`"), wanted));
        self.measure(GoalKind::Boundaries, span, gap, wanted.into())
    }

    /// Leads the search to a division by zero, if there is one.
    fn near_zero(&mut self, division: &Expr, span: Span, divisor: Operand) -> Option<Probe> {
        let ExprKind::Apply(_, operands) = &division.kind else { return None };
        let (value, domain) = self.kept(divisor).filter(|_| {
            !matches!(operands.last(), Some(Expr { kind: ExprKind::Constant(_), .. }))
        })?;
        let subject = format!("the divisor `{}`", excerpt(self.sources, divisor.bare));
        Some(self.gap_of(span, value, domain == Domain::Real, &subject, "0"))
    }

    /// A quotient steps up where the remainder wraps around.
    fn wrap_around(&mut self, span: Span, operands: [Operand; 2]) -> Vec<Probe> {
        let Some((dividend, divisor, _)) = self.numbers(operands) else { return Vec::new() };
        let [left, right] = operands.map(|operand| excerpt(self.sources, operand.grouped));
        let (text, zero) =
            (format!("{left} mod {right}"), build::constant(Value::integer(0), span));
        let negated = zero.clone().against(Primitive::Subtract, divisor.clone());
        let size = build::conditional(zero.at_most(divisor.clone()), divisor.clone(), negated);
        let rest = dividend.against(Primitive::Remainder, divisor);
        let ends = [
            (rest.clone(), "0", 0),
            (rest.against(Primitive::Subtract, size), "at its greatest", -1),
        ];
        let probe = |(code, end, wanted)| {
            self.measure(
                GoalKind::Boundaries,
                span,
                code,
                vec![(format!("`{text}` is {end}"), Wanted::exactly(wanted))],
            )
        };
        ends.into_iter().map(probe).collect()
    }

    fn call(
        &mut self,
        expr: &Expr,
        written: &Written,
        name: &str,
        value: &Expr,
        receiver: Operand,
        arguments: &[Operand],
    ) -> Vec<Probe> {
        let Some((source, domain)) = self.kept(receiver) else { return Vec::new() };
        let (span, text) = (written.span, excerpt(self.sources, written.span));
        let size = |collection: &Expr| collection.clone().with(Primitive::Size);
        let is_collection = matches!(domain, Domain::Collection(..));
        let probe = match (name, arguments) {
            ("min" | "max", [other]) => self.border(span, [receiver, *other]),
            ("abs", []) => Some(self.gap(
                span,
                source,
                domain == Domain::Real,
                &excerpt(self.sources, receiver.bare),
                "0",
            )),
            ("floor" | "round", []) if domain == Domain::Real => {
                let half =
                    build::constant(Value::number(RBig::from_parts(1.into(), 2u8.into())), span);
                let rounded = if name == "round" {
                    source.against(Primitive::Add, half.clone())
                } else {
                    source
                };
                let nearest = rounded.clone().against(Primitive::Add, half).with(Primitive::Floor);
                Some(self.hazard(
                    span,
                    Use::Clearance,
                    rounded.against(Primitive::Subtract, nearest),
                ))
            }
            ("isEmpty" | "notEmpty", []) if is_collection && is_computed(expr) => {
                Some(self.lead_to_emptiness(span, size(&source), &text))
            }
            ("getOrElse", [key, _]) => self.kept(*key).map(|(key, _)| {
                let entry = self.slot();
                let is_its = build::local(entry, span).field("key").equals(key);
                let has_key = source.iterate(IteratorKind::Join(Connective::Or), entry, is_its);
                let wanted = [("finds its key", true), ("takes its default", false)];
                self.measure(
                    GoalKind::Decisions,
                    span,
                    has_key,
                    wanted
                        .map(|(words, wanted)| (format!("`{text}` {words}"), Wanted::Is(wanted)))
                        .into(),
                )
            }),
            ("including" | "append" | "prepend", _) if !matches!(domain, Domain::Collection(kind, _) if kind.is_unique()) => {
                None
            }
            ("including" | "append" | "prepend" | "excluding", _) if is_collection => {
                let wanted = [("keeps the size", true), ("changes the size", false)];
                let wanted =
                    wanted.map(|(words, wanted)| (format!("`{text}` {words}"), Wanted::Is(wanted)));
                Some(self.measure(
                    GoalKind::Decisions,
                    span,
                    size(value).equals(size(&source)),
                    wanted.into(),
                ))
            }
            ("select" | "reject" | "any" | "one" | "exists" | "forAll", _) if is_collection => {
                test_of(expr, span).map(|iteration @ Iteration { element, body, .. }| {
                    let is_counted = if matches!(name, "reject" | "forAll") {
                        body.clone().negated()
                    } else {
                        body.clone()
                    };
                    let matches = size(&source.iterate(IteratorKind::Select, *element, is_counted));
                    let words = if name == "forAll" {
                        ["failure", "failures"]
                    } else {
                        ["match", "matches"]
                    };
                    let mut wanted = counts(&text, words);
                    if !matches!(name, "reject" | "forAll")
                        && self.has_one_match_at_most(iteration, &domain)
                    {
                        wanted.pop();
                    }
                    self.measure(GoalKind::Decisions, span, matches, wanted)
                })
            }
            (
                "collect" | "collectNested" | "iterate" | "sortedBy" | "isUnique" | "closure"
                | "sum" | "min" | "max",
                _,
            ) if is_collection => Some(self.elements(span, size(&source), &text)),
            _ => None,
        };
        Vec::from_iter(probe)
    }

    /// The decision is only true or false, but the size shows when a list of errors grows shorter.
    fn lead_to_emptiness(&mut self, span: Span, size: Expr, text: &str) -> Probe {
        let wanted = vec![(format!("`{text}` has no element"), Wanted::exactly(0))];
        let probe = self.measure(GoalKind::Decisions, span, size, wanted);
        for goal in self.catalogue.goals_of(probe.id).to_vec() {
            let goal = &mut self.catalogue.goals[goal.0];
            (goal.is_asked, goal.is_about_code) = (false, true);
        }
        probe
    }

    fn elements(&mut self, span: Span, count: Expr, text: &str) -> Probe {
        self.measure(GoalKind::Decisions, span, count, counts(text, ["element", "elements"]))
    }

    /// So it is with a lookup in a Set, or by a key that is unique and never changes.
    fn has_one_match_at_most(&self, iteration: &Iteration, source: &Domain) -> bool {
        if let ExprKind::Apply(Primitive::Equal, sides) = &iteration.body.kind
            && let [ExprKind::Local(a), ExprKind::Local(b)] = [&sides[0].kind, &sides[1].kind]
        {
            return (a.0 == iteration.element.0) != (b.0 == iteration.element.0)
                && matches!(source, Domain::Collection(Kind::Set | Kind::OrderedSet, _));
        }
        let all = match &iteration.source.kind {
            ExprKind::Apply(Primitive::OrEmpty(_), inner) => &inner[0].kind,
            other => other,
        };
        let (model, ExprKind::AllInstances(class)) = (self.plain, all) else {
            return false;
        };
        let all = model.fixed.instances(*class).and_then(Value::as_collection);
        let index = iteration
            .as_lookup(&|_| false)
            .zip(all)
            .and_then(|((attribute, ..), all)| model.fixed.index(all, attribute));
        index.is_some_and(|index| index.values().all(|places| places.len() == 1))
    }

    /// For a `forAll` of the post that the user wrote.
    pub fn counting_elements(&mut self, source: &Expr, probed: Post) -> Post {
        let Some(Statement { span, kind: StatementKind::Loop }) = self.body.statement else {
            return probed;
        };
        if !matches!(source.kind, ExprKind::Local(_)) || !self.is_loop_source(source.span) {
            return probed;
        }
        let (slot, text) = (self.slot(), excerpt(self.sources, source.span));
        let probe = self.elements(span, build::local(slot, span).with(Primitive::Size), &text);
        let counted = self.probed(source.clone(), Domain::Unknown, slot, vec![probe]);
        Post::Sequence(vec![Post::Let(self.slot(), counted), probed])
    }

    fn is_loop_source(&self, span: Span) -> bool {
        matches!(
            self.kept(Operand { bare: span, grouped: span }),
            Some((_, Domain::Collection(..)))
        )
    }

    /// Each recursive call adds 1 to a step's total, and the body of the def adds 0.
    pub fn counting_rounds(&mut self, code: Expr, rounds: u8) -> Expr {
        let Some(def) = self.body.def.map(|def| &self.plain[def]) else { return code };
        let mut calls_itself = false;
        def.body.walk(&mut |part| {
            calls_itself |=
                matches!(part.kind, ExprKind::Call(callee, ..) if Some(callee) == self.body.def)
        });
        if !calls_itself {
            return code;
        }
        let wanted = [
            ("does not recurse", Wanted::exactly(0)),
            ("recurses once", Wanted::exactly(1)),
            ("recurses several times", Wanted::at_least(2)),
        ];
        let wanted = wanted.map(|(words, wanted)| (format!("`{}` {words}", def.name), wanted));
        let first = self.catalogue.goals.len();
        let probe = self.measure(
            GoalKind::Decisions,
            def.body.span,
            build::constant(Value::integer(rounds), code.span),
            wanted.into(),
        );
        for goal in &mut self.catalogue.goals[first..] {
            if let Aim::Measure(id, wanted) = &goal.aim {
                goal.aim = Aim::Total(*id, wanted.clone());
            }
        }
        self.beside(code, vec![probe])
    }

    /// The `assume`, with probes for the ends of the ranges of the parameters.
    pub fn measuring_inputs(&mut self, id: OperationId, operation: &Operation) -> Option<Gate> {
        self.body.clause = Clause::Other;
        let (mut probes, span) = (self.before_charts(id, operation), operation.span);
        for (index, parameter) in operation.parameters.iter().enumerate() {
            let value = build::local(Slot(index), span);
            let end = |number: &IBig| {
                Wanted::Between(
                    Value::Integer(number.clone()),
                    Some(Value::Integer(number.clone())),
                )
            };
            let subject = format!("`{}` of `{}`", parameter.name, operation.name);
            if parameter.domain.is_optional() {
                let wanted = vec![(format!("{subject} is `null`"), Wanted::Is(true))];
                probes.push(self.measure(
                    GoalKind::Boundaries,
                    span,
                    value.clone().undefined(),
                    wanted,
                ));
            }
            if let Some(variants) = parameter.domain.variants() {
                for literal in variants.literals(self.plain).map(Value::Literal) {
                    let wanted = vec![(
                        format!("{subject} is {}", self.plain.show(&literal)),
                        Wanted::Is(true),
                    )];
                    let is_it = value
                        .clone()
                        .field(mbtgen_core::model::TAG)
                        .equals(build::constant(literal, span));
                    probes.push(self.measure(GoalKind::Boundaries, span, is_it, wanted));
                }
            }
            let (code, wanted) = match parameter.domain.bare() {
                Domain::Range(low, high) => (
                    value,
                    [low, high]
                        .map(|number| (format!("{subject} is {number}"), end(number)))
                        .into(),
                ),
                Domain::Collection(..) => (
                    value.with(Primitive::Size),
                    vec![(format!("{subject} is empty"), Wanted::exactly(0))],
                ),
                _ => continue,
            };
            probes.push(self.measure(GoalKind::Boundaries, span, code, wanted));
        }
        if let Some(gate) = operation.assume.as_ref().filter(|_| !self.plain.is_elapse(id)) {
            self.add_borders_of_assumption(&gate.condition, &mut probes);
        }
        if probes.is_empty() {
            return operation.assume.clone();
        }
        let usual = operation.assume.clone().unwrap_or_else(|| Gate {
            condition: build::constant(Value::Boolean(true), span),
            undefined: mbtgen_core::model::FaultSite::new(span, "", ""),
        });
        Some(Gate { condition: self.beside(usual.condition, probes), undefined: usual.undefined })
    }

    /// An input that is compared straight with a constant is parsed to the same binary64 number.
    fn tie(&mut self, expr: &Expr, span: Span, operands: [Operand; 2]) -> Option<Probe> {
        let (left, right, _) = self.numbers(operands).filter(|numbers| numbers.2)?;
        let inputs = if self.body.def.is_some() {
            0
        } else {
            self.plain.operations.get(self.body.owners[0].0)?.parameters.len()
        };
        let mut is_computed = false;
        expr.walk(&mut |part| {
            is_computed |= match &part.kind {
                ExprKind::Local(slot) => slot.0 >= inputs,
                ExprKind::Apply(
                    Primitive::Not | Primitive::Equal | Primitive::AtMost | Primitive::AtLeast,
                    _,
                )
                | ExprKind::Constant(_) => false,
                _ => true,
            }
        });
        is_computed
            .then(|| self.hazard(span, Use::Clearance, left.against(Primitive::Subtract, right)))
    }

    fn hazard(&mut self, span: Span, purpose: Use, code: Expr) -> Probe {
        self.catalogue.real_borders.extend(matches!(purpose, Use::Clearance).then_some(span));
        let key =
            Fragment::New(if matches!(purpose, Use::Real) { "real" } else { "clearance" }.into());
        Probe { id: self.probe_id(span, vec![key], purpose).0, code, is_variant: false }
    }
}

fn is_computed(expr: &Expr) -> bool {
    let mut is_computed = false;
    expr.walk(&mut |part| {
        is_computed |= matches!(part.kind, ExprKind::Alias(_) | ExprKind::Call(..))
    });
    is_computed
}

fn counts(text: &str, [one, many]: [&str; 2]) -> Vec<(String, Wanted)> {
    vec![
        (format!("`{text}` has no {one}"), Wanted::exactly(0)),
        (format!("`{text}` has one {one}"), Wanted::exactly(1)),
        (format!("`{text}` has several {many}"), Wanted::at_least(2)),
    ]
}

/// The iteration that tests each element, in the code of an iterator with one variable.
pub fn test_of(expr: &Expr, span: Span) -> Option<&Iteration> {
    let mut part = expr;
    loop {
        match &part.kind {
            ExprKind::Iterate(iteration) if part.span == span => return Some(iteration),
            ExprKind::Apply(_, operands) => part = operands.first()?,
            _ => return None,
        }
    }
}

pub fn is_ordered(domain: &Domain) -> bool {
    matches!(domain, Domain::Collection(Kind::Sequence | Kind::OrderedSet, _))
}
