-- A lift for three floors, with a fire mode.
system Lift {
  level : Integer = 1
  calls : Set(Integer)
  up : Boolean = true
}
message motor(direction : Integer)
message door(opening : Boolean)
message chime(at : Integer)
operation call(f : 1..3)
operation floorSensor
operation obstruct
operation closeButton
operation fireAlarm
operation fireReset
query position : Integer = level
query doorsShut : Boolean = not Car.isIn(Doors) and not Car.isIn(Parked)
def above() : Boolean = calls->exists(c | c > level)
def below() : Boolean = calls->exists(c | c < level)
statechart Car {
  state Normal {
    on call(f) / calls = calls@pre->including(f)
    on fireAlarm -> Fire
    state Waiting {
      always [calls->includes(level)] -> Doors
      always [above() and (up or not below())] -> Moving / up = true
      always [below()] -> Moving / up = false
    }
    state Moving {
      entry: ^motor(if up then 1 else -1 endif)
      exit: ^motor(0)
      on floorSensor [calls->includes(level + (if up then 1 else -1 endif))] -> Doors / level += (if up then 1 else -1 endif)
      on floorSensor / level += (if up then 1 else -1 endif)
    }
    state Doors {
      entry: calls = calls@pre->excluding(level) and ^chime(level)
      on call(f) [f = level] local -> Open
      on obstruct local -> Open
      state Open { entry: ^door(true)  on closeButton -> Closing  after 5s -> Closing }
      state Closing { entry: ^door(false)  after 2s -> Waiting }
    }
  }
  state Fire {
    entry: calls = Set{}
    state Deciding { always [level = 1] -> Parked  always [level > 1] -> Recall }
    state Recall {
      entry: ^motor(-1)
      exit: ^motor(0)
      on floorSensor / level += -1
      always [level = 1] -> Parked
    }
    state Parked { entry: ^door(true)  on fireReset -> Closing }
  }
}
