//! Walks the code that the user wrote, and wraps each piece of it with its probes.

use rustc_hash::{FxHashMap, FxHashSet};

use super::SlipPlace;
use super::{ChartGoals, Wishes};
use crate::reach::catalogue::{Aim, Catalogue, Fragment, Goal, Use, Wanted};
use mbtgen_core::matcher::Scope;
use mbtgen_core::model::Statement;
use mbtgen_core::model::hypothesis::GoalKind;
use mbtgen_core::model::{
    Connective, DefId, Documentation, Domain, Expr, ExprKind, Footprint, Form, Gate, IteratorKind,
    Milestone, Model, Operand, Operation, OperationId, Parameter, Post, Primitive, Probe, ProbeId,
    Probed, Rewriter, Slot, StatementKind, Value, build,
};
use mbtgen_core::source::{Sources, Span};

pub struct Instrumenter<'a> {
    pub plain: &'a Model,
    pub sources: &'a Sources,
    pub scope: &'a Scope,
    pub wishes: &'a Wishes,
    pub catalogue: Catalogue,
    pub of_charts: ChartGoals,
    /// One text may have become several pieces of code, which then share their probes.
    known: FxHashMap<(Span, Vec<Fragment>), ProbeId>,
    /// By class: whether it may have more than one object.
    pub has_several: Vec<bool>,
    /// The code of statecharts that several operations may run, in order.
    pub shared: Vec<Span>,
    pub sneaks_per_offer: usize,
    /// All that some operation may write.
    pub written: Footprint,
    pub body: Body<'a>,
}

/// The operation or the def that is being walked.
#[derive(Default)]
pub struct Body<'a> {
    pub owners: Vec<OperationId>,
    pub def: Option<DefId>,
    /// Only code that several operations may run calls the def.
    pub is_shared: bool,
    pub clause: Clause,
    next_slot: usize,
    /// Where the value of each piece that has been walked is kept, by its span.
    kept: FxHashMap<Span, (Slot, Domain)>,
    /// By the slot that a value is kept in.
    switches: FxHashMap<usize, ProbeId>,
    /// The variables that have a value here.
    pub bound: FxHashSet<usize>,
    /// The variables, aliases and attributes of the system that it names, in order.
    pub names: Vec<&'a Expr>,
    /// The innermost statement that is being walked.
    pub statement: Option<Statement>,
    /// That of the transition whose exits or entries these are.
    pub arrow: Option<Span>,
    /// By slot: the name that a variable only stands for, as the parameter of an effect may.
    pub synonyms: FxHashMap<usize, (u8, usize)>,
    /// The aliases that the post reads an attribute of, or deletes.
    pub dereferenced: FxHashSet<usize>,
    /// It only says what the system may pick. No test can make a system pick more, so it gets no mutants.
    pub only_limits_picks: bool,
    /// It repeats the `pre` to find a reason. It shares the mutants of that, and meets no other goal.
    pub is_a_copy: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Clause {
    #[default]
    Other,
    Aliases,
    Pre,
    Post,
}

/// Where an expression stands.
#[derive(Clone, Default)]
pub struct Context<'e> {
    /// For an operand of `and`, `or` or `implies`: the operands to its right that could mask it.
    pub maskers: Option<Vec<(Connective, &'e Expr)>>,
    /// It has to be true for the `pre` to be.
    pub is_required: bool,
    /// The post stores, sends or returns it, or repeats over it.
    pub is_used_whole: bool,
    /// All that is asked of it is whether it is defined.
    pub is_only_tested: bool,
    /// It is the key of a `sortedBy`, so adding to it changes nothing.
    pub is_only_ranked: bool,
}

impl<'a> Instrumenter<'a> {
    pub fn run(
        plain: &'a Model,
        sources: &'a Sources,
        scope: &'a Scope,
        wishes: &'a Wishes,
    ) -> (Catalogue, ChartGoals) {
        let visibilities = super::visibility::visibilities(plain);
        let catalogue = Catalogue { model: plain.clone(), visibilities, ..Catalogue::default() };
        let guards: Vec<_> = scope
            .guards
            .iter()
            .map(|(guard, variables)| guard_query(&guard.code.0, variables))
            .collect();
        let has_several = (0..plain.classes.len())
            .map(mbtgen_core::model::ClassId)
            .map(|class| {
                plain.makes(class) || plain.initial.instances(plain, class).nth(1).is_some()
            })
            .collect();
        let mut written = Footprint::default();
        plain.operations.iter().for_each(|each| written.include(&plain.writes_of(&each.post)));
        let mut instrumenter = Instrumenter {
            plain,
            sources,
            scope,
            wishes,
            catalogue,
            of_charts: ChartGoals::default(),
            known: FxHashMap::default(),
            has_several,
            written,
            shared: super::charts::shared_code(plain),
            sneaks_per_offer: super::charts::sneaks_per_offer(plain, scope.most_goals),
            body: Body::default(),
        };
        let mut callers = vec![Vec::new(); plain.defs.len()];
        let mut direct_callers = callers.clone();
        instrumenter.catalogue.model.operations.clear();
        for (id, operation) in plain.operations.iter().chain(&guards).enumerate() {
            let (id, occurs) = (OperationId(id), scope.occurs.get(id) != Some(&false));
            let probed =
                if occurs { instrumenter.operation(id, operation) } else { operation.clone() };
            instrumenter.catalogue.model.operations.push(probed);
            let assumed = operation.assume.as_ref().map(|gate| &gate.condition);
            let mut code = operation.expressions();
            code.retain(|expr| {
                occurs && assumed.is_none_or(|assumed| !std::ptr::eq(assumed, *expr))
            });
            for expr in code {
                note_calls(plain, (expr, &|_| true), id, &mut callers);
                note_calls(
                    plain,
                    (expr, &|call| !instrumenter.is_shared(call)),
                    id,
                    &mut direct_callers,
                );
            }
        }
        if scope.occurs.iter().all(|occurs| *occurs) {
            instrumenter.add_stranded_milestones();
        }
        instrumenter.catalogue.first_probe_in_defs = instrumenter.catalogue.uses.len();
        for (id, owners) in callers.into_iter().enumerate().filter(|each| !each.1.is_empty()) {
            let code = &plain.defs[id].body;
            instrumenter.body = Body::new(owners, plain.defs[id].free_slot(), plain.defs[id].arity);
            (instrumenter.body.def, instrumenter.body.names) = (Some(DefId(id)), names_in(&[code]));
            instrumenter.body.is_shared = direct_callers[id].is_empty();
            let probed = instrumenter.expression(code);
            instrumenter.catalogue.model.defs[id].body = instrumenter.counting_rounds(probed, 0);
        }
        (instrumenter.catalogue, instrumenter.of_charts)
    }

    fn operation(&mut self, id: OperationId, operation: &Operation) -> Operation {
        let count = operation.parameters.len();
        // The queries that stand for guards are not the model's, and get no mutants.
        let names = self
            .plain
            .operations
            .get(id.0)
            .map_or(Vec::new(), |plain| names_in(&plain.expressions()));
        self.body = Body {
            names,
            clause: Clause::Aliases,
            dereferenced: dereferenced_aliases(operation),
            ..Body::new(vec![id], operation.free_slot(), count)
        };
        let mut aliases = Vec::new();
        for (index, alias) in operation.aliases.iter().enumerate() {
            self.body.only_limits_picks = only_limits_picks(operation, index);
            let probed = self.wrap(alias, &Context::default());
            aliases.push(self.with_wrong_object(operation, index, probed));
        }
        self.body.only_limits_picks = false;
        self.body.clause = Clause::Pre;
        let pre = operation.pre.as_ref().map(|gate| Gate {
            condition: self.precondition(&gate.condition),
            undefined: gate.undefined.clone(),
        });
        let grounds = self.grounds(operation);
        self.body.clause = Clause::Post;
        let post = self.post(&operation.post);
        let post = self.with_writes_in_idle_operation(operation, post);
        let assume = self.measuring_inputs(id, operation);
        Operation { aliases, assume, pre, grounds, post, ..operation.clone() }
    }

    /// Where a `pre` has a reason, each clause shows on its own, so no later one masks it.
    fn precondition(&mut self, condition: &Expr) -> Expr {
        match &condition.kind {
            ExprKind::Logic(Connective::And, clauses) if condition.written.is_none() => {
                self.precondition(&clauses[0]).and(self.precondition(&clauses[1]))
            }
            _ => self.wrap(condition, &Context { is_required: true, ..Context::default() }),
        }
    }

    pub fn wrap<'e>(&mut self, expr: &'e Expr, context: &Context<'e>) -> Expr {
        let inner = self.wrap_parts(expr, context);
        if expr.written.is_none() && !matches!(expr.kind, ExprKind::Decision(..)) {
            return inner;
        }
        let slot = self.slot();
        let value = build::local(slot, expr.span);
        let mut probes = Vec::new();
        if !self.body.is_a_copy {
            self.add_measures(expr, &value, context, &mut probes);
        }
        if let Some(written) = &expr.written {
            self.add_mutants(expr, written, &value, context, &mut probes);
            if !self.body.is_a_copy {
                self.add_library_cases(expr, written, &value, &mut probes);
            }
            self.body.kept.insert(written.span, (slot, written.domain.clone()));
        }
        let domain =
            expr.written.as_ref().map_or(Domain::Boolean, |written| written.domain.clone());
        let probed = self.probed(inner, domain, slot, probes);
        match expr.kind {
            ExprKind::Call(def, ..) if Some(def) == self.body.def => {
                self.counting_rounds(probed, 1)
            }
            _ => probed,
        }
    }

    fn wrap_parts<'e>(&mut self, expr: &'e Expr, context: &Context<'e>) -> Expr {
        let is_negation =
            expr.written.as_ref().is_none_or(|written| matches!(written.form, Form::Not));
        let kind = match &expr.kind {
            ExprKind::Logic(connective, operands) => {
                let is_required = context.is_required && *connective == Connective::And;
                let right = Context {
                    maskers: Some(context.maskers.clone().unwrap_or_default()),
                    is_required,
                    ..Context::default()
                };
                let mut left = right.clone();
                if let Some(maskers) = &mut left.maskers {
                    maskers.drain(..maskers.len().saturating_sub(MASKERS));
                    maskers.push((*connective, &operands[1]));
                }
                ExprKind::Logic(
                    *connective,
                    [self.wrap(&operands[0], &left), self.wrap(&operands[1], &right)].into(),
                )
            }
            ExprKind::Decision(id, inner) => {
                ExprKind::Decision(*id, self.wrap(inner, context).into())
            }
            ExprKind::Apply(Primitive::Not, operands) if is_negation => {
                let is_plain =
                    operands[0].written.as_ref().is_some_and(|written| !written.is_connective());
                let context = Context { is_required: false, ..context.clone() };
                let context =
                    if is_plain && expr.written.is_some() { Context::default() } else { context };
                ExprKind::Apply(Primitive::Not, vec![self.wrap(&operands[0], &context)])
            }
            ExprKind::Apply(primitive, operands) if tests_definedness(primitive, operands) => {
                let context = Context { is_only_tested: true, ..Context::default() };
                return expr.with_parts(&mut |part| self.wrap(part, &context));
            }
            ExprKind::Iterate(iteration)
                if matches!(iteration.iterator, IteratorKind::SortedBy) =>
            {
                return expr.with_parts(&mut |part| {
                    let is_only_ranked = std::ptr::eq(part, &iteration.body);
                    self.wrap(part, &Context { is_only_ranked, ..Context::default() })
                });
            }
            ExprKind::Apply(Primitive::Add | Primitive::Subtract, _) if context.is_only_ranked => {
                return expr.with_parts(&mut |part| self.wrap(part, context));
            }
            ExprKind::Let(slot, value, body) => {
                let value = self.wrap(value, &Context::default());
                ExprKind::Let(
                    *slot,
                    value.into(),
                    self.binding(*slot, |inner| inner.wrap(body, &Context::default())).into(),
                )
            }
            _ => return expr.with_parts(&mut |part| self.wrap(part, &Context::default())),
        };
        Expr::new(expr.span, kind)
    }

    pub fn probed(&mut self, inner: Expr, domain: Domain, slot: Slot, probes: Vec<Probe>) -> Expr {
        let switch = self.catalogue.add_probe(Use::Switch);
        self.body.switches.insert(slot.0, switch);
        for probe in &probes {
            let needs = &mut self.catalogue.needs[probe.id.0];
            needs.push(switch);
            probe.code.walk(&mut |part| {
                if let ExprKind::Local(read) = part.kind {
                    needs.extend(
                        self.body.switches.get(&read.0).copied().filter(|_| read.0 != slot.0),
                    );
                }
            });
        }
        let span = inner.span;
        Expr::new(span, ExprKind::Probed(Probed { inner, domain, slot, probes, switch }.into()))
    }

    /// For probes that do not read the value.
    pub fn beside(&mut self, inner: Expr, probes: Vec<Probe>) -> Expr {
        let slot = self.slot();
        self.probed(inner, Domain::Unknown, slot, probes)
    }

    fn binding<T>(&mut self, slot: Slot, work: impl FnOnce(&mut Self) -> T) -> T {
        let is_new = self.body.bound.insert(slot.0);
        let outcome = work(self);
        if is_new {
            self.body.bound.remove(&slot.0);
        }
        outcome
    }

    pub fn slot(&mut self) -> Slot {
        self.body.next_slot += 1;
        Slot(self.body.next_slot - 1)
    }

    /// The value of an operand that has just been evaluated, and its type.
    pub fn kept(&self, operand: Operand) -> Option<(Expr, Domain)> {
        self.body
            .kept
            .get(&operand.bare)
            .map(|(slot, domain)| (build::local(*slot, operand.bare), domain.clone()))
    }

    pub fn is_in_pattern(&self) -> bool {
        self.body.def.is_none() && self.body.owners[0].0 >= self.plain.operations.len()
    }

    /// The probe for this key, and whether it is new.
    pub fn probe_id(&mut self, span: Span, key: Vec<Fragment>, purpose: Use) -> (ProbeId, bool) {
        let next = ProbeId(self.catalogue.uses.len());
        let id = *self.known.entry((span, key)).or_insert(next);
        if id == next {
            self.catalogue.add_probe(purpose);
        }
        (id, id == next)
    }

    /// A probe with a goal for each wanted value. It is one probe however often its text is used.
    pub fn measure(
        &mut self,
        kind: GoalKind,
        span: Span,
        code: Expr,
        wanted: Vec<(String, Wanted)>,
    ) -> Probe {
        let key = wanted
            .iter()
            .map(|each| Fragment::New(each.0.clone()))
            .chain([Fragment::New(kind.name().into())]);
        let (id, is_new) = self.probe_id(span, key.collect(), Use::Goals(Default::default()));
        let is_asked = self.scope.asks(kind) && self.body.owners[0].0 < self.plain.operations.len();
        if is_new {
            let is_in_pre = self.body.clause == Clause::Pre;
            for (what, wanted) in wanted {
                let goal = Goal::new(kind, what, span, Vec::new(), Aim::Measure(id, wanted));
                self.catalogue.add_goal(Goal { is_asked, is_in_pre, ..goal });
            }
        }
        if let Use::Goals(goals) = &self.catalogue.uses[id.0] {
            for goal in goals {
                let operations = &mut self.catalogue.goals[goal.0].operations;
                let missing: Vec<_> =
                    self.body.owners.iter().filter(|owner| !operations.contains(owner)).collect();
                operations.extend(missing);
            }
        }
        Probe { id, code, is_variant: false }
    }
}

/// Only so many operands to the right of a condition are kept from masking it.
const MASKERS: usize = 32;

impl Rewriter for Instrumenter<'_> {
    fn expression(&mut self, expr: &Expr) -> Expr {
        self.wrap(
            expr,
            &Context { is_used_whole: self.body.clause == Clause::Post, ..Context::default() },
        )
    }

    fn post(&mut self, post: &Post) -> Post {
        match post {
            Post::Statement(statement, inner) => {
                let outer = (self.body.statement.replace(*statement), self.body.arrow);
                if statement.kind == StatementKind::Target {
                    self.body.arrow = Some(statement.span);
                }
                let probed = self.post(inner);
                (self.body.statement, self.body.arrow) = outer;
                self.droppable_statement(*statement, inner, probed)
            }
            Post::Mark(milestone, machine) => {
                let place = match milestone {
                    Milestone::Takes(id) => Some(SlipPlace::Transition(*id)),
                    Milestone::Enters(state) => {
                        self.body.arrow.map(|arrow| SlipPlace::Entry(arrow, *state))
                    }
                };
                let probed = self.at_milestone(*milestone, machine);
                self.with_slips(probed, place, machine)
            }
            Post::Overlap(transitions, condition) => self.at_overlap(*transitions, condition),
            Post::Measure(measure) => self.at_measure(measure),
            Post::Store(store) => {
                let probed = post.with_parts(self);
                let is_stop = matches!(store.value.kind, ExprKind::Constant(Value::Null));
                let start = self
                    .body
                    .arrow
                    .filter(|_| !is_stop)
                    .map(|arrow| SlipPlace::TimerStart(arrow, store.attribute));
                let probed = self.with_slips(probed, start, &store.object);
                self.droppable_upkeep(store, probed)
            }
            Post::Let(slot, value) => {
                let probed = post.with_parts(self);
                if let Some(name) =
                    self.meaning(value).filter(|(sort, _)| *sort != super::mutants::ATTRIBUTE)
                {
                    self.body.synonyms.insert(slot.0, name);
                }
                self.body.bound.insert(slot.0);
                probed
            }
            Post::Sequence(_) => {
                let outer = self.body.bound.clone();
                let probed = post.with_parts(self);
                self.body.bound = outer;
                probed
            }
            Post::If(condition, then, otherwise) if self.body.statement.is_none() => {
                let condition = self.expression(condition);
                let [then, otherwise] = [then, otherwise].map(|branch| {
                    let probed = self.post(branch);
                    self.with_write_in_error(branch, probed).into()
                });
                Post::If(condition, then, otherwise)
            }
            Post::ForAll { source, .. } => {
                let probed = post.with_parts(self);
                self.counting_elements(source, probed)
            }
            _ => post.with_parts(self),
        }
    }
}

impl Body<'_> {
    fn new(owners: Vec<OperationId>, free: Slot, arity: usize) -> Self {
        Self { owners, next_slot: free.0, bound: (0..arity).collect(), ..Self::default() }
    }
}

fn tests_definedness(primitive: &Primitive, operands: &[Expr]) -> bool {
    let is_null = |operand: &Expr| matches!(operand.kind, ExprKind::Constant(Value::Null));
    matches!(primitive, Primitive::IsUndefined | Primitive::IsInvalid)
        || matches!(primitive, Primitive::Equal) && operands.iter().any(is_null)
}

fn dereferenced_aliases(operation: &Operation) -> FxHashSet<usize> {
    let mut aliases = FxHashSet::default();
    operation.post.walk(&mut |post| {
        for expr in post.expressions() {
            expr.walk(&mut |part| {
                if let ExprKind::Attribute(object, ..) = &part.kind
                    && let ExprKind::Alias(index) = object.kind
                {
                    aliases.insert(index);
                }
            });
        }
        // The object of an equation, or of a `delete`, is first put into a variable.
        if let Post::Let(_, Expr { kind: ExprKind::Alias(index), .. }) = post {
            aliases.insert(*index);
        }
    });
    aliases
}

/// Whether only the conditions on the picks read the alias.
fn only_limits_picks(operation: &Operation, alias: usize) -> bool {
    let uses = |code: Vec<&Expr>| {
        let mut count = 0;
        for expr in code {
            expr.walk(&mut |part| {
                count += usize::from(matches!(part.kind, ExprKind::Alias(read) if read == alias))
            });
        }
        count
    };
    let mut conditions = Vec::new();
    operation.post.walk(&mut |post| {
        if let Post::Condition(gate, _) = post {
            conditions.push(&gate.condition);
        }
    });
    !operation.picks.is_empty() && uses(conditions) == uses(operation.expressions())
}

/// The defs that the user's own calls lead to. A type's predicate is not among them.
fn note_calls(
    model: &Model,
    (expr, counts): (&Expr, &dyn Fn(Span) -> bool),
    operation: OperationId,
    callers: &mut [Vec<OperationId>],
) {
    let mut pending = vec![expr];
    while let Some(expr) = pending.pop() {
        expr.walk(&mut |part| {
            if let ExprKind::Call(def, ..) = part.kind
                && part.written.is_some()
                && counts(part.span)
                && callers[def.0].last() != Some(&operation)
            {
                callers[def.0].push(operation);
                pending.push(&model[def].body);
            }
        });
    }
}

fn names_in<'e>(code: &[&'e Expr]) -> Vec<&'e Expr> {
    let (mut names, mut seen) = (Vec::new(), FxHashSet::default());
    for expr in code {
        expr.walk(&mut |part| {
            let is_name =
                part.written.as_ref().is_some_and(|written| matches!(written.form, Form::Name));
            if is_name
                && super::mutants::identity(part).is_some_and(|identity| seen.insert(identity))
            {
                names.push(part);
            }
        });
    }
    names
}

/// Lets the search steer towards a guard of the pattern as it does towards any decision.
fn guard_query(condition: &Expr, variables: &[Domain]) -> Operation {
    let parameters =
        variables.iter().map(|domain| Parameter { name: "value".into(), domain: domain.clone() });
    Operation {
        name: "guard".into(),
        span: condition.span,
        is_query: true,
        parameters: parameters.collect(),
        result: Some(Domain::Boolean),
        actor: None,
        documentation: Documentation::default(),
        aliases: Vec::new(),
        admits: Vec::new(),
        assume: None,
        pre: None,
        grounds: Vec::new(),
        post: Post::Return(condition.clone()),
        picks: Vec::new(),
        offers: Vec::new(),
    }
}
