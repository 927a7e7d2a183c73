//! `check` warns of specs that would fail a correct system, and of no others.

use crate::project::Project;

const ORDER: &str = "reaches an answer";
const OPEN: &str = "another leaves it open";

const STORE: &str = "
system Store {
  s : Set(Integer)  b : Bag(Integer)  m : Map(Integer, Integer)  log : Sequence(Integer)  n : Integer = 0
}
message got(x : Integer)
message error
operation add(x : 0..9) {
  pre: b->size() < 6
  post: s->includes(x) and b = b@pre->including(x) and m = m@pre->including(x, x mod 2)
}
";

#[track_caller]
fn warnings(more: &str, warning: &str) -> (usize, String) {
    let project = Project::new(&format!("{STORE}{more}"), "");
    let said = project.mbtgen(&["check", "--spec=x.spec"]).exits(0).err;
    (said.matches(warning).count(), said)
}

/// Each line is to get one warning, which points into it.
#[track_caller]
fn assert_each_line_warns(lines: &str, warning: &str) {
    let (count, said) = warnings(lines, warning);
    for number in (1..=lines.lines().count()).map(|own| own + STORE.lines().count()) {
        assert!(said.contains(&format!("x.spec:{number}:")), "line {number}: {said}");
    }
    assert_eq!(count, lines.lines().count(), "{said}");
}

#[test]
fn each_way_for_an_order_to_reach_an_answer_draws_a_warning() {
    assert_each_line_warns(
        "query listed : Sequence(Integer) = s->asSequence()
         query kept : OrderedSet(Integer) = b->asOrderedSet()
         query some : Integer { pre: s->notEmpty()  post: result = s->any(true) }
         query tied : OrderedSet(Integer) = m->keys()->sortedBy(k | m->at(k))
         query digits : Integer = m->iterate(k; all : Integer = 0 | 10 * all + k)
         query joined : Sequence(Integer) = Sequence{0}->union(s)
         query added : Sequence(Integer) = Sequence{0}->includingAll(b)
         query flat : Sequence(Integer) = Sequence{1}->collect(x | s)
         query reached : OrderedSet(Integer) = Sequence{0}->closure(x | s)
         operation flush { post: s->asSequence()->forAll(x | ^got(x)) }
         operation number { post: n = 0 and s->forAll(x | n += 1 and ^got(10 * n + x)) }
         operation gate { pre: s->notEmpty() and s->any(true) > 4 }
         def head() : Integer[0..1] = if s->isEmpty() then null else s->any(true) endif  query peek : Integer[0..1] = head()
         operation save { post: log = s->asSequence() }  query saved : Sequence(Integer) = log",
        ORDER,
    );
}

#[test]
fn a_warning_of_order_shows_both_answers() {
    let said = warnings("query listed : Sequence(Integer) = s->asSequence()", ORDER).1;
    let shown = regex::Regex::new(
        r"(?s)shown by: add\((\d)\) ; add\((\d)\) ; listed .*?\{(\d), (\d)\}.*?fails the test: listed .*?\{(\d), (\d)\}",
    );
    let (_, [a, b, rest @ ..]) = shown.unwrap().captures(&said).expect(&said).extract::<6>();
    assert_eq!(rest, [a, b, b, a]);
}

#[test]
fn generating_warns_if_one_of_its_tests_depends_on_an_order() {
    let spec = format!("{STORE} query listed : Sequence(Integer) = s->asSequence()");
    let warns = |pattern: &str| {
        let project = Project::new(&spec, &format!("tests t {{ pattern: {pattern} }}"));
        project.generate(&["--list"]).exits(0).err.contains(ORDER)
    };
    assert!(warns("add(1) ; add(2) ; listed"));
    assert!(!warns("add(1) ; listed"));
}

#[test]
fn an_order_that_no_answer_shows_draws_no_warning() {
    let (count, said) = warnings(
        "enum Colour { red, green }
         query colours : Sequence(Colour) = Colour.allInstances()->asSequence()
         query sorted : Sequence(Integer) = b->asSequence()->sortedBy(x | -x)
         query ranked : OrderedSet(Integer) = s->sortedBy(x | x)->sortedBy(k | m->at(k))
         query total : Integer = s->iterate(x; sum : Integer = 0 | sum + x)
         query found(k : 0..9) : Integer { pre: s->includes(k)  post: result = s->any(x | x = k) }
         query only : Integer { assume: s->size() = 1  post: result = s->any(true) }
         query paired : Integer {
           pre: m->notEmpty()
           post: result = m->keys()->asSequence()->first() mod 2 - m->values()->asSequence()->first()
         }
         operation flush { post: m->keys()->forAll(x | ^got(x)) }
         operation save { post: log = s->asSequence() }
         query saved : Set(Integer) = log->asSet()
         query either : Integer {
           pre: s->notEmpty()
           post: choose i : 1..6 where i <= s->size() in result = s->asSequence()->at(i)
         }",
        ORDER,
    );
    assert_eq!(count, 0, "{said}");
}

#[test]
fn the_oracle_of_the_hypotheses_may_leave_an_order_free() {
    let spec = format!("{STORE} operation flush {{ post: s->asSequence()->forAll(x | ^got(x)) }}");
    let project = Project::new(&spec, "oracle { ignore: got }  tests t { pattern: flush }");
    let run = project.mbtgen(&["check", "--spec=x.spec", "--hyp=x.hyp"]).exits(0);
    assert!(!run.err.contains(ORDER), "{}", run.err);
}

#[test]
fn a_result_that_only_some_paths_set_draws_a_warning() {
    assert_each_line_warns(
        "operation take : Integer { post: if s->isEmpty() then ^error() else result = 1 endif }
         query find(k : Integer) : Integer { post: k > 0 implies result = k }
         query each : Integer { post: s->forAll(x | result = 1) }
         query maybe : Integer { post: ^error() or result = 1 }
         operation pop : Integer  statechart C { state A { on pop -> B / result = n } state B { on pop -> A } }",
        OPEN,
    );
}

#[test]
fn a_result_that_is_set_bounded_or_open_on_purpose_draws_no_warning() {
    let (count, said) = warnings(
        "query open : Integer { post: true }
         query split(k : Integer) : Integer { post: (k > 0 implies result = 1) and (k <= 0 implies result = 2) }
         query guarded(k : Integer) : Integer { pre: k > 0  post: k > 0 implies result = 1 }
         query bounded(k : Integer) : Integer { post: if k > 0 then result = 1 else result > 5 endif }
         query fresh(k : Integer) : Integer { post: if k > 0 then result = 1 else s->forAll(x | result <> x) endif }
         query chosen(k : Integer) : Integer { post: if k > 0 then result = 1 else choose r : Integer in result = r endif }
         operation pop : Integer
         statechart C { state A { on pop -> B / result = n } state B { on pop -> A / result > n@pre } }",
        OPEN,
    );
    assert_eq!(count, 0, "{said}");
}
