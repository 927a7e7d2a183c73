//! Turns an OpenAPI document into a spec and a mapped driver.
//!
//! The document says what each operation takes and may answer, and nothing of when. So the spec has one attribute,
//! the outcome of the next call, which an internal action may change at any time. Each `pre` reads it until the
//! user writes a real one.

mod document;
mod operation;
mod schema;

use std::fmt::Write;

use heck::{ToLowerCamelCase, ToUpperCamelCase};
use indexmap::IndexSet;
use serde_json::Value as Json;
use toml_writer::{ToTomlKey, ToTomlValue, TomlStringBuilder};

use super::{Imported, Input, names};
use document::Document;
use mbtgen_core::lexer::{RESERVED, is_identifier};
use mbtgen_core::model::quoted;
use mbtgen_lang::BUILT_IN_TYPES;
use schema::Types;

const METHODS: [&str; 7] = ["get", "put", "post", "delete", "options", "head", "patch"];
/// The names that the spec has of its own, or that mean something else there.
const TAKEN: [&str; 9] = [
    "Outcome",
    "nextOutcome",
    "changeOutcome",
    "accepted",
    "elapse",
    "now",
    "any",
    "operation",
    "query",
];

pub struct Translation {
    pub spec: String,
    pub driver: String,
    pub operations: usize,
    /// What neither has, in sentences.
    pub gaps: Vec<String>,
}

/// Gives each thing a name of its own.
#[derive(Default)]
struct Names(IndexSet<String>);

struct Translator<'a> {
    document: &'a Document,
    types: Types<'a>,
    names: Names,
    reasons: IndexSet<String>,
    spec: String,
    driver: String,
}

/// Whether a JSON file is meant as such a document.
pub fn is_meant(text: &str) -> bool {
    let top = serde_json::from_str::<Json>(text).unwrap_or_default();
    top.get("openapi").or(top.get("swagger")).is_some()
}

pub fn translate(input: Input<'_>, is_yaml: bool) -> Imported<Translation> {
    let document = &Document::read(input, is_yaml)?;
    let mut names = Names::default();
    let system = names.of_a_type(
        document.root["info"]["title"]
            .as_str()
            .unwrap_or(&names::system(&input.source().stable_name)),
    );
    let (reasons, spec, driver) = Default::default();
    let mut this =
        Translator { document, types: Types::new(document, &system), names, reasons, spec, driver };
    let mut operations = 0;
    for (path, item) in document.root["paths"]
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(path, _)| !path.starts_with("x-"))
    {
        match document.resolved(item) {
            Ok(item) => {
                let methods = METHODS.into_iter().filter(|method| item.get(method).is_some());
                operations += methods.filter(|method| this.operation(method, path, item)).count();
            }
            Err(why) => this.types.note(format!("{} is left out: {why}", code(path))),
        }
    }
    if document.root.get("webhooks").is_some() {
        this.types.note("the webhooks are left out".to_owned());
    }
    if operations == 0 {
        let error = input.error(None, "the document has no operation that can be translated");
        return Err(this
            .types
            .gaps
            .iter()
            .take(5)
            .fold(error, |error, gap| error.note(gap))
            .into());
    }
    let driver = this.site() + &this.driver;
    Ok(Translation {
        spec: this.head(&system) + &this.spec,
        driver,
        operations,
        gaps: this.types.gaps.into_iter().collect(),
    })
}

impl Translator<'_> {
    fn head(&self, system: &str) -> String {
        let mut text = "-- It allows each documented status at any time, and any answer of the documented shape.\n\
            -- Give the system its state, and then one operation after another its real `pre` and `post`.\n".to_owned();
        if !self.types.gaps.is_empty() {
            text += "--\n-- Not translated:\n";
            self.types.gaps.iter().for_each(|gap| _ = writeln!(text, "--   {gap}"));
        }
        let reasons = Vec::from_iter(self.reasons.iter().map(String::as_str));
        if reasons.is_empty() {
            _ = writeln!(text, "\nsystem {system} {{}}");
        } else {
            _ = writeln!(
                text,
                "\nsystem {system} {{ nextOutcome : Outcome = Outcome::accepted }}\n\n\
                -- Delete these two, and the attribute, once no `pre` reads it.\n\
                enum Outcome {{ accepted, {} }}\n\
                internal changeOutcome(next : Outcome) {{ post: nextOutcome = next }}\n",
                reasons.join(", ")
            );
            reasons.iter().for_each(|reason| _ = writeln!(text, "refusal {reason}"));
        }
        text.push('\n');
        self.types.declarations.iter().for_each(|line| _ = writeln!(text, "{line}"));
        text
    }

    /// The document's own servers may be in production, so the user has to name one.
    fn site(&mut self) -> String {
        let mut text =
            "# A status that the document does not list fails. To allow it, add a rule here and a `pre` in the spec.\n\n\
            # Until the spec has state, no test needs a reset.\nreset = []\n\n[http]\n".to_owned();
        if let Some(url) = self.document.root["servers"][0]["url"].as_str() {
            _ = writeln!(
                text,
                "# The document names {}. API_URL has to end in its path too.",
                code(url)
            );
        }
        text += "url = \"{env.API_URL}\"\n";
        let mut headers = IndexSet::new();
        for (name, scheme) in
            self.document.root["components"]["securitySchemes"].as_object().into_iter().flatten()
        {
            let scheme = self.document.resolved(scheme).unwrap_or(scheme);
            let word = |key: &str| scheme[key].as_str().unwrap_or_default().to_ascii_lowercase();
            let (header, value) = match (&*word("type"), &*word("scheme"), &*word("in")) {
                ("http", "basic", _) => {
                    ("authorization".to_owned(), "Basic {env.API_LOGIN | or null | base64}")
                }
                ("http", "bearer", _) | ("oauth2" | "openidconnect", ..) => {
                    ("authorization".to_owned(), "Bearer {env.API_TOKEN | or null}")
                }
                ("apikey", _, "header") => (word("name"), "{env.API_KEY | or null}"),
                _ => {
                    self.types.note(format!("the security scheme {} is not sent", code(name)));
                    continue;
                }
            };
            if headers.insert(header.clone()) {
                _ = writeln!(text, "headers.{} = {}", header.to_toml_key(), toml_string(value));
            }
        }
        text
    }
}

impl Names {
    fn of_a_type(&mut self, wish: &str) -> String {
        self.claim(wish.to_upper_camel_case(), "Type")
    }

    fn of_a_value(&mut self, wish: &str) -> String {
        self.claim(wish.to_lower_camel_case(), "n")
    }

    /// The prefix is for a wish that is no name.
    fn claim(&mut self, wish: String, prefix: &str) -> String {
        let mut wish = String::from_iter(
            wish.chars().filter(char::is_ascii_alphanumeric).take(super::MOST_NAME_BYTES),
        );
        if !is_identifier(&wish) || RESERVED.contains(&&*wish) {
            wish = format!("{prefix}{}", wish.to_upper_camel_case());
        }
        let is_taken = |name: &str| {
            self.0.contains(name) || TAKEN.contains(&name) || BUILT_IN_TYPES.contains(&name)
        };
        let numbered = (2..).map(|number| format!("{wish}{number}"));
        let name = [wish.clone()]
            .into_iter()
            .chain(numbered)
            .find(|name| !is_taken(name))
            .unwrap_or(wish.clone());
        self.0.insert(name.clone());
        name
    }
}

/// A text of the document, for a comment or a message of one line.
fn code(text: &str) -> String {
    let quoted = quoted(text);
    format!("`{}`", &quoted[1..quoted.len() - 1])
}

/// TOML reads a string of JSON, but for this one character.
fn toml_string(text: &str) -> String {
    TomlStringBuilder::new(text).as_basic().to_toml_value()
}
