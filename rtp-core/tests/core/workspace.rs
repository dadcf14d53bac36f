//! Buffers, incremental work and the disk cache.

use std::fs;
use std::path::Path;

use rtp_core::{Cancel, Change, Snapshot, StateDir, Workspace};
use tempfile::TempDir;

use crate::ids;

fn on_disk() -> TempDir {
    let folder = TempDir::new().unwrap();
    let fixture = "
#- conftest.py
import pytest
@pytest.fixture
def db(): pass
#- shop.py
RATE = 19
#- test_a.py
def test_a(db): pass
#- test_b.py
def test_b(): pass";
    crate::files(fixture).for_each(|(path, text)| fs::write(folder.path().join(path), text).unwrap());
    folder
}

fn now(workspace: &mut Workspace) -> Snapshot {
    workspace.snapshot(&Cancel::new()).unwrap()
}

fn cached(root: &Path) -> Snapshot {
    now(&mut Workspace::open(root).with_cache(StateDir::at(root.join(".rtp"))))
}

#[test]
fn a_buffer_covers_its_file_until_it_is_closed() {
    let folder = on_disk();
    let mut workspace = Workspace::open(folder.path());
    workspace.set_buffer("test_b.py", "def test_renamed(): pass\n");
    let with_buffer = now(&mut workspace);
    let change = workspace.with_buffers(&Change::default()).unwrap();
    assert_eq!(
        (change.chunks()[0].removed(), change.chunks()[0].added()),
        ("def test_b(): pass\n", "def test_renamed(): pass\n")
    );
    workspace.close_buffer("test_b.py");
    assert_eq!(ids(&now(&mut workspace)), ["test_a.py::test_a", "test_b.py::test_b"]);
    assert_eq!(ids(&with_buffer), ["test_a.py::test_a", "test_b.py::test_renamed"]);
}

#[test]
fn a_buffer_that_undoes_a_saved_change_leaves_none() {
    let mut workspace = Workspace::in_memory();
    workspace.set_buffer("shop.py", "RATE = 19\n");
    let saved = Change::from_texts([("shop.py", Some("RATE = 19\n"), Some("RATE = 7\n"))]);
    assert!(workspace.with_buffers(&saved).unwrap().is_empty());
}

#[test]
fn an_edit_redoes_only_the_files_that_it_can_touch() {
    let folder = on_disk();
    let mut workspace = Workspace::open(folder.path());
    let mut kept_after = |path, text| {
        let before = now(&mut workspace);
        workspace.set_buffer(path, text);
        let after = now(&mut workspace);
        let pairs = before.suite().files().iter().zip(after.suite().files());
        pairs.map(|(old, new)| std::ptr::eq(old.tests(), new.tests())).collect::<Vec<_>>()
    };
    assert_eq!(kept_after("shop.py", "RATE = 7\n"), [true, true]);
    assert_eq!(kept_after("test_b.py", "def test_b(): assert 1\n"), [true, false]);
    assert_eq!(kept_after("conftest.py", ""), [false, false]);
}

#[test]
fn the_files_that_mention_a_name_are_found_before_and_after_edits() {
    let mut workspace = Workspace::in_memory();
    let mut write = |number: usize, name: usize| {
        workspace.set_buffer(&format!("m{number:03}.py"), format!("shared(name{name}, own{number})\n"));
        now(&mut workspace)
    };
    let first = (0..150).map(|number| write(number, number % 7)).last().unwrap();
    assert_eq!(first.files_mentioning("shared").len(), 150);
    for snapshot in [first, write(63, 7), write(64, 7), write(149, 0), write(63, 1)] {
        for name in ["name0", "name1", "name7", "own64", "own149", "missing"] {
            let asked: Vec<_> = snapshot.files().iter().filter(|file| file.mentions(name)).collect();
            assert_eq!(snapshot.files_mentioning(name), asked, "{name}");
        }
    }
}

#[test]
fn a_warning_comes_and_goes_with_an_edit() {
    let mut workspace = Workspace::in_memory();
    let deep: String = (0..300).map(|depth| format!("{}def f():\n", " ".repeat(depth))).collect();
    let warnings = ["", &deep, ""].map(|text| {
        workspace.set_buffer("shop.py", text);
        now(&mut workspace).warnings().len()
    });
    assert_eq!(warnings, [0, 1, 0]);
}

#[test]
fn saved_files_come_and_go() {
    let folder = on_disk();
    let mut workspace = Workspace::open(folder.path());
    now(&mut workspace);
    fs::rename(folder.path().join("test_a.py"), folder.path().join("test_c.py")).unwrap();
    workspace.file_changed("test_a.py");
    assert_eq!(ids(&now(&mut workspace)), ["test_b.py::test_b"]);
    workspace.file_changed("test_c.py");
    assert_eq!(ids(&now(&mut workspace)), ["test_b.py::test_b", "test_c.py::test_a"]);
}

#[test]
fn the_cache_is_not_fooled_by_an_edit_that_keeps_size_and_time() {
    let folder = on_disk();
    let path = folder.path().join("test_b.py");
    cached(folder.path());
    let modified = path.metadata().unwrap().modified().unwrap();
    fs::write(&path, "def test_z(): pass\n").unwrap();
    fs::File::options().write(true).open(&path).unwrap().set_modified(modified).unwrap();
    assert_eq!(ids(&cached(folder.path())), ["test_a.py::test_a", "test_b.py::test_z"]);
}

#[test]
fn a_damaged_cache_is_one_warning_and_is_mended() {
    let folder = on_disk();
    let fresh = cached(folder.path());
    for entry in fs::read_dir(folder.path().join(".rtp/cache")).unwrap() {
        let path = entry.unwrap().path();
        let mut bytes = fs::read(&path).unwrap();
        *bytes.last_mut().unwrap() ^= 1;
        fs::write(path, bytes).unwrap();
    }
    let damaged = cached(folder.path());
    assert_eq!((ids(&damaged), damaged.warnings().len()), (ids(&fresh), 1));
    assert_eq!(cached(folder.path()).warnings(), []);
}

#[test]
fn environments_are_not_searched_and_huge_files_are_skipped() {
    let folder = on_disk();
    fs::create_dir(folder.path().join("env")).unwrap();
    for (path, text) in [("env/pyvenv.cfg", ""), ("env/test_lib.py", "def test_lib(): pass")] {
        fs::write(folder.path().join(path), text).unwrap();
    }
    fs::File::create(folder.path().join("test_huge.py")).unwrap().set_len(17 << 20).unwrap();
    let snapshot = cached(folder.path());
    assert_eq!(snapshot.suite().len(), 2);
    assert_eq!(snapshot.warnings()[0].to_string(), "test_huge.py: skipped: larger than the limit of 16 MiB");
}

#[test]
fn an_excluded_folder_gives_no_paths_and_no_tests() {
    let folder = TempDir::new().unwrap();
    let write = |path: &str| {
        fs::create_dir_all(folder.path().join(path).parent().unwrap()).unwrap();
        fs::write(folder.path().join(path), "def test_it(): pass\n").unwrap();
    };
    write("tests/e2e/deep/test_a.py");
    let kept = ["e2e/test_b.py", "tests/e2e_light/test_c.py"];
    kept.into_iter().for_each(write);
    let kept_tests = kept.map(|path| format!("{path}::test_it"));

    for spelling in ["tests/e2e", "./tests/e2e/", "/tests//e2e", r".\tests\e2e\"] {
        let mut workspace = Workspace::open(folder.path());
        assert_eq!(ids(&now(&mut workspace))[1], "tests/e2e/deep/test_a.py::test_it");
        let mut workspace = workspace.with_excluded_folders(vec![String::new(), spelling.to_owned()]);
        assert_eq!(ids(&now(&mut workspace)), kept_tests, "{spelling}");

        write("tests/e2e/test_new.py");
        workspace.file_changed("tests/e2e/test_new.py");
        workspace.file_changed("tests/e2e/deep/test_a.py");
        workspace.set_buffer("tests/e2e/test_unsaved.py", "def test_it(): pass\n");
        assert_eq!(ids(&now(&mut workspace)), kept_tests, "{spelling}");
        workspace.expect_tests(["tests/e2e/test_new.py::test_it"]);
        assert_eq!(ids(&now(&mut workspace)), kept_tests, "{spelling}");
        let mut paths = workspace.paths().unwrap();
        paths.sort_unstable();
        assert_eq!(paths, kept, "{spelling}");
    }
}
