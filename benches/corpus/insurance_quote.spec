-- A motor insurance quote from a wide application record of 24 fields, with declines, referrals and surcharges.
system Insurance { application : Application[0..1]  approved : Boolean = false  bound : Boolean = false }
enum Cover { liability, partial, full }
enum Usage { leisure, commuting, business, taxi }
enum Parking { garage, driveway, street }
enum Fuel { petrol, diesel, hybrid, electric }
type Application = Tuple(
  firstName : String, lastName : String, postcode : String, phone : String[0..1],
  age : 16..99, licenceYears : 0..80, claims : 0..9, points : 0..12, disqualified : Boolean, homeowner : Boolean,
  plate : String, carAge : 0..40, carValue : Integer, kilowatts : 20..600, fuel : Fuel, modified : Boolean,
  alarm : Boolean, parking : Parking, usage : Usage, kilometres : Integer,
  cover : Cover, excess : 0..2000, extraDrivers : 0..4, monthly : Boolean)
message invalidField(name : String)
message declined
message referred
message quoted(premium : Integer)
message policy(plate : String, premium : Integer)

def plus(c : Boolean, amount : Integer) : Integer = if c then amount else 0 endif
def premium(a : Application) : Integer =
  (if a.cover = Cover::full then 600 + a.carValue div 100 elsif a.cover = Cover::partial then 420 else 300 endif)
  + plus(a.age < 25, 350) + plus(a.age >= 75, 120) + plus(a.licenceYears < 2, 200) + 90 * a.claims + 15 * a.points
  + plus(a.kilowatts > 150, 140) + plus(a.kilometres > 20000, 80) + plus(a.usage = Usage::business, 110)
  + plus(a.parking = Parking::street and not a.alarm, 60) + 45 * a.extraDrivers + plus(a.monthly, 24)
  - plus(a.homeowner, 20) - plus(a.fuel = Fuel::electric, 40) - plus(a.parking = Parking::garage, 30) - a.excess div 20
def risky(a : Application) : Boolean = a.modified or a.carValue > 90000 or a.carAge > 25 or (a.age < 21 and a.kilowatts > 110)

operation apply(a : Application) {
  pre: not bound
  post:
    if a.firstName = '' or a.lastName = '' then ^invalidField('name')
    elsif not a.postcode.matches('[0-9]{5}') then ^invalidField('postcode')
    elsif a.monthly and a.phone = null then ^invalidField('phone')
    elsif not a.plate.matches('[A-Z]{1,3}-[A-Z]{1,2} [1-9][0-9]{0,3}') then ^invalidField('plate')
    elsif a.licenceYears > a.age - 16 then ^invalidField('licenceYears')
    elsif a.carValue < 500 or a.kilometres < 0 then ^invalidField('car')
    elsif a.disqualified or a.claims > 4 or a.points >= 9 or a.usage = Usage::taxi then ^declined()
    elsif risky(a) then application = a and approved = false and ^referred()
    else application = a and approved = true and ^quoted(premium(a))
    endif
}
operation underwrite(accept : Boolean) {
  pre: application <> null and not approved
  post: if accept then approved = true and ^quoted(premium(application@pre)) else application = null and ^declined() endif
}
operation bind {
  pre: approved and not bound
  post: bound = true and ^policy(application.plate, premium(application))
}
query stored : Application[0..1] = application
