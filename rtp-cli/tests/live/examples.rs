//! `rtp examples`.

use serde_json::{Value, json};

use crate::{Repo, has};

pub const SOURCES: &str = r#"
--- shop/tax.py
def levy(amount):
    """Doubles.

    >>> levy(1)
    2
    """
    return amount * 2

def unused():
    pass
--- shop/other.py
def levy():
    """
    >>> levy()
    """
--- tests/test_other.py
from shop.other import levy

def test_other_levy():
    levy()
--- README.md
Call `levy`.

````python
print(levy(7), "```")
````

```sh
levy --help
```
--- docs/guide.rst
Like so::

    from shop import tax
    tax.levy(8)

Not like so::

    church.levy(9)"#;

pub const CALLS: &str = r#"
--- .rtp/calls.jsonl
{"format":1}
{"language":"python","module":"shop.tax","name":"levy","file":"shop/tax.py","arguments":[{"name":"amount","position":0,"value":{"int":21}}],"outcome":{"returned":{"int":42}}}"#;

fn run(repo: &Repo, arguments: &[&str]) -> (i32, String) {
    let done = repo.rtp("examples").args(arguments).output().unwrap();
    (done.status.code().unwrap(), String::from_utf8([done.stdout, done.stderr].concat()).unwrap())
}

#[test]
fn every_source_gives_its_examples_and_namesakes_give_none() {
    let repo = Repo::shop(&format!("{SOURCES}{CALLS}"));
    let expected = "\
call
    levy(amount=21) -> 42

doctest shop/tax.py:4
    >>> levy(1)
    2

test tests/test_tax.py:3
    def test_levy():
        assert levy(2) == 4

document docs/guide.rst:3
    from shop import tax
    tax.levy(8)

document README.md:4
    print(levy(7), \"```\")
";
    assert_eq!(run(&repo, &["shop/tax.py:7"]), (0, expected.to_owned()));
    for path in ["README.md", "docs/guide.rst", "shop/tax.py"] {
        repo.save(path, &format!("\u{feff}{}\r\n", repo.read(path).replace('\n', "\r\n")));
    }
    assert_eq!(run(&repo, &["./shop/tax.py:1"]), (0, expected.to_owned()));
    assert_eq!(run(&repo, &["shop/tax.py:10"]), (0, "rtp: found no example of unused\n".to_owned()));
}

#[test]
fn other_folders_come_from_the_flag_and_the_settings() {
    let repo = Repo::shop("\n--- rtp.toml\nexample-folders = ['../client']");
    let client = "\n--- client/bill.py\nfrom shop.tax import levy\n\ndef bill():\n    return levy(5)\n--- client/own.py\nlevy(6)";
    crate::common::write(repo.outside.path(), &format!("{client}\n--- blog/post.md\nWith shop:\n\n    levy(3)"));
    let (code, printed) =
        run(&repo, &["shop/tax.py:1", "--format", "json", "--from", repo.beside("blog").to_str().unwrap()]);
    let document: Value = serde_json::from_str(&printed).unwrap();
    assert_eq!((code, &document["definition"]), (0, &json!({ "name": "levy", "path": "shop/tax.py", "line": 1 })));
    let bill = std::path::Path::new("../client").join("bill.py");
    let expected = [
        json!({ "kind": "code", "path": bill, "line": 3, "code": "def bill():\n    return levy(5)" }),
        json!({ "kind": "document", "path": repo.beside("blog").join("post.md"), "line": 3, "code": "levy(3)" }),
    ];
    assert_eq!(document["examples"].as_array().unwrap()[1..], expected);
}

#[test]
fn a_method_is_found_on_objects_and_a_constructor_by_its_class() {
    let repo = Repo::shop(&format!(
        "
--- shop/box.py
class Box:
    def __init__(self):
        self.items = []
    def add(self, item):
        self.check()
    def check(self):
        pass
--- tests/test_box.py
from shop.box import Box

def test_long():
    box = Box()
{}    box.add(1)",
        "    pass\n".repeat(40)
    ));
    has(&run(&repo, &["shop/box.py:2"]).1, &["test tests/test_box.py:3\n", "Box()", "# and 27 more"]);
    has(&run(&repo, &["shop/box.py:4"]).1, &["test tests/test_box.py:30\n", "box.add(1)"]);
    has(&run(&repo, &["shop/box.py:6"]).1, &["related-test tests/test_box.py:3\n"]);
}

#[test]
fn a_bad_place_is_named() {
    let repo = Repo::shop("");
    for (arguments, message) in [
        (&["shop/tax.py"][..], "expected a file and a line from 1"),
        (&["shop/tax.py:0"], "expected a file and a line from 1"),
        (&["shop/tax.py:99"], "line 99 of shop/tax.py is in no function or class"),
        (&["shop/none.py:1"], "shop/none.py is not a source file of the project"),
        (&["shop/tax.py:1", "--from", "nowhere"], "cannot read nowhere"),
    ] {
        let (code, printed) = run(&repo, arguments);
        assert_eq!(code, 2);
        has(&printed, &[message]);
    }
}

#[test]
fn a_name_finds_its_definition_or_lists_what_it_may_mean() {
    let boxes =
        "\n--- shop/box/__init__.py\nclass Box:\n    def add(self): pass\n--- tests/helpers.py\ndef add(): pass";
    let repo = Repo::shop(&format!("{SOURCES}{boxes}"));
    for (name, place) in [
        ("shop.tax.levy", "shop/tax.py:1"),
        ("tax.levy", "shop/tax.py:1"),
        ("unused", "shop/tax.py:9"),
        ("add", "shop/box/__init__.py:2"),
        ("Box.add", "shop/box/__init__.py:2"),
        ("shop.box.Box", "shop/box/__init__.py:1"),
        ("helpers.add", "tests/helpers.py:1"),
    ] {
        let by_name = run(&repo, &[name, "--format", "json"]);
        assert_eq!(by_name, (0, run(&repo, &[place, "--format", "json"]).1), "{name}");
    }
    for (name, words) in [
        ("levy", &["`levy` is ambiguous", "shop/other.py:1  levy", "shop/tax.py:1  levy"][..]),
        ("ax.levy", &["no function or class named `ax.levy`"]),
    ] {
        let (code, printed) = run(&repo, &[name]);
        assert_eq!(code, 2);
        has(&printed, words);
    }
}

#[test]
fn a_long_call_still_shows_its_result() {
    let long = format!(r#"{{"list":[{}]}}"#, [r#"{"str":"twenty letters each."}"#; 16].join(","));
    let repo = Repo::shop(&CALLS.replace(r#"{"int":21}"#, &long));
    has(&run(&repo, &["shop/tax.py:1"]).1, &["levy(amount=[\"twenty", "…) -> 42\n"]);
}
