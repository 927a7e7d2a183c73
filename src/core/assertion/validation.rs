//! Scenarios that show what an assertion means, and one that tells two assertions apart.

use std::collections::VecDeque;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashSet;

use super::timeline::Player;
use super::{Runner, nth_value};
use crate::finite::calls_of;
use crate::model::assertion::{Act, Automaton, Moment, Source, Verdict};
use crate::model::{Domain, ExprKind, Model, OperationId, Value};

/// A search tries so many timelines.
const MOST_TRIED: usize = 200_000;
const MOST_ARGUMENTS: usize = 24;

type Timeline = Vec<Moment>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Success,
    Failure,
    Repetition,
    Multiple,
    Overlapping,
}

pub enum Search {
    Found(Timeline),
    /// With the length up to which it has tried all, and whether longer ones could do anything new.
    Missed {
        length: usize,
        is_exhausted: bool,
    },
}

impl Kind {
    pub const ALL: [Self; 5] =
        [Self::Success, Self::Failure, Self::Repetition, Self::Multiple, Self::Overlapping];

    pub fn name(self) -> &'static str {
        match self {
            Self::Success => "obvious success",
            Self::Failure => "obvious failure",
            Self::Repetition => "event repetition",
            Self::Multiple => "multiple intervals",
            Self::Overlapping => "overlapping intervals",
        }
    }
}

/// The scenarios of each kind, made of the shortest success and the shortest failure.
pub fn scenarios(model: &Model, automaton: &Automaton) -> Vec<(Kind, Timeline)> {
    let player = Player::new(model, automaton);
    let events = events(model, &[automaton]);
    let shortest = |is_it: &dyn Fn(&Runner<'_>) -> bool| {
        let waits = |players: &[Player<'_>]| Vec::from_iter(players[0].soonest().map(past));
        match search(vec![player.clone()], &events, &waits, &|all| is_it(&all[0])) {
            Search::Found(timeline) => Some(timeline),
            Search::Missed { .. } => None,
        }
    };
    let holds = |runner: &Runner<'_>| runner.verdict() == Verdict::Holds && !runner.is_vacuous();
    let is_over =
        |runner: &Runner<'_>| !runner.runs().any(|run| automaton.places[run.place].is_triggered);
    let success = shortest(&|runner| holds(runner) && is_over(runner)).or_else(|| shortest(&holds));
    let failure = shortest(&|runner| runner.verdict() == Verdict::Fails);
    let maker = Maker { model, automaton, player, delay: delays(&[automaton]).into_iter().min() };
    let [success, failure] = [success, failure].map(|found| Some(maker.paced(found?)));
    let mut all = Vec::new();
    let first_events = events.iter().take(MOST_ARGUMENTS / 4);
    let alone = first_events.map(|event| [vec![event.clone()], maker.wait(past)].concat());
    let bases = Vec::from_iter(success.iter().chain(&failure).cloned());
    let at_deadlines = bases.iter().flat_map(|base| maker.at_deadline(base));
    for timeline in bases.iter().cloned().chain(at_deadlines).chain(alone) {
        let fails = maker.verdict(&timeline) == Verdict::Fails;
        all.push((if fails { Kind::Failure } else { Kind::Success }, timeline));
    }
    for second in &bases {
        all.extend(maker.repetitions(second).into_iter().map(|each| (Kind::Repetition, each)));
        let first = success.as_ref().unwrap_or(second);
        for second in IndexSet::<_>::from_iter([second.clone(), maker.with_other_key(second)]) {
            all.push((Kind::Multiple, [first.clone(), maker.wait(third), second.clone()].concat()));
            let shift = maker.delay.map_or(0, |delay| third(delay) / 2);
            all.push((Kind::Overlapping, overlaid(first, &second, shift)));
        }
    }
    if let Some(success) = &success
        && let Some(restarted) = maker.restarted(success)
    {
        all.push((Kind::Overlapping, restarted));
    }
    all.sort_by_key(|(kind, _)| *kind);
    let mut seen = FxHashSet::default();
    let all = all.into_iter().map(|(kind, timeline)| (kind, maker.tidied(timeline)));
    all.filter(|(kind, timeline)| {
        !timeline.is_empty() && seen.insert((*kind as usize, timeline.clone()))
    })
    .collect()
}

/// A timeline on which one holds and the other fails, or else one on which only one is still open.
pub fn distinguish(model: &Model, automata: [&Automaton; 2]) -> Search {
    let events = events(model, &automata);
    let delays = delays(&automata);
    let waits = |players: &[Player<'_>]| {
        let soonest = Vec::from_iter(players.iter().filter_map(Player::soonest));
        if soonest.is_empty() {
            return Vec::new();
        }
        let mut all = IndexSet::<_>::from_iter(delays.iter().map(|delay| 2 * third(*delay)));
        all.extend(soonest.iter().map(|left| past(*left)));
        all.extend(soonest.iter().flat_map(|left| [*left, left + 1]));
        Vec::from_iter(all.into_iter().filter(|ms| *ms > 0))
    };
    let seek = |is_it: &dyn Fn([Verdict; 2]) -> bool| {
        let players = Vec::from(automata.map(|automaton| Player::new(model, automaton)));
        search(players, &events, &waits, &|all| is_it([all[0].verdict(), all[1].verdict()]))
    };
    match seek(&|[a, b]| a != b && ![a, b].contains(&Verdict::Unknown)) {
        Search::Missed { .. } => seek(&|[a, b]| a != b),
        found => found,
    }
}

/// Whether the events that a search tries are all that the automaton can tell apart.
pub fn sees_only_names(model: &Model, automaton: &Automaton) -> bool {
    let has_values = |source: Source| !source.parameters(model).is_empty();
    automaton.timers == 0
        && !automaton.follows_steps
        && automaton.forms().all(|(letter, form)| {
            form.test.is_none()
                && form.key.is_empty()
                && (letter < automaton.flags || !has_values(form.source))
        })
}

/// Breadth first.
fn search<'m>(
    start: Vec<Player<'m>>,
    events: &[Moment],
    waits: &dyn Fn(&[Player<'m>]) -> Vec<u128>,
    is_it: &dyn Fn(&[Runner<'m>]) -> bool,
) -> Search {
    let mut pending = VecDeque::from([(start, Timeline::new())]);
    let mut seen = FxHashSet::default();
    let (mut tried, mut length) = (0, 0);
    while let Some((players, timeline)) = pending.pop_front() {
        length = timeline.len();
        if tried > MOST_TRIED {
            return Search::Missed { length, is_exhausted: false };
        }
        for moment in events.iter().cloned().chain(waits(&players).into_iter().map(wait)) {
            let next = Vec::from_iter(
                players.iter().map(|player| player.after(std::slice::from_ref(&moment))),
            );
            let runners = Vec::from_iter(next.iter().map(Player::finished));
            tried += 1
                + (length + runners.iter().map(|runner| runner.runs().count()).sum::<usize>()) / 16;
            let longer = || [&timeline[..], std::slice::from_ref(&moment)].concat();
            if is_it(&runners) {
                return Search::Found(longer());
            }
            let goes_on = runners.iter().any(|runner| runner.end.is_none());
            if goes_on && seen.insert(Vec::from_iter(next.iter().map(Player::fingerprint))) {
                pending.push_back((next, longer()));
            }
        }
    }
    Search::Missed { length, is_exhausted: true }
}

/// An argument that some code may read takes the constants of that code.
fn events(model: &Model, automata: &[&Automaton]) -> Vec<Moment> {
    let mut constants = IndexSet::new();
    let mut sources = IndexMap::<Source, (bool, Vec<usize>)>::new();
    for automaton in automata {
        let tests = automaton.forms().filter_map(|(_, form)| form.test.as_ref());
        for code in tests.chain(automaton.edges().filter_map(|edge| edge.guard.as_ref())) {
            model.walk_with_defs(code, &mut |part| match &part.kind {
                ExprKind::Constant(Value::Integer(number)) => {
                    constants.extend([0, 1, -1].map(|step: i8| Value::Integer(number + step)))
                }
                ExprKind::Constant(value) if !value.is_undefined() => {
                    _ = constants.insert(value.clone())
                }
                _ => {}
            });
        }
        for (letter, form) in
            automaton.forms().filter(|(_, form)| !matches!(form.source, Source::End(_)))
        {
            let (is_read, key) = sources.entry(form.source).or_default();
            *is_read |= form.test.is_some() || letter >= automaton.flags;
            key.extend(&form.key);
        }
    }
    let mut all = Vec::new();
    for (source, (is_read, key)) in sources {
        let actor = match source {
            Source::Operation(id) | Source::Refusal(id) => model[id].actor.map(Domain::Class),
            _ => automata
                .iter()
                .flat_map(|automaton| &automaton.key)
                .map(|part| part.domain.clone())
                .find(|domain| matches!(domain, Domain::Class(_))),
        };
        let domains =
            source.parameters(model).iter().map(|each| Some(each.domain.clone())).chain([actor]);
        let choices = domains.enumerate().map(|(place, domain)| {
            let suits = |value: &&Value| match (domain.as_ref().map(Domain::bare), value) {
                (Some(Domain::Range(low, high)), Value::Integer(number)) => {
                    low <= number && number <= high
                }
                (Some(Domain::Class(_)), Value::Object(_)) => true,
                (None, Value::Object(_)) => matches!(source, Source::Message(_)),
                (domain, _) => domain.is_some_and(|domain| domain.suits(value, model)),
            };
            let takes_constants = is_read && !key.contains(&place);
            let named = constants.iter().filter(|value| takes_constants && suits(value)).cloned();
            let plain = (0..1 + usize::from(is_read || key.contains(&place))).map(|count| {
                domain.as_ref().map_or(Value::Null, |domain| nth_value(model, domain, count))
            });
            Vec::from_iter(IndexSet::<_>::from_iter(named.chain(plain)))
        });
        let calls =
            calls_of(OperationId(0), &[Value::Null], &Vec::from_iter(choices), MOST_ARGUMENTS);
        all.extend(calls.into_iter().filter_map(|call| match source {
            Source::Operation(id) if model.is_elapse(id) => {
                let ms = u64::try_from(call.arguments[0].as_integer()?).ok()?;
                (ms > 0).then_some(Moment::Wait(ms))
            }
            _ => Some(Moment::Event(source, call.arguments, None)),
        }));
    }
    if !automata.iter().any(|automaton| automaton.follows_steps) {
        return all;
    }
    for moment in all.clone() {
        if let Moment::Event(source @ Source::Operation(id), values, _) = moment
            && let Some(domain) = &model[id].result
        {
            let results = constants.iter().filter(|value| domain.suits(value, model));
            for result in results.take(MOST_ARGUMENTS) {
                all.push(Moment::Event(source, values.clone(), Some(result.clone())));
            }
        }
    }
    all
}

fn delays(automata: &[&Automaton]) -> IndexSet<u128> {
    let acts = automata.iter().flat_map(|automaton| automaton.edges()).flat_map(|edge| &edge.acts);
    let delay = |act: &Act| match act {
        Act::Start(_, delay) if let ExprKind::Constant(Value::Integer(ms)) = &delay.kind => {
            u128::try_from(ms).ok()
        }
        _ => None,
    };
    acts.filter_map(delay).collect()
}

/// A round time, just longer than this.
fn past(ms: u128) -> u128 {
    ms + if ms >= 1_000 && ms.is_multiple_of(1_000) { 1_000 } else { 1 }
}

fn third(ms: u128) -> u128 {
    let unit =
        [3_600_000, 60_000, 1_000, 100, 10].into_iter().find(|unit| ms >= 3 * unit).unwrap_or(1);
    ms / 3 / unit * unit
}

fn wait(ms: u128) -> Moment {
    Moment::Wait(ms.min(i64::MAX as u128) as u64)
}

fn is_event(moment: &Moment) -> bool {
    matches!(moment, Moment::Event(..))
}

/// Merges two timelines, of which the second starts `shift` later. Events of one instant take turns.
fn overlaid(first: &Timeline, second: &Timeline, shift: u128) -> Timeline {
    let mut all = Vec::new();
    for (timeline, mut time) in [(first, 0), (second, shift)] {
        for (place, moment) in timeline.iter().enumerate() {
            time += if let Moment::Wait(ms) = moment { u128::from(*ms) } else { 0 };
            if is_event(moment) || place + 1 == timeline.len() {
                all.push((time, place, moment));
            }
        }
    }
    all.sort_by_key(|(time, place, _)| (*time, *place));
    let mut merged = Timeline::new();
    let mut now = 0;
    for (time, _, moment) in all {
        merged.push(wait(time - now));
        now = time;
        if is_event(moment) {
            merged.push(moment.clone());
        }
    }
    merged
}

struct Maker<'m> {
    model: &'m Model,
    automaton: &'m Automaton,
    player: Player<'m>,
    /// The shortest that is constant.
    delay: Option<u128>,
}

impl Maker<'_> {
    fn verdict(&self, timeline: &[Moment]) -> Verdict {
        self.player.after(timeline).finished().verdict()
    }

    fn wait(&self, length: impl Fn(u128) -> u128) -> Timeline {
        Vec::from_iter(self.delay.map(length).map(wait))
    }

    /// Lets some time pass between the first events, where that keeps the verdict.
    fn paced(&self, timeline: Timeline) -> Timeline {
        let verdict = self.verdict(&timeline);
        (1..timeline.len().min(4)).rev().fold(timeline, |timeline, place| {
            let paced = [&timeline[..place], &self.wait(third), &timeline[place..]].concat();
            let is_between_events = timeline[place - 1..=place].iter().all(is_event);
            if is_between_events && self.verdict(&paced) == verdict { paced } else { timeline }
        })
    }

    /// With its last event, or its end, on the deadline and a millisecond after it.
    fn at_deadline(&self, timeline: &Timeline) -> Vec<Timeline> {
        let (start, last) =
            timeline.split_at(timeline.len() - usize::from(timeline.last().is_some_and(is_event)));
        let start = &start[..start.iter().rposition(is_event).map_or(0, |place| place + 1)];
        let Some(left) = self.player.after(start).soonest() else { return Vec::new() };
        [left, left + 1].map(|ms| [start, &[wait(ms)], last].concat()).into()
    }

    fn repetitions(&self, timeline: &Timeline) -> Vec<Timeline> {
        let places =
            Vec::from_iter((0..timeline.len()).filter(|place| is_event(&timeline[*place])));
        let twice = |place: &usize| {
            [&timeline[..=*place], &self.wait(|ms| third(ms) / 2), &timeline[*place..]].concat()
        };
        places.first().into_iter().chain(places.last()).map(twice).collect()
    }

    /// Its first event comes again, and the rest only after the first deadline.
    fn restarted(&self, timeline: &Timeline) -> Option<Timeline> {
        let first = timeline.first().filter(|moment| is_event(moment))?;
        let gap = wait(2 * third(self.delay?));
        let rest = timeline[1..].iter().filter(|moment| is_event(moment));
        Some([first, &gap, first, &gap].into_iter().chain(rest).cloned().collect())
    }

    fn with_other_key(&self, timeline: &Timeline) -> Timeline {
        let mut timeline = timeline.clone();
        for moment in &mut timeline {
            let Moment::Event(source, values, _) = moment else { continue };
            let mut forms = self.automaton.forms();
            let Some((_, form)) = forms.find(|(_, form)| form.source == *source) else { continue };
            for (place, part) in form.key.iter().zip(&self.automaton.key) {
                values[*place] = nth_value(self.model, &part.domain, 1);
            }
        }
        timeline
    }

    /// Joins its waits, and ends it where it has failed.
    fn tidied(&self, timeline: Timeline) -> Timeline {
        let mut tidy = Timeline::new();
        let mut player = self.player.clone();
        for moment in timeline.into_iter().filter(|moment| *moment != Moment::Wait(0)) {
            player = player.after(std::slice::from_ref(&moment));
            match (tidy.last_mut(), moment) {
                (Some(Moment::Wait(first)), Moment::Wait(second)) => {
                    *first = first.saturating_add(second).min(i64::MAX as u64)
                }
                (_, moment) => tidy.push(moment),
            }
            if player.finished().verdict() == Verdict::Fails {
                break;
            }
        }
        tidy
    }
}
