-- A bank account with an overdraft. It has no chart: its states are conditions on its attributes.

system Account {
  balance : Integer = 0
  closed : Boolean = false
}

const Overdraft : Integer = 100

type Amount = 1..1000

invariant WithinOverdraft: balance >= -Overdraft
invariant SettledWhenClosed: closed implies balance = 0

states Standing {
  Settled: not closed and balance = 0
  InCredit: not closed and balance > 0
  Overdrawn: not closed and balance < 0
  Closed: closed
}

operation deposit(amount : Amount) : Integer {
  pre: not closed
  post: balance += amount and result = balance
}

operation withdraw(amount : Amount) : Integer {
  description: 'A withdrawal may overdraw the account, but none is made from an overdrawn one.'
  pre: not closed and balance >= 0 and amount <= balance + Overdraft
  post: balance -= amount and result = balance
}

operation close {
  pre: not closed and balance = 0
  post: closed = true
}

operation reopen {
  pre: closed
  post: closed = false
}
