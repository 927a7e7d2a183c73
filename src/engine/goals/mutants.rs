//! The small changes to the model that a suite must tell from it.
//!
//! A mutant belongs to one operation, even where it changes a def that others call too, since a
//! system need not share code as its spec does. Entries, exits and what signals do belong to all.

use super::call_mutants::partial;
use super::excerpt;
use super::instrument::{Clause, Context, Instrumenter};
use super::measures::is_ordered;
use crate::reach::catalogue::{Aim, Edit, Fragment, Goal, Mutant, Use, Visibility};
use mbtgen_core::model::hypothesis::GoalKind;
use mbtgen_core::model::{
    Domain, Expr, ExprKind, Form, LiteralId, Operand, Post, Primitive, Probe, Role, SYSTEM,
    SYSTEM_CLASS, Store, Time, Value, Written, build,
};
use mbtgen_core::model::{Statement, StatementKind};
use mbtgen_core::source::Span;

/// A changed value, and the text that would give it.
pub type Change = (Expr, Vec<Fragment>);

/// A literal is mistaken for at most so many others.
const MOST_LITERALS: usize = 4;
/// The sort of an attribute's `identity`. Unlike the others, its value may change during a step.
pub const ATTRIBUTE: u8 = 2;

pub fn new(text: impl Into<String>) -> Fragment {
    Fragment::New(text.into())
}

impl Instrumenter<'_> {
    /// `value` reads the value of the expression.
    pub fn add_mutants(
        &mut self,
        expr: &Expr,
        written: &Written,
        value: &Expr,
        context: &Context<'_>,
        probes: &mut Vec<Probe>,
    ) {
        if !self.scope.asks(GoalKind::Mutants)
            || self.is_in_pattern()
            || self.body.only_limits_picks
        {
            return;
        }
        let mut changes = self.other_values(expr, written, value, context);
        changes.extend(match &written.form {
            Form::Name => self.other_names(expr, written),
            Form::Binary(operator @ ("=" | "<>"), operands)
                if let Some(wider) =
                    self.wider_matches(expr, operator, *operands, written.span) =>
            {
                wider
            }
            Form::Binary(operator, operands) => self.other_operators(operator, *operands, written),
            Form::Negative(operand) => Vec::from_iter(self.alone(*operand)),
            Form::Call { name, name_span, receiver: Some(receiver), arguments } => {
                self.other_calls(expr, written, (name, *name_span), *receiver, arguments)
            }
            Form::Call { .. } | Form::Not | Form::Other => Vec::new(),
        });
        for (code, fragments) in changes {
            let is_waived = context.is_required
                && matches!(code.kind, ExprKind::Constant(Value::Boolean(true)))
                && !self.guards_an_object_of_the_post(expr);
            probes.push(self.mutant(written.span, code, fragments, is_waived));
        }
    }

    /// Without that object, the post has nothing that it could still write.
    fn guards_an_object_of_the_post(&self, condition: &Expr) -> bool {
        let ExprKind::Apply(Primitive::Not, denied) = &condition.kind else { return false };
        let ExprKind::Apply(Primitive::IsUndefined, tested) = &denied[0].kind else { return false };
        let is_object = tested[0]
            .written
            .as_ref()
            .is_some_and(|each| matches!(each.domain.bare(), Domain::Class(_)));
        is_object
            && matches!(tested[0].kind, ExprKind::Alias(index) if self.body.dereferenced.contains(&index))
    }

    /// Like `identity`, and the same for a variable as for the name that it stands for.
    pub fn meaning(&self, name: &Expr) -> Option<(u8, usize)> {
        match name.kind {
            ExprKind::Local(slot) if let Some(synonym) = self.body.synonyms.get(&slot.0) => {
                Some(*synonym)
            }
            _ => identity(name),
        }
    }

    fn mutant(
        &mut self,
        span: Span,
        code: Expr,
        fragments: Vec<Fragment>,
        may_only_write: bool,
    ) -> Probe {
        let (id, _) = self.probe_id(span, fragments.clone(), Use::Goals(Default::default()));
        let mut reads_more = false;
        code.walk(&mut |part| {
            if let ExprKind::Attribute(_, attribute, _) = part.kind {
                reads_more |= self.catalogue.visibilities[attribute.0] != Visibility::Whole;
            }
        });
        let is_shared = self.body.is_shared || self.is_shared(span);
        for owner in self.body.owners.clone() {
            let goals = self.catalogue.goals_of(id);
            if is_shared && let Some(&goal) = goals.first() {
                let operations = &mut self.catalogue.goals[goal.0].operations;
                if !operations.contains(&owner) {
                    operations.push(owner);
                }
                continue;
            }
            if goals.iter().any(|goal| self.catalogue[*goal].operations == [owner]) {
                continue;
            }
            let Some(operation) = self.plain.operations.get(owner.0) else { continue };
            let (name, old) = (&operation.name, excerpt(self.sources, span));
            let text = |piece: &Fragment| match piece {
                Fragment::Kept(span) => self.kept_text(*span),
                Fragment::New(text) => text.clone(),
            };
            let changed: String = fragments.iter().map(text).collect();
            let place = if is_shared { String::new() } else { format!("in `{name}`, ") };
            let mut forms =
                vec![(false, format!("{place}`{old}` becomes `{changed}`"), fragments.clone())];
            if may_only_write && !operation.is_query && self.scope.may_be_refused[owner.0] {
                let comment = new(" /* if not, it refuses but still does the post */");
                forms.push((
                    true,
                    format!("`{name}` refuses unless `{old}`, but still writes"),
                    vec![Fragment::Kept(span), comment],
                ));
            }
            for (only_writes, what, fragments) in forms {
                let aim = Aim::Mutant(Mutant {
                    variant: id,
                    only_writes,
                    reads_more,
                    edit: Edit { span, fragments },
                });
                let goal = Goal::new(GoalKind::Mutants, what, span, vec![owner], aim);
                self.catalogue
                    .add_goal(Goal { is_in_pre: self.body.clause == Clause::Pre, ..goal });
            }
        }
        Probe { id, code, is_variant: true }
    }

    /// A mutant that no edit of the text stands for. It has words for its goal, and for a comment in its
    /// diff. It is one goal, whichever operations come to it.
    pub fn named_mutant(
        &mut self,
        kind: GoalKind,
        span: Span,
        code: Expr,
        (what, comment): (String, String),
    ) -> Probe {
        let fragments = vec![Fragment::Kept(span), new(format!(" /* {comment} */"))];
        let (id, is_new) = self.probe_id(span, fragments.clone(), Use::Goals(Default::default()));
        if is_new {
            let mutant = Mutant {
                variant: id,
                only_writes: false,
                reads_more: false,
                edit: Edit { span, fragments },
            };
            let goal = Goal::new(kind, what, span, Vec::new(), Aim::Mutant(mutant));
            self.catalogue.add_goal(Goal { is_in_pre: self.body.clause == Clause::Pre, ..goal });
        }
        let goal = self.catalogue.goals_of(id)[0];
        let operations = &mut self.catalogue.goals[goal.0].operations;
        for owner in self.body.owners.iter().filter(|owner| owner.0 < self.plain.operations.len()) {
            operations.extend((!operations.contains(owner)).then_some(*owner));
        }
        Probe { id, code, is_variant: true }
    }

    /// A piece of an expression keeps the space at its ends.
    fn kept_text(&self, span: Span) -> String {
        let text = self.sources.text(span);
        let space = |is_there: bool| if is_there { " " } else { "" };
        let (starts, ends) =
            (text.starts_with(char::is_whitespace), text.ends_with(char::is_whitespace));
        format!("{}{}{}", space(starts), excerpt(self.sources, span), space(ends))
    }

    /// What any expression of this type could be by mistake.
    fn other_values(
        &mut self,
        expr: &Expr,
        written: &Written,
        value: &Expr,
        context: &Context<'_>,
    ) -> Vec<Change> {
        let (span, whole) = (written.span, Fragment::Kept(written.span));
        let constant = |value| build::constant(value, span);
        let known = if let ExprKind::Constant(known) = &expr.kind { Some(known) } else { None };
        match (&written.domain, known) {
            (_, Some(Value::Null | Value::Invalid(_))) => Vec::new(),
            (Domain::Boolean, _) => {
                // A `not` says no more than its operand, unless the operand has no place of its own.
                let is_implied = written.is_connective()
                    && (context.maskers.is_none() && !context.is_required
                        || !matches!(written.form, Form::Not));
                let is_whole_option = context.is_required
                    && matches!(written.form, Form::Binary("or" | "implies", _));
                let outcomes = [true, false].into_iter().filter(|outcome| {
                    known != Some(&Value::Boolean(*outcome))
                        && (!is_implied || is_whole_option && *outcome)
                });
                outcomes
                    .map(|outcome| {
                        (constant(Value::Boolean(outcome)), vec![new(outcome.to_string())])
                    })
                    .collect()
            }
            (Domain::Integer | Domain::Real, _)
                if !matches!(written.form, Form::Binary(..) | Form::Negative(_)) =>
            {
                let shifted = |(primitive, sign)| {
                    let code = value.clone().against(primitive, constant(Value::integer(1)));
                    (code, vec![new("("), whole.clone(), new(format!(" {sign} 1)"))])
                };
                let is_target = known.is_none()
                    && matches!(expr.kind, ExprKind::Attribute(_, _, Time::Implied));
                [(Primitive::Add, '+'), (Primitive::Subtract, '-')]
                    .into_iter()
                    .filter(|_| !is_target && !context.is_only_ranked)
                    .map(shifted)
                    .collect()
            }
            (Domain::String, Some(Value::String(text))) => {
                let longer = Value::string(format!("{text}x"));
                vec![(constant(longer.clone()), vec![new(self.plain.show(&longer))])]
            }
            (Domain::Enum(id), Some(Value::Literal(literal))) => {
                let all = &self.plain[*id].literals;
                let others =
                    (literal.0 + 1..all.end).chain(all.start..literal.0).take(MOST_LITERALS);
                let others = others.map(|other| Value::Literal(LiteralId(other)));
                others
                    .map(|other| (constant(other.clone()), vec![new(self.plain.show(&other))]))
                    .collect()
            }
            (Domain::Class(class), _)
                if *class != SYSTEM_CLASS
                    && matches!(written.form, Form::Name)
                    && self.body.clause == Clause::Post
                    && !context.is_only_tested =>
            {
                let has_rivals = self.has_several[class.0];
                let first = Expr::new(span, ExprKind::AllInstances(*class)).with(Primitive::First);
                let first = build::conditional(value.clone().undefined(), value.clone(), first);
                let text =
                    format!(" /* if defined, the first {} instead */", self.plain[*class].name);
                Vec::from_iter(has_rivals.then(|| (first, vec![whole, new(text)])))
            }
            (Domain::Collection(..), None) if context.is_used_whole && !is_literal(expr) => {
                let reversed =
                    (value.clone().with(Primitive::Reverse), vec![whole, new("->reverse()")]);
                partial(value, span)
                    .into_iter()
                    .chain(is_ordered(&written.domain).then_some(reversed))
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    /// The next name of the same type, and for an attribute the next of its object.
    fn other_names(&self, expr: &Expr, written: &Written) -> Vec<Change> {
        if matches!(expr.kind, ExprKind::Constant(_)) || written.domain == Domain::Unknown {
            return Vec::new();
        }
        let is_usable = |other: &&&Expr| {
            let is_in_scope = match other.kind {
                ExprKind::Local(slot) => self.body.bound.contains(&slot.0),
                ExprKind::Alias(_) => self.body.clause != Clause::Aliases,
                ExprKind::Attribute(_, _, Time::Before) => self.body.clause == Clause::Post,
                _ => true,
            };
            is_in_scope
                && self.meaning(other) != self.meaning(expr)
                // Methods that synchronise may each have a variable of one name.
                && other.written.as_ref().is_some_and(|each| {
                    each.domain == written.domain && self.sources.text(each.span) != self.sources.text(written.span)
                })
        };
        let names = &self.body.names;
        let after = names.iter().position(|name| identity(name) == identity(expr)).unwrap_or(0);
        let other = names[after..]
            .iter()
            .chain(&names[..after])
            .find(is_usable)
            .filter(|_| identity(expr).is_some());
        let other = other.and_then(|other| {
            Some(((*other).clone(), vec![Fragment::Kept(other.written.as_ref()?.span)]))
        });
        other.into_iter().chain(self.sibling(expr, written)).collect()
    }

    fn sibling(&self, expr: &Expr, written: &Written) -> Option<Change> {
        let ExprKind::Attribute(object, attribute, time) = &expr.kind else { return None };
        let read = &self.plain[*attribute];
        let source = object.written.as_ref()?;
        let all = &self.plain[read.owner].attributes;
        let mut others = all[read.position + 1..].iter().chain(&all[..read.position]);
        let other = *others.find(|other| {
            self.plain[**other].domain == read.domain && self.plain[**other].role == Role::Written
        })?;
        let name = format!(
            ".{}{}",
            mbtgen_core::model::spelled(&self.plain[other].name),
            if *time == Time::Before { "@pre" } else { "" }
        );
        let (object, _) = self.kept(Operand { bare: source.span, grouped: source.span })?;
        Some((
            Expr::new(written.span, ExprKind::Attribute(object.into(), other, *time)),
            vec![Fragment::Kept(source.span), new(name)],
        ))
    }

    pub fn alone(&self, operand: Operand) -> Option<Change> {
        Some((self.kept(operand)?.0, vec![Fragment::Kept(operand.grouped)]))
    }

    fn other_operators(
        &self,
        operator: &str,
        operands: [Operand; 2],
        written: &Written,
    ) -> Vec<Change> {
        let (Some((left, left_type)), Some((right, right_type))) =
            (self.kept(operands[0]), self.kept(operands[1]))
        else {
            return Vec::new();
        };
        let are_numbers = [&left_type, &right_type]
            .iter()
            .all(|each| matches!(each, Domain::Integer | Domain::Real));
        let others: &[&str] = match operator {
            "<" => &["<=", "<>"],
            "<=" => &["<", "="],
            ">" => &[">=", "<>"],
            ">=" => &[">", "="],
            "+" if written.domain == Domain::String => &["left", "right"],
            "-" if !are_numbers => &["left"],
            _ if !are_numbers => &[],
            "=" => &["<=", ">="],
            "<>" => &["<", ">"],
            "+" => &["-", "left", "right"],
            "-" => &["+", "left"],
            "+=" => &["-=", "set"],
            "-=" => &["+="],
            "*" => &["+", "left", "right"],
            "/" | "div" => &["*", "left"],
            "mod" => &["div", "left"],
            _ => &[],
        };
        let change = |other: &&str| {
            let applied = |primitive| left.clone().against(primitive, right.clone());
            let code = match *other {
                "left" => return self.alone(operands[0]),
                "right" => return self.alone(operands[1]),
                "set" => right.clone(),
                "<=" => applied(Primitive::AtMost),
                ">=" => applied(Primitive::AtLeast),
                "<" => applied(Primitive::AtLeast).negated(),
                ">" => applied(Primitive::AtMost).negated(),
                "=" => applied(Primitive::Equal),
                "<>" => applied(Primitive::Equal).negated(),
                "+" | "+=" => applied(Primitive::Add),
                "-" | "-=" => applied(Primitive::Subtract),
                "*" => applied(Primitive::Multiply),
                _ => applied(Primitive::Quotient),
            };
            let spelling = new(format!(" {} ", other.replace("set", "=")));
            Some((
                code,
                vec![
                    Fragment::Kept(operands[0].grouped),
                    spelling,
                    Fragment::Kept(operands[1].grouped),
                ],
            ))
        };
        others.iter().filter_map(change).collect()
    }

    /// A comparison that takes another literal for the one that it is about.
    fn wider_matches(
        &self,
        expr: &Expr,
        operator: &str,
        [subject, literal]: [Operand; 2],
        span: Span,
    ) -> Option<Vec<Change>> {
        let ((left, _), (right, Domain::Enum(id))) = (self.kept(subject)?, self.kept(literal)?)
        else {
            return None;
        };
        let mut compared = None;
        expr.walk(&mut |part| {
            if let (ExprKind::Constant(Value::Literal(id)), Some(written)) =
                (&part.kind, &part.written)
            {
                compared = compared.or((written.span == literal.bare).then_some(id.0));
            }
        });
        let compared = compared?;
        let all = &self.plain[id].literals;
        // With two literals, that is the same as a constant.
        let others = (compared + 1..all.end)
            .chain(all.start..compared)
            .filter(|_| all.len() > 2)
            .take(MOST_LITERALS);
        let change = |other: Value| {
            let (shown, other) = (self.plain.show(&other), build::constant(other, span));
            let matches = left.clone().equals(right.clone()).or(left.clone().equals(other));
            let (code, word) =
                if operator == "=" { (matches, "or") } else { (matches.negated(), "and") };
            let fragments = [
                new("("),
                Fragment::Kept(span),
                new(format!(" {word} ")),
                Fragment::Kept(subject.grouped),
                new(format!(" {operator} {shown})")),
            ];
            (code, fragments.into())
        };
        Some(others.map(|other| Value::Literal(LiteralId(other))).map(change).collect())
    }

    /// A result cannot be left out, and a condition does nothing.
    pub fn droppable_statement(
        &mut self,
        Statement { span, kind }: Statement,
        plain: &Post,
        probed: Post,
    ) -> Post {
        let (mut acts, mut returns) = (false, false);
        plain.walk(&mut |part| {
            acts |= matches!(
                part,
                Post::Store(_) | Post::Send(_) | Post::Create(..) | Post::Destroy(..)
            );
            returns |= matches!(part, Post::Return(_));
        });
        let rest = match kind {
            StatementKind::Plain | StatementKind::Loop => "true",
            StatementKind::Target => "/* no target */",
            StatementKind::Resumption => return self.forgettable(span, probed),
            StatementKind::Take => "/* the token stays */",
            StatementKind::Put => "/* no token */",
        };
        if acts && !returns { self.droppable(span, vec![new(rest)], probed) } else { probed }
    }

    /// A mutant enters the state afresh, where the model resumes it.
    fn forgettable(&mut self, span: Span, probed: Post) -> Post {
        match probed {
            Post::If(has_memory, resumed, afresh)
                if self.scope.asks(GoalKind::Mutants) && !self.is_in_pattern() =>
            {
                let truth = |value| build::constant(Value::Boolean(value), span);
                let fragments = vec![Fragment::Kept(span), new(" /* not resumed */")];
                let variant = self.mutant(span, truth(false), fragments, false);
                Post::If(has_memory.and(self.beside(truth(true), vec![variant])), resumed, afresh)
            }
            other => other,
        }
    }

    /// What a `delete`, or a link, does to the other objects that it concerns.
    pub fn droppable_upkeep(&mut self, store: &Store, probed: Post) -> Post {
        let mut is_upkeep = false;
        store.value.walk(&mut |part| is_upkeep |= matches!(part.kind, ExprKind::Attribute(_, read, Time::Implied) if read == store.attribute));
        match self
            .body
            .statement
            .filter(|_| is_upkeep && self.plain[store.attribute].role == Role::Written)
        {
            Some(Statement { span, .. }) => {
                let attribute = &self.plain[store.attribute];
                let comment = format!(
                    " /* but `{}.{}` stays */",
                    self.plain[attribute.owner].name, attribute.name
                )
                .replace('`', "");
                self.droppable(span, vec![Fragment::Kept(span), new(comment)], probed)
            }
            None => probed,
        }
    }

    fn droppable(&mut self, span: Span, fragments: Vec<Fragment>, probed: Post) -> Post {
        if !self.scope.asks(GoalKind::Mutants) || self.is_in_pattern() {
            return probed;
        }
        let truth = |value| build::constant(Value::Boolean(value), span);
        let variant = self.mutant(span, truth(false), fragments, false);
        build::when(self.beside(truth(true), vec![variant]), probed)
    }
}

fn is_literal(expr: &Expr) -> bool {
    matches!(&expr.kind, ExprKind::Apply(Primitive::Collection(_), items) if items.len() < 2)
}

/// What a name stands for, if it means the same all through an operation or a def.
pub fn identity(name: &Expr) -> Option<(u8, usize)> {
    match &name.kind {
        ExprKind::Local(slot) => Some((0, slot.0)),
        ExprKind::Alias(index) => Some((1, *index)),
        ExprKind::Attribute(object, attribute, _)
            if matches!(object.kind, ExprKind::Named(SYSTEM)) =>
        {
            Some((ATTRIBUTE, attribute.0))
        }
        ExprKind::Sender => Some((3, 0)),
        _ => None,
    }
}
