//! Ends a run on Ctrl-C, SIGTERM or SIGHUP, with the results so far.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use mbtgen_core::limits;

/// How long interrupted work gets to end its drivers in good order.
const GRACE: Duration = Duration::from_secs(1);
const GLANCE: Duration = Duration::from_millis(50);

/// It cuts the steps under way short.
static IS_INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

pub fn is_interrupted() -> bool {
    IS_INTERRUPTED.load(Ordering::Relaxed)
}

/// A second signal exits at once, with this status. The drivers' groups end with this process.
#[cfg(unix)]
pub fn listen(status: i32) {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
    use signal_hook::flag;

    let hang_up = (!is_ignored(SIGHUP)).then_some(SIGHUP);
    for signal in [SIGINT, SIGTERM].into_iter().chain(hang_up) {
        // Without a handler the signal still ends the run, only with no report.
        _ = flag::register_conditional_shutdown(signal, status, IS_INTERRUPTED.clone())
            .and_then(|_| flag::register(signal, IS_INTERRUPTED.clone()));
    }
}

#[cfg(not(unix))]
pub fn listen(_: i32) {}

/// As `nohup` leaves SIGHUP.
#[cfg(unix)]
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: zeroes are a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Does the work on a thread of its own, since nothing can stop a long call of the solver. If it is
/// not done soon after an interruption, `give_up` is called, and the process exits with its status.
pub fn unless_stuck<T: Send>(work: impl Fn() -> T + Sync, give_up: impl FnOnce() -> i32) -> T {
    let (sender, receiver) = mpsc::channel::<()>();
    let work = &work;
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(limits::stack_bytes());
        let worker = thread.spawn_scoped(scope, move || {
            let _hangs_up_when_done = sender;
            work()
        });
        let Ok(worker) = worker else { return work() };
        let mut interrupted_at = None;
        while receiver.recv_timeout(GLANCE) == Err(RecvTimeoutError::Timeout) {
            if is_interrupted() && interrupted_at.get_or_insert_with(Instant::now).elapsed() > GRACE
            {
                std::process::exit(give_up());
            }
        }
        worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
