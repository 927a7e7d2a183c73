//! Judges a test or a walk from its first call that overlaps another, or that loses its answer. A system that
//! acts without a call is judged so from the start.

use std::collections::BTreeSet;

use super::driver::{Passage, Request, Timed};
use super::test::{Expectation, Harness};
use super::trouble::{Trouble, TroubleKind};
use super::{Problem, Spec, Verdict, words};
use crate::drive::secrets::hidden_in_value;
use mbtgen_core::interpret::{Call, Fault, Response, Sent};
use mbtgen_core::model::{Name, State};
use mbtgen_suite::format::{Answer, Json};
use mbtgen_suite::read;
use mbtgen_walk::overlap::{self, Awaited, Beginning, History, Millis, Moment, Witness};

pub const NO_ANSWER: &str = "no call got a known answer";

const UNKNOWN_START: &str = "no answer has shown the state that the system has started in, so calls in an open order cannot be judged";

/// All the calls since the reset.
pub struct Overlap<'a> {
    pub spec: Spec<'a>,
    pub history: History<'a>,
    pub starts: Vec<State>,
    /// All that the history was told, each with its time, if the system acts without a call.
    pub log: Vec<(Millis, Told)>,
    pub calls: Vec<Made>,
    /// For each moment, the place of its call.
    moments: Vec<usize>,
    pub accepted: BTreeSet<Name>,
    /// The messages that have come.
    pub received: BTreeSet<Name>,
    /// The internal actions that calls have disabled before they were due.
    pub called_off: Vec<Awaited>,
}

#[derive(Clone)]
pub enum Told {
    Begin(Beginning),
    Receipt(Moment, Vec<Sent>),
    /// Of what began at the first moment.
    End(Moment, Moment),
}

pub struct Made {
    began: Moment,
    /// That of the notifications which came beside its answer.
    receipt: Option<Moment>,
    /// It has one if others called at once.
    pub client: Option<usize>,
    pub request: Request,
    pub answer: Given,
    pub milliseconds: [Millis; 2],
    /// With its answer.
    pub words: String,
}

impl Told {
    pub fn tell(self, history: &mut History<'_>, now: Millis) {
        history.now = now;
        match self {
            Self::Begin(beginning) => history.begin_with(beginning),
            Self::Receipt(at, messages) => history.begin_receipt(at, messages),
            Self::End(began, at) => history.end(began, at),
        }
    }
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

fn brought(passage: &Passage) -> Answer {
    Answer::Accepted { messages: passage.aside.messages.clone(), result: None }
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
    /// `states` are those that the earlier steps may have led to. They are needed if the start is not known.
    pub fn new<'r>(
        spec: Spec<'a>,
        earlier: impl Iterator<Item = (&'r Request, &'r Answer)>,
        states: Option<Vec<State>>,
    ) -> Result<Self, Box<Problem>> {
        let Spec { model, rules, .. } = spec;
        let starts = match model.live.start {
            Some(_) => states.ok_or_else(|| Problem::inconclusive(UNKNOWN_START))?,
            None => vec![model.initial.clone()],
        };
        let history = History::whole_from((model, rules), starts.clone());
        let (log, calls, moments, accepted, received, called_off) = Default::default();
        let mut this =
            Self { spec, history, starts, log, calls, moments, accepted, received, called_off };
        for (request, answer) in earlier {
            if model.live.start.is_some() {
                this.list(None, request, Some(answer), &Passage::default());
            } else {
                this.note(request, Some(answer), &Passage::default())?;
            }
        }
        Ok(this)
    }

    fn tell(&mut self, told: Told, now: Millis) {
        if self.spec.model.acts_alone(self.spec.rules) {
            self.log.push((now, told.clone()));
        }
        told.tell(&mut self.history, now);
    }

    /// Adds the call to those that a report shows, and gives its moment.
    fn list(
        &mut self,
        client: Option<usize>,
        request: &Request,
        answer: Option<&Answer>,
        passage: &Passage,
    ) -> Moment {
        self.accepted
            .extend(answer.filter(|answer| !answer.is_refusal()).map(|_| request.op.clone()));
        let own =
            if let Some(Answer::Accepted { messages, .. }) = answer { &messages[..] } else { &[] };
        self.received
            .extend(own.iter().chain(&passage.aside.messages).map(|sent| sent.name.clone()));
        let mut words = client.map(|client| format!("client {}: ", client + 1)).unwrap_or_default()
            + &in_words(request, answer);
        if !passage.aside.messages.is_empty() {
            words += &format!(", and {}", words::answer(&brought(passage), &Json::to_string));
        }
        let began = self.moments.len();
        self.moments.push(self.calls.len());
        let (request, answer, milliseconds) =
            (request.clone(), answer.cloned(), passage.milliseconds);
        self.calls.push(Made {
            began,
            receipt: None,
            client,
            request,
            answer,
            milliseconds,
            words,
        });
        began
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
    pub fn note(
        &mut self,
        request: &Request,
        answer: Option<&Answer>,
        passage: &Passage,
    ) -> Result<(), Box<Problem>> {
        let began = self.begin((None, None), request, answer, passage)?;
        self.end(began);
        Ok(())
    }

    fn begin(
        &mut self,
        (client, follows): (Option<usize>, Option<Moment>),
        request: &Request,
        answer: Option<&Answer>,
        passage: &Passage,
    ) -> Result<Moment, Box<Problem>> {
        let (model, call) = (self.spec.model, self.call_of(request)?);
        let seen = answer
            .map(|answer| read::response(model, call.operation, answer).ok_or(()))
            .transpose();
        // No step of the model gives an answer of another type.
        let (Ok(seen), Some(Response::Accepted(aside))) =
            (seen, read::response_with(model, None, &brought(passage)))
        else {
            let summary = words::printable(&format!(
                "`{}` answers with a value that is missing or outside its type",
                request.op
            ));
            let timeline = vec![format!("    seen: {}", in_words(request, answer))];
            return Err(Problem {
                verdict: Verdict::Fail,
                timeline,
                ..self.problem(summary, self.moments.len())
            }
            .into());
        };
        let (at, now) = (self.list(client, request, answer, passage), passage.milliseconds[0]);
        self.tell(
            Told::Begin(Beginning {
                call,
                seen,
                at,
                follows,
                restarts: passage.aside.has_restarted,
            }),
            now,
        );
        if !aside.messages.is_empty() {
            let place = self.moments[at];
            self.calls[place].receipt = Some(self.moments.len());
            self.tell(Told::Receipt(self.moments.len(), aside.messages), now);
            self.moments.push(place);
        }
        Ok(at)
    }

    fn end(&mut self, began: Moment) {
        let place = self.moments[began];
        for began in [began].into_iter().chain(self.calls[place].receipt) {
            self.tell(Told::End(began, self.moments.len()), self.calls[place].milliseconds[1]);
            self.moments.push(place);
        }
    }

    /// Calls that were made at once.
    pub fn note_together(
        &mut self,
        lists: &[Vec<Request>],
        Together { answers, events, passages, .. }: &Together,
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
        for (client, place, returns) in events.clone().unwrap_or_else(|| untimed.collect()) {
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
                    &passages[client][place],
                )?;
                began[client].push(now);
            }
        }
        Ok(())
    }

    pub fn judge(&mut self) -> Result<(), Box<Problem>> {
        Err(Box::new(match self.history.verdict() {
            overlap::Verdict::Linearizable => return Ok(()),
            overlap::Verdict::Unknown(why) => Problem {
                is_undecided: true,
                ..self.problem(
                    format!("the answers cannot be judged, since {why}"),
                    self.moments.len(),
                )
            },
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

    /// The messages that have come, and those that have been sent and have not.
    pub fn notifications(self) -> (BTreeSet<Name>, BTreeSet<Name>) {
        let undelivered =
            self.history.undelivered().map(|id| self.spec.model[id].name.clone()).collect();
        (self.received, undelivered)
    }

    pub fn so_far(&self) -> Vec<String> {
        self.calls.iter().map(|call| call.words.clone()).collect()
    }

    fn failure(&self, witness: &Witness) -> Problem {
        let model = self.spec.model;
        let name =
            |span: &overlap::Span| format!("`{}`", self.calls[self.moments[span.began]].request.op);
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
        let mut racing = Vec::from_iter(race.map(|call| format!("`{}`", call.request.op)));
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
        let began = self.driver.now();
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
        let milliseconds = [began, self.driver.now() + 1];
        let passage = |timed: &Timed| Passage { milliseconds, aside: timed.aside.clone() };
        let passages = timed.iter().map(|list| list.iter().map(passage).collect()).collect();
        let answer = |(request, timed): (&Request, Timed)| {
            given(timed.answer)
                .map_err(|trouble| self.troubled(request, Expectation::default(), trouble))
        };
        let answers = lists
            .iter()
            .zip(timed)
            .map(|(list, timed)| list.iter().zip(timed).map(answer).collect());
        Ok(Together { answers: answers.collect::<Result<_, _>>()?, events, passages, did_overlap })
    }

    /// Makes a call that overlaps no other, and judges all so far.
    pub fn step_in(
        &mut self,
        overlap: &mut Overlap<'_>,
        request: &Request,
    ) -> Result<Given, Box<Problem>> {
        if !overlap.spec.model.live.internal.is_empty() && !self.driver.is_query(&request.op) {
            overlap.history.now = self.driver.now();
            let called_off = overlap.history.called_off_by(&overlap.call_of(request)?);
            overlap.called_off.extend(called_off);
        }
        let answer = given(self.driver.step(request))
            .map_err(|trouble| self.troubled(request, Expectation::default(), trouble))?;
        overlap.note(request, answer.as_ref(), &self.driver.passage)?;
        self.judge(overlap).map(|()| answer)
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
        if problem.step.is_some() && problem.history.is_empty() && !problem.is_wrong_answer {
            problem.history = overlap.so_far();
        }
        self.add_surroundings(&mut problem);
        problem
    }
}

pub struct Together {
    pub answers: Vec<Vec<Given>>,
    pub events: Option<Vec<Event>>,
    pub passages: Vec<Vec<Passage>>,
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
