-- A drinks machine as a network: a coin validator, a choice panel, three dispensers and a service.
-- The parts meet on channels, and what they do between two meetings comes in any order.

system DrinksNetwork {
  credit : 0..MaxCredit = 0
  choice : Drink[0..1] = null
}

const MaxCredit : Integer = 3
const Capacity : Integer = 3

enum Drink { water, tea, coffee }

class Dispenser {
  drink : Drink
  stock : 0..Capacity = Capacity
}

objects {
  waterTap : Dispenser(drink = Drink::water)
  teaTap : Dispenser(drink = Drink::tea)
  coffeeTap : Dispenser(drink = Drink::coffee)
}

def price(drink : Drink) : Integer = if drink = Drink::coffee then 2 else 1 endif
def isSoldOut(wanted : Drink) : Boolean =
  Dispenser.allInstances()->exists(each | each.drink = wanted and each.stock = 0)

-- The channels to the environment.
operation insert
operation cancel
operation press(drink : Drink)
operation visit

message rejectCoin
message returnCoins(count : Integer)
message askForCoins(count : Integer)
message showSoldOut
message pour(drink : Drink)
message refilled(drink : Drink)

-- The channels between the parts.
channel charge(amount : Integer)
channel order(drink : Drink)
channel refill

statechart Validator {
  state Collecting {
    on insert [credit < MaxCredit] / credit += 1
    on insert [credit = MaxCredit] / ^rejectCoin()
    on cancel [credit > 0] -> Settling
    on charge?(amount) [amount <= credit] -> Settling / credit -= amount
  }
  state Settling {
    step -> Collecting / (credit@pre > 0 implies ^returnCoins(credit@pre)) and credit = 0
  }
}

statechart Panel {
  state Ready {
    entry: choice = null
    on press(drink) -> Chosen / choice = drink
  }
  state Chosen {
    step [isSoldOut(choice)] -> Ready / ^showSoldOut()
    step [not isSoldOut(choice) and credit < price(choice)] -> Ready / ^askForCoins(price(choice) - credit)
    on charge!(price(choice)) [not isSoldOut(choice)] -> Paid
  }
  state Paid {
    on order!(choice) -> Ready
  }
}

statechart Tap for Dispenser {
  state Stocked {
    invariant: stock > 0
    on order?(wanted) [wanted = drink] -> Pouring / stock -= 1
  }
  state Pouring {
    exit: ^pour(drink)
    step [stock > 0] -> Stocked
    step [stock = 0] -> Empty
  }
  state Empty {
    on refill? -> Stocked / stock = Capacity and ^refilled(drink)
  }
}

-- On a visit it fills each dispenser that is empty, in an order of its own.
statechart Service {
  state Away {
    on visit -> Working
  }
  state Working {
    on refill!
    step [Dispenser.allInstances()->forAll(stock > 0)] -> Away
  }
}

property AllCanRunOut: possibly Dispenser.allInstances()->forAll(stock = 0)
property NoOrderHangs: always Panel.isIn(Ready)
