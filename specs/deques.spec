-- Rust's VecDeque<u8>, from its documentation. A test holds several deques at once.
system Deques {}

refusal outOfBounds
enum Search { found(at : USize), missing(at : USize) }

class Deque {
  items : Bytes

  operation pushBack(item : U8) { post: items = items@pre->append(item) }
  operation extend(more : Bytes) { post: items = items@pre->union(more) }
  operation popFront : U8[0..1] {
    post: if items@pre->isEmpty() then result = null else result = items@pre->first() and items = items@pre->tail() endif
  }
  operation insert(at : USize, item : U8) {
    pre: at <= items->size() else outOfBounds
    post: items = items@pre->insertAt(at + 1, item)
  }
  operation splitOff(at : USize) : Deque {
    pre: at <= items->size() else outOfBounds
    post: result = new Deque(items = self.items@pre->drop(at)) and items = items@pre->take(at)
  }
  operation intoVec : Bytes { post: result = items and delete self }
  query isLess(other : Deque) : Boolean = items < other.items
  query binarySearch(item : U8) : Search {
    aliases: at = items->select(x | x < item)->size()
    assume: Sequence{2..items->size()}->forAll(i | items->at(i - 1) < items->at(i))
    post: result = if items->includes(item) then Search::found(at) else Search::missing(at) endif
  }
}

operation make : Deque { post: result = new Deque() }

context Deque::append(other : Deque)
  pre: other <> self
  post: items = items@pre->union(other.items@pre) and other.items->isEmpty()
