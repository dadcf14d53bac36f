//! Scratch copies and private clones hold the right files, and never write to the original.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::symlink;

use crate::common::{git, project, python, write};
use rtp_languages::Languages;
use rtp_languages::copy::Environments;
use rtp_languages::copy::Version;
use rtp_process::{Checkout, Commit, Error, Scratch};

#[test]
fn a_copy_has_small_ignored_files_but_no_environments_or_caches() {
    let root = project(
        "\n--- .gitignore\n_version.py\ndata/\n--- pkg/_version.py\n--- pkg/__pycache__/a.pyc\n\
         --- env/pyvenv.cfg\n--- data/big\n--- .hidden",
    );
    git(root.path(), &["init", "-q"]);
    fs::File::create(root.path().join("data/big")).unwrap().set_len(100 << 20).unwrap();
    let scratch = Scratch::copy_of(root.path()).unwrap();
    let has = |path: &str| scratch.root().join(path).exists();
    assert_eq!(["pkg/_version.py", ".hidden"].map(has), [true; 2]);
    assert_eq!([".git", "pkg/__pycache__", "env", "data"].map(has), [false; 4]);
}

#[test]
fn no_write_reaches_the_original_and_reset_undoes_them_all() {
    let root = project("\n--- pkg/a.py\nA\n--- pkg/deep/b.txt\nB\n--- c.txt\nC");
    symlink(root.path().join("pkg"), root.path().join("alias")).unwrap();
    let original = Scratch::copy_of(root.path()).unwrap();
    let mut scratch = original.duplicate().unwrap();
    let copy = scratch.root().to_owned();

    for path in ["alias/a.py", "../a.py", "missing.py", root.path().join("c.txt").to_str().unwrap()] {
        assert!(matches!(scratch.write(path, b""), Err(Error::Outside(_))), "{path}");
    }
    scratch.write("pkg/a.py", b"mutant").unwrap();
    fs::write(copy.join("alias/junk"), "").unwrap();
    fs::write(copy.join("c.txt"), "longer").unwrap();
    fs::remove_dir_all(copy.join("pkg/deep")).unwrap();
    fs::write(copy.join("pkg/deep"), "a file now").unwrap();
    assert!(copy.join("pkg/junk").exists());
    scratch.reset().unwrap();

    for folder in [root.path(), original.root(), &copy] {
        let read = |path: &str| fs::read_to_string(folder.join(path)).unwrap();
        assert_eq!(["pkg/a.py", "pkg/deep/b.txt", "c.txt"].map(read), ["A\n", "B\n", "C\n"]);
        assert!(!folder.join("pkg/junk").exists());
    }
    drop(scratch);
    assert!(!copy.exists());
}

#[test]
fn a_checkout_gives_any_commit_of_a_project_in_a_subfolder() {
    let top = project("\n--- .gitattributes\ntests export-ignore\n--- app/tests/a.py\nold");
    let root = top.path().join("app");
    git(top.path(), &["init", "-q"]);
    git(top.path(), &["add", "."]);
    git(top.path(), &["commit", "-qm", "one"]);
    write(&root, "\n--- tests/a.py\nnew");
    git(top.path(), &["commit", "-qam", "two"]);

    let history = Commit::history(&root, "HEAD").unwrap();
    assert_eq!(history[0].parents(), [history[1].id()]);
    assert_eq!(Commit::find(&root, "HEAD~").unwrap(), history[1]);
    assert!(Commit::find(&root, "--all").is_err());

    let mut checkout = Checkout::of(&root).unwrap();
    checkout.switch(history[0].id()).unwrap();
    fs::write(checkout.root().join("junk"), "").unwrap();
    checkout.switch(history[1].id()).unwrap();
    assert_eq!(fs::read(checkout.root().join("tests/a.py")).unwrap(), b"old\n");
    assert_eq!(checkout.read(history[0].id(), "tests/a.py").unwrap(), b"new\n");
    assert!(!checkout.root().join("junk").exists());
    assert_eq!(git(top.path(), &["status", "--porcelain"]), "");

    let own = Environments { python: Some(python()), ..Environments::default() };
    let environment = Languages::default().environment(&own, Version::Commit(&checkout, history[1].date())).unwrap();
    assert_eq!(environment.packages_before(), None);
}

#[test]
#[ignore = "needs uv, Python 3.8 and a package index"]
fn an_old_commit_gets_the_packages_of_its_date_and_its_own_metadata() {
    let root = project(
        "\n--- setup.py\nfrom setuptools import setup\n\
         setup(name='old', version='1.5', py_modules=['old'], install_requires=['six'])\n\
         --- old.py\nimport six\n--- requirements-dev.txt\npytest<4\n--- test_old.py\n\
         import importlib.metadata as m, old\ndef test_it():\n    \
         assert [m.version(p) for p in ('old', 'six', 'pytest')] == ['1.5', '1.12.0', '4.6.6']",
    );
    git(root.path(), &["init", "-q"]);
    git(root.path(), &["add", "."]);
    git(root.path(), &["commit", "-qm", "one"]);
    let mut checkout = Checkout::of(root.path()).unwrap();
    checkout.switch(&git(root.path(), &["rev-parse", "HEAD"])).unwrap();
    let cache = tempfile::tempdir().unwrap();
    let environments = Environments { cache: Some(cache.path().into()), ..Environments::default() };
    let environment = Languages::default()
        .environment(&environments, Version::Commit(&checkout, "2018-03-04".parse().unwrap()))
        .unwrap();
    let scratch = checkout.copy().unwrap();
    let mut runner = environment.runner(scratch, &[], &Default::default()).unwrap();
    let report = runner.run(&crate::common::everything()).unwrap();
    assert_eq!(crate::common::statuses(&report), [("test_it", rtp_languages::copy::Status::Passed)]);
}
