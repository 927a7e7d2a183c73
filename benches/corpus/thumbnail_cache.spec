-- A least-recently-used cache of 16 thumbnails, with pinning and hit statistics.
system ThumbnailCache {
  sizes : Map(String, Integer)
  recency : Sequence(String)
  pinned : Set(String)
  hits : Integer = 0
  misses : Integer = 0
}
const Capacity : Integer = 16
const MaxPinned : Integer = 4
message evicted(path : String)
invariant Bounded: recency->size() <= Capacity and recency->size() = sizes->size()

operation store(path : String, bytes : 1..65536) {
  aliases: victim = recency->any(p | pinned->excludes(p))
  pre: path <> ''
  post:
    if sizes@pre->includesKey(path) or sizes@pre->size() < Capacity then
      sizes = sizes@pre->including(path, bytes) and recency = recency@pre->excluding(path)->append(path)
    else
      sizes = sizes@pre->excluding(victim)->including(path, bytes) and
      recency = recency@pre->excluding(victim)->append(path) and ^evicted(victim)
    endif
}
operation fetch(path : String) : Integer[0..1] {
  post:
    if sizes->includesKey(path) then
      hits += 1 and recency = recency@pre->excluding(path)->append(path) and result = sizes->at(path)
    else misses += 1 and result = null
    endif
}
operation pin(path : String) {
  pre: sizes->includesKey(path) and pinned->excludes(path) and pinned->size() < MaxPinned
  post: pinned->includes(path)
}
operation unpin(path : String) { pre: pinned->includes(path)  post: pinned->excludes(path) }
operation invalidate(path : String) {
  pre: sizes->includesKey(path)
  post: sizes = sizes@pre->excluding(path) and recency = recency@pre->excluding(path) and pinned->excludes(path)
}
query bytesUsed : Integer = sizes->values()->sum()
query hitPercent : Integer = if hits + misses = 0 then 0 else (100 * hits) div (hits + misses) endif
