//! A set of calls, and the file of JSON Lines that keeps it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use rtp_core::StateDir;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;

use super::{Call, Error};

const FORMAT: u32 = 1;

#[derive(Deserialize)]
struct Header {
    format: u32,
}

/// Recorded calls, without repeats, by the function's name.
#[derive(Clone, Debug, Default)]
pub struct Recording {
    by_name: BTreeMap<String, Vec<Call>>,
    seen: FxHashSet<u128>,
}

impl Recording {
    /// The file that holds a project's own recording.
    pub fn path_in(state: &StateDir) -> PathBuf {
        state.path().join("calls.jsonl")
    }

    /// The project's own recording, which is empty until something is recorded.
    pub fn of_project(state: &StateDir) -> Result<Self, Error> {
        let path = Self::path_in(state);
        if path.exists() { Self::load(&path) } else { Ok(Self::default()) }
    }

    /// Reads a file that `rtp record` wrote.
    pub fn load(path: &Path) -> Result<Self, Error> {
        let bytes = std::fs::read(path).map_err(Error::io(path))?;
        Self::read(without_torn_line(&bytes), &path.display().to_string())
    }

    /// Reads the text of such a file.
    pub fn parse(text: &str) -> Result<Self, Error> {
        Self::read(text.as_bytes(), "the text")
    }

    fn read(bytes: &[u8], origin: &str) -> Result<Self, Error> {
        let malformed = |line, cause: serde_json::Error| Error::Malformed {
            origin: origin.to_owned(),
            line,
            cause: cause.to_string(),
        };
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let mut lines = bytes.split(|&byte| byte == b'\n').zip(1..).filter(|(line, _)| !line.trim_ascii().is_empty());
        if let Some((line, number)) = lines.next() {
            let Header { format } = serde_json::from_slice(line).map_err(|cause| malformed(number, cause))?;
            if format > FORMAT {
                return Err(Error::NewerFormat { origin: origin.to_owned(), found: format, known: FORMAT });
            }
        }
        let mut recording = Self::default();
        for (line, number) in lines {
            recording.insert(serde_json::from_slice(line).map_err(|cause| malformed(number, cause))?);
        }
        Ok(recording)
    }

    /// Appends the calls that the file at `path` lacks, and returns how many those were.
    ///
    /// The file is made if it is missing and locked meanwhile. One that is not a recording is left as it is.
    pub fn add_to(self, path: &Path) -> Result<usize, Error> {
        let failed = Error::io(path);
        let mut file =
            File::options().read(true).write(true).create(true).truncate(false).open(path).map_err(&failed)?;
        file.lock().map_err(&failed)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map_err(&failed)?;
        let kept = without_torn_line(&bytes);
        let known = Self::read(kept, &path.display().to_string())?.seen;

        let new: Vec<String> = self.calls().map(to_line).filter(|line| !known.contains(&fingerprint(line))).collect();
        let mut text = String::from(if kept.last().is_some_and(|&last| last != b'\n') { "\n" } else { "" });
        if kept.strip_prefix("\u{feff}".as_bytes()).unwrap_or(kept).trim_ascii().is_empty() {
            text += &format!("{{\"format\":{FORMAT}}}\n");
        }
        text.extend(new.iter().flat_map(|line| [line, "\n"]));
        file.set_len(kept.len() as u64).map_err(&failed)?;
        file.seek(SeekFrom::End(0)).and_then(|_| file.write_all(text.as_bytes())).map_err(&failed)?;
        Ok(new.len())
    }

    pub(super) fn insert(&mut self, call: Call) {
        if self.seen.insert(fingerprint(&to_line(&call))) {
            self.by_name.entry(call.name.clone()).or_default().push(call);
        }
    }

    /// Takes in the calls of `other`, after its own.
    pub fn merge(&mut self, other: Self) {
        other.by_name.into_values().flatten().for_each(|call| self.insert(call));
    }

    /// Keeps the first `samples` calls of each function.
    pub fn truncate(&mut self, samples: usize) {
        let mut counts = FxHashMap::default();
        for call in std::mem::take(self).by_name.into_values().flatten() {
            let count = counts.entry((call.module.clone(), call.file.clone(), call.qualified_name())).or_insert(0);
            *count += 1;
            if *count <= samples {
                self.insert(call);
            }
        }
    }

    /// Whether it has no call.
    pub fn is_empty(&self) -> bool {
        self.by_name.is_empty()
    }

    /// Every call, by name and then in recorded order.
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.by_name.values().flatten()
    }

    /// The calls of the functions whose own name is `name`, in any class or module.
    pub fn named(&self, name: &str) -> &[Call] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }

    /// The calls of one function of the project, such as `Cart.add` in `shop/cart.py`.
    pub fn of_function(&self, file: &str, qualified_name: &str) -> impl Iterator<Item = &Call> {
        let name = qualified_name.rsplit('.').next().unwrap_or(qualified_name);
        self.named(name).iter().filter(move |call| call.file() == Some(file) && call.qualified_name() == qualified_name)
    }
}

fn to_line(call: &Call) -> String {
    serde_json::to_string(call).expect("a call has only text for keys")
}

fn fingerprint(line: &str) -> u128 {
    xxhash_rust::xxh3::xxh3_128(line.as_bytes())
}

/// Leaves out a last call that its writer did not live to finish, or is still writing.
fn without_torn_line(bytes: &[u8]) -> &[u8] {
    let Some(end) = bytes.iter().rposition(|&byte| byte == b'\n') else { return bytes };
    let torn = serde_json::from_slice::<serde::de::IgnoredAny>(&bytes[end + 1..]).is_err_and(|error| error.is_eof());
    if torn { &bytes[..=end] } else { bytes }
}
