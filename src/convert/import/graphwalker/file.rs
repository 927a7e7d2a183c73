//! GraphWalker's JSON.

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Deserializer};
use serde_json::Value as Json;

use crate::import::{Imported, Input};
use mbtgen_core::diagnostic::Diagnostic;

/// These only serve the editor, or are titles.
const COSMETIC: [&str; 9] = [
    "x",
    "y",
    "id",
    "name",
    "editor",
    "selectedModelIndex",
    "selectedElementId",
    "position",
    "color",
];

type Others = IndexMap<String, Json>;

#[derive(Deserialize)]
#[serde(expecting = "an object with `models`")]
pub struct File {
    pub models: Vec<Model>,
    #[serde(flatten)]
    others: Others,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "a model")]
pub struct Model {
    #[serde(deserialize_with = "text")]
    pub name: Option<String>,
    #[serde(deserialize_with = "text")]
    pub start_element_id: Option<String>,
    #[serde(deserialize_with = "texts")]
    pub actions: Vec<String>,
    #[serde(deserialize_with = "texts")]
    pub requirements: Vec<String>,
    pub vertices: Vec<Vertex>,
    pub edges: Vec<Edge>,
    #[serde(flatten)]
    others: Others,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a vertex")]
pub struct Vertex {
    pub id: String,
    #[serde(default, deserialize_with = "text")]
    pub name: Option<String>,
    #[serde(default, deserialize_with = "text")]
    pub shared_state: Option<String>,
    #[serde(default, deserialize_with = "texts")]
    pub actions: Vec<String>,
    #[serde(default, deserialize_with = "texts")]
    pub requirements: Vec<String>,
    #[serde(flatten)]
    others: Others,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an edge")]
pub struct Edge {
    pub id: String,
    #[serde(default, deserialize_with = "text")]
    pub name: Option<String>,
    #[serde(default, deserialize_with = "text")]
    pub source_vertex_id: Option<String>,
    pub target_vertex_id: String,
    #[serde(default, deserialize_with = "text")]
    pub guard: Option<String>,
    #[serde(default, deserialize_with = "texts")]
    pub actions: Vec<String>,
    #[serde(default, deserialize_with = "texts")]
    pub requirements: Vec<String>,
    #[serde(flatten)]
    others: Others,
}

/// The editor writes what is not there as `null`, or as a blank.
fn text<'de, D: Deserializer<'de>>(json: D) -> Result<Option<String>, D::Error> {
    Ok(Option::<String>::deserialize(json)?.filter(|text| !text.trim().is_empty()))
}

fn texts<'de, D: Deserializer<'de>>(json: D) -> Result<Vec<String>, D::Error> {
    let all = Option::<Vec<String>>::deserialize(json)?.unwrap_or_default();
    Ok(all.iter().map(|text| text.trim().to_owned()).filter(|text| !text.is_empty()).collect())
}

/// GraphWalker's own parser takes comments.
pub fn parse(input: Input<'_>) -> Imported<File> {
    let mut text = input.text().to_owned();
    // A `/` that starts no comment stays, so the parser finds it.
    if json_strip_comments::strip(&mut text).is_err() {
        input.text().clone_into(&mut text);
    }
    serde_json::from_str(&text).map_err(|error| {
        let line: usize =
            text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
        let span = input.span_at(line + error.column().saturating_sub(1));
        let message = error.to_string();
        let problem = message.rsplit_once(" at line ").map_or(&*message, |parts| parts.0);
        let format = if error.is_data() { "a GraphWalker model" } else { "JSON" };
        Diagnostic::error(span, format!("this is not {format}: {problem}")).into()
    })
}

impl Model {
    /// Takes out what GraphWalker does not walk by default, and gives the names of it.
    pub fn remove_blocked(&mut self) -> Vec<String> {
        let is_blocked = |others: &Others| {
            others
                .get("properties")
                .is_some_and(|all| all["blocked"] == true || all["blocked"] == "true")
        };
        let vertices =
            Vec::from_iter(self.vertices.extract_if(.., |vertex| is_blocked(&vertex.others)));
        let ids = IndexSet::<_>::from_iter(vertices.iter().map(|vertex| &vertex.id));
        let edges = self.edges.extract_if(.., |edge| {
            is_blocked(&edge.others)
                || edge
                    .source_vertex_id
                    .iter()
                    .chain([&edge.target_vertex_id])
                    .any(|id| ids.contains(id))
        });
        let edges = Vec::from_iter(edges.map(|edge| edge.title().to_owned()));
        vertices.iter().map(|vertex| vertex.title().to_owned()).chain(edges).collect()
    }
}

impl File {
    /// The keys that say something, and that the spec has no place for.
    pub fn left_out(&self) -> IndexSet<String> {
        let inner = self.models.iter().flat_map(|model| {
            let vertices = model.vertices.iter().map(|vertex| &vertex.others);
            vertices.chain(model.edges.iter().map(|edge| &edge.others)).chain([&model.others])
        });
        let entries = inner.chain([&self.others]).flatten();
        entries
            .filter(|(key, value)| says_something(key, value))
            .map(|each| each.0.clone())
            .collect()
    }
}

fn says_something(key: &str, value: &Json) -> bool {
    match value {
        _ if COSMETIC.contains(&key) => false,
        Json::Null => false,
        Json::Bool(value) => *value,
        Json::Number(number) => number.as_f64() != Some(0.0),
        Json::String(text) => !text.is_empty(),
        Json::Array(items) => !items.is_empty(),
        Json::Object(entries) => entries.iter().any(|(key, value)| says_something(key, value)),
    }
}

impl Vertex {
    pub fn title(&self) -> &str {
        self.name.as_ref().unwrap_or(&self.id)
    }
}

impl Edge {
    pub fn title(&self) -> &str {
        self.name.as_ref().unwrap_or(&self.id)
    }
}
