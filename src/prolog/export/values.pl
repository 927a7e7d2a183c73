% ---- Values -------------------------------------------------------------------------------------
%
% A value is true, false, null, invalid, an integer, a fraction N/D, text(Atom), Enum:Literal,
% object(Id), tuple([Name = Value, ...]) or collection(Kind, Items).

% Fails where the result is `invalid`.
primitive(A = B, V) :- truth(same(A, B), V).
primitive(A \= B, V) :- truth(\+ same(A, B), V).
primitive(not A, V) :- ( A == null -> V = null ; truth(A == false, V) ).
primitive(xor(A, B), V) :- ( one_of(null, [A, B]) -> V = null ; truth(A \== B, V) ).
primitive(like(A, B), V) :- A \== null, sort_of(A, Sort), truth(sort_of(B, Sort), V).
primitive(A < B, V) :- compared(Order, A, B), truth(Order == (<), V).
primitive(A > B, V) :- compared(Order, A, B), truth(Order == (>), V).
primitive(A =< B, V) :- compared(Order, A, B), truth(Order \== (>), V).
primitive(A >= B, V) :- compared(Order, A, B), truth(Order \== (<), V).
primitive(A + B, V) :- fraction(A, N, D), fraction(B, M, E), ratio(N * E + M * D, D * E, V).
primitive(A - B, V) :- fraction(A, N, D), fraction(B, M, E), ratio(N * E - M * D, D * E, V).
primitive(A * B, V) :- fraction(A, N, D), fraction(B, M, E), ratio(N * M, D * E, V).
primitive(A / B, V) :- fraction(A, N, D), fraction(B, M, E), ratio(N * E, D * M, V).
primitive(A // B, V) :- integer(A), integer(B), B =\= 0, V is (A - A rem B) // B.
primitive(A rem B, V) :- integer(A), integer(B), B =\= 0, V is A rem B.
primitive(floor(A), V) :- fraction(A, N, D), V is (N - N mod D) // D.
primitive(bit_and(A, B), V) :- integer(A), integer(B), A >= 0, B >= 0, V is A /\ B.
primitive(power_of_two(A), V) :- integer(A), A >= 0, V is 1 << A.
primitive(utf8(text(A)), collection(sequence, V)) :-
    atom_codes(A, Codes),
    findall(Byte, ( one_of(Code, Codes), utf8_byte(Code, Byte) ), V).
primitive(concat(text(A), text(B)), text(V)) :- atom_concat(A, B, V).
primitive(length(text(A)), V) :- atom_length(A, V).
primitive(substring(text(A), First, Last), text(V)) :-
    integer(First), integer(Last), atom_length(A, Length),
    1 =< First, First =< Last, Last =< Length,
    Skipped is First - 1, Taken is Last - Skipped,
    sub_atom(A, Skipped, Taken, _, V).
primitive(find(text(A), text(Part)), V) :-
    ( A \== '', sub_atom(A, Skipped, _, _, Part) -> V is Skipped + 1 ; V = 0 ).
primitive(starts_with(text(A), text(Part)), V) :- truth(sub_atom(A, 0, _, _, Part), V).
primitive(ends_with(text(A), text(Part)), V) :- truth(sub_atom(A, _, _, 0, Part), V).
primitive(matches(text(A), text(Source)), V) :-
    ( regex(Source, Regex) -> true ; throw(undecided) ),
    atom_codes(A, Codes),
    after(Regex, [Codes], Rests),
    truth(one_of([], Rests), V).
primitive(to_integer(text(A)), V) :- \+ sub_atom(A, _, _, _, '.'), primitive(to_real(text(A)), V).
primitive(to_real(text(A)), V) :- atom_codes(A, Codes), decimal(Codes, V).
primitive(to_upper_case(text(A)), text(V)) :- in_case(upper, A, V).
primitive(to_lower_case(text(A)), text(V)) :- in_case(lower, A, V).
primitive(show_integer(A), text(V)) :- integer(A), number_codes(A, Codes), atom_codes(V, Codes).
primitive(show_real(A), text(V)) :-
    fraction(A, N, D), real_codes(N, D, Codes), atom_codes(V, Codes).
primitive(characters(text(A)), collection(sequence, V)) :-
    atom_chars(A, Characters),
    findall(text(Character), one_of(Character, Characters), V).
primitive(or_empty(A, text(Kind)), V) :- ( A == null -> V = collection(Kind, []) ; V = A ).
primitive(range(A, B), collection(sequence, V)) :- integer(A), integer(B), counted(A, B, V).
primitive(set(collection(_, Items)), V) :- collection(set, Items, V).
primitive(ordered_set(collection(_, Items)), V) :- collection(ordered_set, Items, V).
primitive(bag(collection(_, Items)), V) :- collection(bag, Items, V).
primitive(sequence(collection(_, Items)), V) :- collection(sequence, Items, V).
primitive(map(collection(_, Items)), V) :- collection(map, Items, V).
primitive(join(collection(_, A), collection(_, B)), collection(sequence, V)) :- joined(A, B, V).
primitive(flatten(collection(_, Parts)), collection(sequence, V)) :-
    \+ one_of(null, Parts),
    findall(Item, ( one_of(collection(_, Items), Parts), one_of(Item, Items) ), V).
primitive(reverse(collection(Kind, Items)), collection(Kind, V)) :- reversed(Items, V).
primitive(size(collection(_, Items)), V) :- count(Items, V).
primitive(is_empty(collection(_, Items)), V) :- truth(Items == [], V).
primitive(first(collection(_, [V|_])), V).
primitive(at(collection(_, Items), At), V) :- integer(At), between_places(Items, At, At, [V]).
primitive(slice(collection(Kind, Items), First, Last), collection(Kind, V)) :-
    integer(First), integer(Last), between_places(Items, First, Last, V).
primitive(sum(collection(_, Items)), V) :- total(Items, 0, V).

undefined(Value) :- ( Value == null -> true ; Value == invalid ).

truth(Goal, Value) :- ( call(Goal) -> Value = true ; Value = false ).

sort_of(Value, Sort) :-
    (   integer(Value)
    ->  Sort = integer
    ;   atom(Value)
    ->  Sort = boolean
    ;   functor(Value, Sort, _)
    ).

same(A, B) :- ( A == B -> true ; normal(A, Form), normal(B, Other), Form == Other ).

% Equal values have one normal form.
normal(collection(Kind, Items), collection(Kind, Forms)) :-
    !,
    findall(Form-0, ( one_of(Item, Items), normal(Item, Form) ), Pairs),
    ( ordered(Kind) -> Forms = Pairs ; keysort(Pairs, Forms) ).
normal(tuple(Fields), tuple(Forms)) :-
    !,
    findall(Name = Form, ( one_of(Name = Field, Fields), normal(Field, Form) ), Forms).
normal(Value, Value).

% Each byte of a character's UTF-8, in order.
utf8_byte(Code, Byte) :-
    (   Code < 128 -> Lead = 0, Shifts = [0]
    ;   Code < 2048 -> Lead = 192, Shifts = [6, 0]
    ;   Code < 65536 -> Lead = 224, Shifts = [12, 6, 0]
    ;   Lead = 240, Shifts = [18, 12, 6, 0]
    ),
    Shifts = [First|Later],
    (   Byte is Lead + (Code >> First)
    ;   one_of(Shift, Later), Byte is 128 + (Code >> Shift) mod 64
    ).

compared(Order, text(A), text(B)) :-
    !,
    atom_codes(A, Left), atom_codes(B, Right), compare(Order, Left, Right).
compared(Order, A, B) :-
    fraction(A, N, D), fraction(B, M, E),
    Difference is N * E - M * D,
    compare(Order, Difference, 0).

ordered(Kind) :- ( Kind == sequence -> true ; Kind == ordered_set ).
unique(Kind) :- Kind \== sequence, Kind \== bag.

% A repeated key of a Map keeps its first place, and takes its last value.
collection(Kind, Items, collection(Kind, Kept)) :-
    ( unique(Kind) -> distinct_in(Items, Kind, Kept) ; Kept = Items ).

distinct_in([], _, []).
distinct_in([Item|Items], Kind, [Kept|More]) :-
    findall(Other, ( one_of(Other, Items), \+ repeats(Kind, Item, Other) ), Others),
    (   Kind == map, reversed(Items, Backwards), one_of(Last, Backwards), repeats(map, Item, Last)
    ->  Kept = Last
    ;   Kept = Item
    ),
    distinct_in(Others, Kind, More).

repeats(map, tuple([key = A, _]), tuple([key = B, _])) :- !, same(A, B).
repeats(_, A, B) :- same(A, B).

total([], Total, Total).
total([Item|Items], SoFar, Total) :- primitive(SoFar + Item, Next), total(Items, Next, Total).

fraction(Value, N, D) :- ( integer(Value) -> N = Value, D = 1 ; Value = N/D ).

ratio(Numerator, Denominator, Value) :-
    N0 is Numerator, D0 is Denominator,
    D0 =\= 0,
    divisor(N0, D0, Divisor),
    N is N0 * sign(D0) // Divisor, D is abs(D0) // Divisor,
    ( D =:= 1 -> Value = N ; Value = N/D ).

divisor(A, B, Divisor) :- ( B =:= 0 -> Divisor is abs(A) ; C is A rem B, divisor(B, C, Divisor) ).

decimal([0'-|Codes], Value) :- !, unsigned(Codes, Size), primitive(0 - Size, Value).
decimal(Codes, Value) :- unsigned(Codes, Value).

unsigned(Codes, Value) :-
    ( joined(Whole, [0'.|Places], Codes) -> Places = [_|_] ; Whole = Codes, Places = [] ),
    Whole = [_|_],
    joined(Whole, Places, Digits),
    \+ ( one_of(Digit, Digits), ( Digit < 0'0 ; Digit > 0'9 ) ),
    number_codes(Scaled, Digits),
    count(Places, Count),
    ratio(Scaled, 10 ^ Count, Value).

% Exact if the number has a decimal form, and else as near as a float gets.
real_codes(N, D, [0'-|Codes]) :- N < 0, !, Size is -N, real_codes(Size, D, Codes).
real_codes(N, D, Codes) :-
    (   is_decimal(D)
    ->  Whole is N // D, Rest is N rem D,
        number_codes(Whole, Digits), places(Rest, D, Places),
        joined(Digits, [0'.|Places], Codes)
    ;   N < 2 ^ 40, D < 2 ^ 53, N * 1000 > D
    ->  Near is float(N) / float(D), number_codes(Near, Codes)
    ;   throw(undecided)
    ).

is_decimal(D) :-
    ( D =:= 1 -> true ; divisor(D, 10, Factor), Factor > 1, E is D // Factor, is_decimal(E) ).

places(N, D, [Digit|Digits]) :-
    Digit is 0'0 + N * 10 // D, Rest is N * 10 rem D,
    ( Rest =:= 0 -> Digits = [] ; places(Rest, D, Digits) ).

in_case(Case, Text, Changed) :-
    atom_codes(Text, Codes),
    % A capital sigma has two small forms, and the words around it decide between them.
    ( Case == lower, one_of(931, Codes) -> throw(undecided) ; true ),
    findall(New,
            ( one_of(Code, Codes),
              (   case(Case, First, Last, Stride, Offsets),
                  First =< Code, Code =< Last, (Code - First) mod Stride =:= 0
              ->  one_of(Offset, Offsets), New is Code + Offset
              ;   New = Code
              ) ),
            All),
    atom_codes(Changed, All).

% What may be left of these texts once the regular expression has matched their start.
after(_, [], []) :- !.
after(text(Text), Texts, Rests) :-
    atom_codes(Text, Codes),
    findall(Rest, ( one_of(Whole, Texts), joined(Codes, Rest, Whole) ), Rests).
after(ranges(Ranges), Texts, Rests) :-
    findall(Rest,
            ( one_of([Code|Rest], Texts), one_of(Low-High, Ranges), Low =< Code, Code =< High ),
            Rests).
after(sequence([]), Texts, Texts).
after(sequence([First|Later]), Texts, Rests) :-
    after(First, Texts, Next),
    after(sequence(Later), Next, Rests).
after(either(Options), Texts, Rests) :-
    findall(Rest, ( one_of(Option, Options), after(Option, Texts, Own), one_of(Rest, Own) ), All),
    sort(All, Rests).
after(repeat(Body, Least, Most), Texts, Rests) :-
    ( integer(Most) -> Fewer is Most - 1 ; Fewer = Most ),
    (   Least > 0
    ->  Needed is Least - 1, after(Body, Texts, Next),
        after(repeat(Body, Needed, Fewer), Next, Rests)
    ;   Most \== 0, after(either([sequence([]), Body]), Texts, More), More \== Texts
    ->  after(repeat(Body, 0, Fewer), More, Rests)
    ;   Rests = Texts
    ).

% ISO Prolog has no library of lists.

one_of(Item, [First|Rest]) :- Item = First ; one_of(Item, Rest).

paired(A, B, [First|As], [Second|Bs]) :- A = First, B = Second ; paired(A, B, As, Bs).

joined([], Back, Back).
joined([Item|Front], Back, [Item|All]) :- joined(Front, Back, All).

without([Item|Rest], Item, Rest).
without([Other|Items], Item, [Other|Rest]) :- without(Items, Item, Rest).

replaced([Item|Items], Old, New, All) :-
    ( Item = Old -> All = [New|Items] ; All = [Item|Rest], replaced(Items, Old, New, Rest) ).

reversed(Items, Reversed) :- reversed(Items, [], Reversed).

reversed([], Reversed, Reversed).
reversed([Item|Items], SoFar, Reversed) :- reversed(Items, [Item|SoFar], Reversed).

count([], 0).
count([_|Items], Count) :- count(Items, Fewer), Count is Fewer + 1.

counted(Low, High, Numbers) :-
    (   Low > High
    ->  Numbers = []
    ;   Numbers = [Low|More], Next is Low + 1, counted(Next, High, More)
    ).

between_places(Items, First, Last, Kept) :-
    (   Last >= 1, Items = [Item|Rest]
    ->  ( First =< 1 -> Kept = [Item|More] ; Kept = More ),
        From is First - 1, To is Last - 1,
        between_places(Rest, From, To, More)
    ;   Kept = []
    ).
