#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    mbtgen_testing::fuzzing::check(text);
});
