//! Starts, limits and ends the processes of rtp, and makes the folders that they work in. It knows no test framework.
//!
//! A [`Supervised`] command is a project's own, and a [`Server`] is a process of ours that answers requests. Altered
//! code runs in a [`Scratch`] copy, within [`Limits`].

mod cache;
mod checkout;
mod error;
#[cfg(unix)]
mod guard;
mod limits;
pub mod program;
mod scratch;
mod server;
mod supervised;
#[cfg(unix)]
mod unix;
#[cfg(not(unix))]
mod windows;
mod workdir;

pub use cache::Cache;
pub use checkout::{Checkout, Commit, GIT_LOCATION};
pub use error::{At, Error, Result};
pub use jiff::civil::Date;
pub use limits::{End, Limits, Measured};
pub use scratch::Scratch;
pub use server::Server;
pub use supervised::{Reading, Supervised};
pub use workdir::{WorkDir, canonical};

/// An interrupted command has this long to tear down and leave.
const TIME_TO_LEAVE: std::time::Duration = std::time::Duration::from_secs(3);
