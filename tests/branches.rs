//! `auto` on changes with several edits, and the subsets that it chooses.

#![cfg(all(feature = "python", feature = "bm25", feature = "reach", feature = "trace"))]

use rtp::{Cancel, Change, Prepare, Profile, Query, Ranking, ScorerOptions, Snapshot, Workspace};

const TREES: [&str; 10] = ["alder", "birch", "cedar", "elm", "hazel", "larch", "maple", "oak", "pine", "rowan"];

/// A file's path, and its text before and after the change.
type Versions = (String, Option<String>, Option<String>);

fn source(tree: &str, body: &str) -> Option<String> {
    Some(format!("def {tree}(size):\n{body}    return size\n"))
}

fn edit(tree: &str, body: &str) -> Versions {
    (format!("{tree}.py"), source(tree, ""), source(tree, body))
}

fn file(path: &str, before: &str, after: &str) -> Versions {
    (path.to_owned(), Some(before.to_owned()), Some(after.to_owned()))
}

fn tests_of(tree: &str) -> String {
    let tests = (0..12).map(|number| format!("def test_{tree}_{number}():\n    assert {tree}({number})\n"));
    format!("from {tree} import {tree}\n{}", String::from_iter(tests))
}

/// A project with twelve tests for each tree, and the change that `files` make to it.
fn project(files: &[Versions]) -> (Snapshot, Change) {
    let mut workspace = Workspace::in_memory();
    for tree in TREES {
        workspace.set_buffer(&format!("{tree}.py"), source(tree, "").unwrap());
        workspace.set_buffer(&format!("tests/test_{tree}.py"), tests_of(tree));
    }
    for (path, _, after) in files {
        if let Some(text) = after {
            workspace.set_buffer(path, text);
        }
    }
    let snapshot = workspace.snapshot(&Cancel::new()).unwrap();
    let change =
        Change::from_texts(files.iter().map(|(path, old, new)| (path.as_str(), old.as_deref(), new.as_deref())));
    (snapshot, change)
}

/// Ranks the project's tests, or else `ids`.
fn rank(files: &[Versions], ids: &[String], scorer: &str) -> Ranking {
    let (snapshot, change) = project(files);
    let mut scorer = rtp::scorer(scorer, &ScorerOptions::new()).unwrap();
    scorer.prepare(&Prepare::new(&snapshot)).unwrap();
    let candidates = if ids.is_empty() { snapshot.candidates() } else { snapshot.candidates_for(ids) };
    Ranking::new(&scorer, &Query::new(&snapshot, &change, &candidates).with_subset()).unwrap()
}

fn place(ranking: &Ranking, part: &str) -> usize {
    1 + ranking.ids().position(|id| id.contains(part)).unwrap()
}

fn needed(ranking: &Ranking, confidence: f64) -> Vec<&str> {
    ranking.entries().iter().filter(|entry| entry.is_needed_at(confidence)).map(|entry| entry.id()).collect()
}

#[test]
fn a_large_edit_does_not_fill_the_top() {
    let large = String::from_iter((0..9).map(|step| format!("    size += {step}\n")));
    let ranking =
        rank(&[edit("alder", &large), edit("oak", "    size -= 1\n"), edit("pine", "    size *= 2\n")], &[], "auto");
    assert_eq!(place(&ranking, "alder"), 1);
    assert!(place(&ranking, "oak").max(place(&ranking, "pine")) <= 12, "{:?}", Vec::from_iter(ranking.ids()));
}

#[test]
fn what_the_edits_share_changes_no_signal() {
    let edited_test = file("tests/test_oak.py", &tests_of("oak"), &tests_of("oak").replace("oak(3)", "oak(3) < pine"));
    let (snapshot, change) = project(&[edit("oak", "    size -= 1\n"), edit("pine", "    size *= 2\n"), edited_test]);
    let (edits, candidates) = (change.edits(&snapshot), snapshot.candidates());
    let query = Query::new(&snapshot, &change, &candidates);
    assert_eq!(edits.len(), 2);
    for mut signal in rtp::signals(Profile::Cold, &ScorerOptions::new()) {
        signal.prepare(&Prepare::new(&snapshot)).unwrap();
        let scores = |query: Query<'_>| Vec::from_iter(query.ask(&signal).unwrap().scaled());
        let together: Vec<_> = query.for_edits(&edits).collect();
        for (at, asked) in together.iter().enumerate() {
            let alone = query.for_edits(&edits).nth(at).unwrap();
            assert_eq!(scores(asked.clone()), scores(alone), "{}", signal.name());
            assert_eq!(scores(asked.clone().with_candidates(&candidates[..5])).len(), 5);
        }
    }
}

#[test]
fn logic_goes_before_reformatting_and_comments() {
    let reformatted = file("alder.py", "def alder( size ):\n    return (size)\n", &source("alder", "").unwrap());
    let ranking = rank(&[reformatted, edit("birch", "    # Why.\n"), edit("rowan", "    size -= 1\n")], &[], "auto");
    assert!(ranking.ids().take(8).all(|id| id.contains("rowan")), "{:?}", Vec::from_iter(ranking.ids()));
}

#[test]
fn the_case_or_data_file_that_is_named_after_the_edit_comes_first() {
    let test =
        "import pytest, grow\n@pytest.mark.parametrize('name', grow.ALL)\ndef test_grows(name):\n    grow.run(name)\n";
    let files = [file("tests/test_grow.py", test, test), edit("hazel", "    size -= 1\n")];
    let cases = TREES.map(|tree| {
        format!("tests/test_grow.py::test_grows[{tree}{}]", if tree == "hazel" { "" } else { "-in-spring" })
    });
    assert_eq!(place(&rank(&files, &cases, "auto"), "hazel"), 1);
    let made_from_data = TREES.map(|tree| format!("tests/samples/{tree}/basic.txt::"));
    assert_eq!(place(&rank(&files, &made_from_data, "auto"), "hazel"), 1);
}

#[test]
fn a_higher_confidence_needs_a_longer_prefix() {
    let ranking = rank(&[edit("oak", "    size -= 1\n")], &[], "auto");
    let sizes = [0.5, 0.9, 0.95, 0.99, 1.0].map(|confidence| {
        let needed = needed(&ranking, confidence);
        assert!(ranking.ids().take(needed.len()).eq(needed.iter().copied()));
        needed.len()
    });
    assert!(sizes.is_sorted() && 0 < sizes[0] && sizes[0] < sizes[2] && sizes[2] < 60 && sizes[4] == 120, "{sizes:?}");
    assert_eq!(ranking.doubt(), None);
}

#[test]
fn new_and_edited_tests_and_the_users_of_edited_tables_are_always_needed() {
    let tables =
        |sizes: &str| format!("SIZES = [{sizes}]\ndef test_sizes():\n    assert SIZES\ndef test_plain():\n    pass\n");
    let edited = tests_of("elm").replace("elm(11)", "elm(111)") + "def test_added():\n    pass\n";
    let files = [
        edit("oak", "    size -= 1\n"),
        file("tests/test_elm.py", &tests_of("elm"), &edited),
        file("tests/test_table.py", &tables("1"), &tables("1, 2")),
    ];
    let ranking = rank(&files, &[], "auto");
    let mut others = Vec::from_iter(needed(&ranking, 0.5).into_iter().filter(|id| !id.contains("oak")));
    others.sort_unstable();
    assert_eq!(
        others,
        ["tests/test_elm.py::test_added", "tests/test_elm.py::test_elm_11", "tests/test_table.py::test_sizes"]
    );
}

#[test]
fn every_test_is_needed_for_a_change_that_cannot_be_judged() {
    let doubt = |other: Versions| {
        let ranking = rank(&[edit("oak", "    size -= 1\n"), other], &[], "auto");
        assert_eq!(needed(&ranking, 0.5).len() == 120, ranking.doubt().is_some());
        ranking.doubt().unwrap_or_default().to_owned()
    };
    for (path, why) in [
        ("uv.lock", "uv.lock changes the installed packages"),
        ("requirements/test.txt", "requirements/test.txt changes the installed packages"),
        ("tests/conftest.py", "tests/conftest.py changes the test settings"),
        ("pyproject.toml", "pyproject.toml changes the project's packages or settings"),
        ("src/fast.c", "src/fast.c changes a compiled extension"),
        ("rates.yaml", "rtp cannot relate rates.yaml to any test"),
        ("unused.py", "rtp cannot relate unused.py to any test"),
        ("README.md", ""),
        (".github/workflows/ci.yml", ""),
    ] {
        assert_eq!(doubt(file(path, "a = 1\n", "a = 2\n")), why);
    }
    assert_eq!(
        doubt(file("pyproject.toml", "[project]\nname = 'a'\n", "[project]\nname = 'a'\n[tool.ruff]\nfix = true\n")),
        ""
    );
    assert_eq!(doubt(file("unused.py", "a = 1\n", "a = 1\n# Why.\n")), "");
    assert!(doubt(edit("elm", "    size = (\n")).starts_with("the change could not be read in full"));
    assert_eq!(rank(&[], &[], "auto").doubt(), Some("rtp sees no change"));
    assert_eq!(rank(&[edit("oak", "    pass\n")], &[], "bm25").doubt(), Some("only the scorer `auto` is calibrated"));
}
