% What a hypothesis is written with. `docs/prolog.md` is its manual.
%
% pattern/3 builds sequences of events. The others only note what is asked of a sequence, on a list
% that backtracking undoes. mbtgen reads the notes with each answer, and solves the constraints.

:- dynamic(operation/2).
:- dynamic(query/1).
:- dynamic(result/2).
:- dynamic(sender/2).
:- dynamic(sends/2).
:- dynamic(message/2).
:- dynamic(refusal/2).
:- dynamic(actor/2).
:- dynamic(constant/2).

%% pattern(?Length, +Pattern, ?Events)
%
% The sequences of a pattern that repeats come shortest first.
pattern(Length, Pattern, Events) :-
    can_be(integer, Length),
    phrase(parts(Pattern), Parts),
    (   memberchk(repeated(_), Parts)
    ->  shared_variables(Parts, Shared),
        length(Events, Length),
        phrase(sequence(Pattern, Shared), Events)
    ;   phrase(sequence(Pattern, []), Events),
        length(Events, Length)
    ).

sequence(ev(Call, Outputs), _) --> [ev(Call, Outputs)], { with_operation(Call) }.
sequence(and(First, Second), Shared) --> sequence(First, Shared), sequence(Second, Shared).
sequence(or(Left, Right), Shared) --> sequence(Left, Shared) | sequence(Right, Shared).
sequence(star(Body), Shared) --> rounds(Body, Shared).
sequence(plus(Body), Shared) --> round(Body, Shared), rounds(Body, Shared).
sequence([], _) --> [].
sequence([First|Rest], Shared) --> sequence(First, Shared), sequence(Rest, Shared).

% A round without an event could be repeated for ever.
rounds(_, _, Rest, Rest).
rounds(Body, Shared, [Event|Events], Rest) :-
    round(Body, Shared, [Event|Events], Later),
    Later \== [Event|Events],
    rounds(Body, Shared, Later, Rest).

round(Body, Shared) -->
    { copy_term_nat(Shared-Body, Shared-Own) },
    sequence(Own, Shared).

% The events outside all repetitions, and the outermost repetitions.
parts(Pattern) --> { var(Pattern), !, throw(refusal(pattern(Pattern))) }.
parts(ev(Call, Outputs)) --> !, [single(Call-Outputs)].
parts(and(First, Second)) --> !, parts(First), parts(Second).
parts(or(Left, Right)) --> !, parts(Left), parts(Right).
parts(star(Body)) --> !, { phrase(parts(Body), _) }, [repeated(Body)].
parts(plus(Body)) --> !, parts(star(Body)).
parts([]) --> !.
parts([First|Rest]) --> !, parts(First), parts(Rest).
parts(Other) --> { throw(refusal(pattern(Other))) }.

% A variable keeps its value from round to round if anything else can see it: it has a name, stands
% outside the repetition, or is under a constraint.
shared_variables(Parts, Shared) :-
    include(is_single, Parts, Single),
    noted(names, Names),
    pairs_values(Names, Values),
    include(var, Values, Named),
    noted(clauses, Clauses),
    include(is_constraint, Clauses, Constraints),
    copy_term(Parts, _, Residue),
    term_variables(Parts, All),
    (   Residue == []
    ->  Different = []
    ;   include(has_residue, All, Different)
    ),
    term_variables([Single, Named, Constraints, Different], Seen),
    include(occurs_in(Seen), All, Shared).

occurs_in(Variables, Variable) :- member(Other, Variables), Other == Variable, !.

is_single(single(_)).
is_constraint(_-constrain(_)).
has_residue(Variable) :- copy_term(Variable, _, [_|_]).

%% event(?Call)
%
% A call of an operation that is no query, with a new variable for each argument.
event(Call) :-
    operation(Name, Parameters),
    \+ query(Name),
    length(Parameters, Arity),
    functor(Call, Name, Arity).

with_operations(Events) :- maplist(event_with_operation, Events).

event_with_operation(Event) :-
    (   nonvar(Event), Event = ev(Call, _)
    ->  with_operation(Call)
    ;   true
    ).

with_operation(Call) :-
    (   var(Call)
    ->  event(Call)
    ;   Call = _:Sent, var(Sent)
    ->  event(Sent), functor(Sent, Name, _), sender(Name, _)
    ;   true
    ).

uniform(Subject) :- ask(uniform(Subject)).
exhaustive(Variables) :- ask(exhaustive(Variables)).
boundaries(Variables) :- ask(boundaries(Variables)).
constrain(Condition) :- ask(constrain(Condition)).
decompose(How) :- ask(decompose(How)).
observe(When) :- ask(observe(When)).

%% valid(?Events, ?Verdict)
valid(Events, Verdict) :-
    (   var(Verdict)
    ->  member(Verdict, [true, false])
    ;   must_be(boolean, Verdict)
    ),
    noted(clauses, Clauses),
    \+ ( member(_-valid(Same, Other), Clauses), Same == Events, Other \== Verdict ),
    ask(valid(Events, Verdict)).

ask(Clause) :-
    (   noted(undoing, [Undoer|_])
    ->  throw(refusal(undone(Undoer)))
    ;   bb_get(site, Site),
        note(clauses, [Site-Clause])
    ).

noted(Kind, Notes) :-
    (   bb_get(Kind, Found)
    ->  Notes = Found
    ;   Notes = []
    ).

note(Kind, New) :-
    noted(Kind, Old),
    append(New, Old, Notes),
    bb_b_put(Kind, Notes).

% Other systems have these, and Scryer's library(lists) does not.

last(List, Last) :- append(_, [Last], List).

include(Test, Items, Kept) :- split(Items, Test, Kept, _).
exclude(Test, Items, Kept) :- split(Items, Test, _, Kept).

split([], _, [], []).
split([Item|Items], Test, Passed, Failed) :-
    (   call(Test, Item)
    ->  Passed = [Item|MorePassed], Failed = MoreFailed
    ;   Passed = MorePassed, Failed = [Item|MoreFailed]
    ),
    split(Items, Test, MorePassed, MoreFailed).

is_list(List) :- List == [], !.
is_list(List) :- nonvar(List), List = [_|Rest], is_list(Rest).

msort(Items, Sorted) :-
    pairs_keys(Pairs, Items),
    keysort(Pairs, SortedPairs),
    pairs_keys(SortedPairs, Sorted).
