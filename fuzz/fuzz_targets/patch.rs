//! Any bytes, read as a patch to the sample project, give a change or an error.

#![no_main]

use rtp_core::Change;

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/bookshop");

libfuzzer_sys::fuzz_target!(|patch: &[u8]| {
    let Ok(change) = Change::from_patch(patch, SAMPLE) else { return };
    for file in change.files() {
        // Only a file elsewhere in the repository has a path that climbs, and then only at its start.
        assert!(
            file.path().trim_start_matches("../").split('/').all(|part| part != ".." && !part.is_empty()),
            "{file:?}"
        );
    }
    for chunk in change.chunks() {
        assert_eq!(chunk.added().matches('\n').count(), chunk.new_lines().len());
        assert_eq!(chunk.removed().matches('\n').count(), chunk.old_lines().len());
    }
});
