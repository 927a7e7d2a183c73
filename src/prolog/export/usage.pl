%
% It is ISO Prolog, and needs no library.
%
%   valid(+Events, -Verdict)                 Verdict is true, false or unknown
%   initial(-State)
%   step(+State0, +Call, ?Outputs, -State)   one answer for each outcome
%
% An event is ev(Call, Outputs). A call is operation(Argument, ...), or Actor:operation(...).
% Outputs is one of:
%
%   [Message, ...]            these messages; each is name(Argument, ...) or Receiver:name(...)
%   with(Message)             this message, among any others
%   returns(Result)           this result
%   returns(Messages, Result)
%   refused                   for any reason
%   refused(Reason)           for this one, which is written as a message is
%   a variable                whatever the accepted call gives
%
% Atoms are strings, enum literals and actors. A Real is an integer, a float or N/D. A collection is
% a list, a Map a list of Key-Value, and a tuple a list of Name = Value. A variant is name, or name(Tuple).
% An object is its number: from 1 in each class, in the order in which answers first show them.

:- op(730, xfy, or).
:- op(720, xfy, and).
:- op(710, fy, not).
:- op(150, yfx, @).
