-- lru's LruCache.

system LruCache {
  -- null for a cache without a bound
  limit : Size[0..1] = 3
  -- From the most recently used to the least.
  entries : Sequence(Entry)
}

type Size = 1..16
type Entry = Tuple(key : Integer, value : Integer)

def has(k : Integer) : Boolean = entries->exists(e | e.key = k)
def entryOf(k : Integer) : Entry[0..1] = if has(k) then entries->any(e | e.key = k) else null endif
def valueOf(k : Integer) : Integer[0..1] = if has(k) then entryOf(k).value else null endif
def without(k : Integer) : Sequence(Entry) = entries->reject(e | e.key = k)
def full() : Boolean = limit <> null and entries->size() = limit
def newest() : Entry[0..1] = if entries->isEmpty() then null else entries->first() endif
def oldest() : Entry[0..1] = if entries->isEmpty() then null else entries->last() endif
def allButOldest() : Sequence(Entry) = entries->take(entries->size() - 1)

-- The entries once k holds v and is the most recently used.
def stored(k : Integer, v : Integer) : Sequence(Entry) =
  (if has(k) then without(k) elsif full() then allButOldest() else entries endif)->prepend(Tuple{key = k, value = v})
def touched(k : Integer) : Sequence(Entry) = if has(k) then stored(k, valueOf(k)) else entries endif

-- The constructors, each of which replaces the cache.
operation create(capacity : Size) { post: limit = capacity and entries = Sequence{} }
operation unbounded { post: limit = null and entries = Sequence{} }
-- The cache is replaced by its clone.
operation cloneSelf

operation put(key : Integer, value : Integer) : Integer[0..1] {
  aliases: old = valueOf(key), updated = stored(key, value)
  post: result = old and entries = updated
}
operation push(key : Integer, value : Integer) : Entry[0..1] {
  aliases: displaced = if has(key) then entryOf(key) elsif full() then oldest() else null endif, updated = stored(key, value)
  post: result = displaced and entries = updated
}
operation get(key : Integer) : Integer[0..1] {
  aliases: found = valueOf(key), updated = touched(key)
  post: result = found and entries = updated
}
operation getKeyValue(key : Integer) : Entry[0..1] {
  aliases: found = entryOf(key), updated = touched(key)
  post: result = found and entries = updated
}
-- Writes through the reference, and returns what it held.
operation getMut(key : Integer, value : Integer) : Integer[0..1] {
  aliases: old = valueOf(key), updated = stored(key, value)
  post: result = old and (old <> null implies entries = updated)
}
operation peekMut(key : Integer, value : Integer) : Integer[0..1] {
  aliases: old = valueOf(key), updated = entries->collect(e | if e.key = key then Tuple{key = key, value = value} else e endif)
  post: result = old and entries = updated
}
operation getOrInsert(key : Integer, value : Integer) : Integer {
  aliases: kept = if has(key) then valueOf(key) else value endif, updated = stored(key, kept)
  post: result = kept and entries = updated
}
-- null stands for the closure's error.
operation tryGetOrInsert(key : Integer, value : Integer[0..1]) : Integer[0..1] {
  aliases: kept = if has(key) then valueOf(key) else value endif, updated = stored(key, kept)
  post: result = kept and (kept <> null implies entries = updated)
}
operation pop(key : Integer) : Integer[0..1] {
  aliases: found = valueOf(key), rest = without(key)
  post: result = found and entries = rest
}
operation popEntry(key : Integer) : Entry[0..1] {
  aliases: found = entryOf(key), rest = without(key)
  post: result = found and entries = rest
}
operation popLru : Entry[0..1] {
  aliases: found = oldest(), rest = allButOldest()
  post: result = found and (found <> null implies entries = rest)
}
operation popMru : Entry[0..1] {
  aliases: found = newest(), rest = entries->tail()
  post: result = found and (found <> null implies entries = rest)
}
operation promote(key : Integer) : Boolean {
  aliases: found = has(key), updated = touched(key)
  post: result = found and entries = updated
}
operation demote(key : Integer) : Boolean {
  aliases: found = has(key), updated = without(key)->append(entryOf(key))
  post: result = found and (found implies entries = updated)
}
operation resize(capacity : Size) {
  aliases: kept = entries->take(capacity.min(entries->size()))
  post: limit = capacity and entries = kept
}
operation clear { post: entries = Sequence{} }

query peek(key : Integer) : Integer[0..1] = valueOf(key)
query peekLru : Entry[0..1] = oldest()
query peekMru : Entry[0..1] = newest()
query contains(key : Integer) : Boolean = has(key)
query len : Integer = entries->size()
query isEmpty : Boolean = entries->isEmpty()
query cap : Integer[0..1] = limit
query iter : Sequence(Entry) = entries
query iterRev : Sequence(Entry) = entries->reverse()
