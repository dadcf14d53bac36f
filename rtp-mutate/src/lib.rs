//! Change-based mutation testing, over one change or a history.
//!
//! A [`Campaign`] answers "would my tests notice if this change were wrong?". A [`Study`] seeds
//! faults into past commits and writes which tests failed, as a dataset for `rtp-eval`. Both work
//! in scratch copies and never write in the user's checkout, and both **run altered code**.
//!
//! ```
//! use rtp_mutate::{Mutant, basic_operators};
//!
//! let source = b"def net(price):\n    return price - tax(price)\n".to_vec();
//! let mutants = Mutant::in_file("shop.py", source, &[1..2, 2..3], &basic_operators());
//! assert_eq!(mutants[0].diff(), "-    return price - tax(price)\n+    return price + tax(price)\n");
//! ```

mod campaign;
mod control;
mod error;
mod mutant;
mod operator;
mod options;
mod pool;
mod sources;
mod study;

pub use campaign::Campaign;
pub use campaign::event::CampaignEvent;
pub use campaign::findings::{Findings, Verdict};
pub use campaign::kept::KeptVerdicts;
pub use campaign::subject::Subject;
pub use control::left_out::LeftOut;
pub use error::{Error, Result};
pub use mutant::Mutant;
pub use operator::{Operator, all_operators, basic_operators};
pub use options::Options;
pub use rtp_eval::{Case, Dataset, Kind, Outcome};
pub use rtp_languages::SiteKind;
pub use rtp_languages::copy::CopyOptions;
pub use rtp_languages::copy::Environments;
pub use study::event::StudyEvent;
pub use study::settings::{Commits, Shard, Study};
