//! Random statecharts, as text, and run by the rules that the manual gives for charts written by hand.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt::Write;

use fastrand::Rng;

use mbtgen_core::interpret::Call;
use mbtgen_core::model::{Model, OperationId, Value};

pub const OPERATIONS: [&str; 3] = ["a", "b", "c"];
const SIGNALS: [&str; 2] = ["s", "t"];

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Plain,
    Parallel,
    History { is_deep: bool },
}

struct Node {
    kind: Kind,
    parent: usize,
    children: Vec<usize>,
    initial: usize,
    /// Whether it has an entry and an exit.
    acts: bool,
}

#[derive(Clone, Copy)]
enum Guard {
    None,
    Argument,
    Count(u8),
    IsIn(usize),
}

struct Arrow {
    source: usize,
    trigger: Option<&'static str>,
    guard: Guard,
    targets: Vec<usize>,
    is_local: bool,
    counts: bool,
    raises: Option<&'static str>,
}

/// The first node is the chart, and the others follow in the order written.
pub struct Chart {
    nodes: Vec<Node>,
    arrows: Vec<Arrow>,
}

#[derive(Default)]
pub struct Machine {
    active: BTreeSet<usize>,
    memories: BTreeMap<usize, Vec<usize>>,
    count: u8,
    pool: VecDeque<(&'static str, u8)>,
    pub log: Vec<String>,
}

impl Chart {
    pub fn new(rng: &mut Rng, with_signals: bool) -> Self {
        let mut chart = Self { nodes: Vec::new(), arrows: Vec::new() };
        chart.add_node(rng, 0, 0);
        let all = 1..chart.nodes.len();
        let states = Vec::from_iter(all.clone().filter(|id| !chart.is_history(*id)));
        for _ in 0..2 * states.len() {
            let (source, first) = (states[rng.usize(..states.len())], rng.usize(all.clone()));
            let second = rng
                .choice(&states)
                .copied()
                .filter(|own| !chart.is_history(first) && chart.are_orthogonal(first, *own));
            let targets = if rng.u8(..5) == 0 {
                Vec::new()
            } else {
                [first].into_iter().chain(second).collect()
            };
            let is_local = !targets.is_empty()
                && targets.iter().all(|own| chart.is_inside(*own, source))
                && rng.bool();
            let trigger = match rng.u8(..if with_signals { 10 } else { 7 }) {
                0..7 => rng.choice(OPERATIONS),
                7..9 => rng.choice(SIGNALS),
                _ => None,
            };
            let guard = match (trigger, rng.u8(..6)) {
                (None, _) | (_, 0) => Guard::Count(rng.u8(..3)),
                (_, 1) => Guard::Argument,
                (_, 2) => Guard::IsIn(states[rng.usize(..states.len())]),
                _ => Guard::None,
            };
            let raises = rng.choice(SIGNALS).filter(|_| with_signals && rng.u8(..5) == 0);
            let counts = trigger.is_none() || rng.u8(..3) == 0;
            chart.arrows.push(Arrow { source, trigger, guard, targets, is_local, counts, raises });
        }
        chart
    }

    fn add_node(&mut self, rng: &mut Rng, parent: usize, depth: u8) -> usize {
        let (id, has_children) =
            (self.nodes.len(), depth == 0 || depth < 4 && rng.u8(..2 + depth / 2) == 0);
        let kind =
            if has_children && depth > 0 && rng.bool() { Kind::Parallel } else { Kind::Plain };
        self.nodes.push(Node {
            kind,
            parent,
            children: Vec::new(),
            initial: id + 1,
            acts: rng.bool(),
        });
        for _ in (0..rng.u8(2..4)).filter(|_| has_children) {
            let child = self.add_node(rng, id, depth + 1);
            self.nodes[id].children.push(child);
        }
        if has_children && kind == Kind::Plain {
            let inside = (id + 1..self.nodes.len()).filter(|own| !self.is_history(*own));
            self.nodes[id].initial = rng.choice(Vec::from_iter(inside)).unwrap();
        }
        if has_children && depth > 0 && rng.bool() {
            let (kind, initial) = (
                Kind::History { is_deep: rng.bool() },
                *rng.choice(&self.nodes[id].children).unwrap(),
            );
            self.nodes.push(Node { kind, parent: id, children: Vec::new(), initial, acts: false });
        }
        id
    }

    fn is_history(&self, id: usize) -> bool {
        matches!(self.nodes[id].kind, Kind::History { .. })
    }

    fn ancestors(&self, id: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(id), |own| (*own != 0).then(|| self.nodes[*own].parent)).skip(1)
    }

    fn is_inside(&self, id: usize, outer: usize) -> bool {
        self.ancestors(id).any(|own| own == outer)
    }

    fn are_orthogonal(&self, a: usize, b: usize) -> bool {
        let common = self.ancestors(a).find(|own| self.is_inside(b, *own));
        a != b
            && !self.is_inside(a, b)
            && !self.is_inside(b, a)
            && self.nodes[common.unwrap()].kind == Kind::Parallel
    }

    pub fn spec(&self) -> String {
        let mut spec = "system S { n : 0..2 = 0 }\nmessage log(text : String)\n".to_owned();
        OPERATIONS.iter().for_each(|name| _ = writeln!(spec, "operation {name}(k : 0..1)"));
        SIGNALS.iter().for_each(|name| _ = writeln!(spec, "signal {name}(k : 0..2)"));
        let tests = (1..self.nodes.len()).filter(|id| !self.is_history(*id));
        let tests = Vec::from_iter(tests.map(|id| format!("C.isIn(S{id})")));
        _ = writeln!(spec, "query look : Sequence(Boolean) = Sequence{{{}}}", tests.join(", "));
        self.write(0, "statechart C", &mut spec);
        spec
    }

    fn write(&self, id: usize, head: &str, spec: &mut String) {
        let node = &self.nodes[id];
        _ = writeln!(spec, "{head} {{");
        if node.kind == Kind::Plain && !node.children.is_empty() {
            _ = writeln!(spec, "initial: S{}", node.initial);
        }
        if node.acts && id > 0 {
            _ = writeln!(spec, "entry: ^log('enter {id}')  exit: ^log('exit {id}')");
        }
        for (number, arrow) in self.arrows.iter().enumerate().filter(|own| own.1.source == id) {
            let trigger = arrow.trigger.map_or("always".to_owned(), |name| format!("on {name}(k)"));
            let guard = match arrow.guard {
                Guard::None => String::new(),
                Guard::Argument => "[k = 1]".to_owned(),
                Guard::Count(count) => format!("[n = {count}]"),
                Guard::IsIn(state) => format!("[C.isIn(S{state})]"),
            };
            let targets =
                Vec::from_iter(arrow.targets.iter().map(|own| format!("S{own}"))).join(" and ");
            let sign = if arrow.is_local {
                "local ->"
            } else if targets.is_empty() {
                ""
            } else {
                "->"
            };
            let counts = if arrow.counts { " and n = (n@pre + 1) mod 3" } else { "" };
            let raises =
                arrow.raises.map(|name| format!(" and ^{name}(n@pre)")).unwrap_or_default();
            _ = writeln!(
                spec,
                "{trigger} {guard} {sign} {targets} / ^log('take {number}'){counts}{raises}"
            );
        }
        for child in (id + 1..self.nodes.len()).filter(|own| self.nodes[*own].parent == id) {
            match (self.nodes[child].kind, node.kind) {
                (Kind::History { is_deep }, _) => {
                    let deep = if is_deep { "deep " } else { "" };
                    _ = writeln!(spec, "{deep}history S{child} -> S{}", self.nodes[child].initial)
                }
                (_, Kind::Parallel) => self.write(child, &format!("region S{child}"), spec),
                _ => self.write(child, &format!("state S{child}"), spec),
            }
        }
        *spec += "}\n";
    }

    /// There is none if it does not come to rest.
    pub fn start(&self) -> Option<Machine> {
        let (mut machine, mut entered) = (Machine::default(), BTreeSet::new());
        self.add_entries(&machine, &[self.nodes[0].initial], 0, &mut entered);
        machine.active = entered;
        self.complete(&mut machine).map(|()| machine)
    }

    pub fn configuration(&self, machine: &Machine) -> Vec<bool> {
        (1..self.nodes.len())
            .filter(|id| !self.is_history(*id))
            .map(|id| machine.active.contains(&id))
            .collect()
    }

    /// Whether the operation is accepted. There is no answer if the step does not come to rest.
    pub fn step(
        &self,
        machine: &mut Machine,
        operation: &'static str,
        argument: u8,
    ) -> Option<bool> {
        machine.log.clear();
        let is_taken = self.microstep(machine, Some(operation), argument);
        let is_named = self.arrows.iter().any(|arrow| arrow.trigger == Some(operation));
        self.complete(machine).map(|()| is_taken || !is_named)
    }

    fn complete(&self, machine: &mut Machine) -> Option<()> {
        let is_at_rest = |_: &usize| {
            !self.microstep(machine, None, 0)
                && machine
                    .pool
                    .pop_front()
                    .map(|(signal, argument)| self.microstep(machine, Some(signal), argument))
                    .is_none()
        };
        (0..=mbtgen_core::limits::ROUNDS).find(is_at_rest).map(drop)
    }

    fn selected(&self, machine: &Machine, trigger: Option<&str>, argument: u8) -> Vec<usize> {
        let is_enabled = |arrow: &Arrow| {
            arrow.trigger == trigger
                && match arrow.guard {
                    Guard::None => true,
                    Guard::Argument => argument == 1,
                    Guard::Count(count) => machine.count == count,
                    Guard::IsIn(state) => machine.active.contains(&state),
                }
        };
        let leaves = machine.active.iter().filter(|own| self.nodes[**own].children.is_empty());
        let enabled = leaves.filter_map(|leaf| {
            let mut states = [*leaf].into_iter().chain(self.ancestors(*leaf));
            states.find_map(|state| {
                self.arrows.iter().position(|own| own.source == state && is_enabled(own))
            })
        });
        let mut kept = Vec::<usize>::new();
        for later in indexmap::IndexSet::<usize>::from_iter(enabled) {
            let clashes = |earlier: &usize| {
                !self.exits(machine, *earlier).is_disjoint(&self.exits(machine, later))
            };
            let is_outer = |earlier: &usize| {
                self.is_inside(self.arrows[later].source, self.arrows[*earlier].source)
            };
            if kept.iter().filter(|earlier| clashes(earlier)).all(is_outer) {
                kept.retain(|earlier| !clashes(earlier));
                kept.push(later);
            }
        }
        kept
    }

    fn domain(&self, arrow: usize) -> Option<usize> {
        let Arrow { source, targets, is_local, .. } = &self.arrows[arrow];
        let suits = |own: &usize| {
            self.nodes[*own].kind == Kind::Plain
                && targets.iter().all(|target| self.is_inside(*target, *own))
        };
        if *is_local {
            Some(*source)
        } else {
            self.ancestors(*source).find(suits).filter(|_| !targets.is_empty())
        }
    }

    fn exits(&self, machine: &Machine, arrow: usize) -> BTreeSet<usize> {
        let is_left =
            |own: &usize| self.domain(arrow).is_some_and(|domain| self.is_inside(*own, domain));
        machine.active.iter().copied().filter(is_left).collect()
    }

    fn microstep(&self, machine: &mut Machine, trigger: Option<&str>, argument: u8) -> bool {
        let mut arrows = self.selected(machine, trigger, argument);
        let left = BTreeSet::from_iter(arrows.iter().flat_map(|arrow| self.exits(machine, *arrow)));
        for (id, node) in self.nodes.iter().enumerate().filter(|own| left.contains(&own.1.parent)) {
            let Kind::History { is_deep } = node.kind else { continue };
            let is_kept = |own: &usize| match is_deep {
                true => self.nodes[*own].children.is_empty() && self.is_inside(*own, node.parent),
                false => self.nodes[*own].parent == node.parent,
            };
            machine.memories.insert(id, machine.active.iter().copied().filter(is_kept).collect());
        }
        machine.log.extend(
            left.iter().rev().filter(|own| self.nodes[**own].acts).map(|own| format!("exit {own}")),
        );
        machine.active.retain(|own| !left.contains(own));
        arrows.sort_by(|a, b| {
            let [a, b] = [a, b].map(|own| self.arrows[*own].source);
            if self.is_inside(a, b) || self.is_inside(b, a) { b.cmp(&a) } else { a.cmp(&b) }
        });
        let mut entered = BTreeSet::new();
        for (number, arrow) in arrows.iter().map(|own| (*own, &self.arrows[*own])) {
            machine.log.push(format!("take {number}"));
            machine.pool.extend(arrow.raises.map(|signal| (signal, machine.count)));
            machine.count = (machine.count + u8::from(arrow.counts)) % 3;
            self.domain(number)
                .into_iter()
                .for_each(|domain| self.add_entries(machine, &arrow.targets, domain, &mut entered));
        }
        machine.log.extend(
            entered.iter().filter(|own| self.nodes[**own].acts).map(|own| format!("enter {own}")),
        );
        machine.active.extend(entered);
        !arrows.is_empty()
    }

    /// The targets, what lies between them and the domain, and what those start with.
    fn add_entries(
        &self,
        machine: &Machine,
        targets: &[usize],
        domain: usize,
        entered: &mut BTreeSet<usize>,
    ) {
        let effective = targets.iter().flat_map(|own| match machine.memories.get(own) {
            Some(memory) => memory.clone(),
            None => vec![if self.is_history(*own) { self.nodes[*own].initial } else { *own }],
        });
        let targets = Vec::from_iter(effective);
        let between = Vec::from_iter(
            targets
                .iter()
                .flat_map(|own| self.ancestors(*own).take_while(|outer| *outer != domain)),
        );
        entered.extend(targets.iter().chain(&between));
        for id in targets.iter().chain(&between).copied().chain([domain]) {
            let node = &self.nodes[id];
            if node.kind == Kind::Parallel {
                for region in node.children.iter().copied() {
                    if !entered.contains(&region) {
                        self.add_region(machine, region, entered);
                    }
                }
            } else if targets.contains(&id) && !node.children.is_empty() {
                self.add_entries(machine, &[node.initial], id, entered);
            }
        }
    }

    fn add_region(&self, machine: &Machine, region: usize, entered: &mut BTreeSet<usize>) {
        let node = &self.nodes[region];
        entered.insert(region);
        match node.kind {
            Kind::Parallel => {
                node.children.iter().for_each(|own| self.add_region(machine, *own, entered))
            }
            _ if node.children.is_empty() => {}
            _ => self.add_entries(machine, &[node.initial], region, entered),
        }
    }
}

/// Each operation but the queries, with 0 and with 1 if it has a parameter.
pub fn all_calls(model: &Model) -> Vec<Call> {
    let mut calls = Vec::new();
    for (id, operation) in model.operations.iter().enumerate().filter(|each| !each.1.is_query) {
        for value in 0..=operation.parameters.len() {
            let arguments = vec![Value::integer(value); operation.parameters.len()];
            calls.push(Call { operation: OperationId(id), sender: None, arguments });
        }
    }
    calls
}

pub fn random_call(model: &Model, rng: &mut Rng) -> Option<Call> {
    rng.choice(all_calls(model))
}
