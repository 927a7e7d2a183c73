"""Compares the system's answers with the spec's, and explains a difference."""

from __future__ import annotations

import copy
import functools
import importlib
import importlib.util
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from decimal import Decimal
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

import pytest
from mbtgen_driver import Driver, Session

Json = dict[str, Any]
# The function of a test, which takes the system.
Steps = Callable[[Any], None]


@dataclass(frozen=True)
class Call:
    operation: str
    args: Json
    sender: str | None = None

    def by(self, sender: str) -> Call:
        return replace(self, sender=sender)

    def __str__(self) -> str:
        sender = "" if self.sender is None else f" from {self.sender}"
        return _applied(self.operation, self.args) + sender


@dataclass(frozen=True)
class Message:
    name: str
    args: Json
    to: str | None = None

    def __str__(self) -> str:
        return _applied(self.name, self.args) + ("" if self.to is None else f" to {self.to}")


@dataclass(frozen=True)
class Reply:
    """What the system did with a call."""

    result: Any = None
    messages: list[Message] = field(default_factory=list)
    runs: list[range] = field(default_factory=list)
    cuts: list[tuple[int, int, int]] = field(default_factory=list)
    is_refusal: bool = False
    reasons: list[Message] = field(default_factory=list)

    def because(self, name: str, /, **args: Any) -> Reply:
        """A refusal may have any of its reasons. If it has none, any will do."""
        return replace(self, reasons=[*self.reasons, Message(name, args)])

    def send(self, to: str | None, name: str, /, **args: Any) -> Reply:
        return replace(self, messages=[*self.messages, Message(name, args, to)])

    def emit(self, name: str, /, **args: Any) -> Reply:
        return self.send(None, name, **args)

    def any_order(self, start: int, end: int) -> Reply:
        """The messages from `start` up to, but without, `end` may come in any order."""
        return replace(self, runs=[*self.runs, range(start, end)])

    def kept_order(self, start: int, middle: int, end: int) -> Reply:
        """Even so, those from `start` up to `middle` come before those from there up to `end`."""
        return replace(self, cuts=[*self.cuts, (start, middle, end)])

    def __str__(self) -> str:
        if self.reasons:
            return f"refused with {' or '.join(map(str, self.reasons))}"
        parts = ["refused"] * self.is_refusal
        parts += [f"returns {self.result!r}"] * (self.result is not None)
        parts += [f"sends {message}" for message in self.messages]
        return ", ".join(parts) or "accepted, with no message"


REFUSED = Reply(is_refusal=True)


def call(operation: str, /, **args: Any) -> Call:
    return Call(operation, args)


def driver_module(name: str, beside: str) -> ModuleType:
    """Python keeps one module of each name, but each folder of tests has a driver of its own."""
    path = Path(beside).absolute().with_name(f"{name}.py")
    known = importlib.import_module(name)
    if not path.exists() or path.samefile(known.__file__ or path):
        return known
    own_name = f"{name} in {path.parent}"
    if own_name not in sys.modules:
        spec = importlib.util.spec_from_file_location(own_name, path)
        assert spec is not None and spec.loader is not None
        sys.modules[own_name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[own_name])
    return sys.modules[own_name]


def cannot_judge(what: str) -> Callable[[Steps], Steps]:
    """The test may fail, but if it does not, it is skipped."""

    def decorate(steps: Steps) -> Steps:
        @functools.wraps(steps)
        def run(system: Any) -> None:
            __tracebackhide__ = True
            steps(system)
            pytest.skip(f"inconclusive: the test cannot judge {what}")

        return run

    return decorate


class System:
    """One run of one test. `suite` has the fields of a stored suite, but for its tests."""

    def __init__(self, driver_class: Callable[..., Driver], suite: Json) -> None:
        self._session = Session(driver_class)
        self._suite = suite
        self._types = _Types(suite["signatures"], suite["oracle"])
        self._steps: list[str] = []
        self._accepted: set[str] = set()
        self._call, self._line = call("reset"), ""
        # The tries of a race, and those in which its calls have overlapped.
        self.tries = self.overlaps = 0

    def __enter__(self) -> System:
        try:
            self.reset()
        except BaseException:
            self._session.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._session.close()

    def reset(self) -> None:
        self._steps.clear()
        self._types.handles = _Handles(self._suite["signatures"])
        answer = self._session.answer({"reset": copy.deepcopy(self._suite["initial"])})
        if "error" in answer:
            pytest.fail(f"the driver cannot start the system: {answer['error']}", False)

    def step(self, call: Call, expected: Reply, line: str) -> None:
        """Calls the driver, and fails the test unless its answer is the expected one."""
        __tracebackhide__ = True
        seen = self._perform(call, line)
        if not self._accepts(expected, seen):
            self._fail(f"expected: {expected}\n    seen: {seen}")

    def release(self, class_: str, numbers: list[int]) -> None:
        """These objects are deleted, so a new one may have the handle of one of them."""
        self._types.handles.released.update((class_, number) for number in numbers)

    def request(self, call: Call) -> Json:
        request = {"op": call.operation, "args": self._types.write_arguments(call)}
        # Only a suite with handles has them.
        types = self._suite["signatures"]["operations"][call.operation].get("parameters")
        request.update({} if types is None else {"parameters": types})
        request.update({} if call.sender is None else {"from": call.sender})
        return request

    def ask(self, call: Call, line: str, request: Json) -> Json:
        __tracebackhide__ = True
        self._call, self._line = call, line
        try:
            answer = self._session.answer(request)
        except (Exception, SystemExit) as error:
            report = self._report(f"    seen: {error!r}")
            raise pytest.fail.Exception(f"the system crashed\n{report}") from error
        if "error" in answer:
            self._fail(f"   error: {answer['error']}", "the driver could not do a step")
        return answer

    def read(self, call: Call, answer: Json) -> Reply:
        __tracebackhide__ = True
        self._call = call
        if "unknown" in answer:
            pytest.skip(f"inconclusive: the answer is lost: {answer['unknown']}")
        try:
            return self._types.read_reply(call.operation, answer)
        except _Misfit as misfit:
            why = str(misfit)
        self._fail(f"    seen: {answer}\n   error: {why}", "the answer does not fit the spec")

    def agrees(self, call: Call, expected: Reply, seen: Reply) -> bool:
        return self._types.same_reply(call.operation, expected, seen)

    def note(self, step: str) -> None:
        self._steps.append(step)

    def steps_so_far(self) -> str:
        return "".join(f"{number:>8}. {step}\n" for number, step in enumerate(self._steps, 1))

    def _perform(self, call: Call, line: str) -> Reply:
        __tracebackhide__ = True
        return self.read(call, self.ask(call, line, self.request(call)))

    def _accepts(self, expected: Reply, seen: Reply) -> bool:
        """An answer that is right ends the step."""
        is_right = self.agrees(self._call, expected, seen)
        if is_right:
            self.note(f"{self._call}: {seen}")
        if is_right and not seen.is_refusal:
            self._accepted.add(self._call.operation)
        return is_right

    def _fail(self, outcome: str, heading: str = "the system differs from its spec") -> NoReturn:
        pytest.fail(f"{heading}\n{self._report(outcome)}", pytrace=False)

    def _report(self, outcome: str) -> str:
        numbered = f"{self.steps_so_far()}{len(self._steps) + 1:>8}. {self._call}\n"
        quoted = self._suite["lines"].get(self._line, "")
        if handles := str(self._types.handles):
            outcome += f"\n handles: {handles}"
        return f"{numbered}{outcome}{self._values()}\n    spec: {self._line}: {quoted}"

    def _values(self) -> str:
        """Only a test with open steps has names to show."""
        return ""


class _Misfit(Exception):
    """A value is not of its type."""


class _Handles:
    """A test has a number for each object: from 1 in each class, in the order first shown."""

    def __init__(self, signatures: Json) -> None:
        classes = signatures.get("handles", {}).items()
        self.shown: dict[str, list[Any]] = {name: list(each["named"]) for name, each in classes}
        self.released: set[tuple[str, int]] = set()

    def number(self, class_: str, handle: str | float) -> int:
        for number, known in enumerate(self.shown[class_], 1):
            if known == handle and (class_, number) not in self.released:
                return number
        self.shown[class_].append(handle)
        return len(self.shown[class_])

    def __str__(self) -> str:
        return ", ".join(
            f"{class_} {number} is {handle!r}"
            for class_, handles in self.shown.items()
            for number, handle in enumerate(handles, 1)
        )


class _Types:
    """Reads and compares values as their types in the spec say. A Map is a list of pairs."""

    def __init__(self, signatures: Json, oracle: Json) -> None:
        self.signatures, self.oracle = signatures, oracle
        self.handles = _Handles(signatures)

    def write_arguments(self, call: Call) -> Any:
        types = self.signatures["operations"][call.operation].get("parameters")
        args = _write(call.args)
        return args if types is None else self._with_handles(_tuple(types), args)

    def _with_handles(self, type_: Json, value: Any) -> Any:
        kind, inner = type_["type"], self._with_handles
        if value is None:
            return None
        if kind == "Handle":
            return self.handles.shown[type_["class"]][value - 1]
        if kind == "Optional":
            return inner(type_["of"], value)
        if kind == "Tuple":
            return {name: inner(of, value[name]) for name, of in type_["fields"].items()}
        if kind == "Variants" and isinstance(value, dict):
            return {name: inner(_tuple(type_["variants"][name]), value[name]) for name in value}
        if kind == "Map":
            return [[inner(type_["key"], k), inner(type_["value"], v)] for k, v in value]
        return [inner(type_["of"], item) for item in value] if "of" in type_ else value

    def read_reply(self, operation: str, answer: Json) -> Reply:
        """New objects are numbered in the order of reading: the messages, and then the result."""
        reply = Reply(is_refusal=bool(answer.get("refused")))
        if "reason" in answer and "refusals" in self.signatures:
            reply.reasons.append(self._read_reason(**answer["reason"]))
        for sent in answer.get("messages", []):
            name = sent["name"]
            if not isinstance(name, str) or name not in self.signatures["messages"]:
                raise _Misfit(f"the spec has no message {name!r}")
            if name not in self.oracle["ignore"]:
                args = self.read(self._arguments(name), sent["args"])
                reply.messages.append(Message(name, args, sent.get("to")))
        result = self.signatures["operations"][operation].get("result")
        if result and not reply.is_refusal:
            return replace(reply, result=self.read(result, answer.get("result")))
        return reply

    def _read_reason(self, name: str, args: Json) -> Message:
        """One that the spec lacks will do where any reason does."""
        try:
            return Message(name, self.read(_tuple(self.signatures["refusals"][name]), args))
        except (KeyError, _Misfit):
            return Message(f"unknown reason {name}", args)

    def read(self, type_: Json, value: Any) -> Any:
        kind, given = type_["type"], type(value)
        if kind == "Optional":
            return None if value is None else self.read(type_["of"], value)
        if (kind, given) in (("Boolean", bool), ("String", str)):
            return value
        if kind == "Enum" and value in self.signatures["enums"][type_["name"]]:
            return value
        if kind == "Handle" and given in (str, int, float):
            return self.handles.number(type_["class"], value)
        if kind == "Variants" and given is str and type_["variants"].get(value) == {}:
            return value
        if kind == "Variants" and given is dict and len(value) == 1:
            [(name, payload)] = value.items()
            if type_["variants"].get(name):
                return {name: self.read(_tuple(type_["variants"][name]), payload)}
        # The driver writes a long whole number as a string.
        is_digits = given is str and re.fullmatch("-?[0-9]+", value)
        is_whole = given is int or is_digits or (given is float and value.is_integer())
        if kind in ("Integer", "Range") and is_whole:
            return int(Decimal(value))
        if kind == "Real" and (given in (int, float) or (is_digits and len(value) > 15)):
            return float(Decimal(value))
        if kind == "Tuple" and given is dict and value.keys() <= type_["fields"].keys():
            return {name: self.read(of, value.get(name)) for name, of in type_["fields"].items()}
        if kind == "Map" and given in (dict, list):
            pairs = [list(pair) for pair in value.items()] if given is dict else value
            if all(isinstance(pair, list) and len(pair) == 2 for pair in pairs):
                keys, values = type_["key"], type_["value"]
                return [(self.read(keys, k), self.read(values, v)) for k, v in pairs]
        if "of" in type_ and given is list:
            return [self.read(type_["of"], item) for item in value]
        fields = f" of {', '.join(type_['fields']) or 'nothing'}" if kind == "Tuple" else ""
        raise _Misfit(f"{value!r} is no {type_.get('name', kind)}{fields}")

    def same_reply(self, operation: str, expected: Reply, seen: Reply) -> bool:
        wanted, sent = expected.messages, seen.messages
        if expected.is_refusal != seen.is_refusal or len(wanted) != len(sent):
            return False
        if expected.reasons:
            return any(self._same_reason(a, b) for a in expected.reasons for b in seen.reasons)
        runs = [range(len(wanted))] if self.oracle["order"] == "any" else expected.runs
        alone = [[at] for at in range(len(wanted)) if not any(at in run for run in runs)]
        result = self.signatures["operations"][operation].get("result")
        if result and not self.same(result, expected.result, seen.result):
            return False
        are_paired = all(
            _pair_up([wanted[at] for at in run], [sent[at] for at in run], self._same_message)
            for run in [*map(list, runs), *alone]
        )
        return are_paired and (not expected.cuts or self._is_arranged(expected, sent))

    def _is_arranged(self, expected: Reply, sent: list[Message]) -> bool:
        """Place by place, keeps each set of the expected messages that may have come so far."""
        wanted, cuts = expected.messages, expected.cuts

        def is_due(index: int, taken: frozenset[int]) -> bool:
            earlier = (range(start, middle) for start, middle, end in cuts if middle <= index < end)
            return index not in taken and all(map(taken.issuperset, earlier))

        # Of equal neighbours that no cut tells apart, only the first need be tried.
        def is_twin(index: int, taken: frozenset[int]) -> bool:
            is_apart = index == 0 or index - 1 in taken or any(index in cut for cut in cuts)
            return not is_apart and wanted[index] == wanted[index - 1]

        beginnings: set[frozenset[int]] = {frozenset()}
        for place, message in enumerate(sent):
            run = next((run for run in expected.runs if place in run), range(place, place + 1))
            beginnings = {
                taken | {index}
                for index in run
                if self._same_message(wanted[index], message)
                for taken in beginnings
                if is_due(index, taken) and not is_twin(index, taken)
            }
        return bool(beginnings)

    def same(self, type_: Json, expected: Any, seen: Any) -> bool:
        kind = type_["type"]
        if expected is None or seen is None:
            return expected is seen
        if kind == "Optional":
            return self.same(type_["of"], expected, seen)
        if kind == "Real":
            return bool(abs(expected - seen) / max(1, abs(expected)) <= self.oracle["tolerance"])
        if kind == "Tuple":
            fields = type_["fields"].items()
            return all(self.same(of, expected[name], seen[name]) for name, of in fields)
        if kind == "Variants" and isinstance(expected, dict) and isinstance(seen, dict):
            [name] = expected
            return self.same(_tuple(type_["variants"][name]), expected[name], seen.get(name))
        if kind == "Map":
            parts = type_["key"], type_["value"]
            return _pair_up(expected, seen, lambda a, b: all(map(self.same, parts, a, b)))
        if kind in ("Set", "Bag"):
            return _pair_up(expected, seen, lambda a, b: self.same(type_["of"], a, b))
        if kind in ("Sequence", "OrderedSet"):
            each = (self.same(type_["of"], a, b) for a, b in zip(expected, seen))
            return len(expected) == len(seen) and all(each)
        return bool(expected == seen)

    def _same_message(self, expected: Message, seen: Message) -> bool:
        if (expected.name, expected.to) != (seen.name, seen.to):
            return False
        return self.same(self._arguments(seen.name), expected.args, seen.args)

    def _same_reason(self, expected: Message, seen: Message) -> bool:
        arguments = _tuple(self.signatures["refusals"][expected.name])
        return expected.name == seen.name and self.same(arguments, expected.args, seen.args)

    def _arguments(self, message: str) -> Json:
        return _tuple(self.signatures["messages"][message])


def _tuple(fields: Json) -> Json:
    return {"type": "Tuple", "fields": fields}


def _pair_up(expected: list[Any], seen: list[Any], same: Callable[[Any, Any], bool]) -> bool:
    """Finds each a partner of its own. Reals that are near each other may have to swap theirs."""
    partners: dict[int, Any] = {}

    def place(item: Any, tried: set[int]) -> bool:
        for at in sorted(range(len(seen)), key=partners.__contains__):
            if at not in tried and same(item, seen[at]):
                tried.add(at)
                if at not in partners or place(partners[at], tried):
                    partners[at] = item
                    return True
        return False

    return len(expected) == len(seen) and all(place(item, set()) for item in expected)


def _write(value: Any) -> Any:
    """As a method would get it from `mbtgen run`."""
    if isinstance(value, dict):
        return {name: _write(part) for name, part in value.items()}
    if isinstance(value, (list, tuple)):
        return [_write(item) for item in value]
    return value


def _applied(name: str, args: Json) -> str:
    return f"{name}({', '.join(f'{key}={value!r}' for key, value in args.items())})"
