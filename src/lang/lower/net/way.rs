//! Expands a synchronisation, part by part. At an alternative, each side gets a copy of the way so far.

use super::demand::{Action, Group, Order};
use super::rows::Rows;
use super::{Declared, Methods, Nets, Usage};
use crate::check::frame::{Scope, Variable, system};
use crate::check::types::Type;
use crate::check::{Checker, Typed};
use crate::code;
use crate::syntax::ast::{self, Joint, Member, MethodClause, SyncKind};
use mbtgen_core::diagnostic::{Diagnostic, grouped};
use mbtgen_core::limits;
use mbtgen_core::model::{
    ArcKind, Caller, DecisionKind, Expr, ExprKind, Post, SYSTEM_CLASS, Slot, build, spelled,
};
use mbtgen_core::source::Span;

pub struct Expander<'a, 's> {
    pub checker: &'a mut Checker<'s>,
    methods: &'a Methods,
    pub(super) usage: &'a mut Usage,
    pub aliases: &'a mut Vec<Expr>,
    pub written_post: &'a dyn Fn(&mut Checker) -> Post,
    /// Of the whole synchronisation.
    pub span: Span,
    /// Which of a way's rows the system takes. All ways share it.
    pub row_pick: Option<Expr>,
    /// Where the name of each variable that a pattern or a call has made stands.
    pub names: Vec<(Slot, Span)>,
    parts: usize,
}

/// The rest of a synchronisation, from some point on.
pub struct Lowered {
    /// That it can fire, with the decisions on the way.
    pub pre: Expr,
    /// The same without those.
    pub can_fire: Expr,
    pub post: Post,
}

#[derive(Clone, Default)]
pub struct Way<'a> {
    /// The next is last.
    agenda: Vec<Task<'a>>,
    /// The operation, and the methods under way.
    calls: Vec<Call>,
    /// The variables that wait for a value, each with the argument that left it open.
    pub unbound: Vec<(Slot, ast::Ident)>,
    /// What has been done, in the groups that are still open. The innermost is last.
    pub groups: Vec<Group<'a>>,
    pub rows: Rows,
}

#[derive(Clone)]
struct Call {
    caller: Caller,
    scope: Scope,
    span: Span,
}

#[derive(Clone)]
enum Task<'a> {
    Sync(&'a ast::Sync),
    Either(&'a [ast::Sync]),
    Arc(&'a ast::TokenArc),
    Guard(&'a ast::Expr),
    Post(&'a ast::Expr),
    Open(Order),
    Close,
    /// The slots are those of the method's parameters.
    Return(Vec<Slot>),
}

impl Way<'_> {
    pub fn scope(&self) -> Scope {
        // A method that is checked alone has no operation around it, and so returns to an empty scope.
        self.calls.last().map(|call| call.scope.clone()).unwrap_or_default()
    }

    pub fn declare(&mut self, variable: Variable) {
        if let Some(call) = self.calls.last_mut() {
            call.scope.variables.push(variable);
        }
    }
}

impl<'a, 's> Expander<'a, 's> {
    pub fn new(
        checker: &'a mut Checker<'s>,
        Nets { methods, usage }: &'a mut Nets,
        aliases: &'a mut Vec<Expr>,
        written_post: &'a dyn Fn(&mut Checker) -> Post,
        span: Span,
    ) -> Self {
        Self {
            checker,
            methods,
            usage,
            aliases,
            written_post,
            span,
            row_pick: None,
            names: Vec::new(),
            parts: 0,
        }
    }

    pub fn operation(&mut self, caller: Caller, syncs: &[&'a ast::Sync]) -> Lowered {
        let call = Call { caller, scope: self.checker.frame.scope.clone(), span: self.span };
        let agenda = syncs.iter().rev().map(|sync| Task::Sync(sync)).collect();
        let groups = vec![Group::new(Order::InTurn)];
        self.rest(Way { agenda, calls: vec![call], groups, ..Way::default() })
    }

    pub fn alone(&mut self, number: usize, this: Typed) {
        let mut way = Way { groups: vec![Group::new(Order::InTurn)], ..Way::default() };
        let slots =
            self.methods.declared[number].parameters.iter().map(|_| self.checker.slot()).collect();
        self.enter(&mut way, number, this, slots, self.span);
        self.rest(way);
    }

    fn rest(&mut self, mut way: Way<'a>) -> Lowered {
        let mut decisions = Vec::new();
        let last = loop {
            let Some(task) = way.agenda.pop() else { break self.firing(way) };
            if self.is_too_large(&task) {
                break self.never();
            }
            match task {
                Task::Sync(part) => self.part(&mut way, part),
                Task::Either([only]) => way.agenda.push(Task::Sync(only)),
                Task::Either(sides) => break self.either(way, sides),
                Task::Arc(arc) => decisions.extend(self.arc(&mut way, arc)),
                Task::Guard(guard) => decisions.push(self.guard(&mut way, guard)),
                Task::Post(post) => way.note(Action::Post(post, way.scope())),
                Task::Open(order) => way.groups.push(Group::new(order)),
                Task::Close => way.close_group(),
                Task::Return(slots) => self.leave(&mut way, &slots),
            }
        };
        Lowered {
            pre: decisions.into_iter().rfold(last.pre, |rest, first| first.and(rest)),
            ..last
        }
    }

    fn is_too_large(&mut self, task: &Task<'_>) -> bool {
        self.parts += usize::from(matches!(task, Task::Sync(_) | Task::Arc(_) | Task::Guard(_)));
        if self.parts > limits::SYNC_PARTS {
            let limit = grouped(limits::SYNC_PARTS);
            let message =
                format!("this `sync` expands past the limit of {limit} calls, arcs and guards");
            let help =
                "each `|` repeats all that follows it, so put alternatives last, or use fewer";
            self.checker.error(self.span, message, help);
        }
        self.parts > limits::SYNC_PARTS
    }

    fn never(&self) -> Lowered {
        let never = code::boolean(false, self.span);
        Lowered { pre: never.clone(), can_fire: never, post: Post::NOTHING }
    }

    fn part(&mut self, way: &mut Way<'a>, part: &'a ast::Sync) {
        match &part.kind {
            SyncKind::Guard(guard) => way.agenda.push(Task::Guard(guard)),
            SyncKind::Joined(Joint::Either, sides) => way.agenda.push(Task::Either(sides)),
            SyncKind::Joined(joint, parts) => {
                let order = if *joint == Joint::Together { Order::Together } else { Order::InTurn };
                way.agenda.push(Task::Close);
                way.agenda.extend(parts.iter().rev().map(Task::Sync));
                way.agenda.push(Task::Open(order));
            }
            SyncKind::Call(call) => match &call.kind {
                ast::ExprKind::Send { .. } => way.agenda.push(Task::Post(call)),
                ast::ExprKind::Member(member) if !member.arrow && !member.at_pre => {
                    self.call(way, member, call.span)
                }
                _ => {
                    let message = "expected a call of a method, or a message";
                    self.checker.error(call.span, message, "a condition stands in brackets: `[…]`");
                }
            },
        }
    }

    fn either(&mut self, way: Way<'a>, sides: &'a [ast::Sync]) -> Lowered {
        let halves = [&sides[..1], &sides[1..]];
        let spans = halves.map(|half| half[0].span.to(half[half.len() - 1].span));
        let [first, second] = halves.map(|half| {
            let mut copy = way.clone();
            copy.agenda.push(Task::Either(half));
            self.rest(copy)
        });
        self.alternative([first, second], spans)
    }

    fn guard(&mut self, way: &mut Way<'a>, guard: &ast::Expr) -> Expr {
        let condition = self.checked(way, |checker| {
            let code = checker.deciding(|checker| checker.expecting(guard, &Type::Boolean));
            Typed { code, ty: Type::Boolean }
        });
        let holds = self.filter(way, None, condition.code).at(guard.ungrouped().span);
        self.checker.decision(DecisionKind::Guard, self.checker.wording_of(guard), holds)
    }

    /// What a call with a mistake would have bound is unknown, and draws no further errors.
    fn call(&mut self, way: &mut Way<'a>, member: &Member, span: Span) {
        let arguments = self.checker.plain_arguments(member);
        let this = match &member.source {
            Some(source) => self.checked(way, |checker| checker.expression(source)),
            None => way.scope().this.unwrap_or_else(|| system(span)),
        };
        let called = self.called(way, member, this).filter(|(number, _)| {
            let parameters = &self.methods.declared[*number].parameters;
            self.checker.require_arguments(&member.name, parameters, arguments.len())
        });
        let Some((number, this)) = called else {
            return arguments.iter().for_each(|argument| self.give_up_on(way, argument));
        };
        if let Some(call) = way.calls.last() {
            self.checker.model.net.calls.insert((call.caller, number));
        }
        let is_named = matches!(this.code.kind, ExprKind::Named(_));
        let this = Typed { code: self.kept(way, this.code), ty: this.ty };
        if member.source.is_some() && !is_named {
            way.note(Action::Receiver(this.code.clone()));
        }
        let pairs = self.methods.declared[number].parameters.iter().zip(arguments);
        let slots = pairs.map(|(parameter, given)| self.argument(way, parameter, given)).collect();
        self.enter(way, number, this, slots, span);
    }

    /// A method without an object is one of `self`, or else of the system.
    fn called(&mut self, way: &Way<'a>, member: &Member, this: Typed) -> Option<(usize, Typed)> {
        let checker = &mut *self.checker;
        let name = &member.name;
        let class = match this.ty {
            Type::Class(class) => class,
            Type::Unknown => return None,
            _ => {
                let message = format!(
                    "only an object has methods, and this is {}",
                    this.ty.shown(checker.model)
                );
                let help = "call the method of one object, as in `all->any(…).name(…)`";
                checker.error(this.code.span, message, help);
                return None;
            }
        };
        let find = |class| self.methods.find(checker.model, class, &name.text);
        let mut found = find(class).map(|number| (number, this));
        if found.is_none() && member.source.is_none() {
            found = find(SYSTEM_CLASS).map(|number| (number, system(name.span)));
        }
        let Some((number, this)) = found else {
            let model = &checker.model;
            let all = checker.model.net.methods.iter();
            let known = all
                .filter(|method| model.is_kind_of(class, method.owner))
                .map(|method| &*method.name);
            let message = format!("`{}` has no method `{}`", model[class].name, name.text);
            let error = Diagnostic::error(name.span, message)
                .help(format!(
                    "declare it: `method {}(…) {{ … }}`; a condition stands in brackets",
                    spelled(&name.text)
                ))
                .suggest(&name.text, known);
            checker.report_unknown(name, error);
            return None;
        };
        let Some(start) = way.calls.iter().position(|call| call.caller == Caller::Method(number))
        else {
            return Some((number, this));
        };
        let cycle = way.calls[start..].iter().chain([&way.calls[start]]);
        let names = cycle.filter_map(|call| match call.caller {
            Caller::Method(id) => Some(format!("`{}`", checker.model.net.methods[id].name)),
            Caller::Operation(_) => None,
        });
        let message =
            format!("these methods synchronise in a cycle: {}", Vec::from_iter(names).join(" → "));
        let error = Diagnostic::error(name.span, message);
        let error = way.calls[start + 1..]
            .iter()
            .fold(error, |error, call| error.related(call.span, "by way of this call"));
        checker.report(error.help("let an operation call them one after another"));
        None
    }

    /// A method takes and tests, then comes to its guards and calls, then puts, and then has its post.
    fn enter(
        &mut self,
        way: &mut Way<'a>,
        number: usize,
        this: Typed,
        slots: Vec<Slot>,
        span: Span,
    ) {
        let Declared { written, parameters } = &self.methods.declared[number];
        self.usage.expanded.insert(number);
        self.checker.diagnostics.failures += usize::from(!written.is_whole);
        let variables = written.parameters.iter().zip(parameters).zip(&slots);
        let variables = variables.map(|((written, parameter), slot)| {
            Variable::written(&written.name, *slot, Type::of(&parameter.domain))
        });
        let scope = Scope {
            variables: variables.collect(),
            this: Some(this),
            in_post: true,
            ..Scope::default()
        };
        way.calls.push(Call { caller: Caller::Method(number), scope, span });
        let [mut needs, mut middle, mut puts, mut posts] = <[Vec<_>; 4]>::default();
        for clause in &written.clauses {
            match clause {
                MethodClause::Arcs(arcs) if arcs[0].kind == ArcKind::Put => {
                    puts.extend(arcs.iter().map(Task::Arc))
                }
                MethodClause::Arcs(arcs) => needs.extend(arcs.iter().map(Task::Arc)),
                MethodClause::Guard(guard) => middle.push(Task::Guard(guard)),
                MethodClause::Sync(sync) => middle.push(Task::Sync(sync)),
                MethodClause::Post(post) => posts.push(Task::Post(post)),
            }
        }
        let start = vec![Task::Open(Order::InTurn), Task::Open(Order::Arcs)];
        let end = vec![Task::Return(slots), Task::Close];
        way.agenda.extend(
            [start, needs, vec![Task::Close], middle, puts, posts, end].into_iter().flatten().rev(),
        );
    }

    fn leave(&mut self, way: &mut Way<'a>, slots: &[Slot]) {
        let Some(Call { caller: Caller::Method(number), span, .. }) = way.calls.pop() else {
            return;
        };
        let Declared { written, parameters } = &self.methods.declared[number];
        for (parameter, slot) in parameters.iter().zip(slots) {
            if let Some(at) = way.unbound.iter().position(|(open, _)| *open == *slot) {
                let (_, argument) = way.unbound.remove(at);
                let reason =
                    format!("`{}` does not give `{}` one", written.name.text, parameter.name);
                if written.is_whole {
                    self.report_unbound(way, &argument, (written.name.span, reason));
                }
            }
            let subject = format!("`{}` of `{}`", parameter.name, written.name.text);
            way.note(Action::Within(build::local(*slot, span), parameter.domain.clone(), subject));
        }
    }
}
