"""A lost update is found through each kind of driver, and its correct twin passes."""

import subprocess
import sys

import pytest
from support import verdicts

COUNTER = """system Counter { n : Integer = 0 }
    operation add : Integer { post: n = n@pre + 1 and result = n }
    query read : Integer = n"""

THREADS = """
import contextlib, threading, time
from mbtgen_driver import Driver, serve

class Counter(Driver):
    def __init__(self):
        self.n, self.lock = 0, threading.Lock() if LOCKS else contextlib.nullcontext()
    def add(self):
        with self.lock:
            n = self.n + 1
            time.sleep(0.005)
            self.n = n
            return n
    def read(self): return self.n

serve(Counter)
"""

TASKS = """
import asyncio
from mbtgen_driver import Driver, serve

class Counter(Driver):
    n = 0
    async def add(self):
        n = self.n
        await asyncio.sleep(0.001)
        self.n = (self.n if LOCKS else n) + 1
        return self.n
    async def read(self): return self.n

serve(Counter)
"""

PROMISES = """
import { Driver, serve } from HELPER;
await serve(class extends Driver {
  n = 0;
  async add() {
    const n = this.n;
    await new Promise((resolve) => setTimeout(resolve, 1));
    return (this.n = (LOCKS ? this.n : n) + 1);
  }
  read() { return this.n; }
});
"""

TOOL = """
if [ LOCKS = 1 ]; then until mkdir lock 2>/dev/null; do sleep 0.01; done; trap 'rmdir lock' EXIT; fi
n=$(cat n 2>/dev/null || echo 0)
if [ "$1" = add ]; then n=$((n + 1)); sleep 0.02; echo $n > $$; mv $$ n; fi
echo $n
"""

MAPPED = """
[command]
program = ["sh", TOOL]

[operations.add]
arguments = ["add"]
answers = [{ result = "{json}" }]

[operations.read]
arguments = ["read"]
answers = [{ result = "{json}" }]
"""

LOSING = """
from mbtgen_driver import Driver, Unknown, serve

class CounterDriver(Driver):
    n = 0
    def add(self):
        self.n += 1 if self.n != 1 else EFFECT
        if self.n > 1 and not hasattr(self, "has_lost"):
            self.has_lost = True
            raise Unknown("timeout")
        return self.n
    def read(self): return self.n

if __name__ == "__main__": serve(CounterDriver)
"""


@pytest.fixture
def counter(tmp_path, root, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(root / "drivers/python"))
    (tmp_path / "counter.spec").write_text(COUNTER)
    (tmp_path / "races.hyp").write_text("tests t { cover: races }")
    return ["--spec", tmp_path / "counter.spec"]


@pytest.mark.parametrize("locks", [1, 0])
@pytest.mark.parametrize("kind", ["threads", "tasks", "promises", "commands"])
def test_a_lost_update_is_found(root, run, tmp_path, counter, kind, locks):
    helper = (root / "drivers/javascript/mbtgen-driver.mjs").as_uri()
    name, text, driver = {
        "threads": ("driver.py", THREADS, f"'{sys.executable}' '{tmp_path}/driver.py'"),
        "tasks": ("driver.py", TASKS, f"'{sys.executable}' '{tmp_path}/driver.py'"),
        "promises": ("driver.mjs", PROMISES, f"node '{tmp_path}/driver.mjs'"),
        "commands": ("tool.sh", TOOL, tmp_path / "tool.toml"),
    }[kind]
    (tmp_path / name).write_text(text.replace("LOCKS", str(locks)).replace("HELPER", repr(helper)))
    (tmp_path / "tool.toml").write_text(MAPPED.replace("TOOL", repr(str(tmp_path / "tool.sh"))))
    for tests in [["--hyp", tmp_path / "races.hyp"], ["--walk", 120, "--clients", 3]]:
        status, _, output = run(*counter, *tests, "--driver", driver)
        assert status == 1 - locks, output
        assert locks or "no order explains" in output


@pytest.mark.parametrize(("effect", "status"), [("1", 0), ("2", 1)])
def test_a_call_whose_answer_is_lost_takes_effect_at_most_once(
    run, shell, tmp_path, counter, effect, status
):
    (tmp_path / "driver_counter.py").write_text(LOSING.replace("EFFECT", effect))
    (tmp_path / "t.hyp").write_text("tests t { pattern: add ; add ; read }")
    driver = f"'{sys.executable}' '{tmp_path}/driver_counter.py'"
    for tests in [["--hyp", tmp_path / "t.hyp"], ["--walk", 200]]:
        seen, _, output = run(*counter, *tests, "--driver", driver)
        assert seen == status, output
    pipelined = f"{driver} | sed -u 's/^{{}}$/{{\"pipelined\": true}}/'"
    seen, _, output = run(*counter, "--walk", 200, "--driver", pipelined)
    assert seen == status, output
    output = shell("mbtgen --spec counter.spec --hyp t.hyp --emit pytest --out . && pytest -q -rs")
    assert "1 skipped" in output
    assert "the answer is lost" in output


def test_a_rule_makes_a_timeout_a_lost_answer(mbtgen, tmp_path, counter):
    (tmp_path / "slow.toml").write_text("""
        [command]
        program = ["sleep", "60"]
        [operations.add]
        timeout-ms = 50
        answers = [{ when.status = "timeout", unknown = "too slow" }]
        [operations.read]
        answers = [{ result = 0 }]""")
    done = subprocess.run(
        [mbtgen, "drive", *counter, tmp_path / "slow.toml"],
        input='{"reset": {}}\n{"op": "add", "args": {}}\n',
        capture_output=True,
        text=True,
        timeout=50,
    )
    assert '{"unknown":"`sleep` has not ended in time: too slow"}' in done.stdout, done.stderr


def test_a_bank_that_pays_without_a_lock_fails_only_in_a_race(run, root, tmp_path):
    bank = root / "drivers/http/ebanking.toml"
    text = bank.read_text(encoding="utf-8").replace("../..", root.as_posix())
    faulty = tmp_path / "faulty.toml"
    faulty.write_text(text.replace('"{port}"]', '"{port}", "--fault", "pays-without-a-lock"]'))
    spec = ("--spec", "specs/ebanking.spec")
    races = (*spec, "--hyp", "hypotheses/races.hyp", "--tries", 3)
    assert run(*spec, "--hyp", "hypotheses/payments.hyp", "--driver", faulty)[0] == 0
    _, report, output = run(*races, "--driver", bank)
    # The races of a visitor who has no session yet are inconclusive.
    assert "pass" in verdicts(report), output
    assert "fail" not in verdicts(report), output
    status, _, output = run(*races, "--driver", faulty)
    assert status == 1, output
    assert "`giveDetailsBeneficiary` races with `giveDetailsBeneficiary`" in output


def test_redis_counts_with_incr_and_not_with_get_and_set(root):
    def study(*flags):
        command = [root / "examples/study", "counter", *flags]
        return subprocess.run(command, capture_output=True, text=True, timeout=600)

    atomic, split = study(), study("--get-and-set")
    assert atomic.returncode == 0, atomic.stdout + atomic.stderr
    assert split.returncode == 1, split.stdout + split.stderr
    assert "`add` races with `add`" in split.stdout


def test_shuttle_finds_a_lost_update_in_generated_rust(root, shell):
    example = f"'{root}/examples/shuttle/run' --locked"
    assert "0 failed; 0 ignored" in shell(example)
    assert "no order of the calls marked &" in shell(f"{example} --features fault", 101)


def test_a_failing_race_is_shrunk_and_saved(run, tmp_path, counter):
    (tmp_path / "driver.py").write_text(TASKS.replace("LOCKS", "0"))
    (tmp_path / "t.hyp").write_text("tests t { pattern: add{4} ; (add & add) }")
    flags = (*counter, "--driver", f"'{sys.executable}' '{tmp_path}/driver.py'")
    assert run(*flags, "--hyp", tmp_path / "t.hyp", "--save", tmp_path / "saved.hyp")[0] == 1
    status, report, output = run(*flags, "--hyp", tmp_path / "saved.hyp")
    assert (status, report["summary"]["steps"]) == (1, 2), output


@pytest.mark.parametrize("locks", [1, 0])
@pytest.mark.parametrize("driver", [THREADS, TASKS], ids=["threads", "tasks"])
def test_generated_pytest_finds_a_lost_update(shell, tmp_path, counter, driver, locks):
    text = driver.replace("LOCKS", str(locks)).replace("serve(Counter)", "CounterDriver = Counter")
    (tmp_path / "driver_counter.py").write_text(text)
    generate = "mbtgen --spec counter.spec --hyp races.hyp --emit pytest --out ."
    output = shell(f"{generate} && pytest -q", 1 - locks)
    assert "skipped" not in output
    assert locks or "no order of the calls marked &" in output


@pytest.mark.parametrize("status", [0, 1])
def test_rust_races_on_objects(root, run, shell, tmp_path, status):
    (tmp_path / "boxes.spec").write_text("""system Boxes {}  class Crate { n : Integer = 0 }
        operation make : Crate { post: result = new Crate() }
        operation bump(b : Crate) : Integer { post: b.n += 1 and result = b.n }""")
    (tmp_path / "t.hyp").write_text("tests t { pattern: make ; (bump & bump) }")
    (tmp_path / "drivers").mkdir()
    (tmp_path / "drivers/boxes.rs").write_text((root / "tests/drivers/shared_boxes.rs").read_text())
    shell("mbtgen --spec boxes.spec --hyp t.hyp --emit rust --out .")
    rustc = "rustc --edition=2021" + " --cfg fault" * status
    output = shell(f"{rustc} t/serve.rs && {rustc} --test t.rs -o tested && ./tested", 101 * status)
    assert "0 ignored" in output
    flags = ("--spec", tmp_path / "boxes.spec", "--driver", tmp_path / "serve")
    seen, _, output = run(*flags, "--walk", 400, "--clients", 3)
    assert seen == status, output


def test_a_step_after_a_race_takes_no_value_from_a_call_that_was_refused(run, tmp_path, counter):
    (tmp_path / "pool.spec").write_text("""system Pool { used : Set(1..3) }
        operation lease : 1..3 {
          pre: used->size() < 3
          post: choose x : 1..3 where used@pre->excludes(x) in used->includes(x) and result = x
        }
        operation free(x : 1..3) { pre: used->includes(x)  post: used->excludes(x) }""")
    (tmp_path / "pool.py").write_text("""
import asyncio
from mbtgen_driver import Driver, Refused, serve

class Pool(Driver):
    def __init__(self): self.is_used = {1: False, 2: False, 3: False}
    async def lease(self):
        await asyncio.sleep(0.001)
        if all(self.is_used.values()): raise Refused
        x = min(self.is_used, key=self.is_used.get)
        self.is_used[x] = True
        return x
    async def free(self, x):
        await asyncio.sleep(0.001)
        if not self.is_used[x]: raise Refused
        self.is_used[x] = False

serve(Pool)
""")
    flags = ("--spec", tmp_path / "pool.spec", "--hyp", tmp_path / "races.hyp")
    status, _, output = run(*flags, "--driver", f"'{sys.executable}' '{tmp_path}/pool.py'")
    assert status == 0, output
