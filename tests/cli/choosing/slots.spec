-- Few ids, so that they are used again.
system Slots { held : Map(Integer, String) }
type Id = 1..3
operation put(text : String) : Id {
  pre: held->size() < 3
  post: choose id : Id where not held@pre->includesKey(id) in held = held@pre->including(id, text) and result = id
}
operation take(id : Id) : String {
  pre: held->includesKey(id)
  post: result = held@pre->at(id) and held = held@pre->excluding(id)
}
query ids : Set(Integer) = held->keys()
