-- A least-connections load balancer that breaks ties unseen, with sticky clients, draining and health checks.
system LoadBalancer { nextId : Integer = 1 }
enum Host { a, b, c }
const MaxEach : Integer = 4
class Backend { host : Host  failures : 0..3 = 0  draining : Boolean = false }
class Connection { id : Integer  client : String }
association Routing { backend : Backend[1]  connections : Connection[*] }
objects { first : Backend(host = Host::a)  second : Backend(host = Host::b)  third : Backend(host = Host::c) }
message connected(id : Integer)
message unavailable
message dropped(id : Integer)
message drained(host : Host)
def backendOf(h : Host) : Backend = Backend.allInstances()->any(x | x.host = h)
def connectionOf(n : Integer) : Connection = Connection.allInstances()->any(x | x.id = n)
invariant Capped for Backend: connections->size() <= MaxEach

operation connect(who : String) {
  aliases:
    usable = Backend.allInstances()->select(x | x.failures < 3 and not x.draining and x.connections->size() < MaxEach),
    sticky = usable->select(x | x.connections->exists(k | k.client = who)),
    least = usable->select(x | usable->forAll(y | x.connections->size() <= y.connections->size())),
    candidates = if sticky->notEmpty() then sticky else least endif
  post:
    if usable->isEmpty() then ^unavailable()
    else choose picked : Backend where candidates->includes(picked) in
      new Connection(id = nextId@pre, client = who, backend = picked) and ^connected(nextId@pre) and nextId += 1
    endif
}
operation close(n : Integer) {
  aliases: k = connectionOf(n), server = k.backend, lastOne = server.connections->size() = 1
  pre: k.isDefined()
  post: (if server.draining and lastOne then ^drained(server.host) endif) and delete k
}
operation probe(h : Host, healthy : Boolean) {
  aliases: server = backendOf(h), open = server.connections
  post:
    if healthy then server.failures = 0
    elsif server.failures@pre < 3 then
      server.failures += 1 and (server.failures = 3 implies open->forAll(k | ^dropped(k.id) and delete k))
    endif
}
operation setDraining(h : Host, flag : Boolean) {
  aliases: server = backendOf(h)
  pre: server.draining <> flag
  post: server.draining = flag
}
query load(h : Host) : Integer = backendOf(h).connections->size()
