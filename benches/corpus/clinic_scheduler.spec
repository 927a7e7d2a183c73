-- A clinic's week of appointments as intervals: opening hours, lunch, gaps between visits, daily limits and free slots.
system Clinic { nextId : Integer = 1 }
enum Doctor { adams, baker }
enum Day { mon, tue, wed, thu, fri }
type Minute = 0..1440
const Opens : Integer = 480
const LunchFrom : Integer = 720
const LunchTo : Integer = 780
const Gap : Integer = 5
const MaxDailyMinutes : Integer = 360
class Visit { id : Integer  doctor : Doctor  patient : String  day : Day  begins : Integer  ends : Integer }
message booked(id : Integer)
message closed
message doctorBusy
message patientBusy
message dayFull
message cancelled(id : Integer)

def closes(d : Day) : Integer = if d = Day::fri then 900 else 1080 endif
def overlap(a : Integer, b : Integer, c : Integer, d : Integer) : Boolean = a < d and c < b
def isOpen(d : Day, a : Integer, b : Integer) : Boolean = a >= Opens and b <= closes(d) and not overlap(a, b, LunchFrom, LunchTo)
def diary(who : Doctor, d : Day) : Set(Visit) = Visit.allInstances()->select(v | v.doctor = who and v.day = d)
def clash(vs : Set(Visit), a : Integer, b : Integer) : Boolean = vs->exists(v | overlap(a - Gap, b + Gap, v.begins, v.ends))
def ofPatient(p : String, d : Day) : Set(Visit) = Visit.allInstances()->select(v | v.patient = p and v.day = d)
def minutes(vs : Set(Visit)) : Integer = vs->collect(v | v.ends - v.begins)->sum()
def visitOf(n : Integer) : Visit = Visit.allInstances()->any(v | v.id = n)
invariant NoDoubleBooking for Visit: not clash(diary(doctor, day)->excluding(self), begins, ends)

operation book(who : Doctor, name : String, d : Day, start : Minute, length : Integer) {
  aliases: stop = start + length, others = diary(who, d), own = ofPatient(name, d)
  pre: name <> '' and start mod 5 = 0 and length >= 10 and length <= 90
  post:
    if not isOpen(d, start, stop) then ^closed()
    elsif clash(others, start, stop) then ^doctorBusy()
    elsif clash(own, start, stop) then ^patientBusy()
    elsif minutes(others) + length > MaxDailyMinutes then ^dayFull()
    else new Visit(id = nextId@pre, doctor = who, patient = name, day = d, begins = start, ends = stop) and
      ^booked(nextId@pre) and nextId += 1
    endif
}
operation shift(n : Integer, start : Minute) {
  aliases: v = visitOf(n), stop = start + v.ends - v.begins
  pre: v.isDefined() and start mod 5 = 0 and isOpen(v.day, start, stop)
  pre: not clash(diary(v.doctor, v.day)->union(ofPatient(v.patient, v.day))->excluding(v), start, stop)
  post: v.begins = start and v.ends = stop
}
operation cancel(n : Integer) { aliases: v = visitOf(n)  pre: v.isDefined()  post: ^cancelled(n) and delete v }
operation callAway(who : Doctor, d : Day, start : Minute, stop : Minute) {
  aliases: hit = diary(who, d)->select(v | overlap(start, stop, v.begins, v.ends))
  pre: start < stop
  post: hit->forAll(v | ^cancelled(v.id) and delete v)
}
query agenda(who : Doctor, d : Day) : Sequence(Integer) = diary(who, d)->sortedBy(v | v.begins)->collect(v | v.id)
query firstFree(who : Doctor, d : Day, length : 10..90) : Integer[0..1] {
  aliases:
    starts = diary(who, d)->collect(v | ((v.ends + Gap + 4) div 5) * 5)->including(Opens)->including(LunchTo),
    fitting = starts->select(s | isOpen(d, s, s + length) and not clash(diary(who, d), s, s + length))
  post: if fitting->isEmpty() then result = null else result = fitting->min() endif
}
