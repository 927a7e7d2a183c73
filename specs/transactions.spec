-- A register with transactions that nest to any depth.

system Register {
  value : Integer = 0
  -- The value at the start of each open transaction, the innermost first.
  saved : Sequence(Integer)
}

operation write(next : Integer) {
  post: value = next
}

operation begin {
  post: saved = saved@pre->prepend(value)
}

operation commit {
  pre: saved->notEmpty()
  post: saved = saved@pre->tail()
}

operation rollback {
  pre: saved->notEmpty()
  post: value = saved@pre->first() and saved = saved@pre->tail()
}

query read : Integer = value
