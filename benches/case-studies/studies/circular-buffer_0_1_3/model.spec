-- circular-buffer's CircularBuffer: std's VecDeque, but a full buffer drops from its other end.

system CircularBuffer {
  -- From the front to the back. The crate counts from 0, and OCL from 1.
  items : Sequence(Integer)
}

const Capacity : Integer = 4
type Index = 0..2 * Capacity

def frontmost(all : Sequence(Integer), n : Integer) : Sequence(Integer) =
  if all->size() > n then all->take(n) else all endif
def backmost(all : Sequence(Integer), n : Integer) : Sequence(Integer) =
  if all->size() > n then all->drop(all->size() - n) else all endif
def itemAt(index : Integer) : Integer[0..1] =
  if 0 <= index and index < items->size() then items->at(index + 1) else null endif
def swapped(i : Integer, j : Integer) : Sequence(Integer) =
  Sequence{0..items->size() - 1}->collect(k | items->at(1 + if k = i then j elsif k = j then i else k endif))

operation pushBack(item : Integer) {
  post: items = backmost(items@pre->append(item), Capacity)
}

operation pushFront(item : Integer) {
  post: items = frontmost(items@pre->prepend(item), Capacity)
}

operation popBack : Integer[0..1] {
  aliases: last = items->size() - 1, found = itemAt(last)
  post: result = found and (found <> null implies items = items@pre->take(last))
}

operation popFront : Integer[0..1] {
  aliases: found = itemAt(0)
  post: result = found and (found <> null implies items = items@pre->tail())
}

operation remove(index : Index) : Integer[0..1] {
  aliases: found = itemAt(index)
  post: result = found and (found <> null implies items = items@pre->excludingAt(index + 1))
}

operation swap(i : Index, j : Index) {
  aliases: updated = swapped(i, j)
  assume: i < items->size() and j < items->size()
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

operation truncateBack(len : Index) {
  post: items = frontmost(items@pre, len)
}

operation truncateFront(len : Index) {
  post: items = backmost(items@pre, len)
}

operation extendFromSlice(other : Sequence(Integer)) {
  post: items = backmost(items@pre->union(other), Capacity)
}

operation clear {
  post: items = Sequence{}
}

query front : Integer[0..1] = itemAt(0)
query back : Integer[0..1] = itemAt(items->size() - 1)
query get(index : Index) : Integer[0..1] = itemAt(index)
query len : Integer = items->size()
query isEmpty : Boolean = items->isEmpty()
query isFull : Boolean = items->size() = Capacity
query iter : Sequence(Integer) = items
query iterRev : Sequence(Integer) = items->reverse()
query toVec : Sequence(Integer) = items

query range(start : Index, end : Index) : Sequence(Integer) {
  assume: start <= end and end <= items->size()
  post: result = items->take(end)->drop(start)
}
