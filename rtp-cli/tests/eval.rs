//! `rtp eval`, `rtp tune` and `rtp train`: the real binary, on a real repository with a dataset of its commits.

#[path = "rank/support.rs"]
#[expect(dead_code, reason = "the tests of `rank` use the rest")]
mod support;

use std::fs;

use rtp::{AutoWeights, Profile, Weight, Weights};
use serde_json::{Value, json};
use support::{Project, Run};

const WORDS: [&str; 12] =
    ["apple", "birch", "cedar", "daisy", "elm", "fern", "gorse", "hazel", "iris", "juniper", "kelp", "larch"];

/// The shipped weights, turned round so that they put the right test last, and weak enough for 12 faults to mend.
fn backwards() -> String {
    let mut cold = Weights::default();
    for (signal, weight) in AutoWeights::shipped().get(Profile::Cold).iter() {
        cold.set(signal, Weight::new(weight.linear() / -20.0, weight.sqrt() / -20.0, 0.0));
    }
    let mut weights = AutoWeights::shipped();
    weights.set(Profile::Cold, cold);
    weights.to_toml("")
}

fn id(word: &str) -> String {
    format!("test_garden.py::test_{word}")
}

/// Each commit edits one function, and `../study.jsonl` says that its test fails.
fn garden(commits: usize) -> (Project, Vec<String>) {
    let project = Project::empty();
    let source =
        |word: &str, value| project.write(&format!("{word}.py"), format!("def {word}():\n    return {value}\n"));
    WORDS.iter().for_each(|word| source(word, 1));
    project.write("test_garden.py", WORDS.map(|word| format!("def test_{word}():\n    assert {word}()\n")).join("\n"));
    project.git("init -q -b main");
    project.commit();
    let (mut lines, mut hashes) = (String::new(), Vec::new());
    for (test, word) in WORDS.iter().enumerate().take(commits) {
        source(word, 2);
        project.commit();
        let commit = project.git("rev-parse HEAD").trim().to_owned();
        let faults = json!([{ "operator": "number", "outcome": "killed", "failed": [test] }]);
        let case = json!({ "kind": "mutation", "commit": commit, "faults": faults, "tests": WORDS.map(id), "ms": vec![1; 12] });
        lines += &format!("{case}\n");
        hashes.push(commit);
    }
    project.write("../study.jsonl", lines);
    (project, hashes)
}

fn run(project: &Project, arguments: &str) -> Run {
    Run::of(&mut project.rtp(arguments), b"")
}

fn first_fails(project: &Project, arguments: &str) -> Value {
    let mut json = run(project, &format!("eval ../study.jsonl --format json {arguments}")).json();
    json["groups"][0]["results"][0]["top1"]["value"].take()
}

#[test]
fn eval_prints_a_table_writes_a_page_and_leaves_the_clone_alone() {
    let (project, _) = garden(3);
    let stdout = run(&project, "eval ../study.jsonl --html ../report.html").ok().stdout;
    for row in ["study, mutants: 3 faults in 3 commits", "\nauto  ", "\nbm25  ", "\nrandom  ", "\nauto - file-order  "]
    {
        assert!(stdout.contains(row), "{stdout}");
    }
    assert!(fs::read_to_string(project.path("../report.html")).unwrap().contains("<svg"));
    assert_eq!(project.git("status --porcelain --ignored"), "");
}

#[test]
fn eval_measures_the_very_order_that_rank_prints() {
    let (project, commits) = garden(3);
    let json = run(&project, "eval ../study.jsonl --format json").json();
    for detection in json["groups"][0]["detections"].as_array().unwrap() {
        let commit = detection["commit"].as_str().unwrap();
        let failing = id(WORDS[commits.iter().position(|hash| hash == commit).unwrap()]);
        for scorer in ["auto", "bm25", "random", "file-order"] {
            let place = project.ids(&format!("--head {commit} --scorer {scorer}")).iter().position(|id| *id == failing);
            assert_eq!(detection["first_failure"][scorer]["rank"], place.unwrap() + 1, "{scorer}");
        }
    }
}

#[test]
fn several_datasets_each_have_their_clone() {
    let ((first, _), (second, _)) = (garden(1), garden(2));
    let mut eval = first.rtp("eval --scorer bm25 --format json ../study.jsonl");
    eval.arg(second.path("../study.jsonl")).args(["--clone", "."]);
    Run::of(&mut eval, b"").refused("is that a full clone");
    let json = Run::of(eval.arg("--clone").arg(second.root()), b"").json();
    let groups = json["groups"].as_array().unwrap();
    assert_eq!(Vec::from_iter(groups.iter().map(|group| group["faults"].clone())), [1, 2, 3]);
    assert_eq!((&groups[0]["dataset"], &groups[2]["dataset"]), (&json!("../study.jsonl"), &Value::Null));
    Run::of(eval.args(["--clone", "."]), b"").refused("`--clone` is given 3 times for 2 datasets");
}

#[test]
fn recorded_runs_beside_the_dataset_add_warm_rows() {
    let (project, commits) = garden(2);
    let scorers = |arguments: &str| run(&project, &format!("eval ../study.jsonl --format json {arguments}"));
    scorers("--scorer fastest").refused("--state");
    scorers("--state absent").refused("absent");

    fs::create_dir_all(project.path("../study.states").join(&commits[0])).unwrap();
    let warm = scorers("--scorer auto --scorer bm25 --scorer fastest").saying("1 of 2 commits have no recorded run");
    assert_eq!(warm.json()["scorers"], json!(["auto", "auto (warm)", "bm25", "fastest (warm)"]));
    assert_eq!(scorers("--scorer auto --cold").json()["scorers"], json!(["auto"]));
}

#[test]
fn tuned_weights_are_evaluated_only_when_named() {
    let (project, _) = garden(2);
    project.write(".rtp/weights.toml", backwards());
    assert_eq!(first_fails(&project, ""), 1.0);
    assert_eq!(first_fails(&project, "--weights .rtp/weights.toml"), 0.0);
}

#[test]
fn bad_input_is_refused_by_name() {
    let (project, _) = garden(2);
    run(&project, "eval absent.jsonl").refused("absent.jsonl");
    run(&project, "eval ../study.jsonl --scorer bm26").refused("bm26");
    run(&project, "eval ../study.jsonl --weights absent.toml").refused("absent.toml");
    run(&project, "eval ../study.jsonl --html ../study.jsonl").refused("it is one of the datasets");
    run(&project, "eval ../study.jsonl --html absent/page.html").refused("its folder does not exist");
    run(&project, "tune ../study.jsonl").refused("needs 10 commits");
    run(&project, "tune ../study.jsonl --from-scratch").refused("--output");

    let dataset = fs::read_to_string(project.path("../study.jsonl")).unwrap();
    project.write("../study.jsonl", &dataset[..dataset.len() - 20]);
    run(&project, "eval ../study.jsonl").refused("../study.jsonl:2: ");
}

#[test]
fn tune_replaces_bad_weights_and_keeps_good_ones() {
    let (project, _) = garden(12);
    project.write(".rtp/weights.toml", backwards());
    let weights = || fs::read_to_string(project.path(".rtp/weights.toml")).unwrap();
    assert_ne!(project.ids("--head HEAD")[0], id("larch"));

    run(&project, "tune ../study.jsonl --dry-run").ok().saying("left as they are");
    assert_eq!(weights(), backwards());

    run(&project, "tune ../study.jsonl").ok().saying("wrote");
    assert_eq!(project.ids("--head HEAD")[0], id("larch"));
    assert_eq!(fs::read_to_string(project.path(".rtp/weights.toml.1")).unwrap(), backwards());
    let tuned = weights();
    assert!(tuned.starts_with("# Fitted by: rtp tune ../study.jsonl\n"), "{tuned}");

    let again = run(&project, "tune ../study.jsonl").ok();
    assert!(again.stdout.contains("the old weights stay"), "{again:#?}");
    assert_eq!(weights(), tuned);
}

#[test]
fn weights_can_be_fitted_from_scratch() {
    let (project, _) = garden(12);
    run(&project, "tune ../study.jsonl --from-scratch --output ../new.toml --folds ../folds").ok();
    assert_eq!(first_fails(&project, "--scorer auto --weights ../folds/without-5.toml"), 1.0);
    assert_eq!(first_fails(&project, "--scorer auto --weights ../new.toml"), 1.0);
    assert!(!project.path(".rtp").exists());
}

#[cfg(feature = "embed")]
mod train {
    use super::*;

    fn train(project: &Project, arguments: &str) -> Run {
        let start = concat!(env!("CARGO_MANIFEST_DIR"), "/../rtp-embed/tests/data/bert");
        Run::of(project.rtp(&format!("train ../study.jsonl --device cpu {arguments}")).args(["--model", start]), b"")
    }

    #[test]
    fn it_holds_out_the_newest_commits_and_writes_a_model_that_ranks() {
        let (project, _) = garden(12);
        let trained = train(&project, "-o ../model").ok().saying("training on 10 examples").saying("epoch 3 of 3");
        for row in ["single commits: 2 faults in 2 commits", "\ntrained - bm25  ", "\nauto + trained - auto  "] {
            assert!(trained.stdout.contains(row), "{trained:?}");
        }
        project.write("elm.py", "def elm():\n    return 3\n");
        assert_eq!(project.ids("--scorer embed --model ../model").len(), 12);
        assert_eq!(project.ids("--model ../model")[0], id("elm"));

        train(&project, "-o ../model").ok().saying("already finished");
        train(&project, "-o ../model --no-hold-out").refused("holds a training with other datasets or options");
        train(&project, "-o .").refused("holds other files");
        train(&project, "-o ../deep --layers 3").saying("has only 2 layers");
        assert_eq!(train(&project, "-o ../all --no-hold-out").ok().saying("on 12 examples").stdout, "");
    }

    #[test]
    fn a_recorded_run_adds_an_example_for_each_edit_that_a_test_ran() {
        let (project, _) = garden(1);
        project.write("test_garden.py", "from apple import apple\ndef test_apple(): apple()\ndef test_elm(): pass\n");
        project.commit();
        let recorded = project.path("../recorded");
        Run::of(project.rtp("test --record").env("RTP_DIR", &recorded).args(["--python", &python()]), b"").ok();
        project.write("apple.py", "def apple():\n    return 3\n");
        project.commit();
        let commit = project.git("rev-parse HEAD").trim().to_owned();
        let faults = json!([{ "operator": "number", "outcome": "killed", "failed": [0] }]);
        let tests = [id("apple"), id("elm")];
        let case = json!({ "kind": "mutation", "commit": commit, "faults": faults, "tests": tests, "ms": [1, 1] });
        project.write("../study.jsonl", format!("{case}\n"));
        fs::create_dir(project.path("../study.states")).unwrap();
        fs::rename(recorded, project.path(&format!("../study.states/{commit}"))).unwrap();

        train(&project, "-o ../warm").ok().saying("on 2 examples").saying("the gain is unknown");
        train(&project, "-o ../cold --cold").ok().saying("on 1 example,");
    }

    fn python() -> String {
        std::env::var("RTP_TEST_PYTHON").unwrap_or(concat!(env!("CARGO_MANIFEST_DIR"), "/../.venv/bin/python").into())
    }
}
