//! An interpreter that has imported the project never runs code that has changed since.

use std::time::Duration;

use crate::{Repo, Watch, has, wait_for};

/// `test_state` always fails, and shows every value that an edit could leave stale.
const STATE: &str = r#"
--- shop/rate.txt
text0
--- shop/state.py
import inspect, pathlib
CONSTANT = 'constant0'
TEXT = pathlib.Path(__file__).with_name('rate.txt').read_text().strip()

def early():
    return 'early0'
EARLY = early()

def late(default='default0'):
    'doc0'
    return default + ' late0'

def make():
    def inner():
        return 'inner0'
    return inner
INNER = make()

def pending():
    yield 'pending0'
PENDING = pending()

class Box:
    @property
    def value(self):
        return 'property0'
--- shop/quoted.py
import inspect
def quoted():
    return 'quoted0'
QUOTED = inspect.getsource(quoted).split("'")[1]
--- tests/test_state.py
import dependency
from shop.quoted import QUOTED
from shop.state import *

def test_state():
    raise Exception(' '.join([
        CONSTANT, TEXT, EARLY, late(), late.__doc__, INNER(), next(PENDING), Box().value, QUOTED, dependency.VERSION, 'test0'
    ]))"#;

const ALL: &str = "constant0 text0 early0 default0 late0 doc0 inner0 pending0 property0 quoted0 dependency0 test0";

struct State {
    watch: Watch,
    repo: Repo,
    expected: String,
}

impl State {
    fn start(more: &str, arguments: &[&str]) -> Self {
        let repo = Repo::shop(&format!("{STATE}{more}"));
        crate::common::write(&repo.beside("packages"), "\n--- dependency.py\nVERSION = 'dependency0'");
        let watch = Watch::start(repo.rtp("watch").args(arguments).env("PYTHONPATH", repo.beside("packages")));
        has(&watch.ends("done 3 passed, 1 failed"), &[ALL]);
        Self { watch, repo, expected: ALL.to_owned() }
    }

    /// Checks the next run's values, and says whether it was preloaded.
    #[track_caller]
    fn run(&self) -> bool {
        let screen = self.watch.ends("done 3 passed, 1 failed");
        has(&screen, &[&format!("Exception: {}\n", self.expected)]);
        screen.contains(", preloaded)")
    }

    fn wait_until_preloaded(&self) {
        wait_for(|| {
            std::thread::sleep(Duration::from_millis(300));
            self.repo.edit("shop/cart.py", "sum", "sum");
            self.run()
        });
    }

    #[track_caller]
    fn edit(&mut self, path: &str, word: &str) -> bool {
        let (old, new) = (format!("{word}0"), format!("{word}1"));
        self.expected = self.expected.replace(&old, &new);
        self.repo.edit(path, &old, &new);
        self.run()
    }
}

#[test]
fn functions_that_no_import_called_get_their_new_code() {
    let mut state = State::start("", &[]);
    for word in ["late", "inner", "property"] {
        state.wait_until_preloaded();
        assert!(state.edit("shop/state.py", word), "{word}");
    }
    state.repo.edit("shop/tax.py", "def levy(amount):\n", "# A new line.\ndef levy(amount):\n    1 / 0\n");
    let screen = state.watch.ends("done 2 passed, 2 failed");
    has(&screen, &[", preloaded)", "test_levy: ZeroDivisionError"]);
    state.repo.edit("shop/state.py", "'property1'", "1 / 0");
    has(&state.watch.ends("done 2 passed, 2 failed"), &["File \"shop/state.py\", line 26, in value\n    return 1 / 0"]);
}

#[test]
fn what_an_import_computed_is_computed_again() {
    let mut state = State::start("", &[]);
    for word in ["constant", "early", "default", "doc", "pending"] {
        state.wait_until_preloaded();
        assert!(!state.edit("shop/state.py", word), "{word}");
    }
    state.wait_until_preloaded();
    state.repo.edit("shop/state.py", "constant1", "constant2");
    has(&state.watch.ends("done"), &["importing anew: what the import took from shop/state.py has changed"]);
}

#[test]
fn what_an_import_read_is_read_again() {
    let mut state = State::start("", &[]);
    // Nothing watches this folder, so the next save has to notice.
    state.wait_until_preloaded();
    std::fs::write(state.repo.beside("packages/dependency.py"), "VERSION = 'dependency1'\n").unwrap();
    state.expected = state.expected.replace("dependency0", "dependency1");
    assert!(!state.edit("shop/state.py", "late"));
    for (path, word) in [("shop/rate.txt", "text"), ("shop/quoted.py", "quoted"), ("tests/test_state.py", "test")] {
        state.wait_until_preloaded();
        assert!(!state.edit(path, word), "{word}");
    }
}

#[test]
fn bytecode_is_not_trusted_by_size_and_time() {
    let mut state = State::start("", &["--no-preload"]);
    let path = state.repo.root.join("shop/state.py");
    let long_ago = std::time::SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000);
    for word in ["constant", "early", "late"] {
        let (old, new) = (format!("{word}0"), format!("{word}1"));
        let draft = state.repo.beside("draft");
        std::fs::write(&draft, state.repo.read("shop/state.py").replace(&old, &new)).unwrap();
        std::fs::File::options().write(true).open(&draft).unwrap().set_modified(long_ago).unwrap();
        std::fs::rename(draft, &path).unwrap();
        state.expected = state.expected.replace(&old, &new);
        assert!(!state.run());
    }
}

#[test]
fn a_process_that_cannot_fork_serves_one_run() {
    let conftest = "
--- conftest.py
import pytest, queue, threading
requests, answers = queue.Queue(), queue.Queue()
threading.Thread(target=lambda: [answers.put(each) for each in iter(requests.get, None)], daemon=True).start()

@pytest.fixture(autouse=True)
def thread_is_alive():
    requests.put(1)
    answers.get(timeout=30)";
    let mut state = State::start(conftest, &[]);
    state.wait_until_preloaded();
    state.wait_until_preloaded();
    assert!(!state.edit("shop/state.py", "late"));
}

#[test]
fn what_the_end_of_a_session_undoes_is_done_again() {
    let conftest = "
--- conftest.py
import os, pytest, tempfile
def pytest_sessionstart():
    global folder
    folder = tempfile.mkdtemp()

def pytest_sessionfinish():
    os.rmdir(folder)

@pytest.fixture(autouse=True)
def folder_is_there():
    assert os.path.isdir(folder)";
    let state = State::start(conftest, &[]);
    state.wait_until_preloaded();
    state.wait_until_preloaded();
}
