-- A microwave with a child lock; the display shows the state.
system Oven {
  left : Integer = 0
  started : Integer = 0
}
enum Shown { idle, set, cooking, paused, done }
message magnetron(active : Boolean)
message beep
operation addTime
operation start
operation stop
operation openDoor
operation closeDoor
operation childLock
signal doorOpened
query display : Shown = if Micro.isIn(Idle) then Shown::idle elsif Micro.isIn(Programmed) then Shown::set
  elsif Micro.isIn(Cooking) then Shown::cooking elsif Micro.isIn(Paused) then Shown::paused else Shown::done endif
statechart Micro {
  state Powered {
    region Door {
      state Shut { on openDoor -> Ajar / ^doorOpened() }
      state Ajar { on closeDoor -> Shut }
    }
    region Keys {
      state Free { on childLock [Micro.isIn(Idle)] -> Locked }
      state Locked { on childLock -> Free }
    }
    region Cook {
      state Idle {
        entry: left = 0
        on addTime [Micro.isIn(Free)] -> Programmed / left = 30s
      }
      state Programmed {
        on addTime [left < 90s] -> Programmed / left += 30s
        on start [Micro.isIn(Shut)] -> Cooking
        on stop -> Idle
        after 20s -> Idle
      }
      state Cooking {
        entry: started = now and ^magnetron(true)
        exit: left += started - now and ^magnetron(false)
        on stop -> Paused
        on doorOpened -> Paused
        after (left) -> Done
      }
      state Paused {
        on start [Micro.isIn(Shut)] -> Cooking
        on stop -> Idle
        after 5min -> Idle
      }
      state Done {
        entry: ^beep()
        on doorOpened -> Idle
        on stop -> Idle
        after 1min -> Done
      }
    }
  }
}
