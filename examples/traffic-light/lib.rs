//! A traffic light. `specs/traffic_light.spec` says what it must do.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Stop,
    Prepare,
    Go,
    Clear,
}

impl Phase {
    fn next(self) -> Self {
        match self {
            Self::Stop => Self::Prepare,
            Self::Prepare => Self::Go,
            Self::Go => Self::Clear,
            Self::Clear => Self::Stop,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    PowerOn,
    PowerOff,
    Advance { contested: bool },
    Suspend,
    Resume,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Light {
    #[default]
    Off,
    Running(Phase),
    /// Keeps the phase to go on from.
    Suspended(Phase),
}

impl Light {
    /// The light after the command, unless the command makes no sense now.
    pub fn after(self, command: Command) -> Option<Self> {
        Some(match (self, command) {
            (Self::Off, Command::PowerOn) => Self::Running(Phase::Stop),
            (Self::Running(_) | Self::Suspended(_), Command::PowerOff) => Self::Off,
            (Self::Running(Phase::Go), Command::Advance { contested: false }) => self,
            (Self::Running(phase), Command::Advance { .. }) => Self::Running(phase.next()),
            (Self::Running(phase), Command::Suspend) => Self::Suspended(phase),
            (Self::Suspended(phase), Command::Resume) => Self::Running(phase),
            _ => return None,
        })
    }
}
