//! Turns a file's bytes into the one form of text that the rest of rtp sees.

use std::borrow::Cow;
use std::path::{Component, Path};

use encoding_rs::{Encoding, UTF_8};

/// Files larger than this are skipped with a warning.
pub(crate) const MAX_FILE_BYTES: u64 = 16 << 20;

pub(crate) const TOO_LARGE: &str = "skipped: larger than the limit of 16 MiB";

/// Decodes a file, or returns `None` if it is binary.
///
/// A byte order mark decides the encoding, then a Python coding line, and otherwise it is UTF-8.
/// Bytes that do not fit become U+FFFD, and every line ends in `\n`.
///
/// ```
/// let text = rtp_core::decode(b"# coding: latin-1\r\nname = 'Zo\xeb'\r\n");
/// assert_eq!(text.as_deref(), Some("# coding: latin-1\nname = 'Zoë'\n"));
/// ```
pub fn decode(bytes: &[u8]) -> Option<String> {
    let (text, _, _) = declared_encoding(bytes).unwrap_or(UTF_8).decode(bytes);
    // The test for binary files that git uses.
    let start = &text.as_bytes()[..text.len().min(8000)];
    memchr::memchr(0, start).is_none().then(|| normalize(text))
}

/// Like [`decode`], but keeps the allocation of a plain UTF-8 file.
pub(crate) fn decode_owned(bytes: Vec<u8>) -> Option<String> {
    let plain = declared_encoding(&bytes).is_none_or(|encoding| encoding == UTF_8)
        && memchr::memchr(0, &bytes[..bytes.len().min(8000)]).is_none();
    if !plain {
        return decode(&bytes);
    }
    match String::from_utf8(bytes) {
        Ok(text) => Some(normalize(text.into())),
        Err(invalid) => decode(invalid.as_bytes()),
    }
}

/// Drops a byte order mark and turns `\r\n` and `\r` into `\n`.
pub(crate) fn normalize(text: Cow<'_, str>) -> String {
    if text.starts_with('\u{feff}') || memchr::memchr(b'\r', text.as_bytes()).is_some() {
        text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text.into_owned()
    }
}

/// The encoding that a comment on one of the first two lines names (PEP 263).
fn declared_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    let label = bytes.split(|&byte| byte == b'\n').take(2).find_map(|line| {
        let comment = line.trim_ascii_start().strip_prefix(b"#")?;
        let after = &comment[memchr::memmem::find(comment, b"coding")? + "coding".len()..];
        let name = after.strip_prefix(b":").or(after.strip_prefix(b"="))?.trim_ascii_start();
        name.split(|byte| !byte.is_ascii_alphanumeric() && !b"-_.".contains(byte)).next()
    })?;
    // Python takes `latin-1`, `latin_1` and `latin1` alike; the web's labels have one of them.
    let label = String::from_utf8_lossy(label);
    [label.to_string(), label.replace('_', "-"), label.replace(['_', '-'], "")]
        .iter()
        .find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()))
        .filter(|encoding| encoding.is_ascii_compatible())
}

pub(crate) fn hash(bytes: impl AsRef<[u8]>) -> u64 {
    xxhash_rust::xxh3::xxh3_64(bytes.as_ref())
}

/// Hashes a sequence of hashes, in order.
pub(crate) fn combine(hashes: impl IntoIterator<Item = u64>) -> u64 {
    hashes.into_iter().fold(0, |seed, next| xxhash_rust::xxh3::xxh3_64_with_seed(&next.to_le_bytes(), seed))
}

/// The column of a line's first character, with tab stops every eight columns.
pub(crate) fn indentation(line: &str) -> u32 {
    let margin = line.bytes().take_while(|byte| matches!(byte, b' ' | b'\t'));
    margin.fold(0, |column, byte| if byte == b'\t' { (column | 7) + 1 } else { column + 1 })
}

/// A path's folder (empty at the root) and file name.
pub(crate) fn split_path(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// Whether `path` stays under the folder that it is relative to.
pub(crate) fn is_inside(path: &str) -> bool {
    Path::new(path).components().all(|part| matches!(part, Component::Normal(_)))
}

pub(crate) fn join_path(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}
