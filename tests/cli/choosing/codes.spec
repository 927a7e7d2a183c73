-- An input that is stored first and compared later, and a text that is made of a pick.
system Codes { sent : Integer[0..1]  typed : Integer = 0  ticket : String = '' }
message sms(code : Integer)
operation request { post: choose code : 1000..9999 in sent = code and ^sms(code + 7) }
operation enter(code : Integer) { pre: sent <> null  post: typed = code }
operation confirm : String {
  pre: sent <> null and typed = sent
  post: choose n : Integer where n > 0 in ticket = 'T-'.concat(n.toString()) and sent = null and result = ticket
}
operation redeem(text : String) { pre: text <> '' and text = ticket  post: ticket = '' }
