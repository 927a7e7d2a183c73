-- fixedbitset's FixedBitSet. `other` is a second set, for the operations on two.
-- A refusal is the documented panic.

system BitSet {
  length : Length = 0
  bits : Set(Integer)
  otherLength : Length = 0
  other : Set(Integer)
}

const MostBits : Integer = 300
type Length = 0..MostBits
type Index = Integer where self >= 0

def ascending(all : Set(Integer)) : Sequence(Integer) = all->sortedBy(bit | bit)->asSequence()
def between(start : Integer, end : Integer) : Set(Integer) = bits->select(bit | start <= bit and bit < end)
def isRange(start : Integer, end : Integer) : Boolean = start <= end and end <= length

operation withCapacity(size : Length) { post: length = size and bits = Set{} }
operation grow(size : Length) { post: length = length@pre.max(size) }
operation growAndInsert(bit : 0..MostBits - 1) { post: length = length@pre.max(bit + 1) and bits->includes(bit) }
operation put(bit : Index) : Boolean {
  pre: bit < length
  post: result = bits@pre->includes(bit) and bits->includes(bit)
}
operation set(bit : Index, enabled : Boolean) {
  pre: bit < length
  post: if enabled then bits->includes(bit) else bits->excludes(bit) endif
}
operation toggle(bit : Index) {
  pre: bit < length
  post: if bits@pre->includes(bit) then bits->excludes(bit) else bits->includes(bit) endif
}
operation setRange(start : Index, end : Index, enabled : Boolean) {
  pre: isRange(start, end)
  post: bits = if enabled then bits@pre->union(Set{start..end - 1}) else bits@pre - between@pre(start, end) endif
}
operation toggleRange(start : Index, end : Index) {
  pre: isRange(start, end)
  post: bits = bits@pre->symmetricDifference(Set{start..end - 1})
}
operation clear { post: bits = Set{} }
operation swapWithOther { post: length = otherLength@pre and bits = other@pre and otherLength = length@pre and other = bits@pre }
operation unionWith { post: length = length@pre.max(otherLength) and bits = bits@pre->union(other) }
operation intersectWith { post: bits = bits@pre->intersection(other) }
operation differenceWith { post: bits = bits@pre - other }
operation symmetricDifferenceWith { post: length = length@pre.max(otherLength) and bits = bits@pre->symmetricDifference(other) }

query len : Integer = length
query isClear : Boolean = bits->isEmpty()
query isFull : Boolean = bits->size() = length
query contains(bit : Index) : Boolean = bits->includes(bit)
query countOnes(start : Index, end : Index) : Integer {
  pre: isRange(start, end)
  post: result = between(start, end)->size()
}
query containsAnyInRange(start : Index, end : Index) : Boolean {
  pre: isRange(start, end)
  post: result = between(start, end)->notEmpty()
}
query minimum : Integer[0..1] = if bits->isEmpty() then null else bits->min() endif
query maximum : Integer[0..1] = if bits->isEmpty() then null else bits->max() endif
query ones : Sequence(Integer) = ascending(bits)
query zeroes : Sequence(Integer) = Sequence{0..length - 1}->reject(bit | bits->includes(bit))
query unionCount : Integer = bits->union(other)->size()
query intersectionCount : Integer = bits->intersection(other)->size()
query differenceCount : Integer = (bits - other)->size()
query symmetricDifferenceCount : Integer = bits->symmetricDifference(other)->size()
query isSubset : Boolean = other->includesAll(bits)
query isDisjoint : Boolean = bits->intersection(other)->isEmpty()
