-- A client session with retries and a keep-alive, seen only on the wire.
system Client {
  tries : Integer = 0
  unacked : Integer = 0
}
message hello
message credentials
message data(n : Integer)
message ping
message goodbye
message gaveUp
operation connect
operation accepted
operation authResult(ok : Boolean)
operation send
operation ack
operation pong
operation dropped
operation close
signal lost
statechart Session {
  state Offline { entry: tries = 0  on connect -> Connecting }
  state Active {
    on close -> Offline
    state Connecting {
      entry: tries += 1 and ^hello()
      on accepted -> Linked
      after 5s -> Backoff
    }
    state Backoff {
      always [tries >= 3] -> Failed
      after (tries * 2s) -> Connecting
    }
    state Linked {
      on dropped -> Backoff
      on lost -> Backoff
      state Authenticating {
        entry: ^credentials()
        on authResult(ok) [ok] -> Ready / tries = 0
        on authResult(ok) [not ok] -> Failed
      }
      state Ready {
        entry: unacked = 0
        on close -> Draining
        region Flow {
          on send [unacked < 2] / unacked += 1 and ^data(unacked)
          on ack [unacked > 0] / unacked += -1
        }
        region Alive {
          state Quiet { on ack [unacked > 0] -> Quiet  after 30s -> Probing }
          state Probing { entry: ^ping()  on pong -> Quiet  after 10s / ^lost() }
        }
      }
    }
  }
  state Draining { on ack / unacked += -1  always [unacked = 0] -> Offline / ^goodbye()  after 3s -> Offline }
  final Failed { entry: ^gaveUp() }
}
