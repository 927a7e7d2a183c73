% The goals that a hypothesis may call, beside its own predicates. None reaches outside Prolog.

% plain(Library, Predicates): these take no goals as arguments.
plain(builtins, [
    (is)/2, (<)/2, (>)/2, (=<)/2, (>=)/2, (=:=)/2, (=\=)/2, (=..)/2, functor/3, arg/3, copy_term/2,
    term_variables/2, compare/3, sort/2, keysort/2, subsumes_term/2, unify_with_occurs_check/2,
    atom_chars/2, atom_codes/2, atom_concat/3, atom_length/2, sub_atom/5, char_code/2,
    number_chars/2, number_codes/2, repeat/0, throw/1, write/1, writeq/1, nl/0
]).
plain(lists, [
    append/2, append/3, length/2, member/2, memberchk/2, select/3, reverse/2, same_length/2, nth0/3,
    nth1/3, nth0/4, nth1/4, sum_list/2, list_max/2, list_min/2, list_to_set/2, permutation/2,
    transpose/2, last/2, is_list/1, msort/2
]).
plain(between, [between/3, numlist/3]).
plain(dcgs, [seq/3, seqq/3, (...)/2]).
plain(dif, []).
plain(iso_ext, [succ/2]).
plain(pairs, [pairs_keys_values/3, pairs_keys/2, pairs_values/2, group_pairs_by_key/2]).
plain(hypotheses, [pattern/3, event/1]).
plain(hypotheses, Predicates) :- clause_predicates(Predicates).
plain(hypotheses, [
    operation/2, query/1, result/2, sender/2, sends/2, message/2, actor/2, constant/2
]).

clause_predicates([
    uniform/1, exhaustive/1, boundaries/1, constrain/1, valid/2, decompose/1, observe/1
]).

% These raise no error, so their places need not be noted.
harmless([
    true/0, fail/0, false/0, (!)/0, (=)/2, (\=)/2, (==)/2, (\==)/2, (@<)/2, (@>)/2, (@=<)/2,
    (@>=)/2, var/1, nonvar/1, atom/1, number/1, integer/1, float/1, atomic/1, compound/1,
    callable/1, ground/1
]).

% takes_closure(Name, Arity, Added): the first argument is called with so many more.
takes_closure(maplist, Arity, Added) :- between(2, 5, Arity), Added is Arity - 1.
takes_closure(foldl, 4, 3).
takes_closure(foldl, 5, 4).
takes_closure(include, 3, 1).
takes_closure(exclude, 3, 1).

% The sandbox has a rule of its own for each of these.
controls([
    (',')/2, (;)/2, (->)/2, (\+)/1, once/1, forall/2, findall/3, findall/4, bagof/3, setof/3,
    catch/3, dif/2, phrase/2, phrase/3, asserta/1, assertz/1, retract/1, retractall/1,
    call/1, call/2, call/3, call/4, call/5, call/6, call/7, call/8
]).
