//! Searches each source of examples, and keeps its best.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use rtp_core::{
    Cancel, Definition, DefinitionKind, Error, Query, Ranking, Result, Scorer, Snapshot, SourceFile, StateDir,
    TestCase, Workspace,
};
use rtp_trace::calls::{Call, Recording};

use super::example::{Example, ExampleKind};
use super::python::{self, Block};
use super::subject::Subject;
use crate::folders;

const CALLS: usize = 5;
const TESTS: usize = 3;
const OF_EACH_OTHER_KIND: usize = 2;
const MAX_NAMES_FOLLOWED: usize = 200;
const MAX_LINES: usize = 16;
const MAX_LINE_LENGTH: usize = 300;
/// However many arguments a call has, each keeps this many characters.
const MIN_VALUE_LENGTH: usize = 12;
/// Puts a definition's own docstring before any other.
const OWN: i64 = 1000;

pub(super) struct Search<'a> {
    pub subject: Subject<'a>,
    pub snapshot: &'a Snapshot,
    pub cancel: &'a Cancel,
}

/// Examples, each with its merit.
#[derive(Default)]
struct Found(Vec<(i64, Example)>);

impl Found {
    fn best(mut self, count: usize) -> Vec<Example> {
        self.0.sort_by_key(|(merit, _)| -merit);
        let mut seen = HashSet::new();
        self.0
            .into_iter()
            .map(|(_, example)| example)
            .filter(|example| seen.insert(example.code.clone()))
            .take(count)
            .collect()
    }
}

impl Search<'_> {
    pub fn calls(&self, state: &StateDir) -> Result<Vec<Example>> {
        let recording = Recording::of_project(state).map_err(Error::other)?;
        let definition = self.subject.definition;
        let suffix = if definition.kind() == DefinitionKind::Class { ".__init__" } else { "" };
        let name = definition.qualified_name() + suffix;
        let calls = recording.of_function(definition.file().path(), &name);
        let example = |call: &Call| Example { kind: ExampleKind::Call, place: None, code: shortened_call(call) };
        Ok(Found(calls.map(|call| (0, example(call))).collect()).best(CALLS))
    }

    pub fn tests(&self, scorer: &dyn Scorer) -> Result<Vec<Example>> {
        let (change, candidates) = (self.subject.as_change(), self.snapshot.candidates());
        let ranking = Ranking::new(scorer, &Query::new(self.snapshot, &change, &candidates).with_cancel(self.cancel))?;
        let mut seen = HashSet::new();
        let tests = ranking.entries().iter().filter_map(|entry| entry.test());
        // A test that classes inherit has one source.
        let tests: Vec<_> = tests
            .filter(|test| {
                !test.is_doctest() && test.definition() != self.subject.definition && seen.insert(test.definition())
            })
            .collect();
        let example = |kind, test: &TestCase| self.excerpt(kind, test.path(), *test.lines().start(), test.source());
        let naming = tests.iter().filter(|test| self.is_named_in(test));
        let naming: Vec<_> = naming.take(TESTS).map(|test| example(ExampleKind::Test, test)).collect();
        if !naming.is_empty() {
            return Ok(naming);
        }
        let callers = self.callers();
        let reaches =
            |test: &&&TestCase| test.fixtures().iter().chain([test.definition()]).any(|own| callers.contains(own));
        Ok(tests.iter().find(reaches).map(|test| example(ExampleKind::RelatedTest, test)).into_iter().collect())
    }

    /// The definitions from which a chain of names leads to the subject, nearest first as far as the limit allows.
    fn callers(&self) -> HashSet<Definition> {
        // A special method is called through its class.
        let called_by = |definition: &Definition| {
            let class = definition.parent().filter(|_| definition.name().starts_with("__"));
            class.as_ref().unwrap_or(definition).name().to_owned()
        };
        let (mut names, mut callers) = (vec![called_by(self.subject.definition)], HashSet::new());
        for next in 0..MAX_NAMES_FOLLOWED {
            let Some(name) = names.get(next).cloned() else { break };
            for user in self.snapshot.files().iter().flat_map(|file| file.references(&name)).map(|found| found.user()) {
                let name = called_by(&user);
                if names.len() < MAX_NAMES_FOLLOWED && !name.starts_with("test") && !names.contains(&name) {
                    names.push(name);
                }
                callers.insert(user);
            }
        }
        callers
    }

    fn is_named_in(&self, test: &TestCase) -> bool {
        let file = test.definition().file();
        file.mentions(&self.subject.name)
            && self.subject.first_use(test.source()).is_some()
            && !self.names_something_else(file)
    }

    /// Whether the name stands for something else in `file`.
    fn names_something_else(&self, file: &SourceFile) -> bool {
        let ours = self.subject.definition;
        ours.parent().is_none()
            && self.snapshot.resolve(file, &self.subject.name).is_some_and(|meant| meant.file() != ours.file())
    }

    pub fn doctests(&self) -> Result<Vec<Example>> {
        let (mut found, ours) = (Found::default(), self.subject.definition);
        for file in self
            .snapshot
            .files()
            .iter()
            .filter(|file| python::is_source(file.path()) && file.text().contains(&self.subject.name))
        {
            self.cancel.check()?;
            if !self.names_something_else(file) {
                let is_own =
                    |block: &Block| file == ours.file() && file.definition_at(block.line).as_ref() == Some(ours);
                let (own, others): (Vec<_>, Vec<_>) = python::in_docstrings(file.text()).into_iter().partition(is_own);
                let example = |block: &Block| self.excerpt(ExampleKind::Doctest, file.path(), block.line, &block.code);
                let uses = |block: &Block| i64::from(self.subject.first_use(&block.code).is_some());
                found.0.extend(own.iter().map(|block| (OWN + uses(block), example(block))));
                self.add(&mut found, ExampleKind::Doctest, file.path(), file.text(), others);
            }
        }
        Ok(found.best(OF_EACH_OTHER_KIND))
    }

    pub fn documents(&self, root: &Path, workspace: &Workspace) -> Result<Vec<Example>> {
        let mut found = Found::default();
        for (path, text) in self.texts(root, workspace, false) {
            self.add(&mut found, ExampleKind::Document, &path, &text, blocks_of(&path, &text));
        }
        self.cancel.check()?;
        Ok(found.best(OF_EACH_OTHER_KIND))
    }

    pub fn in_other_folders(&self, root: &Path, others: &[PathBuf]) -> Result<Vec<Example>> {
        let mut found = Found::default();
        for named in others {
            let folder = root.join(named);
            if let Err(cause) = folder.read_dir() {
                return Err(Error::other(format!("cannot read the folder of examples {}: {cause}", folder.display())));
            }
            let workspace = Workspace::open(&folder);
            for (path, text) in
                self.texts(&folder, &workspace, true).filter(|(_, text)| self.subject.is_imported_by(text))
            {
                let kind = if python::is_source(&path) { ExampleKind::Code } else { ExampleKind::Document };
                let blocks = if kind == ExampleKind::Code {
                    self.users(&SourceFile::new(&path, &*text))
                } else {
                    blocks_of(&path, &text)
                };
                self.add(&mut found, kind, &named.join(&path).to_string_lossy(), &text, blocks);
            }
        }
        self.cancel.check()?;
        Ok(found.best(TESTS))
    }

    /// The definitions in `file` that use the name.
    fn users(&self, file: &SourceFile) -> Vec<Block> {
        let users = file.references(&self.subject.name).map(|reference| reference.user());
        users.map(|user| Block { line: *user.lines().start(), code: user.source().to_owned() }).collect()
    }

    /// The readable documents under `root` that hold the name, with the Python files if wanted.
    fn texts<'w>(
        &'w self,
        root: &'w Path,
        workspace: &'w Workspace,
        with_code: bool,
    ) -> impl Iterator<Item = (String, String)> + 'w {
        let files = folders::walk(root).take_while(|_| !self.cancel.is_cancelled());
        let is_wanted = move |path: &String| {
            [".md", ".markdown", ".rst"].iter().any(|end| path.ends_with(end)) || (with_code && python::is_source(path))
        };
        let paths = files.filter_map(move |(path, _)| folders::relative(root, &path)).filter(is_wanted);
        paths.filter_map(|path| {
            workspace.read(&path).ok()?.filter(|text| text.contains(&self.subject.name)).map(|text| (path, text))
        })
    }

    fn add(&self, found: &mut Found, kind: ExampleKind, path: &str, document: &str, blocks: Vec<Block>) {
        for Block { line, code } in blocks.into_iter().filter(|block| self.subject.first_use(&block.code).is_some()) {
            found.0.push((self.subject.relevance(&code, document), self.excerpt(kind, path, line, &code)));
        }
    }

    /// The lines of `code` around its first use of the name.
    fn excerpt(&self, kind: ExampleKind, path: &str, first_line: u32, code: &str) -> Example {
        let lines: Vec<&str> = code.trim_end().lines().collect();
        let used = self.subject.first_use(code).map_or(0, |at| code[..at].matches('\n').count());
        let start =
            if used < MAX_LINES - 2 { 0 } else { (used - MAX_LINES / 2).min(lines.len().saturating_sub(MAX_LINES)) };
        let end = lines.len().min(start + MAX_LINES);
        let mut shown: Vec<String> = python::dedent(&lines[start..end]).lines().map(shortened).collect();
        shown.extend((end < lines.len()).then(|| format!("# and {} more", lines.len() - end)));
        Example { kind, place: Some((path.to_owned(), first_line + start as u32)), code: shown.join("\n") }
    }
}

fn blocks_of(path: &str, text: &str) -> Vec<Block> {
    if path.ends_with(".rst") { python::in_restructured_text(text, 1) } else { python::in_markdown(text) }
}

fn shortened(line: &str) -> String {
    cut(line, MAX_LINE_LENGTH)
}

fn cut(text: &str, length: usize) -> String {
    text.char_indices().nth(length).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

/// A long call loses the ends of its longest values, so that every argument and the result still show.
fn shortened_call(call: &Call) -> String {
    let mut length = MAX_LINE_LENGTH;
    loop {
        let line = call.render_with(|value| cut(&value, length));
        if line.chars().count() <= MAX_LINE_LENGTH || length <= MIN_VALUE_LENGTH {
            return line;
        }
        length = length * 3 / 4;
    }
}
