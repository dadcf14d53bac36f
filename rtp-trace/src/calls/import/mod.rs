//! Imports the Java logs that MicroTestCarver's BTrace agent writes.

mod frames;
mod pool;
mod skipped;
mod syntax;
mod text;
mod values;

use std::path::Path;

use self::frames::Frames;
use self::skipped::SkipCounts;
pub use self::skipped::Skipped;
use self::syntax::{Entry, Lines};
use self::values::Values;
use super::{Recording, Secrets};

/// What a log held.
#[derive(Clone, Debug)]
pub struct Imported {
    recording: Recording,
    calls: usize,
    skipped: Vec<Skipped>,
}

impl Imported {
    /// The calls, without repeats.
    pub fn recording(&self) -> &Recording {
        &self.recording
    }

    /// The calls, without repeats.
    pub fn into_recording(self) -> Recording {
        self.recording
    }

    /// How many calls were read, repeats included.
    pub fn calls_read(&self) -> usize {
        self.calls
    }

    /// What could not be used, one entry for each reason.
    pub fn skipped(&self) -> &[Skipped] {
        &self.skipped
    }
}

/// Reads a log of either dialect, with the folder of its serialized objects if there is one.
///
/// Nothing in a log is an error: what cannot be used is counted in [`Imported::skipped`].
///
/// ```
/// use rtp_trace::calls::{Secrets, import_log};
///
/// let log = "public void shop.Cart#clear:{\nArgs: []\n}:\n";
/// let imported = import_log(log.as_bytes(), None, &Secrets::default());
/// assert_eq!(imported.recording().named("clear")[0].class(), Some("Cart"));
/// ```
pub fn import_log(log: &[u8], pool: Option<&Path>, secrets: &Secrets) -> Imported {
    let mut skips = SkipCounts::default();
    let text = rtp_core::decode(log).unwrap_or_else(|| {
        skips.skip("binary files", 1);
        String::new()
    });
    let mut values = Values::new(pool, secrets);
    let mut frames = Frames::default();
    let mut lines = Lines::new(&text);
    while let Some((line, entry)) = lines.next_entry(&mut skips) {
        let placed = match entry {
            Entry::Start => {
                frames.abandon(0, &mut skips);
                true
            }
            Entry::Node(signature) => frames.enter(&signature, line, &mut skips),
            Entry::Leaf(signature) => frames.leaf(&signature),
            Entry::Arguments(list) => frames.arguments(list.iter().map(|raw| (raw.index, values.of(raw, &mut skips)))),
            Entry::Fields(list) => {
                frames.fields(list.iter().map(|raw| (raw.name.to_owned(), values.of(raw, &mut skips))))
            }
            Entry::Callback(raw) => frames.callback(values.outcome(raw.as_ref(), &mut skips)),
            Entry::Return(raw) => frames.finish(values.outcome(raw.as_ref(), &mut skips), &mut skips),
            Entry::Close { after_return } => after_return || frames.close(),
        };
        if !placed {
            skips.skip("entries that belong to no call", line);
        }
    }
    let mut calls = frames.into_calls(&mut skips);
    secrets.redact(&mut calls);
    let count = calls.len();
    let mut recording = Recording::default();
    calls.into_iter().for_each(|call| recording.insert(call));
    Imported { recording, calls: count, skipped: skips.into_list() }
}
