//! Reads the document, and follows its references.

use serde_json::Value as Json;

use super::code;
use crate::import::{Imported, Input, MOST_NESTING};

pub struct Document {
    pub root: Json,
}

impl Document {
    pub fn read(input: Input<'_>, is_yaml: bool) -> Imported<Self> {
        let at = |line: usize, column: usize| {
            Some(input.span_at(input.line_start(line) + column.saturating_sub(1)))
        };
        let root: Json = if is_yaml {
            // In YAML 1.2, which OpenAPI names, `on` and `no` are texts.
            let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
            serde_saphyr::from_str_with_options(input.text(), options).map_err(|error| {
                let place = error
                    .location()
                    .and_then(|place| at(place.line() as usize, place.column() as usize));
                input.error(place, format!("this is not YAML: {error}"))
            })?
        } else {
            serde_json::from_str(input.text()).map_err(|error| {
                input.error(at(error.line(), error.column()), format!("this is not JSON: {error}"))
            })?
        };
        let version =
            root["openapi"].as_str().map_or_else(|| root["openapi"].to_string(), str::to_owned);
        if !version.starts_with("3.0") && !version.starts_with("3.1") {
            let help = if root.get("swagger").is_some() {
                "convert Swagger 2.0 first, as with `swagger2openapi`"
            } else {
                "it starts with `openapi: 3.1.0`"
            };
            return Err(input
                .error(None, "this is no document of OpenAPI 3.0 or 3.1")
                .help(help)
                .into());
        }
        Ok(Self { root })
    }

    /// What a `$ref` leads to, or else the part itself.
    pub fn resolved<'d>(&'d self, mut part: &'d Json) -> Result<&'d Json, String> {
        for _ in 0..MOST_NESTING {
            let Some(reference) = part["$ref"].as_str() else { return Ok(part) };
            let pointer = reference
                .strip_prefix('#')
                .ok_or_else(|| format!("{} is in another file", code(reference)))?;
            let pointer = percent_encoding::percent_decode_str(pointer).decode_utf8_lossy();
            part = self
                .root
                .pointer(&pointer)
                .ok_or_else(|| format!("there is no {}", code(reference)))?;
        }
        Err("its references go round in a circle".to_owned())
    }
}
