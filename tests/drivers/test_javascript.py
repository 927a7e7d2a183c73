"""The JavaScript helper, alone and under `mbtgen run`."""

import json
import shlex

import pytest
from support import RESET, call, failures, faulty_copy, talk, verdicts

HELPER = "drivers/javascript/mbtgen-driver.mjs"
VALUES = ("--spec", "tests/drivers/values.spec", "--hyp", "tests/drivers/values.hyp")


@pytest.fixture
def driver(root, tmp_path):
    """Writes a driver with the given body of its class, and returns the command."""

    def write(body, top="", launched=False):
        path = tmp_path / "my drïver.mjs"
        helper = json.dumps((root / HELPER).as_uri())
        imports = f"{top}\nimport {{ Driver, DriverError, Refused, serve }} from {helper};"
        path.write_text(f"{imports}\nawait serve(class extends Driver {{\n{body}\n}});", "utf-8")
        return ["node", *[str(root / HELPER)] * launched, str(path)]

    return write


def bank(folder, suite):
    command = shlex.join(["node", f"{folder}/examples/ebanking-javascript/driver.js"])
    return "--suite", f"generated-tests/{suite}.json", "--driver", command


@pytest.mark.parametrize("suite", ["login", "payments"])
def test_the_correct_bank_passes(run, root, suite):
    status, report, output = run(*bank(root, suite))
    assert (status, verdicts(report)) == (0, {"pass"}), output


@pytest.mark.parametrize(
    ("suite", "correct", "faulty", "block", "shown"),
    [
        ("login", "succeeded ? 0 :", "succeeded ? this.#failures :", "forgiven", "loginPasswd"),
        ("payments", "amount > available", "amount >= available", "overdraft", "150"),
        ("payments", "(source) ?? 0n", "(source).valueOf()", "privacy", "TypeError"),
    ],
)
def test_a_faulty_bank_fails(run, root, tmp_path, suite, correct, faulty, block, shown):
    copy = faulty_copy(root, tmp_path, "ebanking-javascript/bank.js", correct, faulty)
    status, report, output = run(*bank(copy, suite))
    assert (status, verdicts(report)) == (1, {"pass", "fail"}), output
    assert any(name.startswith(block) for name in failures(report))
    assert shown in output


def test_mbtgen_reads_each_kind_of_value(run, driver):
    command = driver("""
        next({ n }) { return BigInt(n) + 1n; }
        half({ r }) { return r / 2; }
        shout({ text }) { return text + "!"; }
        colours({ one }) { return new Set([one, "red"]); }
        flip({ point }) { return { x: point.y, y: point.x }; }
        lengths({ word }) { return new Map([[word, word.length]]); }
        positive({ n }) { return n > 0 ? n : null; }
        close_({ name }) {
          if (!name) throw new Refused();
          this.send("mail", { name, to: "bob" });
        }
    """)
    status, report, output = run(*VALUES, "--driver", shlex.join(command))
    assert (status, verdicts(report)) == (0, {"pass"}), output


def test_values_are_written_as_the_format_says(driver):
    written = {
        "2n ** 53n - 1n": 2**53 - 1,
        "-(2n ** 53n)": "-9007199254740992",
        "[NaN, -Infinity, 0.5]": ["NaN", "-Infinity", 0.5],
        "null": None,
        "new Map([['a', new Set([1n])]])": [["a", [1]]],
        "({ x: undefined, y: Uint8Array.of(1) })": {"x": None, "y": [1]},
        "new Date(0)": "1970-01-01T00:00:00.000Z",
        "Array(2).fill({ shared: true })": [{"shared": True}] * 2,
        "[...'é😀\u2028']": ["é", "😀", "\u2028"],
    }
    command = driver("value({ code }) { return eval(code); }")
    requests = [RESET, *(call("value", code=code) for code in written)]
    answers = talk(command, requests, LC_ALL="C").answers
    assert [answer.get("result", answer) for answer in answers[1:]] == list(written.values())


def test_messages_belong_to_their_step(driver):
    command = driver("""
        setup() { this.send("booted"); }
        async post(sender, { text }) {
          await new Promise(setImmediate);
          this.send("mail", { to: text }, { to: sender });
        }
        async deny() { throw new Refused(); }
        grumble() { this.send("no"); throw new Refused(); }
        "SYN+ACK"() {}
    """)
    requests = [call("post", "web", text="bob"), call("deny"), call("grumble"), {"op": "SYN+ACK"}]
    assert talk(command, [RESET, *requests]).answers[1:] == [
        {"messages": [{"name": "mail", "to": "web", "args": {"to": "bob"}}]},
        {"refused": True},
        {"refused": True, "messages": [{"name": "no", "args": {}}]},
        {"messages": []},
    ]


@pytest.mark.parametrize("launched", [False, True])
def test_each_reset_makes_a_new_driver_and_timers_do_not_keep_it(driver, launched):
    body = """
        constructor(initial) { super(); this.start = initial.constants.Limit; }
        async setup() { this.count = await this.start; setInterval(() => {}, 1000); }
        add() { return ++this.count; }
        async close() { await new Promise(setImmediate); console.log(`closed at ${this.count}`); }
    """
    add = call("add")
    done = talk(driver(body, launched=launched), [RESET, add, add, RESET, add])
    assert [answer.get("result") for answer in done.answers] == [None, 4, 5, None, 4]
    assert (done.status, done.stderr) == (0, "closed at 5\nclosed at 4\n")


def test_the_drivers_own_faults_are_errors_and_it_goes_on(driver):
    command = driver("""
        one() { return 1; }
        opaque() { return () => {}; }
        hasty() { return [Promise.resolve(1)]; }
        cycle() { const items = []; items.push(items); return items; }
        offline() { throw new DriverError("no database"); }
    """)
    errors = [
        ("{", "not JSON"),
        ("null", "`reset` or `op`"),
        (call("insertCoin"), "no method `insertCoin`"),
        (call("toString"), "no method `toString`"),
        (call("close"), "no method `close_`"),
        (call("opaque"), "cannot write a function"),
        (call("hasty"), "await it"),
        (call("cycle"), "contains itself"),
        (call("offline"), "no database"),
    ]
    one = call("one")
    early, _, *answers, last = talk(command, [one, RESET, *(e[0] for e in errors), one]).answers
    assert "must be a reset" in early["error"]
    for answer, (_, words) in zip(answers, errors):
        assert words in answer["error"]
    assert last["result"] == 1


def test_a_method_that_cannot_be_called_is_an_error(driver):
    command = driver("""
        senderless({ n }) { return n.toFixed(); }
        withSender(sender, { n }) { return n; }
        spread(sender, a, b) { return a + b; }
        made = class {};
        number = 5;
        get broken() { return null.x; }
        class(sender) { return 1; }
        arrow = (sender) => Number({ valueOf: () => 2 });
    """)
    wrong = [
        call("withSender", n=1),
        call("spread", "web", a=1, b=2),
        call("senderless", "web", n=1),
    ]
    wrong += [call("made"), call("number"), call("broken")]
    right = [call("class", "web"), call("arrow", "web")]
    answers = talk(command, [RESET, *wrong, *right]).answers[1:]
    assert [answer.get("result", list(answer)) for answer in answers] == [["error"]] * 6 + [1, 2]


@pytest.mark.parametrize(
    ("method", "sender", "outcome"),
    [
        ("size(s) { return s.length; }", None, "({ s })"),
        ("size = async (s) => s.length;", None, "({ s })"),
        ("size = s => s.length;", None, "({ s })"),
        ("size(sender, s) { return s.length; }", "web", "(sender, { s })"),
        ("size(args) { return args.s.length; }", "web", "(sender, { s })"),
        ("size(s = '') { return s.length; }", None, "({ s })"),
        ("size({ text }) { return text.length; }", None, "({ s })"),
        ("size({ s, other }) { return s.length; }", None, 2),
        ("size(s) { return s.s.length; }", None, 2),
        ("size(s) { const { s: all } = s; return all.length; }", None, 2),
        ("size(s) { return { ...s }.s.length; }", None, 2),
        ("size(s, all) { return all.s.length; }", "web", 2),
    ],
)
def test_arguments_come_in_one_object(driver, method, sender, outcome):
    _, answer = talk(driver(method), [RESET, call("size", sender, s="ab")]).answers
    error = {"error": f"the method for `size` must take {outcome}"}
    assert answer == ({"result": 2, "messages": []} if outcome == 2 else error)


@pytest.mark.parametrize("launched", [False, True])
def test_only_a_line_feed_ends_a_request(driver, launched):
    text = "a\u2028b\u2029c\x85" + "é😀" * 100_000
    request = json.dumps(call("echo", text=text), ensure_ascii=False).replace(" ", "\r") + "\r"
    done = talk(driver("echo({ text }) { return text; }", launched=launched), [RESET, request])
    assert done.answers == [{}, {"result": text, "messages": []}]


def test_a_reset_that_crashes_is_an_error(driver):
    done = talk(driver("async setup() { throw new Error('port taken'); }"), [RESET])
    assert done.answers == [{"error": "Error: port taken"}]
    assert "setup" in done.stderr


@pytest.mark.parametrize("launched", [False, True])
def test_a_crash_ends_the_process(driver, launched):
    body = "async boom() { null.x; } close() { console.log('closed'); }"
    done = talk(driver(body, launched=launched), [RESET, call("boom"), RESET])
    assert (done.status, done.answers) == (1, [{}])
    assert "TypeError" in done.stderr
    assert done.stderr.endswith("closed\n")


def test_the_console_stays_off_the_protocol(driver):
    body = """
        noisy() { console.log("from a log"); process.stdout.write("from a write"); }
        long() { return "x".repeat(1e6); }
    """
    done = talk(
        driver(body, top="console.log('from the top')"), [RESET, call("noisy"), call("long")]
    )
    assert done.answers == [{}, {"messages": []}, {"result": "x" * 10**6, "messages": []}]
    assert done.stderr == "from the top\nfrom a log\nfrom a write"


def test_a_launched_system_cannot_reach_the_protocol(driver):
    top = """
        import "data:text/javascript,console.log('from an import')";
        import { execSync } from "node:child_process";
        import { writeSync } from "node:fs";
    """
    body = """
        noisy() {
          writeSync(1, "from a descriptor\\n");
          execSync("echo from a child; cat", { stdio: "inherit" });
        }
    """
    done = talk(driver(body, top, launched=True), [RESET, call("noisy"), " " * 200_000, RESET])
    assert done.answers == [{}, {"messages": []}, {}]
    assert done.stderr == "from an import\nfrom a descriptor\nfrom a child\n"
