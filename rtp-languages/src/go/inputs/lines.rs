//! Writes which lines each test ran, as a spool of `rtp-trace`.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::json;

use super::Binary;
use super::project::{Project, text_of};
use super::source::Kind;
use crate::inputs::spool::Spool;
use crate::inputs::world::Read;

/// Each with the number of its file.
type Probes = BTreeSet<(usize, usize)>;

struct Lines<'a> {
    project: &'a Project,
    root: &'a Path,
    spool: Spool,
    has_lines: bool,
}

/// If `is_for_mutants`, a test counts as running all that was done for it, and one that may have used code unseen is
/// left out, so that it counts as reaching every mutant.
pub(super) fn spool(
    project: &Project,
    root: &Path,
    binaries: &[Binary],
    has_lines: bool,
    is_for_mutants: bool,
) -> String {
    let mut lines = Lines { project, root, spool: Spool::new(), has_lines };
    if is_for_mutants {
        lines.add_what_has_no_probe();
    }
    for binary in binaries {
        let recording = &binary.recording;
        if !is_for_mutants {
            let ran = lines.traces(&probes_in(binary, &recording.shared));
            lines.spool.write(&json!({ "event": "imported", "ran": ran }));
        }
        for (id, result) in &binary.results {
            let Some(test) = recording.tests.get(id) else { continue };
            let segments = [&test.segments[..], if is_for_mutants { &recording.shared } else { &[] }].concat();
            let mut probes = probes_in(binary, &segments);
            let reads = Vec::from_iter(segments.iter().flat_map(|&segment| &recording.segments[segment].reads));
            let opened = reads.iter().filter_map(|read| match read {
                Read::Opened(path) if path.is_file() => crate::toolchain::relative_to(root, path),
                _ => None,
            });
            let (opened, untraced) =
                (BTreeSet::from_iter(opened), reads.iter().any(|it| matches!(it, Read::Program(_))));
            if is_for_mutants
                && (untraced || opened.iter().any(|it| it.ends_with(".go")) || !lines.add_kept(binary, &mut probes))
            {
                continue;
            }
            let ran = lines.traces(&probes);
            lines.spool.write(&json!({
                "event": "test", "id": id, "outcome": result.verdict, "seconds": result.seconds, "shared_seconds": 0,
                "exact": has_lines, "ran": ran, "opened": opened, "untraced": untraced,
            }));
        }
    }
    lines.spool.into_text()
}

fn decoded(root: &Path, path: &str, hash: u64) -> String {
    text_of(root, path, hash).and_then(|text| rtp_core::decode(text.as_bytes())).unwrap_or_default()
}

fn probes_in(binary: &Binary, segments: &[usize]) -> Probes {
    segments.iter().flat_map(|&segment| &binary.recording.segments[segment].probes).copied().collect()
}

impl Lines<'_> {
    /// Adds the work that was kept for a test. Returns whether those are all the lines that it can notice.
    fn add_kept(&self, binary: &Binary, probes: &mut Probes) -> bool {
        let (project, source) = (self.project, |file: usize| &self.project.files[file].source);
        let ran =
            BTreeSet::from_iter(probes.iter().map(|&(file, probe)| (file, source(file).probes[probe].declaration)));
        for (_, work) in
            binary.kept.iter().filter(|(id, _)| ran.contains(id) || project.declaration(**id).is_variable())
        {
            probes.extend(probes_in(binary, &work.segments));
            for &(file, index) in &work.functions {
                let own = source(file).probes.iter().enumerate().filter(|(_, probe)| probe.declaration == index);
                probes.extend(own.map(|(probe, _)| (file, probe)));
            }
        }
        !binary.sees_everything(&Vec::from_iter(probes.iter().copied()), project)
    }

    /// Constants, types and variables count for every test, as do the files that could not be read.
    fn add_what_has_no_probe(&mut self) {
        let mut ran = Vec::new();
        for file in &self.project.files {
            let declarations = file.source.declarations.iter().filter(|declaration| declaration.kind != Kind::Function);
            let literals = file.source.probes.iter().flat_map(|probe| &probe.lines);
            let mut lines = BTreeSet::from_iter(declarations.flat_map(|declaration| declaration.lines.clone()));
            let firsts =
                BTreeSet::from_iter(file.source.declarations.iter().flat_map(|it| [it.lines.start, it.lines.end - 1]));
            literals.filter(|line| !firsts.contains(line)).for_each(|line| _ = lines.remove(line));
            ran.push(self.spool.trace(
                &file.path,
                || decoded(self.root, &file.path, file.hash),
                0,
                lines.into_iter().collect(),
            ));
        }
        let is_parsed: BTreeSet<&String> = self.project.files.iter().map(|file| &file.path).collect();
        for (path, hash) in
            self.project.read_by_go.iter().filter(|(path, _)| path.ends_with(".go") && !is_parsed.contains(path))
        {
            let text = decoded(self.root, path, *hash);
            let lines = (1..=text.lines().count() as u32).collect();
            ran.push(self.spool.trace(path, || text, 0, lines));
        }
        self.spool.write(&json!({ "event": "imported", "ran": ran }));
    }

    /// The numbers of the traces, one for each function.
    fn traces(&mut self, probes: &Probes) -> Vec<usize> {
        let mut functions = std::collections::BTreeMap::<_, BTreeSet<u32>>::new();
        for &(file, probe) in probes {
            let source = &self.project.files[file].source;
            let (probe, declarations) = (&source.probes[probe], &source.declarations);
            let (all, lines) = (
                declarations[probe.declaration].lines.clone(),
                functions.entry((file, probe.declaration)).or_default(),
            );
            if self.has_lines { lines.extend(&probe.lines) } else { lines.extend(all) }
        }
        let trace = |((number, index), lines): ((usize, usize), BTreeSet<u32>)| {
            let file = &self.project.files[number];
            let text = || decoded(self.root, &file.path, file.hash);
            self.spool.trace(&file.path, text, file.source.declarations[index].lines.start, lines.into_iter().collect())
        };
        functions.into_iter().map(trace).collect()
    }
}
