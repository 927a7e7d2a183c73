-- The machine of vending.spec as a net: a money box and a counter, which the operations coordinate.

system VendingNet {}

enum Drink { water, coke }

class MoneyBox {
  place coins : Integer = Bag{0}

  method get(count : Integer) { take: coins(count) }
  method put(count : Integer) { put: coins(count) }
  method look(count : Integer) { test: coins(count) }
}

class Counter {
  place offers : Tuple(drink : Drink, price : Integer) =
    Bag{Tuple{drink = Drink::water, price = 1}, Tuple{drink = Drink::coke, price = 2}}

  method quote(wanted : Drink, cost : Integer) { test: offers(Tuple{drink = wanted, price = cost}) }

  method sell(wanted : Drink, paid : Integer) {
    sync: quote(wanted, cost)
    guard: paid >= cost
    post: ^giveDrink(wanted) and (paid > cost implies ^giveChange(paid - cost))
  }
}

objects {
  box : MoneyBox
  counter : Counter
}

message acceptCoin
message notEnoughMoney
message giveDrink(drink : Drink)
message giveChange(amount : Integer)

operation insertCoin {
  sync: box.get(count) ; box.put(count + 1) ; ^acceptCoin()
}

operation selectDrink(drink : Drink) {
  sync: box.get(paid) ; counter.sell(drink, paid) ; box.put(0)
      | box.look(paid) & counter.quote(drink, cost) ; [paid < cost] ; ^notEnoughMoney()
}

property NoDebt: always box.coins->forAll(count | count >= 0)
