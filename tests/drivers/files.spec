-- Reasons, payloads, bytes and handles in each place where they can stand. Descriptors are used again.
system Files { secret : U16 = 0 }

refusal badDescriptor
refusal tooMany(most : U8)
refusal tooLong(most : USize)
refusal readOnly
enum Content { empty, short(first : U8), long(all : Bytes, hash : U64) }
enum Target { nothing, one(file : File) }
type Pair = Tuple(left : File, right : File)

class Folder {}
class File { folder : Folder  data : Bytes  isLocked : Boolean = false }
objects { home : Folder  temp : Folder }
message opened(file : File, folder : Folder)

operation open(folder : Folder) : File {
  pre: File.allInstances()->size() < 3 else tooMany(3)
  post: result.oclIsNew() and result.folder = folder and ^opened(result, folder)
}
operation close(file : File or deleted) {
  pre: file <> null else badDescriptor
  post: delete file
}
context File::lock() post: isLocked
context File::write(bytes : Bytes)
  pre: not isLocked else readOnly
  pre: bytes->size() <= 2 else tooLong(2)
  post: data = bytes
context File::read() : Content
  body: if data->isEmpty() then Content::empty elsif data->size() = 1 then Content::short(data->first())
    else Content::long(data, 0xffffffffffffff00 + data->first().bitXor(data->last())) endif
operation swap(pair : Pair) : Pair { post: result = Tuple{left = pair.right, right = pair.left} }
operation copy(source : File, target : File) { post: target.data = source.data@pre }
operation clear(target : Target) { post: target.is(Target::one) implies target.file.data->isEmpty() }
query firstFilled(files : Sequence(File)) : File[0..1] =
  if files->forAll(data->isEmpty()) then null else files->any(data->notEmpty()) endif
query within(folder : Folder) : Set(File) = File.allInstances()->select(f | f.folder = folder)

operation draw : Content { post: choose n : U8 in (secret = n and result = Content::short(n)) }
query guess(n : U16) : Boolean = n = secret
