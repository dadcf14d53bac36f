//! How a language outside this crate writes an [`Outline`].

use std::cmp::Reverse;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::outline::{
    DefinitionId, Entry, Fact, ImportEntry, LongStatement, MAX_NESTING, MODULE, NameId, Role, Span, Use, Via,
};
use crate::{Access, DefinitionKind, DefinitionRole, Outline};

/// Gathers the facts about one file, in any order, and makes an [`Outline`] of them.
///
/// Places are byte offsets into the text, as a parser gives them, and one past the text's end counts as the end.
/// What owns a definition or a use follows from those places. A file whose definitions are nested more than
/// 200 deep is skipped with a warning.
///
/// ```
/// use rtp_core::{Access, DefinitionKind, OutlineBuilder};
///
/// let text = "use tax::gross;\nfn total() { gross(1) } // in cents\n";
/// let mut outline = OutlineBuilder::new(text, "//");
/// outline.import("tax", Some("gross"), "gross", 0);
/// outline.define("total", DefinitionKind::Function, None, 16..39);
/// outline.use_name("gross", Access::Bare, 29);
/// outline.comment(40..51);
/// let outline = outline.finish();
/// ```
#[derive(Debug)]
pub struct OutlineBuilder<'a> {
    text: &'a str,
    outline: Outline,
    names: FxHashMap<String, NameId>,
    line_starts: Vec<usize>,
    definitions: Vec<Defined>,
    uses: Vec<(usize, NameId, Via)>,
    facts: Vec<(usize, Role, NameId)>,
    doctests: Vec<Range<usize>>,
}

#[derive(Debug)]
struct Defined {
    name: NameId,
    kind: DefinitionKind,
    role: Option<DefinitionRole>,
    bytes: Range<usize>,
}

impl<'a> OutlineBuilder<'a> {
    /// An empty outline of `text`. `line_comment` begins a comment in this language, and chunks
    /// comment out removed lines with it.
    pub fn new(text: &'a str, line_comment: &str) -> Self {
        let after_line_ends = memchr::memchr_iter(b'\n', text.as_bytes()).map(|end| end + 1);
        Self {
            text,
            outline: Outline { line_comment: Some(line_comment.to_owned()), ..Outline::plain(text) },
            names: FxHashMap::from_iter([(String::new(), 0)]),
            line_starts: std::iter::once(0).chain(after_line_ends).collect(),
            definitions: Vec::new(),
            uses: Vec::new(),
            facts: Vec::new(),
            doctests: Vec::new(),
        }
    }

    /// Notes a definition, whose `bytes` include its attributes or annotations.
    ///
    /// Of two with the same bytes, the one noted first owns the other. So a method that is written outside
    /// its type, as in Go, is a class and then a function at the same place.
    pub fn define(&mut self, name: &str, kind: DefinitionKind, role: Option<DefinitionRole>, bytes: Range<usize>) {
        let defined = Defined { name: self.intern(name), kind, role, bytes: self.within_text(bytes) };
        self.definitions.push(defined);
    }

    /// Notes that the innermost definition around `at` extends or implements `base`, a name whose parts are joined by dots.
    pub fn extend(&mut self, base: &str, at: usize) {
        let base = self.intern(base);
        self.facts.push((at, Role::Extends, base));
    }

    /// Notes a test that a macro makes from the innermost definition around `at`. `names` lead to it, joined by `::`.
    pub fn made_test(&mut self, names: &str, at: usize) {
        let names = self.intern(names);
        self.facts.push((at, Role::Makes, names));
    }

    /// Notes a comment with examples that run as a test of the innermost definition around it.
    pub fn doctest(&mut self, bytes: Range<usize>) {
        self.doctests.push(self.within_text(bytes));
    }

    /// Notes a statement, and where its block begins if it has one. A chunk shows the whole of each statement that it
    /// touches, and the header of each block around it. In a file without any, the definitions are the blocks.
    pub fn statement(&mut self, bytes: Range<usize>, block_start: Option<usize>) {
        let Span { first_line, last_line, .. } = self.whole_lines(&self.within_text(bytes));
        let last_header_line = block_start.map_or(last_line, |at| self.line_of(at).clamp(first_line, last_line));
        if last_line > first_line {
            self.outline.long_statements.push(LongStatement { first_line, last_header_line, last_line });
        }
    }

    /// Notes the first place that the parser could not read. A grammar may lag behind its language, so this becomes
    /// a warning only for a file whose earlier version had no such place.
    pub fn parse_error(&mut self, at: usize, description: &str) {
        self.outline.parse_error = Some((self.line_of(at), description.to_owned()));
    }

    /// Notes a use of `name`.
    pub fn use_name(&mut self, name: &str, access: Access<'_>, at: usize) {
        let via = match access {
            Access::Bare => Via::Bare,
            Access::Keyword => Via::Keyword,
            Access::Attribute(None) => Via::Expression,
            Access::Attribute(Some(receiver)) => Via::Name(self.intern(receiver)),
        };
        let name = self.intern(name);
        self.uses.push((at, name, via));
    }

    /// Notes a use of `name` on the object or class that the method around it belongs to.
    /// `receiver` is how that is written, such as `this`.
    pub fn use_own_member(&mut self, name: &str, receiver: &str, at: usize) {
        let found = (at, self.intern(name), Via::Own(self.intern(receiver)));
        self.uses.push(found);
    }

    /// Notes that `binding` names `member` of `module`, or the module itself. The member `*` stands for all of them.
    pub fn import(&mut self, module: &str, member: Option<&str>, binding: &str, at: usize) {
        let import = ImportEntry {
            module: self.intern(module),
            member: member.map(|member| self.intern(member)),
            binding: self.intern(binding),
            at_top_level: true,
            line: self.line_of(at),
        };
        self.outline.imports.push(import);
    }

    /// Notes a comment. An edit to lines that hold only comments is not an edit to code.
    pub fn comment(&mut self, bytes: Range<usize>) {
        let bytes = self.within_text(bytes);
        self.outline.comments.push(bytes);
    }

    /// Notes the content of a string literal.
    pub fn string(&mut self, bytes: Range<usize>) {
        let bytes = self.within_text(bytes);
        self.outline.strings.push(bytes);
    }

    /// The outline.
    pub fn finish(mut self) -> Outline {
        // The sort is stable, which puts the definition that was noted first outside.
        self.definitions.sort_by_key(|defined| (defined.bytes.start, Reverse(defined.bytes.end)));
        let mut open: Vec<(DefinitionId, usize)> = Vec::new();
        for (id, defined) in (MODULE + 1..).zip(&self.definitions) {
            while open.last().is_some_and(|&(_, end)| end < defined.bytes.end) {
                open.pop();
            }
            let parent = open.last().map_or(MODULE, |&(parent, _)| parent);
            let span = self.whole_lines(&defined.bytes);
            let Defined { name, kind, role, .. } = *defined;
            self.outline.definitions.push(Entry { name, kind, role, parent, span });
            open.push((id, defined.bytes.end));
            if open.len() > MAX_NESTING {
                return Outline::nested_too_deep(self.text);
            }
        }
        for &(at, name, via) in &self.uses {
            let around = self.definitions_around(at);
            let is_function =
                |id: &&DefinitionId| self.outline.definitions[**id as usize].kind == DefinitionKind::Function;
            let owner = *around.iter().rfind(is_function).or(around.first()).unwrap_or(&MODULE);
            self.outline.uses.push(Use { name, owner, via });
        }
        for &(at, role, name) in &self.facts {
            let about = *self.definitions_around(at).first().unwrap_or(&MODULE);
            self.outline.facts.push(Fact { about, role, name });
        }
        for bytes in &self.doctests {
            let about = *self.definitions_around(bytes.start).first().unwrap_or(&MODULE);
            self.outline.doctests.push((about, self.whole_lines(bytes)));
        }
        if self.outline.long_statements.is_empty() {
            let as_block = |Entry { span, .. }: &Entry| LongStatement {
                first_line: span.first_line,
                last_header_line: span.first_line,
                last_line: span.last_line,
            };
            self.outline.long_statements = self.outline.definitions[1..].iter().map(as_block).collect();
        }
        self.outline.long_statements.sort_by_key(|statement| (statement.first_line, Reverse(statement.last_line)));
        self.outline.comments = merged(self.outline.comments);
        self.outline.strings = merged(self.outline.strings);
        self.outline.finish(self.names.iter().map(|(name, id)| (name.as_str(), *id)).collect())
    }

    fn intern(&mut self, name: &str) -> NameId {
        if let Some(&id) = self.names.get(name) {
            return id;
        }
        let id = self.names.len() as NameId;
        self.names.insert(name.to_owned(), id);
        id
    }

    fn within_text(&self, bytes: Range<usize>) -> Range<usize> {
        let start = self.text.floor_char_boundary(bytes.start);
        start..self.text.ceil_char_boundary(bytes.end.clamp(start, self.text.len()))
    }

    fn line_of(&self, at: usize) -> u32 {
        let last_byte = self.text.len().saturating_sub(1);
        self.line_starts.partition_point(|&start| start <= at.min(last_byte)) as u32
    }

    fn whole_lines(&self, bytes: &Range<usize>) -> Span {
        let first_line = self.line_of(bytes.start);
        let last_line = self.line_of(bytes.end.saturating_sub(1)).max(first_line);
        let start = self.line_starts[first_line as usize - 1];
        let end = self.line_starts.get(last_line as usize).copied().unwrap_or(self.text.len());
        Span { first_line, last_line, start: start as u32, end: end as u32 }
    }

    /// The definitions that hold the byte `at`, the innermost first. They must have been sorted and nested.
    fn definitions_around(&self, at: usize) -> Vec<DefinitionId> {
        let mut around = Vec::new();
        // Ids count from 1, because the module comes first.
        let mut id = self.definitions.partition_point(|defined| defined.bytes.start <= at) as DefinitionId;
        while id != MODULE {
            if self.definitions[id as usize - 1].bytes.contains(&at) {
                around.push(id);
            }
            id = self.outline.definitions[id as usize].parent;
        }
        around
    }
}

/// The same bytes as sorted ranges that do not overlap.
fn merged(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.sort_by_key(|range| range.start);
    let mut kept: Vec<Range<usize>> = Vec::with_capacity(ranges.len());
    for range in ranges {
        match kept.last_mut() {
            Some(last) if range.start < last.end => last.end = last.end.max(range.end),
            _ => kept.push(range),
        }
    }
    kept
}
