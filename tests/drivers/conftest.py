"""What the tests of all drivers share. `drivers/test` builds what they need and runs them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def root():
    return Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def mbtgen(root):
    binary = Path(os.environ.get("MBTGEN") or root / "target/debug/mbtgen").resolve()
    if not binary.is_file():
        pytest.fail(f"{binary} is missing: run drivers/test, or set MBTGEN")
    return binary


@pytest.fixture
def run(mbtgen, root, tmp_path_factory):
    """Calls `mbtgen run` in the repository, for its exit status, its report and all it printed."""

    def run(*args):
        report = tmp_path_factory.mktemp("run") / "report.json"
        done = subprocess.run(
            [mbtgen, "run", *map(str, args), "--json", report],
            cwd=root,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            timeout=600,
        )
        written = json.loads(report.read_bytes()) if report.exists() else {}
        return done.returncode, written, done.stdout

    return run


@pytest.fixture
def shell(mbtgen, tmp_path):
    """Runs a line of `sh` in the test's folder, with mbtgen and pytest on the path."""
    path = os.pathsep.join(
        [str(mbtgen.parent), os.path.dirname(sys.executable), os.environ["PATH"]]
    )

    def shell(command, status=0):
        done = subprocess.run(
            ["sh", "-ec", command],
            cwd=tmp_path,
            env={**os.environ, "PATH": path},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=600,
        )
        assert done.returncode == status, f"{command}\n{done.stdout}"
        return done.stdout

    return shell
