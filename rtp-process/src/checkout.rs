//! A private clone of the user's repository, for reading its history and checking out commits.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use crate::{At, Date, Error, Result, Scratch, WorkDir, canonical, program};

/// A commit, and what a walk over history needs to know about it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Commit {
    id: String,
    parents: Vec<String>,
    date: Date,
}

impl Commit {
    /// The full hash.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The parents' hashes; none for a root, or at the edge of a shallow clone.
    pub fn parents(&self) -> &[String] {
        &self.parents
    }

    /// The day that it was committed.
    pub fn date(&self) -> Date {
        self.date
    }

    /// The commit that `revision` names in the repository around `project`.
    pub fn find(project: &Path, revision: &str) -> Result<Self> {
        let found = log(project, &["--max-count=1"], &format!("{revision}^{{commit}}"))?.pop();
        let message = format!("it listed no commit for {revision}");
        found.ok_or(Error::Tool { command: "git rev-list".to_owned(), message })
    }

    /// The bytes that a file of `project` has in this commit. It needs no clone.
    pub fn read(&self, project: &Path, path: &str) -> Result<Vec<u8>> {
        read_blob(project, &self.id, path)
    }

    /// `revision` and its ancestors, or a range such as `v1..main`, newest first and without merges.
    pub fn history(project: &Path, revision: &str) -> Result<Vec<Self>> {
        log(project, &["--no-merges"], revision)
    }
}

fn read_blob(project: &Path, commit: &str, path: &str) -> Result<Vec<u8>> {
    program::bytes(git(project).args(["cat-file", "blob", &format!("{commit}:./{path}")]))
}

fn log(project: &Path, options: &[&str], revision: &str) -> Result<Vec<Commit>> {
    let mut command = git(project);
    command.args(["rev-list", "--format=%cs %H %P"]).args(options);
    let listed = program::output(command.args(["--end-of-options", revision, "--"]))?;
    let commits = listed.lines().filter_map(|line| {
        let mut words = line.split_whitespace();
        let date = words.next()?.parse().ok()?;
        let id = words.next()?.to_owned();
        Some(Commit { id, parents: words.map(str::to_owned).collect(), date })
    });
    Ok(commits.collect())
}

/// The variables by which a git hook would point our commands at the user's repository.
pub const GIT_LOCATION: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"];

fn git(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.current_dir(folder);
    for name in GIT_LOCATION {
        command.env_remove(name);
    }
    command
}

/// A clone that borrows the objects of the user's repository, and writes nothing there.
#[derive(Debug)]
pub struct Checkout {
    top: PathBuf,
    root: PathBuf,
    project: PathBuf,
    home: Arc<WorkDir>,
}

impl Checkout {
    /// Clones the repository around `project`. It has no files until [`switch`](Self::switch).
    pub fn of(project: &Path) -> Result<Self> {
        let ask = |what: &str| {
            let answer = program::output(git(project).args(["rev-parse", what]))?;
            Ok::<_, Error>(answer.trim_end_matches(['\r', '\n']).to_owned())
        };
        let original = canonical(Path::new(&ask("--show-toplevel")?))?;
        let home = WorkDir::new()?;
        let top = home.path().join("clone").join(original.file_name().unwrap_or("root".as_ref()));
        let mut clone = git(home.path());
        clone.args(["clone", "--quiet", "--shared", "--no-checkout", "--template="]);
        for setting in ["core.autocrlf=false", "core.hooksPath=no-hooks", "core.fsmonitor=false"] {
            clone.args(["--config", setting]);
        }
        program::output(clone.args([OsStr::new("--"), original.as_ref(), top.as_ref()]))?;
        let root = top.join(ask("--show-prefix")?);
        std::fs::create_dir_all(&root).at(&root)?;
        Ok(Self { root, top, project: canonical(project)?, home: Arc::new(home) })
    }

    /// Makes the files exactly those of `commit`, a full hash.
    pub fn switch(&mut self, commit: &str) -> Result<()> {
        program::output(git(&self.top).args(["checkout", "--quiet", "--force", "--detach", commit]))?;
        self.clean()
    }

    /// Removes the files that git does not track.
    pub fn clean(&self) -> Result<()> {
        program::output(git(&self.top).args(["clean", "-qffdx"]))?;
        std::fs::create_dir_all(&self.root).at(&self.root)
    }

    /// The temporary folder around the clone, for what its commits share.
    pub fn home(&self) -> Arc<WorkDir> {
        self.home.clone()
    }

    /// The project's root inside the clone.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// A copy of the project as it is checked out, which stands for the user's own folder: an
    /// editable install of that is pointed at the copy.
    pub fn copy(&self) -> Result<Scratch> {
        Scratch::copy_for(&self.root, &self.project)
    }

    /// The bytes of a file of the project in `commit`.
    pub fn read(&self, commit: &str, path: &str) -> Result<Vec<u8>> {
        read_blob(&self.root, commit, path)
    }

    /// The project's files, relative to its root: those that git tracks, or all the others.
    pub fn files(&self, tracked: bool) -> Result<Vec<String>> {
        let which = if tracked { "--cached" } else { "--others" };
        let listed = program::output(git(&self.root).args(["ls-files", "-z", which]))?;
        Ok(listed.split_terminator('\0').map(str::to_owned).collect())
    }
}
