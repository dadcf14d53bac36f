//! Structural scorers for rtp: the tests that a change edited, and the tests that can reach it.
//!
//! ```
//! use rtp_core::{Cancel, Change, Query, Ranking, Workspace};
//! use rtp_reach::Reach;
//!
//! let (before, after) = ("RATE = 19\ndef gross(n): return n * RATE\n", "RATE = 7\ndef gross(n): return n * RATE\n");
//! let mut workspace = Workspace::in_memory();
//! workspace.set_buffer("tax.py", after);
//! workspace.set_buffer("test_it.py", "import tax\ndef test_a(): pass\ndef test_b(): tax.gross(1)\n");
//! let snapshot = workspace.snapshot(&Cancel::new())?;
//! let change = Change::from_texts([("tax.py", Some(before), Some(after))]);
//!
//! let candidates = snapshot.candidates();
//! let ranking = Ranking::new(&Reach::new(), &Query::new(&snapshot, &change, &candidates).with_reasons())?;
//! assert_eq!(ranking.entries()[0].reasons(), ["reaches RATE through gross"]);
//! # Ok::<(), rtp_core::Error>(())
//! ```

mod edited;
mod neighbours;
mod reach;
mod unrelated;
mod users;

pub use edited::Edited;
pub use reach::Reach;
pub use unrelated::unrelated_files;

use rtp_core::Scorer;

/// The structural signals of rtp's default ranking.
pub fn signals() -> Vec<Box<dyn Scorer>> {
    let edited = [Edited::tests(), Edited::new_tests(), Edited::support(), Edited::files()];
    edited.into_iter().map(|signal| Box::new(signal) as _).chain(neighbours::signals()).collect()
}
