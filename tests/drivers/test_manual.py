"""Runs the commands of the manual and of `--help`. `tests/cli/docs.rs` has the tutorial."""

import re
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

# These take too long to run twice, or are the checks themselves.
RUN_BY_CI = (
    "./demo",
    "./wheel",
    "pytest tests",
    "./with-z3 cargo test",
    "drivers/test",
    "benches/case-studies/run",
    "MBTGEN=path benches/case-studies/run",
    "examples/study",
    "cargo build",
    "cd wallet",
    "cargo test",
    "mbtgen --spec specs/drinks_network.spec --hyp hypotheses/drinks_network.hyp",
    "mbtgen verify --spec specs/drinks_network.spec",
)
# These install a program, or run one that the checks do not have.
OTHER_TOOLS = (
    "cargo install",
    "./with-z3 cargo install",
    "cargo nextest",
    "pip install",
    "npm ",
    "npx ",
    "code ",
)


def commands():
    pages = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    text = "".join(page.read_text("utf-8") for page in pages if page.stem != "tutorial")
    blocks = re.findall(r"^```sh\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    lines = re.sub(r"\\\n\s*", "", "".join(blocks)).splitlines()
    return [line for line in dict.fromkeys(lines) if not line.startswith(RUN_BY_CI + OTHER_TOOLS)]


@pytest.fixture
def checkout(tmp_path, mbtgen):
    """A copy of what the commands write to, and links to the rest."""
    shutil.copytree(ROOT / "generated-tests", tmp_path / "generated-tests")
    for name in ["specs", "hypotheses", "drivers", "examples", "tests"]:
        (tmp_path / name).symlink_to(ROOT / name)
    (tmp_path / "target").symlink_to(mbtgen.parents[1])
    shutil.copy(ROOT / "tests/fuzz/seeds/turnstile.dot", tmp_path)


@pytest.mark.parametrize("command", commands())
def test_a_command_of_the_manual(command, checkout, shell):
    shell(command)


def test_the_talk_with_prolog(checkout, shell):
    page = (ROOT / "docs/prolog.md").read_text("utf-8")
    export, start, query, *answer = page.split("```console\n")[1].split("\n```")[0].splitlines()
    shell(export.removeprefix("$ "))
    printed = shell(f"echo '{query.removeprefix('?- ')}' | {start.removeprefix('$ ')}")
    assert "\n".join(answer) in printed


def test_the_examples_of_help(shell, tmp_path):
    shell("mbtgen init . --lang python")
    for file in ["specs/stock.spec", "specs/circuit_breaker.spec"]:
        shutil.copy(ROOT / file, tmp_path)
    mapping = (ROOT / "drivers/command/stock.toml").read_text("utf-8")
    (tmp_path / "stock.toml").write_text(mapping.replace("../..", ROOT.as_posix()), "utf-8")
    shutil.copy(ROOT / "tests/fuzz/seeds/turnstile.dot", tmp_path / "machine.dot")
    (tmp_path / "trace.jsonl").write_text('{"op": "balance", "saw": {"result": 0}}\n')
    listing = shell("mbtgen --help").split("Commands:")[1].split("\n\n")[0]
    names = set(re.findall(r"^  (\w+)", listing, re.MULTILINE)) - {"help", "lsp"}
    for name in ["", *sorted(names)]:
        examples = shell(f"mbtgen {name} --help").split("Examples:\n")[1].split("\n\n")[0]
        assert name in examples
        shell(examples)


@pytest.mark.parametrize("existing", [[], ["tests/__init__.py"], ["wallet.py", "pyproject.toml"]])
def test_init_gives_tests_that_pass_under_pytest(existing, shell, tmp_path):
    for name in existing:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("# mine\n")
    again = shell("mbtgen init . --lang python").splitlines()[-1]
    assert "97 passed" in shell("pytest")
    shell(f"{again} --check")
    assert all((tmp_path / name).read_text() == "# mine\n" for name in existing)
