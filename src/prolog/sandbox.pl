% Loads a hypothesis file so that it can call only what `allowed.pl` lists.
%
% Each clause is rewritten. The file's own predicates get a prefix, so they can neither replace the
% system's nor hook into it. A goal that is not known until it runs is rewritten then.
%
% A site is site(Clause, Name, Arity). The last one reached says where an error arose.

:- dynamic(own/3).
:- dynamic(changeable/2).

declare(Name, Arity) :-
    (   ( controls(Fixed) ; harmless(Fixed) ; clause_predicates(Fixed) ; Fixed = [(:)/2] ),
        memberchk(Name/Arity, Fixed)
    ->  throw(refusal(redefined(Name, Arity)))
    ;   own(Name, Arity, _)
    ->  true
    ;   atom_concat('user ', Name, Renamed),
        assertz(own(Name, Arity, Renamed)),
        % This makes it exist, even if it gets no clause.
        functor(Head, Renamed, Arity),
        assertz(Head),
        retract(Head)
    ).

renamed(Head, Renamed) :-
    Head =.. [Name|Arguments],
    functor(Head, _, Arity),
    own(Name, Arity, New),
    Renamed =.. [New|Arguments].

head_and_body(Clause, Head, Body) :-
    (   nonvar(Clause), Clause = (Head :- Body)
    ->  true
    ;   Head = Clause, Body = true
    ),
    (   callable(Head)
    ->  true
    ;   throw(refusal(head(Head)))
    ).

% safe(+Goal, +Clause, -Safe)
safe(Goal, Clause, checked(Goal, Clause)) :- var(Goal), !.
safe((A, B), Clause, (SafeA, SafeB)) :- !, safe(A, Clause, SafeA), safe(B, Clause, SafeB).
safe((A ; B), Clause, (SafeA ; SafeB)) :- !, safe(A, Clause, SafeA), safe(B, Clause, SafeB).
safe((A -> B), Clause, (SafeA -> SafeB)) :- !, safe(A, Clause, SafeA), safe(B, Clause, SafeB).
safe(Goal, Clause, Safe) :-
    (   callable(Goal)
    ->  functor(Goal, Name, Arity)
    ;   refuse(site(Clause, [], 0), goal(Goal))
    ),
    Site = site(Clause, Name, Arity),
    (   renamed(Goal, Own)
    ->  Safe = (at(Site), Own)
    ;   harmless(Harmless), memberchk(Name/Arity, Harmless)
    ->  Safe = Goal
    ;   plain(_, Plain), memberchk(Name/Arity, Plain)
    ->  Safe = (at(Site), Goal)
    ;   safe_meta(Goal, Clause, Meta)
    ->  Safe = (at(Site), Meta)
    ;   findall(Known, known(Known), All),
        refuse(Site, unknown(Goal, All))
    ).

safe_meta(\+ Goal, Clause, \+ Safe) :- undone((\+)/1, Goal, Clause, Safe).
safe_meta(dif(A, B), Clause, different(A, B, site(Clause, dif, 2))).
safe_meta(once(Goal), Clause, once(Safe)) :- safe(Goal, Clause, Safe).
safe_meta(forall(Each, Test), Clause, \+ (SafeEach, \+ SafeTest)) :-
    undone(forall/2, Each, Clause, SafeEach),
    safe(Test, Clause, SafeTest).
safe_meta(findall(Template, Goal, All), Clause, findall(Template, Safe, All)) :-
    undone(findall/3, Goal, Clause, Safe).
safe_meta(findall(Template, Goal, All, Tail), Clause, findall(Template, Safe, All, Tail)) :-
    undone(findall/4, Goal, Clause, Safe).
safe_meta(bagof(Template, Goal, All), Clause, grouped(bagof, Template, Goal, All, Clause)) :-
    quantified(Goal, _, Inner),
    safe(Inner, Clause, _).
safe_meta(setof(Template, Goal, All), Clause, grouped(setof, Template, Goal, All, Clause)) :-
    quantified(Goal, _, Inner),
    safe(Inner, Clause, _).
safe_meta(catch(Goal, Wanted, Then), Clause, catch(Safe, Ball, (caught(Ball, Wanted), SafeThen))) :-
    safe(Goal, Clause, Safe),
    safe(Then, Clause, SafeThen).
safe_meta(phrase(Body, List), Clause, Safe) :- safe_meta(phrase(Body, List, []), Clause, Safe).
safe_meta(phrase(Body, List, Rest), Clause, parsed(Body, List, Rest, Clause)) :-
    (   var(Body)
    ->  true
    ;   catch(grammar_goal(Body, _, _, Goal), error(instantiation_error, _), Goal = true),
        safe(Goal, Clause, _)
    ).
safe_meta(asserta(New), Clause, added(asserta, New, Clause)).
safe_meta(assertz(New), Clause, added(assertz, New, Clause)).
safe_meta(retract(Fact), _, removed(retract, Fact)).
safe_meta(retractall(Head), _, removed(retractall, Head)).
safe_meta(Goal, Clause, Safe) :-
    Goal =.. [call, Closure|Added],
    length(Added, Count),
    Count < 8,
    check_closure(Closure, Count, Clause),
    Safe = applied(Closure, Added, Clause).
safe_meta(Goal, Clause, Safe) :-
    Goal =.. [Name, Closure|Rest],
    functor(Goal, _, Arity),
    takes_closure(Name, Arity, Count),
    check_closure(Closure, Count, Clause),
    Safe =.. [Name, closure(Closure, Clause)|Rest].

% Backtracking takes back all that such a goal notes.
undone(Undoer, Goal, Clause, (note(undoing, [Undoer]), Safe)) :- safe(Goal, Clause, Safe).

check_closure(Closure, Count, Clause) :-
    (   var(Closure)
    ->  true
    ;   length(Added, Count),
        extended(Closure, Added, Goal),
        safe(Goal, Clause, _)
    ).

extended(Closure, Added, Goal) :-
    (   callable(Closure), Closure \= _:_
    ->  Closure =.. Parts,
        append(Parts, Added, All),
        Goal =.. All
    ;   Goal = Closure
    ).

known(Name/Arity) :- own(Name, Arity, _).
known(Known) :- ( plain(_, All) ; harmless(All) ; controls(All) ), member(Known, All).
known(Name/Arity) :- takes_closure(Name, Arity, _).

refuse(Site, Why) :- at(Site), throw(refusal(Why)).

% What the rewritten clauses call.

at(Site) :- bb_put(site, Site).

checked(Goal, Clause) :-
    (   var(Goal)
    ->  refuse(site(Clause, [], 0), goal(Goal))
    ;   safe(Goal, Clause, Safe),
        call(Safe)
    ).

different(A, B, Site) :-
    dif(A, B),
    (   atom(A)
    ->  note(unlike, [unlike(B, A, Site)])
    ;   atom(B)
    ->  note(unlike, [unlike(A, B, Site)])
    ;   true
    ).

applied(Closure, Added, Clause) :- extended(Closure, Added, Goal), checked(Goal, Clause).

closure(Closure, Clause, A) :- applied(Closure, [A], Clause).
closure(Closure, Clause, A, B) :- applied(Closure, [A, B], Clause).
closure(Closure, Clause, A, B, C) :- applied(Closure, [A, B, C], Clause).
closure(Closure, Clause, A, B, C, D) :- applied(Closure, [A, B, C, D], Clause).

% Rewriting may add variables, which must not count as free ones of the goal.
grouped(How, Template, Goal, All, Clause) :-
    quantified(Goal, Bound, Inner),
    call(How, Template, Bound^gathered(How, Inner, Clause), All).

gathered(How, Goal, Clause) :- note(undoing, [How/3]), checked(Goal, Clause).

quantified(Goal, Bound, Inner) :-
    (   nonvar(Goal), Goal = Variable^Rest
    ->  Bound = [Variable|More],
        quantified(Rest, More, Inner)
    ;   Bound = [], Inner = Goal
    ).

% A hypothesis cannot catch a refusal.
caught(Ball, Wanted) :-
    (   Ball \= refusal(_), Ball = Wanted
    ->  true
    ;   throw(Ball)
    ).

parsed(Body, List, Rest, Clause) :-
    (   var(Body)
    ->  refuse(site(Clause, phrase, 2), goal(Body))
    ;   grammar_goal(Body, Start, End, Goal),
        Start-End = List-Rest,
        checked(Goal, Clause)
    ).

grammar_goal(Body, Start, End, Goal) :- grammar_clause((rule --> Body), (rule(Start, End) :- Goal)).

% expand_term/2 would print its errors.
grammar_clause(Rule, Clause) :-
    (   dcgs:dcg_rule(Rule, Translated)
    ->  Clause = Translated
    ;   throw(refusal(head(Rule)))
    ).

added(How, New, Clause) :-
    head_and_body(New, Head, Body),
    changed(Head, Own),
    safe(Body, Clause, Safe),
    call(How, (Own :- Safe)).

removed(How, Head) :- head_and_body(Head, _, _), changed(Head, Own), call(How, Own).

changed(Head, Own) :-
    functor(Head, Name, Arity),
    (   changeable(Name, Arity)
    ->  renamed(Head, Own)
    ;   throw(refusal(static(Name, Arity)))
    ).
