//! Runs test suites: environments, scratch copies, time-outs and process groups.
//!
//! [`Pytest`] runs the batches of a session in the user's own checkout.
//!
//! For altered code, a [`Runner`] runs pytest in a [`Scratch`] copy of a project, with the interpreter of an
//! [`Environment`], and answers each [`Request`] with a [`Report`]. Whatever the tests do ends
//! with their run.
//!
//! ```no_run
//! use std::{path::Path, time::Duration};
//! use rtp_run::{Environment, Limits, Request, Runner, RunnerOptions, Scratch};
//!
//! let project = Path::new("my-project");
//! let environment = Environment::of_project(project)?;
//! let scratch = Scratch::copy_of(project)?;
//! let mut runner = Runner::new(scratch, &[], &environment, &RunnerOptions::default())?;
//! let report = runner.run(&Request::new(Limits::for_control(Duration::from_secs(60))))?;
//! for test in report.results() {
//!     println!("{:?} {}", test.status(), test.id());
//! }
//! # Ok::<(), rtp_run::Error>(())
//! ```

mod call_recorder;
mod checkout;
mod coverage;
mod date;
mod environment;
mod error;
mod imports;
#[doc(hidden)]
pub mod junit;
mod limits;
mod process;
mod pytest;
mod report;
mod runner;
mod scratch;
mod server;
mod tool;
#[doc(hidden)]
pub mod toolchain;
mod workdir;

pub use call_recorder::{CallOptions, CallRecorder};
pub use checkout::{Checkout, Commit};
pub use coverage::Coverage;
pub use date::Date;
pub use environment::{Environment, Environments};
pub use error::{Error, Result};
pub use limits::Limits;
#[doc(hidden)]
pub use pytest::Notice;
pub use pytest::Pytest;
pub use report::{End, Report, Status, TestResult};
pub use runner::{Request, Runner, RunnerOptions};
pub use scratch::Scratch;
