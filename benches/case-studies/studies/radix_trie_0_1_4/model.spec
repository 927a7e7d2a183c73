-- radix_trie's Trie, with strings as keys. Its iterators promise no order.

system Trie {
  entries : Map(String, Integer)
}

type Entry = Tuple(key : String, value : Integer)

def valueOf(key : String) : Integer[0..1] = if entries->includesKey(key) then entries->at(key) else null endif
def below(prefix : String) : Map(String, Integer) = entries->select(k <- v | k.startsWith(prefix))

-- The entry with the longest key that this one starts with.
def ancestor(key : String) : Entry[0..1] =
  let prefixes = entries->keys()->select(k | key.startsWith(k)) in
  if prefixes->isEmpty() then null
  else let k = prefixes->sortedBy(p | p.size())->last() in Tuple{key = k, value = entries->at(k)} endif

operation insert(key : String, value : Integer) : Integer[0..1] {
  aliases: old = valueOf(key)
  post: result = old and entries = entries@pre->including(key, value)
}
operation remove(key : String) : Integer[0..1] {
  aliases: old = valueOf(key)
  post: result = old and entries = entries@pre->excluding(key)
}
-- Writes through the reference, and returns what it held.
operation getMut(key : String, value : Integer) : Integer[0..1] {
  aliases: old = valueOf(key)
  post: result = old and (old <> null implies entries = entries@pre->including(key, value))
}
-- With a closure that writes `mapped`.
operation mapWithDefault(key : String, mapped : Integer, fallback : Integer) {
  post: entries = entries@pre->including(key, if entries@pre->includesKey(key) then mapped else fallback endif)
}
-- Through the subtrie at `root`, which refuses a key from outside.
operation subtrieInsert(root : String, key : String, value : Integer) : Integer[0..1] {
  aliases: old = valueOf(key)
  assume: entries->includesKey(root)
  pre: key.startsWith(root)
  post: result = old and entries = entries@pre->including(key, value)
}
operation fromIter(list : Sequence(Entry)) {
  post: entries = list->iterate(e; m : Map(String, Integer) = Map{} | m->including(e.key, e.value))
}

query get(key : String) : Integer[0..1] = valueOf(key)
query getAncestor(key : String) : Entry[0..1] = ancestor(key)
query getAncestorValue(key : String) : Integer[0..1] = if ancestor(key) = null then null else ancestor(key).value endif
-- The contents of the subtrie; empty if there is none.
query getRawDescendant(key : String) : Map(String, Integer) = below(key)
-- Whether a key without a value has a subtrie depends on the nodes inside.
query subtrie(key : String) : Map(String, Integer) { assume: entries->includesKey(key)  post: result = below(key) }
query subtrieLen(key : String) : Integer { assume: entries->includesKey(key)  post: result = below(key)->size() }
query subtrieGet(root : String, key : String) : Integer[0..1] {
  assume: entries->includesKey(root)
  pre: key.startsWith(root)
  post: result = valueOf(key)
}
query len : Integer = entries->size()
query isEmpty : Boolean = entries->isEmpty()
query iter : Map(String, Integer) = entries
query keys : Set(String) = entries->keys()
query values : Bag(Integer) = entries->values()->asBag()
