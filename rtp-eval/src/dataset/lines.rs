//! Reads and checks the lines of a dataset.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs;
use std::io::{self, Read};
use std::path::Path;

use ruzstd::decoding::StreamingDecoder;
use serde::Deserialize;

use super::case::Case;
use super::version::FORMAT_VERSION;
use crate::{Error, Result};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
const MAX_DECOMPRESSED_BYTES: u64 = 4 << 30;

/// A case with the text that it came from, which may hold fields of later releases.
pub(super) struct Line {
    pub case: Case,
    pub text: Vec<u8>,
}

pub(super) fn checked(case: &Case) -> Result<()> {
    case.check().map_err(|problem| Error::InvalidCase { commit: case.commit().to_owned(), problem })
}

/// The text of a dataset, which may be compressed with Zstandard.
pub(super) fn read(path: &Path) -> Result<Vec<u8>> {
    let bytes = fs::read(path).map_err(Error::io(path))?;
    if !is_compressed(path) {
        return Ok(bytes);
    }
    let damaged = |problem| Error::Damaged { path: path.to_owned(), line: 1, problem };
    let (mut rest, mut text) = (&bytes[..], Vec::new());
    // Files that were joined with `cat` have a frame each.
    while !rest.is_empty() {
        let frame = StreamingDecoder::new(&mut rest).map_err(io::Error::other);
        let room = MAX_DECOMPRESSED_BYTES + 1 - text.len() as u64;
        frame
            .and_then(|frame| frame.take(room).read_to_end(&mut text))
            .map_err(|error| damaged(format!("it cannot be decompressed: {error}")))?;
        if text.len() as u64 > MAX_DECOMPRESSED_BYTES {
            return Err(damaged("it holds more than 4 GiB of text".to_owned()));
        }
    }
    Ok(text)
}

pub(crate) fn is_compressed(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "zst")
}

pub(super) fn parse(path: &Path, bytes: &[u8]) -> Result<Vec<Line>> {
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

/// Keeps one item for each change, in the place of the first.
pub(super) fn distinct<T>(items: Vec<T>, case: impl Fn(&T) -> &Case) -> Vec<T> {
    let mut places = HashMap::new();
    let mut kept: Vec<T> = Vec::with_capacity(items.len());
    for item in items {
        let (commit, kind, length) = case(&item).key();
        match places.entry((commit.to_owned(), kind, length)) {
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
