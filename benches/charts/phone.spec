-- A desk phone, seen only by its messages and refusals.
system Phone {
  missed : Integer = 0
}
message ring(active : Boolean)
message sendInvite
message sendBye
message sendBusy
message mic(live : Boolean)
message music(playing : Boolean)
message missedCalls(n : Integer)
operation dial
operation incoming
operation answer
operation remoteAnswer
operation hangUp
operation remoteHangUp
operation hold
operation resume
operation mute
operation viewLog { post: ^missedCalls(missed@pre) and missed = 0 }
statechart Call {
  state Idle {
    on dial -> Calling / ^sendInvite()
    on incoming -> Ringing
  }
  state Busy {
    on incoming / ^sendBusy() and missed += 1
    on hangUp -> Idle / ^sendBye()
    on remoteHangUp -> Idle
    state Calling {
      on remoteAnswer -> Connected
      after 60s -> Idle / ^sendBye()
    }
    state Ringing {
      entry: ^ring(true)
      exit: ^ring(false)
      on answer -> Connected
      on remoteHangUp -> Idle / missed += 1
      after 20s -> Idle / missed += 1 and ^sendBusy()
    }
    state Connected {
      state Talking {
        history Last
        on hold -> OnHold
        state Live { entry: ^mic(true)  exit: ^mic(false)  on mute -> Muted }
        state Muted { on mute -> Live }
      }
      state OnHold {
        entry: ^music(true)
        exit: ^music(false)
        on resume -> Last
        after 2min -> Idle / ^sendBye()
      }
    }
  }
}
