-- A car's head unit as a statechart of about 50 states: parallel regions for audio, phone, navigation, camera and display.
system HeadUnit { volume : 0..30 = 10  track : 1..12 = 1  pinTries : 0..3 = 0 }
operation ignitionOn  operation ignitionOff  operation enterPin(code : Integer)
operation source  operation band  operation seek  operation stationFound  operation playPause  operation next
operation volumeUp  operation volumeDown  operation trafficStart  operation trafficEnd
operation pair  operation confirm  operation linkLost  operation ring  operation dial  operation answer
operation hangUp  operation hold
operation navigate  operation routeFound  operation offRoute  operation nearTurn  operation arrive
operation gpsLost  operation gpsFound  operation stopRoute
operation reverse  operation drive  operation distance(cm : 0..300)
operation touch  operation menu  operation back  operation install  operation downloaded
message show(screen : String)
message say(phrase : String)
message tone(hertz : Integer)
message playing(track : Integer)
message level(volume : Integer)
signal callBegan
signal callEnded

statechart Unit {
  state Off { on ignitionOn -> Booting }
  state Booting { after 4s -> On / ^show('home')  on ignitionOff -> Off }
  state Standby { on ignitionOn -> On  after 10min -> Off }
  state Updating {
    state Downloading { on downloaded -> Flashing  on back -> On  after 5min -> On / ^show('update failed') }
    state Flashing { after 90s -> Locked }
  }
  state Locked {
    on enterPin(code) [code = 4821] -> Booting / pinTries = 0
    on enterPin(code) [pinTries < 2] / pinTries += 1
    on enterPin(code) -> Blocked
  }
  state Blocked { entry: ^show('blocked')  after 1h -> Locked / pinTries = 0 }
  state On {
    on ignitionOff [not Unit.isIn(InCall)] -> Standby
    region Audio {
      state Listening {
        deep history LastSource -> Radio
        on volumeUp [volume < 30] / volume += 1 and ^level(volume)
        on volumeDown [volume > 0] / volume -= 1 and ^level(volume)
        on trafficStart -> Traffic
        on callBegan -> Silenced
        state Radio {
          on source -> Usb
          state Fm { on band -> Am  on seek -> Seeking }
          state Am { on band -> Dab }
          state Dab { on band -> Fm }
          state Seeking { on stationFound -> Fm / ^tone(880)  after 15s -> Fm }
        }
        state Usb {
          on source [Unit.isIn(Linked)] -> Streaming
          on source -> Radio
          state Indexing { after 3s -> Playing }
          state Playing { entry: ^playing(track)  on playPause -> Stopped  on next -> Playing / track = track@pre mod 12 + 1 }
          state Stopped { on playPause -> Playing }
        }
        state Streaming { on source -> Radio  on linkLost -> Radio }
      }
      state Traffic { on trafficEnd -> LastSource  on callBegan -> Silenced  after 2min -> LastSource }
      state Silenced { on callEnded -> LastSource }
    }
    region Phone {
      state Unpaired { on pair -> Pairing }
      state Pairing { on confirm -> Linked / ^say('connected')  after 30s -> Unpaired }
      state Reconnecting { on confirm -> Linked  after 1min -> Unpaired }
      state Linked {
        on linkLost -> Reconnecting / ^callEnded()
        state Ready { on ring -> Ringing  on dial -> Dialling / ^callBegan() }
        state Ringing { on answer -> InCall / ^callBegan()  on hangUp -> Ready  after 25s -> Ready / ^show('missed call') }
        state Dialling { on answer -> InCall  on hangUp -> Ready / ^callEnded() }
        state InCall {
          on hangUp -> Ready / ^callEnded()
          state Talking { on hold -> Holding  on ring -> Knocking }
          state Holding { on hold -> Talking }
          state Knocking { entry: ^tone(440)  on answer -> Talking  after 10s -> Talking }
        }
      }
    }
    region Navigation {
      state NoRoute { on navigate -> Calculating }
      state Calculating { on routeFound -> Guiding  after 20s -> NoRoute / ^say('no route') }
      state Guiding {
        on stopRoute -> NoRoute
        on arrive -> Arrived
        state Cruising { on nearTurn -> Turning  on offRoute -> Rerouting  on gpsLost -> Estimating }
        state Turning { entry: (not Unit.isIn(InCall)) implies ^say('turn')  after 8s -> Cruising }
        state Rerouting { on routeFound -> Cruising }
        state Estimating { on gpsFound -> Cruising  after 3min -> NoRoute / ^say('no signal') }
      }
      state Arrived { entry: ^say('arrived')  after 5s -> NoRoute }
    }
    region Camera {
      state Forward { on reverse -> Reversing / ^show('camera') }
      state Reversing {
        on drive -> Lingering
        state Clear { on distance(cm) [cm < 120] -> Near }
        state Near { entry: ^tone(1000)  on distance(cm) [cm < 30] -> Close  on distance(cm) [cm >= 130] -> Clear }
        state Close { entry: ^tone(2000)  on distance(cm) [cm >= 40] -> Near }
      }
      state Lingering { on reverse -> Reversing  after 6s -> Forward / ^show('home') }
    }
    region Display {
      state Home { on menu [Unit.isIn(Forward)] -> Settings  on touch -> Home  after 45s -> Dimmed }
      state Dimmed { on touch -> Home }
      state Settings { on back -> Home  on install [Unit.isIn(NoRoute) and not Unit.isIn(InCall)] -> Updating }
    }
  }
}
