% ---- Types, and values as events write them -----------------------------------------------------

holding(set(Type), set, Type).
holding(ordered_set(Type), ordered_set, Type).
holding(bag(Type), bag, Type).
holding(sequence(Type), sequence, Type).
holding(map(Key, Value), map, tuple([key-Key, value-Value])).

% The value is of the type's sort. An Integer that is an `input` stays within 64 bits.
fits(optional(Type), Value, Use, Run) :- !, ( Value == null -> true ; fits(Type, Value, Use, Run) ).
fits(named(Name), Value, Use, Run) :-
    !,
    type(Name, Base, value(Value), Condition),
    fits(Base, Value, Use, Run),
    ( Value == null -> true ; evaluated(Condition, Run, true) ).
fits(_, Value, _, _) :- undefined(Value), !, fail.
fits(integer, Value, input, _) :- !, -(2 ^ 63) =< Value, Value < 2 ^ 63.
fits(range(Low, High), Value, _, _) :- !, Low =< Value, Value =< High.
fits(class(_), Value, _, Run) :- !, evaluated(alive(value(Value)), Run, true).
fits(tuple(Types), tuple(Fields), Use, Run) :-
    !,
    \+ ( one_of(Name-Type, Types), one_of(Name = Field, Fields), \+ fits(Type, Field, Use, Run) ).
fits(Type, collection(_, Items), Use, Run) :-
    !,
    holding(Type, _, Element),
    \+ ( one_of(Item, Items), \+ fits(Element, Item, Use, Run) ).
fits(_, _, _, _).

% Fails for a term of another sort.
from_term(optional(Type), Term, Value) :-
    ( Term == null -> Value = null ; from_term(Type, Term, Value) ).
from_term(named(Name), Term, Value) :- type(Name, Base, _, _), from_term(Base, Term, Value).
from_term(boolean, Term, Term) :- one_of(Term, [true, false]).
from_term(integer, Term, Value) :- from_term(real, Term, Value), integer(Value).
from_term(range(_, _), Term, Value) :- from_term(integer, Term, Value).
from_term(real, Term, Value) :-
    (   float(Term)
    ->  number_codes(Term, Codes), scientific(Codes, Value)
    ;   fraction(Term, N, D), integer(N), integer(D), ratio(N, D, Value)
    ).
from_term(string, Term, text(Text)) :- spelling(Term, Text).
from_term(enum(Enum), Term, Enum:Literal) :-
    spelling(Term, Literal),
    enum(Enum, Literals),
    one_of(Literal, Literals).
from_term(class(Class), Actor, object(Actor)) :- actor(Actor, Class).
from_term(tuple(Types), Term, tuple(Fields)) :-
    ( one_of('$variant'-_, Types) -> variant_fields(Types, Term, Terms) ; Terms = Term ),
    keysort(Types, Sorted), from_fields(Sorted, Terms, Fields).
from_term(Type, Terms, Value) :-
    holding(Type, Kind, Element),
    from_items(Terms, Kind, Element, Items),
    collection(Kind, Items, Value).

% An enum with payloads is a tuple: its literal, and for each variant a payload or `null`.
variant_fields(Types, Term, Terms) :-
    Term =.. [Name|Payload],
    ( one_of(Name-_, Types) -> Payload = [Own], Own \== null ; Payload = [] ),
    findall(Field = Part,
            ( one_of(Field-_, Types),
              ( Field == '$variant' -> Part = text(Name) ; Field == Name -> Part = Own ; Part = null ) ),
            Terms).

% The payloads are one or none.
variant(Fields, Name, Payloads) :-
    one_of('$variant' = _:Name, Fields),
    findall(Payload, one_of(Name = Payload, Fields), Payloads).

from_fields([], [], []).
from_fields([Name-Type|Types], Terms, [Name = Value|Fields]) :-
    without(Terms, Name = Term, Rest),
    from_term(Type, Term, Value),
    from_fields(Types, Rest, Fields).

from_items([], _, _, []).
from_items([Term|Terms], Kind, Element, [Item|Items]) :-
    as_element(Kind, Term, Own),
    once(from_term(Element, Own, Item)),
    from_items(Terms, Kind, Element, Items).

as_element(Kind, Term, Element) :-
    ( Kind == map -> Term = Key-Value, Element = [key = Key, value = Value] ; Element = Term ).

% A float stands for the decimal that it is written as.
scientific(Codes, Value) :-
    (   joined(Digits, [0'e|Written], Codes)
    ->  ( Written = [0'+|Plain] -> true ; Plain = Written ),
        decimal(Digits, Mantissa), decimal(Plain, Exponent),
        Scale is 10 ^ abs(Exponent),
        ( Exponent < 0 -> primitive(Mantissa / Scale, Value) ; primitive(Mantissa * Scale, Value) )
    ;   decimal(Codes, Value)
    ).

spelling(Term, Text) :-
    (   Term = text(Text)
    ->  atom(Text)
    ;   atom(Term), Term \== []
    ->  \+ reserved(Term), Text = Term
    ;   in_double_quotes(Term, Characters), atom_chars(Text, Characters)
    ).

% Some systems read such a text as its characters, and some as a string.
in_double_quotes(Term, Characters) :-
    (   atomic(Term), Term \== []
    ->  \+ number(Term), atom_chars(Term, Characters)
    ;   count(Term, _), \+ ( one_of(Each, Term), \+ ( atom(Each), atom_length(Each, 1) ) ),
        Characters = Term
    ).

reserved(Text) :- one_of(Text, [true, false, null, invalid, '[]']).

to_term(text(Text), Term) :- !, ( reserved(Text) -> Term = text(Text) ; Term = Text ).
to_term(_:Literal, Term) :- !, to_term(text(Literal), Term).
to_term(object(Id), Id) :- !.
to_term(tuple(Fields), Term) :-
    variant(Fields, Name, Payloads),
    !,
    findall(Own, ( one_of(Payload, Payloads), to_term(Payload, Own) ), Terms),
    Term =.. [Name|Terms].
to_term(tuple(Fields), Terms) :-
    !,
    findall(Name = Term, ( one_of(Name = Field, Fields), to_term(Field, Term) ), Terms).
to_term(collection(Kind, Items), Terms) :-
    !,
    findall(Term, ( one_of(Item, Items), to_term(Item, Own), as_element(Kind, Term, Own) ), Terms).
to_term(Value, Value).

% The term may have variables. A float may be off by one part in 10^9.
agrees(Term, Value) :- var(Term), !, to_term(Value, Term).
agrees(Term, tuple(Fields)) :-
    variant(Fields, Name, Payloads),
    !,
    Term =.. [Name|Terms],
    matched(Payloads, in_order, agrees, Terms, []).
agrees(Terms, tuple(Fields)) :- !, matched(Fields, any_order, field_agrees, Terms, []).
agrees(Terms, collection(Kind, Items)) :-
    !,
    ( ordered(Kind) -> Order = in_order ; Order = any_order ),
    matched(Items, Order, item_agrees(Kind), Terms, []).
agrees(Term, Value) :-
    fraction(Value, N, D),
    ground(Term),
    !,
    from_term(real, Term, Given),
    fraction(Given, M, E),
    ( float(Term) -> abs(N * E - M * D) * 10 ^ 9 =< max(abs(N), D) * E ; Given == Value ).
agrees(Term, Value) :-
    to_term(Value, Own),
    (   Term = Own
    ->  true
    ;   ( Value = text(Text) ; Value = _:Text ), ground(Term), spelling(Term, Text)
    ).

field_agrees(Name = Term, Name = Value) :- agrees(Term, Value).

item_agrees(Kind, Term, Item) :- as_element(Kind, Term, Element), agrees(Element, Item).

% Takes a term for each item off the front. Where the terms are left open, one order is given.
matched([], _, _, Rest, Rest).
matched([Item|Items], Order, Test, Terms, Rest) :-
    (   ( Order == in_order ; var(Terms) )
    ->  Terms = [Term|Later], Others = Items, call(Test, Term, Item)
    ;   Terms = [Term|Later], ground(Term)
    ->  once(( without([Item|Items], Own, Others), call(Test, Term, Own) ))
    ;   Terms = [Term|Later], without([Item|Items], Own, Others), call(Test, Term, Own)
    ),
    matched(Others, Order, Test, Later, Rest).

outputs_agree(Outputs, Operation, Sent, Result) :-
    (   nonvar(Outputs)
    ->  true
    ;   result(Operation, _)
    ->  Outputs = returns(_, _)
    ;   Messages = Outputs
    ),
    ( var(Outputs) -> true ; wanted(Outputs, Messages, Returned) ),
    ( result(Operation, _) -> agrees(Returned, Result) ; var(Returned) ),
    (   nonvar(Messages), Messages = with(Term)
    ->  ungrouped(Sent, All), one_of(Message, All), message_agrees(Term, Message)
    ;   messages_agree(Sent, Messages)
    ).

messages_agree([], []).
messages_agree([Group|Groups], Terms) :-
    (   nonvar(Terms), Group = any_order(Parts), one_of(in_order(_), Parts)
    ->  interleaved(Group, Terms, Rest)
    ;   ungrouped([Group], Messages), matched(Messages, any_order, message_agrees, Terms, Rest)
    ),
    messages_agree(Groups, Rest).

interleaved(Group, Terms, Rest) :-
    (   \+ sent_in(Group, _)
    ->  Rest = Terms
    ;   Terms = [Term|Later],
        sent_first(Group, Message, Left),
        message_agrees(Term, Message),
        interleaved(Left, Later, Rest)
    ).

% A message that may come first, and the group without it.
sent_first(sent(Receiver, Name, Values), sent(Receiver, Name, Values), in_order([])).
sent_first(any_order(Parts), Message, any_order([Left|Others])) :-
    without(Parts, Part, Others), sent_first(Part, Message, Left).
sent_first(in_order([Part|Later]), Message, Rest) :-
    (   sent_in(Part, _)
    ->  sent_first(Part, Message, Left), Rest = in_order([Left|Later])
    ;   sent_first(in_order(Later), Message, Rest)
    ).

% A message that is written without its receiver may have any.
message_agrees(Term, sent(Receiver, Name, Values)) :-
    (   ( var(Term), Receiver \== null ; nonvar(Term), Term = _:_ )
    ->  Receiver = object(Actor), Term = Actor:Bare
    ;   Bare = Term
    ),
    count(Values, Arity),
    functor(Bare, Name, Arity),
    Bare =.. [_|Terms],
    matched(Values, in_order, agrees, Terms, []).

