//! The dataset format: what is written is read back, whatever happened to the file in between.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rtp_eval::{Case, Dataset, DatasetWriter, Error, Fault, Kind, Outcome, Site, merge};
use tempfile::TempDir;

const UNVERSIONED: &str = r#"{"kind": "mutation", "commit": "abc123", "date": "2019-06-01", "python": "3.8", "faults": [{"file": "a.py", "line": 3, "start": 10, "end": 12, "operator": "string", "replacement": "\"\"", "outcome": "killed", "failed": [1]}, {"operator": "number", "outcome": "timeout", "failed": []}], "tests": ["t.py::a", "t.py::b"], "ms": [1.5, 2]}"#;

/// Every field and outcome of format 1. These lines never change: a new format gets lines of its own.
const FORMAT_1: &str = r#"{"version":1,"kind":"mutation","commit":"aaaa","date":"2020-01-02","python":"3.12","packages_before":"2020-01-02","faults":[{"operator":"number","file":"pkg/é.py","line":7,"start":40,"end":41,"replacement":"42","outcome":"killed","failed":[0,1]},{"operator":"number","file":"pkg/é.py","line":7,"start":40,"end":41,"replacement":"42","outcome":"timed_out","failed":[]},{"operator":"number","file":"pkg/é.py","line":7,"start":40,"end":41,"replacement":"42","outcome":"crashed","failed":[]}],"tests":["t.py::a[é\n]","t.py::b"],"ms":[1.5,2000.0],"excluded":[{"id":"t.py::c","reason":"flaky"}]}
{"version":1,"kind":"revert","commit":"aaaa","files":["pkg/a.py"],"faults":[{"operator":"revert","outcome":"survived","failed":[]}],"tests":["t.py::a"],"ms":[0.0]}
{"version":1,"kind":"mutation","commit":"bbbb","skipped":"no Python change","faults":[],"tests":[],"ms":[]}
"#;

fn case(commit: &str, date: &str) -> Case {
    let site = Site::new("pkg/é.py", 7, 40..41, "42");
    Case::new(Kind::Mutation, commit)
        .with_date(date)
        .with_python("3.12")
        .with_packages_before(date)
        .with_tests([("t.py::a[é\n]", Duration::from_micros(1500)), ("t.py::b", Duration::from_secs(2))])
        .with_excluded([("t.py::c", "flaky")])
        .with_faults([
            Fault::mutant("number", site.clone(), Outcome::Killed, [1, 0, 1]),
            Fault::mutant("number", site.clone(), Outcome::TimedOut, []),
            Fault::mutant("number", site, Outcome::Crashed, []),
        ])
}

fn write(path: &Path, cases: &[Case]) {
    let mut writer = DatasetWriter::open(path).unwrap();
    for case in cases {
        writer.append(case.clone()).unwrap();
    }
}

fn file(text: impl AsRef<[u8]>) -> (TempDir, PathBuf) {
    let dir = TempDir::new().unwrap();
    let path = dir.path().join("study.jsonl");
    fs::write(&path, text).unwrap();
    (dir, path)
}

#[test]
fn what_is_written_is_read_back() {
    let dir = TempDir::new().unwrap();
    let path = dir.path().join("new/folder/study.jsonl");
    let cases = [
        case("aaaa", "2020-01-02"),
        Case::new(Kind::Revert, "aaaa")
            .with_files(["pkg/a.py"])
            .with_tests([("t.py::a", Duration::ZERO)])
            .with_faults([Fault::revert(Outcome::Killed, [0])]),
        Case::new(Kind::Mutation, "bbbb").with_skipped("no Python change"),
    ];
    write(&path, &cases);

    let dataset = Dataset::read(&path).unwrap();
    assert_eq!((dataset.name(), dataset.cases()), ("study", &cases[..]));
    assert_eq!(dataset.cases()[0].faults()[0].failed(), [0, 1]);
    assert_eq!(dataset.cases()[0].milliseconds(), [1.5, 2000.0]);
    let writer = DatasetWriter::open(&path).unwrap();
    let has = |kind, commit| writer.cases().iter().any(|case| case.has_same_change(&Case::new(kind, commit)));
    assert!(has(Kind::Mutation, "bbbb"));
    assert!(!has(Kind::Revert, "bbbb"));
}

#[test]
fn format_1_is_read_whole() {
    let (_dir, path) = file(FORMAT_1);
    let cases = [
        case("aaaa", "2020-01-02"),
        Case::new(Kind::Revert, "aaaa")
            .with_files(["pkg/a.py"])
            .with_tests([("t.py::a", Duration::ZERO)])
            .with_faults([Fault::revert(Outcome::Survived, [])]),
        Case::new(Kind::Mutation, "bbbb").with_skipped("no Python change"),
    ];
    assert_eq!(Dataset::read(path).unwrap().cases(), cases);
}

#[test]
fn a_line_without_a_version_is_read() {
    let (_dir, path) = file(UNVERSIONED);
    let dataset = Dataset::read(path).unwrap();
    let faults = dataset.cases()[0].faults();
    assert_eq!(faults[0].site(), Some(&Site::new("a.py", 3, 10..12, "\"\"")));
    assert_eq!(faults[1].outcome(), Outcome::TimedOut);
}

#[test]
fn a_file_as_an_editor_saves_it_reads_the_same() {
    let (_a, clean) = file(UNVERSIONED);
    let (_b, saved) = file(format!("\u{feff}{UNVERSIONED}\r\n\r\n  \r\n"));
    assert_eq!(Dataset::read(clean).unwrap(), Dataset::read(saved).unwrap());
}

#[test]
fn a_damaged_line_is_named_by_file_and_line() {
    for (from, to, problem) in [
        ("[1.5, 2]}", "[1.5", "cut short"),
        ("[1.5, 2]", "[1.5]", "2 tests but 1 durations"),
        ("[1.5, 2]", "[1.5, -2]", "-2.0 is not a duration"),
        ("[1]", "[2]", "names test 2, but there are 2"),
        ("[1]", "[1, 1]", "names test 1 twice"),
        ("t.py::b", "t.py::a", "listed twice"),
        ("abc123", "../up", "not a hash"),
        ("mutation", "revert", "needs `files`"),
        ("killed", "eaten", "unknown variant `eaten`"),
        (r#""tests""#, r#""test""#, "missing field `tests`"),
        (UNVERSIONED, "[", "one JSON object a line"),
    ] {
        let (_dir, path) = file(format!("{UNVERSIONED}\n\n{}\n", UNVERSIONED.replace(from, to)));
        let message = Dataset::read(&path).unwrap_err().to_string();
        assert!(message.starts_with(&format!("{}:3: ", path.display())), "{message}");
        assert!(message.contains(problem), "{message}");
    }
}

#[test]
fn a_newer_format_is_refused_by_name() {
    let (_dir, path) = file("{\"version\":3,\"kind\":[]}\n");
    let message = Dataset::read(&path).unwrap_err().to_string();
    assert!(message.contains(":1: dataset format 3 is newer"), "{message}");
    assert!(matches!(DatasetWriter::open(&path), Err(Error::NewerFormat { .. })));
}

#[test]
fn a_kill_at_any_byte_loses_only_the_line_in_hand() {
    let cases = [case("aaaa", "2020-01-02"), case("bbbb", "2020-01-01")];
    let (_dir, path) = file("");
    write(&path, &cases);
    let complete = fs::read(&path).unwrap();
    let first_line = complete.len() / 2;
    let ends = [0, 1, first_line - 1, first_line, first_line + 1, complete.len() - 1];
    for end in ends.into_iter().chain((0..complete.len()).step_by(13)) {
        fs::write(&path, &complete[..end]).unwrap();
        let mut writer = DatasetWriter::open(&path).unwrap();
        // A line that lacks only its line end is whole.
        assert_eq!(writer.cases().len(), (end + 1) / first_line, "cut at {end}");
        for case in &cases[writer.cases().len()..] {
            writer.append(case.clone()).unwrap();
        }
        assert_eq!(fs::read(&path).unwrap(), complete, "cut at {end}");
    }
}

#[test]
fn a_file_that_is_no_dataset_is_left_alone() {
    let (dir, path) = file("my notes");
    assert!(matches!(DatasetWriter::open(&path), Err(Error::Damaged { line: 1, .. })));
    let shard = dir.path().join("shard.jsonl");
    write(&shard, &[case("aaaa", "2020-01-01")]);
    assert!(merge(&[shard], &path).is_err());
    assert_eq!(fs::read_to_string(path).unwrap(), "my notes");
}

#[test]
fn a_second_writer_is_turned_away() {
    let (_dir, path) = file("");
    let _first = DatasetWriter::open(&path).unwrap();
    assert!(matches!(DatasetWriter::open(&path), Err(Error::Busy { .. })));
}

#[test]
fn a_case_that_contradicts_itself_is_not_written() {
    let (_dir, path) = file("");
    let wrong = case("aaaa", "2020-01-01").with_faults([Fault::revert(Outcome::Killed, [9])]);
    assert!(DatasetWriter::open(&path).unwrap().append(wrong).is_err());
    assert_eq!(fs::read(path).unwrap(), b"");
}

#[test]
fn shards_merge_newest_first_and_nothing_is_lost() {
    let later_field = UNVERSIONED.replace("\"python\"", "\"platform\": \"linux\", \"python\"");
    let (dir, output) = file(&later_field);
    let (old, new) = (case("aaaa", "2018-01-01"), case("bbbb", "2021-01-01"));
    let shards = [dir.path().join("1.jsonl"), dir.path().join("2.jsonl")];
    write(&shards[0], &[old.clone(), new.clone()]);
    write(&shards[1], &[Case::new(Kind::Mutation, "aaaa").with_skipped("no interpreter"), new.clone()]);

    assert_eq!(merge(&shards, &output).unwrap(), 3);
    let merged = Dataset::read(&output).unwrap();
    assert_eq!((&merged.cases()[0], &merged.cases()[2]), (&new, &old));
    assert!(fs::read_to_string(output).unwrap().contains(&later_field));
}

const FORMAT_2: &str = r#"{"version":2,"kind":"branch","commit":"aaaa","base":"bbbb","length":6,"faults":[{"file":"a.py","line":7,"start":40,"end":41,"replacement":"42","operator":"number","outcome":"killed","failed":[0]}],"tests":["t.py::a"],"ms":[1.5]}
{"version":2,"kind":"branch","commit":"aaaa","base":"cccc","length":21,"faults":[],"tests":[],"ms":[]}
{"version":2,"kind":"break","commit":"aaaa","files":["a.py"],"faults":[{"operator":"break","outcome":"killed","failed":[0]}],"tests":["t.py::a"],"ms":[1.5]}
"#;

#[test]
fn format_2_is_read_whole_and_written_alike() {
    let (folder, path) = file(FORMAT_2);
    let dataset = Dataset::read(path).unwrap();
    let changes = Vec::from_iter(dataset.cases().iter().map(|case| (case.kind(), case.base(), case.length())));
    assert_eq!(changes, [(Kind::Branch, Some("bbbb"), 6), (Kind::Branch, Some("cccc"), 21), (Kind::Break, None, 1)]);
    write(&folder.path().join("copy.jsonl"), dataset.cases());
    assert_eq!(fs::read_to_string(folder.path().join("copy.jsonl")).unwrap(), FORMAT_2);

    for (old, new, cause) in [("bbbb", "../..", "not a hash"), (r#""base":"bbbb","#, "", "a branch needs `base`")] {
        let (_folder, path) = file(FORMAT_2.replace(old, new));
        assert!(Dataset::read(path).unwrap_err().to_string().contains(cause));
    }
}

#[test]
fn a_compressed_dataset_is_read_and_never_written() {
    let compress =
        |text: &str| ruzstd::encoding::compress_to_vec(text.as_bytes(), ruzstd::encoding::CompressionLevel::Fastest);
    let (folder, plain) = file(format!("{FORMAT_2}{UNVERSIONED}"));
    let (path, bytes) = (folder.path().join("shop.jsonl.zst"), [compress(FORMAT_2), compress(UNVERSIONED)].concat());
    fs::write(&path, &bytes).unwrap();
    assert_eq!(Dataset::read(&path).unwrap(), Dataset::read(plain).unwrap().with_name("shop"));
    assert!(DatasetWriter::open(&path).unwrap_err().to_string().contains("can only be read"));
    assert_eq!(fs::read(&path).unwrap(), bytes);
    fs::write(&path, &bytes[..bytes.len() - 9]).unwrap();
    assert!(Dataset::read(&path).unwrap_err().to_string().contains("cannot be decompressed"));
}
