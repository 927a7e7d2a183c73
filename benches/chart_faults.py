"""Counts the faults in `charts/` that default suites find: `chart_faults.py MBTGEN`.

A `.faults` file has a diff of its spec for each fault, after a line `== name`.
"""

import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

SEEDS = 5
PASSED, FAILED, INCONCLUSIVE = 0, 1, 3


def faulty_specs(spec: Path, folder: Path) -> list[Path]:
    _, *parts = re.split(r"^== (\w+)\n", spec.with_suffix(".faults").read_text(), flags=re.M)
    paths = [folder / f"{name}.spec" for name in parts[::2]]
    for path, diff in zip(paths, parts[1::2]):
        subprocess.run(["patch", "--quiet", "-o", path, spec], input=diff, text=True, check=True)
    return paths


def status(mbtgen: str, *arguments: object) -> int:
    done = subprocess.run([mbtgen, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode not in (PASSED, FAILED, INCONCLUSIVE):
        sys.exit(done.stderr)
    return done.returncode


def verdict(mbtgen: str, suite: Path, system: Path) -> int:
    driver = shlex.join([mbtgen, "simulate", "--spec", str(system)])
    return status(mbtgen, "run", "--suite", suite, "--driver", driver, "--fail-fast", "--no-shrink")


def main(mbtgen: str) -> None:
    print("| chart | faults | found, at each seed |\n| --- | --- | --- |")
    for spec in sorted(Path(__file__).with_name("charts").glob("*.spec")):
        with tempfile.TemporaryDirectory() as folder:
            faulty, found = faulty_specs(spec, Path(folder)), []
            suite = Path(folder) / f"{spec.stem}.json"
            for seed in range(SEEDS):
                status(mbtgen, "--spec", spec, "--seed", seed, "--emit", "json", "--out", folder)
                if verdict(mbtgen, suite, spec) != PASSED:
                    sys.exit(f"the correct {spec.name} does not pass at seed {seed}")
                found.append(sum(verdict(mbtgen, suite, path) == FAILED for path in faulty))
        print(f"| {spec.stem} | {len(faulty)} | {', '.join(map(str, found))} |")


if __name__ == "__main__":
    main(sys.argv[1])
