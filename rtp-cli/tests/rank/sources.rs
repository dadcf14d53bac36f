//! Python as people really save it, and as it is in mid-edit.

use crate::support::{FILE_ORDER, LEVY, NEW_TAX, Project, TAX, TEST_TAX};

/// The whole ranking, with scores and reasons, when every file is saved through `save`.
fn ranking(save: impl Fn(&str) -> Vec<u8>) -> serde_json::Value {
    let project = Project::committed();
    project.write("shop/tax.py", save(&format!("# coding: utf-8\n# café\n{TAX}")));
    project.write(
        "tests/test_tax.py",
        save(&format!("# coding: utf-8\n# café\n{TEST_TAX}\n\ndef test_été():\n    levy('é')\n")),
    );
    project.commit();
    project.write("shop/tax.py", save(&format!("# coding: utf-8\n# café\n{NEW_TAX}")));
    let tests = project.rank("--format json --explain --scorer bm25").json()["tests"].take();
    project.commit();
    assert_eq!(project.rank("--format json --explain --scorer bm25 --head HEAD").json()["tests"], tests);
    tests
}

#[test]
fn the_way_a_file_is_saved_changes_nothing() {
    let clean = ranking(|text| text.into());
    assert_eq!((&clean[0]["id"], &clean[1]["id"]), (&LEVY.into(), &"tests/test_tax.py::test_été".into()));
    assert_eq!(ranking(|text| format!("\u{feff}{text}").into()), clean, "byte order mark");
    assert_eq!(ranking(|text| text.replace('\n', "\r\n").into()), clean, "CRLF");
    assert_eq!(ranking(|text| text.replace('\n', "\r").into()), clean, "CR");
    assert_eq!(ranking(|text| text.replace("    ", "\t").into()), clean, "tabs");
    assert_eq!(ranking(|text| text.trim_end().into()), clean, "no last line end");
    assert_eq!(ranking(|text| format!("{text}\n\n").into()), clean, "blank last lines");
    assert_eq!(ranking(|text| text.replace("utf-8", "latin-1").chars().map(|c| c as u8).collect()), clean, "Latin-1");
}

/// The names of the tests that are found in a file with this text.
fn found(text: impl AsRef<[u8]>) -> Vec<String> {
    let project = Project::edited();
    project.write("tests/test_zoo.py", text);
    let ids = project.ids("--scorer file-order");
    assert_eq!(ids[..3], FILE_ORDER);
    assert_eq!(project.ids("").len(), ids.len());
    ids[3..].iter().map(|id| id.replace("tests/test_zoo.py::", "")).collect()
}

#[test]
fn the_newest_syntax_hides_no_test() {
    let text = r#"
lazy import json
type Pair[T = int] = tuple[T, T]

def test_match():
    match point:
        case {"x": 0, **rest} | [1, *_] if (n := 1):
            pass

class TestGeneric[T: (int, str), *Ts, **P]:
    async def test_groups[U = str](self, /, *args: *Ts):
        try:
            with (open(a) as f, open(b) as g,):
                pass
        except* OSError:
            pass

    def test_strings(self):
        assert f"{"a" + f'{x!r:>{width}}'}" != t"{x=}"

    def test_bare_except(self):
        try:
            pass
        except KeyError, ValueError:
            pass

def test_last():
    assert [*row for row in rows]
"#;
    let methods = ["test_groups", "test_strings", "test_bare_except"].map(|name| format!("TestGeneric::{name}"));
    assert_eq!(found(text), [&["test_match".to_owned()][..], &methods, &["test_last".to_owned()]].concat());
}

#[test]
fn a_syntax_error_in_one_test_hides_no_other() {
    for broken in ["assert levy(", "x = [1, 2", "if x", "name = 'open", "x = = 1", "for", "levy(amount=).", "x = {'a':"]
    {
        let text = format!(
            "def test_before():\n    pass\n\n\ndef test_broken():\n    {broken}\n\n\ndef test_after():\n    pass\n\n\n\
             class TestLater:\n    def test_method(self):\n        pass\n"
        );
        assert_eq!(found(text), ["test_before", "test_broken", "test_after", "TestLater::test_method"], "{broken}");
    }
}

#[test]
fn a_change_in_mid_edit_is_ranked() {
    let project = Project::committed();
    project.write("shop/tax.py", "def levy(amount):\n    return round(amount *\n");
    project.finds_the_levy("");
}

#[test]
fn a_syntax_error_is_a_warning_only_in_a_changed_file() {
    let project = Project::committed();
    project.write("shop/old.py", "def broken(:\n");
    project.commit();
    project.write("shop/tax.py", "def levy(amount):\n    return amount *\n");
    let run = project.rank("--format ids").saying("shop/tax.py: syntax error on line 2");
    assert!(!run.stderr.contains("old.py"), "{run:#?}");
    assert_eq!(run.ids()[0], LEVY);
}

#[test]
fn a_chain_of_classes_past_the_limit_is_a_warning() {
    let project = Project::edited();
    let chain: String = (0..500).map(|n| format!("class Base{}(Base{n}): pass\n", n + 1)).collect();
    project.write(
        "tests/test_deep.py",
        format!("class Base0:\n    def test_it(self): pass\n{chain}class TestLast(Base500): pass\n"),
    );
    project.rank("--format ids").saying("tests/test_deep.py: tests may be missing").ok();
}

#[test]
fn explain_gives_each_reason_once() {
    let project = Project::committed();
    project.write("shop/tax.py", "def levy(amount):\n    return round(amount * 3, 'levy')\n");
    let reasons = project.rank("--format json --explain").json()["tests"][0]["reasons"].take();
    let reasons: Vec<String> = serde_json::from_value(reasons).unwrap();
    for phrase in ["mentions ", "its name has "] {
        let given: Vec<_> = reasons.iter().filter(|reason| reason.starts_with(phrase)).collect();
        assert_eq!(given.len(), 1, "{reasons:?}");
        assert_eq!(given[0].matches("levy").count(), 1, "{reasons:?}");
    }
}

#[test]
fn bytes_that_are_not_utf_8_hide_no_test() {
    assert_eq!(found(b"# caf\xe9\ndef test_a():\n    pass\n"), ["test_a"]);
    assert_eq!(found("# coding: nonesuch\ndef test_a():\n    pass\n"), ["test_a"]);
}

#[test]
fn a_template_finds_its_test() {
    let project = Project::committed();
    project.write("templates/bill.html", "<p>{{ levy(amount) }}</p>\n");
    assert_eq!(project.ids("")[0], LEVY);
}

#[test]
fn a_file_past_the_size_limit_is_skipped_with_a_warning() {
    let project = Project::edited();
    project.write("tests/test_huge.py", format!("def test_huge():\n    pass\n{}", "# padding\n".repeat(2_000_000)));
    assert_eq!(project.rank("--format ids --scorer file-order").saying("tests/test_huge.py").ids(), FILE_ORDER);
    project.commit();
    assert_eq!(
        project.rank("--format ids --scorer file-order --head HEAD").saying("tests/test_huge.py").ids(),
        FILE_ORDER
    );
}

#[test]
fn deep_nesting_overflows_no_stack() {
    let blocks = |header: &str| (0..600).map(|depth| format!("{}{header}\n", " ".repeat(depth))).collect::<String>();
    let project = Project::edited();
    for (name, text) in [
        ("brackets", format!("def test_a():\n    x = {}1{}\n", "(".repeat(20_000), ")".repeat(20_000))),
        ("sum", format!("def test_a():\n    x = {}1\n", "1 + ".repeat(20_000))),
        ("chain", format!("def test_a():\n    x{}\n", ".f()".repeat(20_000))),
        ("classes", format!("{}{}pass\n", blocks("class TestA:"), " ".repeat(600))),
        ("conditions", format!("{}{}pass\n", blocks("if x:"), " ".repeat(600))),
    ] {
        project.write(&format!("tests/test_{name}.py"), text);
    }
    assert!(project.rank("--format ids").saying("tests/test_classes.py: skipped").ids().contains(&LEVY.to_owned()));
}

#[test]
fn cycles_of_bases_imports_and_fixtures_end() {
    let text = "from tests.test_zoo import *\nimport pytest\n\n@pytest.fixture\ndef a(b): return helper()\n\n@pytest.fixture\n\
                def b(a): pass\n\ndef helper(): return helper()\n\nclass TestA(TestB):\n    class TestInner(TestA): pass\n\n\
                class TestB(TestA): pass\n\ndef test_a(a): pass\n";
    assert!(found(text).contains(&"test_a".to_owned()));
}

#[test]
fn the_project_is_never_run() {
    let project = Project::edited();
    project.write("conftest.py", "open('ran', 'w')\n");
    project.rank("").ok();
    assert!(!project.path("ran").exists());
}
