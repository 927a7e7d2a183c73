-- The system picks an object.
system Seats {}
class Seat { label : String  guest : String[0..1] }
objects { a : Seat(label = 'A')  b : Seat(label = 'B')  c : Seat(label = 'C') }
message seated(label : String)
operation arrive(name : String) {
  pre: Seat.allInstances()->exists(guest = null)
  post: choose s : Seat where s.guest@pre = null in s.guest = name and ^seated(s.label)
}
operation leave(label : String) : String {
  aliases: s = Seat.allInstances()->any(each | each.label = label)
  pre: s.isDefined() and s.guest <> null
  post: result = s.guest@pre and s.guest = null
}
