"""The browser's helper, in a real Chromium."""

import json
import os
import shlex
import signal
import subprocess
import time

import pytest
from support import RESET, call, failures, faulty_copy, talk, verdicts

SUITE = ("--spec", "specs/ebanking.spec", "--hyp", "tests/drivers/browser.hyp")

PROBE = """
import { createServer } from "node:http";
import { once } from "node:events";

const server = createServer((_, response) => response.end("hello"));
await once(server.listen(0, "127.0.0.1"), "listening");

await serve(class extends BrowserDriver {
  async setup() {
    this.page = await this.openPage(`http://127.0.0.1:${server.address().port}/`);
  }
  evaluate({ code }) {
    return this.page.evaluate(code);
  }
  close() {}
  contexts() {
    return this.page.context().browser().contexts().length;
  }
  async processes() {
    const session = await this.page.context().browser().newBrowserCDPSession();
    const { processInfo } = await session.send("SystemInfo.getProcessInfo");
    return new Map(processInfo.map(({ type, id }) => [type, id]));
  }
});
"""


@pytest.fixture
def probe(root, tmp_path):
    helper = json.dumps((root / "drivers/browser/mbtgen-browser.mjs").as_uri())
    path = tmp_path / "probe.mjs"
    path.write_text(f"import {{ BrowserDriver, serve }} from {helper};{PROBE}")
    return ["node", str(path)]


@pytest.fixture
def process(probe, tmp_path):
    # A killed driver leaves its profile in the temporary folder.
    environment = {**os.environ, "TMPDIR": str(tmp_path.parent)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(probe, **pipes, env=environment, text=True) as process:
        yield process


def ask(process, request):
    print(json.dumps(request), file=process.stdin, flush=True)
    return json.loads(process.stdout.readline())


def processes(process):
    return dict(ask(process, call("processes"))["result"])


def group_is_alive(group):
    table = subprocess.check_output(["ps", "-A", "-o", "pgid=,stat="], text=True)
    rows = map(str.split, table.splitlines())
    return any(int(pgid) == group and not state.startswith("Z") for pgid, state in rows)


def site(folder):
    return shlex.join(["node", f"{folder}/examples/ebanking-web/driver.js"])


def test_the_correct_site_passes(run, root):
    status, report, output = run(*SUITE, "--driver", site(root))
    assert (status, verdicts(report)) == (0, {"pass"}), output
    assert len(report["tests"]) == 2


def test_a_fault_of_the_page_alone_fails(run, root, tmp_path):
    correct, faulty = 'visit.prompt === "name" ? ""', 'visit.prompt !== "payment" ? ""'
    copy = faulty_copy(root, tmp_path, "ebanking-web/view.js", correct, faulty)
    status, report, output = run(
        *SUITE, "--filter", "lockout", "--no-shrink", "--driver", site(copy)
    )
    assert (status, len(failures(report))) == (1, 1), output
    assert "`logout` is refused" in output


def test_a_reset_keeps_the_browser_and_forgets_what_it_stored(process):
    stored = call("evaluate", code="[document.cookie, localStorage.length]")
    assert ask(process, RESET) == {}
    browser = processes(process)["browser"]
    ask(process, call("evaluate", code="document.cookie = 'a=1'; localStorage.b = 2"))
    assert ask(process, stored)["result"] == ["a=1", 1]
    assert ask(process, RESET) == {}
    assert ask(process, stored)["result"] == ["", 0]
    assert ask(process, call("contexts"))["result"] == 1
    assert processes(process)["browser"] == browser


def test_a_browser_that_dies_is_not_the_systems_fault(process):
    assert ask(process, RESET) == {}
    os.kill(processes(process)["browser"], signal.SIGKILL)
    assert ask(process, call("evaluate", code="1")) == {"error": "Chromium quit"}
    assert ask(process, RESET) == {}
    assert ask(process, call("evaluate", code="1"))["result"] == 1


@pytest.mark.parametrize("sent", [signal.SIGKILL, signal.SIGTERM, None])
def test_chromium_does_not_outlive_the_driver(process, sent):
    assert ask(process, RESET) == {}
    group = os.getpgid(processes(process)["browser"])
    assert group_is_alive(group)
    if sent:
        process.send_signal(sent)
    else:
        process.stdin.close()
    process.wait(timeout=60)
    deadline = time.monotonic() + 60
    while group_is_alive(group):
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_a_missing_chromium_is_an_error(probe, tmp_path):
    (answer,) = talk(probe, [RESET], MBTGEN_CHROMIUM=str(tmp_path)).answers
    assert answer == {"error": f"MBTGEN_CHROMIUM is `{tmp_path}`, which is not a program"}
