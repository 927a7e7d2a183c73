-- A web shop with a machine for each order.
system Shop {
  stock : Integer = 3
}
class Order {
  id : Integer
  qty : Integer
  declines : Integer = 0
}
message confirmed(id : Integer)
message cancelled(id : Integer)
message refunded(id : Integer, qty : Integer)
message shipped(id : Integer)
message closed(id : Integer)
operation order(n : 1..3, q : 1..2) {
  pre: q <= stock and not Order.allInstances()->exists(o | o.id = n)
  post: stock += -q and new Order(id = n, qty = q)
}
operation pay(n : 1..3, ok : Boolean)
operation pack(n : 1..3)
operation label(n : 1..3)
operation hold(n : 1..3)
operation release(n : 1..3)
operation cancel(n : 1..3)
operation giveBack(n : 1..3)
query available : Integer = stock
statechart Life for Order {
  state Unpaid {
    on pay(n, ok) [id = n and ok] -> Fulfilling / ^confirmed(id)
    on pay(n, ok) [id = n and not ok] / declines += 1
    on cancel(n) [id = n] -> Cancelled
    always [declines >= 2] -> Cancelled
    after 15min -> Cancelled
  }
  state Paid {
    on cancel(n) [id = n] -> Cancelled / ^refunded(id, qty)
    state Fulfilling {
      deep history Progress
      on hold(n) [id = n] -> Held
      always [self.isIn(Packed) and self.isIn(Labelled)] -> Shipped
      region Box { state Unpacked { on pack(n) [id = n] -> Packed }  state Packed }
      region Paper { state Unlabelled { on label(n) [id = n] -> Labelled }  state Labelled }
    }
    state Held { on release(n) [id = n] -> Progress }
  }
  state Shipped {
    entry: ^shipped(id)
    on giveBack(n) [id = n] -> Closed / stock += qty and ^refunded(id, qty)
    after 14d -> Closed
  }
  final Cancelled { entry: stock += qty and ^cancelled(id) }
  final Closed { entry: ^closed(id) }
}
