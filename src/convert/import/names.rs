//! The names that an imported spec declares.

use heck::ToUpperCamelCase;
use rustc_hash::{FxHashMap, FxHashSet};

use mbtgen_core::lexer::is_identifier;
use mbtgen_core::model::{self, quoted};
use mbtgen_lang::BUILT_IN_TYPES;

/// One namespace.
#[derive(Default)]
pub struct Names {
    taken: FxHashSet<String>,
    last_numbers: FxHashMap<String, usize>,
}

impl Names {
    pub fn without<'a>(taken: impl IntoIterator<Item = &'a str>) -> Self {
        Self { taken: taken.into_iter().map(str::to_owned).collect(), ..Self::default() }
    }

    /// The wish, with a number after it if it is taken.
    pub fn claim(&mut self, wish: &str) -> String {
        let mut name = wish.to_owned();
        while !self.taken.insert(name.clone()) {
            let number = self.last_numbers.entry(wish.to_owned()).or_insert(1);
            *number += 1;
            name = format!("{wish}_{number}");
        }
        name
    }
}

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
