//! Cuts a change into its edits: the changed behaviours, any one of which may be the fault.

use std::hash::{Hash, Hasher};

use super::risk::lines_at_risk;
use super::{Change, Chunk, ChunkKind};
use crate::text::split_path;
use crate::{Definition, Snapshot};

/// Each edit costs a ranking, so neighbours are joined until there are no more than this.
const MAX_EDITS: usize = 32;
/// So few edits to one file rank as well together as apart, and sooner.
const FEW_EDITS: usize = 3;
/// A group of chunks with fewer lines at risk than this joins a neighbour in its file.
const NEGLIGIBLE: f64 = 0.9;
/// What a line of a fixture or helper counts for, beside one of the product.
const SUPPORT: f64 = 0.1;

/// Chunks of a change that alter one behaviour, such as those in one function.
#[derive(Clone, Debug)]
pub struct Edit {
    /// Those chunks alone.
    pub change: Change,
    /// Their positions in the whole change.
    pub positions: Vec<usize>,
    /// How likely it is to break something, beside the other edits.
    pub risk: f64,
}

#[derive(Clone)]
struct Group<'a> {
    /// The file, or the folder of a data file, or nothing for the tests' support.
    place: &'a str,
    function: Option<Definition>,
    positions: Vec<usize>,
    lines: f64,
    risk: f64,
}

impl Group<'_> {
    fn absorb(&mut self, other: &Self) {
        self.positions.extend(&other.positions);
        self.lines += other.lines;
        self.risk += other.risk;
    }
}

impl Snapshot {
    /// Whether a chunk can make a test fail without being part of the tests' own code.
    pub fn is_risky(&self, chunk: &Chunk) -> bool {
        match chunk.kind() {
            ChunkKind::Comment => false,
            ChunkKind::Code => !self.edits_test_code(chunk),
            _ => self.edits_test_code(chunk) || !is_prose(chunk.path()),
        }
    }
}

/// Whether a file is documentation, going by its path.
pub fn is_prose(path: &str) -> bool {
    path.ends_with(".md") || path.ends_with(".rst") || path.starts_with("docs/") || path.starts_with("CHANGE")
}

impl Chunk {
    /// A number that it shares with the same edit to the same file, wherever other edits have pushed it.
    pub fn key(&self) -> u64 {
        let mut hasher = xxhash_rust::xxh3::Xxh3::new();
        (self.path(), self.text()).hash(&mut hasher);
        hasher.finish()
    }
}

impl Change {
    /// Its edits, in the order of its chunks. There are none if it is best scored as one.
    pub fn edits(&self, snapshot: &Snapshot) -> Vec<Edit> {
        let is_support = |chunk: &Chunk| {
            !chunk.old_lines().is_empty()
                && chunk
                    .definitions()
                    .iter()
                    .filter_map(Definition::outermost_function)
                    .any(|it| !snapshot.is_test(&it))
        };
        let all = self.chunks().iter().enumerate();
        let (positions, chunks): (Vec<_>, Vec<_>) =
            all.filter(|(_, chunk)| snapshot.is_risky(chunk) || is_support(chunk)).unzip();
        if chunks.len() < 2 {
            return Vec::new();
        }

        let mut groups: Vec<Group<'_>> = Vec::new();
        for ((position, chunk), lines) in positions.into_iter().zip(&chunks).zip(lines_at_risk(&chunks)) {
            let (place, function, lines) = match chunk.definitions().first() {
                _ if !snapshot.is_risky(chunk) => ("", None, lines * SUPPORT),
                Some(edited) => (chunk.path(), Some(edited.outermost_function().unwrap_or(edited.clone())), lines),
                None => (
                    chunk.path().strip_suffix(split_path(chunk.path()).1).filter(|it| !it.is_empty()).unwrap_or("/"),
                    None,
                    lines,
                ),
            };
            groups.push(Group { place, function, positions: vec![position], lines, risk: 0.0 });
        }
        groups.sort_by_key(|group| group.place);
        join_where(&mut groups, |kept, next| kept.place == next.place && kept.function == next.function);
        join_where(&mut groups, |kept, next| kept.place == next.place && kept.lines.min(next.lines) < NEGLIGIBLE);
        // A larger edit has more room for a mistake, but not in proportion.
        groups.iter_mut().for_each(|group| group.risk = group.lines.min(group.lines.sqrt()));
        let groups = at_most(MAX_EDITS, groups);
        let is_small = groups.len() <= FEW_EDITS && groups.iter().all(|group| group.place == groups[0].place);
        if is_small { Vec::new() } else { groups.into_iter().map(|group| self.edit(group)).collect() }
    }

    fn edit(&self, Group { mut positions, risk, .. }: Group<'_>) -> Edit {
        positions.sort_unstable();
        let chunks: Vec<Chunk> = positions.iter().map(|&position| self.chunks[position].clone()).collect();
        let mut files: Vec<usize> = chunks
            .iter()
            .filter_map(|chunk| self.files.binary_search_by(|file| file.path().cmp(chunk.path())).ok())
            .collect();
        files.dedup();
        let files = files.into_iter().map(|index| self.files[index].clone()).collect();
        Edit { change: Self { files, chunks, ..Self::default() }, positions, risk }
    }
}

fn join_where<'a>(groups: &mut Vec<Group<'a>>, belong_together: impl Fn(&Group<'a>, &Group<'a>) -> bool) {
    groups.dedup_by(|next, kept| {
        let joins = belong_together(kept, next);
        if joins {
            kept.absorb(next);
        }
        joins
    });
}

/// Joins runs of neighbours: within files if that is enough, and else across them.
fn at_most(most: usize, groups: Vec<Group<'_>>) -> Vec<Group<'_>> {
    fn in_runs<'a>(groups: &[Group<'a>], length: usize) -> impl Iterator<Item = Group<'a>> {
        groups.chunks(length).map(|run| {
            let mut joined = run[0].clone();
            run[1..].iter().for_each(|next| joined.absorb(next));
            joined
        })
    }
    let files = || groups.chunk_by(|one, other| one.place == other.place);
    if files().count() > most {
        let whole: Vec<_> = files().flat_map(|file| in_runs(file, file.len())).collect();
        return in_runs(&whole, whole.len().div_ceil(most)).collect();
    }
    let fits = |length: &usize| files().map(|file| file.len().div_ceil(*length)).sum::<usize>() <= most;
    let length = (1..).find(fits).unwrap_or(usize::MAX);
    files().flat_map(|file| in_runs(file, length)).collect()
}
