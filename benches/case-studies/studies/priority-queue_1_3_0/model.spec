-- priority-queue's DoublePriorityQueue. The crate does not say which of two items with equal
-- priorities comes first, so peeks show only the priority, and pops assume that there is no tie.

system DoublePriorityQueue {
  priorities : Map(Integer, Integer)
}

type Entry = Tuple(item : Integer, priority : Integer)

def priorityOf(item : Integer) : Integer[0..1] =
  if priorities->includesKey(item) then priorities->at(item) else null endif
def lowest() : Integer[0..1] = if priorities->isEmpty() then null else priorities->values()->min() endif
def highest() : Integer[0..1] = if priorities->isEmpty() then null else priorities->values()->max() endif
def itemsAt(priority : Integer) : Set(Integer) = priorities->keys()->select(k | priorities->at(k) = priority)
def isUntied(priority : Integer[0..1]) : Boolean = priority = null or itemsAt(priority)->size() = 1

effect set(item : Integer, priority : Integer) = priorities = priorities@pre->including(item, priority)

operation push(item : Integer, priority : Integer) : Integer[0..1] {
  aliases: old = priorityOf(item)
  post: result = old and set(item, priority)
}

operation pushIncrease(item : Integer, priority : Integer) : Integer[0..1] {
  aliases: old = priorityOf(item)
  post: if old = null or priority > old then result = old and set(item, priority) else result = priority endif
}

operation pushDecrease(item : Integer, priority : Integer) : Integer[0..1] {
  aliases: old = priorityOf(item)
  post: if old = null or priority < old then result = old and set(item, priority) else result = priority endif
}

operation changePriority(item : Integer, priority : Integer) : Integer[0..1] {
  aliases: old = priorityOf(item)
  post: result = old and (old <> null implies set(item, priority))
}

operation remove(item : Integer) : Integer[0..1] {
  aliases: old = priorityOf(item)
  post: result = old and priorities = priorities@pre->excluding(item)
}

operation popMin : Entry[0..1] {
  aliases: p = lowest(), item = itemsAt(p)->any(true)
  assume: isUntied(p)
  post:
    if p = null then
      result = null
    else
      result = Tuple{item = item, priority = p} and priorities = priorities@pre->excluding(item)
    endif
}

operation popMax : Entry[0..1] {
  aliases: p = highest(), item = itemsAt(p)->any(true)
  assume: isUntied(p)
  post:
    if p = null then
      result = null
    else
      result = Tuple{item = item, priority = p} and priorities = priorities@pre->excluding(item)
    endif
}

operation clear {
  post: priorities = Map{}
}

query peekMin : Integer[0..1] = lowest()
query peekMax : Integer[0..1] = highest()
query getPriority(item : Integer) : Integer[0..1] = priorityOf(item)
query len : Integer = priorities->size()
query isEmpty : Boolean = priorities->isEmpty()
query iter : Map(Integer, Integer) = priorities

-- The priorities that `into_sorted_iter` yields on a clone, from the front and from the back.
query ascending : Sequence(Integer) = priorities->values()->asSequence()->sortedBy(p | p)
query descending : Sequence(Integer) = priorities->values()->asSequence()->sortedBy(p | -p)
