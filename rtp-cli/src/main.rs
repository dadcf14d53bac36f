//! The `rtp` binary.
fn main() {}
