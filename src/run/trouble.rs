//! Why a step has no answer to judge. Code asks for the kind, and the wording is derived from it.

use std::fmt;

use super::Verdict;

pub struct Trouble {
    pub verdict: Verdict,
    pub kind: TroubleKind,
    /// What was seen in this case.
    pub what: String,
}

/// Problems of one kind, at one operation, are reported as one cause.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TroubleKind {
    // The driver's process.
    NotStarted,
    Late,
    Died,
    UnaskedOutput,
    Interrupted,
    // Its answer.
    Unreadable,
    UnknownMessage,
    RefusalWithMessages,
    SystemFailed,
    DriverFailed,
    /// The call may take effect at any later time, or never.
    Lost,
    NotTogether,

    // The test.
    NoPath,
    PickOutsideTest,
    AnswerUnlisted,
    /// The model's oracle gives this reason.
    Undecided(&'static str),
}

impl Trouble {
    pub fn fail(kind: TroubleKind, what: String) -> Self {
        Self { verdict: Verdict::Fail, kind, what }
    }

    pub fn inconclusive(kind: TroubleKind, what: String) -> Self {
        Self { verdict: Verdict::Inconclusive, kind, what }
    }
}

impl fmt::Display for Trouble {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {}", self.kind, self.what)
    }
}

impl fmt::Display for TroubleKind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::NotStarted => "the driver cannot be started",
            Self::Late => "the driver gave no answer in time",
            Self::Died => "the driver's process ended",
            Self::UnaskedOutput => "the driver wrote more than one line for each request",
            Self::Interrupted => "mbtgen was interrupted",
            Self::Unreadable => "the driver's answer cannot be read",
            Self::UnknownMessage => "the driver's answer has a message that the spec lacks",
            Self::RefusalWithMessages => "a refusal sends nothing",
            Self::SystemFailed => "the driver saw the system fail",
            Self::DriverFailed => "the driver could not do it",
Self::Lost => "the answer was lost",
Self::NotTogether => "the driver cannot make calls at once; it has to answer {\"together\": [[step, …], …]} with {\"together\": [[answer, …], …]}, as the helpers of this release do",
            Self::NoPath => {
                "the test has no path, after a legal choice of the system in an earlier step"
            }
            Self::PickOutsideTest => {
                "the system has picked a value outside the `where` or the `exhaustive` of the test"
            }
            Self::AnswerUnlisted => {
                "the stored test does not list all that the spec allows here; `--spec` lets the model judge"
            }
            Self::Undecided(why) => why,
        })
    }
}
