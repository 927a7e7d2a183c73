-- A circuit breaker. Callers ask before each call and report its HTTP status afterwards.
-- Three failures within one window open it. After a cooldown it lets one probe through at a time:
-- two good probes close it, and a bad or late one doubles the cooldown, up to a cap.

system CircuitBreaker {
  failures : Integer = 0
  successes : Integer = 0
  rejected : Integer = 0  -- calls turned away since it last closed
  probe : Integer = 0     -- the id of the call that is the probe
  cooldown : Integer = BaseCooldown
}

const FailuresToOpen : Integer = 3
const ProbesToClose : Integer = 2
const Window : Integer = 20s
const ProbeTimeout : Integer = 5s
const BaseCooldown : Integer = 10s
const MaxCooldown : Integer = 60s
const OutageAlarm : Integer = 90s

enum Phase { closed, open, halfOpen, isolated }

type Counters = Tuple(failures : Integer, rejected : Integer)

message opened(cooldown : Integer)
message halfOpened
message recovered(rejected : Integer)
message forgiven
message probeTimedOut(id : Integer)
message outage(rejected : Integer)

def isFailure(status : Integer) : Boolean = (status >= 500 or status = 429)
def doubled(span : Integer) : Integer = (span * 2).min(MaxCooldown)

operation admit(id : Integer) : Boolean
operation report(id : Integer, status : 100..599)
operation isolate
operation restore

query counters : Counters = Tuple{failures = failures, rejected = rejected}

query phase : Phase =
  if Circuit.isIn(Closed) then Phase::closed
  elsif Circuit.isIn(Open) then Phase::open
  elsif Circuit.isIn(HalfOpen) then Phase::halfOpen
  else Phase::isolated
  endif

statechart Circuit {
  state Automatic {
    on isolate -> Isolated

    state Closed {
      entry: ^recovered(rejected@pre) and rejected = 0 and cooldown = BaseCooldown
      on admit / result = true
      on report(id, status) [not isFailure(status)]

      state Healthy {
        invariant: failures = 0
        on report(id, status) [isFailure(status)] -> Shaky / failures = 1
      }
      -- The window runs from the first failure: later ones do not restart it.
      state Shaky {
        exit: failures = 0
        on report(id, status) [isFailure(status) and failures + 1 < FailuresToOpen] / failures = failures@pre + 1
        on report(id, status) [isFailure(status) and failures + 1 >= FailuresToOpen] -> Open
        after Window -> Healthy / ^forgiven()
      }
    }

    state Tripped {
      on admit / rejected = rejected@pre + 1 and result = false
      after OutageAlarm / ^outage(rejected)

      state Open {
        entry: ^opened(cooldown)
        after cooldown -> HalfOpen
      }
      state HalfOpen {
        entry: successes = 0 and ^halfOpened()

        state Ready {
          on admit(id) -> Probing / probe = id and result = true
        }
        state Probing {
          on report(id, status) [id = probe and isFailure(status)] -> Open / cooldown = doubled(cooldown@pre)
          on report(id, status) [id = probe and not isFailure(status) and successes + 1 < ProbesToClose]
            -> Ready / successes = successes@pre + 1
          on report(id, status) [id = probe and not isFailure(status) and successes + 1 >= ProbesToClose]
            -> Closed
          after ProbeTimeout -> Open / ^probeTimedOut(probe) and cooldown = doubled(cooldown@pre)
        }
      }
    }
  }

  state Isolated {
    on admit / rejected = rejected@pre + 1 and result = false
    on restore -> Automatic
  }
}

property CooldownReachesCap: possibly cooldown = MaxCooldown
property CooldownIsCapped: always cooldown <= MaxCooldown
property Recovers: scenario
  report(1, 500){3} ; elapse(10s) ; admit(7) ; report(7, 200) ; admit(8) ; report(8, 200) with recovered

assertion Rests: whenever opened then no halfOpened within 9s {
  holds: opened ; 10s ; halfOpened
  fails: opened ; 9s ; halfOpened
}
assertion Retries: whenever opened then halfOpened | isolate within MaxCooldown
assertion ProbesFirst: no probeTimedOut between opened and halfOpened
