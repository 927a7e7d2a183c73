-- The assertion library. A spec's own charts are written in the same way.

-- Every P starts a deadline, and one Q meets all that are open, so only the first P counts.
assertion chart Response(P : Event, Q : Event, T : Integer[0..1] = null) {
  phrase: "whenever P then Q within T"
  phrase: "whenever P then eventually Q"

  state Idle {
    on P -> Waiting
  }
  pending state Waiting {
    on Q [not P] -> Idle
    on Q [P] -> Waiting
    after T -> Late
  }
  error Late

  example whenever P then Q within 30s {
    holds: P ; 25s ; Q ; 6s
    holds: Q ; 31s
    holds: P ; 30s ; Q
    unknown: P ; 30s
    fails: P ; 31s
    fails: P ; 20s ; P ; 20s ; Q
    holds: P ; 15s ; P ; 5s ; Q ; 26s
    fails: P ; 5s ; Q ; P ; 31s ; Q
  }
  example whenever P then P within 30s {
    unknown: P ; 20s ; P ; 20s
    fails: P ; 20s ; P ; 31s
  }
  example whenever P then eventually Q {
    unknown: P ; 7d
    holds: P ; 7d ; Q
  }
}

assertion chart ResponseToLast(P : Event, Q : Event, T : Integer) {
  phrase: "whenever P then Q within T from last"

  state Idle {
    on P -> Waiting
  }
  pending state Waiting {
    on P -> Waiting
    on Q [not P] -> Idle
    after T -> Late
  }
  error Late

  example whenever P then Q within 30s from last {
    holds: P ; 30s ; Q
    fails: P ; 31s
    holds: P ; 20s ; P ; 20s ; Q
    unknown: P ; 20s ; P ; 20s
    fails: P ; 20s ; P ; 31s
    fails: P ; 5s ; Q ; P ; 31s
  }
}

assertion chart Silence(P : Event, Q : Event, T : Integer) {
  phrase: "whenever P then no Q within T"

  state Idle {
    on P -> Quiet
  }
  pending state Quiet {
    on Q -> TooSoon
    on P [not Q] -> Quiet
    after T -> Idle
  }
  error TooSoon

  example whenever P then no Q within 30s {
    holds: P ; 31s ; Q
    holds: Q
    unknown: P ; 30s
    fails: P ; 30s ; Q
    fails: P ; 20s ; P ; 20s ; Q
    holds: P ; 31s ; Q ; P ; 31s
  }
  example whenever P then no P within 30s {
    unknown: P ; 31s ; P
    fails: P ; 30s ; P
  }
}

assertion chart Precedence(P : Event, Q : Event) {
  phrase: "P only after Q"
  trigger: P

  state Unready {
    on P -> TooEarly
    on Q -> Ready
  }
  final Ready
  error TooEarly

  example P only after Q {
    holds: Q ; P
    holds: Q ; P ; P
    holds: Q
    fails: P
    fails: P ; Q
  }
}

-- A P fails it at once, whether or not an R follows.
assertion chart Absence(P : Event, Q : Event, R : Event) {
  phrase: "no P between Q and R"
  trigger: Between

  state Outside {
    on Q -> Between
  }
  state Between {
    on R [not Q] -> Outside
    on P [not R] -> Intruded
  }
  error Intruded

  example no P between Q and R {
    holds: P ; Q ; R ; P
    holds: Q ; Q ; R ; P
    holds: Q
    fails: Q ; P
    fails: Q ; R ; Q ; P ; R
  }
  example no P between P and R {
    holds: P ; R ; P
    fails: P ; P
  }
}

-- Any P may be the first of too many, so each starts a run of its own.
assertion chart Limit(N : Integer, P : Event, T : Integer) {
  phrase: "at most N of P within T"
  trigger: Counting
  var count : Integer = 0

  state Idle {
    on P
    on P [N > 0] -> Counting / count = 1
    on P [N <= 0] -> TooMany
  }
  state Counting {
    on P [count < N] / count += 1
    on P [count >= N] -> TooMany
    after T -> Over
  }
  final Over
  error TooMany

  example at most 2 of P within 30s {
    holds: P ; P
    fails: P ; P ; P
    fails: P ; 15s ; P ; 15s ; P
    holds: P ; 15s ; P ; 16s ; P
    fails: P ; 20s ; P ; 20s ; P ; 5s ; P
    holds: P ; P ; 31s ; P ; P
  }
}

-- The first period starts with the system.
assertion chart Heartbeat(Q : Event, T : Integer) {
  phrase: "Q at least every T"
  trigger: Q

  state Beating {
    on Q -> Beating
    after T -> Silent
  }
  error Silent

  example Q at least every 30s {
    holds: 30s ; Q ; 30s ; Q
    holds: Q ; Q ; 30s
    fails: 31s
    fails: 20s ; Q ; 31s
  }
}

-- Other events may come between those of either sequence.
assertion chart Scenario(Cause : Events, Effect : Events, Forbidden : Event, T : Integer[0..1] = null) {
  phrase: "whenever Cause happens then Effect follows"
  phrase: "whenever Cause happens then Effect follows within T"
  phrase: "whenever Cause happens then Effect follows without Forbidden"
  phrase: "whenever Cause happens then Effect follows without Forbidden within T"
  var done : Integer = 0

  state Idle {
    on Cause->at(1)
    on Cause->at(1) [Cause->size() > 1] -> Starting / done = 1
    on Cause->at(1) [Cause->size() = 1] -> Following
  }
  state Starting {
    on Cause->at(done + 1) [done + 1 < Cause->size()] / done += 1
    on Cause->at(done + 1) [done + 1 = Cause->size()] -> Following / done = 0
  }
  pending state Following {
    on Forbidden -> Interrupted
    after T -> Late

    state Waiting {
      on Effect->at(done + 1) [done + 1 < Effect->size()] / done += 1
      on Effect->at(done + 1) [done + 1 = Effect->size()] -> Done
    }
  }
  final Done
  error Interrupted
  error Late

  example whenever A ; B happens then C ; D follows without X within 30s {
    holds: A ; B ; C ; 30s ; D
    holds: B ; A ; X ; 31s
    holds: A ; X ; B ; D ; C ; D ; X
    unknown: A ; B ; C
    fails: A ; B ; C ; X
    fails: A ; B ; D ; C ; 31s
    fails: A ; B ; C ; A ; B ; D ; 31s
  }
  example whenever A happens then B follows {
    unknown: A ; 7d
    holds: A ; A ; B
  }
}
