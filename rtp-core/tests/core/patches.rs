//! The patch reader on damaged input. `rtp-cli` tests it on what git and diff really write.

use proptest::prelude::*;
use rtp_core::{Change, Error};

const PATCH: &str = "diff --git a/old.py b/m.py
rename from old.py
rename to m.py
--- a/old.py
+++ b/m.py
@@ -1,2 +1,2 @@
 a = 1
-b = 0
+b = 2
@@ -4 +4,0 @@
-d = 4
\\ No newline at end of file
diff --git \"a/g\\303\\266ne.py\" \"b/g\\303\\266ne.py\"
deleted file mode 100644
--- \"a/g\\303\\266ne.py\"
+++ /dev/null
@@ -1 +0,0 @@
-x = 1
";

fn read(patch: &[u8]) -> rtp_core::Result<Change> {
    let folder = tempfile::TempDir::new().unwrap();
    std::fs::write(folder.path().join("m.py"), "a = 1\nb = 2\nc = 3\n").unwrap();
    Change::from_patch(patch, folder.path())
}

#[test]
fn the_old_side_is_recovered() {
    let change = read(PATCH.as_bytes()).unwrap();
    let before: Vec<_> =
        change.files().iter().filter_map(|file| file.before()).map(|old| (old.path(), old.text())).collect();
    assert_eq!(before, [("göne.py", "x = 1\n"), ("old.py", "a = 1\nb = 0\nc = 3\nd = 4\n")]);
}

#[test]
fn a_name_that_is_empty_is_refused() {
    for name in ["\"\"", "/", "./"] {
        let refusal = read(format!("--- {name}\n+++ /dev/null\n@@ -1 +0,0 @@\n-x = 1\n").as_bytes()).unwrap_err();
        assert_eq!(refusal.to_string(), "line 1 of the patch: the header names no file");
    }
}

proptest! {
    #![proptest_config(crate::seeded(1500))]

    #[test]
    fn a_damaged_patch_is_read_or_refused_by_line(
        damage in prop::collection::vec((0..PATCH.len(), 0..12usize, prop::sample::select(vec![
            &b""[..], b"\n", b"\xff", b"\"", b"\\", b"\\000", b"-", b"+", b"@@ ", b"/", b"../", b"0", b"99999999999999999999", b"18446744073709551615",
        ])), 1..4),
    ) {
        let mut patch = PATCH.as_bytes().to_vec();
        for (at, length, inserted) in damage {
            patch.splice(at.min(patch.len())..(at + length).min(patch.len()), inserted.iter().copied());
        }
        match read(&patch) {
            Ok(change) => prop_assert!(change.files().iter().all(|file| !file.path().split('/').any(|part| part == ".."))),
            Err(Error::Patch { line, .. }) => prop_assert!((1..=patch.split(|&byte| byte == b'\n').count()).contains(&line)),
            Err(other) => prop_assert!(matches!(other, Error::Io { .. }), "{other}"),
        }
    }
}
