% Logging in to specs/ebanking.spec. This gives the same tests as the block `login` of login.hyp.

% One name stands for all that take the same path through the spec, and so does one password.
tests(L) :-
    pattern(_, and(ev(loginUserName(_Name), _), ev(loginPasswd(_Passwd), _)), L),
    uniform(L),
    valid(L, true).
