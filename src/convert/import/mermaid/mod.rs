//! A state diagram of Mermaid as a statechart.
//!
//! A label is free text, so all of it names an operation, also where it looks like a guard or an action.

mod lines;
mod parse;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashMap;

use super::names::spelled;
use super::outline::{CONFIGURATION, Kind, Outline, State, Transition, configuration};
use super::script::{Code, Location, Origin};
use super::{Imported, Input, MOST_NAME_BYTES, MOST_NESTING, require_few_transitions, too_deep};
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::lexer::is_identifier;
use mbtgen_core::namespace::Namespace;
use mbtgen_core::source::Span;
use parse::{Arrow, Diagram, Scope};

const LABELS: &str =
    "Each label is an operation, which is refused in the states that have no arrow for it.";
const GUARDS: &str = "Guards and actions in labels are only parts of the names. To give them meaning, write them in OCL.";
const UNLABELLED: &str = "An arrow without a label is an operation that is named after its target.";
const CHOICES: &str = "Each way through a choice is an operation of its own.";

const COMPLETION: &str = "An arrow without a label leaves a composite state that has an end only once it has come to that end.";

/// It leads from a state to a state, through any choices.
struct Way<'a> {
    labels: Vec<&'a str>,
    first: &'a Arrow,
    last: &'a Arrow,
}

struct Builder<'a> {
    input: Input<'a>,
    diagram: &'a Diagram<'a>,
    names: Namespace,
    /// By node.
    states: Vec<String>,
    members: FxHashMap<Scope, Vec<usize>>,
    /// The arrows that leave a node, or the start of a scope.
    leaving: FxHashMap<Result<usize, Scope>, Vec<&'a Arrow>>,
    /// The final state of each scope that has one.
    ends: FxHashMap<Scope, String>,
    operations: IndexSet<String>,
    notes: IndexSet<String>,
    /// How many arrows have been followed.
    followed: usize,
}

pub fn read(input: Input<'_>) -> Imported<Outline> {
    let diagram = &parse::parse(input)?;
    let mut builder = Builder::new(input, diagram);
    if !builder.leaving.contains_key(&Err(Scope::default())) {
        let error = input.error(None, "the diagram has no start");
        return Err(error.help("point to the first state, as in `[*] --> Idle`").into());
    }
    builder.require_starts_inside()?;
    let mut chart = State::default();
    builder.fill(&mut chart, Scope::default(), 0)?;
    let atomic =
        chart.all().into_iter().filter(|state| state.children.is_empty() && !state.is_history());
    let query = configuration(&Vec::from_iter(atomic.map(|state| state.name.clone())));
    let operations = builder.operations.iter().map(|name| format!("operation {}", spelled(name)));
    Ok(Outline {
        kind: "Mermaid diagram",
        declarations: vec![operations.collect(), query],
        notes: builder.notes.into_iter().collect(),
        left_out: diagram.left_out.clone(),
        chart,
        ..Outline::default()
    })
}

impl<'a> Builder<'a> {
    fn new(input: Input<'a>, diagram: &'a Diagram<'a>) -> Self {
        let (mut names, mut states) = (Namespace::default(), Vec::new());
        let (mut members, mut leaving, mut ends) = (
            FxHashMap::<_, Vec<_>>::default(),
            FxHashMap::<_, Vec<_>>::default(),
            FxHashMap::default(),
        );
        for (number, (id, node)) in diagram.nodes.iter().enumerate() {
            let title = node
                .title
                .as_deref()
                .filter(|title| is_identifier(title) && title.len() <= MOST_NAME_BYTES);
            states.push(names.claim(title.unwrap_or(id), "_"));
            members.entry(node.scope).or_default().extend((!node.is_choice).then_some(number));
        }
        for arrow in &diagram.arrows {
            leaving.entry(arrow.source.ok_or(arrow.scope)).or_default().push(arrow);
            if arrow.target.is_none() {
                ends.entry(arrow.scope).or_insert_with(|| names.claim("End", "_"));
            }
        }
        let (operations, notes) = (IndexSet::new(), [LABELS.to_owned()].into());
        Self {
            input,
            diagram,
            names,
            states,
            members,
            leaving,
            ends,
            operations,
            notes,
            followed: 0,
        }
    }

    /// Two parts that each start with a state of one name are meant to have one each.
    fn require_starts_inside(&self) -> Imported<()> {
        let nodes = &self.diagram.nodes;
        for arrow in self.diagram.arrows.iter().filter(|arrow| arrow.source.is_none()) {
            let Some(target) = arrow.target else { continue };
            let outwards = |scope: &Scope| scope.owner.map(|owner| nodes[owner].scope);
            let around = std::iter::successors(Some(nodes[target].scope), outwards);
            if !around.take(MOST_NESTING + 1).any(|scope| scope == arrow.scope) {
                let name = &self.states[target];
                let message =
                    format!("this start leads to `{name}`, which is in another state or region");
                let help = format!(
                    "to Mermaid, a name is one state wherever it stands; name the other apart, as in `state \"{name}\" as {name}2`"
                );
                return Err(Diagnostic::error(arrow.span, message).help(help).into());
            }
        }
        Ok(())
    }

    /// Gives the state the substates and the start of the scope.
    fn fill(&mut self, state: &mut State, scope: Scope, depth: usize) -> Imported<()> {
        if depth > MOST_NESTING {
            return Err(self.input.error(None, too_deep()).into());
        }
        for node in self.members.get(&scope).cloned().unwrap_or_default() {
            state.children.push(self.state(node, depth)?);
        }
        state.children.extend(
            self.ends
                .get(&scope)
                .map(|name| State { kind: Kind::Final, ..State::named(name.clone()) }),
        );
        match self.leaving.get(&Err(scope)).map_or(&[][..], Vec::as_slice) {
            [] if let [first, _, ..] =
                &Vec::from_iter(state.children.iter().filter(|child| !child.is_history()))[..] =>
            {
                let first = &first.name;
                self.notes
                    .insert(format!("`{}` has no start, so it begins with `{first}`.", state.name));
            }
            [] => {}
            [only] if self.is_plain(only) => state.initial = vec![self.target(only)],
            _ => {
                let start = State {
                    transitions: self.transitions(Err(scope))?,
                    ..State::named(self.names.claim("Start", "_"))
                };
                state.children.insert(0, start);
            }
        }
        Ok(())
    }

    fn state(&mut self, number: usize, depth: usize) -> Imported<State> {
        let node = &self.diagram.nodes[number];
        let mut state = State::named(self.states[number].clone());
        if let Some(owner) = node.scope.owner.filter(|_| node.has_moved) {
            self.notes.insert(format!(
                "`{}` is inside `{}`, since Mermaid puts a state in the last composite state that mentions it.",
                state.name, self.states[owner]
            ));
        }
        if let Some(history) = self.history(number)? {
            self.notes.insert(format!(
                "`{}` is taken for a history, which resumes the state around it.",
                state.name
            ));
            return Ok(history);
        }
        let words = Vec::from_iter(
            node.title
                .iter()
                .filter(|title| **title != state.name)
                .chain(&node.descriptions)
                .cloned(),
        );
        state.comment = (!words.is_empty()).then(|| words.join("; "));
        state.transitions = self.transitions(Ok(number))?;
        if node.dividers == 0 {
            self.fill(&mut state, Scope { owner: Some(number), region: 0 }, depth + 1)?;
            return Ok(state);
        }
        for region in 0..=node.dividers {
            let name = self.names.claim(format!("{}_{}", state.name, region + 1), "_");
            let mut own = State { kind: Kind::Region, ..State::named(name) };
            self.fill(&mut own, Scope { owner: Some(number), region }, depth + 1)?;
            state.children.push(own);
        }
        Ok(state)
    }

    /// Mermaid has no histories, so people draw a state that reads `H` or `[H]`, with a `*` if it is deep.
    fn history(&self, number: usize) -> Imported<Option<State>> {
        let Some((id, node)) = self.diagram.nodes.get_index(number) else { return Ok(None) };
        let drawn = node.title.as_deref().unwrap_or(id);
        let is_bracketed = drawn.ends_with("[H]") || drawn.ends_with("[H*]");
        let kind = match drawn {
            "[H]" => Some(Kind::History),
            "H" if node.title.is_some() => Some(Kind::History),
            "H*" | "[H*]" => Some(Kind::DeepHistory),
            _ => None,
        };
        let leaving = self.leaving.get(&Ok(number)).map_or(&[][..], Vec::as_slice);
        let has_only_a_default =
            leaving.len() <= 1 && leaving.iter().all(|arrow| self.is_plain(arrow));
        match kind.filter(|_| node.scope.owner.is_some() && has_only_a_default) {
            Some(kind) => {
                let initial = leaving.iter().map(|arrow| self.target(arrow)).collect();
                Ok(Some(State { kind, initial, ..State::named(self.states[number].clone()) }))
            }
            None if is_bracketed => {
                let arrow = self
                    .diagram
                    .arrows
                    .iter()
                    .find(|arrow| [arrow.source, arrow.target].contains(&Some(number)));
                let error = self.input.error(
                    arrow.map(|arrow| arrow.span),
                    format!("the history `{drawn}` cannot be translated"),
                );
                let help = "declare it inside the state that it resumes, as `state \"[H]\" as Back`, with at most one arrow out of it and no label on that";
                Err(error.help(help).into())
            }
            None => Ok(None),
        }
    }

    /// It has no label, and leads to no choice.
    fn is_plain(&self, arrow: &Arrow) -> bool {
        arrow.label.is_empty()
            && arrow.target.is_none_or(|node| !self.diagram.nodes[node].is_choice)
    }

    fn target(&self, arrow: &Arrow) -> String {
        arrow
            .target
            .map_or_else(|| self.ends[&arrow.scope].clone(), |node| self.states[node].clone())
    }

    fn transitions(&mut self, source: Result<usize, Scope>) -> Imported<Vec<Transition>> {
        let mut all = IndexMap::<String, (String, Span, Option<Code>)>::new();
        for Way { labels, first, last } in self.ways(source, 0)? {
            let target = self.target(last);
            let operation = self.operation(&labels, &target);
            let guard = self.completion(first);
            let (known, span, _) =
                all.entry(operation.clone()).or_insert((target.clone(), last.span, guard));
            if *known != target {
                let error = Diagnostic::error(
                    last.span,
                    format!("`{operation}` leads from one state to both `{known}` and `{target}`"),
                );
                return Err(error
                    .related(*span, "the first arrow")
                    .help("tell the labels apart, as in `pay [valid]` and `pay [declined]`")
                    .into());
            } else if operation == CONFIGURATION {
                let error = Diagnostic::error(
                    last.span,
                    format!("this arrow has the label `{CONFIGURATION}`"),
                );
                return Err(error
                    .help("rename it, as the query for the active states has that name")
                    .into());
            }
            self.operations.insert(operation);
        }
        let transition = |(name, (target, _, guard))| Transition {
            trigger: Some(name),
            guard,
            targets: vec![target],
            ..Transition::default()
        };
        Ok(all.into_iter().map(transition).collect())
    }

    /// As in UML, an arrow without a label waits for the ends inside the state that it leaves.
    fn completion(&mut self, arrow: &Arrow) -> Option<Code> {
        let owner = arrow.source.filter(|_| arrow.label.is_empty())?;
        let regions = (0..=self.diagram.nodes[owner].dividers)
            .map(|region| Scope { owner: Some(owner), region });
        let ends =
            Vec::from_iter(regions.filter_map(|scope| Some(vec![self.ends.get(&scope)?.clone()])));
        let origin =
            Origin { title: "this arrow".to_owned(), place: Location::At(arrow.span), owner: None };
        let guard = Code::in_one_of_each(&ends, &origin.into())?;
        self.notes.insert(COMPLETION.to_owned());
        Some(guard)
    }

    fn ways(&mut self, source: Result<usize, Scope>, depth: usize) -> Imported<Vec<Way<'a>>> {
        let mut ways = Vec::new();
        for arrow in self.leaving.get(&source).cloned().unwrap_or_default() {
            self.followed += 1;
            require_few_transitions(self.followed, arrow.span)?;
            let own = Some(&*arrow.label).filter(|label| !label.is_empty());
            let Some(choice) = arrow.target.filter(|node| self.diagram.nodes[*node].is_choice)
            else {
                ways.push(Way { labels: Vec::from_iter(own), first: arrow, last: arrow });
                continue;
            };
            let onward =
                if depth < MOST_NESTING { self.ways(Ok(choice), depth + 1)? } else { Vec::new() };
            if onward.is_empty() {
                return Err(Diagnostic::error(
                    arrow.span,
                    "this arrow leads to a choice from which a way never comes to a state",
                )
                .into());
            }
            self.notes.insert(CHOICES.to_owned());
            ways.extend(onward.into_iter().map(|way| Way {
                labels: own.into_iter().chain(way.labels).collect(),
                first: arrow,
                ..way
            }));
        }
        Ok(ways)
    }

    fn operation(&mut self, labels: &[&str], target: &str) -> String {
        if labels.is_empty() {
            self.notes.insert(UNLABELLED.to_owned());
            return format!("to_{target}");
        }
        if labels.iter().any(|label| label.contains(['[', '/'])) {
            self.notes.insert(GUARDS.to_owned());
        }
        labels.join(", ")
    }
}
