//! Under `--top 1`, `rtp test` runs the test that a change breaks, wherever that change is.

use std::fs;

use crate::{Repo, common, has, ran};

const PARCEL: &str = "
--- tests/test_zone.py
from common.units import grams

def test_parcel():
    assert grams(1) == 1000";

const LIBRARY: &str = "
--- __init__.py
--- units.py
def grams(kilos):
    return kilos * 1000";

/// Runs one test from `folder`, which must be the test `name` and fail. Returns the notes that came before it.
#[track_caller]
fn the_top_test_fails(repo: &Repo, folder: &str, pytest_arguments: &str, name: &str) -> String {
    let mut command = repo.rtp("test");
    command.current_dir(repo.root.join(folder)).env("PYTHONPATH", &repo.root);
    let ran = ran::finish(command.args(["--top", "1", "--"]).args(pytest_arguments.split_whitespace())).expect(1, "");
    has(&ran.stdout, &[&format!("::{name} ("), "done 0 passed, 1 failed"]);
    assert!(!ran.stderr.contains("warning"), "{}", ran.stderr);
    ran.stderr
}

#[test]
fn a_source_outside_the_folder_of_pytests_settings() {
    let repo = Repo::shop("\n--- ci/pytest.ini\n[pytest]");
    repo.git("mv pytest.ini tests");
    repo.commit();
    repo.edit("shop/tax.py", "* 2", "* 3");
    for (folder, arguments) in [("", "tests"), ("", "-c ci/pytest.ini"), ("tests", "")] {
        the_top_test_fails(&repo, folder, arguments, "test_levy");
    }
}

#[test]
fn a_library_elsewhere_in_a_monorepo() {
    let repo = Repo::shop(&format!("{PARCEL}\n--- pytest.ini\n[pytest]\npythonpath = . ../../libs"));
    fs::create_dir_all(repo.root.join("services/api")).unwrap();
    repo.git("mv pytest.ini shop tests services/api");
    common::write(&repo.root.join("libs/common"), LIBRARY);
    repo.commit();
    repo.edit("libs/common/units.py", "1000", "100");
    the_top_test_fails(&repo, "services/api", "", "test_parcel");
    repo.commit();
    has(&the_top_test_fails(&repo, "services/api", "", "test_parcel"), &["the last commit"]);
}

#[test]
fn a_file_in_a_submodule() {
    let (repo, library) = (Repo::shop(PARCEL), common::project(LIBRARY));
    for arguments in [&["init", "-q"][..], &["add", "-A"], &["commit", "-qm", "library"]] {
        common::git(library.path(), arguments);
    }
    let origin = library.path().to_str().unwrap();
    common::git(&repo.root, &["-c", "protocol.file.allow=always", "submodule", "add", "-q", origin, "common"]);
    repo.commit();
    repo.edit("common/units.py", "1000", "100");
    the_top_test_fails(&repo, "", "", "test_parcel");
}

#[test]
fn a_branch_beside_a_stray_file() {
    let repo = Repo::shop("");
    repo.git("checkout -q -b feature");
    repo.edit("shop/tax.py", "* 2", "* 3");
    repo.commit();
    repo.save("notes.txt", "the total of an empty cart\n");
    has(&the_top_test_fails(&repo, "", "", "test_levy"), &["the uncommitted work and the branch against main"]);

    // An edit that is not committed goes before the branch.
    repo.edit("shop/cart.py", "sum(prices)", "1");
    let ran = repo.test("--top 1").expect(1, "");
    has(&ran.stdout, &["FAILED tests/test_cart.py::"]);
}

#[test]
fn the_tests_run_in_a_clone_that_lacks_an_old_version_of_a_file() {
    let repo = Repo::shop("");
    let blob = common::git(&repo.root, &["rev-parse", "HEAD:shop/tax.py"]);
    fs::remove_file(repo.root.join(".git/objects").join(&blob[..2]).join(&blob[2..])).unwrap();
    repo.edit("shop/tax.py", "* 2", "* 2 + 0");
    let ran = repo.test("").expect(0, "cannot read the git repository");
    has(&ran.stdout, &["rtp cannot tell what has changed in this git repository"]);
}
