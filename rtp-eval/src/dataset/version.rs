//! The version of the dataset format.

/// The newest dataset format that this build reads and writes. Each line names the oldest format that can hold it,
/// and a line without a version is read as format 1.
pub const FORMAT_VERSION: u64 = 2;
