//! Runs an automaton on events: all its runs at once, for each value of its key.
//!
//! It is the subset construction, run on the fly, with one machine for each key (trace slicing).

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use crate::model::assertion::{Act, Automaton, Cause, Edge, EventForm, PlaceKind, Source, Verdict};
use crate::model::{Expr, ExprKind, Model, State, Value};
use crate::source::Span;
use crate::{interpret, limits};

type Key = SmallVec<[Value; 1]>;
type Letters = SmallVec<[usize; 4]>;
type Forms<'m> = FxHashMap<Source, Vec<(usize, &'m EventForm)>>;

const TOO_MANY: &str = "it has more runs under way than the limit allows";

#[derive(Clone)]
pub struct Runner<'m> {
    code: Code<'m>,
    forms: Arc<Forms<'m>>,
    /// The machine of each value that has none of its own. There is none once every value has.
    common: Option<Vec<RunState>>,
    keyed: FxHashMap<Key, Vec<RunState>>,
    /// The keyed machines, by their soonest deadlines.
    agenda: BTreeMap<u128, IndexSet<Key, FxBuildHasher>>,
    pub end: Option<End>,
}

/// Why it watches no more.
#[derive(Clone)]
pub enum End {
    /// The key is empty if it fails for every value.
    Failed {
        place: usize,
        time: u128,
        key: Vec<Value>,
    },
    /// This code of the chart has no value, or one outside its type.
    Undefined(Span),
    Blind(&'static str),
}

/// Where one run of the automaton stands.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct RunState {
    pub place: usize,
    pub variables: SmallVec<[Value; 2]>,
    pub deadlines: SmallVec<[Option<u128>; 1]>,
}

/// What all the machines share.
#[derive(Clone)]
struct Code<'m> {
    model: &'m Model,
    automaton: &'m Automaton,
    now: u128,
    is_triggered: bool,
    started_timers: usize,
    /// What its code reads. It is kept to spare an allocation for each guard.
    frame: Vec<Value>,
}

/// What an edge is taken on.
#[derive(Clone, Copy)]
struct Occasion<'a> {
    letters: &'a [usize],
    values: &'a [Value],
    state: &'a State,
    time: u128,
}

impl<'m> Runner<'m> {
    pub fn new(model: &'m Model, automaton: &'m Automaton) -> Self {
        let mut forms = Forms::default();
        for (letter, form) in automaton.forms() {
            forms.entry(form.source).or_default().push((letter, form));
        }
        let is_triggered = !automaton.has_trigger();
        let mut code =
            Code { model, automaton, now: 0, is_triggered, started_timers: 0, frame: Vec::new() };
        let blank = RunState {
            place: 0,
            variables: std::iter::repeat_n(Value::Null, automaton.variables.len()).collect(),
            deadlines: std::iter::repeat_n(None, automaton.timers).collect(),
        };
        let mut runs = Vec::new();
        let start = Occasion { letters: &[], values: &[], state: &model.initial, time: 0 };
        let end = code.follow(&blank, automaton.starts.iter(), start, &mut runs).err();
        Self {
            code,
            forms: forms.into(),
            common: Some(runs),
            keyed: FxHashMap::default(),
            agenda: BTreeMap::new(),
            end,
        }
    }

    /// Takes over from another runner of the same automaton, which may live less long.
    pub fn succeeding(self, Runner { code, common, keyed, agenda, end, .. }: Runner<'_>) -> Self {
        let Code { now, is_triggered, started_timers, .. } = code;
        let code = Code { now, is_triggered, started_timers, ..self.code };
        Self { code, common, keyed, agenda, end, ..self }
    }

    pub fn model(&self) -> &'m Model {
        self.code.model
    }

    pub fn automaton(&self) -> &'m Automaton {
        self.code.automaton
    }

    pub fn watches(&self, source: Source) -> bool {
        self.forms.contains_key(&source)
    }

    /// Whether two such events could differ to it in their values.
    pub fn reads_values_of(&self, source: Source) -> bool {
        let mut forms = self.forms.get(&source).into_iter().flatten();
        forms.any(|(letter, form)| {
            form.test.is_some() || !form.key.is_empty() || *letter >= self.code.automaton.flags
        })
    }

    pub fn started_timers(&self) -> usize {
        self.code.started_timers
    }

    pub fn runs(&self) -> impl Iterator<Item = &RunState> {
        self.common.iter().chain(self.keyed.values()).flatten()
    }

    pub fn verdict(&self) -> Verdict {
        let is_pending =
            |run: &RunState| self.code.automaton.places[run.place].kind == PlaceKind::Pending;
        match self.end {
            Some(End::Failed { .. }) => Verdict::Fails,
            None if !self.runs().any(is_pending) => Verdict::Holds,
            _ => Verdict::Unknown,
        }
    }

    pub fn is_vacuous(&self) -> bool {
        !self.code.is_triggered && self.end.is_none()
    }

    /// How long it is until a deadline.
    pub fn soonest(&self) -> Option<u128> {
        let common = self.common.as_deref().and_then(soonest);
        Some(common.into_iter().chain(self.agenda.keys().next().copied()).min()? - self.code.now)
    }

    /// It is the same for runners that will do the same.
    pub fn fingerprint(&self) -> u64 {
        let run = |run: &RunState| {
            // A runner that has ended lets its deadlines pass.
            let left = |deadline: u128| deadline.saturating_sub(self.code.now);
            let left = run.deadlines.iter().map(|deadline| deadline.map(left));
            mixed(FxBuildHasher.hash_one((run.place, &run.variables, Vec::from_iter(left))))
        };
        let machine = |runs: &Vec<RunState>| runs.iter().map(run).fold(1, u64::wrapping_add);
        let keyed = self.keyed.iter();
        let keyed = keyed.map(|(key, runs)| mixed(FxBuildHasher.hash_one((key, machine(runs)))));
        let all = keyed.fold(self.common.as_ref().map_or(0, machine), u64::wrapping_add);
        FxBuildHasher.hash_one((all, self.code.is_triggered, self.verdict()))
    }

    pub fn give_up(&mut self, why: &'static str) {
        self.end.get_or_insert(End::Blind(why));
    }

    /// Only a pattern reads the state.
    pub fn event(&mut self, source: Source, values: &[Value], state: &State) {
        if self.end.is_none() {
            self.end = self.take(source, values, state).err();
        }
    }

    pub fn wait(&mut self, ms: u128) {
        self.code.now += ms;
        if self.end.is_none() && self.code.automaton.timers > 0 {
            self.end = self.catch_up().err();
        }
    }

    fn take(&mut self, source: Source, values: &[Value], state: &State) -> Result<(), End> {
        let mut for_all = Letters::new();
        let mut for_some = SmallVec::<[(Key, Letters); 1]>::new();
        for (letter, form) in self.forms.get(&source).into_iter().flatten() {
            if let Some(test) = &form.test {
                values.clone_into(&mut self.code.frame);
                if !self.code.holds(test, state)? {
                    continue;
                }
            }
            let key = Key::from_iter(form.key.iter().map(|place| values[*place].clone()));
            match for_some.iter_mut().find(|(known, _)| *known == key) {
                Some((_, letters)) => letters.push(*letter),
                None if key.is_empty() => for_all.push(*letter),
                None => for_some.push((key, Letters::from_slice(&[*letter]))),
            }
            self.code.is_triggered |= self.code.automaton.trigger == Some(*letter);
        }
        for (key, letters) in &mut for_some {
            letters.extend_from_slice(&for_all);
            // `change` copies the common machine too, unless this event is about to alter it.
            let is_urgent = !for_all.is_empty() || self.code.automaton.key_count.is_some();
            if is_urgent && !self.keyed.contains_key(key) {
                self.put(key.clone(), self.common.clone().unwrap_or_default());
            }
        }
        let automaton = self.code.automaton;
        if !automaton.key.is_empty() && automaton.key_count == Some(self.keyed.len()) {
            self.common = None;
        }
        let occasion = Occasion { letters: &for_all, values, state, time: self.code.now };
        if !for_all.is_empty() {
            if let Some(runs) = &mut self.common {
                self.code.react(runs, occasion)?;
            }
            let others =
                self.keyed.keys().filter(|key| for_some.iter().all(|(named, _)| named != *key));
            for key in Vec::from_iter(others.cloned()) {
                self.change(key, |code, runs| code.react(runs, occasion))?;
            }
        }
        for (key, letters) in for_some {
            self.change(key, |code, runs| {
                code.react(runs, Occasion { letters: &letters, ..occasion })
            })?;
        }
        Ok(())
    }

    /// Of the machines that fail while time passes, the first to do so counts.
    fn catch_up(&mut self) -> Result<(), End> {
        let mut end = self.common.as_mut().and_then(|runs| self.code.expire(runs).err());
        let time_of = |end: &Option<End>| {
            if let Some(End::Failed { time, .. }) = end { *time } else { u128::MAX }
        };
        while let Some((deadline, keys)) = self.agenda.first_key_value()
            && *deadline < self.code.now.min(time_of(&end))
            && let Some(key) = keys.first().cloned()
        {
            let of_key = self.change(key, Code::expire).err();
            if end.is_none() || time_of(&of_key) < time_of(&end) {
                end = of_key;
            }
        }
        end.map_or(Ok(()), Err)
    }

    /// A machine that has come to be like the common one is dropped.
    fn change(
        &mut self,
        key: Key,
        work: impl FnOnce(&mut Code<'m>, &mut Vec<RunState>) -> Result<(), End>,
    ) -> Result<(), End> {
        let mut runs = self.keyed.remove(&key).or_else(|| self.common.clone()).unwrap_or_default();
        if let Some(deadline) = soonest(&runs)
            && let Some(keys) = self.agenda.get_mut(&deadline)
            && keys.swap_remove(&key)
            && keys.is_empty()
        {
            self.agenda.remove(&deadline);
        }
        work(&mut self.code, &mut runs).map_err(|end| match end {
            End::Failed { place, time, .. } => End::Failed { place, time, key: key.to_vec() },
            other => other,
        })?;
        if self.common.as_ref() != Some(&runs) {
            self.put(key, runs);
        }
        if self.keyed.len() > limits::WATCHED_KEYS { Err(End::Blind(TOO_MANY)) } else { Ok(()) }
    }

    fn put(&mut self, key: Key, runs: Vec<RunState>) {
        if let Some(deadline) = soonest(&runs) {
            self.agenda.entry(deadline).or_default().insert(key.clone());
        }
        self.keyed.insert(key, runs);
    }
}

impl Code<'_> {
    fn react(&mut self, runs: &mut Vec<RunState>, occasion: Occasion<'_>) -> Result<(), End> {
        let automaton = self.automaton;
        let mut moved = Vec::new();
        let is_on = |edge: &&Edge| matches!(edge.cause, Cause::Letter(letter) if occasion.letters.contains(&letter));
        let mut kept = 0;
        for index in 0..runs.len() {
            let edges = automaton.places[runs[index].place].edges.iter().filter(is_on);
            if !self.follow(&runs[index], edges, occasion, &mut moved)? {
                runs.swap(kept, index);
                kept += 1;
            }
        }
        runs.truncate(kept);
        join(runs, moved)
    }

    fn expire(&mut self, runs: &mut Vec<RunState>) -> Result<(), End> {
        let automaton = self.automaton;
        let state = &self.model.initial;
        let mut last = None;
        let mut at_one_instant = 0;
        for _ in 0..limits::TIMERS_IN_ELAPSE {
            let Some(time) = soonest(runs).filter(|time| *time < self.now) else { return Ok(()) };
            at_one_instant = if last.replace(time) == Some(time) { at_one_instant + 1 } else { 0 };
            if at_one_instant > limits::ROUNDS {
                break;
            }
            let mut moved = Vec::new();
            let occasion = Occasion { letters: &[], values: &[], state, time };
            for mut run in
                Vec::from_iter(runs.extract_if(.., |run| run.deadlines.contains(&Some(time))))
            {
                let timer = run.deadlines.iter().position(|due| *due == Some(time)).unwrap_or(0);
                run.deadlines[timer] = None;
                let edges = automaton.places[run.place].edges.iter();
                let edges = edges.filter(|edge| edge.cause == Cause::Timer(timer));
                if !self.follow(&run, edges, occasion, &mut moved)? {
                    moved.push(run);
                }
            }
            join(runs, moved)?;
        }
        Err(End::Blind("its timers fire more often in one wait than the limit allows"))
    }

    /// Takes the enabled edges of the first rank that has any, and says whether there was one.
    /// A run that comes to a final place is dropped.
    fn follow<'e>(
        &mut self,
        run: &RunState,
        edges: impl Iterator<Item = &'e Edge>,
        occasion: Occasion<'_>,
        moved: &mut Vec<RunState>,
    ) -> Result<bool, End> {
        let (mut rank, mut is_framed) = (None, false);
        for edge in edges {
            if rank.is_some_and(|rank| rank != edge.rank) {
                break;
            }
            if let Some(guard) = &edge.guard {
                if !std::mem::replace(&mut is_framed, true) {
                    self.frame(run, occasion);
                }
                if !self.holds(guard, occasion.state)? {
                    continue;
                }
            }
            is_framed &= edge.acts.is_empty();
            let mut next = RunState { place: edge.target, ..run.clone() };
            let place = &self.automaton.places[edge.target];
            edge.acts.iter().try_for_each(|act| self.act(act, &mut next, occasion))?;
            rank = Some(edge.rank);
            self.is_triggered |= place.is_triggered;
            match place.kind {
                PlaceKind::Error => {
                    let time = occasion.time;
                    return Err(End::Failed { place: edge.target, time, key: Vec::new() });
                }
                PlaceKind::Final => {}
                PlaceKind::Plain | PlaceKind::Pending => moved.push(next),
            }
        }
        Ok(rank.is_some())
    }

    fn act(&mut self, act: &Act, run: &mut RunState, occasion: Occasion<'_>) -> Result<(), End> {
        match act {
            Act::Stop(timer) => run.deadlines[*timer] = None,
            Act::Start(timer, delay) => {
                self.started_timers += 1;
                self.frame(run, occasion);
                run.deadlines[*timer] = match self.value(delay, occasion.state)? {
                    Value::Null => None,
                    Value::Integer(ms) if ms >= 0.into() => {
                        Some(occasion.time + u128::from(u64::try_from(ms).unwrap_or(u64::MAX)))
                    }
                    _ => return Err(End::Undefined(delay.span)),
                };
            }
            Act::Set(all) => {
                self.frame(run, occasion);
                for (variable, value) in all {
                    run.variables[*variable] = self.value(value, occasion.state)?;
                }
            }
        }
        Ok(())
    }

    fn frame(&mut self, run: &RunState, occasion: Occasion<'_>) {
        let flags = (0..self.automaton.flags)
            .map(|letter| Value::Boolean(occasion.letters.contains(&letter)));
        self.frame.clear();
        self.frame.extend_from_slice(&run.variables);
        self.frame.extend(flags);
        self.frame.extend_from_slice(occasion.values);
    }

    fn value(&mut self, code: &Expr, state: &State) -> Result<Value, End> {
        let value = match &code.kind {
            ExprKind::Constant(value) => Some(value.clone()),
            _ => interpret::evaluate_on(self.model, state, code, &mut self.frame).ok(),
        };
        value.filter(|value| !value.is_invalid()).ok_or(End::Undefined(code.span))
    }

    fn holds(&mut self, code: &Expr, state: &State) -> Result<bool, End> {
        match self.value(code, state)? {
            Value::Boolean(holds) => Ok(holds),
            _ => Err(End::Undefined(code.span)),
        }
    }
}

fn join(runs: &mut Vec<RunState>, moved: Vec<RunState>) -> Result<(), End> {
    if moved.len() > 8 {
        let all = IndexSet::<_, FxBuildHasher>::from_iter(runs.drain(..).chain(moved));
        runs.extend(all);
    } else {
        for run in moved {
            if !runs.contains(&run) {
                runs.push(run);
            }
        }
    }
    if runs.len() > limits::WATCHED_RUNS { Err(End::Blind(TOO_MANY)) } else { Ok(()) }
}

fn soonest(runs: &[RunState]) -> Option<u128> {
    runs.iter().flat_map(|run| &run.deadlines).flatten().min().copied()
}

/// Scrambles a hash. Fx hashes are nearly linear, so their plain sums would collide.
fn mixed(hash: u64) -> u64 {
    fastrand::Rng::with_seed(hash).u64(..)
}
