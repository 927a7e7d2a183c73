//! Judges a test or a walk from its first call that overlaps another, or that loses its answer.

use std::collections::BTreeSet;

use super::driver::{Request, Timed};
use super::test::{Expectation, Harness};
use super::trouble::{Trouble, TroubleKind};
use super::{Problem, Spec, Verdict, words};
use crate::drive::secrets::hidden_in_value;
use mbtgen_core::interpret::{Call, Fault, Response};
use mbtgen_core::model::Name;
use mbtgen_suite::format::{Answer, Json};
use mbtgen_suite::read;
use mbtgen_walk::overlap::{self, History, Moment, Witness};

pub const NO_ANSWER: &str = "no call got a known answer";

/// All the calls since the reset.
pub struct Overlap<'a> {
    spec: Spec<'a>,
    pub history: History<'a>,
    calls: Vec<Made>,
    /// For each moment, the place of its call.
    moments: Vec<usize>,
    pub accepted: BTreeSet<Name>,
}

struct Made {
    began: Moment,
    /// It has one if others called at once.
    client: Option<usize>,
    operation: Name,
    /// With its answer.
    words: String,
}

/// There is none if it was lost.
pub type Given = Option<Answer>;

/// A call of a list begins, or with `true` returns.
pub type Event = (usize, usize, bool);

/// The events of the lists in the order of their times. There are none unless each answer has its times.
pub fn events(lists: &[Vec<Timed>]) -> Option<Vec<Event>> {
    let mut next = vec![0; lists.len()];
    let times = |list: &Vec<Timed>| {
        list.iter().map(|timed| timed.times).collect::<Option<Vec<_>>>().map(|times| times.concat())
    };
    let times = lists.iter().map(times).collect::<Option<Vec<_>>>()?;
    let mut events = Vec::new();
    // At one time a beginning comes first, so that the calls count as overlapping.
    let due = |next: &[usize], client: usize| {
        Some((*times[client].get(next[client])?, next[client] % 2, client))
    };
    while let Some((.., client)) = (0..lists.len()).filter_map(|client| due(&next, client)).min() {
        events.push((client, next[client] / 2, next[client] % 2 == 1));
        next[client] += 1;
    }
    Some(events)
}

/// Without times, the calls of different lists count as overlapping.
pub fn did_overlap(lists: &[Vec<Timed>]) -> bool {
    events(lists).is_none_or(|events| events.windows(2).any(|pair| !pair[0].2 && !pair[1].2))
}

/// A lost answer is no trouble.
pub fn given(answer: Result<Answer, Trouble>) -> Result<Given, Trouble> {
    match answer {
        Err(trouble) if trouble.kind == TroubleKind::Lost => Ok(None),
        other => other.map(Some),
    }
}

pub fn spec_fault(fault: &Fault) -> Problem {
    let problem = Problem::inconclusive(format!("the spec has a fault: {}", fault.site.message));
    Problem { spec_fault: Some(fault.diagnostic()), ..problem }
}

pub fn in_words(request: &Request, answer: Option<&Answer>) -> String {
    let answer = answer
        .map_or("the answer is lost".to_owned(), |seen| words::answer(seen, &Json::to_string));
    format!("{}: {answer}", words::call(request))
}

impl<'a> Overlap<'a> {
    pub fn new<'r>(
        spec: Spec<'a>,
        earlier: impl Iterator<Item = (&'r Request, &'r Answer)>,
    ) -> Result<Self, Box<Problem>> {
        let history = History::whole((spec.model, spec.rules));
        let mut this = Self {
            spec,
            history,
            calls: Vec::new(),
            moments: Vec::new(),
            accepted: BTreeSet::new(),
        };
        for (request, answer) in earlier {
            this.note(request, Some(answer))?;
        }
        Ok(this)
    }

    pub fn call_of(&self, request: &Request) -> Result<Call, Box<Problem>> {
        let fields = serde_json::json!(request).as_object().cloned().unwrap_or_default();
        read::call(self.spec.model, &fields)
            .map_err(|why| Problem::inconclusive(format!("a call cannot be judged: {why}")).into())
    }

    pub fn is_safe(&mut self, request: &Request) -> bool {
        self.call_of(request).is_ok_and(|call| self.history.is_safe(&[call]))
    }

    /// A call that overlaps no other.
    pub fn note(&mut self, request: &Request, answer: Option<&Answer>) -> Result<(), Box<Problem>> {
        let began = self.begin((None, None), request, answer)?;
        self.end(began);
        Ok(())
    }

    fn begin(
        &mut self,
        (client, earlier): (Option<usize>, Option<Moment>),
        request: &Request,
        answer: Option<&Answer>,
    ) -> Result<Moment, Box<Problem>> {
        let (call, now) = (self.call_of(request)?, self.moments.len());
        let words = in_words(request, answer);
        // No step of the model gives an answer of another type.
        let seen =
            answer.map(|answer| read::response(self.spec.model, call.operation, answer).ok_or(()));
        let Ok(seen): Result<Option<Response>, ()> = seen.transpose() else {
            let summary = words::printable(&format!(
                "`{}` answers with a value that is missing or outside its type",
                request.op
            ));
            return Err(Problem {
                verdict: Verdict::Fail,
                timeline: vec![format!("    seen: {words}")],
                ..self.problem(summary, now)
            }
            .into());
        };
        self.accepted
            .extend(answer.filter(|answer| !answer.is_refusal()).map(|_| request.op.clone()));
        self.history.begin_after(earlier, now, call, seen);
        self.moments.push(self.calls.len());
        let words = match client {
            Some(client) => format!("client {}: {words}", client + 1),
            None => words,
        };
        self.calls.push(Made { began: now, client, operation: request.op.clone(), words });
        Ok(now)
    }

    fn end(&mut self, began: Moment) {
        self.history.end(began, self.moments.len());
        self.moments.push(self.moments[began]);
    }

    /// Calls that were made at once.
    pub fn note_together(
        &mut self,
        lists: &[Vec<Request>],
        answers: &[Vec<Given>],
        events: Option<Vec<Event>>,
    ) -> Result<(), Box<Problem>> {
        let steps = || {
            lists
                .iter()
                .enumerate()
                .flat_map(|(client, list)| (0..list.len()).map(move |place| (client, place)))
        };
        let untimed = [false, true]
            .into_iter()
            .flat_map(|returns| steps().map(move |(client, place)| (client, place, returns)));
        let mut began = vec![Vec::new(); lists.len()];
        for (client, place, returns) in events.unwrap_or_else(|| untimed.collect()) {
            if returns {
                self.end(began[client][place]);
            } else {
                let earlier = (0..place)
                    .rfind(|earlier| answers[client][*earlier].is_some())
                    .map(|earlier| began[client][earlier]);
                let now = self.begin(
                    (Some(client), earlier),
                    &lists[client][place],
                    answers[client][place].as_ref(),
                )?;
                began[client].push(now);
            }
        }
        Ok(())
    }

    pub fn judge(&mut self) -> Result<(), Box<Problem>> {
        Err(Box::new(match self.history.verdict() {
            overlap::Verdict::Linearizable => return Ok(()),
            overlap::Verdict::Unknown(why) => self
                .problem(format!("the answers cannot be judged, since {why}"), self.moments.len()),
            overlap::Verdict::SpecFault(fault) => {
                Problem { history: self.so_far(), ..spec_fault(&fault) }
            }
            overlap::Verdict::Fails(witness) => self.failure(&witness),
        }))
    }

    /// With the calls that began before this moment.
    pub fn problem(&self, summary: String, until: Moment) -> Problem {
        let history = self
            .calls
            .iter()
            .take_while(|call| call.began < until)
            .map(|call| call.words.clone())
            .collect();
        Problem { history, ..Problem::inconclusive(summary) }
    }

    pub fn so_far(&self) -> Vec<String> {
        self.calls.iter().map(|call| call.words.clone()).collect()
    }

    fn failure(&self, witness: &Witness) -> Problem {
        let model = self.spec.model;
        let name = |span: &overlap::Span| format!("`{}`", model[span.call.operation].name);
        let client = |at: Moment| self.calls[self.moments[at]].client;
        // The smallest part that fails may leave out the call that has got in the way, so the whole race is named.
        let last = witness
            .spans
            .iter()
            .filter(|span| client(span.began).is_some())
            .map(|span| self.moments[span.began])
            .max();
        let (earlier, later) = self.calls.split_at(last.unwrap_or_default());
        let is_racing = |call: &&Made| last.is_some() && call.client.is_some();
        let race =
            earlier.iter().rev().take_while(is_racing).chain(later.iter().take_while(is_racing));
        let mut racing = Vec::from_iter(race.map(|call| format!("`{}`", call.operation)));
        racing.sort();
        let summary = match racing.len() {
            0 | 1 => format!(
                "{} gives an answer that no order explains",
                name(&witness.spans[witness.culprit])
            ),
            2 => {
                format!("no order explains the answers when {} races with {}", racing[0], racing[1])
            }
            _ => {
                racing.dedup();
                format!("no order explains the answers when {} race", racing.join(", "))
            }
        };
        let mut timeline =
            witness.timeline(model, &|at| format!("{}.", self.moments[at] + 1), &client);
        timeline.rewrite(|text| words::printable(&hidden_in_value(text)));
        Problem {
            verdict: Verdict::Fail,
            timeline: timeline.lines(),
            lanes: Some(timeline),
            ..self.problem(words::printable(&summary), witness.spans[0].began)
        }
    }
}

impl Harness<'_> {
    /// An error is the problem of the first call that got neither an answer nor lost it.
    pub fn together(&mut self, lists: &[Vec<Request>]) -> Result<Together, Box<Problem>> {
        let timed = self.driver.together(lists).map_err(|trouble| {
            let mut problem = self.troubled(&lists[0][0], Expectation::default(), trouble);
            let calls =
                lists.iter().map(|list| Vec::from_iter(list.iter().map(words::call)).join(" ; "));
            problem
                .step
                .iter_mut()
                .for_each(|step| step.call = Vec::from_iter(calls.clone()).join(" & "));
            problem
        })?;
        let (events, did_overlap) = (events(&timed), did_overlap(&timed));
        let answer = |(request, timed): (&Request, Timed)| {
            given(timed.answer)
                .map_err(|trouble| self.troubled(request, Expectation::default(), trouble))
        };
        let answers = lists
            .iter()
            .zip(timed)
            .map(|(list, timed)| list.iter().zip(timed).map(answer).collect());
        Ok(Together { answers: answers.collect::<Result<_, _>>()?, events, did_overlap })
    }

    /// Makes a call that overlaps no other, and judges all so far.
    pub fn step_in(
        &mut self,
        overlap: &mut Overlap<'_>,
        request: &Request,
    ) -> Result<Given, Box<Problem>> {
        let answer = given(self.driver.step(request))
            .map_err(|trouble| self.troubled(request, Expectation::default(), trouble))?;
        overlap.note(request, answer.as_ref())?;
        overlap.judge().map(|()| answer)
    }

    pub fn require_together(&mut self) -> Result<(), Box<Problem>> {
        if let Err(trouble) = self.driver.require_together()
            && trouble.kind == TroubleKind::NotTogether
        {
            let summary = format!("{}; asked with no step, {}", trouble.kind, trouble.what);
            return Err(Problem {
                stderr: self.driver.stderr(),
                ..Problem::inconclusive(words::printable(&summary))
            }
            .into());
        }
        Ok(())
    }

    /// Adds what the report of any problem has.
    pub fn completed_in(
        &mut self,
        overlap: &Overlap<'_>,
        mut problem: Box<Problem>,
    ) -> Box<Problem> {
        if problem.step.is_some() {
            problem.history = overlap.so_far();
        }
        (problem.stderr, problem.handles) = (self.driver.stderr(), self.driver.handles.legend());
        problem
    }
}

pub struct Together {
    pub answers: Vec<Vec<Given>>,
    pub events: Option<Vec<Event>>,
    pub did_overlap: bool,
}

/// The order that an assertion has to see is not known, unless every run of the model keeps it.
pub fn unjudged_assertion(spec: Spec<'_>) -> Option<Box<Problem>> {
    let mut assertions = spec.model.claims.assertions.iter().enumerate();
    let (_, assertion) = assertions.find(|(place, _)| !spec.proved.has(*place))?;
    let summary = format!(
        "the assertion `{}` cannot be judged, since calls overlap or have lost their answers",
        assertion.name
    );
    Some(Problem { is_bad_luck: true, ..Problem::inconclusive(words::printable(&summary)) }.into())
}
