#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    mbtgen::fuzzing::import(text);
});
