//! The committed examples are fresh, and their tests find faults.

use crate::project::{Project, ROOT};

#[test]
fn the_committed_tests_are_fresh() {
    let suites = [
        ("ebanking", "login"),
        ("ebanking", "payments"),
        ("vending", "vending"),
        ("calculator", "calculator"),
        ("sessions", "sessions"),
        ("stack", "stack"),
        ("traffic_light", "traffic_light"),
        ("account", "account"),
        ("drinks_machine", "drinks_machine"),
        ("circuit_breaker", "circuit_breaker"),
        ("drinks_network", "drinks_network"),
        ("bank_net", "bank_net"),
        ("deques", "deques"),
    ];
    for (spec, hypotheses) in suites {
        let spec = format!("{ROOT}/specs/{spec}.spec");
        let hypotheses = format!("{ROOT}/hypotheses/{hypotheses}.hyp");
        let out = format!("{ROOT}/generated-tests");
        let arguments = ["--spec", &spec, "--hyp", &hypotheses, "--out", &out, "--check"];
        Project::empty().mbtgen(&arguments).exits(0).says("up to date");
        if hypotheses.ends_with("payments.hyp") || hypotheses.ends_with("deques.hyp") {
            let arguments = [&arguments[..], &["--emit=rust,explore"]].concat();
            Project::empty().mbtgen(&arguments).exits(0).says("up to date");
        }
        if hypotheses.ends_with("vending.hyp") {
            let out = format!("{out}/python");
            let arguments = [&arguments[..4], &["--emit=pytest", "--out", &out, "--check"]];
            Project::empty().mbtgen(&arguments.concat()).exits(0).says("up to date");
        }
    }
}

/// Runs a committed suite on the example bank with one piece of its source replaced.
fn run_on_faulty_bank(suite: &str, right: &str, wrong: &str) -> crate::project::Run {
    let (project, tests) = (Project::empty(), format!("generated-tests/{suite}.rs"));
    project.copy(&[
        &tests,
        &format!("generated-tests/{suite}/interface.rs"),
        "generated-tests/mbtgen_support/oracle.rs",
        "generated-tests/drivers/e_banking.rs",
    ]);
    let bank = include_str!("../../examples/ebanking/lib.rs");
    assert_eq!(bank.matches(right).count(), 1, "{right}");
    project.write("examples/ebanking/lib.rs", bank.replace(right, wrong));
    project.run_tests(&tests).exits(101).says("the system differs from its spec")
}

#[test]
fn the_login_tests_fail_on_faulty_banks() {
    let faults = [
        ("customer.password != given", "customer.password.is_empty()"),
        ("self.challenge_misses >= CHALLENGE_TRIES", "self.challenge_misses > CHALLENGE_TRIES"),
        ("customer.password_misses = 0;", ""),
        ("customer.challenge_misses = 0;", ""),
        ("(customer.cursor + 1) % customer.card.len()", "(customer.cursor + 1).min(2)"),
        ("Phase::Anonymous => Err(Error::Forbidden),", ""),
    ];
    for (right, wrong) in faults {
        run_on_faulty_bank("login", right, wrong);
    }
}

#[test]
fn the_payment_tests_fail_on_faulty_banks() {
    let faults = [
        ("(1..=PAYMENT_LIMIT)", "(1..PAYMENT_LIMIT)"),
        ("(1..=PAYMENT_LIMIT)", "(0..=PAYMENT_LIMIT)"),
        ("amount > balance", "amount >= balance"),
        ("payee.balance += amount;", ""),
        ("*draft = None;", ""),
        ("account.owner == user", "true"),
    ];
    for (right, wrong) in faults {
        run_on_faulty_bank("payments", right, wrong);
    }
}

#[test]
fn a_failure_shows_the_steps_both_answers_and_the_spec() {
    let run = run_on_faulty_bank("login", "PASSWORD_TRIES: u32 = 3", "PASSWORD_TRIES: u32 = 4");
    let report = run.out.split("the system differs from its spec\n").nth(1).unwrap();
    insta::assert_snapshot!(report.lines().take(8).collect::<Vec<_>>().join("\n"));
}

#[test]
fn the_statechart_examples_have_no_warning() {
    for name in ["stack", "traffic_light", "account", "drinks_machine", "ebanking_protocol"] {
        let spec = format!("{ROOT}/specs/{name}.spec");
        let run = Project::empty().mbtgen(&["check", "--spec", &spec]).exits(0);
        assert!(!run.out.contains("warning") && !run.err.contains("warning"), "{run:?}");
    }
}

/// The committed suite of an example fails with each replacement in the example's source.
pub fn finds_each(suite: &str, faults: &[(&str, &str)]) {
    let (project, tests) = (Project::empty(), format!("generated-tests/{suite}.rs"));
    let system = format!("examples/{}/lib.rs", suite.replace('_', "-"));
    project.copy(&[
        &tests,
        &format!("generated-tests/{suite}/interface.rs"),
        "generated-tests/mbtgen_support/oracle.rs",
        &format!("generated-tests/drivers/{suite}.rs"),
        &system,
    ]);
    let source = project.read(&system);
    for &(right, wrong) in faults {
        assert_eq!(source.matches(right).count(), 1, "{right}");
        project.write(&system, source.replace(right, wrong));
        project.run_tests(&tests).exits(101).says("the system differs from its spec");
    }
}

#[test]
fn the_stack_tests_fail_on_faulty_stacks() {
    let faults = [
        // The wrong target: a pop leads from `Full` to `Empty`.
        ("self.size = top;", "self.size = if self.size == CAPACITY { 0 } else { top };"),
        ("get_mut(self.size)", "get_mut(self.size.min(CAPACITY - 1))"),
        ("*slot = Some(item);", "*slot = Some(item); self.slots[..=self.size].rotate_right(1);"),
    ];
    finds_each("stack", &faults);
}

#[test]
fn the_traffic_light_tests_fail_on_faulty_lights() {
    let faults = [
        // The wrong target, which shows only after the light resumes.
        ("=> Self::Suspended(phase)", "=> Self::Suspended(phase.next())"),
        ("Self::Running(_) | Self::Suspended(_)", "Self::Running(_)"),
        ("(Self::Off, Command::PowerOn)", "(Self::Off | Self::Suspended(_), Command::PowerOn)"),
    ];
    finds_each("traffic_light", &faults);
}

#[test]
fn the_account_tests_fail_on_faulty_accounts() {
    let faults = [
        // The wrong target: reopening leads to `InCredit`.
        ("*self = Self::default();", "*self = Self::Open { balance: 1 };"),
        ("*self.balance_mut()? != 0", "*self.balance_mut()? > 0"),
        ("rest < -OVERDRAFT", "rest <= -OVERDRAFT"),
    ];
    finds_each("account", &faults);
}

#[test]
fn the_drinks_machine_tests_fail_on_faulty_machines() {
    let faults = [
        // The wrong target: a refill leads to `Serving`.
        ("self.tray = Tray::Ready;", "self.tray = Tray::Occupied;"),
        ("self.tray != Tray::Ready", "self.tray == Tray::OutOfCups"),
        ("self.refund() - price", "self.escrow - price"),
    ];
    finds_each("drinks_machine", &faults);
}
