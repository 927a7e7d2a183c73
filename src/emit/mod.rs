//! Renders a suite through templates. This is the only user of `tera`.

mod rust;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use serde::Serialize;
use tera::{Context, Kwargs, State, Tera, TeraResult, Value};

use crate::diagnostic::{Diagnostic, listed};
use crate::suite::format::{Step, Suite, Test};

const BUILT_IN: [(&str, &str); 5] = [
    ("suite.json.tera", include_str!("../../templates/suite.json.tera")),
    ("tests.rs.tera", include_str!("../../templates/tests.rs.tera")),
    ("interface.rs.tera", include_str!("../../templates/interface.rs.tera")),
    ("oracle.rs.tera", include_str!("../../templates/oracle.rs.tera")),
    ("driver.rs.tera", include_str!("../../templates/driver.rs.tera")),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Rust,
    Json,
}

/// One file to write.
pub struct Artifact {
    /// Within the output folder.
    pub path: PathBuf,
    pub template: &'static str,
    /// It is the user's once it exists.
    pub is_skeleton: bool,
}

pub struct Templates {
    tera: Tera,
}

/// The artifacts of one suite, ready to be rendered.
pub struct Rendering<'a> {
    pub artifacts: Vec<Artifact>,
    templates: &'a Templates,
    context: Context,
}

impl Templates {
    /// Each override is a file's name and its text. The others may be included by these.
    pub fn new(overrides: &[(String, String)]) -> Result<Self, Box<Diagnostic>> {
        let mut tera = Tera::new();
        tera.register_filter("json", json_filter);
        tera.register_filter("rust_string", |text: &str, _: Kwargs, _: &State| {
            rust::string_literal(text)
        });
        tera.register_filter("comment", |text: &str, _: Kwargs, _: &State| rust::comment(text));
        let mut all = IndexMap::from(BUILT_IN);
        all.extend(overrides.iter().map(|(name, text)| (name.as_str(), text.as_str())));
        tera.add_raw_templates(all).map_err(template_error)?;
        Ok(Self { tera })
    }

    pub fn require_an_override(
        folder: &Path,
        overrides: &[(String, String)],
    ) -> Result<(), Box<Diagnostic>> {
        let names = BUILT_IN.map(|template| template.0);
        if overrides.iter().any(|(name, _)| names.contains(&name.as_str())) {
            return Ok(());
        }
        let error = Diagnostic::unplaced(format!("`{}` overrides no template", folder.display()));
        Err(error.help(format!("the templates are {}", listed(&names, "and"))).into())
    }

    pub fn prepare(&self, suite: &Suite, stem: &str, formats: &[Format]) -> Rendering<'_> {
        let (mut context, mut artifacts) = (Context::new(), Vec::new());
        let mut add = |path: String, template, is_skeleton| {
            artifacts.push(Artifact { path: path.into(), template, is_skeleton })
        };
        context
            .insert_value("suite", with_tests(&suite.head, &suite.tests, Value::from_serializable));
        if formats.contains(&Format::Rust) {
            let bindings = rust::Bindings::new(suite, stem);
            let files = &bindings.interface.files;
            add(format!("{stem}.rs"), "tests.rs.tera", false);
            add(files.interface.clone(), "interface.rs.tera", false);
            add(files.oracle.clone(), "oracle.rs.tera", false);
            add(files.driver.clone(), "driver.rs.tera", true);
            context.insert_value(
                "rust",
                with_tests(&bindings.interface, &suite.tests, |step| {
                    Value::from_serializable(&bindings.step(step))
                }),
            );
        }
        if formats.contains(&Format::Json) {
            add(format!("{stem}.json"), "suite.json.tera", false);
        }
        Rendering { artifacts, templates: self, context }
    }
}

impl Rendering<'_> {
    pub fn render(&self, artifact: &Artifact, out: impl Write) -> Result<(), Box<Diagnostic>> {
        self.templates.tera.render_to(artifact.template, &self.context, out).map_err(template_error)
    }
}

/// Equal steps share one value, which keeps a large suite small in memory.
fn with_tests(head: &impl Serialize, tests: &[Test], convert: impl Fn(&Step) -> Value) -> Value {
    let mut converted = FxHashMap::default();
    let tests = tests.iter().map(|test| {
        let steps = test.steps.iter().map(|step| {
            converted.entry(Arc::as_ptr(step)).or_insert_with(|| convert(step)).clone()
        });
        extended(test, "steps", steps.collect())
    });
    extended(head, "tests", tests.collect())
}

fn extended(fields: &impl Serialize, name: &'static str, items: Vec<Value>) -> Value {
    let mut map = Value::from_serializable(fields).into_map().unwrap_or_default();
    map.insert(name.into(), items.into());
    map.into()
}

/// With `depth`, so many levels are spread over lines, for a value that starts at `indent`.
fn json_filter(value: &Value, options: Kwargs, _: &State) -> TeraResult<String> {
    let mut text = String::new();
    write_json(
        &mut text,
        value,
        options.get("depth")?.unwrap_or(0),
        options.get("indent")?.unwrap_or(0),
    )
    .map_err(tera::Error::message)?;
    Ok(text)
}

fn write_json(text: &mut String, value: &Value, depth: u8, indent: u8) -> serde_json::Result<()> {
    let (parts, brackets): (Vec<_>, _) = match (value.as_map(), value.as_array()) {
        (Some(map), _) if depth > 0 && !map.is_empty() => {
            (map.iter().map(|(key, part)| (Some(key), part)).collect(), ['{', '}'])
        }
        (_, Some(items)) if depth > 0 && !items.is_empty() => {
            (items.iter().map(|item| (None, item)).collect(), ['[', ']'])
        }
        _ => return serde_json::to_string(value).map(|compact| text.push_str(&compact)),
    };
    let margin = " ".repeat(indent.into());
    for (index, (key, part)) in parts.into_iter().enumerate() {
        text.push(if index == 0 { brackets[0] } else { ',' });
        text.extend(["\n  ", &margin]);
        if let Some(key) = key {
            text.extend([&serde_json::to_string(&key.to_string())?, ": "]);
        }
        write_json(text, part, depth - 1, indent.saturating_add(2))?;
    }
    text.extend(["\n", &margin]);
    text.push(brackets[1]);
    Ok(())
}

fn template_error(error: tera::Error) -> Box<Diagnostic> {
    let report = error.to_string();
    let (first, rest) = report.trim_end().split_once('\n').unwrap_or((&report, ""));
    let mut diagnostic = Diagnostic::unplaced(format!(
        "cannot render the templates: {}",
        first.trim_start_matches("error: ")
    ));
    diagnostic.notes.extend((!rest.is_empty()).then(|| rest.to_owned()));
    diagnostic.into()
}
