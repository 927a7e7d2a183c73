"""Generates and compiles what the tools run. Whatever is up to date is left alone.

work/target/               cargo's, unless CARGO_TARGET_DIR is set
work/STUDY/emitted/        what mbtgen wrote, in a folder for each format and seed
work/STUDY/sources/        its Rust, with the study's driver and peer
work/STUDY/buggy/, fixed/  a package for each release, since one cannot hold both
work/STUDY/logs/
"""

from __future__ import annotations

import hashlib
import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from .process import run
from .study import HOME, REPOSITORY, WORK, Study

MANIFEST = """\
[package]
name = "{package}"
edition = "2024"
publish = false

[workspace]

[features]
serve = []
explore = ["dep:mbtgen-explore"]
peer = ["dep:proptest", "dep:proptest-state-machine"]

[dependencies]
{crate} = {{ version = "={version}", default-features = {defaults}, features = {features} }}
mbtgen-explore = {{ path = {explorer}, optional = true }}
proptest = {{ version = "=1.12.0", default-features = false, features = ["std"], optional = true }}
proptest-state-machine = {{ version = "=0.9.0", optional = true }}

[profile.dev]
opt-level = 3
debug = false
incremental = false

[profile.dev.package."*"]
debug-assertions = false
overflow-checks = false

# The checks of `cargo test` expose some bugs.
[profile.dev.package."{crate}@{version}"]
debug-assertions = true
overflow-checks = true
"""
TARGET = """
[[{kind}]]
name = "{package}-{feature}"
path = {path}
required-features = ["{feature}"]
"""


@dataclass(frozen=True)
class Program:
    feature: str
    kind: str
    source: str
    opt_level: int


# The served driver mostly waits for mbtgen, so optimising it would only slow the build.
SERVER = Program("serve", "example", "model/serve.rs", opt_level=0)
EXPLORER = Program("explore", "test", "model_explore.rs", opt_level=3)
PEER = Program("peer", "example", "peer_main.rs", opt_level=3)


class Mbtgen:
    def __init__(self, binary: Path) -> None:
        self.binary = binary
        self.digest = hashlib.sha256(binary.read_bytes()).digest()

    def emit(self, study: Study, formats: str, seed: int) -> Path:
        """The folder of the output, which is made anew only for another binary or spec."""
        name = f"{formats.replace(',', '-')}-{seed}"
        folder = study.work / "emitted" / name
        stamp = folder / "stamp"
        inputs = hashlib.sha256(self.digest + study.spec.read_bytes()).digest()
        if not holds(stamp, inputs):
            shutil.rmtree(folder, ignore_errors=True)
            flags = ["--emit", formats, "--seed", str(seed), "--out", str(folder)]
            log = study.work / "logs" / f"emit-{name}.log"
            finished = run([self.binary, "--spec", study.spec, *flags], log)
            # With 3, something is undecided, and the output is there all the same.
            if finished.status not in (0, 3):
                raise finished.error("mbtgen failed")
            stamp.write_bytes(inputs)
        return folder


class Package:
    """A study at one release. Its side is `buggy` or `fixed`."""

    def __init__(self, mbtgen: Mbtgen, study: Study, side: str) -> None:
        self.mbtgen = mbtgen
        self.study = study
        self.side = side
        # All packages build in one folder, so their programs need names of their own.
        self.name = f"{study.name}-{side}"
        self.manifest = study.work / side / "Cargo.toml"
        self.sources = study.work / "sources"
        self.built: dict[Program, Path] = {}

    def log(self, name: str) -> Path:
        return self.study.work / "logs" / f"{self.side}-{name}.log"

    def executable(self, program: Program) -> Path:
        if program not in self.built:
            self.write_sources()
            self.write_manifest()
            self.built[program] = self.compile(program)
        return self.built[program]

    def write_sources(self) -> None:
        emitted = self.mbtgen.emit(self.study, "rust,explore", seed=0)
        for file in emitted.rglob("*.rs"):
            is_skeleton = file.parent.name == "drivers"
            original = self.study.folder / "driver.rs" if is_skeleton else file
            copy(original, self.sources / file.relative_to(emitted))
        # `peer_main.rs` looks for its modules beside it.
        for file in (
            HOME / "peer_main.rs",
            self.study.folder / "peer.rs",
            self.study.folder / "driver.rs",
            emitted / "model" / "interface.rs",
        ):
            copy(file, self.sources / file.name)

    def write_manifest(self) -> None:
        study = self.study
        text = MANIFEST.format(
            package=self.name,
            crate=study.crate,
            version=study.buggy if self.side == "buggy" else study.fixed,
            defaults=json.dumps(study.default_features),
            features=json.dumps(study.features),
            explorer=quoted(REPOSITORY / "src" / "explore"),
        )
        for each in (SERVER, EXPLORER, PEER):
            path = quoted(self.sources / each.source)
            text += TARGET.format(
                kind=each.kind, package=self.name, feature=each.feature, path=path
            )
        write(self.manifest, text.encode())
        # Cargo keeps what it can of a lock, so the explorer gets the repository's versions.
        lock = REPOSITORY / "Cargo.lock"
        if copy(lock, self.manifest.with_name("repository.lock")):
            copy(lock, self.manifest.with_name("Cargo.lock"))

    def compile(self, program: Program) -> Path:
        target = f"{self.name}-{program.feature}"
        command = ["cargo", "rustc", "--manifest-path", str(self.manifest)]
        command += ["--target-dir", os.environ.get("CARGO_TARGET_DIR") or str(WORK / "target")]
        command += [f"--{program.kind}", target, "--features", program.feature]
        command += ["--message-format", "json-render-diagnostics"]
        command += ["--", f"-Copt-level={program.opt_level}"]
        finished = run(command, self.log(f"build-{program.feature}"))
        if finished.status == 0:
            for line in finished.output.splitlines():
                if line.startswith("{") and (path := json.loads(line).get("executable")):
                    return Path(path)
        raise finished.error(f"{target} does not build")


def quoted(path: Path) -> str:
    return json.dumps(str(path), ensure_ascii=False)


def holds(file: Path, content: bytes) -> bool:
    return file.exists() and file.read_bytes() == content


def write(file: Path, content: bytes) -> bool:
    """Says whether the file changed. If not, it keeps its date, so that cargo rebuilds nothing."""
    if holds(file, content):
        return False
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content)
    return True


def copy(original: Path, file: Path) -> bool:
    return write(file, original.read_bytes())
