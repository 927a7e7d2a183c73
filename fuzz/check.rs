#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    mbtgen::fuzzing::check(text);
});
