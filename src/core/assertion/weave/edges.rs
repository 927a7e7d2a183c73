//! What a run does at an event, and as time passes, as posts.

use super::{CHOICES, Weaver};
use crate::interpret;
use crate::model::assertion::{Act, Cause, Edge, Source};
use crate::model::{Def, DefId, Expr, ExprKind, Post, Primitive, Slot, Time, Value, build};

/// Where timers start one another, a run follows so many of them between two of the model's.
const CHAINED_TIMERS: usize = 4;

fn is(expr: &Expr, truth: bool) -> bool {
    matches!(expr.kind, ExprKind::Constant(Value::Boolean(holds)) if holds == truth)
}

impl Weaver<'_> {
    pub(super) fn event(&mut self, source: Source, values: &[Expr]) -> Post {
        let automaton = self.automaton;
        let mut posts = Vec::new();
        if !automaton.watches(source) {
            return Post::NOTHING;
        }
        self.step.is_watched = true;
        let values =
            Vec::from_iter(values.iter().map(|value| self.held(value.clone(), &mut posts)));
        let mut letters = Vec::new();
        for letter in &automaton.letters {
            let forms = letter.forms.iter().filter(|form| form.source == source).map(|form| {
                let test = form.test.as_ref().map(|test| self.condition(test, &values, &mut posts));
                let key = form.key.iter().zip(&self.key);
                let key = key.map(|(place, part)| values[*place].clone().equals(self.read(*part)));
                build::all(test.into_iter().chain(key)).unwrap_or(self.truth(true))
            });
            let is_it = build::any(Vec::from_iter(forms)).unwrap_or(self.truth(false));
            letters.push(self.held(is_it, &mut posts));
        }
        let may_be =
            |letter: usize| Some(letters[letter].clone()).filter(|is_it| !is(is_it, false));
        let trigger = automaton.trigger.and_then(may_be);
        if let Some(trigger) = trigger.clone() {
            posts.push(build::when(trigger, self.store(self.triggered, self.truth(true))));
        }
        posts.push(self.before_event(source, &letters));
        let rest = [&letters[..automaton.flags], &values].concat();
        let is_on = |cause| if let Cause::Letter(letter) = cause { may_be(letter) } else { None };
        posts.push(self.reaction(&is_on, &rest));
        if let Some(trigger) = trigger {
            posts.push(build::when(trigger, self.after_trigger()));
        }
        Post::Sequence(posts)
    }

    /// A timer fires if more time passes than is left of it.
    pub(super) fn passing(&mut self, mut ahead: Expr) -> Post {
        let automaton = self.automaton;
        let mut posts = Vec::new();
        if self.timers.is_empty() {
            return Post::NOTHING;
        }
        self.step.is_watched = true;
        posts.push(self.while_time_passes(&ahead));
        let on_timers = automaton.edges().filter(|edge| matches!(edge.cause, Cause::Timer(_)));
        let is_chained =
            on_timers.flat_map(|edge| &edge.acts).any(|act| matches!(act, Act::Start(..)));
        let rounds = self.timers.len() + if is_chained { CHAINED_TIMERS } else { 0 };
        for round in 0..=rounds {
            let mut step = ahead.clone();
            for timer in self.timers.clone() {
                let is_sooner =
                    self.read(timer).defined().and(self.read(timer).at_most(step.clone()));
                step = self.held(build::conditional(is_sooner, self.read(timer), step), &mut posts);
            }
            ahead = self.held(ahead.against(Primitive::Subtract, step.clone()), &mut posts);
            for timer in self.timers.clone() {
                let less = self.read(timer).against(Primitive::Subtract, step.clone());
                posts.push(build::when(self.read(timer).defined(), self.store(timer, less)));
            }
            let firing = if round == rounds { self.lose_track() } else { self.first_timer() };
            posts.push(build::when(self.number(1).at_most(ahead.clone()), firing));
        }
        Post::Sequence(posts)
    }

    fn first_timer(&mut self) -> Post {
        let flags = vec![self.truth(false); self.automaton.flags];
        let truth = self.truth(true);
        let mut post = Post::NOTHING;
        for (index, timer) in self.timers.clone().into_iter().enumerate().rev() {
            let is_on = |cause| (cause == Cause::Timer(index)).then(|| truth.clone());
            let reaction = self.reaction(&is_on, &flags);
            let firing =
                Post::Sequence(vec![self.store(timer, self.constant(Value::Null)), reaction]);
            post = Post::If(self.read(timer).equals(self.number(0)), firing.into(), post.into());
        }
        post
    }

    /// `is_on` gives the condition for a cause that may be there. `rest` is the frame after the variables.
    fn reaction(&mut self, is_on: &dyn Fn(Cause) -> Option<Expr>, rest: &[Expr]) -> Post {
        let variables = self.variables.iter().map(|id| self.read(*id));
        let frame = Vec::from_iter(variables.chain(rest.iter().cloned()));
        let before = self.step.choice_count;
        let mut most = 0;
        let mut post = Post::NOTHING;
        for (place, leaf) in self.automaton.places.iter().enumerate().rev() {
            self.step.choice_count = before;
            let edges = leaf.edges.iter().filter_map(|edge| Some((edge, is_on(edge.cause)?)));
            let edges = Vec::from_iter(edges);
            let ranks = edges.chunk_by(|(a, _), (b, _)| a.rank == b.rank);
            let here =
                ranks.rfold(Post::NOTHING, |lower, rank| self.among(place, rank, &frame, lower));
            most = most.max(self.step.choice_count);
            if !here.is_nothing() {
                post = Post::If(self.is_at(place), here.into(), post.into());
            }
        }
        self.step.choice_count = most.max(before);
        post
    }

    fn among(
        &mut self,
        place: usize,
        edges: &[(&Edge, Expr)],
        frame: &[Expr],
        otherwise: Post,
    ) -> Post {
        let (mut posts, mut options) = (Vec::new(), Vec::new());
        for (edge, is_on) in edges {
            let guard =
                edge.guard.as_ref().map(|guard| self.guard(guard, is_on, frame, &mut posts));
            if !guard.as_ref().is_some_and(|guard| is(guard, false)) {
                let is_enabled = self.held(guard.unwrap_or(is_on.clone()), &mut posts);
                options.push((is_enabled, self.taking(place, edge, frame)));
            }
        }
        posts.push(self.one_of(options, otherwise));
        Post::Sequence(posts)
    }

    /// Does one of those whose conditions hold. That takes a choice if several do.
    pub(super) fn one_of(&mut self, options: Vec<(Expr, Post)>, otherwise: Post) -> Post {
        let mut posts = Vec::new();
        let choice = (options.len() > 1).then(|| self.choice(&options, &mut posts));
        let mut later = None::<Expr>;
        let mut chain = otherwise;
        for (index, (is_enabled, post)) in options.into_iter().enumerate().rev() {
            let mut is_taken = is_enabled.clone();
            if let (Some(choice), Some(later)) = (choice.clone(), later.clone()) {
                is_taken = is_taken.and(choice.at_most(self.number(index)).or(later.negated()));
            }
            later = build::any(later.into_iter().chain([is_enabled]));
            chain = Post::If(is_taken, post.into(), chain.into());
        }
        posts.push(chain);
        Post::Sequence(posts)
    }

    fn choice(&mut self, options: &[(Expr, Post)], posts: &mut Vec<Post>) -> Expr {
        self.step.choice_count += if self.step.loops > 0 { CHOICES } else { 1 };
        self.step.most_options = self.step.most_options.max(options.len());
        let counts = options
            .iter()
            .map(|(holds, _)| build::conditional(holds.clone(), self.number(1), self.number(0)));
        let count = counts.reduce(|a, b| a.against(Primitive::Add, b)).unwrap_or(self.number(0));
        let all = build::local(Slot(self.step.choices), self.span);
        let next = self.read(self.chosen).against(Primitive::Add, self.number(1));
        let next = self.held(next, posts);
        let is_left = next.clone().at_most(all.clone().with(Primitive::Size));
        let picked = all.against(Primitive::At, next.clone());
        let choice = self.held(build::conditional(is_left.clone(), picked, self.number(0)), posts);
        let spend =
            Post::If(is_left, self.store(self.chosen, next).into(), self.lose_track().into());
        posts.push(build::when(self.number(2).at_most(count), spend));
        choice
    }

    fn taking(&mut self, place: usize, edge: &Edge, frame: &[Expr]) -> Post {
        let mut posts = Vec::new();
        for act in &edge.acts {
            match act {
                Act::Stop(timer) => {
                    posts.push(self.store(self.timers[*timer], self.constant(Value::Null)))
                }
                Act::Start(timer, delay) => {
                    let delay = self.value(delay, frame, &mut posts);
                    let is_natural = self.number(0).at_most(delay.clone());
                    let is_negative = delay.clone().defined().and(is_natural.negated());
                    let is_known = matches!(&delay.kind, ExprKind::Constant(Value::Integer(ms)) if *ms >= 0.into());
                    let start = self.store(self.timers[*timer], delay);
                    posts.push(if is_known {
                        start
                    } else {
                        Post::If(is_negative, self.lose_track().into(), start.into())
                    });
                }
                Act::Set(all) => {
                    let values = Vec::from_iter(
                        all.iter().map(|(_, code)| self.value(code, frame, &mut posts)),
                    );
                    for ((variable, _), value) in all.iter().zip(values) {
                        posts.push(self.store(self.variables[*variable], value));
                    }
                }
            }
        }
        posts.push(self.store(self.place, self.number(edge.target)));
        if self.automaton.places[edge.target].is_triggered {
            posts.push(self.store(self.triggered, self.truth(true)));
        }
        posts.push(self.along_edge(place, edge.target));
        Post::Sequence(posts)
    }

    /// A guard is asked only about an event of its own letter.
    fn guard(&mut self, guard: &Expr, is_on: &Expr, frame: &[Expr], posts: &mut Vec<Post>) -> Expr {
        match self.called(guard, frame) {
            known if is(&known, true) => is_on.clone(),
            known if is(&known, false) => known,
            call => self.defined(is_on.clone().and(call), posts),
        }
    }

    fn condition(&mut self, code: &Expr, frame: &[Expr], posts: &mut Vec<Post>) -> Expr {
        let call = self.called(code, frame);
        self.defined(call, posts)
    }

    fn defined(&mut self, condition: Expr, posts: &mut Vec<Post>) -> Expr {
        let holds = self.held(condition, posts);
        posts.push(build::when(holds.clone().undefined(), self.lose_track()));
        holds.clone().defined().and(holds)
    }

    fn value(&mut self, code: &Expr, frame: &[Expr], posts: &mut Vec<Post>) -> Expr {
        let call = self.called(code, frame);
        let value = self.held(call, posts);
        if !matches!(&value.kind, ExprKind::Constant(known) if !known.is_invalid()) {
            posts.push(build::when(value.clone().with(Primitive::IsInvalid), self.lose_track()));
        }
        value
    }

    /// The automaton's code has a frame of its own, so it becomes a def, unless its value is known here.
    fn called(&mut self, code: &Expr, frame: &[Expr]) -> Expr {
        let mut arguments = vec![self.constant(Value::Null); frame.len()];
        code.walk(&mut |part| match part.kind {
            ExprKind::Local(slot) if slot.0 < frame.len() => {
                arguments[slot.0] = frame[slot.0].clone()
            }
            _ => {}
        });
        let known = arguments.iter().map(|argument| {
            if let ExprKind::Constant(value) = &argument.kind { Some(value.clone()) } else { None }
        });
        if !self.automaton.reads_state
            && let Some(known) = known.collect::<Option<Vec<_>>>()
            && let Ok(value) = interpret::evaluate(&self.model, &self.model.initial, code, &known)
        {
            return self.constant(value);
        }
        let id = DefId(self.model.defs.len());
        let arity = frame.len();
        let body = code.clone();
        self.model.defs.push(Def { name: "assertion".into(), arity, body, is_recursive: false });
        Expr::new(code.span, ExprKind::Call(id, arguments, Time::Implied))
    }
}
