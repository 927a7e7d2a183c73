//! The goals of `cover: assertions`: the patterns of validation, as the model can show them.
//!
//! An interval lasts from the trigger until the run leaves the triggered places without failing. Where
//! the trigger is an event, that event is the whole interval.

use super::{Weaver, add_attribute};
use crate::assertion::validation::Kind;
use crate::model::assertion::{Assertion, Cause, PlaceKind, Source};
use crate::model::hypothesis::GoalKind;
use crate::model::{AttributeId, Domain, Expr, Measure, Name, Post, Role, Value, build};

/// What a run remembers of the intervals so far.
#[derive(Clone)]
pub struct Tally {
    name: Name,
    has_closed: AttributeId,
    /// The last event, counted from 1 among the automaton's forms.
    last: AttributeId,
    has_repeated: AttributeId,
    has_waited: AttributeId,
    has_overlapped: AttributeId,
}

impl Tally {
    pub(super) fn new(weaver: &mut Weaver<'_>, assertion: &Assertion) -> Self {
        let mut add = |name: &str, domain, initial| {
            add_attribute(&mut weaver.model, (name, weaver.span), domain, Role::Written, initial)
        };
        let last = add("last event", Domain::Integer, Value::integer(0));
        let [has_closed, has_repeated, has_waited, has_overlapped] =
            ["earlier interval", "repetition", "wait", "overlap"]
                .map(|name| add(name, Domain::Boolean, Value::Boolean(false)));
        let name = assertion.name.clone();
        Self { name, has_closed, last, has_repeated, has_waited, has_overlapped }
    }
}

impl Kind {
    pub fn goal(self, assertion: &str) -> String {
        let what = match self {
            Self::Success => "is triggered and met",
            Self::Failure => "fails",
            Self::Repetition => "is met though an event comes twice in a row",
            Self::Multiple => "is triggered and met once more",
            Self::Overlapping => "is triggered again while it is open, and met",
        };
        format!("{}: `{assertion}` {what}", self.name())
    }
}

impl Weaver<'_> {
    /// Each with what has to be so when an interval closes.
    fn patterns(&self, tally: &Tally) -> Vec<(Kind, Expr)> {
        if !self.automaton.has_trigger() {
            return Vec::new();
        }
        let mut all = vec![
            (Kind::Success, self.truth(true)),
            (Kind::Repetition, self.read(tally.has_repeated)),
            (Kind::Multiple, self.read(tally.has_closed)),
        ];
        if !self.timers.is_empty() && self.automaton.trigger.is_none() {
            all.push((Kind::Overlapping, self.read(tally.has_overlapped)));
        }
        all
    }

    fn measure(&self, kind: GoalKind, what: String, distance: Expr) -> Measure {
        let wanted = vec![(what, Value::integer(0))];
        Measure { kind, span: self.span, code: distance, wanted, breaks: None }
    }

    /// The assertion is the only claim of a woven model.
    fn measure_of_pattern(&self, kind: Kind, tally: &Tally, distance: Expr) -> Post {
        let measure = self.measure(GoalKind::Assertions, kind.goal(&tally.name), distance);
        Post::Measure(Measure { breaks: (kind == Kind::Failure).then_some(0), ..measure }.into())
    }

    fn is_open(&self) -> Expr {
        self.is_at_any(|place| place.is_triggered)
    }

    /// Tells the search, at the end of a step, how near it is.
    pub(super) fn distances(&self) -> Post {
        let graded = |is_near: Expr, least: usize| {
            build::conditional(is_near, self.number(least), self.number(least + 1))
        };
        // No block asks for goals of this kind, so they only lead the way.
        let places = (0..self.automaton.places.len().min(32)).map(|place| {
            let what = format!("place {place}");
            Post::Measure(
                self.measure(GoalKind::Overlaps, what, graded(self.is_at(place), 0)).into(),
            )
        });
        let mut posts = Vec::from_iter(places);
        let Some(tally) = &self.tally else { return Post::Sequence(posts) };
        for (kind, is_ready) in
            self.patterns(tally).into_iter().chain([(Kind::Failure, self.truth(true))])
        {
            let distance =
                build::conditional(is_ready, graded(self.is_open(), 1), graded(self.is_open(), 3));
            posts.push(self.measure_of_pattern(kind, tally, distance));
        }
        Post::Sequence(posts)
    }

    pub(super) fn before_event(&self, source: Source, letters: &[Expr]) -> Post {
        let Some(tally) = &self.tally else { return Post::NOTHING };
        let automaton = self.automaton;
        if automaton.follows_steps && !matches!(source, Source::Operation(_)) {
            return Post::NOTHING;
        }
        let index = automaton.forms().position(|(_, form)| form.source == source);
        let event = self.number(1 + index.unwrap_or(0));
        let has_repeated =
            self.read(tally.has_repeated).or(self.read(tally.last).equals(event.clone()));
        let noted = Post::Sequence(vec![
            self.store(tally.has_repeated, has_repeated),
            self.store(tally.last, event),
        ]);
        let closed = automaton.places.iter().filter(|place| !place.is_triggered);
        let opening = closed.flat_map(|place| &place.edges).filter_map(|edge| match edge.cause {
            _ if !automaton.places[edge.target].is_triggered => None,
            Cause::Letter(letter) => Some(letters[letter].clone()),
            Cause::Start | Cause::Timer(_) => None,
        });
        let overlaps = build::any(opening).map(|opens| opens.and(self.read(tally.has_waited)));
        let overlap = overlaps
            .map(|holds| build::when(holds, self.store(tally.has_overlapped, self.truth(true))));
        let noted = build::any(letters.iter().cloned()).map(|is_any| build::when(is_any, noted));
        Post::Sequence(noted.into_iter().chain(overlap).collect())
    }

    pub(super) fn while_time_passes(&self, passed: &Expr) -> Post {
        let Some(tally) = &self.tally else { return Post::NOTHING };
        let waits = self.is_open().and(self.number(1).at_most(passed.clone()));
        build::when(waits, self.store(tally.has_waited, self.truth(true)))
    }

    pub(super) fn along_edge(&self, from: usize, to: usize) -> Post {
        let Some(tally) = &self.tally else { return Post::NOTHING };
        let [from, to] = [from, to].map(|place| &self.automaton.places[place]);
        match to.kind {
            PlaceKind::Error => self.measure_of_pattern(Kind::Failure, tally, self.number(0)),
            _ if from.is_triggered && !to.is_triggered => {
                Post::Sequence(vec![self.closing(tally), self.store(tally.last, self.number(0))])
            }
            _ => Post::NOTHING,
        }
    }

    pub(super) fn after_trigger(&self) -> Post {
        let Some(tally) = &self.tally else { return Post::NOTHING };
        build::when(self.has_failed().negated(), self.closing(tally))
    }

    fn closing(&self, tally: &Tally) -> Post {
        let goals = self.patterns(tally).into_iter().map(|(kind, is_ready)| {
            let distance = build::conditional(is_ready, self.number(0), self.number(3));
            self.measure_of_pattern(kind, tally, distance)
        });
        let cleared = [tally.has_repeated, tally.has_waited, tally.has_overlapped]
            .map(|flag| self.store(flag, self.truth(false)));
        Post::Sequence(
            goals.chain(cleared).chain([self.store(tally.has_closed, self.truth(true))]).collect(),
        )
    }
}
