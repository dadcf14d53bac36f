//! Discovery against the real `pytest --collect-only`, on written and on generated projects.

mod generate;
mod written;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rtp_core::{Cancel, TestId, Workspace};

pub fn python() -> PathBuf {
    let beside = Path::new(env!("CARGO_MANIFEST_DIR")).join("../.venv/bin/python");
    let python = std::env::var_os("RTP_TEST_PYTHON").map_or(beside, PathBuf::from);
    assert!(python.exists(), "these tests need pytest: run scripts/test, or set RTP_TEST_PYTHON");
    python
}

/// Checks that discovery gives pytest's ids in pytest's order. The result has those ids for each project,
/// or what pytest printed if it refused the project.
fn compare(projects: &[String]) -> Vec<Result<Vec<String>, String>> {
    let outside = tempfile::tempdir().unwrap();
    let base = outside.path().canonicalize().unwrap();
    let roots: Vec<PathBuf> = (0..projects.len()).map(|number| base.join(format!("p{number}"))).collect();
    for (root, project) in roots.iter().zip(projects) {
        for (path, text) in crate::files(project) {
            let path = root.join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
    }
    let status = Command::new(python())
        .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/core/against_pytest/collect.py"))
        .args(&roots)
        .env("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        .env_remove("PYTEST_ADDOPTS")
        .status();
    assert!(status.unwrap().success());

    let mut differences = Vec::new();
    let compare_one = |(root, project): (&PathBuf, &String)| {
        let log = fs::read_to_string(root.with_extension("log")).unwrap();
        let listed = fs::read_to_string(root.with_extension("ids")).map_err(|_| log)?;
        let mut expected: Vec<String> = listed.lines().map(|id| TestId::new(id).without_case().to_string()).collect();
        expected.dedup();
        let snapshot = Workspace::open(root).snapshot(&Cancel::new()).unwrap();
        let found = crate::ids(&snapshot);
        if found != expected {
            differences.push(format!("{project}\n\nrtp:    {found:?}\npytest: {expected:?}"));
        }
        assert_eq!(snapshot.warnings(), [], "{project}");
        Ok(expected)
    };
    let results = roots.iter().zip(projects).map(compare_one).collect();
    // The smallest projects are the easiest to understand.
    differences.sort_by_key(String::len);
    assert!(differences.is_empty(), "{} differ:\n{}", differences.len(), differences.join("\n\n=========="));
    results
}

/// `RTP_PROJECTS=2000` tries more of them.
#[test]
fn generated_projects_are_discovered_as_pytest_collects_them() {
    let count = std::env::var("RTP_PROJECTS").map_or(60, |count| count.parse().unwrap());
    let projects: Vec<String> = (0..count).map(generate::project).collect();
    let results = compare(&projects);
    // Python refuses some of the random class trees, because their bases repeat or have no consistent order.
    for log in results.iter().filter_map(|result| result.as_ref().err()) {
        assert!(log.contains("duplicate base class") || log.contains("consistent method resolution"), "{log}");
    }
    let with_tests = results.iter().flatten().filter(|ids| !ids.is_empty()).count();
    assert!(with_tests > projects.len() / 2, "only {with_tests} projects had tests");
}
