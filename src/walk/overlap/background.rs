//! The moves of a system that acts without a call: its internal actions, and its timers on the real clock.
//!
//! Such an action is one more thing that may take effect before a call does. What it sends waits in an *outbox* until
//! an answer brings it. Every bound on a time errs on the side of allowing more, so that no correct system fails.

use super::Millis;
use super::level::{Entry, Part};
use super::situation::{HIDDEN_HANDLE, Mover, Moves, Situation};
use crate::instants::{ClockUse, Instants};
use mbtgen_core::interpret::{Call, Faulty, Output, Response, Sent};
use mbtgen_core::model::hypothesis::Oracle as Rules;
use mbtgen_core::model::{Action, MessageId, Model, OperationId, Value};
use mbtgen_suite::compare::agree;

const COUNTLESS: &str = "an internal action has too many arguments to try them all";
const ENDLESS: &str = "there are too many instants to try them all";
const MOST_WORK_PER_MOVE: usize = 20_000_000;
/// A lenient oracle lets the system's clock be off by so much more.
const LENIENCE_MS: Millis = 1_000;

pub struct Life<'a> {
    pub rules: Rules,
    /// It has this on the real clock.
    elapse: Option<OperationId>,
    pub instants: Instants<'a>,
    pub notifications: Vec<MessageId>,
    heeds_deadlines: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Background {
    /// On the real clock: the time that the state has come to. No later move happens before it.
    pub clock: Millis,
    /// The actions with a `within` that are enabled.
    pub due: Vec<Due>,
    pub outbox: Vec<Posted>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Due {
    pub identity: Call,
    /// No call that begins after this takes effect before the action does.
    pub by: Millis,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Posted {
    /// With the numbers of its handles.
    pub message: Sent,
    pub by: Option<Millis>,
    /// A call has sent it, so it does not queue behind the others.
    is_direct: bool,
    /// It may come before the one that was sent before it.
    may_overtake: bool,
}

impl Background {
    pub const NONE: Self = Self { clock: 0, due: Vec::new(), outbox: Vec::new() };

    /// It with each deadline at 0, and the deadlines. Later ones allow all that earlier ones do.
    pub fn apart_from_deadlines(&self) -> (Self, Box<[Millis]>) {
        let mut rest = self.clone();
        let posted = rest.outbox.iter_mut().flat_map(|posted| &mut posted.by);
        let deadlines =
            rest.due.iter_mut().map(|due| &mut due.by).chain(posted).map(std::mem::take).collect();
        (rest, deadlines)
    }

    /// Whether an action had to be taken before this time, or more notifications had to come than are brought.
    fn is_overdue(&self, time: Millis, brought: usize) -> bool {
        let late = self.outbox.iter().filter(|posted| posted.by.is_some_and(|by| by < time));
        late.count() > brought || self.due.iter().any(|due| due.by < time)
    }
}

impl<'a> Life<'a> {
    pub fn new(model: &'a Model, rules: &Rules) -> Option<Self> {
        model.acts_alone(rules).then(|| Self {
            rules: rules.clone(),
            elapse: model.clock.elapse.filter(|_| rules.is_clock_real),
            instants: Instants::new(model),
            notifications: model.notifications(rules),
            heeds_deadlines: true,
        })
    }

    /// From now on it allows what a system would do on a machine that stalls.
    pub fn relent(&mut self) {
        self.rules.slack_ms += LENIENCE_MS;
        (self.rules.delivery_ms, self.heeds_deadlines) = (None, false);
    }

    pub fn notifications_in<'r>(&self, seen: &'r Response) -> Vec<&'r Sent> {
        let Response::Accepted(output) = seen else { return Vec::new() };
        output.messages.iter().filter(|sent| self.notifications.contains(&sent.message)).collect()
    }

    fn delivery(&self, sent_by: Millis) -> Option<Millis> {
        Some(sent_by + self.rules.delivery_ms? + self.rules.slack_ms)
    }
}

fn has_work_left(moves: &mut Moves) -> bool {
    moves.doubt = moves.doubt.or((moves.work > MOST_WORK_PER_MOVE).then_some(ENDLESS));
    moves.work <= MOST_WORK_PER_MOVE
}

/// The moves of a system that has a `Life`.
#[derive(Clone, Copy)]
pub struct Living<'m, 'a> {
    pub mover: &'m Mover<'a>,
    pub life: &'m Life<'a>,
    grain: Grain,
}

/// At which instants a step is tried that keeps the time, and so differs at each of them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Grain {
    /// The first, the middle and the last. They explain nearly all that a correct system does.
    Coarse,
    Fine,
}

impl<'a> Mover<'a> {
    pub fn living(&self) -> Option<Living<'_, 'a>> {
        Some(Living { mover: self, life: self.life.as_ref()?, grain: Grain::Fine })
    }
}

impl Living<'_, '_> {
    pub fn with_grain(self, grain: Grain) -> Self {
        Self { grain, ..self }
    }

    pub fn start(self, plain: &Situation) -> Situation {
        self.with_dues(plain, Background::NONE, 0, &mut Moves::default())
    }

    /// The entry takes effect by the time `until`.
    pub fn moves(self, from: &Situation, entry: &Entry, until: Millis) -> Faulty<Moves> {
        let mut moves = Moves::default();
        match entry.part {
            Part::Call => self.call(from, entry, until, &mut moves)?,
            Part::Silence => {
                let first = entry.began_ms.saturating_sub(self.life.rules.slack_ms);
                moves.targets = self.advanced(from, first, &mut moves)?;
                moves.targets.retain(|now| !now.background().is_overdue(entry.began_ms, 0));
            }
            Part::Receipt => self.receipt(from, entry.seen.as_ref(), until, &mut moves)?,
            Part::Restart => moves.targets.push(self.restarted(from, until)),
        }
        Ok(moves)
    }

    /// One internal action, by the time `until`. Those that share an argument with the call come first.
    pub fn internal_moves(self, from: &Situation, call: &Call, until: Millis) -> Faulty<Moves> {
        let mut moves = Moves::default();
        let background = from.background();
        let latest = background.due.iter().map(|due| due.by).fold(until, Millis::min);
        let mut actions = self.actions(from, &mut moves);
        actions.sort_by_key(|action| {
            let is_named = action.call.arguments.iter().any(|each| call.arguments.contains(each));
            let due = background.due.iter().find(|due| due.identity == action.identity);
            (!is_named, due.map_or(Millis::MAX, |due| due.by))
        });
        let window = [0, latest + self.life.rules.slack_ms];
        for action in &actions {
            let take = |now: &Situation, moves: &mut Moves| self.act(now, action, latest, moves);
            self.at_each_instant(from, &action.call, window, &take, &mut moves)?;
        }
        // A timer may enable an action that no argument was listed for until then.
        if let Some(wait) = self.life.elapse.and(self.life.instants.until_a_timer(from.state()))
            && !self.mover.model.live.internal.is_empty()
            && background.clock.saturating_add(wait) <= window[1]
        {
            let later = self.advanced(from, background.clock + wait, &mut moves)?;
            moves.targets.extend(later);
        }
        Ok(moves)
    }

    /// Those that may be enabled, now or once time has passed.
    pub fn actions(self, from: &Situation, moves: &mut Moves) -> Vec<Action> {
        let model = self.mover.model;
        let mut all = Vec::new();
        for internal in &model.live.internal {
            let own = internal.actions(model, from.state());
            moves.doubt = moves.doubt.or(own.is_none().then_some(COUNTLESS));
            all.extend(own.into_iter().flatten());
        }
        moves.work += all.len();
        all
    }

    /// Where the action leads if it is enabled. It is taken by the time `latest`.
    pub fn act(
        self,
        from: &Situation,
        action: &Action,
        latest: Millis,
        moves: &mut Moves,
    ) -> Faulty<Vec<Situation>> {
        if !self.mover.is_assumed(from, &action.call) {
            return Ok(Vec::new());
        }
        let mut background = from.background().clone();
        background.due.retain(|due| due.identity != action.identity);
        self.step((from, &background), (&action.call, None), latest, moves)
    }

    fn call(self, from: &Situation, entry: &Entry, until: Millis, moves: &mut Moves) -> Faulty<()> {
        let (life, began) = (self.life, entry.began_ms);
        let mut seen = entry.seen.clone();
        if let Some(Response::Accepted(output)) = &mut seen {
            output.messages.retain(|sent| !life.notifications.contains(&sent.message));
        }
        // They leave the outbox together, and so after the call if it has caused the last of them.
        let brought = match &entry.seen {
            Some(seen @ Response::Accepted(_)) => life.notifications_in(seen).len(),
            _ => usize::MAX,
        };
        let take = |now: &Situation, moves: &mut Moves| {
            let background = now.background();
            if background.is_overdue(began, brought) {
                return Ok(Vec::new());
            }
            self.step((now, background), (&entry.call, seen.as_ref()), until, moves)
        };
        let Some(numbered) = from.with_numbers(self.mover.model, &entry.call) else {
            return Ok(());
        };
        let window = [began.saturating_sub(life.rules.slack_ms), until + life.rules.slack_ms];
        self.at_each_instant(from, &numbered, window, &take, moves)?;
        let likeliest = began.midpoint(until);
        moves.targets.sort_by_key(|target| target.background().clock.abs_diff(likeliest));
        Ok(())
    }

    /// Adds what `take` gives at each instant of the window, unless an earlier target and a wait give the same.
    fn at_each_instant(
        self,
        from: &Situation,
        call: &Call,
        [first, last]: [Millis; 2],
        take: &dyn Fn(&Situation, &mut Moves) -> Faulty<Vec<Situation>>,
        moves: &mut Moves,
    ) -> Faulty<()> {
        let call = self.mover.with_some_picks(call.clone());
        let middle = first.max(from.background().clock).midpoint(last);
        let starts = self.advanced(from, first, moves)?;
        let mut todo = Vec::from_iter(starts.into_iter().map(|start| (start, Vec::new())));
        while let Some((now, known)) = todo.pop().filter(|_| has_work_left(moves)) {
            let found = take(&now, moves)?;
            moves.targets.extend(found.iter().filter(|target| !known.contains(*target)).cloned());
            let wait =
                self.life.elapse.and_then(|_| self.life.instants.until_a_turn(now.state(), &call));
            let next = wait.map(|wait| now.background().clock.saturating_add(wait));
            let Some(mut next) = next.filter(|next| *next <= last) else { continue };
            if self.grain == Grain::Coarse
                && self.life.instants.clock_use(call.operation) == ClockUse::Keeps
            {
                let stop = if next <= middle { middle } else { last };
                moves.has_skipped_instants |= next < stop;
                next = stop;
            }
            let mut known = Vec::new();
            for target in &found {
                known.extend(self.advanced(target, next, moves)?);
            }
            todo.extend(
                self.advanced(&now, next, moves)?.into_iter().map(|later| (later, known.clone())),
            );
        }
        Ok(())
    }

    /// With the real clock moved on to this time, and no internal action taken.
    pub fn advanced(
        self,
        from: &Situation,
        to: Millis,
        moves: &mut Moves,
    ) -> Faulty<Vec<Situation>> {
        let Some(operation) = self.life.elapse else { return Ok(vec![from.clone()]) };
        let (mut todo, mut arrived) = (vec![from.clone()], Vec::new());
        while let Some(now) = todo.pop().filter(|_| has_work_left(moves)) {
            let mut background = now.background().clone();
            let mut wait = to.saturating_sub(background.clock).min(self.life.rules.longest_ms);
            if wait == 0 {
                arrived.push(now);
                continue;
            }
            if wait > 1 {
                wait =
                    self.until_a_deadline_is_set(&now, moves).map_or(wait, |turn| turn.min(wait));
            }
            background.clock += wait;
            let elapse = Call { operation, sender: None, arguments: vec![Value::integer(wait)] };
            let latest = background.clock + self.life.rules.slack_ms;
            for later in self.step((&now, &background), (&elapse, None), latest, moves)? {
                if !todo.contains(&later) {
                    todo.push(later);
                }
            }
        }
        Ok(arrived)
    }

    /// Time alone may enable an action with a `within`, or fire a timer.
    fn until_a_deadline_is_set(self, now: &Situation, moves: &mut Moves) -> Option<Millis> {
        let instants = &self.life.instants;
        let actions = self
            .actions(now, moves)
            .into_iter()
            .filter(|action| self.within(&action.call).is_some());
        let turns = actions.filter_map(|action| {
            instants.until_a_turn(now.state(), &self.mover.with_some_picks(action.call))
        });
        turns.chain(instants.until_a_timer(now.state())).min()
    }

    pub fn within(self, action: &Call) -> Option<Millis> {
        self.mover.model.internal(action.operation)?.within_ms.filter(|_| self.life.heeds_deadlines)
    }

    /// Takes the step by the time `latest`, and notes what it sends and what it enables.
    fn step(
        self,
        (from, background): (&Situation, &Background),
        (call, seen): (&Call, Option<&Response>),
        latest: Millis,
        moves: &mut Moves,
    ) -> Faulty<Vec<Situation>> {
        let Self { mover, life, .. } = self;
        let plain = mover.moves(from, call, seen)?;
        (moves.doubt, moves.work) = (moves.doubt.or(plain.doubt), moves.work + plain.work);
        let is_direct = !mover.model.is_unprompted(call.operation, &life.rules);
        let by = if is_direct { seen.map(|_| latest) } else { life.delivery(latest) };
        let mut targets = Vec::new();
        for (target, response) in plain.targets.iter().zip(&plain.responses) {
            let mut background = background.clone();
            if let Response::Accepted(output) = response {
                for (place, sent) in output.messages.iter().enumerate() {
                    if life.notifications.contains(&sent.message) {
                        let message = target.message_with_handles(mover.model, sent);
                        moves.doubt = moves.doubt.or(message.is_none().then_some(HIDDEN_HANDLE));
                        let may_overtake =
                            !life.rules.keeps_order || output.order.run_of(place).start < place;
                        background.outbox.extend(message.map(|message| Posted {
                            message,
                            by,
                            is_direct,
                            may_overtake,
                        }));
                    }
                }
            }
            targets.push(self.with_dues(target, background, latest, moves));
        }
        Ok(targets)
    }

    /// An action that has just become enabled did so by the time `since`.
    fn with_dues(
        self,
        plain: &Situation,
        mut background: Background,
        since: Millis,
        moves: &mut Moves,
    ) -> Situation {
        let earlier = std::mem::take(&mut background.due);
        for Action { call, identity } in self.actions(plain, moves) {
            if let Some(within) = self.within(&call)
                && self.mover.is_assumed(plain, &call)
            {
                let known = earlier.iter().find(|due| due.identity == identity);
                let by = known.map_or(since + within + self.life.rules.slack_ms, |due| due.by);
                background.due.push(Due { identity, by });
            }
        }
        plain.with_background(background)
    }

    /// The system could do no work while it was down, so each deadline starts anew.
    fn restarted(self, from: &Situation, until: Millis) -> Situation {
        let mut background = from.background().clone();
        background.due.clear();
        background.outbox.iter_mut().for_each(|posted| posted.by = self.life.delivery(until));
        self.with_dues(from, background, until, &mut Moves::default())
    }

    /// Takes the notifications of an answer out of the outbox. An answer that is lost may have had any of them.
    fn receipt(
        self,
        from: &Situation,
        seen: Option<&Response>,
        until: Millis,
        moves: &mut Moves,
    ) -> Faulty<()> {
        let last = until + self.life.rules.slack_ms;
        let mut todo = vec![from.clone()];
        while let Some(now) = todo.pop() {
            let background = now.background();
            let with_outbox =
                |outbox| now.with_background(Background { outbox, ..background.clone() });
            match seen
                .map(|seen| self.without(&background.outbox, &self.life.notifications_in(seen)))
            {
                None => moves.targets.extend(
                    (1..=background.outbox.len())
                        .map(|count| with_outbox(background.outbox[count..].to_vec())),
                ),
                Some(Some(rest)) => moves.targets.push(with_outbox(rest)),
                // A timer may yet send what is missing.
                Some(None) => {
                    let wait = self.life.elapse.and(self.life.instants.until_a_timer(now.state()));
                    if let Some(next) = wait
                        .map(|wait| background.clock.saturating_add(wait))
                        .filter(|next| *next <= last)
                    {
                        todo.extend(self.advanced(&now, next, moves)?);
                    }
                }
            }
        }
        Ok(())
    }

    /// There is none unless each message is the next of the outbox in its turn.
    fn without(self, outbox: &[Posted], brought: &[&Sent]) -> Option<Vec<Posted>> {
        let (model, rules) = (self.mover.model, &self.life.rules);
        let operation = model.unprompted(rules).next()?;
        let alone = |sent: &Sent| {
            Response::Accepted(Output { messages: vec![sent.clone()], ..Output::default() })
        };
        let mut outbox = outbox.to_vec();
        for sent in brought {
            let direct = (0..outbox.len()).filter(|place| outbox[*place].is_direct);
            let queued = (0..outbox.len()).filter(|place| !outbox[*place].is_direct).enumerate();
            let next = queued
                .take_while(|(turn, place)| *turn == 0 || outbox[*place].may_overtake)
                .map(|(_, place)| place);
            let is_it = |place: &usize| {
                agree(model, rules, operation, &alone(&outbox[*place].message), &alone(sent))
            };
            let place = direct.chain(next).find(is_it)?;
            outbox.remove(place);
        }
        Some(outbox)
    }
}
