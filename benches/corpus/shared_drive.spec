-- A shared drive: a tree of folders and files, moves without cycles, inherited sharing, and recursive deletion.
system SharedDrive { nextId : Integer = 1 }
enum Person { alice, bob, carol }
const MaxDepth : Integer = 5
class Folder { id : Integer  name : String  readers : Set(Person) }
class File { name : String  kilobytes : Integer }
association Nesting { parent : Folder[0..1]  children : Folder[*] }
association Contents { folder : Folder[1]  files : File[*] }
objects { root : Folder(id = 0, name = 'root') }
message removed(folders : Integer, files : Integer)

def folderOf(n : Integer) : Folder = Folder.allInstances()->any(f | f.id = n)
def subtree(f : Folder) : Set(Folder) = Set{f}->closure(x | x.children)
def depth(f : Folder) : Integer = if f.parent = null then 0 else 1 + depth(f.parent) endif
def nameFree(f : Folder, n : String) : Boolean =
  f.children->forAll(c | c.name <> n) and f.files->forAll(d | d.name <> n)
invariant AllUnderRoot: subtree(root)->size() = Folder.allInstances()->size()

operation makeFolder(inside : Integer, title : String) : Integer {
  aliases: p = folderOf(inside)
  pre: p.isDefined() and title <> '' and nameFree(p, title) and depth(p) < MaxDepth
  post: new Folder(id = nextId@pre, name = title, parent = p) and result = nextId@pre and nextId += 1
}
operation upload(inside : Integer, title : String, size : 1..100000) {
  aliases: p = folderOf(inside)
  pre: p.isDefined() and title <> '' and nameFree(p, title)
  post: new File(name = title, kilobytes = size, folder = p)
}
operation move(what : Integer, into : Integer) {
  aliases: f = folderOf(what), p = folderOf(into)
  pre: f.isDefined() and p.isDefined() and subtree(f)->excludes(p) and nameFree(p, f.name)
  pre: subtree(f)->forAll(x | depth(x) - depth(f) + depth(p) < MaxDepth)
  post: f.parent = p
}
operation share(what : Integer, who : Person) {
  aliases: f = folderOf(what)
  pre: f.isDefined() and f.readers->excludes(who)
  post: f.readers->includes(who)
}
operation removeFolder(what : Integer) {
  aliases: f = folderOf(what), doomed = subtree(f), documents = doomed.files
  pre: f.isDefined() and f <> root
  post: ^removed(doomed->size(), documents->size()) and documents->forAll(d | delete d) and doomed->forAll(x | delete x)
}
query canRead(what : Integer, who : Person) : Boolean {
  pre: folderOf(what).isDefined()
  post: result = Folder.allInstances()->exists(a | a.readers->includes(who) and subtree(a)->includes(folderOf(what)))
}
query usage(what : Integer) : Integer {
  pre: folderOf(what).isDefined()
  post: result = subtree(folderOf(what)).files.kilobytes->sum()
}
