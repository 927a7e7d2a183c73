//! Boxes that threads share. With `--cfg fault`, `bump` loses updates.

use std::sync::Mutex;
use std::time::Duration;

use super::interface::*;

#[derive(Default)]
struct Boxes(Mutex<Vec<i64>>);

pub fn start() -> impl Driver {
    shared::sharing(Boxes::default())
}

impl shared::Driver for Boxes {
    type Crate = usize;

    fn make(&self) -> Answer<usize> {
        std::thread::sleep(Duration::from_millis(1));
        let mut all = self.0.lock().unwrap();
        all.push(0);
        Ok(Reply::returning(all.len() - 1))
    }

    fn bump(&self, b: &mut usize) -> Answer<i64> {
        let earlier = self.0.lock().unwrap()[*b];
        std::thread::sleep(Duration::from_millis(1));
        let mut all = self.0.lock().unwrap();
        all[*b] = 1 + if cfg!(fault) { earlier } else { all[*b] };
        Ok(Reply::returning(all[*b]))
    }
}
