% Well-nested transactions of specs/transactions.spec. Each `begin` has its own `commit` or
% `rollback`, which a grammar can say and no regular pattern can.

transactions --> [].
transactions --> transaction, transactions.

transaction --> [ev(begin, _), ev(write(_), _)], transactions, ending, [ev(read, _)].

ending --> [ev(commit, _)] | [ev(rollback, _)].

% If every way to nest and to end up to three transactions works, any does.
tests(L) :-
    between(1, 3, Transactions),
    Length is 4 * Transactions,
    length(L, Length),
    phrase(transactions, L),
    written(L, Values),
    all_different([0|Values]),
    uniform(L),
    valid(L, true).

written([], []).
written([ev(Call, _)|Events], Values) :-
    (   Call = write(Value)
    ->  Values = [Value|More]
    ;   Values = More
    ),
    written(Events, More).

% With equal values, a rollback to the wrong level would go unseen.
all_different([]).
all_different([Value|Values]) :- maplist(dif(Value), Values), all_different(Values).
