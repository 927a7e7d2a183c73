-- A POSIX file system as Linux has it: mkdir, rmdir, rename, link, unlink, write and truncate.
system Posix { entries : Map(Path, Entry) }

enum Name { a, b }
type Names = Sequence(Name)
type Path = Names where self->size() >= 1 and self->size() <= 3
class Inode { size : Integer = 0 }
enum Entry { absent, dir, file(inode : Inode) }
enum Status { dir, file(size : Integer, links : Integer) }

refusal ENOENT  refusal ENOTDIR  refusal EEXIST  refusal EISDIR  refusal ENOTEMPTY  refusal EINVAL  refusal EPERM

def at(p : Names) : Entry = if p->isEmpty() then Entry::dir else entries->getOrElse(p, Entry::absent) endif
def isDir(p : Names) : Boolean = at(p) = Entry::dir
def isFile(p : Names) : Boolean = at(p).is(Entry::file)
def present(p : Names) : Boolean = at(p) <> Entry::absent
def parent(p : Path) : Names = p->take(p->size() - 1)
-- No file stands on the way to the path.
def walkable(p : Path) : Boolean = not isFile(parent(p)) and not isFile(parent(p)->take(1))
def within(p : Path, top : Path) : Boolean = p->take(top->size()) = top
def children(p : Path) : Set(Name) = Set{Name::a, Name::b}->select(n | present(p->append(n)))
def moved(p : Path, old : Path, fresh : Path) : Names = if within(p, old) then fresh->union(p->drop(old->size())) else p endif

invariant Tree: entries->keys()->forAll(p | isDir(parent(p)))

operation mkdir(path : Path) {
  pre: walkable(path) else ENOTDIR  pre: isDir(parent(path)) else ENOENT  pre: not present(path) else EEXIST
  post: entries = entries@pre->including(path, Entry::dir)
}

operation rmdir(path : Path) {
  pre: walkable(path) and not isFile(path) else ENOTDIR  pre: present(path) else ENOENT
  pre: children(path)->isEmpty() else ENOTEMPTY
  post: entries = entries@pre->excluding(path)
}

-- open(O_WRONLY | O_CREAT [| O_EXCL]), lseek, write, close
operation write(path : Path, exclusive : Boolean, offset : 0..100, length : 0..100) {
  aliases: old = at(path), end = if length = 0 then 0 else offset + length endif
  pre: walkable(path) else ENOTDIR  pre: isDir(parent(path)) else ENOENT
  pre: not (exclusive and present(path)) else EEXIST  pre: not isDir(path) else EISDIR
  post:
    if old.is(Entry::file) then old.inode.size = old.inode.size@pre.max(end)
    else let made = new Inode(size = end) in entries = entries@pre->including(path, Entry::file(made)) endif
}

operation truncate(path : Path, length : -1..100) {
  pre: length >= 0 else EINVAL  pre: walkable(path) else ENOTDIR  pre: present(path) else ENOENT  pre: isFile(path) else EISDIR
  post: at(path).inode.size = length
}

operation unlink(path : Path) {
  pre: walkable(path) else ENOTDIR  pre: present(path) else ENOENT  pre: isFile(path) else EISDIR
  post: entries = entries@pre->excluding(path)
}

operation link(old : Path, fresh : Path) {
  pre: walkable(old) else ENOTDIR  pre: present(old) else ENOENT
  pre: walkable(fresh) else ENOTDIR  pre: isDir(parent(fresh)) else ENOENT
  pre: not present(fresh) else EEXIST  pre: isFile(old) else EPERM
  post: entries = entries@pre->including(fresh, at@pre(old))
}

operation rename(old : Path, fresh : Path) {
  aliases: isSame = old = fresh or isFile(old) and at(old) = at(fresh)
  assume: within(fresh, old) or entries->keys()->forAll(p | moved(p, old, fresh)->size() <= 3)
  pre: walkable(old) else ENOTDIR  pre: isDir(parent(old)) else ENOENT
  pre: walkable(fresh) else ENOTDIR  pre: isDir(parent(fresh)) and present(old) else ENOENT
  pre: isSame or not within(fresh, old) else EINVAL  pre: isSame or not within(old, fresh) else ENOTEMPTY
  pre: not (isFile(old) and isDir(fresh)) else EISDIR  pre: not (isDir(old) and isFile(fresh)) else ENOTDIR
  pre: isSame or children(fresh)->isEmpty() else ENOTEMPTY
  post: not isSame implies entries = entries@pre->keys()->excluding(fresh)
    ->iterate(p; all : Map(Path, Entry) = Map{} | all->including(moved(p, old, fresh), at@pre(p)))
}

query stat(path : Path) : Status {
  pre: walkable(path) else ENOTDIR  pre: present(path) else ENOENT
  post: result = if isDir(path) then Status::dir else Status::file(at(path).inode.size, entries->values()->count(at(path))) endif
}

query listdir(path : Path) : Set(Name) {
  pre: walkable(path) and not isFile(path) else ENOTDIR  pre: present(path) else ENOENT
  post: result = children(path)
}
