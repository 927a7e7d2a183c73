"""The command-line driver, against the program in examples/stock."""

STOCK = (
    *("--spec", "specs/stock.spec"),
    *("--hyp", "hypotheses/stock.hyp"),
    *("--driver", "drivers/command/stock.toml"),
)


def test_the_correct_program_passes(run):
    status, report, output = run(*STOCK, "--jobs", 2)
    assert status == 0, output
    assert {test["verdict"] for test in report["tests"]} == {"pass"}


def test_an_item_that_stays_listed_is_found(run, monkeypatch):
    monkeypatch.setenv("STOCK_FAULT", "keeps-sold-out")
    status, _, output = run(*STOCK)
    assert status == 1, output
    assert "soldOut" in output
    assert "`list` answers with a wrong value" in output


def test_a_crash_fails_the_test(run, monkeypatch):
    monkeypatch.setenv("STOCK_FAULT", "aborts-when-full")
    status, _, output = run(*STOCK)
    assert status == 1, output
    assert "`stock` crashed (signal: 6" in output
