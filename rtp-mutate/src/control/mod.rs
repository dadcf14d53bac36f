//! The control run: which tests can be trusted, and what a run of altered code then means.

pub(crate) mod baseline;
pub(crate) mod judge;
pub(crate) mod left_out;
pub(crate) mod order;
mod renamed;
pub(crate) mod repeat;
pub(crate) mod unusable;
