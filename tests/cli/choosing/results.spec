-- Results that no equation sets.
system Results { items : Set(Integer) }
operation add(x : 0..9) { pre: items->size() < 3  post: items->includes(x) }
query some : Integer { pre: items->notEmpty()  post: items->exists(each | each = result) }
query maybe : Integer[0..1] { post: result = null or items->exists(each | each = result) }
query listed : Sequence(Integer) { post: result->size() = items->size() and result->asSet() = items }
query above(x : 0..9) : Tuple(low : Integer, high : Real) { post: result.low > x and result.high >= result.low }
