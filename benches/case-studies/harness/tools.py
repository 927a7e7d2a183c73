"""The four tools. Each makes one trial: of one release, with one seed."""

from __future__ import annotations

import json
import re
import shlex
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .build import EXPLORER, PEER, SERVER, Package, Program
from .process import Finished, run

# A bug that allocates without end should abort its own process, and leave the machine alone.
MOST_KIBIBYTES = 4 * 1024 * 1024
# What the explorer says where the system is at fault, and no step is named.
STEPLESS_FAILURES = ("the system hangs", "the system could not be started or dropped")


@dataclass(frozen=True)
class Trial:
    failed: bool
    log: Path
    # The length of a suite. For the explorer and proptest, the steps up to the failure or the end.
    steps: int | None = None
    # The time of the explorer or proptest, if nothing failed.
    seconds: float | None = None


def suite(package: Package, seed: int, steps: int) -> Trial:
    file = package.mbtgen.emit(package.study, "json", seed) / "model.json"
    length = sum(len(test["steps"]) for test in json.loads(file.read_bytes())["tests"])
    log = package.log(f"suite-{seed}")
    return Trial(fails_when_served(package, ["--suite", str(file)], log), log, length)


def walk(package: Package, seed: int, steps: int) -> Trial:
    log = package.log(f"walk-{seed}")
    return Trial(fails_when_served(package, ["--walk", str(steps), "--seed", str(seed)], log), log)


def explorer(package: Package, seed: int, steps: int) -> Trial:
    command = ["sh", "-c", confined(package.executable(EXPLORER), "--nocapture")]
    variables = {"MBTGEN_SEED": str(seed), "MBTGEN_STEPS": str(steps)}
    return trial_of(run(command, package.log(f"explorer-{seed}"), variables, timeout(steps)))


def proptest(package: Package, seed: int, steps: int) -> Trial:
    command = ["sh", "-c", confined(package.executable(PEER), str(seed), str(steps))]
    return trial_of(run(command, package.log(f"proptest-{seed}"), timeout=timeout(steps)))


@dataclass(frozen=True)
class Tool:
    name: str
    program: Program
    # It takes the seed and the most steps.
    trial: Callable[[Package, int, int], Trial]


TOOLS = (
    Tool("suite", SERVER, suite),
    Tool("walk", SERVER, walk),
    Tool("explorer", EXPLORER, explorer),
    Tool("proptest", PEER, proptest),
)


def fails_when_served(package: Package, flags: list[str], log: Path) -> bool:
    """`mbtgen run` itself fails a driver that crashes or hangs."""
    command = [str(package.mbtgen.binary), "run", "--spec", str(package.study.spec), *flags]
    command += ["--fail-fast", "--no-shrink", "--driver", confined(package.executable(SERVER))]
    finished = run(command, log)
    if finished.status not in (0, 1, 3):
        raise finished.error("`mbtgen run` broke")
    if finished.status == 3:
        print(f"warning: a run is inconclusive, and counts as a pass; see {log}", file=sys.stderr)
    return finished.status == 1


def trial_of(finished: Finished) -> Trial:
    """Reads the output of the explorer, or that of `peer_main.rs`."""
    output, log = finished.output, finished.log
    if found := re.search(r"found at step (\d+)", output):
        return Trial(True, log, int(found[1]))
    has_crashed_or_hung = finished.status is None or finished.status < 0
    if has_crashed_or_hung or any(words in output for words in STEPLESS_FAILURES):
        return Trial(True, log)
    passed = re.search(r"explored ([\d,]+) steps? in .*, in ([\d.]+) s", output)
    if finished.status == 0 and passed:
        return Trial(False, log, int(passed[1].replace(",", "")), float(passed[2]))
    raise finished.error("the tool gave no verdict")


def confined(executable: Path, *arguments: str) -> str:
    """A command for `sh`."""
    return f"ulimit -v {MOST_KIBIBYTES}; exec {shlex.join([str(executable), *arguments])}"


def timeout(steps: int) -> float:
    """Both tools notice a hang sooner. This is long, so that slowness does not pass for a find."""
    return 120 + steps / 100
