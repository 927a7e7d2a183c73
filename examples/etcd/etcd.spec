-- etcd's keys, transactions, leases and watches, as the reference of its API v3 describes them.
system Etcd {
  -- A reset deletes the keys, and the revision goes on.
  revision : Integer = choose where revision >= 1
  store : Map(Key, Entry)
  -- The time from which each may expire.
  leases : Map(LeaseId, Integer)
  restarted : Integer = 0
  watched : Key[0..1]
  -- The changes of that key that the watcher is yet to be told.
  untold : Sequence(Change)
}

-- The shortest lease that the server grants, in the way that `etcd.toml` starts it.
const Ttl : Integer = 1s

type Key = String where self.size() >= 1
type LeaseId = I64 where self > 0
type Entry = Tuple(value : String, create : Integer, modified : Integer, version : Integer, lease : Integer)
type Change = Tuple(key : String, value : String[0..1], revision : Integer)
enum Field { version, create, modified }
enum Relation { equal, greater, less, notEqual }

refusal leaseNotFound
message changed(change : Change)

def entry(key : Key) : Entry =
  store->getOrElse(key, Tuple{value = '', create = 0, modified = 0, version = 0, lease = 0})
def fieldOf(e : Entry, f : Field) : Integer =
  if f = Field::version then e.version elsif f = Field::create then e.create else e.modified endif
def holds(a : Integer, r : Relation, b : Integer) : Boolean =
  if r = Relation::equal then a = b
  elsif r = Relation::greater then a > b
  elsif r = Relation::less then a < b
  else a <> b endif
def attached(id : LeaseId) : Set(Key) = store->keys()->select(k | store->at(k).lease = id)->asSet()

effect write(key : Key, value : String, lease : Integer) =
  let old = entry@pre(key), next = revision@pre + 1 in
    revision = next
    and store = store@pre->including(key, Tuple{
      value = value, create = if old.version = 0 then next else old.create endif,
      modified = next, version = old.version + 1, lease = lease})
    and (watched = key implies untold = untold@pre->append(Tuple{key = key, value = value, revision = next}))
effect remove(keys : Set(Key)) =
  keys->notEmpty() implies (
    revision += 1
    and store = store@pre->reject(k <- e | keys->includes(k))
    and ((watched <> null and keys->includes(watched))
      implies untold = untold@pre->append(Tuple{key = watched, value = null, revision = revision})))
effect drop(id : LeaseId) = leases = leases@pre->excluding(id) and remove(attached@pre(id))

operation put(key : Key, value : String, lease : I64) : Integer {
  pre: lease = 0 or leases->includesKey(lease) else leaseNotFound
  post: write(key, value, lease) and result = revision
}

operation deleteKey(key : Key) : Boolean {
  post: result = store@pre->includesKey(key) and (result implies remove(Set{key}))
}

operation compareAndSwap(key : Key, field : Field, relation : Relation, operand : I64, value : String) : Boolean {
  post: result = holds(fieldOf(entry@pre(key), field), relation, operand) and (result implies write(key, value, 0))
}

query get(key : Key) : Entry[0..1] = if store->includesKey(key) then store->at(key) else null endif
query current : Integer = revision

operation grant(id : 1..2) {
  pre: not leases->includesKey(id)
  post: leases = leases@pre->including(id, now + Ttl)
}

operation revoke(id : LeaseId) {
  pre: leases->includesKey(id) else leaseNotFound
  post: drop(id)
}

query live : Set(LeaseId) = leases->keys()->asSet()

-- The server looks for expired leases twice a second.
internal expire(id : LeaseId) {
  within: 2s
  pre: leases->includesKey(id) and now >= leases->at(id) and now >= restarted + Ttl
  post: drop(id)
}

operation watch(key : Key) {
  assume: watched = null
  post: watched = key
}

internal tell {
  within: 1s
  pre: untold->notEmpty()
  post: ^changed(untold@pre->first()) and untold = untold@pre->tail()
}

-- Keys and leases survive, and each lease starts anew. The watch ends with its connection.
operation kill {
  post: restarted = now and watched = null and untold = Sequence{}
}
