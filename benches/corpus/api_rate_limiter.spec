-- A gateway's fixed-window rate limiter: 100 requests a minute on the free plan, 500 on the paid, and a ban for insisting.
system RateLimiter {}
enum Plan { free, paid }
const BanAfter : Integer = 10
class Client {
  key : String
  plan : Plan
  windowStart : Integer = 0
  used : Integer = 0
  rejections : Integer = 0
  bannedUntil : Integer = 0
}
objects {
  hobbyist : Client(key = 'k-hobby', plan = Plan::free)
  company : Client(key = 'k-company', plan = Plan::paid)
}
message allowed(remaining : Integer)
message tooMany(retryAfter : Integer)
message forbidden
message unauthorized
def limit(p : Plan) : Integer = if p = Plan::paid then 500 else 100 endif
def clientOf(k : String) : Client = Client.allInstances()->any(c | c.key = k)

operation request(apiKey : String) {
  aliases: c = clientOf(apiKey)
  post:
    if not c.isDefined() then ^unauthorized()
    elsif now < c.bannedUntil@pre then ^forbidden()
    elsif now >= c.windowStart@pre + 1min then
      c.windowStart = now and c.used = 1 and c.rejections = 0 and ^allowed(limit(c.plan) - 1)
    elsif c.used@pre < limit(c.plan) then c.used += 1 and ^allowed(limit(c.plan) - c.used)
    elsif c.rejections@pre + 1 >= BanAfter then c.bannedUntil = now + 15min and ^forbidden()
    else c.rejections += 1 and ^tooMany(c.windowStart@pre + 1min - now)
    endif
}
operation changePlan(apiKey : String, wanted : Plan) {
  aliases: c = clientOf(apiKey)
  pre: c.isDefined() and c.plan <> wanted
  post: c.plan = wanted
}
operation pardon(apiKey : String) {
  aliases: c = clientOf(apiKey)
  pre: c.isDefined() and now < c.bannedUntil
  post: c.bannedUntil = 0 and c.rejections = 0
}
