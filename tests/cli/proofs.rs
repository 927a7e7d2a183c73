//! What the solver cannot see is not proved impossible.

use crate::project::Project;
use crate::verify::verdicts;

/// The verdict on the claim that no string meets the condition.
#[track_caller]
fn never(condition: &str, status: i32) -> String {
    let spec = format!(
        "system S {{ hit : Boolean = false }}
        operation f(s : String) {{ post: if {condition} then hit = true endif }}
        property Never: always not hit"
    );
    verdicts(&spec, &["--search=40"], status).remove(0)
}

#[test]
fn the_solver_has_all_of_unicode() {
    for condition in [
        r"s.matches('\\p{Han}') and not s.matches('[\\x00-\\x{2FFFF}]')",
        r"s.size() = 1 and not s.matches('[\\x00-\\x{10FFFE}]')",
    ] {
        assert_eq!(never(condition, 1), "Never fails 1", "{condition}");
    }
}

#[test]
fn the_solver_has_no_characters_that_unicode_lacks() {
    let condition = r"s.size() = 1 and not s.matches('[\\x00-\\x{D7FF}\\x{E000}-\\x{10FFFF}]')";
    assert_eq!(never(condition, 0), "Never holds");
}

#[test]
fn a_goal_that_needs_a_late_character_is_not_infeasible() {
    let spec = r"system S {} message rare
      operation f(s : String) {
        post: (s.matches('\\p{Han}') and not s.matches('[\\x00-\\x{2FFFF}]')) implies ^rare()
      }";
    let project = Project::new(spec, "tests t { pattern: f }");
    project.generate(&["--emit", "json"]).exits(0);
    assert!(project.suite().steps().any(|step| step["expect"]["messages"][0]["name"] == "rare"));
}

#[test]
fn the_model_and_the_solver_read_a_pattern_alike() {
    assert_eq!(never("s.size() < 1 and not s.matches('(?:a{2})?')", 0), "Never holds");
    assert_eq!(never("s.matches('(?:a+)?') and not s.matches('a+')", 1), "Never fails 1");
}

#[test]
fn letter_case_proves_nothing() {
    let verdict = never("s.toUpperCase().size() > s.size()", 3);
    assert!(verdict.starts_with("Never unknown"), "{verdict}");
}

#[test]
fn a_pick_is_not_held_to_64_bits() {
    let spec = "system S { hit : Boolean = false }
      operation f { post: choose x : Integer in hit = (x > 9223372036854775807) }
      property Never: always not hit";
    assert_eq!(verdicts(spec, &["--search=40"], 1)[0], "Never fails 1");
}

#[test]
fn a_real_that_is_cast_divides_as_an_integer() {
    let spec = "system S { hit : Boolean = false }
      operation f(r : Real) {
        pre: r = r.floor()
        post: hit = (r.oclAsType(Integer) div 2 = 61728 and r <> 123456)
      }
      property Never: always not hit";
    assert_eq!(verdicts(spec, &["--search=1"], 1)[0], "Never fails 1");
}

#[test]
fn states_that_differ_in_the_order_of_a_set_are_two() {
    let spec = "system S { u : Set(0..1) = Set{0, 1} }
      operation f { post: u = u@pre->asSequence()->reverse()->asSet() }
      property First: always u->any(true) = 0";
    assert_eq!(verdicts(spec, &[], 1)[1], "First fails 1");
}

#[test]
fn an_undefined_assume_is_a_fault_in_a_finite_model() {
    let spec = "system S { b : Boolean = false }
      operation f(x : Integer) { assume: 10 div (x * 7 - 86415) >= 0  post: b = true }";
    assert_eq!(verdicts(spec, &["--search=40"], 1), ["faults fails 1"]);
}

#[test]
fn between_two_timers_an_attribute_may_be_outside_its_type() {
    let spec = "system S { n : 0..1 = 0  hit : Boolean = false }
      statechart C {
        state A { after 77777 -> B / n += 7 }
        state B { after 0 -> D / hit = (n > 1) and n = 0 }
        final D
      }
      property Never: always not hit";
    assert!(verdicts(spec, &["--search=40"], 1).contains(&"Never fails 1".to_owned()));
}

#[test]
fn a_large_input_breaks_a_claim() {
    let spec = "system S { n : Integer = 0 }
      operation f(xs : Sequence(0..1)) { post: n = xs->sum() }
      property Few: always n < 20";
    assert_eq!(verdicts(spec, &["--search=40", "--depth=2"], 1)[0], "Few fails 1");
}

#[test]
fn a_mutant_that_reads_the_start_of_a_wait_is_not_proved_equivalent() {
    let spec = "system S { flag : Boolean = false } message rang
      statechart C {
        state A { after 2 -> B / flag = (not flag@pre) }
        state B { after 1 [(let v = flag in v)] -> A / ^rang() }
      }";
    // With one timer for each wait, no test can show the mutant. A longer wait would.
    let flags = ["--spec=x.spec", "--max-timers=1", "--search=40", "becomes `flag@pre`"];
    let run = Project::new(spec, "").mbtgen(&[&["explain"], &flags[..]].concat()).exits(0);
    assert!(run.out.contains("flag@pre") && run.out.contains("unreached: "), "{}", run.out);
}
