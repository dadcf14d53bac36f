//! Units, the pieces of source that coverage is keyed to, and how two versions of one line up.
//!
//! A unit is an outermost function with everything nested in it, or a whole file for what runs
//! outside functions. It is known by the hashes of its lines, so moving it changes nothing.

use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput};
use rtp_core::{Definition, DefinitionKind, Language, SourceFile};
use xxhash_rust::xxh3::xxh3_64;

/// One version of a unit.
#[derive(Debug)]
pub(crate) struct Unit {
    /// The function's qualified name; empty for the rest of the file.
    pub name: String,
    /// Four bytes for each line.
    pub fingerprint: Vec<u8>,
}

impl Unit {
    /// `lines` is the whole file, and `span` the unit's place in it.
    pub fn new(name: &str, lines: &[&str], span: Range<u32>) -> Self {
        let fingerprint = span
            .filter_map(|line| lines.get((line as usize).checked_sub(1)?))
            .flat_map(|text| (xxh3_64(text.trim().as_bytes()) as u32).to_le_bytes())
            .collect();
        Self { name: name.to_owned(), fingerprint }
    }

    pub fn hash(&self) -> i64 {
        xxh3_64(&self.fingerprint).cast_signed()
    }
}

/// The name of the unit that stands for a file in `language` which a test opened. If that has a recorder, the file may
/// also have been run, so its opening needs a name that no code has.
pub(crate) fn name_when_opened(language: Option<&dyn Language>) -> &'static str {
    if language.is_some_and(Language::has_recorder) { "<opened>" } else { "" }
}

/// The definitions of one kind around a line, innermost first.
pub(crate) fn enclosing(file: &SourceFile, line: u32, kind: DefinitionKind) -> impl Iterator<Item = Definition> {
    std::iter::successors(file.definition_at(line), Definition::parent).filter(move |found| found.kind() == kind)
}

pub(crate) fn span(definition: &Definition) -> Range<u32> {
    *definition.lines().start()..definition.lines().end() + 1
}

/// The name and the lines of the unit that holds `line`.
pub(crate) fn locate(file: &SourceFile, line_count: usize, line: u32) -> (String, Range<u32>) {
    match enclosing(file, line, DefinitionKind::Function).last() {
        Some(function) => (function.qualified_name(), span(&function)),
        None => (String::new(), 1..line_count as u32 + 1),
    }
}

/// The hashes of the file's other functions with this name: overloads, or a property's accessors.
pub(crate) fn namesakes(file: &SourceFile, lines: &[&str], name: &str, own: &Range<u32>) -> Vec<i64> {
    let is_namesake =
        |other: &Definition| name.ends_with(other.name()) && span(other) != *own && other.qualified_name() == name;
    file.definitions().filter(is_namesake).map(|other| Unit::new(name, lines, span(&other)).hash()).collect()
}

/// For each line of the fingerprint `from`, the line of `to` with the same text, if one is left.
pub(crate) fn align(from: &[u8], to: &[u8]) -> Vec<Option<u32>> {
    let (from, to) = (from.as_chunks::<4>().0, to.as_chunks::<4>().0);
    let mut input = InternedInput::default();
    input.update_before(from.iter().copied());
    input.update_after(to.iter().copied());
    let diff = Diff::compute(Algorithm::Histogram, &input);
    let mut kept = (0..to.len() as u32).filter(|&line| !diff.is_added(line));
    (0..from.len() as u32).map(|line| if diff.is_removed(line) { None } else { kept.next() }).collect()
}
