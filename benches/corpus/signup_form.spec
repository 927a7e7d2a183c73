-- A sign-up form: patterns, lengths, password rules, and names and e-mails that are unique whatever their case.
system Signup {
  emails : Map(String, String)
  passwords : Map(String, String)
}
const Reserved : Set(String) = Set{'admin', 'root', 'support'}
enum Problem { nameLength, nameCharacters, nameReserved, nameTaken, emailForm, emailTaken,
  passwordLength, passwordWeak, passwordIsName, passwordsDiffer, tooYoung, termsNotAccepted }
message rejected(problem : Problem)
message welcome(name : String)

def strong(p : String) : Boolean =
  p.matches('.*[A-Z].*') and p.matches('.*[a-z].*') and p.matches('.*[0-9].*') and p.matches('.*[!#$%&*?].*')

operation register(name : String, email : String, password : String, repeated : String, age : 0..130, terms : Boolean) {
  aliases: key = name.toLowerCase(), mail = email.toLowerCase()
  post:
    if name.size() < 3 or name.size() > 20 then ^rejected(Problem::nameLength)
    elsif not name.matches('[A-Za-z][A-Za-z0-9_]*') then ^rejected(Problem::nameCharacters)
    elsif Reserved->includes(key) then ^rejected(Problem::nameReserved)
    elsif emails@pre->includesKey(key) then ^rejected(Problem::nameTaken)
    elsif email.size() > 254 or not email.matches('[A-Za-z0-9._+-]+@[A-Za-z0-9-]+([.][A-Za-z0-9-]+)*[.][A-Za-z]{2,}') then
      ^rejected(Problem::emailForm)
    elsif emails@pre->values()->includes(mail) then ^rejected(Problem::emailTaken)
    elsif password.size() < 10 or password.size() > 64 then ^rejected(Problem::passwordLength)
    elsif password.equalsIgnoreCase(name) then ^rejected(Problem::passwordIsName)
    elsif not strong(password) then ^rejected(Problem::passwordWeak)
    elsif password <> repeated then ^rejected(Problem::passwordsDiffer)
    elsif age < 16 then ^rejected(Problem::tooYoung)
    elsif not terms then ^rejected(Problem::termsNotAccepted)
    else emails = emails@pre->including(key, mail) and passwords = passwords@pre->including(key, password) and ^welcome(key)
    endif
}
query available(name : String) : Boolean =
  not emails->includesKey(name.toLowerCase()) and Reserved->excludes(name.toLowerCase())
query canLogIn(name : String, password : String) : Boolean =
  passwords->includesKey(name.toLowerCase()) and passwords->getOrElse(name.toLowerCase(), '') = password
