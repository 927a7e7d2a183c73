//! One of Z3's solvers.
//!
//! This calls the C interface, since the `z3` crate offers neither Z3's plain solver, which is made
//! in a twentieth of the time, nor a cheap count of the work done.

use std::ffi::CStr;

use z3::Context;
use z3::ast::{Ast, Dynamic};
use z3_sys::*;

/// Z3 counts its work, which repeats exactly. The clock only stops what it forgets to count.
const BACKSTOP_MILLISECONDS_PER_EFFORT: u32 = 20;

/// Holds a reference to the solver, and to the model of the last question if it had one.
pub struct Session {
    context: Context,
    solver: Z3_solver,
    model: Option<Z3_model>,
}

// SAFETY, for each call below: the context outlives `self`, the solver and the model are counted
// references into it, and each expression is a live one of the same context.
impl Session {
    /// With tactics, Z3 picks its method by the formula, so long as no scope is opened.
    pub fn new(has_tactics: bool, effort: u32) -> Option<Self> {
        let context = Context::thread_local();
        let z3 = context.get_z3_context();
        unsafe {
            let solver = if has_tactics { Z3_mk_solver(z3) } else { Z3_mk_simple_solver(z3) }?;
            Z3_solver_inc_ref(z3, solver);
            let session = Self { context, solver, model: None };
            let params = Z3_mk_params(z3)?;
            let name = |name: &CStr| Z3_mk_string_symbol(z3, name.as_ptr());
            Z3_params_inc_ref(z3, params);
            let backstop = effort.saturating_mul(BACKSTOP_MILLISECONDS_PER_EFFORT).max(5000);
            Z3_params_set_uint(z3, params, name(c"rlimit")?, effort.saturating_mul(1000));
            Z3_params_set_uint(z3, params, name(c"timeout")?, backstop);
            // The newer arithmetic solver ignores `rlimit` on nonlinear questions in Z3 4.8.
            Z3_params_set_uint(z3, params, name(c"smt.arith.solver")?, 2);
            // Z3 would take Ctrl-C as "give up on this question", and the run would go on.
            Z3_params_set_bool(z3, params, name(c"ctrl_c")?, false);
            Z3_solver_set_params(z3, solver, params);
            Z3_params_dec_ref(z3, params);
            Some(session)
        }
    }

    pub fn push(&mut self) {
        unsafe { Z3_solver_push(self.context.get_z3_context(), self.solver) }
    }

    pub fn pop(&mut self, scopes: usize) {
        unsafe { Z3_solver_pop(self.context.get_z3_context(), self.solver, scopes as u32) }
    }

    pub fn assert(&mut self, fact: &Dynamic) {
        unsafe { Z3_solver_assert(self.context.get_z3_context(), self.solver, fact.get_z3_ast()) }
    }

    /// Whether the facts can all hold. There is no answer if Z3 gives up.
    pub fn check(&mut self) -> Option<bool> {
        let z3 = self.context.get_z3_context();
        self.forget_model();
        match unsafe { Z3_solver_check(z3, self.solver) } {
            Z3_L_FALSE => Some(false),
            Z3_L_TRUE => unsafe {
                let model = Z3_solver_get_model(z3, self.solver)?;
                Z3_model_inc_ref(z3, model);
                self.model = Some(model);
                Some(true)
            },
            _ => None,
        }
    }

    /// In the model that the last check found.
    pub fn value(&self, expression: &Dynamic) -> Option<Dynamic> {
        let z3 = self.context.get_z3_context();
        let mut value = expression.get_z3_ast();
        unsafe {
            Z3_model_eval(z3, self.model?, value, true, &mut value)
                .then(|| Dynamic::wrap(&self.context, value))
        }
    }

    /// All that the context has done so far, in the units of the effort.
    pub fn work(&self) -> u64 {
        let z3 = self.context.get_z3_context();
        unsafe {
            let Some(all) = Z3_solver_get_statistics(z3, self.solver) else { return 0 };
            Z3_stats_inc_ref(z3, all);
            let is_count = |at: &u32| {
                CStr::from_ptr(Z3_stats_get_key(z3, all, *at)) == c"rlimit count"
                    && Z3_stats_is_uint(z3, all, *at)
            };
            let at = (0..Z3_stats_size(z3, all)).rfind(is_count);
            let count = at.map_or(0, |at| Z3_stats_get_uint_value(z3, all, at));
            Z3_stats_dec_ref(z3, all);
            u64::from(count) / 1000
        }
    }

    fn forget_model(&mut self) {
        if let Some(model) = self.model.take() {
            unsafe { Z3_model_dec_ref(self.context.get_z3_context(), model) }
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.forget_model();
        unsafe { Z3_solver_dec_ref(self.context.get_z3_context(), self.solver) }
    }
}
