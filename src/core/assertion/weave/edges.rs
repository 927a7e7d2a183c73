//! What a run does at an event, and as time passes, as posts.

use super::{CHOICES, Weaver};
use crate::interpret;
use crate::model::assertion::{Act, Cause, Edge, Source};
use crate::model::{Def, DefId, Expr, ExprKind, Post, Primitive, Slot, Time, Value, build};

/// Where timers start one another, a run follows so many of them between two of the model's.
const CHAINED_TIMERS: usize = 4;

fn is(expr: &Expr, truth: bool) -> bool {
    matches!(expr.kind, ExprKind::Constant(Value::Boolean(own)) if own == truth)
}

impl Weaver<'_> {
    pub(super) fn event(&mut self, source: Source, values: &[Expr]) -> Post {
        let (automaton, mut posts) = (self.automaton, Vec::new());
        if !automaton.watches(source) {
            return Post::NOTHING;
        }
        self.step.is_watched = true;
        let values = Vec::from_iter(values.iter().map(|own| self.held(own.clone(), &mut posts)));
        let mut letters = Vec::new();
        for letter in &automaton.letters {
            let forms = letter.forms.iter().filter(|form| form.source == source).map(|form| {
                let test = form.test.as_ref().map(|test| self.condition(test, &values, &mut posts));
                let key = form
                    .key
                    .iter()
                    .zip(&self.key)
                    .map(|(place, own)| values[*place].clone().equals(self.read(*own)));
                build::all(test.into_iter().chain(key)).unwrap_or(self.truth(true))
            });
            let is_it = build::any(Vec::from_iter(forms)).unwrap_or(self.truth(false));
            letters.push(self.held(is_it, &mut posts));
        }
        let trigger =
            automaton.trigger.map(|own| letters[own].clone()).filter(|own| !is(own, false));
        posts.extend(
            trigger
                .clone()
                .map(|own| build::when(own, self.store(self.triggered, self.truth(true)))),
        );
        posts.push(self.before_event(source, &letters));
        let rest = [&letters[..automaton.flags], &values].concat();
        let is_on =
            |cause| if let Cause::Letter(own) = cause { Some(letters[own].clone()) } else { None };
        posts.push(self.reaction(&|cause| is_on(cause).filter(|own| !is(own, false)), &rest));
        posts.extend(trigger.map(|own| build::when(own, self.after_trigger())));
        Post::Sequence(posts)
    }

    /// A timer fires if more time passes than is left of it.
    pub(super) fn passing(&mut self, mut ahead: Expr) -> Post {
        let (automaton, mut posts) = (self.automaton, Vec::new());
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
            let firing = if round == rounds {
                self.store(self.lost, self.truth(true))
            } else {
                self.first_timer()
            };
            posts.push(build::when(self.number(1).at_most(ahead.clone()), firing));
        }
        Post::Sequence(posts)
    }

    fn first_timer(&mut self) -> Post {
        let (flags, truth) = (vec![self.truth(false); self.automaton.flags], self.truth(true));
        self.timers.clone().into_iter().enumerate().rfold(
            Post::NOTHING,
            |otherwise, (index, timer)| {
                let reaction = self.reaction(
                    &|cause| (cause == Cause::Timer(index)).then(|| truth.clone()),
                    &flags,
                );
                let firing =
                    Post::Sequence(vec![self.store(timer, self.constant(Value::Null)), reaction]);
                Post::If(self.read(timer).equals(self.number(0)), firing.into(), otherwise.into())
            },
        )
    }

    /// `is_on` gives the condition for a cause that may be there. `rest` is the frame after the variables.
    fn reaction(&mut self, is_on: &dyn Fn(Cause) -> Option<Expr>, rest: &[Expr]) -> Post {
        let frame = Vec::from_iter(
            self.variables.iter().map(|own| self.read(*own)).chain(rest.iter().cloned()),
        );
        let (automaton, before, mut most) = (self.automaton, self.step.choice_count, 0);
        let post =
            automaton.places.iter().enumerate().rfold(Post::NOTHING, |otherwise, (place, own)| {
                self.step.choice_count = before;
                let edges = Vec::from_iter(
                    own.edges.iter().filter_map(|edge| Some((edge, is_on(edge.cause)?))),
                );
                let ranks = edges.chunk_by(|a, b| a.0.rank == b.0.rank);
                let post = ranks
                    .rfold(Post::NOTHING, |lower, rank| self.among(place, rank, &frame, lower));
                most = most.max(self.step.choice_count);
                if post.is_nothing() {
                    otherwise
                } else {
                    Post::If(self.is_at(place), post.into(), otherwise.into())
                }
            });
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
        let chain = options.into_iter().enumerate().rfold(
            otherwise,
            |otherwise, (index, (is_enabled, post))| {
                let is_wanted = choice
                    .clone()
                    .zip(later.clone())
                    .map(|(choice, later)| choice.at_most(self.number(index)).or(later.negated()));
                later = build::any(later.take().into_iter().chain([is_enabled.clone()]));
                Post::If(
                    is_wanted.into_iter().fold(is_enabled, Expr::and),
                    post.into(),
                    otherwise.into(),
                )
            },
        );
        posts.push(chain);
        Post::Sequence(posts)
    }

    fn choice(&mut self, options: &[(Expr, Post)], posts: &mut Vec<Post>) -> Expr {
        self.step.choice_count += if self.step.loops > 0 { CHOICES } else { 1 };
        self.step.most_options = self.step.most_options.max(options.len());
        let counts = options
            .iter()
            .map(|own| build::conditional(own.0.clone(), self.number(1), self.number(0)));
        let count = counts.reduce(|a, b| a.against(Primitive::Add, b)).unwrap_or(self.number(0));
        let (all, next) = (
            build::local(Slot(self.step.choices), self.span),
            self.read(self.chosen).against(Primitive::Add, self.number(1)),
        );
        let next = self.held(next, posts);
        let is_left = next.clone().at_most(all.clone().with(Primitive::Size));
        let choice = self.held(
            build::conditional(
                is_left.clone(),
                all.against(Primitive::At, next.clone()),
                self.number(0),
            ),
            posts,
        );
        let spend = Post::If(
            is_left,
            self.store(self.chosen, next).into(),
            self.store(self.lost, self.truth(true)).into(),
        );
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
                    let is_negative = delay
                        .clone()
                        .defined()
                        .and(self.number(0).at_most(delay.clone()).negated());
                    let is_known = matches!(&delay.kind, ExprKind::Constant(Value::Integer(ms)) if *ms >= 0.into());
                    let start = self.store(self.timers[*timer], delay);
                    posts.push(if is_known {
                        start
                    } else {
                        Post::If(
                            is_negative,
                            self.store(self.lost, self.truth(true)).into(),
                            start.into(),
                        )
                    });
                }
                Act::Set(all) => {
                    let values =
                        Vec::from_iter(all.iter().map(|own| self.value(&own.1, frame, &mut posts)));
                    posts.extend(
                        all.iter()
                            .zip(values)
                            .map(|(own, value)| self.store(self.variables[own.0], value)),
                    );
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
        posts.push(build::when(holds.clone().undefined(), self.store(self.lost, self.truth(true))));
        holds.clone().defined().and(holds)
    }

    fn value(&mut self, code: &Expr, frame: &[Expr], posts: &mut Vec<Post>) -> Expr {
        let call = self.called(code, frame);
        let value = self.held(call, posts);
        if !matches!(&value.kind, ExprKind::Constant(known) if !known.is_invalid()) {
            posts.push(build::when(
                value.clone().with(Primitive::IsInvalid),
                self.store(self.lost, self.truth(true)),
            ));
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
        let known = arguments.iter().map(|own| {
            if let ExprKind::Constant(value) = &own.kind { Some(value.clone()) } else { None }
        });
        let known = known.collect::<Option<Vec<_>>>().filter(|_| !self.automaton.reads_state);
        if let Some(Ok(value)) =
            known.map(|known| interpret::evaluate(&self.model, &self.model.initial, code, &known))
        {
            return self.constant(value);
        }
        let def = Def {
            name: "assertion".into(),
            arity: frame.len(),
            body: code.clone(),
            is_recursive: false,
        };
        self.model.defs.push(def);
        Expr::new(
            code.span,
            ExprKind::Call(DefId(self.model.defs.len() - 1), arguments, Time::Implied),
        )
    }
}
