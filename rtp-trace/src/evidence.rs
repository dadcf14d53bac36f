//! Reads the changed functions' records, and sums up what each test ran of the change.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;

use rtp_core::{Change, Chunk, ChunkKind, DefinitionKind, Snapshot};
use rusqlite::{Connection, Params, params};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::error::DbError;
use crate::findings::{Evidence, Findings, Hit};
use crate::history::History;
use crate::probe::{self, Edit, Role, Version};
use crate::view::{Stored, View};
use crate::{imported, unit};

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

struct Reader<'a> {
    db: &'a Connection,
    history: &'a History,
    findings: Findings,
    /// For each chunk, the best hit of each test.
    hits: BTreeMap<usize, FxHashMap<u32, Hit>>,
    /// The chunks in functions that were recorded as running at import.
    imported: BTreeSet<usize>,
    /// The chunks of which some test ran a line, or the neighbour of an insertion.
    run_by_tests: BTreeSet<usize>,
}

pub(crate) fn gather(
    db: &Connection,
    history: &History,
    snapshot: &Snapshot,
    change: &Change,
) -> Result<Findings, DbError> {
    let findings = Findings { tests: vec![Evidence::default(); history.tests.len()], ..Findings::default() };
    let probes = probe::probes(snapshot, change.files(), change.chunks());
    let imported = imported::chunks(db, &probes)?;
    let mut reader = Reader { db, history, findings, hits: BTreeMap::new(), imported, run_by_tests: BTreeSet::new() };
    for ((_, name), versions) in probes {
        reader.unit(&name, &versions)?;
    }
    reader.import_users(snapshot, change)?;
    reader.data_files(snapshot, change)?;
    reader.surroundings(snapshot, change)?;
    for (row, hit) in reader.hits.into_values().flatten() {
        let test = &mut reader.findings.tests[row as usize];
        let trust = if history.tests[row as usize].exact { 1.0 } else { INEXACT };
        test.uses_import |= hit.role == Role::ImportUser;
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
    reader.findings.has_import_users = reader.findings.tests.iter().any(|test| test.uses_import);
    Ok(reader.findings)
}

/// Whether a chunk is in the body of a class or module. A module's constant does not count, because it acts through
/// the code that names it, where a class's attributes and bare statements often act through a framework.
fn is_in_import_body(chunk: &Chunk) -> bool {
    let is_body = |found: &rtp_core::Definition| match found.kind() {
        DefinitionKind::Function => false,
        DefinitionKind::Variable => found.parent().is_some_and(|parent| parent.kind() == DefinitionKind::Class),
        _ => true,
    };
    chunk.kind() == ChunkKind::Code && (chunk.definitions().is_empty() || chunk.definitions().iter().any(is_body))
}

impl Reader<'_> {
    fn load(&self, condition: &str, values: impl Params) -> Result<Vec<Stored>, DbError> {
        Stored::load(self.db, self.history, condition, values)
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

    /// Adds the tests that use what changed functions computed at import.
    fn import_users(&mut self, snapshot: &Snapshot, change: &Change) -> Result<(), DbError> {
        let chunks = change.chunks().iter().enumerate().filter(|(_, chunk)| chunk.kind() == ChunkKind::Code);
        let chunks: Vec<_> = chunks
            .map(|(index, chunk)| (index, chunk, self.imported.contains(&index)))
            .filter(|(index, _, was_recorded)| *was_recorded || !self.run_by_tests.contains(index))
            .collect();
        let (probes, with_users) = probe::import_probes(snapshot, &chunks);
        for ((_, name), versions) in probes {
            self.unit(&name, &versions)?;
        }
        let runs_at_import =
            !self.imported.is_empty() || !with_users.is_empty() || change.chunks().iter().any(is_in_import_body);
        self.findings.acts_only_at_import = runs_at_import && self.run_by_tests.is_empty();
        Ok(())
    }

    /// Whether an edit ran at import and in no test. The tests of its function's other branches then prove nothing.
    fn ran_only_at_import(&self, view: &View<'_>, edit: &Edit) -> bool {
        edit.role == Role::Edited && self.imported.contains(&edit.chunk) && view.own_lines(edit).is_empty()
    }

    fn edit(&mut self, view: &View<'_>, edit: &Edit) {
        if self.ran_only_at_import(view, edit) {
            return;
        }
        let own = view.own_lines(edit);
        let is_stand_in = own.is_empty();
        if edit.role == Role::Edited && !is_stand_in {
            self.run_by_tests.insert(edit.chunk);
        }
        let (lines, worth) = if is_stand_in { (Vec::from_iter(view.stand_in(edit)), STAND_IN) } else { (own, 1.0) };
        let worth = worth * view.confidence * if edit.role.is_indirect() { USER } else { 1.0 };
        for posting in &view.recorded.postings {
            let ran = || lines.iter().filter(|line| posting.lines.binary_search(line).is_ok());
            let share = ran().count() as f32 / lines.len() as f32;
            if share > 0.0 {
                let rarity = worth * ran().map(|&line| 1.0 / view.runners(line)).sum::<f32>() / lines.len() as f32;
                let hit = Hit {
                    chunk: edit.chunk,
                    role: edit.role,
                    stale: view.stale,
                    is_beside: is_stand_in || edit.is_neighbour,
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
        let is_run = |edit: &&Edit| edit.role == Role::Edited && !self.ran_only_at_import(view, edit);
        let edits: Vec<&Edit> = edits.iter().filter(is_run).collect();
        let edited = || edits.iter();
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

    fn data_files(&mut self, snapshot: &Snapshot, change: &Change) -> Result<(), DbError> {
        for file in change.files() {
            let chunk = change.chunks().partition_point(|chunk| chunk.path() < file.path());
            let name = unit::name_when_opened(snapshot.language(file.path()));
            let stored = self.load("path IN (?, ?) AND name = ?", params![file.path(), file.old_path(), name])?;
            let rows: Vec<u32> =
                stored.into_iter().flat_map(|each| each.postings).flat_map(|posting| posting.records).collect();
            if !rows.is_empty() && chunk < change.chunks().len() {
                self.hit(
                    &rows,
                    Hit {
                        chunk,
                        role: Role::Opened,
                        stale: false,
                        is_beside: false,
                        value: 1.0,
                        rarity: 1.0 / rows.len() as f32,
                    },
                );
            }
        }
        Ok(())
    }

    /// For code that no test is known to run, the tests of the class or file around it.
    fn surroundings(&mut self, snapshot: &Snapshot, change: &Change) -> Result<(), DbError> {
        let mut scopes = BTreeSet::new();
        for (index, chunk) in change.chunks().iter().enumerate() {
            let was_run = self.hits.get(&index).is_some_and(|hits| hits.values().any(|hit| !hit.role.is_indirect()));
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
