//! The names that an imported spec declares.

use heck::ToUpperCamelCase;

use mbtgen_core::lexer::is_identifier;
use mbtgen_core::model::{self, quoted};
use mbtgen_lang::BUILT_IN_TYPES;

/// A name as a spec writes it. Only quotes keep a name from being normalized.
pub fn spelled(name: &str) -> String {
    match unicode_normalization::is_nfc(name) {
        true => model::spelled(name),
        false => format!("_{}", quoted(name)),
    }
}

/// The system is named after the file.
pub fn system(file_name: &str) -> String {
    let name = file_name.rsplit_once('.').map_or(file_name, |parts| parts.0).to_upper_camel_case();
    if is_identifier(&name) && !BUILT_IN_TYPES.contains(&&*name) {
        name
    } else {
        "Model".to_owned()
    }
}
