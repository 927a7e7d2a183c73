-- A bicycle assembly cell as a Petri net: parts, two shared robots, a bounded buffer, inspection and rework.
system AssemblyCell {
  place frames : Model
  place wheels : Boolean
  place frameSlots : Boolean = Bag{true, true, true}
  place robots : 1..2 = Bag{1, 2}
  place working : Tuple(robot : 1..2, model : Model)
  place bufferSlots : Boolean = Bag{true, true}
  place buffer : Model
  place rework : Model
  place packed : Model

  method loadFrame(m : Model) { take: frameSlots(_)  put: frames(m) }
  method loadWheel() { guard: wheels->size() < 6  put: wheels(true) }
  method takeWheel() { take: wheels(_) }
  method claim(r : 1..2, m : Model) {
    take: robots(r), frames(m)
    put: working(Tuple{robot = r, model = m}), frameSlots(true)
  }
  method release(r : 1..2) {
    take: working(Tuple{robot = r, model = m}), bufferSlots(_)
    put: robots(r), buffer(m)
    post: ^assembled(m)
  }
  method pass(m : Model) { take: buffer(m)  put: packed(m), bufferSlots(true) }
  method fail(m : Model) { take: buffer(m)  put: rework(m), bufferSlots(true) }
  method redo(r : 1..2, m : Model) { take: rework(m), robots(r)  put: working(Tuple{robot = r, model = m}) }
  method unload(m : Model) { take: packed(m) }
}
enum Model { city, racing }
message assembled(model : Model)
message shipped(model : Model)
invariant RobotsKept: robots->size() + working->size() = 2

operation deliverFrame(m : Model) { sync: loadFrame(m) }
operation deliverWheel { sync: loadWheel() }
operation begin(r : 1..2, m : Model) { sync: claim(r, m) & takeWheel() & takeWheel() }
operation finish(r : 1..2) { sync: release(r) }
operation inspect(m : Model, good : Boolean) { sync: ([good] ; pass(m)) | ([not good] ; fail(m)) }
operation repair(r : 1..2, m : Model) { sync: redo(r, m) }
operation shipPair(m : Model) { sync: unload(m) ; unload(m) ; ^shipped(m) }
query readyToShip : Integer = packed->size()
