//! Reads the changed functions' records, and sums up what each test ran of the change.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;

use rtp_core::{Change, ChunkKind, DefinitionKind, Snapshot};
use rusqlite::{Connection, Params, params};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::error::DbError;
use crate::history::History;
use crate::probe::{self, Edit, Role, Version};
use crate::schema::{self, Posting};
use crate::unit;

/// The worth of a line that stands in for a changed one which no test ran.
const STAND_IN: f32 = 0.5;
/// The worth of a line that uses what changed.
const USER: f32 = 0.5;
/// The worth of a line in a record that has only functions.
const INEXACT: f32 = 0.6;
/// Functions shorter than this look alike, so they are not recognised under another name.
const MIN_MOVED_LINES: usize = 3;
/// How many record numbers may be read about the change's surroundings, the weakest evidence.
const MAX_NEARBY_RECORDS: usize = 1_000_000;

/// What one test ran of a change. Sums run over chunks or functions, times their confidence.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Evidence {
    /// For each chunk, a half for running any of it and a half for running all, times the root of its size.
    pub lines: f32,
    /// Each changed line shares one point among the tests that ran it.
    pub rare_changed_lines: f32,
    /// Like `lines`, for chunks in the test's own body.
    pub own_lines: f32,
    /// Each changed function counts for more, the fewer tests ran it.
    pub functions: f32,
    /// Each line of a changed function shares one point among the tests that ran it.
    pub rare_function_lines: f32,
    /// Ran the class or file of a chunk that no test ran.
    pub nearby: f32,
    /// A hash of the lines that it ran in the changed functions, or 0.
    pub behaviour: u64,
    /// The rarest chunk that it ran.
    pub best: Option<Hit>,
    /// Indices into [`Findings::names`].
    pub function: u32,
    pub surroundings: u32,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Hit {
    pub chunk: usize,
    pub role: Role,
    pub stale: bool,
    value: f32,
    rarity: f32,
}

#[derive(Default)]
pub(crate) struct Findings {
    /// By row of the history.
    pub tests: Vec<Evidence>,
    pub names: Vec<String>,
}

/// A stored version of a unit. Its postings hold rows of the history, not record numbers.
struct Stored {
    hash: i64,
    fingerprint: Vec<u8>,
    postings: Vec<Posting>,
}

impl Stored {
    fn tests(&self) -> usize {
        self.postings.iter().map(|posting| posting.records.len()).sum()
    }
}

struct Reader<'a> {
    db: &'a Connection,
    history: &'a History,
    findings: Findings,
    /// For each chunk, the best hit of each test.
    hits: BTreeMap<usize, FxHashMap<u32, Hit>>,
}

pub(crate) fn gather(
    db: &Connection,
    history: &History,
    snapshot: &Snapshot,
    change: &Change,
) -> Result<Findings, DbError> {
    let findings = Findings { tests: vec![Evidence::default(); history.tests.len()], names: Vec::new() };
    let mut reader = Reader { db, history, findings, hits: BTreeMap::new() };
    for ((_, name), versions) in probe::probes(snapshot, change.files(), change.chunks()) {
        reader.unit(&name, &versions)?;
    }
    reader.data_files(change)?;
    reader.surroundings(snapshot, change)?;
    for (row, hit) in reader.hits.into_values().flatten() {
        let test = &mut reader.findings.tests[row as usize];
        let trust = if history.tests[row as usize].exact { 1.0 } else { INEXACT };
        if hit.role == Role::InTest {
            test.own_lines += hit.value;
        } else {
            let size =
                change.chunks().get(hit.chunk).map_or(1, |chunk| chunk.new_lines().len().max(chunk.old_lines().len()));
            // A larger edit has more room for a mistake.
            let trust = trust * (size as f32).sqrt();
            test.lines += hit.value * trust;
            test.rare_changed_lines += hit.rarity * trust;
        }
        let rank = |hit: Hit| (hit.role != Role::InTest, hit.rarity);
        if test.best.is_none_or(|best| rank(best) < rank(hit)) {
            test.best = Some(hit);
        }
    }
    Ok(reader.findings)
}

impl Reader<'_> {
    fn load(&self, condition: &str, values: impl Params) -> Result<Vec<Stored>, DbError> {
        let mut statement = self.db.prepare(&format!("SELECT hash, lines, postings FROM units WHERE {condition}"))?;
        let mut rows = statement.query(values)?;
        let mut stored = Vec::new();
        while let Some(row) = rows.next()? {
            let mut postings = schema::decode(&row.get::<_, Vec<u8>>(2)?)?;
            postings.retain_mut(|posting| {
                posting
                    .records
                    .retain_mut(|record| self.history.by_record.get(record).map(|&row| *record = row).is_some());
                !posting.records.is_empty()
            });
            if !postings.is_empty() {
                stored.push(Stored { hash: row.get(0)?, fingerprint: row.get(1)?, postings });
            }
        }
        Ok(stored)
    }

    /// Every recorded version of a unit: under its name, or else the same text under any name.
    fn versions_of(&self, name: &str, versions: &[Version]) -> Result<Vec<Stored>, DbError> {
        let mut stored = Vec::new();
        for path in versions.iter().map(|version| &version.path).collect::<BTreeSet<_>>() {
            stored.extend(self.load("path = ? AND name = ?", params![path, name])?);
        }
        let is_own = |hash| versions.iter().any(|version| version.unit.hash() == hash);
        stored
            .retain(|each| is_own(each.hash) || !versions.iter().any(|version| version.namesakes.contains(&each.hash)));
        for version in versions.iter().filter(|version| version.unit.fingerprint.len() >= 4 * MIN_MOVED_LINES) {
            if stored.is_empty() {
                stored = self.load("hash = ?", [version.unit.hash()])?;
                // Copies in several places cannot tell which of them moved here.
                stored.truncate(usize::from(stored.len() == 1));
            }
        }
        Ok(stored)
    }

    fn unit(&mut self, name: &str, versions: &[Version]) -> Result<(), DbError> {
        let stored = self.versions_of(name, versions)?;
        let total: usize = stored.iter().map(Stored::tests).sum();
        for recorded in &stored {
            let aligned = versions.iter().map(|version| {
                let places = unit::align(&version.unit.fingerprint, &recorded.fingerprint);
                let shared = 2 * places.iter().flatten().count();
                (shared as f32 / (places.len() + recorded.fingerprint.len() / 4).max(1) as f32, version, places)
            });
            let Some((likeness, version, places)) = aligned.max_by(|a, b| a.0.total_cmp(&b.0)) else { continue };
            let mut runners = vec![0.0; recorded.fingerprint.len() / 4];
            // After a partial run one version has few tests, which does not make its lines rare.
            let scale = total as f32 / recorded.tests() as f32;
            for posting in &recorded.postings {
                for &line in &posting.lines {
                    if let Some(count) = runners.get_mut(line as usize) {
                        *count += posting.records.len() as f32 * scale;
                    }
                }
            }
            let stale = likeness < 1.0;
            let confidence = if stale { 0.5 + 0.4 * likeness } else { 1.0 };
            let view = View { name, recorded, places, runners, confidence, stale };
            for edit in &version.edits {
                self.edit(&view, edit);
            }
            self.function(&view, &version.edits, scale);
        }
        Ok(())
    }

    fn edit(&mut self, view: &View<'_>, edit: &Edit) {
        let (lines, worth) = view.lines_for(edit);
        let worth = worth * view.confidence * if edit.role == Role::User { USER } else { 1.0 };
        for posting in &view.recorded.postings {
            let ran = || lines.iter().filter(|line| posting.lines.binary_search(line).is_ok());
            let share = ran().count() as f32 / lines.len() as f32;
            if share > 0.0 {
                let rarity = worth * ran().map(|&line| 1.0 / view.runners(line)).sum::<f32>() / lines.len() as f32;
                let hit = Hit {
                    chunk: edit.chunk,
                    role: edit.role,
                    stale: view.stale,
                    value: worth * (1.0 + share) / 2.0,
                    rarity,
                };
                self.hit(&posting.records, hit);
            }
        }
    }

    fn hit(&mut self, rows: &[u32], hit: Hit) {
        let hits = self.hits.entry(hit.chunk).or_default();
        for &row in rows {
            let best = hits.entry(row).or_insert(hit);
            if (best.value, best.rarity) < (hit.value, hit.rarity) {
                *best = hit;
            }
        }
    }

    fn function(&mut self, view: &View<'_>, edits: &[Edit], scale: f32) {
        let edited = || edits.iter().filter(|edit| edit.role == Role::Edited);
        if view.name.is_empty() || edited().next().is_none() {
            return;
        }
        let bodies: Option<Vec<_>> = edited().map(|edit| edit.nested.clone()).collect();
        let inside: Option<BTreeSet<u32>> =
            bodies.map(|bodies| bodies.into_iter().flatten().filter_map(|line| view.place(line)).collect());
        let counts = |line: &&u32| inside.as_ref().is_none_or(|inside| inside.contains(line));
        let ran = || view.recorded.postings.iter().filter(|posting| posting.lines.iter().any(|line| counts(&line)));
        let tests = scale * ran().map(|posting| posting.records.len()).sum::<usize>() as f32;
        let weight = (1.0 + self.history.by_record.len() as f32 / tests).ln();
        let name = self.name(view.name.to_owned());
        for posting in ran() {
            let rarity: f32 = posting.lines.iter().filter(counts).map(|&line| 1.0 / view.runners(line)).sum();
            let behaviour = FxBuildHasher.hash_one((view.name, &posting.lines));
            for &row in &posting.records {
                let test = &mut self.findings.tests[row as usize];
                if view.confidence * weight > test.functions {
                    test.function = name;
                }
                test.functions += view.confidence * weight;
                test.rare_function_lines += view.confidence * rarity;
                test.behaviour = test.behaviour.wrapping_add(behaviour);
            }
        }
    }

    fn data_files(&mut self, change: &Change) -> Result<(), DbError> {
        for file in change.files().iter().filter(|file| !file.path().ends_with(".py")) {
            let chunk = change.chunks().partition_point(|chunk| chunk.path() < file.path());
            let stored = self.load("path IN (?, ?) AND name = ''", params![file.path(), file.old_path()])?;
            let rows: Vec<u32> =
                stored.into_iter().flat_map(|each| each.postings).flat_map(|posting| posting.records).collect();
            if !rows.is_empty() && chunk < change.chunks().len() {
                self.hit(
                    &rows,
                    Hit { chunk, role: Role::Edited, stale: false, value: 1.0, rarity: 1.0 / rows.len() as f32 },
                );
            }
        }
        Ok(())
    }

    /// For code that no test is known to run, the tests of the class or file around it.
    fn surroundings(&mut self, snapshot: &Snapshot, change: &Change) -> Result<(), DbError> {
        let mut scopes = BTreeSet::new();
        for (index, chunk) in change.chunks().iter().enumerate() {
            let was_run = self.hits.get(&index).is_some_and(|hits| hits.values().any(|hit| hit.role != Role::User));
            if was_run
                || !matches!(chunk.kind(), ChunkKind::Code | ChunkKind::File)
                || snapshot.is_test_code(chunk.path())
            {
                continue;
            }
            let innermost = chunk.definitions().first().cloned();
            let class = std::iter::successors(innermost, |found| found.parent())
                .find(|found| found.kind() == DefinitionKind::Class);
            let file = change.files().iter().find(|file| file.path() == chunk.path());
            let path = file.and_then(|file| file.old_path()).unwrap_or(chunk.path());
            scopes.insert((path, class.map(|class| class.qualified_name())));
        }
        let mut read = 0;
        for (path, class) in scopes {
            if read > MAX_NEARBY_RECORDS {
                break;
            }
            let mut stored = Vec::new();
            if let Some(class) = &class {
                // A slash sorts straight after a dot.
                stored = self.load("path = ?1 AND name > ?2 || '.' AND name < ?2 || '/'", params![path, class])?;
            }
            let class = class.filter(|_| !stored.is_empty());
            if class.is_none() {
                stored = self.load("path = ?", [path])?;
            }
            let name = self.name(class.unwrap_or_else(|| path.to_owned()));
            for recorded in &stored {
                read += recorded.tests();
                let share = 1.0 / (recorded.tests() as f32).sqrt() / stored.len() as f32;
                for &row in recorded.postings.iter().flat_map(|posting| &posting.records) {
                    let test = &mut self.findings.tests[row as usize];
                    if share > test.nearby {
                        test.surroundings = name;
                    }
                    test.nearby += share;
                }
            }
        }
        Ok(())
    }

    fn name(&mut self, name: String) -> u32 {
        self.findings.names.push(name);
        self.findings.names.len() as u32 - 1
    }
}

/// A recorded version of a unit, lined up with the side of the change that is most like it.
struct View<'a> {
    name: &'a str,
    recorded: &'a Stored,
    /// For each line of that side, the recorded line.
    places: Vec<Option<u32>>,
    /// For each recorded line, how many tests ran it.
    runners: Vec<f32>,
    confidence: f32,
    stale: bool,
}

impl View<'_> {
    fn place(&self, line: u32) -> Option<u32> {
        *self.places.get(line as usize)?
    }

    fn runners(&self, line: u32) -> f32 {
        self.runners.get(line as usize).map_or(f32::INFINITY, |&count| count)
    }

    /// The recorded lines that stand for an edit, and their worth.
    fn lines_for(&self, edit: &Edit) -> (Vec<u32>, f32) {
        let was_run = |line: &u32| self.runners(*line) > 0.0;
        let own: Vec<u32> = edit.lines.iter().filter_map(|&line| self.place(line)).filter(was_run).collect();
        if !own.is_empty() || self.name.is_empty() {
            return (own, 1.0);
        }
        // The start of its statement, or the test of its branch; for a signature, the first line.
        let earlier = (0..edit.lines[0]).rev().filter_map(|line| self.place(line)).find(was_run);
        let first = || (0..self.runners.len() as u32).find(was_run);
        (earlier.or_else(first).into_iter().collect(), STAND_IN)
    }
}
