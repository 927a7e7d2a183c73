"""The suites of `--emit pytest` pass on correct systems, and explain what a faulty one did."""

import re
import shutil
import subprocess
import sys

import pytest

EVERY_STEP = "tests t { pattern: any  select: both  observe: end  boundaries: all }"

# Its system is the model, so it is right on any spec. `change` may spoil the answers.
MODEL_DRIVER = """
import json, random, subprocess
import mbtgen_driver

def answer(self, request):
    if "reset" in request:
        command = [{mbtgen!r}, "simulate", "--spec", {spec!r}, "--seed", str(next(SEEDS))]
        self.model = subprocess.Popen(command, stdin=-1, stdout=-1, text=True)
    else:
        request["args"] = {{k: mbtgen_driver._to_json(v) for k, v in request["args"].items()}}
    print(json.dumps(request), file=self.model.stdin, flush=True)
    answer = json.loads(self.model.stdout.readline())
    if "op" in request:
        op, messages, result = request["op"], answer.get("messages", []), answer.get("result")
        {change}
    return answer

SEEDS = iter(range(10**6))
mbtgen_driver.Session.answer = answer
mbtgen_driver.Session.close = lambda self: self.model.communicate()
{name} = None
"""

TYPES = """system S {}
    enum Mode { fast, slow }
    type Point = Tuple(x : Real, atRest : Boolean)
    actor Client {}  objects { one : Client  two : Client }
    message moved(to : Point, trail : Sequence(Point), by : Map(String, Set(Mode)))
    operation move(to : Point, by : Map(String, Set(Mode)), note : String[0..1]) from Client {
      description: 'Moves the point.'
      post: sender^moved(to, Sequence{to, Tuple{x = -1 / 3, atRest = true}}, by)
    }
    operation wide(n : -99999999999999999999..99999999999999999999) : Integer {
      post: result = n * n * n
    }
    query nested : Tuple(inner : Tuple(all : Bag(Integer)), none : Mode[0..1]) =
      Tuple{inner = Tuple{all = Bag{1, 1}}, none = null}"""

AWKWARD = r"""system _'mbtgen/../2' {}
    enum Any { None, _'1st', _'"', größe }
    type Refused = Tuple(class : Integer, fooBar : Integer)
    type Odd = Tuple(_'a b' : Integer, _'$' : String)
    actor Driver {}  objects { _'"{me}' : Driver }
    message _'SYN+ACK(V,V,0)'(to : Any, lambda : Refused, _'a b' : Odd, name : String)
    operation lambda(async : Any, _'sender' : String, _'self' : Refused, odd : Odd) from Driver {
      description: '"" "ends a docstring\n\\ \u202e {{ tera }} <b>'
      pre: _'sender' <> '"\n \\ {} \u202e'
      post: sender^_'SYN+ACK(V,V,0)'(async, _'self', odd, _'sender')
    }
    operation set(all : Set(Integer))  operation list(all : Sequence(Integer))
    operation send  operation close  operation fooBar(aB : Integer, a_b : Integer)
    operation foo_bar  operation _'a+b'(_'x+' : Integer, _'x-' : Integer)  operation _'a-b'
    operation überweisen(betrag : Real)  operation 支払う  operation _'?'  operation _'1st'"""


class Project:
    def __init__(self, mbtgen, folder):
        self.mbtgen, self.folder, self.out = mbtgen, folder, folder / "generated-tests"

    def generate(self, spec, hypotheses, stem="x"):
        (self.folder / "x.spec").write_text(spec, encoding="utf-8")
        (self.folder / f"{stem}.hyp").write_text(hypotheses)
        arguments = ["--spec", "x.spec", "--hyp", f"{stem}.hyp", "--emit", "pytest"]
        subprocess.run([self.mbtgen, *arguments], cwd=self.folder, check=True)
        (self.driver,) = self.out.glob("driver_*.py")

    def python(self, *arguments, status=0):
        command = [sys.executable, "-B", "-m", *arguments]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, encoding="utf-8")
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    def on_model(self, change="pass", status=0):
        name = re.search(r"beside=__file__\)\.(\w+)", (self.out / "test_x.py").read_text())[1]
        places = {"mbtgen": str(self.mbtgen), "spec": str(self.folder / "x.spec")}
        self.driver.write_text(MODEL_DRIVER.format(**places, name=name, change=change))
        return self.python("pytest", "-qx", "-rs", status=status)


@pytest.fixture
def project(mbtgen, tmp_path):
    (tmp_path / "a project").mkdir()
    return Project(mbtgen, tmp_path / "a project")


@pytest.fixture
def vending(project, root):
    """The committed example. It gives the file of the machine."""
    for folder in ("generated-tests/python", "examples/vending-python"):
        ignored = shutil.ignore_patterns("__pycache__")
        shutil.copytree(root / folder, project.folder / folder, ignore=ignored)
    return project.folder / "examples/vending-python/machine.py"


def test_the_committed_example_passes(project, vending):
    assert "14 passed" in project.python("pytest")


def test_a_failure_shows_the_steps_both_answers_and_the_spec(project, vending):
    vending.write_text(vending.read_text().replace("credit > price", "credit >= price"))
    assert (
        "the system differs from its spec\n"
        "       1. insertCoin(): sends acceptCoin()\n"
        "       2. selectDrink(drink='water')\n"
        "expected: sends giveDrink(drink='water')\n"
        "    seen: sends giveDrink(drink='water'), sends giveChange(amount=0)\n"
        "    spec: vending.spec:26: coins = 0 and ^giveDrink(drink)"
    ) in project.python("pytest", status=1)


def test_a_crash_shows_the_steps_and_the_trace(project, vending):
    vending.write_text(vending.read_text().replace("self._escrow.clear()", "1 / 0"))
    output = project.python("pytest", "-x", status=1)
    assert "seen: ZeroDivisionError" in output and "machine.py" in output


DECORATED_DRIVER = """
import functools
from mbtgen_driver import Driver

def logged(method):
    @functools.wraps(method)
    def call(self, **args): return method(self, {passed})
    return call

class SDriver(Driver):
    @logged
    def next(self, n): return n + 1
"""


@pytest.mark.parametrize(
    ("passed", "status", "report"),
    [("**args", 0, "1 passed"), ("", 1, "the driver could not do a step")],
)
def test_a_method_that_cannot_be_called_is_the_drivers_fault(project, passed, status, report):
    spec = "system S {} query next(n : Integer) : Integer = n + 1"
    project.generate(spec, f"tests t {{ pattern: next({2**60}) }}")
    project.driver.write_text(DECORATED_DRIVER.format(passed=passed))
    assert report in project.python("pytest", status=status)


@pytest.mark.parametrize("spec", ["system S {} operation f", TYPES, AWKWARD], ids=len)
def test_any_spec_gives_a_clean_skeleton_and_tests_that_pass(project, spec):
    project.generate(spec, EVERY_STEP)
    project.python("ruff", "check", "--select=B,E,F,I,RUF,SIM,UP,W", "--ignore=I001")
    project.python("ruff", "check", "--ignore-noqa", "--select=F", "--ignore=F401")
    project.python("ruff", "format", "--check")
    project.python("mypy", "--strict", str(project.driver))
    # Every call reaches its method, and an unfinished driver is not green.
    output = project.python("pytest", "-q", "--tb=short", status=1)
    errors = set(re.findall(r"^ +error: (.*)", output, re.MULTILINE))
    assert (errors, " passed" in output) == ({"connect this operation to the system"}, False)
    assert "skipped" not in project.on_model()


def test_the_skeleton_is_a_driver_for_run_too(project, run):
    project.generate(TYPES, "tests t { pattern: wide | nested  boundaries: all }")
    unwritten = r'(def {}\(.*\n +)raise DriverError\("connect.*'
    source = re.sub(unwritten.format("wide"), r"\1return n**3", project.driver.read_text())
    nested = r"\1return NestedResult(NestedResultInner([1, 1]), None)"
    project.driver.write_text(re.sub(unwritten.format("nested"), nested, source))
    inputs = ["--spec", project.folder / "x.spec", "--hyp", project.folder / "x.hyp"]
    status, report, output = run(*inputs, "--driver", f"'{sys.executable}' '{project.driver}'")
    assert status == 0, output
    assert f"{len(report['tests'])} passed" in project.python("pytest")


@pytest.mark.parametrize("mode", ["prepend", "importlib"])
def test_suites_of_any_name_share_a_folder_and_a_driver(project, mode):
    spec = "system S {} operation f"
    project.generate(spec, "tests t { pattern: f }", "my-tests")
    project.driver.write_text(re.sub("raise Driver.*", "pass", project.driver.read_text()))
    project.generate(spec, "tests t { pattern: f ; f }", "v1.2 of it")
    (project.out / "__init__.py").touch()
    assert "2 passed" in project.python("pytest", f"--import-mode={mode}")


def test_picks_of_every_kind_are_bound_and_judged(project, root):
    picks = root / "tests/drivers/picks"
    project.generate(*(picks.with_suffix(it).read_text("utf-8") for it in (".spec", ".hyp")))
    # The step `some` is loose, so its one test is inconclusive at best.
    passing = project.on_model()
    assert ", 1 skipped" in passing and "cannot judge every answer of `some`" in passing
    faults = {
        "if op == 'newCode': answer['result'] += '\\n'": "      if: matches(new_code1, ",
        "if op == 'maybe': answer['result'] = 10": "      or: ",
        "if op == 'draw': result['colour'] = 'pink'": "'pink' is no Colour",
        "if op == 'pair': result.reverse()": "pair1 < pair2, which is False",
        "if op == 'deal': messages[0]['to'] = 'right'": "deal() from left\nexpected",
        "if op == 'numbers': result[1] += 1": "   where: number1 = ",
    }
    for change, report in faults.items():
        assert report in project.on_model(change, status=1)


def test_a_token_and_a_challenge_go_back_to_the_system(project, root):
    inputs = "specs/sessions.spec", "hypotheses/sessions.hyp"
    project.generate(*((root / name).read_text() for name in inputs))
    assert "skipped" not in project.on_model()
    another_case = "if op == 'login': a = messages[1]['args']; a['case'] = a['case'] % 4 + 1"
    assert "expected: sends loginOk()" in project.on_model(another_case, status=1)


def test_a_pick_that_leaves_no_path_is_skipped(project):
    spec = """system S { n : Integer = 0 }
        operation pick : 0..1 { post: choose k : 0..1 in n = k and result = k }
        operation use { assume: n = 1 }"""
    project.generate(spec, "tests t { pattern: pick ; use }")
    output = project.on_model("answer['result'] = 0", status=1)
    assert "1 skipped" in output and "inconclusive at step 2: the next step needs" in output
    assert "never let it accept `use`" in output
    assert "2 passed" in project.on_model()


LINK = "system S {} message ok  message retry  operation ping { post: ^ok() or ^retry() }"
CALM = " assertion Calm: never any* ; ping with retry ; ping with retry"
DIE = "system S {} operation roll : Integer { post: choose n : 1..3 in result = n }"
RATE = """system S { rate : Integer = 0 }
    operation start { post: choose r : 1..1000 in rate = r }
    query price(n : 2..9) : Integer = rate * n + rate * rate"""
ANY_COUNT = """system S {} message ok(n : Integer)  message conflict
    operation f { post: choose all : Sequence(Integer) in all->forAll(n | ^ok(n)) }"""
NET = """system S { method a { sync: ^opened() ; ^closed() }  method b { sync: ^logged() } }
    message opened  message closed  message logged  operation go { sync: a() & b() }"""


@pytest.mark.parametrize(
    ("spec", "clauses", "change", "status", "report"),
    [
        (LINK + CALM, "ping{3}  cover: one", "messages[0]['name'] = 'ok'", 0, "1 passed"),
        (LINK + CALM, "ping{3}  cover: one", "messages[0]['name'] = 'retry'", 1, "breaks: Calm"),
        (DIE, "roll returns n  where: n > 1", "answer['result'] = 2", 0, "1 passed"),
        (DIE, "roll returns n  where: n > 1", "answer['result'] = 1", 0, "has picked outside"),
        (RATE, "start ; price", "pass", 0, "cannot judge every answer of `price`"),
        (
            ANY_COUNT,
            "f  cover: one",
            "answer['messages'] = [{'name': 'conflict', 'args': {}}]",
            1,
            "no pick",
        ),
        (NET, "go", "messages.insert(1, messages.pop())", 0, "1 passed"),
        (NET, "go", "messages.reverse()", 1, "differs from its spec"),
    ],
    ids=lambda value: str(value)[-12:],
)
def test_what_was_not_judged_is_no_pass(project, spec, clauses, change, status, report):
    project.generate(spec, f"tests t {{ pattern: {clauses} }}")
    assert report in project.on_model(change, status)


@pytest.mark.parametrize("system", ["TestBench", "Test", "LoadTest"])
def test_no_name_of_a_system_is_taken_for_a_test(project, system):
    project.generate(f"system {system} {{}} operation f", "tests t { pattern: f }")
    assert "1 test collected" in project.python("pytest", "-Werror", "--collect-only")


def test_each_folder_has_its_own_driver(project):
    for stem, body in [("right", "pass"), ("wrong", "1 / 0")]:
        project.generate("system S {} operation f", "tests t { pattern: f }", stem)
        project.driver.write_text(re.sub("raise Driver.*", body, project.driver.read_text()))
        project.out.rename(project.folder / stem)
    assert "1 failed, 1 passed" in project.python("pytest", status=1)


def test_exploring_finds_what_the_stored_tests_miss(shell, tmp_path):
    shell("mbtgen init . --lang python")
    system = tmp_path / "tests/wallet.py"
    rich = "self.balance += amount + (self.balance > 3000)"
    system.write_text(system.read_text().replace("self.balance += amount", rich))
    printed = shell("cd tests && pytest", 1)
    assert "1 failed, 96 passed" in printed
    assert "expected: " in printed
    missing = "import sysconfig; sysconfig.get_path = lambda *_, **__: '/nowhere'"
    (tmp_path / "tests/conftest.py").write_text(missing)
    assert "1 skipped" in shell('python=$(command -v python); PATH=/nowhere "$python" -m pytest')
