"""Runs the steps that depend on what the system picks."""

from __future__ import annotations

import ast
import contextlib
import functools
import inspect
import linecache
import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from types import FrameType
from typing import Any, NoReturn

import pytest
from mbtgen_pytest import Call, Json, Reply, Steps, System

# How often a test is run, if the system's picks keep it from its end.
TRIES = 8
# How often the tests that lead to an operation are run, until the system accepts it.
ROUNDS = 16 * TRIES


class _Inconclusive(Exception):
    """The system's picks have kept a test from its end."""


def retried(steps: Steps) -> Steps:
    """The test is skipped if each of its tries is inconclusive."""

    @functools.wraps(steps)
    def run(system: OpenSystem) -> None:
        __tracebackhide__ = True
        for tried in range(TRIES):
            if tried:
                system.reset()
            try:
                return steps(system)
            except _Inconclusive as stop:
                why = str(stop)
        pytest.skip(why)

    return run


@dataclass(frozen=True)
class Seen:
    """Gives parts of an answer. If there is no such part, it is False, 0 or the empty string."""

    reply: Reply

    def result(self, sort: type, *path: str | int) -> Any:
        return _part(self.reply.result, sort, path)

    def sent(self, sort: type, name: str, nth: int, *path: str | int, to: str | None = None) -> Any:
        alike = [sent.args for sent in self.reply.messages if (sent.name, sent.to) == (name, to)]
        return _part(alike, sort, (nth, *path))


class Allowed:
    """An answer that the spec allows if `when` holds."""

    def __init__(self, reply: Reply, when: bool = True) -> None:
        self.reply, self.when, self.line = reply, when, _test_frame().f_lineno


class OpenSystem(System):
    def needs(self, condition: bool) -> None:
        """Ends the test unless the system's picks leave a path for the next step."""
        __tracebackhide__ = True
        if not condition:
            self._stop(f"the next step needs {_written(_test_frame().f_lineno, 'needs', 0)}")

    def within(self, condition: bool) -> None:
        """Ends the test unless the system's picks are within its hypotheses."""
        if not condition:
            written = _written(_test_frame().f_lineno, "within", 0)
            self._stop(f"the system has picked outside {written}", is_answered=True)

    def breaks(self, assertion: str, line: str, is_broken: bool) -> None:
        """Fails the test if the answers so far break the assertion."""
        __tracebackhide__ = True
        if is_broken:
            self._line = line
            seen = self._steps.pop().removeprefix(f"{self._call}: ")
            heading = "an assertion fails, though the model allows each answer"
            self._fail(f"    seen: {seen}\n  breaks: {assertion}", heading)

    def require_outline(self, seen: Seen, outline: Json) -> None:
        """Fails the test unless the answer has only these messages, each as often as it may."""
        __tracebackhide__ = True
        counts = Counter(sent.name for sent in seen.reply.messages)
        has_room = counts.keys() <= outline["messages"].keys() and all(
            count["least"] <= counts[name] <= count.get("most", math.inf)
            for name, count in outline["messages"].items()
        )
        if not (outline["may_refuse"] if seen.reply.is_refusal else has_room):
            self._fail(f"    seen: {seen.reply}, which no pick explains")

    def require_accepted(self, operation: str, *tests: Steps) -> None:
        """Fails unless the system accepts the operation in some run of these tests."""
        __tracebackhide__ = True
        for test in tests * ROUNDS:
            with contextlib.suppress(_Inconclusive):
                inspect.unwrap(test)(self)
            if operation in self._accepted:
                return
            self.reset()
        why = f"the system's picks never let it accept `{operation}`, so that is not tested"
        pytest.fail(why, pytrace=False)

    def perform(self, call: Call, line: str) -> Seen:
        __tracebackhide__ = True
        if not _is_finite(call.args):
            self._stop("a number does not fit a float")
        return Seen(self._perform(call, line))

    def allow(self, seen: Seen, *answers: Allowed, partial: bool = False) -> int:
        """Gives the place of the answer that was seen. With `partial` the spec may allow more."""
        __tracebackhide__ = True
        for place, answer in enumerate(answers):
            if answer.when and self._accepts(answer.reply, seen.reply):
                return place
        if partial:
            self._stop(f"the test cannot judge this answer: {seen.reply}")
        lines = []
        for place, answer in enumerate(answers):
            lines.append(f"{'or' if place else 'expected':>8}: {answer.reply}")
            if condition := _written(answer.line, "Allowed", 1):
                lines.append(f"      if: {condition}, which is {answer.when}")
        self._fail("\n".join([*lines, f"    seen: {seen.reply}"]))

    def _stop(self, why: str, is_answered: bool = False) -> NoReturn:
        step = len(self._steps) if is_answered else len(self._steps) + 1
        raise _Inconclusive(f"inconclusive at step {step}: {why}{self._values()}")

    def _values(self) -> str:
        known = _test_frame().f_locals.items()
        names = ", ".join(f"{name} = {value!r}" for name, value in known if name[-1].isdigit())
        return names and f"\n   where: {names}"


def _test_frame() -> FrameType:
    frame = inspect.currentframe()
    while frame and frame.f_globals["__name__"] in (__name__, System.__module__):
        frame = frame.f_back
    assert frame is not None
    return frame


def _written(line: int, function: str, place: int) -> str:
    """The text of an argument in the test's own file, so that a condition is written only once."""
    text = linecache.getline(_test_frame().f_code.co_filename, line).strip()
    try:
        nodes = ast.walk(ast.parse(text))
    except SyntaxError:
        return text
    for node in nodes:
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith(function):
            arguments = [*node.args, *(keyword.value for keyword in node.keywords)]
            return "".join(ast.get_source_segment(text, it) or "" for it in arguments[place:])
    return ""


def _part(value: Any, sort: type, path: tuple[str | int, ...]) -> Any:
    for key in path:
        if isinstance(key, str):
            value = value.get(key) if isinstance(value, dict) else None
        else:
            value = value[key] if isinstance(value, (list, tuple)) and key < len(value) else None
    return value if type(value) is sort else sort()


def _is_finite(value: Any) -> bool:
    if isinstance(value, (dict, list, tuple)):
        return all(map(_is_finite, value.values() if isinstance(value, dict) else value))
    return not isinstance(value, float) or math.isfinite(value)


# What the expressions of the tests call. Each is total, and positions count from 0.


def div(a: int, b: int) -> int:
    return 0 if b == 0 else abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def divide(a: float, b: float) -> float:
    return 0.0 if b == 0 else a / b


def floor(value: float) -> int:
    if not math.isfinite(value):
        raise _Inconclusive("inconclusive: a number does not fit a float")
    return math.floor(value)


def real(value: int) -> float:
    # `float` alone raises an error on a huge one, as `int` and `str` do below.
    return float(Decimal(value))


def substring(text: str, start: int, length: int) -> str:
    return "" if start < 0 or length < 0 else text[start : start + length]


def from_digits(text: str) -> int:
    return int(Decimal(text)) if text.isascii() and text.isdigit() else -1


def to_digits(value: int) -> str:
    return "" if value < 0 else str(Decimal(value))


def matcher(patterns: dict[str, Any]) -> Callable[[str, str], bool]:
    """The patterns come taken apart, since `re` reads some otherwise than the spec does."""
    return lambda text, source: len(text) in _ends(patterns[source], text, {0})


def _ends(pattern: Any, text: str, starts: set[int]) -> set[int]:
    """Where a match may end that begins at one of the `starts`. It never backtracks."""
    kind, *parts = pattern

    def has(at: int) -> bool:
        return 0 <= at < len(text) and any(low <= text[at] <= high for low, high in parts[0])

    if kind == "class":
        return {at + 1 for at in starts if has(at)}
    if kind == "edge":
        return {at for at in starts if (has(at - 1), has(at)) in parts[1]}
    if kind == "choice":
        return {end for part in parts for end in _ends(part, text, starts)}
    if kind == "chain":
        for part in parts:
            starts = _ends(part, text, starts)
        return starts
    part, count, most = parts
    for _ in range(count):
        starts = _ends(part, text, starts)
    ends = set(starts)
    while starts and count != most:
        starts, count = _ends(part, text, starts) - ends, count + 1
        ends |= starts
    return ends
