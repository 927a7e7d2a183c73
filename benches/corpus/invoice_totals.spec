-- An invoice in Reals: lines at two VAT rates, a discount, shipping, rounding to cents, and payments in three currencies.
system Invoice {
  lines : Sequence(Line)
  discount : Real = 0.0
  issued : Boolean = false
  paid : Real = 0.0
}
enum Vat { reduced, standard }
enum Currency { eur, usd, chf }
type Line = Tuple(price : Real, quantity : Integer, vat : Vat)
message due(amount : Real)
message settled
message refund(amount : Real)
def cents(x : Real) : Real = (x * 100).round() / 100
def rate(v : Vat) : Real = if v = Vat::reduced then 0.07 else 0.19 endif
def toEuro(c : Currency) : Real = if c = Currency::usd then 0.92 elsif c = Currency::chf then 1.05 else 1.0 endif
def net() : Real = cents(lines->collect(l | l.price * l.quantity)->sum() * (1 - discount))
def tax() : Real = cents(lines->collect(l | l.price * l.quantity * rate(l.vat))->sum() * (1 - discount))
def shipping() : Real = if lines->isEmpty() or net() >= 49.99 then 0.0 else 4.95 endif
def gross() : Real = net() + tax() + shipping()
invariant NotOverpaid: paid >= 0 and paid <= gross()

operation addLine(price : Real, quantity : 1..99, vat : Vat) {
  pre: not issued and lines->size() < 20 and price >= 0.01 and price <= 9999.99
  post: lines = lines@pre->append(Tuple{price = cents(price), quantity = quantity, vat = vat})
}
operation removeLine(position : Integer) {
  pre: not issued and position >= 1 and position <= lines->size()
  post: lines = lines@pre->excludingAt(position)
}
operation setDiscount(percent : Real) {
  pre: not issued and percent >= 0 and percent <= 30
  post: discount = percent / 100
}
operation issue { pre: not issued and lines->notEmpty()  post: issued = true and ^due(gross()) }
operation pay(amount : Real, currency : Currency) {
  aliases: euros = cents(amount * toEuro(currency)), open = gross() - paid
  pre: issued and open > 0 and euros >= 0.01
  post:
    if euros < open then paid += euros and ^due(open - euros)
    else paid += open and ^settled() and (euros > open implies ^refund(euros - open))
    endif
}
query totals : Tuple(net : Real, tax : Real, gross : Real) = Tuple{net = net(), tax = tax(), gross = gross()}
