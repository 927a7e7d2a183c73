-- A database pool that lends any idle connection unseen, retires it after five uses, and queues borrowers when exhausted.
system Pool {
  idle : Set(Slot) = Set{1, 2, 3, 4}
  lent : Map(String, Slot)
  uses : Map(Slot, Integer)
  inTransaction : Set(String)
  waiting : Sequence(String)
}
type Slot = 1..4
const MaxUses : Integer = 5
const MaxWaiting : Integer = 8
message granted(borrower : String)
message queued(position : Integer)
message exhausted
message rolledBack
message reconnected
invariant NoneLost: idle->size() + lent->size() = 4

operation borrow(who : String) {
  pre: not lent->includesKey(who) and waiting->excludes(who)
  post:
    if idle@pre->notEmpty() then
      choose s : Slot where idle@pre->includes(s) in
        idle->excludes(s) and lent = lent@pre->including(who, s) and ^granted(who)
    elsif waiting@pre->size() < MaxWaiting then waiting = waiting@pre->append(who) and ^queued(waiting->size())
    else ^exhausted()
    endif
}
operation begin(who : String) {
  pre: lent->includesKey(who) and inTransaction->excludes(who)
  post: inTransaction->includes(who)
}
operation commit(who : String) { pre: inTransaction->includes(who)  post: inTransaction->excludes(who) }
operation giveBack(who : String) {
  aliases: s = lent->at(who), count = uses->getOrElse(s, 0) + 1, heir = waiting->first()
  pre: lent->includesKey(who)
  post:
    (if inTransaction@pre->includes(who) then inTransaction->excludes(who) and ^rolledBack() endif) and
    (if count >= MaxUses then uses = uses@pre->excluding(s) and ^reconnected() else uses = uses@pre->including(s, count) endif) and
    (if waiting@pre->isEmpty() then lent = lent@pre->excluding(who) and idle->includes(s)
     else lent = lent@pre->excluding(who)->including(heir, s) and waiting = waiting@pre->tail() and ^granted(heir) endif)
}
operation giveUp(who : String) { pre: waiting->includes(who)  post: waiting = waiting@pre->excluding(who) }
query available : Integer = idle->size()
