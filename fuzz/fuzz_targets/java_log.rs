//! Any bytes import as a Java trace log. What follows the first `~` is the pooled object `1a`.

#![no_main]

use std::sync::LazyLock;

use rtp_trace::calls::{Secrets, import_log};

static SECRETS: LazyLock<Secrets> = LazyLock::new(Secrets::default);

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut parts = bytes.splitn(2, |&byte| byte == b'~');
    let log = parts.next().unwrap_or_default();
    let pool = parts.next().map(|object| {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("1a.xml"), object).unwrap();
        folder
    });
    let imported = import_log(log, pool.as_ref().map(|folder| folder.path()), &SECRETS);
    assert!(imported.recording().calls().count() <= imported.calls_read());
    for call in imported.recording().calls() {
        assert!(!call.to_string().contains('\n'), "{call}");
    }
});
