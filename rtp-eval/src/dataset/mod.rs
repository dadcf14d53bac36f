//! The dataset format: JSON Lines with one [`Case`] a line, each naming its format version.

mod case;
mod writer;

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs;
use std::path::Path;

use serde::Deserialize;

pub use case::{Case, Exclusion, Fault, Kind, Outcome, Site};
pub use writer::{DatasetWriter, merge};

use crate::{Error, Result};

/// The dataset format that this build writes. A line without a version is read as format 1.
pub const FORMAT_VERSION: u64 = 1;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// The cases of one study, at most one for each commit and [`Kind`].
#[derive(Clone, Debug, PartialEq)]
pub struct Dataset {
    name: String,
    cases: Vec<Case>,
}

impl Dataset {
    /// A dataset from cases in memory.
    ///
    /// # Errors
    ///
    /// If a case contradicts itself, as when a fault names a test that it does not have.
    pub fn new(name: impl Into<String>, cases: impl IntoIterator<Item = Case>) -> Result<Self> {
        let cases: Vec<Case> = cases.into_iter().collect();
        cases.iter().try_for_each(checked)?;
        Ok(Self { name: name.into(), cases: distinct(cases, |case| case) })
    }

    /// Reads a file. The dataset is named after it.
    ///
    /// Where a commit has several lines of one kind, the last counts, but a skipped one never displaces a measured one.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, or a line is damaged or of a newer format.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let bytes = fs::read(path).map_err(Error::io(path))?;
        let cases = parse(path, &bytes)?.into_iter().map(|line| line.case).collect();
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self { name, cases: distinct(cases, |case| case) })
    }

    /// Gives it another name in reports.
    #[must_use]
    pub fn with_name(mut self, name: impl Into<String>) -> Self {
        self.name = name.into();
        self
    }

    /// Its name in reports.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Every case, skipped commits included.
    pub fn cases(&self) -> &[Case] {
        &self.cases
    }
}

/// A case with the text that it came from, which may hold fields of later releases.
struct Line {
    case: Case,
    text: Vec<u8>,
}

fn checked(case: &Case) -> Result<()> {
    case.check().map_err(|problem| Error::InvalidCase { commit: case.commit().to_owned(), problem })
}

fn parse(path: &Path, bytes: &[u8]) -> Result<Vec<Line>> {
    let mut lines = Vec::new();
    for (index, text) in bytes.split(|&byte| byte == b'\n').enumerate() {
        // On any line, because shards may have been joined with `cat`.
        let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text).trim_ascii();
        if !text.is_empty() {
            lines.push(Line { case: parse_line(path, index + 1, text)?, text: text.to_vec() });
        }
    }
    Ok(lines)
}

fn parse_line(path: &Path, line: usize, text: &[u8]) -> Result<Case> {
    #[derive(Deserialize)]
    struct Versioned {
        version: Option<u64>,
    }

    let damaged = |problem| Error::Damaged { path: path.to_owned(), line, problem };
    if !text.starts_with(b"{") {
        return Err(damaged("a dataset is UTF-8 text with one JSON object a line".to_owned()));
    }
    let invalid = |error: serde_json::Error| {
        if error.is_eof() {
            return damaged("it is cut short; if a study was interrupted, resume it".to_owned());
        }
        damaged(error.to_string().replace(" at line 1 column ", " at column "))
    };
    // The version is read alone, since a newer line may differ in any other way.
    match serde_json::from_slice::<Versioned>(text).map_err(invalid)?.version {
        Some(version) if version > FORMAT_VERSION => Err(Error::NewerFormat { path: path.to_owned(), line, version }),
        _ => {
            let case: Case = serde_json::from_slice(text).map_err(invalid)?;
            case.check().map_err(damaged)?;
            Ok(case)
        }
    }
}

/// Keeps one item for each commit and kind, in the place of the first.
fn distinct<T>(items: Vec<T>, case: impl Fn(&T) -> &Case) -> Vec<T> {
    let mut places = HashMap::new();
    let mut kept: Vec<T> = Vec::with_capacity(items.len());
    for item in items {
        match places.entry((case(&item).kind(), case(&item).commit().to_owned())) {
            Entry::Vacant(entry) => {
                entry.insert(kept.len());
                kept.push(item);
            }
            Entry::Occupied(entry) => {
                let earlier = &mut kept[*entry.get()];
                if case(&item).skipped().is_none() || case(earlier).skipped().is_some() {
                    *earlier = item;
                }
            }
        }
    }
    kept
}
