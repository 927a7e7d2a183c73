//! Tells whether an answer always shows a pick.
//!
//! In `choose id : Integer where … in result = id`, only the result that was seen can have been picked. So
//! if that value does not explain an answer, none does, and no solver is needed to say so.

use mbtgen_core::model::hypothesis::Oracle as Rules;
use mbtgen_core::model::{Domain, Expr, ExprKind, Operation, Pick, Post, Primitive, Slot};

/// What one way through the post has done with the pick so far.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Way {
    has_read: bool,
    is_in_result: bool,
    is_in_message: bool,
}

struct Flow<'a> {
    rules: &'a Rules,
    /// The variables that hold the pick, as it is or as a part.
    holders: Vec<Slot>,
    /// Some variable holds the pick at one time, and something else at another.
    is_lost: bool,
    others: Vec<Slot>,
}

/// Whether each way through the post that reads the pick also has it in the answer, unchanged.
pub fn is_always_shown(operation: &Operation, pick: &Pick, rules: &Rules) -> bool {
    // A Real comes back rounded.
    if pick.input.domain.contains(&|part| *part == Domain::Real) {
        return false;
    }
    let mut flow = Flow { rules, holders: vec![pick.slot], is_lost: false, others: Vec::new() };
    let ways = flow.through(&operation.post, vec![Way::default()]);
    !flow.is_lost && ways.iter().all(|way| !way.has_read || way.is_in_result || way.is_in_message)
}

impl Flow<'_> {
    fn through(&mut self, post: &Post, mut ways: Vec<Way>) -> Vec<Way> {
        if post.expressions().into_iter().any(|expr| self.reads(expr)) {
            ways.iter_mut().for_each(|way| way.has_read = true);
        }
        match post {
            Post::Sequence(posts) => {
                return posts.iter().fold(ways, |ways, post| self.through(post, ways));
            }
            Post::Statement(_, inner) | Post::Microstep(inner) | Post::InOrder(inner) => {
                return self.through(inner, ways);
            }
            Post::If(_, then, otherwise) => {
                return joined(self.through(then, ways.clone()), self.through(otherwise, ways));
            }
            Post::ForAll { body, .. } => return self.around(body, ways),
            Post::Repeat(repeat) => return self.around(&repeat.body, ways),
            Post::Let(slot, value) => {
                let holds_it = self.shows(value);
                if holds_it { &mut self.holders } else { &mut self.others }.push(*slot);
                self.is_lost |= self.holders.contains(slot) && self.others.contains(slot);
            }
            Post::Return(value) => {
                ways.iter_mut().for_each(|way| way.is_in_result = self.shows(value));
            }
            Post::Send(send) => {
                let shows = !self.rules.ignored.contains(&send.message)
                    && send.arguments.iter().any(|argument| self.shows(argument));
                ways.iter_mut().for_each(|way| way.is_in_message |= shows);
            }
            Post::Mark(..)
            | Post::Overlap(..)
            | Post::Measure(_)
            | Post::Create(..)
            | Post::Destroy(..)
            | Post::Store(_)
            | Post::Require(_)
            | Post::Condition(..) => {}
        }
        ways
    }

    /// The body runs any number of times.
    fn around(&mut self, body: &Post, mut ways: Vec<Way>) -> Vec<Way> {
        loop {
            let more = joined(ways.clone(), self.through(body, ways.clone()));
            if more.iter().all(|way| ways.contains(way)) {
                return more;
            }
            ways = more;
        }
    }

    fn reads(&self, expr: &Expr) -> bool {
        let mut reads = false;
        expr.walk(&mut |part| {
            reads |= matches!(part.kind, ExprKind::Local(slot) if self.holders.contains(&slot));
        });
        reads
    }

    fn shows(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Local(slot) => self.holders.contains(slot),
            ExprKind::Apply(Primitive::Tuple(_), fields) => {
                fields.iter().any(|each| self.shows(each))
            }
            _ => false,
        }
    }
}

fn joined(first: Vec<Way>, second: Vec<Way>) -> Vec<Way> {
    let mut all = Vec::new();
    for way in first.into_iter().chain(second) {
        if !all.contains(&way) {
            all.push(way);
        }
    }
    all
}
