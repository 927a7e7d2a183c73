-- min-max-heap's MinMaxHeap.

system MinMaxHeap {
  -- In ascending order.
  items : Sequence(Integer)
}

def sorted(all : Sequence(Integer)) : Sequence(Integer) = all->sortedBy(x | x)
def with(all : Sequence(Integer), item : Integer) : Sequence(Integer) =
  all->select(x | x <= item)->append(item)->union(all->select(x | x > item))
def least(all : Sequence(Integer)) : Integer[0..1] = if all->isEmpty() then null else all->first() endif
def greatest(all : Sequence(Integer)) : Integer[0..1] = if all->isEmpty() then null else all->last() endif
def withoutLeast(all : Sequence(Integer)) : Sequence(Integer) = if all->isEmpty() then all else all->tail() endif
def withoutGreatest(all : Sequence(Integer)) : Sequence(Integer) =
  if all->isEmpty() then all else all->take(all->size() - 1) endif

operation push(item : Integer) { post: items = with(items@pre, item) }
operation popMin : Integer[0..1] { post: result = least(items@pre) and items = withoutLeast(items@pre) }
operation popMax : Integer[0..1] { post: result = greatest(items@pre) and items = withoutGreatest(items@pre) }
operation pushPopMin(item : Integer) : Integer {
  aliases: grown = with(items, item)
  post: result = grown->first() and items = withoutLeast(grown)
}
operation pushPopMax(item : Integer) : Integer {
  aliases: grown = with(items, item)
  post: result = grown->last() and items = withoutGreatest(grown)
}
operation replaceMin(item : Integer) : Integer[0..1] {
  post: result = least(items@pre) and items = with(withoutLeast(items@pre), item)
}
operation replaceMax(item : Integer) : Integer[0..1] {
  post: result = greatest(items@pre) and items = with(withoutGreatest(items@pre), item)
}
operation extend(list : Sequence(Integer)) { post: items = sorted(items@pre->union(list)) }
operation fromVec(list : Sequence(Integer)) { post: items = sorted(list) }
operation drain : Bag(Integer) { post: result = items@pre->asBag() and items = Sequence{} }
operation drainAsc : Sequence(Integer) { post: result = items@pre and items = Sequence{} }
operation drainDesc : Sequence(Integer) { post: result = items@pre->reverse() and items = Sequence{} }
operation clear { post: items = Sequence{} }
operation reserve(additional : 0..100)
operation shrinkToFit
-- The heap is replaced by its clone.
operation cloneSelf

query peekMin : Integer[0..1] = least(items)
query peekMax : Integer[0..1] = greatest(items)
query len : Integer = items->size()
query isEmpty : Boolean = items->isEmpty()
query iter : Bag(Integer) = items->asBag()
-- These consume a clone.
query intoVec : Bag(Integer) = items->asBag()
query intoVecAsc : Sequence(Integer) = items
query intoVecDesc : Sequence(Integer) = items->reverse()
