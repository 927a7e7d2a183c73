-- Counters that several clients share.

system Counters { counts : Map(String, Integer) }

operation add(key : String) : Integer {
  post: result = counts@pre->getOrElse(key, 0) + 1 and counts = counts@pre->including(key, result)
}

query read(key : String) : Integer = counts->getOrElse(key, 0)
