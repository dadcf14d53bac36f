//! The store of recorded test runs, and the scorers that read it.
