-- A microblog with posts of at most 280 characters, edits within five minutes, likes, follows and a timeline.
system Microblog { feed : Sequence(Post)  nextId : Integer = 1 }
const MaxLength : Integer = 280
actor Member { handle : String  follows : Set(String) }
class Post {
  id : Integer
  author : String
  text : String
  at : Integer
  edits : 0..3 = 0
  likes : Set(String)
}
objects {
  ana : Member(handle = 'ana')
  ben : Member(handle = 'ben')
  cho : Member(handle = 'cho')
}
message posted(id : Integer)
message tooLong(by : Integer)
message mentioned(id : Integer)
message liked(id : Integer, total : Integer)
def postOf(n : Integer) : Post = feed->any(p | p.id = n)
def memberOf(h : String) : Member = Member.allInstances()->any(m | m.handle = h)

operation publish(body : String) from Member {
  aliases: n = nextId
  pre: not body.matches(' *')
  post:
    if body.size() > MaxLength then sender^tooLong(body.size() - MaxLength)
    else
      let p = new Post(id = n, author = sender.handle, text = body, at = now) in
        feed = feed@pre->prepend(p) and nextId += 1 and sender^posted(n) and
        Member.allInstances()->select(m | m <> sender and body.indexOf('@' + m.handle) > 0)->forAll(m | m^mentioned(n))
    endif
}
operation edit(n : Integer, body : String) from Member {
  aliases: p = postOf(n)
  pre: p.isDefined() and p.author = sender.handle and now - p.at <= 5min and p.edits < 3
  pre: body.size() >= 1 and body.size() <= MaxLength and body <> p.text
  post: p.text = body and p.edits += 1
}
operation like(n : Integer) from Member {
  aliases: p = postOf(n), writer = memberOf(p.author)
  pre: p.isDefined() and p.likes->excludes(sender.handle)
  post: p.likes->includes(sender.handle) and writer^liked(n, p.likes->size())
}
operation retract(n : Integer) from Member {
  aliases: p = postOf(n)
  pre: p.isDefined() and p.author = sender.handle
  post: delete p
}
operation follow(other : String) from Member {
  pre: memberOf(other).isDefined() and other <> sender.handle and sender.follows->excludes(other)
  post: sender.follows->includes(other)
}
query timeline : Sequence(String) from Member {
  post: result = feed->select(p | p.author = sender.handle or sender.follows->includes(p.author))->take(10)->collect(p | p.text)
}
