-- A text editor with a cursor, a selection, a clipboard, search, and 20 levels of undo and redo.
system Editor {
  text : String = ''
  cursor : Integer = 0
  anchor : Integer = 0
  clipboard : String = ''
  undos : Sequence(Snapshot)
  redos : Sequence(Snapshot)
  savedText : String = ''
}
type Snapshot = Tuple(content : String, caret : Integer)
const MaxUndo : Integer = 20
message notFound
invariant InText: cursor >= 0 and cursor <= text.size() and anchor >= 0 and anchor <= text.size()
def slice(s : String, a : Integer, b : Integer) : String = if a >= b then '' else s.substring(a + 1, b) endif
def low() : Integer = cursor.min(anchor)
def high() : Integer = cursor.max(anchor)
effect replace(a : Integer, b : Integer, piece : String) =
  undos = undos@pre->prepend(Tuple{content = text@pre, caret = cursor@pre})->take(MaxUndo) and redos = Sequence{} and
  text = slice(text@pre, 0, a) + piece + slice(text@pre, b, text@pre.size()) and
  cursor = a + piece.size() and anchor = cursor
effect restore(s : Snapshot) = text = s.content and cursor = s.caret and anchor = s.caret

operation insert(piece : String) { pre: piece <> ''  post: replace(low@pre(), high@pre(), piece) }
operation backspace {
  pre: high() > 0
  post: if cursor@pre = anchor@pre then replace(cursor@pre - 1, cursor@pre, '') else replace(low@pre(), high@pre(), '') endif
}
operation moveTo(position : Integer, extend : Boolean) {
  post: cursor = position.max(0).min(text.size()) and (if not extend then anchor = cursor endif)
}
operation selectAll { post: anchor = 0 and cursor = text.size() }
operation copy { pre: cursor <> anchor  post: clipboard = slice(text, low(), high()) }
operation cut {
  pre: cursor <> anchor
  post: clipboard = slice(text@pre, low@pre(), high@pre()) and replace(low@pre(), high@pre(), '')
}
operation paste { pre: clipboard <> ''  post: replace(low@pre(), high@pre(), clipboard) }
operation findNext(needle : String) {
  aliases: start = high(), hit = slice(text, start, text.size()).indexOf(needle)
  pre: needle <> ''
  post: if hit = 0 then ^notFound() else anchor = start + hit - 1 and cursor = anchor + needle.size() endif
}
operation undo {
  pre: undos->notEmpty()
  post: redos = redos@pre->prepend(Tuple{content = text@pre, caret = cursor@pre}) and restore(undos@pre->first()) and undos = undos@pre->tail()
}
operation redo {
  pre: redos->notEmpty()
  post: undos = undos@pre->prepend(Tuple{content = text@pre, caret = cursor@pre}) and restore(redos@pre->first()) and redos = redos@pre->tail()
}
operation save { post: savedText = text }
query view : Tuple(content : String, caret : Integer, dirty : Boolean) = Tuple{content = text, caret = cursor, dirty = text <> savedText}
