//! What a campaign reports while it runs.

use super::findings::Verdict;

/// How far a campaign has come.
///
/// With recorded coverage there can be two rounds of control runs and mutants: one with the tests that the
/// records point to, and one with the whole suite for the mutants that those did not notice.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum CampaignEvent<'a> {
    /// The control runs are over, and this many tests passed them.
    Controlled(usize),
    /// A mutant has been decided. This comes once for each mutant.
    Decided(&'a Verdict),
    /// A control run begins: of this many test functions that the records point to, or of the whole suite.
    Checking(Option<usize>),
    /// A further control run begins, of the tests that reach a mutant. It holds their number.
    Repeating(usize),
    /// This many mutants are about to be tried.
    Trying(usize),
    /// One of those has been tried, whether or not that decided it.
    Tried,
}

/// Hears how far a campaign has come, on any thread.
pub type Listener<'a> = &'a (dyn Fn(CampaignEvent<'_>) + Sync);
