//! `rtp mutate`.

use serde_json::{Value, json};

use crate::{Repo, common};

const BEFORE: &str = r#"
--- src/shop/__init__.py
def old(a):
    return a + 1
--- tests/test_shop.py
import shop
def test_old(): assert shop.old(1) == 2
"#;

const AFTER: &str = r#"
--- src/shop/__init__.py
def old(a):
    return a + 1
def fee(größe, total):
    """Free from 50 on."""
    if größe or total >= 50:
        return None
    return total
def unused():
    print("hello")
--- tests/test_shop.py
import shop
def test_old(): assert shop.old(1) == 2
def test_fee(): assert (shop.fee(0, 45), shop.fee(0, 60)) == (45, None)
def test_broken(): raise KeyError("always")
--- docs/conf.py
project = "shop"
"#;

#[test]
fn survivors_are_diffs_and_the_report_is_strykers() {
    let repo = Repo::new(BEFORE);
    repo.write(AFTER);
    let files = repo.files();
    let ran = repo.rtp(&["mutate", "-j2"]).expect(1, "failed tests/test_shop.py::test_broken: KeyError: 'always'");
    insta::assert_snapshot!(ran.stdout, @r#"
    src/shop/__init__.py:5: `boundary` mutant survived 1 test
    -    if größe or total >= 50:
    +    if größe or total > 50:
      ran tests/test_shop.py::test_fee

    src/shop/__init__.py:9: `string` mutant survived: no passing test reaches it
    -    print("hello")
    +    print("")

    7 mutants: 5 killed, 2 survived, 0 timed out, 0 crashed
    "#);
    assert_eq!(repo.files(), files);
    assert_eq!(repo.beside("tmp").read_dir().unwrap().count(), 0);

    let report: Value =
        serde_json::from_slice(&std::fs::read(repo.beside("state/mutation-report.json")).unwrap()).unwrap();
    let mutants = report["files"]["src/shop/__init__.py"]["mutants"].as_array().unwrap();
    let statuses: Vec<&str> = mutants.iter().map(|mutant| mutant["status"].as_str().unwrap()).collect();
    assert_eq!(statuses, ["Killed", "Killed", "Killed", "Survived", "Killed", "Killed", "NoCoverage"]);
    assert_eq!(mutants[0]["location"], json!({"start": {"line": 5, "column": 14}, "end": {"line": 5, "column": 16}}));
    assert_eq!(mutants[3]["coveredBy"], json!(["tests/test_shop.py::test_fee"]));
    assert_eq!(mutants[0]["killedBy"][0], report["testFiles"]["tests/test_shop.py"]["tests"][0]["id"]);
}

#[test]
fn a_named_commit_is_tried_whatever_the_working_tree_holds() {
    let repo = Repo::new(BEFORE);
    let head = repo.commit("\n--- src/shop/__init__.py\ndef old(a):\n    return 1 + a");
    repo.write("\n--- tests/test_shop.py\nbroken(");
    let ran = repo.rtp(&["mutate", "--head", &head, "--operators", "basic", "--report", "new/r.json"]).expect(0, "");
    assert_eq!(ran.stdout, "2 mutants: 2 killed, 0 survived, 0 timed out, 0 crashed\n");
    assert!(repo.beside("new/r.json").is_file());
}

#[test]
fn a_generator_made_on_import_runs_the_mutant() {
    let repo = Repo::new(BEFORE);
    repo.write(
        "\n--- src/shop/ids.py\ndef ids():\n    yield 1\nIDS = ids()\
         \n--- tests/test_ids.py\nfrom shop.ids import IDS\ndef test_first(): assert next(IDS) == 1",
    );
    let ran = repo.rtp(&["mutate", "--operators", "basic"]).expect(0, "");
    assert_eq!(ran.stdout, "1 mutant: 1 killed, 0 survived, 0 timed out, 0 crashed\n");
}

#[test]
fn listing_and_a_change_without_mutants_run_nothing() {
    let repo = Repo::new(BEFORE);
    repo.write(AFTER);
    repo.write("\n--- conftest.py\nraise SystemExit('ran')");
    // Without a temporary folder, any copy or clone would fail.
    std::fs::remove_dir(repo.beside("tmp")).unwrap();
    assert_eq!(repo.rtp(&["mutate", "--list"]).expect(0, "7 mutants").stdout.matches("\n+ ").count(), 7);
    let head = repo.commit("");
    repo.write(BEFORE);
    repo.rtp(&["mutate", "--list", "--head", &head]).expect(0, "7 mutants");

    common::write(repo.outside.path(), "\n--- state/mutation-report.json\nearlier\n--- named.json\nearlier");
    let ran = repo.rtp(&["mutate", "--exclude", "src/"]).expect(0, "0 mutants");
    assert!(ran.stdout.starts_with("0 mutants"));
    repo.rtp(&["mutate", "--exclude", "src/", "--report", "named.json"]).expect(0, "0 mutants");
    for report in ["state/mutation-report.json", "named.json"] {
        assert_eq!(std::fs::read_to_string(repo.beside(report)).unwrap(), "earlier\n");
    }
}

#[test]
fn a_state_folder_that_cannot_be_written_costs_only_the_report() {
    let repo = Repo::new(BEFORE);
    repo.write(AFTER);
    // A file in the folder's place refuses every write, even one by the superuser.
    std::fs::write(repo.beside("state"), "").unwrap();
    let ran = repo.rtp(&["mutate"]).expect(1, "the report was not saved");
    assert!(ran.stdout.ends_with("7 mutants: 5 killed, 2 survived, 0 timed out, 0 crashed\n"));
}

#[test]
fn test_code_is_known_by_what_a_file_holds_and_where_it_is() {
    let files = "
--- plain.py
RATE = 1
--- mixed.py
import pytest
def double(a): return a * a
@pytest.fixture
def amount(): return 2
def test_double(amount): assert double(amount) == 4
class TestDouble:
    ZERO = 0
    def test_zero(self): assert not double(self.ZERO)
--- ab_test.py
SHARE = 0.5
--- test_plain.py
EXPECTED = 1
def test_rate(): assert EXPECTED
--- test_support.py
import pytest
SAMPLE = 3
--- tests/helpers.py
SAMPLE = 3";
    let mutated = |patterns: &str, more: &str| {
        let repo = Repo::new(&format!("\n--- pytest.ini\n[pytest]\npython_files = {patterns}"));
        repo.write(files);
        repo.write(more);
        let listed = repo.rtp(&["mutate", "--list", "--operators", "basic"]).expect(0, "").stdout;
        listed.lines().filter_map(|line| Some(line.split_once(": `")?.0.to_owned())).collect::<Vec<_>>()
    };
    assert_eq!(mutated("*.py", ""), ["ab_test.py:1", "mixed.py:2", "plain.py:1"]);
    let check = "\n--- mixed.py\n--- check_rate.py\nEXPECTED = 1\ndef test_rate(): assert EXPECTED";
    assert_eq!(mutated("check_*.py test_*.py *_test.py", check), ["ab_test.py:1", "plain.py:1"]);
}

#[test]
fn bad_usage_and_a_broken_environment_have_their_exit_codes() {
    let repo = Repo::new(BEFORE);
    repo.write(AFTER);
    repo.rtp(&["mutate", "--wrap", "sh -c 'open"]).expect(2, "quotes closed");
    repo.rtp(&["mutate", "--wrap", ""]).expect(2, "needs a command");
    repo.rtp(&["mutate", "--budget", "soon"]).expect(2, "such as 500ms");
    repo.rtp(&["mutate", "--exclude", "a["]).expect(2, "bad pattern");
    repo.rtp(&["mutate", "--packages-before", "June"]).expect(2, "not a date");
    repo.rtp(&["mutate", "--wrap", "no-such-sandbox"]).expect(3, "cannot start `no-such-sandbox`");
    repo.rtp(&["mutate", "--python", "no-such-python"]).expect(3, "cannot start `no-such-python`");
    repo.rtp(&["mutate", "--", "--no-such-option"]).expect(3, "unrecognized arguments");
    repo.write(&format!("\n--- conftest.py\nimport sys; sys.path.insert(0, {:?})", repo.root.path().join("src")));
    repo.rtp(&["mutate"]).expect(3, "not the scratch copy of src/shop/__init__.py");
}

#[cfg(unix)]
#[test]
fn without_uv_the_error_says_how_to_get_it() {
    let repo = Repo::new(BEFORE);
    let path = std::env::var_os("PATH").unwrap();
    let git = std::env::split_paths(&path).map(|folder| folder.join("git")).find(|git| git.is_file());
    std::os::unix::fs::symlink(git.unwrap(), repo.beside("git")).unwrap();
    let mut command = repo.command(&["mutate", "--packages-before", "2021-01-01"]);
    command.env("PATH", repo.outside.path()).env("RTP_CACHE_DIR", repo.beside("cache"));
    crate::finish(&mut command).expect(3, "pip install uv");
}

#[cfg(target_os = "linux")]
#[test]
fn a_kill_in_the_middle_of_a_mutant_leaves_nothing_behind() {
    let repo = Repo::new("\n--- lib.py");
    repo.write(
        "\n--- lib.py\ndef pause():\n    return 0\n--- test_lib.py\nimport os, time, lib\ndef test_it():\n    \
         if lib.pause():\n        open(os.environ['OUTSIDE'] + '/pid', 'w').write(str(os.getpid()))\n        time.sleep(600)",
    );
    let files = repo.files();
    let mut rtp = repo.start_until(&["mutate", "--operators", "basic", "--slack", "600"], "pid");
    rtp.kill().unwrap();
    rtp.wait().unwrap();
    let process = format!("/proc/{}", std::fs::read_to_string(repo.beside("pid")).unwrap());
    crate::wait_for(|| !std::path::Path::new(&process).exists());
    assert_eq!(repo.files(), files);

    assert_ne!(repo.beside("tmp").read_dir().unwrap().count(), 0);
    repo.write("\n--- test_lib.py\nimport lib\ndef test_it(): assert not lib.pause()");
    repo.rtp(&["mutate", "--operators", "basic"]).expect(0, "");
    assert_eq!(repo.beside("tmp").read_dir().unwrap().count(), 0);
}
