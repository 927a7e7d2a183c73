-- Online banking in which the bank picks: it hands out a token for each session, and asks for a
-- case of the customer's card at random.

system Sessions {}

const MaxPasswords : Integer = 3
const MaxAnswers : Integer = 3
const MaxSessions : Integer = 2
const PaymentLimit : Integer = 5000

type Token = String where self.matches('[0-9a-f]{16}')
type Case = 1..4

class User {
  name : String
  password : String
  card : Sequence(Integer)
  wrongPasswords : Integer = 0
}

class Account {
  number : String
  balance : Integer
  holder : User
}

class Session {
  token : Token
  user : User
  -- The session is open for business once nothing is asked.
  asked : Case[0..1]
  wrongAnswers : Integer = 0
}

message errorLogin
message errorUserBlocked
message errorAnswer
message errorPayment
message sessionOpened(token : Token)
message sessionClosed
message challenge(case : Case)
message loginOk
message paymentDone(balance : Integer, receipt : Integer)

objects {
  lucio : User(name = 'lucio', password = 'good_pass', card = Sequence{4711, 815, 2342, 1291})
  pedro : User(name = 'pedro', password = 's3cret', card = Sequence{1001, 7007, 9119, 3553})
  savings : Account(number = 'CH-1', balance = 8000, holder = lucio)
  current : Account(number = 'CH-2', balance = 150, holder = lucio)
  salary : Account(number = 'CH-3', balance = 900, holder = pedro)
}

invariant NoOverdraft for Account: balance >= 0
invariant TokensDiffer: Session.allInstances()->isUnique(token)

def sessionOf(given : String) : Session = Session.allInstances()->any(token = given)
def accountOf(given : String) : Account = Account.allInstances()->any(number = given)

operation login(name : String, password : String) {
  description: 'Opens a session and asks for a case. The third wrong password in a row blocks the user.'
  aliases:
    u = User.allInstances()->any(each | each.name = name),
    taken = Session.allInstances()->collect(each | each.token)
  pre: taken->size() < MaxSessions
  post:
    if not u.isDefined() then
      ^errorLogin()
    elsif u.wrongPasswords@pre >= MaxPasswords then
      ^errorUserBlocked()
    elsif u.password <> password then
      u.wrongPasswords += 1 and ^errorLogin()
    else
      choose token : Token where taken->excludes(token) in
      choose case : Case in
        u.wrongPasswords = 0 and new Session(token = token, user = u, asked = case) and
        ^sessionOpened(token) and ^challenge(case)
    endif
}

operation answer(token : String, code : Integer) {
  description: 'A wrong code brings another case. The third one closes the session.'
  aliases: s = sessionOf(token), asked = s.asked
  pre: s.isDefined() and asked <> null
  post:
    if code = s.user.card->at(asked) then
      s.asked = null and ^loginOk()
    elsif s.wrongAnswers@pre + 1 < MaxAnswers then
      choose case : Case where case <> asked in
        s.wrongAnswers += 1 and s.asked = case and ^errorAnswer() and ^challenge(case)
    else
      ^errorAnswer() and ^sessionClosed() and delete s
    endif
}

operation pay(token : String, source : String, target : String, amount : Integer) {
  aliases: s = sessionOf(token), payer = accountOf(source), payee = accountOf(target)
  pre: s.isDefined() and s.asked = null
  post:
    if payer.isDefined() and payee.isDefined() and payer.holder = s.user and payer <> payee and
       amount > 0 and amount <= PaymentLimit and amount <= payer.balance@pre then
      choose receipt : Integer where receipt > 0 in
        payer.balance -= amount and payee.balance += amount and ^paymentDone(payer.balance, receipt)
    else
      ^errorPayment()
    endif
}

operation logout(token : String) {
  aliases: s = sessionOf(token)
  pre: s.isDefined()
  post: delete s
}

query balance(token : String, account : String) : Integer {
  aliases: s = sessionOf(token), a = accountOf(account)
  pre: s.isDefined() and s.asked = null and a.isDefined() and a.holder = s.user
  post: result = a.balance
}
