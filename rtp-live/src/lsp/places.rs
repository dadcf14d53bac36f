//! Converts between the editor's URIs and UTF-16 columns, and the workspace's paths and byte offsets.

use std::path::{Path, PathBuf};

use lsp_types::{Position, Range, Uri};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use rtp_core::Definition;

use crate::examples::subject::occurrences;
use crate::folders;

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b':').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// The path of a `file:` URI.
pub(super) fn path_of(uri: &Uri) -> Option<PathBuf> {
    let rest = uri.as_str().strip_prefix("file:")?;
    let rest = rest
        .strip_prefix("//localhost")
        .or(rest.strip_prefix("//").filter(|path| path.starts_with('/')))
        .unwrap_or(rest);
    let path = percent_decode_str(rest).decode_utf8().ok()?;
    let has_drive = cfg!(windows) && path.as_bytes().get(2) == Some(&b':');
    Some(PathBuf::from(if has_drive { path.get(1..)? } else { &path }))
}

/// The project's root, as it really is and as the editor reaches it, perhaps through a link.
#[derive(Clone)]
pub(super) struct Root {
    pub real: PathBuf,
    shown: PathBuf,
}

impl Root {
    pub fn new(real: PathBuf, opened: Option<&Path>) -> Self {
        let same = opened
            .into_iter()
            .flat_map(Path::ancestors)
            .find(|folder| dunce::canonicalize(folder).is_ok_and(|it| it == real));
        Self { shown: same.map_or_else(|| real.clone(), Path::to_owned), real }
    }

    /// The workspace's path for a document, if it is in the project.
    pub fn path(&self, uri: &Uri) -> Option<String> {
        let path = path_of(uri)?;
        let resolved = || Some(dunce::canonicalize(path.parent()?).ok()?.join(path.file_name()?));
        folders::relative(&self.shown, &path).or_else(|| folders::relative(&self.real, &resolved()?))
    }

    pub fn uri(&self, path: &str) -> Option<Uri> {
        let path = self.shown.join(path).to_str()?.replace(std::path::MAIN_SEPARATOR, "/");
        let start = if path.starts_with("//") {
            "file:"
        } else if path.starts_with('/') {
            "file://"
        } else {
            "file:///"
        };
        format!("{start}{}", utf8_percent_encode(&path, ESCAPED)).parse().ok()
    }
}

/// The byte offset of a UTF-16 column. One past the end of the line stands for its end.
pub(super) fn offset(line: &str, column: u32) -> usize {
    let mut units = 0;
    let is_past = |(_, letter): &(usize, char)| {
        units += letter.len_utf16() as u32;
        units > column
    };
    line.char_indices().find(is_past).map_or(line.len(), |(at, _)| at)
}

/// The range of some bytes of `line`, whose `number` counts from 0.
pub(super) fn range(number: u32, line: &str, bytes: std::ops::Range<usize>) -> Range {
    let position = |at: usize| Position::new(number, line[..at].encode_utf16().count() as u32);
    Range::new(position(bytes.start), position(bytes.end))
}

/// The code on a line of `text`, whose `number` counts from 1.
pub(super) fn line_range(text: &str, number: u32) -> Range {
    let index = number.saturating_sub(1);
    let line = text.lines().nth(index as usize).unwrap_or("").trim_end();
    range(index, line, line.len() - line.trim_start().len()..line.len())
}

/// Where a definition has its name, below any decorators.
pub(super) fn name_range(definition: &Definition) -> Option<Range> {
    let mut lines = (definition.lines().start() - 1..).zip(definition.source().lines());
    let is_decorated = definition.source().trim_start().starts_with('@');
    let is_header =
        |line: &str| ["def ", "async def ", "class "].iter().any(|start| line.trim_start().starts_with(start));
    let (number, line) =
        lines.find(|(_, line)| !is_decorated || is_header(line)).filter(|_| !definition.name().is_empty())?;
    let at = occurrences(line, definition.name()).next()?;
    Some(range(number, line, at..at + definition.name().len()))
}
