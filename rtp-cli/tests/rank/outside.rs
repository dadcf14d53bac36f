//! Changes outside the project's folder, in the same repository.

use std::fs;

use crate::support::{LEVY, NEW_TAX, Project, Run};

const WEIGHT: &str = "def grams(kilos):\n    return kilos * 1000\n";
const BROKEN_WEIGHT: &str = "def grams(kilos):\n    return kilos * 100\n";
const LIBRARY: &str = "libs/common/units.py";
const PARCEL: &str = "tests/test_zone.py::test_parcel";

/// A repository with the shop in `services/api`, a library that the shop imports, and another service.
fn monorepo() -> (Project, Project) {
    let top = Project::empty();
    let api = top.at("services/api");
    api.write_shop();
    api.write("shop/post.py", "from common.units import grams\n\n\ndef postage(size):\n    return grams(size) // 9\n");
    api.write(
        "tests/test_zone.py",
        "from shop.post import postage\n\n\ndef test_parcel():\n    assert postage(1) == 111\n",
    );
    top.write("libs/common/__init__.py", "");
    top.write(LIBRARY, WEIGHT);
    top.write("pyproject.toml", "[project]\nname = \"all\"\n");
    top.write("services/billing/shop/cart.py", "def total(prices):\n    return 0\n");
    top.git("init -q -b main");
    top.commit();
    api.write("shop/cart.py", "def total(prices):\n    return sum(prices, 0)\n");
    top.commit();
    (top, api)
}

/// Edits the other service in ways that look much like the shop's cart.
fn edit_billing(top: &Project) {
    top.write("services/billing/shop/cart.py", "def total(prices):\n    return sum(prices) if prices else 'empty'\n");
    for number in 0..8 {
        top.write(&format!("services/billing/cart_{number}.py"), "def total(prices):\n    return 'empty cart'\n");
    }
}

#[test]
fn a_broken_library_elsewhere_in_the_repository_ranks_its_test_first() {
    let (top, api) = monorepo();
    top.write(LIBRARY, BROKEN_WEIGHT);
    edit_billing(&top);
    assert_eq!(top.ids("--repo services/api")[0], PARCEL);
    assert_eq!(api.changed("--base HEAD")[0], "../../libs/common/units.py");
    for command in ["diff", "diff --no-prefix"] {
        assert_eq!(api.rank_reading("--diff - --format ids", top.git(command)).ids()[0], PARCEL, "{command}");
    }
    top.commit();
    for arguments in ["", "--head HEAD", "--base HEAD~"] {
        assert_eq!(api.ids(arguments)[0], PARCEL, "{arguments}");
    }
    assert!(api.path(".rtp").is_dir() && !top.path(".rtp").exists());
}

#[test]
fn a_project_whose_root_is_its_tests_sees_the_source_beside_it() {
    let project = Project::files();
    project.write("tests/pytest.ini", "[pytest]\n");
    project.write("tests/shop/__init__.py", "");
    project.git("init -q -b main");
    project.commit();
    project.write("tests/test_cart.py", "def test_empty():\n    pass\n");
    project.commit();
    project.write("shop/tax.py", NEW_TAX);
    assert_eq!(project.ids("--repo tests")[0], "test_tax.py::test_levy");
    assert_eq!(project.at("tests").changed("--base HEAD"), ["../shop/tax.py"]);
}

#[test]
fn edits_to_another_project_bury_neither_edits_nor_commits() {
    let (top, api) = monorepo();
    api.write("shop/tax.py", NEW_TAX);
    let alone = api.ids("");
    assert_eq!(alone[0], LEVY);
    edit_billing(&top);
    assert_eq!(api.ids(""), alone);
    top.git("add services/api/shop/tax.py");
    top.git("commit -q -m tax");
    assert_eq!(api.ids(""), alone);
    top.commit();
    assert_eq!(api.ids("--base HEAD~2"), alone);
}

#[test]
fn files_outside_the_project_are_never_mutated() {
    let (top, api) = monorepo();
    top.write(LIBRARY, BROKEN_WEIGHT);
    api.write("shop/tax.py", NEW_TAX);
    let listed = Run::of(&mut api.rtp("mutate --list"), b"").ok().stdout;
    assert!(listed.contains("shop/tax.py") && !listed.contains("units.py"), "{listed}");
}

#[test]
fn a_patch_says_of_files_outside_what_the_working_tree_says() {
    let (top, api) = monorepo();
    // The project has a file of the same name.
    top.write("pyproject.toml", "[project]\nname = \"everything\"\n");
    top.git("rm -q services/billing/shop/cart.py");
    top.git(&format!("mv {LIBRARY} libs/common/weights.py"));
    let patched = api.rank_reading("--diff - --format json", top.git("diff HEAD")).json();
    assert_eq!(patched["change"]["chunks"], api.rank("--base HEAD --format json").json()["change"]["chunks"]);
    assert_eq!(patched["change"]["chunks"][1]["path"], "../../pyproject.toml");
}

#[test]
fn a_patch_reads_nothing_outside_the_repository_and_names_what_it_skips() {
    let (top, api) = monorepo();
    top.write(LIBRARY, BROKEN_WEIGHT);
    let patch = top.git("diff");
    top.write("../beyond.py", BROKEN_WEIGHT);
    for name in ["beyond.py", "../beyond.py", "../../../beyond.py"] {
        api.rank_reading("--diff -", patch.replace(LIBRARY, name)).refused("beyond.py");
    }
    fs::remove_dir_all(top.path(".git")).unwrap();
    assert!(api.rank_reading("--diff - --format json", patch).saying(LIBRARY).changed().is_empty());
}

#[test]
fn a_project_that_git_does_not_track_takes_no_untracked_files_from_around_it() {
    let home = Project::empty();
    home.write(".profile", "# a home folder\n");
    home.git("init -q -b main");
    home.commit();
    home.write("downloads/data.txt", "1\n");
    let project = home.at("work/shop");
    project.write_shop();
    assert!(project.changed("").iter().all(|path| !path.starts_with("..")));
}

#[test]
fn a_partial_clone_that_lacks_the_rest_still_ranks_the_project() {
    let (top, api) = monorepo();
    top.write(LIBRARY, BROKEN_WEIGHT);
    api.write("shop/tax.py", NEW_TAX);
    top.commit();
    top.git("config uploadpack.allowFilter true");
    top.git("clone -q --no-local --filter=blob:none . ../partial");
    let clone = top.at("../partial/services/api");
    clone.git("diff HEAD~ HEAD -- .");
    assert_eq!(clone.rank("--format ids").saying("outside the project are not seen").ids()[0], LEVY);
}
