//! Each limit of discovery gives a warning when it is met, and none before.

use crate::{ids, snapshot};

fn warnings(fixture: &str) -> Vec<String> {
    snapshot(fixture).warnings().iter().map(ToString::to_string).collect()
}

#[track_caller]
fn assert_limit(project: impl Fn(usize) -> String, within: usize, past: usize, message: &str) {
    let fitting = snapshot(&project(within));
    assert_eq!((ids(&fitting).len(), fitting.warnings()), (1, &[][..]));
    assert_eq!(warnings(&project(past)), [format!("test_a.py: tests may be missing: {message}")]);
}

#[test]
fn a_long_chain_of_bases() {
    let project = |length| {
        let chain: String = (1..length).map(|n| format!("class Base{n}(Base{}): pass\n", n - 1)).collect();
        let last = length - 1;
        format!(
            "\n#- bases.py\nclass Base0:\n    def test_it(self): pass\n{chain}\
             \n#- test_a.py\nimport bases\nclass TestLast(bases.Base{last}): pass"
        )
    };
    assert_limit(project, 256, 500, "a class has more ancestors than the limit of 256");
    assert_eq!(warnings(&project(257)), warnings(&project(20_000)));
}

#[test]
fn deeply_nested_classes() {
    let project = |depth| {
        let classes: String = (0..depth).map(|n| format!("{}class Test{n}:\n", " ".repeat(n))).collect();
        format!("\n#- test_a.py\n{classes}{}def test_it(self): pass", " ".repeat(depth))
    };
    assert_limit(project, 32, 33, "test classes are nested deeper than the limit of 32");
}

#[test]
fn a_long_chain_of_star_imports() {
    let project = |length| {
        let chain: String = (1..length).map(|n| format!("\n#- m{n}.py\nfrom m{} import *", n + 1)).collect();
        format!("\n#- test_a.py\nfrom m1 import *{chain}\n#- m{length}.py\ndef test_it(): pass")
    };
    assert_limit(project, 32, 33, "a chain of `import *` is longer than the limit of 32");
}

#[test]
fn a_long_chain_of_imports_or_aliases() {
    let message = "a name leads through more imports and aliases than the limit of 150";
    let imports = |length| {
        let chain: String = (1..length).map(|n| format!("\n#- m{n}.py\nfrom m{} import test_it", n + 1)).collect();
        format!("\n#- test_a.py\nfrom m1 import test_it{chain}\n#- m{length}.py\ndef test_it(): pass")
    };
    assert_limit(imports, 100, 200, message);
    let aliases = |length| {
        let chain: String = (0..length).map(|n| format!("f{} = f{n}\n", n + 1)).collect();
        format!("\n#- test_a.py\ndef f0(): pass\n{chain}test_it = f{length}")
    };
    assert_limit(aliases, 100, 200, message);
}

#[test]
fn classes_that_multiply_through_aliases() {
    let project = |depth| {
        let level = |n| format!("class Level{}:\n    TestLeft = Level{n}\n    TestRight = Level{n}\n", n + 1);
        let levels: String = (0..depth).map(level).collect();
        format!("\n#- test_a.py\ndef test_it(): pass\nclass Level0: pass\n{levels}TestTop = Level{depth}")
    };
    assert_limit(project, 5, 17, "it has more classes than the limit of 100000");
}

#[test]
fn the_warning_outlives_other_edits_and_goes_with_its_cause() {
    let nested: String = (0..40).map(|n| format!("{}class Test{n}:\n", " ".repeat(n))).collect();
    let mut workspace = crate::workspace("\n#- shop.py\n#- test_a.py");
    let counts = [("test_a.py", &*nested), ("shop.py", "RATE = 7\n"), ("test_a.py", "")].map(|(path, text)| {
        workspace.set_buffer(path, text);
        workspace.snapshot(&Default::default()).unwrap().warnings().len()
    });
    assert_eq!(counts, [1, 1, 0]);
}
