"""The Python helper, alone and under `mbtgen run`."""

import importlib.util
import shlex
import sys
import textwrap

import pytest
from support import RESET, call, failures, faulty_copy, talk, verdicts

HELPER = "drivers/python/mbtgen_driver.py"
VENDING = ("--spec", "specs/vending.spec", "--hyp", "hypotheses/vending.hyp")
VALUES = ("--spec", "tests/drivers/values.spec", "--hyp", "tests/drivers/values.hyp")

PRELUDE = """
import asyncio, ctypes, enum, functools, os, subprocess, sys, threading, typing
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from mbtgen_driver import Driver, DriverError, Refused, serve

class Colour(enum.Enum):
    red = 1
    DARK_BLUE = "darkBlue"

@dataclass
class Point:
    x: int
    y: int

@dataclass
class Trip:
    from_: Point

class Pair(typing.NamedTuple):
    left: int
    right: str
"""


@pytest.fixture
def driver(root, tmp_path, monkeypatch):
    """Writes a driver with the given body of its class, and returns the command."""
    monkeypatch.setenv("PYTHONPATH", str(root / "drivers/python"))

    def write(body, top=""):
        body = textwrap.indent(textwrap.dedent(body), "    ")
        path = tmp_path / "my drïver.py"
        path.write_text(f"{top}\n{PRELUDE}\nclass It(Driver):\n{body}\nserve(It)\n", "utf-8")
        return [sys.executable, str(path)]

    return write


def vending(folder):
    return shlex.join(
        [sys.executable, HELPER, f"{folder}/examples/vending-python/vending_driver.py"]
    )


def test_the_correct_machine_passes(run, root):
    status, report, output = run(*VENDING, "--driver", vending(root))
    assert (status, verdicts(report)) == (0, {"pass"}), output


@pytest.mark.parametrize(
    ("correct", "faulty", "shown"),
    [
        ("Refunded(credit - price)", "Refunded(credit)", "giveChange"),
        ("self._escrow.clear()", "self._escrow.pop(1)", "IndexError"),
    ],
)
def test_a_faulty_machine_fails(run, root, tmp_path, correct, faulty, shown):
    copy = faulty_copy(root, tmp_path, "vending-python/machine.py", correct, faulty)
    status, report, output = run(*VENDING, "--driver", vending(copy))
    assert (status, verdicts(report)) == (1, {"pass", "fail"}), output
    assert shown in output
    assert all("give_drink" in name for name in failures(report))


def test_mbtgen_reads_each_kind_of_value(run, driver):
    command = driver("""
        def next(self, n): return n + 1
        def half(self, r: Decimal): return r / 2
        def shout(self, text): return text + "!"
        def colours(self, one: Colour): return {one, Colour.red}
        def flip(self, point: Point): return Point(point.y, point.x)
        def lengths(self, word): return {word: len(word)}.items()
        def positive(self, n): return n if n > 0 else None
        def close_(self, name):
            if not name: raise Refused
            self.send("mail", {"to": "bob"}, name=name)
    """)
    status, report, output = run(*VALUES, "--driver", shlex.join(command))
    assert (status, verdicts(report)) == (0, {"pass"}), output


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ("pass", "inconclusive"),
        ("def next(self, n): return float('nan')", "fail"),
        ("def next(self, n): return None", "fail"),
        ("def next(self, n): sys.exit(0)", "fail"),
    ],
)
def test_only_the_systems_faults_fail(run, driver, body, verdict):
    _, report, output = run(*VALUES, "--driver", shlex.join(driver(body)))
    assert verdicts(report) == {verdict}, output


def test_names_take_pythons_spelling(driver):
    command = driver("""
        def asSpelt(self, caseNumber): return caseNumber
        def get_http_status(self, sender, case_number, class_): return sender, case_number, class_
        def import_(self, self_): return self_
        def send_(self, **args): return args
        def syn_ack_v_0(self): return 1
        def n404(self): return 2
        def café_noir(self): return 3
        @property
        def untouched(self): raise AssertionError
    """)
    requests = [
        call("asSpelt", caseNumber=1),
        call("getHTTPStatus", "web", **{"class": 3, "caseNumber": 2}),
        call("import", self=4),
        call("send", someName=5),
        {"op": "SYN+ACK(V,0)"},
        {"op": "404"},
        {"op": "caféNoir"},
    ]
    results = [answer.get("result") for answer in talk(command, [RESET, *requests]).answers[1:]]
    assert results == [1, ["web", 2, 3], 4, {"someName": 5}, 1, 2, 3]


def test_values_are_written_as_the_format_says(driver):
    written = {
        "2**53 - 1": 2**53 - 1,
        "-(2**53)": "-9007199254740992",
        "10**5000": "1" + "0" * 5000,
        "False": False,
        "Decimal('2.50'), Decimal('3.0'), Fraction(1, 4)": [2.5, 3, 0.25],
        "float('inf'), Decimal('NaN')": ["inf", "NaN"],
        "{'b', 'c', 'a'}": ["a", "b", "c"],
        "list(Colour)": ["red", "darkBlue"],
        "Trip(Point(1, 2))": {"from": {"x": 1, "y": 2}},
        "Pair(1, 'a')": {"left": 1, "right": "a"},
        "{'x': (1, None)}": {"x": [1, None]},
        "{1: 'a'}, {Colour.red: 1}, {}": [[[1, "a"]], [["red", 1]], []],
        "{'a': 1}.items()": [["a", 1]],
        "(n for n in b'ab')": [97, 98],
    }
    command = driver("def value(self, code): return eval(code)")
    answers = talk(command, [RESET, *(call("value", code=code) for code in written)]).answers
    assert [repr(answer["result"]) for answer in answers[1:]] == list(map(repr, written.values()))


@pytest.mark.parametrize("top", ["", "from __future__ import annotations"])
def test_annotations_shape_the_arguments(driver, top):
    cases = [
        ("int", "9007199254740993", "9007199254740993"),
        ("str", "9007199254740993", "'9007199254740993'"),
        ("'int | None'", "9007199254740993", "9007199254740993"),
        ("typing.Optional[Decimal]", 0.1, "Decimal('0.1')"),
        ("typing.Optional[int]", None, "None"),
        ("set[Colour]", ["red"], "{<Colour.red: 1>}"),
        ("dict[tuple[int, ...], Fraction]", [[[1, 2], 0.5]], "{(1, 2): Fraction(1, 2)}"),
        ("list[tuple[str, float]]", [["a", 1]], "[('a', 1.0)]"),
        ("Trip", {"from": {"x": 1, "y": 2}}, "Trip(from_=Point(x=1, y=2))"),
        ("Pair", {"right": "a", "left": 1}, "Pair(left=1, right='a')"),
        ("'NotImported'", [1], "[1]"),
        ("'1 / 0'", [1], "[1]"),
        ("'Sequence[Decimal]'", [0.1], "[Decimal('0.1')]"),
        ("typing.Annotated[Colour, 'x']", "red", "<Colour.red: 1>"),
        ("typing.NewType('Price', Decimal)", 0.1, "Decimal('0.1')"),
    ]
    body = "\n".join(f"def op{i}(self, it: {c[0]}): return repr(it)" for i, c in enumerate(cases))
    requests = [call(f"op{i}", it=case[1]) for i, case in enumerate(cases)]
    answers = talk(driver(body, top), [RESET, *requests]).answers
    assert [answer.get("result", answer) for answer in answers[1:]] == [case[2] for case in cases]


def test_annotations_may_name_what_only_the_type_checker_imports(driver):
    # Python 3.14 puts off their evaluation without being asked.
    top = "from __future__ import annotations" if sys.version_info < (3, 14) else ""
    command = driver(
        """
        global Decimal, Order
        del Decimal
        @dataclass
        class Order:
            price: Decimal
            buyer: Unknown
        def __init__(self, initial: Unknown) -> Unknown: pass
        def pay(self, n: Decimal | None) -> Unknown: return repr(n)
        def order(self, it: Order): return repr(it.price), it.buyer
        def name(self, it: Unknown): return it.name
        def mixed(self, it: Mapping[Colour, list[Decimal | None]] | None): return repr(it)
        """,
        top,
    )
    order = call("order", it={"price": 0.1, "buyer": "bob"})
    steps = [call("pay", n=0.1), order, call("name", it="red"), call("mixed", it=[["red", [0.1]]])]
    answers = talk(command, [RESET, *steps]).answers
    assert answers[0] == {}
    assert [each["result"] for each in answers[1:3]] == [
        "Decimal('0.1')",
        ["Decimal('0.1')", "bob"],
    ]
    assert "`Unknown` cannot be resolved" in answers[3]["error"]
    assert answers[4]["result"] == "{<Colour.red: 1>: [Decimal('0.1')]}"


def test_a_large_integer_needs_no_annotation(run, driver, tmp_path):
    (tmp_path / "x.spec").write_text(
        "system S {} query sum(id : String, all : Map(Integer, Tuple(n : Set(Integer[0..1]))))"
        " : Integer = id.size() + all->keys()->sum()"
    )
    large = 2**60
    (tmp_path / "x.hyp").write_text(
        f"tests t {{ pattern: sum('{large}', Map{{{large} <- Tuple{{n = Set{{{large}}}}}}}) }}"
    )
    command = driver("""
        def sum(self, id, all):
            [[key, value]] = all
            assert value == {"n": [key]}
            return len(id) + key
    """)
    files = ("--spec", tmp_path / "x.spec", "--hyp", tmp_path / "x.hyp")
    status, report, output = run(*files, "--driver", shlex.join(command))
    assert (status, verdicts(report)) == (0, {"pass"}), output


DECORATORS = """
import functools
def by_name(f):
    @functools.wraps(f)
    def call(self, **args): return f(self, **args)
    return call
def by_place(f):
    @functools.wraps(f)
    def call(self, *args): return f(self, *args)
    return call
def sender_first(f):
    @functools.wraps(f)
    async def call(self, sender, /, **args): return f(self, sender, **args)
    return call
def by_either(f):
    @functools.wraps(f)
    def call(*args, **more): return f(*args, **more)
    return call
def unwrapped(f):
    def call(*args, **more): return f(*args, **more)
    return call
def forgetful(f):
    @functools.wraps(f)
    async def call(self, *args): return f(self)
    return call
def system(*args): raise TypeError("in the system")
def checked(f):
    @functools.wraps(f)
    def call(*args): return system(f(*args))
    return call
"""


@pytest.mark.parametrize(
    ("method", "outcome"),
    [
        ("@by_name\ndef size(self, sender, s): return len(s)", "result"),
        ("@by_place\ndef size(self, sender, s): return len(s)", "result"),
        ("@sender_first\ndef size(self, sender, s): return len(s)", "result"),
        ("@by_either\n@by_name\ndef size(self, sender, s): return len(s)", "result"),
        ("@unwrapped\ndef size(self, sender, s): return len(s)", "result"),
        ("@staticmethod\ndef size(sender, /, *, s): return len(s)", "result"),
        ("@by_place\ndef size(self, sender, *, s): pass", "error"),
        ("@unwrapped\ndef size(self, s): pass", "error"),
        ("@forgetful\ndef size(self, sender, s): pass", "error"),
        ("@functools.cache\ndef size(self, sender, s): pass", "error"),
        ("def size(): pass", "error"),
        ("def size(self, *, sender, s): pass", "error"),
        ("size = 5", "error"),
        ("size = max", "error"),
        ("@property\ndef size(self): raise KeyError", "error"),
        ("def size(self, sender, s): self.send('sent', 5)", "error"),
        ("def size(self, sender, s): system()", "crash"),
        ("@by_name\ndef size(self, sender, s): len(5)", "crash"),
        ("@unwrapped\ndef size(self, sender, s): system()", "crash"),
        ("@sender_first\ndef size(self, sender, s): system()", "crash"),
        ("@checked\ndef size(self, sender, s): pass", "crash"),
    ],
)
def test_a_method_that_cannot_be_called_is_no_crash(driver, method, outcome):
    done = talk(driver(method, DECORATORS), [RESET, call("size", "web", s=[1, 2])])
    if outcome == "crash":
        assert (done.status, done.answers) == (1, [{}])
        assert "TypeError" in done.stderr
    else:
        assert done.status == 0, done.stderr
        assert done.answers[1].get("result", "error") == (2 if outcome == "result" else "error")
        assert outcome in done.answers[1]


def test_messages_belong_to_their_step(driver):
    command = driver("""
        def __init__(self): self.send("booted")
        def post(self, sender):
            items = [1]
            self.send("mail", {"to": "bob"}, to=sender, name="n", args=items, self=0)
            items.append(2)
        def deny(self): raise Refused
        def grumble(self):
            self.send("no")
            raise Refused
        def idle(self): pass
    """)
    requests = [RESET, call("post", "web"), call("deny"), call("grumble"), call("idle")]
    mail = {"name": "mail", "to": "web", "args": {"to": "bob", "name": "n", "args": [1], "self": 0}}
    assert talk(command, requests).answers[1:] == [
        {"messages": [mail]},
        {"refused": True},
        {"refused": True, "messages": [{"name": "no", "args": {}}]},
        {"messages": []},
    ]


def test_each_reset_makes_a_new_driver_with_one_event_loop(driver):
    command = driver("""
        def __init__(self, initial): self.count = initial["constants"]["Limit"]
        async def setup(self):
            self.inbox, self.replies = asyncio.Queue(), asyncio.Queue()
            self.task = asyncio.create_task(self.work())
        async def work(self):
            try:
                while True:
                    self.count += await self.inbox.get()
                    self.replies.put_nowait(self.count)
            finally:
                print("cancelled")
        async def add(self, n):
            self.inbox.put_nowait(n)
            return await self.replies.get()
        def own_loop(self): return asyncio.run(asyncio.sleep(0, 7))
        async def close(self): print("closed at", self.count)
    """)
    add = call("add", n=1)
    done = talk(command, [RESET, add, call("ownLoop"), add, RESET, add])
    assert [answer.get("result") for answer in done.answers] == [None, 4, 7, 5, None, 4]
    assert (done.status, done.stderr) == (0, "closed at 5\ncancelled\nclosed at 4\ncancelled\n")


def test_the_drivers_own_faults_are_errors_and_it_goes_on(driver):
    command = driver("""
        def pay(self, amount: int): return amount
        def opaque(self): return object()
        def cycle(self):
            items = []
            items.append(items)
            return items
        def lazy(self): yield 1
        def offline(self): raise DriverError("no database")
    """)
    errors = [
        ("{", "not JSON"),
        ("[]", "`reset` or `op`"),
        (call("insertCoin"), "It has no method `insert_coin`"),
        (call("close"), "no method `close_`"),
        (call("pay", "web", amount=1), "must take (sender, amount)"),
        (call("pay", amount="much"), "`amount` of `pay` does not fit"),
        (call("opaque"), "of the type object"),
        (call("cycle"), "contains itself"),
        (call("lazy"), "has a `yield`"),
        (call("offline"), "no database"),
    ]
    pay = call("pay", amount=1)
    early, _, *answers, last = talk(command, [pay, RESET, *(e[0] for e in errors), pay]).answers
    assert "must be a reset" in early["error"]
    for answer, (_, words) in zip(answers, errors):
        assert words in answer["error"]
    assert last["result"] == 1


def test_a_reset_that_crashes_is_an_error(driver):
    done = talk(driver("def setup(self): raise OSError('port taken')"), [RESET])
    assert done.answers == [{"error": "OSError: port taken"}]
    assert "in setup" in done.stderr


def test_a_crash_ends_the_process_whatever_threads_it_has(driver):
    command = driver("""
        def boom(self):
            threading.Thread(target=threading.Event().wait).start()
            len(5)
        def close(self): print("closed")
    """)
    done = talk(command, [RESET, call("boom"), RESET])
    assert (done.status, done.answers) == (1, [{}])
    assert "TypeError" in done.stderr
    assert done.stderr.endswith("closed\n")


@pytest.mark.parametrize("launched", [False, True])
def test_the_system_cannot_reach_the_protocol(driver, launched):
    body = """
        def noisy(self):
            print("from python")
            ctypes.CDLL(None).puts(b"from C")
            subprocess.run("echo from a child; cat", shell=True)
            return sys.stdin.read()
    """
    python, path = driver(body, top=f"print('from the import', flush={launched})")
    command = [python, "-m", "mbtgen_driver", path] if launched else [python, path]
    # More than fits a buffer, so that a reader of the input would find some.
    done = talk(command, [RESET, call("noisy"), " " * 100_000, RESET], PYTHONUNBUFFERED="")
    assert done.answers == [{}, {"result": "", "messages": []}, {}]
    for source in ("the import", "python", "C", "a child"):
        assert f"from {source}\n" in done.stderr


def test_text_is_utf8_in_any_locale(driver):
    command = driver("def spell(self, text):\n    print(text)\n    return list(text)")
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = talk(command, [RESET, call("spell", text="é😀\u2028")], **ascii_only)
    assert done.answers[1]["result"] == ["é", "😀", "\u2028"]


def test_a_session_in_this_process_lets_a_crash_through(root):
    spec = importlib.util.spec_from_file_location("mbtgen_driver", root / HELPER)
    helper = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(helper)
    closed = []

    class Divider(helper.Driver):
        def invert(self, n):
            return 1 / n

        def close(self):
            closed.append(self)

    with helper.Session(Divider) as session:
        assert session.answer(RESET) == {}
        assert session.answer(call("invert", n=2)) == {"result": 0.5, "messages": []}
        with pytest.raises(ZeroDivisionError):
            session.answer(call("invert", n=0))
    assert len(closed) == 1
