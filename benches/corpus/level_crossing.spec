-- A railway level crossing as a network of charts: two tracks, a controller, road lights and a barrier that meet on channels.
system LevelCrossing { trains : 0..2 = 0 }
class Track { number : 1..2 }
objects { north : Track(number = 1)  south : Track(number = 2) }
operation approach(line : 1..2)
operation leave(line : 1..2)
operation obstacle
operation cleared
message roadLight(colour : String)
message barrier(position : String)
message proceed(line : Integer)
message alarm
channel announce
channel depart
channel grant
channel warn
channel stopped
channel lower
channel lowered
channel raise
channel raised
channel release

statechart Line for Track {
  state Free { on approach(line) [line = number] -> Announcing }
  state Announcing { on announce! -> Waiting }
  state Waiting { on grant? -> Crossing / ^proceed(number) }
  state Crossing { on leave(line) [line = number] -> Leaving }
  state Leaving { on depart! -> Free }
}
statechart Controller {
  state Active {
    on announce? / trains += 1
    on depart? / trains -= 1
    state Open { on warn! [trains > 0] -> Warning }
    state Warning { on stopped? -> Securing }
    state Securing { on lower! -> Closing }
    state Closing { on lowered? -> Secured }
    state Secured {
      on grant!
      on raise! [trains = 0] -> Opening
    }
    state Opening { on raised? -> Releasing }
    state Releasing { on release! -> Open }
  }
}
statechart Lights {
  state Dark { on warn? -> Amber / ^roadLight('amber') }
  state Amber { after 3s -> TurnedRed / ^roadLight('red') }
  state TurnedRed { on stopped! -> Red }
  state Red { on release? -> Dark / ^roadLight('off') }
}
statechart Barrier {
  state Up { on lower? -> Falling }
  state Falling { after 8s -> Landed / ^barrier('down')  on obstacle -> Halted / ^barrier('halted') }
  state Halted { on cleared -> Falling  after 20s / ^alarm() }
  state Landed { on lowered! -> Down }
  state Down { on raise? -> Rising }
  state Rising { after 6s -> Risen / ^barrier('up') }
  state Risen { on raised! -> Up }
}
invariant Safe for Track: self.isIn(Crossing) implies Barrier.isIn(Down)
