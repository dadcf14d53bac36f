//! Lays token sequences out as the rows of one matrix.

use std::ops::Range;

use crate::Engine;

/// So many rows keep a layer's activations in a core's cache, and still repay reading its weights.
const CPU_ROWS: usize = 512;
const GPU_ROWS: usize = 8192;
/// A GPU compiles kernels for the shapes that it meets, so lengths are rounded up to a multiple of this.
const GPU_STEP: usize = 32;

/// Sequences that go through a model together. On the CPU they are packed end to end, and on a GPU padded alike.
#[derive(Debug, Default, PartialEq)]
pub struct Batch {
    /// Which sequence, and the rows of its tokens.
    members: Vec<(usize, Range<usize>)>,
    blocks: Vec<Block>,
}

/// Neighbouring sequences with the same number of rows.
#[derive(Debug, PartialEq)]
pub(crate) struct Block {
    pub start: usize,
    /// Rows for each sequence, with padding.
    pub stride: usize,
    pub lengths: Vec<usize>,
}

impl Batch {
    /// Groups sequences by length, the longest first. Empty ones are left out.
    ///
    /// `widest(length)` is how many numbers the model's widest step holds for one token of such a sequence.
    pub fn plan(engine: &Engine, lengths: impl Iterator<Item = usize>, widest: impl Fn(usize) -> usize) -> Vec<Self> {
        let mut sequences: Vec<_> = lengths.enumerate().filter(|(_, length)| *length > 0).collect();
        sequences.sort_by_key(|(_, length)| std::cmp::Reverse(*length));
        let mut batches: Vec<Self> = Vec::new();
        for (sequence, length) in sequences {
            let stride = if engine.is_cpu() { length } else { length.next_multiple_of(GPU_STEP) };
            let room =
                if engine.is_cpu() { CPU_ROWS } else { GPU_ROWS.min(engine.max_tensor_floats() / widest(stride)) };
            match batches.last_mut().filter(|batch| batch.rows() + stride <= room) {
                Some(batch) => batch.push(sequence, length, stride),
                None => batches.push(Self::single(sequence, length, stride)),
            }
        }
        batches
    }

    /// One sequence with no padding, whose keys and values can be kept.
    pub fn whole(length: usize) -> Self {
        Self::single(0, length, length)
    }

    fn single(sequence: usize, length: usize, stride: usize) -> Self {
        let mut batch = Self::default();
        batch.push(sequence, length, stride);
        batch
    }

    fn push(&mut self, sequence: usize, length: usize, stride: usize) {
        let start = self.rows();
        self.members.push((sequence, start..start + length));
        match self.blocks.last_mut().filter(|block| block.stride == stride) {
            Some(block) => block.lengths.push(length),
            None => self.blocks.push(Block { start, stride, lengths: vec![length] }),
        }
    }

    /// How many rows it has, with padding.
    pub fn rows(&self) -> usize {
        self.blocks.last().map_or(0, |block| block.start + block.stride * block.lengths.len())
    }

    /// Each sequence's number, and the rows of its tokens.
    pub fn members(&self) -> impl Iterator<Item = (usize, Range<usize>)> + '_ {
        self.members.iter().cloned()
    }

    /// For each row, `value(sequence, position)`, or the default for padding.
    pub fn fill<T: Clone + Default>(&self, value: impl Fn(usize, usize) -> T) -> Vec<T> {
        let mut values = vec![T::default(); self.rows()];
        for (sequence, rows) in self.members() {
            values[rows].iter_mut().enumerate().for_each(|(position, slot)| *slot = value(sequence, position));
        }
        values
    }

    pub(crate) fn blocks(&self) -> &[Block] {
        &self.blocks
    }
}

#[test]
fn the_cpu_packs_without_padding() {
    let engine = Engine::new(rtp_core::Device::Cpu).unwrap();
    let batches = Batch::plan(&engine, [2, 0, CPU_ROWS + 1, 3, 2].into_iter(), |_| 1);
    assert_eq!(batches.iter().map(Batch::rows).collect::<Vec<_>>(), [CPU_ROWS + 1, 7]);
    assert_eq!(batches[1].fill(|sequence, position| sequence * 10 + position), [30, 31, 32, 0, 1, 40, 41]);
}
