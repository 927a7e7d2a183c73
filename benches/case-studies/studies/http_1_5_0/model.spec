-- http's HeaderMap, with Integers as values. Names ignore letter case. The values of one name keep their order; the names have none.

system HeaderMap {
  headers : Map(String, Sequence(Integer))
}

type Name = String where self.matches('[A-Za-z0-9-]{1,64}')
type Header = Tuple(name : Name, value : Integer)
type Headers = Map(String, Sequence(Integer))

def listIn(all : Headers, name : String) : Sequence(Integer) = all->getOrElse(name.toLowerCase(), Sequence{})
def listOf(name : String) : Sequence(Integer) = listIn(headers, name)
def has(name : String) : Boolean = headers->includesKey(name.toLowerCase())
def firstOf(name : String) : Integer[0..1] = if has(name) then listOf(name)->first() else null endif
def with(name : String, list : Sequence(Integer)) : Headers = headers->including(name.toLowerCase(), list)
def without(name : String) : Headers = headers->excluding(name.toLowerCase())
def appended(all : Headers, list : Sequence(Header)) : Headers =
  list->iterate(h; m : Headers = all | m->including(h.name.toLowerCase(), listIn(m, h.name)->append(h.value)))
def allValues() : Bag(Integer) = headers->keys()->collect(k | headers->at(k))

operation insert(name : Name, value : Integer) : Integer[0..1] {
  aliases: old = firstOf(name), updated = with(name, Sequence{value})
  post: result = old and headers = updated
}
operation append(name : Name, value : Integer) : Boolean {
  aliases: found = has(name), updated = with(name, listOf(name)->append(value))
  post: result = found and headers = updated
}
operation remove(name : Name) : Integer[0..1] {
  aliases: old = firstOf(name), rest = without(name)
  post: result = old and headers = rest
}
-- Writes through the reference, and returns what it held.
operation getMut(name : Name, value : Integer) : Integer[0..1] {
  aliases: old = firstOf(name), updated = with(name, listOf(name)->tail()->prepend(value))
  post: result = old and (old <> null implies headers = updated)
}
operation extend(list : Sequence(Header)) { post: headers = appended(headers@pre, list) }
operation fromIter(list : Sequence(Header)) { post: headers = appended(Map{}, list) }
operation drain : Headers { post: result = headers@pre and headers = Map{} }
operation clear { post: headers = Map{} }
operation reserve(additional : 0..100)
-- The map is replaced by its clone.
operation cloneSelf

operation entryOrInsert(name : Name, value : Integer) : Integer {
  aliases: old = firstOf(name), updated = with(name, Sequence{value})
  post: if old = null then result = value and headers = updated else result = old endif
}

-- The methods of OccupiedEntry. A refusal means that the entry is vacant.
operation occupiedInsert(name : Name, value : Integer) : Integer {
  aliases: old = firstOf(name), updated = with(name, Sequence{value})
  pre: has(name)
  post: result = old and headers = updated
}
operation occupiedInsertMult(name : Name, value : Integer) : Sequence(Integer) {
  aliases: old = listOf(name), updated = with(name, Sequence{value})
  pre: has(name)
  post: result = old and headers = updated
}
operation occupiedAppend(name : Name, value : Integer) {
  aliases: updated = with(name, listOf(name)->append(value))
  pre: has(name)
  post: headers = updated
}
operation occupiedRemove(name : Name) : Integer {
  aliases: old = firstOf(name), rest = without(name)
  pre: has(name)
  post: result = old and headers = rest
}
operation occupiedRemoveEntryMult(name : Name) : Sequence(Integer) {
  aliases: old = listOf(name), rest = without(name)
  pre: has(name)
  post: result = old and headers = rest
}

query get(name : Name) : Integer[0..1] = firstOf(name)
query getAll(name : Name) : Sequence(Integer) = listOf(name)
query getAllRev(name : Name) : Sequence(Integer) = listOf(name)->reverse()
query containsKey(name : Name) : Boolean = has(name)
query len : Integer = allValues()->size()
query keysLen : Integer = headers->size()
query isEmpty : Boolean = headers->isEmpty()
query keys : Set(String) = headers->keys()
query values : Bag(Integer) = allValues()
query iter : Headers = headers
-- Of a clone.
query intoIter : Headers = headers
