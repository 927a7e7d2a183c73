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
import collections.abc
import contextlib
import contextvars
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
import threading
import time
import traceback
import types
import typing
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from fractions import Fraction
from typing import Any, BinaryIO

if sys.version_info >= (3, 14):
    import annotationlib

__all__ = ["Driver", "DriverError", "Refused", "Session", "Unknown", "serve"]

_LARGEST_SAFE_INTEGER = 2**53 - 1
_OUTBOX = "_mbtgen_outbox"
# The messages of the call that this thread or task makes, while several are made at once.
_own_outbox: contextvars.ContextVar[list[dict[str, Any]]] = contextvars.ContextVar("outbox")
# The integers of this test that went out as strings. One that is a handle comes back as an `int`.
_written_as_digits: set[str] = set()
# An annotation may use these though only the type checker imports them.
_WELL_KNOWN: dict[str, Any] = {
    **{name: getattr(typing, name) for name in ("Annotated", "Any", "Optional", "Union")},
    **{name: getattr(collections.abc, name) for name in collections.abc.__all__},
    "Decimal": Decimal,
    "Fraction": Fraction,
}


class Refused(Exception):
    """Raise this when the system turns the call down.

    If the spec has reasons, give one with its arguments: `Refused("tooLong", limit=8)`.
    """

    def __init__(self, /, *reason: Any, **args: Any) -> None:
        super().__init__(*reason)
        self._mbtgen_args = args


class Unknown(Exception):
    """Raise this when the answer is lost, as after a timeout. The call may yet take effect."""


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
        if args is not None and not isinstance(args, Mapping):
            raise DriverError(f"the arguments of the message `{name}` need names")
        values = {**(args or {}), **more_args}
        message = {"name": _to_json(name), "args": {k: _to_json(v) for k, v in values.items()}}
        if to is not None:
            message["to"] = _to_json(to)
        _own_outbox.get(_outbox(self)).append(message)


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
        """Both are plain JSON data. An exception that is none of this file's propagates."""
        try:
            if isinstance(request, Mapping) and "reset" in request:
                return self._reset(request["reset"])
            if isinstance(request, Mapping) and isinstance(request.get("op"), str):
                return self._step(request)
            if isinstance(request, Mapping) and isinstance(request.get("together"), list):
                return {"together": self._together(request["together"])}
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
        _written_as_digits.clear()
        make = self._driver_class
        driver = make(initial) if _takes_argument(make) else make()
        if not isinstance(driver, Driver):
            raise DriverError(f"{type(driver).__name__} must be a subclass of Driver")
        self._driver = driver
        self._wait(driver.setup())
        _outbox(driver).clear()
        return {}

    def _call(self, request: Mapping[str, Any]) -> _Call:
        if self._driver is None:
            raise DriverError("the first request must be a reset")
        try:
            return _Call(self._driver, request)
        except DriverError:
            raise
        except Exception as error:
            raise DriverError(f"cannot call the method for `{request['op']}`: {error!r}") from error

    def _step(self, request: Mapping[str, Any]) -> dict[str, Any]:
        call = self._call(request)
        with call.answering(_outbox(call.driver)) as answer:
            call.result = self._wait(call.start())
        return answer

    def _together(self, lists: list[list[Mapping[str, Any]]]) -> Any:
        clients = [[self._call(step) for step in steps] for steps in lists]
        threads = sum(not calls[0].is_async for calls in clients if calls)
        gate = threading.Barrier(max(threads, 1))

        async def run_all() -> Any:
            return await asyncio.gather(*(_run_client(calls, gate) for calls in clients))

        return self._wait(run_all())

    def _wait(self, value: Any) -> Any:
        # No loop runs around a plain method, which may well start one of its own.
        if not inspect.isawaitable(value):
            return value
        self._loop = self._loop or asyncio.new_event_loop()
        return self._loop.run_until_complete(value)


async def _run_client(calls: list[_Call], gate: threading.Barrier) -> list[dict[str, Any]]:
    """An async method runs in this task, and any other on a thread of the client's own."""
    answers: list[dict[str, Any]] = []
    with ThreadPoolExecutor(1) as thread:
        for call in calls:
            outbox: list[dict[str, Any]] = []
            _own_outbox.set(outbox)
            with call.answering(outbox) as answer:
                if call.is_async:
                    call.result = call.start_timed(None)
                else:
                    context, own_gate = contextvars.copy_context(), None if answers else gate
                    running = thread.submit(context.run, call.start_timed, own_gate)
                    call.result = await asyncio.wrap_future(running)
                if inspect.isawaitable(call.result):
                    try:
                        call.result = await call.result
                    finally:
                        call.times["end"] = _microseconds() + 1
            answers.append({**answer, **call.times})
    return answers


def _microseconds() -> int:
    return time.perf_counter_ns() // 1000


class _Call:
    """A step's call of its method. It is checked first, so that no fault of it seems a crash."""

    def __init__(self, driver: Driver, request: Mapping[str, Any]) -> None:
        self._op = op = request["op"]
        self._method = _find_method(driver, op)
        self._layers = _layers(self._method, op)
        if inspect.isgeneratorfunction(self._method) or inspect.isasyncgenfunction(self._method):
            raise DriverError(f"the method for `{op}` has a `yield`, so calling it does nothing")
        self._unresolved: list[str] = []
        signature = _signature(self._method)
        senders = [] if request.get("from") is None else [request["from"]]
        args, kinds = request.get("args") or {}, request.get("parameters") or {}
        parameters = list(signature.parameters.values())
        names = [p.name for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        keywords = {
            _match(name, names) or name: _with_integers(value, kinds.get(name))
            for name, value in args.items()
        }
        # The object of a class's operation comes first, under whatever name the method has for it.
        receivers = [keywords.pop("self")] if "::" in op and "self" in keywords else []
        try:
            bound = signature.bind(*senders, *receivers, **keywords)
        except TypeError as error:
            given = ", ".join(["sender"] * len(senders) + [_python_name(name) for name in args])
            raise DriverError(f"the method for `{op}` must take ({given}): {error}") from None
        scope = getattr(inspect.unwrap(self._method), "__globals__", {})
        for name in names:
            if name in bound.arguments:
                value, annotation = bound.arguments[name], signature.parameters[name].annotation
                try:
                    bound.arguments[name] = _from_json(value, annotation, scope, self._unresolved)
                except Exception as error:
                    why = f"`{name}` of `{op}` does not fit its type: {error}"
                    raise DriverError(why) from None
        self._bound = bound
        self.driver, self.is_async = driver, inspect.iscoroutinefunction(self._method)
        self.result: Any = None
        self.times: dict[str, int] = {}

    @contextlib.contextmanager
    def answering(self, outbox: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
        """Fills the answer in, once the block has set `result` or has raised an exception."""
        answer: dict[str, Any] = {}
        try:
            with self._taking_the_blame():
                yield answer
            if self.result is not None:
                answer["result"] = _to_json(self.result)
        except Refused as refusal:
            answer["refused"] = True
            if refusal.args and isinstance(refusal.args[0], (str, enum.Enum)):
                given = getattr(refusal, "_mbtgen_args", {})
                args = {name: _to_json(value) for name, value in given.items()}
                answer["reason"] = {"name": _to_json(refusal.args[0]), "args": args}
        except Unknown as loss:
            answer["unknown"] = str(loss)
        # Another thread may be sending, so the list is never replaced.
        messages = [outbox.pop(0) for _ in range(len(outbox))]
        if "unknown" not in answer and (messages or "refused" not in answer):
            answer["messages"] = messages

    def start_timed(self, gate: threading.Barrier | None) -> Any:
        if gate is not None:
            gate.wait()
        self.times["start"] = _microseconds()
        try:
            return self.start()
        finally:
            self.times["end"] = _microseconds() + 1

    def start(self) -> Any:
        """Passes as many arguments by position as the method's decorators take."""
        values, keywords = self._bound.args, self._bound.kwargs
        parameters = list(self._bound.signature.parameters.values())
        ways = [(values, keywords)]
        for count in reversed(range(len(values))):
            if count >= len(parameters):
                break
            if parameters[count].kind is not inspect.Parameter.POSITIONAL_OR_KEYWORD:
                break
            keywords = {parameters[count].name: values[count], **keywords}
            ways.append((values[:count], keywords))
        values, keywords = max(ways, key=lambda way: self._layers_passed(*way))
        return self._method(*values, **keywords)

    def _layers_passed(self, values: tuple[Any, ...], keywords: dict[str, Any]) -> int:
        owner = [self._method.__self__] if inspect.ismethod(self._method) else []
        for count, layer in enumerate(self._layers[:-1]):
            try:
                _signature(layer, follow_wrapped=False).bind(*owner, *values, **keywords)
            except (TypeError, ValueError):
                return count
        return len(self._layers)

    @contextlib.contextmanager
    def _taking_the_blame(self) -> Iterator[None]:
        """Turns an exception that the system may not have caused into a `DriverError`."""
        try:
            yield
        except (Refused, Unknown, DriverError):
            raise
        except Exception as error:
            if isinstance(error, TypeError) and self._is_from_outside_the_method(error):
                raise DriverError(f"cannot call the method for `{self._op}`: {error}") from error
            if self._unresolved:
                raise DriverError(
                    f"`{self._op}` raised {error!r}, perhaps for an argument that stayed plain "
                    f"JSON: the annotation `{self._unresolved[0]}` cannot be resolved at run time"
                ) from error
            raise

    def _is_from_outside_the_method(self, error: Exception) -> bool:
        """Whether this file or a decorator raised it, and neither the method nor what they call."""
        *decorators, method = [_code(layer) for layer in self._layers]
        frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
        if method is None or any(frame.f_code is method for frame in frames):
            return False
        return frames[-1].f_globals is globals() or frames[-1].f_code in decorators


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
    parameters = _signature(function).parameters.values()
    return any(p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD) for p in parameters)


def _signature(function: Callable[..., Any], follow_wrapped: bool = True) -> inspect.Signature:
    options: dict[str, Any] = {"follow_wrapped": follow_wrapped}
    if sys.version_info >= (3, 14):
        # By default it evaluates the annotations, which may name what is not imported.
        options["annotation_format"] = annotationlib.Format.FORWARDREF
    return inspect.signature(function, **options)


def _annotations(kind: type) -> dict[str, Any]:
    if sys.version_info >= (3, 14):
        return annotationlib.get_annotations(kind, format=annotationlib.Format.FORWARDREF)
    return dict(vars(kind).get("__annotations__", {}))


def _layers(method: Callable[..., Any], op: str) -> list[Any]:
    """What its decorators made, from the outermost in, and last the method as it was written."""
    layers: list[Any] = []
    layer: Any = getattr(method, "__func__", method)
    while layer is not None and layer not in layers:
        layers.append(layer)
        layer = getattr(layer, "__wrapped__", None) or _enclosed(layer, op)
    return layers


def _enclosed(wrapper: Any, op: str) -> Any:
    """Without `functools.wraps`, a decorator has the method only among its variables."""
    if not inspect.isfunction(wrapper) or _match(op, [wrapper.__code__.co_name]):
        return None
    for cell in wrapper.__closure__ or ():
        with contextlib.suppress(ValueError):
            if inspect.isfunction(cell.cell_contents) and _match(op, [cell.cell_contents.__name__]):
                return cell.cell_contents
    return None


def _code(function: Any) -> types.CodeType | None:
    """There is none for what is written in C."""
    if callable(function) and not inspect.isfunction(function):
        function = function.__call__
    return getattr(function, "__code__", None)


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


def _with_integers(value: Any, kind: Mapping[str, Any] | None) -> Any:
    """A large integer comes as a string. Its request then has the types of the spec."""
    if kind is None or value is None:
        return value
    is_large_handle = kind["type"] == "Handle" and value in _written_as_digits
    if kind["type"] in ("Integer", "Range") or is_large_handle:
        # By way of Decimal, since `int` refuses very long strings.
        return int(Decimal(value))
    if kind["type"] == "Optional":
        return _with_integers(value, kind["of"])
    if kind["type"] == "Tuple":
        return {name: _with_integers(item, kind["fields"][name]) for name, item in value.items()}
    if kind["type"] == "Variants" and isinstance(value, dict):
        [(name, payload)] = value.items()
        return {name: _with_integers(payload, {"type": "Tuple", "fields": kind["variants"][name]})}
    if kind["type"] == "Map":
        return [
            [_with_integers(k, kind["key"]), _with_integers(v, kind["value"])] for k, v in value
        ]
    return [_with_integers(item, kind["of"]) for item in value] if "of" in kind else value


def _from_json(value: Any, annotation: Any, scope: dict[str, Any], unresolved: list[str]) -> Any:
    """JSON does not tell a set from a list, or a literal from a string. An annotation does."""

    def convert(item: Any, annotation: Any) -> Any:
        return _from_json(item, annotation, scope, unresolved)

    annotation = _resolve(annotation, scope, unresolved)
    kind, inner = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if value is None:
        return None
    if kind in (typing.Union, getattr(types, "UnionType", typing.Union)):
        options = [option for option in inner if option is not type(None)]
        return convert(value, options[0]) if len(options) == 1 else value
    if not isinstance(kind, type):
        return value
    if issubclass(kind, enum.Enum):
        members = {_literal(member): member for member in kind}
        return members[value] if value in members else kind(value)
    if kind in (int, float, Decimal, Fraction):
        return kind(value if isinstance(value, int) else str(value))
    if isinstance(value, dict) and (dataclasses.is_dataclass(kind) or hasattr(kind, "_fields")):
        fields: dict[str, Any] = {}
        for base in reversed(kind.__mro__):
            fields.update(_annotations(base))
        scope = getattr(sys.modules.get(kind.__module__), "__dict__", scope)
        named = {_match(name, fields) or name: item for name, item in value.items()}
        return kind(**{k: convert(v, fields.get(k)) for k, v in named.items()})
    if not isinstance(value, list):
        return value
    if kind is tuple and inner and inner[-1] is not ...:
        if len(inner) != len(value):
            raise ValueError(f"{value} has not {len(inner)} items")
        return tuple(convert(item, each) for item, each in zip(value, inner))
    first, second = (*inner, None, None)[:2]
    if kind in (dict, Mapping):
        return {convert(k, first): convert(v, second) for k, v in value}
    items = [convert(item, first) for item in value]
    return kind(items) if kind in (set, frozenset, tuple, bytes, bytearray) else items


def _resolve(annotation: Any, scope: dict[str, Any], unresolved: list[str]) -> Any:
    """The type that it stands for. If there is none, the annotation is added to `unresolved`."""
    written = getattr(annotation, "__forward_arg__", annotation)
    try:
        if sys.version_info >= (3, 14) and isinstance(annotation, annotationlib.ForwardRef):
            # Its text alone lacks the parts that Python could evaluate.
            meant = annotation.evaluate(globals={**_WELL_KNOWN, **scope})
        elif isinstance(written, str):
            # Python 3.9 cannot evaluate `int | None`.
            text = re.sub(r"\s*\|\s*None\b|\bNone\s*\|\s*", "", written)
            meant = eval(text, {**_WELL_KNOWN, **scope})
        elif typing.get_origin(annotation) is typing.Annotated:
            meant = typing.get_args(annotation)[0]
        elif type(annotation).__name__ == "TypeAliasType":
            meant = annotation.__value__
        elif hasattr(annotation, "__supertype__"):
            meant = annotation.__supertype__
        else:
            return annotation
        return _resolve(meant, scope, unresolved)
    except Exception:
        # Such as a name that only the type checker imports.
        unresolved.append(str(written))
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
        if abs(whole) <= _LARGEST_SAFE_INTEGER:
            return whole
        digits = str(Decimal(whole))
        _written_as_digits.add(digits)
        return digits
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
