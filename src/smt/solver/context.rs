//! Z3's contexts, of which each worker has its own.

/// What Z3 can decide within its effort depends on what it was asked before in the same context.
pub fn in_new_context<T: Send + Sync>(work: impl FnOnce() -> T + Send + Sync) -> T {
    z3::with_z3_config(&z3::Config::new(), work)
}

/// A context for one worker to come back to, since making one takes as long as a hundred questions.
#[derive(Default)]
pub struct KeptContext(Option<z3::Context>);

// SAFETY: the only other references to the context are made and dropped within `enter`, which has it
// to itself. Z3 lets a context pass from one thread to another.
unsafe impl Send for KeptContext {}

impl KeptContext {
    pub fn enter<T: Send + Sync>(&mut self, work: impl FnOnce() -> T + Send + Sync) -> T {
        match &self.0 {
            Some(context) => z3::with_z3_context(context, work),
            None => {
                let (outcome, context) =
                    in_new_context(|| (work(), Escaping(z3::Context::thread_local())));
                self.0 = Some(context.0);
                outcome
            }
        }
    }
}

/// Lets a context out of the closure that made it, on the same thread.
struct Escaping(z3::Context);

// SAFETY: it is only ever returned to the thread that made it.
unsafe impl Send for Escaping {}
unsafe impl Sync for Escaping {}
