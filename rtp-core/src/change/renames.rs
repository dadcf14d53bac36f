//! Recognises a deleted file and a new one as the same file under another name.

use rustc_hash::{FxHashMap, FxHashSet};

use super::file::FileChange;
use crate::SourceFile;

/// Past this many pairs of a deleted and a new file, only identical ones are matched.
const MAX_PAIRS: usize = 40_000;

fn distinct_lines(file: &SourceFile) -> FxHashSet<&str> {
    file.text().lines().map(str::trim).filter(|line| !line.is_empty()).collect()
}

/// Merges each new file with the deleted one that shares the most lines with it, if that is at least half.
pub(super) fn pair(files: &mut Vec<FileChange>) {
    let only = |side: fn(&FileChange) -> (Option<&SourceFile>, Option<&SourceFile>)| -> Vec<(usize, &SourceFile)> {
        let alone = |(at, file)| match side(file) {
            (Some(version), None) if !version.text().trim().is_empty() => Some((at, version)),
            _ => None,
        };
        files.iter().enumerate().filter_map(alone).collect()
    };
    let deleted = only(|file| (file.before(), file.after()));
    let added = only(|file| (file.after(), file.before()));
    if deleted.is_empty() || added.is_empty() {
        return;
    }
    let by_hash: FxHashMap<u64, usize> = deleted.iter().map(|(at, file)| (file.hash(), *at)).collect();
    let mut matches: Vec<(f64, usize, usize)> =
        added.iter().filter_map(|(new, file)| Some((f64::INFINITY, *by_hash.get(&file.hash())?, *new))).collect();
    if deleted.len() * added.len() <= MAX_PAIRS {
        let old_lines: Vec<_> = deleted.iter().map(|(old, file)| (*old, distinct_lines(file))).collect();
        for (new, file) in &added {
            let lines = distinct_lines(file);
            let share = |other: &FxHashSet<&str>| {
                lines.intersection(other).count() as f64 / lines.len().max(other.len()) as f64
            };
            matches
                .extend(old_lines.iter().map(|(old, other)| (share(other), *old, *new)).filter(|found| found.0 >= 0.5));
        }
    }
    matches.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut moved = vec![false; files.len()];
    for (_, old, new) in matches {
        if !moved[old] && files[new].before.is_none() {
            moved[old] = true;
            files[new] = files[new].with_versions(files[old].before.clone(), files[new].after.clone());
        }
    }
    let mut moved = moved.into_iter();
    files.retain(|_| moved.next() == Some(false));
}
