//! A vending machine whose controller is a tokio task. `specs/vending.spec` says what it must do.

use std::time::Duration;

use tokio::sync::{mpsc, oneshot};

const MOTOR_TIME: Duration = Duration::from_millis(1);

#[derive(Clone, Copy, Debug)]
pub enum Input {
    Coin,
    Water,
    Coke,
}

#[derive(Clone, Copy, Debug)]
pub enum Output {
    Credited,
    CreditTooLow,
    Water,
    Coke,
    Coins(u32),
}

/// The front of a machine. Its controller ends when this is dropped.
pub struct Panel(mpsc::Sender<(Input, oneshot::Sender<Vec<Output>>)>);

impl Panel {
    /// Must be called within a tokio runtime.
    pub fn switch_on() -> Self {
        let (sender, mut inputs) = mpsc::channel(1);
        let panel = Self(sender);
        tokio::spawn(async move {
            let mut credit = 0;
            while let Some((input, reply)) = inputs.recv().await {
                println!("{input:?} at a credit of {credit}");
                _ = reply.send(control(&mut credit, input).await);
            }
        });
        panel
    }

    /// Gives nothing if the controller has stopped.
    pub async fn enter(&self, input: Input) -> Option<Vec<Output>> {
        let (reply, outputs) = oneshot::channel();
        self.0.send((input, reply)).await.ok()?;
        outputs.await.ok()
    }
}

async fn control(credit: &mut u32, input: Input) -> Vec<Output> {
    let (drink, price) = match input {
        Input::Coin => {
            *credit += 1;
            return vec![Output::Credited];
        }
        Input::Water => (Output::Water, 1),
        Input::Coke => (Output::Coke, 2),
    };
    if *credit < price {
        return vec![Output::CreditTooLow];
    }
    tokio::time::sleep(MOTOR_TIME).await;
    match std::mem::take(credit) - price {
        0 => vec![drink],
        change => vec![drink, Output::Coins(change)],
    }
}
