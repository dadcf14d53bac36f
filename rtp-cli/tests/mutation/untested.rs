//! A mutant whose tests could not run is never a survivor, and never a success.

use rtp::mutate::Dataset;
use serde_json::Value;

use crate::Repo;

const POSTAGE: &str = "\n--- postage.py\ndef postage(grams):\n    return 4 + grams // 100";

const RANDOM_IDS: &str = r#"
--- test_postage.py
import uuid, pytest
from postage import postage
@pytest.mark.parametrize("tracking_number", [uuid.uuid4().hex])
def test_parcel(tracking_number): assert postage(900) == 13"#;

const FAILING: &str = r#"
--- test_postage.py
from postage import postage
def test_parcel(): assert postage(900) == 14
def test_other(): pass"#;

#[test]
fn tests_whose_ids_differ_from_run_to_run_kill_their_mutants() {
    let repo = Repo::new(RANDOM_IDS);
    let commit = repo.commit(POSTAGE);
    for more in [&[][..], &["--no-fork"], &["-j2"]] {
        let ran = repo.rtp(&[&["mutate", "--head", &commit, "--operators", "basic"][..], more].concat()).expect(0, "");
        assert_eq!(ran.stdout, "4 mutants: 4 killed, 0 survived, 0 timed out, 0 crashed\n");
    }
    let ran = repo.rtp(&["study", "--no-state", "-o", "d.jsonl", &commit]).expect(0, "");
    assert_eq!(ran.stdout, "d.jsonl: 1 case\n4 mutants: 4 killed\n");
    assert_eq!(Dataset::read(repo.beside("d.jsonl")).unwrap().cases()[0].detected().count(), 4);
}

#[test]
fn a_mutant_of_a_failing_test_is_untested_in_the_text_the_report_and_the_exit_code() {
    let repo = Repo::new(FAILING);
    repo.write(POSTAGE);
    let ran = repo.rtp(&["mutate", "--operators", "basic"]).expect(3, "4 mutants could not be tested");
    assert!(ran.stdout.contains("mutant is untested: test_postage.py::test_parcel fails without a mutant"));
    assert!(ran.stdout.ends_with("0 killed, 0 survived, 0 timed out, 0 crashed, 4 untested\n"));

    let report: Value =
        serde_json::from_slice(&std::fs::read(repo.beside("state/mutation-report.json")).unwrap()).unwrap();
    let mutant = &report["files"]["postage.py"]["mutants"][0];
    assert_eq!(mutant["status"], "NoCoverage");
    assert!(mutant["statusReason"].as_str().unwrap().starts_with("untested: test_postage.py::test_parcel fails"));
}

#[test]
fn a_study_keeps_untested_faults_apart_with_their_cause() {
    let repo = Repo::new(&format!("{FAILING}\n--- postage.py\ndef postage(grams):\n    return grams"));
    let commit = repo.commit(POSTAGE);
    let ran = repo.rtp(&["study", "--reverts", "-o", "d.jsonl", &commit]).expect(3, "postage.py:2 is untested");
    assert_eq!(ran.stdout, "d.jsonl: 2 cases\n4 mutants: 4 untested\n1 revert: 1 untested\n");
    for case in Dataset::read(repo.beside("d.jsonl")).unwrap().cases() {
        assert!(case.faults().is_empty());
        assert!(case.untested()[0].cause().unwrap().contains("test_parcel fails without a mutant"));
    }
}

#[test]
fn a_spent_budget_stops_the_tests_and_leaves_the_mutants_untested() {
    let repo = Repo::new("\n--- test_postage.py\nimport time\ndef test_slow(): time.sleep(500)");
    repo.write(POSTAGE);
    let ran = repo.rtp(&["mutate", "--operators", "basic", "--budget", "500ms"]).expect(3, "could not be tested");
    assert_eq!(ran.stdout.matches("is untested: the budget was spent").count(), 4);
}
