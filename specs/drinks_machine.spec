-- A drinks machine of three parts, which know each other only by their signals.

system DrinksMachine {
  credit : 0..MaxCredit = 0
  cups : 0..Cups = Cups
}

const MaxCredit : Integer = 3
const Cups : Integer = 2

enum Coin { genuine, fake }
enum Drink { tea, coffee }

def price(drink : Drink) : Integer = if drink = Drink::coffee then 2 else 1 endif

operation insert(coin : Coin)
operation cancel
operation press(drink : Drink)
operation takeCup
operation refill

message rejectCoin
message returnCoins(count : Integer)
message askForCoins(count : Integer)
message pour(drink : Drink)
message showSoldOut

signal chosen(drink : Drink)
signal paid(drink : Drink)
signal declined(missing : Integer)
signal ready

statechart Validator {
  state Idle {
    invariant: credit = 0
    on insert(coin) [coin = Coin::genuine] -> Holding / credit = 1
    on insert(coin) [coin = Coin::fake] / ^rejectCoin()
    on chosen(drink) / ^declined(price(drink))
  }
  state Holding {
    invariant: credit > 0
    on insert(coin) [coin = Coin::genuine and credit < MaxCredit] / credit += 1
    on insert(coin) [coin = Coin::fake or credit = MaxCredit] / ^rejectCoin()
    on cancel -> Idle / ^returnCoins(credit@pre) and credit = 0
    on chosen(drink) [credit < price(drink)] / ^declined(price(drink) - credit)
    on chosen(drink) [credit >= price(drink)] -> Idle /
      let change = credit@pre - price(drink) in
      credit = 0 and ^paid(drink) and (change > 0 implies ^returnCoins(change))
  }
}

statechart Panel {
  state Lit {
    on press(drink) / ^chosen(drink)
    on declined(missing) / ^askForCoins(missing)
    on paid -> Locked
  }
  state Locked {
    on ready -> Lit
  }
}

statechart Dispenser {
  state Waiting {
    invariant: cups > 0
    on paid(drink) -> Serving / cups -= 1 and ^pour(drink)
  }
  state Serving {
    on takeCup [cups > 0] -> Waiting / ^ready()
    on takeCup [cups = 0] -> SoldOut / ^showSoldOut()
  }
  state SoldOut {
    invariant: cups = 0
    on refill -> Waiting / cups = Cups and ^ready()
  }
}
