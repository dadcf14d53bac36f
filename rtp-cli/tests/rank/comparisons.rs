//! Which change is ranked: the default, `--base` and `--head`.

use crate::support::{CART, FILE_ORDER, LEVY, NEW_TAX, Project};

/// On the branch `feature`, which changed the tax and then a note, while `trunk` changed the cart.
fn branched(trunk: &str) -> Project {
    let project = Project::committed();
    project.git(&format!("branch -M {trunk}"));
    project.git("branch feature");
    project.write("shop/cart.py", format!("{CART}# later\n"));
    project.commit();
    project.git("checkout -q feature");
    project.write("shop/tax.py", NEW_TAX);
    project.commit();
    project.write("notes.txt", "note\n");
    project.commit();
    project
}

const BRANCH: [&str; 2] = ["notes.txt", "shop/tax.py"];

#[test]
fn the_default_is_staged_unstaged_and_untracked_files() {
    let project = Project::edited();
    project.git("add -A");
    project.write("shop/cart.py", format!("{CART}# edited\n"));
    project.write("shop/new.py", "x = 1\n");
    let run = project.rank("--format json").saying("working tree");
    assert_eq!(run.changed(), ["shop/cart.py", "shop/new.py", "shop/tax.py"]);
}

#[test]
fn a_clean_branch_is_compared_with_its_merge_base() {
    for trunk in ["main", "master"] {
        assert_eq!(branched(trunk).rank("--format json").saying(trunk).changed(), BRANCH);
    }
}

#[test]
fn the_default_branch_is_the_one_that_the_remote_names() {
    let origin = branched("stable");
    origin.git("checkout -q stable");
    origin.git("clone -q . ../clone");
    let clone = origin.at("../clone");
    clone.git("checkout -q feature");
    assert_eq!(clone.rank("--format json").saying("stable").changed(), BRANCH);
}

#[test]
fn a_clean_default_branch_ranks_its_last_commit() {
    let project = Project::edited();
    project.commit();
    assert_eq!(project.rank("--format json").saying("last commit").changed(), ["shop/tax.py"]);
}

#[test]
fn base_compares_the_working_tree_with_the_merge_base() {
    let project = branched("main");
    project.write("shop/new.py", "x = 1\n");
    assert_eq!(project.changed("--base main"), ["notes.txt", "shop/new.py", "shop/tax.py"]);
}

#[test]
fn a_base_may_be_a_tag_a_hash_or_an_ancestor() {
    let project = branched("main");
    project.git("tag -a v1 -m release main");
    let hash = project.git("rev-parse --short main");
    for base in ["v1", &hash, "HEAD~2"] {
        assert_eq!(project.changed(&format!("--base {base}")), BRANCH, "{base}");
    }
}

#[test]
fn a_base_that_exists_only_under_origin_is_found() {
    let origin = branched("main");
    origin.git("clone -q --branch feature . ../clone");
    assert_eq!(origin.at("../clone").changed("--base main"), BRANCH);
}

#[test]
fn head_reads_change_and_tests_from_the_commit() {
    let project = branched("main");
    project.git("checkout -q main");
    project.git("rm -q tests/test_tax.py");
    project.finds_the_levy("--head feature~");
    assert_eq!(project.changed("--head feature --base main"), BRANCH);
}

#[test]
fn head_needs_no_checkout() {
    let origin = Project::edited();
    origin.commit();
    origin.git("clone -q --no-checkout . ../unchecked");
    origin.git("clone -q --bare . ../bare.git");
    origin.finds_the_levy("--repo ../unchecked --head HEAD");
    origin.finds_the_levy("--repo ../bare.git --head HEAD");
}

#[test]
fn a_merge_is_compared_with_its_first_parent() {
    let project = branched("main");
    project.git("checkout -q main");
    project.git("merge -q --no-edit feature");
    assert_eq!(project.changed("--head HEAD"), BRANCH);
}

#[test]
fn a_shallow_clone_without_the_base_says_how_to_deepen_it() {
    let origin = branched("main");
    origin.git("clone -q --no-local --depth 1 --branch feature . ../one-branch");
    origin.git("clone -q --no-local --depth 1 --no-single-branch --branch feature . ../all-branches");
    for clone in ["../one-branch", "../all-branches"] {
        for arguments in ["--base main", "--base HEAD~1", "--head HEAD"] {
            let run = origin.at(clone).rank(arguments);
            assert!(matches!(run.code, Some(2 | 3)), "{clone} {arguments}: {run:#?}");
            run.saying("shallow").saying("git fetch");
        }
    }
}

#[test]
fn a_shallow_clone_that_has_the_base_blames_the_merge_base() {
    let origin = branched("main");
    origin.git("clone -q --no-local --depth 1 --no-single-branch --branch feature . ../shallow");
    let clone = origin.at("../shallow");
    let run = clone.rank("--base main").refused("lacks the merge base of `main` and `HEAD`");
    assert!(!run.stderr.contains("fetch the base branch"), "{run:#?}");
}

#[test]
fn a_shallow_clone_warns_that_it_cannot_see_the_whole_branch() {
    let origin = branched("main");
    origin.write("notes.txt", "another note\n");
    origin.commit();
    origin.git("clone -q --no-local --depth 2 --no-single-branch --branch feature . ../shallow");
    origin.git("clone -q --no-local --depth 2 --branch feature . ../one-branch");
    for clone in ["../shallow", "../one-branch"].map(|folder| origin.at(folder)) {
        // With no `origin/HEAD`, as in most CI checkouts.
        clone.git("update-ref --no-deref -d refs/remotes/origin/HEAD");
        assert_eq!(clone.rank("--format json").saying("merge base").changed(), ["notes.txt"]);
        clone.write("shop/cart.py", "x = 1\n");
        assert_eq!(clone.rank("--format json").saying("merge base").changed(), ["shop/cart.py"]);
    }
}

#[test]
fn a_shallow_clone_ranks_its_edits() {
    let origin = branched("main");
    origin.git("clone -q --no-local --depth 1 --branch main . ../shallow");
    let clone = origin.at("../shallow");
    clone.rank("").saying("git fetch");
    clone.write("shop/tax.py", NEW_TAX);
    assert_eq!(clone.ids("")[0], LEVY);
}

#[test]
fn an_empty_change_keeps_the_order_and_says_so() {
    let project = Project::committed();
    project.commit();
    for arguments in ["", "--base HEAD", "--head HEAD", "--diff -"] {
        assert_eq!(project.rank(&format!("--format ids {arguments}")).saying("keep").ids(), FILE_ORDER);
    }
}

#[test]
fn an_unknown_revision_is_named() {
    let project = Project::edited();
    for flag in ["--base", "--head"] {
        for revision in ["nonesuch", "HEAD~9", "0123456789012345678901234567890123456789", "HEAD:shop", "main..main"] {
            project.rank(&format!("{flag} {revision}")).refused(revision);
        }
    }
}

#[test]
fn a_base_with_no_common_history_is_named() {
    let project = Project::committed();
    project.git("checkout -q --orphan pages");
    project.write("index.html", "<p>\n");
    project.commit();
    project.rank("--base main").refused("main");
    assert_eq!(project.ids("--scorer file-order"), FILE_ORDER);
}

#[test]
fn without_git_the_message_points_to_diff() {
    Project::files().rank("").refused("--diff");
}
