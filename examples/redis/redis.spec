-- Redis strings, lists, sorted sets, RENAME and WATCH/MULTI/EXEC, from the command reference.
system Redis { data : Map(Key, Value) }

enum Key { k1, k2 }
enum Value { nil, text(s : String), list(items : Sequence(String)), zset(scores : Map(String, Integer)) }
actor Client { watched : Set(Key)  dirty : Boolean = false }
objects { alice : Client  bob : Client }

refusal wrongType  refusal noSuchKey  refusal outOfRange  refusal notInteger  refusal overflow

def at(k : Key) : Value = data->getOrElse(k, Value::nil)
def has(k : Key) : Boolean = data->includesKey(k)
-- Each is invalid for a key of another type.
def text(k : Key) : String[0..1] = if has(k) then at(k).s else null endif
def list(k : Key) : Sequence(String) = if has(k) then at(k).items else Sequence{} endif
def zset(k : Key) : Map(String, Integer) = if has(k) then at(k).scores else Map{} endif
def fits(n : Integer) : Boolean = -0x8000000000000000 <= n and n < 0x8000000000000000
def absolute(i : Integer, n : Integer) : Integer = if i < 0 then i + n else i endif
def slice(l : Sequence(String), start : Integer, stop : Integer) : Sequence(String) =
  l->take(absolute(stop, l->size()).max(-1) + 1)->drop(absolute(start, l->size()).max(0))
def dropFirst(l : Sequence(String), v : String, n : Integer) : Sequence(String) =
  if n = 0 or l->excludes(v) then l else dropFirst(l->excludingAt(l->indexOf(v)), v, n - 1) endif

effect store(k : Key, v : Value) =
  data = if Set{Value::nil, Value::list(Sequence{}), Value::zset(Map{})}->includes(v) then data@pre->excluding(k) else data@pre->including(k, v) endif and touch(Set{k})
effect touch(keys : Set(Key)) = Client.allInstances()->forAll(c | not c.watched->excludesAll(keys) implies c.dirty)

operation set(key : Key, value : String, nx : Boolean) : Boolean from Client {
  post: result = not (nx and has@pre(key)) and (result implies store(key, Value::text(value)))
}
query get(key : Key) : String[0..1] from Client { pre: not text(key).oclIsInvalid() else wrongType  post: result = text(key) }
operation append(key : Key, value : String) : Integer from Client {
  aliases: joined = if has(key) then text(key) + value else value endif
  pre: joined.isDefined() else wrongType
  post: store(key, Value::text(joined)) and result = joined.toBytes()->size()
}
operation incrBy(key : Key, by : I64) : Integer from Client {
  aliases: old = if has(key) then text(key) else '0' endif, total = old.toInteger() + by
  pre: old.isDefined() else wrongType
  pre: old.matches('0|-?[1-9][0-9]*') and fits(old.toInteger()) else notInteger  pre: fits(total) else overflow
  post: store(key, Value::text(total.toString())) and result = total
}
operation del(key : Key) : Boolean from Client { post: result = has@pre(key) and (result implies store(key, Value::nil)) }
operation rename(source : Key, target : Key) from Client {
  pre: has(source) else noSuchKey
  post: source <> target implies (data = data@pre->excluding(source)->including(target, at@pre(source)) and touch(Set{source, target}))
}

operation rpush(key : Key, value : String) : Integer from Client {
  aliases: l = list(key)->append(value)
  pre: l.isDefined() else wrongType
  post: store(key, Value::list(l)) and result = l->size()
}
operation lpop(key : Key) : String[0..1] from Client {
  aliases: l = list(key)
  pre: l.isDefined() else wrongType
  post: if l->isEmpty() then result = null else store(key, Value::list(l->tail())) and result = l->first() endif
}
query lrange(key : Key, start : Integer, stop : Integer) : Sequence(String) from Client {
  pre: list(key).isDefined() else wrongType
  post: result = slice(list(key), start, stop)
}
operation ltrim(key : Key, start : Integer, stop : Integer) from Client {
  pre: list(key).isDefined() else wrongType
  post: has@pre(key) implies store(key, Value::list(slice(list@pre(key), start, stop)))
}
operation lset(key : Key, index : Integer, value : String) from Client {
  aliases: l = list(key), i = absolute(index, l->size()) + 1
  pre: l.isDefined() else wrongType  pre: has(key) else noSuchKey  pre: 1 <= i and i <= l->size() else outOfRange
  post: store(key, Value::list(l->excludingAt(i)->insertAt(i, value)))
}
operation linsert(key : Key, before : Boolean, pivot : String, value : String) : Integer from Client {
  aliases: l = list(key), i = l->indexOf(pivot) + if before then 0 else 1 endif
  pre: l.isDefined() else wrongType
  post:
    if l->isEmpty() then result = 0 elsif l->excludes(pivot) then result = -1
    else store(key, Value::list(l->insertAt(i, value))) and result = l->size() + 1 endif
}
operation lrem(key : Key, count : Integer, value : String) : Integer from Client {
  aliases: l = list(key),
    rest = if count = 0 then l->excluding(value) elsif count > 0 then dropFirst(l, value, count) else dropFirst(l->reverse(), value, -count)->reverse() endif
  pre: l.isDefined() else wrongType
  post: result = l->size() - rest->size() and (result > 0 implies store(key, Value::list(rest)))
}

operation zadd(key : Key, score : -1000..1000, member : String, gt : Boolean) : Integer from Client {
  aliases: z = zset(key), isNew = not z->includesKey(member)
  pre: z.isDefined() else wrongType
  post: result = if isNew then 1 else 0 endif and
    ((isNew or score > z->at(member) or score < z->at(member) and not gt) implies store(key, Value::zset(z->including(member, score))))
}
operation zrem(key : Key, member : String) : Integer from Client {
  aliases: z = zset(key)
  pre: z.isDefined() else wrongType
  post: if z->includesKey(member) then store(key, Value::zset(z->excluding(member))) and result = 1 else result = 0 endif
}
query zrange(key : Key, start : Integer, stop : Integer) : Sequence(String) from Client {
  pre: zset(key).isDefined() else wrongType
  post: result = slice(zset(key)->keys()->sortedBy(m | m)->sortedBy(m | zset(key)->at(m))->asSequence(), start, stop)
}

operation watch(key : Key) from Client { post: sender.watched->includes(key) }
operation unwatch from Client { post: sender.watched->isEmpty() and not sender.dirty }
-- MULTI ; SET key value ; EXEC, and whether it ran.
operation transact(key : Key, value : String) : Boolean from Client {
  post: sender.watched->isEmpty() and not sender.dirty and result = not sender.dirty@pre and (result implies store(key, Value::text(value)))
}
