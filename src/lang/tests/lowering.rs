//! What a small spec of each notation is lowered to. Each snapshot has the spec, and then its model.

use insta::assert_snapshot;

use mbtgen_core::model::print;

#[track_caller]
fn lowered(spec: &str) -> String {
    let mut session = super::checked(spec);
    assert_eq!(session.take_diagnostics(), []);
    format!("{spec}\n\n-- is lowered to --\n\n{}", print::listing(&session.model))
}

#[test]
fn operation_schemas() {
    let spec = "system S { n : 0..9 = 0 }
message full
operation add(k : Integer) { pre: k > 0  post: n += k and (n = 9 implies ^full()) }
query count : Integer = n
invariant Small: n < 10";
    assert_snapshot!(lowered(spec));
}

#[test]
fn classes_and_associations() {
    let spec = "system S {}
actor User {}
class Card {}
association Holds { holder : User[1]  cards : Card[*] }
objects { ann : User }
operation issue from User { post: new Card(holder = sender) }";
    assert_snapshot!(lowered(spec));
}

#[test]
fn choices() {
    let spec = "system S { n : Integer = 0 }
operation roll { post: choose face : 1..6 where face <> n in n = face }
operation toss { post: (n = 0) or (n = 1) }";
    assert_snapshot!(lowered(spec));
}

#[test]
fn statecharts() {
    let spec = "system S { n : Integer = 0 }
operation push
statechart Door {
  state Shut { on push [n < 3] -> Open / n += 1 }
  state Open
}";
    assert_snapshot!(lowered(spec));
}

#[test]
fn time() {
    let spec = "system S {}
statechart Lamp {
  state On { after 5s -> Off }
  state Off
}";
    assert_snapshot!(lowered(spec));
}

#[test]
fn networks() {
    let spec = "system S { n : Integer = 0 }
operation go
channel c(x : Integer)
statechart A {
  state Idle { on go -> Sending }
  state Sending { on c!(2) -> Idle }
}
statechart B { state Listening { on c?(x) / n = x } }";
    assert_snapshot!(lowered(spec));
}

#[test]
fn nets() {
    let spec = "system S {
  place coins : Integer = Bag{1, 2}
  method get(c : Integer) { take: coins(c) }
}
operation pay { sync: get(c) ; [c > 1] }";
    assert_snapshot!(lowered(spec));
}

#[test]
fn assertions() {
    let spec = "system S {}
message answer
operation ask { post: ^answer() }
assertion Answered: whenever ask then answer within 5s
assertion Once: never ask ; ask";
    assert_snapshot!(lowered(spec));
}
