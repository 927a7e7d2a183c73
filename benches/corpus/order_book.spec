-- An exchange's limit order book: bids and asks kept sorted by price and then by time, matched against the best order.
system OrderBook {
  bids : Sequence(Order)
  asks : Sequence(Order)
  nextId : Integer = 1
  lastPrice : Integer[0..1]
}
type Order = Tuple(id : Integer, price : Integer, quantity : Integer)
type Price = 1..10000
const MaxDepth : Integer = 25
message resting(id : Integer, position : Integer)
message trade(against : Integer, price : Integer, quantity : Integer)
message unfilled(quantity : Integer)
message bookFull
invariant BidsFall: Sequence{2..bids->size()}->forAll(i | bids->at(i - 1).price >= bids->at(i).price)
invariant AsksRise: Sequence{2..asks->size()}->forAll(i | asks->at(i - 1).price <= asks->at(i).price)
invariant NotCrossed: bids->isEmpty() or asks->isEmpty() or bids->first().price < asks->first().price

def afterFill(side : Sequence(Order), n : Integer) : Sequence(Order) =
  let top = side->first() in
    if n >= top.quantity then side->tail()
    else side->tail()->prepend(Tuple{id = top.id, price = top.price, quantity = top.quantity - n}) endif
effect fill(top : Order, n : Integer) =
  lastPrice = top.price and ^trade(top.id, top.price, n.min(top.quantity)) and
  (n > top.quantity implies ^unfilled(n - top.quantity))

operation buy(limit : Price, n : 1..1000) {
  aliases: spot = bids->select(o | o.price >= limit)->size() + 1
  post:
    if asks@pre->notEmpty() and asks@pre->first().price <= limit then fill(asks@pre->first(), n) and asks = afterFill(asks@pre, n)
    elsif bids@pre->size() >= MaxDepth then ^bookFull()
    else bids = bids@pre->insertAt(spot, Tuple{id = nextId@pre, price = limit, quantity = n}) and
      ^resting(nextId@pre, spot) and nextId += 1
    endif
}
operation sell(limit : Price, n : 1..1000) {
  aliases: spot = asks->select(o | o.price <= limit)->size() + 1
  post:
    if bids@pre->notEmpty() and bids@pre->first().price >= limit then fill(bids@pre->first(), n) and bids = afterFill(bids@pre, n)
    elsif asks@pre->size() >= MaxDepth then ^bookFull()
    else asks = asks@pre->insertAt(spot, Tuple{id = nextId@pre, price = limit, quantity = n}) and
      ^resting(nextId@pre, spot) and nextId += 1
    endif
}
operation cancel(number : Integer) {
  pre: bids->exists(o | o.id = number) or asks->exists(o | o.id = number)
  post: bids = bids@pre->reject(o | o.id = number) and asks = asks@pre->reject(o | o.id = number)
}
query spread : Integer { pre: bids->notEmpty() and asks->notEmpty()  post: result = asks->first().price - bids->first().price }
query topBids : Sequence(Integer) = bids->take(5)->collect(o | o.price)
query last : Integer[0..1] = lastPrice
