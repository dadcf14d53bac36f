//! Any text is refused, or is a recording whose calls each show on one line.

#![no_main]

use rtp_trace::calls::Recording;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(recording) = Recording::parse(text) else { return };
    for call in recording.calls() {
        assert!(!call.to_string().contains('\n'), "{call}");
        assert!(!recording.named(call.name()).is_empty());
    }
});
