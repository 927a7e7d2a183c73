//! One tiny input for each message of the checker, with words that the message must have.
//!
//! Each input has one mistake, and must draw no other message. Those that `tests/cli` shows whole, with the
//! source that they quote, are not repeated here.

use super::{checked, checked_on_this_stack};
use crate::{Session, files, syntax};
use mbtgen_core::limits::{self, with_deep_stack};

/// What most inputs are added to.
const SPEC: &str = "system S { n : Integer = 0  text : String = '' }
enum Mode { fast, slow }
operation a
operation b(k : Integer)
message m(k : Integer)
";

/// Each case is a line `input ==> words`. All that fail are reported together.
#[track_caller]
fn expect(cases: &str, check: impl Fn(&str) -> Session) {
    let mut wrong = Vec::new();
    for case in cases.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let (input, words) = case.split_once(" ==> ").expect("a case has an arrow");
        let found = check(input).take_diagnostics();
        if found.is_empty() || !found.iter().all(|each| each.message.contains(words)) {
            let found = Vec::from_iter(found.iter().take(3).map(|each| &each.message));
            wrong.push(format!("{input:.200}\n  expected: {words}\n  found: {found:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn declarations(text: &str) -> Session {
    checked(&format!("{SPEC}{text}"))
}

fn hypotheses(text: &str) -> Session {
    let mut session = checked(SPEC);
    let file = session.sources.add("x.hyp", "x.hyp", text);
    with_deep_stack(|| files::check_hypotheses(&mut session, file));
    session
}

fn repeated(count: usize, piece: impl Fn(usize) -> String) -> String {
    Vec::from_iter((0..count).map(piece)).join(" ")
}

#[test]
fn of_declarations() {
    expect("operation a ==> this spec declares no `system`", checked);
    let cases = "
system T {} ==> a spec has exactly one `system`
class Set {} ==> `Set` is a built-in type
enum Empty {} ==> the enum `Empty` has no literal
objects { x : Nope } ==> there is no class or actor `Nope`
objects { x : S } ==> there is only one system
class C {} objects { x : C(y = 1) } ==> `C` has no attribute `y`
class C extends S {} ==> the system neither extends a class nor is extended
class C extends C {} ==> this makes the class extend itself
actor U {} class C extends U {} ==> only an actor may extend an actor
class C {} association L { x : C[1] } ==> an association has exactly two ends
class C {} association L { x : C[*] y : Set(C) } ==> an association's end is a class and a multiplicity
class C {} association L { x : C[*] y : C[0..0] } ==> this multiplicity allows no link
const K : Integer = K + 1 ==> `K` is defined in terms of itself
const K : Integer = 1 div 0 ==> this is `invalid`
const K : 0..3 = 4 ==> is 4, which is outside its type
type T = 0..null ==> this is `null`
type T = 3..1 ==> the range 3..1 is empty
type T = Integer[2..3] ==> only the end of an association has such a multiplicity
class C {} refusal r(x : C) ==> and messages, hold objects
class C {} operation c(x : C) ==> no answer shows a `C`, so no test can send one
class C { operation c } class D extends C { operation c } objects { o : C } ==> `D::c` cannot override `C::c`
query q { pre: true } ==> a query needs a result type
class C {} operation c from C ==> `C` is not an actor
actor U {} operation c from U ==> there is no `U` to send this operation
def oclAsType(k : Integer) : Integer = k const K : Integer = oclAsType(Integer) ==> expected a value, found a type
operation c : Integer = 1 ==> only a query is defined with `=`";
    expect(cases, declarations);
}

#[test]
fn of_expressions() {
    let cases = "
Nope::x = 1 ==> there is no enum `Nope`
not n ==> `not` needs a `Boolean`, but this is `Integer`
n = text ==> `Integer` is never equal to `String`
n * text > 0 ==> `*` does not apply to `Integer` and `String`
(if n > 0 then 1 endif) > 0 ==> an `if` that gives a value needs an `else`
sender = 1 ==> there is no `sender` here
result = 1 ==> there is no `result` here
Set{1}->iterate(x | x) > 0 ==> this is not the form of `iterate`
Set{1}->forAll(x <- y | true) ==> only a Map has keys and values
Map{1 <- 2}->sortedBy(x | x)->isEmpty() ==> a Map has no `sortedBy`
Set{1}->includes(x | x) ==> `includes` is not an iterator
Set{1}.isEmpty() ==> `.` goes to each element of a collection
text->size() > 0 ==> `->` treats a String as a Set of one element
n.oclIsKindOf('a') ==> expected a type
Set{Set{1}}->exists(one(true)) ==> `one` follows `->`";
    expect(cases, |condition| declarations(&format!("operation c {{ pre: {condition} }}")));
}

#[test]
fn of_posts() {
    let cases = "
operation c(k : Integer) { post: n = k@pre } ==> `k` is not an attribute, so it takes no `@pre`
operation c { post: n = n.abs@pre() } ==> `@pre` goes on an attribute or a def
operation c { post: n = 1 = 2 } ==> `=` groups to the left, so this sets nothing
operation c(k : Integer) { post: k = 1 } ==> `k` is not an attribute here, so this is a condition
operation c { post: text += 1 } ==> `+=` needs an attribute that is a number
operation c { post: self^m(1) } ==> only an actor receives messages, and this is `S`
operation c { post: new S() } ==> `new` makes neither an actor nor the system
operation c { post: delete n } ==> `delete` takes an object, not `Integer`
effect e() = e() operation c { post: e() } ==> the effect `e` uses itself";
    expect(cases, declarations);
}

#[test]
fn of_statecharts() {
    let cases = "
statechart C { state X } invariant I: C.isIn(X, X) ==> `isIn` takes the name of one state
statechart C { state X } statechart D { state X } invariant I: self.isIn(X) ==> several statecharts have a state `X`
statechart C { state X history H } invariant I: C.isIn(H) ==> a machine is never in a history state
class K {} statechart C for K { state X } invariant I: C.isIn(X) ==> each `K` has a machine of its own
invariant I: n.isIn(X) ==> `Integer` has no statechart
statechart C { initial: X initial: Y state X state Y } ==> `C` has `initial` twice
statechart C { state X { on a local -> Y } state Y } ==> a `local` transition leads into its own state
statechart C { state X { unhandled: ignore } } ==> `unhandled` is about a whole chart
signal s operation c { post: n^s() } ==> only an object with a statechart receives signals
class K {} statechart C for K { state X { entry: new K() } } ==> starting a `K` makes a `K`, without end
class K {} statechart C { state X { entry: new K() } } ==> the statecharts make or delete an object while they start";
    expect(cases, declarations);
}

#[test]
fn of_nets() {
    let cases = "
operation c : Integer { sync: give(1) } ==> there is no `result` before the methods fire
operation c { sync: set() & set() } ==> one side of an `&` sets `n`, and another uses it";
    expect(cases, |operation| {
        let give = "method give(k : Integer) { sync: [k = result] }";
        let method = if operation.contains("give") { give } else { "method set() { post: n = 1 }" };
        checked(&format!("system S {{ n : Integer = 0 {method} }} {operation}"))
    });
}

#[test]
fn of_assertions() {
    let cases = "
assertion A: a except (b) only after b ==> `except` follows only `any`
assertion A: any(1) only after b ==> `any` takes no arguments and no actor
operation m assertion A: m only after b ==> `m` is both an operation and a message
assertion A: elapse only after b ==> time is no event of an assertion
signal s assertion A: s only after b ==> the signal `s` cannot be seen from outside
assertion A: nope only after b ==> there is no operation or message `nope`
assertion A: a from x only after b ==> `a` has no actor
actor U {} objects { u : U } operation c from U assertion A: c only after b { fails: c from v } ==> there is no actor `v`
assertion A: whenever a then b within -1 ==> this assertion has a negative delay
assertion A: b(k) at least every 1s ==> this is about every value of `k`
assertion A: never [k > 0] ; b(k) ==> this reads `k` before any event has given it a value
assertion A: never a and b ==> `and` and `not` are about several runs
assertion A: a only after b { holds: b(1) [true] } ==> a scenario has events that happen, and no conditions
assertion A: a only after b { holds: 0s } ==> a wait is at least 1ms
assertion chart C(P : Event) { state X } ==> `C` has no error state";
    expect(cases, declarations);
}

#[test]
fn of_assertion_charts() {
    let cases = r#"
final F { state Y } ==> a run ends in this state, so it has nothing inside
state Y { trigger: P } ==> `phrase`, `trigger`, `var` and `example` are about a whole chart
initial: Z state Y { state Z } ==> this is not a state directly inside
on P->at(1) -> E ==> `P` is no parameter of the type `Events`
on P(k) -> E ==> `P` may be any event, so its arguments have no names
on Row -> E ==> `Row` is a sequence of events
trigger: P trigger: P ==> a chart has one `trigger`
phrase: "always P" ==> this phrase lacks `Row`, which has no default"#;
    expect(cases, |items| {
        declarations(&format!(
            "assertion chart C(P : Event, Row : Events) {{ state X error E {items} }}"
        ))
    });
}

#[test]
fn of_hypotheses() {
    let cases = "
pattern p = a ==> this file has no `tests` block
pattern p = a tests t { pattern: a } ==> no block uses the pattern `p`
pattern a = b tests t { pattern: b } ==> `a` already names an event
pattern p = a ; p tests t { pattern: p } ==> the pattern `p` uses itself
pattern p = a tests t { pattern: p refused } ==> `p` is a pattern, so it takes no sender and no observation
tests t { pattern: b(k) uniform: k exhaustive: k } ==> a variable cannot be both `uniform` and `exhaustive`
tests t { pattern: a uniform: k } ==> the pattern has no variable `k`
tests t { cover: conformance } ==> `conformance` takes one number
tests t { cover: decisions(1) } ==> `decisions` takes no arguments
tests t { cover: nope } ==> there is no goal `nope`
tests t { pattern: a* regularity: length <= 1, length >= 2 } ==> no count meets these bounds
tests t { pattern: a{25000} ; a } ==> this is past the limit of 25,000 events in a test
tests t { pattern: a{25001} } ==> a count of events lies between 0 and 25,000, and this is 25001
tests t { pattern: a{2,1} } ==> this repetition allows no count
tests t { pattern: a except (b) } ==> `except` follows only `any`
tests t { pattern: any(1) } ==> `any` takes no arguments
pattern p(k) = a tests t { pattern: p(j) ; [j] } ==> `j` has no type
tests t { pattern: a ; [now > 0] } ==> there is no `now`, since the spec never mentions time";
    expect(cases, hypotheses);
    let case = "operation c(x : Mode) property P: scenario c(fast) ==> `fast` is a variable";
    expect(case, declarations);
}

#[test]
fn of_calls_at_a_prompt() {
    let cases = "
a ; a ==> this is not a plain call
a from u ==> `a` has no sender
c ==> `c` needs a sender";
    expect(cases, |call| {
        let mut session = declarations("actor U {} objects { u : U  v : U } operation c from U");
        let file = session.sources.add("call", "call", call);
        let call = session.accept(syntax::parse_pattern(&session.sources, file));
        session.lone_call(&call.expect("the call parses"), &[]);
        session
    });
}

#[test]
fn of_an_expression_without_a_spec() {
    expect("self ==> there is no `self` here", |text| {
        let mut session = Session::default();
        let file = session.sources.add("expression", "expression", text);
        let expr = session.accept(syntax::parse_expression(&session.sources, file));
        with_deep_stack(|| session.lone_expression(&expr.expect("the expression parses"), &[]));
        session
    });
}

/// These inputs are short, and multiply when they are expanded.
#[test]
fn of_limits() {
    let types = repeated(13, |i| format!("type T{} = Tuple(x : T{i}, y : T{i})", i + 1));
    let effects = repeated(13, |i| format!("effect e{}() = e{i}() and e{i}()", i + 1));
    let objects = repeated(33, |i| format!("k{i} : K"));
    let sides = repeated(9, |_| "([true] | [true]) ;".to_owned());
    let leaves = repeated(101, |i| format!("state X{i}"));
    let arrows = repeated(101, |_| "on P -> E".to_owned());
    let entries = repeated(101, |i| format!("region R{i} {{ entry: n = 1 state X{i} }}"));
    let transitions = repeated(101, |i| format!("on a [n = {i}] -> Y"));
    let guards = repeated(14, |_| "([n > 0] | [n < 0]) ;".to_owned());
    let cases = format!(
        "
type T0 = Integer {types} ==> this type has more than 10,000 parts
effect e0() = n = 1 {effects} operation c {{ post: e13() }} ==> effects expand past the limit
class K {{}} objects {{ {objects} }} channel c statechart C for K {{ state X {{ on c! on c? }} }} ==> the network has more than 1,000 moves
operation c {{ sync: {sides} [true] }} ==> this `sync` expands past the limit
assertion chart C(P : Event) {{ {leaves} error E {arrows} }} ==> this chart goes past the limit
statechart C {{ state X {{ {transitions} }} state Y {{ {entries} }} }} ==> the transitions of one operation go past the limit
assertion A: never a{{6000}} ==> this pattern goes past the limit of 10,000 places
assertion A: never {guards} a ==> this pattern has too many guards in a row"
    );
    expect(&cases, declarations);
    let patterns = repeated(13, |i| format!("pattern p{} = p{i} | p{i}", i + 1));
    let case =
        format!("pattern p0 = a {patterns} tests t {{ pattern: p13 }} ==> patterns expand past");
    expect(&case, hypotheses);
}

#[test]
fn effects_past_the_limit_draw_one_message() {
    let effects = repeated(15, |i| format!("effect e{}() = e{i}() and e{i}()", i + 1));
    for uses in [
        "",
        "operation c { post: e13() }",
        "operation c { post: e13() } operation d { post: e14() }",
    ] {
        let found =
            declarations(&format!("effect e0() = n = 1 {effects} {uses}")).take_diagnostics();
        let messages = Vec::from_iter(found.iter().map(|each| &each.message));
        assert_eq!(messages, ["effects expand past the limit of 10,000 uses"], "{uses}");
    }
}

/// With the uses of effects, the count stands just on the limit when the entry is reached.
#[test]
fn an_entry_past_the_limit_is_not_dropped_in_silence() {
    let uses = |effect: &str| vec![effect; 99].join(" and ");
    let case = format!(
        "effect e0() = true effect e1() = {} operation c {{ post: {} and e1() }} \
         statechart C {{ state X {{ on c -> Y }} state Y {{ entry: n = 1 }} }} ==> entries and exits",
        uses("e0()"),
        uses("e1()"),
    );
    expect(&case, declarations);
}

/// A quarter of the usual stack counts as nearly full from the start.
#[test]
fn of_a_full_stack() {
    let case = "system S {} const K : Integer = 1 ==> go deeper than the memory allows";
    let thread = std::thread::Builder::new().stack_size(limits::stack_bytes() / 4);
    thread.spawn(|| expect(case, checked_on_this_stack)).unwrap().join().unwrap();
}
