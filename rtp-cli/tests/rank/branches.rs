//! Uncommitted work on top of commits: both count, and the uncommitted edits lead.

use crate::support::{CART, LEVY, NEW_TAX, Project};

const GOODS: [&str; 12] =
    ["apple", "bread", "cheese", "dates", "eggs", "flour", "grapes", "honey", "ice", "jam", "kale", "lemon"];

fn write_good(project: &Project, name: &str, price: u32) {
    project.write(&format!("shop/{name}.py"), format!("def {name}_price():\n    return {price}\n"));
}

/// The shop with a module and a test for each of the goods, and a branch with no commits yet.
fn on_a_branch() -> Project {
    let project = Project::committed();
    for name in GOODS {
        write_good(&project, name, 1);
        let test = format!("from shop.{name} import {name}_price\n\n\ndef test_{name}():\n    assert {name}_price()\n");
        project.write(&format!("tests/test_{name}.py"), test);
    }
    project.write("README.md", "A shop.\n");
    project.commit();
    project.git("checkout -q -b feature");
    project
}

#[test]
fn stray_files_and_harmless_edits_do_not_hide_the_branch() {
    let project = on_a_branch();
    project.write("shop/tax.py", NEW_TAX);
    project.commit();
    let alone = project.ids("");
    assert_eq!(alone[0], LEVY);
    for (path, text) in [
        ("notes.txt", "apple price total\n"),
        ("tests/run.log", "bread price\n"),
        // The tests import a module of this name, but from the package.
        ("apple.py", "from shop.cart import total\nprint(total([]))\n"),
    ] {
        project.write(path, text);
        assert_eq!(project.ids("")[..12], alone[..12], "{path}");
    }
    project.write("README.md", "A shop with a cart.\n");
    project.write("shop/cart.py", format!("{CART}# the total of the prices\n"));
    assert_eq!(project.ids("")[0], LEVY);
    let run = project.rank("--format json").saying("the uncommitted work and the branch against main");
    assert_eq!(run.changed(), ["README.md", "apple.py", "notes.txt", "shop/cart.py", "shop/tax.py", "tests/run.log"]);
}

#[test]
fn an_uncommitted_edit_leads_a_long_branch() {
    let project = on_a_branch();
    for name in GOODS {
        write_good(&project, name, 2);
        project.write(
            &format!("tests/test_{name}.py"),
            format!("import shop.{name}\n\n\ndef test_{name}():\n    assert shop.{name}.{name}_price() == 2\n"),
        );
        project.commit();
    }
    project.write("shop/tax.py", NEW_TAX);
    let alone = project.ids("--base HEAD");
    assert_eq!(project.ids("")[..5], alone[..5]);
    assert_eq!(project.changed("").len(), 2 * GOODS.len() + 1);
    assert_eq!(alone[0], LEVY);

    // With a base that is named, it makes no difference what is committed.
    let since_main = project.ids("--base main");
    project.commit();
    assert_eq!(project.ids("--base main"), since_main);
}

#[test]
fn the_branch_gets_early_places_beside_an_uncommitted_edit() {
    let project = on_a_branch();
    let tests: String = (0..8).map(|number| format!("def test_{number}():\n    assert apple_price()\n")).collect();
    project.write("tests/test_apple.py", format!("from shop.apple import apple_price\n{tests}"));
    project.commit();
    project.git("branch -f main");
    project.write("shop/tax.py", NEW_TAX);
    project.commit();
    write_good(&project, "apple", 2);
    assert!(!project.ids("--base HEAD")[..6].contains(&LEVY.to_owned()));
    let ids = project.ids("");
    assert_eq!([&ids[0], &ids[5]], ["tests/test_apple.py::test_0", LEVY]);
    assert!(project.rank("--explain").ok().stdout.contains("uses levy (with the commits)"));
}

#[test]
fn a_new_test_or_a_new_file_that_is_used_leads() {
    let project = on_a_branch();
    project.write("tests/test_menu.py", "def test_menu():\n    assert open('data/dishes.json')\n");
    project.commit();
    project.git("branch -f main");
    project.write("shop/tax.py", NEW_TAX);
    project.commit();
    project.write("data/dishes.json", "[]\n");
    assert_eq!(project.ids("")[0], "tests/test_menu.py::test_menu");
    project.git("clean -qfd");
    project.write("tests/test_zoo.py", "def test_zoo():\n    pass\n");
    assert_eq!(project.ids("")[..2], ["tests/test_zoo.py::test_zoo", LEVY]);
    project.git("clean -qfd");
    project.write("shop/__init__.py", "from .zebra import stripes\n");
    project.write("tests/test_zoo.py", "import shop\n\n\ndef test_zoo():\n    assert shop.stripes()\n");
    project.commit();
    project.write("shop/zebra.py", "def stripes():\n    return 0\n");
    let explained = project.rank("--format json --explain").json();
    assert_eq!(explained["tests"][0]["id"], "tests/test_zoo.py::test_zoo");
    assert!(!explained.to_string().contains("does not name"), "{explained}");
}

#[test]
fn an_edit_that_undoes_the_branch_is_a_change() {
    let project = on_a_branch();
    project.write("shop/tax.py", NEW_TAX);
    project.commit();
    project.git("checkout -q main -- shop/tax.py");
    project.finds_the_levy("");
}

#[test]
fn on_the_default_branch_a_stray_file_does_not_hide_the_last_commit() {
    let project = Project::edited();
    project.commit();
    project.write("notes.txt", "total prices empty\n");
    assert_eq!(project.rank("--format ids").saying("the uncommitted work and the last commit").ids()[0], LEVY);
    // An edit starts new work.
    project.write("shop/cart.py", CART.replace("sum", "max"));
    assert_eq!(project.rank("--format json").saying("against HEAD").changed(), ["notes.txt", "shop/cart.py"]);
}

#[test]
fn mutate_finds_the_mutants_of_the_branch_beside_a_stray_file() {
    let project = on_a_branch();
    project.write("shop/tax.py", NEW_TAX);
    project.commit();
    project.write("notes.txt", "later\n");
    let listed = crate::support::Run::of(&mut project.rtp("mutate --list"), b"").ok();
    assert!(listed.stdout.contains("shop/tax.py:2"), "{listed:#?}");
}
