-- A branch that shows only in later steps.
system Coin { heads : Integer = 0  tosses : Integer = 0 }
message paid(amount : Integer)
operation toss { pre: tosses < 3  post: tosses += 1 and (heads += 1 or true) }
operation cash { post: (heads@pre > 0 implies ^paid(10 * heads@pre)) and heads = 0 and tosses = 0 }
query count : Integer = heads
