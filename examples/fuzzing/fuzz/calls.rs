#![no_main]

#[path = "../tests/notes_explore.rs"]
mod explore;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| explore::fuzz(bytes));
