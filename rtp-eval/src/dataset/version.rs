//! The version of the dataset format.

/// The dataset format that this build writes. A line without a version is read as format 1.
pub const FORMAT_VERSION: u64 = 1;
