//! The folder in which a recorded run is built: copies of the sources with their probes, the recorder, and Cargo's products.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File};
use std::io;
#[cfg(unix)]
pub(super) use std::os::unix::fs::symlink;
#[cfg(windows)]
pub(super) use std::os::windows::fs::symlink_file as symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use rayon::prelude::*;

use super::probes::{instrumented, moved_column};
use super::sources::Sources;
use crate::inputs::disk::{hash_of, hash_of_bytes};
use crate::paths::{self, join};

const RECORDER: &str = include_str!("../../../reporters/rust/record.rs");
const WRAPPER: &str = include_str!("../../../reporters/rust/wrapper.rs");
/// Cargo writes this only in a folder that it has made itself.
const CACHE_TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n";

pub(in crate::rust) struct Copies {
    /// It is Cargo's target folder for a recorded run, and lies in the user's own.
    pub folder: PathBuf,
    pub wrapper: PathBuf,
    /// For each file that has a copy, the hash of the text that this was made from.
    pub(super) hashes: HashMap<String, u64>,
    _lock: File,
}

impl Copies {
    /// `rustc` starts the compiler whose `version` that is.
    pub fn open(target: &Path, version: &str, rustc: &dyn Fn() -> Command) -> io::Result<Self> {
        if !cfg!(target_os = "linux") {
            return Err(io::Error::other("the recorder is only for Linux"));
        }
        let folder = target.join("rtp");
        if !target.exists() {
            fs::create_dir_all(target)?;
            fs::write(target.join("CACHEDIR.TAG"), CACHE_TAG)?;
        }
        fs::create_dir_all(&folder)?;
        let (folder, lock) = (dunce::canonicalize(&folder)?, File::create(folder.join("lock"))?);
        lock.try_lock().map_err(|_| io::Error::other(format!("another run is using {}", folder.display())))?;
        fs::write(folder.join(".gitignore"), "*\n")?;
        // Cargo builds the members anew for a wrapper with another path.
        let tag = format!("{:x}", hash_of(&(RECORDER, WRAPPER, version, &folder)));
        let copies =
            Self { wrapper: folder.join(format!("wrapper-{tag}")), folder, hashes: HashMap::new(), _lock: lock };
        if !copies.wrapper.is_file() {
            let (recorder, draft) = (copies.folder.join(format!("lib__rtp-{tag}.rlib")), copies.folder.join("draft"));
            let for_recorder =
                ["--crate-type=rlib", "--crate-name=__rtp", "-O", "-Ccodegen-units=1", &format!("-Cmetadata={tag}")];
            for (text, words, product) in
                [(RECORDER, &for_recorder[..], &recorder), (WRAPPER, &["--crate-name=wrapper"], &draft)]
            {
                let (mut rustc, source) = (rustc(), copies.folder.join("draft.rs"));
                fs::write(&source, text)?;
                rustc.env("RTP_RECORDER", &recorder).env("RTP_COPIES", copies.top()).env("RTP_LOG", copies.log());
                rustc.env("RTP_SPARED", copies.folder.join("spared")).args(words).args(["--edition=2021", "-o"]);
                let output = rustc.arg(product).arg(source).output()?;
                if !output.status.success() {
                    let errors = String::from_utf8_lossy(&output.stderr);
                    return Err(io::Error::other(format!(
                        "the recorder does not build: {}",
                        errors.lines().next().unwrap_or_default()
                    )));
                }
            }
            fs::rename(draft, &copies.wrapper)?;
        }
        copies.spare([])?;
        Ok(copies)
    }

    /// The copy of a file is at its whole path from here.
    pub(super) fn top(&self) -> PathBuf {
        self.folder.join("sources")
    }

    /// The recorder writes to whatever this leads to.
    pub(super) fn log(&self) -> PathBuf {
        self.folder.join("log")
    }

    /// Names the test binaries that are not to be built, each by its crate and its root file.
    pub fn spare(&self, binaries: impl IntoIterator<Item = String>) -> io::Result<()> {
        fs::write(self.folder.join("spared"), Vec::from_iter(binaries).join("\n"))
    }

    /// Brings the copies of the `modules` up to date, each of which comes with whether it is a crate's root. Beside them
    /// go links to all other files. A copy that is right is left alone, since Cargo goes by its time.
    pub(super) fn write(
        &mut self,
        root: &Path,
        modules: &HashMap<&str, bool>,
        sources: &mut Sources,
        has_lines: bool,
    ) -> io::Result<()> {
        let read = |path: &&str| Some((path.to_string(), fs::read_to_string(root.join(path)).ok()?));
        let texts: HashMap<String, String> =
            Vec::from_iter(modules.keys().copied()).par_iter().filter_map(read).collect();
        self.hashes = texts.iter().map(|(path, text)| (path.clone(), hash_of_bytes(text.as_bytes()))).collect();
        sources.parse(texts.iter().map(|(path, text)| (path.as_str(), self.hashes[path], text.as_str())).collect());
        if let Some(place) = moved_column(&Vec::from_iter(texts.keys().map(|path| (&**path, sources.parsed(path))))) {
            return Err(io::Error::other(format!(
                "the code asks for columns, and a probe would move those after the `{{` of the function at {place}"
            )));
        }

        let (top, folders) = (
            self.top().join(root.strip_prefix("/").unwrap_or(root)),
            paths::all_folders(texts.keys().map(String::as_str)),
        );
        for &folder in &folders {
            let names = |folder: PathBuf| {
                io::Result::Ok(BTreeSet::from_iter(folder.read_dir()?.flatten().map(|it| it.file_name())))
            };
            fs::create_dir_all(top.join(folder))?;
            let real = names(root.join(folder))?;
            for name in real.union(&names(top.join(folder))?) {
                let (path, origin, copy) =
                    (join(folder, &name.to_string_lossy()), root.join(folder).join(name), top.join(folder).join(name));
                let (text, kind) = (texts.get(&path), copy.symlink_metadata().ok().map(|about| about.file_type()));
                let is_linked = real.contains(name)
                    && text.is_none()
                    && !folders.contains(&*path)
                    && !self.folder.starts_with(&origin);
                // Nothing may ever be written through a link, which leads to the user's own file.
                match kind {
                    Some(kind) if kind.is_symlink() && is_linked => continue,
                    Some(kind) if kind.is_dir() && !folders.contains(&*path) => fs::remove_dir_all(&copy)?,
                    Some(kind) if kind.is_symlink() || (kind.is_file() && text.is_none()) => fs::remove_file(&copy)?,
                    _ => {}
                }
                if let Some(text) = text {
                    let text = instrumented(&path, &sources.parsed(&path), text, has_lines, modules[&*path]);
                    if fs::read(&copy).ok().is_none_or(|old| old != text.as_bytes()) {
                        fs::write(&copy, text)?;
                    }
                } else if is_linked {
                    symlink(origin, copy)?;
                }
            }
        }
        Ok(())
    }
}
