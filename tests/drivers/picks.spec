-- A system that picks a value of each kind, and then answers with what it computes from them.

system Picks {
  code : String = 'none-0'
  number : Integer = 0
  share : Real = 0
  colour : Colour = Colour::red
  heads : Integer = 0
}

enum Colour { red, green, _'deep blue' }
type Small = -9..9
type Draw = Tuple(number : Small, colour : Colour, lucky : Boolean)

actor Player {}
objects { left : Player  right : Player }

message dealt(card : Small)
message head(colour : Colour)
message tail
message log

operation newCode : String {
  post: choose c : String where c.matches('[a-fé]{2,4}-[0-9]{1,3}') in code = c and result = c
}

operation draw : Draw {
  post: choose d : Draw in number = d.number and colour = d.colour and result = d
}

operation split : Real {
  post: choose s : Real where s >= 0 and s <= 1 in share = s and result = s
}

operation maybe : Small[0..1] {
  post: choose n : Small[0..1] in result = n and (n <> null implies number = n)
}

operation pair : Sequence(Small) {
  post: choose a : Small in choose b : Small where a < b in number = b - a and result = Sequence{a, b}
}

operation some : Set(Small) {
  post: choose a : Small in choose b : Small where a <> b in number = a * b and result = Set{a, b}
}

operation table : Map(String, Small) {
  post: choose n : Small in number = n and result = Map{'only' <- n}
}

operation deal from Player {
  post:
    choose a : Small in choose b : Small in
      number = a - b and left^dealt(a) and ^log() and right^dealt(0) and right^dealt(b)
}

operation toss {
  post: (heads = heads@pre + 1 and ^head(colour)) or ^tail()
}

query numbers : Sequence(Integer) =
  Sequence{number * number - 3, number div 2, 7 div (number * number + 1), number mod 3, number.abs(), heads}
query reals : Tuple(part : Real, quarter : Integer) =
  Tuple{part = (share + number) / (share + 1), quarter = (number / 4).floor()}
query texts : Sequence(String) =
  Sequence{code.toUpperCase() + '"', code.substring(2, 3).toLowerCase(), number.toString()}
query facts : Tuple(dash : Integer, serial : Integer, early : Boolean, colour : Colour) =
  Tuple{
    dash = code.indexOf('-'),
    serial = code.at(code.size()).toInteger(),
    early = code < 'c' or code.startsWith('é') and not code.endsWith('7'),
    colour = colour}
query knows(given : String, n : Integer, c : Colour) : Boolean =
  given = code and n = number + 1 and c = colour
