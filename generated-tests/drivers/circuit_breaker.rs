//! Connects the generated tests to the breaker in `examples/circuit-breaker`, on a clock that they move.

#[path = "../../examples/circuit-breaker/lib.rs"]
mod breaker;

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use super::interface::*;
use breaker::{Breaker, Clock, Event, Mode};

#[derive(Clone, Default)]
struct ManualClock(Rc<Cell<Duration>>);

impl Clock for ManualClock {
    fn now(&self) -> Duration {
        self.0.get()
    }
}

struct System {
    clock: ManualClock,
    breaker: Breaker<ManualClock>,
}

pub fn start() -> impl Driver {
    let clock = ManualClock::default();
    System {
        breaker: Breaker::new(clock.clone()),
        clock,
    }
}

impl System {
    fn reply<T>(&mut self, reply: Reply<T>) -> Answer<T> {
        let messages = self
            .breaker
            .take_events()
            .into_iter()
            .map(|event| match event {
                Event::Opened { cooldown } => Message::Opened {
                    cooldown: cooldown.as_millis() as i64,
                },
                Event::HalfOpened => Message::HalfOpened,
                Event::Recovered { rejected } => Message::Recovered {
                    rejected: rejected.into(),
                },
                Event::Forgiven => Message::Forgiven,
                Event::ProbeTimedOut { id } => Message::ProbeTimedOut { id },
                Event::Outage { rejected } => Message::Outage {
                    rejected: rejected.into(),
                },
            });
        Ok(messages.fold(reply, Reply::emit))
    }
}

impl Driver for System {
    fn admit(&mut self, id: i64) -> Answer<bool> {
        let is_admitted = self.breaker.admit(id);
        self.reply(Reply::returning(is_admitted))
    }

    fn report(&mut self, id: i64, status: i64) -> Answer {
        self.breaker
            .report(id, status as u16)
            .map_err(|_| Refused)?;
        self.reply(Reply::new())
    }

    fn isolate(&mut self) -> Answer {
        self.breaker.isolate().map_err(|_| Refused)?;
        self.reply(Reply::new())
    }

    fn restore(&mut self) -> Answer {
        self.breaker.restore().map_err(|_| Refused)?;
        self.reply(Reply::new())
    }

    fn counters(&mut self) -> Answer<Counters> {
        let failures = match self.breaker.mode() {
            Mode::Shaky { failures, .. } => failures.into(),
            _ => 0,
        };
        self.reply(Reply::returning(Counters {
            failures,
            rejected: self.breaker.rejected().into(),
        }))
    }

    fn phase(&mut self) -> Answer<Phase> {
        let phase = match self.breaker.mode() {
            Mode::Healthy | Mode::Shaky { .. } => Phase::Closed,
            Mode::Open { .. } => Phase::Open,
            Mode::Ready { .. } | Mode::Probing { .. } => Phase::HalfOpen,
            Mode::Isolated => Phase::Isolated,
        };
        self.reply(Reply::returning(phase))
    }

    fn elapse(&mut self, ms: i64) -> Answer {
        self.clock
            .0
            .update(|now| now + Duration::from_millis(ms.unsigned_abs()));
        self.reply(Reply::new())
    }
}
