//! Lexical scorers for rtp: they rank a test by the words that it shares with a change.
//!
//! [`Bm25`] is the baseline of *Faster Feedback with AI? A Test Prioritization Study* (Mattis,
//! Böhme, Krebs, Rinard and Hirschfeld). [`signals`] match single fields of a test against single
//! parts of a change, for a blend to weigh.
//!
//! ```
//! use rtp_bm25::Bm25;
//! use rtp_core::{Cancel, Change, Prepare, Query, Ranking, Scorer, Workspace};
//!
//! let mut workspace = Workspace::in_memory();
//! workspace.set_buffer("test_shop.py", "def test_cart(): add_item()\ndef test_tax(): vat_rate()\n");
//! let snapshot = workspace.snapshot(&Cancel::new())?;
//! let change = Change::from_texts([("shop.py", Some("VAT_RATE = 19\n"), Some("VAT_RATE = 7\n"))]);
//!
//! let mut scorer = Bm25::new();
//! scorer.prepare(&Prepare::new(&snapshot))?;
//! let ranking = Ranking::new(&scorer, &Query::new(&snapshot, &change, &snapshot.candidates()))?;
//! assert_eq!(ranking.ids().next(), Some("test_shop.py::test_tax"));
//! # Ok::<(), rtp_core::Error>(())
//! ```

mod bm25;
mod fields;
mod ids;
mod index;
mod jargon;
mod parameters;
mod parts;
mod search;
mod signals;
mod size;
mod terms;

pub use bm25::Bm25;
pub use parameters::Parameters;
pub use signals::signals;
