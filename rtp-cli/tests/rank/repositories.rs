//! The states that a git repository is found in.

use std::fs;

use crate::support::{CART, FILE_ORDER, LEVY, NEW_TAX, Project, TAX, TEST_TAX};

#[test]
fn a_linked_worktree_has_its_own_change() {
    let main = Project::committed();
    main.git("worktree add -q ../linked -b feature");
    main.write("shop/cart.py", format!("{CART}# elsewhere\n"));
    let linked = main.at("../linked");
    linked.write("shop/tax.py", NEW_TAX);
    linked.finds_the_levy("");
    linked.commit();
    linked.finds_the_levy("");
}

#[test]
fn a_detached_head_works_with_and_without_edits() {
    let project = Project::edited();
    project.git("checkout -q --detach");
    project.finds_the_levy("");
    project.commit();
    project.finds_the_levy("");
}

#[test]
fn with_no_commits_every_file_is_new() {
    let project = Project::files();
    project.git("init -q -b main");
    assert!(project.changed("").contains(&"shop/tax.py".to_owned()));
    project.git("add shop");
    assert_eq!(project.ids("--scorer file-order"), FILE_ORDER);
}

#[test]
fn a_first_commit_is_compared_with_nothing() {
    let project = Project::committed();
    for arguments in ["", "--head HEAD"] {
        assert!(project.changed(arguments).contains(&"shop/tax.py".to_owned()));
    }
}

#[test]
fn a_project_in_a_subfolder_has_ids_relative_to_itself() {
    let top = Project::empty();
    let project = top.at("services/shop");
    project.write_shop();
    top.write("services/shop2/test_other.py", "def test_other(): pass\n");
    top.git("init -q -b main");
    top.commit();
    project.write("shop/tax.py", NEW_TAX);
    top.write("services/shop2/test_other.py", "def test_other(): assert 1\n");

    let check = |folder: &Project, arguments| {
        assert_eq!(folder.changed(arguments), ["../shop2/test_other.py", "shop/tax.py"]);
        assert_eq!(folder.ids(arguments)[0], LEVY);
    };
    check(&project, "");
    check(&project.at("tests"), "");
    check(&top, "--repo services/shop");
    top.commit();
    check(&top, "--repo services/shop/ --head HEAD");
    assert_eq!(project.ids("--scorer file-order --head HEAD"), FILE_ORDER);
}

#[test]
fn a_src_layout_is_ranked() {
    let project = Project::committed();
    fs::create_dir(project.path("src")).unwrap();
    project.git("mv shop src/shop");
    project.commit();
    project.write("src/shop/tax.py", NEW_TAX);
    assert_eq!(project.changed(""), ["src/shop/tax.py"]);
    assert_eq!(project.ids("")[0], LEVY);
}

#[test]
fn a_submodule_is_no_obstacle_and_a_project_of_its_own() {
    let project = Project::committed();
    project.git("clone -q . ../library");
    project.git("submodule -q add ../library vendor/library");
    project.write("pytest.ini", "[pytest]\ntestpaths = tests\n");
    project.commit();
    let inner = project.at("vendor/library");
    inner.write("shop/tax.py", NEW_TAX);
    inner.finds_the_levy("");

    inner.commit();
    project.write("shop/tax.py", NEW_TAX);
    assert_eq!(project.ids("")[0], LEVY);
    project.commit();
    assert_eq!(project.changed("--head HEAD"), ["shop/tax.py", "vendor/library/shop/tax.py"]);
    project.git("clone -q . ../without-submodules");
    assert_eq!(project.at("../without-submodules").ids("")[0], LEVY);
}

#[test]
fn a_rename_counts_only_the_lines_that_changed() {
    let project = Project::committed();
    let padding = "def total(prices):\n    empty = not prices\n    return 0 if empty else sum(prices)\n\n\n".repeat(4);
    project.write("shop/tax.py", format!("{padding}{TAX}"));
    project.commit();
    fs::remove_file(project.path("shop/tax.py")).unwrap();
    project.write("shop/duty.py", format!("{padding}{NEW_TAX}"));
    for step in ["status", "add -A", "commit -q -m rename"] {
        project.git(step);
        assert_eq!(project.changed(""), ["shop/duty.py"], "after git {step}");
        assert_eq!(project.ids("--scorer bm25")[0], LEVY, "after git {step}");
    }
}

#[test]
fn a_deleted_module_finds_its_tests_and_a_deleted_test_is_gone() {
    let project = Project::committed();
    fs::remove_file(project.path("shop/tax.py")).unwrap();
    project.finds_the_levy("");
    project.git("rm -q tests/test_cart.py");
    assert_eq!(project.ids(""), [LEVY]);
}

#[test]
fn a_file_may_become_a_folder() {
    let project = Project::committed();
    project.write("shop/rates", "standard\n");
    project.commit();
    fs::remove_file(project.path("shop/rates")).unwrap();
    project.write("shop/rates/levy.txt", "levy amount 3\n");
    assert_eq!(project.changed(""), ["shop/rates", "shop/rates/levy.txt"]);
    project.commit();
    assert_eq!(project.changed(""), ["shop/rates", "shop/rates/levy.txt"]);
}

#[test]
fn a_change_of_mode_changes_no_order() {
    let project = Project::committed();
    project.git("update-index --chmod=+x shop/tax.py");
    project.git("commit -q -m executable");
    project.git("checkout -q -- .");
    assert_eq!(project.rank("--format ids").saying("keep").ids(), FILE_ORDER);
}

#[test]
fn binary_files_are_passed_over() {
    let project = Project::committed();
    project.write("logo.png", b"\x89PNG\r\n\x1a\n\0total prices");
    project.commit();
    project.write("logo.png", b"\x89PNG\r\n\x1a\n\0total prices empty\xff");
    project.write("tests/test_compiled.py", b"\0\0\0\xff\xfe");
    project.write("shop/tax.py", NEW_TAX);
    assert_eq!(project.ids("")[0], LEVY);
    project.commit();
    assert_eq!(project.ids("")[0], LEVY);
}

#[test]
fn untracked_files_count_and_ignored_ones_do_not() {
    let project = Project::committed();
    project.write(".gitignore", "*.log\n");
    project.commit();
    project.write("run.log", "total prices\n");
    project.write("tests/zoo/test_new.py", "def test_new():\n    pass\n");
    assert_eq!(project.changed(""), ["tests/zoo/test_new.py"]);
    assert_eq!(project.ids("")[0], "tests/zoo/test_new.py::test_new");
}

#[test]
fn a_tracked_test_is_found_though_a_pattern_ignores_it() {
    let project = Project::committed();
    project.write(".gitignore", "*_tax.py\n");
    project.commit();
    project.write("shop/tax.py", NEW_TAX);
    project.finds_the_levy("");
}

#[test]
fn ignore_rules_outside_the_checkout_count() {
    let project = Project::edited();
    project.write("../rules", "*.swp\n");
    project.git("config core.excludesFile ~/rules");
    project.write(".git/info/exclude", "*.log\n");
    project.write("shop/.cart.py.swp", CART);
    project.write("run.log", CART);
    project.finds_the_levy("");
}

#[test]
fn a_partial_clone_says_how_to_get_what_it_lacks() {
    let origin = Project::edited();
    origin.commit();
    origin.git("config uploadpack.allowFilter true");
    for filter in ["blob:none", "tree:0"] {
        let folder = format!("../{}", &filter[..4]);
        origin.git(&format!("clone -q --no-local --filter={filter} . {folder}"));
        let clone = origin.at(&folder);
        assert_eq!(clone.rank("").saying("partial clone").saying("git diff").code, Some(3));
        clone.git("diff HEAD~ HEAD");
        clone.finds_the_levy("");
    }
}

#[test]
fn a_virtual_environment_in_the_project_is_neither_change_nor_suite() {
    let project = Project::edited();
    project.write("env311/pyvenv.cfg", "home = /usr/bin\n");
    project.write("env311/lib/site-packages/six/test_six.py", "def test_total(): pass\n");
    project.finds_the_levy("");
    assert_eq!(project.ids("--scorer file-order"), FILE_ORDER);
}

#[test]
fn line_ends_that_git_converts_are_no_change() {
    let origin = Project::committed();
    origin.git("clone -q -c core.autocrlf=true . ../windows");
    let project = origin.at("../windows");
    assert_eq!(fs::read_to_string(project.path("shop/cart.py")).unwrap(), CART.replace('\n', "\r\n"));
    project.write("shop/cart.py", CART.replace('\n', "\r\n"));
    project.write("shop/tax.py", NEW_TAX.replace('\n', "\r\n"));
    project.finds_the_levy("");
}

#[test]
fn files_outside_a_sparse_checkout_are_not_deleted() {
    let project = Project::committed();
    project.write("docs/cart.txt", "total prices empty\n");
    project.commit();
    project.write("shop/tax.py", NEW_TAX);
    for index in ["--no-sparse-index", "--sparse-index"] {
        project.git(&format!("sparse-checkout set --cone {index} shop tests"));
        project.finds_the_levy("");
    }
}

#[test]
fn a_merge_in_conflict_is_ranked() {
    let project = Project::edited();
    project.git("checkout -q -b feature");
    project.commit();
    project.git("checkout -q main");
    project.write("shop/tax.py", TAX.replace('2', "4"));
    project.commit();
    project
        .command("git")
        .args(["-c", "user.name=Test", "-c", "user.email=test@example.org", "merge", "feature"])
        .output()
        .unwrap();
    assert!(fs::read_to_string(project.path("shop/tax.py")).unwrap().contains("<<<<<<<"));
    project.finds_the_levy("");
}

#[cfg(unix)]
#[test]
fn paths_may_hold_spaces_quotes_and_accents() {
    let project = Project::empty().at("mon \"café\"");
    project.write_shop();
    let (source, test) = ("shop/l'été \"à\" part.py", "tests/zone à 'part'/test_\"é\".py");
    project.write(source, TAX.replace("levy", "toll"));
    project.write(test, TEST_TAX.replace("levy", "toll"));
    project.git("init -q -b main");
    project.commit();
    project.write(source, NEW_TAX.replace("levy", "toll"));
    project.write("../change.patch", project.git("diff"));
    let check = |arguments| {
        assert_eq!(project.changed(arguments), [source]);
        assert_eq!(project.ids(arguments)[0], format!("{test}::test_toll"));
    };
    check("");
    check("--diff ../change.patch");
    project.commit();
    check("--head HEAD");
}

#[cfg(target_os = "linux")]
#[test]
fn links_and_names_that_are_not_unicode_stop_nothing() {
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::symlink;

    let project = Project::edited();
    symlink("nowhere.py", project.path("shop/dangling.py")).unwrap();
    symlink("..", project.path("shop/loop")).unwrap();
    fs::write(project.root().join(std::ffi::OsStr::from_bytes(b"caf\xe9.py")), "x = 1\n").unwrap();
    assert_eq!(project.ids("")[0], LEVY);
    project.commit();
    assert_eq!(project.ids("--head HEAD")[0], LEVY);
}
