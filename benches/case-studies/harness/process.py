"""Runs a command, and keeps what it says in a log."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path


class MeasurementError(Exception):
    """Something other than the crate under study went wrong."""


@dataclass(frozen=True)
class Finished:
    # It is negative after a signal, and None after a timeout.
    status: int | None
    output: str
    log: Path

    def error(self, what: str) -> MeasurementError:
        # The log is not quoted, since it may give away a bug that is meant to stay unknown.
        return MeasurementError(f"{what}; see {self.log}")


def run(
    command: Sequence[str | Path],
    log: Path,
    variables: Mapping[str, str] | None = None,
    timeout: float | None = None,
) -> Finished:
    environment = {**os.environ, "RUST_BACKTRACE": "0", **(variables or {})}
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("wb") as file:
        try:
            status = subprocess.call(
                command, stdout=file, stderr=file, env=environment, timeout=timeout
            )
        except subprocess.TimeoutExpired:
            status = None
    return Finished(status, log.read_text("utf-8", errors="replace"), log)
