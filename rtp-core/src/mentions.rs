//! Finds the files that use a name, without asking every file.
//!
//! Files are taken 64 at a time. A block has one Bloom filter for each of its files, all of one size
//! and stored side by side, so that a few words tell which of the 64 may have a name.

use std::sync::{Arc, OnceLock};

use crate::{SourceFile, text};

const BLOCK: usize = u64::BITS as usize;
/// With this many bits for each name, a file of average size answers wrongly about once in 200 times.
const BITS_PER_NAME: usize = 16;

/// A block is built when it is first asked, and shared between snapshots until one of its files changes.
#[derive(Clone)]
pub(crate) struct Mentions(Vec<Arc<OnceLock<Vec<u64>>>>);

impl Mentions {
    pub fn new(files: usize) -> Self {
        Self((0..files.div_ceil(BLOCK)).map(|_| Arc::default()).collect())
    }

    /// Notes that `file` is now at `position`.
    pub fn replace(&mut self, position: usize, file: &SourceFile) {
        let (block, bit) = (&mut self.0[position / BLOCK], position % BLOCK);
        let updated = block.get().map(|filters| {
            let mut filters: Vec<u64> = filters.iter().map(|row| row & !(1 << bit)).collect();
            add(&mut filters, bit, file);
            filters
        });
        *block = Arc::new(updated.map_or_else(OnceLock::new, OnceLock::from));
    }

    pub fn find<'a>(&self, files: &'a [SourceFile], name: &str) -> Vec<&'a SourceFile> {
        let (hash, mut found) = (text::hash(name), Vec::new());
        for (block, files) in self.0.iter().zip(files.chunks(BLOCK)) {
            let filters = block.get_or_init(|| filters(files));
            let mut maybe = rows(hash, filters.len()).into_iter().fold(u64::MAX, |maybe, row| maybe & filters[row]);
            while maybe != 0 {
                found.extend(Some(&files[maybe.trailing_zeros() as usize]).filter(|file| file.mentions(name)));
                maybe &= maybe - 1;
            }
        }
        found
    }
}

fn rows(hash: u64, size: usize) -> [usize; 3] {
    [0, 21, 42].map(|shift| (((hash >> shift & 0x1f_ffff) * size as u64) >> 21) as usize)
}

fn filters(files: &[SourceFile]) -> Vec<u64> {
    let names: usize = files.iter().map(|file| file.outline().name_ends.len()).sum();
    let mut filters = vec![0; names * BITS_PER_NAME / files.len() + 1];
    files.iter().enumerate().for_each(|(bit, file)| add(&mut filters, bit, file));
    filters
}

fn add(filters: &mut [u64], bit: usize, file: &SourceFile) {
    let outline = file.outline();
    for id in 0..outline.name_ends.len() as u32 {
        rows(text::hash(outline.name(id)), filters.len()).into_iter().for_each(|row| filters[row] |= 1 << bit);
    }
}
