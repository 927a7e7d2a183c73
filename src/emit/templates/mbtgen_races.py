"""Makes calls at once, and fails unless one of their orders explains all answers."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any

import pytest
from mbtgen_pytest import Call, Reply, Steps, System

OVERLAPS = 10
MOST_TRIES = 200


@dataclass(frozen=True)
class Step:
    """A call at or after a race, with the answer that is right for each order of the race."""

    number: int
    call: Call
    expected: list[Reply]
    line: str


def raced(steps: Steps) -> Steps:
    """Repeats the test until its calls have overlapped often. It is skipped if they never do."""

    @functools.wraps(steps)
    def run(system: System) -> None:
        __tracebackhide__ = True
        for tried in range(MOST_TRIES):
            if tried:
                system.reset()
            steps(system)
            if system.overlaps == OVERLAPS:
                return
        if not system.overlaps:
            pytest.skip(f"inconclusive: the calls never overlapped in {MOST_TRIES} tries")

    return run


def race(
    system: System, clients: list[list[Step]], after: list[Step], orders: list[list[int]]
) -> None:
    """Each order has the numbers of the clients' steps."""
    __tracebackhide__ = True
    racing = [step for steps in clients for step in steps]
    # The client that starts last tends to be first, so they take turns at that.
    turn = system.tries % len(clients)
    clients, system.tries = clients[turn:] + clients[:turn], system.tries + 1
    lists = [[system.request(step.call) for step in steps] for steps in clients]
    together = Call(" & ".join(step.call.operation for step in racing), {})
    given = system.ask(together, racing[0].line, {"together": lists})["together"]
    answers = {step.number: each for pair in zip(clients, given) for step, each in zip(*pair)}
    seen: list[Reply] = []
    for step in racing + after:
        answer = answers.get(step.number)
        request = system.request(step.call)
        seen.append(system.read(step.call, answer or system.ask(step.call, step.line, request)))
        system.note(f"{'& ' if answer else ''}{step.call}: {seen[-1]}")
    misfits = []
    for place, order in enumerate(orders):
        if not _is_in_time([answers[number] for number in order]):
            continue
        pairs = zip(racing + after, seen)
        wrong = [s for s, reply in pairs if not system.agrees(s.call, s.expected[place], reply)]
        if not wrong:
            system.overlaps += _did_overlap(list(answers.values()))
            return
        first = wrong[0]
        misfits.append(
            f"expected: in the order {order}, step {first.number} {first.expected[place]}"
        )
    report = system.steps_so_far() + "\n".join(misfits)
    pytest.fail(f"no order of the calls marked & explains the answers\n{report}", pytrace=False)


def _is_in_time(answers: list[Any]) -> bool:
    """No call comes after one that began only once it had returned."""
    pairs = ((first, later) for at, first in enumerate(answers) for later in answers[at + 1 :])
    return all(later["end"] >= first["start"] for first, later in pairs)


def _did_overlap(answers: list[Any]) -> bool:
    spans = sorted((answer["start"], answer["end"]) for answer in answers)
    return any(later[0] < first[1] - 1 for first, later in zip(spans, spans[1:]))
