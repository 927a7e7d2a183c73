-- A log agent that buffers up to 2,000 lines, drops the oldest when full, and ships them in batches of 500.
system LogShipper {
  buffer : Sequence(Line)
  threshold : Level = Level::info
  connected : Boolean = false
  dropped : Integer = 0
}
enum Level { debug, info, warning, error }
type Line = Tuple(level : Level, text : String)
const Capacity : Integer = 2000
const Batch : Integer = 500
message shipped(lines : Integer, oldest : String)
message overflow
message lost(lines : Integer)
def rank(l : Level) : Integer =
  if l = Level::debug then 0 elsif l = Level::info then 1 elsif l = Level::warning then 2 else 3 endif
invariant Bounded: buffer->size() <= Capacity

operation log(level : Level, text : String) {
  aliases: line = Tuple{level = level, text = text}
  post:
    if rank(level) >= rank(threshold) then
      if buffer@pre->size() < Capacity then buffer = buffer@pre->append(line)
      else buffer = buffer@pre->tail()->append(line) and dropped += 1 and (dropped@pre = 0 implies ^overflow())
      endif
    endif
}
operation setThreshold(level : Level) { post: threshold = level }
operation connect {
  pre: not connected
  post: connected = true and (dropped@pre > 0 implies ^lost(dropped@pre)) and dropped = 0
}
operation disconnect { pre: connected  post: connected = false }
operation flush {
  aliases: n = buffer->size().min(Batch)
  pre: connected and buffer->notEmpty()
  post: ^shipped(n, buffer@pre->first().text) and buffer = buffer@pre->drop(n)
}
query pending : Integer = buffer->size()
query hasErrors : Boolean = buffer->exists(l | l.level = Level::error)
