//! Executable content and the data model, as statements.

use super::Reader;
use super::document::{Element, attribute, children, tag};
use super::events::stays_inside;
use crate::import::Imported;
use crate::import::script::{self, Code, Statement, Variable};

const OWN_PROCESSOR: [&str; 2] = ["scxml", "http://www.w3.org/TR/scxml/#SCXMLEventProcessor"];

fn text(element: Element<'_>) -> String {
    element.children().filter(|child| child.is_text()).filter_map(|child| child.text()).collect()
}

impl<'a> Reader<'a> {
    /// What runs before the first state is entered.
    pub fn start(&mut self) -> Imported<Vec<Statement>> {
        let document = self.document;
        let is_late = document.one_of(document.root, "binding", &["early", "late"])? == "late";
        let mut statements = Vec::new();
        for data in document.all("data") {
            if is_late && data.ancestors().nth(2) != Some(document.root) {
                let error = document.error(data, "is bound late, which cannot be translated");
                return Err(error.help("move it to the top of the document").into());
            }
            statements.extend(self.assignment(data, "id")?);
            self.declared.insert(self.variable(data, "id")?.root().to_owned());
        }
        for script in children(document.root).filter(|child| tag(*child) == "script") {
            statements.extend(self.statements(script)?);
        }
        Ok(statements)
    }

    /// In SCXML, an `<assign>` to what is not there does nothing and raises `error.execution`.
    pub fn require_declared_locations(&self) -> Imported<()> {
        for assign in self.document.all("assign") {
            let variable = self.variable(assign, "location")?;
            let name = variable.root();
            if !self.declared.contains(name) {
                let problem = format!("sets `{name}`, which is not declared");
                let error = self.document.error(assign, &problem);
                let error = error.help(format!("declare it: `<data id=\"{name}\"/>`"));
                return Err(error.suggest(name, self.declared.iter().map(String::as_str)).into());
            }
        }
        Ok(())
    }

    fn variable(&self, element: Element<'a>, name: &str) -> Imported<Variable> {
        let document = self.document;
        let text = self.document.required(element, name)?;
        script::variable(document.input, text, &document.origin(element, name))
    }

    /// What the children of these elements do.
    pub fn content(
        &mut self,
        blocks: impl IntoIterator<Item = Element<'a>>,
    ) -> Imported<Vec<Statement>> {
        let mut statements = Vec::new();
        for element in blocks.into_iter().flat_map(children) {
            for statement in self.statements(element)? {
                statement.append_to(&mut statements);
            }
        }
        Ok(statements)
    }

    pub fn code(&self, element: Element<'a>, name: &str) -> Imported<Code> {
        let document = self.document;
        let text = document.required(element, name)?;
        script::expression(document.input, text, &document.origin(element, name))
    }

    fn statements(&mut self, element: Element<'a>) -> Imported<Vec<Statement>> {
        let document = self.document;
        match tag(element) {
            "assign" => self.assignment(element, "location"),
            "script" => {
                let origin = document.origin(element, "");
                let statements = script::statements(document.input, &text(element), &origin)?;
                let variables = statements.iter().flat_map(Statement::variables);
                self.declared.extend(variables.map(|each| each.root().to_owned()));
                Ok(statements)
            }
            "if" => self.decision(element).map(Vec::from_iter),
            "foreach" => Ok(vec![self.repetition(element)?]),
            "raise" | "send" => {
                let at_once = self.sent_at_once(element)?;
                let Some(delayed) = self.delays.0.get(&element.id()) else { return Ok(at_once) };
                let origin = document.origin(element, "");
                let noted = delayed
                    .deadlines
                    .iter()
                    .map(|list| Statement::of_deadlines(list, Some(&delayed.delay), &origin));
                Ok(noted.collect())
            }
            "cancel" => Ok(self.cancelling(element, Some(document.required(element, "sendid")?))),
            _ => Ok(Vec::new()),
        }
    }

    /// What a `<raise>` or a `<send>` does if it has no delay.
    pub fn sent_at_once(&mut self, element: Element<'a>) -> Imported<Vec<Statement>> {
        match stays_inside(element) {
            true => self.raising(element).map(Vec::from_iter),
            false => Ok(vec![self.sending(element)?]),
        }
    }

    /// Forgets the delayed sends that have this id, or else all.
    pub fn cancelling(&self, element: Element<'a>, id: Option<&str>) -> Vec<Statement> {
        let origin = self.document.origin(element, "");
        self.delays.lists(id).map(|list| Statement::of_deadlines(list, None, &origin)).collect()
    }

    /// Text in the element is JSON, or else a string.
    fn assignment(&self, element: Element<'a>, target: &str) -> Imported<Vec<Statement>> {
        let document = self.document;
        let text = text(element);
        let value = match attribute(element, "expr") {
            Some(value) => value.to_owned(),
            None if text.trim().is_empty() => "undefined".to_owned(),
            None if serde_json::from_str::<serde_json::Value>(&text).is_ok() => text,
            None => serde_json::Value::from(Vec::from_iter(text.split_whitespace()).join(" "))
                .to_string(),
        };
        let location = document.required(element, target)?;
        script::assignment(document.input, [location, &value], &document.origin(element, "expr"))
    }

    /// There is none if it only logs.
    fn decision(&mut self, element: Element<'a>) -> Imported<Option<Statement>> {
        let (mut branches, mut otherwise) = (vec![(self.code(element, "cond")?, Vec::new())], None);
        for child in children(element) {
            match tag(child) {
                "elseif" | "else" if otherwise.is_some() => {
                    return Err(self.document.error(child, "follows an `<else>`").into());
                }
                "elseif" => branches.push((self.code(child, "cond")?, Vec::new())),
                "else" => otherwise = Some(Vec::new()),
                _ => {
                    let last = branches.len() - 1;
                    otherwise
                        .as_mut()
                        .unwrap_or(&mut branches[last].1)
                        .extend(self.statements(child)?);
                }
            }
        }
        let otherwise = otherwise.unwrap_or_default();
        let acts = !otherwise.is_empty() || branches.iter().any(|branch| !branch.1.is_empty());
        Ok(acts.then_some(Statement::If(branches, otherwise)))
    }

    fn repetition(&mut self, element: Element<'a>) -> Imported<Statement> {
        let (array, item) = (self.code(element, "array")?, self.variable(element, "item")?);
        let index =
            attribute(element, "index").map(|_| self.variable(element, "index")).transpose()?;
        self.declared.extend(index.iter().chain([&item]).map(|each| each.root().to_owned()));
        let depth = element.ancestors().filter(|each| tag(*each) == "foreach").count();
        Ok(Statement::for_each(array, depth, (item, index), self.content([element])?))
    }

    fn raising(&self, element: Element<'a>) -> Imported<Option<Statement>> {
        let document = self.document;
        document.one_of(element, "type", &OWN_PROCESSOR)?;
        if !self.arguments(element)?.is_empty() {
            let problem = "gives data to an event of the chart itself, which cannot be translated";
            return Err(document.error(element, problem).help("keep it in a `<data>`").into());
        }
        Ok(self.events.signal_of(element).map(Statement::Raise))
    }

    fn sending(&mut self, element: Element<'a>) -> Imported<Statement> {
        let document = self.document;
        let event = document.required(element, "event")?;
        let mut arguments = self.arguments(element)?;
        let names = Vec::from_iter(arguments.iter().map(|each| each.0.clone()));
        let (first, parameters) = self.messages.entry(event).or_insert((element, names));
        arguments
            .sort_by_cached_key(|argument| parameters.iter().position(|name| *name == argument.0));
        if !arguments.iter().map(|each| &each.0).eq(parameters.iter()) {
            let error =
                document.error(element, &format!("gives `{event}` other parameters than it had"));
            return Err(error.related(document.span(*first), "first sent here").into());
        }
        Ok(Statement::Send(event.to_owned(), arguments))
    }

    fn arguments(&self, send: Element<'a>) -> Imported<Vec<(String, Code)>> {
        let document = self.document;
        let mut arguments = Vec::new();
        for name in attribute(send, "namelist").unwrap_or_default().split_whitespace() {
            let value =
                script::expression(document.input, name, &document.origin(send, "namelist"))?;
            arguments.push((name.to_owned(), value));
        }
        for parameter in children(send) {
            let source =
                if attribute(parameter, "location").is_some() { "location" } else { "expr" };
            arguments.push((
                document.required(parameter, "name")?.to_owned(),
                self.code(parameter, source)?,
            ));
        }
        Ok(arguments)
    }
}
