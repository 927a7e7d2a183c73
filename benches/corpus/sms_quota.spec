-- An SMS account with a monthly quota of 10,000 texts, campaigns of up to 250, warnings, and paid overage.
system SmsQuota {
  used : Integer = 0
  overage : Integer = 0
  overageAllowed : Boolean = false
  warned : Boolean = false
  carried : Integer = 0
}
const Quota : Integer = 10000
const MaxOverage : Integer = 2000
const MaxCarry : Integer = 500
const CentsEach : Integer = 4
message accepted(count : Integer)
message nearlyUsedUp(left : Integer)
message quotaExceeded
message bill(cents : Integer)
def left() : Integer = Quota + carried - used
invariant WithinQuota: left() >= 0 and overage <= MaxOverage

effect spend(n : Integer, room : Integer) =
  if n <= room then
    used += n and ^accepted(n) and
    (if not warned@pre and used * 10 >= Quota * 9 then warned = true and ^nearlyUsedUp(room - n) endif)
  elsif overageAllowed and overage@pre + n - room <= MaxOverage then
    used += room and overage += n - room and ^accepted(n)
  else ^quotaExceeded()
  endif

operation sendOne { aliases: room = left()  post: spend(1, room) }
operation sendCampaign(recipients : Integer) {
  aliases: room = left()
  pre: recipients >= 2 and recipients <= 250
  post: spend(recipients, room)
}
operation allowOverage(allow : Boolean) { pre: allow or overage = 0  post: overageAllowed = allow }
operation closeMonth {
  aliases: room = left()
  post: ^bill(9900 + overage@pre * CentsEach) and carried = room.min(MaxCarry) and used = 0 and overage = 0 and warned = false
}
query remaining : Integer = left()
