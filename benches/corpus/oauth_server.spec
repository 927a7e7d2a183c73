-- An OAuth server: one-time codes, expiring access tokens, and refresh tokens that rotate and detect reuse.
system OAuthServer {
  secrets : Map(String, String) = Map{'web' <- 'w3b-secret', 'mobile' <- 'm0bile-secret'}
  issued : Set(String)
}
enum Scope { read, write, admin }
type Code = String where self.matches('[A-Z0-9]{8}')
type Access = String where self.matches('at_[A-Za-z0-9]{24}')
type Refresh = String where self.matches('rt_[0-9a-f]{32}')
class Grant {
  client : String
  scopes : Set(Scope)
  code : String[0..1]
  expires : Integer
  access : String[0..1]
  refresh : String[0..1]
  spent : Set(String)
}
message tokens(access : Access, refresh : Refresh)
message invalidClient
message invalidGrant
message reuseDetected

effect issue(g : Grant) =
  choose a : Access where issued@pre->excludes(a) in
  choose r : Refresh where issued@pre->excludes(r) in
    g.access = a and g.refresh = r and g.expires = now + 1h and
    issued = issued@pre->including(a)->including(r) and ^tokens(a, r)

operation authorize(clientId : String, wanted : Set(Scope)) : Code {
  pre: secrets->includesKey(clientId) and wanted->notEmpty()
  pre: clientId = 'web' or wanted->excludes(Scope::admin)
  post: choose c : Code where issued@pre->excludes(c) in
    new Grant(client = clientId, scopes = wanted, code = c, expires = now + 60s) and
    issued = issued@pre->including(c) and result = c
}
operation exchange(clientId : String, secret : String, given : String) {
  aliases: g = Grant.allInstances()->any(x | x.code = given and x.client = clientId)
  post:
    if not secrets->includesKey(clientId) or secrets->getOrElse(clientId, '') <> secret then ^invalidClient()
    elsif not g.isDefined() then ^invalidGrant()
    elsif now >= g.expires@pre then ^invalidGrant() and delete g
    else g.code = null and issue(g)
    endif
}
operation renew(given : String) {
  aliases:
    g = Grant.allInstances()->any(x | x.refresh = given),
    stolen = Grant.allInstances()->any(x | x.spent->includes(given))
  post:
    if g.isDefined() then g.spent->includes(given) and issue(g)
    elsif stolen.isDefined() then ^reuseDetected() and delete stolen
    else ^invalidGrant()
    endif
}
operation revoke(given : String) {
  aliases: g = Grant.allInstances()->any(x | x.access = given or x.refresh = given)
  post: g.isDefined() implies delete g
}
query allows(given : String, scope : Scope) : Boolean =
  Grant.allInstances()->exists(g | g.access = given and now < g.expires and g.scopes->includes(scope))
