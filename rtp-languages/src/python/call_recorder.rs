//! Makes the Python processes of any command record their calls.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rtp_process::{At, Result, WorkDir, program};
use rtp_trace::calls::Recording;
use serde::Serialize;

macro_rules! module {
    ($name:literal) => {
        (concat!("rtp_calls/", $name), include_str!(concat!("../../python/rtp_calls/", $name)))
    };
}

const FILES: [(&str, &str); 8] = [
    ("sitecustomize.py", include_str!("../../python/rtp_calls/sitecustomize.py")),
    module!("__init__.py"),
    module!("hooks.py"),
    module!("recorder.py"),
    module!("redaction.py"),
    module!("sources.py"),
    module!("spool.py"),
    module!("values.py"),
];

/// What a [`CallRecorder`] records.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CallOptions {
    /// The modules or packages to record, wherever they are installed. By default, the project's own files.
    pub include: Vec<String>,
    /// The most calls that one process keeps of one function.
    pub samples: usize,
    /// As `rtp_trace::calls::Secrets::names` gives them.
    pub secret_names: Vec<String>,
    /// As `rtp_trace::calls::Secrets::patterns` gives them.
    pub secret_shapes: Vec<String>,
}

impl CallOptions {
    /// Records the project's own files, and redacts by these rules.
    pub fn new(secret_names: &[String], secret_shapes: &[String]) -> Self {
        let (secret_names, secret_shapes) = (secret_names.to_vec(), secret_shapes.to_vec());
        Self { include: Vec::new(), samples: 32, secret_names, secret_shapes }
    }
}

/// A temporary folder that holds the recorder and what it writes. Nothing is installed in any environment.
#[derive(Debug)]
pub struct CallRecorder {
    folder: WorkDir,
    samples: usize,
}

impl CallRecorder {
    /// A recorder for the project at `root`.
    pub fn new(root: &Path, options: &CallOptions) -> Result<Self> {
        #[derive(Serialize)]
        struct Settings<'a> {
            root: &'a Path,
            #[serde(flatten)]
            options: &'a CallOptions,
        }

        let folder = WorkDir::new()?;
        let at = |name: &str| folder.path().join(name);
        // The recorded values are for the user's eyes only.
        #[cfg(unix)]
        fs::set_permissions(folder.path(), std::os::unix::fs::PermissionsExt::from_mode(0o700)).at(folder.path())?;
        for name in ["rtp_calls", "spool"] {
            fs::create_dir(at(name)).at(&at(name))?;
        }
        for (name, text) in FILES {
            fs::write(at(name), text).at(&at(name))?;
        }
        let settings = serde_json::to_vec(&Settings { root, options }).map_err(std::io::Error::other).at(root)?;
        fs::write(at("settings.json"), settings).at(folder.path())?;
        Ok(Self { folder, samples: options.samples })
    }

    /// Puts the recorder first on the `PYTHONPATH` that `command` inherits, and so on that of its children.
    pub fn attach(&self, command: &mut Command) -> Result<()> {
        program::prepend(command.env_remove(program::KEY_VARIABLE), "PYTHONPATH", &[self.folder.path().to_owned()])
    }

    /// What the processes could not record, and why, without repeats.
    fn warnings(&self) -> Result<Vec<String>> {
        let read = |path: &PathBuf| fs::read(path).at(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let mut warnings = self.spooled("note")?.iter().map(read).collect::<Result<Vec<_>>>()?;
        warnings.sort();
        warnings.dedup();
        Ok(warnings)
    }

    /// The calls of all processes as one recording, and what the user should know of those that are missing.
    pub fn collect(&self) -> Result<(Recording, Vec<String>)> {
        let mut warnings = self.warnings()?;
        let spools = self.spooled("jsonl")?;
        let mut recording = Recording::default();
        for spool in &spools {
            match Recording::load(spool) {
                Ok(calls) => recording.merge(calls),
                Err(error) => warnings.push(format!("lost the calls of one process: {error}")),
            }
        }
        if spools.is_empty() && warnings.is_empty() {
            let cause = "it needs PYTHONPATH, which `-I`, `-E`, `-S` and tox drop";
            warnings.push(format!("no Python process loaded the recorder; {cause}"));
        } else if !spools.is_empty() && recording.is_empty() {
            let advice = "to record an installed package, name it with --include";
            warnings.push(format!("no recorded function was called; {advice}"));
        }
        recording.truncate(self.samples);
        Ok((recording, warnings))
    }

    fn spooled(&self, extension: &str) -> Result<Vec<PathBuf>> {
        let spool = self.folder.path().join("spool");
        let paths = fs::read_dir(&spool).at(&spool)?.flatten().map(|entry| entry.path());
        let mut paths: Vec<_> = paths.filter(|path| path.extension().is_some_and(|own| own == extension)).collect();
        // They are named by process id, so this is mostly the order in which the processes started.
        paths.sort_by_key(|path| (path.as_os_str().len(), path.clone()));
        Ok(paths)
    }
}
