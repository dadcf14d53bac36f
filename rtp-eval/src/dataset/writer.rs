//! Writes datasets so that a kill at any moment loses at most the line in hand.

use std::cmp::Reverse;
use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::IgnoredAny;

use super::case::Case;
use super::lines::{checked, distinct, is_compressed, parse, read};
use crate::{Error, Result};

/// How every line that we write begins.
const LINE_START: &[u8] = br#"{"version":"#;

/// Appends cases to a dataset, and knows which it holds already.
///
/// The file is locked against other writers until this is dropped or the process ends.
#[derive(Debug)]
pub struct DatasetWriter {
    path: PathBuf,
    file: File,
    /// The length of the file's complete lines.
    length: u64,
    cases: Vec<Case>,
}

impl DatasetWriter {
    /// Opens a dataset or creates it, with its folder. A last line that a kill cut short is removed.
    ///
    /// # Errors
    ///
    /// If another writer has the file, or any other line is damaged or newer. The file is then left as it was.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let failed = Error::io(path);
        let mut file = open_locked(path)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map_err(&failed)?;
        let whole = without_torn_line(&bytes);
        let cases = parse(path, whole)?.into_iter().map(|line| line.case).collect();
        let mut writer = Self { path: path.to_owned(), file, length: whole.len() as u64, cases };
        let ending: &[u8] = if whole.last().is_some_and(|&byte| byte != b'\n') { b"\n" } else { b"" };
        writer.write(ending).map_err(&failed)?;
        Ok(writer)
    }

    /// The cases in the file, in its order.
    pub fn cases(&self) -> &[Case] {
        &self.cases
    }

    /// Adds a case, and returns once it is on the disk.
    ///
    /// # Errors
    ///
    /// If the case contradicts itself or cannot be written.
    pub fn append(&mut self, case: Case) -> Result<()> {
        #[derive(Serialize)]
        struct Versioned<'a> {
            version: u64,
            #[serde(flatten)]
            case: &'a Case,
        }

        checked(&case)?;
        serde_json::to_vec(&Versioned { version: case.kind().format_version(), case: &case })
            .map_err(io::Error::from)
            .and_then(|mut line| {
                line.push(b'\n');
                self.write(&line)
            })
            .map_err(Error::io(&self.path))?;
        self.cases.push(case);
        Ok(())
    }

    /// Writes after the last complete line, over whatever a kill or a full disk left there.
    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.set_len(self.length)?;
        self.file.seek(SeekFrom::Start(self.length))?;
        self.file.write_all(bytes)?;
        self.file.sync_data()?;
        self.length += bytes.len() as u64;
        Ok(())
    }
}

/// Joins shards into `output`, newest commit first, and returns how many cases that holds.
///
/// Cases that `output` has already are kept. Of several for one commit and kind the last counts, but a skipped one
/// never displaces a measured one. The order of the result does not depend on how the study was split.
///
/// # Errors
///
/// If a file cannot be read or has a damaged line, or a study is writing `output`, which is then left as it was.
pub fn merge(shards: &[impl AsRef<Path>], output: impl AsRef<Path>) -> Result<usize> {
    let mut incoming = Vec::new();
    for shard in shards {
        let shard = shard.as_ref();
        incoming.extend(parse(shard, &read(shard)?)?);
    }
    let output = output.as_ref();
    let mut existing = open_locked(output)?;
    let mut bytes = Vec::new();
    existing.read_to_end(&mut bytes).map_err(Error::io(output))?;
    let mut lines = parse(output, without_torn_line(&bytes))?;
    lines.extend(incoming);
    let mut lines = distinct(lines, |line| &line.case);
    lines.sort_by(|a, b| place(&a.case).cmp(&place(&b.case)));

    let replace = || -> io::Result<()> {
        // Through any link, so that the file it names is the one replaced.
        let target = fs::canonicalize(output)?;
        let mut merged = tempfile::NamedTempFile::new_in(target.parent().unwrap_or(Path::new(".")))?;
        for line in &lines {
            merged.write_all(&line.text)?;
            merged.write_all(b"\n")?;
        }
        merged.as_file().set_permissions(existing.metadata()?.permissions())?;
        merged.as_file().sync_data()?;
        merged.persist(target)?;
        Ok(())
    };
    replace().map_err(Error::io(output))?;
    Ok(lines.len())
}

fn place(case: &Case) -> impl Ord + '_ {
    (Reverse(case.date()), case.key())
}

fn open_locked(path: &Path) -> Result<File> {
    if is_compressed(path) {
        return Err(Error::request(format!("{} names a compressed dataset, which can only be read", path.display())));
    }
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder).map_err(Error::io(folder))?;
    }
    let file =
        File::options().read(true).write(true).create(true).truncate(false).open(path).map_err(Error::io(path))?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => Err(Error::Busy { path: path.to_owned() }),
        // Some cluster file systems have no locks, and a study must still run there.
        Ok(()) | Err(TryLockError::Error(_)) => Ok(file),
    }
}

/// Drops an unfinished last line, but only one of ours: a file that is no dataset must not be cut.
fn without_torn_line(bytes: &[u8]) -> &[u8] {
    let start = bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
    let (whole, last) = bytes.split_at(start);
    let ours = last.starts_with(LINE_START) || LINE_START.starts_with(last);
    if ours && serde_json::from_slice::<IgnoredAny>(last).is_err() { whole } else { bytes }
}
