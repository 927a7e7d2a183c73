//! Assertions against their definitions, and time and `verify` against brute force.

use std::collections::BTreeSet;
use std::fmt::Write;

use fastrand::Rng;
use rustc_hash::FxHashSet;

use crate::{select, verify};
use mbtgen_core::assertion::timeline::Player;
use mbtgen_core::assertion::{Runner, Timing};
use mbtgen_core::interpret::{self, Call, Response};
use mbtgen_core::model::assertion::{Claim, Moment, Source, Verdict};
use mbtgen_core::model::{Decomposition, Model, OperationId, State, Value};
use mbtgen_testing::{OPTIONS, compile, count_over_seeds};

/// The time in each phrase.
const T: u64 = 4;

#[derive(Clone, Copy)]
struct Event {
    time: u64,
    /// `p`, `q` or `r`.
    kind: usize,
    id: u8,
}

/// Whether the events, which go on until the time, have failed it, and whether it is open.
type Definition = fn(&[Event], u64) -> (bool, bool);

const P: usize = 0;
const Q: usize = 1;
const R: usize = 2;

fn each_of(events: &[Event], kind: usize) -> impl Iterator<Item = (Event, &[Event])> {
    (0..events.len())
        .filter(move |at| events[*at].kind == kind)
        .map(|at| (events[at], &events[at + 1..]))
}

/// Each deadline comes with the time at which it is met, if it is.
fn deadlines(all: impl Iterator<Item = (u64, Option<u64>)>, end: u64) -> (bool, bool) {
    all.fold((false, false), |(failed, open), (start, met)| {
        (failed || met.unwrap_or(end) > start + T, open || met.is_none())
    })
}

fn first(events: &[Event], is_it: impl Fn(&Event) -> bool) -> Option<u64> {
    events.iter().find(|event| is_it(event)).map(|event| event.time)
}

const LIBRARY: [(&str, Definition); 11] = [
    ("whenever p then q within 4", |all, end| {
        deadlines(
            each_of(all, P).map(|(event, later)| (event.time, first(later, |next| next.kind == Q))),
            end,
        )
    }),
    ("whenever p(x) then q(x) | r within 4", |all, end| {
        let answer = |event: Event, later| {
            first(later, |next| next.kind == R || next.kind == Q && next.id == event.id)
        };
        deadlines(each_of(all, P).map(|(event, later)| (event.time, answer(event, later))), end)
    }),
    ("whenever p then q within 4 from last", |all, end| {
        deadlines(
            each_of(all, P).map(|(event, later)| (event.time, first(later, |next| next.kind != R))),
            end,
        )
    }),
    ("whenever p(x) then no q(x) within 4", |all, end| {
        let is_early = |event: Event, next: &Event| {
            next.kind == Q && next.id == event.id && next.time <= event.time + T
        };
        let fails =
            each_of(all, P).any(|(event, later)| later.iter().any(|next| is_early(event, next)));
        (fails, each_of(all, P).any(|event| event.0.time + T >= end))
    }),
    ("p(x) only after q(x)", |all, _| {
        let is_early = |at: usize| {
            all[at].kind == P
                && !all[..at].iter().any(|event| event.kind == Q && event.id == all[at].id)
        };
        ((0..all.len()).any(is_early), false)
    }),
    ("no p between q and r", |all, _| {
        (
            each_of(all, Q).any(|event| {
                event.1.iter().take_while(|next| next.kind != R).any(|next| next.kind == P)
            }),
            false,
        )
    }),
    ("at most 2 of p(x) within 4", |all, _| {
        let count = |event: Event, later: &[Event]| {
            later
                .iter()
                .filter(|next| next.kind == P && next.id == event.id && next.time <= event.time + T)
                .count()
        };
        (each_of(all, P).any(|(event, later)| count(event, later) >= 2), false)
    }),
    ("q at least every 4", |all, end| {
        let times = Vec::from_iter(
            [0].into_iter().chain(each_of(all, Q).map(|event| event.0.time)).chain([end]),
        );
        (times.windows(2).any(|pair| pair[1] > pair[0] + T), false)
    }),
    ("q(x) at least every 4", |all, end| {
        let fails = (0..2).any(|id| {
            let event = each_of(all, Q).filter(|event| event.0.id == id).map(|event| event.0.time);
            Vec::from_iter([0].into_iter().chain(event).chain([end]))
                .windows(2)
                .any(|pair| pair[1] > pair[0] + T)
        });
        (fails, false)
    }),
    ("whenever p ; q happens then q ; p follows without r within 4", |all, end| {
        let starts = Vec::from_iter(each_of(all, P).filter_map(|event| each_of(event.1, Q).next()));
        let rest = |later| each_of(later, Q).next().and_then(|event| each_of(event.1, P).next());
        let is_cut = starts.iter().any(|event| {
            event.1[..event.1.len() - rest(event.1).map_or(0, |done| done.1.len())]
                .iter()
                .any(|next| next.kind == R)
        });
        let (is_late, is_open) = deadlines(
            starts.iter().map(|event| (event.0.time, rest(event.1).map(|done| done.0.time))),
            end,
        );
        (is_cut || is_late, is_open)
    }),
    ("never any* ; p(x) ; (any except (r))* ; q(x)", |all, _| {
        let is_matched = |event: Event, later: &[Event]| {
            later
                .iter()
                .take_while(|next| next.kind != R)
                .any(|next| next.kind == Q && next.id == event.id)
        };
        (each_of(all, P).any(|(event, later)| is_matched(event, later)), false)
    }),
];

#[test]
fn each_entry_of_the_library_means_what_its_phrase_says() {
    let mut spec =
        "system S {} operation p(id : 0..1) operation q(id : 0..1) operation r(id : 0..1)"
            .to_owned();
    LIBRARY
        .iter()
        .enumerate()
        .for_each(|(place, entry)| _ = write!(spec, "\nassertion A{place}: {}", entry.0));
    let (model, ..) = mbtgen_core::limits::with_deep_stack(|| compile(&spec, ""));
    let mut seen = FxHashSet::default();
    count_over_seeds(1_500, |seed| {
        let (mut rng, mut events, mut moments, mut time) =
            (Rng::with_seed(seed), Vec::new(), Vec::new(), 0);
        for _ in 0..rng.usize(1..9) {
            let (kind, id, wait) = (rng.usize(..5) % 3, rng.u8(..2), rng.u64(1..6));
            if rng.u8(..3) == 0 {
                time += wait;
                moments.push(Moment::Wait(wait));
            } else {
                events.push(Event { time, kind, id });
                moments.push(Moment::Event(
                    Source::Operation(OperationId(kind)),
                    vec![Value::integer(id), Value::Null],
                    None,
                ));
            }
        }
        for (assertion, (phrase, definition)) in model.claims.assertions.iter().zip(LIBRARY) {
            let expected = match definition(&events, time) {
                (true, _) => Verdict::Fails,
                (_, true) => Verdict::Unknown,
                _ => Verdict::Holds,
            };
            let verdict =
                Player::new(&model, &assertion.automaton).after(&moments).finished().verdict();
            assert_eq!(verdict, expected, "{phrase}: {moments:?}");
            seen.insert((phrase, verdict));
        }
        0
    });
    assert!(LIBRARY.iter().all(|entry| seen.contains(&(entry.0, Verdict::Holds))
        && seen.contains(&(entry.0, Verdict::Fails))));
}

/// It has few states, and no wait past 9 ms does anything that shorter ones cannot.
fn timed_spec(rng: &mut Rng) -> String {
    let mut spec = "system S { n : 0..2 = 0 }\noperation a\noperation b(id : 0..1)\nmessage m\nmessage k(id : 0..1)\nstatechart C {\n".to_owned();
    let posts =
        ["", "", " / ^m()", " / ^k(n.min(1))", " / n = (n@pre + 1).min(2)", " / n = 0 and ^m()"];
    let transition = |rng: &mut Rng, trigger: &str| {
        let guard = if trigger.starts_with("on b") { ["", " [id = n]"] } else { ["", " [n < 2]"] }
            [usize::from(rng.u8(..4) == 0)];
        let target = ["", " -> S0", " -> S1", " -> S2", " -> S2", " -> Outer"][rng.usize(..6)];
        format!("  {trigger}{guard}{target}{}\n", posts[rng.usize(..posts.len())])
    };
    for state in ["state Outer {", "state S0 {", "state S1 {", "state S2 {"] {
        spec += state;
        for trigger in ["on a", "on b(id)", ["after 2", "after 3", "after (n + 1)"][rng.usize(..3)]]
        {
            spec.extend((rng.u8(..5) < 3).then(|| transition(rng, trigger)));
        }
        spec += match state {
            "state Outer {" => "\n",
            "state S1 {" => "} }\n",
            _ => "}\n",
        };
    }
    spec + "}\nproperty Timed: scenario elapse(1)\n"
}

fn calls(model: &Model) -> Vec<Call> {
    let call = |id, argument: Option<u8>| Call {
        operation: OperationId(id),
        sender: None,
        arguments: Vec::from_iter(argument.map(Value::integer)),
    };
    assert_eq!(model.clock.elapse, Some(OperationId(2)));
    [call(0, None), call(1, Some(0)), call(1, Some(1))]
        .into_iter()
        .chain((1..=9).map(|ms| call(2, Some(ms))))
        .collect()
}

/// The length of a shortest sequence that is what is sought.
fn shortest<'m>(
    model: &'m Model,
    start: Runner<'m>,
    is_it: impl Fn(&State, &Runner<'m>) -> bool,
) -> Option<usize> {
    let (mut level, mut seen, calls) =
        (vec![(model.initial.clone(), start)], FxHashSet::default(), calls(model));
    for length in 0.. {
        if level.is_empty() || level.iter().any(|node| is_it(&node.0, &node.1)) {
            return (!level.is_empty()).then_some(length);
        }
        for (state, runner) in std::mem::take(&mut level) {
            for call in &calls {
                let (step, mut runner) = (
                    interpret::step(model, &state, call, Decomposition::None).unwrap(),
                    runner.clone(),
                );
                runner.step(
                    call,
                    &step.response,
                    Timing::Rounds(&step.rounds),
                    Some([&state, &step.state]),
                );
                level.extend(
                    seen.insert((step.state.clone(), runner.fingerprint()))
                        .then_some((step.state, runner)),
                );
            }
        }
    }
    None
}

#[test]
fn verify_agrees_with_brute_force_on_timed_charts() {
    let phrases = [
        "whenever E then F within 3",
        "whenever E then no F within 1",
        "whenever E then F within 2 from last",
        "E only after F",
        "at most 2 of E within 2",
        "no E between F and a",
        "whenever k(x) then no b(x) within 1",
        "whenever E ; F happens then m follows within 4",
        "never any* ; any with m ; any with m",
        "never any* ; b(x) ; any with k(x)",
        "never any* ; [n = 2] ; a refused",
    ];
    let (decided, seeds) = count_over_seeds(5, |seed| {
        let (rng, events) = (&mut Rng::with_seed(seed), ["a", "m", "m", "k", "b(1)"]);
        let phrase = phrases[rng.usize(..phrases.len())]
            .replace('E', events[rng.usize(..5)])
            .replace('F', events[rng.usize(..5)]);
        let condition =
            ["n < 2", "C.isIn(S2) implies n = 0", "not C.isIn(S1)", "C.isIn(S1) implies n > 0"]
                [rng.usize(..4)];
        let spec =
            format!("{}assertion A: {phrase}\nproperty P: always {condition}", timed_spec(rng));
        let (model, sources, _) = compile(&spec, "");
        let decisions = verify::decide(&model, &sources, OPTIONS, 5);
        let (runner, Claim::Always(condition, _)) = (
            Runner::new(&model, &model.claims.assertions[0].automaton),
            &model.claims.properties[1].claim,
        ) else {
            panic!()
        };
        let is_broken =
            |state: &State| !interpret::evaluate(&model, state, condition, &[]).unwrap().is_true();
        let truths = [
            ("A", shortest(&model, runner.clone(), |_, runner| runner.verdict() == Verdict::Fails)),
            ("P", shortest(&model, runner.clone(), |state, _| is_broken(state))),
            (verify::FAULTS, None),
        ];
        let is_triggered = shortest(&model, runner, |_, runner| !runner.is_vacuous()).is_some();
        let agrees = |(name, truth): &(&str, Option<usize>)| {
            let decision = decisions.iter().find(|decision| decision.name == *name).unwrap();
            let is_right = match (decision.verdict, &decision.witness) {
                (Verdict::Holds, _) => {
                    truth.is_none()
                        && (*name != "A"
                            || decision
                                .is_vacuous
                                .is_none_or(|is_vacuous| is_vacuous != is_triggered))
                }
                (Verdict::Fails, Some(calls)) => {
                    truth.is_some_and(|length| !decision.is_shortest || calls.len() <= length)
                }
                _ => truth.is_none_or(|length| Some(length) > decision.depth),
            };
            assert!(
                is_right,
                "seed {seed}: {name} {}, but brute force gives {truth:?}\n{spec}",
                decision.reason
            );
            decision.verdict != Verdict::Unknown
        };
        truths.iter().filter(|truth| agrees(truth)).count()
    });
    assert!(decided * 10 >= 3 * seeds * 8, "{decided} of {}", 3 * seeds);
}

#[test]
fn waits_add_up_and_selection_finds_each_order_of_timers() {
    let (count, seeds) = count_over_seeds(12, |seed| {
        let spec = timed_spec(&mut Rng::with_seed(seed));
        let (model, sources, blocks) = compile(
            &spec,
            "tests t { pattern: (a | b | elapse(x)) ; (a | b | elapse(y))  where: x <= 4 and y <= 4 }",
        );
        let run = |calls: &[&Call]| {
            calls.iter().try_fold(
                (model.initial.clone(), Vec::new(), Vec::new()),
                |(state, mut sent, mut path), call| {
                    let step = interpret::step(&model, &state, call, Decomposition::Paths).unwrap();
                    let Response::Accepted(output) = step.response else { return None };
                    sent.extend(output.messages);
                    path.push(format!("{:?}{:?}", call.operation, step.decision_path));
                    Some((step.state, sent, path))
                },
            )
        };
        let all = calls(&model);
        let outcome = |calls: &[&Call]| run(calls).map(|outcome| (outcome.0, outcome.1));
        assert!(outcome(&[&all[4], &all[7]]) == outcome(&[&all[9]]), "{spec}");
        let pairs =
            all[..7].iter().flat_map(|first| all[..7].iter().map(move |second| [first, second]));
        let expected = BTreeSet::from_iter(pairs.filter_map(|pair| Some(run(&pair)?.2)));
        let options = mbtgen_core::options::Options {
            bounds: mbtgen_core::options::Bounds { timers: 12, ..OPTIONS.bounds },
            ..OPTIONS
        };
        let tests = select::select(&model, &sources, &blocks, options, &|_, _| {}).tests;
        let found = tests
            .iter()
            .map(|test| run(&Vec::from_iter(test.steps.iter().map(|step| &step.call))).unwrap().2);
        assert_eq!(BTreeSet::from_iter(found), expected, "{spec}");
        expected.len()
    });
    assert!(count > 6 * seeds);
}
