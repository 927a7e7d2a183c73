"""The studies: each is a folder with a spec, a driver, a model for proptest, and `study.toml`."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import tomllib

HOME = Path(__file__).resolve().parents[1]
REPOSITORY = HOME.parents[1]
WORK = HOME / "work"


@dataclass(frozen=True)
class Study:
    folder: Path
    crate: str
    buggy: str
    fixed: str
    features: tuple[str, ...]
    default_features: bool
    # Whether the bug was known while mbtgen was designed.
    tuned: bool

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def spec(self) -> Path:
        return self.folder / "model.spec"

    @property
    def work(self) -> Path:
        return WORK / self.name


def read_studies() -> list[Study]:
    return [read_study(file) for file in sorted(HOME.glob("studies/*/study.toml"))]


def read_study(file: Path) -> Study:
    fields = tomllib.loads(file.read_text("utf-8"))
    return Study(
        folder=file.parent,
        crate=fields["crate"],
        buggy=fields["buggy"],
        fixed=fields["fixed"],
        features=tuple(fields.get("features", [])),
        default_features=fields.get("default-features", True),
        tuned=fields["tuned"],
    )
