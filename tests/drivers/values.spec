-- Each kind of value, on its way to a driver and back.

system Values {}

enum Colour { red, darkBlue }
type Point = Tuple(x : Integer, y : Integer)

message mail(name : String, to : String)

query next(n : Integer) : Integer = n + 1
query half(r : Real) : Real = r / 2
query shout(text : String) : String = text + '!'
query colours(one : Colour) : Set(Colour) = Set{one, Colour::red}
query flip(point : Point) : Point = Tuple{x = point.y, y = point.x}
query lengths(word : String) : Map(String, Integer) = Map{word <- word.size()}
query positive(n : Integer) : Integer[0..1] = if n > 0 then n else null endif

operation close(name : String) {
  pre: name <> ''
  post: ^mail(name, 'bob')
}
