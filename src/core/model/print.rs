//! Lists a model as text, to show what a notation was lowered to. No program reads it back.
//!
//! ```text
//! operation check(k : 0..9) {          operation check(k : 0..9)
//!   pre: k > 0                           admits ...
//!   post: ^done()                        pre decision0(not ($0 <= 0))
//! }                                      send done()
//! ```
//!
//! `$0` is the first slot of a frame, which starts with the arguments. `self` is the system. A name in
//! backticks is one that a lowering made up. Spans, and the help of each fault, are left out.

use super::assertion::{Act, Automaton, Cause, Claim, Edge, Source};
use super::{
    AttributeId, Class, Connective, Expr, ExprKind, InstanceTest, Iteration, IteratorKind,
    Milestone, Model, Operation, OperationId, Parameter, Post, Primitive, Role, SYSTEM, Time,
};
use crate::lexer::is_identifier;

pub fn listing(model: &Model) -> String {
    let mut printer = Printer { model, text: String::new(), depth: 0 };
    printer.all();
    printer.text
}

struct Printer<'a> {
    model: &'a Model,
    text: String,
    depth: usize,
}

impl Printer<'_> {
    fn line(&mut self, line: impl AsRef<str>) {
        self.text += &format!("{}{}\n", "  ".repeat(self.depth), line.as_ref());
    }

    fn block(&mut self, head: impl AsRef<str>, body: impl FnOnce(&mut Self)) {
        if self.depth == 0 && !self.text.is_empty() {
            self.text.push('\n');
        }
        self.line(head);
        self.depth += 1;
        body(self);
        self.depth -= 1;
    }

    fn post_block(&mut self, head: impl AsRef<str>, post: &Post) {
        self.block(head, |printer| printer.post(post));
    }

    fn all(&mut self) {
        let model = self.model;
        for class in &model.classes {
            self.block(format!("class {}", name(&class.name)), |printer| printer.class(class));
        }
        self.block("initially", Self::initial_state);
        for (number, def) in model.defs.iter().enumerate() {
            let head = format!("def {}#{number}", name(&def.name));
            self.block(head, |printer| printer.line(printer.expr(&def.body)));
        }
        for operation in &model.operations {
            let word = if operation.is_query { "query" } else { "operation" };
            let parameters = joined(&operation.parameters, |each| self.parameter(each));
            let head = format!("{word} {}({parameters})", name(&operation.name));
            self.block(head, |printer| printer.operation(operation));
        }
        for invariant in &model.invariants {
            self.post_block(format!("check {}", invariant.title), &invariant.check);
        }
        for invariant in &model.assured {
            self.post_block(format!("assured {}", invariant.title), &invariant.check);
        }
        for property in &model.claims.properties {
            let head = format!("property {}", name(&property.name));
            self.block(head, |printer| printer.claim(&property.claim));
        }
        for assertion in &model.claims.assertions {
            let head = format!("assertion {}", name(&assertion.name));
            self.block(head, |printer| printer.automaton(&assertion.automaton));
        }
    }

    fn class(&mut self, class: &Class) {
        if let Some(base) = class.base {
            self.line(format!("extends {}", name(&self.model[base].name)));
        }
        for id in &class.attributes {
            let attribute = &self.model[*id];
            let domain = self.model.show_domain(&attribute.domain);
            let mut line = format!("{} : {domain}", name(&attribute.name));
            if attribute.role != Role::Written {
                line += &format!("  -- {:?}", attribute.role);
            }
            self.line(line);
        }
    }

    fn initial_state(&mut self) {
        let model = self.model;
        for (id, object) in model.initial.objects() {
            let owner = name(&model.object_names[id.0]);
            for (attribute, value) in model[object.class].attributes.iter().zip(&object.fields) {
                let attribute = self.attribute(*attribute);
                self.line(format!("{owner}.{attribute} = {}", model.show(value)));
            }
        }
    }

    fn operation(&mut self, operation: &Operation) {
        if let Some(actor) = operation.actor {
            self.line(format!("from {}", name(&self.model[actor].name)));
        }
        if let Some(result) = &operation.result {
            self.line(format!("result : {}", self.model.show_domain(result)));
        }
        for pick in &operation.picks {
            let input = self.parameter(&pick.input);
            self.line(format!("pick ${} is {input}  -- {:?}", pick.slot.0, pick.kind));
        }
        for (number, alias) in operation.aliases.iter().enumerate() {
            self.line(format!("alias{number} = {}", self.expr(alias)));
        }
        for condition in &operation.admits {
            self.line(format!("admits {}", self.expr(condition)));
        }
        for (word, gate) in [("assume", &operation.assume), ("pre", &operation.pre)] {
            if let Some(gate) = gate {
                self.line(format!("{word} {}", self.expr(&gate.condition)));
            }
        }
        for ground in &operation.grounds {
            self.line(format!("refuses if {}", self.expr(&ground.is_unmet)));
            ground.reason.iter().for_each(|reason| self.post(reason));
        }
        self.post(&operation.post);
    }

    fn post(&mut self, post: &Post) {
        let model = self.model;
        match post {
            Post::Sequence(posts) => posts.iter().for_each(|post| self.post(post)),
            Post::Statement(_, body) => self.post(body),
            Post::Let(slot, value) => self.line(format!("let ${} = {}", slot.0, self.expr(value))),
            Post::If(condition, then, otherwise) => {
                self.post_block(format!("if {}", self.expr(condition)), then);
                if !otherwise.is_nothing() {
                    self.post_block("else", otherwise);
                }
            }
            Post::ForAll { element, source, body } => {
                self.post_block(format!("for ${} in {}", element.0, self.expr(source)), body);
            }
            Post::Microstep(body) => self.post_block("microstep", body),
            Post::InOrder(body) => self.post_block("in order", body),
            Post::Repeat(repeat) => {
                self.post_block("repeat", &repeat.body);
                self.line(format!("while {}", self.expr(&repeat.again)));
            }
            Post::Mark(milestone, machine) => {
                let what = match *milestone {
                    Milestone::Takes(id) => format!("takes {}", model[id].title),
                    Milestone::Enters(id) => format!("enters {}", model[id].name),
                };
                self.line(format!("mark {} {what}", self.expr(machine)));
            }
            Post::Overlap(both, condition) => {
                let both = joined(both, |id| model[*id].title.clone());
                self.line(format!("overlap of {both} where {}", self.expr(condition)));
            }
            Post::Measure(measure) => self.line(format!("measure {}", self.expr(&measure.code))),
            Post::Create(slot, class, _) => {
                self.line(format!("let ${} = new {}", slot.0, name(&model[*class].name)));
            }
            Post::Destroy(object, _) => self.line(format!("delete {}", self.expr(object))),
            Post::Store(store) => {
                let [object, value] = [&store.object, &store.value].map(|part| self.expr(part));
                self.line(format!("{object}.{} := {value}", self.attribute(store.attribute)));
            }
            Post::Return(value) => self.line(format!("result := {}", self.expr(value))),
            Post::Send(send) => {
                let message = name(&model[send.message].name);
                let mut line = format!("send {message}({})", self.exprs(&send.arguments));
                if let Some(receiver) = &send.receiver {
                    line += &format!(" to {}", self.expr(receiver));
                }
                self.line(line);
            }
            Post::Require(required) => {
                let mut line = format!("require {}", self.expr(&required.condition));
                if !required.site.message.is_empty() {
                    line += &format!("  -- {}", required.site.message);
                }
                self.line(line);
            }
            Post::Condition(gate, _) => self.line(format!("where {}", self.expr(&gate.condition))),
        }
    }

    fn claim(&mut self, claim: &Claim) {
        match claim {
            Claim::Possibly(condition) => self.line(format!("possibly {}", self.expr(condition))),
            Claim::Always(condition, _) => self.line(format!("always {}", self.expr(condition))),
            Claim::Bracketed { surely, perhaps } => {
                self.line(format!("always: surely where {}", self.expr(surely)));
                self.line(format!("always: only where {}", self.expr(perhaps)));
            }
            Claim::Scenario(_, Some(automaton)) => self.automaton(automaton),
            Claim::Scenario(_, None) => self.line("a scenario that no watcher can follow"),
        }
    }

    fn automaton(&mut self, automaton: &Automaton) {
        for (word, all) in [("key", &automaton.key), ("var", &automaton.variables)] {
            all.iter().for_each(|each| self.line(format!("{word} {}", self.parameter(each))));
        }
        for (letter, form) in automaton.forms() {
            let operation = |id: OperationId| name(&self.model[id].name);
            let source = match form.source {
                Source::Operation(id) => operation(id),
                Source::Refusal(id) => format!("refusal of {}", operation(id)),
                Source::End(id) => format!("end of {}", operation(id)),
                Source::Message(id) => format!("^{}", name(&self.model[id].name)),
                Source::Symbol(number) => name(&automaton.symbols[number]),
            };
            self.line(format!("letter{letter} has {source}{}", self.guard(form.test.as_ref())));
        }
        automaton.starts.iter().for_each(|edge| self.edge(automaton, edge));
        for place in &automaton.places {
            self.block(format!("state {}  -- {:?}", name(&place.name), place.kind), |printer| {
                place.edges.iter().for_each(|edge| printer.edge(automaton, edge));
            });
        }
    }

    fn edge(&mut self, automaton: &Automaton, edge: &Edge) {
        let cause = match edge.cause {
            Cause::Start => "start".to_owned(),
            Cause::Letter(number) => format!("letter{number}"),
            Cause::Timer(number) => format!("timer{number}"),
        };
        let word = if edge.rank == 0 { "on".to_owned() } else { format!("rank {} on", edge.rank) };
        let guard = self.guard(edge.guard.as_ref());
        let target = name(&automaton.places[edge.target].name);
        self.block(format!("{word} {cause}{guard} -> {target}"), |printer| {
            for act in &edge.acts {
                printer.line(match act {
                    Act::Set(all) => {
                        joined(all, |(slot, value)| format!("${slot} := {}", printer.expr(value)))
                    }
                    Act::Start(timer, delay) => format!("timer{timer} := {}", printer.expr(delay)),
                    Act::Stop(timer) => format!("stop timer{timer}"),
                });
            }
        });
    }

    fn guard(&self, guard: Option<&Expr>) -> String {
        guard.map_or(String::new(), |guard| format!(" [{}]", self.expr(guard)))
    }

    fn expr(&self, expr: &Expr) -> String {
        let model = self.model;
        let at = |time: &Time| if *time == Time::Before { "@pre" } else { "" };
        match &expr.kind {
            ExprKind::Constant(value) => model.show(value),
            ExprKind::Local(slot) => format!("${}", slot.0),
            ExprKind::Alias(number) => format!("alias{number}"),
            ExprKind::Sender => "sender".to_owned(),
            ExprKind::Result => "result".to_owned(),
            ExprKind::Named(SYSTEM) => "self".to_owned(),
            ExprKind::Named(id) => name(&model.object_names[id.0]),
            ExprKind::Attribute(object, id, time) => {
                format!("{}.{}{}", self.expr(object), self.attribute(*id), at(time))
            }
            ExprKind::AllInstances(class) => format!("all({})", name(&model[*class].name)),
            ExprKind::IsInstance(object, test) => {
                let test = match *test {
                    InstanceTest::KindOf(class) => format!("a {}", name(&model[class].name)),
                    InstanceTest::TypeOf(class) => format!("just a {}", name(&model[class].name)),
                    InstanceTest::Alive => "alive".to_owned(),
                };
                format!("({} is {test})", self.expr(object))
            }
            ExprKind::Before(inner) => format!("({})@pre", self.expr(inner)),
            ExprKind::Call(def, arguments, time) => {
                let arguments = self.exprs(arguments);
                format!("{}#{}{}({arguments})", name(&model[*def].name), def.0, at(time))
            }
            ExprKind::Let(slot, value, body) => {
                format!("(let ${} = {} in {})", slot.0, self.expr(value), self.expr(body))
            }
            ExprKind::Strict(function, bindings, body) => {
                let bindings =
                    joined(bindings, |(slot, value)| format!("${} = {}", slot.0, self.expr(value)));
                format!("({function} with {bindings} in {})", self.expr(body))
            }
            ExprKind::If(parts) => {
                let [condition, then, otherwise] = parts.each_ref().map(|part| self.expr(part));
                format!("(if {condition} then {then} else {otherwise})")
            }
            ExprKind::Logic(Connective::And, operands) => self.infix("and", &operands[..]),
            ExprKind::Logic(Connective::Or, operands) => self.infix("or", &operands[..]),
            ExprKind::Decision(id, inner) => format!("decision{}({})", id.0, self.expr(inner)),
            ExprKind::Apply(primitive, operands) => self.application(primitive, operands),
            ExprKind::Iterate(iteration) => self.iteration(iteration),
            ExprKind::Probed(probed) => format!("probed({})", self.expr(&probed.inner)),
        }
    }

    fn application(&self, primitive: &Primitive, operands: &[Expr]) -> String {
        match primitive {
            Primitive::Equal => self.infix("=", operands),
            Primitive::AtMost => self.infix("<=", operands),
            Primitive::AtLeast => self.infix(">=", operands),
            Primitive::Add => self.infix("+", operands),
            Primitive::Subtract => self.infix("-", operands),
            Primitive::Multiply => self.infix("*", operands),
            Primitive::Not => format!("not {}", self.exprs(operands)),
            Primitive::Field(field) => format!("{}.{}", self.exprs(operands), name(field)),
            Primitive::Collection(kind) => format!("{}{{{}}}", kind.name(), self.exprs(operands)),
            Primitive::Tuple(fields) => {
                let field = |(field, value)| format!("{field} = {}", self.expr(value));
                format!("Tuple{{{}}}", joined(fields.iter().zip(operands), field))
            }
            Primitive::Matches(regex) => {
                format!("Matches({}, {:?})", self.exprs(operands), regex.source)
            }
            // Any other is shown by its name in `Primitive`, which is where to look it up.
            other => format!("{other:?}({})", self.exprs(operands)),
        }
    }

    fn iteration(&self, Iteration { iterator, source, element, body }: &Iteration) -> String {
        let iterator = match iterator {
            IteratorKind::Select => "select".to_owned(),
            IteratorKind::Collect(kind) => format!("collect{}", kind.name()),
            IteratorKind::Join(Connective::And) => "forAll".to_owned(),
            IteratorKind::Join(Connective::Or) => "exists".to_owned(),
            IteratorKind::SortedBy => "sortedBy".to_owned(),
            IteratorKind::Closure => "closure".to_owned(),
            IteratorKind::Fold { accumulator, initial } => {
                format!("fold[${} = {}]", accumulator.0, self.expr(initial))
            }
        };
        format!("{}->{iterator}(${} | {})", self.expr(source), element.0, self.expr(body))
    }

    fn infix(&self, operator: &str, operands: &[Expr]) -> String {
        format!("({} {operator} {})", self.expr(&operands[0]), self.expr(&operands[1]))
    }

    fn exprs(&self, all: &[Expr]) -> String {
        joined(all, |expr| self.expr(expr))
    }

    fn attribute(&self, id: AttributeId) -> String {
        name(&self.model[id].name)
    }

    fn parameter(&self, parameter: &Parameter) -> String {
        format!("{} : {}", name(&parameter.name), self.model.show_domain(&parameter.domain))
    }
}

fn name(name: &str) -> String {
    if is_identifier(name) { name.to_owned() } else { format!("`{name}`") }
}

fn joined<T>(all: impl IntoIterator<Item = T>, show: impl FnMut(T) -> String) -> String {
    Vec::from_iter(all.into_iter().map(show)).join(", ")
}
