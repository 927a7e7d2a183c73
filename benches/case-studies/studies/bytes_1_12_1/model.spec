-- bytes's BytesMut, with its Buf and BufMut. `other` is a second buffer, which takes what is split off.
-- A refusal is the documented panic.

system Buffer {
  data : Sequence(Byte)
  other : Sequence(Byte)
}

enum Endian { big, little }
type Byte = 0..255
type Unsigned = 0..18446744073709551615
type Width = 0..8
type Index = Integer where self >= 0
type Size = 0..200

-- Turns the big-endian order into the given one, and back.
def ordered(bytes : Sequence(Byte), endian : Endian) : Sequence(Byte) =
  if endian = Endian::big then bytes else bytes->reverse() endif
def lowBytes(value : Integer, width : Integer) : Sequence(Byte) =
  if width = 0 then Sequence{}
  else let low = (value mod 256 + 256) mod 256 in lowBytes((value - low) div 256, width - 1)->append(low) endif
def unsigned(width : Width, endian : Endian) : Integer =
  ordered(data->take(width), endian)->iterate(byte; sum : Integer = 0 | 256 * sum + byte)
def signed(width : Width, endian : Endian) : Integer =
  let bytes = ordered(data->take(width), endian) in
  bytes->iterate(byte; sum : Integer = if width > 0 and bytes->first() >= 128 then -1 else 0 endif | 256 * sum + byte)
def repeated(byte : Byte, count : Integer) : Sequence(Byte) = Sequence{1..count}->collect(i | byte)

operation putU8(byte : Byte) { post: data = data@pre->append(byte) }
operation putSlice(bytes : Sequence(Byte)) { post: data = data@pre->union(bytes) }
operation putBytes(byte : Byte, count : Size) { post: data = data@pre->union(repeated(byte, count)) }
operation putUint(value : Unsigned, width : Width, endian : Endian) {
  post: data = data@pre->union(ordered(lowBytes(value, width), endian))
}
operation putInt(value : Integer, width : Width, endian : Endian) {
  post: data = data@pre->union(ordered(lowBytes(value, width), endian))
}
operation getU8 : Byte {
  pre: data->notEmpty()
  post: result = data@pre->first() and data = data@pre->tail()
}
operation getUint(width : Width, endian : Endian) : Unsigned {
  pre: width <= data->size()
  post: result = unsigned@pre(width, endian) and data = data@pre->drop(width)
}
operation getInt(width : Width, endian : Endian) : Integer {
  pre: width <= data->size()
  post: result = signed@pre(width, endian) and data = data@pre->drop(width)
}
operation tryGetU8 : Byte[0..1] {
  post: if data@pre->isEmpty() then result = null else result = data@pre->first() and data = data@pre->tail() endif
}
operation tryGetUint(width : Width, endian : Endian) : Unsigned[0..1] {
  post: if width > data@pre->size() then result = null else result = unsigned@pre(width, endian) and data = data@pre->drop(width) endif
}
operation tryGetInt(width : Width, endian : Endian) : Integer[0..1] {
  post: if width > data@pre->size() then result = null else result = signed@pre(width, endian) and data = data@pre->drop(width) endif
}
operation copyToBytes(len : Index) : Sequence(Byte) {
  pre: len <= data->size()
  post: result = data@pre->take(len) and data = data@pre->drop(len)
}
operation advance(count : Index) {
  pre: count <= data->size()
  post: data = data@pre->drop(count)
}
-- IndexMut
operation replace(index : Index, byte : Byte) {
  pre: index < data->size()
  post: data = data@pre->excludingAt(index + 1)->insertAt(index + 1, byte)
}
operation truncate(len : Index) { post: len < data@pre->size() implies data = data@pre->take(len) }
operation resize(len : Size, byte : Byte) {
  aliases: size = data->size()
  post: data = if len < size then data@pre->take(len) else data@pre->union(repeated(byte, len - size)) endif
}
operation clear { post: data = Sequence{} }
operation reserve(additional : Size)
-- Past the length, the outcome depends on the capacity.
operation splitOff(at : Index) {
  assume: at <= data->size()
  post: other = data@pre->drop(at) and data = data@pre->take(at)
}
operation splitTo(at : Index) {
  pre: at <= data->size()
  post: other = data@pre->take(at) and data = data@pre->drop(at)
}
operation split { post: other = data@pre and data = Sequence{} }
operation unsplit { post: data = data@pre->union(other@pre) and other = Sequence{} }
operation swapWithOther { post: data = other@pre and other = data@pre }
-- To Bytes and back.
operation freeze : Sequence(Byte) { post: result = data }

query len : Integer = data->size()
query isEmpty : Boolean = data->isEmpty()
query toVec : Sequence(Byte) = data
query equalsOther : Boolean = (data = other)
