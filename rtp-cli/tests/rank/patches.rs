//! `--diff`: patches as the tools really write them.

use std::fs;

use crate::support::{CART, LEVY, NEW_TAX, Project, Run};

const PATCH: &str = "--- a/shop/tax.py\n+++ b/shop/tax.py\n@@ -1,2 +1,2 @@\n def levy(amount):\n-    return amount * 2\n+    return amount * 3\n";

fn without_git() -> Project {
    let project = Project::files();
    project.write("shop/tax.py", NEW_TAX);
    project
}

#[track_caller]
fn check(project: &Project, patch: impl AsRef<[u8]>) {
    project.write("../change.patch", patch);
    project.finds_the_levy("--diff ../change.patch");
}

#[test]
fn git_diff_with_any_prefix_and_context() {
    let project = Project::edited();
    for command in ["diff", "diff -U0", "diff --no-prefix", "-c diff.mnemonicPrefix=true diff"] {
        let patch = project.git(command);
        assert_eq!(project.rank_reading("--diff - --format json", &patch).changed(), ["shop/tax.py"], "{command}");
        check(&project, patch);
    }
}

#[test]
fn a_coloured_diff_is_refused_with_the_remedy() {
    let project = Project::edited();
    project.rank_reading("--diff -", project.git("diff --color=always")).refused("--no-color");
}

#[test]
fn format_patch_with_its_mail_around_it() {
    let project = Project::edited();
    project.write("../message", "Raise the levy\n\n--- not a header\n+++ nor this\n");
    project.git("commit -q -a -F ../message");
    check(&project, project.git("format-patch -1 --stdout"));
    check(&project, project.git("show"));
}

#[test]
fn a_series_of_patches_to_one_file() {
    let project = Project::committed();
    project.write("shop/tax.py", NEW_TAX.replace('3', "5"));
    project.commit();
    project.write("shop/tax.py", format!("import math\n\n\n{NEW_TAX}"));
    project.commit();
    check(&project, project.git("format-patch -2 --stdout"));
}

#[cfg(unix)]
#[test]
fn diff_u_of_files_and_of_folders() {
    let project = without_git();
    project.at("../old").write_shop();
    fs::copy(project.path("../old/shop/tax.py"), project.path("shop/tax.py.orig")).unwrap();
    let diff = |folder: &Project, arguments: &[&str]| Run::of(folder.command("diff").args(arguments), b"").stdout;
    check(&project, diff(&project, &["-u", "shop/tax.py.orig", "shop/tax.py"]));
    check(&project, diff(&project, &["-u", "../old/shop/tax.py", "./shop/tax.py"]));
    check(&project, diff(&project, &["-u", "../old/shop/tax.py", project.path("shop/tax.py").to_str().unwrap()]));
    check(&project, diff(&project.at(".."), &["-ru", "old", "project"]));
}

#[test]
fn a_patch_as_an_editor_or_a_shell_saves_it() {
    let project = without_git();
    check(&project, PATCH);
    check(&project, PATCH.trim_end());
    check(&project, PATCH.replace('\n', "  \n"));
    check(&project, format!("\u{feff}{PATCH}\n\n").replace('\n', "\r\n"));
    check(&project, format!("\u{feff}{PATCH}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>());
}

#[test]
fn a_patch_whose_blank_context_lost_its_space() {
    let project = without_git();
    project.write("shop/tax.py", format!("{NEW_TAX}\n\nRATE = 1\n"));
    check(&project, format!("{}\n\n RATE = 1\n", PATCH.replace("1,2", "1,5")));
}

#[test]
fn a_patch_says_what_the_working_tree_says() {
    let project = Project::committed();
    project.write("logo.png", b"\0\x01");
    project.write("query.sql", "-- total\nselect 1;\n-- end");
    project.write("shop/old.py", "def gone():\n    pass\n");
    project.write("shop/latin.py", b"# coding: latin-1\nNAME = 'caf\xe9'\n");
    project.commit();
    project.write("logo.png", b"\0\x02");
    project.write("query.sql", "++ total\nselect 1;\n-- the end");
    project.write("shop/new.py", "def levy_amount():\n    pass\n");
    project.write("shop/latin.py", b"# coding: latin-1\nNAME = 'th\xe9'\n");
    project.git("rm -q shop/old.py");
    project.git("mv shop/cart.py shop/basket.py");
    project.write("shop/basket.py", format!("{CART}# moved\n"));
    project.git("add -A");
    project.git("diff --cached --binary --output=../change.patch");

    let [tree, patch] =
        ["", "--diff ../change.patch"].map(|source| project.rank(&format!("--format json {source}")).json());
    assert_eq!(tree["change"]["chunks"], patch["change"]["chunks"]);
    assert_eq!(tree["tests"], patch["tests"]);
}

#[test]
fn git_diff_of_a_project_in_a_subfolder() {
    let top = Project::empty();
    let project = top.at("services/shop");
    project.write_shop();
    top.write("README", "old\n");
    top.git("init -q -b main");
    top.commit();
    project.write("shop/tax.py", NEW_TAX);
    top.write("README", "new\n");
    for (command, changed) in [("diff", &["../../README", "shop/tax.py"][..]), ("diff --relative", &["shop/tax.py"])] {
        let patch = project.git(command);
        assert_eq!(project.rank_reading("--diff - --format json", &patch).changed(), changed, "{command}");
        assert_eq!(project.rank_reading("--diff - --format ids", &patch).ids()[0], LEVY);
    }
}

#[test]
fn a_malformed_patch_is_named() {
    let project = without_git();
    for patch in [
        "These are my notes.\n",
        &PATCH.replace("@@ -1,2 +1,2 @@", "@@ -one +two @@"),
        &PATCH.replace("+1,2", "+1,9"),
        &PATCH.replace("+1,2", "+99999999999999999999,2"),
        &PATCH.replace("+++ b/shop/tax.py\n", ""),
    ] {
        project.write("../bad.patch", patch);
        project.rank("--diff ../bad.patch").refused("bad.patch");
    }
    project.rank("--diff absent.patch").refused("absent.patch");
}

#[test]
fn a_patch_that_is_not_applied_says_so() {
    let run = Project::files().rank_reading("--diff -", PATCH);
    run.saying("shop/tax.py").saying("appl");
}

#[test]
fn a_patch_reads_nothing_outside_the_project() {
    let project = without_git();
    project.write("../outside.py", NEW_TAX);
    let run = project.rank_reading("--diff - --format json", PATCH.replace("shop/tax.py", "../outside.py"));
    assert!(!run.stdout.contains("outside.py"), "{run:#?}");
}

#[test]
fn diff_excludes_base_and_head() {
    let project = Project::edited();
    project.rank("--diff - --base main").refused("--base");
    project.rank("--diff - --head main").refused("--head");
}

#[cfg(target_os = "linux")]
#[test]
fn a_patch_over_the_limit_is_refused_without_being_held_in_memory() {
    let project = without_git();
    fs::File::create(project.path("../huge.patch")).unwrap().set_len(300 << 20).unwrap();
    // The limit on a process's data, in KiB, is well below the size of the patch.
    for input in [r#"exec "$0" rank --diff ../huge.patch"#, r#"cat ../huge.patch | "$0" rank --diff -"#] {
        let mut shell = project.command("sh");
        shell.args(["-c", &format!("ulimit -d 200000; {input}"), env!("CARGO_BIN_EXE_rtp")]);
        Run::of(&mut shell, b"").refused("limit of 256 MiB");
    }
}

#[test]
fn a_large_patch_within_the_limit_is_read_from_standard_input() {
    let patch = format!("{}{PATCH}", format!("{}\n", "a note ".repeat(1000)).repeat(1500));
    assert_eq!(without_git().rank_reading("--diff - --format json", patch).changed(), ["shop/tax.py"]);
}
