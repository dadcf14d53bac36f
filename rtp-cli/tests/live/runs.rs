//! `rtp runs`, and what the store learns from one run for the next.

use std::fs;

use crate::ran::finish;
use crate::share::large_shop;
use crate::{Repo, has};

#[test]
fn merged_shards_know_what_one_whole_run_does_and_merging_again_changes_nothing() {
    let repo = large_shop();
    for number in 1..=2 {
        let clone = repo.beside(&format!("machine {number}"));
        crate::common::git(&repo.root, &["clone", "-q", ".", clone.to_str().unwrap()]);
        finish(repo.rtp("test").current_dir(clone).args(["--record", "--shard", &format!("{number}/2")])).expect(0, "");
    }
    let merge = |folders: &[&str]| finish(repo.rtp("runs").args(["merge", "--strict"]).args(folders));
    merge(&["../machine 1/.rtp"]).expect(3, "no folder has a run of shard 2/2");
    assert_eq!(merge(&["../machine 2", "../machine 1"]).expect(0, "").stdout, "merged 2 folders: 32 records updated\n");
    let store = || fs::read(repo.root.join(".rtp/runs.sqlite")).unwrap();
    let merged = store();
    merge(&["../machine 1", ".rtp", "../machine 2"]).expect(0, "");
    assert!(store() == merged);

    repo.edit("shop/tax.py", "amount * 2", "2 * amount");
    let ranked = repo.run("rank", "--scorer coverage --top 3").stdout;
    assert_eq!(ranked.matches("ran shop/tax.py:2").count(), 2, "{ranked}");
    has(&repo.run("runs", "report").stdout, &["64 recorded tests took"]);

    repo.test("--shard 1/2").expect(0, "");
    merge(&[".", "../machine 2"]).expect(3, "had different sources, tests or durations");
    let merged = store();
    fs::write(repo.beside("runs.sqlite"), "not a database, but long enough to be looked at").unwrap();
    merge(&["../machine 1", ".."]).expect(2, "is damaged");
    merge(&["../nowhere"]).expect(2, "no run was recorded there");
    assert!(store() == merged);
}

#[test]
fn a_flaky_test_stops_going_first_and_its_name_stays_text_in_reports() {
    let repo = Repo::shop(
        "\n--- tests/test_dice.py\nimport os, pytest\n@pytest.mark.parametrize('_', ['<script>|`*x*`'])\n\
         def test_dice(_):\n    assert not os.path.exists(os.environ['OUTSIDE'] + '/unlucky')",
    );
    let failed_last = || repo.run("rank", "--explain").stdout.contains("failed last time");
    repo.test("").expect(0, "");
    fs::write(repo.beside("unlucky"), "").unwrap();
    repo.edit("shop/tax.py", "amount * 2", "2 * amount");
    repo.test("").expect(1, "");
    assert!(failed_last());
    has(&repo.run("runs", "report").stdout, &["0 tests both passed and failed"]);

    fs::remove_file(repo.beside("unlucky")).unwrap();
    repo.test("").expect(0, "");
    fs::write(repo.beside("unlucky"), "").unwrap();
    repo.test("").expect(1, "");
    assert!(!failed_last());
    let markdown = repo.run("runs", "report --format markdown --html ../page.html").expect(0, "wrote").stdout;
    has(&markdown, &["1 test both passed and failed", "| `` tests/test_dice.py::test_dice[<script>\\|`*x*`] `` |\n"]);
    let page = repo.read("../page.html");
    assert!(page.contains("test_dice[&lt;script&gt;|") && !page.contains("<script"));
}

#[test]
fn what_changed_since_the_last_green_run_goes_first() {
    let repo = Repo::shop("");
    let first = || repo.run("rank", "--base HEAD --format ids --top 1").stdout;
    repo.edit("shop/tax.py", "    return", "    amount += 1\n    amount -= 1\n    amount *= 1\n    return");
    repo.test("-- -k total").expect(0, "");
    repo.edit("shop/cart.py", "sum(prices)", "sum(prices, 0)");
    assert_eq!(first(), "tests/test_tax.py::test_levy\n");

    repo.test("").expect(0, "");
    repo.edit("shop/cart.py", "prices, 0", "prices, 0.0");
    assert!(first().starts_with("tests/test_cart.py"));
}

/// Commits nothing or one change, and dies in the middle of a write that has already reached the disk.
const KILLED_WRITER: &str = "
import os, sqlite3, sys
db = sqlite3.connect('.rtp/runs.sqlite', isolation_level=None)
db.executescript('PRAGMA journal_mode = ' + sys.argv[1] + '''; PRAGMA cache_size = 1; UPDATE tests SET seconds = 100;
    BEGIN; DELETE FROM tests; DELETE FROM units; CREATE TABLE filler AS SELECT zeroblob(1000000)''')
os._exit(9)";

#[test]
fn a_store_whose_writer_was_killed_is_reported_ranked_by_and_merged() {
    let repo = Repo::shop("");
    repo.test("--record").expect(0, "");
    repo.edit("shop/tax.py", "amount * 2", "2 * amount");
    let (state, other) = (repo.root.join(".rtp"), repo.beside("other"));
    for (mode, journal) in [("DELETE", "runs.sqlite-journal"), ("WAL", "runs.sqlite-wal")] {
        let kill_writer = || {
            repo.python(&["-c", KILLED_WRITER, mode]).expect(9, "");
            assert!(state.join(journal).exists());
        };
        let is_whole = || has(&repo.run("runs", "report").expect(0, "").stdout, &["3 recorded tests took", "100"]);
        kill_writer();
        is_whole();
        kill_writer();
        has(&repo.run("rank", "--scorer coverage").expect(0, "").stdout, &["ran shop/tax.py:2"]);

        kill_writer();
        fs::rename(&state, &other).unwrap();
        let source = || ["runs.sqlite", journal].map(|name| fs::read(other.join(name)).unwrap());
        let before = source();
        has(&repo.run("runs", "merge ../other").expect(0, "").stdout, &["3 records updated"]);
        assert!(source() == before, "a source is only read");
        is_whole();

        kill_writer();
        has(&repo.run("runs", "merge . ../other").expect(0, "").stdout, &["0 records updated"]);
        is_whole();
        fs::remove_dir_all(&other).unwrap();
    }
}
