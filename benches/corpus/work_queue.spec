-- A broker's work queue of 100 jobs, with acknowledgements, retries, back pressure and a dead-letter list.
system WorkQueue {
  ready : Sequence(Job)
  inFlight : Map(Integer, Job)
  dead : Sequence(String)
  nextTag : Integer = 1
  throttled : Boolean = false
}
type Job = Tuple(payload : String, attempts : Integer)
const Capacity : Integer = 100
const HighWater : Integer = 80
const LowWater : Integer = 20
const Prefetch : Integer = 5
const MaxAttempts : Integer = 3
message queueFull
message slowDown
message carryOn
message deliver(tag : Integer, payload : String, redelivered : Boolean)
message deadLettered(payload : String)
def depth() : Integer = ready->size() + inFlight->size()
invariant Bounded: depth() <= Capacity

operation publish(text : String, urgent : Boolean) {
  aliases: job = Tuple{payload = text, attempts = 0}, before = depth()
  post:
    if before >= Capacity then ^queueFull()
    else
      ready = (if urgent then ready@pre->prepend(job) else ready@pre->append(job) endif) and
      (if before + 1 >= HighWater and not throttled@pre then throttled = true and ^slowDown() endif)
    endif
}
operation consume {
  aliases: job = ready->first(), tag = nextTag
  pre: ready->notEmpty() and inFlight->size() < Prefetch
  post: ready = ready@pre->tail() and inFlight = inFlight@pre->including(tag, job) and nextTag += 1 and
    ^deliver(tag, job.payload, job.attempts > 0)
}
operation ack(tag : Integer) {
  pre: inFlight->includesKey(tag)
  post: inFlight = inFlight@pre->excluding(tag) and
    (if throttled@pre and depth() <= LowWater then throttled = false and ^carryOn() endif)
}
operation nack(tag : Integer) {
  aliases: job = inFlight->at(tag)
  pre: inFlight->includesKey(tag)
  post: inFlight = inFlight@pre->excluding(tag) and
    if job.attempts + 1 >= MaxAttempts then dead = dead@pre->append(job.payload) and ^deadLettered(job.payload)
    else ready = ready@pre->append(Tuple{payload = job.payload, attempts = job.attempts + 1})
    endif
}
query waiting : Integer = ready->size()
query deadLetters : Sequence(String) = dead
