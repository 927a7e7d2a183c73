-- heapless's Deque. A refusal is the documented panic.

system Deque {
  items : Sequence(Integer)
}

const Capacity : Integer = 8
type Index = Integer where self >= 0

def itemAt(index : Integer) : Integer[0..1] = if 0 <= index and index < items->size() then items->at(index + 1) else null endif
def replaced(all : Sequence(Integer), index : Integer, item : Integer) : Sequence(Integer) =
  all->excludingAt(index + 1)->insertAt(index + 1, item)
def swapped(i : Integer, j : Integer) : Sequence(Integer) = replaced(replaced(items, i, items->at(j + 1)), j, items->at(i + 1))

-- The result is what `Err` holds.
operation pushBack(item : Integer) : Integer[0..1] {
  post: if items@pre->size() = Capacity then result = item else result = null and items = items@pre->append(item) endif
}
operation pushFront(item : Integer) : Integer[0..1] {
  post: if items@pre->size() = Capacity then result = item else result = null and items = items@pre->prepend(item) endif
}
operation popBack : Integer[0..1] {
  aliases: last = items->size() - 1, found = itemAt(last)
  post: result = found and (found <> null implies items = items@pre->take(last))
}
operation popFront : Integer[0..1] {
  aliases: found = itemAt(0)
  post: result = found and (found <> null implies items = items@pre->tail())
}
-- The predicates of the next three hold for the items below `limit`.
operation popBackIf(limit : Integer) : Integer[0..1] {
  aliases: last = items->size() - 1, found = itemAt(last)
  post: if found <> null and found < limit then result = found and items = items@pre->take(last) else result = null endif
}
operation popFrontIf(limit : Integer) : Integer[0..1] {
  aliases: found = itemAt(0)
  post: if found <> null and found < limit then result = found and items = items@pre->tail() else result = null endif
}
operation retain(limit : Integer) { post: items = items@pre->select(item | item < limit) }
-- get_mut
operation replace(index : Index, item : Integer) : Integer[0..1] {
  aliases: found = itemAt(index)
  post: result = found and (found <> null implies items = replaced(items@pre, index, item))
}
operation swap(i : Index, j : Index) {
  aliases: updated = swapped(i, j)
  pre: i < items->size() and j < items->size()
  post: items = updated
}
operation swapRemoveBack(index : Index) : Integer[0..1] {
  aliases: found = itemAt(index), last = items->size() - 1, rest = swapped(index, last)->take(last)
  post: result = found and (found <> null implies items = rest)
}
operation swapRemoveFront(index : Index) : Integer[0..1] {
  aliases: found = itemAt(index), rest = swapped(index, 0)->tail()
  post: result = found and (found <> null implies items = rest)
}
operation makeContiguous : Sequence(Integer) { post: result = items }
operation truncate(len : Index) { post: len < items@pre->size() implies items = items@pre->take(len) }
operation extend(more : Sequence(Integer)) {
  assume: items->size() + more->size() <= Capacity
  post: items = items@pre->union(more)
}
operation clear { post: items = Sequence{} }

query front : Integer[0..1] = itemAt(0)
query back : Integer[0..1] = itemAt(items->size() - 1)
query get(index : Index) : Integer[0..1] = itemAt(index)
query len : Integer = items->size()
query isEmpty : Boolean = items->isEmpty()
query isFull : Boolean = items->size() = Capacity
query iter : Sequence(Integer) = items
query iterRev : Sequence(Integer) = items->reverse()
-- The two slices, joined.
query asSlices : Sequence(Integer) = items
-- The items of a clone, by into_iter.
query cloned : Sequence(Integer) = items
