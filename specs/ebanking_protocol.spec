-- The order in which a client may call the bank.

import 'ebanking.spec'

-- The chart has no posts, so it adds no behaviour. Its guards read the state before the call, and
-- its invariants have `mbtgen check` hold it to the schemas.
statechart Session {
  state Anonymous {
    invariant: web.stage = Stage::anonymous
    on loginUserName(name) [mayLogIn(name)] -> Named
    on loginUserName(name) [not mayLogIn(name)]
  }
  state Identified {
    on logout -> Anonymous

    state Named {
      invariant: web.stage = Stage::named
      on loginPasswd(given) [isPassword(given)] -> Challenged
      on loginPasswd(given) [not isPassword(given) and isLastPassword()] -> Anonymous
      on loginPasswd(given) [not isPassword(given) and not isLastPassword()]
    }
    state Challenged {
      invariant: web.stage = Stage::challenged
      on loginChallenge(given) [isOnCard(given)] -> LoggedIn
      on loginChallenge(given) [not isOnCard(given) and isLastChallenge()] -> Anonymous
      on loginChallenge(given) [not isOnCard(given) and not isLastChallenge()]
    }
    state LoggedIn {
      invariant: web.stage = Stage::loggedIn

      state Browsing {
        invariant: web.draft = null
        on createPayment(account, amount) [mayPay(account, amount)] -> Drafting
        on createPayment(account, amount) [not mayPay(account, amount)]
      }
      state Drafting {
        invariant: web.draft <> null
        on giveDetailsBeneficiary(account) [isBeneficiary(account)] -> Browsing
        on giveDetailsBeneficiary(account) [not isBeneficiary(account)]
      }
    }
  }
}

def mayLogIn(given : String) : Boolean =
  User.allInstances()->exists(name = given and state = UserState::active)

def isPassword(given : String) : Boolean = given = web.user.password
def isLastPassword() : Boolean = web.user.wrongPasswords + 1 = MaxPasswords

def isOnCard(given : Integer) : Boolean = given = web.user.card->at(web.user.caseNumber)
def isLastChallenge() : Boolean = web.user.wrongChallenges + 1 = MaxChallenges

def mayPay(account : String, amount : Integer) : Boolean =
  amount > 0 and amount <= PaymentLimit and
  web.user.accounts->exists(each | each.number = account and amount <= each.balance)

def isBeneficiary(account : String) : Boolean =
  Account.allInstances()->exists(each | each.number = account and each <> web.draft.source)
