-- A REST address book with server-made ids, optimistic locking by version, and paging.
system ContactsApi { order : Sequence(String) }
const PageSize : Integer = 5
type Id = String where self.matches('ct_[a-z0-9]{12}')
class Contact {
  id : Id
  name : String
  phone : String[0..1]
  version : Integer = 1
}
message created(id : Id)
message ok(version : Integer)
message body(name : String, phone : String[0..1], version : Integer)
message noContent
message badRequest(field : String)
message notFound
message conflict(current : Integer)

invariant IdsDiffer: Contact.allInstances()->isUnique(id)
def find(key : String) : Contact = Contact.allInstances()->any(c | c.id = key)
def goodName(n : String) : Boolean = n.size() >= 1 and n.size() <= 60
def goodPhone(p : String[0..1]) : Boolean = if p = null then true else p.matches('[+][1-9][0-9]{7,14}') endif

operation create(name : String, phone : String[0..1]) {
  post:
    if not goodName(name) then ^badRequest('name')
    elsif not goodPhone(phone) then ^badRequest('phone')
    else choose fresh : Id where order@pre->excludes(fresh) in
      new Contact(id = fresh, name = name, phone = phone) and order = order@pre->append(fresh) and ^created(fresh)
    endif
}
operation read(key : String) {
  aliases: c = find(key)
  post: if c.isDefined() then ^body(c.name, c.phone, c.version) else ^notFound() endif
}
operation update(key : String, ifMatch : Integer, name : String, phone : String[0..1]) {
  aliases: c = find(key)
  post:
    if not c.isDefined() then ^notFound()
    elsif ifMatch <> c.version@pre then ^conflict(c.version@pre)
    elsif not goodName(name) then ^badRequest('name')
    elsif not goodPhone(phone) then ^badRequest('phone')
    else c.name = name and c.phone = phone and c.version += 1 and ^ok(c.version)
    endif
}
operation remove(key : String) {
  aliases: c = find(key)
  post: if c.isDefined() then order = order@pre->excluding(key) and ^noContent() and delete c else ^notFound() endif
}
query list(page : Integer) : Sequence(String) {
  pre: page >= 1 and (page = 1 or (page - 1) * PageSize < order->size())
  post: result = order->drop((page - 1) * PageSize)->take(PageSize)
}
