//! The path condition of a sequence, and the forks of one step.

use rustc_hash::FxHashSet;

use crate::solver::{Answer, Path, Solver};
use crate::symbolic::{Chooser, Meeting, Reach, Stop, Stopped};
use crate::term::{Term, Terms};
use mbtgen_core::model::Value;

#[derive(Clone, Default)]
pub struct Conditions {
    /// What a test's inputs must meet, the bounds included.
    pub path: Path,
    /// Once there is a bound: it, and facts that hold for inputs of every size. Only these prove.
    unbounded: Option<(Obstacle, Vec<Term>)>,
    /// The facts that only keep tests within the bounds.
    pub bounds: Vec<Term>,
    /// No input is known to get here. The path then holds only what any such input would meet.
    pub undecided: Option<Obstacle>,
}

/// Why something could be neither shown nor ruled out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Obstacle {
    Effort,
    Collection,
    Depth,
    CollectionOrDepth,
    Size,
    Decimals,
}

impl Conditions {
    pub fn on(path: Path) -> Self {
        Self { path, ..Self::default() }
    }

    /// These conditions and one more, unless that is proved impossible.
    pub fn with(
        &self,
        terms: &Terms,
        solver: &mut Solver<'_>,
        condition: Term,
        doubt: Term,
    ) -> Option<Self> {
        let loosely = terms.or(condition, doubt);
        if loosely == Term::FALSE {
            return None;
        }
        let asked = if self.undecided.is_some() { loosely } else { condition };
        let obstacle = match (solver.ask(&self.path, asked), &self.unbounded) {
            (Answer::Yes(changes), _) => {
                let mut next = self.clone();
                next.path.adopt(&changes);
                next.path.add(terms, asked);
                if let Some((_, facts)) = &mut next.unbounded {
                    facts.extend(terms.conjuncts(&loosely));
                }
                return Some(next);
            }
            (Answer::No, None) if asked == loosely => return None,
            (Answer::No, bound) => {
                bound.as_ref().map_or(Obstacle::CollectionOrDepth, |(obstacle, _)| *obstacle)
            }
            (Answer::Unknown, _) => Obstacle::Effort,
        };
        let mut next = self.given_up(obstacle);
        match solver.assume(&mut next.path, loosely) {
            Answer::No => None,
            Answer::Yes(_) | Answer::Unknown => Some(next),
        }
    }

    /// Keeps tests within a bound, without letting proofs rely on it.
    pub fn bound(
        &mut self,
        terms: &Terms,
        solver: &mut Solver<'_>,
        within: Term,
        obstacle: Obstacle,
    ) {
        if within == Term::TRUE || self.undecided.is_some() {
            return;
        }
        let (known, _) = self.unbounded.get_or_insert_with(|| (obstacle, self.path.facts.clone()));
        if *known != obstacle {
            *known = Obstacle::CollectionOrDepth;
        }
        match solver.assume(&mut self.path, within) {
            Answer::Yes(_) => self.bounds.extend(terms.conjuncts(&within)),
            Answer::No => *self = self.given_up(obstacle),
            Answer::Unknown => *self = self.given_up(Obstacle::Effort),
        }
    }

    fn given_up(&self, obstacle: Obstacle) -> Self {
        let facts = self.unbounded.as_ref().map_or(&self.path.facts, |(_, facts)| facts);
        let path = Path { facts: facts.clone(), witness: self.path.witness.clone() };
        let undecided = self.undecided.or(Some(obstacle));
        Self { undecided, ..Self::on(path) }
    }
}

/// A path through a step that is still to be run: the answers that lead to it, and its conditions.
pub struct Fork {
    script: Vec<usize>,
    pub conditions: Conditions,
}

/// A step is run once for each of its paths. Up to the fork, it follows the script.
pub struct Forker<'s, 't> {
    terms: &'t Terms,
    solver: &'s mut Solver<'t>,
    script: Vec<usize>,
    position: usize,
    pub conditions: Conditions,
    /// The last is the next in order.
    pub others: Vec<Fork>,
    /// The outcomes of decisions that were proved infeasible.
    pub infeasible: usize,
    /// Inputs that recurse past the bound, and so may recurse without end.
    pub suspects: Vec<Vec<Value>>,
    pub meetings: Option<&'s mut Meetings>,
}

/// Where the paths of one step have been. The system picks the order of its moves, so orders that do
/// the same would only give the same test again.
pub struct Meetings {
    pub seen: FxHashSet<Meeting>,
    /// The pattern says something about the messages, so their order counts.
    pub minds_messages: bool,
}

impl Fork {
    pub fn first(conditions: Conditions) -> Self {
        Self { script: Vec::new(), conditions }
    }
}

impl<'s, 't> Forker<'s, 't> {
    pub fn new(terms: &'t Terms, solver: &'s mut Solver<'t>, fork: Fork) -> Self {
        let Fork { script, conditions } = fork;
        Self {
            terms,
            solver,
            script,
            position: 0,
            conditions,
            others: Vec::new(),
            infeasible: 0,
            suspects: Vec::new(),
            meetings: None,
        }
    }

    fn scripted(&mut self) -> Option<usize> {
        self.position += 1;
        self.script.get(self.position - 1).copied()
    }
}

impl Chooser for Forker<'_, '_> {
    fn choose(&mut self, options: &[(Term, Term)]) -> Stopped<usize> {
        if let Some(choice) = self.scripted() {
            return Ok(choice);
        }
        let mut possible = Vec::new();
        for (index, &(condition, doubt)) in options.iter().enumerate() {
            // A sure option changes nothing, so the conditions need no copy.
            let next = match condition {
                Term::TRUE if doubt == Term::FALSE => Some(None),
                _ => self.conditions.with(self.terms, self.solver, condition, doubt).map(Some),
            };
            self.infeasible += usize::from(next.is_none() && index < 2 && options.len() > 1);
            possible.extend(next.map(|next| (index, next)));
        }
        let mut possible = possible.into_iter();
        let (choice, next) = possible.next().ok_or(Stop::DeadEnd)?;
        for (index, conditions) in possible.rev() {
            let script = self.script.iter().copied().chain([index]).collect();
            let conditions = conditions.unwrap_or_else(|| self.conditions.clone());
            self.others.push(Fork { script, conditions });
        }
        if let Some(next) = next {
            self.conditions = next;
        }
        self.script.push(choice);
        Ok(choice)
    }

    fn reach(&mut self, condition: Term) -> Reach {
        const ANSWERS: [Reach; 3] = [Reach::Never, Reach::OnlyPastBounds, Reach::Maybe];
        if let Some(answer) = self.scripted() {
            return ANSWERS[answer];
        }
        let answer = match self.conditions.with(self.terms, self.solver, condition, Term::FALSE) {
            None => Reach::Never,
            Some(next)
                if next.undecided == self.conditions.undecided
                    || next.undecided == Some(Obstacle::Effort) =>
            {
                Reach::Maybe
            }
            Some(_) => Reach::OnlyPastBounds,
        };
        self.script.extend(ANSWERS.iter().position(|each| *each == answer));
        answer
    }

    fn meet(&mut self, mut meeting: Meeting) -> Stopped<()> {
        if self.scripted().is_some() {
            return Ok(());
        }
        self.script.push(0);
        let Some(Meetings { seen, minds_messages }) = &mut self.meetings else { return Ok(()) };
        if !*minds_messages {
            meeting.messages.clear();
        }
        if seen.insert(meeting) { Ok(()) } else { Err(Stop::DeadEnd) }
    }

    fn exclude(&mut self, condition: Term) {
        if self.scripted().is_some() {
            return;
        }
        self.script.push(0);
        if self.suspects.is_empty()
            && let Answer::Yes(changes) = self.solver.ask(&self.conditions.path, condition)
        {
            let mut path = self.conditions.path.clone();
            path.adopt(&changes);
            self.suspects.push(path.witness);
        }
        self.conditions.bound(self.terms, self.solver, self.terms.not(condition), Obstacle::Depth);
    }
}

impl Obstacle {
    pub fn explanation(self) -> &'static str {
        match self {
            Self::Effort => {
                "the solver gave up: raise `--effort`, or narrow the inputs with `where`"
            }
            Self::Collection => {
                "no input within the bound on collections fits: raise `--max-collection`"
            }
            Self::Depth => {
                "no input within the bound on recursion and ranges fits: raise `--max-depth`"
            }
            Self::CollectionOrDepth => {
                "no input within the bounds fits: raise `--max-collection` or `--max-depth`"
            }
            Self::Size => "the step is too large to solve: fix some of its inputs in the pattern",
            Self::Decimals => {
                "no short decimal that is clear of the borders fits: give the input in the pattern"
            }
        }
    }
}
