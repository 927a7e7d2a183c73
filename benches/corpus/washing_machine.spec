-- A washing machine as a statechart of 16 states, with timed phases, rinse cycles, pause by history, and faults.
system WashingMachine { program : Program = Program::cotton  rinses : 0..3 = 0  rebalances : 0..2 = 0  delay : Integer = 0 }
enum Program { cotton, wool, quick }
operation openDoor
operation closeDoor
operation choosePlan(p : Program)
operation start
operation startIn(hours : 1..12)
operation pause
operation cancel
operation waterFull
operation waterEmpty
operation temperature(degrees : 0..100)
operation imbalance
message lock(locked : Boolean)
message motor(rpm : Integer)
message beep
message fault(code : String)
def target() : Integer = if program = Program::cotton then 60 else 30 endif
def washTime() : Integer = if program = Program::quick then 10min else 40min endif

statechart Cycle {
  state Idle {
    on openDoor -> DoorOpen
    on choosePlan(p) / program = p
    on start -> Running / ^lock(true)
    on startIn(hours) -> Delayed / delay = hours * 1h
  }
  state DoorOpen { on closeDoor -> Idle }
  state Delayed {
    after delay -> Running / ^lock(true)
    on cancel -> Idle
  }
  state Running {
    history Phase -> Filling
    on pause -> Paused / ^motor(0)
    on cancel -> Aborting
    state Filling {
      entry: rinses = 0 and rebalances = 0
      on waterFull [program = Program::quick] -> Washing
      on waterFull -> Heating
      after 5min -> Failed / ^fault('E10')
    }
    state Heating {
      on temperature(degrees) [degrees >= target()] -> Washing
      after 20min -> Failed / ^fault('E60')
    }
    state Washing { entry: ^motor(50)  after (washTime()) -> Draining }
    state Draining {
      on waterEmpty [rinses < (if program = Program::quick then 1 else 3 endif)] -> Rinsing / rinses += 1
      on waterEmpty -> Spinning
      after 3min -> Failed / ^fault('E20')
    }
    state Rinsing { after 6min -> Draining }
    state Spinning {
      entry: ^motor(if program = Program::wool then 600 else 1400 endif)
      on imbalance [rebalances < 2] -> Balancing / rebalances += 1
      on imbalance -> Failed / ^fault('E30')
      after 8min -> Cooling
    }
    state Balancing { entry: ^motor(30)  after 45s -> Spinning }
  }
  state Paused { on start -> Phase  on cancel -> Aborting  after 30min -> Aborting }
  state Aborting { entry: ^motor(0)  on waterEmpty -> Cooling }
  state Cooling { entry: ^motor(0)  after 2min -> Done / ^lock(false) }
  state Done { entry: ^beep()  on openDoor -> DoorOpen  after 10min -> Idle }
  state Failed { entry: ^motor(0)  on cancel -> Aborting }
}
