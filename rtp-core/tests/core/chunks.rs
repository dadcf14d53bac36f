//! Chunks and their context.

use proptest::prelude::*;
use rtp_core::{Change, ChunkKind};

fn change(path: &str, before: &str, after: &str) -> Change {
    Change::from_texts([(path, Some(before), Some(after))])
}

fn texts(change: &Change) -> Vec<&str> {
    change.chunks().iter().map(|chunk| chunk.text()).collect()
}

fn edited(change: &Change) -> Vec<String> {
    change.chunks().iter().flat_map(|chunk| chunk.definitions()).map(|definition| definition.qualified_name()).collect()
}

#[test]
fn listing_1_of_the_paper() {
    let before = "import os

class AClass:
    limit = 3

    def method(self, args):
        prepare()
        if condition:
            log()
            call(
                param1=value1,
                param2=value2
            )
        finish()
";
    let change = change("package/module/submodule.py", before, &before.replace("=value2", "=new_value2"));
    let expected = "# file: package/module/submodule.py
class AClass:
    def method(self, args):
        if condition:
            call(
                param1=value1,
                # changed:
                # param2=value2
                param2=new_value2
            )
";
    assert_eq!(texts(&change), [expected]);
    assert_eq!(edited(&change), ["AClass.method"]);
    assert_eq!((change.chunks()[0].old_lines(), change.chunks()[0].new_lines()), (12..13, 12..13));
}

#[test]
fn an_else_comes_with_its_if_and_each_edit_is_a_chunk() {
    let before = "def f(x):\n    if x:\n        a()\n    else:\n        b()\n    c()\n\nLIMIT = 1\n";
    let change = change("m.py", before, &before.replace("b()", "d()").replace("= 1", "= 2"));
    let first = "# file: m.py\ndef f(x):\n    if x:\n    else:\n        # changed:\n        # b()\n        d()\n";
    assert_eq!(texts(&change), [first, "# file: m.py\n# changed:\n# LIMIT = 1\nLIMIT = 2\n"]);
    assert_eq!(edited(&change), ["f", "LIMIT"]);
}

#[test]
fn a_deletion_belongs_to_the_block_that_it_was_in() {
    let change =
        change("m.py", "def f():\n    a()\n    b()\ndef g():\n    c()\n", "def f():\n    a()\ndef g():\n    c()\n");
    assert_eq!(texts(&change), ["# file: m.py\ndef f():\n    # changed:\n    # b()\n"]);
    assert_eq!(change.chunks()[0].definitions()[0].source(), "def f():\n    a()\n");
}

#[test]
fn a_deleted_function_is_still_named() {
    assert_eq!(edited(&change("m.py", "def f():\n    a()\ndef g():\n    c()\n", "def f():\n    a()\n")), ["g"]);
}

#[test]
fn comments_and_docstrings_are_told_from_code() {
    let before = "def f():\n    '''Old.'''\n    x = 1\n    # old\n    return '''\n    # data\n    '''\n";
    let kinds =
        |after: &str| change("m.py", before, after).chunks().iter().map(|chunk| chunk.kind()).collect::<Vec<_>>();
    assert_eq!(kinds(&before.replace("Old", "New").replace("old", "new")), [ChunkKind::Comment; 2]);
    assert_eq!(kinds(&before.replace("data", "other")), [ChunkKind::Code]);
}

#[test]
fn other_text_files_are_chunks_too() {
    let change = change("report.sql", "a\nSELECT\n  total\nFROM orders\nz\n", "a\nSELECT\n  net\nFROM orders\nz\n");
    assert_eq!(texts(&change), ["# file: report.sql\nSELECT\n  # changed:\n  # total\n  net\nFROM orders\n"]);
    assert_eq!(change.chunks()[0].kind(), ChunkKind::Text);
}

#[test]
fn line_ends_and_a_byte_order_mark_are_no_change() {
    assert!(change("m.py", "a = 1\nb = 2\n", "\u{feff}a = 1\r\nb = 2\r\n").is_empty());
}

#[test]
fn a_renamed_file_keeps_only_its_edits() {
    let change = Change::from_texts([
        ("old.py", Some("a = 1\nb = 2\nc = 3\n"), None),
        ("new.py", None, Some("a = 1\nb = 2\nc = 4\n")),
    ]);
    assert_eq!(
        change.files().iter().map(|file| (file.old_path(), file.path())).collect::<Vec<_>>(),
        [(Some("old.py"), "new.py")]
    );
    assert_eq!(change.chunks().iter().map(|chunk| chunk.added()).collect::<Vec<_>>(), ["", "c = 4\n"]);
}

/// Text made of the pieces that steer the scanner.
pub fn soup() -> impl Strategy<Value = String> {
    let pieces = [
        "\n",
        "\n",
        "\n    ",
        "\n\t",
        " ",
        "def ",
        "class ",
        "test_a",
        "TestB",
        "x",
        "é",
        "(",
        ")",
        "[",
        "]",
        "{",
        "}",
        ":",
        "=",
        ",",
        ".",
        "@",
        "#",
        "\\",
        "'",
        "\"",
        "'''",
        "f'",
        "rf\"\"\"",
        "import ",
        "from ",
        "*",
        "else",
        ">>> ",
        "1",
        "fixture",
        "parametrize(",
        "\u{c}",
        "\u{a0}",
    ];
    prop::collection::vec(prop::sample::select(pieces.to_vec()), 0..60).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(crate::seeded(3000))]

    #[test]
    fn the_chunks_of_any_two_texts_turn_one_into_the_other(before in soup(), inserted in soup(), at in any::<prop::sample::Index>()) {
        let cut = before.floor_char_boundary(at.index(before.len() + 1));
        let after = format!("{}{inserted}{}", &before[..cut], &before[cut..]);
        let mut lines: Vec<String> = before.lines().map(str::to_owned).collect();
        for chunk in change("m.py", &before, &after).chunks().iter().rev() {
            let old = chunk.old_lines();
            lines.splice(old.start as usize - 1..old.end as usize - 1, chunk.added().lines().map(str::to_owned));
        }
        prop_assert_eq!(lines, after.lines().collect::<Vec<_>>());
    }
}
