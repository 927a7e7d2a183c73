-- A stack of notes, each of which is to come back as it was written.

system Notes { notes : Sequence(String) = Sequence{} }

operation push(text : String) {
  post: notes = notes@pre->prepend(text)
}

operation pop() : String {
  pre: notes->notEmpty()
  post: result = notes@pre->first() and notes = notes@pre->drop(1)
}
