"""Plumbing for the tests of the Python, JavaScript and browser helpers."""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass

RESET = {"reset": {"constants": {"Limit": 3}, "system": {}, "objects": {}}}


@dataclass
class Talk:
    status: int
    answers: list
    stderr: str


def talk(command, requests, **environment):
    """Feeds a driver all requests. Each line that it writes must be JSON."""
    lines = [r if isinstance(r, str) else json.dumps(r, ensure_ascii=False) for r in requests]
    done = subprocess.run(
        command,
        input="".join(line + "\n" for line in lines).encode(),
        capture_output=True,
        env={**os.environ, **environment},
        timeout=120,
    )
    answers = [json.loads(line) for line in done.stdout.splitlines()]
    return Talk(done.returncode, answers, done.stderr.decode(errors="replace"))


def call(op, sender=None, /, **args):
    return {"op": op, "args": args, **({"from": sender} if sender else {})}


def faulty_copy(root, target, file, correct, faulty):
    """Copies the helpers and their examples, with one fault in `file` of examples/."""
    for folder in ("javascript", "browser"):
        shutil.copytree(root / "drivers" / folder, target / "drivers" / folder)
    for folder in ("vending-python", "ebanking-javascript", "ebanking-web"):
        shutil.copytree(root / "examples" / folder, target / "examples" / folder)
    (target / "drivers/node_modules").symlink_to(root / "drivers/node_modules")
    path = target / "examples" / file
    source = path.read_text(encoding="utf-8")
    assert source.count(correct) == 1
    path.write_text(source.replace(correct, faulty), encoding="utf-8")
    return target


def verdicts(report):
    return {test["verdict"] for test in report["tests"]}


def failures(report):
    """The names of the tests that failed."""
    return [test["name"] for test in report["tests"] if test["verdict"] == "fail"]
