% ---- What schemas do ----------------------------------------------------------------------------
%
% Each takes a run to a run: run(Sender, StateBefore, State, SentInReverse, Result, Asked). A run
% that has ended early is `refused` or `unknown`, and nothing more happens to it.

holds(Condition, Run) :-
    compound(Run),
    evaluated(Condition, Run, Value),
    ( undefined(Value) -> throw(fault('a condition is undefined')) ; Value == true ).

assume(Condition, Run0, Run) :- ( holds(Condition, Run0) -> Run = Run0 ; Run = unknown ).

pre(Condition, Run0, Run) :-
    ( ( atom(Run0) ; holds(Condition, Run0) ) -> Run = Run0 ; Run = refused ).

% The run keeps nothing once it has ended, so the reason is held to the outputs here.
refuse(Reason, Run0, refused) :-
    Run0 = run(_, _, _, _, _, asked(_, Outputs, _)),
    filled(refusal, Reason, Run0, Name, Values),
    (   Outputs == refused
    ->  true
    ;   Outputs = refused(Term), message_agrees(Term, sent(null, Name, Values))
    ).

require(Condition, Run) :-
    (   ( atom(Run) ; holds(Condition, Run) )
    ->  true
    ;   throw(fault('a condition of the post is false'))
    ).

% Rules out what the system has picked.
such_that(Condition, Run) :- ( atom(Run) -> true ; evaluated(Condition, Run, true) ).

let(value(Value) = Expression, Run) :- ( atom(Run) -> true ; evaluated(Expression, Run, Value) ).

set(_, Run, Run) :- atom(Run), !.
set(Owner@Attribute = Expression, Run0, Run) :-
    object_of(Owner, Run0, Id),
    evaluated(Expression, Run0, Value),
    changed(Run0, State0, State, Run),
    replaced(State0, object(Id, Class, Life, Fields0), object(Id, Class, Life, Fields), State),
    replaced(Fields0, Attribute = _, Attribute = Value, Fields).

new(_, _, Run, Run) :- atom(Run), !.
new(value(object(Id)), Class, Run0, Run) :-
    changed(Run0, State0, State, Run),
    count(State0, Id),
    class(Class, _, Attributes),
    findall(Name = invalid, one_of(Name-_, Attributes), Fields),
    joined(State0, [object(Id, Class, alive, Fields)], State).

destroy(_, Run, Run) :- atom(Run), !.
destroy(Object, Run0, Run) :-
    object_of(Object, Run0, Id),
    changed(Run0, State0, State, Run),
    replaced(State0, object(Id, Class, _, Fields), object(Id, Class, deleted, Fields), State).

object_of(Expression, Run, Id) :-
    ( evaluated(Expression, Run, object(Id)) -> true ; throw(fault('an object is undefined')) ).

changed(run(Sender, Before, State0, Sent, Result, Asked), State0,
        State, run(Sender, Before, State, Sent, Result, Asked)).

resent(run(Sender, Before, State, Sent0, Result, Asked), Sent0,
       Sent, run(Sender, Before, State, Sent, Result, Asked)).

send(_, Run, Run) :- atom(Run), !.
send(Message, Run0, Run) :- posted(null, Message, Run0, Run).

send(_, _, Run, Run) :- atom(Run), !.
send(Receiver, Message, Run0, Run) :-
    object_of(Receiver, Run0, Id),
    posted(object(Id), Message, Run0, Run).

posted(Receiver, Message, Run0, Run) :-
    filled(message, Message, Run0, Name, Values),
    resent(Run0, Sent, [sent(Receiver, Name, Values)|Sent], Run).

% The name of a message or of a reason, and the values of its arguments.
filled(Table, Term, Run, Name, Values) :-
    Term =.. [Name|Arguments],
    call(Table, Name, Parameters),
    findall(Value,
            ( paired(Parameter-Type, Argument, Parameters, Arguments),
              within(Type, Argument, Parameter, Run, Value) ),
            Values).

return(_, Run, Run) :- atom(Run), !.
return(Expression, Run0, run(Sender, Before, State, Sent, Result, Asked)) :-
    Run0 = run(Sender, Before, State, Sent, _, Asked),
    Asked = asked(Operation, _, _),
    result(Operation, Type),
    within(Type, Expression, result, Run0, Result).

within(Type, Expression, Name, Run, Value) :-
    evaluated(Expression, Run, Value),
    ( fits(Type, Value, stored, Run) -> true ; throw(fault(outside_its_type(Name, Value))) ).

% What is sent for the elements of a Set, a Bag or a Map may come in any order.
for_each(_, _, _, _, Run, Run) :- atom(Run), !.
for_each(Source, Element, Runs, Goal, Run0, Run) :-
    (   evaluated(Source, Run0, collection(Kind, Items))
    ->  true
    ;   throw(fault('a collection is undefined'))
    ),
    resent(Run0, Earlier, [], Run1),
    rounds(Items, round(Element, Runs, Goal), Run1, Run2),
    (   atom(Run2)
    ->  Run = Run2
    ;   resent(Run2, Own, Sent, Run),
        (   \+ ordered(Kind), Items = [_, _|_]
        ->  reversed(Own, Groups), freed(Groups, Parts), Sent = [any_order(Parts)|Earlier]
        ;   joined(Own, Earlier, Sent)
        )
    ).

rounds([], _, Run, Run).
rounds([Item|Items], Round, Run0, Run) :-
    copy_term(Round, round(value(Item), Run0-Run1, Goal)),
    call(Goal),
    rounds(Items, Round, Run1, Run).

% What one side of an `&` sends keeps its order.
in_order(_, _, Run, Run) :- atom(Run), !.
in_order(Start-End, Goal, Run0, Run) :-
    resent(Run0, Earlier, [], Start),
    call(Goal),
    (   atom(End)
    ->  Run = End
    ;   resent(End, Own, [in_order(Groups)|Earlier], Run), reversed(Own, Groups)
    ).

% In a transition, an entry or an exit, the state before is the one that it starts in.
piece(_, _, Run, Run) :- atom(Run), !.
piece(Start-End, Goal, run(Sender, Before, State0, Sent0, Result0, Asked), Run) :-
    Start = run(Sender, State0, State0, Sent0, Result0, Asked),
    call(Goal),
    (   End = run(_, _, State, Sent, Result, _)
    ->  Run = run(Sender, Before, State, Sent, Result, Asked)
    ;   Run = End
    ).

% Handles signals and `always` transitions, until the machines are at rest.
repeat_while(Runs, Goal, Again, Run0, Run) :- repeated(1000, round(Runs, Goal, Again), Run0, Run).

% Fires timers, until the time to wait is used up.
wait_while(Runs, Goal, Again, Run0, Run) :- repeated(100000, round(Runs, Goal, Again), Run0, Run).

repeated(Left, Round, Run0, Run) :-
    copy_term(Round, round(Run0-Run1, Goal, Again)),
    call(Goal),
    (   \+ holds(Again, Run1)
    ->  Run = Run1
    ;   Left =:= 0
    ->  throw(fault('a step does not come to rest'))
    ;   Fewer is Left - 1, repeated(Fewer, Round, Run1, Run)
    ).

freed(Groups, Parts) :-
    findall(Part,
            ( one_of(Group, Groups),
              ( Group = any_order(All) -> one_of(Part, All) ; Part = Group ) ),
            Parts).

ungrouped(Groups, Messages) :-
    findall(Message, ( one_of(Group, Groups), sent_in(Group, Message) ), Messages).

sent_in(Group, Message) :-
    (   ( Group = any_order(Parts) ; Group = in_order(Parts) )
    ->  one_of(Part, Parts), sent_in(Part, Message)
    ;   Message = Group
    ).

% The ways in which a net can fire.
pick_among(_, _, Run, Run) :- atom(Run), !.
pick_among(value(Value), Rows, Run, Run) :-
    evaluated(Rows, Run, collection(_, All)), one_of(Value, All).

% The type has few values, so each is tried.
pick(_, _, Run, Run) :- atom(Run), !.
pick(value(Value), Type, Run, Run) :-
    (   Type = class(Class)
    ->  evaluated(instances(Class), Run, collection(_, Objects)), one_of(Value, Objects)
    ;   sample(Type, Value), fits(Type, Value, stored, Run)
    ).

% The value is always among the outputs. If they are given in full, no other is worth a try.
pick_shown(Variable, Type, Run0, Run) :-
    (   Run0 = run(_, _, _, _, _, asked(Operation, Outputs, _)), in_full(Outputs, Operation)
    ->  Run = Run0, Variable = value(Value), candidate(Type, Outputs, [], Run, Value)
    ;   pick_hidden(Variable, Type, Run0, Run)
    ).

in_full(Outputs, Operation) :-
    ground(Outputs),
    (   ( Outputs = refused ; Outputs = returns(_, _) )
    ->  true
    ;   Outputs = returns(_)
    ->  \+ sends(Operation, _)
    ;   Outputs \= with(_), \+ result(Operation, _)
    ).

% Not every value can be tried, so the last answer is that nothing is known.
pick_hidden(_, _, Run, Run) :- atom(Run), !.
pick_hidden(value(Value), Type, Run, Run) :-
    Run = run(_, _, _, _, _, asked(_, Outputs, Later)),
    findall(Sample, sample(Type, Sample), Samples),
    candidate(Type, Outputs-Later, Samples, Run, Value).
pick_hidden(_, _, _, unknown).

candidate(Type, Hints, Samples, Run, Value) :-
    findall(Own, ( part_of(Part, Hints), ground(Part), once(from_term(Type, Part, Own)) ), Found),
    joined(Found, Samples, Repeated),
    sort(Repeated, Distinct),
    one_of(Value, Distinct),
    fits(Type, Value, stored, Run).

part_of(Term, Term).
part_of(Part, Term) :-
    compound(Term),
    Term =.. [_|Arguments],
    one_of(Argument, Arguments),
    part_of(Part, Argument).

% These are all the values of a small type without collections.
sample(boolean, Value) :- one_of(Value, [true, false]).
sample(integer, Value) :- one_of(Value, [0, 1, -1]).
sample(real, Value) :- one_of(Value, [0, 1, -1, 1/2]).
sample(string, text(Text)) :- one_of(Text, ['', a]).
sample(range(Low, High), Value) :-
    ( High - Low < 1000 -> counted(Low, High, Values) ; Values = [Low, High] ),
    one_of(Value, Values).
sample(enum(Enum), Enum:Literal) :- enum(Enum, Literals), one_of(Literal, Literals).
sample(optional(Type), Value) :- Value = null ; sample(Type, Value).
sample(named(Name), Value) :- type(Name, Base, _, _), sample(Base, Value).
sample(tuple(Types), tuple(Fields)) :- keysort(Types, Sorted), sample_fields(Sorted, Fields).
sample(Type, collection(Kind, [])) :- holding(Type, Kind, _).

sample_fields([], []).
sample_fields([Name-Type|Types], [Name = Value|Fields]) :-
    sample(Type, Value),
    sample_fields(Types, Fields).

