-- Writing a product review: a body of 50 to 5,000 characters, later additions, moderation and a preview.
system ProductReview {
  title : String = ''
  body : String = ''
  stars : Integer[0..1]
  status : Status = Status::draft
}
enum Status { draft, held, published }
const MinBody : Integer = 50
const MaxBody : Integer = 5000
const MaxTitle : Integer = 120
const PreviewLength : Integer = 200
message saved(charactersLeft : Integer)
message tooLong
message incomplete(field : String)
message heldForModeration
message live
invariant Fits: body.size() <= MaxBody and title.size() <= MaxTitle
def hasLink(t : String) : Boolean = t.indexOf('http://') > 0 or t.indexOf('https://') > 0

operation saveDraft(heading : String, text : String) {
  pre: status = Status::draft
  post:
    if heading.size() > MaxTitle or text.size() > MaxBody then ^tooLong()
    else title = heading and body = text and ^saved(MaxBody - text.size())
    endif
}
operation rate(n : Integer) { pre: status = Status::draft and n >= 1 and n <= 5  post: stars = n }
operation submit {
  pre: status = Status::draft
  post:
    if stars = null then ^incomplete('stars')
    elsif title = '' then ^incomplete('title')
    elsif body.size() < MinBody then ^incomplete('body')
    elsif hasLink(body) or (stars = 1 and body.size() > 1000) then status = Status::held and ^heldForModeration()
    else status = Status::published and ^live()
    endif
}
operation moderate(approve : Boolean) {
  pre: status = Status::held
  post: if approve then status = Status::published and ^live() else status = Status::draft endif
}
operation addUpdate(text : String) {
  aliases: longer = body + ' UPDATE: ' + text
  pre: status = Status::published and text <> '' and not hasLink(text)
  post: if longer.size() > MaxBody then ^tooLong() else body = longer and ^saved(MaxBody - longer.size()) endif
}
query preview : String {
  pre: status = Status::published
  post: result = if body.size() <= PreviewLength then body else body.substring(1, PreviewLength - 3) + '...' endif
}
