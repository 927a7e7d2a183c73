"""Times `mbtgen monitor` on Porcupine's histories: `histories.py MBTGEN porcupine/test_data`."""

import json
import re
import resource
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

RUNS = 5
REGISTER = """system Register { held : Integer[0..1] }
operation write(value : Integer) { post: held = value }
operation cas(expected : Integer, value : Integer) : Boolean {
  post: result = (held@pre = expected) and (result implies held = value)
}
query read : Integer[0..1] = held"""
STORE = """system Store { data : Map(String, String) }
operation put(key : String, value : String) { post: data = data@pre->including(key, value) }
operation append(key : String, value : String) {
  post: data = data@pre->including(key, data@pre->getOrElse(key, '') + value)
}
query get(key : String) : String = data->getOrElse(key, '')"""


class Event(NamedTuple):
    """It has both halves, and its kind says which of them counts."""

    client: str
    kind: str
    operation: str
    args: dict[str, Any]
    saw: dict[str, Any]


def of_register(line: str) -> Event:
    client, kind, operation, *words = line.partition(" - ")[2].replace(":", "").split()
    numbers = [int(word.strip("[]")) for word in words if word.strip("[]").isdigit()]
    names = {"read": [], "write": ["value"], "cas": ["expected", "value"]}[operation]
    saw: dict[str, Any] = {}
    if words == ["timed-out"]:
        saw["unknown"] = "timeout"
    elif operation != "write":
        saw["result"] = kind == "ok" if operation == "cas" else next(iter(numbers), None)
    return Event(client, kind, operation, dict(zip(names, numbers)), saw)


def of_store(line: str) -> Event:
    pairs = re.findall(r':(\w+) (?:"([^"]*)"|:?(\w+))', line)
    fields = {name: text or word for name, text, word in pairs}
    args, saw = {"key": fields["key"]}, {}
    if fields["f"] == "get":
        saw["result"] = fields["value"]
    else:
        args["value"] = fields["value"]
    return Event(fields["process"], fields["type"], fields["f"], args, saw)


def trace_line(event: Event) -> str:
    if event.kind == "invoke":
        return json.dumps({"call": event.client, "op": event.operation, "args": event.args})
    return json.dumps({"return": event.client, "saw": event.saw})


def cpu_seconds(command: list[str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    status = subprocess.run(command, stdout=subprocess.DEVNULL).returncode
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert status == 1, "each set has a history that is not linearizable"
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(mbtgen: str, histories: list[Path], spec: str, read: Callable[[str], Event]) -> float:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "x.spec").write_text(spec)
        for history in histories:
            lines = filter(None, history.read_text().splitlines())
            (folder / history.name).write_text("\n".join(trace_line(read(each)) for each in lines))
        traces = [str(folder / history.name) for history in histories]
        command = [mbtgen, "monitor", "--spec", str(folder / "x.spec"), *traces]
        return statistics.median(cpu_seconds(command) for _ in range(RUNS))


if __name__ == "__main__":
    sets = [("etcd_*.log", REGISTER, of_register), ("c[0-9]*.txt", STORE, of_store)]
    for pattern, spec, read in sets:
        found = sorted(Path(sys.argv[2]).rglob(pattern))
        print(f"{len(found)} of {pattern}: {measure(sys.argv[1], found, spec, read):.2f} s")
