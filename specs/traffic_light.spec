-- A traffic light. While it is suspended it flashes, and then it goes on from where it was.

system TrafficLight {}

enum Aspect { dark, red, redAmber, green, amber, flashing }

message show(aspect : Aspect)

operation switchOn
operation switchOff
operation tick(crossTraffic : Boolean)
operation suspend
operation resume

statechart Light {
  state Off {
    entry: ^show(Aspect::dark)
    on switchOn -> On
  }
  state On {
    on switchOff -> Off

    state Cycling {
      history Interrupted
      on suspend -> Flashing

      state Red {
        entry: ^show(Aspect::red)
        on tick -> RedAmber
      }
      state RedAmber {
        entry: ^show(Aspect::redAmber)
        on tick -> Green
      }
      state Green {
        entry: ^show(Aspect::green)
        on tick(crossTraffic) [crossTraffic] -> Amber
        -- Without a target, the entry does not run again.
        on tick(crossTraffic) [not crossTraffic]
      }
      state Amber {
        entry: ^show(Aspect::amber)
        on tick -> Red
      }
    }
    state Flashing {
      entry: ^show(Aspect::flashing)
      on resume -> Interrupted
    }
  }
}
