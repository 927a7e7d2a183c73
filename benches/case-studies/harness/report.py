"""The results, as Markdown tables and as the verdict of `--check`."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from statistics import median_high

from .study import Study
from .tools import Trial

HEADINGS = {
    "suite": "suite (its steps)",
    "walk": "walk",
    "explorer": "explorer (steps to the failure)",
    "proptest": "proptest (steps to the failure)",
}
TIMED_TOOLS = ("explorer", "proptest")
# How many of the tuned bugs each tool may miss at one seed. proptest is held to nothing.
ALLOWED_MISSES = {"suite": 1, "walk": 0, "explorer": 0}


@dataclass
class Result:
    """For each tool, a trial for each seed. A tool that met an error is absent."""

    study: Study
    buggy: dict[str, list[Trial]] = field(default_factory=dict)
    fixed: dict[str, list[Trial]] = field(default_factory=dict)


def print_finds(title: str, results: list[Result], tools: list[str], most_steps: int) -> None:
    rows = [
        [label(result.study), *(finds(tool, result.buggy.get(tool), most_steps) for tool in tools)]
        for result in results
    ]
    totals = [
        share([trial for result in results for trial in result.buggy.get(tool, [])])
        for tool in tools
    ]
    print_table(title, ["study", *(HEADINGS[tool] for tool in tools)], [*rows, ["total", *totals]])


def print_speeds(results: list[Result], tools: list[str]) -> None:
    timed = [tool for tool in tools if tool in TIMED_TOOLS]
    rows = [
        [label(result.study), *(speed(result.fixed.get(tool, [])) for tool in timed)]
        for result in results
    ]
    if timed:
        print_table("Steps a second, on the fixed release", ["study", *timed], rows)


def false_alarms(results: list[Result]) -> list[str]:
    return [
        f"{tool} fails the fixed release of {result.study.name}; see {trial.log}"
        for result in results
        for tool, trials in result.fixed.items()
        for trial in trials
        if trial.failed
    ]


def shortfalls(results: list[Result], seeds: int) -> list[str]:
    """Where mbtgen misses more of the tuned bugs than it may."""
    lines = []
    for tool, allowed in ALLOWED_MISSES.items():
        measured = [result for result in results if result.study.tuned and tool in result.buggy]
        for seed in range(seeds):
            missed = [each.study.name for each in measured if not each.buggy[tool][seed].failed]
            if len(missed) > allowed:
                lines.append(f"with seed {seed}, the {tool} misses {', '.join(missed)}")
    return lines


def label(study: Study) -> str:
    return f"{study.crate} {study.buggy}"


def share(trials: list[Trial]) -> str:
    return f"{sum(trial.failed for trial in trials)}/{len(trials)}"


def finds(tool: str, trials: list[Trial] | None, most_steps: int) -> str:
    if not trials:
        return "error"
    if tool == "suite":
        return f"{share(trials)} ({median_high(trial.steps or 0 for trial in trials):,})"
    if tool in TIMED_TOOLS:
        return f"{share(trials)} ({steps_to_failure(trials, most_steps)})"
    return share(trials)


def steps_to_failure(trials: list[Trial], most_steps: int) -> str:
    """The median. A crash does not tell its step, so with one the median is only a bound."""
    steps = median_high((each.steps or most_steps) if each.failed else math.inf for each in trials)
    if steps == math.inf:
        return f"> {most_steps:,}"
    is_bound = any(trial.steps is None for trial in trials)
    return f"≤ {steps:,}" if is_bound else f"{steps:,}"


def speed(trials: list[Trial]) -> str:
    speeds = [trial.steps / trial.seconds for trial in trials if trial.steps and trial.seconds]
    return f"{median_high(speeds):,.0f}" if speeds else "none"


def print_table(title: str, columns: list[str], rows: list[list[str]]) -> None:
    print(f"### {title}\n")
    for cells in (columns, ["---"] * len(columns), *rows):
        print(f"| {' | '.join(cells)} |")
    print()
