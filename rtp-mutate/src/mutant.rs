//! Mutants: single edits to the bytes of a file, on the lines that a change touched.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use rtp_languages::{LanguageSupport, Languages, Site};

use crate::operator::Operator;

/// A file as it is stored, and as it reads.
#[derive(Debug)]
pub(crate) struct Source {
    path: String,
    bytes: Vec<u8>,
    text: String,
    /// Where each line starts in `text`, and in `bytes`.
    lines: Vec<(usize, usize)>,
}

impl Source {
    fn new(path: &str, bytes: Vec<u8>) -> Option<Self> {
        let text = rtp_core::decode(&bytes)?;
        let ends_line = |at: &usize| bytes[*at] == b'\n' || bytes[*at] == b'\r' && bytes.get(at + 1) != Some(&b'\n');
        let first = if bytes.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
        let ends = text.match_indices('\n').map(|(at, _)| at).zip((0..bytes.len()).filter(ends_line));
        let lines = [(0, first)].into_iter().chain(ends.map(|(a, b)| (a + 1, b + 1))).collect();
        Some(Self { path: path.to_owned(), bytes, text, lines })
    }

    /// The 0-based line of an offset into the text.
    fn row(&self, offset: usize) -> usize {
        self.lines.partition_point(|(start, _)| *start <= offset) - 1
    }

    /// Where an offset into the text lies in the bytes.
    fn stored_offset(&self, offset: usize) -> Option<usize> {
        let row = self.row(offset);
        let (start, stored_start) = self.lines[row];
        let before = &self.text.as_bytes()[start..offset];
        if self.bytes[stored_start..].starts_with(before) {
            return Some(stored_start + before.len());
        }
        // In a legacy encoding, only the decoder knows how many bytes these characters took.
        // It is given the first two lines, which name the encoding, and then the start of this line.
        let (header, stored_header) = self.lines[row.min(2)];
        let wanted = [&self.text[..header], &self.text[start..offset]].concat();
        let decoded =
            |end: usize| rtp_core::decode(&[&self.bytes[..stored_header], &self.bytes[stored_start..end]].concat());
        let last = self.bytes.len().min(stored_start + 4 * before.len());
        (stored_start..=last).find(|end| decoded(*end).as_ref() == Some(&wanted))
    }

    /// For each 0-based line, whether it is in one of the ranges, which count from 1.
    fn rows_among(&self, ranges: &[Range<u32>]) -> Vec<bool> {
        let mut rows = vec![false; self.lines.len()];
        for range in ranges {
            let end = (range.end.saturating_sub(1) as usize).min(rows.len());
            let start = (range.start.saturating_sub(1) as usize).min(end);
            rows[start..end].fill(true);
        }
        rows
    }
}

/// One fault, seeded into one file.
#[derive(Clone, Debug)]
pub struct Mutant {
    source: Arc<Source>,
    operator: String,
    line: u32,
    span: Range<usize>,
    stored_span: Range<usize>,
    replacement: String,
    pub(crate) statement: RangeInclusive<u32>,
    pub(crate) runs_once: bool,
    pub(crate) language: &'static str,
}

impl Mutant {
    /// The mutants of a file that touch the `changed` lines, which count from 1, in the order of the source. A file has
    /// none unless it is text in a language of this build, nor has a line with the comment `pragma: no mutate`.
    pub fn in_file(path: &str, bytes: Vec<u8>, changed: &[Range<u32>], operators: &[Arc<dyn Operator>]) -> Vec<Self> {
        let in_language = |language| Self::in_language(language, path, bytes, changed, operators);
        Languages::all().of_file(path).map(in_language).unwrap_or_default()
    }

    pub(crate) fn in_language(
        language: &dyn LanguageSupport,
        path: &str,
        bytes: Vec<u8>,
        changed: &[Range<u32>],
        operators: &[Arc<dyn Operator>],
    ) -> Vec<Self> {
        let Some(source) = Source::new(path, bytes).map(Arc::new) else { return Vec::new() };
        let is_changed = source.rows_among(changed);
        let mut mutants = Vec::new();
        for site in language.sites(path, &source.text) {
            let Some(place) = Self::at(&source, &site, language.name(), &is_changed) else { continue };
            for operator in operators {
                let proposals = operator.replacements(site.kind, place.original()).into_iter();
                let differing = proposals.filter(|proposal| proposal != place.original());
                let spelt = differing.filter_map(|proposal| language.spell(&source.text, &site, &proposal));
                mutants.extend(spelt.filter_map(|replacement| place.with(&**operator, replacement)));
            }
        }
        mutants
    }

    /// A mutant at `site` that has no replacement yet, if that touches a changed line.
    fn at(source: &Arc<Source>, site: &Site, language: &'static str, is_changed: &[bool]) -> Option<Self> {
        let span = Some(&site.span).filter(|span| source.text.get((*span).clone()).is_some_and(|it| !it.is_empty()))?;
        let row = (source.row(span.start)..=source.row(span.end - 1)).find(|row| is_changed[*row])?;
        let line = u32::try_from(row + 1).ok()?;
        Some(Self {
            source: Arc::clone(source),
            operator: String::new(),
            line,
            span: span.clone(),
            stored_span: source.stored_offset(span.start)?..source.stored_offset(span.end)?,
            replacement: String::new(),
            statement: site.statement.clone().unwrap_or(line..=line),
            runs_once: site.runs_once,
            language,
        })
    }

    fn with(&self, operator: &dyn Operator, replacement: String) -> Option<Self> {
        let is_usable = replacement != self.original() && replacement.is_ascii();
        is_usable.then(|| Self { operator: operator.name().to_owned(), replacement, ..self.clone() })
    }

    /// The file, relative to the project's root.
    pub fn path(&self) -> &str {
        &self.source.path
    }

    /// The first changed line that it touches.
    pub fn line(&self) -> u32 {
        self.line
    }

    /// The name of the operator that made it.
    pub fn operator(&self) -> &str {
        &self.operator
    }

    /// The bytes of the file that it replaces.
    pub fn bytes(&self) -> Range<usize> {
        self.stored_span.clone()
    }

    /// The code that it replaces.
    pub fn original(&self) -> &str {
        &self.source.text[self.span.clone()]
    }

    /// What it puts there.
    pub fn replacement(&self) -> &str {
        &self.replacement
    }

    /// The whole file with the fault in it. Every other byte is as it was.
    pub fn apply(&self) -> Vec<u8> {
        let (bytes, span) = (&self.source.bytes, &self.stored_span);
        [&bytes[..span.start], self.replacement.as_bytes(), &bytes[span.end..]].concat()
    }

    /// The lines that it alters, each after a `-`, then what they become, each after a `+`.
    pub fn diff(&self) -> String {
        let text = self.text();
        let before = text[..self.span.start].rsplit('\n').next().unwrap_or("");
        let after = text[self.span.end..].split('\n').next().unwrap_or("");
        let mut diff = String::new();
        for (mark, code) in [('-', self.original()), ('+', self.replacement())] {
            for line in [before, code, after].concat().lines() {
                diff.extend([&mark.to_string(), line, "\n"]);
            }
        }
        diff
    }

    /// The decoded file.
    pub(crate) fn text(&self) -> &str {
        &self.source.text
    }

    /// The line and column, from 1, of its start and of its end. Columns count as in JavaScript.
    pub(crate) fn corners(&self) -> [(usize, usize); 2] {
        [self.span.start, self.span.end].map(|offset| {
            let row = self.source.row(offset);
            let before = &self.source.text[self.source.lines[row].0..offset];
            (row + 1, before.encode_utf16().count() + 1)
        })
    }
}
