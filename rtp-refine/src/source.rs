//! A test file as it is stored, and as it reads.

use std::fs;
use std::io::Write;
use std::path::{Component, Path, PathBuf};

use crate::language::{Language, Span, TestFile};
use crate::{Error, Result, tree};

const MAX_FILE_BYTES: u64 = 4 << 20;
const BOM: &str = "\u{feff}";

#[derive(Clone, Debug)]
pub(crate) struct Source {
    /// Relative to the project's root, with `/`.
    pub path: String,
    full: PathBuf,
    /// With its byte order mark and line ends; `None` if it is not on disk.
    stored: Option<String>,
    pub text: String,
}

impl Source {
    pub fn read(root: &Path, file: &Path) -> Result<Self> {
        let (full, path) = locate(root, file)?;
        let refuse = |reason: &str| Error::Input { path: path.clone(), reason: reason.to_owned() };
        let about = fs::metadata(&full).map_err(|error| refuse(&error.to_string()))?;
        if !about.is_file() {
            return Err(refuse("it is not a file; name the test files themselves"));
        } else if about.len() > MAX_FILE_BYTES {
            return Err(refuse("it is larger than the limit of 4 MiB"));
        }
        let stored = String::from_utf8(fs::read(&full).map_err(|error| refuse(&error.to_string()))?).ok();
        // A coding line could give the letters that are added another meaning.
        let is_utf8 =
            |stored: &String| rtp_core::decode(format!("{stored}é").as_bytes()).is_some_and(|t| t.ends_with('é'));
        let stored = stored.filter(is_utf8).ok_or_else(|| refuse("it is not UTF-8 text; convert it first"))?;
        let text = rtp_core::decode(stored.as_bytes()).unwrap_or_default();
        Ok(Self { path, full, stored: Some(stored), text })
    }

    /// A file that is yet to be made.
    pub fn new(root: &Path, file: &Path) -> Result<Self> {
        let (full, path) = locate(root, file)?;
        if full.symlink_metadata().is_ok() {
            return Err(Error::Input { path, reason: "it exists already; name a new file for the tests".to_owned() });
        }
        Ok(Self { path, full, stored: None, text: String::new() })
    }

    /// `text` with this file's byte order mark and line ends.
    pub fn store(&self, text: &str) -> String {
        let Some(stored) = &self.stored else { return text.to_owned() };
        if text == self.text {
            return stored.clone();
        }
        let mark = if stored.starts_with(BOM) { BOM } else { "" };
        let is_crlf = 2 * stored.matches("\r\n").count() > stored.matches('\n').count();
        format!("{mark}{}", if is_crlf { text.replace('\n', "\r\n") } else { text.to_owned() })
    }

    /// A patch that turns the file into `text`.
    pub fn diff(&self, text: &str) -> String {
        let (old, new) = (self.stored.as_deref().unwrap_or(""), self.store(text));
        let from = if self.stored.is_some() { format!("a/{}", self.path) } else { "/dev/null".to_owned() };
        let diff = similar::TextDiff::configure().algorithm(similar::Algorithm::Patience).diff_lines(old, &new);
        diff.unified_diff().header(&from, &format!("b/{}", self.path)).to_string()
    }

    /// Replaces the file by rename, unless somebody has changed it since it was read.
    pub fn write(&self, text: &str) -> Result<()> {
        let stored = self.store(text);
        if self.stored.as_ref() == Some(&stored) {
            return Ok(());
        }
        if fs::read(&self.full).ok().as_deref() != self.stored.as_deref().map(str::as_bytes) {
            let reason = "it was changed in the meantime, and is left as it is".to_owned();
            return Err(Error::Input { path: self.path.clone(), reason });
        }
        let folder = self.full.parent().unwrap_or(&self.full);
        let write = || {
            fs::create_dir_all(folder)?;
            // Opened by hand, because a temporary file is otherwise readable by its owner alone.
            let mut file = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
            if let Ok(about) = fs::metadata(&self.full) {
                file.as_file().set_permissions(about.permissions())?;
            }
            file.write_all(stored.as_bytes())?;
            file.as_file().sync_all()?;
            file.persist(&self.full).map(drop).map_err(|failed| failed.error)
        };
        write().map_err(Error::io(&self.full))
    }
}

/// The real path of `file`, which need not exist, and its path inside the project.
fn locate(root: &Path, file: &Path) -> Result<(PathBuf, String)> {
    let root = root.canonicalize().map_err(Error::io(root))?;
    let absolute = root.join(file);
    let real = |known: &Path| Some((known.canonicalize().ok()?, absolute.strip_prefix(known).ok()?));
    let full =
        absolute.ancestors().find_map(real).map(|(real, rest)| real.components().chain(rest.components()).collect());
    let full: PathBuf = full.unwrap_or_default();
    match full.strip_prefix(&root) {
        Ok(inside) if inside.components().all(|part| matches!(part, Component::Normal(_))) => {
            let parts: Vec<_> = inside.iter().map(|part| part.to_string_lossy()).collect();
            let path = parts.join("/");
            Ok((full, path))
        }
        _ => {
            let reason = format!("it is outside the project {}", root.display());
            Err(Error::Input { path: file.display().to_string(), reason })
        }
    }
}

/// One version of a file, with its tests.
#[derive(Clone, Debug)]
pub(crate) struct Parsed {
    pub text: String,
    pub file: TestFile,
}

impl Parsed {
    /// The error completes "it ...".
    pub fn new(language: &dyn Language, text: String) -> Result<Self, String> {
        if tree::parse(&language.grammar(), &text).is_none() {
            return Err(format!("nests deeper than the limit of {} levels", tree::MAX_DEPTH));
        }
        let file = language.parse(&text).map_err(|line| format!("has a syntax error on line {line}"))?;
        Ok(Self { text, file })
    }

    pub fn at(&self, span: &Span) -> &str {
        &self.text[span.clone()]
    }

    pub fn code(&self, test: usize) -> &str {
        self.at(&self.file.tests[test].span)
    }

    pub fn name(&self, test: usize) -> &str {
        self.at(&self.file.tests[test].name)
    }

    /// This file with other code for some tests, each of which must still be exactly one test.
    pub fn with(&self, language: &dyn Language, codes: &[(usize, &str)]) -> Result<Self, String> {
        let edit = |(test, code): &(usize, &str)| (self.file.tests[*test].span.clone(), (*code).to_owned());
        let edits: Vec<Edit> = codes.iter().map(edit).collect();
        let new = Self::new(language, splice(&self.text, &(0..self.text.len()), &edits))?;
        let is_whole = new.file.tests.len() == self.file.tests.len()
            && codes.iter().all(|(test, code)| new.code(*test).trim_end() == code.trim_end());
        if is_whole { Ok(new) } else { Err("is no longer one test".to_owned()) }
    }
}

/// A span, and what takes its place.
pub(crate) type Edit = (Span, String);

/// The part `within` of `text`, edited. Of edits that overlap, the one that starts first is made.
pub(crate) fn splice(text: &str, within: &Span, edits: &[Edit]) -> String {
    let mut edits: Vec<&Edit> = edits.iter().collect();
    edits.sort_by_key(|(span, _)| (span.start, span.end));
    let (mut edited, mut done) = (String::new(), within.start);
    for (span, new) in edits {
        if span.start >= done && span.end <= within.end {
            edited.extend([&text[done..span.start], new]);
            done = span.end;
        }
    }
    edited + &text[done..within.end]
}

pub(crate) fn contains(outer: &Span, inner: &Span) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}
