//! Connects the generated tests to the light in `examples/traffic-light`.

#[path = "../../examples/traffic-light/lib.rs"]
mod light;

use super::interface::*;
use light::{Command, Light, Phase};

pub fn start() -> impl Driver {
    Light::default()
}

fn obey(light: &mut Light, command: Command) -> Answer {
    let next = light.after(command).ok_or(Refused)?;
    if next == *light {
        return Ok(Reply::new());
    }
    *light = next;
    let aspect = match light {
        Light::Off => Aspect::Dark,
        Light::Running(Phase::Stop) => Aspect::Red,
        Light::Running(Phase::Prepare) => Aspect::RedAmber,
        Light::Running(Phase::Go) => Aspect::Green,
        Light::Running(Phase::Clear) => Aspect::Amber,
        Light::Suspended(_) => Aspect::Flashing,
    };
    Ok(Reply::new().emit(Message::Show { aspect }))
}

impl Driver for Light {
    fn switch_on(&mut self) -> Answer {
        obey(self, Command::PowerOn)
    }

    fn switch_off(&mut self) -> Answer {
        obey(self, Command::PowerOff)
    }

    fn tick(&mut self, contested: bool) -> Answer {
        obey(self, Command::Advance { contested })
    }

    fn suspend(&mut self) -> Answer {
        obey(self, Command::Suspend)
    }

    fn resume(&mut self) -> Answer {
        obey(self, Command::Resume)
    }
}
