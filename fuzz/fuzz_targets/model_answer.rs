//! Any text, as a model's answer, gives names, comments and literals that are safe to write into a test, or none.

#![no_main]

libfuzzer_sys::fuzz_target!(|answer: &str| rtp_refine::fuzz_answer(answer));
