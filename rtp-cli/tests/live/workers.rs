//! `rtp test -j`, which is pytest-xdist's `-n`.

use std::collections::BTreeSet;

use crate::{Repo, has};

/// Its two tests end only once both are running.
const MEETING: &str = "
--- conftest.py
import os
from log import log
def pytest_configure(config):
    config.my_database = getattr(config, 'workerinput', {}).get('workerid', 'main')
--- tests/test_meeting.py
import os, pathlib, pytest, time
from log import log

@pytest.mark.parametrize('n', range(4))
def test_meet(n, request, worker_id, tmp_path_factory):
    assert worker_id == request.config.my_database == os.environ['PYTEST_XDIST_WORKER']
    shared = tmp_path_factory.getbasetemp().parent
    (shared / f'here-{worker_id}').touch()
    while len(list(shared.glob('here-*'))) < 2:
        time.sleep(0.01)
    log(worker_id)";

#[test]
fn workers_run_at_once_and_have_xdists_ids() {
    let repo = Repo::shop(MEETING);
    for (addopts, words) in [("", "-j 2"), ("-n 2", "")] {
        repo.save("pytest.ini", &format!("[pytest]\naddopts = -p xdist.plugin {addopts}\n"));
        repo.commit();
        has(&repo.test(&format!("--base HEAD --timeout 60s {words}")).expect(0, "").stdout, &["done 7 passed in"]);
        assert_eq!(BTreeSet::from_iter(repo.take_log()), BTreeSet::from(["gw0", "gw1"].map(String::from)));
    }
}

#[test]
fn tests_that_belong_together_stay_in_one_worker() {
    let repo = Repo::shop(
        "
--- pytest.ini
[pytest]
addopts = -p xdist.plugin
--- tests/test_group.py
import os, pytest, time
from log import log

@pytest.mark.xdist_group('port')
@pytest.mark.parametrize('n', range(20))
def test_port(n):
    log(os.getpid())
    time.sleep(0.05)",
    );
    has(&repo.test("-j 2 --base HEAD").expect(0, "").stdout, &["done 23 passed in"]);
    assert_eq!(BTreeSet::from_iter(repo.take_log()).len(), 1);
}

#[test]
fn cases_from_a_set_all_run_and_limits_hold_in_every_worker() {
    let repo = Repo::shop(
        "
--- pytest.ini
[pytest]
addopts = -p xdist.plugin
--- tests/test_pairs.py
import pytest
from log import log
@pytest.mark.parametrize('pair', {(a, b) for a in 'abcdefgh' for b in 'abcdefgh'})
def test_pair(pair): log(pair)",
    );
    has(&repo.test("-j 2 --base HEAD").expect(0, "").stdout, &["done 67 passed in"]);
    assert_eq!(BTreeSet::from_iter(repo.take_log()).len(), 64);
    has(&repo.test("-j 2 --base HEAD --shard 1/2 --top 2").expect(0, "").stdout, &["done 2 passed in"]);
}

#[test]
fn without_xdist_it_runs_in_one_process_and_says_what_to_install() {
    has(&Repo::shop("").test("-j 2").expect(0, "install pytest-xdist").stdout, &["done 3 passed in"]);
}
