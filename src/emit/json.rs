//! The back end for stored suites, and the `json` filter that lays them out for a readable diff.

use tera::{Kwargs, State, TeraResult, Value};

use crate::{Backend, Format, Rendering};
use mbtgen_suite::format::Suite;

pub struct Json;

impl Backend for Json {
    fn format(&self) -> Format {
        Format::Json
    }

    fn prepare(&self, _: &Suite, stem: &str, rendering: &mut Rendering<'_>) {
        rendering.add_file(&format!("{stem}.json"), "suite.json.tera");
    }
}

/// With `depth`, so many levels are spread over lines, for a value that starts at `indent`.
pub fn filter(value: &Value, options: Kwargs, _: &State) -> TeraResult<String> {
    let mut text = String::new();
    let depth = options.get("depth")?.unwrap_or(0);
    let indent = options.get("indent")?.unwrap_or(0);
    write_json(&mut text, value, depth, indent).map_err(tera::Error::message)?;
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
