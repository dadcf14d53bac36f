//! `rtp test --record`, for code that only a child process or an import runs.

use serde_json::json;

use crate::{Repo, has, outcomes};

/// No name links these tests to the code that they depend on.
const HIDDEN: &str = "
--- shop/post.py
def postage(grams):
    if grams > 500:
        return grams // 100 + 4
    if grams > 100:
        return grams // 100 + 1
    return 2
--- shop/rates.py
from shop.post import postage
PARCEL = postage(900)
def table(): return [postage(200)]
SMALL = table()
def quote(): return SMALL[0]
--- tests/conftest.py
import shop.rates
--- tests/test_letters.py
from shop.post import postage
def test_postage_10(): assert postage(10) == 2
def test_postage_20(): assert postage(20) == 2
--- tests/test_z.py
import multiprocessing, subprocess, sys
CHECK = 'assert getattr(__import__(\"shop.tax\").tax, \"yvel\"[::-1])(2) == 4'

def test_started():
    subprocess.run([sys.executable, '-c', CHECK], check=True)

def test_forked():
    worker = multiprocessing.get_context('fork').Process(target=exec, args=(CHECK,))
    worker.start()
    worker.join()
    assert worker.exitcode == 0

def test_imported():
    assert getattr(sys.modules['shop.rates'], 'etouq'[::-1])() == 3";

#[test]
fn a_record_knows_what_children_and_imports_ran() {
    for words in ["", "--no-fork", "-j 2"] {
        let repo = Repo::shop(HIDDEN);
        repo.test(&format!("--record {words}")).expect(0, "");
        let best = |top: usize| {
            let events = repo.events(&format!("--scorer coverage --top {top}"));
            let mut ran = Vec::from_iter(outcomes(&events).iter().map(|(id, outcome)| format!("{id} {outcome}")));
            ran.sort();
            repo.git("checkout -q .");
            ran
        };
        repo.edit("shop/tax.py", "* 2", "* 3");
        let children = ["tests/test_z.py::test_forked failed", "tests/test_z.py::test_started failed"];
        assert_eq!(best(3)[1..], children, "{words}");
        repo.edit("shop/post.py", "+ 1", "+ 2");
        assert_eq!(best(1), ["tests/test_z.py::test_imported failed"], "{words}");
    }
}

#[test]
fn a_limit_names_the_tests_that_a_record_cannot_clear() {
    let repo = Repo::shop("\n--- tests/test_z.py\nimport os\ndef test_shell(): os.system('true')");
    repo.test("--record").expect(0, "");
    assert_eq!(repo.events("--top 1 --base HEAD").last().unwrap()["uncleared_tests"], json!([]), "nothing has changed");

    let said = "since a child process could not be traced, and left out: tests/test_z.py::test_shell\n";
    let watch = repo.watch(&["--top", "1", "--scorer", "file-order"]);
    repo.edit("shop/tax.py", "amount * 2", "2 * amount");
    has(&watch.ends("done 1 passed in"), &[said]);
    drop(watch);
    has(&repo.test("--top 1 --scorer file-order").expect(0, "").stdout, &[said]);

    repo.git("checkout -q .");
    repo.save("shop/tax.py", &format!("{}\nprint('imported')\n", repo.read("shop/tax.py")));
    let events = repo.events("--top 1 --scorer file-order");
    let at_import = &events.last().unwrap()["uncleared_tests"][1];
    assert_eq!(at_import["reason"], "the change runs only at import");
    assert!(at_import["ids"].as_array().unwrap().contains(&json!("tests/test_tax.py::test_levy")), "{at_import}");
}
