//! Seeks an order for the calls of a history, with memoised states as Wing, Gong and Lowe do.
//!
//! Each return is a *level*. A *configuration* at a level is a state, and which of the calls under way have taken
//! effect. It passes the level once the returning call is among those. So a call takes effect only when some return
//! forces it to, which is Lowe's just-in-time linearization.
//!
//! The search goes on from the deepest level that has something left to try, so one good order is found without the
//! others. A level that has become old is searched to its end and dropped, which keeps the memory bounded.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use indexmap::IndexSet;

use super::background::Grain;
use super::level::{
    Beginning, Configuration, Counts, Entry, Leeway, Level, Move, Part, Slots, count_of,
    with_one_more,
};
use super::sightings::Unseen;
use super::situation::{Mover, Moves, Situation};
use super::witness::{self, Witness};
use super::{Millis, Moment};
use mbtgen_core::interpret::Faulty;

/// With more levels than these, the older half is dropped.
const WINDOW: usize = 1_000;
/// What the levels may hold in all, and what one may that is about to be dropped. A configuration counts as one.
pub const MOST_HELD: usize = 2_000_000;
const MOST_HELD_BY_AN_OLD_LEVEL: usize = 20_000;
/// A state that took so many evaluations to make counts as one more.
const WORK_PER_HELD: usize = 16;
/// A search is strained past this fraction of what it may hold.
const STRAINED_FROM: usize = 16;
const MOST_SITUATIONS: usize = 256;
/// Once so many calls that write their arguments overlap, the search stays some returns behind, to see the answers ahead.
const MANY_WRITERS: usize = 3;
const LOOKAHEAD: usize = 64;

const SPENT: &str = "there are more orders and instants to try than the limit allows";
const CROWDED: &str = "more than 128 calls that can affect each other are under way at once";
const FORGOTTEN: &str =
    "no order explains it among those that were kept, and there were too many to keep all";

#[derive(Default)]
pub struct Search {
    pub levels: VecDeque<Level>,
    /// The returns that it has not come to, each with what its level will have.
    coming: VecDeque<(Vec<Rc<Entry>>, Counts, Millis)>,
    lookahead: usize,
    unseen: Unseen,
    /// Those that have passed every level.
    ahead: Vec<Configuration>,
    /// No deeper level has anything left to try.
    cursor: usize,
    pending: Vec<Rc<Entry>>,
    /// Equal calls can stand for each other, so they take effect in their order.
    pub lost: Vec<Vec<Rc<Entry>>>,
    lost_counts: Counts,
    held: usize,
    most_held: usize,
    /// Why finding no order would prove nothing.
    reservation: Option<&'static str>,
    given_up: Option<&'static str>,
}

impl Search {
    pub fn new(starts: &[Situation], most_held: usize) -> Self {
        let start = |situation: &Situation| Configuration {
            situation: situation.clone(),
            done: 0,
            used: Counts::default(),
        };
        Self { ahead: starts.iter().map(start).collect(), most_held, ..Self::default() }
    }

    /// Whether no order leads from the start through these levels.
    pub fn fails_anew(
        &self,
        mover: &Mover<'_>,
        start: Configuration,
        levels: VecDeque<Level>,
        tries: usize,
    ) -> bool {
        let mut search = Self {
            levels,
            lost: self.lost.clone(),
            ahead: vec![start],
            most_held: self.most_held,
            ..Self::default()
        };
        search.let_in(mover, 0).is_ok()
            && search.try_moves(mover, tries).is_ok()
            && search.is_exhausted()
    }

    pub fn begin(
        &mut self,
        mover: &Mover<'_>,
        Beginning { call, seen, at: began, follows, .. }: Beginning,
        part: Part,
        began_ms: Millis,
    ) {
        let is_idle = part == Part::Call && mover.is_idle(&call, seen.as_ref());
        let is_lost = seen.is_none();
        if self.given_up.is_some() || is_lost && is_idle {
            return;
        }
        let taken = self.pending.iter().fold(0, |taken: Slots, entry| taken | entry.slot);
        let Some(slot) = Slots::checked_shl(1, taken.trailing_ones()) else {
            return self.give_up(CROWDED);
        };
        let entry = Rc::new(Entry {
            call,
            seen,
            began,
            ended: Cell::new(None),
            follows,
            slot,
            part,
            began_ms,
            // An answer may show that time has passed.
            is_idle: is_idle && mover.life.is_none(),
            sighting: Cell::new(None),
            targets: RefCell::default(),
        });
        if !is_lost {
            self.unseen.watch(&entry);
            return self.pending.push(entry);
        }
        let kind = self
            .lost
            .iter()
            .position(|equal| {
                equal[0].part == part && (part != Part::Call || equal[0].call == entry.call)
            })
            .unwrap_or(self.lost.len());
        self.lost.resize_with(self.lost.len().max(kind + 1), Vec::new);
        self.lost[kind].push(entry);
        self.lost_counts = with_one_more(&self.lost_counts, kind);
    }

    pub fn end(&mut self, began: Moment, at: Moment, until: Millis) {
        while let Some(place) = self.pending.iter().position(|entry| entry.began == began) {
            self.end_part(place, at, until);
        }
    }

    fn end_part(&mut self, place: usize, at: Moment, until: Millis) {
        if self.pending.iter().filter(|entry| entry.may_be_shown()).count() >= MANY_WRITERS {
            self.lookahead = LOOKAHEAD;
        }
        let entry = self.pending.remove(place);
        entry.ended.set(Some(at));
        if self.lookahead > 0 {
            self.unseen.look_at(&entry, at);
        }
        let pending = [entry].into_iter().chain(self.pending.iter().cloned()).collect();
        self.coming.push_back((pending, self.lost_counts.clone(), until));
    }

    /// Whether it has neither an order nor a verdict.
    pub fn is_busy(&self) -> bool {
        self.given_up.is_none() && (self.ahead.is_empty() || !self.coming.is_empty())
    }

    /// Whether it holds so much that the next hard step might be too much.
    pub fn is_strained(&self) -> bool {
        self.held > self.most_held / STRAINED_FROM
    }

    pub fn doubt(&self) -> Option<&'static str> {
        self.given_up
    }

    pub fn situation(&self) -> Option<&Situation> {
        self.ahead.first().map(|found| &found.situation)
    }

    /// It is called after each `end`. It gives a witness if there is no order. With `is_last`, it waits for no more answers.
    pub fn work(
        &mut self,
        mover: &Mover<'_>,
        tries: usize,
        is_last: bool,
    ) -> Faulty<Option<Box<Witness>>> {
        if self.given_up.is_some() {
            return Ok(None);
        }
        let due = self.coming.len().saturating_sub(if is_last { 0 } else { self.lookahead });
        if due > 0 {
            let first = self.levels.len();
            self.levels.extend(
                self.coming
                    .drain(..due)
                    .map(|(pending, lost, until)| Level { until, ..Level::new(pending, lost) }),
            );
            self.let_in(mover, first)?;
        }

        let is_long = self.levels.len() > WINDOW;
        self.try_moves(mover, if is_long { usize::MAX } else { tries })?;
        if self.is_exhausted() {
            let witness = witness::of(self, mover);
            self.give_up(SPENT);
            return Ok(Some(witness.into()));
        }
        if self.held > self.most_held {
            self.give_up(SPENT);
        } else if self.ahead.is_empty() && self.has_nothing_to_try() {
            self.give_up(self.reservation.unwrap_or(SPENT));
        } else if is_long {
            self.drop_old_levels(mover)?;
        }
        Ok(None)
    }

    fn give_up(&mut self, why: &'static str) {
        *self = Self { given_up: Some(why), ..Self::default() };
    }

    fn has_nothing_to_try(&self) -> bool {
        self.cursor == 0
            && self.levels.front().is_none_or(|level| level.todo.is_empty())
            && self.deepest_waiting().is_none()
    }

    /// The level whose move comes next, once no level has any other.
    fn deepest_waiting(&self) -> Option<usize> {
        let postponed = self.levels.iter().rposition(|level| !level.postponed.is_empty());
        postponed.or_else(|| self.levels.iter().rposition(|level| !level.unrefined.is_empty()))
    }

    fn is_exhausted(&self) -> bool {
        self.ahead.is_empty() && self.has_nothing_to_try() && self.reservation.is_none()
    }

    fn let_in(&mut self, mover: &Mover<'_>, level: usize) -> Faulty<()> {
        for configuration in std::mem::take(&mut self.ahead).into_iter().rev() {
            self.levels
                .get_mut(level)
                .into_iter()
                .for_each(|level| level.arrivals.note(&configuration));
            self.add(mover, level, configuration)?;
        }
        Ok(())
    }

    fn try_moves(&mut self, mover: &Mover<'_>, mut tries: usize) -> Faulty<()> {
        while self.ahead.is_empty()
            && !self.has_nothing_to_try()
            && tries > 0
            && self.held <= self.most_held
        {
            if !self.levels[self.cursor].todo.is_empty() {
                tries -= 1;
                self.try_next_move(mover, self.cursor)?;
            } else if self.cursor > 0 {
                self.cursor -= 1;
            } else if let Some(place) = self.deepest_waiting() {
                tries -= 1;
                self.try_next_move(mover, place)?;
            }
        }
        Ok(())
    }

    fn try_next_move(&mut self, mover: &Mover<'_>, place: usize) -> Faulty<()> {
        let level = &mut self.levels[place];
        let Some((from, next)) = level.todo.pop() else {
            let postponed = level.postponed.pop().map(|waiting| (waiting, Grain::Coarse));
            let waiting =
                postponed.or_else(|| level.unrefined.pop().map(|waiting| (waiting, Grain::Fine)));
            return waiting
                .map_or(Ok(()), |(waiting, grain)| self.try_move(mover, place, waiting, grain));
        };
        // An idle call has been taken already, if it can be.
        let is_open = |at: usize| match level.pending.get(at) {
            Some(entry) => !entry.is_idle && level.may_take(entry, from.done),
            None => {
                count_of(&from.used, at - level.pending.len())
                    < level.lost[at - level.pending.len()]
            }
        };
        let in_turn = |turn: usize| level.turns.get(turn).copied().unwrap_or(turn);
        let turns = next..level.pending.len() + level.lost.len();
        let Some((turn, at)) = turns.map(|turn| (turn, in_turn(turn))).find(|(_, at)| is_open(*at))
        else {
            return self.try_move(mover, place, (from, Move::Internal), Grain::Coarse);
        };
        level.todo.push((from.clone(), turn + 1));
        if mover.life.is_some() && at >= level.pending.len() {
            level.postponed.push((from, Move::Call(at)));
            return Ok(());
        }
        self.try_move(mover, place, (from, Move::Call(at)), Grain::Coarse)
    }

    fn try_move(
        &mut self,
        mover: &Mover<'_>,
        place: usize,
        (from, step): (Configuration, Move),
        grain: Grain,
    ) -> Faulty<()> {
        let level = &self.levels[place];
        let (mut done, mut used) = (from.done, from.used.clone());
        let entry = match step {
            Move::Internal => None,
            Move::Call(at) if at < level.pending.len() => {
                done |= level.pending[at].slot;
                Some(level.pending[at].clone())
            }
            Move::Call(at) => {
                let kind = at - level.pending.len();
                used = with_one_more(&used, kind);
                Some(self.lost[kind][0].clone())
            }
        };
        let targets = match (mover.living(), entry) {
            (None, None) => return Ok(()),
            (None, Some(entry)) => self.targets(mover, place, &entry, &from.situation)?,
            (Some(living), entry) => {
                let living = living.with_grain(grain);
                let moves = match entry {
                    Some(entry) => living.moves(&from.situation, &entry, level.until)?,
                    None => living.internal_moves(
                        &from.situation,
                        &level.pending[0].call,
                        level.until,
                    )?,
                };
                self.charge(mover, place, &moves);
                if moves.has_skipped_instants {
                    self.levels[place].unrefined.push((from, step));
                }
                moves.targets.into()
            }
        };
        for situation in targets.iter().rev().cloned() {
            self.add(mover, place, Configuration { situation, done, used: used.clone() })?;
        }
        Ok(())
    }

    fn charge(&mut self, mover: &Mover<'_>, place: usize, moves: &Moves) {
        // Trying many instants takes long, even where it gives no state to hold.
        let counts = !moves.targets.is_empty() || mover.life.is_some();
        let weight = usize::from(counts) * moves.work / WORK_PER_HELD;
        self.levels[place].held += weight;
        self.held += weight;
        self.reservation = self.reservation.or(moves.doubt);
    }

    fn add(&mut self, mover: &Mover<'_>, mut place: usize, mut new: Configuration) -> Faulty<()> {
        while place < self.levels.len() {
            // A call that changes nothing loses nothing by taking effect as early as it can.
            for at in 0..self.levels[place].pending.len() {
                let entry = &self.levels[place].pending[at];
                if entry.is_idle && self.levels[place].may_take(entry, new.done) {
                    let entry = entry.clone();
                    if !self.targets(mover, place, &entry, &new.situation)?.is_empty() {
                        new.done |= entry.slot;
                    }
                }
            }
            let level = &mut self.levels[place];
            let (situation, deadlines) = match mover.life {
                Some(_) => {
                    let (rest, deadlines) = new.situation.background().apart_from_deadlines();
                    (new.situation.with_background(rest), deadlines)
                }
                None => (new.situation.clone(), Box::default()),
            };
            let leeway = Leeway { used: new.used.clone(), deadlines };
            let known = level.seen.entry((new.done, situation)).or_default();
            if known.iter().any(|other| other.covers(&leeway)) {
                return Ok(());
            }
            known.retain(|other| !leeway.covers(other));
            known.push(leeway);
            (level.held, self.held) = (level.held + 1, self.held + 1);
            let returning = level.pending[0].slot;
            if new.done & returning == 0 {
                level.todo.push((new, 0));
                self.cursor = self.cursor.max(place);
                return Ok(());
            }
            (new.done, place) = (new.done & !returning, place + 1);
            self.levels.get_mut(place).into_iter().for_each(|level| level.arrivals.note(&new));
        }
        self.ahead.push(new);
        Ok(())
    }

    fn targets(
        &mut self,
        mover: &Mover<'_>,
        place: usize,
        entry: &Entry,
        from: &Situation,
    ) -> Faulty<Rc<[Situation]>> {
        if let Some(known) = entry.targets.borrow().get(from) {
            return Ok(known.clone());
        }
        let moves = mover.moves(from, &entry.call, entry.seen.as_ref())?;
        self.charge(mover, place, &moves);
        let targets = Rc::<[_]>::from(moves.targets);
        entry.targets.borrow_mut().insert(from.clone(), targets.clone());
        Ok(targets)
    }

    /// Says whether nothing is left to try there.
    fn exhaust(&mut self, mover: &Mover<'_>, place: usize) -> Faulty<bool> {
        while !self.levels[place].is_done()
            && self.levels[place].held < MOST_HELD_BY_AN_OLD_LEVEL
            && self.held < self.most_held / 2
        {
            self.try_next_move(mover, place)?;
        }
        Ok(self.levels[place].is_done())
    }

    fn drop_old_levels(&mut self, mover: &Mover<'_>) -> Faulty<()> {
        while self.levels.len() > WINDOW / 2 {
            // Once one order has been dropped, keeping the others proves nothing either.
            if self.reservation.is_none() && !self.exhaust(mover, 0)? {
                self.reservation = Some(FORGOTTEN);
            }
            self.held -= self.levels.pop_front().map_or(0, |level| level.held);
            self.cursor = self.cursor.saturating_sub(1);
        }
        self.lost.iter().for_each(|equal| equal[0].targets.borrow_mut().clear());
        Ok(())
    }

    /// Those that the system may be in while no call is under way, unless they are many or some may be missing.
    pub fn all_situations(&mut self, mover: &Mover<'_>) -> Option<Vec<Situation>> {
        for place in 0..self.levels.len() {
            self.exhaust(mover, place).ok().filter(|is_done| *is_done)?;
        }
        let mut all = IndexSet::<_>::from_iter(
            self.ahead.iter().map(|each| (each.situation.clone(), each.used.clone())),
        );
        let mut next = 0;
        while let Some((from, used)) = all.get_index(next).cloned() {
            for (kind, equal) in self
                .lost
                .iter()
                .enumerate()
                .filter(|(kind, _)| count_of(&used, *kind) < self.lost_counts[*kind])
            {
                let moves = mover
                    .moves(&from, &equal[0].call, None)
                    .ok()
                    .filter(|moves| moves.doubt.is_none())?;
                all.extend(
                    moves
                        .targets
                        .into_iter()
                        .filter(|target| *target != from)
                        .map(|target| (target, with_one_more(&used, kind))),
                );
            }
            next += 1;
            if all.len() > MOST_SITUATIONS {
                return None;
            }
        }
        self.reservation
            .or(self.given_up)
            .is_none()
            .then(|| all.into_iter().map(|each| each.0).collect())
    }
}
