//! A circuit breaker on an injected clock. It has no thread: each call first catches up with the clock.

use std::time::Duration;

const FAILURES_TO_OPEN: u32 = 3;
const PROBES_TO_CLOSE: u32 = 2;
const WINDOW: Duration = Duration::from_secs(20);
const PROBE_TIMEOUT: Duration = Duration::from_secs(5);
const BASE_COOLDOWN: Duration = Duration::from_secs(10);
const MAX_COOLDOWN: Duration = Duration::from_secs(60);
const OUTAGE_ALARM: Duration = Duration::from_secs(90);

pub trait Clock {
    /// The time since some fixed start.
    fn now(&self) -> Duration;
}

pub enum Event {
    Opened { cooldown: Duration },
    HalfOpened,
    Recovered { rejected: u32 },
    Forgiven,
    ProbeTimedOut { id: i64 },
    Outage { rejected: u32 },
}

#[derive(Clone, Copy)]
pub enum Mode {
    Healthy,
    Shaky {
        failures: u32,
        until: Duration,
    },
    Open {
        until: Duration,
    },
    Ready {
        successes: u32,
    },
    Probing {
        successes: u32,
        id: i64,
        until: Duration,
    },
    Isolated,
}

/// The call makes no sense in the present mode.
pub struct Misuse;

pub struct Breaker<C> {
    clock: C,
    mode: Mode,
    rejected: u32,
    cooldown: Duration,
    alarm: Option<Duration>,
    events: Vec<Event>,
}

impl<C: Clock> Breaker<C> {
    pub fn new(clock: C) -> Self {
        let (mode, cooldown) = (Mode::Healthy, BASE_COOLDOWN);
        Self {
            clock,
            mode,
            rejected: 0,
            cooldown,
            alarm: None,
            events: Vec::new(),
        }
    }

    /// Whether the caller may go ahead.
    pub fn admit(&mut self, id: i64) -> bool {
        let now = self.catch_up();
        match self.mode {
            Mode::Healthy | Mode::Shaky { .. } => true,
            Mode::Ready { successes } => {
                self.mode = Mode::Probing {
                    successes,
                    id,
                    until: now + PROBE_TIMEOUT,
                };
                true
            }
            Mode::Open { .. } | Mode::Probing { .. } | Mode::Isolated => {
                self.rejected += 1;
                false
            }
        }
    }

    pub fn report(&mut self, call: i64, status: u16) -> Result<(), Misuse> {
        let (now, has_failed) = (self.catch_up(), status >= 500 || status == 429);
        match self.mode {
            Mode::Healthy | Mode::Shaky { .. } if !has_failed => {}
            Mode::Healthy => {
                self.mode = Mode::Shaky {
                    failures: 1,
                    until: now + WINDOW,
                }
            }
            Mode::Shaky { failures, until } if failures + 1 < FAILURES_TO_OPEN => {
                self.mode = Mode::Shaky {
                    failures: failures + 1,
                    until,
                };
            }
            Mode::Shaky { .. } => {
                self.alarm = Some(now + OUTAGE_ALARM);
                self.open(now);
            }
            Mode::Probing { id, successes, .. } if id == call => match has_failed {
                true => self.reopen(now),
                false if successes + 1 >= PROBES_TO_CLOSE => self.close(),
                false => {
                    self.mode = Mode::Ready {
                        successes: successes + 1,
                    }
                }
            },
            _ => return Err(Misuse),
        }
        Ok(())
    }

    pub fn isolate(&mut self) -> Result<(), Misuse> {
        if let Mode::Isolated = self.mode() {
            return Err(Misuse);
        }
        (self.mode, self.alarm) = (Mode::Isolated, None);
        Ok(())
    }

    pub fn restore(&mut self) -> Result<(), Misuse> {
        let Mode::Isolated = self.mode() else {
            return Err(Misuse);
        };
        self.close();
        Ok(())
    }

    pub fn mode(&mut self) -> Mode {
        self.catch_up();
        self.mode
    }

    /// The calls that it has turned away since it last closed.
    pub fn rejected(&self) -> u32 {
        self.rejected
    }

    /// What has happened since this was last asked.
    pub fn take_events(&mut self) -> Vec<Event> {
        self.catch_up();
        std::mem::take(&mut self.events)
    }

    /// Acts on each deadline that has come, as of its own time. Gives the present time.
    fn catch_up(&mut self) -> Duration {
        let now = self.clock.now();
        loop {
            let own = match self.mode {
                Mode::Shaky { until, .. } | Mode::Open { until } | Mode::Probing { until, .. } => {
                    Some(until)
                }
                Mode::Healthy | Mode::Ready { .. } | Mode::Isolated => None,
            };
            let Some(time) = own
                .into_iter()
                .chain(self.alarm)
                .min()
                .filter(|time| *time <= now)
            else {
                return now;
            };
            match self.mode {
                _ if self.alarm.take_if(|alarm| *alarm == time).is_some() => {
                    self.events.push(Event::Outage {
                        rejected: self.rejected,
                    });
                }
                Mode::Probing { id, .. } => {
                    self.events.push(Event::ProbeTimedOut { id });
                    self.reopen(time);
                }
                Mode::Open { .. } => {
                    self.mode = Mode::Ready { successes: 0 };
                    self.events.push(Event::HalfOpened);
                }
                _ => {
                    self.mode = Mode::Healthy;
                    self.events.push(Event::Forgiven);
                }
            }
        }
    }

    fn open(&mut self, time: Duration) {
        self.mode = Mode::Open {
            until: time + self.cooldown,
        };
        self.events.push(Event::Opened {
            cooldown: self.cooldown,
        });
    }

    fn reopen(&mut self, time: Duration) {
        self.cooldown = MAX_COOLDOWN.min(2 * self.cooldown);
        self.open(time);
    }

    fn close(&mut self) {
        self.events.push(Event::Recovered {
            rejected: std::mem::take(&mut self.rejected),
        });
        (self.mode, self.cooldown, self.alarm) = (Mode::Healthy, BASE_COOLDOWN, None);
    }
}
