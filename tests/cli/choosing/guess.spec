-- A secret that is never shown, only narrowed down.
system Guess { secret : Integer = 0  playing : Boolean = false }
enum Hint { higher, lower, right }
operation start { post: choose n : 1..1000000 in secret = n and playing = true }
operation guess(n : Integer) : Hint {
  pre: playing
  post: result = if n < secret then Hint::higher elsif n > secret then Hint::lower else Hint::right endif
}
