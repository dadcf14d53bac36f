//! Lays the recorder and the instrumented copies over the project, for `go test -overlay`. No source file is altered.

use std::collections::HashMap;
use std::fs;
use std::io::{Error, Result};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::Start;
use super::hooks::{Style, instrumented};
use super::project::{SourceFile, text_of};

const RECORDER: &str = include_str!("../../../reporters/go/record.go");
/// The recorder is a package in this folder of a module. The folder must be there, since vet starts in it.
const FOLDER: &str = ".rtp";
/// The recorder has these methods, and the standard library calls them without any check.
const LISTENER: &str = "typeInterfaceinterface{Getenv(keystring)Stat(filestring)Open(filestring)Chdir(dirstring)}";

impl Start {
    /// Writes the files to `folder`, and returns the flags for `go test`. `ldflags` are the user's own.
    pub fn write_overlay(
        &self,
        folder: &Path,
        has_lines: bool,
        detects_races: bool,
        ldflags: &str,
    ) -> Result<Vec<String>> {
        let (project, build) = (&*self.project, &self.project.build);
        let listener = fs::read_to_string(Path::new(build.setting("GOROOT")).join("src/internal/testlog/log.go"))?;
        if !String::from_iter(listener.split_whitespace()).contains(LISTENER) {
            return Err(Error::other(format!("the recorder does not fit {}", build.setting("GOVERSION"))));
        }
        let modules = build.packages.values().map(|package| &package.module).filter(|module| module.main);
        let module = modules.min_by_key(|module| &module.dir).ok_or_else(|| Error::other("they are in no module"))?;
        fs::create_dir_all(module.dir.join(FOLDER))?;
        fs::write(folder.join("record.go"), RECORDER)?;

        let style = Style { recorder: &format!("{}/{FOLDER}", module.path), has_lines, detects_races };
        let copy = |(number, file): (usize, &SourceFile)| {
            let text = text_of(&self.root, &file.path, file.hash)
                .and_then(|it| instrumented(&file.source, &file.path, &it, &style));
            let copy = folder.join(format!("{number}.go"));
            fs::write(&copy, text.ok_or_else(|| Error::other(format!("{} has just been saved", file.path)))?)?;
            Ok((project.package_of(number).folder.join(crate::paths::split(&file.path).1), copy))
        };
        let files = project.files.par_iter().enumerate().filter(|(_, file)| !file.source.probes.is_empty());
        let mut replaced: HashMap<PathBuf, PathBuf> = files.map(copy).collect::<Result<_>>()?;
        replaced.insert(module.dir.join(FOLDER).join("record.go"), folder.join("record.go"));
        let overlay = folder.join("overlay.json");
        fs::write(&overlay, serde_json::to_vec(&HashMap::from([("Replace", replaced)]))?)?;

        let mut flags = vec![format!("-overlay={}", overlay.display())];
        // From Go 1.23 the linker refuses the recorder's way into the standard library, unless it is told not to.
        let is_old = ["go1.20", "go1.21", "go1.22"].iter().any(|it| build.setting("GOVERSION").starts_with(it));
        flags
            .push(format!("-ldflags={}", format!("{ldflags} {}", if is_old { "" } else { "-checklinkname=0" }).trim()));
        Ok(flags)
    }
}
