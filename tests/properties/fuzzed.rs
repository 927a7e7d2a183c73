//! The inputs of the fuzzer, as tests.

use mbtgen_testing::fuzzing::{check, import};

/// A seed is of use only if an importer takes it. What the fuzzer has found must no longer panic.
#[test]
fn the_fuzzers_inputs_get_an_answer() {
    let texts = |folder: &str| {
        let entries =
            std::fs::read_dir(format!("{}/tests/fuzz/{folder}", env!("CARGO_MANIFEST_DIR")));
        entries
            .into_iter()
            .flatten()
            .map(|own| std::fs::read_to_string(own.unwrap().path()).unwrap())
    };
    let is_taken = |text: &String| import(text).iter().any(|own| !own.contains("error"));
    assert_eq!(texts("seeds").filter(is_taken).count(), 3);
    texts("found").for_each(|text| _ = (check(&text), import(&text)));
}
