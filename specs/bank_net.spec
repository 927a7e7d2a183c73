-- Two bank accounts as nets. The operations synchronise their methods, all or nothing.

system BankNet {}

const Ceiling : Integer = 20

type Amount = 1..10
type Pin = 1..3
enum Holder { ann, bob }

class Account {
  place balance : 0..Ceiling = Bag{0}
  place pin : Pin

  method get(sum : Integer) { take: balance(sum) }
  method look(sum : Integer) { test: balance(sum) }
  method put(sum : Integer) {
    guard: sum >= 0 and sum <= Ceiling
    put: balance(sum)
  }

  method unlock(code : Pin) { test: pin(code) }
  method recode(old : Pin, fresh : Pin) {
    take: pin(old)
    put: pin(fresh)
  }

  method credit(amount : Amount) { sync: get(sum) ; put(sum + amount) }
  method debit(code : Pin, amount : Amount) { sync: unlock(code) ; get(sum) ; put(sum - amount) }
}

objects {
  anns : Account(pin = Bag{1})
  bobs : Account(pin = Bag{2})
}

message payOut(amount : Amount)

def accountOf(holder : Holder) : Account = if holder = Holder::ann then anns else bobs endif

operation addMoney(holder : Holder, amount : Amount) {
  aliases: account = accountOf(holder)
  sync: account.get(sum) ; account.put(amount + sum)
}

operation withdraw(holder : Holder, code : Pin, amount : Amount) {
  sync: accountOf(holder).debit(code, amount) ; ^payOut(amount)
}

-- Both sides need a balance at once, so no account can pay itself.
operation transfer(from : Holder, code : Pin, to : Holder, amount : Amount) {
  sync: accountOf(from).debit(code, amount) & accountOf(to).credit(amount)
}

operation changePin(holder : Holder, old : Pin, fresh : Pin) {
  sync: accountOf(holder).recode(old, fresh)
}

query balanceOf(holder : Holder, code : Pin) : Integer {
  sync: accountOf(holder).unlock(code) & accountOf(holder).look(sum)
  post: result = sum
}

invariant OneBalance for Account: balance->size() = 1 and pin->size() = 1
property BothFull: possibly Account.allInstances()->forAll(balance->includes(Ceiling))
