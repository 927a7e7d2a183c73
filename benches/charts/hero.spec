-- A game character, with a pause menu.
system Game {
  health : Integer = 3
  lives : Integer = 2
  ammo : Integer = 2
}
enum Pose { standing, crouching, jumping, flipping, paused, out }
message shot
message reloaded
message ouch
message died
message gameOver
operation jump
operation land
operation crouch
operation fire
operation hit(damage : 1..2)
operation heal
operation pause
signal hurt
query pose : Pose = if Hero.isIn(Standing) then Pose::standing elsif Hero.isIn(Crouching) then Pose::crouching
  elsif Hero.isIn(Jumping) then Pose::jumping elsif Hero.isIn(Flipping) then Pose::flipping
  elsif Hero.isIn(Menu) then Pose::paused else Pose::out endif
statechart Hero {
  state Alive {
    deep history Saved
    on pause -> Menu
    always [health <= 0] -> Dead
    region Body {
      state Ground {
        state Standing { on jump -> Air  on crouch -> Crouching }
        state Crouching { on crouch -> Standing  on hurt -> Standing }
      }
      state Air {
        on land -> Ground
        state Jumping { on jump -> Flipping }
        state Flipping
      }
    }
    region Gun {
      state Armed {
        on fire [not Hero.isIn(Flipping)] / ammo += -1 and ^shot()
        always [ammo = 0] -> Reloading
      }
      state Reloading { on hurt -> Reloading  after 2s -> Armed / ammo = 2 and ^reloaded() }
    }
    region Skin {
      on heal [health < 3] / health += 1
      state Exposed { on hit(d) -> Blinking / health += -d and ^ouch() and ^hurt() }
      state Blinking { on hit(d)  after 1s -> Exposed }
    }
  }
  state Menu { on pause -> Saved }
  state Dead {
    entry: lives += -1 and ^died()
    always [lives = 0] -> Over
    after 3s -> Alive / health = 3 and ammo = 2
  }
  final Over { entry: ^gameOver() }
}
