"""Measures mbtgen and proptest-state-machine on real bugs in published crates.

Each tool runs with each seed on the release that has the bug, where a failure is a find,
and on the release that fixes it, where a failure is a false alarm. The tables give the
seeds that find each bug, and medians of steps.
"""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

from . import report
from .build import Mbtgen, Package
from .process import MeasurementError
from .report import Result
from .study import REPOSITORY, Study, read_studies
from .tools import TOOLS, Tool

EPILOG = """\
MBTGEN=path takes a ready binary, and CARGO_TARGET_DIR is honoured.
Generated files and logs are kept in the folder `work` beside this script.

Exit status: 0 all is well; 1 a false alarm, or `--check` failed; 2 an error.
"""


def main() -> int:
    options = parse_options()
    try:
        return measure_and_report(options)
    except (MeasurementError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=EPILOG, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add, add_kind = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    add("--only", default="", metavar="TEXT", help="the studies whose names hold the text")
    add_kind("--tuned", action="store_true", help="the bugs that were known in designing mbtgen")
    add_kind("--untuned", action="store_true", help="the other bugs")
    add("--seeds", type=count, default=5, metavar="N", help="seeds 0 to N-1 (5); 0 only builds")
    add("--steps", type=count, default=20_000, metavar="N", help="of all but the suite (20000)")
    add("--tools", type=tools_named, default=TOOLS, help="some of suite,walk,explorer,proptest")
    add("--no-fixed", action="store_true", help="skip the fixed releases")
    add(
        "--check",
        action="store_true",
        help="fail if, at some seed, the explorer or the walk misses a tuned bug, or the suite two",
    )
    options = parser.parse_args()
    if options.check and (options.seeds == 0 or options.untuned):
        parser.error("--check needs a seed and the tuned studies")
    return options


def count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"`{text}` is not a whole number")
    return int(text)


def tools_named(text: str) -> list[Tool]:
    names = set(text.split(","))
    if unknown := names - {tool.name for tool in TOOLS}:
        raise argparse.ArgumentTypeError(f"there is no tool `{min(unknown)}`")
    return [tool for tool in TOOLS if tool.name in names]


def measure_and_report(options: argparse.Namespace) -> int:
    studies = [
        study
        for study in read_studies()
        if options.only in study.name and not (options.untuned if study.tuned else options.tuned)
    ]
    if not studies:
        raise MeasurementError("no study matches")
    mbtgen = Mbtgen(mbtgen_binary())
    errors: list[str] = []
    results = [measure(mbtgen, study, options, errors) for study in studies]
    if options.seeds > 0:
        print_tables(results, options)
    failures = report.false_alarms(results)
    if options.check:
        failures += report.shortfalls(results, options.seeds)
    for line in errors + failures:
        print(f"error: {line}", file=sys.stderr)
    return 2 if errors else 1 if failures else 0


def mbtgen_binary() -> Path:
    if ready := os.environ.get("MBTGEN"):
        return Path(shutil.which(ready) or ready).resolve()
    target = REPOSITORY / "target"
    command: list[str | Path] = [REPOSITORY / "with-z3", "cargo", "build", "--release", "--locked"]
    command += ["--manifest-path", REPOSITORY / "Cargo.toml", "--target-dir", target]
    if subprocess.call(command) != 0:
        raise MeasurementError("mbtgen does not build")
    return target / "release" / "mbtgen"


def measure(mbtgen: Mbtgen, study: Study, options: argparse.Namespace, errors: list[str]) -> Result:
    """An error is added to the list, and the other tools go on."""
    print(study.name, file=sys.stderr)
    result = Result(study)
    sides = {"buggy": result.buggy}
    if not options.no_fixed:
        sides["fixed"] = result.fixed
    for side, trials in sides.items():
        package = Package(mbtgen, study, side)
        for tool in options.tools:
            try:
                package.executable(tool.program)
                seeds = range(options.seeds)
                trials[tool.name] = [tool.trial(package, seed, options.steps) for seed in seeds]
            except MeasurementError as error:
                errors.append(f"{study.name}, {tool.name}: {error}")
    return result


def print_tables(results: list[Result], options: argparse.Namespace) -> None:
    tools = [tool.name for tool in options.tools]
    for title, tuned in (("Tuned bugs", True), ("Untuned bugs", False)):
        if group := [result for result in results if result.study.tuned == tuned]:
            report.print_finds(title, group, tools, options.steps)
    if not options.no_fixed:
        report.print_speeds(results, tools)
