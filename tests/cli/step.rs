//! `mbtgen step`.

use crate::project::{Project, Run};

const DESK: &str = "system Desk { tickets : Integer = 0 }
actor Clerk {} class Ticket { number : Integer } objects { ann : Clerk  bob : Clerk }
message called(number : Integer)
operation draw : Integer { post: tickets += 1 and new Ticket(number = tickets) and result = tickets }
operation call(wanted : Integer) from Clerk {
  aliases: own = Ticket.allInstances()->any(number = wanted)
  assume: wanted > 0
  pre: own.isDefined()
  post: sender^called(wanted) and delete own
}
operation spoil { post: tickets = -1 }
query tickets : Integer = self.tickets
invariant Counted: tickets >= 0
statechart Door { state Shut { on draw -> Open } state Open { on draw  after 5s -> Shut } }";

fn typed(project: &Project, lines: &str) -> Run {
    project.talk(&["step", "--spec=x.spec"], lines)
}

#[test]
fn calls_show_answers_and_changes_and_can_be_undone() {
    let lines = "\u{feff}draw ; draw\r\n\n-- a remark\ntickets\ntickets * 10\ncall(ticket2.number) from bob\ncall(2) from ann
        :undo\n:undo\n:state\nelapse(6s)\n:history\n:reset\n:undo\ndraw\n:operations\n:quit\ndraw";
    insta::assert_snapshot!(typed(&Project::new(DESK, ""), lines).exits(0).out);
}

#[test]
fn saved_calls_are_one_test_with_the_same_answers() {
    let project = Project::new(DESK, "");
    let lines = "draw\ncall(7) from ann\ncall(1) from bob\n:save x.hyp\n:save x.hyp";
    typed(&project, lines).exits(0).says("added 1 test").says("already");
    project.generate(&[]).exits(0);
    assert_eq!(project.suite().shapes(), ["draw call/refused call/called"]);
    assert_eq!(project.suite().integers("wanted"), [1, 7]);
}

#[test]
fn calls_that_differ_only_in_arguments_are_both_saved_where_the_system_picks() {
    let project = Project::new(
        "system S {} operation above(least : 0..9) : Integer { post: result > least }",
        "",
    );
    typed(&project, "above(1)\n:save x.hyp\n:undo\nabove(2)\n:save x.hyp").exits(0);
    project.generate(&[]).exits(0);
    assert_eq!(project.suite().integers("least"), [1, 2]);
}

#[test]
fn a_mistake_is_explained_and_ends_a_script() {
    let mistakes = [
        ("call(1)", "`from ann` or `from bob`"),
        ("call from ann", "takes 1 argument"),
        ("call('one') from ann", "expected `Integer`"),
        ("call(0) from ann", "breaks an `assume`"),
        ("call(99999999999999999999) from ann", "64 bits"),
        ("call(1 div 0) from ann", "is `invalid`"),
        ("draw from ann", "has no sender"),
        ("draw returns 1", "not a plain call"),
        ("draww", "did you mean `draw`?"),
        ("spoil", "Counted"),
        ("tickets == 1", "write `=`"),
        ("'open", "never ends"),
        (":udno", "did you mean `:undo`?"),
        (":save", "write `:save FILE.hyp`"),
        (":save x.spec", "not named like hypotheses"),
        (":save x.hyp", "these are 0"),
    ];
    let project = Project::new(DESK, "");
    for (line, says) in mistakes {
        assert_eq!(typed(&project, &format!("{line}\ndraw")).exits(2).says(says).out, "");
    }
}

#[test]
fn an_object_is_given_by_its_name() {
    let spec = "system S {} refusal gone class File { synced : Boolean = false }
      operation open : File { post: result = new File() }
      operation close(file : File or deleted) { pre: file <> null else gone  post: delete file }
      internal sync(file : File) { pre: not file.synced  post: file.synced = true }";
    let project = Project::new(spec, "");
    typed(&project, ":operations\nopen ; open ; close(file1) ; close(file1) ; sync(file2)\n")
        .exits(0)
        .says("internal sync(file : File)")
        .says("file1 is gone")
        .says("refused with gone")
        .says("file2.synced = true");
    typed(&project, "open ; close(file1) ; sync(file1)\n").exits(2).says("an object has to exist");
}
