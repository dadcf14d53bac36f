//! What must be harmless: a second process, a damaged cache, a checkout that cannot be written, a closed pipe.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use crate::support::{LEVY, Project, Run, TEST_TAX};

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

#[test]
fn state_ignores_itself_in_git() {
    let project = Project::edited();
    project.rank("").ok();
    assert!(project.path(".rtp/cache").is_dir());
    assert_eq!(project.git("status --porcelain"), " M shop/tax.py\n");
}

#[test]
fn rtp_dir_moves_the_state() {
    let project = Project::edited();
    for _ in 0..2 {
        let run = Run::of(project.rtp("rank --format json").env("RTP_DIR", project.path("state")), b"");
        assert_eq!(run.changed(), ["shop/tax.py"]);
    }
    assert!(project.path("state/cache").is_dir());
    assert!(!project.path(".rtp").exists());
}

#[test]
fn processes_at_once_agree() {
    let project = Project::edited();
    let start = |_| project.rtp("rank --format json").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let outputs = [(); 6].map(start).map(|child| child.wait_with_output().unwrap());
    let alone = project.rank("--format json").ok();
    for output in outputs {
        assert!(output.status.success(), "{output:?}");
        assert_eq!(String::from_utf8(output.stdout).unwrap(), alone.stdout);
        assert_eq!(String::from_utf8(output.stderr).unwrap(), alone.stderr);
    }
}

#[test]
fn a_damaged_cache_is_a_warning_and_a_miss() {
    let project = Project::edited();
    let sound = project.rank("--format json").ok();
    let damages: [fn(&mut Vec<u8>); 4] = [
        Vec::clear,
        |bytes| bytes.truncate(bytes.len() / 2),
        |bytes| bytes.fill(0xff),
        |bytes| bytes.iter_mut().skip(64).filter(|byte| **byte == b'v').for_each(|byte| *byte = b'w'),
    ];
    for damage in damages {
        for file in files_under(&project.path(".rtp/cache")) {
            let mut bytes = fs::read(&file).unwrap();
            damage(&mut bytes);
            fs::write(file, bytes).unwrap();
        }
        assert_eq!(project.rank("--format json").ok().saying("cache").stdout, sound.stdout);
        assert_eq!(project.rank("--format json").ok().stderr, sound.stderr, "the cache was not repaired");
    }
}

#[test]
fn an_edit_that_keeps_size_and_time_is_seen() {
    let project = Project::edited();
    let path = project.path("tests/test_tax.py");
    let then = std::time::SystemTime::now() - std::time::Duration::from_secs(3600);
    let backdate = || fs::File::options().write(true).open(&path).unwrap().set_modified(then).unwrap();
    backdate();
    assert_eq!(project.ids("")[0], LEVY);
    fs::write(&path, TEST_TAX.replace("test_levy", "test_duty")).unwrap();
    backdate();
    assert_eq!(project.ids("")[0], "tests/test_tax.py::test_duty");
}

#[test]
fn state_that_cannot_be_written_is_harmless() {
    let project = Project::edited();
    // A file in the folder's place stops even root, whom permissions do not.
    project.write(".git/info/exclude", ".rtp\n");
    project.write(".rtp", "");
    project.finds_the_levy("");
}

#[cfg(unix)]
#[test]
fn a_read_only_checkout_is_harmless() {
    let project = Project::edited();
    let chmod = |mode| Run::of(project.command("chmod").args(["-R", mode, "."]), b"").ok();
    chmod("a-w");
    let run = project.rank("--format ids");
    chmod("u+w");
    assert_eq!(run.ids()[0], LEVY);
}

#[test]
fn a_closed_pipe_is_harmless() {
    let project = Project::edited();
    for format in ["text", "ids", "json"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut rtp = project.rtp(&format!("rank --format {format}"));
        let status = rtp.stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap();
        assert_eq!(status.code(), Some(0), "{format}");
    }
}
