//! Goals that chance alone would not meet, and goals that only a proof settles.

use crate::project::{Project, Suite, suite};

const ALL: &str = "tests t { cover: conditions, boundaries, messages, operations  select: both }";

fn status<'s>(suite: &'s Suite, words: &str) -> &'s str {
    let mut goals = suite.0["goals"].as_array().unwrap().iter();
    let goal = goals.find(|goal| goal["what"].as_str().unwrap().contains(words));
    goal.unwrap_or_else(|| panic!("no goal has {words:?}"))["status"].as_str().unwrap()
}

fn sends(suite: &Suite, message: &str) -> bool {
    suite.shapes().iter().any(|shape| shape.contains(&format!("/{message}")))
}

#[test]
fn a_distant_limit_is_reached_by_a_loop() {
    let spec = "system S { items : Set(Integer) }
        message full
        operation add(n : Integer) {
          post: if items@pre->size() >= 1500 then ^full() else items = items@pre->including(n) endif
        }";
    let project = Project::new(spec, "tests t { cover: messages }");
    project.generate(&["--strict"]).exits(0);
    assert_eq!(project.suite().steps().count(), 1501);
    let rust = project.read("generated-tests/x.rs");
    assert!(rust.lines().count() < 150, "{rust}");
}

#[test]
fn a_string_is_drawn_from_all_its_patterns_at_once() {
    let spec = r"system S {}
        message welcome
        operation join(email : String, password : String) {
          pre: email.matches('[a-z]+@[a-z]+[.][a-z]{2,}') and email.toLowerCase().endsWith('@' + 'example.org')
            and password.size() >= 12 and password.matches('.*[0-9].*') and password.matches('.*[A-Z].*')
          post: ^welcome()
        }";
    for seed in ["0", "1", "2"] {
        let project = Project::new(spec, "tests t { cover: messages }");
        project.generate(&["--emit", "json", "--seed", seed]).exits(0);
        assert!(sends(&project.suite(), "welcome"), "at seed {seed}");
    }
}

#[test]
fn a_long_text_stands_on_its_border() {
    let spec = "system S {} query fits(text : String) : Boolean = text.size() <= 1000";
    let suite = suite(spec, ALL);
    let lengths = suite.steps().map(|step| step["args"]["text"].as_str().unwrap().len());
    let lengths = Vec::from_iter(lengths);
    assert!([999, 1000, 1001].iter().all(|length| lengths.contains(length)), "{lengths:?}");
}

#[test]
fn the_solver_finds_picks_that_chance_does_not() {
    let spec = "system S {}
        operation deal : Set(Set(Integer)) {
          post: choose hands : Set(Set(Integer))
            where hands->size() = 2 and hands->forAll(hand | hand->size() = 2 and hand->sum() = 7 * 1301)
            in result = hands
        }";
    assert_eq!(suite(spec, "tests t { cover: operations }").shapes(), ["deal"]);
}

#[test]
fn proofs_hold_for_collections_of_any_size() {
    let spec = "system S { items : Sequence(Integer) }
        operation put(n : Integer) { pre: n > 0 and items->size() < 50  post: items = items@pre->append(n) }
        query least(n : Integer) : Integer = items->including(n)->min()
        query hasDebt : Boolean = items->exists(each | each < 0)";
    let suite = suite(spec, ALL);
    assert_eq!(status(&suite, "`items->size()` is on `50`"), "covered");
    assert_eq!(status(&suite, "`items->size()` is just above `50`"), "infeasible");
    assert_eq!(status(&suite, "min()` has no element"), "infeasible");
}

#[test]
fn a_closure_over_open_references_keeps_its_sub_domains() {
    let spec = "system S {}
        class Node { name : String  next : Set(Node) }
        objects { a : Node(name = 'a')  b : Node(name = 'b')  c : Node(name = 'c') }
        message cycle
        def named(n : String) : Node = Node.allInstances()->any(each | each.name = n)
        def after(start : Node) : Set(Node) = start.next->closure(each | each.next)
        operation link(tail : String, head : String) {
          aliases: t = named(tail), h = named(head), closes = after(h)->includes(t)
          pre: t.isDefined() and h.isDefined() and t <> h
          post: if closes then ^cycle() else t.next->includes(h) endif
        }";
    let hypotheses = "tests t { pattern: link{3} }";
    let shapes = suite(spec, hypotheses).shapes();
    assert_eq!(shapes.len(), 4, "{shapes:?}");
    // A Sequence makes the order of the walk matter, so this one follows every path.
    let ordered = spec.replace("after(h)->includes(t)", "after(h)->asSequence()->count(t) > 0");
    assert_eq!(suite(&ordered, hypotheses).shapes(), shapes);
}

#[test]
fn a_network_is_judged_in_every_order_of_its_moves() {
    let worker = |n| {
        format!(
            "statechart W{n} {{
              state Idle {{ on go -> Ready }}
              state Ready {{ on take! -> Busy / ^start({n}) }}
              state Busy {{ step -> Done }}
              state Done {{ on give! -> Idle }}
            }}"
        )
    };
    let spec = format!(
        "system S {{}} operation go  message start(who : Integer)  channel take  channel give
        statechart Lock {{ state Free {{ on take? -> Held }} state Held {{ on give? -> Free }} }} {}",
        String::from_iter((1..=5).map(worker))
    );
    let project = Project::new(&spec, "tests t { cover: sneakPaths, mutants }");
    project.generate(&["--emit", "json"]).exits(0);
    let suite = project.suite();
    assert_eq!(status(&suite, "`go` finds no transition in `Busy`"), "infeasible");
    assert_eq!(status(&suite, "`^start(3)` becomes `true`"), "covered");
}

#[test]
fn a_mutant_in_another_state_of_a_chart_is_equivalent_only_if_no_answer_differs() {
    let spec = "system S { items : Sequence(Integer) }
        operation put(x : Integer) { post: items = items@pre->append(x) }
        operation take : Integer { post: result = items@pre->first() and items = items@pre->tail() }
        statechart C {
          state Empty { on put -> Some }
          state Some {
            on put [items->size() = 1] -> Full
            on take [items->size() = 1] -> Empty
            on take [items->size() = 2] -> Some
          }
          state Full { on take -> Some }
        }";
    let suite = suite(spec, "tests t { cover: mutants  select: both }");
    assert_eq!(status(&suite, "`-> Full` becomes"), "infeasible");
    assert_eq!(status(&suite, "`-> Empty` becomes"), "covered");
}
