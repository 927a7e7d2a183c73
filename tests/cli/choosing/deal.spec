-- A pick in each round of a loop, sent in any order.
system Deal { players : Set(String) }
actor Player { card : 1..4 = 1 }
objects { ann : Player  bob : Player }
message dealt(card : 1..4)
message coin(player : String, isHeads : Boolean)
operation join(name : String) { pre: players->size() < 2  post: players->includes(name) }
operation deal { post: Player.allInstances()->forAll(p | choose c : 1..4 in p.card = c and p^dealt(c)) }
operation flip { post: players->forAll(p | choose side : Boolean in ^coin(p, side)) }
operation play(card : 1..4) from Player { pre: sender.card = card }
