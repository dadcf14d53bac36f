//! Repositories that keep references in a reftable, or name objects by SHA-256.

use crate::support::{CART, LEVY, NEW_TAX, Project, Run};

/// Whether git can make a reftable and migrate to one. If it cannot, this says so in the test's output.
pub fn git_has_reftable() -> bool {
    let project = Project::empty();
    project.git("init -q");
    let is_able =
        Run::of(project.command("git").args(["refs", "migrate", "--ref-format=reftable"]), b"").code == Some(0);
    if !is_able {
        eprintln!("skipped: the cases with a reftable need git 2.46 or later");
    }
    is_able
}

fn every_comparison_works(options: &str) {
    let project = Project::files();
    project.git(&format!("init -q -b stable {options}"));
    assert!(project.rank("--format json").saying("no commits").changed().contains(&"shop/tax.py".to_owned()));
    project.commit();
    project.git("tag -a v1 -m release");
    project.git("clone -q . ../clone");
    project.git("worktree add -q ../linked -b linked");

    let clone = project.at("../clone");
    if options.contains("reftable") {
        clone.git("reflog expire --expire=all --all");
        std::fs::remove_dir_all(clone.path(".git/logs")).unwrap();
        clone.git("refs migrate --ref-format=reftable");
    }
    clone.git("checkout -q -b feature");
    for checkout in [&clone, &project.at("../linked")] {
        checkout.write("shop/tax.py", NEW_TAX);
        checkout.finds_the_levy("");
        checkout.commit();
        for arguments in ["", "--base v1", "--base HEAD~", "--head HEAD", "--head @ --base stable"] {
            checkout.finds_the_levy(arguments);
        }
    }
    clone.write("notes.txt", CART);
    assert_eq!(clone.rank("--format ids").saying("the branch against origin/stable").ids()[0], LEVY);
    for revision in ["nonesuch", "HEAD~9", "HEAD:shop", "stable..stable", "--all", "^HEAD", "@{upstream}"] {
        clone.rank(&format!("--base={revision}")).refused(revision);
    }
    let listed = Run::of(&mut clone.rtp("mutate --list --head HEAD"), b"").ok();
    assert!(listed.stdout.contains("shop/tax.py:2"), "{listed:#?}");
}

#[test]
fn a_reftable_is_read() {
    if git_has_reftable() {
        every_comparison_works("--ref-format=reftable");
    }
}

#[test]
fn sha256_is_read() {
    every_comparison_works("--object-format=sha256");
    if git_has_reftable() {
        every_comparison_works("--object-format=sha256 --ref-format=reftable");
    }
}

#[test]
fn a_reftable_without_the_git_program_is_refused_and_not_misread() {
    // Set by hand, since an older git cannot make such a repository.
    let project = Project::edited();
    let config = std::fs::read_to_string(project.path(".git/config")).unwrap();
    let config = config.replace("formatversion = 0", "formatversion = 1");
    project.write(".git/config", config + "[extensions]\nrefstorage = reftable\n");
    Run::of(project.rtp("rank").env("PATH", project.path("nowhere")), b"").refused("cannot start `git`");
}
