//! Which tests a change edited, and which can reach it.

use rtp_core::{Cancel, Change, Query, Ranking, Scorer, Workspace};
use rtp_reach::{Edited, Reach};

const FILES: [(&str, &str); 8] = [
    ("templates/mail/receipt.html", "{% include 'parts/footer.html' %}\n"),
    (
        "shop/reports.py",
        "def sales():\n    return read('monthly' + '.sql')\nLOW, (HIGH, _) = TOP = 1, (9, 0)\ndef cap(): return HIGH\n",
    ),
    ("shop/__init__.py", "from .tax import gross as with_tax\n"),
    (
        "shop/tax.py",
        "RATE = 19
def gross(net):
    return net * RATE
def render():
    return load('mail/receipt.html')
def unused():
    return 0
",
    ),
    (
        "shop/cart.py",
        "from . import tax
class Cart:
    limit = 20
    def __init__(self):
        self.items = []
    def total(self):
        return tax.gross(1)
    def is_full(self):
        return self.limit == 0
",
    ),
    ("other.py", "def gross(): pass\n"),
    (
        "conftest.py",
        "import pytest
from shop.cart import Cart
@pytest.fixture
def basket():
    return Cart()
",
    ),
    (
        "test_it.py",
        "import shop.tax
from other import gross
from shop import with_tax
def test_namesake():
    gross()
def test_far(cart):
    cart.total()
def test_near():
    with_tax(1)
def test_fixture(basket):
    assert basket
def test_limit(cart):
    cart.is_full()
def test_mail():
    shop.tax.render()
def test_sales():
    shop.reports.sales()
def test_cap():
    shop.reports.cap()
",
    ),
];

/// The tests that score above zero when `old` became `new` in `path`, best first, with their reasons.
fn found(scorer: impl Scorer, path: &str, old: &str, new: &str) -> Vec<String> {
    let mut workspace = Workspace::in_memory();
    FILES.iter().for_each(|(path, text)| workspace.set_buffer(path, *text));
    let after = workspace.read(path).unwrap().unwrap_or(new.to_owned());
    let change = Change::from_texts([(path, Some(&*after.replacen(new, old, 1)), Some(&*after))]);
    let snapshot = workspace.snapshot(&Cancel::new()).unwrap();
    let ranking =
        Ranking::new(&scorer, &Query::new(&snapshot, &change, &snapshot.candidates()).with_reasons()).unwrap();
    let scored = ranking.entries().iter().filter(|entry| entry.score() > Some(0.0));
    scored.map(|entry| format!("{}: {}", &entry.id()["test_it.py::".len()..], entry.reasons().join("; "))).collect()
}

#[test]
fn reach_follows_imports_and_passes_over_a_namesake() {
    let found = found(Reach::new(), "shop/tax.py", "net + RATE", "net * RATE");
    assert_eq!(found[0], "test_near: uses gross");
    assert_eq!(found[1], "test_far: reaches gross through Cart.total");
    assert!(!found.iter().any(|line| line.starts_with("test_namesake")));
}

#[test]
fn constants_class_attributes_and_templates_find_their_tests() {
    assert_eq!(found(Reach::new(), "shop/tax.py", "= 7", "= 19")[0], "test_near: reaches RATE through gross");
    assert_eq!(
        found(Reach::new(), "shop/cart.py", "= 10", "= 20")[0],
        "test_limit: reaches Cart.limit through Cart.is_full"
    );
    assert_eq!(
        found(Reach::new(), "mail/receipt.html", "<b>", "<i>"),
        ["test_mail: reaches mail/receipt.html through render"]
    );
}

#[test]
fn files_that_no_code_names_in_full_find_their_tests() {
    let footer = "templates/parts/footer.html";
    assert_eq!(found(Reach::new(), footer, "<b>", "<i>"), [format!("test_mail: reaches {footer} through render")]);
    assert_eq!(found(Reach::new(), "sql/monthly.sql", "1", "2"), ["test_sales: reaches sql/monthly.sql through sales"]);
}

#[test]
fn every_target_of_an_assignment_is_a_constant() {
    assert_eq!(found(Reach::new(), "shop/reports.py", "(8, 0)", "(9, 0)"), ["test_cap: reaches HIGH through cap"]);
}

#[test]
fn reach_goes_through_fixtures_and_constructors() {
    assert_eq!(
        found(Reach::new(), "shop/cart.py", "= ()", "= []"),
        ["test_fixture: reaches Cart.__init__ through basket, Cart"]
    );
}

#[test]
fn an_edit_to_a_fixture_alone_reaches_its_tests() {
    assert_eq!(found(Reach::new(), "conftest.py", "return None", "return Cart()"), ["test_fixture: uses basket"]);
}

#[test]
fn unused_code_and_comments_are_reached_by_nothing() {
    assert_eq!(found(Reach::new(), "shop/tax.py", "return 1", "return 0"), [""; 0]);
    assert_eq!(found(Reach::new(), "shop/tax.py", "    # note\n    return net", "    return net"), [""; 0]);
}

#[test]
fn edits_to_tests_fixtures_and_files_are_told_apart() {
    assert_eq!(found(Edited::tests(), "test_it.py", "with_tax(2)", "with_tax(1)"), ["test_near: edited"]);
    assert_eq!(found(Edited::tests(), "test_it.py", "with_tax(1)\n    more()", "with_tax(1)"), ["test_near: edited"]);
    assert_eq!(found(Edited::tests(), "test_it.py", "def test_gone(): pass\ndef test_near", "def test_near"), [""; 0]);
    assert_eq!(
        found(Edited::support(), "conftest.py", "return None", "return Cart()"),
        ["test_fixture: uses the edited basket"]
    );
    assert_eq!(found(Edited::files(), "test_it.py", "import shop\n", "import shop.tax\n").len(), 8);
}
