//! What a scorer is given, and what is made of its answers.

use std::fs;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rtp_core::{FileOrder, Query, Scores};
use rtp_eval::{Case, Dataset, Evaluation, Event, Kind, Metric, Subject};
use tempfile::TempDir;

use crate::history::{Given, History, MODULES, module, namesake};

fn close(a: f64, b: f64) -> bool {
    (a - b).abs() < 1e-9
}

#[test]
fn scorers_are_measured_and_compared() {
    let history = History::new(4);
    let report = Evaluation::new()
        .with_scorer("namesake", || Ok(namesake()))
        .with_scorer("file-order", || Ok(FileOrder::new()))
        .run(&[history.subject("shop", history.mutants(|number| number))])
        .unwrap();

    let [group] = report.groups() else { panic!("one dataset has no mean") };
    assert_eq!((group.dataset(), group.commits(), group.faults()), (Some("shop"), 4, 4));
    assert!(close(group.estimate("namesake", Metric::Apfd).unwrap().value(), 0.975));
    assert!(close(group.estimate("file-order", Metric::Apfd).unwrap().value(), 0.9));
    let lead = group.difference("namesake", "file-order", Metric::FirstFails).unwrap();
    assert_eq!((lead.value(), lead.interval()), (0.75, Some((0.25, 1.0))));
    assert_eq!(group.difference("file-order", "file-order", Metric::Apfd).unwrap().interval(), Some((0.0, 0.0)));
    assert_eq!(group.estimate("other", Metric::Apfd), None);
}

#[test]
fn mutants_and_reverts_are_averaged_apart_and_datasets_count_equally() {
    let history = History::new(3);
    let mixed = [history.mutants(|_| 0), vec![history.revert(2)]].concat();
    let subjects = [history.subject("a", mixed), history.subject("b", history.mutants(|_| 1)[..1].to_vec())];
    let report = Evaluation::new().with_scorer("s", || Ok(FileOrder::new())).run(&subjects).unwrap();

    let groups = report.groups().iter();
    let firsts =
        groups.map(|group| (group.dataset(), group.kind(), group.estimate("s", Metric::FirstFails).unwrap().value()));
    assert_eq!(
        Vec::from_iter(firsts),
        [
            (Some("a"), Kind::Mutation, 1.0),
            (Some("b"), Kind::Mutation, 0.0),
            (None, Kind::Mutation, 0.5),
            (Some("a"), Kind::Revert, 0.0)
        ]
    );
}

#[test]
fn a_scorer_sees_the_real_change_and_nothing_after_it() {
    let history = History::new(3);
    let seen = Arc::new(Mutex::new(Vec::new()));
    let spy = || {
        let seen = seen.clone();
        Ok(Given("spy", move |query: &Query<'_>| {
            assert!(!query.change().description().contains("telltale"));
            assert!(query.candidates().iter().all(|candidate| candidate.test().is_some()));
            let [chunk] = query.change().chunks() else { panic!("each commit has one edit") };
            let values = (0..3).map(|number| query.snapshot().file(&module(number)).unwrap().text()[8..9].to_owned());
            seen.lock().unwrap().push(format!(
                "{} {} {}",
                chunk.path(),
                chunk.added().trim(),
                String::from_iter(values)
            ));
            Ok(Scores::zeros(MODULES))
        }))
    };
    let subjects =
        [history.subject("mutants", history.mutants(|_| 0)), history.subject("reverts", vec![history.revert(1)])];
    Evaluation::new().with_scorer("spy", spy).run(&subjects).unwrap();
    assert_eq!(
        *seen.lock().unwrap(),
        ["m00.py VALUE = 2 211", "m01.py VALUE = 2 221", "m02.py VALUE = 2 222", "m01.py VALUE = 1 211"]
    );
}

#[test]
fn the_time_to_rank_counts_toward_the_first_failure() {
    let history = History::new(1);
    let slow = |_: &Query<'_>| {
        std::thread::sleep(Duration::from_millis(50));
        Ok(Scores::zeros(MODULES))
    };
    let subjects = [history.subject("shop", history.mutants(|_| 2))];
    let report = Evaluation::new().with_scorer("slow", || Ok(Given("slow", slow))).run(&subjects).unwrap();
    assert!(report.groups()[0].estimate("slow", Metric::TimeToFailure).unwrap().value() >= 0.08);
}

#[test]
fn a_warm_scorer_gets_the_state_of_its_own_commit() {
    let history = History::new(3);
    let states = TempDir::new().unwrap();
    let [first, second] = [0, 1].map(|number| states.path().join(&history.commits[number]));
    let reverted = states.path().join("reverts").join(&history.commits[0]);
    [&first, &second, &reverted].into_iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
    let cases = [vec![history.revert(0)], history.mutants(|_| 0)].concat();
    let subject = history.subject("shop", cases).with_states(states.path()).unwrap();

    let (given, warnings) = (Mutex::new(Vec::new()), Mutex::new(Vec::new()));
    let listener = |event| {
        if let Event::Warning(warning) = event {
            warnings.lock().unwrap().push(warning.to_string());
        }
    };
    let evaluation = Evaluation::new().with_listener(&listener).with_warm_scorer("warm", |state| {
        given.lock().unwrap().push(state.map(ToOwned::to_owned));
        Ok(FileOrder::new())
    });
    evaluation.run(&[subject]).unwrap();
    assert_eq!(*given.lock().unwrap(), [Some(first), Some(reverted), Some(second), None]);
    assert_eq!(*warnings.lock().unwrap(), ["shop: 1 of 4 commits have no recorded run, and were ranked cold"]);

    let error = evaluation.run(&[history.subject("bare", history.mutants(|_| 0))]).unwrap_err();
    assert_eq!(error.to_string(), "`warm` needs recorded runs, and bare has none");
}

#[test]
fn what_cannot_be_evaluated_is_named() {
    let history = History::new(1);
    let subject = |cases| Subject::new(Dataset::new("shop", cases).unwrap(), &history.dir);
    let message = |result: rtp_eval::Result<Subject>| result.unwrap_err().to_string();
    let mutants = history.mutants(|_| 0);

    assert!(message(subject(vec![history.case(Kind::Mutation, 0)])).contains("no fault has a failing test"));
    let foreign = Case::new(Kind::Mutation, "ab".repeat(20))
        .with_tests([("t", Duration::ZERO)])
        .with_faults(mutants[0].faults().to_vec());
    assert!(message(subject(vec![foreign])).contains(&"ab".repeat(20)));
    assert!(message(subject(mutants.clone()).unwrap().with_states("absent")).starts_with("absent: holds no folder"));

    let subjects = [subject(mutants).unwrap()];
    let run = |evaluation: Evaluation<'_>| evaluation.run(&subjects).unwrap_err().to_string();
    let twice = Evaluation::new().with_scorer("a", || Ok(namesake())).with_scorer("a", || Ok(namesake()));
    assert_eq!(run(twice), "the scorer `a` is given twice");
    assert_eq!(run(Evaluation::new()), "no scorer was given");
    let short =
        run(Evaluation::new().with_scorer("short", || Ok(Given("short", |_: &Query<'_>| Ok(Scores::zeros(1))))));
    assert!(short.starts_with(&format!("shop, commit {}: scorer `short`", history.commits[0])), "{short}");
}
