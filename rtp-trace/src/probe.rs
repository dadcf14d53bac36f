//! Turns a change into questions for the store: which lines of which functions matter.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rtp_core::{Chunk, ChunkKind, Definition, DefinitionKind, FileChange, Snapshot, SourceFile};

use crate::unit::{self, Unit};

/// A name with more users than this says little about any of them.
const MAX_USERS: usize = 40;
/// Once a change has looked for users in this many files, it looks only in each name's own.
const MAX_FILES_SEARCHED: usize = 25_000;

/// How many functions are followed from one that an import called, to find where its result is kept.
const MAX_CALLERS: usize = 20;

/// Why some lines matter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// The chunk edits them, or inserts code beside them.
    Edited,
    /// The same, in the body of a test, which of course only that test runs.
    InTest,
    /// They use a constant or attribute that the chunk edits, or a function that it adds.
    User,
    /// They use a value that the edited function helped to compute at import.
    ImportUser,
    /// The test opened the chunk's file as data.
    Opened,
}

impl Role {
    /// Whether the lines only use what changed.
    pub fn is_indirect(self) -> bool {
        matches!(self, Self::User | Self::ImportUser)
    }
}

/// One chunk's lines in one version of a unit, as offsets from the unit's first line.
#[derive(Debug)]
pub(crate) struct Edit {
    pub chunk: usize,
    pub role: Role,
    pub lines: Vec<u32>,
    /// The chunk has no lines in this version, so `lines` holds their neighbour.
    pub is_neighbour: bool,
    /// The body of the nested function that holds them, if one does.
    pub nested: Option<Range<u32>>,
}

/// A unit as it is on one side of the change. A run may have been recorded on either.
#[derive(Debug)]
pub(crate) struct Version {
    pub path: String,
    pub unit: Unit,
    pub edits: Vec<Edit>,
    /// The hashes of other functions with its name: overloads, or a property's accessors.
    pub namesakes: Vec<i64>,
}

/// The versions of each unit that matters, by its file's present path and its name.
pub(crate) type Probes = BTreeMap<(String, String), Vec<Version>>;

struct Side<'a> {
    file: &'a SourceFile,
    lines: Vec<&'a str>,
}

/// A unit's name and first line, then its end and the chosen lines in it.
type Groups = BTreeMap<(String, u32), (u32, Vec<u32>)>;

impl<'a> Side<'a> {
    fn new(file: &'a SourceFile) -> Self {
        Self { file, lines: file.text().lines().collect() }
    }

    fn text(&self, line: u32) -> &'a str {
        self.lines.get((line as usize).wrapping_sub(1)).copied().unwrap_or_default()
    }

    fn is_code(&self, line: u32) -> bool {
        self.text(line).trim_start().starts_with(|first| first != '#')
    }

    fn indent(&self, line: u32) -> usize {
        self.text(line).len() - self.text(line).trim_start().len()
    }

    fn group(&self, lines: impl Iterator<Item = u32>) -> Groups {
        let mut groups = Groups::new();
        for line in lines.filter(|&line| self.is_code(line)) {
            let (name, span) = unit::locate(self.file, self.lines.len(), line);
            groups.entry((name, span.start)).or_insert((span.end, Vec::new())).1.push(line);
        }
        groups
    }

    /// The line that runs whenever code inserted before `at` would, given its indentation and text.
    fn neighbour(&self, at: u32, indent: usize, inserted: &str) -> Option<u32> {
        let opens_clause = |text: &str| {
            let word = text.trim_start().split(|letter: char| !letter.is_alphanumeric() && letter != '_').next();
            matches!(word, Some("elif" | "else" | "except" | "finally" | "case"))
        };
        let next = (at..=self.lines.len() as u32).find(|&line| self.is_code(line));
        let next = next.filter(|&line| self.indent(line) == indent && !opens_clause(inserted));
        next.or_else(|| (1..at).rev().find(|&line| self.is_code(line) && self.indent(line) <= indent))
    }

    fn nested_body(&self, line: u32, unit_start: u32) -> Option<Range<u32>> {
        let function = unit::enclosing(self.file, line, DefinitionKind::Function).next()?;
        let span = unit::span(&function);
        // Its decorators and its `def` line are run by the function around it.
        let is_header =
            |&line: &u32| ["def ", "async def "].iter().any(|word| self.text(line).trim_start().starts_with(word));
        let header = span.clone().find(is_header)?;
        (span.start > unit_start).then(|| header + 1 - unit_start..span.end - unit_start)
    }
}

struct Builder<'a> {
    snapshot: &'a Snapshot,
    probes: Probes,
    files_searched: usize,
}

pub(crate) fn probes(snapshot: &Snapshot, files: &[FileChange], chunks: &[Chunk]) -> Probes {
    let mut builder = Builder { snapshot, probes: Probes::new(), files_searched: 0 };
    for file in files {
        let (before, after) = (file.before().map(Side::new), file.after().map(Side::new));
        let first = chunks.partition_point(|chunk| chunk.path() < file.path());
        let own = chunks.iter().enumerate().skip(first).take_while(|(_, chunk)| chunk.path() == file.path());
        for (index, chunk) in own.filter(|(_, chunk)| chunk.kind() == ChunkKind::Code) {
            let old = before.as_ref().map(|side| (side, chunk.old_lines()));
            let new = after.as_ref().map(|side| (side, chunk.new_lines()));
            builder.edited(file.path(), index, old.clone(), new.clone());
            builder.edited(file.path(), index, new, old);
            for definition in chunk.definitions().iter().filter(|found| acts_through_users(found, file.before())) {
                builder.users((index, Role::User), definition, true);
            }
        }
    }
    builder.probes
}

/// Probes for the code that uses what changed functions computed at import, and the chunks that have such code.
///
/// Each of `chunks` comes with whether it was recorded as running at import. Where it was not, only a constant that
/// calls its function counts, since the recorder may have started after the imports.
pub(crate) fn import_probes(snapshot: &Snapshot, chunks: &[(usize, &Chunk, bool)]) -> (Probes, BTreeSet<usize>) {
    let mut builder = Builder { snapshot, probes: Probes::new(), files_searched: 0 };
    let mut found = BTreeSet::new();
    for &(index, chunk, was_recorded) in chunks {
        let mut functions: Vec<Definition> =
            chunk.definitions().iter().filter_map(Definition::outermost_function).collect();
        functions.dedup();
        if builder.import_users(index, functions, was_recorded) {
            found.insert(index);
        }
    }
    (builder.probes, found)
}

/// A constant runs only at import, and a new function has never run.
fn acts_through_users(definition: &Definition, before: Option<&SourceFile>) -> bool {
    let existed = |file: &SourceFile| {
        file.definitions()
            .any(|old| old.name() == definition.name() && old.qualified_name() == definition.qualified_name())
    };
    match definition.kind() {
        DefinitionKind::Module => false,
        DefinitionKind::Function => !before.is_some_and(existed),
        _ => true,
    }
}

fn has_word(text: &str, word: &str) -> bool {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').any(|each| each == word)
}

fn is_decorated_with(function: &Definition, name: &str) -> bool {
    let mut decorators = function.source().lines().map(str::trim_start).take_while(|line| line.starts_with('@'));
    decorators.any(|line| has_word(line, name))
}

impl Builder<'_> {
    /// Adds one side's lines, and their neighbours on the other side if it has none in that function.
    fn edited(
        &mut self,
        path: &str,
        chunk: usize,
        this: Option<(&Side<'_>, Range<u32>)>,
        other: Option<(&Side<'_>, Range<u32>)>,
    ) {
        let Some((side, range)) = this else { return };
        let theirs = other.as_ref().map(|(other, range)| other.group(range.clone())).unwrap_or_default();
        for ((name, start), (end, lines)) in side.group(range) {
            let is_test =
                self.snapshot.is_test_code(path) && name.rsplit('.').next().is_some_and(|own| own.starts_with("test"));
            let role = if is_test { Role::InTest } else { Role::Edited };
            self.add(path, side, &name, start..end, (chunk, role), &lines);
            if let Some((other, range)) = &other
                && !name.is_empty()
                && !theirs.keys().any(|(their_name, _)| *their_name == name)
                && let Some(line) = other.neighbour(range.start, side.indent(lines[0]), side.text(lines[0]))
                && let (found, span) = unit::locate(other.file, other.lines.len(), line)
                && found == name
            {
                self.add(path, other, &name, span, (chunk, role), &[line]).is_neighbour = true;
            }
        }
    }

    /// The definitions that name `definition`, in a fixed order.
    fn find_users(&mut self, definition: &Definition) -> Vec<Definition> {
        let name = definition.name();
        let in_file = |file: &SourceFile| {
            let uses = file.aliases(name).chain([name]).flat_map(|name| file.references(name));
            uses.map(|found| found.user()).collect::<Vec<_>>()
        };
        let mut users: Vec<Definition> = Vec::new();
        if self.files_searched < MAX_FILES_SEARCHED {
            self.files_searched += self.snapshot.files().len();
            users.extend(self.snapshot.files().iter().flat_map(in_file).take(MAX_USERS + 1));
        }
        if users.is_empty() || users.len() > MAX_USERS {
            users = self.snapshot.file(definition.file().path()).map(in_file).unwrap_or_default();
        }
        users.sort_by(|a, b| (a.file().path(), a.lines().start()).cmp(&(b.file().path(), b.lines().start())));
        users.dedup();
        users.truncate(MAX_USERS);
        users.retain(|user| user != definition);
        users
    }

    /// Follows the callers of `functions` to the constants and decorated functions that keep their results.
    /// Returns whether there is any.
    fn import_users(&mut self, chunk: usize, mut functions: Vec<Definition>, follow_callers: bool) -> bool {
        let mut has_users = false;
        for next in 0..MAX_CALLERS {
            let Some(function) = functions.get(next).cloned() else { break };
            // A special method is called through its class.
            let called = function.parent().filter(|_| function.name().starts_with("__")).unwrap_or(function);
            for user in self.find_users(&called) {
                match user.kind() {
                    DefinitionKind::Variable if user.source().contains(&format!("{}(", called.name())) => {
                        self.users((chunk, Role::ImportUser), &user, true);
                        has_users = true;
                    }
                    DefinitionKind::Function if follow_callers && is_decorated_with(&user, called.name()) => {
                        let (side, span) = (Side::new(user.file()), unit::span(&user));
                        let (path, name, first) = (user.file().path(), user.qualified_name(), span.start);
                        self.add(path, &side, &name, span, (chunk, Role::ImportUser), &[first]);
                        has_users = true;
                    }
                    // Nothing calls a test, and its name would use up the limit.
                    DefinitionKind::Function if user.name().starts_with("test") => {}
                    DefinitionKind::Function if follow_callers && !functions.contains(&user) => functions.push(user),
                    _ => {}
                }
            }
        }
        has_users
    }

    fn users(&mut self, cause: (usize, Role), definition: &Definition, follow_constants: bool) {
        let name = definition.name();
        for user in &self.find_users(definition) {
            match user.kind() {
                DefinitionKind::Function => {
                    let side = Side::new(user.file());
                    let span = unit::span(user);
                    let lines: Vec<u32> = span.clone().filter(|&line| has_word(side.text(line), name)).collect();
                    // Under an alias the name is on no line, and then the whole function counts.
                    let lines = if lines.is_empty() { vec![span.start] } else { lines };
                    self.add(user.file().path(), &side, &user.qualified_name(), span, cause, &lines);
                }
                DefinitionKind::Module | DefinitionKind::Class => {}
                _ if follow_constants => self.users(cause, user, false),
                _ => {}
            }
        }
    }

    fn add(
        &mut self,
        path: &str,
        side: &Side<'_>,
        name: &str,
        span: Range<u32>,
        (chunk, role): (usize, Role),
        lines: &[u32],
    ) -> &mut Edit {
        let unit = Unit::new(name, &side.lines, span.clone());
        let versions = self.probes.entry((path.to_owned(), name.to_owned())).or_default();
        let known = versions
            .iter()
            .position(|version| version.path == side.file.path() && version.unit.fingerprint == unit.fingerprint);
        let index = known.unwrap_or_else(|| {
            let namesakes = unit::namesakes(side.file, &side.lines, name, &span);
            versions.push(Version { path: side.file.path().to_owned(), unit, edits: Vec::new(), namesakes });
            versions.len() - 1
        });
        let nested = side
            .nested_body(lines[0], span.start)
            .filter(|body| lines.iter().all(|line| body.contains(&(line - span.start))));
        let lines = lines.iter().map(|line| line - span.start).collect();
        let edits = &mut versions[index].edits;
        let place = edits.len();
        edits.push(Edit { chunk, role, lines, is_neighbour: false, nested });
        &mut edits[place]
    }
}
