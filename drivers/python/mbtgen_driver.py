# SPDX-License-Identifier: MIT OR Apache-2.0
"""Makes a class into a driver for mbtgen. Needs Python 3.9 or later, and nothing else.

    class VendingDriver(Driver):
        def __init__(self):
            self.machine = Machine()

        def insert_coin(self):
            self.machine.insert()
            self.send("acceptCoin")

    if __name__ == "__main__":
        serve(VendingDriver)

docs/drivers.md in mbtgen's repository is the manual.
"""

from __future__ import annotations

import asyncio
import contextlib
import dataclasses
import enum
import functools
import inspect
import json
import keyword
import math
import numbers
import os
import re
import runpy
import sys
import traceback
import types
import typing
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any, BinaryIO

__all__ = ["Driver", "DriverError", "Refused", "Session", "serve"]

_LARGEST_SAFE_INTEGER = 2**53 - 1
_OUTBOX = "_mbtgen_outbox"


class Refused(Exception):
    """Raise this when the system turns the call down."""


class DriverError(Exception):
    """Raise this when the driver, not the system, is at fault. The test is then inconclusive."""


class Driver:
    """One instance serves one test. Add a method for each operation.

    The constructor gets the spec's initial state if it has a parameter.
    """

    def setup(self) -> Any:
        """Runs after the constructor. Unlike that, it may be async."""

    def close(self) -> Any:
        """Runs after the test. It may be async."""

    def send(
        self,
        name: str,
        args: Mapping[str, Any] | None = None,
        /,
        *,
        to: Any = None,
        **more_args: Any,
    ) -> None:
        """Reports a message of the system, with `to` as the actor that got it.

        An argument that is itself called `to`, or is a keyword, goes into the mapping `args`.
        """
        values = {**(args or {}), **more_args}
        message = {"name": _to_json(name), "args": {k: _to_json(v) for k, v in values.items()}}
        if to is not None:
            message["to"] = _to_json(to)
        _outbox(self).append(message)


class Session:
    """Answers the protocol's requests in this process. As a context manager, it closes itself."""

    def __init__(self, driver_class: Callable[..., Driver]) -> None:
        self._driver_class = driver_class
        self._driver: Driver | None = None
        self._loop: asyncio.AbstractEventLoop | None = None

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def answer(self, request: Mapping[str, Any]) -> dict[str, Any]:
        """Both are plain JSON data. Any exception but `Refused` and `DriverError` propagates."""
        try:
            if isinstance(request, Mapping) and "reset" in request:
                return self._reset(request["reset"])
            if isinstance(request, Mapping) and isinstance(request.get("op"), str):
                return self._step(request)
            raise DriverError("a request must have `reset` or `op`")
        except DriverError as error:
            return {"error": str(error)}

    def close(self) -> None:
        """Ends the test in progress, with the tasks that it left running."""
        driver, self._driver = self._driver, None
        try:
            if driver is not None:
                self._wait(driver.close())
        finally:
            if self._loop is not None:
                self._wait(_cancel_other_tasks())
                self._wait(self._loop.shutdown_asyncgens())
                self._loop.close()
                self._loop = None

    def _reset(self, initial: Any) -> dict[str, Any]:
        self.close()
        make = self._driver_class
        driver = make(initial) if _takes_argument(make) else make()
        if not isinstance(driver, Driver):
            raise DriverError(f"{type(driver).__name__} must be a subclass of Driver")
        self._driver = driver
        self._wait(driver.setup())
        _outbox(driver).clear()
        return {}

    def _step(self, request: Mapping[str, Any]) -> dict[str, Any]:
        if self._driver is None:
            raise DriverError("the first request must be a reset")
        call = _bind(self._driver, request["op"], request.get("from"), request.get("args") or {})
        answer: dict[str, Any] = {}
        try:
            result = self._wait(call())
            if result is not None:
                answer["result"] = _to_json(result)
        except Refused:
            answer["refused"] = True
        # Another thread may be sending, so the list is never replaced.
        outbox = _outbox(self._driver)
        messages = [outbox.pop(0) for _ in range(len(outbox))]
        if messages or "refused" not in answer:
            answer["messages"] = messages
        return answer

    def _wait(self, value: Any) -> Any:
        # No loop runs around a plain method, which may well start one of its own.
        if not inspect.isawaitable(value):
            return value
        self._loop = self._loop or asyncio.new_event_loop()
        return self._loop.run_until_complete(value)


def serve(driver_class: Callable[..., Driver]) -> None:
    """Speaks the protocol on standard input and output, until the input ends."""
    requests, answers = _claim_streams()
    session = Session(driver_class)
    for line in requests:
        if line.strip():
            answers.write(json.dumps(_answer_line(session, line)).encode("ascii") + b"\n")
            answers.flush()
    session.close()


def _answer_line(session: Session, line: bytes) -> dict[str, Any]:
    try:
        request = json.loads(line)
    except ValueError as error:
        return {"error": f"the request is not JSON: {error}"}
    try:
        return session.answer(request)
    except BaseException as error:
        traceback.print_exc()
        if "reset" in request and isinstance(error, Exception):
            return {"error": f"{type(error).__name__}: {error}"}
        # Dying is what fails the test. A plain exit would wait for the system's threads.
        with contextlib.suppress(BaseException):
            session.close()
        with contextlib.suppress(BaseException):
            sys.stderr.flush()
        os._exit(1)


@functools.cache
def _claim_streams() -> tuple[BinaryIO, BinaryIO]:
    """Moves the protocol to descriptors that neither C code nor a child process will use."""
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    # What was printed so far and is still in the buffer now goes to standard error too.
    sys.stdout.flush()
    sys.stdout = sys.stderr
    return requests, answers


async def _cancel_other_tasks() -> None:
    tasks = asyncio.all_tasks() - {asyncio.current_task()}
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


def _outbox(driver: Driver) -> list[dict[str, Any]]:
    # Made on demand, so that a subclass need not call our constructor.
    outbox: list[dict[str, Any]] = vars(driver).setdefault(_OUTBOX, [])
    return outbox


def _takes_argument(function: Callable[..., Any]) -> bool:
    parameters = inspect.signature(function).parameters.values()
    return any(p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD) for p in parameters)


def _bind(driver: Driver, op: str, sender: Any, args: Mapping[str, Any]) -> Callable[[], Any]:
    """Checks the call first, so that a wrong signature is not taken for a crash of the system."""
    method = _find_method(driver, op)
    signature = inspect.signature(method)
    senders = [] if sender is None else [sender]
    parameters = list(signature.parameters.values())
    names = [p.name for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    keywords = {_match(name, names) or name: value for name, value in args.items()}
    try:
        bound = signature.bind(*senders, **keywords)
    except TypeError as error:
        given = ", ".join(["sender"] * len(senders) + [_python_name(name) for name in args])
        raise DriverError(f"the method for `{op}` must take ({given}): {error}") from None
    scope = getattr(inspect.unwrap(method), "__globals__", {})
    for name in names:
        if name in bound.arguments:
            annotation = signature.parameters[name].annotation
            try:
                bound.arguments[name] = _from_json(bound.arguments[name], annotation, scope)
            except (ArithmeticError, TypeError, ValueError) as error:
                raise DriverError(f"`{name}` of `{op}` does not fit its type: {error}") from None
    return functools.partial(method, *bound.args, **bound.kwargs)


def _find_method(driver: Driver, op: str) -> Callable[..., Any]:
    names = [
        name
        for name in dir(driver)
        if not (name.startswith("_") or hasattr(Driver, name))
        and inspect.isroutine(inspect.getattr_static(driver, name, None))
    ]
    name = _match(op, names) or op
    method: Any = None if hasattr(Driver, name) else getattr(driver, name, None)
    if not callable(method):
        wanted = _python_name(op)
        wanted += "_" * hasattr(Driver, wanted)
        raise DriverError(f"{type(driver).__name__} has no method `{wanted}` for `{op}`")
    return typing.cast("Callable[..., Any]", method)


def _match(name: str, candidates: Collection[str]) -> str | None:
    """The one that spells `name`: as it is, in snake case, or else with the same letters."""
    snake = _python_name(name)
    for spelling in (name, snake, snake + "_"):
        if spelling in candidates:
            return spelling
    alike = [each for each in candidates if _letters(each) == _letters(snake)]
    return alike[0] if len(alike) == 1 else None


def _python_name(name: str) -> str:
    # Python reads identifiers in this normal form.
    name = unicodedata.normalize("NFKC", name)
    name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name)
    name = "_".join(re.findall(r"[^\W_]+", name.lower())) or "unnamed"
    return "n" * name[0].isdigit() + name + "_" * keyword.iskeyword(name)


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name).casefold()))


def _from_json(value: Any, annotation: Any, scope: dict[str, Any]) -> Any:
    """JSON does not tell a big integer from a string, or a set from a list. An annotation does."""
    annotation = _resolve(annotation, scope)
    kind, inner = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if value is None:
        return None
    if kind in (typing.Union, getattr(types, "UnionType", typing.Union)):
        options = [option for option in inner if option is not type(None)]
        return _from_json(value, options[0], scope) if len(options) == 1 else value
    if not isinstance(kind, type):
        return value
    if issubclass(kind, enum.Enum):
        members = {_literal(member): member for member in kind}
        return members[value] if value in members else kind(value)
    if kind in (int, float, Decimal, Fraction):
        return kind(str(value))
    if isinstance(value, dict) and (dataclasses.is_dataclass(kind) or hasattr(kind, "_fields")):
        fields: dict[str, Any] = {}
        for base in reversed(kind.__mro__):
            fields.update(getattr(base, "__annotations__", {}))
        scope = getattr(sys.modules.get(kind.__module__), "__dict__", scope)
        named = {_match(name, fields) or name: item for name, item in value.items()}
        return kind(**{k: _from_json(v, fields.get(k), scope) for k, v in named.items()})
    if not isinstance(value, list):
        return value
    if kind is tuple and inner and inner[-1] is not ...:
        if len(inner) != len(value):
            raise ValueError(f"{value} has not {len(inner)} items")
        return tuple(_from_json(item, each, scope) for item, each in zip(value, inner))
    first, second = (*inner, None, None)[:2]
    if kind in (dict, Mapping):
        return {_from_json(k, first, scope): _from_json(v, second, scope) for k, v in value}
    items = [_from_json(item, first, scope) for item in value]
    return kind(items) if kind in (set, frozenset, tuple) else items


def _resolve(annotation: Any, scope: dict[str, Any]) -> Any:
    text = getattr(annotation, "__forward_arg__", annotation)
    if not isinstance(text, str):
        return annotation
    # Python 3.9 cannot evaluate `int | None`.
    text = re.sub(r"\s*\|\s*None\b|\bNone\s*\|\s*", "", text)
    holder = types.SimpleNamespace(__annotations__={"it": text})
    try:
        return typing.get_type_hints(holder, scope)["it"]
    except (AttributeError, NameError, SyntaxError, TypeError):
        # Such as a name that only the type checker imports.
        return None


def _literal(member: enum.Enum) -> str:
    return member.value if isinstance(member.value, str) else member.name


def _to_json(value: Any) -> Any:
    try:
        return _plain(value)
    except RecursionError:
        raise DriverError("cannot write a value that contains itself") from None


def _plain(value: Any) -> Any:
    if isinstance(value, enum.Enum):
        return _literal(value)
    if value is None or isinstance(value, (bool, str)):
        return value
    if isinstance(value, numbers.Integral):
        whole = int(value)
        # By way of Decimal, since `str` refuses very long integers.
        return whole if abs(whole) <= _LARGEST_SAFE_INTEGER else str(Decimal(whole))
    if isinstance(value, (numbers.Real, Decimal)):
        if isinstance(value, (Fraction, Decimal)) and math.isfinite(value) and value == int(value):
            return int(value)
        # JSON has no NaN. As text it matches no number, and so fails the test.
        return float(value) if math.isfinite(value) else str(value)
    if dataclasses.is_dataclass(value):
        return _record((f.name, getattr(value, f.name)) for f in dataclasses.fields(value))
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return _record(zip(value._fields, value))
    if isinstance(value, Mapping):
        if value and all(isinstance(k, str) and not isinstance(k, enum.Enum) for k in value):
            return {key: _plain(item) for key, item in value.items()}
        return _plain(value.items())
    if isinstance(value, (set, frozenset)):
        # A set's own order changes from run to run.
        return sorted(map(_plain, value), key=json.dumps)
    if isinstance(value, Iterable):
        return [_plain(item) for item in value]
    raise DriverError(f"cannot write a value of the type {type(value).__name__}")


def _record(fields: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    return {
        name[:-1] if name.endswith("_") and keyword.iskeyword(name[:-1]) else name: _plain(value)
        for name, value in fields
    }


def _launch() -> None:
    """Runs a driver's file with the streams claimed, for systems that print while they load."""
    if len(sys.argv) < 2 or not os.path.isfile(sys.argv[1]):
        print("usage: python -m mbtgen_driver DRIVER.py [ARGUMENT...]", file=sys.stderr)
        sys.exit(2)
    import mbtgen_driver  # The copy that the driver will import is not `__main__`.

    mbtgen_driver._claim_streams()
    del sys.argv[0]
    sys.path.insert(0, os.path.dirname(os.path.abspath(sys.argv[0])))
    runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    _launch()
