% ---- OCL's expressions --------------------------------------------------------------------------
%
% A variable of an expression is bound to value(V). An atom is a string, unless it is named below.

evaluated(Expression, Run, Value) :-
    arg(3, Run, State),
    value_of(Expression, State-Run, Found),
    Value = Found.

% The context is the state that attributes are read in, and the run.
value_of(Expression, Context, Value) :-
    (   integer(Expression)
    ->  Value = Expression
    ;   form(Expression, Context, Found)
    ->  Value = Found
    ;   atom(Expression)
    ->  Value = text(Expression)
    ;   Expression =.. [Name|Operands],
        values_of(Operands, Context, Values),
        applied(Name, Values, Context, Value)
    ).

values_of([], _, []).
values_of([Expression|Expressions], Context, [Value|Values]) :-
    value_of(Expression, Context, Value),
    values_of(Expressions, Context, Values).

applied(Name, Values, Context, Value) :-
    wrapped(Values, Arguments),
    Head =.. [Name|Arguments],
    Primitive =.. [Name|Values],
    (   one_of(invalid, Values)
    ->  Value = invalid
    ;   library(Head, Body)
    ->  value_of(Body, Context, Value)
    ;   primitive(Primitive, Found)
    ->  Value = Found
    ;   Value = invalid
    ).

wrapped([], []).
wrapped([Value|Values], [value(Value)|Arguments]) :- wrapped(Values, Arguments).

form(value(Value), _, Value).
form(true, _, true).
form(false, _, false).
form(null, _, null).
form(invalid, _, invalid).
form(text(Text), _, text(Text)).
form(Enum:Literal, _, Enum:Literal).
form(self, _, object(0)).
form(sender, _-Run, Sender) :- arg(1, Run, Sender).
form(result, _-Run, Result) :- arg(5, Run, Result).
form(object(Id), _-Run, Value) :-
    arg(2, Run, Before),
    ( one_of(object(Id, _, alive, _), Before) -> Value = object(Id) ; Value = invalid ).
form([], _, collection(sequence, [])).
form([First|Rest], Context, Value) :-
    values_of([First|Rest], Context, Items),
    ( one_of(invalid, Items) -> Value = invalid ; Value = collection(sequence, Items) ).
form(tuple(Parts), Context, Value) :-
    findall(Name = Field, ( one_of(Name = Part, Parts), value_of(Part, Context, Field) ), Fields),
    ( one_of(_ = invalid, Fields) -> Value = invalid ; Value = tuple(Fields) ).
form(Owner@Feature, State-Run, Value) :-
    value_of(Owner, State-Run, Whole),
    ( Feature = pre(Name) -> arg(2, Run, Read) ; Name = Feature, Read = State ),
    (   ( Whole = tuple(Fields) ; Whole = object(Id), one_of(object(Id, _, _, Fields), Read) ),
        one_of(Name = Found, Fields)
    ->  Value = Found
    ;   Value = invalid
    ).
form(pre(Expression), _-Run, Value) :- arg(2, Run, Before), value_of(Expression, Before-Run, Value).
form(instances(Class), State-_, collection(set, Objects)) :- instances(State, Class, Objects).
form(alive(Object), Context, Value) :- tested(Object, Context, _, Life, Life == alive, Value).
form(type_of(Object, Class), Context, Value) :-
    tested(Object, Context, Own, _, Own == Class, Value).
form(kind_of(Object, Class), Context, Value) :-
    tested(Object, Context, Own, _, descends(Own, Class), Value).
form(def(Call), Context, Value) :- defined_as(Call, Context, Body), value_of(Body, Context, Value).
form(def_pre(Call), Context, Value) :-
    defined_as(Call, Context, Body),
    value_of(pre(Body), Context, Value).
form(is_invalid(Operand), Context, Value) :-
    value_of(Operand, Context, Own),
    truth(Own == invalid, Value).
form(undefined(Operand), Context, Value) :-
    value_of(Operand, Context, Own),
    truth(undefined(Own), Value).
form(defined(Operand), Context, Value) :- value_of(not undefined(Operand), Context, Value).
form(let(Variable = Expression, Body), Context, Value) :-
    value_of(Expression, Context, Own),
    body_for(Variable = value(Own), Body, Context, Value).
form(if(Condition, Then, Else), Context, Value) :-
    value_of(Condition, Context, Holds),
    (   undefined(Holds)
    ->  Value = invalid
    ;   ( Holds == true -> Taken = Then ; Taken = Else ), value_of(Taken, Context, Value)
    ).
form(Left and Right, Context, Value) :- connected(false, Left, Right, Context, Value).
form(Left or Right, Context, Value) :- connected(true, Left, Right, Context, Value).
form(for_all(Source, X, Body), Context, Value) :-
    over(Source, join(false), X, Body, Context, Value).
form(exists(Source, X, Body), Context, Value) :- over(Source, join(true), X, Body, Context, Value).
form(select(Source, X, Body), Context, Value) :- over(Source, select, X, Body, Context, Value).
form(any(Source, X, Body), Context, Value) :-
    value_of(first(select(Source, X, Body)), Context, Value).
form(collect(Source, X, Body), Context, Value) :- over(Source, collect, X, Body, Context, Value).
form(sorted_by(Source, X, Body), Context, Value) :- over(Source, sort, X, Body, Context, Value).
form(closure(Source, X, Body), Context, Value) :- over(Source, closure, X, Body, Context, Value).
form(iterate(Source, X, Total = Initial, Body), Context, Value) :-
    value_of(Initial, Context, Start),
    over(Source, fold(Total, Start), X, Body, Context, Value).

instances(State, Class, Objects) :-
    findall(object(Id),
            ( one_of(object(Id, Own, alive, _), State), descends(Own, Class) ),
            Objects).

descends(Class, Ancestor) :- class(Class, Bases, _), once(one_of(Ancestor, [Class|Bases])).

tested(Expression, State-Run, Class, Life, Test, Value) :-
    value_of(Expression, State-Run, Object),
    arg(3, Run, Now),
    (   undefined(Object)
    ->  Value = invalid
    ;   truth(( Object = object(Id), one_of(object(Id, Class, Life, _), Now), Test ), Value)
    ).

defined_as(Call, Context, Body) :-
    Call =.. [Name|Operands],
    values_of(Operands, Context, Values),
    wrapped(Values, Arguments),
    Head =.. [Name|Arguments],
    def(Head, Body).

% findall/3 undoes the binding, so that the body can be used again.
body_for(Binding, Body, Context, Value) :-
    findall(Own, ( Binding, value_of(Body, Context, Own) ), [Value]).

% The operand that settles the result wins, then `invalid`, then `null`.
connected(Settling, Left, Right, Context, Value) :-
    value_of(Left, Context, First),
    (   First == Settling
    ->  Value = First
    ;   value_of(Right, Context, Second), stronger(Settling, First, Second, Value)
    ).

stronger(Settling, First, Second, Value) :-
    (   one_of(Strong, [Settling, invalid, null]), one_of(Strong, [First, Second])
    ->  Value = Strong
    ;   Value = First
    ).

over(Source, Iterator, Element, Body, Context, Value) :-
    value_of(Source, Context, Collection),
    (   Collection = collection(Kind, Items),
        iterated(Iterator, Kind, Items, each(Element, Body, Context), Found)
    ->  Value = Found
    ;   Value = invalid
    ).

result_for(each(Element, Body, Context), Item, Value) :-
    body_for(Element = value(Item), Body, Context, Value).

results_for(Each, Items, Pairs) :-
    findall(Result-Item, ( one_of(Item, Items), result_for(Each, Item, Result) ), Pairs),
    \+ one_of(invalid-_, Pairs).

% Fails where the result is `invalid`.
iterated(join(Settling), _, Items, Each, Value) :-
    truth(Settling == false, Neutral),
    all_joined(Items, Settling, Each, Neutral, Value).
iterated(select, Kind, Items, Each, collection(Kind, Kept)) :-
    results_for(Each, Items, Pairs),
    \+ one_of(null-_, Pairs),
    findall(Item, one_of(true-Item, Pairs), Kept).
iterated(collect, _, Items, Each, collection(sequence, Results)) :-
    results_for(Each, Items, Pairs),
    findall(Result, one_of(Result-_, Pairs), Results).
iterated(sort, Kind, Items, Each, collection(Ordered, Sorted)) :-
    results_for(Each, Items, Pairs),
    \+ one_of(null-_, Pairs),
    by_key(Pairs, ByKey),
    findall(Item, one_of(_-Item, ByKey), Sorted),
    ( unique(Kind) -> Ordered = ordered_set ; Ordered = sequence ).
iterated(closure, Kind, Items, Each, collection(Unique, Reached)) :-
    reached(Items, Each, [], Reached),
    ( ordered(Kind) -> Unique = ordered_set ; Unique = set ).
iterated(fold(Total, Start), _, Items, Each, Value) :- folded(Items, Total, Each, Start, Value).

all_joined(Items, Settling, Each, SoFar, Value) :-
    (   SoFar \== Settling, Items = [Item|Rest]
    ->  result_for(Each, Item, Own),
        stronger(Settling, SoFar, Own, Next),
        all_joined(Rest, Settling, Each, Next, Value)
    ;   Value = SoFar
    ).

by_key([], []).
by_key([Pair|Pairs], Sorted) :- by_key(Pairs, Rest), inserted(Rest, Pair, Sorted).

inserted(Pairs, Key-Item, Sorted) :-
    (   Pairs = [Other-Own|Rest], compared(>, Key, Other)
    ->  Sorted = [Other-Own|More], inserted(Rest, Key-Item, More)
    ;   Sorted = [Key-Item|Pairs]
    ).

reached([], _, Seen, Reached) :- reversed(Seen, Reached).
reached([Item|Pending], Each, Seen, Reached) :-
    (   one_of(Old, Seen), same(Old, Item)
    ->  reached(Pending, Each, Seen, Reached)
    ;   result_for(Each, Item, collection(_, Next)),
        joined(Next, Pending, More),
        reached(More, Each, [Item|Seen], Reached)
    ).

folded([], _, _, Value, Value).
folded([Item|Items], Total, each(Element, Body, Context), SoFar, Value) :-
    body_for(Element-Total = value(Item)-value(SoFar), Body, Context, Next),
    folded(Items, Total, each(Element, Body, Context), Next, Value).

