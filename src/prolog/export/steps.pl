% ---- Tests and steps ----------------------------------------------------------------------------

%% valid(?Events, -Verdict)
%
% Follows every state that the events so far allow. Variables in the outputs get the values of one
% run that explains them all.
valid(Events, Verdict) :-
    initial(State),
    followed(Events, [], [[]-State], Seen, Ends),
    (   one_of(Values-End, Ends), End \== unknown
    ->  Verdict = true, Seen = Values
    ;   Ends == []
    ->  Verdict = false
    ;   Verdict = unknown
    ).

% Each state is paired with what its run has made of the variables seen.
followed(Events, _, _, _, _) :- var(Events), !, throw(error(instantiation_error, valid/2)).
followed([], Seen, States, Seen, States) :- !.
followed([ev(Call, Outputs)|Later], Seen0, States0, Seen, States) :-
    !,
    checked(Call, Outputs),
    term_variables(Seen0-Outputs, Seen1),
    findall(Pair,
            ( one_of(Seen0-State0, States0),
              observed(State0, Call, Outputs, Later, State),
              ( State == unknown -> Pair = _-unknown ; Pair = Seen1-State ) ),
            Found),
    findall(Values-Known, ( one_of(Values-Known, Found), Known \== unknown ), Repeated),
    sort(Repeated, Distinct),
    most_states(Most),
    between_places(Distinct, 1, Most, Kept),
    (   Kept == Distinct, \+ one_of(_-unknown, Found)
    ->  States1 = Kept
    ;   joined(Kept, [_-unknown], States1)
    ),
    followed(Later, Seen1, States1, Seen, States).
followed(Events, _, _, _, _) :- throw(error(type_error(list_of_events, Events), valid/2)).

most_states(1000).

% In an event, outputs that are left open still say that the call is accepted.
observed(State0, Call, Outputs, Later, State) :-
    (   var(Outputs)
    ->  advance(State0, Call, Outputs, Later, State), \+ ( nonvar(Outputs), refusing(Outputs) )
    ;   advance(State0, Call, Outputs, Later, State)
    ).

%% step(+State0, +Call, ?Outputs, -State)
%
% Each outcome is an answer. If there may be more than those, a last answer has the state `unknown`.
step(State0, Call, Outputs, State) :-
    checked(Call, Outputs),
    advance(State0, Call, Outputs, [], State).

advance(State0, _, _, _, _) :- var(State0), !, throw(error(instantiation_error, step/4)).
advance(unknown, _, _, _, State) :- !, State = unknown.
advance(State0, Call, Outputs, Later, State) :-
    catch(findall(Outputs-Next, outcome(State0, Call, Outputs, Later, Next), Found),
          Ball,
          stopped(Ball, Call, Found)),
    sort(Found, Distinct),
    (   one_of(Outputs-State, Distinct), State \== unknown
    ;   \+ \+ one_of(_-unknown, Distinct), State = unknown
    ).

stopped(undecided, _, [_-unknown]) :- !.
stopped(fault(Message), Call, _) :- !, throw(error(fault_of_the_spec(Message), Call)).
stopped(Ball, _, _) :- throw(Ball).

% A misspelt name is an error, and never just an invalid test.
checked(Call, Outputs) :-
    addressed(Call, _, Bare),
    declared(operation, Bare),
    (   var(Outputs)
    ->  true
    ;   functor(Outputs, returns, _), functor(Bare, Name, _), \+ result(Name, _)
    ->  throw(error(existence_error(result, Name), Call))
    ;   wanted(Outputs, Wanted, _)
    ->  \+ ( named_message(Wanted, Message), \+ declared(message, Message) )
    ;   Outputs == refused
    ->  true
    ;   Outputs = refused(Reason)
    ->  ( var(Reason) -> true ; declared(refusal, Reason) )
    ;   throw(error(domain_error(outputs, Outputs), Call))
    ).

named_message(Wanted, Message) :-
    nonvar(Wanted),
    (   Wanted = with(Whole)
    ;   Wanted = [Whole|_]
    ;   Wanted = [_|Rest], named_message(Rest, Whole)
    ),
    nonvar(Whole),
    addressed(Whole, _, Message).

declared(Table, Term) :-
    functor(Term, Name, Arity),
    (   call(Table, Name, Parameters), count(Parameters, Arity)
    ->  true
    ;   throw(error(existence_error(Table, Name/Arity), Term))
    ).

addressed(Term, Actor, Bare) :-
    (   nonvar(Term), Term = Actor:Inner
    ->  Bare = Inner
    ;   Bare = Term
    ).

refusing(refused).
refusing(refused(_)).

wanted([], [], _).
wanted([First|Rest], [First|Rest], _).
wanted(with(Message), with(Message), _).
wanted(returns(Result), _, Result).
wanted(returns(Messages, Result), Messages, Result).

outcome(State0, Call, Outputs, Later, State) :-
    addressed(Call, Actor, Bare),
    Bare =.. [Name|Terms],
    operation(Name, Parameters),
    arguments(Parameters, Terms, Call, Values),
    sending(Name, Actor, State0, Sender),
    Start = run(Sender, State0, State0, [], invalid, asked(Name, Outputs, Later)),
    (   admitted(Sender, Parameters, Values, Start)
    ->  wrapped(Values, Arguments),
        Head =.. [Name|Arguments],
        schema(Head, Start, End)
    ;   End = unknown
    ),
    ending(End, State0, Outputs, State).

arguments([], [], _, []).
arguments([_-Type|Parameters], [Term|Terms], Call, [Value|Values]) :-
    (   \+ ground(Term)
    ->  throw(error(instantiation_error, Call))
    ;   from_term(Type, Term, Value)
    ->  arguments(Parameters, Terms, Call, Values)
    ;   throw(error(type_error(Type, Term), Call))
    ).

% A call that names no sender may come from any.
sending(Operation, Actor, State, Sender) :-
    (   var(Actor), sender(Operation, Class)
    ->  instances(State, Class, Actors),
        ( Actors == [] -> throw(undecided) ; one_of(Sender, Actors) )
    ;   var(Actor)
    ->  Sender = null
    ;   sender(Operation, Class), actor(Actor, Class)
    ->  Sender = object(Actor)
    ;   throw(error(existence_error(sender, Actor), Operation))
    ).

admitted(Sender, Parameters, Values, Run) :-
    ( Sender == null -> true ; holds(alive(sender), Run) ),
    \+ ( paired(_-Type, Value, Parameters, Values), \+ fits(Type, Value, input, Run) ).

ending(unknown, _, _, unknown).
ending(refused, State, Outputs, State) :- once(refusing(Outputs)).
ending(run(_, _, State, Sent, Result, asked(Name, _, _)), State0, Outputs, State) :-
    ( State == State0 -> true ; sound(State) ),
    reversed(Sent, Messages),
    (   ground(Outputs)
    ->  once(outputs_agree(Outputs, Name, Messages, Result))
    ;   outputs_agree(Outputs, Name, Messages, Result)
    ).

sound(State) :-
    Run = run(null, State, State, [], invalid, none),
    (   invariant(Title, Condition), \+ evaluated(Condition, Run, true)
    ->  throw(fault(broken(Title)))
    ;   one_of(object(_, Class, alive, Fields), State),
        class(Class, _, Attributes),
        paired(Name-Type, _ = Value, Attributes, Fields),
        \+ fits(Type, Value, stored, Run)
    ->  throw(fault(outside_its_type(Class, Name, Value)))
    ;   true
    ).

