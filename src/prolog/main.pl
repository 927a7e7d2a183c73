% Runs one job. Its terms are on the input: the spec's facts, and the text of each clause.

:- use_module(library(between)).
:- use_module(library(charsio)).
:- use_module(library(dcgs)).
:- use_module(library(dif)).
:- use_module(library(error)).
:- use_module(library(iso_ext)).
:- use_module(library(lists)).
:- use_module(library(pairs)).

:- dynamic(read_clause/4).
:- dynamic(has_failed/0).

% What a hypothesis writes goes to the error stream, and the reports go to the output.
serve :-
    current_output(Output),
    set_output(user_error),
    report(Report),
    write_term(Output, Report, [quoted(true), ignore_ops(true)]),
    nl(Output),
    Report == end.

%% report(-Report)
%
% Each answer is a report. Its variables are numbered, and `end` is the last.
report(Report) :-
    findall(Item, job_item(Item), Job),
    forall(member(fact(Fact), Job), assertz(Fact)),
    memberchk(limits(Inferences, Events), Job),
    maplist(op(1150, fx), [dynamic, discontiguous, initialization, table]),
    (   member(clause(Clause, Text), Job),
        problem_of(Clause, read_text(Clause, Text), Found)
    ;   \+ has_failed,
        read_clause(Clause, Head, Body, Names),
        problem_of(Clause, load(Clause, Head, Body, Names), Found)
    ;   \+ has_failed,
        limited(Inferences, Events, Found)
    ;   Found = end
    ),
    numbered(Found, Report).

job_item(Item) :-
    repeat,
    read(Read),
    (   Read == end_of_file
    ->  !, fail
    ;   Item = Read
    ).

% Fails if the goal raises no error.
problem_of(Clause, Goal, Problem) :-
    at(site(Clause, [], 0)),
    catch((once(Goal), fail), Ball, true),
    problem(Ball, Problem),
    assertz(has_failed).

problem(Ball, problem(Site, Ball)) :- bb_get(site, Site).

read_text(Clause, Text) :-
    read_term_from_chars(Text, Term, [variable_names(Names)]),
    (   nonvar(Term), ( Term = (:- Directive) ; Term = (?- Directive) )
    ->  directive(Directive)
    ;   (   nonvar(Term), Term = (_ --> _)
        ->  grammar_clause(Term, Rule)
        ;   Rule = Term
        ),
        head_and_body(Rule, Head, Body),
        functor(Head, Name, Arity),
        declare(Name, Arity),
        assertz(read_clause(Clause, Head, Body, Names))
    ).

directive(Directive) :- var(Directive), !, throw(refusal(directive(Directive))).
directive(use_module(Library, _)) :- !, directive(use_module(Library)).
directive(use_module(Library)) :-
    !,
    (   ground(Library), Library = library(Name), plain(Name, _)
    ->  true
    ;   throw(refusal(library(Library)))
    ).
directive(discontiguous(_)) :- !.
directive(dynamic(Predicates)) :- !, make_dynamic(Predicates).
directive(set_prolog_flag(double_quotes, chars)) :- !.
directive(op(Priority, Kind, Name)) :-
    atom(Name), \+ current_op(_, _, Name), !, op(Priority, Kind, Name).
directive(Other) :- throw(refusal(directive(Other))).

make_dynamic(Predicates) :-
    (   var(Predicates)
    ->  instantiation_error((dynamic)/1)
    ;   Predicates == []
    ->  true
    ;   ( Predicates = (First, Rest) ; Predicates = [First|Rest] )
    ->  make_dynamic(First), make_dynamic(Rest)
    ;   Predicates = Name/Arity, atom(Name), integer(Arity)
    ->  declare(Name, Arity), assertz(changeable(Name, Arity))
    ;   type_error(predicate_indicator, Predicates, (dynamic)/1)
    ).

load(Clause, Head, Body, Names) :-
    renamed(Head, Own),
    safe(Body, Clause, Safe),
    (   Names \== [], names_matter(Head-Body)
    ->  maplist(name_pair, Names, Pairs),
        Whole = (note(names, Pairs), Safe)
    ;   Whole = Safe
    ),
    at(site(Clause, [], 0)),
    assertz((Own :- Whole)).

name_pair(Name = Value, Name-Value).

% Names tell a variable from a `_` in a repetition, and go into messages and the names of tests.
names_matter(Term) :-
    compound(Term),
    functor(Term, Name, Arity),
    (   memberchk(Name/Arity, [star/1, plus/1, pattern/3])
    ;   clause_predicates(Asking), memberchk(Name/Arity, Asking)
    ;   Term =.. [_|Arguments], member(Argument, Arguments), names_matter(Argument)
    ),
    !.

limited(Inferences, Events, Report) :-
    catch(call_with_inference_limit(finding(Events, Result), Inferences, Outcome), Ball, true),
    (   nonvar(Ball)
    ->  problem(Ball, Report)
    ;   Outcome == inference_limit_exceeded
    ->  problem(refusal(inferences), Report)
    ;   Report = Result
    ).

finding(_, oracle(Clause)) :-
    renamed(oracle(Clause), Goal),
    call(Goal).
finding(Longest, answer(Events, Clauses, Named, Residue)) :-
    (   renamed(tests(Found), Goal)
    ->  call(Goal)
    ;   findall(Name/Arity, own(Name, Arity, _), Own),
        refuse(none, no_tests(Own))
    ),
    (   '$skip_max_list'(Length, _, Found, Tail), Tail == []
    ->  true
    ;   refuse(none, answer(Found))
    ),
    (   Length > Longest
    ->  refuse(none, too_long)
    ;   with_operations(Found),
        noted(unlike, Unlike),
        maplist(keeps_apart(Found), Unlike)
    ),
    noted(clauses, Noted),
    maplist(about(Found), Noted, Asked),
    noted(names, Names),
    unbound_names(Names, Unbound),
    copy_term(Found-Asked-Unbound, Events-Clauses-Named, Residue).

% A bare name stands for every call of its operation, in dif/2 as in an event.
keeps_apart(Events, unlike(Term, Name, Site)) :-
    (   compound(Term), member(Event, Events), nonvar(Event), Event = ev(Call, _), Call == Term
    ->  ( operation(Name, _) -> true ; refuse(Site, operation(Name)) ),
        \+ functor(Term, Name, _),
        \+ ( Term = _:Sent, functor(Sent, Name, _) )
    ;   true
    ).

% The answer itself need not be sent again.
about(Events, Site-Clause, Site-Short) :-
    (   Clause = valid(Subject, Verdict), Subject == Events
    ->  Short = valid(Verdict)
    ;   Clause == uniform(Events)
    ->  Short = uniform([])
    ;   Short = Clause
    ).

unbound_names([], []).
unbound_names([Name-Value|Names], Unbound) :-
    (   var(Value)
    ->  Unbound = [Name-Value|More]
    ;   Unbound = More
    ),
    unbound_names(Names, More).

% acyclic_term/1 would corrupt lists of characters. A cycle is written as `...`, which fits nowhere.
numbered(Report, Numbered) :-
    copy_term_nat(Report, Numbered),
    term_variables(Numbered, Variables),
    number_from(Variables, 1).

number_from([], _).
number_from(['$VAR'(Number)|Variables], Number) :- Next is Number + 1, number_from(Variables, Next).
