//! The helpers of rtp-run's tests: projects from one string, git, and an interpreter with pytest.

#[path = "../../../rtp-run/tests/common/mod.rs"]
mod shared;

pub use shared::*;
