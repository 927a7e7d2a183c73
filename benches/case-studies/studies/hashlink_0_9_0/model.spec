-- hashlink's LruCache. Where its documentation is silent, it is read as std's HashMap.

system LruCache {
  limit : Size = 3
  -- From the least recently used to the most.
  entries : Sequence(Entry)
}

type Size = 0..8
type Entry = Tuple(key : Integer, value : Integer)

def has(k : Integer) : Boolean = entries->exists(e | e.key = k)
def entryOf(k : Integer) : Entry = entries->any(e | e.key = k)
def valueOf(k : Integer) : Integer[0..1] = if has(k) then entryOf(k).value else null endif
def without(k : Integer) : Sequence(Entry) = entries->reject(e | e.key = k)
def newest(all : Sequence(Entry), n : Integer) : Sequence(Entry) =
  if all->size() > n then all->drop(all->size() - n) else all endif

operation insert(key : Integer, value : Integer) : Integer[0..1] {
  aliases: old = valueOf(key), grown = without(key)->append(Tuple{key = key, value = value})
  post: result = old and entries = newest(grown, limit)
}

operation get(key : Integer) : Integer[0..1] {
  aliases: found = valueOf(key), touched = without(key)->append(entryOf(key))
  post: result = found and (found <> null implies entries = touched)
}

operation remove(key : Integer) : Integer[0..1] {
  aliases: found = valueOf(key), rest = without(key)
  post: result = found and entries = rest
}

operation removeLru : Entry[0..1] {
  post:
    if entries@pre->isEmpty() then
      result = null
    else
      result = entries@pre->first() and entries = entries@pre->tail()
    endif
}

operation setCapacity(capacity : Size) {
  post: limit = capacity and entries = newest(entries@pre, capacity)
}

operation clear {
  post: entries = Sequence{}
}

query peek(key : Integer) : Integer[0..1] = valueOf(key)
query containsKey(key : Integer) : Boolean = has(key)
query len : Integer = entries->size()
query isEmpty : Boolean = entries->isEmpty()
query capacity : Integer = limit
query iter : Sequence(Entry) = entries
