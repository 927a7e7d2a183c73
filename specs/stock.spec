-- A storeroom that holds so many items in all, under any names.

system Stock {
  items : Map(String, Integer)
}

const Capacity : Integer = 10
type Count = 1..100

message left(count : Integer)
message soldOut

def held(item : String) : Integer = items->getOrElse(item, 0)

operation add(item : String, count : Count) {
  aliases: total = held(item) + count
  pre: items->values()->sum() + count <= Capacity
  post: items = items@pre->including(item, total)
}

operation take(item : String, count : Count) {
  aliases: rest = held(item) - count
  pre: rest >= 0
  post:
    ^left(rest) and
    if rest = 0 then
      items = items@pre->excluding(item) and ^soldOut()
    else
      items = items@pre->including(item, rest)
    endif
}

query count(item : String) : Integer = held(item)
query list : Map(String, Integer) = items
