"""The HTML page, in a real Chromium that is offline."""

import json
import subprocess

import pytest
from test_races import COUNTER, TASKS

VIEWS = ["overview", "spec", "tests", "charts", "requirements", "mutants", "goals"]
MARKUP = '</script><img src=x onerror=alert(1)><!--"&amp;'


@pytest.fixture(scope="module")
def browser(root):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["node", root / "tests/drivers/browse.mjs"], **pipes, text=True) as node:

        def act(action, argument):
            print(json.dumps([action, argument]), file=node.stdin, flush=True)
            answer = json.loads(node.stdout.readline())
            assert answer["problems"] == []
            return answer.get("value")

        yield act


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page of the test's folder at a view."""
    return lambda name, view: browser("open", f"{(tmp_path / name).as_uri()}#{view}")


@pytest.fixture
def wallet(shell):
    shell("mbtgen init . --lang python")
    return "--spec wallet.spec --hyp wallet.hyp"


def test_a_decision_has_the_colour_of_its_goals_and_leads_to_its_tests(
    browser, show, shell, wallet, tmp_path
):
    (tmp_path / "few.hyp").write_text(
        "tests few { pattern: deposit(5) | withdraw | (withdraw ; withdraw) }"
    )
    shell("mbtgen --spec wallet.spec --hyp few.hyp --emit html --out .")
    show("few.html", "spec")
    assert "amount <= funds@pre" in browser("texts", "mark[data-status=missed]")
    browser("click", "mark:has-text('funds@pre')")
    assert browser("texts", "aside li") == [
        "amount <= funds@pre is true: no test",
        "amount <= funds@pre is false: 2 tests",
    ]
    browser("click", "aside li a")
    assert [name.count("withdraw") for name in browser("texts", ".tests a")] == [1, 1]
    show("few.html", "tests?test=0")
    assert browser("texts", ".sequence text") == ["caller", "Wallet", "1. deposit(amount: 5)"]
    show("few.html", "mutants")
    assert "+   pre: amount > 0 and amount < 1000" in browser("texts", ".diff div")
    show("few.html", "requirements")
    assert browser("texts", "a.count") == ["1 test", "2 tests"]
    assert len(browser("texts", ".matrix span")) == 3


def test_the_reduction_is_what_generating_prints(browser, show, shell, wallet):
    printed = shell(f"mbtgen {wallet} --emit html --out .").splitlines()[1].split()
    shell(f"mbtgen {wallet} --emit html --out . --check")
    show("wallet.html", "overview")
    assert browser("texts", ".reduction b") == ["∞", "∞", printed[1], printed[2], printed[5]]
    assert "If the sequences with at most 3 calls work, then all do." in browser("texts", "td")
    assert browser("texts", "header .badge") == ["not run"]


def test_only_a_whole_run_that_passed_is_green(browser, show, shell, wallet, tmp_path):
    def headline(flags, status):
        shell(
            f"mbtgen run {flags} --driver 'python3 tests/driver_wallet.py' --html run.html", status
        )
        for view in VIEWS:
            show("run.html", view)
        return browser("texts", "header .badge")

    shell(f"mbtgen {wallet} --emit json --out .")
    assert headline("--suite wallet.json", 0) == ["passed"]
    assert headline("--spec wallet.spec --walk 20", 0) == ["passed"]
    assert headline("--suite wallet.json --spec wallet.spec --shard 1/2", 0) == ["passed in part"]
    assert headline(f"{wallet} --filter nothing", 3) == ["no test ran"]
    system = tmp_path / "tests/wallet.py"
    system.write_text(system.read_text().replace("amount <= self", "amount < self"))
    assert headline(wallet, 1) == ["failed"]
    show("run.html", "overview")
    browser("click", "article a")
    assert browser("texts", ".sequence .wrong text") == ["seen: sends declined"]


def test_a_chart_shows_what_the_tests_leave_out(browser, show, shell, root, tmp_path):
    (tmp_path / "on.hyp").write_text("tests on { pattern: switchOn ; tick }")
    shell(f"mbtgen --spec '{root}/specs/traffic_light.spec' --hyp on.hyp --emit html --out .")
    show("on.html", "charts")
    assert browser("texts", ".leaf[data-status=covered] text") == ["Off", "Red", "RedAmber"]
    assert browser("texts", ".label[data-status=covered] text") == ["switchOn", "tick"]
    assert len(browser("texts", "td .badge[data-status=missed]")) == 7


def test_abstract_states_get_the_transitions_that_can_happen(browser, show, shell, tmp_path):
    (tmp_path / "x.spec").write_text(
        """system S { n : 0..1 = 0 } operation up { post: n = 1 } query value : Integer = n
        states Level { Low: n = 0  final High: n = 1 }"""
    )
    shell("mbtgen --spec x.spec --emit html --out .")
    show("x.html", "charts")
    assert sorted(browser("texts", "td code")) == [
        "High: on up -> High",
        "High: on value -> High",
        "Low: on up -> High",
        "Low: on value -> Low",
    ]
    assert browser("texts", "td .badge") == ["covered"] * 4


def test_text_of_a_spec_or_a_driver_stays_text(browser, show, shell, tmp_path):
    name = f"_'{MARKUP}'"
    (tmp_path / "x.spec").write_text(
        f"""system {name} {{}} -- {MARKUP}
        operation {name}(text : String) : String {{
          requirements: '{MARKUP}'  pre: text = '{MARKUP}'  post: result = text
        }}
        statechart Chart {{ state {name} {{ on {name} -> {name} }} }}"""
    )
    (tmp_path / "driver.py").write_text(
        f"""import json, sys
for line in sys.stdin:
    print({MARKUP!r}, file=sys.stderr, flush=True)
    print(json.dumps({{}} if "reset" in json.loads(line) else {{"failed": {MARKUP!r}}}), flush=True)
"""
    )
    shell("mbtgen run --spec x.spec --driver 'python3 driver.py' --html x.html", 1)
    for view in VIEWS:
        show("x.html", view)
        assert browser("texts", "h1") == [MARKUP]
        assert browser("texts", "img") == []
        assert view in ("mutants", "goals") or MARKUP in browser("texts", "main")[0]


def test_ten_thousand_tests_are_shown_a_page_at_a_time(browser, show, shell, tmp_path):
    operations = " ".join(f"operation o{n} {{ requirements: 'R{n}' }}" for n in range(10))
    (tmp_path / "x.spec").write_text(f"system S {{}} {operations}")
    (tmp_path / "x.hyp").write_text("tests all { pattern: any{4} }")
    shell("mbtgen --spec x.spec --hyp x.hyp --emit html --out .")
    show("x.html", "requirements")
    assert len(browser("texts", ".matrix tbody tr")) == 100
    show("x.html", "tests")
    browser("click", "button:has-text('Next')")
    assert browser("texts", ".pager") == ["Previous101\N{EN DASH}200 of 10,000Next"]
    browser("search", "o9_4_times")
    browser("click", ".tests a")
    assert browser("texts", ".call text") == [f"{n}. o9" for n in range(1, 5)]


def test_a_failed_race_is_drawn_with_a_lane_for_each_client(browser, show, shell, root, tmp_path):
    (tmp_path / "counter.spec").write_text(COUNTER)
    (tmp_path / "t.hyp").write_text("tests t { pattern: add ; (add & add) }")
    (tmp_path / "driver.py").write_text(TASKS.replace("LOCKS", "0"))
    run = "mbtgen run --spec counter.spec --hyp t.hyp --driver 'python driver.py' --html race.html"
    shell(f"PYTHONPATH='{root}/drivers/python' {run}", 1)
    for view in ["overview", "tests"]:
        show("race.html", view)
        assert browser("texts", ".timeline .lifeline text") == ["1", "2"]
        assert len(browser("texts", ".timeline .span")) == 2
        [wrong] = browser("texts", ".timeline .culprit text")
        assert "no order explains this" in wrong
    assert "3. at once, as client 2: add" in browser("texts", ".sequence text")
