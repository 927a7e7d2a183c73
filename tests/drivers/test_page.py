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

        def act(action, argument=None):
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
    show("few.html", "tests")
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


IN_SIGHT = """(() => {
  const { top } = document.activeElement.getBoundingClientRect();
  const covered = Math.max(0, document.querySelector("header").getBoundingClientRect().bottom);
  return covered - 1 <= top && top < innerHeight - 10;
})()"""
FOCUSED = "document.activeElement.tagName"
SHOP = """system Shop { isIn : Boolean = false }
message welcome(points : Integer)
operation login { requirements: 'Login'  post: isIn and ^welcome(128) }
operation pay { requirements: 'Pay'  pre: isIn }
operation logout { pre: isIn  post: not isIn }
query status : Boolean = isIn"""
SHOP_TESTS = """tests paying { pattern: login ; pay{28} | login ; pay ; logout }
tests short { regularity: length <= 1 }"""


@pytest.fixture
def shop(shell, tmp_path):
    """Runs the shop's tests on a system, and writes shop.html."""

    def shop(system, flags="--hyp shop.hyp", status=0, driver="mbtgen simulate --spec system.spec"):
        for name, text in [("shop.spec", SHOP), ("shop.hyp", SHOP_TESTS), ("system.spec", system)]:
            (tmp_path / name).write_text(text)
        shell(f"mbtgen run --spec shop.spec {flags} --driver '{driver}' --html shop.html", status)

    return shop


def test_a_failure_stands_first_and_says_nothing_of_later_steps(browser, show, shop):
    shop(SHOP.replace("128", "129"), status=1)
    show("shop.html", "requirements")
    assert browser("texts", ".requirements .badge") == ["fail: 3", "not reached: 2"]
    show("shop.html", "tests?search=28_times")
    assert browser("texts", ".problem dd b") == ["128", "129"]
    assert browser("texts", ".detail > div > .drawing .call text") == ["1. login"]
    assert browser("texts", ".detail > div > .drawing .message") == []
    assert browser("texts", "summary")[0] == "28 steps that did not run"
    browser("click", ".problem a:has-text('3 tests with this cause')")
    assert len(browser("texts", ".tests a")) == 3
    browser("click", ".problem a.place")
    assert "operation login" in browser("texts", ".line.chosen")[0]


def test_a_link_opens_the_same_test_or_none(browser, show, shop):
    shop(SHOP)
    show("shop.html", "tests")
    browser("click", ".tests a:has-text('short')")
    link, name = browser("evaluate", "location.hash")[1:], browser("texts", "h2.name")
    shop(SHOP, flags="")
    show("shop.html", link)
    assert browser("texts", ".detail") == ["This suite has no such test."]
    shop(SHOP)
    show("shop.html", link)
    assert browser("texts", "h2.name") == name


def test_the_overview_quotes_patterns_and_counts_one_as_one(browser, show, shop):
    shop(SHOP)
    show("shop.html", "overview")
    paying, short = browser("texts", ".reduction")
    assert "Only the sequences of login ; pay{28} | login ; pay ; logout are tested" in paying
    assert "The block has no pattern" in short
    assert "Queries are left out: status." in short
    assert "1 sub-domain" in browser("texts", ".reduction td")
    show("shop.html", "goals")
    assert {title.split()[1] for title in browser("texts", "h2")} >= {"missed", "infeasible"}
    browser("click", "a:has-text('missed (')")
    assert set(browser("texts", "article .badge")) == {"missed"}


def test_a_search_finds_words_and_messages_and_opens_a_result(browser, show, shop):
    shop(SHOP)
    show("shop.html", "tests")
    for text, count in [("logout ", 1), ("Welcome", 3), (" pay  logout", 1), ("nothing", 0)]:
        browser("search", text)
        found = browser("texts", ".tests a")
        assert len(found) == count
        assert browser("texts", "h2.name") == found[:1]


def test_back_and_reload_find_the_same_place(browser, show, shell, tmp_path):
    (tmp_path / "x.spec").write_text("system S {} operation a operation b")
    (tmp_path / "x.hyp").write_text("tests all { pattern: any{8} }")
    shell("mbtgen --spec x.spec --hyp x.hyp --emit html --out .")

    def place():
        return [browser("texts", part) for part in ["h2.name", ".pager", ".tests a"]]

    show("x.html", "tests")
    browser("search", "b")
    browser("click", "button:has-text('Next')")
    browser("click", ".tests a >> nth=3")
    first = place()
    browser("click", ".tests a >> nth=5")
    assert place() != first
    browser("back")
    assert place() == first
    browser("reload")
    assert place() == first
    assert browser("evaluate", "document.querySelector('input').value") == "b"
    browser("click", "nav a:has-text('Overview')")
    browser("back")
    assert place() == first


@pytest.fixture
def banking(shell, root):
    files = f"--spec '{root}/specs/ebanking.spec' --hyp '{root}/hypotheses/login.hyp'"
    shell(f"mbtgen {files} --emit html --out .")


def test_the_keyboard_reaches_the_tests_of_a_decision(browser, show, banking):
    show("login.html", "spec")
    browser("focus", "mark:has-text('password')")
    browser("press", "Enter")
    panel = browser("texts", "aside")
    browser("press", "Escape")
    assert browser("evaluate", FOCUSED) == "MARK"
    browser("press", "Tab")
    assert browser("texts", "aside") == panel
    for key in ["Shift+Tab", "Enter", "Tab", "Enter"]:
        browser("press", key)
    assert browser("texts", ".tests a")
    assert browser("evaluate", FOCUSED) == "MAIN"
    assert browser("evaluate", IN_SIGHT)


@pytest.mark.parametrize("width", [390, 800])
def test_a_narrow_window_shows_what_is_chosen_and_cuts_no_table(browser, show, banking, width):
    for view, choice, shown in [("tests", ".tests a >> nth=2", "DIV"), ("spec", "mark", "ASIDE")]:
        show("login.html", view)
        browser("width", width)
        browser("click", choice)
        assert browser("evaluate", FOCUSED) == shown
        assert browser("evaluate", IN_SIGHT)
    for view in VIEWS:
        show("login.html", view)
        browser("width", width)
        assert browser("evaluate", "document.documentElement.scrollWidth") <= width


def test_a_chart_draws_each_transition_with_its_guard(browser, show, shell, root):
    for name in ["drinks_machine", "traffic_light"]:
        shell(f"mbtgen --spec '{root}/specs/{name}.spec' --emit html --out .")
        show(f"{name}.html", "charts")
        assert len(browser("texts", ".chart a.label")) == len(browser("texts", "tbody tr"))
    assert "tick [not crossTraffic]" in browser("texts", ".label text")
    assert browser("texts", ".history text") == ["H Interrupted"]
    browser("click", ".history")
    assert browser("texts", ".tests a")


def test_regions_stand_side_by_side_and_each_event_has_its_tests(browser, show, shell, tmp_path):
    (tmp_path / "x.spec").write_text(
        """system S {} operation a operation b operation c
        statechart Both {
          region Left { state L1 { on a -> L2  on b -> L2 } state L2 }
          region Right { state R1 { on c -> R2 } state R2 }
        }"""
    )
    (tmp_path / "x.hyp").write_text("tests t { pattern: a | b | b ; c }")
    shell("mbtgen --spec x.spec --hyp x.hyp --emit html --out .")
    show("x.html", "charts")
    boxes = "[...document.querySelectorAll('.state:not(.leaf) rect')].map((own) => own.getBBox())"
    left, right = browser("evaluate", f"{boxes}.map(({{x, width}}) => [x, x + width])")
    assert left[1] < right[0]
    browser("click", "a.label:has(text:text-is('b'))")
    assert len(browser("texts", ".tests a")) == 2


def test_the_page_of_a_walk_has_its_failure(browser, show, shop):
    shop(SHOP.replace("128", "129"), flags="--walk 50", status=1)
    show("shop.html", "overview")
    browser("click", "article a")
    assert browser("texts", ".problem dd b") == ["128", "129"]
    assert "seen: sends welcome" in browser("texts", ".detail pre")[0]
    assert "Requirements" not in browser("texts", "nav a")
    show("shop.html", "tests?search=welcome")
    assert browser("texts", ".tests a") != []


def test_an_inconclusive_or_interrupted_run_is_not_green(browser, show, shop, tmp_path):
    (tmp_path / "driver.py").write_text(
        """import json, os, signal, sys, time
for line in sys.stdin:
    if "op" in json.loads(line) and sys.argv[1:]:
        os.kill(int(open("pid").read()), signal.SIGINT)
        time.sleep(5)
    print(json.dumps({"error": "no way"} if "op" in json.loads(line) else {}), flush=True)
"""
    )
    shop(SHOP, driver="python3 driver.py", status=3)
    show("shop.html", "tests?search=login")
    assert browser("texts", "header .badge") == ["inconclusive"]
    assert "no way" in browser("texts", ".problem")[0]
    stopping = "echo $PPID > pid; exec python3 driver.py stop"
    shop(SHOP, driver=stopping, status=3)
    show("shop.html", "overview")
    assert "mbtgen was interrupted" in browser("texts", "main")[0]
    assert browser("texts", "header .badge") != ["passed"]


def test_a_requirement_fails_by_its_own_step_even_if_that_is_a_refusal(
    browser, show, shop, tmp_path
):
    (tmp_path / "late.hyp").write_text("tests t { pattern: login ; logout ; pay  select: invalid }")
    shop(SHOP.replace("'Pay'  pre: isIn", "'Pay'"), flags="--hyp late.hyp", status=1)
    show("shop.html", "requirements")
    assert browser("texts", ".requirements .badge") == [
        "fails later: 1",
        "fail: 1",
        "only refusals",
    ]
