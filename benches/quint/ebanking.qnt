// `specs/ebanking.spec` in Quint, for its simulator to be timed beside a walk. Quint makes up no
// values, so the inputs come from small sets. A call that the bank would refuse is not enabled.
module ebanking {
  pure val passwords = Map("lucio" -> "good_pass", "pedro" -> "s3cret")
  pure val cards = Map("lucio" -> [4711, 815, 2342], "pedro" -> [1001, 7007, 9119])
  pure val holders = Map("CH-1" -> "lucio", "CH-2" -> "lucio", "CH-3" -> "pedro")
  pure val accounts = Set("CH-1", "CH-2", "CH-3", "other")

  type User = { case: int, wrongPasswords: int, wrongChallenges: int, blocked: bool }
  type Bank = {
    users: str -> User,
    balances: str -> int,
    stage: str,
    user: str,
    source: str,
    amount: int,
    said: str,
  }

  var bank: Bank

  val me = bank.users.get(bank.user)
  def changed(user: User): Bank = { ...bank, users: bank.users.set(bank.user, user) }
  def owns(account: str): bool = holders.keys().contains(account) and holders.get(account) == bank.user

  action init = bank' = {
    users: passwords.keys().mapBy(_ => { case: 0, wrongPasswords: 0, wrongChallenges: 0, blocked: false }),
    balances: Map("CH-1" -> 8000, "CH-2" -> 150, "CH-3" -> 900),
    stage: "anonymous", user: "", source: "", amount: 0, said: "",
  }

  action loginUserName(name: str): bool = all {
    bank.stage == "anonymous",
    bank' = if (not(passwords.keys().contains(name))) { ...bank, said: "errorUserName" }
      else if (bank.users.get(name).blocked) { ...bank, said: "errorUserBlocked" }
      else { ...bank, user: name, stage: "named", said: "" },
  }

  action loginPasswd(passwd: str): bool = all {
    bank.stage == "named",
    bank' = if (passwd == passwords.get(bank.user))
        { ...changed({ ...me, wrongPasswords: 0 }), stage: "challenged", said: "sendChallengeNumber" }
      else if (me.wrongPasswords == 2)
        { ...changed({ ...me, wrongPasswords: 0, blocked: true }), stage: "anonymous", said: "errorPasswd" }
      else { ...changed({ ...me, wrongPasswords: me.wrongPasswords + 1 }), said: "errorPasswd" },
  }

  action loginChallenge(answer: int): bool = all {
    bank.stage == "challenged",
    bank' = if (answer == cards.get(bank.user)[me.case])
        { ...changed({ ...me, wrongChallenges: 0, case: (me.case + 1) % 3 }), stage: "loggedIn", said: "loginOk" }
      else if (me.wrongChallenges == 4)
        { ...changed({ ...me, wrongChallenges: 0, blocked: true }), stage: "anonymous", said: "errorChallenge" }
      else { ...changed({ ...me, wrongChallenges: me.wrongChallenges + 1 }), said: "errorChallenge" },
  }

  action createPayment(account: str, amount: int): bool = all {
    bank.stage == "loggedIn" and bank.source == "",
    bank' = if (owns(account) and amount > 0 and amount <= 5000 and amount <= bank.balances.get(account))
        { ...bank, source: account, amount: amount, said: "" }
      else { ...bank, said: "errorPaymentCreation" },
  }

  action giveDetailsBeneficiary(account: str): bool = all {
    bank.source != "",
    bank' = if (not(holders.keys().contains(account)) or account == bank.source) { ...bank, said: "errorBeneficiary" }
      else {
        ...bank,
        balances: bank.balances.setBy(bank.source, b => b - bank.amount).setBy(account, b => b + bank.amount),
        source: "",
        said: "paymentDone",
      },
  }

  action logout = all { bank.stage != "anonymous", bank' = { ...bank, stage: "anonymous", source: "", said: "" } }

  action balance(account: str): bool = all { bank.stage == "loggedIn" and owns(account), bank' = bank }

  action step = any {
    nondet name = oneOf(Set("lucio", "pedro", "other"))
    loginUserName(name),
    nondet passwd = oneOf(Set("good_pass", "s3cret"))
    loginPasswd(passwd),
    nondet answer = oneOf(Set(4711, 815, 2342, 1001, 7007, 9119))
    loginChallenge(answer),
    nondet account = oneOf(accounts)
    nondet amount = oneOf(Set(0, 1, 150, 5000, 5001))
    createPayment(account, amount),
    nondet account = oneOf(accounts)
    giveDetailsBeneficiary(account),
    logout,
    nondet account = oneOf(accounts)
    balance(account),
  }

  val moneyIsKept = holders.keys().fold(0, (sum, each) => sum + bank.balances.get(each)) == 9050
}
