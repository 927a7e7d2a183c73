#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| _ = mbtgen::fuzzing::check(text));
