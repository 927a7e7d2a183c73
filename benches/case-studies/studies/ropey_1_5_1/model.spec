-- ropey's Rope. `other` is a second rope, for split_off, append, clone and ==.
-- A refusal is the documented panic.

system Rope {
  text : String = ''
  other : String = ''
}

type Index = Integer where self >= 0
type Char = String where self.size() = 1

def part(start : Integer, end : Integer) : String = if start < end then text.substring(start + 1, end) else '' endif
def rest(start : Integer) : String = part(start, text.size())
def width(c : String) : Integer =
  if c.matches('[\\x00-\\x7F]') then 1 elsif c.matches('[\\x80-\\u07FF]') then 2
  elsif c.matches('[\\u0800-\\uFFFF]') then 3 else 4 endif
def bytesBefore(index : Integer) : Integer = part(0, index).characters()->collect(c | width(c))->sum()
-- Whether a line break ends with the i-th character. CR LF is one break.
def endsLine(i : Integer) : Boolean =
  text.at(i).matches('[\\n\\x0B\\x0C\\r\\x85\\u2028\\u2029]')
  and not (i < text.size() and part(i - 1, i + 1) = '\r\n')
def lineStarts() : Sequence(Integer) = Sequence{1..text.size()}->select(i | endsLine(i))->prepend(0)
def lineBounds() : Sequence(Integer) = lineStarts()->append(text.size())
def allLines() : Sequence(String) =
  let bounds = lineBounds() in Sequence{2..bounds->size()}->collect(i | part(bounds->at(i - 1), bounds->at(i)))

operation fromStr(content : String) { post: text = content }
operation insert(index : Index, content : String) {
  pre: index <= text.size()
  post: text = part@pre(0, index) + content + rest@pre(index)
}
operation insertChar(index : Index, c : Char) {
  pre: index <= text.size()
  post: text = part@pre(0, index) + c + rest@pre(index)
}
operation remove(start : Index, end : Index) {
  pre: start <= end and end <= text.size()
  post: text = part@pre(0, start) + rest@pre(end)
}
operation splitOff(index : Index) {
  pre: index <= text.size()
  post: other = rest@pre(index) and text = part@pre(0, index)
}
operation append { post: text = text@pre + other@pre and other = '' }
operation cloneToOther { post: other = text }
operation swapWithOther { post: text = other@pre and other = text@pre }
operation shrinkToFit

query lenChars : Integer = text.size()
query lenBytes : Integer = bytesBefore(text.size())
query lenLines : Integer = lineStarts()->size()
query char(index : Index) : String {
  pre: index < text.size()
  post: result = text.at(index + 1)
}
query line(index : Index) : String {
  pre: index < lineStarts()->size()
  post: result = allLines()->at(index + 1)
}
query slice(start : Index, end : Index) : String {
  pre: start <= end and end <= text.size()
  post: result = part(start, end)
}
query charToByte(index : Index) : Integer {
  pre: index <= text.size()
  post: result = bytesBefore(index)
}
query byteToChar(index : Index) : Integer {
  pre: index <= bytesBefore(text.size())
  post: result = Sequence{1..text.size()}->select(i | bytesBefore(i) <= index)->size()
}
query charToLine(index : Index) : Integer {
  pre: index <= text.size()
  post: result = lineStarts()->select(start | start <= index)->size() - 1
}
query lineToChar(index : Index) : Integer {
  pre: index <= lineStarts()->size()
  post: result = lineBounds()->at(index + 1)
}
query contents : String = text
query chars : Sequence(String) = text.characters()
query lines : Sequence(String) = allLines()
-- The chunks, joined.
query chunks : String = text
query equalsOther : Boolean = (text = other)
query equalsStr(content : String) : Boolean = (text = content)
