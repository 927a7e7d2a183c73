system S { items : Sequence(Integer)  closed : Boolean = false  balance : Integer = 0 }
operation book(amount : Integer) { pre: not closed  post: balance += amount }
operation close { post: closed = true }
