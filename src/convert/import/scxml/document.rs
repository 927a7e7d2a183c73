//! The elements of an SCXML document, held to what can be translated.

use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};
use roxmltree::{Node, NodeId};
use rustc_hash::FxHashMap;

use crate::import::script::{Location, Origin};
use crate::import::{
    CONVERTING_GRAPHML, Imported, Input, MOST_NAME_BYTES, MOST_NESTING, too_deep, too_long,
};
use mbtgen_core::diagnostic::Diagnostic;
use mbtgen_core::namespace::Namespace;
use mbtgen_core::source::Span;

pub type Element<'a> = Node<'a, 'a>;

const NAMESPACE: &str = "http://www.w3.org/2005/07/scxml";
const XINCLUDE: &str = "http://www.w3.org/2001/XInclude";
const EXECUTABLE: &str = "raise send cancel assign if foreach script log";

/// Each element that is translated, with its attributes and the elements that it may hold.
const GRAMMAR: &[(&str, &str, &[&str])] = &[
    (
        "scxml",
        "initial name version datamodel binding profile",
        &["state parallel final datamodel script initial transition"],
    ),
    (
        "state",
        "id initial",
        &["state parallel final history initial transition onentry onexit datamodel"],
    ),
    ("parallel", "id", &["state parallel history transition onentry onexit datamodel"]),
    ("final", "id", &["onentry onexit"]),
    ("history", "id type", &["transition"]),
    ("initial", "id", &["transition"]),
    ("transition", "event cond target type", &[EXECUTABLE]),
    ("onentry", "", &[EXECUTABLE]),
    ("onexit", "", &[EXECUTABLE]),
    ("datamodel", "", &["data"]),
    ("data", "id expr", &[]),
    ("assign", "location expr", &[]),
    ("if", "cond", &[EXECUTABLE, "elseif else"]),
    ("elseif", "cond", &[]),
    ("else", "", &[]),
    ("foreach", "array item index", &[EXECUTABLE]),
    ("raise", "event", &[]),
    ("send", "event target type id namelist delay delayexpr", &["param"]),
    ("cancel", "sendid", &[]),
    ("param", "name expr location", &[]),
    ("script", "", &[]),
    ("log", "label expr level", &[]),
];

pub struct Document<'a> {
    pub input: Input<'a>,
    pub root: Element<'a>,
    /// Those of SCXML, in the order written.
    pub elements: Vec<Element<'a>>,
    pub left_out: IndexSet<String>,
    states: IndexMap<&'a str, Element<'a>>,
    /// For the states that have no id.
    made_up_names: FxHashMap<NodeId, String>,
}

pub fn parse(input: Input<'_>) -> Imported<roxmltree::Document<'_>> {
    roxmltree::Document::parse(input.text()).map_err(|error| {
        let (position, message) = (error.pos(), error.to_string());
        let line = input.line_start(position.row as usize);
        let before = input.text()[line..].chars().take((position.col as usize).saturating_sub(1));
        let byte = match error {
            roxmltree::Error::UnclosedRootNode | roxmltree::Error::UnexpectedEndOfStream => {
                input.text().trim_end().len()
            }
            _ => line + before.map(char::len_utf8).sum::<usize>(),
        };
        let problem = message.replace(&format!(" at {position}"), "");
        Diagnostic::error(input.span_at(byte), format!("cannot read this as XML: {problem}")).into()
    })
}

pub fn tag<'a>(element: Element<'a>) -> &'a str {
    element.tag_name().name()
}

pub fn is_state(element: Element<'_>) -> bool {
    matches!(tag(element), "state" | "parallel" | "final")
}

/// Those of SCXML.
pub fn children(element: Element<'_>) -> impl DoubleEndedIterator<Item = Element<'_>> {
    let namespace = element.tag_name().namespace();
    element
        .children()
        .filter(move |child| child.is_element() && child.tag_name().namespace() == namespace)
}

pub fn children_named<'a>(element: Element<'a>, name: &str) -> impl Iterator<Item = Element<'a>> {
    children(element).filter(move |child| tag(*child) == name)
}

pub fn substates(element: Element<'_>) -> impl Iterator<Item = Element<'_>> {
    children(element).filter(|child| is_state(*child))
}

pub fn is_inside(inner: Element<'_>, outer: Element<'_>) -> bool {
    inner.ancestors().skip(1).any(|ancestor| ancestor.id() == outer.id())
}

/// A blank one is as good as none.
pub fn attribute<'a>(element: Element<'a>, name: &str) -> Option<&'a str> {
    let found = element.attributes().find(|each| each.name() == name && each.namespace().is_none());
    found.map(|each| each.value().trim()).filter(|value| !value.is_empty())
}

fn has_word(words: &str, word: &str) -> bool {
    words.split(' ').any(|each| each == word)
}

impl<'a> Document<'a> {
    pub fn of(input: Input<'a>, root: Element<'a>) -> Imported<Self> {
        let mut document = Self {
            input,
            root,
            elements: Vec::new(),
            left_out: IndexSet::new(),
            states: IndexMap::new(),
            made_up_names: FxHashMap::default(),
        };
        if tag(root) == "graphml" {
            let error = document.error(root, "is the root of GraphML, which cannot be imported");
            return Err(error.help(CONVERTING_GRAPHML).into());
        } else if tag(root) != "scxml"
            || root.tag_name().namespace().is_some_and(|namespace| namespace != NAMESPACE)
        {
            return Err(document.error(root, "is not the root of an SCXML document").into());
        }
        document.one_of(root, "datamodel", &["ecmascript", "null"])?;
        document.admit(root, 0)?;
        let mut names = Namespace::without(document.states.keys().copied());
        for element in &document.elements {
            if (is_state(*element) || tag(*element) == "history")
                && attribute(*element, "id").is_none()
            {
                document.made_up_names.insert(element.id(), names.claim("unnamed", "_"));
            }
        }
        Ok(document)
    }

    fn admit(&mut self, element: Element<'a>, depth: usize) -> Imported<()> {
        if depth > MOST_NESTING {
            return Err(Diagnostic::error(self.span(element), too_deep()).into());
        }
        let rule = GRAMMAR.iter().find(|rule| rule.0 == tag(element));
        let (_, attributes, contents) =
            rule.ok_or_else(|| self.error(element, "cannot be translated"))?;
        for given in element.attributes().filter(|given| given.namespace().is_none()) {
            if !has_word(attributes, given.name()) && !given.value().trim().is_empty() {
                let [name, tag] = [given.name(), tag(element)];
                let message = format!("the attribute `{name}` of `<{tag}>` cannot be translated");
                return Err(Diagnostic::error(self.input.span(given.range()), message).into());
            }
        }
        self.enter(element)?;
        for child in element.children().filter(Node::is_element) {
            if child.tag_name().namespace() == Some(XINCLUDE) {
                let error = self.error(child, "brings in another file, which is not read");
                return Err(error
                    .help("put the file in its place, as `xmllint --xinclude` does")
                    .into());
            } else if child.tag_name().namespace() != element.tag_name().namespace() {
                // Where something is run or is a value, a foreign element is more than a layout.
                let is_active = contents.is_empty() || contents.contains(&EXECUTABLE);
                if is_active && !["editorinfo", "metadata", "layout"].contains(&tag(child)) {
                    return Err(self
                        .error(child, "is not of SCXML, and cannot be translated")
                        .into());
                }
                self.left_out.insert(format!("<{}>", tag(child)));
                continue;
            }
            self.admit(child, depth + 1)?;
            if !contents.iter().any(|words| has_word(words, tag(child))) {
                return Err(self
                    .error(child, &format!("cannot stand in `<{}>`", tag(element)))
                    .into());
            }
        }
        Ok(())
    }

    fn enter(&mut self, element: Element<'a>) -> Imported<()> {
        self.elements.push(element);
        let names = ["id", "event"].into_iter().filter_map(|name| attribute(element, name));
        if names.flat_map(str::split_whitespace).any(|name| name.len() > MOST_NAME_BYTES) {
            return Err(self.error(element, &too_long()).into());
        }
        if tag(element) == "log" {
            self.left_out.insert("<log>".to_owned());
        }
        if let Some(id) = attribute(element, "id")
            && (is_state(element) || tag(element) == "history")
            && let Some(first) = self.states.insert(id, element)
        {
            let error = self.error(element, &format!("has the id `{id}`, which is taken"));
            return Err(error.related(self.span(first), "by this").into());
        }
        Ok(())
    }

    pub fn all(&self, name: &str) -> impl Iterator<Item = Element<'a>> {
        self.elements.iter().copied().filter(move |element| tag(*element) == name)
    }

    pub fn name(&self, state: Element<'a>) -> &str {
        let made_up = self.made_up_names.get(&state.id()).map(String::as_str);
        made_up.or(attribute(state, "id")).unwrap_or_default()
    }

    pub fn names(&self, states: impl IntoIterator<Item = Element<'a>>) -> Vec<String> {
        states.into_iter().map(|state| self.name(state).to_owned()).collect()
    }

    /// The states that an attribute lists.
    pub fn states_in(&self, element: Element<'a>, name: &str) -> Imported<Vec<Element<'a>>> {
        let ids = attribute(element, name).unwrap_or_default().split_whitespace();
        let states = ids.map(|id| {
            self.states.get(id).copied().ok_or_else(|| {
                let error =
                    self.error(element, &format!("names the state `{id}`, which is not there"));
                error.suggest(id, self.states.keys().copied()).into()
            })
        });
        let states = states.collect::<Imported<Vec<_>>>()?;
        self.require_side_by_side(element, states.clone())?;
        Ok(states)
    }

    /// States that are entered together have to be in different regions of a `<parallel>`.
    fn require_side_by_side(
        &self,
        element: Element<'a>,
        mut states: Vec<Element<'a>>,
    ) -> Imported<()> {
        states.sort_by_key(|state| state.range().start);
        for pair in states.windows(2) {
            let shared =
                pair[0].ancestors().find(|outer| *outer == pair[1] || is_inside(pair[1], *outer));
            if shared.is_some_and(|shared| shared != pair[0] && tag(shared) != "parallel") {
                let [first, second] = [pair[0], pair[1]].map(|state| self.name(state));
                let problem =
                    format!("leads to `{first}` and `{second}`, which cannot be active together");
                return Err(self.error(element, &problem).into());
            }
        }
        Ok(())
    }

    pub fn required(&self, element: Element<'a>, name: &str) -> Imported<&'a str> {
        attribute(element, name)
            .ok_or_else(|| self.error(element, &format!("has no `{name}`")).into())
    }

    /// The first choice is the default.
    pub fn one_of(
        &self,
        element: Element<'a>,
        name: &str,
        choices: &[&'a str],
    ) -> Imported<&'a str> {
        match attribute(element, name).unwrap_or(choices[0]) {
            value if choices.contains(&value) => Ok(value),
            value => {
                let error = self
                    .error(element, &format!("with the `{name}` `{value}` cannot be translated"));
                Err(error.help(format!("it may be `{}`", choices.join("` or `"))).into())
            }
        }
    }

    /// The start of its opening tag.
    pub fn span(&self, element: Element<'_>) -> Span {
        let range = element.range();
        let name = self.input.text()[range.clone()]
            .find(|c: char| c.is_whitespace() || c == '>' || c == '/');
        self.input.span(range.start..name.map_or(range.end, |length| range.start + length))
    }

    pub fn error(&self, element: Element<'_>, problem: &str) -> Diagnostic {
        Diagnostic::error(self.span(element), format!("this `<{}>` {problem}", tag(element)))
    }

    /// Of a script in the attribute, or else in the element.
    pub fn origin(&self, element: Element<'a>, name: &str) -> Rc<Origin> {
        let (title, span) = match element.attribute_node(name) {
            Some(given) => (
                format!("the `{name}` of this `<{}>`", tag(element)),
                self.input.span(given.range()),
            ),
            None => (format!("this `<{}>`", tag(element)), self.span(element)),
        };
        Origin { title, place: Location::At(span), owner: None }.into()
    }
}
