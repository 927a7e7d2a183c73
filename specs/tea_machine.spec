-- A vending machine for tea and coffee, and some questions about it.

system TeaMachine {
  credit : 0..MaxCredit = 0  -- in cents
  water : 0..Tank = Tank     -- in cups
  teaEnabled : Boolean = false
  coffeeEnabled : Boolean = false
}

const Tank : Integer = 3
const MaxCredit : Integer = 300
const TeaPrice : Integer = 150
const CoffeePrice : Integer = 200

enum Drink { tea, coffee }

message dispensed(drink : Drink)
message returned(cents : Integer)

effect light =
  teaEnabled = (credit >= TeaPrice and water > 0) and
  coffeeEnabled = (credit >= CoffeePrice and water > 0)

effect take(cents : Integer) =
  if credit@pre + cents > MaxCredit then ^returned(cents) else credit += cents and light() endif

effect serve(drink : Drink, price : Integer) =
  ^dispensed(drink) and
  (credit@pre > price implies ^returned(credit@pre - price)) and
  credit = 0 and water -= 1 and light()

operation c50 { post: take(50) }
operation c100 { post: take(100) }

operation tea {
  pre: teaEnabled
  post: serve(Drink::tea, TeaPrice)
}

operation coffee {
  pre: coffeeEnabled
  post: serve(Drink::coffee, CoffeePrice)
}

operation cancel {
  pre: credit > 0
  post: ^returned(credit@pre) and credit = 0 and light()
}

property WaterRunsOut: possibly water = 0
property BuyTea: scenario c50 ; c50 ; c50 ; tea with dispensed(Drink::tea)
property PaidTea: always teaEnabled implies credit >= 150

-- This one fails: an empty machine still takes coins.
property PaymentSuffices: always credit >= 150 implies teaEnabled
