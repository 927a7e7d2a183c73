-- roaring's RoaringBitmap. `other` is a second bitmap, for the operations on two. Ranges include both ends.

system Bitmap {
  values : Set(Value)
  other : Set(Value)
}

type Value = 0..4294967295
type Count = Integer where self >= 0
-- The model keeps each value of a range.
const LongestInsert : Integer = 100

def ascending(all : Set(Value)) : Sequence(Value) = all->sortedBy(v | v)->asSequence()
def between(first : Value, last : Value) : Set(Value) = values->select(v | first <= v and v <= last)

operation insert(value : Value) : Boolean { post: result = values@pre->excludes(value) and values->includes(value) }
operation insertRange(first : Value, last : Value) : Integer {
  assume: last - first < LongestInsert
  post: values = values@pre->union(Set{first..last}) and result = values->size() - values@pre->size()
}
operation tryPush(value : Value) : Boolean {
  aliases: fits = values->forAll(v | v < value)
  post: result = fits and (fits implies values->includes(value))
}
operation extend(more : Sequence(Value)) { post: values = values@pre->union(more->asSet()) }
operation remove(value : Value) : Boolean { post: result = values@pre->includes(value) and values->excludes(value) }
operation removeRange(first : Value, last : Value) : Integer {
  aliases: gone = between(first, last)
  post: result = gone->size() and values = values@pre - gone
}
operation removeSmallest(n : Count) { post: values = ascending(values@pre)->drop(n.min(values@pre->size()))->asSet() }
operation removeBiggest(n : Count) { post: values = ascending(values@pre)->take((values@pre->size() - n).max(0))->asSet() }
operation clear { post: values = Set{} }
-- This changes only how the values are stored.
operation optimize
operation swapWithOther { post: values = other@pre and other = values@pre }
operation unionWith { post: values = values@pre->union(other) }
operation intersectWith { post: values = values@pre->intersection(other) }
operation differenceWith { post: values = values@pre - other }
operation symmetricDifferenceWith { post: values = values@pre->symmetricDifference(other) }

query contains(value : Value) : Boolean = values->includes(value)
query containsRange(first : Value, last : Value) : Boolean = between(first, last)->size() >= last - first + 1
query rangeCardinality(first : Value, last : Value) : Integer = between(first, last)->size()
query len : Integer = values->size()
query isEmpty : Boolean = values->isEmpty()
query min : Value[0..1] = if values->isEmpty() then null else values->min() endif
query max : Value[0..1] = if values->isEmpty() then null else values->max() endif
query rank(value : Value) : Integer = between(0, value)->size()
query select(n : Value) : Value[0..1] = if n < values->size() then ascending(values)->at(n + 1) else null endif
query iter : Sequence(Value) = ascending(values)
query iterRev : Sequence(Value) = ascending(values)->reverse()
query isSubset : Boolean = other->includesAll(values)
query isDisjoint : Boolean = values->intersection(other)->isEmpty()
query intersectionLen : Integer = values->intersection(other)->size()
query equalsOther : Boolean = (values = other)
