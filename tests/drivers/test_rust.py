"""One Rust driver serves `cargo test` and `mbtgen run`, on a plain system and on one with tokio."""

import os
import shutil
import subprocess

import pytest

VENDING = ["--spec", "specs/vending.spec", "--hyp", "hypotheses/vending.hyp"]
LOGIN = ["--spec", "specs/ebanking.spec", "--hyp", "hypotheses/login.hyp"]


def seed(path, right, wrong):
    source = path.read_text()
    assert source.count(right) == 1
    path.write_text(source.replace(right, wrong))


def failures(report):
    return [test["message"] for test in report["tests"] if test["verdict"] == "fail"]


@pytest.fixture
def bank(root, tmp_path):
    """Builds the committed driver of the bank, with a piece of the bank replaced, or none."""

    def build(*fault):
        shutil.copytree(root / "generated-tests", tmp_path / "generated-tests")
        library = tmp_path / "examples/ebanking/lib.rs"
        library.parent.mkdir(parents=True)
        shutil.copy(root / "examples/ebanking/lib.rs", library)
        if fault:
            seed(library, *fault)
        source, binary = tmp_path / "generated-tests/login/serve.rs", tmp_path / "driver"
        subprocess.run(["rustc", "--edition=2021", source, "-o", binary], check=True)
        return binary

    return build


def test_the_served_bank_passes(run, bank):
    status, report, output = run(*LOGIN, "--driver", bank())
    assert (status, bool(report["tests"])) == (0, True), output


def test_a_bank_that_allows_a_fourth_password_fails(run, bank):
    driver = bank("PASSWORD_TRIES: u32 = 3", "PASSWORD_TRIES: u32 = 4")
    status, report, output = run(*LOGIN, "--driver", driver)
    assert status == 1, output
    assert any("errorUserBlocked" in message for message in failures(report))


def test_a_bank_that_panics_fails(run, bank):
    driver = bank("customer.password_misses = 0;", 'assert!(given.is_empty(), "no ledger");')
    status, report, output = run(*LOGIN, "--driver", driver)
    assert status == 1, output
    assert all("no ledger" in message for message in failures(report))


def test_the_bank_that_picks_tokens_and_challenges_passes(run, root, tmp_path):
    source, driver = root / "generated-tests/sessions/serve.rs", tmp_path / "driver"
    subprocess.run(["rustc", "--edition=2021", source, "-o", driver], check=True)
    spec = ["--spec", "specs/sessions.spec"]
    for inputs in [
        [*spec, "--hyp", "hypotheses/sessions.hyp"],
        ["--suite", "generated-tests/sessions.json"],
        [*spec, "--walk", "500"],
    ]:
        status, report, output = run(*inputs, "--retries", "0", "--driver", driver)
        assert (status, bool(report["tests"])) == (0, True), output


@pytest.fixture
def cargo(mbtgen, root, tmp_path):
    """Runs cargo in a copy of drivers/rust that has its generated tests."""
    crate = tmp_path / "drivers/rust"
    shutil.copytree(root / "drivers/rust", crate, ignore=shutil.ignore_patterns("target"))
    shutil.copytree(root / "examples/vending-tokio", tmp_path / "examples/vending-tokio")
    shutil.copy(root / "examples/rustfmt.toml", tmp_path / "examples")
    generate = [mbtgen, *VENDING, "--emit", "rust", "--out", crate / "tests"]
    subprocess.run(generate, cwd=root, check=True)
    environment = {**os.environ, "CARGO_TARGET_DIR": str(root / "drivers/rust/target")}

    def cargo(*args, status=0):
        done = subprocess.run(
            ["cargo", *args], cwd=crate, env=environment, capture_output=True, text=True
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    # The copies share a build of tokio, but cargo would take the last copy's machine for this one.
    cargo("clean", "--package", "vending-tokio")
    return cargo


TOKIO_DRIVER = "drivers/rust/target/debug/examples/driver"


def test_the_tokio_machine_passes_both_ways(run, cargo):
    cargo("fmt", "--check")
    cargo("clippy", "--locked", "--all-targets", "--", "--deny=warnings")
    tested = cargo("test", "--locked")
    status, report, output = run(*VENDING, "--driver", TOKIO_DRIVER)
    assert (status, bool(report["tests"])) == (0, True), output
    assert f"{len(report['tests'])} passed" in tested


def test_a_tokio_machine_that_keeps_the_credit_fails_both_ways(run, cargo, tmp_path):
    seed(tmp_path / "examples/vending-tokio/lib.rs", "std::mem::take(credit)", "*credit")
    tested = cargo("test", "--locked", status=101)
    status, report, output = run(*VENDING, "--driver", TOKIO_DRIVER)
    assert status == 1, output
    assert "expected: sends NotEnoughMoney" in tested
    assert f"{len(failures(report))} failed" in tested
